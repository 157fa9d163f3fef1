//! From a family and its data to an estimate.

use std::borrow::Borrow;

use nalgebra::DMatrix;

use super::FamilyError;
use super::cumulants::Expanded;
use super::model::Family;
use super::observed::Observed;
use super::refit::{ErasedFamily, Projection, Taped};
use super::sample::CheckedRows;
use super::solver::{LogPartition, Solution, lost_digits, solve};
use crate::calculus::Tape;
use crate::error::{Error, check_length};
use crate::fit::refit::Population;
use crate::fit::{DeltaMethod, Estimate, Fitted, Model, Request, Sample, Then, kind};
use crate::formulas::view::View;
use crate::kernels::inner;
use crate::models::name_or;
use crate::numerics::newton::Taylor;
use crate::tensor::Workspace;

impl<M: Family, R: Borrow<M::Observation> + Sync> Model<[R], kind::Family> for M {
    type Error = Error;

    fn estimate(&self, rows: &[R], request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        estimate(self, rows, None, request, then).map(drop)
    }
}

/// As [`Model::estimate`]. Returns the model as adapted to the data, if it was, and its θ̂. A `start` belongs
/// to the model as given, so the model is then not adapted.
pub(crate) fn estimate<M: Family, R: Borrow<M::Observation> + Sync>(
    model: &M,
    data: &[R],
    start: Option<&[f64]>,
    request: &Request<'_>,
    then: Then<'_>,
) -> Result<(Option<M>, Vec<f64>), Error> {
    let checked = request.units.check(data.len())?;
    let rows = CheckedRows::check(model, model.dimension(), data, checked.sample())?;
    let adapted = if start.is_none() { model.adapted(rows.iter())? } else { None };
    let model = adapted.as_ref().unwrap_or(model);
    let evaluate = |block, columns: &mut [f64], stride| rows.evaluate(model, block, columns, stride);
    let observed = Observed::new(&rows, &evaluate, &|| model.statistic_names())?;
    let log_base_measures = rows.terms("the log base measure", |x| model.log_base_measure(x))?;

    let own: Option<Vec<f64>> =
        start.is_none().then(|| model.start(&observed.mean)).flatten().map(Vec::from_iter);
    let first = start.or(own.as_deref());
    check_length("the starting point", first.map_or(rows.p, <[f64]>::len), rows.p)?;
    let mut psi = Taped { family: &model, tape: Tape::default(), order: 4 };
    if let Some(start) = start {
        let mut there = Taylor::new(rows.p);
        psi.at(start, there.parts());
        there.value().is_finite().ok_or(FamilyError::OutsideDomain)?;
    }
    let solution = solve(&mut psi, &observed.mean, first, &|| model.statistic_names())?;
    let (mut estimate, expanded) =
        expand(model.name(), &mut psi.tape, &solution, &observed, log_base_measures, request)?;

    let (values, slopes) = psi
        .tape
        .jacobian(&solution.theta, expanded.axes.as_slice(), &|theta| model.differentiable_parameters(theta))
        .map_err(|j| lost_digits("parameters", &model.statistic_names(), j))?;
    let (names, delta) = (model.parameter_names(), DeltaMethod::in_frame(slopes, &expanded.frame));
    let named = values.into_iter().enumerate().map(|(j, value)| (name_or(&names, j, "parameter"), value));
    (estimate.parameters, estimate.fingerprint) = (delta.parameters(named, rows.sample.n), rows.fingerprint);
    let fitted = FittedFamily {
        sample: rows.sample,
        centred: &|| observed.centred(),
        expanded: &expanded,
        delta,
        nearby: &|statistics| Some((Box::new(model), solution.theta.clone(), statistics)),
    };
    then(Estimate { fitted: &fitted, ..estimate })?;
    Ok((adapted, solution.theta))
}

/// The part that does not depend on the model's type, and so is compiled once. Ψ at the estimate is on the tape.
fn expand<'a>(
    name: String,
    tape: &mut Tape,
    Solution { theta, psi }: &Solution,
    observed: &Observed<'a>,
    log_base_measures: Vec<f64>,
    request: &Request<'_>,
) -> Result<(Estimate<'a>, Expanded), Error> {
    let (sample, divergence) = (observed.sample, request.divergence.unwrap_or_default());
    let log_likelihood =
        sample.n as f64 * (inner(theta, &observed.mean) - psi.value()) + sample.total(&log_base_measures);
    Workspace::for_model(theta.len(), |workspace| {
        let (expanded, contributions) = observed.with_unit_view(|mut data| {
            let units = observed.units.as_ref();
            let expanded =
                Expanded::from_tape(workspace, tape, psi.information(), (&mut data, units), divergence)?;
            let of_rows =
                |rows: &View<'_>| expanded.contributions(workspace, (rows, sample), theta, log_base_measures);
            let contributions = match units {
                None => of_rows(&data),
                Some(_) => observed.with_view(|rows| of_rows(&expanded.in_frame(rows, &observed.mean))),
            }?;
            Ok((expanded, contributions))
        })?;
        let estimate = Estimate {
            contributions,
            has_unvarying_score: expanded.has_unvarying_score(sample),
            log_likelihood: Some(log_likelihood),
            ..Estimate::new(name, sample, theta.len(), expanded.expansion)
        };
        Ok((estimate, expanded))
    })
}

/// A family near its estimate: its log-partition, the estimate, and each row's centred statistics as a column.
pub(crate) type Nearby<'a> = (Box<dyn ErasedFamily + 'a>, Vec<f64>, DMatrix<f64>);

/// Any fitted exponential family.
pub(crate) struct FittedFamily<'a> {
    pub sample: Sample<'a>,
    /// Each row's centred statistics, as a column.
    pub centred: &'a dyn Fn() -> Result<DMatrix<f64>, Error>,
    pub expanded: &'a Expanded,
    pub delta: DeltaMethod,
    /// The family for those statistics, unless it is known only through draws.
    pub nearby: &'a dyn Fn(DMatrix<f64>) -> Option<Nearby<'a>>,
}

impl Fitted for FittedFamily<'_> {
    fn scores(&self) -> Result<(DeltaMethod, DMatrix<f64>), Error> {
        Ok((self.delta.clone(), (self.centred)()?.tr_mul(&self.expanded.axes)))
    }

    fn population(&self) -> Result<Option<Box<dyn Population + '_>>, Error> {
        let Some(nearby) = (self.nearby)((self.centred)()?) else { return Ok(None) };
        Ok(Some(Box::new(Projection::new(nearby, self.sample, self.expanded.expansion.divergence)?)))
    }
}
