//! What the accelerated failure time models share.

use crate::numerics::support::Support;

/// The values of min(time, horizon).
pub(super) fn support(horizon: Option<f64>) -> Support {
    horizon.map_or(Support::POSITIVE, |horizon| Support::Interval(0.0, horizon).with_atoms([horizon]))
}

/// The time and event for a value of min(time, horizon).
#[inline(always)]
pub(super) fn response(outcome: f64, horizon: Option<f64>) -> [f64; 2] {
    [outcome, f64::from(Some(outcome) != horizon)]
}

pub(super) fn check([time, event]: [f64; 2]) -> Result<(), &'static str> {
    Support::POSITIVE.contains(time).ok_or("a time above 0")?;
    Support::BINARY.contains(event).ok_or("a time and an event of 0 or 1")
}
