//! Models and data that several tests share.

use pncrit::report::{Options, Report};
use pncrit::unnormalised::*;
use pncrit::{Error, pn_model};
use rand::{RngExt, SeedableRng};
use rand_distr::Distribution;

pub struct GammaWithoutPsi;

#[pn_model]
impl GammaWithoutPsi {
    fn statistics(x: f64) -> [f64; 2] {
        [x.ln(), x]
    }
    fn reference() -> [Margin; 1] {
        [Margin::Gamma { shape: 1.0, mean: 1.0 }]
    }
}

/// A ring of spins, with a field and a coupling for each.
pub struct Ising(pub usize);

#[pn_model]
impl Ising {
    fn statistics(&self, spins: &[f64]) -> impl Iterator<Item = f64> {
        spins.iter().copied().chain((0..self.0).map(|i| spins[i] * spins[(i + 1) % self.0]))
    }
    fn reference(&self) -> Vec<Margin> {
        vec![Margin::equally_likely([-1.0, 1.0]); self.0]
    }
}

/// Rows in which each spin mostly copies the one before it.
pub fn spins(length: usize, rows: usize) -> Vec<Vec<f64>> {
    let mut generator = Random::seed_from_u64(1);
    let mut next = |spin: &mut f64, _| {
        *spin *= if generator.random_bool(0.8) { 1.0 } else { -1.0 };
        Some(*spin)
    };
    (0..rows).map(|_| (0..length).scan(1.0, &mut next).collect()).collect()
}

pub fn draw(distribution: impl Distribution<f64>, n: usize, seed: u64) -> Vec<f64> {
    distribution.sample_iter(Random::seed_from_u64(seed)).take(n).collect()
}

pub fn normals(n: usize, seed: u64) -> Vec<f64> {
    draw(rand_distr::StandardNormal, n, seed)
}

pub const STANDARD: Margin = Margin::Normal { mean: 0.0, sd: 1.0 };

pub fn polynomial(margins: &[Margin], terms: &[&[usize]]) -> Polynomial {
    let names = ["x", "y", "z"].into_iter().take(margins.len());
    Polynomial::new(names, margins.to_vec(), terms.iter().map(|term| term.to_vec()).collect()).unwrap()
}

/// A quick fit by draws.
pub fn sampled<'a, M: Unnormalised, R>(model: &'a M, data: &[R], seed: u64) -> Result<Fitted<'a>, Error>
where
    R: std::borrow::Borrow<M::Observation> + Sync,
{
    fit(
        model,
        data,
        None,
        &Sampling { seed, exact: false, precision: 0.01, ..Sampling::default() },
        &Options::TWO_TERMS,
    )
}

#[track_caller]
pub fn assert_within_errors(sampled: &Report, exact: &Report) {
    assert!(sampled.risk_mc_se > 0.0 && sampled.risk_mc_se <= 0.01 * sampled.risk, "{sampled}");
    assert!((sampled.risk - exact.risk).abs() < 4.0 * sampled.risk_mc_se, "{sampled}\n{exact}");
    let gap = sampled.log_likelihood.unwrap() - exact.log_likelihood.unwrap();

    assert!(gap.abs() < 4.0 * sampled.log_likelihood_mc_se, "{gap} ± {}", sampled.log_likelihood_mc_se);
}

#[track_caller]
pub fn assert_same(found: &Report, expected: &Report, tolerance: f64) {
    let figures = |report: &Report| [report.c1, report.c2, report.risk_se, report.tic.unwrap()];
    approx::assert_relative_eq!(figures(found)[..], figures(expected)[..], max_relative = tolerance);
}
