//! Each body is eˣ written in a roundabout way, so it must give the Poisson's results, which depend on
//! all four derivatives.

use std::f64::consts::{FRAC_PI_2, LN_2, LN_10};

use approx::assert_relative_eq;
use pncrit::calculus::{
    erf, erfc, ln_1p_shortfall, ln_gamma, ln_gamma_excess, log_det, log_sum_exp, sigmoid, softplus,
};
use pncrit::family::{Family, assess};
use pncrit::nalgebra::Matrix2;
use pncrit::pn_model;

#[track_caller]
fn assert_poisson(model: &impl Family<Observation = f64>) {
    let report = assess(model, &[0.0, 1.0, 1.0, 2.0, 3.0]).unwrap();
    // The sample's cumulants are 1.4, 1.04 and 0.288, and all of the model's are 1.4.
    let (mean, ratio, third) = (1.4_f64, 1.04 / 1.4, 0.288);
    assert_relative_eq!(report.parameters[0].estimate, mean.ln(), max_relative = 1e-11);
    assert_relative_eq!(report.c1, ratio / 2.0, max_relative = 1e-11);
    assert_relative_eq!(report.c2, (0.75 * ratio * ratio - third / mean / 3.0) / mean, max_relative = 1e-9);
}

macro_rules! poissons {
    ($($name:ident($t:ident) $body:block)*) => {$(
        #[test]
        fn $name() {
            struct Model;
            #[pn_model]
            impl Model {
                fn statistics(x: f64) -> f64 { x }
                fn start() -> f64 { 0.3 }
                fn log_partition($t: f64) -> f64 $body
            }
            assert_poisson(&Model);
        }
    )*};
}

mod helpers {
    #[pncrit::pn_model]
    pub fn weighted_exp(weights: &[f64], x: f64, repeats: usize) -> f64 {
        weights.iter().map(|weight| weight * x.exp()).sum::<f64>() / repeats as f64
    }
}
use helpers::weighted_exp as renamed;

fn plain_square(x: f64) -> f64 {
    x * x
}

#[pn_model]
fn mean_at(function: impl Fn(f64) -> f64, x: f64) -> f64 {
    [x, x].into_iter().map(&function).sum::<f64>() / 2.0 + 0.0 * function(0.0)
}

#[pn_model]
fn twice(function: &dyn Fn(i32, f64) -> f64) -> f64 {
    mean_at(|x| function(2, x), 0.0) + function(2, 0.0)
}

#[pn_model]
fn entry(matrix: &Matrix2<f64>, x: f64) -> f64 {
    matrix[(0, 1)] * x
}

