//! The way from θ = 0 to the neighbourhood of the estimate.
//!
//! A full Newton step can open a mode in a far corner, and the chains then fall into it. So each step
//! maximises the draws' likelihood less a penalty on its length. If the chains escape all the same, the
//! step is undone, and the points they reached join the draws as *traps*, which later steps avoid.

use std::ops::RangeInclusive;

use nalgebra::{DMatrix, DVector, DVectorView};

use super::ensemble::{Ensemble, Survey};
use super::{Chain, Progress, Sampling};
use crate::Error;
use crate::kernels::axpy;
use crate::models::family::solver::{LogPartition, solve};
use crate::models::unnormalised::points::{Batch, Points};
use crate::models::unnormalised::problem::Problem;
use crate::models::unnormalised::{Margin, UnnormalisedError};
use crate::numerics::newton::TaylorMut;

const MAX_STEPS: usize = 200;
const MAX_SETBACKS: usize = 16;
/// The trusted length of a step, in standard deviations of the model: at first, and at most.
const FIRST_RADIUS: f64 = 0.6;
const MAX_RADIUS: f64 = 1.2;
/// Above this Monte Carlo error in the mean, in the same units, the draws cannot locate the estimate.
const MAX_NOISE: f64 = 0.4;

/// A θ near enough to the estimate for a final sample, with the chains left close to it.
pub(super) fn approach(
    problem: &Problem<'_>,
    ensemble: &mut Ensemble<'_>,
    sampling: &Sampling<'_>,
) -> Result<Vec<f64>, Error> {
    ensemble.limits = limits(problem);
    let count = (160 * problem.p()).min(super::MAX_SCORES / 2 / problem.p()).max(4096);
    let mut theta = vec![0.0; problem.p()];
    let mut draws = ensemble.begin(&theta, count)?;
    let mut survey = draws.survey(problem, &theta)?;
    let (mut radius, mut setbacks, mut traps) = (FIRST_RADIUS, 0, Traps::default());
    for step in 0..MAX_STEPS {
        sampling.report(Progress::Searching { step, distance: survey.distance });
        let (is_close, is_noisy) =
            (survey.distance < 0.25 + 1.2 * survey.noise(), survey.noise() > MAX_NOISE);
        if is_close && is_noisy && !ensemble.thin_further() {
            return Err(survey.poor_mixing(problem).into());
        }
        let found =
            traps.batch(problem, &theta, &survey, ensemble.mean_log_density(), draws.weighted.value(&theta));
        let (next, expected) =
            advance(problem, &mut draws.weighted, found.as_ref(), &survey, &theta, radius)?;
        if is_close && !is_noisy && survey.distance <= radius {
            ensemble.limits.clear();
            return Ok(next);
        }

        let before = ensemble.clone();
        match ensemble.begin(&next, count).and_then(|mut draws| Ok((draws.survey(problem, &next)?, draws))) {
            Ok((new, new_draws))
                if survey.standardise(&(&new.mean - expected)).norm() < 1.0 + 3.0 * survey.noise() =>
            {
                traps.caution *= if new.distance > 0.95 * survey.distance { 0.7 } else { 1.0 };
                (theta, survey, draws, radius) = (next, new, new_draws, (1.3 * radius).min(MAX_RADIUS));
            }
            Err(error @ Error::Unnormalised(UnnormalisedError::InvalidDraw { .. })) => return Err(error),
            _ if setbacks == MAX_SETBACKS => break,
            _ => {
                traps.extend(problem, &survey, ensemble.retreat(before));
                (radius, setbacks) = (0.6 * radius, setbacks + 1);
            }
        }
    }
    Err(survey.no_convergence(problem).into())
}

/// A wide interval for each coordinate, around both the data and the reference measure. Within these
/// every θ has a density, so the search may start on the edge of the natural parameter space.
fn limits(problem: &Problem<'_>) -> Vec<RangeInclusive<f64>> {
    let around = |(j, margin): (usize, &Margin)| {
        if margin.is_bounded() {
            return f64::NEG_INFINITY..=f64::INFINITY;
        }
        let reach = if let Margin::Normal { .. } = margin { 3.0 } else { (3.0 * margin.spread()).min(3.0) };
        let seen = problem.landmarks.iter().skip(j).step_by(problem.margins.len());
        let (low, high) = seen.fold((margin.locate(-reach).0, margin.locate(reach).0), |(low, high), &x| {
            (low.min(x), high.max(x))
        });
        low - 2.0 * (high - low)..=high + 2.0 * (high - low)
    };
    problem.margins.iter().enumerate().map(around).collect()
}

