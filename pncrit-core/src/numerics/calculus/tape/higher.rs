//! Third derivatives, and the one contraction of the fourth that the risk needs.
//!
//! For each pair of directions (i, j), a forward sweep finds every step's second derivative and a
//! reverse sweep finds the third derivatives f[i, j, ·]. The fourth derivative f[i, i, j, j] needs no
//! sweep of its own: by Faà di Bruno's formula it is a sum over the steps of products of what those two
//! hold, because the terms with a step's third derivative regroup around the adjoints' tangents.

use rayon::prelude::*;

use super::sweeps::{Holds, Lanes, Scratch, Tangents, columns, with_lanes};
use super::{Step, Tape};

/// Below this many steps times pairs of directions, threads cost more than they save.
const PARALLEL_FROM: usize = 1 << 20;

/// The number of packed entries whose first index is below `i`.
fn packed_before(i: usize) -> usize {
    crate::kernels::packed([i, 0, 0])
}

impl Tape {
    /// Along the p columns of `directions`, writes the third derivatives, packed for i ≥ j ≥ k, and
    /// returns Σ `weights[i]` `weights[j]` f[i, i, j, j].
    pub fn third_and_fourth(&mut self, directions: &[f64], weights: &[f64], third: &mut [f64]) -> f64 {
        self.higher::<true, true>(directions, weights, third)
    }

    /// Writes the third derivatives in the inputs themselves, packed.
    pub fn third(&mut self, third: &mut [f64]) {
        self.higher::<true, false>(&[], &[], third);
    }

    /// The result of [`Self::third_and_fourth`] alone.
    pub fn fourth(&mut self, directions: &[f64], weights: &[f64]) -> f64 {
        self.higher::<false, true>(directions, weights, &mut [])
    }

    fn higher<const THIRD: bool, const FOURTH: bool>(
        &mut self,
        directions: &[f64],
        weights: &[f64],
        third: &mut [f64],
    ) -> f64 {
        let mut scratch = std::mem::take(&mut self.scratch);
        let job = Job::<THIRD, FOURTH> { tape: self, directions, weights };
        let p = self.inputs.len();
        let is_serial = self.recording.steps.len() * p * p < PARALLEL_FROM;
        let pairs = if is_serial {
            job.pairs(0..p, &mut scratch, third)
        } else {
            let mut rest = third;
            let parts: Vec<_> = (0..p)
                .step_by(8)
                .map(|start| start..p.min(start + 8))
                .filter_map(|rows| {
                    Some((
                        rest.split_off_mut(
                            ..rest.len().min(packed_before(rows.end) - packed_before(rows.start)),
                        )?,
                        rows,
                    ))
                })
                .collect();
            // Later rows have more pairs, so they start first.
            let parts = parts.into_par_iter().rev().with_max_len(1);
            let sums =
                parts.map_init(Scratch::default, |scratch, (third, rows)| job.pairs(rows, scratch, third));
            sums.collect::<Vec<f64>>().iter().sum()
        };
        let traces = if FOURTH {
            with_lanes!(self, L => job.traces::<L>(&mut scratch, is_serial && p <= L))
        } else {
            0.0
        };
        self.scratch = scratch;
        pairs + traces
    }
}

/// Without `FOURTH`, the directions are the inputs.
struct Job<'a, const THIRD: bool, const FOURTH: bool> {
    tape: &'a Tape,
    directions: &'a [f64],
    weights: &'a [f64],
}

