//! Fits that need no draws: a finite support is summed, and one dimension is integrated.

use super::points::Pool;
use super::points::{Batch, Points};
use super::problem::Problem;
use super::problem::Solution;
use super::sampling::check_tails;
use super::{Margin, UnnormalisedError};
use crate::Error;
use crate::models::Support;
use crate::numerics::quadrature::{Integrand, Quadrature};

/// The most points times statistics and coordinates that are summed. A larger support is sampled.
const MAX_ENUMERATED: usize = 1 << 24;
/// Nodes on each side of a centre in the grid that finds the first estimate.
const GRID: i32 = 500;

/// The exact fit, if the reference measure allows one.
pub(super) fn fit(problem: &Problem<'_>) -> Option<Result<Solution, Error>> {
    let size =
        problem.margins.iter().try_fold(1_usize, |size, margin| size.checked_mul(margin.levels()?.len()));
    match (size, problem.margins) {
        (Some(size), _) if size <= MAX_ENUMERATED / (problem.p() + problem.margins.len()) => {
            Some(enumerate(problem, size))
        }
        (None, [margin]) => Some(integrate(problem, margin)),
        _ => None,
    }
}

fn enumerate(problem: &Problem<'_>, size: usize) -> Result<Solution, Error> {
    let levels = |margin: &Margin| {
        (0..margin.levels().map_or(0, <[f64]>::len)).map(|index| margin.locate(index as f64)).collect()
    };
    let tables: Vec<Vec<(f64, f64)>> = problem.margins.iter().map(levels).collect();
    let (mut points, mut log_weights) = (Vec::with_capacity(size * tables.len()), vec![0.0; size]);
    for (mut digits, log_weight) in log_weights.iter_mut().enumerate() {
        for table in &tables {
            let (value, log_probability) = table[digits % table.len()];
            digits /= table.len();
            points.push(value);
            *log_weight += log_probability;
        }
    }
    fit_points(problem, points, &log_weights, &vec![0.0; problem.p()])
}

/// The fit of the family on these points, whose weights are the reference measure's.
fn fit_points(
    problem: &Problem<'_>,
    points: Vec<f64>,
    log_weights: &[f64],
    start: &[f64],
) -> Result<Solution, Error> {
    let size = log_weights.len().div_ceil(16).max(4096);
    let batches = points
        .chunks(size * problem.margins.len())
        .zip(log_weights.chunks(size))
        .map(|(points, logs)| Ok(Batch { scores: problem.scores(points)?, log_weights: logs.to_vec() }));
    let mut weighted = Points::new(batches.collect::<Result<_, Error>>()?);
    let solver = problem.solve(&mut weighted, start)?;
    let pool = Pool { points, weights: weighted.probabilities.clone() };
    Ok(Solution {
        log_partition: solver.psi.value(),
        log_partition_se: 0.0,
        noise: 0.0,
        theta: solver.theta,
        weighted,
        pool,
    })
}

