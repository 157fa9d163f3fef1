//! The paper's two-stage choice between models.

use super::Report;
use crate::Error;

/// Why models could not be compared.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ComparisonError {
    /// There is nothing to compare.
    #[error("there are no models to compare")]
    NoModels,
    /// Likelihoods of different data say nothing about the models.
    #[error(
        "`{first}` and `{other}` were fitted to different rows, values or reference measures ({} and {} observations), so \
         their likelihoods cannot be compared", sizes[0], sizes[1]
    )]
    DifferentRows {
        /// One model.
        first: String,
        /// A model that saw other data.
        other: String,
        /// Their numbers of observations.
        sizes: [u64; 2],
    },
    /// The first stage would hold the models to different standards.
    #[error("`{first}` and `{other}` were assessed against different thresholds")]
    DifferentThresholds {
        /// One model.
        first: String,
        /// A model with another threshold.
        other: String,
    },
    /// The second stage needs every model's likelihood.
    #[error("`{model}` has no log-likelihood, so it cannot be compared")]
    NoLikelihood {
        /// The model.
        model: String,
    },
}

/// Several models of the same rows, and the one to prefer.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The reports, in the order given.
    pub models: Vec<Report>,
    /// The index of the preferred model, or `None` if none meets the criterion.
    pub preferred: Option<usize>,
    /// Sentences that the reader should see.
    pub warnings: Vec<String>,
}

impl Comparison {
    /// The preferred model's report.
    pub fn best(&self) -> Option<&Report> {
        self.models.get(self.preferred?)
    }
}

/// Keeps the models that meet the criterion, and prefers the one among them with the lowest
/// bias-corrected cross entropy.
///
/// # Errors
/// If there are no models, one has no likelihood, or they differ in their rows or thresholds.
pub fn compare(reports: impl IntoIterator<Item = Report>) -> Result<Comparison, Error> {
    let models: Vec<Report> = reports.into_iter().collect();
    let first = models.iter().find(|it| it.fingerprint.is_some()).or(models.first());
    let first = first.ok_or(ComparisonError::NoModels)?;
    let mut passing = Vec::new();
    for (index, other) in models.iter().enumerate() {
        let names = || (first.model.clone(), other.model.clone());
        if other.n != first.n || other.fingerprint.is_some_and(|it| Some(it) != first.fingerprint) {
            let sizes = [first.n, other.n];
            let (first, other) = names();
            return Err(ComparisonError::DifferentRows { first, other, sizes }.into());
        }
        if other.threshold != first.threshold {
            let (first, other) = names();
            return Err(ComparisonError::DifferentThresholds { first, other }.into());
        }
        let entropy =
            other.cross_entropy.ok_or_else(|| ComparisonError::NoLikelihood { model: names().1 })?;
        if other.meets_criterion {
            passing.push((entropy, index));
        }
    }
    passing.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut warnings = Vec::new();
    if let Some(unchecked) = models.iter().find(|it| it.fingerprint.is_none()) {
        warnings.push(format!("The rows of `{}` could be matched by their number only.", unchecked.model));
    }
    if let [(lowest, best), (next, second), ..] = passing[..] {
        let error = models[best].log_likelihood_mc_se.hypot(models[second].log_likelihood_mc_se);
        if (next - lowest) * (first.n as f64) < 2.0 * error {
            warnings.push("The two best cross entropies are within Monte Carlo error of each other.".into());
        }
    }
    let tic = |&(_, index): &(f64, usize)| models[index].tic.unwrap_or(f64::INFINITY);
    if let Some(lowest) = passing.iter().min_by(|a, b| tic(a).total_cmp(&tic(b)))
        && tic(lowest) < tic(&passing[0])
    {
        warnings.push(format!(
            "TIC would choose `{}`. It also counts the error of the estimate, where the cross entropy is that of each model's best member.",
            models[lowest.1].model
        ));
    }
    Ok(Comparison { preferred: passing.first().map(|&(_, index)| index), models, warnings })
}
