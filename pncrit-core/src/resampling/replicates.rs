//! The raw results of a range of replicates, which can be saved and merged.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::MergeError;
use crate::fit::Expansion;
use crate::fit::refit::Outcome;
use crate::formulas::Divergence;
use crate::numerics::random::generator_digest;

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

impl Prediction {
    /// The population's risk as a function of n.
    pub fn expansion(&self) -> Expansion {
        Expansion::new(self.c1, self.c2, self.divergence)
    }

    /// The errors of the two terms, which add up as the terms do.
    pub(super) fn errors(&self) -> Expansion {
        Expansion::new(self.c1_se, self.c2_se, self.divergence)
    }
}

/// The loss in each of a range of replicates, at each sample size. It serialises with serde, so that
/// ranges run on other machines can be brought together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Saved")]
pub struct Replicates {
    format: Format,
    /// A digest of how the random libraries draw.
    generator: u32,
    pub(super) prediction: Prediction,
    pub(super) seed: u64,
    first: u64,
    /// For each sample size.
    pub(super) outcomes: Vec<(usize, Vec<Outcome>)>,
}

/// The version of what is saved, so that a later one can still read it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Format {
    /// It has no `generator`, since all its parts were drawn by one version of the libraries.
    #[serde(rename = "1")]
    First,
    #[serde(rename = "2")]
    Second,
}

/// The digest of the libraries that drew every part in format 1.
const FIRST_GENERATOR: u32 = 445_390_661;

/// Replicates as they were read, in any format, and not yet checked.
#[derive(Deserialize)]
struct Saved {
    format: Format,
    generator: Option<u32>,
    prediction: Prediction,
    seed: u64,
    first: u64,
    outcomes: Vec<(usize, Vec<Outcome>)>,
}

impl TryFrom<Saved> for Replicates {
    type Error = String;

    fn try_from(
        Saved { format, generator, prediction, seed, first, outcomes }: Saved,
    ) -> Result<Self, String> {
        let generator = generator
            .or((format == Format::First).then_some(FIRST_GENERATOR))
            .ok_or("missing field `generator`")?;
        let Prediction { c1, c1_se, c2, c2_se, threshold, .. } = prediction;
        if !([c1, c1_se, c2.abs(), c2_se, threshold]
            .iter()
            .all(|figure| (0.0..f64::INFINITY).contains(figure)))
        {
            return Err("its prediction has a coefficient or a threshold that no study gives".into());
        }
        let count = outcomes.first().map_or(0, |(_, outcomes)| outcomes.len());
        if count == 0 || outcomes[0].0 <= prediction.p || !outcomes.is_sorted_by(|a, b| a.0 < b.0) {
            return Err("it needs replicates, at sample sizes that rise from above p".into());
        }
        for (n, outcomes) in &outcomes {
            if outcomes.len() != count {
                return Err(format!(
                    "it has {count} replicates at its first sample size, but {} at n = {n}",
                    outcomes.len()
                ));
            }
            if let Some(index) = outcomes.iter().position(|outcome| !outcome.is_possible()) {
                return Err(format!(
                    "replicate {} at n = {n} has an impossible loss",
                    first.saturating_add(index as u64)
                ));
            }
        }
        Ok(Self { format: Format::Second, generator, prediction, seed, first, outcomes })
    }
}

impl Outcome {
    /// A divergence is never negative, but one whose remainder was estimated from some of the rows can fall
    /// below zero by a few times its quadratic part.
    fn is_possible(&self) -> bool {
        let least = -1e-9 - 4.0 * self.quadratic;
        (-1e-9..f64::INFINITY).contains(&self.quadratic)
            && self.loss.ok().is_none_or(|loss| (least..f64::INFINITY).contains(&loss))
    }
}

impl Replicates {
    pub(super) fn new(
        prediction: Prediction,
        seed: u64,
        first: u64,
        outcomes: Vec<(usize, Vec<Outcome>)>,
    ) -> Self {
        static GENERATOR: LazyLock<u32> = LazyLock::new(generator_digest);
        Self { format: Format::Second, generator: *GENERATOR, prediction, seed, first, outcomes }
    }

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
            ("version of the random libraries", self.generator == other.generator),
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
