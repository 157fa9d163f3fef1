//! c2 of a fitted regression: its rows, in the whitened frame, for Theorem 1.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::cubic::Cubic;
use super::derivatives::Part;
use super::expectation::Needed;
use super::first_order::FittedRegression;
use super::sample::Block;
use crate::fit::sandwich::Sandwich;
use crate::formulas::Frame;
use crate::formulas::theorem1::terms::{self, canonical, clustered, regression, sparse};
use crate::numerics::passes::{BLOCK, Lane, Pass};
use crate::tensor::{Lines, Rows, Symmetry, Tensor, TensorError, Workspace};

/// The tensors that Theorem 1's bindings declare for each row. Each binding takes those that it needs.
struct RowTensors<'a> {
    frequency: Lines<'a>,
    z: Lines<'a>,
    /// Of orders 1 to 4.
    derivatives: [Lines<'a>; 4],
    rest: Option<Lines<'a>>,
    t3: Option<Lines<'a>>,
    t4: Option<Lines<'a>>,
}

/// A binding's block of rows as [`RowTensors`], given the optional ones that it has.
macro_rules! row_tensors {
    ($block:ident $(, $optional:ident)*) => {{
        let (frequency, z, derivatives) = ($block.frequency, $block.z, [$block.l1, $block.l2, $block.l3, $block.l4]);
        let common = RowTensors { frequency, z, derivatives, rest: None, t3: None, t4: None };
        #[allow(clippy::needless_update)]
        RowTensors { $($optional: Some($block.$optional),)* ..common }
    }};
}

