//! The checked data in a well-conditioned basis, and one block of its rows.

use std::borrow::Cow;
use std::ops::Range;

use super::Regression;
use super::basis::Basis;
use super::derivatives::{Derivatives, Expected, tuples};
use super::design::Design;
use super::features::Features;
use super::lanes::{Picked, Scratch, summarise};
use super::model::RowModel;
use crate::Error;
use crate::error::{check_finite, check_length, check_limit};
use crate::fit::Sample;
use crate::models::LikelihoodError;
use crate::models::error::check_parameters;
use crate::numerics::passes::{BLOCK, Lane, Lanes, Pass, for_rows};
use crate::numerics::support::Support;

pub(super) struct Prepared<'a> {
    pub model: &'a dyn RowModel,
    pub support: Support,
    /// The response's first column. For a location model, what least squares left of it.
    pub response: Cow<'a, [f64]>,
    further_columns: &'a [&'a [f64]],
    /// The spread of the links about their least squares fit.
    spread: f64,
    /// The mean number of trials in a row, which is 1 for most models.
    pub mean_trials: f64,
    /// Whether every predictor has the same basis.
    pub has_one_basis: bool,
    /// The coefficients on the first design's columns that were taken out of such a response.
    pub removed: Vec<f64>,
    offset: Option<&'a [f64]>,
    pub units: Sample<'a>,
    pub weights: Option<&'a [f64]>,
    /// The sum of the weights.
    pub size: f64,
    /// For each predictor.
    pub designs: Vec<&'a Design<'a>>,
    pub bases: Vec<Basis<'a>>,
    /// Where each predictor's coefficients begin among the parameters, and last their number.
    pub starts: Vec<usize>,
}

impl<'a> Prepared<'a> {
    /// Checks and prepares the data, and gives a point from which to start the fit.
    pub fn new(
        data: &'a Regression<'a>,
        units: Sample<'a>,
        model: &'a dyn RowModel,
        limit: usize,
    ) -> Result<(Self, Vec<f64>), Error> {
        let Regression { response, name, offset, .. } = *data;
        let Sample { n, weights, .. } = units;
        check_limit("the number of predictors", model.predictors(), super::MAX_PREDICTORS)?;
        if model.predictors() == 0 {
            return Err(Error::ConstantData { what: format!("`{name}`") });
        }
        let designs = data.designs(model)?;
        designs.iter().try_for_each(|design| design.check_shape(response.len()))?;
        if let Some(clusters) = units.clusters() {
            designs.iter().try_for_each(|design| design.check_factors(clusters))?;
        }
        check_parameters(
            designs.iter().map(|design| design.width()).sum(),
            super::MAX_FIRST_ORDER_PARAMETERS,
        )?;
        let columns = Vec::from_iter([response].into_iter().chain(data.further_columns.iter().copied()));
        let support = check_response(model, name, &columns, weights)?;

        let mean_trials = if model.traits().has_trials {
            summarise(&of_each_row(&columns, weights, &|count, y, out| model.trials(count, y, out)), weights)
                .0
                / n as f64
        } else {
            1.0
        };
        let mut links = of_each_row(&columns, weights, &|count, y, out| model.links(count, y, out));
        let centre = summarise(&links, weights).0 / n as f64;
        if let Some(offset) = offset {
            check_length("the offset", offset.len(), response.len())?;
            check_finite("`offset`", offset)?;
            links.iter_mut().zip(offset).for_each(|(link, offset)| *link -= offset);
        }
        let (first, projection) = Basis::with_projection(designs[0], weights, ("link", links))?;
        // Fourth derivatives in a location grow as the fourth power of its scale.
        if projection.spread > 0.0 && !(1e-60..1e60).contains(&projection.spread) {
            return Err(Error::Overflow { what: format!("a power of the residuals of `{name}`") });
        }
        let spread = projection.spread;
        let mut others = model.start(centre, spread);
        others.resize(designs.len() - 1, 0.0);

        let (response, offset, removed, mut start) = if model.traits().is_location {
            let remainder = projection.remainder.into_values();
            (Cow::Owned(remainder), None, projection.removed, projection.coefficients)
        } else {
            let start = first.start_from(projection);
            (Cow::Borrowed(response), offset, vec![0.0; designs[0].width()], start)
        };
        let (mut starts, mut bases) = (vec![0, first.width()], vec![first]);
        for (design, &value) in designs[1..].iter().zip(&others) {
            let (basis, ones) = if design.is_constant() {
                (Basis::new(design, weights)?, vec![1.0])
            } else {
                let (basis, projection) =
                    Basis::with_projection(design, weights, ("start", vec![1.0; response.len()]))?;
                let ones = basis.start_from(projection);
                (basis, ones)
            };
            start.extend(ones.iter().map(|coefficient| coefficient * value));
            starts.push(start.len());
            bases.push(basis);
        }
        check_parameters(start.len(), limit)?;
        units.allow(start.len())?;
        if others.iter().any(|value| value.is_infinite()) {
            return Err(LikelihoodError::ExactFit { response: name.into() }.into());
        }
        let has_one_basis = designs.iter().all(|&design| std::ptr::eq(design, designs[0]));
        let (further_columns, size) = (&data.further_columns[..], n as f64);
        let sample = Self {
            model,
            support,
            response,
            further_columns,
            spread,
            mean_trials,
            has_one_basis,
            removed,
            offset,
            units,
            weights,
            size,
            designs,
            bases,
            starts,
        };
        Ok((sample, start))
    }

