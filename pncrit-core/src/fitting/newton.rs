//! Newton's method for a log-likelihood that need not be concave, and need not have a maximum.

use nalgebra::{DMatrix, SymmetricEigen};

use crate::cholesky::Cholesky;

const MAX_ITERATIONS: usize = 300;
/// A relative pivot below this leaves too few digits in the step, and in the report.
const SMALLEST_PIVOT: f64 = 1e-9;
/// A decrement this small that has stopped falling is rounding error in the score.
const NOISE: f64 = 1e-11;

/// A mean log-likelihood.
pub(crate) trait Objective {
    /// Writes the gradient, then the lower triangle of the row-major information matrix, and last
    /// the value, which is not finite outside the model's domain.
    fn evaluate(&mut self, theta: &[f64], derivatives: &mut [f64]);

    /// Whether the likelihood provably rises for ever. It is asked only when that looks likely.
    fn recedes(&mut self, _theta: &[f64], _step: &[f64]) -> bool {
        false
    }
}

/// Why no maximum was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stall {
    /// The likelihood or its derivatives are not finite at the start.
    BadStart,
    /// The objective has shown that there is no maximum.
    Receding,
    /// The information is singular in some direction.
    Flat,
    /// The steps ran out, or none of them gains.
    Exhausted,
}

/// The method's state. A further fit with as many parameters allocates nothing.
#[derive(Debug, Clone)]
pub(crate) struct Newton {
    /// The start, and afterwards the last point reached.
    pub theta: Vec<f64>,
    /// The smallest relative pivot of the information at that point.
    pub smallest_pivot: f64,
    /// The maximum, after a success.
    pub maximum: f64,
    step: Vec<f64>,
    trial: Vec<f64>,
    derivatives: Vec<f64>,
    trial_derivatives: Vec<f64>,
    factor: Cholesky,
}

impl Newton {
    /// The decrement at which the last step leaves only rounding error in the estimate.
    pub const EXACT: f64 = 1e-14;

    pub fn new(start: Vec<f64>) -> Self {
        let p = start.len();
        Self {
            theta: start,
            smallest_pivot: 0.0,
            maximum: f64::NAN,
            step: vec![0.0; p],
            trial: vec![0.0; p],
            derivatives: vec![0.0; p + p * p + 1],
            trial_derivatives: vec![0.0; p + p * p + 1],
            factor: Cholesky::with_capacity(p),
        }
    }

    /// Climbs from `theta` until the Newton decrement is below `tolerance`.
    ///
    /// A small decrement is not enough, since it also vanishes on the way to a supremum at
    /// infinity. There the information keeps shrinking, so it must have settled too.
    pub fn maximise(&mut self, objective: &mut dyn Objective, tolerance: f64) -> Result<(), Stall> {
        let mut value = evaluate(objective, &self.theta, &mut self.derivatives).ok_or(Stall::BadStart)?;
        let (mut last_decrement, mut last_log_determinant) = (f64::INFINITY, f64::NAN);
        let mut flat_steps = 0;
        for iteration in 0..MAX_ITERATIONS {
            let is_damped = self.factorise()?;
            let decrement = self.solve();
            let log_determinant = self.factor.log_determinant();
            let shrinkage = last_log_determinant - log_determinant;
            let is_small = decrement <= tolerance || (decrement <= NOISE && decrement > 0.5 * last_decrement);
            if !is_damped && is_small && shrinkage.abs() < 0.05 {
                self.theta.iter_mut().zip(&self.step).for_each(|(theta, step)| *theta += step);
                self.maximum = value + 0.5 * decrement;
                return Ok(());
            }
            let is_shrinking = iteration >= 5 && shrinkage > 0.3;
            if (is_damped || is_shrinking) && objective.recedes(&self.theta, &self.step) {
                return Err(Stall::Receding);
            }
            // Further out the score would round to zero, and look like a maximum.
            if is_shrinking && decrement < Self::EXACT {
                return Err(Stall::Exhausted);
            }
            flat_steps = if is_damped && decrement < 1e-6 { flat_steps + 1 } else { 0 };
            if flat_steps == 3 {
                return Err(Stall::Flat);
            }
            let stall = if is_damped { Stall::Flat } else { Stall::Exhausted };
            value = self.search_line(objective, value, decrement).ok_or(stall)?;
            (last_decrement, last_log_determinant) = (decrement, log_determinant);
        }
        Err(Stall::Exhausted)
    }

