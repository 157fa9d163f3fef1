//! The raw results of a range of replicates, which can be saved and merged.

use serde::{Deserialize, Serialize};

use super::MergeError;
use crate::expansion::Divergence;
use crate::fitting::refit::Outcome;

/// What the expansion says of the truth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The model's name.
    pub model: String,
    /// The number of free parameters.
    pub p: usize,
    /// The direction of the divergence.
    pub divergence: Divergence,
    /// The largest acceptable risk.
    pub threshold: f64,
    /// The population's coefficient of 1/n.
    pub c1: f64,
    /// Its Monte Carlo standard error, which is 0 unless the truth is a sampler.
    pub c1_se: f64,
    /// The population's coefficient of 1/n².
    pub c2: f64,
    /// Its Monte Carlo standard error, which is 0 unless the truth is a sampler.
    pub c2_se: f64,
    /// The parameters of the model's closest member to the truth, as a report gives them.
    pub projection: Vec<(String, f64)>,
}

/// The loss in each of a range of replicates, at each sample size. It serialises with serde, so that
/// ranges run on other machines can be brought together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replicates {
    pub(super) format: Format,
    pub(super) prediction: Prediction,
    pub(super) seed: u64,
    pub(super) first: u64,
    /// For each sample size.
    pub(super) outcomes: Vec<(usize, Vec<Outcome>)>,
}

/// The version of what is saved, so that a later one can still read it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Format {
    #[serde(rename = "1")]
    First,
}

impl Replicates {
    /// Joins ranges, given in any order, into exactly what one run of the whole range gives.
    ///
    /// # Errors
    /// If the parts belong to different studies, overlap or leave a gap.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Result<Self, MergeError> {
        let mut parts: Vec<Self> = parts.into_iter().collect();
        parts.sort_by_key(|part| part.first);
        let mut parts = parts.into_iter();
        let mut whole = parts.next().ok_or(MergeError::NoParts)?;
        for part in parts {
            if let Some(what) = whole.difference(&part) {
                return Err(MergeError::Different { first: part.first, what });
            }
            let end = whole.first.saturating_add(whole.len() as u64);
            if part.first != end {
                return Err(MergeError::NotAdjacent { end, next: part.first });
            }
            whole.outcomes.iter_mut().zip(part.outcomes).for_each(|((_, all), (_, more))| all.extend(more));
        }
        Ok(whole)
    }

    /// The losses at the sample size `n`, in the order of the replicates. There are none at a size
    /// that was not run.
    pub fn losses(&self, n: usize) -> impl Iterator<Item = Result<f64, super::Failure>> {
        self.outcomes
            .iter()
            .filter(move |(size, _)| *size == n)
            .flat_map(|(_, all)| all)
            .map(|outcome| outcome.loss)
    }

    fn len(&self) -> usize {
        self.outcomes.first().map_or(0, |(_, outcomes)| outcomes.len())
    }

    fn difference(&self, other: &Self) -> Option<&'static str> {
        let (a, b) = (&self.prediction, &other.prediction);
        // Machines with other vector instructions may round the coefficients differently.
        let is_same_truth = (a.c1 - b.c1).abs() + (a.c2 - b.c2).abs() <= 1e-9 * (a.c1 + a.c2.abs());
        let checks = [
            ("seed", self.seed == other.seed),
            (
                "list of sample sizes",
                self.outcomes.iter().map(|it| it.0).eq(other.outcomes.iter().map(|it| it.0)),
            ),
            ("model", a.model == b.model && a.p == b.p),
            ("divergence or threshold", a.divergence == b.divergence && a.threshold == b.threshold),
            ("truth", is_same_truth),
        ];
        checks.into_iter().find(|(_, is_same)| !is_same).map(|(what, _)| what)
    }
}