impl<const THIRD: bool, const FOURTH: bool> Job<'_, THIRD, FOURTH> {
    #[inline(always)]
    fn seed(&self, first: usize) -> impl Fn(usize, usize) -> f64 {
        let given = columns(self.directions, self.tape.inputs.len(), first);
        #[inline(always)]
        move |input, lane| if FOURTH { given(input, lane) } else { f64::from(input == first + lane) }
    }
    /// The third derivatives whose first index is in `rows`, and their pairs' share of the fourth.
    fn pairs(&self, rows: std::ops::Range<usize>, scratch: &mut Scratch, third: &mut [f64]) -> f64 {
        let (tape, p) = (self.tape, self.tape.inputs.len());
        with_lanes!(tape, L => {
            let [values, adjoints, other_values, other_adjoints, second, moved] = scratch.split::<L, 6>(tape.recording.steps.len());
            let mut outer = Tangents { values, adjoints };
            let mut earlier = Tangents { values: other_values, adjoints: other_adjoints };
            let mut fourth = Lanes::<L>::ZERO;
            for first_i in rows.clone().step_by(L) {
                outer.sweep(tape, self.seed(first_i));
                for first_j in (0..=first_i).step_by(L) {
                    // The diagonal block has each pair in both orders; the others have it once.
                    let (inner, orders) = if first_j == first_i {
                        (&outer, 1.0)
                    } else {
                        earlier.sweep(tape, self.seed(first_j));
                        (&earlier, 2.0)
                    };
                    let inner_weights = self.block_weights(first_j) * orders;
                    for i in first_i..rows.end.min(first_i + L) {
                        let share = sweep_pairs::<L, THIRD>(tape, &outer, i - first_i, inner, second, moved);
                        if FOURTH {
                            fourth += share * inner_weights * self.weights[i];
                        }
                        if THIRD {
                            let slab = &mut third[packed_before(i) - packed_before(rows.start)..];
                            self.project(&moved[1..=p], first_j, (i + 1).min(first_j + L), slab);
                        }
                    }
                }
            }
            fourth.total()
        })
    }

    #[inline(always)]
    fn block_weights<const L: usize>(&self, first: usize) -> Lanes<L> {
        Lanes::from_fn(|lane| self.weights.get(first + lane).copied().unwrap_or(0.0))
    }

    /// Turns the last slot of f[i, j, ·] from inputs to directions, for `first_j` ≤ j < `end_j` and k ≤ j.
    #[inline(always)]
    fn project<const L: usize>(
        &self,
        gradients: &[Lanes<L>],
        first_j: usize,
        end_j: usize,
        slab: &mut [f64],
    ) {
        let p = gradients.len();
        if !FOURTH {
            for j in first_j..end_j {
                let row = &mut slab[j * (j + 1) / 2..][..=j];
                row.iter_mut()
                    .zip(gradients)
                    .for_each(|(entry, gradient)| *entry = gradient.0[(j - first_j) % L]);
            }
            return;
        }
        for first_k in (0..end_j).step_by(L) {
            let directions: [&[f64]; L] =
                std::array::from_fn(|k| &self.directions[(first_k + k).min(p - 1) * p..][..p]);
            let mut sums = [Lanes::<L>::ZERO; L];
            for (input, &gradient) in gradients.iter().enumerate() {
                for k in 0..L {
                    sums[k] += gradient * directions[k][input];
                }
            }
            for j in first_j..end_j {
                let row = &mut slab[j * (j + 1) / 2..][first_k..=j];
                row.iter_mut().zip(&sums).for_each(|(entry, sum)| *entry = sum.0[j - first_j]);
            }
        }
    }

    /// The terms of the fourth derivative in which the sums over i and over j separate. If `is_swept`, the
    /// scratch still holds the tangents of the only block.
    #[inline(always)]
    fn traces<const L: usize>(&self, scratch: &mut Scratch, is_swept: bool) -> f64
    where
        Scratch: Holds<L>,
    {
        let (tape, p) = (self.tape, self.weights.len());
        let [values, adjoints, sums] = scratch.split::<L, 3>(tape.recording.steps.len());
        let mut tangents = Tangents { values, adjoints };
        // A step's lanes here hold its weighted sums over directions: of the operands' product, of each
        // operand times the adjoint's tangent, and of its own second derivatives.
        const LAPLACIAN: usize = 3;
        sums.fill(Lanes::ZERO);
        for first in (0..p).step_by(L) {
            if !is_swept {
                tangents.sweep(tape, columns(self.directions, p, first));
            }
            let weights = self.block_weights(first);
            for (place, step) in tape.recording.steps.iter().enumerate() {
                let (a, b) = match *step {
                    Step::Sum { .. } => continue,
                    Step::Product { a, b, .. } => (a, b),
                    Step::Function { a, .. } => (a, a),
                };
                let (a, b, moved) =
                    (tangents.values[a as usize], tangents.values[b as usize], tangents.adjoints[place]);
                for (sum, terms) in sums[place].0.iter_mut().zip([a * b, moved * a, moved * b]) {
                    *sum += (terms * weights).total();
                }
            }
        }
        let mut fourth = 0.0;
        for place in p + 1..tape.recording.steps.len() {
            let (adjoint, square, with_a, with_b) =
                (tape.adjoints[place], sums[place].0[0], sums[place].0[1], sums[place].0[2]);
            let laplacian = |operand: u32| sums[operand as usize].0[LAPLACIAN];
            sums[place].0[LAPLACIAN] = match tape.recording.steps[place] {
                Step::Sum { a, b, slopes } => slopes[0] * laplacian(a) + slopes[1] * laplacian(b),
                Step::Product { a, b, slopes, cross } => {
                    let (a, b) = (laplacian(a), laplacian(b));
                    fourth += cross * (2.0 * adjoint * a * b + 4.0 * (a * with_b + b * with_a));
                    slopes[0] * a + slopes[1] * b + 2.0 * cross * square
                }
                Step::Function { a, derivatives: [f1, f2, f3, f4] } => {
                    let a = laplacian(a);
                    fourth += adjoint * ((f4 * square + 2.0 * f3 * a) * square + f2 * a * a);
                    fourth += 4.0 * with_a * (f3 * square + f2 * a);
                    f1 * a + f2 * square
                }
            };
        }
        fourth
    }
}

