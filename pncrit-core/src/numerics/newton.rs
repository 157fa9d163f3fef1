//! Newton's method for a log-likelihood that need not be concave, and need not have a maximum.

use nalgebra::{DMatrix, SymmetricEigen};

use crate::numerics::cholesky::Cholesky;

/// A relative pivot below this leaves too few digits in the step, and in the report: the rounding error
/// of c1 and c2 is about 10⁻¹⁶ over it.
pub(crate) const SMALLEST_PIVOT: f64 = 1e-9;
/// A decrement this small that has stopped falling is rounding error in the score.
const NOISE: f64 = 1e-11;
/// A step shorter than this many standard deviations changes nothing.
const SHORTEST_STEP: f64 = 1e-20;

/// A function to second order at one point. Its parts lie in one slice, so that a pass over rows can sum it.
#[derive(Debug, Clone)]
pub(crate) struct Taylor {
    pub all: Vec<f64>,
    p: usize,
}

/// The parts of a [`Taylor`], to write.
pub(crate) struct TaylorMut<'a> {
    pub value: &'a mut f64,
    pub gradient: &'a mut [f64],
    /// Row-major, and only its lower triangle counts. For a log-likelihood it is minus the second
    /// derivative, and for a log-partition the second derivative itself.
    pub information: &'a mut [f64],
}

impl<'a> TaylorMut<'a> {
    #[inline]
    pub fn of(p: usize, all: &'a mut [f64]) -> Self {
        let (value, rest) = all.split_at_mut(1);
        let (gradient, information) = rest.split_at_mut(p);
        Self { value: &mut value[0], gradient, information }
    }
}

impl Taylor {
    pub fn new(p: usize) -> Self {
        Self { all: vec![0.0; 1 + p + p * p], p }
    }

    #[inline]
    pub fn value(&self) -> f64 {
        self.all[0]
    }

    #[inline]
    pub fn gradient(&self) -> &[f64] {
        &self.all[1..=self.p]
    }

    #[inline]
    pub fn information(&self) -> &[f64] {
        &self.all[1 + self.p..]
    }

    #[inline]
    pub fn parts(&mut self) -> TaylorMut<'_> {
        TaylorMut::of(self.p, &mut self.all)
    }
}

/// A mean log-likelihood.
pub(crate) trait Objective {
    /// Writes the function at `theta`. Outside the model's domain its value is not finite.
    fn evaluate(&mut self, theta: &[f64], out: &mut Taylor);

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
    /// The likelihood rises towards [`Newton::obstacle`], where it is not finite.
    Blocked,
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
    /// The most steps to take.
    pub patience: usize,
    /// The nearest point along the last step at which the likelihood was not finite, or else empty.
    pub obstacle: Vec<f64>,
    step: Vec<f64>,
    trial: Vec<f64>,
    at_theta: Taylor,
    at_trial: Taylor,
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
            patience: 300,
            obstacle: Vec::with_capacity(p),
            at_theta: Taylor::new(p),
            at_trial: Taylor::new(p),
            factor: Cholesky::with_capacity(p),
        }
    }

    /// Climbs from `theta` until the Newton decrement is below `tolerance`.
    ///
    /// A small decrement is not enough, since it also vanishes on the way to a supremum at
    /// infinity. There the information keeps shrinking, so it must have settled too.
    pub fn maximise(&mut self, objective: &mut dyn Objective, tolerance: f64) -> Result<(), Stall> {
        self.obstacle.clear();
        self.climb(objective, tolerance).map_err(|stall| match stall {
            Stall::Exhausted if !self.obstacle.is_empty() => Stall::Blocked,
            other => other,
        })
    }

    fn climb(&mut self, objective: &mut dyn Objective, tolerance: f64) -> Result<(), Stall> {
        let mut value = evaluate(objective, &self.theta, &mut self.at_theta).ok_or(Stall::BadStart)?;
        let (mut last_decrement, mut last_log_determinant) = (f64::INFINITY, f64::NAN);
        let mut flat_steps = 0;
        for iteration in 0..self.patience {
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
            let reached = self.search_line(objective, value, decrement);
            let is_flat = is_damped && self.obstacle.is_empty();
            value = reached.ok_or(if is_flat { Stall::Flat } else { Stall::Exhausted })?;
            (last_decrement, last_log_determinant) = (decrement, log_determinant);
        }
        Err(Stall::Exhausted)
    }

    /// The direction to blame for a stall. Parameters that play little part in it are zero.
    pub fn culprit(&self, stall: Stall) -> Vec<f64> {
        let p = self.theta.len();
        let information = |i: usize, j: usize| self.at_theta.information()[i.max(j) * p + i.min(j)];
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
        let information = self.at_theta.information();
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
        self.step.copy_from_slice(self.at_theta.gradient());
        self.factor.solve(&mut self.step)
    }

    fn search_line(&mut self, objective: &mut dyn Objective, value: f64, decrement: f64) -> Option<f64> {
        // A gain this small is lost in the rounding of the value, but the score still shows it.
        let slack = if decrement < 1e-8 * (1.0 + value.abs()) { 1e-7 * (1.0 + value.abs()) } else { 0.0 };
        let mut length = 1.0;
        self.obstacle.clear();
        for attempt in 0.. {
            for ((trial, theta), step) in self.trial.iter_mut().zip(&self.theta).zip(&self.step) {
                *trial = theta + length * step;
            }
            let reached = evaluate(objective, &self.trial, &mut self.at_trial);
            if reached.is_some_and(|reached| reached + slack >= value + 1e-4 * length * decrement) {
                std::mem::swap(&mut self.theta, &mut self.trial);
                std::mem::swap(&mut self.at_theta, &mut self.at_trial);
                return reached;
            }
            if reached.is_none() {
                self.obstacle.clone_from(&self.trial);
            }
            length *= if attempt < 4 { 0.5 } else { 0.125 };
            if !(SHORTEST_STEP..f64::INFINITY).contains(&(length * decrement.sqrt())) {
                break;
            }
        }
        None
    }
}

/// The value, if it and all derivatives are finite.
fn evaluate(objective: &mut dyn Objective, theta: &[f64], out: &mut Taylor) -> Option<f64> {
    objective.evaluate(theta, out);
    out.all.iter().all(|derivative| derivative.is_finite()).then(|| out.value())
}

fn diagonal_unit(entry: f64) -> f64 {
    if entry == 0.0 { 1.0 } else { entry.abs() }
}
