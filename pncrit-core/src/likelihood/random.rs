//! Random streams that a seed and an index fix, whichever thread or machine asks for them.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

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
