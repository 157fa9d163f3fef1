//! Regression for ordered levels.

use super::Link;
use crate::numerics::support::Support;
use crate::pn_model;

/// The cumulative link model P(y ≤ j) = F(threshold j − predictor), which has proportional odds under
/// the logit. The response is the level's index, from 0.
///
/// The design needs an intercept, which stands for the first threshold. The report lists the thresholds
/// in its place.
#[derive(Debug, Clone)]
pub struct Ordinal {
    levels: Vec<String>,
    link: Link,
}

impl Ordinal {
    /// The model for these levels, lowest first.
    pub fn new(levels: impl IntoIterator<Item: ToString>, link: Link) -> Self {
        Self { levels: levels.into_iter().map(|level| level.to_string()).collect(), link }
    }

    /// The fit starts from thresholds this far apart, which span the bulk of F.
    fn spacing(&self) -> f64 {
        3.0 / self.levels.len() as f64
    }
}

#[pn_model]
impl Ordinal {
    const NAME: &str = "ordinal regression";
    const THRESHOLDS: bool = true;

    fn log_likelihood(&self, y: f64, [predictor, lower, upper]: [f64; 3]) -> f64 {
        let (is_first, is_last) = (y == 0.0, y == (self.levels.len() - 1) as f64);
        let (from, to) = (lower - predictor, upper - predictor);
        // The probability is a difference of two tails. The smaller pair loses fewer digits.
        let is_low = is_first || (!is_last && from + to < 0.0);
        let wide = self.link.ln_probability(is_low, if is_low { to } else { from });
        if is_first || is_last {
            return wide;
        }
        let narrow = self.link.ln_probability(is_low, if is_low { from } else { to });
        wide + (-(narrow - wide).exp_m1()).ln()
    }

    /// The linear predictor, and then each threshold but the first, which is 0.
    fn predictors(&self) -> usize {
        self.levels.len().saturating_sub(1)
    }

    fn reads(&self, y: f64) -> [Option<usize>; 3] {
        let threshold = |index: usize| (1..self.predictors()).contains(&index).then_some(index);
        [Some(0), threshold((y as usize).saturating_sub(1)), threshold(y as usize)]
    }

    fn predictor_names(&self) -> Vec<String> {
        self.levels.array_windows().map(|[below, above]| format!("{below}|{above}")).collect()
    }

    fn support(&self) -> Support {
        Support::levels(self.levels.len())
    }

    #[inline(always)]
    fn link(&self, y: f64) -> f64 {
        (y - 0.5) * self.spacing()
    }

    fn start(&self, _centre: f64, _spread: f64) -> Vec<f64> {
        (1..self.predictors()).map(|index| index as f64 * self.spacing()).collect()
    }
}
