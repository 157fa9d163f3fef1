//! Theorem 1 of Sheena (arXiv 2105.08947, equation 14): the risk of the MLE in any smooth model.
//!
//! ℓ is the log-density of one observation at θ\*, and its subscripts are derivatives in θ. E is the
//! expectation under the truth, and E\* under the model. T3 and T4 are minus the divergence's
//! derivatives in θ̂, so they also set its direction.

crate::contractions! {
    /// E ℓ_i ℓ_j
    tensor G[p, p]: symmetric;
    /// −E ℓ_ij. It must be positive definite.
    tensor Gt[p, p]: symmetric;
    tensor A[p, p]: inverse(Gt);
    /// E\* ℓ_i ℓ_j
    tensor Gs[p, p]: symmetric;
    /// E ℓ_ijk
    tensor L3[p, p, p]: symmetric;
    /// E ℓ_ij ℓ_k
    tensor L21[p, p, p]: symmetric(0, 1);
    /// E ℓ_i ℓ_j ℓ_k
    tensor L111[p, p, p]: symmetric;
    /// E ℓ_ijkl
    tensor L4[p, p, p, p]: symmetric;
    /// E ℓ_ijk ℓ_l
    tensor L31[p, p, p, p]: symmetric(0, 1, 2);
    /// E ℓ_ij ℓ_kl
    tensor L22[p, p, p, p]: symmetric(0, 1), symmetric(2, 3), exchange((0, 1), (2, 3));
    /// E ℓ_ij ℓ_k ℓ_l
    tensor L211[p, p, p, p]: symmetric(0, 1), symmetric(2, 3);
    /// E\* ℓ_ijk for the forward divergence
    tensor T3[p, p, p]: symmetric;
    /// E\* ℓ_ijkl for the forward divergence
    tensor T4[p, p, p, p]: symmetric;

    // V, S and K are the n⁻² coefficients of the second, third and fourth moments of θ̂ − θ*.
    // Each entry of a sum is one printed term.
    let V[i,j] =
          A[s,j] * A[i,t] * A[l,m]
            * (L211[s,l,t,m] + Gt[l,s] * G[t,m])
        + A[s,i] * A[j,t] * A[l,m]
            * (L211[s,l,t,m] + Gt[l,s] * G[t,m])
        + 1/2 * A[u,j] * A[i,k] * A[l,s] * A[m,t]
            * (L111[k,s,t] * L3[l,m,u])
        + 1/2 * A[u,i] * A[j,k] * A[l,s] * A[m,t]
            * (L111[k,s,t] * L3[l,m,u])
        + A[j,k] * A[l,u] * A[i,s] * A[m,t]
            * (L22[k,l,u,m] * G[s,t] - Gt[k,l] * Gt[u,m] * G[s,t] + L21[k,l,s] * L21[u,m,t] + L21[k,l,t] * L21[u,m,s])
        + A[i,k] * A[l,u] * A[j,s] * A[m,t]
            * (L22[k,l,u,m] * G[s,t] - Gt[k,l] * Gt[u,m] * G[s,t] + L21[k,l,s] * L21[u,m,t] + L21[k,l,t] * L21[u,m,s])
        + 1/2 * A[j,k] * A[i,t] * A[m,u] * A[s,v] * A[w,l] * L3[m,s,w]
            * (L21[l,k,t] * G[u,v] + L21[l,k,u] * G[t,v] + L21[l,k,v] * G[t,u])
        + 1/2 * A[i,k] * A[j,t] * A[m,u] * A[s,v] * A[w,l] * L3[m,s,w]
            * (L21[l,k,t] * G[u,v] + L21[l,k,u] * G[t,v] + L21[l,k,v] * G[t,u])
        + 1/2 * A[j,s] * A[i,t] * A[l,u] * A[m,v]
            * (L31[s,l,m,t] * G[u,v] + L31[s,l,m,u] * G[t,v] + L31[s,l,m,v] * G[t,u])
        + 1/2 * A[i,s] * A[j,t] * A[l,u] * A[m,v]
            * (L31[s,l,m,t] * G[u,v] + L31[s,l,m,u] * G[t,v] + L31[s,l,m,v] * G[t,u])
        + A[m,t] * A[i,u] * A[l,v] * A[s,w] * A[k,j] * L3[l,m,k]
            * (L21[t,s,u] * G[v,w] + L21[t,s,v] * G[u,w] + L21[t,s,w] * G[u,v])
        + A[m,t] * A[j,u] * A[l,v] * A[s,w] * A[k,i] * L3[l,m,k]
            * (L21[t,s,u] * G[v,w] + L21[t,s,v] * G[u,w] + L21[t,s,w] * G[u,v])
        + 1/2 * A[i,k] * A[l,u] * A[s,v] * A[t,w] * A[o,j] * A[h,m] * L3[l,m,o] * L3[s,t,h]
            * (G[k,u] * G[v,w] + G[k,v] * G[u,w] + G[k,w] * G[u,v])
        + 1/2 * A[j,k] * A[l,u] * A[s,v] * A[t,w] * A[o,i] * A[h,m] * L3[l,m,o] * L3[s,t,h]
            * (G[k,u] * G[v,w] + G[k,v] * G[u,w] + G[k,w] * G[u,v])
        + 1/6 * A[i,k] * A[l,s] * A[m,u] * A[t,v] * A[w,j] * L4[l,m,t,w]
            * (G[k,s] * G[u,v] + G[k,u] * G[s,v] + G[k,v] * G[s,u])
        + 1/6 * A[j,k] * A[l,s] * A[m,u] * A[t,v] * A[w,i] * L4[l,m,t,w]
            * (G[k,s] * G[u,v] + G[k,u] * G[s,v] + G[k,v] * G[s,u])
        + A[i,k] * A[j,s] * A[l,t] * A[m,u]
            * (L22[k,l,s,m] * G[t,u] - Gt[k,l] * Gt[s,m] * G[t,u] + L21[k,l,t] * L21[s,m,u] + L21[k,l,u] * L21[s,m,t])
        + 1/2 * A[i,k] * A[l,u] * A[s,v] * A[t,w] * A[j,m] * L3[s,t,m]
            * (L21[k,l,u] * G[v,w] + L21[k,l,v] * G[u,w] + L21[k,l,w] * G[u,v])
        + 1/2 * A[j,k] * A[l,u] * A[s,v] * A[t,w] * A[i,m] * L3[s,t,m]
            * (L21[k,l,u] * G[v,w] + L21[k,l,v] * G[u,w] + L21[k,l,w] * G[u,v])
        + 1/4 * A[l,k] * A[m,u] * A[s,v] * A[t,w] * A[i,o] * A[j,h] * L3[l,m,o] * L3[s,t,h]
            * (G[k,u] * G[v,w] + G[k,v] * G[u,w] + G[k,w] * G[u,v]);

    let S[i,j,k] =
          A[i,s] * A[j,t] * A[k,u]
            * (L111[s,t,u])
        + A[i,t] * A[s,u] * A[j,v] * A[k,w]
            * (L21[s,t,u] * G[v,w] + L21[s,t,v] * G[u,w] + L21[s,t,w] * G[u,v])
        + A[j,t] * A[s,u] * A[i,v] * A[k,w]
            * (L21[s,t,u] * G[v,w] + L21[s,t,v] * G[u,w] + L21[s,t,w] * G[u,v])
        + A[k,t] * A[s,u] * A[i,v] * A[j,w]
            * (L21[s,t,u] * G[v,w] + L21[s,t,v] * G[u,w] + L21[s,t,w] * G[u,v])
        + 1/2 * A[s,u] * A[t,v] * A[j,w] * A[k,m] * A[i,l] * L3[s,t,l]
            * (G[u,v] * G[w,m] + G[u,w] * G[v,m] + G[u,m] * G[v,w])
        + 1/2 * A[s,u] * A[t,v] * A[i,w] * A[k,m] * A[j,l] * L3[s,t,l]
            * (G[u,v] * G[w,m] + G[u,w] * G[v,m] + G[u,m] * G[v,w])
        + 1/2 * A[s,u] * A[t,v] * A[i,w] * A[j,m] * A[k,l] * L3[s,t,l]
            * (G[u,v] * G[w,m] + G[u,w] * G[v,m] + G[u,m] * G[v,w]);

    let K[i,j,k,l] =
          A[i,s] * A[j,t] * A[k,u] * A[l,v]
            * (G[s,t] * G[u,v] + G[s,u] * G[t,v] + G[s,v] * G[t,u]);

    /// The coefficients of the risk c1/n + c2/n², and the three contributions to c2.
    pub fn terms {
        /// The coefficient of 1/n.
        c1 = 1/2 * A[i,j] * G[j,k] * A[k,l] * Gs[l,i];
        /// What the second moment of the MLE contributes to c2.
        variance = 1/2 * Gs[i,j] * V[i,j];
        /// What its third moment contributes.
        skewness = -1/6 * T3[i,j,k] * S[i,j,k];
        /// What its fourth moment contributes.
        kurtosis = -1/24 * T4[i,j,k,l] * K[i,j,k,l];
        /// The coefficient of 1/n².
        c2 = variance + skewness + kurtosis;
    }

    /// In the frame where Gt is the identity and G is diagonal.
    binding whitened {
        tensor Gt[p, p]: identity;
        tensor G[p, p]: diagonal;
    }

    /// Whitened, from rows of data.
    binding observed: whitened {
        rows r: data;
        /// Weights with mean 1.
        tensor frequency[data];
        /// In a regression, the gradient in θ of the first predictor. Otherwise it is that of ℓ.
        tensor z[data, p];
    }

    /// Any log-density, from each row's derivatives.
    binding density: observed {
        /// ℓ_ij
        tensor l2[data, p, p]: symmetric(1, 2);
        /// ℓ_ijk
        tensor l3[data, p, p, p]: symmetric(1, 2, 3);
        tensor L4[p, p, p, p]: symmetric, operator;
        tensor T4[p, p, p, p]: symmetric, operator;
        L3[i,j,k] = mean(r, frequency[r] * l3[r,i,j,k]);
        L21[i,j,k] = mean(r, frequency[r] * l2[r,i,j] * z[r,k]);
        L111[i,j,k] = mean(r, frequency[r] * z[r,i] * z[r,j] * z[r,k]);
        L31[i,j,k,l] = mean(r, frequency[r] * l3[r,i,j,k] * z[r,l]);
        L22[i,j,k,l] = mean(r, frequency[r] * l2[r,i,j] * l2[r,k,l]);
        L211[i,j,k,l] = mean(r, frequency[r] * l2[r,i,j] * z[r,k] * z[r,l]);
    }

    /// A regression with one predictor and a canonical link.
    binding canonical: observed {
        /// The first derivative of ℓ in the predictor.
        tensor l1[data];
        /// The second.
        tensor l2[data];
        /// The third.
        tensor l3[data];
        /// The fourth.
        tensor l4[data];
        /// T3 over L3: 1 for the forward divergence, and 2 for the reverse.
        tensor third;
        /// T4 over L4: 1 or 3.
        tensor fourth;
        Gs[i,j] = Gt[i,j];
        L3[i,j,k] = mean(r, frequency[r] * l3[r] * z[r,i] * z[r,j] * z[r,k]);
        L21[i,j,k] = mean(r, frequency[r] * l2[r] * l1[r] * z[r,i] * z[r,j] * z[r,k]);
        L111[i,j,k] = mean(r, frequency[r] * l1[r] * l1[r] * l1[r] * z[r,i] * z[r,j] * z[r,k]);
        L4[i,j,k,l] = mean(r, frequency[r] * l4[r] * z[r,i] * z[r,j] * z[r,k] * z[r,l]);
        L31[i,j,k,l] = mean(r, frequency[r] * l3[r] * l1[r] * z[r,i] * z[r,j] * z[r,k] * z[r,l]);
        L22[i,j,k,l] = mean(r, frequency[r] * l2[r] * l2[r] * z[r,i] * z[r,j] * z[r,k] * z[r,l]);
        L211[i,j,k,l] = mean(r, frequency[r] * l2[r] * l1[r] * l1[r] * z[r,i] * z[r,j] * z[r,k] * z[r,l]);
        T3[i,j,k] = third * L3[i,j,k];
        T4[i,j,k,l] = fourth * L4[i,j,k,l];
    }

    /// A regression with q predictors, whose third-order tensors are given because its rows are sparse.
    binding sparse: observed {
        size q ~ 2;
        size m ~ 1;
        /// 1 for the first predictor, and 0 for the others.
        tensor first[q];
        /// The frame's directions in the m coefficients of the other predictors.
        tensor W[m, p];
        /// Each predictor's gradient in those coefficients.
        tensor rest[data, q, m];
        /// The first derivatives of ℓ in the predictors.
        tensor l1[data, q];
        /// The second.
        tensor l2[data, q, q]: symmetric(1, 2);
        /// The third.
        tensor l3[data, q, q, q]: symmetric(1, 2, 3);
        /// The fourth.
        tensor l4[data, q, q, q, q]: symmetric(1, 2, 3, 4);
        /// T4 in the predictors.
        tensor t4[data, q, q, q, q]: symmetric(1, 2, 3, 4);
        // The gradient in θ of each predictor. Multiplied out at third order, it leaves one moment of z.
        inline J[r,a,i] = first[a] * z[r,i] + rest[r,a,c] * W[c,i];
        let Z[r,a,i] = J[r,a,i];
        L4[i,j,k,l] = mean(r, frequency[r] * l4[r,a,b,c,d] * Z[r,a,i] * Z[r,b,j] * Z[r,c,k] * Z[r,d,l]);
        L31[i,j,k,l] = mean(r, frequency[r] * l3[r,a,b,c] * l1[r,d] * Z[r,a,i] * Z[r,b,j] * Z[r,c,k] * Z[r,d,l]);
        L22[i,j,k,l] = mean(r, frequency[r] * l2[r,a,b] * l2[r,c,d] * Z[r,a,i] * Z[r,b,j] * Z[r,c,k] * Z[r,d,l]);
        L211[i,j,k,l] = mean(r, frequency[r] * l2[r,a,b] * l1[r,c] * l1[r,d] * Z[r,a,i] * Z[r,b,j] * Z[r,c,k] * Z[r,d,l]);
        T4[i,j,k,l] = mean(r, frequency[r] * t4[r,a,b,c,d] * Z[r,a,i] * Z[r,b,j] * Z[r,c,k] * Z[r,d,l]);
    }

    /// A regression with q predictors, wholly from its rows.
    binding regression: sparse {
        /// T3 in the predictors.
        tensor t3[data, q, q, q]: symmetric(1, 2, 3);
        L3[i,j,k] = mean(r, frequency[r] * l3[r,a,b,c] * J[r,a,i] * J[r,b,j] * J[r,c,k]);
        L21[i,j,k] = mean(r, frequency[r] * l2[r,a,b] * l1[r,c] * J[r,a,i] * J[r,b,j] * J[r,c,k]);
        L111[i,j,k] = mean(r, frequency[r] * l1[r,a] * l1[r,b] * l1[r,c] * J[r,a,i] * J[r,b,j] * J[r,c,k]);
        T3[i,j,k] = mean(r, frequency[r] * t3[r,a,b,c] * J[r,a,i] * J[r,b,j] * J[r,c,k]);
    }

    /// A regression whose units are clusters of rows.
    binding clustered: regression {
        groups g: units of data;
        /// The number of clusters over the number of rows, which makes a cluster's sums as large as a row's.
        tensor scale;
        let score[g,i] = scale * sum(r in g, frequency[r] * l1[r,a] * Z[r,a,i]);
        let hessian[g,i,j] = scale * sum(r in g, frequency[r] * l2[r,a,b] * Z[r,a,i] * Z[r,b,j]);
        let third[g,i,j,k] = scale * sum(r in g, frequency[r] * l3[r,a,b,c] * Z[r,a,i] * Z[r,b,j] * Z[r,c,k]);
        L21[i,j,k] = mean(g, hessian[g,i,j] * score[g,k]);
        L111[i,j,k] = mean(g, score[g,i] * score[g,j] * score[g,k]);
        L31[i,j,k,l] = mean(g, third[g,i,j,k] * score[g,l]);
        L22[i,j,k,l] = mean(g, hessian[g,i,j] * hessian[g,k,l]);
        L211[i,j,k,l] = mean(g, hessian[g,i,j] * score[g,k] * score[g,l]);
    }

    /// An exponential family whose units have ℓ = θ·y − weight × Ψ, less the terms in the third moment of y and
    /// in Ψ⁗. Those do not involve the weights, and Corollary 1 has them.
    binding weighted_family: whitened {
        rows r: data;
        /// A unit's sum of statistics in the frame, each less their mean.
        tensor y[data, p];
        /// How often each unit occurs, with mean 1.
        tensor frequency[data];
        /// The sum of its rows' weights, with mean 1.
        tensor weight[data];
        /// Ψ‴
        tensor K3s[p, p, p]: symmetric;
        /// T3 over L3: 1 for the forward divergence, and 2 for the reverse.
        tensor third;
        Gs[i,j] = Gt[i,j];
        L3[i,j,k] = -K3s[i,j,k];
        T3[i,j,k] = third * L3[i,j,k];
        L21[i,j,k] = -Gt[i,j] * mean(r, frequency[r] * weight[r] * y[r,k]);
        L31[i,j,k,l] = L3[i,j,k] * mean(r, frequency[r] * weight[r] * y[r,l]);
        L22[i,j,k,l] = Gt[i,j] * Gt[k,l] * mean(r, frequency[r] * weight[r] * weight[r]);
        L211[i,j,k,l] = -Gt[i,j] * mean(r, frequency[r] * weight[r] * y[r,k] * y[r,l]);
        L111[i,j,k] = 0;
        L4[i,j,k,l] = 0;
        T4[i,j,k,l] = 0;
    }
}
