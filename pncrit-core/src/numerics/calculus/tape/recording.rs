//! The scalar that writes down what is done to it.

use std::cell::RefCell;

use crate::calculus::digits::touches_pole;
use crate::calculus::{Algebra, Derivatives, Number};

pub type StepIndex = u32;

/// How a small change in a step's value follows from changes δa and δb in earlier ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// `slopes[0]` δa + `slopes[1]` δb.
    Sum { a: StepIndex, b: StepIndex, slopes: [f64; 2] },
    /// The same, plus `cross` δa δb.
    Product { a: StepIndex, b: StepIndex, slopes: [f64; 2], cross: f64 },
    /// The Taylor series in δa with these first four derivatives.
    Function { a: StepIndex, derivatives: [f64; 4] },
}

impl Step {
    pub const UNUSED: Self = Self::Sum { a: CONSTANT, b: CONSTANT, slopes: [0.0; 2] };
}

const CONSTANT: StepIndex = 0;

/// What a function did. The first step stands for constants, and the inputs follow it.
#[derive(Default)]
pub struct Recording {
    pub steps: Vec<Step>,
    /// The steps that went into an operation with a pole, and the reciprocals of their distances from it.
    pub poles: Vec<(StepIndex, f64)>,
    /// If asked for, bounds in units of ε on the errors in each product's slopes, and in each function's δa.
    pub roundings: Vec<[f64; 2]>,
}

thread_local! {
    /// Keeping the list here lets a variable be `Copy` and `'static`, like the `f64` it replaces.
    static CURRENT: RefCell<Recording> =
        const { RefCell::new(Recording { steps: Vec::new(), poles: Vec::new(), roundings: Vec::new() }) };
}

impl Recording {
    /// Starts again, and makes the variables for a point.
    pub fn begin(&mut self, point: impl Iterator<Item = f64>, inputs: &mut Vec<Number<Variable>>) {
        inputs.clear();
        inputs.extend(
            (1..)
                .zip(point)
                .map(|(place, value)| Number(Variable { value, rounding: 0.0, slope: 1.0, place })),
        );
        self.steps.clear();
        self.steps.reserve(4 * inputs.len() + 24);
        self.steps.resize(inputs.len() + 1, Step::UNUSED);
        self.poles.clear();
        self.roundings.clear();
    }

    /// Asks for `roundings` until the next beginning.
    pub fn keep_roundings(&mut self) {
        self.roundings.resize(self.steps.len(), [0.0; 2]);
    }

    /// Whether the function met a pole, as nearly as rounding or overflow can tell.
    pub fn is_at_pole(&self) -> bool {
        self.poles.iter().any(|&(_, nearness)| nearness.powi(4) == f64::INFINITY)
    }

    /// Adds all that `function` does to variables.
    pub fn append<R>(&mut self, function: impl FnOnce() -> R) -> R {
        CURRENT.with_borrow_mut(|current| std::mem::swap(current, self));
        let result = function();
        CURRENT.with_borrow_mut(|current| std::mem::swap(current, self));
        result
    }
}

/// A value that moves by `slope` times the change at a place in the list. Adding or multiplying by a
/// constant therefore takes no step.
#[derive(Clone, Copy)]
pub struct Variable {
    value: f64,
    /// A bound on the value's rounding error, in units of ε.
    pub(crate) rounding: f64,
    pub(crate) slope: f64,
    pub(crate) place: StepIndex,
}

impl Variable {
    #[inline]
    fn after(step: Step, value: f64, rounding: f64, roundings: impl FnOnce() -> [f64; 2]) -> Self {
        let place = CURRENT.with_borrow_mut(|recording| {
            if !recording.roundings.is_empty() {
                recording.roundings.push(roundings());
            }
            recording.steps.push(step);
            recording.steps.len() - 1
        });
        Self { value, rounding, slope: 1.0, place: place as StepIndex }
    }
}

impl Algebra for Variable {
    #[inline]
    fn constant(value: f64) -> Self {
        Self { value, rounding: 0.0, slope: 0.0, place: CONSTANT }
    }

    #[inline]
    fn value(&self) -> f64 {
        self.value
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        let value = self.value + other.value;
        let rounding = self.rounding + other.rounding + value.abs();
        match (self.place, other.place) {
            (_, CONSTANT) => Self { value, rounding, ..self },
            (CONSTANT, _) => Self { value, rounding, ..other },
            (a, b) => {
                Self::after(Step::Sum { a, b, slopes: [self.slope, other.slope] }, value, rounding, || {
                    [0.0; 2]
                })
            }
        }
    }

    #[inline]
    fn times(self, other: Self) -> Self {
        match (self.place, other.place) {
            (_, CONSTANT) => self.scaled(other.value),
            (CONSTANT, _) => other.scaled(self.value),
            (a, b) => {
                let (value, slopes) =
                    (self.value * other.value, [self.slope * other.value, other.slope * self.value]);
                Self::after(
                    Step::Product { a, b, slopes, cross: self.slope * other.slope },
                    value,
                    self.rounding * other.value.abs() + other.rounding * self.value.abs() + value.abs(),
                    || [self.slope.abs() * other.rounding, other.slope.abs() * self.rounding],
                )
            }
        }
    }

    #[inline]
    fn shifted(self, constant: f64) -> Self {
        let value = self.value + constant;
        Self { value, rounding: self.rounding + value.abs(), ..self }
    }

    #[inline]
    fn scaled(self, constant: f64) -> Self {
        // Indicator statistics make most terms of a sum vanish, and those need no steps.
        let (value, place) = (self.value * constant, if constant == 0.0 { CONSTANT } else { self.place });
        Self {
            value,
            rounding: self.rounding * constant.abs() + value.abs(),
            slope: self.slope * constant,
            place,
        }
    }

    #[inline]
    fn compose(self, [value, first, second, third, fourth]: Derivatives) -> Self {
        if self.place == CONSTANT {
            return Self::constant(value);
        }
        let s = self.slope;
        let derivatives = [first * s, second * s * s, third * s * s * s, fourth * s * s * s * s];
        let rounding = self.rounding * first.abs() + value.abs();
        Self::after(Step::Function { a: self.place, derivatives }, value, rounding, || {
            [self.rounding / s.abs(), 0.0]
        })
    }

    #[inline]
    fn near_pole(self, nearness: f64) -> Self {
        if self.place != CONSTANT {
            let nearness = if touches_pole(self.rounding, nearness) {
                f64::INFINITY
            } else {
                (nearness * self.slope).abs()
            };
            CURRENT.with_borrow_mut(|recording| recording.poles.push((self.place, nearness)));
        }
        self
    }
}
