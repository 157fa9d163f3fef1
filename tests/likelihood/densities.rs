//! Models given by a log-density.

use std::f64::consts::{PI, TAU};

use approx::assert_relative_eq;
use pncrit::calculus::{ln_gamma, log_sum_exp};
use pncrit::likelihood::{Gamma, LikelihoodError, Observations, Regression, Support};
use pncrit::{Divergence, Error, Options, family, pn_model};
use rand::{Rng, RngExt};

use crate::oracle::{check_coefficients, check_jackknife, estimates, weights};
use crate::support::*;

fn skewed(rows: usize) -> Vec<f64> {
    normals(1, rows).iter().map(|z| (0.6 * z).exp()).collect()
}

struct ByStatistics;

#[pn_model]
impl ByStatistics {
    fn statistics(x: f64) -> [f64; 2] {
        [x.ln(), x]
    }

    fn log_partition([a, b]: [f64; 2]) -> f64 {
        ln_gamma(a + 1.0) - (a + 1.0) * (-b).ln()
    }
}

struct Natural;

#[pn_model]
impl Natural {
    fn log_density(x: f64, [a, b]: [f64; 2]) -> f64 {
        a * x.ln() + b * x - ln_gamma(a + 1.0) + (a + 1.0) * (-b).ln()
    }

    fn support() -> Support {
        Support::POSITIVE
    }

    fn start() -> [f64; 2] {
        [0.0, -1.0]
    }
}

struct ByMoments;

#[pn_model]
impl ByMoments {
    fn log_density(x: f64, theta: &[f64]) -> f64 {
        let (shape, rate) = ((theta[0] / theta[1]).powi(2), theta[0] / theta[1].powi(2));
        shape * rate.ln() + (shape - 1.0) * x.ln() - rate * x - ln_gamma(shape)
    }

    fn support() -> Support {
        Support::POSITIVE
    }

    fn start(data: &[f64]) -> Vec<f64> {
        vec![data[0]; 2]
    }
}

#[test]
fn one_family_written_three_ways() {
    let data = skewed(300);
    for options in DIRECTIONS.map(towards) {
        let expected = family::assess_with(&ByStatistics, &data, None, &options).unwrap();
        assert_same_risk(&Observations::new(&data).assess(&Natural, &options).unwrap(), &expected, 1e-10);
        assert_same_risk(&Observations::new(&data).assess(&ByMoments, &options).unwrap(), &expected, 1e-10);
    }
}

/// Five cells whose log-odds lie on a curved surface.
struct Curved;

#[pn_model]
impl Curved {
    fn log_density(cell: usize, [a, b]: [f64; 2]) -> f64 {
        let logits = [a, b, 0.5 * a * b, 0.3 * a * a - b, (a - b).sin()];
        logits[cell] - log_sum_exp(&logits)
    }

    fn outcomes() -> std::ops::Range<usize> {
        0..5
    }
}

#[test]
fn a_curved_and_wrong_model_matches_the_derivatives_of_its_divergence() {
    let (cells, truth) = ([0, 1, 2, 3, 4], [0.3, 0.15, 0.25, 0.2, 0.1]);
    let assess = |q: &[f64], options| {
        Observations::new(&cells).weights(&weights(q)).assess(&Curved, &options).unwrap()
    };
    check_jackknife(&truth, |q| assess(q, Options::TWO_TERMS));
    for direction in DIRECTIONS {
        let report = assess(&truth, towards(direction));
        // With Gs = Gt, c1 would be half of TIC's penalty.
        let penalty = 0.5 * report.tic.unwrap() + report.log_likelihood.unwrap();
        assert!((report.c1 / (0.5 * penalty) - 1.0).abs() > 0.01);
        let best = estimates(&report);
        check_coefficients(&report, &truth, |q| {
            let fitted = estimates(&assess(q, Options::TWO_TERMS));
            let (from, to) =
                if direction == Divergence::Forward { (&best, &fitted) } else { (&fitted, &best) };
            let log_probability = |cell, theta: &[f64]| Curved::log_density(cell, [theta[0], theta[1]]);
            let term = |cell| {
                log_probability(cell, from).exp() * (log_probability(cell, from) - log_probability(cell, to))
            };
            cells.map(term).iter().sum()
        });
    }
}