impl FittedRegression<'_> {
    pub fn c2(&self, block: Box<Block>, sandwich: &Sandwich) -> Result<f64, TensorError> {
        Workspace::for_model(self.theta.len(), |workspace| self.evaluate(workspace, block, sandwich))
    }

    fn evaluate(
        &self,
        workspace: &mut Workspace,
        mut block: Box<Block>,
        sandwich: &Sandwich,
    ) -> Result<f64, TensorError> {
        let (sample, p, q) = (&self.sample, self.theta.len(), self.sample.bases.len());
        let frame = Frame::new(&sandwich.observed, &sandwich.scores)?;
        let clusters = sample.units.clusters();
        let cubic = (clusters.is_none() && (self.is_sparse() || self.shares_products()))
            .then(|| self.cubic(&mut block, &frame))
            .transpose()?;

        let (axes, blocks) = (frame.directions().transpose(), Mutex::new(vec![block]));
        let fill = |rows: Range<usize>, out: RowTensors<'_>| {
            let spare = || blocks.lock().unwrap_or_else(PoisonError::into_inner);
            let block = spare().pop();
            let mut block = block.unwrap_or_else(|| Block::new(sample));
            self.fill(&mut block, axes.as_slice(), rows, out);
            spare().push(block);
        };
        let (count, variances) = (sample.response.len(), frame.variances());
        if cubic.is_none() && clusters.is_none() && q == 1 && sample.model.traits().is_canonical {
            let source =
                canonical::data::Sizes { p }.generated(count, |rows, out| fill(rows, row_tensors!(out)));
            let [third, fourth] = self.expectations.direction.multiples();
            let inputs = canonical::Inputs { G: variances, third, fourth, data: &source.rows() };
            return Ok(terms::canonical(workspace, inputs)?.c2);
        }

        let (information, m) = (&frame.express(&sandwich.expected)?, p - sample.starts[1]);
        let first = &Tensor::from_fn(&[q], Symmetry::NONE, |index| f64::from(index[0] == 0))?;
        let other_axes = &Tensor::from_packed(&[m, p], Symmetry::NONE, &axes.as_slice()[(p - m) * p..])?;
        if let Some(clusters) = clusters {
            let (count, sizes) = (clusters.order.len(), clustered::data::Sizes { p, q, m });
            let source = sizes.generated(count, |rows, out| fill(rows, row_tensors!(out, rest, t3, t4)));
            let inputs = clustered::Inputs {
                G: variances,
                Gs: information,
                first,
                W: other_axes,
                scale: sample.size / count as f64,
                data: &source.rows(),
                units: &Rows::groups(&clusters.ends),
            };
            return Ok(terms::clustered(workspace, inputs)?.c2);
        }
        let Some(Cubic { l3, l21, l111, t3 }) = &cubic else {
            let sizes = regression::data::Sizes { p, q, m };
            let source = sizes.generated(count, |rows, out| fill(rows, row_tensors!(out, rest, t3, t4)));
            let inputs = regression::Inputs {
                G: variances,
                Gs: information,
                first,
                W: other_axes,
                data: &source.rows(),
            };
            return Ok(terms::regression(workspace, inputs)?.c2);
        };
        let source = sparse::data::Sizes { p, q, m }
            .generated(count, |rows, out| fill(rows, row_tensors!(out, rest, t4)));
        let inputs = sparse::Inputs {
            G: variances,
            Gs: information,
            L3: l3,
            L21: l21,
            L111: l111,
            T3: t3,
            first,
            W: other_axes,
            data: &source.rows(),
        };
        Ok(terms::sparse(workspace, inputs)?.c2)
    }

    /// Writes the tensors of some rows, counted in the order of any clusters. `axes` has a row for each parameter.
    fn fill(&self, block: &mut Block, axes: &[f64], all_rows: Range<usize>, mut out: RowTensors<'_>) {
        let (sample, p) = (&self.sample, self.theta.len());
        for rows in Pass::blocks(all_rows.clone()) {
            let within = rows.start - all_rows.start..rows.end - all_rows.start;
            let write_from = |tensor: &mut Lines<'_>, first: usize, lanes: &[Lane]| {
                for (entry, lane) in (first..).zip(lanes) {
                    tensor.line(entry)[within.clone()].copy_from_slice(&lane[..within.len()]);
                }
            };
            let write = |tensor: &mut Lines<'_>, lanes: &[Lane]| write_from(tensor, 0, lanes);
            let count = match sample.units.clusters() {
                Some(clusters) => {
                    block
                        .select(Some(clusters.ends.len()))
                        .splice(.., clusters.order[rows.clone()].iter().copied());
                    self.load(block, 0..rows.len());
                    clusters.order.len()
                }
                None => {
                    self.load(block, rows.clone());
                    sample.response.len()
                }
            };
            let is_weighted = sample.units.grouping.is_some() && sample.units.clusters().is_none();
            let mut frequency = block.share;
            if is_weighted {
                frequency
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(share, row)| *share = sample.units.probability(row));
            }
            write(&mut out.frequency, &[frequency.map(|share| share * count as f64)]);
            block.features[0].transform(axes, p, &mut block.scratch.products, block.spare.resize(p));
            write(&mut out.z, &block.spare);
            for (order, tensor) in (1..).zip(&mut out.derivatives) {
                write(tensor, block.derivatives.of_order(order));
            }
            if let Some(rest) = &mut out.rest {
                rest.lines().for_each(|line| line[within.clone()].fill(0.0));
                let others = p - sample.starts[1];
                for (a, features) in block.features.iter().enumerate().skip(1) {
                    let columns = block.spare.resize(sample.span(a).len());
                    columns.fill([0.0; BLOCK]);
                    features.expand(columns);
                    write_from(rest, a * others + sample.starts[a] - sample.starts[1], columns);
                }
            }
            if out.t4.is_some() {
                self.expectations.load(sample.model, block, Needed::Higher);
            }
            for (tensor, part) in [(&mut out.t3, Part::Third), (&mut out.t4, Part::Fourth)] {
                tensor.iter_mut().for_each(|tensor| write(tensor, block.expected.part(part)));
            }
            if is_weighted {
                // A weighted row is a unit whose log-likelihood is a multiple of the row's.
                for line in out
                    .derivatives
                    .iter_mut()
                    .chain(&mut out.t3)
                    .chain(&mut out.t4)
                    .flat_map(|tensor| tensor.lines())
                {
                    line[within.clone()]
                        .iter_mut()
                        .zip(&block.scale)
                        .for_each(|(value, scale)| *value *= scale);
                }
            }
        }
    }
}
