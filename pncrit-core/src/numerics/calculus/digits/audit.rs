//! Whether the rounding that no bridge could mend matters to a fit.

use std::array::from_fn;

use super::bounds::{Auditor, Series, Terms, relative};
use super::{Need, Recordable};
use crate::calculus::{Number, Variable};

/// An error this large beside the information leaves too few digits of c2 to report.
const FATAL: f64 = 1e-4;

/// The errors of a weighted sum of functions, beside its information. A row in a far tail may have no
/// digits of its own and do no harm. Adding a row is slow, so this is for the end of a fit that has met an
/// inexact one.
pub struct Audit {
    need: Need,
    /// Whether to count only the errors that come from a pole. A fit that runs off to infinity loses its
    /// digits too, but that is not why it fails.
    is_poles_only: bool,
    auditor: Auditor,
    /// For each variable, the sums of the squared scales and of the errors.
    sums: Vec<(f64, Terms)>,
}

impl Audit {
    /// For a function with this `need` at a fit's last point, which is its estimate if `has_converged`.
    pub fn new(need: Need, has_converged: bool) -> Self {
        Self { need, is_poles_only: !has_converged, auditor: Auditor::default(), sums: Vec::new() }
    }

    /// Adds a function, bridged where it can be.
    pub fn add(&mut self, point: &[f64], weight: f64, function: Recordable<'_>) {
        self.sums.resize(point.len(), Default::default());
        let found = self.auditor.bridge(point, self.need, |_| true, function);
        let counts = found.as_ref().is_err_and(|unbridged| unbridged.is_near_pole || !self.is_poles_only);
        let bridged = |at: &[Number<Variable>]| match &found {
            Ok(Some(bridge)) => bridge.apply(at, function),
            _ => function(at),
        };
        self.auditor.visit(point.iter().copied(), &bridged);
        let all = Vec::from_fn(point.len(), |variable| self.auditor.along(variable));
        // What is not finite is no matter of rounding, and the fit has other words for it.
        for (variable, series) in all.iter().enumerate().filter(|(_, series)| series.is_finite()) {
            self.sums[variable].0 += weight * series.scale(self.need).powi(2);
            if counts && series.loss(self.need) > FATAL {
                let seen = self.jitter(point, variable, series, function);
                (0..4).for_each(|k| self.sums[variable].1[k] += weight * series.errors[k].min(seen[k]));
            }
        }
    }

    /// The first variable in which the derivatives are too inexact to use.
    pub fn lost(&self) -> Option<usize> {
        self.sums
            .iter()
            .position(|(information, errors)| relative(errors, information.sqrt(), self.need) > FATAL)
    }

    /// The rounding that actually shows in the terms, since a bound over a long calculation can be far too
    /// high. A fourth difference over a three-hundredth of the function's own distances holds little else.
    fn jitter(&mut self, point: &[f64], variable: usize, series: &Series, function: Recordable<'_>) -> Terms {
        let step = series.distance().min(series.scale(self.need).recip()) / 300.0;
        let mut difference = [0.0; 4];
        for (steps, weight) in [(-2.0, 1.0), (-1.0, -4.0), (0.0, 6.0), (1.0, -4.0), (2.0, 1.0)] {
            let moved =
                point.iter().enumerate().map(|(j, x)| if j == variable { x + steps * step } else { *x });
            self.auditor.visit(moved, function);
            let terms = self.auditor.along(variable).terms;
            difference = from_fn(|k| difference[k] + weight * terms[k]);
        }
        // The weights multiply independent errors by √70.
        difference.map(|difference| difference.abs() / 70_f64.sqrt())
    }
}
