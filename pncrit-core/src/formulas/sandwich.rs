//! The first-order term of any model, and its derivatives in the three matrices that it is made of.

crate::contractions! {
    tensor G[p, p]: symmetric;
    tensor Gt[p, p]: symmetric;
    tensor A[p, p]: inverse(Gt);
    tensor Gs[p, p]: symmetric;

    /// A change in the three matrices moves c1 by ½ tr(W dG + S dGs − V dGt).
    pub fn sandwich {
        bread[i,j]: symmetric = A[i,j];
        S[i,j]: symmetric = A[i,k] * G[k,l] * A[l,j];
        W[i,j]: symmetric = A[i,k] * Gs[k,l] * A[l,j];
        V[i,j]: symmetric = S[i,k] * Gs[k,l] * A[l,j] + A[i,k] * Gs[k,l] * S[l,j];
        c1 = 1/2 * S[i,j] * Gs[i,j];
        effective_parameters = A[i,j] * G[i,j];
    }

    /// Where the second derivatives do not depend on the response.
    binding canonical {
        Gs[i,j] = Gt[i,j];
    }
}
