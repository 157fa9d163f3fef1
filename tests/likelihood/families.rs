//! The families whose expectations are summed or integrated, against their textbook probabilities.

use std::assert_matches;
use std::cell::RefCell;
use std::collections::HashMap;
use std::f64::consts::{SQRT_2, TAU};

use approx::assert_relative_eq;
use pncrit::calculus::{erfc, ln_gamma, sigmoid};
use pncrit::likelihood::{self as built_in, Design, Likelihood, LikelihoodError, Link, Regression, Support};
use pncrit::simulation::Study;
use pncrit::{Divergence, Error, Options, Report, pn_model};

use crate::oracle::{check_coefficients, check_jackknife, estimates, weights};
use crate::support::*;

const ROWS: usize = 10;
const X: [f64; ROWS] = [-1.0, -0.8, -0.5, -0.3, 0.0, 0.2, 0.4, 0.7, 0.9, 1.2];
const Q: [f64; ROWS] = [0.12, 0.08, 0.1, 0.11, 0.09, 0.1, 0.08, 0.12, 0.1, 0.1];
const COUNTS: [f64; ROWS] = [0.0, 9.0, 2.0, 0.0, 14.0, 4.0, 0.0, 3.0, 19.0, 6.0];
const TIMES: [f64; ROWS] = [0.4, 2.1, 0.7, 3.5, 1.2, 2.6, 0.9, 4.0, 1.7, 3.1];
const EVENTS: [f64; ROWS] = [1.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 1.0, 1.0];
const LEVELS: [f64; ROWS] = [0.0, 2.0, 1.0, 3.0, 0.0, 2.0, 3.0, 1.0, 0.0, 3.0];

/// Of a response, given the reported estimates and x.
type Probability<'a> = &'a dyn Fn([f64; 2], &[f64], f64) -> f64;

/// A model as a textbook gives it.
struct Textbook<'a> {
    columns: &'a [[f64; ROWS]],
    probability: Probability<'a>,
    /// The responses that the divergence sums over, each with its weight in a quadrature rule.
    outcomes: Vec<([f64; 2], f64)>,
    /// How much each row counts in the divergence.
    trials: [f64; ROWS],
}

impl<'a> Textbook<'a> {
    fn of_counts(y: &'a [f64; ROWS], outcomes: u32, probability: Probability<'a>) -> Self {
        let outcomes = (0..outcomes).map(|y| ([y.into(), 1.0 - f64::from(y)], 1.0)).collect();
        Self { columns: std::slice::from_ref(y), probability, outcomes, trials: [1.0; ROWS] }
    }

    fn check(&self, model: &dyn Likelihood) {
        let columns = design(ROWS, &[&X]);
        let assess = |q: &[f64], options: &Options| {
            let weights = weights(q);
            let data = Regression::new(&self.columns[0], &columns).weights(&weights);
            let data = self.columns[1..].iter().fold(data, |data, column| data.response_column(column));
            data.assess(model, options).unwrap()
        };
        let report = assess(&Q, &Options::TWO_TERMS);
        let log_likelihood = |theta: &[f64]| -> f64 {
            let response = |row: usize| [self.columns[0][row], self.columns.get(1).map_or(0.0, |it| it[row])];
            (0..ROWS).map(|row| Q[row] * (self.probability)(response(row), theta, X[row]).ln()).sum()
        };
        let best = estimates(&report);
        assert_relative_eq!(
            report.log_likelihood.unwrap() / report.n as f64,
            log_likelihood(&best),
            epsilon = 1e-10
        );
        for j in 0..best.len() {
            let at =
                |step: f64| log_likelihood(&Vec::from_fn(best.len(), |i| best[i] + step * f64::from(i == j)));
            assert!((at(1e-5) - at(-1e-5)).abs() < 1e-12, "the score of parameter {j} is not 0");
        }

        check_jackknife(&Q, |q| assess(q, &Options::TWO_TERMS));
        // Both directions need the same thousand refits.
        let refits = RefCell::new(HashMap::new());
        for direction in DIRECTIONS {
            check_coefficients(&assess(&Q, &towards(direction)), &Q, |q| {
                let key: Vec<u64> = q.iter().map(|share| share.to_bits()).collect();
                let refit = || estimates(&assess(q, &Options::TWO_TERMS));
                let fitted: Vec<f64> = refits.borrow_mut().entry(key).or_insert_with(refit).clone();
                let (from, to) =
                    if direction == Divergence::Forward { (&best, &fitted) } else { (&fitted, &best) };
                self.divergence(from, to)
            });
        }
    }

