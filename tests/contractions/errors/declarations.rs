pncrit::contractions! {
    tensor A[p, q]: symmetric;
    tensor A[p, q];
    tensor B[p, p, p]: symmetric(0, 3);
    tensor C[p, q]: diagonal;
    tensor D[p, p]: inverse(Z);
    tensor E[p, p, p, p]: symmetric(0, 1), exchange((0, 1), (2, 3));
    tensor F[p, p, p]: antisymmetric((0, 1, 2));
    tensor G[p, q]: symmetric((0, 1));
    rows r: n;
    size n ~ 100;
    binding later: missing {}
}

fn main() {}
