//! Expectations under the model, by sums, quadrature or draws.

use std::sync::Mutex;

use nalgebra::DMatrix;

use super::fit::{Scratch, WeightedRows};
use super::model::{At, ErasedDensity};
use crate::calculus::{Jet, Number};
use crate::formulas::Divergence;
use crate::kernels::{axpy, inner};
use crate::models::LikelihoodError;
use crate::models::name_or;
use crate::numerics::passes::Pass;
use crate::numerics::quadrature::{Integrand, Quadrature};

/// Nodes whose terms are recorded as one function.
const NODES_IN_A_SUM: usize = 128;

/// A model at its estimate, and the frame in which Gt = I and G is diagonal.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub sample: WeightedRows<'a>,
    pub theta: &'a [f64],
    pub names: &'a [String],
    pub direction: Divergence,
    /// S = A G A.
    pub covariance: &'a DMatrix<f64>,
    /// The frame's axes, as columns.
    pub axes: &'a DMatrix<f64>,
    /// The diagonal of G there.
    pub variances: &'a [f64],
}

/// One of several independent sets of draws.
#[derive(Clone, Copy)]
pub(super) struct DrawBatch {
    pub seed: u64,
    pub index: u64,
    pub draws: usize,
}

/// Means over the rows of expectations under the model.
pub(super) struct Expected {
    /// Gs.
    pub information: DMatrix<f64>,
    /// The gradient of tr(S Gs) with S held fixed.
    pub slope: Vec<f64>,
    /// T3 in the frame, packed.
    pub third: Vec<f64>,
    /// T4 contracted with G twice.
    pub fourth: f64,
    /// For a conditional model, tr(S F), where F is each row's own expected information.
    pub traces: Vec<f64>,
}

impl Expected {
    /// The running mean, of which this is the `count`-th term, of the parts that c1 and its error need.
    pub fn into_mean(mut self, earlier: Option<Self>, count: usize) -> Self {
        if let Some(earlier) = earlier {
            let own = self.information.iter_mut().chain(&mut self.slope).chain(&mut self.traces);
            for (own, mean) in
                own.zip(earlier.information.iter().chain(&earlier.slope).chain(&earlier.traces))
            {
                *own = mean + (*own - mean) / count as f64;
            }
        }
        self
    }
}

#[derive(Clone, Default)]
struct Worker {
    scratch: Scratch,
    quadrature: Quadrature,
    vector: Vec<f64>,
    third: Vec<f64>,
}

/// The sums, as parts of one slice.
struct Sums<'s> {
    score: &'s mut [f64],
    slope: &'s mut [f64],
    information: &'s mut [f64],
    third: &'s mut [f64],
    fourth: &'s mut f64,
}

impl<'s> Sums<'s> {
    fn length(p: usize) -> usize {
        2 * p + p * p + crate::kernels::count(p, 3) + 1
    }

    fn of(p: usize, all: &'s mut [f64]) -> Self {
        let (score, rest) = all.split_at_mut(p);
        let (slope, rest) = rest.split_at_mut(p);
        let (information, rest) = rest.split_at_mut(p * p);
        let (fourth, third) = rest.split_at_mut(1);
        Self { score, slope, information, third, fourth: &mut fourth[0] }
    }
}

