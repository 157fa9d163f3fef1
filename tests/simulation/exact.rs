//! Studies whose results are known exactly, or from another route.

use approx::assert_relative_eq;
use pncrit::calculus::{ln_gamma, polygamma};
use pncrit::likelihood::{Design, Gamma, Logistic, Normal, Poisson, Regression, Support};
use pncrit::simulation::{Failure, Random, Replicates, Study, Truth};
use pncrit::unnormalised::Margin;
use pncrit::{Divergence, Options, family, pn_model};
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

fn towards(direction: Divergence) -> Options {
    Options { divergence: Some(direction), ..Options::default() }
}

#[track_caller]
fn assert_within_errors(found: Option<f64>, se: Option<f64>, expected: f64) {
    assert!((found.unwrap() - expected).abs() < 3.5 * se.unwrap(), "{found:?} ± {se:?} against {expected}");
}

#[test]
fn a_coin_gives_the_binomial_sums_and_counts_its_failures() {
    let (n, chance, replicates) = (12, 0.2_f64, 20_000);
    let mass = |k: f64| {
        (ln_gamma(13.0) - ln_gamma(k + 1.0) - ln_gamma(13.0 - k)).exp()
            * chance.powf(k)
            * (1.0 - chance).powf(12.0 - k)
    };
    let loss = |k: f64| {
        chance * (12.0 * chance / k).ln() + (1.0 - chance) * (12.0 * (1.0 - chance) / (12.0 - k)).ln()
    };
    let sum = |term: &dyn Fn(f64) -> f64| (1..n).map(|k| mass(k as f64) * term(k as f64)).sum::<f64>();
    let success = sum(&|_| 1.0);

    let study = Study::new(&[n]).replicates(0..replicates).options(towards(Divergence::Forward));
    let coin = Truth::finite([(1.0, chance), (0.0, 1.0 - chance)]).unwrap();
    let rows = Truth::resample([1.0, 0.0, 0.0, 0.0, 0.0].map(|y| (y, [])));
    for (runs, cause) in [
        (study.multinomial(&[chance, 1.0 - chance]), Failure::EmptyCell),
        (study.family(&family::Bernoulli, &coin), Failure::NoMaximum),
        (study.regression(&Logistic, &rows), Failure::Separation),
    ] {
        let row = runs.unwrap().summary().rows.remove(0);
        assert_within_errors(row.simulated, row.simulated_se, sum(&loss) / success);
        assert_within_errors(
            row.above_threshold,
            row.above_threshold_se,
            sum(&|k| f64::from(loss(k) > 0.02)) / success,
        );
        assert_eq!(row.failures[&cause], row.failed);
        let expected = replicates as f64 * (1.0 - success);
        assert_within_errors(Some(row.failed as f64), Some((expected * success).sqrt()), expected);
        assert_relative_eq!(row.quantiles[3].value, loss(5.0), max_relative = 1e-5, epsilon = 1e-8);
    }
}

#[test]
fn a_sampler_gives_the_exact_risk_of_the_exponential_within_its_errors() {
    let truth = Truth::sampler(200_000, 1, |random| random.sample::<f64, _>(Exp1)).unwrap();
    assert!(matches!(Truth::sampler(usize::MAX, 1, |_| 0.0), Err(pncrit::Error::TooLarge { .. })));
    let summary = Study::new(&[20]).family(&family::Exponential, &truth).unwrap().summary();
    let (prediction, row) = (&summary.prediction, &summary.rows[0]);
    assert_within_errors(Some(prediction.c1), Some(prediction.c1_se), 0.5);
    assert_within_errors(Some(prediction.c2), Some(prediction.c2_se), 11.0 / 12.0);
    assert_within_errors(row.simulated, row.simulated_se, polygamma(20.0)[0] - 20.0_f64.ln() + 1.0 / 19.0);
}

#[test]
fn errors_and_quantiles_match_the_spread_between_seeds() {
    let truth = Truth::resample((1..=50).map(f64::from).collect::<Vec<_>>());
    let rows: Vec<_> = (0..100)
        .map(|seed| {
            Study::new(&[40])
                .replicates(0..1000)
                .seed(seed)
                .family(&family::Gamma, &truth)
                .unwrap()
                .summary()
                .rows
                .remove(0)
        })
        .collect();
    let check = |figures: Vec<(f64, f64)>| {
        let mean = figures.iter().map(|it| it.0).sum::<f64>() / 100.0;
        let variance = figures.iter().map(|it| (it.0 - mean).powi(2)).sum::<f64>() / 99.0;
        assert_relative_eq!(
            (figures.iter().map(|it| it.1 * it.1).sum::<f64>() / 100.0).sqrt(),
            variance.sqrt(),
            max_relative = 0.2
        );
    };
    check(rows.iter().map(|row| (row.simulated.unwrap(), row.simulated_se.unwrap())).collect());
    check(rows.iter().map(|row| (row.quantiles[2].value, row.quantiles[2].se)).collect());
}

#[pn_model]
fn gamma_log_density(y: f64, log_mean: f64, log_shape: f64) -> f64 {
    let (shape, log_rate) = (log_shape.exp(), log_shape - log_mean);
    shape * log_rate + (shape - 1.0) * y.ln() - y * log_rate.exp() - ln_gamma(shape)
}

