//! Random streams that a seed and an index fix, whichever thread or machine asks for them.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::weighted::WeightedAliasIndex;
use rand_distr::{Binomial, Distribution};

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
    /// Draws `units` that are not plain rows. A mean over the rows takes its draws from `rows`.
    Grouped {
        units: Box<Self>,
        rows: Box<Self>,
    },
    /// The rows take turns among the `points` of a fixed design, `each` times over. So does a sample.
    Design {
        points: u32,
        each: u32,
    },
    /// No draw at all, but the rows of one point of such a design.
    Point {
        point: u32,
        points: u32,
    },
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

    /// Draws rows in proportion to their weights, whatever the units.
    pub fn of_rows(&self) -> &Self {
        if let Self::Grouped { rows, .. } = self { rows } else { self }
    }

    /// Replaces `rows` with `count` independent draws.
    pub fn draw(&self, count: usize, random: &mut Random, rows: &mut Vec<u32>) {
        rows.resize(count.next_multiple_of(2), 0);
        // A copy stays in registers through the loop.
        let mut local = random.clone();
        match self {
            Self::Grouped { units, .. } => units.draw(count, &mut local, rows),
            Self::Weighted(table) => rows.fill_with(|| table.sample(&mut local) as u32),
            &Self::Design { points, each } => {
                let turns = (0..points).cycle().skip(local.random_range(0..points) as usize);
                rows.iter_mut()
                    .zip(turns)
                    .for_each(|(row, point)| *row = point + points * local.random_range(0..each));
            }
            &Self::Point { point, points } => {
                rows.iter_mut().zip(0..count as u32).for_each(|(row, turn)| *row = point + points * turn);
            }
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

/// A digest of every kind of draw that a study makes. A seed fixes results only within one version of the
/// random libraries, and this tells the versions apart by what they do.
pub(crate) fn generator_digest() -> u32 {
    let (mut random, mut rows, mut digest) = (stream(1, 1), Vec::new(), 0);
    let weights: Vec<f64> = (1..100).map(f64::from).collect();
    let plain = [None, Some(&weights[..])].into_iter().flat_map(|weights| RowSampler::new(99, weights));
    for sampler in plain.chain([RowSampler::Design { points: 7, each: 1000 }]) {
        sampler.draw(64, &mut random, &mut rows);
        digest = rows.iter().fold(digest, |digest, &row| substream(digest, row.into()));
    }
    // The binomial changes its method with the mean.
    for law in [(20, 0.2), (5000, 0.3), (5000, 0.999)].into_iter().flat_map(|(n, p)| Binomial::new(n, p)) {
        digest = law.sample_iter(&mut random).take(64).fold(digest, substream);
    }
    digest as u32
}