    /// The direction to blame for a stall. Parameters that play little part in it are zero.
    pub fn culprit(&self, stall: Stall) -> Vec<f64> {
        let p = self.theta.len();
        let information = |i: usize, j: usize| self.derivatives[p + i.max(j) * p + i.min(j)];
        let units: Vec<f64> = (0..p).map(|i| diagonal_unit(information(i, i)).sqrt()).collect();
        let scaled: Vec<f64> = if stall == Stall::Flat {
            let eigen =
                SymmetricEigen::new(DMatrix::from_fn(p, p, |i, j| information(i, j) / units[i] / units[j]));
            eigen.eigenvectors.column(eigen.eigenvalues.imin()).iter().copied().collect()
        } else {
            self.step.iter().zip(&units).map(|(step, unit)| step * unit).collect()
        };
        let largest = scaled.iter().fold(0.0, |largest: f64, part| largest.max(part.abs()));
        let keep = |(part, unit): (&f64, &f64)| if part.abs() >= 0.05 * largest { part / unit } else { 0.0 };
        scaled.iter().zip(&units).map(keep).collect()
    }

    /// Factorises the information, with its diagonal raised if need be, and says whether it was.
    fn factorise(&mut self) -> Result<bool, Stall> {
        let information = &self.derivatives[self.theta.len()..];
        let mut smallest_pivot = |damping: f64| {
            let damped = |entry| entry + damping * diagonal_unit(entry);
            self.factor.factorise(information, 0.0, damped).unwrap_or(0.0)
        };
        self.smallest_pivot = smallest_pivot(0.0);
        if self.smallest_pivot >= SMALLEST_PIVOT {
            return Ok(false);
        }
        let mut damping = 4.0 * SMALLEST_PIVOT;
        while damping < 1e12 {
            // A pivot that only just passes would give a huge step.
            if smallest_pivot(damping) >= 0.25 * damping / (1.0 + damping) {
                return Ok(true);
            }
            damping *= 8.0;
        }
        Err(Stall::Flat)
    }

    /// Finds the step, and returns the decrement: twice the gain that the quadratic model predicts.
    fn solve(&mut self) -> f64 {
        self.step.copy_from_slice(&self.derivatives[..self.theta.len()]);
        self.factor.solve(&mut self.step)
    }

    fn search_line(&mut self, objective: &mut dyn Objective, value: f64, decrement: f64) -> Option<f64> {
        // A gain this small is lost in the rounding of the value, but the score still shows it.
        let slack = if decrement < 1e-8 * (1.0 + value.abs()) { 1e-7 * (1.0 + value.abs()) } else { 0.0 };
        let mut length = 1.0;
        for attempt in 0..40 {
            for ((trial, theta), step) in self.trial.iter_mut().zip(&self.theta).zip(&self.step) {
                *trial = theta + length * step;
            }
            let reached = evaluate(objective, &self.trial, &mut self.trial_derivatives);
            if reached.is_some_and(|reached| reached + slack >= value + 1e-4 * length * decrement) {
                std::mem::swap(&mut self.theta, &mut self.trial);
                std::mem::swap(&mut self.derivatives, &mut self.trial_derivatives);
                return reached;
            }
            length *= if attempt < 4 { 0.5 } else { 0.125 };
        }
        None
    }
}

/// The value, if it and all derivatives are finite.
fn evaluate(objective: &mut dyn Objective, theta: &[f64], derivatives: &mut [f64]) -> Option<f64> {
    objective.evaluate(theta, derivatives);
    derivatives.last().copied().filter(|_| derivatives.iter().all(|derivative| derivative.is_finite()))
}

fn diagonal_unit(entry: f64) -> f64 {
    if entry == 0.0 { 1.0 } else { entry.abs() }
}
