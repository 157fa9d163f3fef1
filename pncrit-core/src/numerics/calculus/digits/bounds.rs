//! Taylor series along one variable, with bounds on their rounding errors.

use super::{Need, Recordable, larger};
use crate::calculus::tape::{Recording, Step};
use crate::calculus::{Algebra, Number, Variable};

/// The coefficients of h, h², h³ and h⁴.
pub(super) type Terms = [f64; 4];

/// How a value changes as one variable moves by h.
#[derive(Clone, Copy, Default)]
pub(super) struct Series {
    pub terms: Terms,
    pub errors: Terms,
}

impl Series {
    /// The reciprocal of the distance over which the function changes by 1, from the terms that can be trusted.
    pub fn scale(&self, need: Need) -> f64 {
        let trusted = |k: usize| larger(0.0, self.terms[k - 1].abs() - self.errors[k - 1]);
        let roots = [trusted(1), trusted(2).sqrt(), trusted(3).cbrt(), trusted(4).sqrt().sqrt()];
        roots[need.lowest - 1..if need.order == 1 { 1 } else { 4 }].iter().copied().fold(0.0, larger)
    }

    /// The largest error beside the same power of the scale, or ∞ if a term is not finite.
    pub fn loss(&self, need: Need) -> f64 {
        if self.is_finite() { relative(&self.errors, self.scale(need), need) } else { f64::INFINITY }
    }

    pub fn is_finite(&self) -> bool {
        self.terms.iter().chain(&self.errors).all(|it| it.is_finite())
    }

    /// About how far away the source of the errors is, from how fast they grow with the order.
    pub fn distance(&self) -> f64 {
        self.errors[2] / self.errors[3]
    }

    /// Adds `factor` × `other`, where the factor has an error of up to ε × `rounding` besides its last digit.
    fn add(&mut self, factor: f64, rounding: f64, other: &Self) {
        for k in 0..4 {
            self.terms[k] += factor * other.terms[k];
            self.errors[k] += factor.abs() * other.errors[k]
                + f64::EPSILON * (factor.abs() + rounding) * other.terms[k].abs();
        }
    }

    fn times(&self, other: &Self) -> Self {
        let mut product = Self::default();
        for i in 0..3 {
            for j in 0..3 - i {
                let (a, b) = (self.terms[i], other.terms[j]);
                product.terms[i + j + 1] += a * b;
                product.errors[i + j + 1] += a.abs() * other.errors[j] + self.errors[i] * b.abs();
            }
        }
        product
    }
}

/// The largest of the needed errors, each beside the same power of the scale.
pub(super) fn relative(errors: &Terms, scale: f64, need: Need) -> f64 {
    (1..).zip(&errors[..need.order.max(1)]).map(|(k, error)| error / scale.powi(k)).fold(0.0, larger)
}

/// Examines functions whose derivatives are in doubt. It keeps its memory between calls.
#[derive(Default)]
pub struct Auditor {
    pub(super) recording: Recording,
    inputs: Vec<Number<Variable>>,
    result: Number<Variable>,
    series: Vec<Series>,
}

impl Auditor {
    /// Records `function` at the point with these coordinates.
    pub(super) fn visit(&mut self, point: impl Iterator<Item = f64>, function: Recordable<'_>) {
        self.recording.begin(point, &mut self.inputs);
        self.recording.keep_roundings();
        self.result = self.recording.append(|| function(&self.inputs));
    }

    /// The series of the function last visited, in one of its variables.
    pub(super) fn along(&mut self, variable: usize) -> Series {
        let Self { recording: Recording { steps, roundings, .. }, series, .. } = self;
        series.clear();
        series.resize(self.inputs.len() + 1, Series::default());
        series[variable + 1].terms[0] = 1.0;
        for (step, rounding) in steps.iter().zip(roundings.iter()).skip(series.len()) {
            let mut sum = Series::default();
            match *step {
                Step::Sum { a, b, slopes } | Step::Product { a, b, slopes, .. } => {
                    let (a, b) = (&series[a as usize], &series[b as usize]);
                    sum.add(slopes[0], rounding[0], a);
                    sum.add(slopes[1], rounding[1], b);
                    if let Step::Product { cross, .. } = *step {
                        sum.add(cross, 0.0, &a.times(b));
                    }
                }
                Step::Function { a, derivatives } => {
                    let (argument, mut factorial) = (&series[a as usize], 1.0);
                    let mut power = *argument;
                    for k in 0..4 {
                        // An error in the argument moves each derivative by the next one.
                        let moved = derivatives.get(k + 1).map_or(0.0, |next| next.abs() * rounding[0]);
                        sum.add(derivatives[k] / factorial, moved / factorial, &power);
                        (power, factorial) = (power.times(argument), factorial * (k + 2) as f64);
                    }
                }
            }
            series.push(sum);
        }
        let (Number(result), mut scaled) = (self.result, Series::default());
        scaled.add(
            if result.value().is_finite() { result.slope } else { f64::NAN },
            0.0,
            &series[result.place as usize],
        );
        scaled
    }
}
