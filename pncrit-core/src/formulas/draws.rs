//! c1 and c2 from data and Monte Carlo draws, with their bias removed and their errors.
//!
//! The whole computation, reweighting included, is repeated on windows of consecutive draws. The
//! spread of the results gives the error, and their drift from the whole sample's gives the 1/N
//! bias. A window is one batch where that is ample for p statistics, which doubles the work, and
//! otherwise all batches but one: a jackknife.

use nalgebra::{DVector, Matrix2, RowDVector, Vector2};

use super::plug_in::{Framed, views};
use super::view::View;
use super::{Divergence, DrawsError, Frame, Sample};
use crate::tensor::{Precision, Workspace};

/// With this many effective draws for each statistic, a batch's bias is close to proportional to 1/N.
const AMPLE_DRAWS: usize = 30;
/// A batch also needs this many effective draws times statistics. In a smaller one an outlier
/// inflates the variance that it is measured against, and so the batches vary too little.
const AMPLE_VALUES: usize = 20_000;
/// The skewness that batches of c1 and of c2 are taken to have beyond what they show. c2 has fourth
/// powers, whose tail the batches hide exactly when they miss it.
const UNSEEN_SKEWNESS: [f64; 2] = [0.0, 1.5];
/// The fewest effective draws for each statistic, and for each batch in the slowest direction.
const FEWEST_DRAWS: usize = 5;
/// Reweighting may leave no less than this share of the draws' information.
const LEAST_EFFICIENCY: f64 = 0.2;
/// Newton's method stops when the two means are this close, in standard deviations.
const MEAN_TOLERANCE: f64 = 1e-6;
const MAX_NEWTON_STEPS: usize = 30;

/// Settings for [`from_draws`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DrawsOptions {
    /// The direction of the divergence.
    pub divergence: Divergence,
    /// The number of runs of consecutive draws that are taken as independent: 20 by default, and
    /// from 10 to 1000. With that many chains of equal length, give their number.
    pub batches: usize,
    /// The arithmetic of the draws' third moments. The default is single precision, whose rounding
    /// is far below the Monte Carlo error.
    pub precision: Precision,
}

impl Default for DrawsOptions {
    fn default() -> Self {
        Self { divergence: Divergence::Forward, batches: 20, precision: Precision::Single }
    }
}

/// The coefficients of the risk c1/n + c2/n², as estimated from draws.
#[derive(Clone, Debug, PartialEq)]
pub struct DrawsExpansion {
    /// The coefficient of 1/n.
    pub c1: f64,
    /// The coefficient of 1/n².
    pub c2: f64,
    /// The Monte Carlo covariance of c1 and c2, widened a little for the fewness of the batches.
    pub covariance: Matrix2<f64>,
    /// θ̂ less the θ that the draws came from.
    pub shift: DVector<f64>,
    /// The number of independent draws at θ̂ that would give means as precise.
    pub effective_draws: f64,
    /// The whitened frame at θ̂.
    pub frame: Frame,
}

impl DrawsExpansion {
    /// The Monte Carlo standard error of c1.
    pub fn c1_se(&self) -> f64 {
        self.covariance[(0, 0)].sqrt()
    }

    /// The Monte Carlo standard error of c2.
    pub fn c2_se(&self) -> f64 {
        self.covariance[(1, 1)].sqrt()
    }

    /// The Monte Carlo standard error of c1/n + c2/n².
    pub fn risk_se(&self, n: f64) -> f64 {
        let slopes = Vector2::new(n.recip(), n.powi(-2));
        slopes.dot(&(self.covariance * slopes)).max(0.0).sqrt()
    }
}

/// Corollary 1 from the statistics of the data, and of draws from the model at or near θ̂.
///
/// The draws may be weighted, and may be autocorrelated in the order given. They are reweighted so
/// that their mean is the data's, which is what defines θ̂.
pub fn from_draws(
    data: Sample<'_>,
    draws: Sample<'_>,
    options: &DrawsOptions,
) -> Result<DrawsExpansion, DrawsError> {
    Ok(expand(&mut Workspace::new(), data, draws, options)?.0)
}

/// As [`from_draws`], with the samples as they stand at θ̂.
pub(crate) fn expand<'a, 'b>(
    workspace: &mut Workspace,
    data: Sample<'a>,
    draws: Sample<'b>,
    options: &DrawsOptions,
) -> Result<(DrawsExpansion, Framed<'a, 'b>), DrawsError> {
    let (mut data, draws) = views(data, draws)?;
    data.centre(workspace)?;
    let target = &data.origin - &draws.origin + &data.shift;
    expand_views(workspace, data, draws, &target, options)
}

