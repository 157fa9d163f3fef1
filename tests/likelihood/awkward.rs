//! Designs that are badly scaled, aliased or sparse, and data that must be refused.

use approx::assert_relative_eq;
use pncrit::likelihood::{Design, Gamma, Indicators, LikelihoodError, Logistic, Normal, Poisson, Regression};
use pncrit::{Error, Options, Report};

use crate::support::*;

fn normal(y: &[f64], design: &Design<'_>) -> Result<Report, Error> {
    Regression::new(y, design).assess(&Normal, &Options::TWO_TERMS)
}

fn counts(seed: u64, rows: usize) -> Vec<f64> {
    normals(seed, rows).iter().map(|z| (1.5 + 0.5 * z).exp().ceil()).collect()
}

#[test]
fn raw_powers_give_the_answer_of_chebyshev_polynomials() {
    // Every power of these is exact, and the raw design's condition number is above 10¹⁵.
    let x: Vec<f64> = (0..90).map(|row| f64::from(10 + row % 30)).collect();
    let y = map2(&x, &normals(1, 90), |x, noise| (x / 4.0).sin() + 0.1 * noise);
    let polynomials =
        [|x: f64, k: i32| x.powi(k), |x: f64, k: i32| (f64::from(k) * ((x - 24.5) / 15.0).acos()).cos()];
    let [raw, chebyshev] = polynomials.map(|f: fn(f64, i32) -> f64| {
        let columns: Vec<Vec<f64>> = (1..=10).map(|k| x.iter().map(|&x| f(x, k)).collect()).collect();
        normal(&y, &design(90, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>())).unwrap()
    });
    assert_same_risk(&raw, &chebyshev, 1e-8);
}

#[test]
fn large_offsets_and_extreme_units_cost_no_digits() {
    let (x, y): (Vec<f64>, _) = (normals(1, 80).iter().map(|z| (1e3 * z).round()).collect(), counts(2, 80));
    let plain = normal(&y, &design(80, &[&x])).unwrap();
    let transform =
        |values: &[f64], scale: f64, shift: f64| values.iter().map(|v| v * scale + shift).collect::<Vec<_>>();
    for (scale, shift) in [(1.0, 1.7e12), (1e-200, 0.0), (1e200, 0.0)] {
        let report =
            normal(&transform(&y, 1.0, 1.7e12), &design(80, &[&transform(&x, scale, shift)])).unwrap();
        assert_same_risk(&report, &plain, 1e-11);
        assert_relative_eq!(
            report.parameters[1].estimate * scale,
            plain.parameters[1].estimate,
            max_relative = 1e-10
        );
        assert_relative_eq!(
            report.parameters[1].robust_se * scale,
            plain.parameters[1].robust_se,
            max_relative = 1e-10
        );
    }
}

#[test]
fn a_timestamp_within_each_level_costs_no_digits() {
    let codes: Vec<u32> = (0..150).map(|row| row % 15).collect();
    let y = counts(1, 150);
    let [near, far] = [0.0, 1.7e12].map(|shift| {
        let times: Vec<f64> = normals(2, 150).iter().map(|z| (1e3 * z).round() + shift).collect();
        let names = (0..15).map(|level| level.to_string()).collect();
        let levels = Indicators { names, codes: codes[..].into(), values: None, reference: None };
        let slopes = Indicators { values: Some(times.into()), ..levels.clone() };
        normal(&y, Design::new(150).indicators("site", levels).indicators("site:time", slopes)).unwrap()
    });
    assert_same_risk(&near, &far, 1e-10);
}

#[test]
fn sparse_factors_give_the_answer_of_their_dense_columns() {
    let (x, y) = (normals(1, 700), counts(2, 700));
    let factors = [(3, 17.0), (4, 14.0)]
        .map(|(seed, levels)| map2(&uniforms(seed, 700), &x, |u, _| (u * levels).floor()));
    let (mut sparse, mut dense) = (design(700, &[&x]), design(700, &[&x]));
    for (factor, name) in factors.iter().zip(["a", "b"]) {
        sparse.factor(name, &factor.iter().map(|&level| level as u8).collect::<Vec<_>>());
        for level in 1..=factor.iter().map(|&level| level as u8).max().unwrap() {
            dense.numeric(
                name,
                factor.iter().map(|&it| f64::from(it == f64::from(level))).collect::<Vec<_>>(),
            );
        }
    }
    for options in DIRECTIONS.map(towards) {
        let [a, b] =
            [&sparse, &dense].map(|design| Regression::new(&y, design).assess(&Poisson, &options).unwrap());
        assert_same_risk(&a, &b, 1e-10);
        let [a, b] =
            [&sparse, &dense].map(|design| Regression::new(&y, design).assess(&Gamma, &options).unwrap());
        assert_same_risk(&a, &b, 1e-10);
    }
    let [a, b] = [&sparse, &dense]
        .map(|design| Regression::new(&y, design).predictor(1, design).assess(&Gamma, &Options::TWO_TERMS));
    assert_same_risk(&a.unwrap(), &b.unwrap(), 1e-9);
}

