//! Awkward models give the right answer or an error.

use pncrit::report::Options;
use pncrit::unnormalised::*;
use pncrit::{Error, pn_model};
use rand::RngExt;

use crate::support::*;

/// Spins that all pull on each other: at low temperature they are nearly all up or nearly all down.
struct MeanField(usize);

#[pn_model]
impl MeanField {
    fn statistics(spins: &[f64]) -> [f64; 2] {
        let total: f64 = spins.iter().sum();
        [total, total * total]
    }
    fn reference(&self) -> Vec<Margin> {
        vec![Margin::equally_likely([-1.0, 1.0]); self.0]
    }
}

#[track_caller]
fn assert_right_or_refused<M: Unnormalised<Observation = [f64]>>(model: &M, rows: &[Vec<f64>]) {
    let exact = assess(model, rows).unwrap();
    for seed in 0..2 {
        let sampling = Sampling { seed, exact: false, precision: 0.04, ..Sampling::default() };
        match fit(model, rows, None, &sampling, &Options::TWO_TERMS) {
            Ok(fitted) => assert!(
                (fitted.report.risk - exact.risk).abs() < 4.0 * fitted.report.risk_mc_se,
                "{}\n{exact}",
                fitted.report
            ),
            Err(error) => {
                assert!(matches!(error, Error::Unnormalised(_)), "{error}")
            }
        }
    }
}

#[test]
fn two_magnetised_modes() {
    for minority_every in [3, 40, 1000] {
        let row = |index: usize| {
            let sign = if index % minority_every == 1 { -1.0 } else { 1.0 };
            (0..16).map(|spin| if spin < index % 7 / 3 { -sign } else { sign }).collect()
        };
        assert_right_or_refused(&MeanField(16), &(0..300).map(row).collect::<Vec<_>>());
    }
}

#[test]
fn modes_that_no_chain_can_cross() {
    // The total of the spins is a binomial variable, so the same model in one coordinate is exact.
    const SPINS: usize = 30;
    let probability = |next: &mut f64, up: usize| {
        Some(std::mem::replace(next, *next * (SPINS - up) as f64 / (up + 1) as f64))
    };
    let binomial = Margin::Categories {
        values: (0..=SPINS).map(|up| 2.0 * up as f64 - SPINS as f64).collect(),
        probabilities: (0..=SPINS).scan(0.5_f64.powi(SPINS as i32), probability).collect(),
    };
    for minority_every in [4, 40] {
        let row = |index: usize| -> Vec<f64> {
            let sign = if index % minority_every == 1 { -1.0 } else { 1.0 };
            (0..SPINS).map(|spin| if spin < index % 7 / 6 * 2 { -sign } else { sign }).collect()
        };
        let rows: Vec<Vec<f64>> = (0..300).map(row).collect();
        let totals: Vec<[f64; 1]> = rows.iter().map(|row| [row.iter().sum()]).collect();
        let exact = assess(&polynomial(std::slice::from_ref(&binomial), &[&[0], &[0, 0]]), &totals).unwrap();
        match sampled(&MeanField(SPINS), &rows, 0) {
            Ok(fitted) => assert!((fitted.report.risk - exact.risk).abs() < 4.0 * fitted.report.risk_mc_se),
            Err(error) => {
                assert!(matches!(error, Error::Unnormalised(_)), "{error}")
            }
        }
    }
}

#[test]
fn two_wells() {
    let model = polynomial(&[Margin::uniform(-9.0, 9.0)], &[&[0], &[0, 0], &[0, 0, 0], &[0, 0, 0, 0]]);
    for minority_every in [3, 50] {
        let place =
            |(index, z): (usize, &f64)| vec![0.3 * z + if index % minority_every == 0 { -5.0 } else { 5.0 }];
        assert_right_or_refused(&model, &normals(300, 1).iter().enumerate().map(place).collect::<Vec<_>>());
    }
}

#[test]
fn a_mirror_mode_that_the_data_never_visit() {
    // The statistics cannot tell (x, y) from (−x, −y), so the normalising constant has both halves.
    let rows: Vec<Vec<f64>> =
        normals(600, 2).chunks(2).map(|z| vec![3.0 + 0.2 * z[0], 3.0 + 0.2 * z[1]]).collect();
    let margin = Margin::Normal { mean: 0.0, sd: 3.0 };
    let even = polynomial(std::slice::from_ref(&margin), &[&[0, 0], &[0, 0, 0, 0]]);
    let first: Vec<&[f64]> = rows.iter().map(|row| &row[..1]).collect();
    match sampled(&even, &first, 0) {
        Ok(fitted) => assert_within_errors(&fitted.report, &assess(&even, &first).unwrap()),
        Err(error) => assert!(matches!(error, Error::Unnormalised(_)), "{error}"),
    }
}

