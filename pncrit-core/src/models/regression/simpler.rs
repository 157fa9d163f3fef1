//! Simpler models of the same response: the one without predictors, and those without one term.

use super::Regression;
use super::design::{Columns, Design};
use super::expectation::Expectations;
use super::first_order::FittedRegression;
use super::fit::fit;
use super::sample::Prepared;
use crate::fit::{NullModel, Sample};
use crate::kernels::dot;
use crate::models::Support;
use crate::numerics::passes::Pass;

/// Whole responses below this are tallied.
const TALLIED: usize = 64;

impl Regression<'_> {
    /// The model with only an intercept in each predictor, and the offset.
    pub(super) fn null_model(&self, whole: &Prepared<'_>) -> Option<NullModel> {
        let (model, units) = (whole.model, whole.units);
        // Without an offset, plain rows with the same response are alike, and a few of them stand for all.
        let counts = (self.offset.is_none() && units.grouping.is_none() && self.further_columns.is_empty())
            .then(|| self.tally(units))
            .flatten();
        let values = Vec::from_fn(counts.as_ref().map_or(0, Vec::len), |value| value as f64);
        let (response, units) = match &counts {
            Some(counts) => (&values[..], Sample { rows: values.len(), weights: Some(counts), ..units }),
            None => (self.response, units),
        };
        let mut design = Design::new(response.len());
        design.intercept();
        let further_columns = self.further_columns.clone();
        let data = Regression { offset: self.offset, further_columns, ..Regression::new(response, &design) };
        let (mut sample, start) = Prepared::new(&data, units, model, usize::MAX).ok()?;
        let (theta, mut block) = fit(&mut sample, start).ok()?;
        let fitted = FittedRegression { sample, theta, expectations: Expectations::unneeded() };
        let (sandwich, mut log_likelihood) = (fitted.sandwich(&mut block, false).ok()?, 0.0);
        for rows in Pass::blocks(0..response.len()) {
            fitted.load_second_order(&mut block, rows);
            log_likelihood +=
                fitted.sample.size * dot(block.count, [&block.share, &fitted.log_likelihoods(&block)]);
        }
        Some(NullModel {
            p: fitted.theta.len(),
            log_likelihood,
            effective_parameters: sandwich.effective_parameters,
            events: self.events(whole),
        })
    }

    /// The number of ones in a response that is 0 or 1, or in such a column beside a time.
    fn events(&self, whole: &Prepared<'_>) -> Option<u64> {
        let column = match self.further_columns[..] {
            [] if whole.support == Support::BINARY => self.response,
            [events] if !whole.model.traits().has_trials => events,
            _ => return None,
        };
        let of_row = |row: usize| {
            Support::BINARY.contains(column[row]).then(|| whole.units.count(row) as f64 * column[row])
        };
        whole.units.present().map(of_row).sum::<Option<f64>>().map(|total| total.round() as u64)
    }

    /// The weight of each response 0, 1, 2, …, if all are small whole numbers.
    fn tally(&self, units: Sample<'_>) -> Option<Vec<f64>> {
        let (mut counts, mut largest) = ([0.0; TALLIED], 0);
        for row in units.present() {
            let value = self.response[row] as u8 as usize;
            *counts.get_mut(value).filter(|_| value as f64 == self.response[row])? += units.weight(row);
            largest = largest.max(value);
        }
        Some(counts[..=largest].into())
    }

    /// The terms of the first predictor, other than its intercept.
    pub(super) fn terms(&self) -> Vec<String> {
        let groups = self.design.groups.iter().filter(|group| !matches!(group.columns, Columns::Intercept));
        let mut terms: Vec<String> = groups.map(|group| group.term.to_string()).collect();
        terms.dedup();
        terms
    }

    /// Calls `work` with the data less a term. The interactions that contain it go too, since what they
    /// would mean without it depends on how the columns are coded.
    pub(super) fn without<T>(&self, term: &str, work: impl FnOnce(&Regression<'_>) -> T) -> T {
        let mut dropped = self.terms();
        dropped.retain(|other| term.split(':').all(|part| other.split(':').any(|it| it == part)));
        work(&Regression { design: &self.design.without(&dropped), ..self.clone() })
    }
}
