//! Clusters and sampling weights, in every kind of model that has rows.

#[path = "likelihood/oracle.rs"]
#[allow(dead_code)]
mod oracle;

use std::assert_matches;
use std::f64::consts::TAU;

use approx::assert_relative_eq;
use pncrit::family::Multinomial;
use pncrit::likelihood::{Design, Normal, Poisson, Regression, Support};
use pncrit::nalgebra::DMatrix;
use pncrit::report::Unit;
use pncrit::simulation::Study;
use pncrit::unnormalised::{Draws, Margin};
use pncrit::{Divergence, Error, Options, Report, Units, UnitsError, Verdict, assess_with, family, pn_model};

const X: [f64; 12] = [0.1, -0.8, 1.2, 0.5, -1.4, 0.9, -0.2, 1.6, -0.6, 0.3, -1.1, 0.7];
const Y: [f64; 12] = [1.0, 0.0, 3.0, 2.0, 1.0, 0.0, 2.0, 3.0, 1.0, 1.0, 0.0, 2.0];
/// Five clusters of unequal sizes, whose rows are not adjacent.
const IDS: [usize; 12] = [0, 1, 2, 0, 3, 1, 4, 0, 2, 3, 4, 0];
const WEIGHTS: [f64; 12] = [1.0, 2.5, 0.7, 1.3, 3.0, 0.4, 1.8, 1.1, 2.2, 0.9, 1.5, 0.6];
const ROWS: [usize; 12] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];

type Assess<'a> = &'a dyn Fn(Units<'_>, &Options) -> Report;
/// The divergence at one row between two sets of reported parameters.
type Loss<'a> = &'a dyn Fn(usize, &[f64], &[f64]) -> f64;

fn design(x: &[f64]) -> Design<'_> {
    let mut design = Design::new(x.len());
    design.intercept().numeric("x", x);
    design
}

/// Checks c1 and c2 against derivatives of the estimate in the frequencies of
/// the units. Those estimates come from frequency weights alone.
#[track_caller]
fn check_against_oracle(assess: Assess<'_>, loss: Loss<'_>) {
    for (ids, weights) in [(IDS, [1.0; 12]), (IDS, WEIGHTS), (ROWS, WEIGHTS)] {
        let (n, total) = (ids.iter().max().unwrap() + 1, weights.iter().sum::<f64>());
        let (q, units) = (vec![1.0 / n as f64; n], Units::new().clusters(&ids).sampling_weights(&weights));
        let estimate = |q: &[f64]| {
            let counts = oracle::weights(&ROWS.map(|row| q[ids[row]] * weights[row] / 2.0));
            assess(Units::new().frequency_weights(&counts[..]), &Options::TWO_TERMS)
        };
        let plain = estimate(&q);
        let best = oracle::estimates(&plain);
        for divergence in [Divergence::Forward, Divergence::Reverse] {
            let report = assess(units, &Options { divergence: Some(divergence), ..Options::TWO_TERMS });
            assert_eq!((report.n, report.rows), (n as u64, 12));
            oracle::check_coefficients(&report, &q, |q| {
                let moved = oracle::estimates(&estimate(q));
                let [from, to] =
                    if divergence == Divergence::Forward { [&best, &moved] } else { [&moved, &best] };
                ROWS.iter().map(|&row| weights[row] / total * loss(row, from, to)).sum()
            });
            let effect = report.c1 / n as f64 / (plain.c1 / 12.0);
            assert_relative_eq!(report.design_effect.unwrap(), effect, max_relative = 1e-9);
            let mean = plain.log_likelihood.unwrap() / plain.n as f64;
            assert_relative_eq!(report.log_likelihood.unwrap(), 12.0 * mean, max_relative = 1e-9);
        }
        check_influence(assess, &ids, &weights);
    }
}

