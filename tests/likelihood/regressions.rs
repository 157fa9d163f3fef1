//! Every regression against the derivatives of its own divergence.

use pncrit::calculus::{ln_gamma, polygamma, sigmoid};
use pncrit::likelihood::{
    Beta, Gamma, Likelihood, LikelihoodError, Logistic, Normal, Poisson, Regression, Support,
};
use pncrit::{Divergence, Error, Options, pn_model};

use crate::oracle::{check_coefficients, check_jackknife, estimates, weights};
use crate::support::*;

const X: [f64; 6] = [-1.0, -0.6, 0.1, 0.4, 0.9, 1.5];
const OFFSET: [f64; 6] = [0.1, -0.2, 0.0, 0.3, -0.1, 0.2];
const Q: [f64; 6] = [0.15, 0.2, 0.15, 0.2, 0.15, 0.15];
const COUNTS: [f64; 6] = [0.0, 7.0, 1.0, 12.0, 2.0, 9.0];
const POSITIVE: [f64; 6] = [0.4, 2.1, 0.7, 3.5, 1.2, 2.6];

/// `divergence` takes two rows' predictors, of which the second may be unused.
fn check(
    model: &impl Likelihood,
    response: [f64; 6],
    varies: bool,
    divergence: impl Fn([f64; 2], [f64; 2]) -> f64,
) {
    let columns = design(6, &[&X]);
    let assess = |q: &[f64], options: &Options| {
        let weights = weights(q);
        let data = Regression::new(&response, &columns).offset(&OFFSET).weights(&weights);
        let data = if varies { data.predictor(1, &columns) } else { data };
        let (whole, first) =
            (data.assess(model, options).unwrap(), data.first_order(model, options).unwrap());
        assert_eq!(
            (first.c1, first.influence, &first.parameters),
            (whole.c1, whole.influence, &whole.parameters)
        );
        whole
    };
    let predictors = |theta: &[f64], row: usize| {
        let at = |j: usize| theta.get(j).copied().unwrap_or(0.0);
        [OFFSET[row] + at(0) + at(1) * X[row], at(2) + at(3) * X[row]]
    };
    check_jackknife(&Q, |q| assess(q, &Options::TWO_TERMS));
    for direction in DIRECTIONS {
        let report = assess(&Q, &towards(direction));
        let best = estimates(&report);
        check_coefficients(&report, &Q, |q| {
            let fitted = estimates(&assess(q, &Options::TWO_TERMS));
            let (from, to) =
                if direction == Divergence::Forward { (&best, &fitted) } else { (&fitted, &best) };
            (0..6).map(|row| Q[row] * divergence(predictors(from, row), predictors(to, row))).sum()
        });
    }
}

fn normal_divergence([m, s]: [f64; 2], [to_m, to_s]: [f64; 2]) -> f64 {
    to_s - s + ((2.0 * s).exp() + (m - to_m).powi(2)) / (2.0 * (2.0 * to_s).exp()) - 0.5
}

#[test]
fn normal() {
    check(&Normal, POSITIVE, false, normal_divergence);
}

#[test]
fn normal_with_a_varying_spread() {
    check(&Normal, POSITIVE, true, normal_divergence);
}

#[test]
fn poisson() {
    check(&Poisson, COUNTS, false, |[a, _], [b, _]| a.exp() * (a - b) - a.exp() + b.exp());
}

#[test]
fn logistic() {
    check(&Logistic, [0.0, 1.0, 0.0, 1.0, 0.0, 1.0], false, |[a, _], [b, _]| {
        let (p, q) = (sigmoid(a), sigmoid(b));
        p * (p / q).ln() + (1.0 - p) * ((1.0 - p) / (1.0 - q)).ln()
    });
}

#[test]
fn gamma() {
    check(&Gamma, POSITIVE, false, |from, to| {
        let [(a, r), (b, s)] = [from, to].map(|[mean, shape]| (shape.exp(), (shape - mean).exp()));
        (a - b) * polygamma(a)[0] - ln_gamma(a) + ln_gamma(b) + b * (r / s).ln() + a * (s - r) / r
    });
}

#[test]
fn beta() {
    check(&Beta, [0.1, 0.7, 0.2, 0.9, 0.3, 0.8], false, |from, to| {
        let shapes =
            |[mean, total]: [f64; 2]| [sigmoid(mean), sigmoid(-mean), 1.0].map(|share| share * total.exp());
        let part = |j: usize| {
            let (a, b) = (shapes(from)[j], shapes(to)[j]);
            ln_gamma(b) - ln_gamma(a) + (a - b) * polygamma(a)[0]
        };
        part(0) + part(1) - part(2)
    });
}

#[test]
fn a_negative_binomial_with_summed_expectations() {
    let log_probability = |y: u32, predictors| NegativeBinomial::plain(y.into(), predictors);
    check(&NegativeBinomial, COUNTS, false, |from, to| {
        (0..400)
            .map(|y| log_probability(y, from).exp() * (log_probability(y, from) - log_probability(y, to)))
            .sum()
    });
}

