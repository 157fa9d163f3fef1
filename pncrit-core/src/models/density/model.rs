//! A model given by any log-density, bound to its data.

use std::borrow::Borrow;
use std::sync::OnceLock;

use rand::Rng;

use super::response::{Held, Response};
use crate::calculus::{Algebra, Auditor, Jet, Need, Number, Tape, Variable, derivatives_below};
use crate::models::LikelihoodError;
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
    Support(Support, fn(f64) -> Held<Y>, fn(&Y) -> f64),
    /// By a sum over these responses, with a test of equality.
    Outcomes(Vec<Y>, fn(&Y, &Y) -> bool),
    /// From draws.
    Sampler,
}

impl<Y> Expectation<Y> {
    /// For a response that is one number.
    pub fn over(support: Support) -> Self
    where
        Y: Response,
    {
        Self::Support(support, Y::hold, Y::number)
    }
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
    /// Fails if an expectation has needed a likely value that the response's type cannot hold.
    fn check_responses(&self) -> Result<(), LikelihoodError>;

    fn plain(&self, row: usize, at: At<'_>, theta: &[Number<f64>]) -> f64;
    fn on_line(&self, row: usize, at: At<'_>, theta: &[Number<Jet<1, 4>>]) -> Number<Jet<1, 4>>;
    fn taped(&self, row: usize, at: At<'_>, theta: &[Number<Variable>]) -> Number<Variable>;

    /// With few parameters, writes the rows' log-densities and their derivatives to order 2, as
    /// [`Jet::for_each`] orders them. It returns false where the tape is quicker, or is needed to mend them.
    fn jets(&self, rows: &[u32], theta: &[f64], out: &mut Vec<Lane>) -> bool;
}

pub(crate) struct Bound<'a, M: LogDensity, X> {
    pub model: &'a M,
    pub responses: &'a [M::Response],
    pub predictors: &'a [X],
    pub expectation: Expectation<M::Response>,
    /// Set once a likely value has proved too much for the response's type.
    pub unheld: OnceLock<()>,
}

impl<M: LogDensity, X: Borrow<M::Predictors>> Bound<'_, M, X> {
    fn evaluate<A: Algebra>(&self, row: usize, at: At<'_>, theta: &[Number<A>]) -> Number<A> {
        let x = self.predictors[row].borrow();
        let log_density = |y: &M::Response| self.log_density(y, x, theta);
        match (at, &self.expectation) {
            (At::Point(number), Expectation::Support(_, hold, _)) => {
                hold(number).log_density(&log_density).unwrap_or_else(|| {
                    self.unheld.get_or_init(|| ());
                    f64::NEG_INFINITY.into()
                })
            }
            (At::Point(number), Expectation::Outcomes(outcomes, _)) => {
                log_density(&outcomes[number as usize])
            }
            (At::Draw { seed, index, theta }, _) => log_density(
                self.model
                    .sample(x, theta, &mut stream(seed, index))
                    .as_ref()
                    .unwrap_or(&self.responses[row]),
            ),
            _ => log_density(&self.responses[row]),
        }
    }

    /// Out of line, so that the body is compiled once for each algebra.
    #[inline(never)]
    fn log_density<A: Algebra>(&self, y: &M::Response, x: &M::Predictors, theta: &[Number<A>]) -> Number<A> {
        self.model.log_density(y, x, theta)
    }

    /// Returns whether the derivatives are beyond doubt.
    fn fixed_jets<const P: usize>(&self, rows: &[u32], theta: &[f64], out: &mut Vec<Lane>) -> bool {
        let mut doubts = [false; BLOCK];
        out.resize(derivatives_below(3, P), [0.0; BLOCK]);
        let point: [f64; P] = std::array::from_fn(|j| theta[j]);
        let mut listed = [0; BLOCK];
        listed[..rows.len()].copy_from_slice(rows);
        let (model, listed) = (self.model, &listed);
        // A clamped index needs no check in the loop, which would keep it from vectorising.
        for_rows!(slot in rows.len(), out = &mut out[..const { derivatives_below(3, P) }], last = self.responses.len() - 1,
            doubts = &mut doubts,
            responses = &self.responses[..=last], predictors = &self.predictors[..=last] => {
            let row = (listed[slot] as usize).min(last);
            let (y, x) = (&responses[row], predictors[row].borrow());
            let jet = model.log_density(y, x, &Jet::<P, 2>::variables(point));
            jet.0.for_each(#[inline(always)] |place, value| out[place][slot] = value);
            doubts[slot] = jet.0.is_doubtful(Need::log_density(2));
        });
        !doubts.contains(&true)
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

    fn check_responses(&self) -> Result<(), LikelihoodError> {
        self.unheld
            .get()
            .is_none()
            .ok_or(LikelihoodError::NarrowResponse { name: std::any::type_name::<M::Response>() })
    }

    fn plain(&self, row: usize, at: At<'_>, theta: &[Number<f64>]) -> f64 {
        // A plain value does not say how inexact it is, but 0/0 at a pole shows.
        let value = self.evaluate(row, at, theta).0;
        if value.is_nan() { mended_value(self, row, at, theta) } else { value }
    }

    fn on_line(&self, row: usize, at: At<'_>, theta: &[Number<Jet<1, 4>>]) -> Number<Jet<1, 4>> {
        mended_jet(self, row, at, theta, &|theta| self.evaluate(row, at, theta))
    }

    fn taped(&self, row: usize, at: At<'_>, theta: &[Number<Variable>]) -> Number<Variable> {
        self.evaluate(row, at, theta)
    }

    fn jets(&self, rows: &[u32], theta: &[f64], out: &mut Vec<Lane>) -> bool {
        if const { M::DIMENSION == 1 } {
            self.fixed_jets::<1>(rows, theta, out)
        } else if const { M::DIMENSION == 2 } {
            self.fixed_jets::<2>(rows, theta, out)
        } else if const { M::DIMENSION == 3 } {
            self.fixed_jets::<3>(rows, theta, out)
        } else {
            false
        }
    }
}

fn mended_value(model: &dyn ErasedDensity, row: usize, at: At<'_>, theta: &[Number<f64>]) -> f64 {
    let point = Vec::from_iter(theta.iter().map(|it| it.0));
    Tape::default().record_log_density(&point, 0, &|theta| model.taped(row, at, theta))
}

type Line = Number<Jet<1, 4>>;

fn mended_jet(
    model: &dyn ErasedDensity,
    row: usize,
    at: At<'_>,
    theta: &[Line],
    function: &dyn Fn(&[Line]) -> Line,
) -> Line {
    let (jet, need) = (function(theta), Need::log_density(4));
    if !jet.0.is_doubtful(need) {
        return jet;
    }
    let point = Vec::from_iter(theta.iter().map(|it| it.value()));
    match Auditor::default().bridge(&point, need, |_| true, &|theta| model.taped(row, at, theta)) {
        Ok(Some(bridge)) => bridge.apply(theta, function),
        _ => jet,
    }
}