/// Checks the robust errors against the effect of reweighting each unit, and for single rows the influence too.
#[track_caller]
fn check_influence(assess: Assess<'_>, ids: &[usize; 12], weights: &[f64; 12]) {
    let n = ids.iter().max().unwrap() + 1;
    let report = assess(Units::new().clusters(ids).sampling_weights(weights), &Options::TWO_TERMS);
    if n == 12 {
        return oracle::check_jackknife(&[1.0 / 12.0; 12], |q| {
            let counts = oracle::weights(q);
            assess(Units::new().frequency_weights(&counts[..]).sampling_weights(weights), &Options::TWO_TERMS)
        });
    }

    let moved = |unit: usize, step: f64| {
        let weights = ROWS.map(|row| weights[row] * (1.0 + step * n as f64 * f64::from(ids[row] == unit)));
        oracle::estimates(&assess(Units::new().sampling_weights(&weights), &Options::TWO_TERMS))
    };
    for (j, parameter) in report.parameters.iter().enumerate() {
        let slope = |unit: usize| (moved(unit, 1e-6)[j] - moved(unit, -1e-6)[j]) / 2e-6;
        let variance = (0..n).map(|unit| slope(unit).powi(2)).sum::<f64>() / (n * n) as f64;
        assert_relative_eq!(parameter.robust_se.powi(2), variance, max_relative = 1e-5);
    }
}

fn poisson_loss(from: f64, to: f64) -> f64 {
    from * (from / to).ln() - from + to
}

fn normal_loss(gap: f64, log_ratio: f64, to_variance: f64) -> f64 {
    0.5 * (gap * gap / to_variance + log_ratio.exp() - 1.0 - log_ratio)
}

/// A normal regression on one predictor, with the logarithm of its variance.
struct Line;

#[pn_model]
impl Line {
    fn log_density(y: f64, x: f64, [a, b, log_variance]: [f64; 3]) -> f64 {
        -0.5 * ((y - a - b * x).powi(2) * (-log_variance).exp() + log_variance + TAU.ln())
    }
    fn support() -> Support {
        Support::REAL
    }
}

/// The values 0 to 3, tilted by their first two powers.
struct Tilted;

#[pn_model]
impl Tilted {
    fn statistics(y: f64) -> [f64; 2] {
        [y, y * y]
    }
    fn reference() -> [Margin; 1] {
        [Margin::equally_likely([0.0, 1.0, 2.0, 3.0])]
    }
}

fn table_loss(from: &[f64], to: &[f64]) -> f64 {
    from.iter().zip(to).map(|(from, to)| from * (from / to).ln()).sum()
}

fn tilted(theta: &[f64]) -> [f64; 4] {
    let masses = [0.0, 1.0, 2.0, 3.0].map(|y: f64| (theta[0] * y + theta[1] * y * y).exp());
    masses.map(|mass| mass / masses.iter().sum::<f64>())
}

#[test]
fn a_canonical_regression() {
    let design = design(&X);
    let mean = |row: usize, beta: &[f64]| (beta[0] + beta[1] * X[row]).exp();
    check_against_oracle(
        &|units, options| assess_with(&Poisson, &units.of(&Regression::new(&Y, &design)), options).unwrap(),
        &|row, from, to| poisson_loss(mean(row, from), mean(row, to)),
    );
}

#[test]
fn a_log_density() {
    let rows = ROWS.map(|row| (Y[row], X[row]));
    check_against_oracle(
        &|units, options| assess_with(&Line, &units.of(&rows), options).unwrap(),
        &|row, from, to| {
            normal_loss(from[0] - to[0] + (from[1] - to[1]) * X[row], from[2] - to[2], to[2].exp())
        },
    );
}

#[test]
fn an_exponential_family() {
    check_against_oracle(
        &|units, options| assess_with(&family::Poisson, &units.of(&Y), options).unwrap(),
        &|_, from, to| poisson_loss(from[0], to[0]),
    );
}

#[test]
fn a_family_without_its_normalising_constant() {
    check_against_oracle(
        &|units, options| assess_with(&Tilted, &units.of(&Y), options).unwrap(),
        &|_, from, to| table_loss(&tilted(from), &tilted(to)),
    );
}

