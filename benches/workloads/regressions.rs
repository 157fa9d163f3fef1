//! Workloads for regressions.

/// Seconds per call, or `None` if the workload is not one of these.
pub fn time(_name: &str, _sizes: &[usize]) -> Option<f64> {
    None
}
