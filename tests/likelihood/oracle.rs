//! c1 and c2 without Theorem 1, from the divergence as a function of the observed frequencies.

use approx::assert_relative_eq;
use pncrit::Report;
use pncrit::nalgebra::{DMatrix, DVector};

/// Frequency weights that hold probabilities to 15 digits.
pub fn weights(probabilities: &[f64]) -> Vec<f64> {
    probabilities.iter().map(|probability| (probability * 2e15).round()).collect()
}

pub fn estimates(report: &Report) -> Vec<f64> {
    report.parameters.iter().map(|parameter| parameter.estimate).collect()
}

/// The derivatives of order 0 to 4 at 0, from the polynomial through Chebyshev points in ±`reach`.
fn derivatives(reach: f64, f: impl Fn(f64) -> f64) -> [f64; 5] {
    const POINTS: usize = 11;
    let node = |i: usize| (std::f64::consts::PI * i as f64 / (POINTS - 1) as f64).cos();
    let powers = DMatrix::from_fn(POINTS, POINTS, |i, k| node(i).powi(k as i32));
    let taylor = powers.lu().solve(&DVector::from_fn(POINTS, |i, _| f(reach * node(i)))).unwrap();
    [0, 1, 2, 3, 4].map(|k| taylor[k] * [1.0, 1.0, 2.0, 6.0, 24.0][k] / reach.powi(k as i32))
}

/// The frequencies moved by `step` along Σ sign × (the unit vector of a row − q).
fn moved(q: &[f64], towards: &[(usize, f64)], step: f64) -> Vec<f64> {
    let change = |i: usize| towards.iter().map(|&(a, sign)| sign * (f64::from(a == i) - q[i])).sum::<f64>();
    (0..q.len()).map(|i| q[i] + step * change(i)).collect()
}

/// Checks a report at the frequencies `q` against the `loss` at other frequencies.
#[track_caller]
pub fn check_coefficients(report: &Report, q: &[f64], loss: impl Fn(&[f64]) -> f64) {
    let reach = 0.15 * q.iter().copied().fold(1.0, f64::min);
    let along = |towards: &[(usize, f64)]| derivatives(reach, |step| loss(&moved(q, towards, step)));
    let single: Vec<[f64; 5]> = (0..q.len()).map(|a| along(&[(a, 1.0)])).collect();
    let (mut c1, mut c2) = (0.0, 0.0);
    for a in 0..q.len() {
        c1 += q[a] * single[a][2] / 2.0;
        c2 += q[a] * single[a][3] / 6.0 + q[a] * q[a] * single[a][4] / 8.0;
        for b in 0..a {
            let both = along(&[(a, 1.0), (b, 1.0)])[4] + along(&[(a, 1.0), (b, -1.0)])[4];
            c2 += 2.0 * q[a] * q[b] * (both - 2.0 * single[a][4] - 2.0 * single[b][4]) / 12.0 / 8.0;
        }
    }
    assert_relative_eq!(report.c1, c1, max_relative = 1e-8);
    assert_relative_eq!(report.c2, c2, max_relative = 1e-5);
}

/// Checks the influence on c1, and the robust errors, against the effect of reweighting each row.
#[track_caller]
pub fn check_jackknife(q: &[f64], assess: impl Fn(&[f64]) -> Report) {
    let report = assess(q);
    let (mut square, mut cube, mut variances) = (0.0, 0.0, vec![0.0; report.p]);
    for a in 0..q.len() {
        let [below, above] = [-1e-5, 1e-5].map(|step| assess(&moved(q, &[(a, 1.0)], step)));
        let influence = (above.c1 - below.c1) / 2e-5;
        square += q[a] * influence.powi(2);
        cube += q[a] * influence.powi(3);
        for (j, variance) in variances.iter_mut().enumerate() {
            *variance +=
                q[a] * ((above.parameters[j].estimate - below.parameters[j].estimate) / 2e-5).powi(2);
        }
    }
    assert_relative_eq!(report.influence.variance, square, max_relative = 1e-6);
    assert_relative_eq!(report.influence.skewness, cube / square.powf(1.5), epsilon = 1e-5);
    for (parameter, variance) in report.parameters.iter().zip(variances) {
        assert_relative_eq!(parameter.robust_se.powi(2) * report.n as f64, variance, max_relative = 1e-6);
    }
}