#[test]
fn aliased_columns_are_dropped_and_named() {
    let cents = |seed| uniforms(seed, 40).iter().map(|u| (u * 1e5).round() / 100.0).collect::<Vec<_>>();
    let (net, tax, y) = (cents(1), cents(2), normals(3, 40));
    let gross = map2(&net, &tax, |net, tax| ((net + tax) * 100.0).round() / 100.0);
    let report = normal(&y, &design(40, &[&net, &[0.1; 40], &tax, &gross, &[0.0; 40]])).unwrap();
    assert_same_risk(&report, &normal(&y, &design(40, &[&net, &tax])).unwrap(), 1e-11);
    assert!(report.warnings[0].contains("`x2`, `x4` and `x5`"), "{:?}", report.warnings);
    let names: Vec<&str> = report.parameters.iter().map(|parameter| &*parameter.name).collect();
    assert_eq!(names, ["(Intercept)", "x1", "x3", "log(sd)"]);
}

#[test]
fn rounding_that_centring_has_hidden_can_be_declared() {
    let milliseconds: Vec<f64> = uniforms(1, 30).iter().map(|u| (u * 1e4).round()).collect();
    let seconds: Vec<f64> = milliseconds.iter().map(|ms| (ms + 1.7e12) / 1e3 - 1.7e9).collect();
    let (y, mut columns) = (normals(2, 30), design(30, &[&milliseconds, &seconds]));
    assert_eq!(normal(&y, &columns).unwrap().p, 4);
    assert_eq!(normal(&y, columns.rounded(1.7e8)).unwrap().p, 3);
}

#[test]
fn a_row_with_leverage_one_is_answered_with_a_warning() {
    let (x, y) = (normals(1, 30), counts(2, 30));
    for alone in ["a", "z"] {
        let sites: Vec<&str> =
            (0..30).map(|row| if row == 7 { alone } else { ["m", "n"][row % 2] }).collect();
        let mut columns = design(30, &[&x]);
        let data = Regression::new(&y, columns.factor("site", &sites));
        for report in [data.assess(&Normal, &Options::TWO_TERMS), data.assess(&Poisson, &Options::TWO_TERMS)]
        {
            let warning = &report.unwrap().warnings[0];
            assert!(
                warning.contains(&format!("1 row, because of `site` (alone in `site{alone}`)")),
                "{warning}"
            );
        }
    }
    assert!(normal(&y, &design(30, &[&x])).unwrap().warnings.is_empty());
}

#[test]
fn an_exact_fit_is_refused() {
    let celsius: Vec<f64> = uniforms(1, 25).iter().map(|u| (u * 400.0).round() / 10.0).collect();
    let fahrenheit: Vec<f64> = celsius.iter().map(|c| ((c * 1.8 + 32.0) * 100.0).round() / 100.0).collect();
    let exact = Err(LikelihoodError::ExactFit { response: "y".into() }.into());
    assert_eq!(normal(&fahrenheit, &design(25, &[&celsius])), exact);
    assert_eq!(
        Regression::new(&[0.3; 25], &design(25, &[&celsius])).assess(&Gamma, &Options::TWO_TERMS),
        exact
    );
}

#[test]
fn a_nearly_constant_gamma_response_is_nearly_normal() {
    let y: Vec<f64> = normals(1, 50).iter().map(|z| 32_768.0 + 0.002 * z).collect();
    let gamma = Regression::new(&y, &design(50, &[])).assess(&Gamma, &Options::TWO_TERMS).unwrap();
    assert_same_risk(&gamma, &normal(&y, &design(50, &[])).unwrap(), 1e-6);
}

#[test]
fn bad_input_is_named() {
    let (x, y, options) = ([1.0, 2.0, 3.0, 5.0], [1.0, 0.0, 2.0, 1.0], Options::TWO_TERMS);
    let (columns, with_nan) = (design(4, &[&x]), [1.0, 2.0, f64::NAN, 0.0]);
    let data = Regression::new(&y, &columns).named("rain");
    let codes =
        Indicators { names: vec!["a".into()], codes: vec![0, 0, 0, 1].into(), values: None, reference: None };
    let cases = [
        (
            data.assess(&Gamma, &options),
            Some(1),
            "`rain` is 0 in row 1, but the gamma regression model needs it to be above 0",
        ),
        (data.assess(&Logistic, &options), Some(2), "needs it to be 0 or 1"),
        (normal(&with_nan, &columns), Some(2), "`y` is NaN"),
        (normal(&y, &design(4, &[&with_nan])), Some(2), "`x1` is NaN"),
        (data.clone().offset(&with_nan).assess(&Poisson, &options), Some(2), "`offset` is NaN"),
        (data.clone().weights(&[1.0, 0.5, 1.0, 1.0]).assess(&Poisson, &options), Some(1), "whole number"),
        (normal(&y, Design::new(4).indicators("site", codes)), Some(3), "`site`"),
        (normal(&y, &design(4, &[&x[..3]])), None, "x1 has length 3"),
        (normal(&y, &design(4, &[&x, &[0.0, 0.0, 1.0, 7.0]])), None, "too few"),
        (normal(&y.map(|y| y * 1e200), &columns), None, "rescale"),
        (normal(&[], &design(0, &[])), None, "no rows"),
        (Regression::new(&y, &Design::new(4)).assess(&Poisson, &options), None, "no free parameter"),
        (data.clone().predictor(1, &columns).assess(&Poisson, &options), None, "number of predictors"),
        (
            normal(&[0.0; 5000], design(5000, &[]).factor("id", &Vec::from_iter(0..5000))),
            None,
            "above the limit",
        ),
    ];
    for (result, row, words) in cases {
        let error = result.unwrap_err();
        assert!(error.to_string().contains(words) && error.row() == row, "{error}");
    }
}