    fn divergence(&self, from: &[f64], to: &[f64]) -> f64 {
        let at_row = |row: usize| {
            let term = |&(y, weight): &([f64; 2], f64)| {
                let [a, b] = [from, to].map(|theta| (self.probability)(y, theta, X[row]));
                if a.min(b) > 1e-200 { weight * (a * (a / b).ln() - a + b) } else { 0.0 }
            };
            self.outcomes.iter().map(term).sum::<f64>()
        };
        let mean = |value: &dyn Fn(usize) -> f64| {
            (0..ROWS).map(|row| Q[row] * self.trials[row] * value(row)).sum::<f64>()
        };
        mean(&at_row) / mean(&|_| 1.0)
    }
}

fn cdf(link: Link, x: f64) -> f64 {
    match link {
        Link::Logit => sigmoid(x),
        Link::Probit => 0.5 * erfc(-x / SQRT_2),
        Link::Cloglog => -(-x.exp()).exp_m1(),
    }
}

fn pdf(link: Link, x: f64) -> f64 {
    match link {
        Link::Logit => sigmoid(x) * sigmoid(-x),
        Link::Probit => (-0.5 * x * x).exp() / TAU.sqrt(),
        Link::Cloglog => (x - x.exp()).exp(),
    }
}

fn survival(link: Link, x: f64) -> f64 {
    if link == Link::Cloglog { (-x.exp()).exp() } else { cdf(link, -x) }
}

fn negative_binomial(y: f64, mean: f64, size: f64) -> f64 {
    let success = size / (size + mean);
    (ln_gamma(y + size) - ln_gamma(size) - ln_gamma(y + 1.0) + size * success.ln() + y * (-success).ln_1p())
        .exp()
}

fn inflated(y: f64, probability: f64, logit: f64) -> f64 {
    sigmoid(logit) * f64::from(y == 0.0) + sigmoid(-logit) * probability
}

/// The tanh-sinh rule between two bounds.
fn nodes(low: f64, high: f64) -> impl Iterator<Item = (f64, f64)> {
    (-90..=90).map(|step| f64::from(step) / 30.0).map(move |t| {
        let u = 3.0 * t.sinh();
        (low + (high - low) * sigmoid(u), (high - low) * pdf(Link::Logit, u) * 3.0 * t.cosh() / 30.0)
    })
}

#[test]
fn counts() {
    let mean = |theta: &[f64], x: f64| (theta[0] + theta[1] * x).exp();
    let poisson = |y: f64, mean: f64| (y * mean.ln() - mean - ln_gamma(y + 1.0)).exp();
    Textbook::of_counts(&COUNTS, 700, &|[y, _], theta, x| {
        negative_binomial(y, mean(theta, x), theta[2].exp())
    })
    .check(&built_in::NegativeBinomial);
    Textbook::of_counts(&COUNTS, 70, &|[y, _], theta, x| inflated(y, poisson(y, mean(theta, x)), theta[2]))
        .check(&built_in::ZeroInflatedPoisson);
    Textbook::of_counts(&COUNTS, 300, &|[y, _], theta, x| {
        inflated(y, negative_binomial(y, mean(theta, x), theta[3].exp()), theta[2])
    })
    .check(&built_in::ZeroInflatedNegativeBinomial);
}

