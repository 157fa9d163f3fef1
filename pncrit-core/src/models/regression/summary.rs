//! The estimates in the user's own columns, and what the reader should be warned of.

use nalgebra::{DMatrix, DVector};

use super::design::Columns;
use super::first_order::FittedRegression;
use super::model::RowModel;
use super::sample::{Block, Prepared};
use super::separation::{Culprits, weights_of_staying_rows};
use crate::fit::sandwich::Sandwich;
use crate::fit::{Contributions, DeltaMethod};
use crate::models::error::{count, quote_all};
use crate::numerics::cholesky::Cholesky;
use crate::numerics::passes::{BLOCK, for_rows};

/// Whether a predictor's coefficients carry its name. Those of a mean need none.
pub(super) fn has_own_name(model: &dyn RowModel, predictor: usize) -> bool {
    predictor > 0 || (model.traits().shares_design && model.predictors() > 1)
}

/// The names of one predictor's coefficients, aliased ones included.
pub(super) fn names(sample: &Prepared<'_>, predictor: usize) -> Vec<String> {
    let design = sample.designs[predictor];
    if !has_own_name(sample.model, predictor) {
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
    /// The names and values of the estimates, and how they vary.
    pub fn parameters(&self, sandwich: &Sandwich) -> (Vec<(String, f64)>, DeltaMethod) {
        let (sample, p) = (&self.sample, self.theta.len());
        let (mut named, mut slopes) = (Vec::with_capacity(p), Vec::with_capacity(p * p));
        for (a, basis) in sample.bases.iter().enumerate() {
            let span = sample.span(a);
            let mut estimates = DVector::from(basis.design_coefficients(&self.theta[span.clone()]));
            if a == 0 {
                estimates
                    .iter_mut()
                    .zip(&sample.removed)
                    .for_each(|(estimate, removed)| *estimate += removed);
            }
            let uncentred = basis.to_uncentred.as_ref().map(|map| (map * &estimates, map * &basis.to_design));
            let (estimates, map) = uncentred.as_ref().map_or((&estimates, &basis.to_design), |(a, b)| (a, b));
            for (j, name) in
                names(sample, a).into_iter().enumerate().filter(|&(j, _)| map.row(j).amax() > 0.0)
            {
                named.push((name, estimates[j]));
                slopes.extend((0..p).map(|i| if span.contains(&i) { map[(j, i - span.start)] } else { 0.0 }));
            }
        }
        if sample.model.traits().has_thresholds {
            self.move_intercept_to_thresholds(&mut named, &mut slopes);
        }
        let slopes = DMatrix::from_row_slice(named.len(), p, &slopes);
        (named, DeltaMethod::new(slopes, sandwich.covariance.clone()))
    }

    /// The fit holds the first threshold at 0 and has an intercept. The report, like R's, does the reverse.
    fn move_intercept_to_thresholds(&self, named: &mut [(String, f64)], slopes: &mut [f64]) {
        let (sample, p) = (&self.sample, self.theta.len());
        let has_intercept =
            sample.designs[0].groups.first().is_some_and(|it| matches!(it.columns, Columns::Intercept));
        if !has_intercept || !sample.designs[1..].iter().all(|design| design.is_constant()) {
            return;
        }
        let first = named.len() - sample.bases.len();
        named[..=first].rotate_left(1);
        slopes[..(first + 1) * p].rotate_left(p);
        named[first] = (sample.model.name_of(0), -named[first].1);
        slopes[first * p..][..p].iter_mut().for_each(|slope| *slope = -*slope);
        for other in first + 1..named.len() {
            named[other].1 += named[first].1;
            (0..p).for_each(|i| slopes[other * p + i] += slopes[first * p + i]);
        }
    }

    pub fn warnings(
        &self,
        block: &mut Block,
        sandwich: &Sandwich,
        contributions: &Contributions,
    ) -> Vec<String> {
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
        // In all but a tiny sample, a row with leverage near 1 is among the heavy ones.
        let is_possible = self.sample.response.len() <= 20 * self.theta.len()
            || contributions.heavy.iter().any(|row| row.reach * row.probability > 0.25);
        let exact = is_possible.then(|| self.fitted_exactly(block, sandwich)).flatten().map(|Culprits { terms, levels, rows, .. }| {
            format!(
                "Leverage is 1 in {}, because of {}{}. The model fits such a row exactly, whatever its response, \
                 so the risk is understated.",
                count(rows, "row"),
                quote_all(&terms),
                if levels.is_empty() { String::new() } else { format!(" (alone in {})", quote_all(&levels)) },
            )
        });
        aliased.into_iter().chain(exact).chain(self.thin_factors()).collect()
    }

    /// A factor with few rows to a level, such as a patient's number, would usually gain levels with more rows.
    fn thin_factors(&self) -> Option<String> {
        const FEW_ROWS: usize = 8;
        const MANY_LEVELS: usize = 5;
        let groups = self.sample.designs.iter().flat_map(|design| &design.groups);
        let thin = groups.filter(|group| {
            (MANY_LEVELS..).contains(&(group.width() + 1))
                && self.sample.size * self.sample.units.unit_size() <= (FEW_ROWS * (group.width() + 1)) as f64
        });
        let terms: Vec<String> = thin.map(|group| group.term.to_string()).collect();
        (!terms.is_empty()).then(|| {
            format!(
                "There are only a few rows to a level of {}. The answer assumes that more rows would bring no new \
                 levels; if they would, each is one more parameter.",
                quote_all(&terms)
            )
        })
    }

    /// The terms behind rows with leverage 1. Such a row's score vanishes, so only rows with no
    /// score need their leverage computed.
    fn fitted_exactly(&self, block: &mut Block, sandwich: &Sandwich) -> Option<Culprits> {
        let (sample, width) = (&self.sample, self.sample.starts[1]);
        let inverse = std::sync::LazyLock::new(|| {
            let information = sandwich.observed.view((0, 0), (width, width)).into_owned();
            Cholesky::of(information.as_slice(), 0.0)
                .map_or_else(|_| DMatrix::zeros(width, width), |factor| factor.inverse())
        });
        // A combination of those rows' directions, in which each of them moves by between 1 and 2.
        let mut pull = DVector::zeros(width);
        sample.pass(block).sum(block, pull.as_mut_slice(), &mut [], &|block, rows, pull, _| {
            self.load_second_order(block, rows);
            let (score, curvature) = (block.derivatives.of([0]), block.derivatives.of([0, 0]));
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
            Culprits::new(sample, 0, &direction, &weights_of_staying_rows(sample, block, 0, &direction, 0.5))
        })
    }
}
