//! Means over the outcomes of a model, at each of some rows.
//!
//! A short list of outcomes is summed for all the rows at once. Anything else goes to the adaptive
//! quadrature, one row at a time.

use super::derivatives::Derivatives;
use super::model::{RowLanes, RowModel};
use crate::calculus::vectorised;
use crate::models::LikelihoodError;
use crate::numerics::passes::{BLOCK, Lane, Lanes, for_rows};
use crate::numerics::quadrature::{Line, MASS_TOLERANCE, PANEL, PanelIntegrand, Quadrature};
use crate::numerics::support::Support;

/// Counts are summed term by term if their mean is below this. Beyond it the quadrature takes fewer.
const SMALL_COUNTS: f64 = 30.0;
/// A row whose sum has not settled after this many counts goes to the quadrature.
const MOST_COUNTS: usize = 256;
/// The sum has settled at a probability this small, times the fourth power of the count, which is how
/// fast a product of four scores can grow.
const NEGLIGIBLE: f64 = 1e-12;

/// Functions of a response, whose means under the model are wanted.
pub(super) trait RowIntegrand {
    fn functions(&self) -> usize;

    /// Writes the log-likelihood to the first lane, and the functions to the others. The model is at
    /// the leading predictors; any further ones are the integrand's own.
    fn evaluate(&self, rows: RowLanes<'_>, derivatives: &mut Derivatives, out: &mut [Lane]);

    /// After `evaluate` on one typical response, the factors that make the functions about 1.
    fn units(&self, _derivatives: &Derivatives, units: &mut [f64]) {
        units.fill(1.0);
    }
}

/// The buffers for such means. Once they have grown, a further call allocates nothing.
pub(super) struct Integrator<'a> {
    support: Support,
    /// Where else to look for the mass, if some is missing around a row's own response.
    landmarks: &'a [f64],
    quadrature: Quadrature,
    evaluator: Evaluator<'a>,
    /// One row's predictors, repeated for each point of a panel.
    predictors: Lanes,
    units: Vec<f64>,
}

struct Evaluator<'a> {
    model: &'a dyn RowModel,
    /// The outcomes are put in the first lane.
    response: Lanes,
    derivatives: Derivatives,
    /// The log-density, and then the functions.
    values: Lanes,
}

impl Evaluator<'_> {
    fn evaluate(&mut self, integrand: &dyn RowIntegrand, count: usize, predictors: &[Lane]) {
        self.model.respond(count, &mut self.response);
        let rows = RowLanes { count, response: &self.response, predictors, factor: &[1.0; BLOCK] };
        integrand.evaluate(rows, &mut self.derivatives, &mut self.values);
        self.model.add_log_base_measure(rows, &mut self.values[0]);
    }
}

impl<'a> Integrator<'a> {
    pub fn new(model: &'a dyn RowModel, landmarks: &'a [f64]) -> Self {
        let evaluator = Evaluator {
            model,
            response: Lanes::new(model.traits().columns),
            derivatives: Derivatives::new(model.predictors()),
            values: Lanes::default(),
        };
        let (quadrature, predictors, units) = Default::default();
        Self { support: model.support(), landmarks, quadrature, evaluator, predictors, units }
    }

    /// Writes each function's mean, times the row's factor, to a lane. The rows' responses say only
    /// where to look for the mass.
    pub fn means(
        &mut self,
        integrand: &dyn RowIntegrand,
        rows: RowLanes<'_>,
        out: &mut [Lane],
    ) -> Result<(), LikelihoodError> {
        self.evaluator.values.resize(1 + integrand.functions());
        out.iter_mut().for_each(|lane| lane[..rows.count].fill(0.0));
        let masses = self.sum(integrand, rows, out);
        for (row, &mass) in masses.iter().enumerate().take(rows.count) {
            let factor = rows.factor[row];
            if factor == 0.0 {
                out.iter_mut().for_each(|lane| lane[row] = 0.0);
            } else if (mass - 1.0).abs() <= MASS_TOLERANCE && out.iter().all(|lane| lane[row].is_finite()) {
                out.iter_mut().for_each(|lane| lane[row] *= factor / mass);
            } else {
                self.integrate(integrand, rows, row, out)?;
            }
        }
        Ok(())
    }

