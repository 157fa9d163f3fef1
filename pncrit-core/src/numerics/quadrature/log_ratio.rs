//! The integrand of a divergence.

use super::Integrand;

/// The divergence between two log-densities. The function is told whether to give the first, under which
/// the mean is taken.
pub(crate) struct LogRatio<F>(pub F);

impl<F: FnMut(f64, bool) -> f64> Integrand for LogRatio<F> {
    fn log_density(&mut self, point: f64) -> f64 {
        self.0(point, true)
    }

    fn evaluate(&mut self, point: f64, values: &mut [f64]) -> f64 {
        let from = self.0(point, true);
        values[0] = from - self.0(point, false);
        from
    }
}
