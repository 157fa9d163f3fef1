//! Data and models that several tests share.

use approx::assert_relative_eq;
use pncrit::likelihood::{Design, Support};
use pncrit::{Divergence, Options, Report, ln_gamma, pn_model};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, StandardNormal};

pub const DIRECTIONS: [Divergence; 2] = [Divergence::Forward, Divergence::Reverse];

pub fn towards(direction: Divergence) -> Options {
    Options { divergence: Some(direction), ..Options::TWO_TERMS }
}

pub fn draws(seed: u64, count: usize, law: impl Distribution<f64>) -> Vec<f64> {
    Xoshiro256PlusPlus::seed_from_u64(seed).sample_iter(law).take(count).collect()
}

pub fn normals(seed: u64, count: usize) -> Vec<f64> {
    draws(seed, count, StandardNormal)
}

pub fn uniforms(seed: u64, count: usize) -> Vec<f64> {
    draws(seed, count, rand::distr::StandardUniform)
}

pub fn map2(a: &[f64], b: &[f64], f: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    a.iter().zip(b).map(|(&a, &b)| f(a, b)).collect()
}

/// An intercept, and columns named x1, x2, ….
pub fn design<'a>(rows: usize, columns: &[&'a [f64]]) -> Design<'a> {
    let mut design = Design::new(rows);
    design.intercept();
    for (index, &column) in columns.iter().enumerate() {
        design.numeric(format!("x{}", index + 1), column);
    }
    design
}

/// Asserts that two reports agree in everything that does not depend on the parametrisation.
#[track_caller]
pub fn assert_same_risk(a: &Report, b: &Report, tolerance: f64) {
    assert_eq!((a.n, a.p), (b.n, b.p));
    assert_relative_eq!(a.c1, b.c1, max_relative = tolerance);
    assert_relative_eq!(a.c2, b.c2, max_relative = tolerance);
    assert_relative_eq!(a.risk_se, b.risk_se, max_relative = tolerance);
    assert_relative_eq!(a.tic.unwrap(), b.tic.unwrap(), max_relative = tolerance);
}

pub struct NegativeBinomial;

#[pn_model]
impl NegativeBinomial {
    fn log_likelihood(y: f64, [log_mean, log_size]: [f64; 2]) -> f64 {
        let size = log_size.exp();
        let log_total = (size + log_mean.exp()).ln();
        ln_gamma(y + size) - ln_gamma(size) - ln_gamma(y + 1.0)
            + size * (log_size - log_total)
            + y * (log_mean - log_total)
    }

    fn support() -> Support {
        Support::Counts
    }

    fn link(y: f64) -> f64 {
        (y + 0.5).ln()
    }

    fn predictor_names() -> [&'static str; 2] {
        ["log(mean)", "log(size)"]
    }
}