    /// Adds probability × function over a short list of outcomes. Returns each row's total probability,
    /// or 0 if its sum is incomplete.
    fn sum(&mut self, integrand: &dyn RowIntegrand, rows: RowLanes<'_>, out: &mut [Lane]) -> Lane {
        let (count, evaluator) = (rows.count, &mut self.evaluator);
        let (mut masses, mut probabilities) = ([0.0; BLOCK], [0.0; BLOCK]);
        let mut add = |outcome: f64, masses: &mut Lane, probabilities: &mut Lane| {
            evaluator.response[0][..count].fill(outcome);
            evaluator.evaluate(integrand, count, rows.predictors);
            for_rows!(r in count, probabilities = &mut *probabilities, masses = &mut *masses, log = &evaluator.values[0] => {
                probabilities[r] = vectorised::exp(log[r]);
                masses[r] += probabilities[r];
            });
            for (out, values) in out.iter_mut().zip(&evaluator.values[1..]) {
                // Where an outcome is all but impossible, the functions may have overflowed.
                for_rows!(r in count, out = &mut *out, probabilities = &*probabilities => {
                    let is_lost = (probabilities[r] < 1e-30) & !values[r].is_finite();
                    out[r] += if is_lost { 0.0 } else { probabilities[r] * values[r] };
                });
            }
        };
        let present = || (0..count).filter(|&row| rows.factor[row] != 0.0);
        match &self.support {
            Support::Finite(outcomes) => {
                outcomes.iter().for_each(|&outcome| add(outcome, &mut masses, &mut probabilities));
            }
            Support::Counts
                if present().map(|row| rows.response[0][row] - SMALL_COUNTS).sum::<f64>() < 0.0 =>
            {
                for outcome in 0..MOST_COUNTS {
                    add(outcome as f64, &mut masses, &mut probabilities);
                    let least = NEGLIGIBLE / (outcome as f64 + 1.0).powi(4);
                    let is_open =
                        |&row: &usize| probabilities[row] > least || masses[row] < 1.0 - MASS_TOLERANCE;
                    // Where nearly all the mass is at 0, the first few counts hold all the information.
                    if outcome >= 4 && !present().any(|row| is_open(&row)) {
                        break;
                    } else if outcome + 1 == MOST_COUNTS {
                        (0..count)
                            .filter(|&row| probabilities[row] > least)
                            .for_each(|row| masses[row] = 0.0);
                    }
                }
            }
            _ => {}
        }
        masses
    }

    fn integrate(
        &mut self,
        integrand: &dyn RowIntegrand,
        rows: RowLanes<'_>,
        row: usize,
        out: &mut [Lane],
    ) -> Result<(), LikelihoodError> {
        let Self { support, landmarks, quadrature, evaluator, predictors, units } = self;
        let predictors = predictors.resize(rows.predictors.len());
        predictors.iter_mut().zip(rows.predictors).for_each(|(lane, at)| lane[..PANEL].fill(at[row]));
        let start = support.inside(rows.response[0][row]);
        evaluator.response[0][0] = start;
        evaluator.evaluate(integrand, 1, predictors);
        units.resize(out.len(), 1.0);
        integrand.units(&evaluator.derivatives, units);
        let mut at_row = AtRow { integrand, evaluator, predictors, units };
        let means = quadrature.expect(support, (start, *landmarks), out.len(), &mut at_row)?;
        for (lane, (mean, unit)) in out.iter_mut().zip(means.iter().zip(&*units)) {
            lane[row] = rows.factor[row] * mean / unit;
        }
        Ok(())
    }

    /// The log-density of one outcome, at the first row of some predictors.
    pub fn log_density(&mut self, outcome: f64, predictors: &[Lane]) -> f64 {
        self.evaluator.log_density(outcome, predictors)
    }
}

impl Evaluator<'_> {
    fn log_density(&mut self, outcome: f64, predictors: &[Lane]) -> f64 {
        self.response[0][0] = outcome;
        self.model.respond(1, &mut self.response);
        let predictors = &predictors[..self.model.predictors()];
        let rows = RowLanes { count: 1, response: &self.response, predictors, factor: &[1.0; BLOCK] };
        self.model.differentiate(0, rows, &mut self.derivatives);
        self.model.add_log_base_measure(rows, self.derivatives.of_mut([]));
        self.derivatives.log_likelihood()[0]
    }
}

/// The integrand at one row, as the quadrature sees it.
struct AtRow<'i, 'a> {
    integrand: &'i dyn RowIntegrand,
    evaluator: &'i mut Evaluator<'a>,
    predictors: &'i [Lane],
    units: &'i [f64],
}

impl PanelIntegrand for AtRow<'_, '_> {
    fn log_density_at(&mut self, point: f64) -> f64 {
        self.evaluator.log_density(point, self.predictors)
    }

    fn evaluate_all(&mut self, points: &[f64], lines: &mut [Line]) {
        let outcomes = &mut self.evaluator.response[0];
        outcomes[..PANEL].fill(points[0]);
        outcomes[..points.len()].copy_from_slice(points);
        self.evaluator.evaluate(self.integrand, points.len().next_multiple_of(8), self.predictors);
        for ((line, values), unit) in
            lines.iter_mut().zip(&*self.evaluator.values).zip([&1.0].into_iter().chain(self.units))
        {
            line.iter_mut().zip(values).for_each(|(out, value)| *out = unit * value);
        }
    }
}