    /// The change in a predictor that counts as moderate. Only the location of a continuous response
    /// has a scale that the data decide.
    pub fn unit(&self, predictor: usize) -> f64 {
        let is_discrete = matches!(self.support, Support::Finite(_) | Support::Counts);
        if predictor == 0 && !is_discrete && self.spread > 0.0 { self.spread } else { 1.0 }
    }

    pub fn parameters(&self) -> usize {
        self.starts[self.bases.len()]
    }

    /// Whether every row has the same predictors.
    pub fn is_constant(&self) -> bool {
        self.offset.is_none() && self.designs.iter().all(|design| design.is_constant())
    }

    /// The parameters that are one predictor's coefficients.
    pub fn span(&self, predictor: usize) -> Range<usize> {
        self.starts[predictor]..self.starts[predictor + 1]
    }

    /// Each pair a ≥ b of predictors.
    pub fn pairs(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        tuples(self.bases.len())
    }

    /// The number of entries in a row that may be other than zero.
    pub fn entries(&self) -> usize {
        self.bases.iter().map(|basis| basis.matrix.entries()).sum()
    }

    /// A pass over the block's choice of rows that does about one Gram matrix's work.
    pub fn pass(&self, block: &Block) -> Pass {
        match block.selection.rows.len() {
            0 => Pass { rows: self.response.len(), work: 50 + self.entries().pow(2) / 2 },
            rows => Pass { rows, work: 0 },
        }
    }

    /// Calls `visit` on each block in turn, on this thread, with its predictors at `theta`.
    pub fn for_each_block(&self, block: &mut Block, theta: &[f64], visit: &mut dyn FnMut(&mut Block)) {
        for rows in Pass::blocks(0..self.pass(block).rows) {
            block.load(self, rows, theta);
            visit(block);
        }
    }
}

