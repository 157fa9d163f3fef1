//! The fitted distribution against the normal distributions that it is known to be.

use std::f64::consts::TAU;

use approx::assert_abs_diff_eq;
use pncrit::unnormalised::*;

use crate::support::*;

fn mean_and_variance(draws: &[Vec<f64>], coordinate: usize) -> (f64, f64) {
    let moment = |power| draws.iter().map(|x| x[coordinate].powi(power)).sum::<f64>() / draws.len() as f64;
    (moment(1), moment(2) - moment(1).powi(2))
}

#[test]
fn a_normal_variable_and_a_class() {
    let classes = Margin::equally_likely([0.0, 1.0]);
    let model = polynomial(&[STANDARD, classes], &[&[0], &[1], &[0, 0], &[0, 1]]);
    let place = |(index, z): (usize, &f64)| if index % 4 == 0 { vec![2.0 + z, 1.0] } else { vec![*z, 0.0] };
    let rows: Vec<Vec<f64>> = normals(400, 1).iter().enumerate().map(place).collect();
    let fitted = sampled(&model, &rows, 1).unwrap();

    // The estimate is linear discriminant analysis: a mean for each class, and the pooled variance.
    let (ones, zeros): (Vec<_>, Vec<_>) = rows.iter().cloned().partition(|row| row[1] == 1.0);
    let ((low, first), (high, second)) = (mean_and_variance(&zeros, 0), mean_and_variance(&ones, 0));
    let variance = 0.75 * first + 0.25 * second;
    let joint = |x: f64, mean: f64, share: f64| {
        share * (-0.5 * (x - mean).powi(2) / variance).exp() / (TAU * variance).sqrt()
    };
    assert_abs_diff_eq!(
        fitted.log_density(&[1.5, 1.0]).unwrap(),
        joint(1.5, high, 0.25).ln(),
        epsilon = 0.04
    );
    assert_eq!(fitted.log_density(&[1.5, 0.5]), Ok(f64::NEG_INFINITY));
    let posterior = joint(1.5, high, 0.25) / (joint(1.5, high, 0.25) + joint(1.5, low, 0.75));
    assert_abs_diff_eq!(fitted.probabilities(&[1.5, f64::NAN], 1).unwrap()[1].1, posterior, epsilon = 0.015);

    let draws = fitted.draws(10_000, 2).unwrap();
    assert_abs_diff_eq!(mean_and_variance(&draws, 1).0, 0.25, epsilon = 0.02);
    assert_abs_diff_eq!(mean_and_variance(&draws, 0).1, mean_and_variance(&rows, 0).1, epsilon = 0.1);
    let imputed = fitted.conditional_draws(&[None, Some(1.0)], 5000, 3).unwrap();
    assert_eq!(mean_and_variance(&imputed, 1), (1.0, 0.0));
    assert_abs_diff_eq!(mean_and_variance(&imputed, 0).0, high, epsilon = 0.06);
    assert_abs_diff_eq!(mean_and_variance(&imputed, 0).1, variance, epsilon = 0.08);

    assert!(fitted.probabilities(&[1.5, 0.0], 0).is_err());
    assert!(fitted.conditional_draws(&[None, Some(0.5)], 1, 0).is_err());
    assert!(fitted.draws(usize::MAX, 0).is_err());
}
