//! Refitting a log-density to resamples of its rows.

use nalgebra::DMatrix;

use super::fit::{MeanLikelihood, Scratch, WeightedRows};
use super::model::{At, ErasedDensity};
use crate::calculus::{Jet, Number};
use crate::expansion::Divergence;
use crate::fitting::random::{Random, RowSampler};
use crate::fitting::refit::{Outcome, Refit, Refitter};
use crate::kernels::inner;
use crate::likelihood::Support;
use crate::likelihood::quadrature::{Integrand, LogRatio, PanelIntegrand, Quadrature};
use crate::likelihood::sandwich::Sandwich;

/// The most rows of a conditional model over which the divergence is integrated in full.
const AFFORDABLE: usize = 32;

pub(super) struct Resampler<'a> {
    population: WeightedRows<'a>,
    best: &'a [f64],
    /// Gs.
    information: &'a DMatrix<f64>,
    direction: Divergence,
    refitter: Refitter<'a>,
    scratch: Scratch,
    rows: Vec<u32>,
    shares: Vec<f64>,
    quadrature: Quadrature,
    support: &'a Support,
    landmarks: Vec<f64>,
    /// The parameters that the divergence is from, and to.
    ends: [Vec<Number<f64>>; 2],
    error: Vec<f64>,
    line: Vec<Number<Jet<1, 4>>>,
}

impl<'a> Resampler<'a> {
    pub fn new(
        population: WeightedRows<'a>,
        support: &'a Support,
        best: &'a [f64],
        sandwich: &'a Sandwich,
        direction: Divergence,
    ) -> Self {
        Self {
            population,
            best,
            information: &sandwich.expected,
            direction,
            refitter: Refitter::new(best, &sandwich.score_weight),
            scratch: Scratch::default(),
            rows: Vec::new(),
            shares: Vec::new(),
            quadrature: Quadrature::default(),
            support,
            landmarks: population.landmarks(),
            ends: [(); 2].map(|()| best.iter().copied().map(Number).collect()),
            error: best.to_vec(),
            line: vec![0.0.into(); best.len()],
        }
    }

    /// As in a regression, too many rows leave the quadratic part exact and the remainder sampled.
    fn divergence(&mut self, sampler: &RowSampler, random: &mut Random) -> f64 {
        let moving = &mut self.ends[usize::from(self.direction == Divergence::Forward)];
        for (j, &estimate) in self.refitter.newton.theta.iter().enumerate() {
            (moving[j], self.error[j]) = (Number(estimate), estimate - self.best[j]);
            self.line[j] = Jet::line(self.best[j], self.error[j]);
        }
        let WeightedRows { model, rows, shares } = self.population;
        if !model.is_conditional() {
            return self.at_row(rows[0], false);
        }
        if rows.len() <= AFFORDABLE {
            return rows.iter().zip(shares).map(|(&row, share)| share * self.at_row(row, false)).sum();
        }
        sampler.draw(AFFORDABLE / 2, random, &mut self.rows);
        let remainder: f64 = (0..AFFORDABLE / 2).map(|index| self.at_row(self.rows[index], true)).sum();
        let columns = self.information.as_slice().chunks(self.error.len()).zip(&self.error);
        remainder / self.rows.len() as f64
            + 0.5 * columns.map(|(column, error)| error * inner(column, &self.error)).sum::<f64>()
    }

    fn at_row(&mut self, row: u32, less_quadratic: bool) -> f64 {
        let (model, row) = (self.population.model, row as usize);
        let mut mean = |integrand: &mut dyn PanelIntegrand| {
            let means =
                self.quadrature.expect(self.support, (model.point(row), &self.landmarks), 1, integrand);
            means.map_or(f64::NAN, |means| means[0])
        };
        let whole = mean(&mut LogRatio(|y, is_first: bool| {
            model.plain(row, At::Point(y), &self.ends[usize::from(!is_first)])
        }));
        let best = &self.ends[usize::from(self.direction == Divergence::Reverse)];
        if less_quadratic {
            whole - mean(&mut Quadratic { model, row, best, line: &self.line })
        } else {
            whole
        }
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

impl Refit for Resampler<'_> {
    fn replicate(&mut self, sampler: &RowSampler, n: usize, random: &mut Random) -> Outcome {
        sampler.draw(n, random, &mut self.rows);
        self.shares.clear();
        self.shares.resize(n, (n as f64).recip());
        let sample = WeightedRows { model: self.population.model, rows: &self.rows, shares: &self.shares };
        let mut objective = MeanLikelihood { sample, scratch: &mut self.scratch, is_parallel: false };
        self.refitter.fit(&mut objective, n).measure(|| self.divergence(sampler, random))
    }
}
