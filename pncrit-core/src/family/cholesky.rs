//! Cholesky's method on small row-major slices, without allocation.

/// Inlined, since the lines here are too short to repay a kernel's dispatch.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Overwrites the row-major lower triangle with its Cholesky factor. Stops at the first variable that
/// keeps no more than `tolerance` of its variance, and leaves what it keeps on the diagonal.
pub fn cholesky(matrix: &mut [f64], size: usize, tolerance: f64) -> Result<(), usize> {
    for i in 0..size {
        let (done, row) = matrix.split_at_mut(i * size);
        for (j, earlier) in done.chunks(size).enumerate() {
            row[j] = (row[j] - dot(&row[..j], earlier)) / earlier[j];
        }
        let variance = row[i];
        row[i] -= dot(&row[..i], row);
        if !(row[i] > tolerance * variance && row[i] > 0.0 && row[i].is_finite()) {
            return Err(i);
        }
        row[i] = row[i].sqrt();
    }
    Ok(())
}

/// The first variable that keeps no more than `tolerance` of its variance.
pub fn first_weak_pivot(factor: &[f64], matrix: &[f64], size: usize, tolerance: f64) -> Option<usize> {
    (0..size).find(|j| factor[j * size + j].powi(2) <= tolerance * matrix[j * size + j])
}

/// Overwrites `vector` with L⁻¹ `vector`.
pub fn solve_lower(factor: &[f64], vector: &mut [f64]) {
    for (i, row) in factor.chunks(vector.len()).enumerate() {
        vector[i] = (vector[i] - dot(&vector[..i], row)) / row[i];
    }
}

/// Overwrites `vector` with (L Lᵀ)⁻¹ `vector`.
pub fn solve_factored(factor: &[f64], vector: &mut [f64]) {
    solve_lower(factor, vector);
    for (i, row) in factor.chunks(vector.len()).enumerate().rev() {
        vector[i] /= row[i];
        let solved = vector[i];
        vector[..i].iter_mut().zip(row).for_each(|(entry, below)| *entry -= below * solved);
    }
}
