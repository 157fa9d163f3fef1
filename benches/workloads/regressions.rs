//! Workloads for regressions, log-densities and simulation studies.

use pncrit::calculus::{ln_gamma, sigmoid};
use pncrit::likelihood::{Beta, Design, Gamma, Logistic, Normal, Observations, Poisson, Regression, Support};
use pncrit::simulation::{Random, Study, Truth};
use pncrit::{Options, family, pn_model};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::best_seconds;

/// The rows that a simulation resamples, and its replicates in one call, as in the peers.
const POPULATION: usize = 1000;
const REPLICATES: u32 = 20_000;

/// Seconds per call, or `None` if the workload is not one of these.
pub fn time(name: &str, sizes: &[usize]) -> Option<f64> {
    let options = Options::TWO_TERMS;
    let study = |n: usize| Study::new(&[n]).replicates(0..REPLICATES.into());
    Some(match (name, sizes) {
        (
            "logistic" | "normal" | "poisson" | "gamma-regression" | "beta" | "negative-binomial",
            &[p @ 2..=usize::MAX, n],
        ) => {
            let data = Data::new(p, n, 1);
            let response = data.response(name);
            best_seconds(|| {
                let design = data.design();
                let data = Regression::new(&response, &design);
                match name {
                    "logistic" => data.assess(&Logistic, &options),
                    "normal" => data.assess(&Normal, &options),
                    "poisson" => data.assess(&Poisson, &options),
                    "beta" => data.assess(&Beta, &options),
                    "negative-binomial" => data.assess(&NegativeBinomial, &options),
                    _ => data.assess(&Gamma, &options),
                }
                .expect("an estimate")
            })
        }
        ("factor", &[levels, n]) => {
            let data = Data::new(3, n, levels);
            let (response, mut design) = (data.response("normal"), data.design());
            design.factor("level", &data.levels);
            best_seconds(|| {
                Regression::new(&response, &design).assess(&Normal, &options).expect("an estimate")
            })
        }
        ("log-density", &[p @ 3..=usize::MAX, n]) => {
            let data = Data::new(p - 1, n, 1);
            let rows: Vec<Vec<f64>> =
                (0..n).map(|row| data.columns.iter().map(|column| column[row]).collect()).collect();
            let (response, model) = (data.response("normal"), LogisticErrors { p });
            best_seconds(|| {
                Observations::new(&response).given(&rows).assess(&model, &options).expect("an estimate")
            })
        }
        ("simulate-gamma", &[n]) => {
            let truth = Truth::resample(
                Data::new(2, POPULATION, 1).noise.iter().map(|z| (0.5 * z).exp()).collect::<Vec<_>>(),
            );
            best_seconds(|| study(n).family(&family::Gamma, &truth).expect("a study").summary())
                / f64::from(REPLICATES)
        }
        ("simulate-logistic", &[p @ 2..=usize::MAX, n]) => {
            let data = Data::new(p, POPULATION, 1);
            let (response, design) = (data.response("logistic"), data.design());
            let data = Regression::new(&response, &design);
            best_seconds(|| study(n).resample(&Logistic, &data).expect("a study").summary())
                / f64::from(REPLICATES)
        }
        _ => return None,
    })
}

/// Normal columns, and a predictor with a curve in it that no model here has.
struct Data {
    columns: Vec<Vec<f64>>,
    levels: Vec<usize>,
    predictor: Vec<f64>,
    noise: Vec<f64>,
}

impl Data {
    fn new(p: usize, n: usize, levels: usize) -> Self {
        let mut random = Random::seed_from_u64(1);
        let mut normals = |count| (0..count).map(|_| random.sample(StandardNormal)).collect::<Vec<f64>>();
        let (columns, slopes, noise) =
            ((1..p).map(|_| normals(n)).collect::<Vec<_>>(), normals(p), normals(n));
        let linear = |row: usize| {
            slopes[0] + columns.iter().zip(&slopes[1..]).map(|(x, slope)| x[row] * slope).sum::<f64>()
        };
        let predictor =
            (0..n).map(|row| linear(row) / (p as f64).sqrt() + 0.3 * columns[0][row].powi(2)).collect();
        Self {
            columns,
            levels: (0..n).map(|_| random.random_range(0..levels.max(1))).collect(),
            predictor,
            noise,
        }
    }

    fn design(&self) -> Design<'_> {
        let mut design = Design::new(self.noise.len());
        design.intercept();
        for column in &self.columns {
            design.numeric("x", column);
        }
        design
    }

    fn response(&self, model: &str) -> Vec<f64> {
        let mut random = Random::seed_from_u64(2);
        let draw = |(&predictor, noise): (&f64, &f64)| match model {
            "logistic" => f64::from(random.random::<f64>() < sigmoid(predictor)),
            "normal" => predictor + noise,
            "beta" => sigmoid(0.5 * (predictor + noise)),
            "gamma-regression" => (0.5 * (predictor + noise)).exp(),
            _ => (1.0 + 0.3 * predictor + 0.7 * noise).exp().floor(),
        };
        self.predictor.iter().zip(&self.noise).map(draw).collect()
    }
}

struct NegativeBinomial;

#[pn_model]
impl NegativeBinomial {
    fn log_likelihood(y: f64, [log_mean, log_size]: [f64; 2]) -> f64 {
        let size = log_size.exp();
        ln_gamma(y + size) - ln_gamma(size) + y * (log_mean - log_size)
            - (y + size) * (log_mean - log_size).exp().ln_1p()
    }

    fn log_base_measure(y: f64) -> f64 {
        -ln_gamma(y + 1.0)
    }

    fn support() -> Support {
        Support::Counts
    }
}

/// A linear model with logistic errors, written as a general log-density.
struct LogisticErrors {
    p: usize,
}

#[pn_model]
impl LogisticErrors {
    fn log_density(y: f64, x: &[f64], theta: &[f64]) -> f64 {
        let mean = theta[1] + x.iter().zip(&theta[2..]).map(|(x, slope)| x * slope).sum::<f64>();
        let z = ((y - mean) * (-theta[0]).exp()).abs();
        -z - 2.0 * (-z).exp().ln_1p() - theta[0]
    }

    fn support() -> Support {
        Support::REAL
    }

    fn start(&self) -> Vec<f64> {
        vec![0.0; self.p]
    }
}
