//! Textbook formulas that are 0/0 somewhere, against closed forms and against series that never divide.

use std::assert_matches;

use approx::assert_relative_eq;
use pncrit::calculus::ln_bessel_i0;
use pncrit::family::{Family, Population, assess_with};
use pncrit::likelihood::{Observations, Regression, Support};
use pncrit::simulation::{Study, Truth};
use pncrit::tensor::{Symmetry, Tensor};
use pncrit::{Divergence, Error, Options, Report, pn_model};

use crate::support::{DIRECTIONS, design, towards, uniforms};

/// (eᵗ − 1)/t, as written or by its series.
#[pn_model]
fn growth(is_series: bool, t: f64) -> f64 {
    if is_series {
        (2..40).rev().fold(1.0, |later, k| 1.0 + later * t / f64::from(k))
    } else {
        t.exp_m1() / t
    }
}

/// The density proportional to eᵗˣ on (0, 1), by the series if it holds true.
struct Tilted(bool);

#[pn_model]
impl Tilted {
    fn statistics(x: f64) -> f64 {
        x
    }
    fn log_partition(&self, t: f64) -> f64 {
        growth(self.0, t).ln()
    }
    /// The mean.
    fn parameters(t: f64) -> f64 {
        1.0 / (1.0 - (-t).exp()) - 1.0 / t
    }
}

const SMALL: [f64; 7] = [0.05, 1e-3, -1e-4, 1e-8, -1e-15, 1e-200, 0.0];

fn assess(model: &impl Family<Observation = f64>, data: &[f64]) -> Result<Report, Error> {
    assess_with(model, data, None, &Options::TWO_TERMS)
}

#[track_caller]
fn assert_alike(found: &Report, expected: &Report) {
    assert_relative_eq!(found.c1, expected.c1, max_relative = 1e-8);
    assert_relative_eq!(found.c2, expected.c2, max_relative = 1e-6);
    for (found, expected) in found.parameters.iter().zip(&expected.parameters) {
        assert_relative_eq!(found.estimate, expected.estimate, epsilon = 1e-8);
        assert_relative_eq!(found.robust_se, expected.robust_se, max_relative = 1e-7);
    }
}

/// Values in (0, 1) with this mean.
fn with_mean(mean: f64) -> Vec<f64> {
    let spread = Vec::from_iter(uniforms(1, 50).iter().map(|u| 0.9 * u));
    let centre = spread.iter().sum::<f64>() / 50.0;
    spread.iter().map(|u| mean + 0.8 * (u - centre)).collect()
}

#[test]
fn the_uniform_distribution_has_its_closed_form() {
    // c2 is −3κ₄/(8κ₂²) with κ₂ = 1/12 and κ₄ = −1/120, up to terms in t².
    let covariance = Tensor::from_fn(&[1, 1], Symmetry::full(2), |_| 1.0 / 12.0).unwrap();
    let third = Tensor::zeros(&[1; 3], Symmetry::full(3)).unwrap();
    for t in &SMALL[1..] {
        let terms = Population::default().terms(&Tilted(false), &[*t], &covariance, &third).unwrap();
        assert_relative_eq!(terms.c2(Divergence::Forward), 0.45, epsilon = 1e-7 + t * t);
    }
}

#[test]
fn a_family_and_its_reported_parameters() {
    for t in SMALL {
        let data = with_mean(0.5 + t / 12.0);
        let report = assess(&Tilted(false), &data).unwrap();
        assert_alike(&report, &assess(&Tilted(true), &data).unwrap());
        let variance = data.iter().map(|x| (x - 0.5 - t / 12.0).powi(2)).sum::<f64>() / 50.0;
        assert_relative_eq!(report.parameters[0].estimate, 0.5 + t / 12.0, epsilon = 1e-9);
        assert_relative_eq!(report.parameters[0].robust_se, (variance / 50.0).sqrt(), max_relative = 1e-7);
    }
}

#[test]
fn refits_that_land_on_the_pole() {
    // Many resamples have a mean within 10⁻⁷ of 1/2.
    let truth = Truth::resample([0.25, 0.5 + 1e-7, 0.75]);
    let study = Study::new(&[30]).replicates(0..500).seed(1);
    let [found, expected] = [false, true].map(|it| study.family(&Tilted(it), &truth).unwrap().summary());
    assert_relative_eq!(
        found.rows[0].simulated.unwrap(),
        expected.rows[0].simulated.unwrap(),
        max_relative = 1e-7
    );
}

