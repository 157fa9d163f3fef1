//! Derivatives in many variables, from one recording of a function.
//!
//! A function is run once, at one point, and leaves a list of steps with their local derivatives.
//! Every higher derivative is then polynomial arithmetic on that list: no special function is
//! evaluated again, and a SIMD lane carries each direction.

mod higher;
mod merge;
mod recording;
mod sweeps;

pub use recording::Variable;
use recording::{Step, StepIndex};
use sweeps::{Scratch, Tangents, with_lanes};

use super::Number;

/// A recorded function. Recording again reuses its memory.
///
/// Matrices are column-major, with a row for each input. Place 0 of the list stands for constants,
/// and the inputs follow it.
#[derive(Default)]
pub struct Tape {
    steps: Vec<Step>,
    inputs: Vec<Number<Variable>>,
    /// The derivative of the result in each step's value.
    adjoints: Vec<f64>,
    live: Vec<bool>,
    scratch: Scratch,
}

impl Tape {
    /// Records `function` at `point`, and returns its value.
    pub fn record(
        &mut self,
        point: &[f64],
        function: impl FnOnce(&[Number<Variable>]) -> Number<Variable>,
    ) -> f64 {
        let result = self.run(point, function);
        self.find_adjoints(result.0);
        result.value()
    }

    fn run<R>(&mut self, point: &[f64], function: impl FnOnce(&[Number<Variable>]) -> R) -> R {
        self.inputs.clear();
        self.inputs.extend((1..).zip(point).map(|(place, &value)| Number(Variable::at(place, value))));
        self.steps.clear();
        self.steps.reserve(4 * point.len() + 24);
        self.steps.resize(point.len() + 1, Step::UNUSED);
        recording::record_into(&mut self.steps, || function(&self.inputs))
    }

    /// Also blanks the steps that the result does not use, since theirs may be infinite derivatives.
    fn find_adjoints(&mut self, result: Variable) {
        let (adjoints, live) = (&mut self.adjoints, &mut self.live);
        adjoints.clear();
        adjoints.resize(self.steps.len(), 0.0);
        live.clear();
        live.resize(self.steps.len(), false);
        (adjoints[result.place as usize], live[result.place as usize]) = (result.slope, true);
        for (place, step) in self.steps.iter_mut().enumerate().skip(self.inputs.len() + 1).rev() {
            if !live[place] {
                *step = Step::UNUSED;
                continue;
            }
            let adjoint = adjoints[place];
            let mut reach = |operand: StepIndex, slope: f64| {
                adjoints[operand as usize] += adjoint * slope;
                live[operand as usize] = true;
            };
            match *step {
                Step::Function { a, derivatives } => reach(a, derivatives[0]),
                Step::Sum { a, b, slopes } | Step::Product { a, b, slopes, .. } => {
                    reach(a, slopes[0]);
                    reach(b, slopes[1]);
                }
            }
        }
    }

    /// The first derivatives.
    pub fn gradient(&self) -> &[f64] {
        &self.adjoints[1..=self.inputs.len()]
    }

    /// Writes the second derivatives.
    pub fn hessian(&mut self, hessian: &mut [f64]) {
        let mut scratch = std::mem::take(&mut self.scratch);
        with_lanes!(self, L => {
            let p = self.inputs.len();
            let [values, adjoints] = scratch.split::<L, 2>(self.steps.len());
            let mut tangents = Tangents { values, adjoints };
            for (block, columns) in hessian.chunks_mut(L * p).enumerate() {
                tangents.sweep(self, |input, lane| f64::from(input == block * L + lane));
                for (lane, column) in columns.chunks_mut(p).enumerate() {
                    column.iter_mut().zip(&tangents.adjoints[1..]).for_each(|(entry, lanes)| *entry = lanes.0[lane]);
                }
            }
        });
        self.scratch = scratch;
    }

    /// The delta method. Returns the value and variance of each result of `function`, where `point`
    /// varies independently along the columns of `directions` with these `variances`.
    pub fn propagate(
        &mut self,
        point: &[f64],
        directions: &[f64],
        variances: &[f64],
        function: impl FnOnce(&[Number<Variable>]) -> Vec<Number<Variable>>,
    ) -> Vec<(f64, f64)> {
        let results = self.run(point, function);
        self.variances(&results, directions, variances)
    }

    fn variances(
        &mut self,
        results: &[Number<Variable>],
        directions: &[f64],
        variances: &[f64],
    ) -> Vec<(f64, f64)> {
        let mut moments: Vec<(f64, f64)> = results.iter().map(|result| (result.value(), 0.0)).collect();
        let mut scratch = std::mem::take(&mut self.scratch);
        with_lanes!(self, L => {
            let [values] = scratch.split::<L, 1>(self.steps.len());
            for (block, weights) in variances.chunks(L).enumerate() {
                sweeps::forward(self, values, sweeps::columns(directions, self.inputs.len(), block * L));
                for (Number(result), (_, variance)) in results.iter().zip(&mut moments) {
                    let slopes = values[result.place as usize] * result.slope;
                    *variance += slopes.0.iter().zip(weights).map(|(slope, weight)| slope * slope * weight).sum::<f64>();
                }
            }
        });
        self.scratch = scratch;
        moments
    }
}