/// As [`expand`], where `target` is the data's mean less the draws' origin.
pub(crate) fn expand_views<'a, 'b>(
    workspace: &mut Workspace,
    data: View<'a>,
    mut draws: View<'b>,
    target: &RowDVector<f64>,
    &DrawsOptions { divergence, batches, precision }: &DrawsOptions,
) -> Result<(DrawsExpansion, Framed<'a, 'b>), DrawsError> {
    if !(10..=1000).contains(&batches) {
        return Err(DrawsError::Batches { batches });
    }

    let (p, len) = (draws.p(), draws.len);
    let needed = FEWEST_DRAWS * p.max(batches);
    let enough = |effective: f64, needed: usize| match effective >= needed as f64 {
        true => Ok(()),
        false => Err(DrawsError::TooFewDraws { effective, needed }),
    };
    enough(len as f64, needed)?;
    let effective_weights = reweight(workspace, &mut draws, target)?;

    let edge = |batch: usize| batch * len / batches;
    // The variance of the mean along each whitened axis is one over the effective number of draws.
    let mut variances = RowDVector::zeros(p);
    for batch in 0..batches {
        let mut window = draws.window(edge(batch), edge(batch + 1) - edge(batch));
        match window.centre(workspace) {
            Ok(moments) => {
                variances += (moments.mean * moments.weight * window.len as f64 / len as f64)
                    .map(|share| share * share)
            }
            Err(DrawsError::Empty { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    variances *= batches as f64 / (batches - 1) as f64;
    let effective_draws = effective_weights.min(variances.mean().recip());
    enough(effective_draws, needed)?;
    enough(variances.max().recip(), FEWEST_DRAWS * batches)?;

    let coefficients = |workspace: &mut Workspace, draws: View<'b>| {
        let framed = Framed::new(workspace, data.clone(), draws)?;
        let terms = framed.terms(workspace, precision)?;
        Ok::<_, DrawsError>((Vector2::new(terms.c1, terms.c2(divergence)), framed))
    };
    let mut on_windows = |kept: usize| {
        let on_window = |batch: usize| {
            let mut window = draws.window(edge(batch), edge(batch + kept) - edge(batch));
            reweight(workspace, &mut window, target)?;
            Ok(coefficients(workspace, window)?.0)
        };
        Ok::<_, DrawsError>((kept, (0..batches).map(on_window).collect::<Result<Vec<_>, DrawsError>>()?))
    };
    // A statistic that is rarely nonzero can be constant in one batch, however long.
    let is_ample = effective_draws >= (ample_draws(p) * batches) as f64;
    let by_batch = is_ample.then(|| on_windows(1).ok()).flatten();
    let (kept, replicates) = by_batch.map_or_else(|| on_windows(batches - 1), Ok)?;

    let shift = draws.tilt.as_ref().map_or_else(|| DVector::zeros(p), |(tilt, _)| tilt.transpose());
    let (whole, framed) = coefficients(workspace, draws)?;
    let mean = replicates.iter().sum::<Vector2<f64>>() / batches as f64;
    let odds = kept as f64 / (batches - kept) as f64;
    let estimate = whole - (mean - whole) * odds;
    let scatter: Matrix2<f64> =
        replicates.iter().map(|replicate| (replicate - mean) * (replicate - mean).transpose()).sum();
    let widening = Matrix2::from_diagonal(&Vector2::from_fn(|at, _| {
        let deviations: Vec<f64> = replicates.iter().map(|replicate| replicate[at] - mean[at]).collect();
        widening(&deviations, UNSEEN_SKEWNESS[at])
    }));
    let covariance = widening * scatter * widening * odds / batches as f64;
    Ok((
        DrawsExpansion {
            c1: estimate.x,
            c2: estimate.y,
            covariance,
            shift,
            effective_draws,
            frame: framed.frame.clone(),
        },
        framed,
    ))
}

/// The factor on a standard error that keeps the coverage of two of them. An error from a few
/// skewed batches is itself uncertain, and smallest just when the tail has been missed. This is the
/// 1/B term of the Edgeworth expansion of a studentised mean, at z = 2.
fn widening(deviations: &[f64], unseen_skewness: f64) -> f64 {
    let batches = deviations.len() as f64;
    let [second, third] =
        [2, 3].map(|power| deviations.iter().map(|gap| gap.powi(power)).sum::<f64>() / batches);
    let squared_skewness = if second > 0.0 { (third / second).powi(2) / second } else { 0.0 };
    1.0 + (5.0 / 4.0 + 7.0 / 6.0 * (squared_skewness + unseen_skewness.powi(2))) / batches
}

/// The effective draws that let a batch be analysed on its own.
pub(crate) fn ample_draws(p: usize) -> usize {
    (AMPLE_VALUES / p).max(AMPLE_DRAWS * p)
}

/// Tilts the draws until their mean, less their origin, is `target`, and leaves them whitened.
/// Returns the effective number of rows under the new weights.
fn reweight(
    workspace: &mut Workspace,
    draws: &mut View<'_>,
    target: &RowDVector<f64>,
) -> Result<f64, DrawsError> {
    let moments = draws.whiten(workspace)?;
    let (before, mut effective) = (moments.effective_rows, moments.effective_rows);
    let gap = |draws: &View<'_>| {
        let map = draws.map.as_ref().expect("the draws are whitened");
        let gap = target * map - &draws.shift;
        (gap.norm(), &gap * map.transpose(), gap)
    };
    // The map is triangular, so each axis is one statistic given those before it.
    let (distance, _, axes) = gap(draws);
    let too_far = DrawsError::TooFar { distance, statistic: axes.transpose().iamax() };
    for _ in 0..MAX_NEWTON_STEPS {
        let (remaining, step, _) = gap(draws);
        if remaining < MEAN_TOLERANCE {
            return if effective >= LEAST_EFFICIENCY * before { Ok(effective) } else { Err(too_far) };
        }
        // Beyond half a standard deviation, Newton's step can overshoot into a heavy tail.
        let step = step * (0.5 / remaining).min(1.0);
        let (tilt, constant) = draws.tilt.get_or_insert_with(|| (RowDVector::zeros(step.len()), 0.0));
        *constant += step.dot(target);
        *tilt += step;
        effective = draws.whiten(workspace).map_err(|_| too_far.clone())?.effective_rows;
    }
    Err(too_far)
}
