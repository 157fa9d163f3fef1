//! The ways to record a function. Each bridges the function where its derivatives would lose their digits.

use std::ops::Range;

use nalgebra::DMatrix;

use super::sweeps::{self, with_lanes};
use super::{Step, Tape, Variable};
use crate::calculus::Number;
use crate::calculus::digits::{Audit, Bridge, Need, Recordable, larger};

type Taped = Number<Variable>;

/// After this many results that no bridge helps, the rest are left alone. Their rounding is then that of a
/// long calculation, such as a matrix inverse, and looking at each of hundreds would be slow.
const MAX_IN_VAIN: usize = 3;

impl Tape {
    /// Records a log-partition for derivatives up to `order`, and returns its value. If that is finite, it
    /// writes the second derivatives.
    pub fn record_log_partition(
        &mut self,
        point: &[f64],
        order: usize,
        function: Recordable<'_>,
        hessian: &mut [f64],
    ) -> f64 {
        self.begin(point);
        let mut result = self.recording.append(|| function(&self.inputs));
        let has_poles = self.find_nearness(point.len() + 1, result);
        // Outside the domain there is nothing to differentiate, unless rounding at a pole is to blame.
        if !result.value().is_finite() && !self.recording.is_at_pole() {
            return result.value();
        }
        self.find_adjoints(result.0);
        self.hessian(hessian);
        let curvature = |variable: usize| hessian[variable * (point.len() + 1)];
        if has_poles
            && let Some(bridge) = self.bridge(point, Need::log_partition(order), result, curvature, function)
        {
            self.begin(point);
            result = self.recording.append(|| bridge.apply(&self.inputs, function));
            self.find_adjoints(result.0);
            self.hessian(hessian);
        }
        result.value()
    }

    /// Records a log-density for derivatives up to `order`, and returns its value.
    pub fn record_log_density(&mut self, point: &[f64], order: usize, function: Recordable<'_>) -> f64 {
        self.begin(point);
        let result = self.append(point, Need::log_density(order), function);
        self.find_adjoints(result.0);
        result.value()
    }

    /// Records Σ `summand(i, log_density(i))` for derivatives up to `order`, and returns its value. Steps
    /// that the terms repeat, such as a linear predictor, are kept once.
    pub fn record_sum(
        &mut self,
        point: &[f64],
        order: usize,
        terms: Range<usize>,
        log_density: &dyn Fn(usize, &[Taped]) -> Taped,
        summand: impl Fn(usize, Taped) -> Taped,
    ) -> f64 {
        self.begin(point);
        let mut sum = Taped::from(0.0);
        for index in terms {
            let term = self.append(point, Need::log_density(order), &|inputs| log_density(index, inputs));
            sum = self.recording.append(|| sum + summand(index, term));
        }
        sum.0.place = self.merge(sum.0.place);
        self.find_adjoints(sum.0);
        sum.value()
    }

    /// The results of `function` at `point`, and their derivatives along the columns of `directions`, with a
    /// row for each result. It fails with the input in which one has lost its digits.
    pub fn jacobian(
        &mut self,
        point: &[f64],
        directions: &[f64],
        function: &dyn Fn(&[Taped]) -> Vec<Taped>,
    ) -> Result<(Vec<f64>, DMatrix<f64>), usize> {
        self.begin(point);
        let mut results = self.recording.append(|| function(&self.inputs));
        let mut slopes = self.slopes_along(&results, directions);
        if self.find_nearness(point.len() + 1, Taped::from(0.0)) {
            // The nearest pole, in the units of the directions.
            let reach = |j: usize| directions.chunks(point.len()).map(|it| it[j].abs()).fold(0.0, larger);
            let nearness = (0..point.len()).map(|j| self.slopes[j + 1].nearness * reach(j)).fold(0.0, larger);
            let (recorded, mut in_vain) = (self.recording.steps.len(), 0);
            for (index, result) in results.iter_mut().enumerate() {
                let sizes = [slopes.row(index).amax(), 0.0, 0.0];
                if in_vain == MAX_IN_VAIN
                    || !Need::SLOPE.is_doubtful(result.value(), result.0.rounding, nearness, sizes)
                {
                    continue;
                }
                let one = |inputs: &[Taped]| function(inputs)[index];
                match self.auditor.bridge(point, Need::SLOPE, |_| true, &one) {
                    Ok(Some(bridge)) => *result = self.recording.append(|| bridge.apply(&self.inputs, &one)),
                    Ok(None) => in_vain += 1,
                    Err(_) => {
                        let mut audit = Audit::new(Need::SLOPE, false);
                        audit.add(point, 1.0, &one);
                        audit.lost().map_or(Ok(()), Err)?;
                        in_vain += 1;
                    }
                }
            }
            if self.recording.steps.len() > recorded {
                slopes = self.slopes_along(&results, directions);
            }
        }
        Ok((results.iter().map(|result| result.value()).collect(), slopes))
    }

