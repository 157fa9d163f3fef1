//! What a regression needs only where its units are clusters: their scores, and their influence on c1.

use nalgebra::{DMatrix, DVectorView};

use super::design::{Columns, Design, Indicators};
use super::expectation::Needed;
use super::first_order::FittedRegression;
use super::sample::Block;
use crate::Error;
use crate::fit::sandwich::Sandwich;
use crate::fit::{Clusters, Contributions, RowTerms, Tally};
use crate::numerics::passes::{BLOCK, for_rows};

impl Design<'_> {
    /// Refuses a factor whose levels each lie within one cluster.
    pub(super) fn check_factors(&self, clusters: &Clusters) -> Result<(), Error> {
        for group in &self.groups {
            if let Columns::Indicators(Indicators { names, codes, .. }) = &group.columns {
                let level = |row: usize| (codes[row] as usize).min(names.len());
                clusters.check_factor(&group.term, names.len() + 1, level)?;
            }
        }
        Ok(())
    }
}

impl FittedRegression<'_> {
    /// A column for each cluster.
    pub fn cluster_scores(&self, block: &mut Block, clusters: &Clusters) -> Result<DMatrix<f64>, Error> {
        let (sample, p) = (&self.sample, self.theta.len());
        sample.units.allow_scores(p)?;
        let mut scores = DMatrix::zeros(p, clusters.ends.len());
        sample.pass(block).sum(block, scores.as_mut_slice(), &mut [], &|block, rows, scores, _| {
            self.load_second_order(block, rows.clone());
            for (a, features) in block.features.iter().enumerate() {
                let slopes = block.derivatives.of([a]);
                for (slot, row) in rows.clone().enumerate() {
                    let score = &mut scores[clusters.of_row[row] as usize * p + sample.starts[a]..];
                    let slope = sample.units.weight(row) * slopes[slot];
                    features.entries(slot).for_each(|(column, value)| score[column] += slope * value);
                }
            }
        });
        Ok(scores)
    }

    /// As [`Self::contributions`].
    pub fn cluster_contributions(
        &self,
        block: &mut Block,
        sandwich: &Sandwich,
        clusters: &Clusters,
    ) -> Contributions {
        let (sample, p, k) = (&self.sample, self.theta.len(), self.sample.bases.len());
        let images = &sandwich.score_weight * &sandwich.unit_scores;
        let mut sums = vec![0.0; p + RowTerms::LENGTH * clusters.ends.len()];
        let mut log_likelihoods = vec![0.0; sample.response.len()];
        sample.pass(block).sum(block, &mut sums, &mut log_likelihoods, &|block, rows, sums, values| {
            let (gradient, of_clusters) = sums.split_at_mut(p);
            self.load(block, rows.clone());
            self.expectations.load(sample.model, block, Needed::Slopes);
            self.direct_influence(block, sandwich);
            // The estimate moves a row's score, which meets that of its whole cluster in G.
            for (a, features) in block.features.iter().enumerate() {
                let mut pull = [0.0; BLOCK];
                for (slot, row) in rows.clone().enumerate() {
                    let image = &images.as_slice()[clusters.of_row[row] as usize * p + sample.starts[a]..];
                    pull[slot] = features.entries(slot).map(|(column, value)| image[column] * value).sum();
                }
                for (c, out) in block.spare[..k].iter_mut().enumerate() {
                    let (share, curvature, pull) = (&block.share, block.derivatives.of([a, c]), &pull);
                    for_rows!(r in block.count => out[r] += share[r] * curvature[r] * pull[r]);
                }
            }
            for (c, features) in block.features.iter().enumerate() {
                features.add_sum(&block.spare[c], &mut gradient[sample.span(c)]);
            }
            for (slot, row) in rows.clone().enumerate() {
                let [share, influence, leverage] = [k, k + 1, k + 2].map(|at| block.spare[at][slot]);
                RowTerms { share, influence, leverage }.add(sample.units, row, sandwich.c1, of_clusters);
            }
            values.copy_from_slice(&self.log_likelihoods(block)[..rows.len()]);
        });
        let sensitivity = &sandwich.inverse * DVectorView::<f64>::from(&sums[..p]);
        let scores = [&sandwich.unit_scores, &images];
        Tally::of_units(sample.units, sandwich.c1, scores, &sensitivity, &sums[p..], log_likelihoods)
    }
}
