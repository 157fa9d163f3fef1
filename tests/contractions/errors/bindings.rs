pncrit::contractions! {
    tensor S[p, p]: symmetric;
    tensor B[p, p];
    fn trace = S[i, i];
    binding lopsided {
        S[i, j] = B[i, j];
    }
}

pncrit::contractions! {
    tensor K[p, p, p, p]: symmetric, operator;
    tensor M[p, p];
    fn partial[i, j] = K[i, j, k, l] * M[k, l];
}

pncrit::contractions! {
    tensor a[p];
    tensor b[p];
    fn norm = a[i] * a[i];
    binding circular {
        a[i] = b[i];
        b[i] = 2 * a[i];
    }
}

pncrit::contractions! {
    tensor I[p, p]: identity;
    fn sizeless = I[i, i];
}

fn main() {}
