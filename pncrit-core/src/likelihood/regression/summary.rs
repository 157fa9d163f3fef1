//! The estimates in the user's own columns, and what the reader should be warned of.

use nalgebra::{DMatrix, DVector};

use super::first_order::FittedRegression;
use super::sample::{Block, Prepared};
use super::separation::{Culprits, weights_of_staying_rows};
use crate::fitting::passes::{BLOCK, for_rows};
use crate::likelihood::error::{count, quote_all};
use crate::likelihood::sandwich::Sandwich;
use crate::report::Parameter;

/// The names of one predictor's coefficients, aliased ones included.
pub(super) fn names(sample: &Prepared<'_>, predictor: usize) -> Vec<String> {
    let design = sample.designs[predictor];
    if predictor == 0 {
        return design.names().map(String::from).collect();
    }
    let name = sample.model.name_of(predictor);
    if design.is_constant() {
        vec![name]
    } else {
        design.names().map(|column| format!("{name}: {column}")).collect()
    }
}

impl FittedRegression<'_> {
    pub fn parameters(&self, sandwich: &Sandwich) -> Vec<Parameter> {
        let sample = &self.sample;
        let mut parameters = Vec::with_capacity(self.theta.len());
        for (a, basis) in sample.bases.iter().enumerate() {
            let span = sample.span(a);
            let mut estimates = DVector::from(basis.design_coefficients(&self.theta[span.clone()]));
            let mut map = basis.to_design.clone();
            if a == 0 {
                estimates
                    .iter_mut()
                    .zip(&sample.removed)
                    .for_each(|(estimate, removed)| *estimate += removed);
            }
            if let Some(uncentre) = &basis.to_uncentred {
                (estimates, map) = (uncentre * estimates, uncentre * map);
            }
            // Rows are scaled to 1, since a variance leaves the range of numbers long before its root.
            let sizes: Vec<f64> = map.row_iter().map(|row| row.amax()).collect();
            map.row_iter_mut()
                .zip(&sizes)
                .filter(|(_, size)| **size > 0.0)
                .for_each(|(mut row, &size)| row /= size);
            let spread = &map * sandwich.covariance.view((span.start, span.start), (span.len(), span.len()));
            for (j, name) in names(sample, a).into_iter().enumerate().filter(|&(j, _)| sizes[j] > 0.0) {
                let variance = spread.row(j).dot(&map.row(j)).max(0.0) / sample.size;
                parameters.push(Parameter {
                    name,
                    estimate: estimates[j],
                    robust_se: sizes[j] * variance.sqrt(),
                });
            }
        }
        parameters
    }

    pub fn warnings(&self, block: &mut Block, sandwich: &Sandwich) -> Vec<String> {
        let mut aliased = Vec::new();
        for (a, basis) in self.sample.bases.iter().enumerate().filter(|(_, basis)| !basis.aliased.is_empty())
        {
            let names = names(&self.sample, a);
            aliased.extend(basis.aliased.iter().map(|&j| names[j].clone()));
        }
        let aliased = (!aliased.is_empty()).then(|| {
            format!(
                "Left out of p as constant or collinear with earlier columns: {}. The model is the same.",
                quote_all(&aliased)
            )
        });
        let exact = self.fitted_exactly(block, sandwich).map(|Culprits { terms, levels, rows, .. }| {
            format!(
                "Leverage is 1 in {}, because of {}{}. The model fits such a row exactly, whatever its response, \
                 so the risk is understated.",
                count(rows, "row"),
                quote_all(&terms),
                if levels.is_empty() { String::new() } else { format!(" (alone in {})", quote_all(&levels)) },
            )
        });
        aliased.into_iter().chain(exact).collect()
    }

    /// The terms behind rows with leverage 1. Such a row's score vanishes, so only rows with no
    /// score need their leverage computed.
    fn fitted_exactly(&self, block: &mut Block, sandwich: &Sandwich) -> Option<Culprits> {
        let (sample, width, k) = (&self.sample, self.sample.starts[1], self.sample.bases.len());
        let inverse = std::sync::LazyLock::new(|| {
            let information = sandwich.observed.view((0, 0), (width, width)).into_owned();
            information.cholesky().map_or_else(|| DMatrix::zeros(width, width), |factor| factor.inverse())
        });
        // A combination of those rows' directions, in which each of them moves by between 1 and 2.
        let mut pull = DVector::zeros(width);
        sample.pass(block).sum(block, pull.as_mut_slice(), &mut [], &|block, rows, pull, _| {
            self.load_second_order(block, rows);
            let (score, curvature) = (&block.derivatives[1], &block.derivatives[1 + k]);
            let (mut weight, mut form) = ([0.0; BLOCK], [0.0; BLOCK]);
            for_rows!(r in block.count, weight = &mut weight, share = &block.share => {
                weight[r] = if score[r] * score[r] < -1e-14 * curvature[r] { -curvature[r] * share[r] } else { 0.0 };
            });
            if block.total(&weight) > 0.0 {
                block.features[0].form(&block.features[0], inverse.as_slice(), width, &mut block.scratch, &mut form);
                for (r, row) in block.range.clone().enumerate() {
                    let size = 1.0 + (row as f64 * std::f64::consts::SQRT_2).fract();
                    weight[r] *= if weight[r] * form[r] > 1.0 - 1e-8 { size } else { 0.0 };
                }
                block.features[0].add_sum(&weight, pull);
            }
        });
        pull.iter().any(|&part| part != 0.0).then(|| {
            let mut direction: Vec<f64> = (&*inverse * pull).data.into();
            direction.resize(self.theta.len(), 0.0);
            Culprits::new(sample, &direction, &weights_of_staying_rows(sample, block, &direction, 0.5))
        })
    }
}
