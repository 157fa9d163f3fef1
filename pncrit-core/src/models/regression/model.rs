//! A regression's likelihood, and its derivatives on a block of rows.

use std::sync::atomic::AtomicBool;

use crate::calculus::{Algebra, Jet, MovingJet, Number, derivatives_below};
use crate::formulas::Divergence;
use crate::models::Support;
use crate::models::name_or;
use crate::numerics::passes::{BLOCK, Lane, across, for_rows, leading};

/// The law of a response given `K` linear predictors.
///
/// `#[pn_model]` implements this for an `impl` block that has a `log_likelihood`.
/// `docs/regression.md` lists the block's items.
#[diagnostic::on_unimplemented(
    note = "put `#[pn_model]` on an `impl` block with `log_likelihood` and `support`"
)]
pub trait Likelihood<const K: usize>: Sync {
    #[doc(hidden)]
    const TRAITS: Traits;
    #[doc(hidden)]
    fn log_likelihood<A: Algebra>(&self, response: f64, predictors: [Number<A>; K]) -> Number<A>;
    #[doc(hidden)]
    fn support(&self) -> Support;

    #[doc(hidden)]
    fn log_base_measure(&self, _response: f64) -> f64 {
        0.0
    }
    #[doc(hidden)]
    fn divergence<A: Algebra>(&self, _from: [Number<A>; K], _to: [Number<A>; K]) -> Number<A> {
        f64::NAN.into()
    }
    #[doc(hidden)]
    fn link(&self, response: f64) -> f64 {
        if Self::TRAITS.is_location { response } else { 0.0 }
    }
    #[doc(hidden)]
    fn start(&self, _centre: f64, _spread: f64, _others: &mut [f64]) {}
    /// For a type that has only one value, a record that its shortcuts have been checked.
    #[doc(hidden)]
    fn is_checked(&self) -> Option<&'static AtomicBool> {
        None
    }
    #[doc(hidden)]
    fn predictor_names(&self) -> Vec<String> {
        Vec::new()
    }
}

/// What a likelihood declares about itself.
#[derive(Debug, Clone, Copy)]
pub struct Traits {
    /// The type's name.
    pub name: &'static str,
    /// Whether the second derivatives in the predictors are free of the response.
    pub is_canonical: bool,
    /// Whether the response enters only through its difference from the first predictor.
    pub is_location: bool,
    /// Whether the divergence is given in closed form.
    pub has_divergence: bool,
}

impl Traits {
    /// Whether expectations under the model need no quadrature.
    pub(super) fn has_shortcut(self) -> bool {
        self.is_canonical || self.has_divergence
    }
}

/// The rows of a block as a likelihood sees them.
#[derive(Clone, Copy)]
pub(super) struct RowLanes<'a> {
    pub count: usize,
    pub response: &'a Lane,
    pub predictors: &'a [Lane],
    /// Multiplies every output. Where it is 0 so is the output, whatever the likelihood gives there.
    pub factor: &'a Lane,
}