/// The best θ for the draws and the traps `found` within about `radius` of the present one, and the
/// draws' mean score there.
pub(super) fn advance(
    problem: &Problem<'_>,
    draws: &mut Points,
    found: Option<&Batch>,
    survey: &Survey,
    theta: &[f64],
    radius: f64,
) -> Result<(Vec<f64>, DVector<f64>), Error> {
    let mut stiffness = (survey.distance / radius - 1.0).max(0.0);
    for _ in 0..16 {
        let solved = draws.with(found, |weighted| {
            let mut penalised =
                Penalised { weighted, centre: theta.into(), penalty: &survey.covariance * stiffness };
            solve(&mut penalised, &vec![0.0; theta.len()], Some(theta), &Vec::new)
        });
        if let Ok(solution) = solved {
            draws.value(&solution.theta);
            let mean = draws.batch_sums().column_sum();
            // With heavy tails, a short step in θ can still be a long one in the mean.
            if survey.remoteness(&mean) <= 1.3 * radius {
                return Ok((solution.theta, mean));
            }
        }
        stiffness = 1.5 * stiffness + 0.5;
    }
    Err(survey.no_convergence(problem).into())
}

/// The draws' log-partition plus a quadratic penalty on the distance from a centre.
struct Penalised<'a> {
    weighted: &'a mut Points,
    centre: DVectorView<'a, f64>,
    penalty: DMatrix<f64>,
}

impl LogPartition for Penalised<'_> {
    fn at(&mut self, theta: &[f64], TaylorMut { value, gradient, information }: TaylorMut<'_>) {
        self.weighted.at(theta, TaylorMut { value, gradient, information });
        let step = DVectorView::from(theta) - self.centre;
        let pull = &self.penalty * &step;
        *value += 0.5 * step.dot(&pull);
        axpy(1.0, pull.as_slice(), gradient);
        axpy(1.0, self.penalty.as_slice(), information);
    }
}

/// Far points that chains fell into during the steps that were undone.
#[derive(Default)]
struct Traps {
    found: Vec<(Chain, DVector<f64>)>,
    /// A trap counts as its distance to this power times its mass, which keeps the search clear of it.
    /// The power falls when the search stalls, since the estimate may have real mass there.
    caution: f64,
}

impl Traps {
    fn extend(&mut self, problem: &Problem<'_>, survey: &Survey, abandoned: Vec<Chain>) {
        self.caution = 2.0;
        for chain in abandoned {
            let Ok(scores) = problem.score(&chain.x) else { continue };
            // An ordinary draw lies about √p from the mean. One at 4√p + 16 is no part of the main mode, however
            // skewed that is, and beyond 10⁸ the chain has only overflowed.
            if (4.0 * (problem.p() as f64).sqrt() + 16.0..1e8).contains(&survey.remoteness(&scores)) {
                self.found.push((chain, scores));
            }
        }
    }

    /// The traps as points to add to draws whose `log_total` is known. Each stands for a mode as wide as
    /// the main one, in which the log-density is `typical`.
    fn batch(
        &self,
        problem: &Problem<'_>,
        theta: &[f64],
        survey: &Survey,
        typical: f64,
        log_total: f64,
    ) -> Option<Batch> {
        let natural = problem.natural(theta);
        let log_weights = self.found.iter().map(|(chain, scores)| {
            let log_density =
                chain.log_density() - chain.exponent + problem.model.exponent(&natural, &chain.x);
            let log_distance = survey.remoteness(scores).max(1.0).ln();
            // The cap keeps the traps from outweighing the draws.
            let log_mass = (log_density - typical + self.caution * log_distance).min(-log_distance - 4.0);
            log_total + log_mass - scores.dot(&DVectorView::from(theta))
        });
        let scores = DMatrix::from_fn(self.found.len(), theta.len(), |trap, j| self.found[trap].1[j]);
        (!self.found.is_empty()).then(|| Batch { scores, log_weights: log_weights.collect() })
    }
}
