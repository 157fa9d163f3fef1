//! The mean loss of the replicates that have an estimate, with control variates.

use nalgebra::DMatrix;

use crate::fit::refit::Outcome;
use crate::numerics::cholesky::orthonormalise;

/// The mean loss of the successes, and its standard error. `of_loss` and `of_success` give each replicate's
/// controls for its loss and for its having one. Their means over all replicates are known to be 0, so failed
/// replicates keep their part in them.
pub(super) fn mean_loss(
    outcomes: &[Outcome],
    of_loss: impl Fn(usize) -> f64,
    of_success: impl Fn(usize) -> f64,
) -> (f64, f64) {
    let loss = |index: usize| outcomes[index].loss.unwrap_or(0.0) - of_loss(index);
    let success = |index: usize| f64::from(outcomes[index].loss.is_ok()) - of_success(index);
    let (all, count) = (|| 0..outcomes.len(), outcomes.len() as f64);
    let successes: f64 = all().map(success).sum();
    let mean = all().map(loss).sum::<f64>() / successes;
    let scatter: f64 = all().map(|index| (loss(index) - mean * success(index)).powi(2)).sum();
    (mean, (scatter * count / (count - 1.0)).sqrt() / successes)
}

/// For each column of `targets`, the combination of the `controls` that best predicts it, at every replicate.
/// Both have a row for each replicate.
pub(super) fn best_controls(controls: &DMatrix<f64>, targets: &DMatrix<f64>) -> DMatrix<f64> {
    let means = controls.row_mean();
    let centred = controls.map_with_location(|_, j, value| value - means[j]).transpose();
    let (mut whitening, dependent) = orthonormalise(&(&centred * centred.transpose()));
    dependent.into_iter().for_each(|j| whitening.row_mut(j).fill(0.0));
    controls * whitening.tr_mul(&(&whitening * (centred * targets)))
}
