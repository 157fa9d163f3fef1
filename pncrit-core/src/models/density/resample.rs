//! Refitting a log-density to resamples of its rows.

use super::first_order::FittedDensity;
use super::fit::{MeanLikelihood, Scratch, WeightedRows};
use super::model::{At, ErasedDensity};
use crate::calculus::{Jet, Number};
use crate::fit::refit::{LossRows, Population, Refit, Refitter, Resample};
use crate::fit::sandwich::Sandwich;
use crate::formulas::Divergence;
use crate::models::Support;
use crate::numerics::newton::{Newton, Objective, Taylor};
use crate::numerics::quadrature::{Integrand, LogRatio, PanelIntegrand, Quadrature};
use crate::numerics::random::{Random, RowSampler};

/// The most rows of a conditional model over which the divergence is integrated in full.
const AFFORDABLE: usize = 32;

pub(super) struct Resampling<'a> {
    pub fitted: FittedDensity<'a>,
    pub sandwich: &'a Sandwich,
    pub direction: Divergence,
    pub support: Support,
    pub landmarks: Vec<f64>,
}

impl Population for Resampling<'_> {
    fn refit(&self, _loss_rows: usize) -> Box<dyn Refit + '_> {
        let FittedDensity { sample, theta, .. } = self.fitted;
        let rows = Rows {
            population: self,
            scratch: Scratch::default(),
            drawn: Vec::new(),
            rows: Vec::new(),
            shares: Vec::new(),
            quadrature: Quadrature::default(),
            best: theta.iter().copied().map(Number).collect(),
            estimate: Vec::new(),
            line: Vec::new(),
        };
        let loss_rows = match sample.model.is_conditional() {
            true => LossRows::among(sample.rows.len(), AFFORDABLE, &self.sandwich.expected),
            false => LossRows::One,
        };
        Box::new(Refitter::new(rows, theta, &self.sandwich.score_weight, loss_rows))
    }

    fn cost(&self, n: usize) -> f64 {
        let n = n * self.fitted.units.rows_in_unit();
        let (p, integrals) =
            (self.fitted.theta.len(), if self.fitted.sample.model.is_conditional() { AFFORDABLE } else { 1 });
        (n * if p <= 3 { 100 } else { 200 * p } + integrals * 5000 * p) as f64
    }
}

/// Some rows of the population.
struct Rows<'a> {
    population: &'a Resampling<'a>,
    scratch: Scratch,
    /// The units of a resample, where they are not plain rows.
    drawn: Vec<u32>,
    rows: Vec<u32>,
    shares: Vec<f64>,
    quadrature: Quadrature,
    best: Vec<Number<f64>>,
    estimate: Vec<Number<f64>>,
    /// From the one to the other.
    line: Vec<Number<Jet<1, 4>>>,
}

impl Objective for Rows<'_> {
    fn evaluate(&mut self, theta: &[f64], out: &mut Taylor) {
        let sample = WeightedRows { rows: &self.rows, shares: &self.shares, ..self.population.fitted.sample };
        MeanLikelihood { sample, scratch: &mut self.scratch, is_parallel: false }.evaluate(theta, out);
    }
}

impl Resample for Rows<'_> {
    fn draw(&mut self, sampler: &RowSampler, count: usize, random: &mut Random) {
        let units = self.population.fitted.units;
        if units.grouping.is_none() {
            return self.draw_rows(sampler, count, random);
        }
        sampler.draw(count, random, &mut self.drawn);
        units.list_rows(&self.drawn, &mut self.rows);
        self.shares.splice(.., self.rows.iter().map(|&row| units.scale(row as usize) / count as f64));
    }

    fn draw_rows(&mut self, sampler: &RowSampler, count: usize, random: &mut Random) {
        sampler.draw(count, random, &mut self.rows);
        self.shares.clear();
        self.shares.resize(count, (count as f64).recip());
        if count == 0 {
            self.rows.extend(self.population.fitted.sample.rows);
            self.shares.extend(self.population.fitted.sample.shares);
        }
    }

    fn divergence(&mut self, fit: &Newton, error: &[f64], less_quadratic: bool) -> f64 {
        let Resampling { fitted, direction, support, landmarks, .. } = self.population;
        self.estimate.splice(.., fit.theta.iter().copied().map(Number));
        self.line.splice(.., fitted.theta.iter().zip(error).map(|(&best, &error)| Jet::line(best, error)));
        let (model, ends) = (fitted.sample.model, direction.ends(&self.best, &self.estimate));
        let at_row = |(&row, share): (&u32, &f64)| {
            let row = row as usize;
            let mut mean = |integrand: &mut dyn PanelIntegrand| {
                self.quadrature
                    .expect(support, (model.point(row), landmarks), 1, integrand)
                    .map_or(f64::NAN, |means| means[0])
            };
            let whole = mean(&mut LogRatio(|y, is_first: bool| {
                model.plain(row, At::Point(y), ends[usize::from(!is_first)])
            }));
            let quadratic = &mut Quadratic { model, row, best: &self.best, line: &self.line };
            share * if less_quadratic { whole - mean(quadratic) } else { whole }
        };
        self.rows.iter().zip(&self.shares).map(at_row).sum()
    }
}

/// Half the squared score along the line from the population's estimate to the sample's.
struct Quadratic<'a> {
    model: &'a dyn ErasedDensity,
    row: usize,
    best: &'a [Number<f64>],
    line: &'a [Number<Jet<1, 4>>],
}

impl Integrand for Quadratic<'_> {
    fn log_density(&mut self, point: f64) -> f64 {
        self.model.plain(self.row, At::Point(point), self.best)
    }

    fn evaluate(&mut self, point: f64, values: &mut [f64]) -> f64 {
        let mut own = [0.0; 5];
        self.model
            .on_line(self.row, At::Point(point), self.line)
            .0
            .for_each(|order, value| own[order] = value);
        values[0] = 0.5 * own[1] * own[1];
        own[0]
    }
}
