//! The least sample size at which the measured risk is within the threshold and most resamples have an estimate.
//!
//! Each stage measures at the best guess so far, with more replicates once the guess has settled. Near its
//! answer each condition is a straight line on logarithmic axes, with a slope near −1.

use crate::resampling::measure::{Gauge, Measurement};

/// At most this share of resamples may have no estimate. Without such a floor, one event in 2,000 rows would
/// pass, since the risk is taken over the resamples that have an event.
pub(super) const MOST_FAILED: f64 = 0.2;
/// The replicates of a first stage, and the fewest with which a measurement is worth making.
const FIRST_REPLICATES: usize = 150;
pub(super) const FEWEST_REPLICATES: usize = 40;
const MOST_STAGES: usize = 24;
/// A stage must draw each unit about this often before its error is believed, or it may have missed the tail.
const COVERAGE: f64 = 20.0;

/// One measurement of how many times too large something is, by its logarithm.
#[derive(Clone, Copy)]
struct Reading {
    log_size: f64,
    log_excess: f64,
    se: f64,
    replicates: f64,
}

/// Where the line through some readings crosses 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crossing {
    pub size: f64,
    pub slope: f64,
    /// As a share of the size.
    error: f64,
}

impl Crossing {
    fn of(readings: &[Reading]) -> Option<Self> {
        /// How far the slope is thought to be from −1, and how much the line may bend.
        const SLOPE_SD: f64 = 0.3;
        const BENDING: f64 = 0.25;
        // A small stage that missed the tail understates its error, so all share the variance of the largest.
        let largest = readings.iter().max_by(|a, b| a.replicates.total_cmp(&b.replicates))?;
        let variance = largest.se.max(1e-4).powi(2) * largest.replicates;
        let centre = readings[readings.len() - 1].log_size;
        let (mut total, mut x, mut y, mut xx, mut xy) =
            (0.0, 0.0, 0.0, SLOPE_SD.powi(-2), -SLOPE_SD.powi(-2));
        for reading in readings {
            let gap = reading.log_size - centre;
            let weight = ((variance / reading.replicates).max(reading.se.powi(2))
                + (BENDING * gap * gap).powi(2))
            .recip();
            (total, x, y) = (total + weight, x + weight * gap, y + weight * reading.log_excess);
            (xx, xy) = (xx + weight * gap * gap, xy + weight * gap * reading.log_excess);
        }
        let spread = xx - x * x / total;
        let slope = ((xy - x * y / total) / spread).clamp(-4.0, -0.35);
        let from_mean = -y / total / slope;
        let gap = from_mean + x / total;
        let variance = total.recip() + from_mean.powi(2) / spread + (BENDING * gap * gap).powi(2);
        Some(Self { size: (centre + gap.clamp(-3.0, 3.0)).exp(), slope, error: variance.sqrt() / -slope })
    }
}

/// What a search found.
pub(super) struct Found {
    /// Where the risk meets the threshold.
    pub risk: Crossing,
    /// Where the share of failures meets its limit, if that is anywhere near.
    pub floor: Option<f64>,
    pub measurements: Vec<Measurement>,
}

/// Searches from `start`, in about `budget` seconds of one core, until the relative error is `precision`.
/// Finds nothing if that is too costly. The sample has `units` distinct units, and the model `p` parameters.
pub(super) fn search(
    gauge: &mut Gauge<'_>,
    threshold: f64,
    start: f64,
    (units, p): (usize, usize),
    (mut budget, precision): (f64, f64),
) -> Option<Found> {
    let (mut risks, mut failures, mut measurements) = (Vec::new(), Vec::new(), Vec::new());
    let (mut size, mut replicates, mut found) = (start, FIRST_REPLICATES as f64, None);
    for _ in 0..MOST_STAGES {
        size = size.round().max(p as f64 + 1.0);
        // An unsettled search leaves most of the budget for later.
        let affordable = budget / gauge.cost(size);
        replicates = replicates.min(if found.is_some() { affordable } else { affordable / 4.0 }).floor();
        if replicates < FEWEST_REPLICATES as f64 {
            break;
        }
        let (measured, failed_se) = gauge.measure(size as usize, replicates as usize);
        budget -= replicates * gauge.cost(size);
        let reading = |log_excess: f64, se: f64| Reading { log_size: size.ln(), log_excess, se, replicates };
        risks.extend(measured.risk.map(|risk| reading((risk / threshold).ln(), measured.risk_se / risk)));
        // A rare level is lost with probability exp(−n/m), so this is the logarithm of the size needed over n.
        let failed = measured.failed.clamp(0.5 / replicates, 1.0 - 0.5 / replicates);
        if measured.failed > 0.1 * MOST_FAILED || !failures.is_empty() {
            failures.push(reading(
                (MOST_FAILED.ln() / failed.ln()).ln(),
                failed_se.max(0.5 / replicates) / (failed * -failed.ln()),
            ));
        }
        let floor = Crossing::of(&failures);
        let has_risk = measured.risk.is_some();
        measurements.push(measured);
        let Some(risk) = Crossing::of(&risks).filter(|_| has_risk) else {
            size *= 3.0;
            continue;
        };
        found = Some((risk, floor.map(|floor| floor.size)));
        let deciding = floor.filter(|floor| floor.size > risk.size).unwrap_or(risk);
        let target = deciding.size.max(p as f64 + 1.0);
        let is_near = (target / size).ln().abs() < 0.2 + 2.0 * deciding.error.min(0.2);
        let covering = COVERAGE * units as f64 / target;
        if is_near && deciding.error <= precision && replicates >= covering {
            break;
        }
        if is_near {
            let wanted = (replicates * 1.2 * (deciding.error / precision).powi(2)).max(1.1 * covering);
            replicates = wanted.clamp(replicates, 8.0 * replicates);
        }
        size = target;
    }
    let (risk, floor) = found?;
    // A search that ran out of time far from its answer has only guessed.
    let last = measurements.last()?.n as f64;
    let is_reached = (floor.unwrap_or(0.0).max(risk.size).max(p as f64 + 1.0) / last).ln().abs() < 1.0;
    is_reached.then_some(Found { risk, floor, measurements })
}
