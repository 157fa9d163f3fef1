//! The maximum likelihood estimate: the θ at which the model's mean of the statistics is the data's.

use super::FamilyError;
use crate::Error;
use crate::kernels::inner;
use crate::models::name_or;
use crate::numerics::cholesky::Cholesky;
use crate::numerics::newton::{Newton, Objective, SMALLEST_PIVOT, Stall, Taylor, TaylorMut};

/// A step can do no more than double a scale parameter, so a start may be this many steps away.
const PATIENCE: usize = 1200;
/// A cell with probability 10⁻¹⁰ still gets all its digits from a last step with this decrement.
const TOLERANCE: f64 = 1e-22;

/// A log-partition function, however it is computed.
pub trait LogPartition {
    /// Writes Ψ and, if that is finite, the mean and the covariance of the statistics.
    fn at(&mut self, theta: &[f64], out: TaylorMut<'_>);

    /// Fails if rounding has spoilt the derivatives at `theta`, the last point at which they were taken.
    fn check_digits(&self, _theta: &[f64], _has_converged: bool) -> Result<(), usize> {
        Ok(())
    }
}

/// The mean log-likelihood θ·`mean` − Ψ(θ).
pub struct MeanLikelihood<'a> {
    pub psi: &'a mut dyn LogPartition,
    pub mean: &'a [f64],
    /// The start, and Ψ there, which need not be taken again.
    pub known: (&'a [f64], &'a Taylor),
}

impl Objective for MeanLikelihood<'_> {
    #[inline]
    fn evaluate(&mut self, theta: &[f64], out: &mut Taylor) {
        if theta == self.known.0 {
            out.all.copy_from_slice(&self.known.1.all);
        } else {
            self.psi.at(theta, out.parts());
        }
        let out = out.parts();
        *out.value = inner(theta, self.mean) - *out.value;
        out.gradient.iter_mut().zip(self.mean).for_each(|(model, data)| *model = data - *model);
    }
}

/// The estimate, and Ψ there.
pub struct Solution {
    pub theta: Vec<f64>,
    pub psi: Taylor,
}

/// Finds the θ with this `mean`, which is the last at which `psi` is taken. A `start` that is of no use
/// gives way to a search for another. `names` are those of the statistics.
pub fn solve(
    psi: &mut dyn LogPartition,
    mean: &[f64],
    start: Option<&[f64]>,
    names: &dyn Fn() -> Vec<String>,
) -> Result<Solution, Error> {
    let mut solution = begin(psi, mean.len(), start, names)?;
    let mut newton = Newton::new(solution.theta.clone());
    newton.patience = PATIENCE;
    let outcome = newton
        .maximise(&mut MeanLikelihood { psi, mean, known: (&solution.theta, &solution.psi) }, TOLERANCE);
    psi.at(&newton.theta, solution.psi.parts());
    psi.check_digits(&newton.theta, outcome.is_ok())
        .map_err(|j| lost_digits("log_partition", &names(), j))?;
    match outcome {
        Ok(()) => Ok(Solution { theta: newton.theta, ..solution }),
        Err(Stall::Blocked) => {
            Err(Error::Undefined { function: "log_partition", row: None, point: newton.obstacle })
        }
        Err(stall) => {
            let (names, moving) = (names(), newton.culprit(stall).into_iter().enumerate());
            let statistics =
                moving.filter(|&(_, change)| change != 0.0).map(|(j, _)| name_or(&names, j, "statistic"));
            Err(FamilyError::NoEstimate { statistics: statistics.collect() }.into())
        }
    }
}

/// The refusal of a function's derivatives in the parameter of a statistic.
pub(super) fn lost_digits(function: &'static str, names: &[String], statistic: usize) -> Error {
    Error::LostDigits { function, parameter: name_or(names, statistic, "parameter") }
}

/// A point at which Ψ is finite and strictly convex.
fn begin(
    psi: &mut dyn LogPartition,
    p: usize,
    start: Option<&[f64]>,
    names: &dyn Fn() -> Vec<String>,
) -> Result<Solution, FamilyError> {
    let mut at = Solution { theta: vec![0.0; p], psi: Taylor::new(p) };
    let (mut factor, mut redundant) = (Cholesky::with_capacity(p), Vec::new());
    for attempt in usize::from(start.is_none())..4 * p + 1000 {
        match start {
            Some(start) if attempt == 0 => at.theta.copy_from_slice(start),
            _ => candidate(attempt - 1, &mut at.theta),
        }
        psi.at(&at.theta, at.psi.parts());
        if !at.psi.value().is_finite() {
            continue;
        }
        let Err(pivot) = factor.factorise(at.psi.information(), SMALLEST_PIVOT, |variance| variance) else {
            return Ok(at);
        };
        // A clearly negative pivot means that the point is outside the domain, though Ψ is finite.
        redundant.extend((pivot.kept.abs() <= SMALLEST_PIVOT * pivot.variance).then_some(pivot.index));
        // One singular point may be an accident, but not several.
        if redundant.len() == 4 {
            break;
        }
    }
    let blame = |&j: &usize| FamilyError::Redundant { name: name_or(&names(), j, "statistic") };
    Err(redundant.last().map_or(FamilyError::NoStart, blame))
}

/// Points that tend to lie in natural parameter spaces: constant vectors, vectors whose two parts are
/// constant, and then every pattern of the simplest values.
fn candidate(attempt: usize, theta: &mut [f64]) {
    const VALUES: [f64; 6] = [0.0, -1.0, 1.0, 0.1, -10.0, 10.0];
    let p = theta.len();
    if attempt < VALUES.len() {
        theta.fill(VALUES[attempt]);
    } else if let Some(mut digits) = attempt.checked_sub(VALUES.len() + 4 * (p - 1)) {
        let base = if p <= 3 { VALUES.len() } else { 3 };
        for value in theta {
            (*value, digits) = (VALUES[digits % base], digits / base);
        }
    } else {
        let index = attempt - VALUES.len();
        let (head, tail) = theta.split_at_mut(1 + index / 4);
        let (first, second) = [(0.0, -1.0), (-1.0, 0.0), (1.0, -1.0), (-1.0, 1.0)][index % 4];
        head.fill(first);
        tail.fill(second);
    }
}