poissons! {
    exponentials(t) { (t.exp_m1() + 1.0 + (t / LN_2).exp2() + 2.0 * (t.sinh() + t.cosh())) / 4.0 }
    logarithms(t) { (t.ln().exp() + t.ln_1p().exp_m1() + (t.log2() * LN_2 - t.log10() * LN_10).exp_m1() - 3_f64.powf(t.log(3.0))).exp() }
    powers(t) { (t.sqrt().powi(2) * t.cbrt().powf(3.0) * t.recip() * t.powf(t) / (t * t.ln()).exp()).exp() }
    powers_at_zero(t) { t.exp() + (t - t).powi(2) + (0.0 * t).hypot(0.0) + (t - t).powf(3.0) + 0_f64.powf(t + 9.0) }
    circular(t) { (t.sin().asin() + t.cos().acos() - t.tan().atan()).exp() * (t.sin_cos().0.powi(2) + t.cos().powi(2)) }
    hyperbolic(t) { (t.sinh().asinh() + t.cosh().acosh() - t.tanh().atanh()).exp() }
    polar(t) { (t.exp() * t.cos()).hypot(t.exp() * t.sin()) + t.cos().atan2(-t.sin()) - FRAC_PI_2 - t }
    piecewise(t) { (-t).abs().max(-1.0).clamp(-5.0, 5.0).min(9.0).copysign(1.0).fract().mul_add(1.0, t.floor()).exp() }
    gamma_functions(t) {
        let x = t.exp() + 10.0;
        let step = ln_gamma_excess(x + 1.0) + (x + 1.0) * (x + 1.0).ln() - x - 1.0 - ln_gamma(x);
        (x - ln_1p_shortfall(x)).exp() - 1.0 - x + step.exp() - 10.0
    }
    error_functions(t) {
        let series: f64 = (0..25).map(|k| t.powi(2 * k + 1) * f64::from(1 - k % 2 * 2) / f64::from(2 * k + 1) / ln_gamma(f64::from(k + 1)).exp()).sum();
        t.exp() * (erf(t) + erfc(t)) + erf(t) - series * std::f64::consts::FRAC_2_SQRT_PI
    }
    provided_helpers(t) {
        let by_determinant = log_det(&[2.0 * t.exp(), t.exp(), t.exp(), t.exp()]) / 2.0;
        by_determinant.exp() + log_sum_exp(&[0.0, t]) - softplus(t) + sigmoid(t) + sigmoid(-t)
    }
    accumulators(t) {
        let (mut sum, mut term) = (0.0, 1.0);
        let mut k = 0;
        while k < 30 {
            sum += term;
            k += 1;
            term *= t / k as f64;
        }
        sum
    }
    buffers(t) {
        let mut terms = vec![1.0; 30];
        for k in 1..terms.len() {
            terms[k] = terms[k - 1] * t / k as f64;
        }
        let mut copies = Vec::new();
        copies.push(0.0);
        copies.extend(terms.iter().copied());
        let mut grid = [[0.0; 2]; 16];
        for (cell, value) in grid.iter_mut().flatten().zip(&copies) {
            *cell += value;
        }
        grid.iter().flatten().sum()
    }
    iterators(t) {
        let weights = [0.5_f64, 0.25, 0.25];
        let values: Vec<f64> = [t, t, t].into_iter().map(f64::exp).collect();
        let largest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let pairs = values.iter().zip(weights).enumerate();
        let mixed = pairs.fold(0.0, |sum, (index, (value, weight))| sum + value * plain_square(weight.sqrt()) + index as f64);
        [mixed - 3.0, largest, 1.0].iter().product::<f64>() / largest
    }
    branches(t) {
        if t > 50.0 {
            return f64::INFINITY;
        }
        let unused = (-t).sqrt();
        let half = match 3 {
            0 => unused,
            1 => 0.0,
            _ if t < -50.0 => 1.0,
            _ => t / 2.0,
        };
        let other = if t.is_nan() { 0.0 } else if t < 60.0 { half } else { 1.0 };
        let found = loop {
            if other < 99.0 { break other }
            if other >= 99.0 { break 0.0 }
        };
        (half + Some(found).filter(|x| *x < 99.0).unwrap_or(0.0)).exp()
    }
    closures(t) {
        let scaled = |x: f64, factor: f64| -> f64 { x.exp() * plain_square(factor) };
        let start: f64 = [0.0].iter().sum();
        let mut total: f64 = [start].iter().sum();
        total += scaled(t, 2.0) / scaled(0.0, 2.0);
        total
    }
    successors(t) {
        let terms = std::iter::successors(Some((0, 1.0)), |&(k, term)| Some((k + 1, term * t / f64::from(k + 1))));
        let halves = std::iter::successors(Some(t.exp()), |half| (*half > 1e-30).then(|| half / 2.0));
        terms.take(30).map(|(_, term)| term).sum::<f64>() * 3.0 - halves.sum::<f64>()
    }
    closures_as_arguments(t) {
        let named = |x: f64| (x * t).exp();
        let constant = mean_at(|_| 3.0, t) - 3.0;
        mean_at(|x| x.exp(), t) + mean_at(named, 1.0) - twice(&|k: i32, x| (x + t).exp() / f64::from(k)) + constant
    }
    matrices_of_data(t) { entry(&Matrix2::new(0.0, 1.0, 2.0, 3.0), t).exp() }
    outside_helpers(t) { renamed(&[1.0, 2.0], t, 6) + helpers::weighted_exp(&[t.exp()], 0.0, 2) }
}

struct Link;

#[pn_model]
impl Link {
    fn inverse(&self, x: f64) -> f64 {
        x.exp()
    }
}

struct WithFields<const N: usize> {
    shares: [f64; N],
    link: Link,
}

#[pn_model]
impl<const N: usize> WithFields<N> {
    fn statistics(x: &f64) -> Vec<f64> {
        vec![*x]
    }
    fn log_partition(&self, theta: &[f64; 1]) -> f64 {
        let mut parts = [0.0; N];
        self.spread(theta[0], &mut parts);
        Self::total(&parts, N)
    }
    fn spread(&self, t: f64, parts: &mut [f64]) {
        for (part, &share) in parts.iter_mut().zip(&self.shares) {
            *part = Self::scaled(self.link.inverse(t), share);
        }
    }
    fn scaled(x: f64, share: f64) -> f64 {
        x * f64::from_bits(share.to_bits())
    }
    fn total(parts: &[f64], count: usize) -> f64 {
        if count == 0 { 0.0 } else { parts[count - 1] + Self::total(parts, count - 1) }
    }
}

#[test]
fn fields_and_methods() {
    assert_poisson(&WithFields { shares: [0.2, 0.3, 0.5], link: Link });
}

#[test]
fn an_observation_of_any_type() {
    struct Visit {
        town: String,
    }
    struct Model;
    #[pn_model]
    impl Model {
        fn statistics(visit: &Visit) -> f64 {
            visit.town.len() as f64
        }
        fn log_partition(t: f64) -> f64 {
            t.exp()
        }
    }
    let visits = ["Ely", "Bath", "Leeds"].map(|town| Visit { town: town.into() });
    assert_relative_eq!(assess(&Model, &visits).unwrap().parameters[0].estimate, 4_f64.ln());
}

#[test]
fn a_closure_for_data_alone_is_unrestricted() {
    struct Model;
    #[pn_model]
    impl Model {
        fn statistics(x: f64) -> f64 {
            x
        }
        fn log_partition(t: f64) -> f64 {
            Self::apply(|x| x.exp(), |x| x % 2.0, t)
        }
        fn apply(of_parameter: impl Fn(f64) -> f64, of_data: impl Fn(f64) -> f64, t: f64) -> f64 {
            of_parameter(t) * of_data(3.0)
        }
    }
    assert_poisson(&Model);
}