#[test]
fn a_table() {
    let (cells, options) =
        (Y.map(|y| y as u32), Options { divergence: Some(Divergence::Reverse), ..Options::TWO_TERMS });
    let units = Units::new().clusters(&IDS).sampling_weights(&WEIGHTS);
    let report = assess_with(&Multinomial::default(), &units.of(&cells), &Options::TWO_TERMS).unwrap();
    let shares = |q: &[f64]| {
        let total: f64 = ROWS.iter().map(|&row| q[IDS[row]] * WEIGHTS[row]).sum();
        let mut shares = [0.0; 4];
        ROWS.iter().for_each(|&row| shares[cells[row] as usize] += q[IDS[row]] * WEIGHTS[row] / total);
        shares
    };
    assert_eq!((report.divergence, report.parameters[3].name.as_str()), (Divergence::Reverse, "cell 3"));
    oracle::check_coefficients(&report, &[0.2; 5], |q| table_loss(&shares(q), &shares(&[0.2; 5])));
    let counts = assess_with(&Multinomial::default(), &units.of(&WEIGHTS.map(f64::ceil)), &options);
    assert_matches!(counts, Err(Error::Units(UnitsError::NoRows)));
}

#[test]
fn draws_agree_with_the_exact_sum() {
    let units = Units::new().clusters(&IDS).sampling_weights(&WEIGHTS);
    let exact = assess_with(&Tilted, &units.of(&Y), &Options::TWO_TERMS).unwrap();
    let masses = tilted(&oracle::estimates(&exact));
    let weights = Vec::from_fn(40_000, |draw| masses[draw % 4]);
    let statistics = &DMatrix::from_fn(40_000, 2, |draw, j| ((draw % 4) as f64).powi(j as i32 + 1));
    let data = DMatrix::from_fn(12, 2, |row, j| Y[row].powi(j as i32 + 1));
    let model = Draws { names: &["y".into(), "y²".into()], statistics, weights: Some(&weights) };
    assert_agree(&assess_with(&model, &units.of(&data), &Options::TWO_TERMS).unwrap(), &exact, 1e-4);
}

#[track_caller]
fn assert_agree(a: &Report, b: &Report, tolerance: f64) {
    assert_eq!((a.n, a.p), (b.n, b.p));
    assert_relative_eq!(a.c1, b.c1, max_relative = tolerance);
    assert_relative_eq!(a.c2, b.c2, max_relative = tolerance);
    assert_relative_eq!(a.influence.variance, b.influence.variance, max_relative = tolerance);
}

/// The three kinds of model find a cluster's influence by separate routes.
#[test]
fn one_model_of_three_kinds() {
    let (line, pairs, options) = (design(&X), ROWS.map(|row| (Y[row], X[row])), &Options::TWO_TERMS);
    let mut constant = Design::new(12);
    constant.intercept();
    let weighted = Units::new().sampling_weights(&WEIGHTS);
    for units in [weighted, weighted.clusters(&IDS), Units::new().clusters(&IDS)] {
        let regression =
            |design| assess_with(&Normal, &units.of(&Regression::new(&Y, design)), options).unwrap();
        assert_agree(&regression(&line), &assess_with(&Line, &units.of(&pairs), options).unwrap(), 1e-7);
        assert_agree(
            &regression(&constant),
            &assess_with(&family::Normal, &units.of(&Y), options).unwrap(),
            1e-8,
        );
    }
}

/// A factor of many levels takes the route for sparse rows, and the same columns as numbers do not.
#[test]
fn sparse_rows_take_weights_too() {
    let levels = Vec::from_fn(120, |row| row % 12);
    let (y, weights) =
        (Vec::from_fn(120, |row| Y[row % 11] + X[row % 7]), Vec::from_fn(120, |row| WEIGHTS[row % 5]));
    let (mut sparse, mut dense) = (Design::new(120), Design::new(120));
    sparse.intercept().factor("level", &levels);
    dense.intercept();
    for level in 1..12 {
        dense
            .numeric(format!("level{level}"), Vec::from_fn(120, |row| f64::from(levels[row] == level) + 0.5));
    }
    let units = Units::new().sampling_weights(&weights);
    let [a, b] = [&sparse, &dense].map(|design| {
        assess_with(&Normal, &units.of(&Regression::new(&y, design)), &Options::TWO_TERMS).unwrap()
    });
    assert_agree(&a, &b, 1e-8);
}

