//! Refitting a regression to resamples of its rows.

use super::expectation::Needed;
use super::first_order::FittedRegression;
use super::fit::MeanLikelihood;
use super::integrand::LogRatio;
use super::integrator::Integrator;
use super::model::RowLanes;
use super::sample::{Block, rows_times};
use crate::fit::refit::{LossRows, Population, Refit, Refitter, Resample};
use crate::fit::sandwich::Sandwich;
use crate::numerics::newton::{Newton, Objective, Taylor};
use crate::numerics::passes::{BLOCK, Pass, for_rows};
use crate::numerics::random::{Random, RowSampler};
use crate::numerics::support::Support;

pub(super) struct Resampling<'a> {
    fitted: &'a FittedRegression<'a>,
    sandwich: &'a Sandwich,
}

impl<'a> Resampling<'a> {
    pub fn new(fitted: &'a FittedRegression<'a>, sandwich: &'a Sandwich) -> Self {
        Self { fitted, sandwich }
    }

    /// About how many log-likelihoods the divergence at one row costs.
    fn evaluations(&self) -> usize {
        let sample = &self.fitted.sample;
        match &sample.support {
            _ if sample.model.traits().has_shortcut() => sample.bases.len().div_ceil(2),
            Support::Finite(outcomes) => 4 * outcomes.len(),
            _ => 200,
        }
    }

    /// The most rows over which it is summed in full. Beyond that a sample of rows corrects its quadratic part.
    fn affordable(&self) -> usize {
        (2000 / self.evaluations()).max(32)
    }
}

impl Population for Resampling<'_> {
    fn refit(&self, loss_rows: usize) -> Box<dyn Refit + '_> {
        let (FittedRegression { sample, theta, expectations }, sandwich) = (self.fitted, self.sandwich);
        let affordable = loss_rows.min(self.affordable());
        let loss_rows = match sample.is_constant() {
            true => LossRows::One,
            false => LossRows::among(sample.response.len(), affordable, &sandwich.expected),
        };
        let integrator = (!sample.model.traits().has_shortcut())
            .then(|| Integrator::new(sample.model, &expectations.landmarks));
        let rows = Rows { population: self.fitted, block: Block::new(sample), drawn: Vec::new(), integrator };
        Box::new(Refitter::new(rows, theta, &sandwich.score_weight, loss_rows))
    }

    fn cost(&self, n: usize) -> f64 {
        let n = n * self.fitted.sample.units.rows_in_unit();
        let (entries, p, k) =
            (self.fitted.sample.entries(), self.fitted.theta.len(), self.fitted.sample.bases.len());
        let integrals = if self.fitted.sample.model.traits().has_shortcut() {
            0
        } else {
            20 * self.evaluations() * self.affordable()
        };
        // About six steps, each of which reads the rows and factorises the information.
        (n * (30 * k + 6 * entries + entries * entries / 4) + p.pow(3) / 2 + 4000 + integrals) as f64
    }

    fn blame(&self, change: &[f64]) -> Option<String> {
        let sample = &self.fitted.sample;
        (0..sample.bases.len()).find_map(|a| {
            let &column = sample.bases[a].involved(&change[sample.span(a)]).first()?;
            sample.designs[a].labels().nth(column).map(|(term, _)| term.into())
        })
    }
}

/// Some rows of the population.
struct Rows<'a> {
    population: &'a FittedRegression<'a>,
    block: Box<Block>,
    /// The units of a resample, where they are not plain rows.
    drawn: Vec<u32>,
    /// For a model whose divergence has no closed form.
    integrator: Option<Integrator<'a>>,
}

impl Rows<'_> {
    fn likelihood(&mut self) -> impl Objective {
        MeanLikelihood {
            sample: &self.population.sample,
            block: &mut self.block,
            explains: false,
            separation: None,
            boundary: None,
        }
    }
}

impl Objective for Rows<'_> {
    fn evaluate(&mut self, theta: &[f64], out: &mut Taylor) {
        self.likelihood().evaluate(theta, out);
    }

    fn recedes(&mut self, theta: &[f64], step: &[f64]) -> bool {
        self.likelihood().recedes(theta, step)
    }
}

impl Resample for Rows<'_> {
    fn draw(&mut self, sampler: &RowSampler, count: usize, random: &mut Random) {
        let units = self.population.sample.units;
        if units.grouping.is_none() {
            return self.draw_rows(sampler, count, random);
        }
        sampler.draw(count, random, &mut self.drawn);
        units.list_rows(&self.drawn, self.block.select(Some(count)));
    }

    fn draw_rows(&mut self, sampler: &RowSampler, count: usize, random: &mut Random) {
        sampler.draw(count, random, self.block.select(None));
    }

    fn divergence(&mut self, _: &Newton, error: &[f64], less_quadratic: bool) -> f64 {
        let FittedRegression { sample, theta: best, expectations } = self.population;
        let (k, block) = (sample.bases.len(), &mut *self.block);
        let mut total = 0.0;
        for range in Pass::blocks(0..sample.pass(block).rows) {
            if less_quadratic && sample.model.traits().is_canonical {
                self.population.load_second_order(block, range);
            } else {
                block.load(sample, range, best);
            }
            if less_quadratic {
                expectations.load(sample.model, block, Needed::Information);
            }
            let (changes, ends) = block.spare.resize(3 * k).split_at_mut(k);
            let [at_best, at_estimate] = expectations.direction.ends(0, k);
            for a in 0..k {
                changes[a].fill(0.0);
                block.features[a].add_prediction(&error[sample.span(a)], &mut changes[a]);
                let (at, change) = (&block.predictors[a], &changes[a]);
                ends[at_best + a][..block.count].copy_from_slice(&at[..block.count]);
                for_rows!(r in block.count, moved = &mut ends[at_estimate + a] => moved[r] = at[r] + change[r]);
            }
            let (mut weight, mut terms) = (block.share, [0.0; BLOCK]);
            for_rows!(r in block.count, weight = &mut weight, of_loss = &block.loss_weight => weight[r] *= of_loss[r]);
            let rows = RowLanes { predictors: ends, factor: &weight, ..rows_times!(block.share) };
            match &mut self.integrator {
                None => sample.model.divergence(
                    RowLanes { predictors: &ends[..k], ..rows },
                    &ends[k..],
                    &mut terms,
                ),
                Some(integrator) => {
                    if integrator
                        .means(&LogRatio(sample.model), rows, std::slice::from_mut(&mut terms))
                        .is_err()
                    {
                        return f64::NAN;
                    }
                }
            }
            for [a, b] in sample.pairs().filter(|_| less_quadratic) {
                let (half, information) =
                    (if a == b { 0.5 } else { 1.0 }, block.expected.information([a, b]));
                let (first, second) = (&changes[a], &changes[b]);
                for_rows!(r in block.count, terms = &mut terms, share = &block.share => {
                    terms[r] -= half * share[r] * information[r] * first[r] * second[r];
                });
            }
            total += block.total(&terms);
        }
        total
    }
}
