pncrit::contractions! {
    tensor A[p, q];
    tensor x[p];
    rows r: n;
    tensor y[n, p];
    fn unknown = Z[i] * x[i];
    fn order = A[i] * x[i];
    fn sizes = A[i, j] * x[i] * x[j];
    fn typo[j] = A[i, j] * x[l];
    fn absent[i, j] = x[i];
    fn ambiguous = x[k] * (x[k] + x[k] * x[k]);
    fn circular[i] = circular[i] + x[i];
    fn x[j] = A[i, j] * x[i];
    fn summed[i, j] = y[r, i] * y[r, j];
    fn per_row[i, r] = y[r, i];
    tensor fixed[3];
    fn past = fixed[3];
    fn late[i, j] = x[i] * P(i, j) * x[j];
    fn dummy[i] = P(i, j) * x[i] * x[j] * x[j];
    fn by_rows[r, i] = derivative(x[j] * x[j], y);
    groups g: units of n;
    fn ungrouped = mean(r, sum(s in r, y[s, i] * y[s, i]));
    fn own_sum[g] = sum(r in g, y[r, i] * sum(s in g, y[s, i]));
}

fn main() {
    // One mistake gives one message: this use adds none.
    let _ = unknown::<f64>;
}