#[test]
fn von_mises_through_hypot() {
    struct VonMises(bool);
    #[pn_model]
    impl VonMises {
        fn statistics(angle: f64) -> [f64; 2] {
            [angle.cos(), angle.sin()]
        }
        fn log_partition(&self, [a, b]: [f64; 2]) -> f64 {
            let series =
                (1..20).rev().fold(1.0, |later, k| 1.0 + later * (a * a + b * b) / f64::from(4 * k * k));
            if self.0 { series.ln() } else { ln_bessel_i0(a.hypot(b)) }
        }
    }
    for nudge in SMALL {
        let mut angles = Vec::from_fn(12, |k| k as f64 * std::f64::consts::TAU / 6.0);
        angles[1] += nudge;
        assert_alike(&assess(&VonMises(false), &angles).unwrap(), &assess(&VonMises(true), &angles).unwrap());
    }
}

#[test]
fn a_pole_with_one_side_is_refused() {
    struct Root;
    #[pn_model]
    impl Root {
        fn statistics(x: f64) -> f64 {
            x
        }
        // The mean is −1/6 + t/90 − ….
        fn log_partition(t: f64) -> f64 {
            -(t.sqrt().sinh() / t.sqrt()).ln()
        }
        fn start() -> f64 {
            1.0
        }
    }
    let at = |t: f64| assess(&Root, &[-0.1, 0.0, 0.1].map(|x| x + t / 90.0 - 1.0 / 6.0));
    assert!(at(2.0).is_ok());
    for t in [1e-3, 1e-6] {
        assert_matches!(at(t), Err(Error::LostDigits { function: "log_partition", .. }));
    }
}

#[test]
fn a_generalised_extreme_value_distribution_near_shape_zero() {
    struct Gev(bool);
    #[pn_model]
    impl Gev {
        fn log_density(&self, y: f64, [location, scale, shape]: [f64; 3]) -> f64 {
            let z = (y - location) / scale;
            let reduced = if self.0 && (shape * z).abs() < 0.3 {
                z * (1..40).rev().fold(0.0, |later, k| 1.0 / f64::from(k) - shape * z * later)
            } else {
                (1.0 + shape * z).ln() / shape
            };
            if 1.0 + shape * z > 0.0 {
                -scale.ln() - (1.0 + shape) * reduced - (-reduced).exp()
            } else {
                f64::NEG_INFINITY
            }
        }
        fn support() -> Support {
            Support::REAL
        }
        fn start() -> [f64; 3] {
            [0.0, 1.0, 0.0]
        }
    }
    // The largest value is moved until the estimate of the shape is as small as wanted.
    let mut data = Vec::from_fn(60, |k| -(-((k as f64 + 0.5) / 60.0).ln()).ln());
    let fit = |is_series, data: &[f64]| {
        Observations::new(data).assess(&Gev(is_series), &Options::TWO_TERMS).unwrap()
    };
    let mut shapes = Vec::new();
    for _ in 0..5 {
        let expected = fit(true, &data);
        assert_alike(&fit(false, &data), &expected);
        let (shape, mut moved) = (expected.parameters[2].estimate, data.clone());
        moved[59] += 1e-3;
        data[59] -= 1e-3 * shape / (fit(true, &moved).parameters[2].estimate - shape);
        shapes.push(shape);
    }
    assert!(shapes[4].abs() < 1e-9, "{shapes:?}");
}

/// Responses, and a covariate along which the tilt passes through 0.
fn tilted_rows() -> (Vec<f64>, Vec<f64>) {
    let x = [-1.0, -0.4, -1e-3, -1e-7, 0.0, 1e-7, 1e-3, 0.4, 1.0].repeat(2);
    let y = [0.1, 0.5, 0.3, 0.8, 0.25, 0.2, 0.7, 0.5, 0.9, 0.55, 0.2, 0.6, 0.45, 0.75, 0.55, 0.4, 0.8, 0.45];
    (y.to_vec(), x)
}

#[test]
fn a_log_density_with_a_pole_in_some_rows() {
    struct Conditional(bool);
    #[pn_model]
    impl Conditional {
        fn log_density(&self, y: f64, x: f64, [a, b]: [f64; 2]) -> f64 {
            y * (a + b * x) - growth(self.0, a + b * x).ln()
        }
        fn support() -> Support {
            Support::UNIT
        }
    }
    let (y, x) = tilted_rows();
    let [found, expected] = [false, true]
        .map(|it| Observations::new(&y).given(&x).assess(&Conditional(it), &Options::TWO_TERMS).unwrap());
    assert_alike(&found, &expected);
}