#[test]
fn binary_and_binomial_responses_under_each_link() {
    let columns = [LEVELS, [4.0, 1.0, 6.0, 0.0, 2.0, 7.0, 1.0, 1.0, 3.0, 2.0]];
    for link in Link::ALL {
        let binomial = |[yes, no]: [f64; 2], theta: &[f64], x: f64| {
            let ways = (ln_gamma(yes + no + 1.0) - ln_gamma(yes + 1.0) - ln_gamma(no + 1.0)).exp();
            ways * cdf(link, theta[0] + theta[1] * x).powf(yes)
                * survival(link, theta[0] + theta[1] * x).powf(no)
        };
        Textbook::of_counts(&EVENTS, 2, &|[y, _], theta, x| binomial([y, 1.0 - y], theta, x))
            .check(&built_in::Binary { link });
        let trials = std::array::from_fn(|row| columns[0][row] + columns[1][row]);
        Textbook { columns: &columns, trials, ..Textbook::of_counts(&EVENTS, 2, &binomial) }
            .check(&built_in::Binomial { link });
    }
}

#[test]
fn ordered_levels_under_each_link() {
    for link in Link::ALL {
        Textbook::of_counts(&LEVELS, 4, &|[y, _], theta, x| {
            let cumulative = [
                0.0,
                cdf(link, theta[1] - theta[0] * x),
                cdf(link, theta[2] - theta[0] * x),
                cdf(link, theta[3] - theta[0] * x),
                1.0,
            ];
            cumulative[y as usize + 1] - cumulative[y as usize]
        })
        .check(&built_in::Ordinal::new(0..4, link));
    }
}

#[test]
fn classes() {
    let probability = |[y, _]: [f64; 2], theta: &[f64], x: f64| {
        let odds =
            Vec::from_iter([1.0].into_iter().chain(theta.chunks(2).map(|it| (it[0] + it[1] * x).exp())));
        odds[y as usize] / odds.iter().sum::<f64>()
    };
    Textbook::of_counts(&LEVELS, 4, &probability).check(&built_in::Categorical::new(0..4));
    Textbook::of_counts(&LEVELS.map(|level| level.min(2.0)), 3, &probability)
        .check(&built_in::Categorical::new(0..3));
}

#[test]
fn censored_times() {
    let horizon = Some(3.0);
    let models: [(Link, &dyn Likelihood); 3] = [
        (Link::Cloglog, &built_in::Weibull { horizon }),
        (Link::Probit, &built_in::LogNormal { horizon }),
        (Link::Logit, &built_in::LogLogistic { horizon }),
    ];
    for (errors, model) in models {
        let probability = |[time, event]: [f64; 2], theta: &[f64], x: f64| {
            let z = (time.ln() - theta[0] - theta[1] * x) / theta[2].exp();
            if event == 1.0 { pdf(errors, z) / (theta[2].exp() * time) } else { survival(errors, z) }
        };
        let outcomes =
            nodes(0.0, 3.0).map(|(time, weight)| ([time, 1.0], weight)).chain([([3.0, 0.0], 1.0)]).collect();
        Textbook { columns: &[TIMES, EVENTS], probability: &probability, outcomes, trials: [1.0; ROWS] }
            .check(model);
    }
}

#[test]
fn a_response_censored_at_both_ends() {
    let (lower, upper) = (0.7, 3.3);
    let probability = |[y, _]: [f64; 2], theta: &[f64], x: f64| {
        let z = (y.clamp(lower, upper) - theta[0] - theta[1] * x) / theta[2].exp();
        match y {
            _ if y <= lower => cdf(Link::Probit, z),
            _ if y >= upper => survival(Link::Probit, z),
            _ => pdf(Link::Probit, z) / theta[2].exp(),
        }
    };
    let outcomes = nodes(lower, upper)
        .chain([(lower, 1.0), (upper, 1.0)])
        .map(|(y, weight)| ([y, 0.0], weight))
        .collect();
    Textbook { columns: &[TIMES], probability: &probability, outcomes, trials: [1.0; ROWS] }
        .check(&built_in::Tobit { lower, upper });
}

/// The built-in model without its shortcut.
struct PlainPoisson;

