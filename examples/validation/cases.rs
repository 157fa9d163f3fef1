//! Truths and models on which the expansion is tested. Continuous truths are fine grids, so that the
//! population's coefficients have no Monte Carlo error.

use std::f64::consts::TAU;

use pncrit::calculus::sigmoid;
use pncrit::likelihood::{Logistic, Normal, Poisson, Support};
use pncrit::simulation::{Replicates, Study, Truth};
use pncrit::{Error, family, pn_model};

pub type Case = fn(&Study<'_>) -> Result<Replicates, Error>;

pub const CASES: [(&str, Case); 8] = [
    ("exponential, well specified", |study| {
        study.family(&family::Exponential, &Truth::finite(exponential())?)
    }),
    ("gamma on log-normal data", |study| study.family(&family::Gamma, &log_normal()?)),
    ("Example 1, Laplace errors", |study| {
        let errors =
            |x: f64| exponential().flat_map(move |(size, mass)| [(x + size, mass), (x - size, mass)]);
        study.regression(&Normal, &given_x(errors)?)
    }),
    ("Example 1, heteroscedastic errors", |study| {
        study.regression(
            &Normal,
            &given_x(|x| normal().map(move |(z, mass)| (x + (0.6 * x).exp() * z, mass)))?,
        )
    }),
    ("Example 2, a curved mean", |study| {
        study.regression(&Poisson, &given_x(|x| poisson(1.0 + x + 2.0 * x * x))?)
    }),
    ("logistic, a curved logit", |study| {
        let outcomes = |x: f64| [(1.0, sigmoid(x + x * x - 1.0)), (0.0, sigmoid(1.0 - x - x * x))];
        study.regression(&Logistic, &given_x(outcomes)?)
    }),
    ("multinomial", |study| study.multinomial(&[0.35, 0.3, 0.2, 0.1, 0.05])),
    ("curved normal on log-normal data", |study| study.density(&ProportionalSpread, &log_normal()?)),
];

/// A normal distribution whose standard deviation is half its mean.
struct ProportionalSpread;

#[pn_model]
impl ProportionalSpread {
    fn log_density(y: f64, log_mean: f64) -> f64 {
        -2.0 * (y * (-log_mean).exp() - 1.0).powi(2) - log_mean - 0.5 * (TAU / 4.0).ln()
    }

    fn support() -> Support {
        Support::REAL
    }
}

fn normal() -> impl Iterator<Item = (f64, f64)> {
    (-36..=36).map(|step| f64::from(step) / 4.0).map(|z| (z, (-0.5 * z * z).exp()))
}

fn log_normal() -> Result<Truth<f64>, Error> {
    Truth::finite(normal().map(|(z, mass)| ((0.5 * z).exp(), mass)))
}

/// The trapezoid rule in a variable in which both tails fall doubly exponentially.
fn exponential() -> impl Iterator<Item = (f64, f64)> {
    (-18..=20).map(|step| f64::from(step) / 5.0).map(|t| {
        let x = (t - (-t).exp()).exp();
        (x, x * (1.0 + (-t).exp()) * (-x).exp())
    })
}

fn poisson(mean: f64) -> impl Iterator<Item = (f64, f64)> {
    (0..45).map(f64::from).scan((-mean).exp(), move |mass, count| {
        Some((count, std::mem::replace(mass, *mass * mean / (count + 1.0))))
    })
}

/// A predictor that is uniform on seven points from −1.5 to 1.5, and the response's law at each.
fn given_x<I: IntoIterator<Item = (f64, f64)>>(
    law: impl Fn(f64) -> I,
) -> Result<Truth<(f64, [f64; 1])>, Error> {
    let points = (-3..=3).map(|step| f64::from(step) / 2.0);
    Truth::finite(points.flat_map(|x| law(x).into_iter().map(move |(y, mass)| ((y, [x]), mass))))
}
