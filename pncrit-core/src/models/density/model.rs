//! A model given by any log-density, bound to its data.

use std::borrow::Borrow;

use rand::Rng;

use crate::calculus::{Algebra, Jet, Number, Variable, derivatives_below};
use crate::models::Support;
use crate::numerics::passes::{BLOCK, Lane, for_rows};
use crate::numerics::random::stream;

/// The law of a response, perhaps given predictors, as any smooth function of its parameters.
///
/// `#[pn_model]` implements this for an `impl` block that has a `log_density`.
/// `docs/regression.md` lists the block's items.
#[diagnostic::on_unimplemented(note = "put `#[pn_model]` on an `impl` block with `log_density`")]
pub trait LogDensity: Sync {
    /// What the density is of.
    type Response: Sync;
    /// What it is conditional on, or `()`.
    type Predictors: ?Sized;

    #[doc(hidden)]
    const NAME: &'static str;
    #[doc(hidden)]
    const IS_CONDITIONAL: bool;
    /// The number of parameters, or 0 if only the starting point says.
    #[doc(hidden)]
    const DIMENSION: usize;

    #[doc(hidden)]
    fn log_density<A: Algebra>(
        &self,
        y: &Self::Response,
        x: &Self::Predictors,
        theta: &[Number<A>],
    ) -> Number<A>;
    #[doc(hidden)]
    fn expectation(&self) -> Expectation<Self::Response>;
    #[doc(hidden)]
    fn numbers(y: &Self::Response, visit: &mut impl FnMut(f64)) -> bool;

    #[doc(hidden)]
    fn sample(
        &self,
        _x: &Self::Predictors,
        _theta: &[f64],
        _random: &mut impl Rng,
    ) -> Option<Self::Response> {
        None
    }
    #[doc(hidden)]
    fn start(&self, _responses: &[Self::Response]) -> Vec<f64> {
        vec![0.0; Self::DIMENSION]
    }
    #[doc(hidden)]
    fn parameter_names(&self) -> Vec<String> {
        Vec::new()
    }
}

/// How a model takes its expectations.
pub enum Expectation<Y> {
    /// By sums or quadrature, with conversions from and to numbers.
    Support(Support, fn(f64) -> Y, fn(&Y) -> f64),
    /// By a sum over these responses, with a test of equality.
    Outcomes(Vec<Y>, fn(&Y, &Y) -> bool),
    /// From draws.
    Sampler,
}

/// Which response a row's log-density is taken at.
#[derive(Clone, Copy)]
pub(crate) enum At<'t> {
    Observed,
    /// A number in the support. Listed outcomes are numbered from 0.
    Point(f64),
    /// The draw from the model at `theta` that a seed and an index fix.
    Draw {
        seed: u64,
        index: u64,
        theta: &'t [f64],
    },
}

/// A model and its data with their types erased, so that the rest is compiled once.
pub(crate) trait ErasedDensity: Sync {
    fn is_conditional(&self) -> bool;
    /// Where `At::Point` may lie, unless the model only samples.
    fn support(&self) -> Option<Support>;
    /// A row's response as a point of the support, or 0 where that is of no use.
    fn point(&self, row: usize) -> f64;

    fn plain(&self, row: usize, at: At<'_>, theta: &[Number<f64>]) -> f64;
    fn on_line(&self, row: usize, at: At<'_>, theta: &[Number<Jet<1, 4>>]) -> Number<Jet<1, 4>>;
    fn taped(&self, row: usize, at: At<'_>, theta: &[Number<Variable>]) -> Number<Variable>;

    /// With few parameters, writes the rows' log-densities and their derivatives to order 2, as
    /// [`Jet::for_each`] orders them. Otherwise it returns false, and the tape is quicker.
    fn jets(&self, rows: &[u32], theta: &[f64], out: &mut Vec<Lane>) -> bool;
}

pub(crate) struct Bound<'a, M: LogDensity, X> {
    pub model: &'a M,
    pub responses: &'a [M::Response],
    pub predictors: &'a [X],
    pub expectation: Expectation<M::Response>,
}

impl<M: LogDensity, X: Borrow<M::Predictors>> Bound<'_, M, X> {
    fn evaluate<A: Algebra>(&self, row: usize, at: At<'_>, theta: &[Number<A>]) -> Number<A> {
        let x = self.predictors[row].borrow();
        let made = match (at, &self.expectation) {
            (At::Point(number), Expectation::Support(_, from_number, _)) => Some(from_number(number)),
            (At::Draw { seed, index, theta }, _) => self.model.sample(x, theta, &mut stream(seed, index)),
            _ => None,
        };
        let y = match (at, &self.expectation) {
            (At::Point(number), Expectation::Outcomes(outcomes, _)) => &outcomes[number as usize],
            _ => made.as_ref().unwrap_or(&self.responses[row]),
        };
        self.model.log_density(y, x, theta)
    }

    fn fixed_jets<const P: usize>(&self, rows: &[u32], theta: &[f64], out: &mut Vec<Lane>) {
        out.resize(derivatives_below(3, P), [0.0; BLOCK]);
        let point: [f64; P] = std::array::from_fn(|j| theta[j]);
        let mut listed = [0; BLOCK];
        listed[..rows.len()].copy_from_slice(rows);
        let (model, listed) = (self.model, &listed);
        // A clamped index needs no check in the loop, which would keep it from vectorising.
        for_rows!(slot in rows.len(), out = &mut out[..const { derivatives_below(3, P) }], last = self.responses.len() - 1,
            responses = &self.responses[..=last], predictors = &self.predictors[..=last] => {
            let row = (listed[slot] as usize).min(last);
            let (y, x) = (&responses[row], predictors[row].borrow());
            let jet = model.log_density(y, x, &Jet::<P, 2>::variables(point));
            jet.0.for_each(#[inline(always)] |place, value| out[place][slot] = value);
        });
    }
}

impl<M: LogDensity, X: Borrow<M::Predictors> + Sync> ErasedDensity for Bound<'_, M, X> {
    fn is_conditional(&self) -> bool {
        M::IS_CONDITIONAL
    }

    fn support(&self) -> Option<Support> {
        match &self.expectation {
            Expectation::Support(support, ..) => Some(support.clone()),
            Expectation::Outcomes(all, _) => {
                Some(Support::Finite((0..all.len()).map(|index| index as f64).collect()))
            }
            Expectation::Sampler => None,
        }
    }

    fn point(&self, row: usize) -> f64 {
        if let Expectation::Support(_, _, to_number) = self.expectation {
            to_number(&self.responses[row])
        } else {
            0.0
        }
    }

    fn plain(&self, row: usize, at: At<'_>, theta: &[Number<f64>]) -> f64 {
        self.evaluate(row, at, theta).0
    }

    fn on_line(&self, row: usize, at: At<'_>, theta: &[Number<Jet<1, 4>>]) -> Number<Jet<1, 4>> {
        self.evaluate(row, at, theta)
    }

    fn taped(&self, row: usize, at: At<'_>, theta: &[Number<Variable>]) -> Number<Variable> {
        self.evaluate(row, at, theta)
    }

    fn jets(&self, rows: &[u32], theta: &[f64], out: &mut Vec<Lane>) -> bool {
        if const { M::DIMENSION == 1 } {
            self.fixed_jets::<1>(rows, theta, out);
        } else if const { M::DIMENSION == 2 } {
            self.fixed_jets::<2>(rows, theta, out);
        } else if const { M::DIMENSION == 3 } {
            self.fixed_jets::<3>(rows, theta, out);
        } else {
            return false;
        }
        true
    }
}
