//! The maximum likelihood estimate: the θ at which the model's mean of the statistics is the data's.

use super::FamilyError;
use super::model::{Family, name_or};
use crate::calculus::{Tape, Variable};
use crate::cholesky::{Cholesky, Pivot};
use crate::kernels::inner;

/// A log-partition function, however it is computed.
pub trait LogPartition {
    /// Ψ(θ), which is not finite outside the domain.
    fn value(&mut self, theta: &[f64]) -> f64;
    /// Writes the mean and covariance of the statistics at a θ inside the domain.
    fn moments(&mut self, theta: &[f64], mean: &mut [f64], covariance: &mut [f64]);
}

/// A family's own log-partition. The tape is left at the last θ whose moments were taken.
pub struct Taped<'a, M> {
    pub model: &'a M,
    pub tape: &'a mut Tape,
}

impl<M: Family> LogPartition for Taped<'_, M> {
    fn value(&mut self, theta: &[f64]) -> f64 {
        if !self.model.in_domain(theta) {
            return f64::NAN;
        }
        self.model.log_partition(theta)
    }

    fn moments(&mut self, theta: &[f64], mean: &mut [f64], covariance: &mut [f64]) {
        self.tape.record(theta, |theta| self.model.differentiable_log_partition::<Variable>(theta));
        mean.copy_from_slice(self.tape.gradient());
        self.tape.hessian(covariance);
    }
}

/// Why the search failed. It allocates nothing, so that simulations can count failures freely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoSolution {
    /// The statistic at this index depends on the earlier ones.
    Redundant(usize),
    /// Rounding hides the difference between this statistic and the earlier ones at the estimate.
    Unresolved(usize),
    /// The iterates ran off along the last step.
    Diverged,
    /// No candidate was inside the domain.
    NoStart,
}

/// A statistic must keep this share of its variance after regression on the earlier ones. The rounding
/// error in c1 and c2 is about 10⁻¹⁶ over that share.
const RESOLVED: f64 = 1e-9;
/// On the way to the estimate, any usable factorisation will do.
const USABLE: f64 = 1e-14;
/// A step can do no more than double a scale parameter, so a start may be this many steps away.
const MAX_STEPS: usize = 1200;
/// Each costs a factorisation, and many in one search mean that the estimate is out of reach.
const MAX_SINGULAR: usize = 40;

/// Newton's method with a line search. Solving again allocates nothing.
pub struct Solver {
    /// The estimate, after a success.
    pub theta: Vec<f64>,
    /// Ψ there.
    pub log_partition: f64,
    /// Ψ″ there.
    pub covariance: Vec<f64>,
    factor: Cholesky,
    trial: Vec<f64>,
    residual: Vec<f64>,
    step: Vec<f64>,
    /// The standard deviations at the start, which put the components of a step on one scale.
    spreads: Vec<f64>,
}

impl Solver {
    pub fn new(p: usize) -> Self {
        let [theta, trial, residual, step, spreads] = [(); 5].map(|()| vec![0.0; p]);
        let (covariance, factor) = (vec![0.0; p * p], Cholesky::with_capacity(p));
        Self { theta, log_partition: 0.0, covariance, factor, trial, residual, step, spreads }
    }

    /// Finds the θ with this `mean`. A `start` that is of no use gives way to a search for another.
    pub fn solve(
        &mut self,
        psi: &mut dyn LogPartition,
        mean: &[f64],
        start: Option<&[f64]>,
    ) -> Result<(), NoSolution> {
        self.begin(psi, start)?;
        let p = mean.len();
        (0..p).for_each(|j| self.spreads[j] = self.covariance[j * p + j].sqrt());
        let (mut previous, mut settled, mut singular) = (f64::INFINITY, false, 0);
        for _ in 0..MAX_STEPS {
            let decrement = self.newton_step(mean);
            // Near an estimate the decrement falls quadratically until rounding stops it.
            if settled && (decrement < 1e-26 || (decrement < 1e-8 && decrement > 0.25 * previous)) {
                // The last step is too short to change the moments, but it polishes rare cells.
                self.log_partition += inner(&self.step, mean);
                self.theta.iter_mut().zip(&self.step).for_each(|(theta, step)| *theta += step);
                let is_weak =
                    |&j: &usize| self.factor.row(j)[j].powi(2) <= RESOLVED * self.covariance[j * p + j];
                return (0..p).find(is_weak).map_or(Ok(()), |j| Err(NoSolution::Unresolved(j)));
            }
            let length = self.line_search(psi, mean, decrement, &mut singular)?;
            let curvature: f64 =
                self.covariance.chunks(p).zip(&self.step).map(|(row, s)| s * inner(row, &self.step)).sum();
            let change = (curvature - decrement).abs();
            settled = length == 1.0 && change <= 1e-4 * decrement;
            // Towards an estimate at infinity the decrement vanishes too, but the curvature never settles.
            if decrement < 1e-12 && change > 0.3 * decrement {
                return Err(NoSolution::Diverged);
            }
            previous = decrement;
        }
        Err(NoSolution::Diverged)
    }

