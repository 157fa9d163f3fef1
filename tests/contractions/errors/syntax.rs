pncrit::contractions! {
    tensor A[p, p]: symetric;
    matrix B[p, p];
    fn juxtaposed = A[i, j] A[j, i];
    fn divided = A[i, i] / 0;
    fn raised = A[i, i] ^ A[j, j];
    fn called = A(i, i);
    fn unfinished = A[i, i]
}

fn main() {}
