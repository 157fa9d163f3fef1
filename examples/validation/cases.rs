//! Truths and models on which the expansion is tested. Continuous truths are fine grids, so that the
//! population's coefficients have no Monte Carlo error.

use std::f64::consts::TAU;

use pncrit::calculus::sigmoid;
use pncrit::likelihood::{self, Design, Likelihood, Link, Logistic, Normal, Poisson, Regression, Support};
use pncrit::simulation::{Replicates, Study, Truth};
use pncrit::{Error, Units, family, pn_model};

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

/// The other regressions and units, most of whose replicates cost far more.
pub const FURTHER_CASES: [(&str, Case); 14] = [
    ("negative binomial, a mixture of two means", |study| {
        regression(study, &likelihood::NegativeBinomial, 1, |x| counts(x, 0.0))
    }),
    ("zero-inflated Poisson, a mixture with zeros", |study| {
        regression(study, &likelihood::ZeroInflatedPoisson, 1, |x| counts(x, 0.5))
    }),
    ("zero-inflated negative binomial, the same", |study| {
        regression(study, &likelihood::ZeroInflatedNegativeBinomial, 1, |x| counts(x, 1.0))
    }),
    ("probit, a curved logit", |study| {
        regression(study, &likelihood::Binary { link: Link::Probit }, 1, |x| levels(x, 2))
    }),
    ("cloglog, a curved logit", |study| {
        regression(study, &likelihood::Binary { link: Link::Cloglog }, 1, |x| levels(x, 2))
    }),
    ("binomial, correlated trials", |study| regression(study, &likelihood::Binomial::default(), 2, herds)),
    ("ordinal, odds that are not proportional", |study| {
        regression(study, &likelihood::Ordinal::new(0..4, Link::Logit), 1, |x| levels(x, 4))
    }),
    ("categorical, curved logits", |study| {
        regression(study, &likelihood::Categorical::new(0..4), 1, |x| levels(x, 4))
    }),
    ("Weibull, censored log-normal times", |study| {
        regression(study, &likelihood::Weibull { horizon: Some(HORIZON) }, 2, |x| censored(x, normal()))
    }),
    ("log-normal, censored Weibull times", |study| {
        let errors = || exponential().map(|(size, mass)| (size.ln(), mass));
        regression(study, &likelihood::LogNormal { horizon: Some(HORIZON) }, 2, |x| censored(x, errors()))
    }),
    ("log-logistic, censored log-normal times", |study| {
        regression(study, &likelihood::LogLogistic { horizon: Some(HORIZON) }, 2, |x| censored(x, normal()))
    }),
    ("Tobit, heteroscedastic errors", |study| {
        let law = |x: f64| normal().map(|(z, mass)| ([0.5 + x + (0.3 * x).exp() * z, 0.0], mass)).collect();
        regression(study, &likelihood::Tobit::default(), 1, law)
    }),
    ("Poisson, in unequal clusters", |study| {
        let (rows, clusters) = panel();
        study.run(&Poisson, &Units::new().clusters(&clusters).of(&rows))
    }),
    ("normal, with sampling weights", |study| {
        let rows = panel().0;
        let weights = Vec::from_iter(rows.iter().map(|&(y, _)| 1.0 + 0.3 * y));
        study.run(&Normal, &Units::new().sampling_weights(&weights).of(&rows))
    }),
];

/// Counts in 60 clusters of 2 to 6 rows, each cluster with a level of its own, and each row's cluster.
fn panel() -> (Vec<(f64, [f64; 1])>, Vec<u32>) {
    let row = |cluster: u32, visit: u32| {
        let (x, level) = (f64::from((cluster + 3 * visit) % 7) / 3.0 - 1.0, f64::from(cluster % 4) / 3.0);
        let noise = f64::from((5 * cluster + visit * visit) % 3);
        ((((0.5 * x + level).exp() * (0.5 + noise)).floor(), [x]), cluster)
    };
    (0..60).flat_map(|cluster| (0..2 + cluster % 5).map(move |visit| row(cluster, visit))).unzip()
}

/// The end of the follow-up.
const HORIZON: f64 = 3.0;

/// Responses of up to two columns, with numbers in proportion to their probabilities.
type Law = Vec<([f64; 2], f64)>;

/// A study of a regression on the predictor of [`given_x`], whose response has this many columns.
fn regression(
    study: &Study<'_>,
    model: &dyn Likelihood,
    columns: usize,
    law: impl Fn(f64) -> Law,
) -> Result<Replicates, Error> {
    let [mut first, mut second, mut predictor, mut weights] = [const { Vec::new() }; 4];
    for x in points() {
        let law = law(x);
        let total: f64 = law.iter().map(|(_, mass)| mass).sum();
        for ([a, b], mass) in law {
            first.push(a);
            second.push(b);
            predictor.push(x);
            weights.push((1e14 * mass / total).round());
        }
    }
    let mut design = Design::new(first.len());
    design.intercept().numeric("x", predictor);
    let data = Regression::new(&first, &design).weights(&weights);
    study.resample(model, &if columns == 2 { data.response_column(&second) } else { data })
}

/// An equal mixture of two Poisson distributions, and this much mass at 0 beside each one's 1.
fn counts(x: f64, zeros: f64) -> Law {
    let mixture = [3.0, 10.0].into_iter().flat_map(|mean| poisson(mean * (0.3 * x).exp()));
    mixture.chain([(0.0, zeros)]).map(|(count, mass)| ([count, 0.0], mass)).collect()
}

/// Levels whose log-odds against the first are curved in x.
fn levels(x: f64, count: u32) -> Law {
    let log_odds = |level: f64| 0.4 * level * x + (level % 2.0) * 0.5 * (x * x - 1.0);
    (0..count).map(f64::from).map(|level| ([level, 0.0], log_odds(level).exp())).collect()
}

/// Two or five trials, which share one of two probabilities.
fn herds(x: f64) -> Law {
    let mut law = Law::new();
    for (trials, chance) in
        [2, 5].into_iter().flat_map(|trials| [-1.0, 1.0].map(|shift| (trials, sigmoid(x + shift))))
    {
        for pattern in 0..1_u32 << trials {
            let [yes, no] = [pattern.count_ones(), trials - pattern.count_ones()].map(f64::from);
            law.push(([yes, no], chance.powf(yes) * (1.0 - chance).powf(no)));
        }
    }
    law
}

/// Times with these errors on the log scale. Half the subjects drop out at half the horizon.
fn censored(x: f64, errors: impl Iterator<Item = (f64, f64)>) -> Law {
    let times = errors.map(|(error, mass)| ((0.5 * x + 0.8 * error).exp(), mass));
    times
        .flat_map(|(time, mass)| {
            [0.5 * HORIZON, HORIZON].map(|end| ([time.min(end), f64::from(time < end)], mass))
        })
        .collect()
}

fn points() -> impl Iterator<Item = f64> {
    (-3..=3).map(|step| f64::from(step) / 2.0)
}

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
    Truth::finite(points().flat_map(|x| law(x).into_iter().map(move |(y, mass)| ((y, [x]), mass))))
}
