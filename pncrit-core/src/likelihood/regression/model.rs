//! A regression's likelihood, and its derivatives on a block of rows.

use super::lanes::for_rows;
use crate::calculus::{Algebra, Jet, MovingJet, Number, derivatives_below};
use crate::expansion::Divergence;
use crate::family::name_or;
use crate::likelihood::Support;
use crate::likelihood::passes::{BLOCK, Lane};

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
pub(super) struct Rows<'a> {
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
    fn support(&self) -> Support;
    fn name_of(&self, predictor: usize) -> String;
    fn links(&self, response: &[f64]) -> Vec<f64>;
    fn start(&self, centre: f64, spread: f64, others: &mut [f64]);
    fn log_base_measure(&self, rows: Rows<'_>, out: &mut Lane);
    /// The log-likelihood of one response, with its base measure.
    fn log_density(&self, response: f64, predictors: &[f64]) -> f64;

    /// For one response: the log-likelihood's derivatives to order 4, and those of order 3 and 4 in
    /// the integrand of the divergence, negated. Their means are T3 and T4.
    fn at_point(
        &self,
        response: f64,
        predictors: &[f64],
        direction: Divergence,
        own: &mut [f64],
        higher: &mut [f64],
    );

    /// The log-likelihood and its derivatives.
    fn to_second_order(&self, rows: Rows<'_>, out: &mut [Lane]);
    fn to_fourth_order(&self, rows: Rows<'_>, out: &mut [Lane]);

    /// From the closed-form divergence: Gs, and then its derivative in each predictor.
    fn information(&self, rows: Rows<'_>, out: &mut [Lane]);
    /// From the closed-form divergence: T3 and T4.
    fn higher(&self, rows: Rows<'_>, direction: Divergence, out: &mut [Lane]);
    /// The divergence from the rows' predictors to others, where there is a closed form.
    fn divergence(&self, rows: Rows<'_>, to: &[Lane], out: &mut Lane);
}

pub(super) struct Erased<'m, M, const K: usize>(pub &'m M);

impl<M: Likelihood<K>, const K: usize> Erased<'_, M, K> {
    #[inline(always)]
    fn derivatives<const ORDER: usize>(&self, rows: Rows<'_>, out: &mut [Lane]) {
        let out = &mut out[..derivatives_below(ORDER + 1, K)];
        for_rows!(row in rows.count => {
            let jet = self.0.log_likelihood(rows.response[row], Jet::<K, ORDER>::variables(point(rows.predictors, row)));
            jet.0.for_each(#[inline(always)] |place, value| out[place][row] = rows.scale(row, value));
        });
    }

    /// Calls `store` with the place among T3 and T4 of each of the jet's highest derivatives, negated.
    #[inline(always)]
    fn store_higher(jet: Number<Jet<K, 4>>, mut store: impl FnMut(usize, f64)) {
        jet.0.for_each(
            #[inline(always)]
            |place, value| {
                if let Some(place) = place.checked_sub(derivatives_below(3, K)) {
                    store(place, -value);
                }
            },
        );
    }
}

impl Rows<'_> {
    #[inline(always)]
    fn scale(&self, row: usize, value: f64) -> f64 {
        if self.factor[row] == 0.0 { 0.0 } else { self.factor[row] * value }
    }
}

#[inline(always)]
fn point<const K: usize>(predictors: &[Lane], row: usize) -> [f64; K] {
    let mut point = [0.0; K];
    for a in 0..K {
        point[a] = predictors[a][row];
    }
    point
}

impl<M: Likelihood<K>, const K: usize> RowModel for Erased<'_, M, K> {
    fn traits(&self) -> Traits {
        M::TRAITS
    }

    fn predictors(&self) -> usize {
        K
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
            for_rows!(row in chunk.len() => chunk[row] = self.0.link(chunk[row]));
        }
        links
    }

    fn start(&self, centre: f64, spread: f64, others: &mut [f64]) {
        self.0.start(centre, spread, others);
    }

    fn log_base_measure(&self, rows: Rows<'_>, out: &mut Lane) {
        for_rows!(row in rows.count => out[row] = rows.scale(row, self.0.log_base_measure(rows.response[row])));
    }

    fn log_density(&self, response: f64, predictors: &[f64]) -> f64 {
        let predictors = std::array::from_fn(|a| Number(predictors[a]));
        self.0.log_likelihood(response, predictors).0 + self.0.log_base_measure(response)
    }

    fn at_point(
        &self,
        response: f64,
        predictors: &[f64],
        direction: Divergence,
        own: &mut [f64],
        higher: &mut [f64],
    ) {
        let jet =
            self.0.log_likelihood(response, Jet::<K, 4>::variables(std::array::from_fn(|a| predictors[a])));
        jet.0.for_each(|place, value| own[place] = value);
        own[0] += self.0.log_base_measure(response);
        Self::store_higher(crate::likelihood::divergence_integrand(jet, direction), |place, value| {
            higher[place] = value
        });
    }

    fn to_second_order(&self, rows: Rows<'_>, out: &mut [Lane]) {
        self.derivatives::<2>(rows, out);
    }

    fn to_fourth_order(&self, rows: Rows<'_>, out: &mut [Lane]) {
        self.derivatives::<4>(rows, out);
    }

    fn information(&self, rows: Rows<'_>, out: &mut [Lane]) {
        if !M::TRAITS.has_divergence {
            return;
        }
        let pairs = K * (K + 1) / 2;
        let out = &mut out[..(K + 1) * pairs];
        for_rows!(row in rows.count => {
            let point = point::<K>(rows.predictors, row);
            let (from, to) = (MovingJet::moving(Jet::constants(point)), MovingJet::moving(Jet::variables(point)));
            let divergence = self.0.divergence(from, to).0;
            for part in 0..K + 1 {
                let jet = if part == 0 { divergence.jet } else { divergence.slopes[part - 1] };
                jet.for_each(#[inline(always)] |place, value| {
                    if place > K {
                        out[part * pairs + place - (K + 1)][row] = rows.scale(row, value);
                    }
                });
            }
        });
    }

    fn higher(&self, rows: Rows<'_>, direction: Divergence, out: &mut [Lane]) {
        if !M::TRAITS.has_divergence {
            return;
        }
        let out = &mut out[..derivatives_below(5, K) - derivatives_below(3, K)];
        for_rows!(row in rows.count => {
            let point = point::<K>(rows.predictors, row);
            let (fixed, moving) = (Jet::<K, 4>::constants(point), Jet::variables(point));
            let (from, to) = if direction == Divergence::Forward { (fixed, moving) } else { (moving, fixed) };
            let divergence = self.0.divergence(from, to);
            Self::store_higher(divergence, #[inline(always)] |place, value| out[place][row] = rows.scale(row, value));
        });
    }

    fn divergence(&self, rows: Rows<'_>, to: &[Lane], out: &mut Lane) {
        for_rows!(row in rows.count => {
            let (from, to) = (point::<K>(rows.predictors, row), point::<K>(to, row));
            let divergence = if M::TRAITS.has_divergence {
                self.0.divergence(Jet::<K, 0>::constants(from), Jet::constants(to)).value()
            } else {
                // With a canonical link the divergence is how far the tangent lies above the
                // log-likelihood, whatever the response.
                let mut above = -self.0.log_likelihood(rows.response[row], Jet::<K, 0>::constants(to)).value();
                self.0.log_likelihood(rows.response[row], Jet::<K, 1>::variables(from)).0.for_each(
                    #[inline(always)]
                    |place, value| above += if place == 0 { value } else { value * (to[place - 1] - from[place - 1]) },
                );
                above
            };
            out[row] = rows.scale(row, divergence);
        });
    }
}
