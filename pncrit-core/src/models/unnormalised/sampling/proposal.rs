//! A rough picture of a distribution, from which moves are proposed: a normal distribution for the
//! positions of continuous coordinates, and frequencies for categories.

use nalgebra::{DMatrix, DVector};

use crate::models::unnormalised::Margin;
use crate::models::unnormalised::points::Pool;

/// The share of proposals spread evenly over the categories, so that none is out of reach.
const EVEN_SHARE: f64 = 0.1;
/// The most points that a picture is fitted to.
const MAX_POINTS: usize = 1 << 14;

#[derive(Clone)]
pub(in crate::models::unnormalised) struct Proposal {
    /// The coordinates without categories. The vectors and matrices below are over these.
    pub continuous: Vec<usize>,
    pub centre: DVector<f64>,
    /// The Cholesky factor of the covariance.
    pub root: DMatrix<f64>,
    /// Column k gives the regression of coordinate k on the others.
    pub regressions: DMatrix<f64>,
    /// The standard deviation about each regression.
    pub residual_spreads: Vec<f64>,
    /// Whether some coordinate is so well predicted that moving one at a time would be slow.
    pub is_ridge: bool,
    /// For every coordinate, the probabilities of its categories.
    pub frequencies: Vec<Vec<f64>>,
}

impl Proposal {
    /// The picture of the reference measure.
    pub fn of_reference(margins: &[Margin]) -> Self {
        let continuous = continuous(margins);
        let variances =
            DVector::from_iterator(continuous.len(), continuous.iter().map(|&j| margins[j].spread().powi(2)));
        let frequencies = margins.iter().map(|margin| match margin {
            Margin::Categories { probabilities, .. } => probabilities.clone(),
            _ => Vec::new(),
        });
        Self::new(continuous, variances.scale(0.0), DMatrix::from_diagonal(&variances), frequencies.collect())
    }

    /// The picture of weighted points.
    pub fn fit(margins: &[Margin], pool: &Pool) -> Self {
        let continuous = continuous(margins);
        let stride = if continuous.is_empty() { 1 } else { pool.weights.len().div_ceil(MAX_POINTS) };
        let points = || pool.points.chunks(margins.len()).zip(&pool.weights).step_by(stride);
        let total: f64 = points().map(|(_, weight)| weight).sum();
        let shares = DVector::from_iterator(points().len(), points().map(|(_, weight)| weight / total));
        let positions =
            points().flat_map(|(x, _)| continuous.iter().map(|&j| finite_position(&margins[j], x[j])));
        let mut positions = DMatrix::from_iterator(continuous.len(), shares.len(), positions);
        let centre = &positions * &shares;
        for (mut column, share) in positions.column_iter_mut().zip(&shares) {
            column.axpy(-share.sqrt(), &centre, share.sqrt());
        }
        let mut covariance = &positions * positions.transpose();
        for (k, &j) in continuous.iter().enumerate() {
            // A count's position also varies within the count.
            let floor = match margins[j] {
                Margin::Poisson { .. } => (margins[j].locate(centre[k]).0 + 1.0).powi(-2) / 2.0,
                _ => 1e-20 * margins[j].spread().powi(2),
            };
            covariance[(k, k)] += floor + 1e-10 * covariance[(k, k)];
        }
        let frequencies = margins.iter().enumerate().map(|(j, margin)| {
            let mut frequencies = vec![0.0; margin.levels().map_or(0, <[f64]>::len)];
            for (x, weight) in points().take_while(|_| margin.levels().is_some()) {
                frequencies[margin.position(x[j]) as usize] += weight / total;
            }
            frequencies
        });
        Self::new(continuous.clone(), centre, covariance, frequencies.collect())
    }

    fn new(
        continuous: Vec<usize>,
        centre: DVector<f64>,
        covariance: DMatrix<f64>,
        mut frequencies: Vec<Vec<f64>>,
    ) -> Self {
        let size = continuous.len();
        let (root, precision) = match covariance.clone().cholesky() {
            Some(factor) => (factor.l(), factor.inverse()),
            // Any proposal is valid, and the checks on mixing judge whether it was good enough.
            None => (DMatrix::identity(size, size), DMatrix::identity(size, size)),
        };
        for shares in &mut frequencies {
            let even = EVEN_SHARE / shares.len() as f64;
            shares.iter_mut().for_each(|share| *share = (1.0 - EVEN_SHARE) * *share + even);
        }
        Self {
            regressions: DMatrix::from_fn(size, size, |i, k| {
                if i == k { 0.0 } else { -precision[(i, k)] / precision[(k, k)] }
            }),
            residual_spreads: (0..size).map(|k| precision[(k, k)].sqrt().recip()).collect(),
            is_ridge: (0..size).any(|k| precision[(k, k)] * covariance[(k, k)] > 8.0),
            continuous,
            centre,
            root,
            frequencies,
        }
    }
}

fn continuous(margins: &[Margin]) -> Vec<usize> {
    (0..margins.len()).filter(|&j| margins[j].levels().is_none()).collect()
}

/// The position of a value, with one far out standing for the end of an interval.
pub(super) fn finite_position(margin: &Margin, x: f64) -> f64 {
    let position = margin.position(x);
    if position.is_finite() { position } else { (8.0 * margin.spread()).min(30.0).copysign(position) }
}
