//! The influence of each observation on c1 = ½ tr(AG) in an exponential family.
//!
//! In the frame, a row y adds yyᵀ − G to G. It also moves θ̂ by y, and with it Gt by K3s·y.

crate::contractions! {
    tensor G[p, p]: diagonal;
    tensor K3s[p, p, p]: symmetric;

    /// The gradient of c1 in θ.
    pub fn drift[k] = -1/2 * G[i,j] * K3s[i,j,k];

    binding sampled {
        rows s: draws;
        tensor z[draws, p];
        tensor weight[draws];
        K3s[i,j,k] = mean(s, weight[s] * z[s,i] * z[s,j] * z[s,k]);
    }
}

crate::contractions! {
    tensor G[p, p]: diagonal;
    tensor drift[p];
    tensor theta[p];
    rows r: data;
    tensor y[data, p];
    tensor frequency[data];

    /// Each row's share of c1, its influence on c1, and its exponent in the likelihood.
    pub fn of_rows {
        share[r] = 1/2 * y[r,i] * y[r,i];
        influence[r] = share[r] + y[r,k] * drift[k] - 1/2 * G[i,i];
        exponent[r] = y[r,k] * theta[k];
    }
}

crate::contractions! {
    rows s: draws;
    tensor z[draws, p];
    tensor weight[draws];

    /// K3s itself, from centred draws.
    pub fn third_moment[i,j,k]: symmetric = mean(s, weight[s] * z[s,i] * z[s,j] * z[s,k]);
}
