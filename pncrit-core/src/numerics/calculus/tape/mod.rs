//! Derivatives in many variables, from one recording of a function.
//!
//! A function is run once, at one point, and leaves a list of steps with their local derivatives.
//! Every higher derivative is then polynomial arithmetic on that list: no special function is
//! evaluated again.
//!
//! | word | meaning |
//! |---|---|
//! | place | a step's position in the list |
//! | adjoint | the derivative of the function's result in a step's value |
//! | tangent | the derivative of a step's value or adjoint as the inputs move in one direction |
//! | sweep | one pass along the list, forwards or backwards |
//! | lane | one of the directions that a sweep carries side by side, in a SIMD register |

mod entry;
mod higher;
mod merge;
mod recording;
mod sweeps;

use entry::Slope;
use recording::StepIndex;
pub use recording::Variable;
pub(super) use recording::{Recording, Step};
use sweeps::{Scratch, Tangents, with_lanes};

use super::{Auditor, Number};

/// A recorded function. Recording again reuses its memory.
///
/// Matrices are column-major, with a row for each input.
#[derive(Default)]
pub struct Tape {
    recording: Recording,
    inputs: Vec<Number<Variable>>,
    /// The derivative of the result in each step's value.
    adjoints: Vec<f64>,
    live: Vec<bool>,
    scratch: Scratch,
    slopes: Vec<Slope>,
    auditor: Auditor,
    is_inexact: bool,
}

impl Tape {
    /// Also blanks the steps that the result does not use, since theirs may be infinite derivatives.
    fn find_adjoints(&mut self, result: Variable) {
        let (adjoints, live) = (&mut self.adjoints, &mut self.live);
        adjoints.clear();
        adjoints.resize(self.recording.steps.len(), 0.0);
        live.clear();
        live.resize(self.recording.steps.len(), false);
        (adjoints[result.place as usize], live[result.place as usize]) = (result.slope, true);
        for (place, step) in self.recording.steps.iter_mut().enumerate().skip(self.inputs.len() + 1).rev() {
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
            let [values, adjoints] = scratch.split::<L, 2>(self.recording.steps.len());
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
}