impl Context<'_> {
    /// The exact expectations, or their estimates from a batch of draws.
    pub fn expect(&self, batch: Option<DrawBatch>) -> Result<Expected, LikelihoodError> {
        let (WeightedRows { model, rows, shares }, p) = (self.sample, self.theta.len());
        // Without predictors, every row has the same expectations. Draws are then split into equal groups.
        let groups = match batch {
            _ if model.is_conditional() => rows.len(),
            Some(batch) => batch.draws.div_ceil(NODES_IN_A_SUM),
            None => 1,
        };
        let group_of = |group: usize| match model.is_conditional() {
            true => (rows[group] as usize, shares[group]),
            false => (rows[0] as usize, (groups as f64).recip()),
        };
        let draws_of = |share: f64| batch.map_or(0, |batch| (share * batch.draws as f64).ceil() as u64);
        let support = model.support();
        let landmarks = self.sample.landmarks();
        let first_failure = Mutex::new(None::<(usize, LikelihoodError)>);

        let (mut totals, mut traces) = (vec![0.0; Sums::length(p)], vec![0.0; groups]);
        let nodes = if batch.is_some() { draws_of((groups as f64).recip()) as usize } else { 100 };
        let pass = Pass { rows: groups, work: nodes * self.sample.pass(p, 3).work };
        pass.sum(&mut Worker::default(), &mut totals, &mut traces, &|worker, groups, totals, traces| {
            let (mut sums, mut probe) = (Sums::of(p, totals), Probe::new(self));
            for (group, trace) in groups.zip(traces) {
                let (row, share) = group_of(group);
                if let Some(DrawBatch { seed, index, .. }) = batch {
                    let (count, seed) = (
                        draws_of(share),
                        crate::numerics::random::substream(seed, index << 32 | group as u64),
                    );
                    let draw = |index| {
                        (At::Draw { seed, index: index as u64, theta: self.theta }, (count as f64).recip())
                    };
                    *trace = self.add_nodes(worker, (row, share), count as usize, &draw, &mut sums);
                } else if let Some(support) = &support {
                    let mut failure = first_failure.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
                    if failure.as_ref().is_some_and(|(earlier, _)| *earlier < group) {
                        return;
                    }
                    drop(failure);
                    probe.row = row;
                    let mut quadrature = std::mem::take(&mut worker.quadrature);
                    if let Err(error) =
                        quadrature.expect(support, (model.point(row), &landmarks), 4, &mut probe)
                    {
                        failure = first_failure.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
                        failure.take_if(|(later, _)| *later > group);
                        failure.get_or_insert((group, error.into()));
                        return;
                    }
                    let node =
                        |index: usize| (At::Point(quadrature.nodes()[index].0), quadrature.nodes()[index].1);
                    *trace = self.add_nodes(worker, (row, share), quadrature.nodes().len(), &node, &mut sums);
                    worker.quadrature = quadrature;
                }
            }
        });
        if let Some((_, error)) = first_failure.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner())
        {
            return Err(error);
        }
        if totals.iter().any(|total| !total.is_finite()) {
            return Err(LikelihoodError::NotIntegrable);
        }

        let sums = Sums::of(p, &mut totals);
        // Seven standard errors of a mean of draws, or the error of quadrature.
        let allowed = batch.map_or(1e-10, |batch| 49.0 / batch.draws as f64);
        if let Some(j) = (0..p).find(|&j| sums.score[j].powi(2) > allowed * sums.information[j * p + j].abs())
        {
            return Err(LikelihoodError::ScoreNotCentred { parameter: name_or(self.names, j, "parameter") });
        }
        Ok(Expected {
            information: DMatrix::from_column_slice(p, p, sums.information),
            slope: sums.slope.to_vec(),
            third: sums.third.to_vec(),
            fourth: *sums.fourth,
            traces: if model.is_conditional() { traces } else { Vec::new() },
        })
    }

    /// Adds one row's expectations, times its share, and returns its tr(S F).
    fn add_nodes<'t>(
        &self,
        Worker { scratch, vector, third, .. }: &mut Worker,
        (row, share): (usize, f64),
        count: usize,
        node: &dyn Fn(usize) -> (At<'t>, f64),
        sums: &mut Sums<'_>,
    ) -> f64 {
        let (model, p) = (self.sample.model, self.theta.len());
        vector.resize(2 * p, 0.0);
        third.resize(sums.third.len(), 0.0);
        let ((image, product), mut trace) = (vector.split_at_mut(p), 0.0);
        for (at, weight) in (0..count).map(node) {
            // The derivative of E sᵀ S s, in which the density moves as well as the score s.
            scratch.tape.record_log_density(self.theta, 2, &|theta| model.taped(row, at, theta));
            let score = scratch.tape.gradient();
            image
                .iter_mut()
                .zip(self.covariance.as_slice().chunks(p))
                .for_each(|(out, row)| *out = inner(row, score));
            axpy(share * weight, score, sums.score);
            axpy(share * weight * inner(image, score), score, sums.slope);
            scratch.tape.hessian_times(image, product);
            axpy(2.0 * share * weight, product, sums.slope);
        }
        for start in (0..count).step_by(NODES_IN_A_SUM) {
            scratch.tape.record_sum(
                self.theta,
                4,
                start..count.min(start + NODES_IN_A_SUM),
                &|index, theta| model.taped(row, node(index).0, theta),
                |index, term| node(index).1 * self.direction.integrand(term),
            );
            scratch.hessian();
            axpy(share, &scratch.matrix, sums.information);
            trace += inner(&scratch.matrix, self.covariance.as_slice());
            *sums.fourth -=
                share * scratch.tape.third_and_fourth(self.axes.as_slice(), self.variances, third);
            axpy(-share, third, sums.third);
        }
        trace
    }
}

/// Guides the quadrature with the derivatives along one line that is special to no model.
struct Probe<'a> {
    model: &'a dyn ErasedDensity,
    row: usize,
    direction: Divergence,
    plain: Vec<Number<f64>>,
    line: Vec<Number<Jet<1, 4>>>,
}

impl<'a> Probe<'a> {
    fn new(context: &Context<'a>) -> Self {
        let p = context.theta.len();
        let rate = |i: usize| {
            (0..p).map(|j| context.axes[(i, j)] * (1.0 + j as f64).cos()).sum::<f64>() / (p as f64).sqrt()
        };
        Self {
            model: context.sample.model,
            row: 0,
            direction: context.direction,
            plain: context.theta.iter().copied().map(Number).collect(),
            line: (0..p).map(|i| Jet::line(context.theta[i], rate(i))).collect(),
        }
    }
}

impl Integrand for Probe<'_> {
    fn log_density(&mut self, point: f64) -> f64 {
        self.model.plain(self.row, At::Point(point), &self.plain)
    }

    fn evaluate(&mut self, point: f64, values: &mut [f64]) -> f64 {
        let jet = self.model.on_line(self.row, At::Point(point), &self.line);
        let mut own = [0.0; 5];
        jet.0.for_each(|order, value| own[order] = value);
        self.direction.integrand(jet).0.for_each(|order, value| values[order.saturating_sub(1)] = value);
        values[0] = own[1] * (own[1] * own[1] + 2.0 * own[2]);
        own[0]
    }
}