/// Gives the model's support, if it is sound and the response suits the model.
fn check_response(
    model: &dyn RowModel,
    name: &str,
    columns: &[&[f64]],
    weights: Option<&[f64]>,
) -> Result<Support, Error> {
    let (traits, support, rows) = (model.traits(), model.support(), columns[0].len());
    check_length("the list of the response's columns", columns.len(), traits.columns)?;
    columns.iter().try_for_each(|column| check_length("a column of the response", column.len(), rows))?;
    if let Support::Interval(low, high) | Support::Mixed { low, high, .. } = support {
        let requirement = "above the lower bound";
        (low < high).ok_or(Error::InvalidOption {
            name: "the response's upper bound",
            value: high,
            requirement,
        })?;
    }
    if !traits.has_check {
        support.clone().check(traits.name, name, columns[0].iter().copied(), weights)?;
        return Ok(support);
    }
    for row in (0..rows).filter(|&row| weights.is_none_or(|weights| weights[row] > 0.0)) {
        model.check(columns, row).map_err(|requirement| LikelihoodError::InvalidResponse {
            model: traits.name.into(),
            response: name.into(),
            row,
            values: columns.iter().map(|column| column[row]).collect(),
            requirement,
        })?;
    }
    Ok(support)
}

/// A function of each row's response, or 0 for a row with no weight.
fn of_each_row(
    columns: &[&[f64]],
    weights: Option<&[f64]>,
    function: &dyn Fn(usize, &[Lane], &mut Lane),
) -> Vec<f64> {
    let (mut values, mut response, mut out) =
        (Vec::with_capacity(columns[0].len()), Lanes::new(columns.len()), [0.0; BLOCK]);
    for rows in Pass::blocks(0..columns[0].len()) {
        response
            .iter_mut()
            .zip(columns)
            .for_each(|(lane, column)| lane[..rows.len()].copy_from_slice(&column[rows.clone()]));
        function(rows.len(), &response, &mut out);
        values.extend_from_slice(&out[..rows.len()]);
    }
    let unweighted = values.iter_mut().zip(weights.unwrap_or_default()).filter(|(_, weight)| **weight == 0.0);
    unweighted.for_each(|(value, _)| *value = 0.0);
    values
}

/// The rows of a resample. If there are none, the rows are the data's own.
#[derive(Clone, Default)]
pub(super) struct Selection {
    rows: Vec<u32>,
    /// The number of units, if the rows count as they do within their units. Otherwise they count once each.
    units: Option<usize>,
}

impl Selection {
    /// The rows of the data at some positions.
    pub fn rows(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        range.map(|index| self.rows.get(index).map_or(index, |&row| row as usize))
    }
}

/// A block of rows with everything computed on it. Its buffers serve every pass.
#[derive(Clone)]
#[repr(C, align(64))]
pub(super) struct Block {
    offset: Lane,
    /// Each row's share of the sample: its weight over the sum of all weights.
    pub share: Lane,
    /// The factor by which a row's unit multiplies its log-likelihood. It is 0 in a cluster, whose score is
    /// summed elsewhere.
    pub scale: Lane,
    /// 1 for a row with any weight, and otherwise 0.
    pub presence: Lane,
    /// How much a row counts in the loss, beside its share: its trials over their mean, or its presence.
    pub loss_weight: Lane,
    /// A lane for each column.
    pub response: Lanes,
    pub selection: Selection,
    pub range: Range<usize>,
    /// Whether `derivatives` still holds all of them, at the estimate.
    pub is_at_estimate: bool,
    /// The number of rows, rounded up to whole vectors.
    pub count: usize,
    pub features: Vec<Features>,
    pub predictors: Lanes,
    /// The log-likelihood and its derivatives in the predictors.
    pub derivatives: Derivatives,
    /// Expectations under the model.
    pub expected: Expected,
    pub spare: Lanes,
    pub scratch: Scratch,
}

/// The block's rows with every output multiplied by one of its lanes. A macro, so that the other
/// lanes can still be borrowed.
macro_rules! rows_times {
    ($block:ident.$factor:ident) => {
        $crate::models::regression::model::RowLanes {
            count: $block.count,
            response: &$block.response,
            predictors: &$block.predictors,
            factor: &$block.$factor,
        }
    };
}
pub(super) use rows_times;

