//! Exponential families, with and without a log-partition, and tables.

#[path = "../../examples/wine/model.rs"]
mod wine;

use std::hint::black_box;

use pncrit::family::{Binning, Gamma, MultivariateNormal, Population, assess_counts, histogram};
use pncrit::nalgebra::DMatrix;
use pncrit::tensor::{Symmetry, Tensor};
use pncrit::unnormalised::{Sampling, fit};
use pncrit::{Divergence, Options, assess_with, ln_gamma, pn_model};
use rand::prelude::*;
use rand_distr::StandardNormal;

use crate::best_seconds;

struct Softmax;

#[pn_model]
impl Softmax {
    fn statistics(indicators: &[f64]) -> Vec<f64> {
        indicators.to_vec()
    }
    fn log_partition(theta: &[f64]) -> f64 {
        theta.iter().map(|t| t.exp()).sum::<f64>().ln_1p()
    }
}

/// With no start and no base measure.
struct PlainGamma;

#[pn_model]
impl PlainGamma {
    fn statistics(x: f64) -> [f64; 2] {
        [x.ln(), x]
    }
    fn log_partition([a, b]: [f64; 2]) -> f64 {
        ln_gamma(a + 1.0) - (a + 1.0) * (-b).ln()
    }
}

/// Seconds per call, or `None` if the workload is not one of these.
pub fn time(name: &str, sizes: &[usize]) -> Option<f64> {
    let (rng, options) = (&mut SmallRng::seed_from_u64(1), Options::TWO_TERMS);
    let mut skewed = |n| -> Vec<f64> {
        rand_distr::Gamma::new(3.0, 0.7).unwrap().sample_iter(&mut *rng).take(n).collect()
    };
    Some(match (name, sizes) {
        ("log-partition", &[p]) => {
            let theta: Vec<f64> = (0..p).map(|_| rng.sample(StandardNormal)).collect();
            let root = DMatrix::<f64>::from_fn(p, 3 * p, |_, _| rng.sample(StandardNormal));
            let g =
                Tensor::from_matrix(&(&root * root.transpose() / (3 * p) as f64), Symmetry::full(2)).unwrap();
            let k3 = Tensor::from_fn(&[p; 3], Symmetry::full(3), |_| rng.sample(StandardNormal)).unwrap();
            let mut population = Population::default();
            best_seconds(|| {
                population.terms(&Softmax, black_box(&theta), &g, &k3).unwrap().c2(Divergence::Forward)
            })
        }
        ("gamma" | "plain-gamma" | "gamma-statistics", &[n]) => {
            let (data, mut statistics) = (skewed(n), vec![[0.0; 2]; n]);
            match name {
                "gamma" => best_seconds(|| assess_with(&Gamma, black_box(&data), &options).unwrap()),
                "plain-gamma" => {
                    best_seconds(|| assess_with(&PlainGamma, black_box(&data), &options).unwrap())
                }
                _ => best_seconds(|| {
                    black_box(&mut statistics)
                        .iter_mut()
                        .zip(&data)
                        .for_each(|(row, &x)| *row = PlainGamma::statistics(x));
                }),
            }
        }
        ("mvnormal", &[d, n]) => {
            let (values, model) = (skewed(n * d), MultivariateNormal::new((0..d).map(|j| format!("x{j}"))));
            let rows: Vec<&[f64]> = values.chunks(d).collect();
            best_seconds(|| assess_with(&model, &rows, &options).unwrap())
        }
        ("table", &[cells]) => {
            let counts: Vec<f64> = skewed(cells).iter().map(|x| (10.0 * x).round()).collect();
            best_seconds(|| assess_counts(&counts, None, &options).unwrap())
        }
        ("histogram", &[n]) => {
            let values: Vec<f64> = (0..n).map(|_| rng.random_range(1.0..9.0_f64).ln()).collect();
            best_seconds(|| histogram(&values, &Binning::default(), &options).unwrap())
        }
        ("wine", &[p @ (37 | 47)]) => {
            let wines = wine::Wines::load();
            // The work depends on the seed, so each call takes the same few and the time is their mean.
            const SEEDS: u32 = 5;
            let once = |seed: u32| {
                let (model, _) = wines.formulate(if p == 37 { 0.90 } else { 0.95 }).unwrap();
                let sampling = Sampling { seed: seed.into(), ..Sampling::default() };
                fit(&model, &wines.estimation, None, &sampling, &options).unwrap().report.risk
            };
            best_seconds(|| (0..SEEDS).map(once).sum::<f64>()) / f64::from(SEEDS)
        }
        _ => return None,
    })
}
