//! The scalar that writes down what is done to it.

use std::cell::RefCell;

use crate::calculus::{Algebra, Derivatives};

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

thread_local! {
    /// Keeping the list here lets a variable be `Copy` and `'static`, like the `f64` it replaces.
    static STEPS: RefCell<Vec<Step>> = const { RefCell::new(Vec::new()) };
}

/// Appends to `steps` all that `function` does to variables.
pub fn record_into<R>(steps: &mut Vec<Step>, function: impl FnOnce() -> R) -> R {
    STEPS.with_borrow_mut(|current| std::mem::swap(current, steps));
    let result = function();
    STEPS.with_borrow_mut(|current| std::mem::swap(current, steps));
    result
}

/// A value that moves by `slope` times the change at a place in the list. Adding or multiplying by a
/// constant therefore takes no step.
#[derive(Clone, Copy)]
pub struct Variable {
    value: f64,
    pub(super) slope: f64,
    pub(super) place: StepIndex,
}

impl Variable {
    #[inline]
    pub(super) fn at(place: StepIndex, value: f64) -> Self {
        Self { value, slope: 1.0, place }
    }

    #[inline]
    fn after(step: Step, value: f64) -> Self {
        let place = STEPS.with_borrow_mut(|steps| {
            steps.push(step);
            steps.len() - 1
        });
        Self::at(place as StepIndex, value)
    }
}

impl Algebra for Variable {
    #[inline]
    fn constant(value: f64) -> Self {
        Self { value, slope: 0.0, place: CONSTANT }
    }

    #[inline]
    fn value(&self) -> f64 {
        self.value
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        let value = self.value + other.value;
        match (self.place, other.place) {
            (_, CONSTANT) => Self { value, ..self },
            (CONSTANT, _) => Self { value, ..other },
            (a, b) => Self::after(Step::Sum { a, b, slopes: [self.slope, other.slope] }, value),
        }
    }

    #[inline]
    fn times(self, other: Self) -> Self {
        match (self.place, other.place) {
            (_, CONSTANT) => self.scaled(other.value),
            (CONSTANT, _) => other.scaled(self.value),
            (a, b) => {
                let slopes = [self.slope * other.value, other.slope * self.value];
                Self::after(
                    Step::Product { a, b, slopes, cross: self.slope * other.slope },
                    self.value * other.value,
                )
            }
        }
    }

    #[inline]
    fn shifted(self, constant: f64) -> Self {
        Self { value: self.value + constant, ..self }
    }

    #[inline]
    fn scaled(self, constant: f64) -> Self {
        // Indicator statistics make most terms of a sum vanish, and those need no steps.
        let place = if constant == 0.0 { CONSTANT } else { self.place };
        Self { value: self.value * constant, slope: self.slope * constant, place }
    }

    #[inline]
    fn compose(self, [value, first, second, third, fourth]: Derivatives) -> Self {
        if self.place == CONSTANT {
            return Self::constant(value);
        }
        let s = self.slope;
        let derivatives = [first * s, second * s * s, third * s * s * s, fourth * s * s * s * s];
        Self::after(Step::Function { a: self.place, derivatives }, value)
    }
}