/// A likelihood with its type erased, so that only the loops over rows are compiled for each one.
///
/// Derivatives in the predictors come in the sequence of [`Jet::for_each`].
pub(super) trait RowModel: Sync {
    fn traits(&self) -> Traits;
    fn predictors(&self) -> usize;
    fn is_checked(&self) -> Option<&'static AtomicBool>;
    fn support(&self) -> Support;
    fn name_of(&self, predictor: usize) -> String;
    fn links(&self, response: &[f64]) -> Vec<f64>;
    fn start(&self, centre: f64, spread: f64, others: &mut [f64]);
    fn log_base_measure(&self, rows: RowLanes<'_>, out: &mut Lane);
    /// The log-likelihood of one response, with its base measure.
    fn log_density(&self, response: f64, predictors: &[f64]) -> f64;

    /// From the log-likelihood's derivatives, the functions whose means are T3 and T4.
    fn higher_integrands(&self, count: usize, direction: Divergence, own: &[Lane], out: &mut [Lane]);

    /// The log-likelihood and its derivatives.
    fn to_second_order(&self, rows: RowLanes<'_>, out: &mut [Lane]);
    fn to_fourth_order(&self, rows: RowLanes<'_>, out: &mut [Lane]);

    /// From the closed-form divergence: Gs, and then its derivative in each predictor.
    fn information(&self, rows: RowLanes<'_>, out: &mut [Lane]);
    /// From the closed-form divergence: T3 and T4.
    fn higher(&self, rows: RowLanes<'_>, direction: Divergence, out: &mut [Lane]);
    /// The divergence from the rows' predictors to others, where there is a closed form.
    fn divergence(&self, rows: RowLanes<'_>, to: &[Lane], out: &mut Lane);
}

pub(super) struct Erased<'m, M, const K: usize>(pub &'m M);

impl<M: Likelihood<K>, const K: usize> Erased<'_, M, K> {
    #[inline(always)]
    fn derivatives<const ORDER: usize>(&self, rows: RowLanes<'_>, out: &mut [Lane]) {
        for_rows!(row in rows.count, model = self.0, at = leading(rows.predictors),
            out = &mut out[..const { derivatives_below(ORDER + 1, K) }] => {
            let jet = model.log_likelihood(rows.response[row], Jet::<K, ORDER>::variables(across(at, row)));
            let factor = rows.factor[row];
            jet.0.for_each(#[inline(always)] |place, value| out[place][row] = scale(factor, value));
        });
    }
}

fn higher_integrands<const K: usize>(count: usize, direction: Divergence, own: &[Lane], out: &mut [Lane]) {
    for_rows!(row in count, own = &own[..const { derivatives_below(5, K) }],
        out = &mut out[..const { derivatives_below(5, K) - derivatives_below(3, K) }] => {
        let integrand = direction.integrand(Number(Jet::from_fn(#[inline(always)] |place| own[place][row])));
        store_higher::<K>(integrand, #[inline(always)] |place, value| out[place][row] = value);
    });
}

/// Calls `store` with the place among T3 and T4 of each of the jet's highest derivatives, negated.
#[inline(always)]
fn store_higher<const K: usize>(jet: Number<Jet<K, 4>>, mut store: impl FnMut(usize, f64)) {
    jet.0.for_each(
        #[inline(always)]
        |place, value| {
            if let Some(place) = place.checked_sub(const { derivatives_below(3, K) }) {
                store(place, -value);
            }
        },
    );
}

#[inline(always)]
fn scale(factor: f64, value: f64) -> f64 {
    if factor == 0.0 { 0.0 } else { factor * value }
}

impl<M: Likelihood<K>, const K: usize> RowModel for Erased<'_, M, K> {
    fn traits(&self) -> Traits {
        M::TRAITS
    }

    fn predictors(&self) -> usize {
        K
    }

    fn is_checked(&self) -> Option<&'static AtomicBool> {
        self.0.is_checked()
    }

    fn support(&self) -> Support {
        self.0.support()
    }

    fn name_of(&self, predictor: usize) -> String {
        name_or(&self.0.predictor_names(), predictor, "predictor")
    }

    fn links(&self, response: &[f64]) -> Vec<f64> {
        let mut links = response.to_vec();
        for chunk in links.chunks_mut(BLOCK) {
            let mut lane = [0.0; BLOCK];
            lane[..chunk.len()].copy_from_slice(chunk);
            for_rows!(row in chunk.len(), model = self.0, lane = &mut lane => lane[row] = model.link(lane[row]));
            chunk.copy_from_slice(&lane[..chunk.len()]);
        }
        links
    }

    fn start(&self, centre: f64, spread: f64, others: &mut [f64]) {
        self.0.start(centre, spread, others);
    }

    fn log_base_measure(&self, rows: RowLanes<'_>, out: &mut Lane) {
        for_rows!(row in rows.count, model = self.0 => {
            out[row] = scale(rows.factor[row], model.log_base_measure(rows.response[row]));
        });
    }

    fn log_density(&self, response: f64, predictors: &[f64]) -> f64 {
        let predictors = std::array::from_fn(|a| Number(predictors[a]));
        self.0.log_likelihood(response, predictors).0 + self.0.log_base_measure(response)
    }

    fn higher_integrands(&self, count: usize, direction: Divergence, own: &[Lane], out: &mut [Lane]) {
        higher_integrands::<K>(count, direction, own, out);
    }

    fn to_second_order(&self, rows: RowLanes<'_>, out: &mut [Lane]) {
        self.derivatives::<2>(rows, out);
    }

    fn to_fourth_order(&self, rows: RowLanes<'_>, out: &mut [Lane]) {
        self.derivatives::<4>(rows, out);
    }

    fn information(&self, rows: RowLanes<'_>, out: &mut [Lane]) {
        if !M::TRAITS.has_divergence {
            return;
        }
        for_rows!(row in rows.count, model = self.0, at = leading::<K>(rows.predictors),
            out = &mut out[..(K + 1) * K * (K + 1) / 2] => {
            let (point, pairs, factor) = (across(at, row), K * (K + 1) / 2, rows.factor[row]);
            let (from, to) = (MovingJet::moving(Jet::constants(point)), MovingJet::moving(Jet::variables(point)));
            let divergence = model.divergence(from, to).0;
            for part in 0..K + 1 {
                let jet = if part == 0 { divergence.jet } else { divergence.slopes[part - 1] };
                jet.for_each(#[inline(always)] |place, value| {
                    if place > K {
                        out[part * pairs + place - (K + 1)][row] = scale(factor, value);
                    }
                });
            }
        });
    }

    fn higher(&self, rows: RowLanes<'_>, direction: Divergence, out: &mut [Lane]) {
        if !M::TRAITS.has_divergence {
            return;
        }
        // One loop serves both directions: it is told which end of the divergence moves.
        let is_forward = f64::from(direction == Divergence::Forward);
        for_rows!(row in rows.count, model = self.0, at = leading::<K>(rows.predictors),
            out = &mut out[..const { derivatives_below(5, K) - derivatives_below(3, K) }] => {
            let (point, factor) = (across(at, row), rows.factor[row]);
            let divergence = model.divergence(Jet::moving_at(point, 1.0 - is_forward), Jet::moving_at(point, is_forward));
            store_higher::<K>(divergence, #[inline(always)] |place, value| out[place][row] = scale(factor, value));
        });
    }

    fn divergence(&self, rows: RowLanes<'_>, to: &[Lane], out: &mut Lane) {
        for_rows!(row in rows.count, model = self.0, from = leading::<K>(rows.predictors), to = leading::<K>(to) => {
            let (from, to) = (across(from, row), across(to, row));
            let divergence = if M::TRAITS.has_divergence {
                model.divergence(Jet::<K, 0>::constants(from), Jet::constants(to)).value()
            } else {
                // With a canonical link the divergence is how far the tangent lies above the
                // log-likelihood, whatever the response.
                let mut above = -model.log_likelihood(rows.response[row], Jet::<K, 0>::constants(to)).value();
                model.log_likelihood(rows.response[row], Jet::<K, 1>::variables(from)).0.for_each(
                    #[inline(always)]
                    |place, value| above += if place == 0 { value } else { value * (to[place - 1] - from[place - 1]) },
                );
                above
            };
            out[row] = scale(rows.factor[row], divergence);
        });
    }
}
