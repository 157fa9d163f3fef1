//! A user's own statistic of each replicate of a study.

use rayon::prelude::*;

use super::assess::{Fit, fit};
use crate::Error;
use crate::fit::{Data, Model};
use crate::numerics::random::stream;
use crate::resampling::{Study, Truth};

impl Study<'_> {
    /// Calls `statistic` with each replicate's sample and its fit, and returns the results for each sample
    /// size. The samples are those of [`Study::run`], and each is fitted afresh with the study's options. Turn
    /// `resample` off in those, unless the statistic needs the verdict.
    ///
    /// # Errors
    /// If a setting is out of range. A sample that cannot be fitted is no error: `statistic` is told why.
    pub fn statistic<M: Model<[T], Kind> + Sync, T: Clone + Sync, Kind, S: Send>(
        &self,
        model: &M,
        truth: &Truth<T>,
        statistic: impl Fn(&[T], Result<Fit, M::Error>) -> S + Sync,
    ) -> Result<Vec<(usize, Vec<S>)>, Error> {
        self.check()?;
        let (rows, options) = (truth.rows(), &self.options);
        let sampler = self
            .sampler(truth.units().check(rows.len())?.sample(), truth.stand_in().and_then(|it| it.points))?;
        let at_size = |&n: &usize| {
            let replicate = |drawn: &mut Vec<u32>, index: u64| {
                sampler.draw(n, &mut stream(self.seed_at(n), index), drawn);
                let sample: Vec<T> = drawn.iter().map(|&row| rows[row as usize].clone()).collect();
                statistic(&sample, fit(model, &sample, options))
            };
            (n, self.replicates.clone().into_par_iter().map_init(Vec::new, replicate).collect())
        };
        Ok(self.sizes.iter().map(at_size).collect())
    }
}
