//! The settings that every kind of model shares.

use super::{Criterion, Request, Threshold, Units};
use crate::Error;
use crate::formulas::Divergence;

/// The settings that every kind of model shares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The margin on the Bayes error rate: 0.05 unless set.
    pub alpha: f64,
    /// How the margin becomes a threshold on the risk.
    pub threshold: Threshold,
    /// Unless set, reverse for tables and histograms and forward for everything else.
    pub divergence: Option<Divergence>,
    /// Whether to measure the risk by resampling where the two terms may be inaccurate: true unless set.
    /// That can take a second, so a caller in a loop may turn it off.
    pub resample: bool,
    /// Whether a regression's report also says what leaving out each term would do.
    pub terms: bool,
    /// The seed of any draws and resamples. It fixes the result, whatever the number of threads.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { resample: true, ..Self::TWO_TERMS }
    }
}

impl Options {
    /// The defaults without resampling, for a caller in a loop.
    pub const TWO_TERMS: Self = Self {
        alpha: 0.05,
        threshold: Threshold::Pinsker,
        divergence: None,
        resample: false,
        terms: false,
        seed: 0,
    };

    /// The criterion that these settings ask for.
    ///
    /// # Errors
    /// If `alpha` is out of range.
    pub fn criterion(&self) -> Result<Criterion, Error> {
        Criterion::new(self.alpha, self.threshold)
    }

    pub(crate) fn request<'a>(&self, units: Units<'a>, has_second_order: bool) -> Request<'a> {
        Request {
            units,
            divergence: self.divergence,
            has_second_order,
            seed: self.seed,
            has_null_model: true,
        }
    }
}
