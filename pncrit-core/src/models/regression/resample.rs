//! Refitting a regression to resamples of its rows.

use super::first_order::FittedRegression;
use super::fit::MeanLikelihood;
use super::model::RowLanes;
use super::sample::{Block, rows_times};
use crate::fit::refit::{LossRows, Population, Refit, Refitter, Resample};
use crate::fit::sandwich::Sandwich;
use crate::models::Support;
use crate::numerics::newton::{Newton, Objective, Taylor};
use crate::numerics::passes::{BLOCK, Lane, Pass, for_rows};
use crate::numerics::quadrature::{LogRatio, Quadrature, landmarks};
use crate::numerics::random::{Random, RowSampler};

pub(super) struct Resampling<'a> {
    fitted: &'a FittedRegression<'a>,
    sandwich: &'a Sandwich,
    /// For a model whose divergence has no closed form.
    integrator: Option<Integrator>,
}

#[derive(Clone)]
struct Integrator {
    quadrature: Quadrature,
    support: Support,
    landmarks: Vec<f64>,
    predictors: [Vec<f64>; 2],
}

impl<'a> Resampling<'a> {
    pub fn new(fitted: &'a FittedRegression<'a>, sandwich: &'a Sandwich) -> Self {
        let sample = &fitted.sample;
        let integrator = (!sample.model.traits().has_shortcut()).then(|| Integrator {
            quadrature: Quadrature::default(),
            support: sample.model.support(),
            landmarks: landmarks(&sample.response),
            predictors: [(); 2].map(|()| vec![0.0; sample.bases.len()]),
        });
        Self { fitted, sandwich, integrator }
    }
}

impl Population for Resampling<'_> {
    fn refit(&self, loss_rows: usize) -> Box<dyn Refit + '_> {
        let (FittedRegression { sample, theta, .. }, sandwich) = (self.fitted, self.sandwich);
        let affordable = loss_rows.min(if self.integrator.is_some() { 32 } else { 2000 });
        let loss_rows = match sample.is_constant() {
            true => LossRows::One,
            false => LossRows::among(sample.response.len(), affordable, &sandwich.expected),
        };
        let rows =
            Rows { population: self.fitted, block: Block::new(sample), integrator: self.integrator.clone() };
        Box::new(Refitter::new(rows, theta, &sandwich.score_weight, loss_rows))
    }

    fn cost(&self, n: usize) -> f64 {
        let (entries, p, k) =
            (self.fitted.sample.entries(), self.fitted.theta.len(), self.fitted.sample.bases.len());
        let integrals = if self.integrator.is_some() { 150_000 } else { 0 };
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
    integrator: Option<Integrator>,
}

impl Rows<'_> {
    fn likelihood(&mut self) -> impl Objective {
        MeanLikelihood {
            sample: &self.population.sample,
            block: &mut self.block,
            explains: false,
            separation: None,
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
        sampler.draw(count, random, self.block.select());
    }

    fn divergence(&mut self, _: &Newton, error: &[f64], less_quadratic: bool) -> f64 {
        let FittedRegression { sample, theta: best, expectations } = self.population;
        let (k, block) = (sample.bases.len(), &mut *self.block);
        let mut total = 0.0;
        for range in Pass::blocks(0..sample.pass(block).rows) {
            if less_quadratic {
                self.population.load(block, range);
                expectations.load_information(sample.model, block);
            } else {
                block.load(sample, range, best);
            }
            let (changes, moved) = block.spare.resize(2 * k).split_at_mut(k);
            for a in 0..k {
                changes[a].fill(0.0);
                block.features[a].add_prediction(&error[sample.span(a)], &mut changes[a]);
                let (moved, at, change) = (&mut moved[a], &block.predictors[a], &changes[a]);
                for_rows!(row in block.count => moved[row] = at[row] + change[row]);
            }
            let [from, to] = expectations.direction.ends(&block.predictors[..], &*moved);
            let (rows, mut terms) = (RowLanes { predictors: from, ..rows_times!(block.share) }, [0.0; BLOCK]);
            match &mut self.integrator {
                None => sample.model.divergence(rows, to, &mut terms),
                Some(integrator) => integrator.divergence(self.population, rows, to, &mut terms),
            }
            for (place, (a, b)) in sample.pairs().filter(|_| less_quadratic) {
                let (half, information) = (if a == b { 0.5 } else { 1.0 }, &block.expected[place]);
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
