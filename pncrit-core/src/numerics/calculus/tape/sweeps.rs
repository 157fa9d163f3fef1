//! First-order sweeps over the list, in a block of directions at once.

use std::ops::{Add, AddAssign, Mul};

use super::{Step, Tape};

/// One number for each direction of a block.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Lanes<const L: usize>(pub [f64; L]);

impl<const L: usize> Lanes<L> {
    pub const ZERO: Self = Self([0.0; L]);

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "an iterator is unrolled too late to vectorise")]
    pub fn from_fn(mut lane: impl FnMut(usize) -> f64) -> Self {
        let mut lanes = Self::ZERO;
        for index in 0..L {
            lanes.0[index] = lane(index);
        }
        lanes
    }

    #[inline(always)]
    pub fn total(self) -> f64 {
        self.0.iter().sum()
    }
}

impl<const L: usize> Add for Lanes<L> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::from_fn(|lane| self.0[lane] + other.0[lane])
    }
}

impl<const L: usize> AddAssign for Lanes<L> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<const L: usize> Mul for Lanes<L> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::from_fn(|lane| self.0[lane] * other.0[lane])
    }
}

impl<const L: usize> Mul<f64> for Lanes<L> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        Self::from_fn(|lane| self.0[lane] * factor)
    }
}

/// Runs `$body` with the best instruction set and `$lanes` directions to a block. Blocks are narrow
/// where there are few inputs, or where a long list makes memory the limit: from 2¹⁸ steps, one array of
/// eight lanes is 16 MiB, and leaves the last cache.
macro_rules! with_lanes {
    ($tape:expr, $lanes:ident => $body:expr) => {
        if $tape.inputs.len() <= 4 || $tape.recording.steps.len() > 1 << 18 {
            const $lanes: usize = 4;
            $crate::kernels::vectorize(
                #[inline(always)]
                || $body,
            )
        } else {
            const $lanes: usize = 8;
            $crate::kernels::vectorize(
                #[inline(always)]
                || $body,
            )
        }
    };
}
pub(super) use with_lanes;

/// Memory for the sweeps, in blocks of either width.
#[derive(Default)]
pub struct Scratch(Vec<Lanes<4>>, Vec<Lanes<8>>);

/// Chooses the memory for a width.
pub trait Holds<const L: usize> {
    fn blocks(&mut self) -> &mut Vec<Lanes<L>>;
}

impl Holds<4> for Scratch {
    fn blocks(&mut self) -> &mut Vec<Lanes<4>> {
        &mut self.0
    }
}

impl Holds<8> for Scratch {
    fn blocks(&mut self) -> &mut Vec<Lanes<8>> {
        &mut self.1
    }
}

impl Scratch {
    /// `N` arrays of `length` blocks.
    #[inline(always)]
    pub fn split<const L: usize, const N: usize>(&mut self, length: usize) -> [&mut [Lanes<L>]; N]
    where
        Self: Holds<L>,
    {
        let blocks = self.blocks();
        if blocks.len() < N * length {
            blocks.resize(N * length, Lanes::ZERO);
        }
        let mut arrays = blocks.chunks_mut(length);
        std::array::from_fn(|_| arrays.next().unwrap_or_default())
    }
}

/// Seeds a sweep with the columns of a matrix from `first` on, and zeros after its last.
#[inline(always)]
pub fn columns(matrix: &[f64], rows: usize, first: usize) -> impl Fn(usize, usize) -> f64 {
    #[inline(always)]
    move |input, lane| matrix.get((first + lane) * rows + input).copied().unwrap_or(0.0)
}

/// Each step's derivatives along the directions `seed(input, lane)`.
#[inline(always)]
pub fn forward<const L: usize>(tape: &Tape, values: &mut [Lanes<L>], seed: impl Fn(usize, usize) -> f64) {
    values[0] = Lanes::ZERO;
    for input in 0..tape.inputs.len() {
        values[input + 1] = Lanes::from_fn(|lane| seed(input, lane));
    }
    for place in tape.inputs.len() + 1..tape.recording.steps.len() {
        values[place] = match tape.recording.steps[place] {
            Step::Function { a, derivatives } => values[a as usize] * derivatives[0],
            Step::Sum { a, b, slopes } | Step::Product { a, b, slopes, .. } => {
                values[a as usize] * slopes[0] + values[b as usize] * slopes[1]
            }
        };
    }
}

/// The derivatives of each step's value and adjoint along a block of directions.
pub struct Tangents<'a, const L: usize> {
    pub values: &'a mut [Lanes<L>],
    pub adjoints: &'a mut [Lanes<L>],
}

impl<const L: usize> Tangents<'_, L> {
    /// Forward over reverse. The inputs' adjoints end as the Hessian times the directions.
    #[inline(always)]
    pub fn sweep(&mut self, tape: &Tape, seed: impl Fn(usize, usize) -> f64) {
        forward(tape, self.values, seed);
        let (values, adjoints) = (&*self.values, &mut *self.adjoints);
        adjoints.fill(Lanes::ZERO);
        for place in (tape.inputs.len() + 1..tape.recording.steps.len()).rev() {
            let (adjoint, moved) = (tape.adjoints[place], adjoints[place]);
            match tape.recording.steps[place] {
                Step::Sum { a, b, slopes } => {
                    adjoints[a as usize] += moved * slopes[0];
                    adjoints[b as usize] += moved * slopes[1];
                }
                Step::Product { a, b, slopes, cross } => {
                    adjoints[a as usize] += moved * slopes[0] + values[b as usize] * (adjoint * cross);
                    adjoints[b as usize] += moved * slopes[1] + values[a as usize] * (adjoint * cross);
                }
                Step::Function { a, derivatives: [first, second, ..] } => {
                    adjoints[a as usize] += moved * first + values[a as usize] * (adjoint * second);
                }
            }
        }
    }
}