#[pn_model]
impl PlainPoisson {
    fn log_likelihood(y: f64, log_mean: f64) -> f64 {
        y * log_mean - log_mean.exp() - ln_gamma(y + 1.0)
    }

    fn support() -> Support {
        Support::Counts
    }

    fn link(y: f64) -> f64 {
        (y + 0.5).ln()
    }
}

#[test]
fn interpolated_expectations_agree_with_closed_forms() {
    let (x, z, noise) = (normals(1, 4000), normals(2, 4000), normals(3, 4000));
    let (of_x, of_z) = (design(4000, &[&x]), design(4000, &[&z]));
    // The means span seven orders of magnitude.
    let counts = map2(&x, &noise, |x, noise| (2.2 * x + 0.2 * noise).exp().round());
    let log_times = map2(&x, &map2(&z, &noise, |z, noise| (0.3 * z).exp() * noise), |x, error| x + error);
    let (times, events) = (Vec::from_iter(log_times.iter().map(|it| it.exp())), vec![1.0; 4000]);
    for options in DIRECTIONS.map(towards) {
        let data = Regression::new(&counts, &of_x);
        let exact = data.assess(&built_in::Poisson, &options).unwrap();
        assert_same_risk(&data.assess(&PlainPoisson, &options).unwrap(), &exact, 1e-7);

        let exact = Regression::new(&log_times, &of_x)
            .predictor(1, &of_z)
            .assess(&built_in::Normal, &options)
            .unwrap();
        let data = Regression::new(&times, &of_x).response_column(&events).predictor(1, &of_z);
        let found = data.assess(&built_in::LogNormal::default(), &options).unwrap();
        assert_relative_eq!(found.c1, exact.c1, max_relative = 1e-8);
        assert_relative_eq!(found.c2, exact.c2, max_relative = 1e-7);
        assert_relative_eq!(found.influence.variance, exact.influence.variance, max_relative = 1e-7);
    }
}

#[test]
fn a_refit_has_the_same_loss_by_every_route() {
    let (x, noise) = (normals(4, 30), normals(5, 30));
    let (columns, log_times) = (design(30, &[&x]), map2(&x, &noise, |x, noise| 0.3 * x + noise));
    let (times, ones) = (Vec::from_iter(log_times.iter().map(|it| it.exp())), [1.0; 30]);
    let counts = Vec::from_iter(times.iter().map(|time| (3.0 * time).round()));
    let binary = Vec::from_iter(log_times.iter().map(|&it| f64::from(it > 0.0)));
    let failures = Vec::from_iter(binary.iter().map(|y| 1.0 - y));
    for options in DIRECTIONS.map(towards) {
        let risk = |model: &dyn Likelihood, response: &[&[f64]]| {
            let data = Regression::new(response[0], &columns);
            let data = response[1..].iter().fold(data, |data, column| data.response_column(column));
            let study = Study::new(&[100]).replicates(0..20).options(options);
            study.resample(model, &data).unwrap().summary().rows[0].simulated.unwrap()
        };
        let logistic = risk(&built_in::Logistic, &[&binary]);
        for (found, exact) in [
            (risk(&PlainPoisson, &[&counts]), risk(&built_in::Poisson, &[&counts])),
            (risk(&built_in::LogNormal::default(), &[&times, &ones]), risk(&built_in::Normal, &[&log_times])),
            (risk(&built_in::Categorical::new(0..2), &[&binary]), logistic),
            (risk(&built_in::Ordinal::new(0..2, Link::Logit), &[&binary]), logistic),
            (risk(&built_in::Binomial::default(), &[&binary, &failures]), logistic),
        ] {
            assert_relative_eq!(found, exact, max_relative = 1e-6);
        }
    }
}

