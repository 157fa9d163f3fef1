//! c2 of a fitted regression: its rows, in the whitened frame, for Theorem 1.

use std::sync::{Mutex, PoisonError};

use super::first_order::FittedRegression;
use super::sample::Block;
use crate::calculus::derivatives_below;
use crate::fit::sandwich::Sandwich;
use crate::formulas::Frame;
use crate::formulas::theorem1::terms::{self, canonical, regression, sparse};
use crate::numerics::passes::{BLOCK, Lane, Pass};
use crate::tensor::{RowBlock, Rows, Symmetry, Tensor, TensorError, Workspace};

#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Canonical,
    Regression,
    Sparse,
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
        let (sample, p, k) = (&self.sample, self.theta.len(), self.sample.bases.len());
        let frame = Frame::new(&sandwich.observed, &sandwich.scores)?;
        let binding = match k {
            _ if 3 * sample.entries() < p => Binding::Sparse,
            1 if sample.model.traits().is_canonical => Binding::Canonical,
            _ => Binding::Regression,
        };
        let cubic =
            (binding == Binding::Sparse).then(|| self.sparse_cubic(&mut block, &frame)).transpose()?;

        let (axes, others) = (frame.directions().transpose(), p - sample.starts[1]);
        let blocks = Mutex::new(vec![block]);
        let fill = |out: RowBlock<'_, '_, f64>| {
            let spare = || blocks.lock().unwrap_or_else(PoisonError::into_inner);
            let block = spare().pop();
            let mut block = block.unwrap_or_else(|| Block::new(sample));
            self.fill(&mut block, binding, axes.as_slice(), out);
            spare().push(block);
        };
        let (count, variances) = (sample.response.len(), frame.variances());
        if binding == Binding::Canonical {
            let data = &Rows::generated(count, &[&[], &[p], &[], &[], &[], &[]], &fill);
            let [third, fourth] = self.expectations.direction.multiples();
            return Ok(
                terms::canonical(workspace, canonical::Inputs { G: variances, third, fourth, data })?.c2
            );
        }

        let information = &frame.express(&sandwich.expected)?;
        let first = &Tensor::from_fn(&[k], Symmetry::NONE, |index| f64::from(index[0] == 0))?;
        let other_axes =
            &Tensor::from_packed(&[others, p], Symmetry::NONE, &axes.as_slice()[(p - others) * p..])?;
        let sizes: [&[usize]; 9] =
            [&[], &[p], &[k, others], &[k], &[k; 2], &[k; 3], &[k; 4], &[k; 4], &[k; 3]];
        let outputs = match &cubic {
            None => {
                let data = &Rows::generated(count, &sizes, &fill);
                terms::regression(
                    workspace,
                    regression::Inputs { G: variances, Gs: information, first, W: other_axes, data },
                )
            }
            Some([l3, l21, l111, t3]) => {
                let data = &Rows::generated(count, &sizes[..8], &fill);
                let inputs = sparse::Inputs {
                    G: variances,
                    Gs: information,
                    L3: l3,
                    L21: l21,
                    L111: l111,
                    T3: t3,
                    first,
                    W: other_axes,
                    data,
                };
                terms::sparse(workspace, inputs)
            }
        };
        Ok(outputs?.c2)
    }

    /// Writes the tensors of some rows, in the order in which the binding declares them. `axes` has a
    /// row for each parameter.
    fn fill(&self, block: &mut Block, binding: Binding, axes: &[f64], out: RowBlock<'_, '_, f64>) {
        let (sample, p, k) = (&self.sample, self.theta.len(), self.sample.bases.len());
        for rows in Pass::blocks(out.rows.clone()) {
            let (start, length) = (rows.start - out.rows.start, rows.len());
            let mut lines = out.tensors.iter_mut().flat_map(|tensor| tensor.chunks_mut(out.stride));
            let mut write = |lanes: &[Lane]| {
                lanes
                    .iter()
                    .zip(&mut lines)
                    .for_each(|(lane, line)| line[start..][..length].copy_from_slice(&lane[..length]));
            };
            self.load(block, rows);
            write(&[block.share.map(|share| share * sample.response.len() as f64)]);
            block.features[0].transform(axes, p, &mut block.scratch.products, block.spare.resize(p));
            write(&block.spare);
            if binding != Binding::Canonical {
                for a in 0..k {
                    let others = block.spare.resize(p - sample.starts[1]);
                    others.fill([0.0; BLOCK]);
                    if a > 0 {
                        block.features[a].expand(&mut others[sample.starts[a] - sample.starts[1]..]);
                    }
                    write(others);
                }
            }
            write(&block.derivatives[1..]);
            if binding != Binding::Canonical {
                self.expectations.load_higher(sample.model, block);
                let (third, fourth) =
                    block.expected.split_at(derivatives_below(4, k) - derivatives_below(3, k));
                write(fourth);
                write(third);
            }
        }
    }
}
