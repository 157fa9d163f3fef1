//! An exponential family whose units are clusters or weighted rows.
//!
//! A unit with weight W and centred statistics that sum to y has ℓ = θ·y − W Ψ. Corollary 1 holds for the rows y
//! if W is always 1, and Theorem 1 adds what its spread brings.

use nalgebra::{DMatrix, DVector};

use super::observed::Evaluate;
use super::sample::BLOCK;
use crate::Error;
use crate::fit::{Contributions, Sample, Tally};
use crate::formulas::influence::of_rows;
use crate::formulas::theorem1::terms::{self, weighted_family};
use crate::formulas::{self, Divergence, Frame};
use crate::tensor::pass::Blocks;
use crate::tensor::{Rows, Tensor, Workspace};

/// The units as if they were rows.
pub(crate) struct UnitStatistics<'a> {
    sample: Sample<'a>,
    mean: Vec<f64>,
    /// A row for each unit: the mean of the statistics, plus its y.
    statistics: DMatrix<f64>,
    /// Each unit's W.
    weights: Vec<f64>,
}

impl<'a> UnitStatistics<'a> {
    /// There are none where the rows themselves are the units.
    pub fn new(sample: Sample<'a>, mean: &[f64], evaluate: &Evaluate<'_>) -> Result<Option<Self>, Error> {
        let Some(grouping) = sample.grouping else { return Ok(None) };
        sample.allow_scores(mean.len())?;
        let (units, scales) = (sample.distinct(), grouping.scales());
        let (mut statistics, mut columns) =
            (DMatrix::zeros(units, mean.len()), vec![0.0; BLOCK * mean.len()]);
        for block in Blocks::new(0..sample.rows, BLOCK) {
            evaluate(block.clone(), &mut columns, BLOCK)?;
            for ((sums, column), mean) in
                statistics.as_mut_slice().chunks_mut(units).zip(columns.chunks(BLOCK)).zip(mean)
            {
                for (row, value) in block.clone().zip(column) {
                    sums[sample.unit_of(row)] += scales[row] * (value - mean);
                }
            }
        }
        statistics.column_iter_mut().zip(mean).for_each(|(mut column, &mean)| column.add_scalar_mut(mean));
        Ok(Some(Self { sample, mean: mean.into(), statistics, weights: sample.unit_sums(|_| 1.0) }))
    }

    /// The data of Corollary 1.
    pub fn rows(&self) -> formulas::Sample<'_> {
        formulas::Sample::from_matrix(&self.statistics).weighted_by(self.sample.copies())
    }

    /// What the units' unequal weights add to c2, and what each unit contributes to c1. `third` is Ψ‴ and
    /// `drift` the gradient of c1, both in the frame to which `axes` lead.
    pub fn complete(
        &self,
        workspace: &mut Workspace,
        (frame, axes): (&Frame, &DMatrix<f64>),
        [third, drift]: [&Tensor; 2],
        divergence: Divergence,
    ) -> Result<(f64, Contributions), Error> {
        let (units, p, variances) = (self.weights.len(), self.mean.len(), frame.variances());
        let scores = self.statistics.map_with_location(|_, j, value| value - self.mean[j]) * axes;
        let frequencies = Vec::from_fn(units, |unit| self.sample.probability(unit) * units as f64);

        let mut c2 = |weights: &[f64]| {
            let data = &Rows::new(units).matrix(&scores).scalars(&frequencies).scalars(weights);
            let [multiple, _] = divergence.multiples();
            let inputs = weighted_family::Inputs { G: variances, K3s: third, third: multiple, data };
            terms::weighted_family(workspace, inputs).map(|terms| terms.c2)
        };
        let excess = c2(&self.weights)? - c2(&vec![1.0; units])?;

        // The estimate moves a unit's score by its weight, and with it G.
        let pulls = DVector::from_fn(units, |unit, _| self.sample.probability(unit) * self.weights[unit]);
        let drift = DVector::from_row_slice(drift.packed()) - scores.tr_mul(&pulls);
        let (drift, theta) = (&Tensor::from_vector(drift.as_slice())?, &Tensor::from_vector(&vec![0.0; p])?);
        let data = &Rows::new(units).matrix(&scores).scalars(&frequencies);
        let found = of_rows(workspace, of_rows::Inputs { G: variances, drift, theta, data })?;
        let c1 = 0.5 * variances.packed().iter().sum::<f64>();
        // A unit's weight counts in the information, and in the denominator of Gs.
        let influence = |unit: usize| found.influence.packed()[unit] - 2.0 * c1 * (self.weights[unit] - 1.0);
        let (influences, leverages) =
            (Vec::from_fn(units, influence), Vec::from_fn(units, |unit| p as f64 * self.weights[unit]));
        Ok((excess, Tally::all(self.sample, c1, p, [found.share.packed(), &influences, &leverages])))
    }
}