/// Both sweeps for direction `lane` of `outer` against every direction of `inner`. Leaves the second
/// derivatives of the values in `second` and of the adjoints in `moved`, and returns the terms of
/// f[i, i, j, j] that hold a mixed second derivative.
#[inline(always)]
fn sweep_pairs<const L: usize, const THIRD: bool>(
    tape: &Tape,
    outer: &Tangents<'_, L>,
    lane: usize,
    inner: &Tangents<'_, L>,
    second: &mut [Lanes<L>],
    moved: &mut [Lanes<L>],
) -> Lanes<L> {
    let (first, end, lane) = (tape.inputs.len() + 1, tape.recording.steps.len(), lane % L);
    // Equal lengths let one bounds check serve every array.
    let (along_i, along_j) = (&outer.values[..end], &inner.values[..end]);
    let (adjoint_i, adjoint_j) = (&outer.adjoints[..end], &inner.adjoints[..end]);
    let (second, moved, adjoints) = (&mut second[..end], &mut moved[..end], &tape.adjoints[..end]);
    second[..first].fill(Lanes::ZERO);
    moved[..first].fill(Lanes::ZERO);
    for place in first..end {
        if THIRD {
            moved[place] = Lanes::ZERO;
        }
        second[place] = match tape.recording.steps[place] {
            Step::Sum { a, b, slopes } => second[a as usize] * slopes[0] + second[b as usize] * slopes[1],
            Step::Product { a, b, slopes, cross } => {
                let (a, b) = (a as usize, b as usize);
                let mixed = along_j[b] * along_i[a].0[lane] + along_j[a] * along_i[b].0[lane];
                second[a] * slopes[0] + second[b] * slopes[1] + mixed * cross
            }
            Step::Function { a, derivatives: [f1, f2, ..] } => {
                second[a as usize] * f1 + along_j[a as usize] * (f2 * along_i[a as usize].0[lane])
            }
        };
    }
    let mut fourth = Lanes::ZERO;
    for place in (first..end).rev() {
        let (adjoint, passed) = (adjoints[place], moved[place]);
        macro_rules! crossed {
            ($operand:expr) => {
                along_j[$operand] * adjoint_i[place].0[lane] + adjoint_j[place] * along_i[$operand].0[lane]
            };
        }
        let mut pass = |operand: usize, amount: Lanes<L>| {
            if THIRD {
                moved[operand] += amount;
            }
        };
        match tape.recording.steps[place] {
            Step::Sum { a, b, slopes } => {
                pass(a as usize, passed * slopes[0]);
                pass(b as usize, passed * slopes[1]);
            }
            Step::Product { a, b, slopes, cross } => {
                let (a, b) = (a as usize, b as usize);
                let (to_a, crossed_a) = ((crossed!(b) + second[b] * adjoint) * cross, crossed!(a) * cross);
                pass(a, passed * slopes[0] + to_a);
                pass(b, passed * slopes[1] + crossed_a + second[a] * (adjoint * cross));
                fourth += second[a] * to_a + second[b] * crossed_a;
            }
            Step::Function { a, derivatives: [f1, f2, f3, _] } => {
                let a = a as usize;
                let from_tangents = crossed!(a) * f2 + along_j[a] * (adjoint * f3 * along_i[a].0[lane]);
                let from_second = second[a] * (adjoint * f2);
                pass(a, passed * f1 + from_tangents + from_second);
                fourth += second[a] * (from_tangents + from_second * 0.5);
            }
        }
    }
    fourth * 4.0
}