    /// Whether the last recording has derivatives that are inexact and could not be bridged. Then
    /// an [`Audit`] says whether it matters.
    pub fn is_inexact(&self) -> bool {
        self.is_inexact
    }

    fn begin(&mut self, point: &[f64]) {
        self.recording.begin(point.iter().copied(), &mut self.inputs);
        self.is_inexact = false;
    }

    /// Adds a function to the recording, bridged if need be.
    fn append(&mut self, point: &[f64], need: Need, function: Recordable<'_>) -> Taped {
        let first = self.recording.steps.len();
        self.recording.poles.clear();
        let result = self.recording.append(|| function(&self.inputs));
        if self.find_nearness(first, result)
            && let Some(bridge) = self.bridge(point, need, result, |_| 0.0, function)
        {
            self.recording.steps.truncate(first);
            return self.recording.append(|| bridge.apply(&self.inputs, function));
        }
        result
    }

    fn bridge(
        &mut self,
        point: &[f64],
        need: Need,
        result: Taped,
        curvature: impl Fn(usize) -> f64,
        function: Recordable<'_>,
    ) -> Option<Bridge> {
        if result.value().is_nan() && !self.recording.is_at_pole() {
            return None;
        }
        let is_doubtful = |variable: usize| {
            let Slope { adjoint, nearness } = self.slopes[variable + 1];
            need.is_doubtful(result.value(), result.0.rounding, nearness, [adjoint, curvature(variable), 0.0])
        };
        if !(0..point.len()).any(is_doubtful) {
            return None;
        }
        let found = self.auditor.bridge(point, need, is_doubtful, function);
        self.is_inexact |= found.is_err();
        found.ok().flatten()
    }

    /// If the steps from `first` on have any poles, finds each input's `slopes` and returns true.
    fn find_nearness(&mut self, first: usize, Number(result): Taped) -> bool {
        let (steps, poles, slopes) = (&self.recording.steps, &self.recording.poles, &mut self.slopes);
        if poles.is_empty() {
            return false;
        }
        // Those steps use only one another and the inputs.
        slopes.resize(steps.len().max(slopes.len()), Slope::default());
        slopes[..=self.inputs.len()].fill(Slope::default());
        slopes[first..steps.len()].fill(Slope::default());
        slopes[result.place as usize].adjoint = result.slope;

        for &(place, nearness) in poles {
            slopes[place as usize].nearness = larger(slopes[place as usize].nearness, nearness);
        }
        for place in (first..steps.len()).rev() {
            let Slope { adjoint, nearness } = slopes[place];
            let mut reach = |operand: u32, slope: f64| {
                let earlier = &mut slopes[operand as usize];
                earlier.adjoint += adjoint * slope;
                earlier.nearness = larger(earlier.nearness, nearness * slope.abs());
            };
            match steps[place] {
                Step::Function { a, derivatives } => reach(a, derivatives[0]),
                Step::Sum { a, b, slopes } | Step::Product { a, b, slopes, .. } => {
                    reach(a, slopes[0]);
                    reach(b, slopes[1]);
                }
            }
        }
        // A slope of 0, as of t² at 0, would hide the pole.
        if self.recording.is_at_pole() {
            slopes[1..=self.inputs.len()].iter_mut().for_each(|input| input.nearness = f64::INFINITY);
        }
        true
    }

    fn slopes_along(&mut self, results: &[Taped], directions: &[f64]) -> DMatrix<f64> {
        let p = self.inputs.len();
        let mut slopes = DMatrix::zeros(results.len(), p);
        let mut scratch = std::mem::take(&mut self.scratch);
        with_lanes!(self, L => {
            let [values] = scratch.split::<L, 1>(self.recording.steps.len());
            for first in (0..p).step_by(L) {
                sweeps::forward(self, values, sweeps::columns(directions, p, first));
                for (row, Number(result)) in results.iter().enumerate() {
                    let along = values[result.place as usize] * result.slope;
                    (first..p).zip(along.0).for_each(|(column, slope)| slopes[(row, column)] = slope);
                }
            }
        });
        self.scratch = scratch;
        slopes
    }
}

/// How a function depends on one step.
#[derive(Clone, Copy, Default)]
pub(super) struct Slope {
    /// The function's derivative in the step.
    adjoint: f64,
    /// The reciprocal of the change in the step that would bring some later one to a pole.
    nearness: f64,
}