struct GammaGiven;

#[pn_model]
impl GammaGiven {
    fn log_density(y: f64, x: &[f64; 8], theta: [f64; 10]) -> f64 {
        let log_mean = theta[0] + x.iter().zip(&theta[1..]).map(|(x, slope)| x * slope).sum::<f64>();
        let (shape, log_rate) = (theta[9].exp(), theta[9] - log_mean);
        shape * log_rate + (shape - 1.0) * y.ln() - y * log_rate.exp() - ln_gamma(shape)
    }

    fn support() -> Support {
        Support::POSITIVE
    }
}

#[test]
fn a_conditional_density_gives_the_regression() {
    let (y, columns) = (skewed(60), [2, 3, 4, 5, 6, 7, 8, 9].map(|seed| normals(seed, 60)));
    let rows: Vec<[f64; 8]> = (0..60).map(|row| columns.each_ref().map(|column| column[row])).collect();
    let columns = design(60, &columns.each_ref().map(Vec::as_slice));
    for options in DIRECTIONS.map(towards) {
        let report = Observations::new(&y).given(&rows).assess(&GammaGiven, &options).unwrap();
        assert_same_risk(&report, &Regression::new(&y, &columns).assess(&Gamma, &options).unwrap(), 1e-9);
    }
}

struct Cauchy;

#[pn_model]
impl Cauchy {
    fn log_density(y: f64, [location, log_scale]: [f64; 2]) -> f64 {
        -((y - location) * (-log_scale).exp()).powi(2).ln_1p() - log_scale - PI.ln()
    }

    fn support() -> Support {
        Support::REAL
    }

    fn start(data: &[f64]) -> [f64; 2] {
        [data[0], (data[1] - data[0]).abs().ln()]
    }
}

/// The same, by draws whose scale is `stretch` times too large.
struct SampledCauchy {
    stretch: f64,
}

#[pn_model]
impl SampledCauchy {
    fn log_density(y: f64, [location, log_scale]: [f64; 2]) -> f64 {
        -((y - location) * (-log_scale).exp()).powi(2).ln_1p() - log_scale - PI.ln()
    }

    fn sample(&self, [location, log_scale]: [f64; 2], random: &mut impl Rng) -> f64 {
        location + self.stretch * log_scale.exp() * (PI * random.random::<f64>()).tan()
    }
}

#[test]
fn quadrature_finds_heavy_tails_at_any_location_and_scale() {
    let (data, options) = (skewed(100), Options::TWO_TERMS);
    let expected = Observations::new(&data).assess(&Cauchy, &options).unwrap();
    for (shift, scale) in [(1e4, 1.0), (0.0, 1e-9), (-3e9, 1e9)] {
        let moved: Vec<f64> = data.iter().map(|y| shift + scale * y).collect();
        let report = Observations::new(&moved).assess(&Cauchy, &options).unwrap();
        assert_relative_eq!([report.c1, report.c2][..], [expected.c1, expected.c2][..], max_relative = 1e-8);
    }
}

#[test]
fn draws_agree_with_quadrature_within_their_error() {
    let (data, options) = (skewed(50), Options::TWO_TERMS);
    let exact = Observations::new(&data).assess(&Cauchy, &options).unwrap();
    let scores: Vec<f64> = (0..40)
        .map(|seed| {
            Observations::new(&data)
                .draws(4000, seed)
                .assess(&SampledCauchy { stretch: 1.0 }, &options)
                .unwrap()
        })
        .map(|report| (report.risk - exact.risk) / report.risk_mc_se)
        .collect();
    let spread = (scores.iter().map(|score| score * score).sum::<f64>() / 40.0).sqrt();
    assert!((0.7..1.6).contains(&spread), "{spread}");
    let error = Observations::new(&data).assess(&SampledCauchy { stretch: 1.3 }, &options);
    assert_eq!(error, Err(LikelihoodError::ScoreNotCentred { parameter: "parameter 1".into() }.into()));
}