fn refusal(model: &dyn Likelihood, data: &Regression<'_>) -> LikelihoodError {
    match data.assess(model, &Options::TWO_TERMS).map(|report: Report| report.parameters) {
        Err(Error::Likelihood(error)) => error,
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_estimate_on_the_boundary_names_the_simpler_family() {
    let columns = design(ROWS, &[&X]);
    let (even, with_zeros) = (
        [3.0, 4.0, 3.0, 5.0, 4.0, 4.0, 5.0, 4.0, 6.0, 5.0],
        [3.0, 0.0, 3.0, 5.0, 0.0, 4.0, 5.0, 0.0, 6.0, 5.0],
    );
    let cases: [(&dyn Likelihood, _, _); 4] = [
        (&built_in::NegativeBinomial, even, "poisson"),
        (&built_in::ZeroInflatedPoisson, even, "poisson"),
        (&built_in::ZeroInflatedNegativeBinomial, with_zeros, "zero-inflated-poisson"),
        (&built_in::ZeroInflatedNegativeBinomial, COUNTS.map(|y| y + 1.0), "negative-binomial"),
    ];
    for (model, y, family) in cases {
        let error = refusal(model, &Regression::new(&y, &columns));
        assert_matches!(error, LikelihoodError::Boundary { simpler, rows: None, .. } if simpler == family);
    }
}

#[test]
fn separation_is_found_in_any_predictor() {
    let x = normals(6, 60);
    let mut columns = Design::new(60);
    columns.intercept().numeric("x", &x).factor("site", &Vec::from_fn(60, |row| ["a", "b", "c"][row / 20]));
    let blamed = |model: &dyn Likelihood, data: Regression<'_>| match refusal(model, &data) {
        LikelihoodError::Separation { predictor, terms, levels, rows, .. } => {
            (predictor, terms.concat(), levels.concat(), rows)
        }
        other => panic!("{other}"),
    };
    let site =
        |predictor: Option<&str>| (predictor.map(String::from), "site".to_string(), "sitec".to_string(), 20);

    let classes = Vec::from_fn(60, |row| (row % if row < 40 { 3 } else { 2 }) as f64);
    let model = built_in::Categorical::new(["walk", "bus", "car"]);
    assert_eq!(blamed(&model, Regression::new(&classes, &columns)), site(Some("car")));

    let ranks = Vec::from_fn(60, |row| if row < 40 { (row % 3) as f64 } else { 2.0 });
    assert_eq!(
        blamed(&built_in::Ordinal::new(0..3, Link::Probit), Regression::new(&ranks, &columns)),
        site(None)
    );

    let times = Vec::from_iter(normals(7, 60).iter().map(|z| z.exp()));
    let events = Vec::from_fn(60, |row| f64::from(row < 40));
    let data = Regression::new(&times, &columns).response_column(&events);
    assert_eq!(blamed(&built_in::Weibull { horizon: Some(2.0) }, data), site(None));

    let costs = Vec::from_fn(60, |row| 1e6 * times[row] * events[row]);
    assert_eq!(blamed(&built_in::Tobit::default(), Regression::new(&costs, &columns)), site(None));

    let counts = Vec::from_fn(60, |row| if row < 40 && row % 3 != 0 { (2 + row % 5) as f64 } else { 0.0 });
    let of_x = design(60, &[&x]);
    let data = Regression::new(&counts, &of_x).predictor(1, &columns);
    assert_eq!(blamed(&built_in::ZeroInflatedPoisson, data), site(Some("logit(zero)")));
}

#[test]
fn a_response_must_suit_its_model() {
    let (columns, weibull) = (design(ROWS, &[&X]), built_in::Weibull::default());
    let data = Regression::new(&TIMES, &columns);
    assert_matches!(
        refusal(&weibull, &data.clone().response_column(&LEVELS)),
        LikelihoodError::InvalidResponse { row: 1, .. }
    );
    assert!(
        data.assess(&weibull, &Options::TWO_TERMS)
            .unwrap_err()
            .to_string()
            .contains("the response's columns")
    );
    let reversed = built_in::Tobit { lower: 2.0, upper: 1.0 };
    assert_matches!(data.assess(&reversed, &Options::TWO_TERMS), Err(Error::InvalidOption { .. }));
}
