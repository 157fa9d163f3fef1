//! The multinomial logit.
//!
//! Every row depends on all the predictors, whose number only the data tell. The derivatives of the
//! log-likelihood are minus the cumulants of the classes' indicators, so they follow from the
//! probabilities in far fewer steps than a jet would take.

use std::sync::atomic::AtomicBool;

use crate::calculus::vectorised;
use crate::models::regression::derivatives::{Derivatives, tuples};
use crate::models::regression::model::{Erased, Likelihood, RowLanes, RowModel, Traits};
use crate::numerics::passes::{BLOCK, Lane, for_rows};
use crate::numerics::support::Support;

/// Unordered classes. The response is the class's index, from 0. Each class after the first has a
/// predictor, its log-odds against the first, and all of them take the first design.
#[derive(Debug, Clone)]
pub struct Categorical {
    classes: Vec<String>,
}

impl Categorical {
    /// The model for these classes, of which the first is the reference.
    pub fn new(classes: impl IntoIterator<Item: ToString>) -> Self {
        Self { classes: classes.into_iter().map(|class| class.to_string()).collect() }
    }
}

impl Likelihood for Categorical {
    fn erased(&self) -> Erased<'_> {
        Erased(Box::new(self))
    }
}

/// ln(1 + Σ exp(predictor)), in two parts: the largest exponent, and a remainder that keeps its digits
/// when one class is nearly certain.
fn log_normaliser(count: usize, predictors: &[Lane]) -> (Lane, Lane) {
    let (mut largest, mut rest) = ([0.0; BLOCK], [0.0; BLOCK]);
    for predictor in predictors {
        for_rows!(r in count, largest = &mut largest, rest = &mut rest => {
            let (is_larger, ratio) = (predictor[r] > largest[r], vectorised::exp(-(predictor[r] - largest[r]).abs()));
            rest[r] = if is_larger { (rest[r] + 1.0) * ratio } else { rest[r] + ratio };
            largest[r] = if is_larger { predictor[r] } else { largest[r] };
        });
    }
    for_rows!(r in count, rest = &mut rest => rest[r] = vectorised::ln_1p(rest[r]));
    (largest, rest)
}

impl RowModel for &Categorical {
    fn traits(&self) -> Traits {
        Traits { name: "multinomial logit", is_canonical: true, shares_design: true, ..Traits::PLAIN }
    }

    fn predictors(&self) -> usize {
        self.classes.len().saturating_sub(1)
    }

    fn support(&self) -> Support {
        Support::levels(self.classes.len())
    }

    fn predictor_names(&self) -> Vec<String> {
        self.classes.iter().skip(1).cloned().collect()
    }

    /// The cumulants are canonical by construction.
    fn is_checked(&self) -> Option<&'static AtomicBool> {
        static IS_CHECKED: AtomicBool = AtomicBool::new(true);
        Some(&IS_CHECKED)
    }

    fn differentiate(&self, order: usize, rows: RowLanes<'_>, out: &mut Derivatives) {
        let (count, k, y) = (rows.count, self.predictors(), &rows.response[0]);
        let (largest, rest) = &log_normaliser(count, rows.predictors);
        let (mut own, mut lane) = ([0.0; BLOCK], [0.0; BLOCK]);
        for (a, predictor) in rows.predictors.iter().enumerate() {
            for_rows!(r in count, own = &mut own => own[r] = if y[r] == (a + 1) as f64 { predictor[r] } else { own[r] });
        }
        for_rows!(r in count, out = out.of_mut([]), own = &own => out[r] = (own[r] - largest[r]) - rest[r]);
        if order == 0 {
            return out.scale(order, count, rows.factor);
        }

        // With p the probabilities, the derivative of −p[a] in predictor b is p[a] (p[b] − δ[a,b]).
        // Leibniz's rule gives the higher ones. The scores are −p until all of those are done.
        for (a, predictor) in rows.predictors.iter().enumerate() {
            for_rows!(r in count, out = out.of_mut([a]) => out[r] = -vectorised::exp((predictor[r] - largest[r]) - rest[r]));
        }
        for [a, b] in tuples(k) {
            let (same, pa, pb) = (f64::from(a == b), out.of([a]), out.of([b]));
            for_rows!(r in count, lane = &mut lane => lane[r] = pa[r] * (same + pb[r]));
            *out.of_mut([a, b]) = lane;
        }
        for [a, b, c] in tuples(if order > 2 { k } else { 0 }) {
            let (same, pa, pb) = (f64::from(a == b), out.of([a]), out.of([b]));
            let (ac, bc) = (out.of([a, c]), out.of([b, c]));
            for_rows!(r in count, lane = &mut lane => lane[r] = ac[r] * (same + pb[r]) + pa[r] * bc[r]);
            *out.of_mut([a, b, c]) = lane;
        }
        for [a, b, c, d] in tuples(if order > 3 { k } else { 0 }) {
            let (same, pa, pb) = (f64::from(a == b), out.of([a]), out.of([b]));
            let [ac, ad, bc, bd] = [[a, c], [a, d], [b, c], [b, d]].map(|pair| out.of(pair));
            let (acd, bcd) = (out.of([a, c, d]), out.of([b, c, d]));
            for_rows!(r in count, lane = &mut lane => {
                lane[r] = acd[r] * (same + pb[r]) + ac[r] * bd[r] + ad[r] * bc[r] + pa[r] * bcd[r];
            });
            *out.of_mut([a, b, c, d]) = lane;
        }
        for a in 0..k {
            for_rows!(r in count, out = out.of_mut([a]) => out[r] += f64::from(y[r] == (a + 1) as f64));
        }
        out.scale(order, count, rows.factor);
    }

    fn divergence(&self, rows: RowLanes<'_>, to: &[Lane], out: &mut Lane) {
        let (count, factor) = (rows.count, rows.factor);
        let ((largest, rest), (to_largest, to_rest)) =
            (&log_normaliser(count, rows.predictors), &log_normaliser(count, to));
        for_rows!(r in count, out = &mut *out => out[r] = (to_largest[r] - largest[r]) + (to_rest[r] - rest[r]));
        for (from, to) in rows.predictors.iter().zip(to) {
            for_rows!(r in count, out = &mut *out => {
                out[r] -= vectorised::exp((from[r] - largest[r]) - rest[r]) * (to[r] - from[r]);
            });
        }
        for_rows!(r in count, out = &mut *out => out[r] *= factor[r]);
    }
}