/// Two normal components with unit variance.
struct Mixture;

#[pn_model]
impl Mixture {
    fn log_density(y: f64, [a, b]: [f64; 2]) -> f64 {
        log_sum_exp(&[-0.5 * (y - a).powi(2), -0.5 * (y - b).powi(2)]) - 0.5 * (4.0 * TAU).ln()
    }

    fn support() -> Support {
        Support::REAL
    }
}

#[test]
fn quadrature_finds_a_distant_second_peak() {
    let data = [-1.0, 1.0, 4999.0, 5001.0];
    let report =
        Observations::new(&data).start(&[10.0, 4000.0]).assess(&Mixture, &Options::TWO_TERMS).unwrap();
    // Each mean is estimated from a binomial share of the rows: E n/(2m) = 1 + 1/n + ….
    assert_relative_eq!([report.c1, report.c2][..], [1.0, 1.0][..], max_relative = 1e-9);
}

struct RootOfDose;

#[pn_model]
impl RootOfDose {
    fn log_density(y: f64, dose: f64, slope: f64) -> f64 {
        -0.5 * ((y - (slope * dose).sqrt()).powi(2) + TAU.ln())
    }

    fn support() -> Support {
        Support::REAL
    }
}

#[test]
fn a_root_of_zero_and_a_row_of_no_weight_do_no_harm() {
    let data = Observations::new(&[0.3, 1.5, 4.5, f64::NAN]).given(&[0.0, 1.0, 4.0, 1.0]);
    let report = data.weights(&[1.0, 1.0, 1.0, 0.0]).start(&[1.0]).assess(&RootOfDose, &Options::TWO_TERMS);
    assert_relative_eq!(estimates(&report.unwrap())[0], 2.1_f64.powi(2), max_relative = 1e-12);
}

struct Unidentified;

#[pn_model]
impl Unidentified {
    fn log_density(y: u32, [a, b, c]: [f64; 3]) -> f64 {
        let (count, log_mean) = (f64::from(y), a + 2.0 * c + (b - 1.0).powi(2));
        count * log_mean - log_mean.exp() - ln_gamma(count + 1.0) - (b - 1.0).powi(2)
    }

    fn support() -> Support {
        Support::Counts
    }

    fn parameter_names() -> [&'static str; 3] {
        ["a", "b", "c"]
    }
}

#[test]
fn failures_name_their_cause() {
    let options = Options::TWO_TERMS;
    let flat = Observations::new(&[1, 4, 2, 2, 3]).assess(&Unidentified, &options);
    assert_eq!(flat, Err(LikelihoodError::Flat { parameters: vec!["a".into(), "c".into()] }.into()));
    let outside = Observations::new(&[1.0, 2.0, -1.0]).assess(&Natural, &options);
    assert_eq!(outside.unwrap_err().row(), Some(2));
    assert_eq!(Observations::new(&[0, 1, 7]).assess(&Curved, &options).unwrap_err().row(), Some(2));
    let bad_start = Observations::new(&[1.0, 2.0, 4.0]).start(&[0.0, 1.0]).assess(&Natural, &options);
    assert_eq!(bad_start, Err(LikelihoodError::BadStart { row: Some(0) }.into()));
    let short = Observations::new(&[1.0, 2.0, 4.0]).start(&[0.0]).assess(&Natural, &options);
    assert!(matches!(short, Err(Error::LengthMismatch { expected: 2, found: 1, .. })));
    assert!(Observations::new(&[2.0; 9]).assess(&Natural, &options).is_err());
}
