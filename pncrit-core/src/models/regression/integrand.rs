//! The functions of the response whose means under the model are needed.

use super::derivatives::{Derivatives, Part, products_over_indices, slopes, tuples};
use super::integrator::RowIntegrand;
use super::model::{RowLanes, RowModel};
use crate::formulas::Divergence;
use crate::numerics::passes::{Lane, for_rows};

/// Its means are every [`Part`] of the expectations, and then the scores, which should be 0.
pub(super) struct TheoremIntegrand<'m> {
    pub model: &'m dyn RowModel,
    pub direction: Divergence,
}

impl RowIntegrand for TheoremIntegrand<'_> {
    fn functions(&self) -> usize {
        Part::total(self.model.predictors()) + self.model.predictors()
    }

    fn evaluate(&self, rows: RowLanes<'_>, derivatives: &mut Derivatives, out: &mut [Lane]) {
        self.model.differentiate(4, rows, derivatives);
        let (k, count, own) = (self.model.predictors(), rows.count, &*derivatives);
        let copy = |out: &mut [Lane], from: &[Lane]| {
            out.iter_mut().zip(from).for_each(|(out, from)| out[..count].copy_from_slice(&from[..count]));
        };
        copy(out, own.of_order(0));
        let out = &mut out[1..];
        copy(&mut out[Part::total(k)..], own.of_order(1));
        for (out, curvature) in out[Part::Information.lanes(k)].iter_mut().zip(own.of_order(2)) {
            for_rows!(r in count => out[r] = -curvature[r]);
        }
        // The density moves with the predictor, as well as the curvature.
        for (out, [a, b, c]) in out[Part::Slopes.lanes(k)].iter_mut().zip(slopes(k)) {
            let (abc, ab, c) = (own.of([a, b, c]), own.of([a, b]), own.of([c]));
            for_rows!(r in count => out[r] = -(abc[r] + ab[r] * c[r]));
        }
        if self.direction == Divergence::Forward {
            copy(&mut out[Part::Third.lanes(k)], own.of_order(3));
            return copy(&mut out[Part::Fourth.lanes(k)], own.of_order(4));
        }

        // With r the likelihood ratio, the reverse divergence is the mean of r ln r − r + 1, whose
        // derivatives in ln r are 0, 1, 2 and 3. These are the terms of the chain rule.
        for (out, [a, b, c]) in out[Part::Third.lanes(k)].iter_mut().zip(tuples(k)) {
            let [ab, ac, bc] = [[a, b], [a, c], [b, c]].map(|pair| own.of(pair));
            let [a, b, c] = [a, b, c].map(|index| own.of([index]));
            for_rows!(r in count => out[r] = -(ab[r] * c[r] + ac[r] * b[r] + bc[r] * a[r] + 2.0 * a[r] * b[r] * c[r]));
        }
        for (out, [a, b, c, d]) in out[Part::Fourth.lanes(k)].iter_mut().zip(tuples(k)) {
            let [abc, abd, acd, bcd] =
                [[a, b, c], [a, b, d], [a, c, d], [b, c, d]].map(|triple| own.of(triple));
            let [ab, ac, ad, bc, bd, cd] =
                [[a, b], [a, c], [a, d], [b, c], [b, d], [c, d]].map(|pair| own.of(pair));
            let [a, b, c, d] = [a, b, c, d].map(|index| own.of([index]));
            for_rows!(r in count => {
                let (a, b, c, d) = (a[r], b[r], c[r], d[r]);
                let two = (abc[r] * d + abd[r] * c + acd[r] * b + bcd[r] * a)
                    + (ab[r] * cd[r] + ac[r] * bd[r] + ad[r] * bc[r]);
                let three = (ab[r] * c * d + ac[r] * b * d + ad[r] * b * c)
                    + (bc[r] * a * d + bd[r] * a * c + cd[r] * a * b);
                out[r] = -(two + 2.0 * three + 3.0 * a * b * c * d);
            });
        }
    }

    fn units(&self, derivatives: &Derivatives, units: &mut [f64]) {
        let k = self.model.predictors();
        let unit = |a: usize| {
            Some(derivatives.of([a, a])[0].abs().sqrt().recip())
                .filter(|unit| unit.is_normal())
                .unwrap_or(1.0)
        };
        for (out, product) in units.iter_mut().zip(products_over_indices(k, unit).chain((0..k).map(unit))) {
            *out = product.clamp(1e-200, 1e200);
        }
    }
}

/// Its mean is the divergence from the leading predictors to as many that follow them.
pub(super) struct LogRatio<'m>(pub &'m dyn RowModel);

impl RowIntegrand for LogRatio<'_> {
    fn functions(&self) -> usize {
        1
    }

    fn evaluate(&self, rows: RowLanes<'_>, derivatives: &mut Derivatives, out: &mut [Lane]) {
        let count = rows.count;
        for (out, predictors) in out.iter_mut().zip(rows.predictors.chunks(self.0.predictors())) {
            self.0.differentiate(0, RowLanes { predictors, ..rows }, derivatives);
            out[..count].copy_from_slice(&derivatives.log_likelihood()[..count]);
        }
        if let [from, to] = out {
            for_rows!(r in count => to[r] = from[r] - to[r]);
        }
    }
}