    /// Sets `step`, and returns its squared length in the model's metric.
    fn newton_step(&mut self, mean: &[f64]) -> f64 {
        self.residual.iter_mut().zip(mean).for_each(|(model, data)| *model = data - *model);
        self.step.copy_from_slice(&self.residual);
        self.factor.solve(&mut self.step)
    }

    /// Moves along the step as far as the likelihood rises, and returns the share of it taken.
    fn line_search(
        &mut self,
        psi: &mut dyn LogPartition,
        mean: &[f64],
        decrement: f64,
        singular: &mut usize,
    ) -> Result<f64, NoSolution> {
        let size: f64 = self.theta.iter().zip(mean).map(|(theta, mean)| (theta * mean).abs()).sum();
        // Terms may also cancel inside Ψ, so a step that promises next to nothing may lose as little.
        let hidden = if decrement < 1e-7 { 1e-7 } else { 0.0 };
        let rounding = 256.0 * f64::EPSILON * (1.0 + size + self.log_partition.abs()) + hidden;
        let rise = inner(&self.step, mean);
        let mut length = 1.0;
        while length > 0.0 && decrement.is_finite() {
            (0..mean.len()).for_each(|j| self.trial[j] = self.theta[j] + length * self.step[j]);
            let value = psi.value(&self.trial);
            let gain = length * rise - (value - self.log_partition);
            if value.is_finite() && gain >= 1e-4 * length * decrement - rounding {
                match self.move_to_trial(psi, value, USABLE) {
                    Ok(()) => return Ok(length),
                    Err(_) if *singular == MAX_SINGULAR => break,
                    Err(_) => *singular += 1,
                }
            }
            length *= 0.5;
        }
        Err(NoSolution::Diverged)
    }

    /// Takes the moments at the trial point and moves there, or returns the pivot that is too weak.
    fn move_to_trial(&mut self, psi: &mut dyn LogPartition, value: f64, tolerance: f64) -> Result<(), Pivot> {
        psi.moments(&self.trial, &mut self.residual, &mut self.covariance);
        self.factor.factorise(&self.covariance, tolerance, |variance| variance)?;
        self.theta.copy_from_slice(&self.trial);
        self.log_partition = value;
        Ok(())
    }

    fn begin(&mut self, psi: &mut dyn LogPartition, start: Option<&[f64]>) -> Result<(), NoSolution> {
        let p = self.theta.len();
        let (mut failure, mut singular) = (NoSolution::NoStart, 0);
        for attempt in usize::from(start.is_none())..4 * p + 1000 {
            match start {
                Some(start) if attempt == 0 => self.trial.copy_from_slice(start),
                _ => candidate(attempt - 1, &mut self.trial),
            }
            let value = psi.value(&self.trial);
            if !value.is_finite() {
                continue;
            }
            let Err(pivot) = self.move_to_trial(psi, value, RESOLVED) else { return Ok(()) };
            // A clearly negative pivot means that the point is outside the domain, though Ψ is finite.
            if pivot.kept.abs() <= RESOLVED * pivot.variance {
                failure = NoSolution::Redundant(pivot.index);
                singular += 1;
                if singular == 4 {
                    break;
                }
            }
        }
        Err(failure)
    }

    /// The failure in the words of the model's statistics.
    pub fn explain(&self, failure: NoSolution, names: &[String]) -> FamilyError {
        let name = |index| name_or(names, index, "statistic");
        match failure {
            NoSolution::NoStart => FamilyError::NoStart,
            NoSolution::Redundant(index) => FamilyError::Redundant { name: name(index) },
            NoSolution::Unresolved(index) => FamilyError::NoEstimate { statistics: vec![name(index)] },
            NoSolution::Diverged => {
                let sizes =
                    || self.step.iter().zip(&self.spreads).map(|(step, spread)| (step * spread).abs());
                let largest = sizes().fold(0.0, f64::max);
                let running = sizes().enumerate().filter(|(_, size)| size.is_nan() || *size >= 0.1 * largest);
                FamilyError::NoEstimate { statistics: running.map(|(index, _)| name(index)).collect() }
            }
        }
    }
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
