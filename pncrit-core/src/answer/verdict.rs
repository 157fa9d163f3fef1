//! The interval of the required n, the verdict that follows from it, and the size to advise.

use std::fmt;

use super::need::Need;
use super::search::MOST_FAILED;
use crate::fit::{Estimate, Heavy};

/// The answer, allowing for the error in the estimated risk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// n is at least the upper end of the interval of the required n.
    Sufficient,
    /// n is inside that interval.
    Borderline,
    /// n is below it.
    Insufficient,
}

impl Verdict {
    pub(super) fn of(n: u64, [low, high]: [u64; 2]) -> Self {
        match n {
            _ if n < low => Self::Insufficient,
            _ if n >= high => Self::Sufficient,
            _ => Self::Borderline,
        }
    }
}

/// What a sample shows of the error in its own risk.
#[derive(Clone, Copy, Debug)]
pub(super) struct Uncertainty {
    n: f64,
    /// The standard error, as a share of the risk.
    error: f64,
    /// The standard error itself.
    pub standard_error: f64,
    /// The largest unit's share of c1.
    top: f64,
    /// The coefficient of variation of the units' shares.
    variation: f64,
}

impl Uncertainty {
    pub fn of(estimate: &Estimate<'_>, need: &Need) -> Self {
        let (n, found) = (estimate.sample.n as f64, &estimate.contributions);
        let c1 = estimate.expansion.c1.max(f64::MIN_POSITIVE);
        // The influence is on c1/n. Where the measured risk is smaller than that, so is its error.
        let standard_error = ((found.influence.variance / n).sqrt() / n).hypot(estimate.risk_mc_se);
        let error = standard_error / need.risk.max(c1 / n);
        let is_measured = need.resampling.as_ref().is_some_and(|it| it.gave_risk);
        Self {
            n,
            error,
            standard_error: if is_measured { error * need.risk } else { standard_error },
            top: found.largest_share / (n * c1),
            variation: (found.mean_squared_share / c1 / c1 - 1.0).max(0.0).sqrt(),
        }
    }

    /// How many times larger the true risk may be. A sample that has missed its tail understates the risk and
    /// its error together, so two standard errors are not enough. The unseen units may add as much again as the
    /// largest that was seen, twice over; and the margin widens by a term of order 1/√n, as in an Edgeworth
    /// expansion, and with the spread of the units that were seen.
    fn highest_factor(&self) -> f64 {
        /// If one unit carried everything, it would be a Poisson count of 1, whose 90% upper limit this is.
        const OF_ONE_UNIT: f64 = 3.89;
        let margin = 2.0 + 50.0 / self.n.sqrt() + 1.3 * self.variation.max(1.0).ln();
        (1.0 + 2.0 * self.top + margin * self.error).min(OF_ONE_UNIT)
    }

    /// How many times smaller it may be. The 97.5% lower limit of that count of 1 is as far as it can go.
    fn lowest_factor(&self) -> f64 {
        (1.0 - 2.0 * self.error).max(0.025)
    }
}

/// The factor within which a floor on n is known, from the number of rows that it rests on in a sample of `n`.
/// It is that of a Poisson count, whose root has a standard deviation of ½.
fn floor_factor(floor: f64, n: f64) -> f64 {
    let rows = -MOST_FAILED.ln() * n / floor;
    (1.0 + rows.sqrt().recip()).powi(2)
}

/// The sizes between which the required n may lie.
pub(super) fn interval(
    estimate: &Estimate<'_>,
    need: &Need,
    uncertainty: &Uncertainty,
    threshold: f64,
) -> [u64; 2] {
    let floor_factor = floor_factor(need.floor, uncertainty.n);
    let low = need.curve.size_for(threshold / uncertainty.lowest_factor()).max(need.floor / floor_factor);
    let mut high =
        need.curve.size_for(threshold / uncertainty.highest_factor()).max(need.floor * floor_factor);
    if estimate.expansion.c2.is_none() {
        // From there on the second term is below a tenth of the first.
        high = (1.1 * high).max(estimate.first_order_suffices_from());
    }
    let low = (low.ceil() as u64).max(estimate.p as u64 + 1);
    [low.min(need.required), (high.ceil() as u64).max(need.required)]
}

/// The size at which about 80% of samples from the same source would be called sufficient.
pub(super) fn advised(estimate: &Estimate<'_>, need: &Need, threshold: f64) -> u64 {
    /// A sample passes its floor when that rests on 4 rows or more, and 85% do when they expect 6.
    const SUPPORTING_ROWS: f64 = 6.0;
    let mut least = (need.required as f64).max(need.floor * SUPPORTING_ROWS / -MOST_FAILED.ln());
    if estimate.expansion.c2.is_none() {
        least = least.max(1.25 * estimate.first_order_suffices_from());
    }
    let mut heavy = estimate.contributions.heavy.clone();
    // A sample that is near enough to matter holds all but the very heaviest units many times over.
    let reached = heavy.len().min((TAIL / least * estimate.sample.n as f64) as usize + 2);
    if reached < heavy.len() {
        heavy.select_nth_unstable_by(reached, |a, b| b.share.total_cmp(&a.share));
        heavy.truncate(reached);
    }
    heavy.sort_unstable_by(|a, b| b.share.total_cmp(&a.share));
    // The factor falls as the size grows, so averaging on a logarithmic scale settles in a few steps.
    let next =
        |size: f64| (size * need.curve.size_for(threshold / unlucky_factor(estimate, &heavy, size))).sqrt();
    (0..8).fold(1.5 * least, |size, _| next(size).max(least)).ceil() as u64
}

/// One sample of n in five has a unit from the top `TAIL`/n of the population: −ln 0.8.
const TAIL: f64 = 0.223;

/// What the sample of size `n` that is worse than four in five would take its highest risk to be, over the
/// true one. Such a sample has a heaviest unit at its 80% point, and a sum of the others at theirs.
fn unlucky_factor(estimate: &Estimate<'_>, heavy: &[Heavy], n: f64) -> f64 {
    const NORMAL_80: f64 = 0.84;
    /// The risk also varies by about this share with the later terms and the resamples, even where c1 is steady.
    const BESIDE_C1: f64 = 0.05;
    let (found, whole) = (&estimate.contributions, estimate.expansion.c1.max(f64::MIN_POSITIVE));
    let (mut c1, mut variance, mut squares, mut unseen) =
        (whole, found.influence.variance, found.mean_squared_share, 0.0);
    let mut top = None;
    for unit in heavy {
        unseen += unit.probability;
        if unseen > TAIL / n {
            top = Some(unit);
            break;
        }
        c1 -= unit.probability * unit.influence;
        variance -= unit.probability * unit.influence.powi(2);
        squares -= unit.probability * unit.share.powi(2);
    }
    let (c1, share) =
        (c1.max(0.2 * whole), top.map_or(found.largest_share.min(5.0 * whole), |unit| unit.share));
    let error = (variance.max(0.0) / n).sqrt() / c1;
    let sample = Uncertainty {
        n,
        error,
        standard_error: 0.0,
        top: share / (n * c1),
        variation: (squares / c1 / c1 - 1.0).max(0.0).sqrt(),
    };
    (1.0 + NORMAL_80 * error.hypot(BESIDE_C1)) * sample.highest_factor()
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sufficient => "sufficient",
            Self::Borderline => "borderline",
            Self::Insufficient => "insufficient",
        })
    }
}