#[test]
fn units_that_change_nothing() {
    let design = design(&X);
    let assess =
        |units: Units<'_>| pncrit::assess(&Normal, &units.of(&Regression::new(&Y, &design))).unwrap();
    let plain = assess(Units::new());
    assert_eq!(assess(Units::new().clusters(&ROWS).sampling_weights(&[7.5; 12])), plain);
    let doubled = assess(Units::new().clusters(&ROWS).frequency_weights(&[2.0; 12][..]));
    assert_agree(&doubled, &plain, 1e-9);
    assert_eq!((doubled.unit, plain.unit, plain.design_effect), (Unit::Cluster, Unit::Row, None));
    assert_relative_eq!(doubled.design_effect.unwrap(), 2.0, max_relative = 1e-9);
    assert_relative_eq!(doubled.tic.unwrap(), 2.0 * plain.tic.unwrap(), max_relative = 1e-9);
    assert_relative_eq!(doubled.cross_entropy.unwrap(), plain.cross_entropy.unwrap(), max_relative = 1e-9);
    let [small, large] = [1e-300, 1e300].map(|scale| WEIGHTS.map(|weight| scale * weight));
    let [small, large] = [&small, &large].map(|weights| assess(Units::new().sampling_weights(weights)));
    assert_agree(&small, &large, 1e-9);
    assert_eq!((small.n_required, small.fingerprint), (large.n_required, large.fingerprint));
    assert!(pncrit::compare([small, plain]).is_err());
}

#[test]
fn a_study_draws_whole_units() {
    let (design, pairs) = (design(&X), ROWS.map(|row| (Y[row], X[row])));
    let (study, weighted) = (Study::new(&[150]).replicates(0..1500), Units::new().sampling_weights(&WEIGHTS));
    for units in [weighted, weighted.clusters(&IDS)] {
        let studies = [
            study.run(&Poisson, &units.of(&Regression::new(&Y, &design))),
            study.run(&family::Poisson, &units.of(&Y)),
            study.run(&Line, &units.of(&pairs)),
        ];
        for found in studies {
            let row = &found.unwrap().summary().rows[0];
            let se = row.simulated_se.unwrap();
            assert!(se < 0.02 * row.risk && (row.simulated.unwrap() - row.risk).abs() < 4.0 * se, "{row:?}");
        }
    }
}

#[test]
fn what_is_refused() {
    let mut design = design(&X);
    let error = |design: &Design<'_>, units: Units<'_>| {
        assess_with(&Normal, &units.of(&Regression::new(&Y, design)), &Options::TWO_TERMS).unwrap_err()
    };
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        let weights = ROWS.map(|row| if row == 3 { bad } else { 1.0 });
        let error = error(&design, Units::new().sampling_weights(&weights));
        assert_matches!(error, Error::Units(UnitsError::InvalidSamplingWeight { row: 3, .. }));
    }
    assert_matches!(error(&design, Units::new().clusters(&["a"; 12])), Error::Units(UnitsError::OneCluster));
    assert_matches!(error(&design, Units::new().clusters(&[1, 2])), Error::LengthMismatch { .. });
    assert_matches!(error(&design, Units::new().sampling_weights(&[0.0; 12])), Error::EmptyData);
    design.factor("id", &IDS);
    assert_matches!(
        error(&design, Units::new().clusters(&IDS)),
        Error::Units(UnitsError::NestedFactor { .. })
    );
}

#[test]
fn clusters_that_hide_their_spread_are_never_sufficient() {
    let y = Vec::from_fn(6000, |row| (row as f64 * 0.618_034).fract());
    let assess = |clusters: usize, treated: usize| {
        let ids = Vec::from_fn(6000, |row| row * clusters / 6000);
        let mut design = Design::new(6000);
        design.intercept().factor("treated", &Vec::from_fn(6000, |row| ids[row] < treated));
        let data = Regression::new(&y, &design);
        assess_with(&Normal, &Units::new().clusters(&ids).of(&data), &Options::TWO_TERMS).unwrap()
    };
    let ample = assess(60, 30);
    assert_eq!(ample.verdict, Verdict::Sufficient);
    assert!(ample.to_string().contains("60 clusters (6000 rows)"), "{ample}");
    for (report, reason) in
        [(assess(3, 2), "too few"), (assess(12, 6), "too few"), (assess(60, 1), "one cluster alone")]
    {
        assert_ne!(report.verdict, Verdict::Sufficient);
        assert!(report.warnings.iter().any(|warning| warning.contains(reason)), "{report}");
    }
}
