//! Cheap signs that the two terms may be inaccurate at some sample size.

use crate::fit::Estimate;

/// The third term is about the square of the second's ratio to the first, so up to this ratio it is about 3%.
const LARGEST_RATIO: f64 = 0.18;
/// The largest share of c1 that may come from units which each move the estimate beyond the reach of a
/// Taylor series.
const LARGEST_EXPOSURE: f64 = 0.2;
/// A parameter that rests on units of which a sample expects fewer than this is lost in 5% of samples.
const FEWEST_SUPPORTING: f64 = 3.0;

impl Estimate<'_> {
    /// Whether c1/n + c2/n² may be more than a few percent off at this size, or samples may have no estimate.
    pub(super) fn is_in_doubt(&self, n: f64) -> bool {
        let (expansion, heavy) = (&self.expansion, &self.contributions.heavy);
        let ratio = expansion.second_order(n).unwrap_or(0.0).abs() / expansion.first_order(n);
        // The terms of c2 can cancel, so the units that would spoil the series are weighed by themselves.
        let exposure: f64 =
            heavy.iter().map(|it| it.probability * it.share * (it.reach / n).min(1.0).powi(2)).sum();
        // Over all the units that determine one parameter, probability times reach adds up to 1.
        let can_separate = self.fitted.can_separate();
        let reaches =
            heavy.iter().map(|it| (it.probability, if can_separate { it.reach } else { it.leverage }));
        let rare = reaches.filter(|(_, reach)| reach * FEWEST_SUPPORTING > n);
        let resting: f64 = rare.map(|(probability, reach)| probability * reach).sum();
        ratio > LARGEST_RATIO || exposure > LARGEST_EXPOSURE * expansion.c1 || resting > 0.9
    }

    /// Without c2: the size from which on the second term is a few percent of the first at most. Their ratio
    /// is about p, or the reach of the units that carry c1, over n.
    pub(super) fn first_order_suffices_from(&self) -> f64 {
        let (c1, heavy) = (self.expansion.c1, &self.contributions.heavy);
        let of_shares = 2.0 * self.contributions.mean_squared_share / c1;
        let of_leverages =
            heavy.iter().map(|it| it.probability * it.reach * it.reach).sum::<f64>() / self.p as f64;
        50.0 * of_shares.max(of_leverages).max(self.p as f64)
    }
}