impl Block {
    pub fn new(sample: &Prepared<'_>) -> Box<Self> {
        let k = sample.bases.len();
        Box::new(Self {
            selection: Selection::default(),
            range: 0..0,
            is_at_estimate: false,
            count: 0,
            response: Lanes::new(sample.model.traits().columns),
            loss_weight: [0.0; BLOCK],
            offset: [0.0; BLOCK],
            share: [0.0; BLOCK],
            scale: [f64::from(sample.units.clusters().is_none()); BLOCK],
            presence: [0.0; BLOCK],
            features: sample.bases.iter().map(|basis| Features::new(&basis.matrix)).collect(),
            predictors: Lanes::new(k),
            derivatives: Derivatives::new(k),
            expected: Expected::new(k),
            spare: Lanes::default(),
            scratch: Scratch::default(),
        })
    }

    /// The list of rows to use from now on, which make up so many `units` or else count once each.
    pub fn select(&mut self, units: Option<usize>) -> &mut Vec<u32> {
        (self.range, self.selection.units) = (0..0, units);
        &mut self.selection.rows
    }

    /// Reads the rows, unless they are the ones held already, and forms their predictors.
    pub fn load(&mut self, sample: &Prepared<'_>, range: Range<usize>, theta: &[f64]) {
        self.is_at_estimate = false;
        if range != self.range {
            self.read(sample, range);
        }
        for (a, (predictor, features)) in self.predictors.iter_mut().zip(&self.features).enumerate() {
            match sample.offset {
                Some(_) if a == 0 => predictor.copy_from_slice(&self.offset),
                _ => predictor[..self.count].fill(0.0),
            }
            features.add_prediction(&theta[sample.span(a)], predictor);
        }
    }

    fn read(&mut self, sample: &Prepared<'_>, range: Range<usize>) {
        let scales = sample.units.grouping.map(|grouping| grouping.scales());
        let (rows, weights, size) = match (&self.selection.rows[..], self.selection.units) {
            ([], _) => (Picked::Run(range.clone()), sample.weights, sample.size),
            (listed, None) => (Picked::Listed(&listed[range.clone()]), None, listed.len() as f64),
            (listed, Some(units)) => (Picked::Listed(&listed[range.clone()]), scales, units as f64),
        };
        (self.range, self.count) = (range, rows.padded());
        for (column, lane) in
            [&sample.response[..]].iter().chain(sample.further_columns).zip(self.response.iter_mut())
        {
            rows.gather(column, lane, |value| value);
        }
        rows.gather_if_given(sample.offset, &mut self.offset);
        rows.gather_if_given(scales.filter(|_| sample.units.clusters().is_none()), &mut self.scale);
        self.share.fill(0.0);
        self.share[..rows.len()].fill(size.recip());
        rows.multiply(weights, &mut self.share);
        for_rows!(row in self.count, presence = &mut self.presence, share = &self.share => {
            presence[row] = f64::from(share[row] > 0.0);
        });
        if sample.model.traits().has_trials {
            sample.model.trials(self.count, &self.response, &mut self.loss_weight);
            for (weight, &presence) in self.loss_weight.iter_mut().zip(&self.presence) {
                *weight = if presence > 0.0 { *weight / sample.mean_trials } else { 0.0 };
            }
        } else {
            self.loss_weight = self.presence;
        }
        for (features, basis) in self.features.iter_mut().zip(&sample.bases) {
            features.load(&basis.matrix, &rows);
        }
    }

    /// Adds the sum over the rows of `weight` times the outer product of two predictors' features to
    /// their block of a row-major matrix of all parameters.
    pub fn add_products(
        (features, scratch): (&[Features], &mut Scratch),
        sample: &Prepared<'_>,
        [a, b]: [usize; 2],
        weight: &Lane,
        matrix: &mut [f64],
    ) {
        let p = sample.parameters();
        features[a].add_products(
            &features[b],
            weight,
            &mut scratch.products,
            &mut matrix[sample.starts[a] * p + sample.starts[b]..],
            p,
        );
    }

    pub fn total(&self, lane: &Lane) -> f64 {
        crate::kernels::dot(self.count, [lane])
    }
}
