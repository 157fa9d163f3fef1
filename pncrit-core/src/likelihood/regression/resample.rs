//! Refitting a regression to resamples of its rows.

use nalgebra::DMatrix;

use super::first_order::FittedRegression;
use super::fit::MeanLikelihood;
use super::model::RowLanes;
use super::sample::{Block, rows_times};
use crate::expansion::Divergence;
use crate::fitting::passes::{BLOCK, Lane, Pass, for_rows};
use crate::fitting::random::{Random, RowSampler};
use crate::fitting::refit::{Outcome, Refit, Refitter};
use crate::kernels::inner;
use crate::likelihood::Support;
use crate::likelihood::quadrature::{LogRatio, Quadrature, landmarks};
use crate::likelihood::sandwich::Sandwich;

pub(super) struct Resampler<'a> {
    population: &'a FittedRegression<'a>,
    /// Gs.
    information: &'a DMatrix<f64>,
    refitter: Refitter<'a>,
    block: Box<Block>,
    /// The estimate less the population's.
    error: Vec<f64>,
    /// The most rows over which the divergence is summed in full.
    affordable: usize,
    integrator: Option<Integrator>,
}

struct Integrator {
    quadrature: Quadrature,
    support: Support,
    landmarks: Vec<f64>,
    predictors: [Vec<f64>; 2],
}

impl<'a> Resampler<'a> {
    pub fn new(population: &'a FittedRegression<'a>, sandwich: &'a Sandwich) -> Self {
        let sample = &population.sample;
        let integrator = (!sample.model.traits().has_shortcut()).then(|| Integrator {
            quadrature: Quadrature::default(),
            support: sample.model.support(),
            landmarks: landmarks(&sample.response),
            predictors: [(); 2].map(|()| vec![0.0; sample.bases.len()]),
        });
        Self {
            population,
            information: &sandwich.expected,
            refitter: Refitter::new(&population.theta, &sandwich.score_weight),
            block: Block::new(sample),
            error: population.theta.clone(),
            affordable: if integrator.is_some() { 32 } else { 2000 },
            integrator,
        }
    }

    /// The divergence is a mean over the population's predictors. Where there are too many, its
    /// quadratic part is still exact, and the small remainder is estimated from rows drawn afresh.
    fn divergence(&mut self, rows: &RowSampler, random: &mut Random) -> f64 {
        let FittedRegression { sample, theta: best, expectations } = self.population;
        let (k, block) = (sample.bases.len(), &mut *self.block);
        self.error
            .iter_mut()
            .zip(self.refitter.newton.theta.iter().zip(best))
            .for_each(|(error, (a, b))| *error = a - b);
        let is_constant = sample.is_constant();
        let is_sampled = !is_constant && sample.response.len() > self.affordable;
        rows.draw(
            if is_sampled { self.affordable / 2 } else { usize::from(is_constant) },
            random,
            block.select(),
        );
        let mut total = 0.0;
        for range in Pass::blocks(0..sample.pass(block).rows) {
            if is_sampled {
                self.population.load(block, range);
                expectations.load_information(sample.model, block);
            } else {
                block.load(sample, range, best);
            }
            let (changes, moved) = block.spare.resize(2 * k).split_at_mut(k);
            for a in 0..k {
                changes[a].fill(0.0);
                block.features[a].add_prediction(&self.error[sample.span(a)], &mut changes[a]);
                let (moved, at, change) = (&mut moved[a], &block.predictors[a], &changes[a]);
                for_rows!(row in block.count => moved[row] = at[row] + change[row]);
            }
            let (from, to) = match expectations.direction {
                Divergence::Forward => (&block.predictors[..], &*moved),
                Divergence::Reverse => (&*moved, &block.predictors[..]),
            };
            let (rows, mut terms) = (RowLanes { predictors: from, ..rows_times!(block.share) }, [0.0; BLOCK]);
            match &mut self.integrator {
                None => sample.model.divergence(rows, to, &mut terms),
                Some(integrator) => integrator.divergence(self.population, rows, to, &mut terms),
            }
            for (place, (a, b)) in sample.pairs().filter(|_| is_sampled) {
                let (half, information) = (if a == b { 0.5 } else { 1.0 }, &block.expected[place]);
                let (first, second) = (&changes[a], &changes[b]);
                for_rows!(r in block.count, terms = &mut terms, share = &block.share => {
                    terms[r] -= half * share[r] * information[r] * first[r] * second[r];
                });
            }
            total += block.total(&terms);
        }
        let columns =
            self.information.as_slice().chunks(self.error.len()).zip(&self.error).filter(|_| is_sampled);
        total + 0.5 * columns.map(|(column, error)| error * inner(column, &self.error)).sum::<f64>()
    }
}

impl Integrator {
    fn divergence(
        &mut self,
        population: &FittedRegression<'_>,
        rows: RowLanes<'_>,
        to: &[Lane],
        out: &mut Lane,
    ) {
        for row in (0..rows.count).filter(|&row| rows.factor[row] > 0.0) {
            for (point, lanes) in self.predictors.iter_mut().zip([rows.predictors, to]) {
                point.iter_mut().zip(lanes).for_each(|(at, lane)| *at = lane[row]);
            }
            let model = population.sample.model;
            let mut ratio =
                LogRatio(|y, is_first: bool| model.log_density(y, &self.predictors[usize::from(!is_first)]));
            let mean =
                self.quadrature.expect(&self.support, (rows.response[row], &self.landmarks), 1, &mut ratio);
            out[row] = rows.factor[row] * mean.map_or(f64::NAN, |mean| mean[0]);
        }
    }
}

impl Refit for Resampler<'_> {
    fn replicate(&mut self, rows: &RowSampler, n: usize, random: &mut Random) -> Outcome {
        rows.draw(n, random, self.block.select());
        let sample = &self.population.sample;
        let mut objective =
            MeanLikelihood { sample, block: &mut self.block, explains: false, separation: None };
        self.refitter.fit(&mut objective, n).measure(|| self.divergence(rows, random))
    }
}