#[test]
fn a_mode_that_the_sampler_never_reaches() {
    // U-shaped data ask for a convex exponent, which is largest at −4. The sampler stays between 0 and 1.
    let rows: Vec<[f64; 1]> = (0..300).map(|row| [f64::from(row).sin().powi(2)]).collect();
    let model = polynomial(&[Margin::uniform(-4.0, 1.0)], &[&[0], &[0, 0]]);
    let sampler = |theta: &[f64], x: &mut [f64], random: &mut Random| {
        let (exponent, proposal) = (|x: f64| x * (theta[0] + x * theta[1]), random.random::<f64>());
        if x[0] < 0.0 || random.random::<f64>().ln() < exponent(proposal) - exponent(x[0]) {
            x[0] = proposal;
        }
    };
    let sampling = Sampling { sampler: Some(&sampler), precision: 0.02, ..Sampling::default() };
    match fit(&model, &rows, None, &sampling, &Options::TWO_TERMS) {
        Err(Error::Unnormalised(UnnormalisedError::DistantMode { point })) => assert!(point[0] < -3.0),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_density_that_cannot_be_normalised() {
    let rows: Vec<[f64; 1]> = normals(300, 3).iter().map(|z| [z + 0.03 * z * z]).collect();
    let cubic = polynomial(&[STANDARD], &[&[0], &[0, 0], &[0, 0, 0]]);
    assert_eq!(assess(&cubic, &rows), Err(UnnormalisedError::NotNormalisable.into()));
    assert!(matches!(sampled(&cubic, &rows, 0), Err(Error::Unnormalised(_))));
}

#[test]
fn sorted_counts_whose_density_cannot_be_normalised() {
    // Slight overdispersion asks for a positive coefficient of x², which outgrows the factorial.
    let counts = [(0.0, 372), (1.0, 364), (2.0, 182), (3.0, 62), (4.0, 16), (5.0, 4)];
    let rows: Vec<[f64; 1]> = counts.into_iter().flat_map(|(count, rows)| vec![[count]; rows]).collect();
    let model = polynomial(&[Margin::Poisson { mean: 1.0 }], &[&[0], &[0, 0]]);
    assert_eq!(assess(&model, &rows), Err(UnnormalisedError::NotNormalisable.into()));
}

#[test]
fn a_mean_on_the_edge() {
    let mut data = spins(4, 100);
    data.iter_mut().for_each(|row| row[2] = 1.0);
    assert!(
        assess(&Ising(4), &data).unwrap_err().to_string().contains("no finite maximum likelihood estimate")
    );
    sampled(&Ising(4), &data, 0).unwrap_err();
}

#[test]
fn bad_input() {
    let message = |model: &Polynomial, rows: &[&[f64]]| assess(model, rows).unwrap_err().to_string();
    let model = polynomial(&[Margin::uniform(0.0, 1.0), Margin::equally_likely([0.0, 2.0])], &[&[0, 1]]);
    assert!(message(&model, &[&[0.5, 0.0], &[1.5, 2.0]]).contains("x is 1.5 in row 1"));
    assert!(message(&model, &[&[0.5, 1.0]]).contains("y is 1 in row 0"));
    assert!(message(&model, &[&[f64::NAN, 0.0]]).contains("x is NaN in row 0"));
    assert!(message(&model, &[&[0.5]]).contains("row 0 has length 1"));
    assert!(message(&model, &[]).contains("no rows"));
    let twice = polynomial(&[STANDARD, STANDARD], &[&[0, 1], &[1, 0]]);
    assert!(message(&twice, &[&[0.5, 0.1], &[1.0, 2.0], &[0.3, -1.0]]).contains("x:y is redundant"));
    assert!(
        Polynomial::new(["x"], vec![Margin::uniform(1.0, 0.0)], vec![])
            .unwrap_err()
            .to_string()
            .contains("of x")
    );

    let stray = |_: &[f64], x: &mut [f64], _: &mut Random| x[0] = -1.0;
    let sampling = Sampling { sampler: Some(&stray), ..Sampling::default() };
    let result = fit(&GammaWithoutPsi, &[1.0, 2.0, 4.0], None, &sampling, &Options::TWO_TERMS);
    assert_eq!(result.unwrap_err(), UnnormalisedError::InvalidDraw { point: vec![-1.0] }.into());
}
