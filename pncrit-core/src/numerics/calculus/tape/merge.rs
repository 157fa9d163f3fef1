//! Shortcuts for the nodes of an integral: sharing the steps that they repeat, such as a linear
//! predictor, and second derivatives in one direction only.

use super::sweeps::Tangents;
use super::{Step, StepIndex, Tape};

/// Slots in the table of recent steps, which at 8 KiB stays in the first cache. A collision only loses a chance to share.
const SLOTS: usize = 1 << 11;

impl Tape {
    /// Writes the second derivatives times a vector.
    pub fn hessian_times(&mut self, vector: &[f64], product: &mut [f64]) {
        let mut scratch = std::mem::take(&mut self.scratch);
        let [values, adjoints] = scratch.split::<4, 2>(self.recording.steps.len());
        let mut tangents = Tangents { values, adjoints };
        crate::kernels::vectorize(
            #[inline(always)]
            || tangents.sweep(self, |input, _| vector[input]),
        );
        product.iter_mut().zip(&tangents.adjoints[1..]).for_each(|(entry, lanes)| *entry = lanes.0[0]);
        self.scratch = scratch;
    }

    /// Keeps one of each set of identical steps, and returns the new place of the `result`.
    pub(super) fn merge(&mut self, result: StepIndex) -> StepIndex {
        // The adjoints are not needed yet, so their memory holds each step's new place.
        let (steps, places, mut kept) =
            (&mut self.recording.steps, &mut self.adjoints, self.inputs.len() + 1);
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
