//! A symmetric fourth derivative as the operator that a formula contracts with any two matrices.

use nalgebra::{DMatrix, DMatrixView};

use crate::tensor::Pairing;

/// Given directions v, one after another, and their weights w: Σ w_a w_b f⁗(v_a, v_a, v_b, v_b).
pub(crate) type Along<'a> = dyn FnMut(&[f64], &[f64]) -> f64 + 'a;

/// Memory for writing a matrix as Σ w v vᵀ, which is the form in which derivatives are taken.
#[derive(Default)]
pub(crate) struct Contraction {
    directions: Vec<f64>,
    weights: Vec<f64>,
}

impl Contraction {
    /// The fourth derivative against the two matrices.
    pub fn of(&mut self, pairings: &[Pairing<'_, f64>], along: &mut Along<'_>) -> f64 {
        let [a, b] = [pairings[0].matrix, pairings[1].matrix];
        if a == b {
            return self.twice(a, along);
        }
        // By polarisation, with the two on one scale so that neither is lost in the other.
        let [a, b] = [a, b].map(|matrix| DMatrixView::from_slice(matrix, matrix.len(), 1));
        let scale = a.norm() * b.norm();
        if scale == 0.0 {
            return 0.0;
        }
        let (a, b) = (a.normalize(), b.normalize());
        0.25 * scale * (self.twice((&a + &b).as_slice(), along) - self.twice((a - b).as_slice(), along))
    }

    fn twice(&mut self, matrix: &[f64], along: &mut Along<'_>) -> f64 {
        let p = matrix.len().isqrt();
        self.directions.clear();
        self.directions
            .extend((0..p).flat_map(|i| (0..p).map(move |j| 0.5 * (matrix[i * p + j] + matrix[j * p + i]))));
        self.weights.resize(p, 0.0);
        if self.eliminate() {
            return along(&self.directions, &self.weights);
        }
        let eigen =
            DMatrix::from_fn(p, p, |i, j| 0.5 * (matrix[i * p + j] + matrix[j * p + i])).symmetric_eigen();
        along(eigen.eigenvectors.as_slice(), eigen.eigenvalues.as_slice())
    }

    /// L D Lᵀ in place, which leaves a diagonal matrix as it is. Returns false if the matrix is not
    /// definite enough for that to be stable.
    fn eliminate(&mut self) -> bool {
        let p = self.weights.len();
        for k in 0..p {
            let (direction, later) = self.directions[k * p..].split_at_mut(p);
            let pivot = std::mem::replace(&mut direction[k], 1.0);
            direction[..k].fill(0.0);
            self.weights[k] = pivot;
            for (i, row) in (k + 1..).zip(later.chunks_mut(p)) {
                if direction[i] != 0.0 {
                    if direction[i].powi(2) >= pivot * row[i] {
                        return false;
                    }
                    let multiplier = direction[i] / pivot;
                    row[i..]
                        .iter_mut()
                        .zip(&direction[i..])
                        .for_each(|(entry, above)| *entry -= multiplier * above);
                    direction[i] = multiplier;
                }
            }
        }
        true
    }
}

/// The operator for a derivative in the coordinates of a frame. The sweep for the third derivatives gives
/// its contraction with the frame's `variances` for nothing, so that is `known` and is not taken again.
/// `along` takes any other, with directions in θ.
pub(crate) fn in_frame<'a>(
    frame: &'a super::Frame,
    known: f64,
    along: impl FnMut(&[f64], &[f64]) -> f64 + 'a,
) -> impl Fn(&[Pairing<'_, f64>]) -> f64 + 'a {
    let along = std::cell::RefCell::new(along);
    move |pairings| {
        Contraction::default().of(pairings, &mut |directions, weights| {
            let directions = DMatrixView::from_slice(directions, weights.len(), weights.len());
            if weights == frame.variances().packed() && directions.is_identity(0.0) {
                return known;
            }
            along.borrow_mut()((frame.directions() * directions).as_slice(), weights)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For f⁗ = u ⊗ u ⊗ u ⊗ u the contraction is uᵀ A u times uᵀ B u.
    #[test]
    fn any_two_matrices() {
        let u = [0.5, -2.0, 1.5];
        let form = |m: &[f64]| (0..9).map(|at| m[at] * u[at / 3] * u[at % 3]).sum::<f64>();
        let mut along = |directions: &[f64], weights: &[f64]| {
            let terms = directions.chunks(3).zip(weights);
            terms.map(|(v, w)| w * crate::kernels::inner(v, &u).powi(2)).sum::<f64>().powi(2)
        };
        let matrices = [
            [2.0, 0.5, 0.1, 0.5, 1.0, -0.3, 0.1, -0.3, 3.0],
            [0.0, 1.0, 0.0, 4.0, 0.0, 2.0, 0.0, 2.0, -1.0],
            [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0],
            [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -2.0],
        ];
        for (a, b) in matrices.iter().flat_map(|a| matrices.iter().map(move |b| (a, b))) {
            let pairings = [Pairing { slots: [0, 1], matrix: a }, Pairing { slots: [2, 3], matrix: b }];
            let found = Contraction::default().of(&pairings, &mut along);
            approx::assert_abs_diff_eq!(found, form(a) * form(b), epsilon = 1e-10);
        }
    }
}
