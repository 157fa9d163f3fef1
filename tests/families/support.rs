//! Models and data that several tests share.

use pncrit::calculus::ln_gamma;
use pncrit::expansion::Divergence;
use pncrit::pn_model;
use pncrit::report::Options;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::Distribution;

/// The gamma family as a user would write it, with no optional item.
pub struct PlainGamma;

#[pn_model]
impl PlainGamma {
    fn statistics(x: f64) -> [f64; 2] {
        [x.ln(), x]
    }
    fn log_partition([a, b]: [f64; 2]) -> f64 {
        ln_gamma(a + 1.0) - (a + 1.0) * (-b).ln()
    }
}

/// The normal family, without centring.
pub struct PlainNormal;

#[pn_model]
impl PlainNormal {
    const STATISTIC_NAMES: [&str; 2] = ["x", "x²"];

    fn statistics(x: f64) -> [f64; 2] {
        [x, x * x]
    }
    fn log_partition([a, b]: [f64; 2]) -> f64 {
        -a * a / (4.0 * b) + 0.5 * (-std::f64::consts::PI / b).ln()
    }
}

/// A multinomial on the cells 0 to p, of which 0 is the baseline.
pub struct Categorical(pub usize);

#[pn_model]
impl Categorical {
    fn statistics(&self, cell: usize) -> impl Iterator<Item = f64> {
        (1..=self.0).map(move |index| f64::from(index == cell))
    }
    fn log_partition(theta: &[f64]) -> f64 {
        theta.iter().map(|t| t.exp()).sum::<f64>().ln_1p()
    }
}

pub fn draw(distribution: impl Distribution<f64>, n: usize, seed: u64) -> Vec<f64> {
    distribution.sample_iter(Xoshiro256PlusPlus::seed_from_u64(seed)).take(n).collect()
}

pub fn skewed(n: usize, seed: u64) -> Vec<f64> {
    draw(rand_distr::Gamma::new(3.0, 0.7).unwrap(), n, seed)
}

pub fn towards(divergence: Divergence) -> Options {
    Options { divergence: Some(divergence), ..Options::TWO_TERMS }
}
