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

    /// The results of `function` at `point`, and their derivatives along the columns of `directions`,
    /// with a row for each result.
    pub fn jacobian(
        &mut self,
        point: &[f64],
        directions: &[f64],
        function: impl FnOnce(&[Number<Variable>]) -> Vec<Number<Variable>>,
    ) -> (Vec<f64>, nalgebra::DMatrix<f64>) {
        let results = self.run(point, function);
        (results.iter().map(|result| result.value()).collect(), self.slopes(&results, directions))
    }

    fn slopes(&mut self, results: &[Number<Variable>], directions: &[f64]) -> nalgebra::DMatrix<f64> {
        let p = self.inputs.len();
        let mut slopes = nalgebra::DMatrix::zeros(results.len(), p);
        let mut scratch = std::mem::take(&mut self.scratch);
        with_lanes!(self, L => {
            let [values] = scratch.split::<L, 1>(self.steps.len());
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
