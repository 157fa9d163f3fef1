//! Random streams that a seed and an index fix, whichever thread or machine asks for them.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;

use crate::Error;

/// The generator that samplers are handed. Its output is the same on every platform.
pub type Random = Xoshiro256PlusPlus;

/// The seed of the `index`-th stream under `seed`. For one seed, no two indices give the same.
pub(crate) fn substream(seed: u64, index: u64) -> u64 {
    scramble(scramble(seed).wrapping_add(index))
}

pub(crate) fn stream(seed: u64, index: u64) -> Random {
    Random::seed_from_u64(substream(seed, index))
}

/// A bijection in which every input bit reaches every output bit.
fn scramble(bits: u64) -> u64 {
    (0..3).fold(bits, |bits, _| (bits ^ bits >> 31).wrapping_add(1).wrapping_mul(0xd6e8_feb8_6659_fd93))
}

/// Draws row numbers, evenly or in proportion to weights.
pub(crate) enum RowSampler {
    Even(u32),
    Weighted(WeightedAliasIndex<f64>),
}

impl RowSampler {
    /// The weights have been checked, so only a table too long to index is refused.
    pub fn new(rows: usize, weights: Option<&[f64]>) -> Result<Self, Error> {
        let too_many =
            Error::TooLarge { what: "the number of rows", size: rows as u64, limit: u32::MAX.into() };
        match weights {
            None => u32::try_from(rows).ok().map(Self::Even),
            Some(weights) => WeightedAliasIndex::new(weights.to_vec()).ok().map(Self::Weighted),
        }
        .ok_or(too_many)
    }

    /// Replaces `rows` with `count` independent draws.
    pub fn draw(&self, count: usize, random: &mut Random, rows: &mut Vec<u32>) {
        rows.resize(count.next_multiple_of(2), 0);
        // A copy stays in registers through the loop.
        let mut local = random.clone();
        match self {
            Self::Weighted(table) => rows.fill_with(|| table.sample(&mut local) as u32),
            // One 64-bit word gives two rows, by multiplying. Words that would favour some pairs are rejected.
            &Self::Even(size) => {
                let size = u64::from(size);
                let rejected = (size * size).wrapping_neg() % (size * size);
                for pair in rows.as_chunks_mut::<2>().0 {
                    *pair = loop {
                        let first = u128::from(local.next_u64()) * u128::from(size);
                        let second = u128::from(first as u64) * u128::from(size);
                        if second as u64 >= rejected {
                            break [(first >> 64) as u32, (second >> 64) as u32];
                        }
                    };
                }
            }
        }
        *random = local;
        rows.truncate(count);
    }
}
