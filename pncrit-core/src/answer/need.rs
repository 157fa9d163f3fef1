//! How many units are needed: by the two terms where they are accurate, and otherwise by resampling.

use serde::{Deserialize, Serialize};

use super::curve::Curve;
use super::search::{FEWEST_REPLICATES, search};
use crate::Error;
use crate::fit::{Criterion, Estimate, Options};
use crate::resampling::measure::{Gauge, Measurement};

/// The seconds of one core that the search for the required n may take, and that measuring the sample's own
/// risk may. They are judged from sizes, not from a clock.
const SEARCH_BUDGET: f64 = 1.6;
const OWN_BUDGET: f64 = 0.3;
/// From this size on, a sample's answer is measured to `FINEST`, however uncertain it is.
const LARGE_SAMPLE: f64 = 4000.0;
const FINEST: f64 = 0.011;

/// What resampling the data showed, where the two terms were in doubt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resampling {
    /// Whether `risk` was measured. Otherwise it is the sum of the two terms.
    pub gave_risk: bool,
    /// Whether `n_required` was. Otherwise it is `n_two_terms`.
    pub gave_n_required: bool,
    /// Whether `n_required` is set by the resamples that have no estimate, and not by the risk.
    pub is_set_by_failures: bool,
    /// The share of resamples of the present size that have no estimate, if that size was measured.
    pub failed: Option<f64>,
    /// The same near the required size.
    pub failed_at_required: Option<f64>,
    /// The term that is most often behind the failures. It is absent if there are none, or they are not due to one.
    pub failing_term: Option<String>,
    /// Every measurement, by size.
    pub points: Vec<Measurement>,
}

/// The risk of a sample, and of others from the same source.
pub(super) struct Need {
    pub curve: Curve,
    /// The size below which too many samples have no estimate, or 0.
    pub floor: f64,
    pub required: u64,
    pub two_terms: u64,
    /// At the sample's own size, and its Monte Carlo error.
    pub risk: f64,
    pub risk_mc_se: f64,
    /// Whether that is measured, or else the expansion is trusted there.
    pub is_known: bool,
    pub resampling: Option<Resampling>,
}

impl Need {
    pub fn of(estimate: &Estimate<'_>, criterion: &Criterion, options: &Options) -> Result<Self, Error> {
        let (expansion, n, threshold) = (estimate.expansion, estimate.sample.n as f64, criterion.threshold());
        let two_terms = criterion.required_n(expansion.c1, expansion.c2.unwrap_or(0.0));
        let mut need = Self {
            curve: Curve::Expansion(expansion),
            floor: 0.0,
            required: two_terms,
            two_terms,
            risk: expansion.at(n),
            risk_mc_se: estimate.risk_mc_se,
            is_known: expansion.is_trusted(n),
            resampling: None,
        };
        if !options.resample
            || expansion.c2.is_none()
            || estimate.fitted.keeps_expansion()
            || expansion.c1 <= 0.0
        {
            return Ok(need);
        }
        // The rule of trust can put the two terms' answer far above the truth, where no sign would show.
        let guess = (two_terms as f64).min(2.0 * expansion.c1 / threshold);
        let (is_required_in_doubt, is_own_in_doubt) = (estimate.is_in_doubt(guess), estimate.is_in_doubt(n));
        let gauge = (is_required_in_doubt || is_own_in_doubt).then(|| Gauge::new(estimate, options.seed));
        let Some(mut gauge) = gauge.transpose()?.flatten() else { return Ok(need) };

        // A Monte Carlo error of a fifth of the sampling error adds only 2% to it.
        let sampling_error = (estimate.contributions.influence.variance / n).sqrt() / expansion.c1;
        let precision = (0.2 * sampling_error).clamp(0.02, 0.05);
        let effort =
            if n < LARGE_SAMPLE { (0.25 * SEARCH_BUDGET, precision) } else { (SEARCH_BUDGET, FINEST) };
        let sizes = (estimate.sample.distinct(), estimate.p);
        let found =
            is_required_in_doubt.then(|| search(&mut gauge, threshold, guess, sizes, effort)).flatten();
        let own = is_own_in_doubt.then(|| measure_own(&mut gauge, n, precision)).flatten();
        if found.is_none() && own.is_none() {
            return Ok(need);
        }
        let measured = own.as_ref().and_then(|own| own.risk.map(|risk| (risk, own.risk_se)));
        if let Some((risk, se)) = measured {
            (need.risk, need.risk_mc_se, need.is_known) = (risk, se, true);
        }
        let own_point = (measured.is_some() || !is_own_in_doubt).then_some([n, need.risk]);
        let mut resampling = Resampling {
            gave_risk: measured.is_some(),
            gave_n_required: found.is_some(),
            is_set_by_failures: false,
            failed: own.as_ref().map(|own| own.failed),
            failed_at_required: None,
            failing_term: gauge.culprit(),
            points: Vec::from_iter(own),
        };
        if let Some(found) = found {
            need.floor = found.floor.unwrap_or(0.0);
            let size = found.risk.size.max(need.floor).max(estimate.p as f64 + 1.0);
            need.required = size.ceil() as u64;
            need.curve = Curve::through(
                [size, threshold * (size / found.risk.size).powf(found.risk.slope)],
                own_point,
            );
            resampling.is_set_by_failures = need.floor > found.risk.size;
            resampling.failed_at_required = found.measurements.last().map(|last| last.failed);
            resampling.points.extend(found.measurements);
        }
        resampling.points.sort_by_key(|point| point.n);
        Ok(Self { resampling: Some(resampling), ..need })
    }
}

/// The risk at the sample's own size, to this relative error or as well as is affordable.
fn measure_own(gauge: &mut Gauge<'_>, n: f64, precision: f64) -> Option<Measurement> {
    const FIRST: usize = 300;
    let affordable = (OWN_BUDGET / gauge.cost(n)).min(4000.0) as usize;
    // A trial is worth making only if a far larger measurement could follow it.
    let trial = if affordable < 3 * FIRST { affordable } else { FIRST };
    let first = (trial >= FEWEST_REPLICATES).then(|| gauge.measure(n as usize, trial).0)?;
    let error = first.risk.map_or(0.0, |risk| first.risk_se / risk);
    let wanted = ((trial as f64 * (error / precision).powi(2)) as usize).min(affordable - trial);
    Some(if 2 * wanted > 3 * trial { gauge.measure(n as usize, wanted).0 } else { first })
}
