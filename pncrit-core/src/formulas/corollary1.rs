//! Corollary 1 of Sheena (arXiv 2105.08947, equation 24): the risk of the MLE in an exponential
//! family with statistics ξ and log-partition Ψ.

use super::Divergence;

crate::contractions! {
    /// The covariance of ξ in the data
    tensor G[p, p]: symmetric;
    /// Ψ″, the covariance of ξ in the model. It must be positive definite.
    tensor Gt[p, p]: symmetric;
    tensor A[p, p]: inverse(Gt);
    /// The third cumulant of ξ in the data
    tensor K3[p, p, p]: symmetric;
    /// Ψ‴, the third cumulant in the model
    tensor K3s[p, p, p]: symmetric;
    /// Ψ⁗, the fourth cumulant in the model
    tensor K4s[p, p, p, p]: symmetric;

    /// The coefficients of the risk c1/n + c2/n² in both directions, and the terms of c2.
    pub fn terms {
        /// The coefficient of 1/n.
        c1 = 1/2 * A[i,j] * G[i,j];
        /// The data's skewness against the model's.
        t1 = A[u,k] * A[l,s] * A[m,t] * K3[k,s,t] * K3s[l,m,u];
        /// The model's skewness, squared.
        t2 = A[k,o] * A[l,u] * A[s,v] * A[t,w] * A[h,m] * K3s[l,m,o] * K3s[s,t,h]
            * (G[k,u] * G[v,w] + G[k,v] * G[u,w] + G[k,w] * G[u,v]);
        /// The model's kurtosis.
        t3 = A[k,w] * A[l,s] * A[m,u] * A[t,v] * K4s[l,m,t,w]
            * (G[k,s] * G[u,v] + G[k,u] * G[s,v] + G[k,v] * G[s,u]);

        // What each term contributes to c2. Forward, that is Theorem 1 with T3 = −K3s and T4 = −K4s.
        forward_t1 = -8/24 * t1;
        forward_t2 = 9/24 * t2;
        forward_t3 = -3/24 * t3;
        // In reverse, T3 = −2 K3s and T4 = −3 K4s.
        reverse_t1 = -4/24 * t1;
        reverse_t2 = 3/24 * t2;
        reverse_t3 = -1/24 * t3;
    }

    /// With the fourth derivative of Ψ as a callback.
    binding contracted {
        tensor K4s[p, p, p, p]: symmetric, operator;
    }

    /// In the frame where Gt is the identity and G is diagonal.
    binding whitened {
        tensor Gt[p, p]: identity;
        tensor G[p, p]: diagonal;
    }

    /// Whitened, with the fourth derivative of Ψ as a callback.
    binding differentiated: whitened, contracted {}

    /// Whitened, with the data as rows.
    binding observed: whitened {
        rows r: data;
        /// The statistics in the frame, less their mean.
        tensor y[data, p];
        /// Weights with mean 1.
        tensor frequency[data];
        K3[i,j,k] = mean(r, frequency[r] * y[r,i] * y[r,j] * y[r,k]);
    }

    /// Whitened, with the data as rows and the fourth derivative of Ψ as a callback.
    binding fitted: observed, differentiated {}

    /// Whitened, from rows of data and draws from the model.
    binding sampled: observed {
        rows s: draws;
        /// The statistics in the frame, less their mean.
        tensor z[draws, p];
        /// Weights with mean 1.
        tensor weight[draws];
        K3s[i,j,k] = mean(s, weight[s] * z[s,i] * z[s,j] * z[s,k]);
        K4s[i,j,k,l] = mean(s, weight[s] * z[s,i] * z[s,j] * z[s,k] * z[s,l])
            - Gt[i,j] * Gt[k,l] - Gt[i,k] * Gt[j,l] - Gt[i,l] * Gt[j,k];
    }
}

impl<T: crate::tensor::Real> terms::Outputs<T> {
    /// What t1, t2 and t3 each contribute to c2.
    pub fn contributions(&self, divergence: Divergence) -> [T; 3] {
        match divergence {
            Divergence::Forward => [self.forward_t1, self.forward_t2, self.forward_t3],
            Divergence::Reverse => [self.reverse_t1, self.reverse_t2, self.reverse_t3],
        }
    }

    /// The coefficient of 1/n².
    pub fn c2(&self, divergence: Divergence) -> T {
        let [first, second, third] = self.contributions(divergence);
        first + second + third
    }
}