#[test]
fn counts_and_measurements_in_narrow_types() {
    macro_rules! poissons {
        ($($name:ident: $ty:ty),*) => {$(
            struct $name;
            #[pn_model]
            impl $name {
                fn log_density(y: $ty, log_mean: f64) -> f64 {
                    f64::from(y) * log_mean - log_mean.exp() - pncrit::ln_gamma(f64::from(y) + 1.0)
                }
                fn support() -> Support {
                    Support::Counts
                }
            }
        )*};
    }
    poissons!(Byte: u8, Wide: u32);
    let options = Options::TWO_TERMS;
    let wide = |counts: [u8; 4]| Observations::new(&counts.map(u32::from)).assess(&Wide, &options).unwrap();
    assert_alike(
        &Observations::new(&[120, 131, 150, 99]).assess(&Byte, &options).unwrap(),
        &wide([120, 131, 150, 99]),
    );
    for counts in [[190, 200, 180, 185], [250, 255, 240, 251]] {
        let error = Observations::new(&counts).assess(&Byte, &options).unwrap_err();
        assert!(error.to_string().contains("`u8` cannot hold"), "{error}");
    }

    struct Single;
    #[pn_model]
    impl Single {
        fn log_density(y: f32, mean: f64) -> f64 {
            -0.5 * (f64::from(y) - mean).powi(2) - 0.5 * std::f64::consts::TAU.ln()
        }
        fn support() -> Support {
            Support::REAL
        }
    }
    // With a known variance of 1, c1 is half of the sample's and c2 is 0.
    let report = Observations::new(&[98.0, 99.0, 101.0, 102.0]).assess(&Single, &options).unwrap();
    assert_relative_eq!(report.c1, 1.25, max_relative = 1e-8);
    assert_relative_eq!(report.c2, 0.0, epsilon = 1e-7);
}

#[test]
fn regressions_with_a_pole_in_some_rows() {
    macro_rules! model {
        ($name:ident { $($shortcut:tt)* }) => {
            struct $name(bool);
            #[pn_model]
            impl $name {
                fn log_likelihood(&self, y: f64, t: f64) -> f64 {
                    y * t - growth(self.0, t).ln()
                }
                fn support() -> Support {
                    Support::UNIT
                }
                $($shortcut)*
            }
        };
    }
    model!(Integrated {});
    model!(Canonical { const CANONICAL: bool = true; });
    model!(Closed {
        fn divergence(from: f64, to: f64) -> f64 {
            let mean = 1.0 / (1.0 - (-from).exp()) - 1.0 / from;
            (from - to) * mean + (growth(false, to) / growth(false, from)).ln()
        }
    });
    let (y, x) = tilted_rows();
    let design = design(y.len(), &[&x]);
    let regression = Regression::new(&y, &design);
    for options in DIRECTIONS.map(towards) {
        let expected = regression.assess(&Canonical(true), &options).unwrap();
        assert_alike(&regression.assess(&Integrated(false), &options).unwrap(), &expected);
        assert_alike(&regression.assess(&Canonical(false), &options).unwrap(), &expected);
        assert_alike(&regression.assess(&Closed(false), &options).unwrap(), &expected);
    }
    let study = Study::new(&[60]).replicates(0..50).seed(1);
    let expected =
        study.resample(&Canonical(true), &regression).unwrap().summary().rows[0].simulated.unwrap();
    for found in [study.resample(&Canonical(false), &regression), study.resample(&Closed(false), &regression)]
    {
        assert_relative_eq!(
            found.unwrap().summary().rows[0].simulated.unwrap(),
            expected,
            max_relative = 1e-6
        );
    }
}

#[test]
fn a_regression_at_a_pole_with_one_side_is_refused() {
    /// A normal response whose mean is sinh(√t)/√t = 1 + t/6 + ….
    struct Root;
    #[pn_model]
    impl Root {
        fn log_likelihood(y: f64, t: f64) -> f64 {
            -0.5 * (y - t.sqrt().sinh() / t.sqrt()).powi(2) - 0.5 * std::f64::consts::TAU.ln()
        }
        fn support() -> Support {
            Support::REAL
        }
        fn link(_y: f64) -> f64 {
            1.0
        }
    }
    let at = |t: f64| {
        Regression::new(&[0.0, 1.0, 2.0].map(|y| y + t / 6.0), &design(3, &[]))
            .assess(&Root, &Options::TWO_TERMS)
    };
    assert!(at(3.0).is_ok());
    assert_matches!(at(1e-4), Err(Error::LostDigits { function: "log_likelihood", .. }));
}
