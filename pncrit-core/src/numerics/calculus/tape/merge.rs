//! Shortcuts for the nodes of an integral: sharing the steps that they repeat, such as a linear
//! predictor, and second derivatives in one direction only.

use super::sweeps::Tangents;
use super::{Step, StepIndex, Tape, Variable};
use crate::calculus::Number;

/// Slots in the table of recent steps. A collision only loses a chance to share.
const SLOTS: usize = 1 << 11;

impl Tape {
    /// [`Tape::record`], keeping one of each set of identical steps.
    pub fn record_merged(
        &mut self,
        point: &[f64],
        function: impl FnOnce(&[Number<Variable>]) -> Number<Variable>,
    ) -> f64 {
        let mut result = self.run(point, function);
        result.0.place = self.merge(result.0.place);
        self.find_adjoints(result.0);
        result.value()
    }

    /// Writes the second derivatives times a vector.
    pub fn hessian_times(&mut self, vector: &[f64], product: &mut [f64]) {
        let mut scratch = std::mem::take(&mut self.scratch);
        let [values, adjoints] = scratch.split::<4, 2>(self.steps.len());
        let mut tangents = Tangents { values, adjoints };
        crate::kernels::vectorize(
            #[inline(always)]
            || tangents.sweep(self, |input, _| vector[input]),
        );
        product.iter_mut().zip(&tangents.adjoints[1..]).for_each(|(entry, lanes)| *entry = lanes.0[0]);
        self.scratch = scratch;
    }

    /// Returns the new place of the `result`.
    fn merge(&mut self, result: StepIndex) -> StepIndex {
        // The adjoints are not needed yet, so their memory holds each step's new place.
        let (steps, places, mut kept) = (&mut self.steps, &mut self.adjoints, self.inputs.len() + 1);
        places.clear();
        places.extend((0..kept).map(|place| place as f64));
        let mut recent = [0 as StepIndex; SLOTS];
        for place in self.inputs.len() + 1..steps.len() {
            let mut step = steps[place];
            let moved = |operand: StepIndex| places[operand as usize] as StepIndex;
            let (operands, slope) = match &mut step {
                Step::Function { a, derivatives } => {
                    *a = moved(*a);
                    ([*a, 0], derivatives[0])
                }
                Step::Sum { a, b, slopes } | Step::Product { a, b, slopes, .. } => {
                    (*a, *b) = (moved(*a), moved(*b));
                    ([*a, *b], slopes[0] + 3.0 * slopes[1])
                }
            };
            let key = slope.to_bits() ^ (u64::from(operands[0]) << 20 | u64::from(operands[1]));
            let slot =
                &mut recent[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize];
            if steps[*slot as usize] != step {
                (steps[kept], *slot) = (step, kept as StepIndex);
                kept += 1;
            }
            places.push(f64::from(*slot));
        }
        steps.truncate(kept);
        places[result as usize] as StepIndex
    }
}