impl NegativeBinomial {
    fn plain(y: f64, [log_mean, log_size]: [f64; 2]) -> f64 {
        let (size, success) = (log_size.exp(), sigmoid(log_size - log_mean));
        ln_gamma(y + size) - ln_gamma(size) - ln_gamma(y + 1.0) + size * success.ln() + y * (-success).ln_1p()
    }
}

/// A gamma regression with no shortcut, whose density is off by a factor of exp(`slip`).
struct PlainGamma {
    slip: f64,
}

#[pn_model]
impl PlainGamma {
    fn log_likelihood(&self, y: f64, [log_mean, log_shape]: [f64; 2]) -> f64 {
        let (shape, log_rate) = (log_shape.exp(), log_shape - log_mean);
        shape * log_rate + (shape - 1.0) * y.ln() - y * log_rate.exp() - ln_gamma(shape) + self.slip
    }

    fn support() -> Support {
        Support::POSITIVE
    }
}

struct PlainPoisson;

#[pn_model]
impl PlainPoisson {
    fn log_likelihood(y: f64, log_mean: f64) -> f64 {
        y * log_mean - log_mean.exp() - ln_gamma(y + 1.0)
    }

    fn support() -> Support {
        Support::Counts
    }
}

#[test]
fn quadrature_agrees_with_the_closed_forms() {
    let x = normals(1, 300);
    let columns = design(300, &[&x]);
    for (direction, scale, spread) in
        [(DIRECTIONS[0], 1.0, 0.6), (DIRECTIONS[1], 3e4, 0.05), (DIRECTIONS[1], 0.2, 2.5)]
    {
        let options = towards(direction);
        let y = map2(&x, &normals(2, 300), |x, noise| scale * (0.3 * x + spread * noise).exp());
        let data = Regression::new(&y, &columns);
        let integrated = data.assess(&PlainGamma { slip: 0.0 }, &options).unwrap();
        assert_same_risk(&integrated, &data.assess(&Gamma, &options).unwrap(), 1e-8);
        let counts: Vec<f64> = y.iter().map(|y| y.round()).collect();
        let data = Regression::new(&counts, &columns);
        assert_same_risk(
            &data.assess(&PlainPoisson, &options).unwrap(),
            &data.assess(&Poisson, &options).unwrap(),
            1e-8,
        );
    }
}

#[test]
fn a_density_that_does_not_integrate_to_one_is_refused() {
    let error =
        Regression::new(&POSITIVE, &design(6, &[])).assess(&PlainGamma { slip: 0.1 }, &Options::TWO_TERMS);
    let Err(Error::Likelihood(LikelihoodError::NotNormalised { mass })) = error else { panic!("{error:?}") };
    approx::assert_relative_eq!(mass, 0.1_f64.exp(), max_relative = 1e-10);
}

struct FalselyCanonical;

#[pn_model]
impl FalselyCanonical {
    const CANONICAL: bool = true;

    fn log_likelihood(y: f64, log_mean: f64) -> f64 {
        -log_mean - y * (-log_mean).exp()
    }

    fn support() -> Support {
        Support::POSITIVE
    }
}

#[test]
fn a_wrong_shortcut_is_refused() {
    let error = Regression::new(&POSITIVE, &design(6, &[])).assess(&FalselyCanonical, &Options::TWO_TERMS);
    assert_eq!(error, Err(LikelihoodError::WrongShortcut { item: "CANONICAL" }.into()));
}

#[test]
fn weights_count_as_repeated_rows() {
    let counts = [3, 0, 1, 400, 2, 5];
    let repeat = |values: [f64; 6]| (0..6).flat_map(|row| vec![values[row]; counts[row]]).collect::<Vec<_>>();
    let (x, y, weights) = (repeat(X), repeat(POSITIVE), counts.map(|count| count as f64));
    let repeated = Regression::new(&y, &design(y.len(), &[&x])).assess(&Gamma, &Options::TWO_TERMS).unwrap();
    let mut with_absent = POSITIVE;
    with_absent[1] = f64::NAN;
    let weighted = Regression::new(&with_absent, &design(6, &[&X]))
        .weights(&weights)
        .assess(&Gamma, &Options::TWO_TERMS);
    assert_same_risk(&repeated, &weighted.unwrap(), 1e-9);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let columns: Vec<Vec<f64>> = (0..6).map(|seed| normals(seed, 40_000)).collect();
    let y = map2(&columns[0], &uniforms(9, 40_000), |x, u| f64::from(u < sigmoid(x * x - 1.0)));
    let columns = design(40_000, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Regression::new(&y, &columns).assess(&Logistic, &Options::TWO_TERMS).unwrap())
    });
    assert_eq!(one, three);
}