/// Newton's method can jam against the edge of the natural parameter space, where θ = 0 often lies. On a
/// fixed grid there is no edge, so the first estimate comes from one. Adaptive nodes then refine it.
fn integrate(problem: &Problem<'_>, margin: &Margin) -> Result<Solution, Error> {
    let grid = grid(margin, &problem.landmarks);
    let cells = grid.windows(3).map(|near| {
        let (x, log_density) = margin.locate(near[1]);
        (x, log_density + margin.log_constant() + (0.5 * (near[2] - near[0])).ln())
    });
    let (points, log_weights): (Vec<f64>, Vec<f64>) =
        cells.filter(|&(x, log)| log.is_finite() && margin.position(x).is_finite()).unzip();
    let mut solution = fit_points(problem, points, &log_weights, &vec![0.0; problem.p()])?;

    let is_count = matches!(margin, Margin::Poisson { .. });
    let mut quadrature = Quadrature::default();
    for _ in 0..20 {
        let mut line =
            Line { problem, margin, is_count, solution: &solution, scores: Vec::new(), failure: None };
        let sites: Vec<f64> = if is_count {
            grid.iter().map(|&position| margin.locate(position).0).collect()
        } else {
            grid.clone()
        };
        let heights: Vec<f64> = sites.iter().map(|&site| line.log_density(site)).collect();
        let is_peak = |&i: &usize| {
            (i == 0 || heights[i] > heights[i - 1])
                && heights.get(i + 1).is_none_or(|&next| next <= heights[i])
        };
        let peaks = (0..sites.len()).filter(is_peak).map(|i| sites[i]);
        let support = if is_count { Support::Counts } else { Support::REAL };
        let mass = quadrature.integrate(&support, peaks, problem.p() + 1, &mut line);
        if let Some(error) = line.failure.take() {
            return Err(error);
        }
        mass.ok().filter(|&mass| mass > 0.0).ok_or(UnnormalisedError::NotNormalisable)?;
        let nodes = quadrature.nodes().iter().map(|&(site, weight)| {
            let (x, log_reference) = line.locate(site);
            (x, weight.ln() - line.log_density(site) + log_reference)
        });
        let (points, log_weights): (Vec<f64>, Vec<f64>) = nodes.unzip();
        let refined = fit_points(problem, points, &log_weights, &solution.theta)?;
        let moved =
            refined.theta.iter().zip(&solution.theta).map(|(new, old)| (new - old).abs()).fold(0.0, f64::max);
        solution = refined;
        if moved < 1e-6 {
            check_tails(problem, &solution.theta)?;
            return Ok(solution);
        }
    }
    Err(UnnormalisedError::NotNormalisable.into())
}

/// Positions that cover both the reference measure and the data, with room to spare.
fn grid(margin: &Margin, landmarks: &[f64]) -> Vec<f64> {
    let seen = || landmarks.iter().map(|&x| margin.position(x)).filter(|position| position.is_finite());
    let (low, high) = (seen().fold(f64::INFINITY, f64::min), seen().fold(f64::NEG_INFINITY, f64::max));
    let around = |centre: f64, reach: f64| {
        (-GRID..=GRID).map(move |k| centre + reach * (3.0 * f64::from(k) / f64::from(GRID)).sinh() / 10.0)
    };
    let positions = around(0.0, 8.0 * margin.spread()).chain(around(low.midpoint(high), 2.0 * (high - low)));
    super::margin::distinct(positions.filter(|position| position.is_finite()))
}

/// The fitted density along the positions, or along the counts themselves.
struct Line<'a> {
    problem: &'a Problem<'a>,
    margin: &'a Margin,
    is_count: bool,
    solution: &'a Solution,
    scores: Vec<f64>,
    /// Why a statistic failed at a point that has mass.
    failure: Option<Error>,
}

impl Line<'_> {
    fn locate(&self, site: f64) -> (f64, f64) {
        let (x, log_density) =
            if self.is_count { (site, self.margin.log_density(site)) } else { self.margin.locate(site) };
        (x, log_density + self.margin.log_constant())
    }
}

impl Integrand for Line<'_> {
    fn log_density(&mut self, site: f64) -> f64 {
        let (x, log_reference) = self.locate(site);
        match self.problem.score(&[x]) {
            Ok(scores) => self.scores = scores.data.into(),
            Err(error) => {
                // Rounding carries far positions onto the end of the support, where a logarithm fails.
                if self.margin.position(x).is_finite() && log_reference > -30.0 {
                    self.failure = Some(error);
                }
                self.scores.clear();
                return f64::NEG_INFINITY;
            }
        }
        let exponent: f64 =
            self.scores.iter().zip(&self.solution.theta).map(|(score, theta)| score * theta).sum();
        log_reference + exponent - self.solution.log_partition
    }

    /// The scores resolve their own kinks, and their fourth power decides how far the tails matter.
    fn evaluate(&mut self, site: f64, values: &mut [f64]) -> f64 {
        let log_density = self.log_density(site);
        values.fill(0.0);
        values[0] = self.scores.iter().map(|score| score * score).sum::<f64>().powi(2);
        values[1..=self.scores.len()].copy_from_slice(&self.scores);
        log_density
    }
}