struct ByQuadrature;

#[pn_model]
impl ByQuadrature {
    fn log_likelihood(y: f64, [log_mean, log_shape]: [f64; 2]) -> f64 {
        gamma_log_density(y, log_mean, log_shape)
    }

    fn support() -> Support {
        Support::POSITIVE
    }
}

struct ByDensity;

#[pn_model]
impl ByDensity {
    fn log_density(y: f64, [x]: [f64; 1], [intercept, slope, log_shape]: [f64; 3]) -> f64 {
        gamma_log_density(y, intercept + slope * x, log_shape)
    }

    fn support() -> Support {
        Support::POSITIVE
    }
}

fn skewed_rows(count: usize) -> Vec<(f64, [f64; 1])> {
    let mut random = Random::seed_from_u64(1);
    let mut normal = || random.sample::<f64, _>(StandardNormal);
    (0..count)
        .map(|_| normal())
        .collect::<Vec<_>>()
        .into_iter()
        .map(|x| ((0.3 * x + 0.5 * normal()).exp(), [x]))
        .collect()
}

fn losses(runs: Result<Replicates, pncrit::Error>) -> Vec<f64> {
    runs.unwrap().losses(100).map(Result::unwrap).collect()
}

#[test]
fn every_route_measures_the_same_losses() {
    for direction in [Divergence::Forward, Divergence::Reverse] {
        let study = Study::new(&[100]).replicates(0..30).options(towards(direction));
        // With more rows, quadrature visits only some of them.
        for (rows, tolerance) in [(30, 1e-6), (300, 0.2)] {
            let truth = Truth::resample(skewed_rows(rows));
            let (closed, integrated) =
                (losses(study.regression(&Gamma, &truth)), losses(study.regression(&ByQuadrature, &truth)));
            assert_relative_eq!(integrated[..], closed[..], max_relative = tolerance);
            assert_relative_eq!(
                losses(study.conditional_density(&ByDensity, &truth))[..],
                integrated[..],
                max_relative = 1e-6
            );
        }
        let counts: Vec<f64> = skewed_rows(50).iter().map(|(y, _)| (3.0 * y).ceil()).collect();
        let (plain, rows) = (
            Truth::resample(counts.clone()),
            Truth::resample(counts.iter().map(|&y| (y, [])).collect::<Vec<_>>()),
        );
        let pairs = [
            (study.family(&family::Gamma, &plain), study.regression(&Gamma, &rows)),
            (study.family(&family::Normal, &plain), study.regression(&Normal, &rows)),
            (study.family(&family::Poisson, &plain), study.regression(&Poisson, &rows)),
        ];
        for (family, regression) in pairs {
            assert_relative_eq!(
                losses(family)[..],
                losses(regression)[..],
                max_relative = 1e-5,
                epsilon = 1e-8
            );
        }
    }
}

#[test]
fn sampling_the_remainder_of_the_divergence_leaves_the_risk_unbiased() {
    let (rows, study) = (skewed_rows(1000), Study::new(&[40]).replicates(0..20_000));
    let [exact, sampled] = [1, 3].map(|copies| {
        study.regression(&Gamma, &Truth::resample(rows.repeat(copies))).unwrap().summary().rows.remove(0)
    });
    let se = exact.simulated_se.zip(sampled.simulated_se).map(|(a, b)| a.hypot(b));
    assert_within_errors(sampled.simulated, se, exact.simulated.unwrap());
}

#[test]
fn a_level_missing_from_a_resample_is_counted() {
    let (response, sites): (Vec<f64>, Vec<bool>) =
        skewed_rows(100).iter().enumerate().map(|(row, it)| (it.0, row < 5)).unzip();
    let mut design = Design::new(100);
    let data = Regression::new(&response, design.intercept().factor("site", &sites));
    let summary = Study::new(&[30]).replicates(0..4000).resample(&Normal, &data).unwrap().summary();
    let (row, share) = (&summary.rows[0], 0.95_f64.powi(30));
    assert_within_errors(
        Some(row.failures[&Failure::Singular] as f64),
        Some((4000.0 * share * (1.0 - share)).sqrt()),
        4000.0 * share,
    );
    assert!(summary.to_string().contains(&format!("{} singular", row.failed)), "{summary}");
    assert!(
        summary.to_csv().contains(&format!("\"normal regression\",30,failed_singular,{},\n", row.failed))
    );
}

struct WithoutPsi;

#[pn_model]
impl WithoutPsi {
    fn statistics(x: f64) -> [f64; 2] {
        [x.ln(), x]
    }

    fn reference() -> [Margin; 1] {
        [Margin::Gamma { shape: 1.0, mean: 1.0 }]
    }
}

#[test]
fn a_family_without_its_normalising_constant_has_the_same_losses() {
    let truth = Truth::resample(skewed_rows(200).iter().map(|row| row.0).collect::<Vec<_>>());
    let study = Study::new(&[100]).replicates(0..200);
    let integrated = losses(study.unnormalised(&WithoutPsi, &truth));
    assert_relative_eq!(
        integrated[..],
        losses(study.family(&family::Gamma, &truth))[..],
        max_relative = 1e-5,
        epsilon = 1e-8
    );
}
