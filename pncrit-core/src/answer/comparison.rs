//! The paper's two-stage choice between models.

use super::{Report, Verdict};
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
        "`{first}` and `{other}` were fitted to different rows, values, units or reference measures (n = {} and {}), so \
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
    /// For each model, how its cross entropy differs from the lowest among the candidates.
    pub differences: Vec<Difference>,
    /// The index of the preferred model, or `None` if none meets the criterion.
    pub preferred: Option<usize>,
    /// Sentences that the reader should see.
    pub warnings: Vec<String>,
}

/// One model's cross entropy less another's.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Difference {
    /// The difference, for one row.
    pub cross_entropy: f64,
    /// Its standard error, from the two models' log-likelihoods in the same units. It is absent if those
    /// cannot be paired, because they are in another order or a model has only their sum.
    pub se: Option<f64>,
}

impl Difference {
    fn between(model: &Report, lowest: &Report) -> Self {
        let cross_entropy = model.cross_entropy.zip(lowest.cross_entropy).map_or(0.0, |(a, b)| a - b);
        let is_in_order = model.fingerprint.zip(lowest.fingerprint).is_none_or(|(a, b)| a.has_order_of(&b));
        let pair = Some((&model.likelihoods, &lowest.likelihoods)).filter(|(a, _)| !a.values.is_empty());
        let pair =
            pair.filter(|(a, b)| is_in_order && a.values.len() == b.values.len() && a.weights == b.weights);
        let se = pair.map(|(a, b)| {
            let n = model.n as f64;
            let mean = |term: &dyn Fn(f64) -> f64| {
                let weighted =
                    (0..a.values.len()).map(|unit| (a.weights.as_ref().map_or(1.0, |all| all[unit]), unit));
                weighted.map(|(weight, unit)| weight * term(a.values[unit] - b.values[unit])).sum::<f64>() / n
            };
            let centre = mean(&|gap| gap);
            let monte_carlo =
                model.log_likelihood_mc_se.hypot(lowest.log_likelihood_mc_se) / model.observations();
            (mean(&|gap| (gap - centre).powi(2)) / n).sqrt().hypot(monte_carlo)
        });
        Self {
            cross_entropy,
            se: if std::ptr::eq(model, lowest) { Some(0.0) } else { se.filter(|se| se.is_finite()) },
        }
    }
}

impl Comparison {
    /// The preferred model's report.
    pub fn best(&self) -> Option<&Report> {
        self.models.get(self.preferred?)
    }
}

/// Chooses among the sufficient models or, if there are none, those that meet the criterion. Of the candidates
/// within one paired standard error of the lowest bias-corrected cross entropy, it prefers the one with the
/// fewest parameters. Ties go to the lower cross entropy, and then to the earlier model.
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
    let is_sufficient = |&(_, index): &(f64, usize)| models[index].verdict == Verdict::Sufficient;
    if passing.iter().any(is_sufficient) {
        passing.retain(is_sufficient);
    }
    passing.sort_by(|a, b| a.0.total_cmp(&b.0));
    let of_all = || {
        models.iter().min_by(|a, b| a.cross_entropy.unwrap_or(0.0).total_cmp(&b.cross_entropy.unwrap_or(0.0)))
    };
    let lowest = passing.first().map(|&(_, index)| &models[index]).or_else(of_all).unwrap_or(first);
    let differences: Vec<Difference> =
        models.iter().map(|model| Difference::between(model, lowest)).collect();
    let is_close = |&index: &usize| differences[index].cross_entropy <= differences[index].se.unwrap_or(0.0);
    let preferred =
        passing.iter().map(|&(_, index)| index).filter(is_close).min_by_key(|&index| models[index].p);

    let mut warnings = Vec::new();
    if let Some(unchecked) = models.iter().find(|it| it.fingerprint.is_none()) {
        warnings.push(format!("The rows of `{}` could be matched by their number only.", unchecked.model));
    }
    if let [(lowest, best), (next, second), ..] = passing[..] {
        let error = models[best].log_likelihood_mc_se.hypot(models[second].log_likelihood_mc_se);
        if (next - lowest) * first.observations() < 2.0 * error {
            warnings.push("The two best cross entropies are within Monte Carlo error of each other.".into());
        }
    }
    let tic = |&(_, index): &(f64, usize)| models[index].tic.unwrap_or(f64::INFINITY);
    if let Some(lowest) = passing.iter().min_by(|a, b| tic(a).total_cmp(&tic(b)))
        && preferred.is_some_and(|index| tic(lowest) < tic(&(0.0, index)))
    {
        warnings.push(format!(
            "TIC would choose `{}`. It counts the error of the estimate, and takes any difference at face value.",
            models[lowest.1].model
        ));
    }
    Ok(Comparison { preferred, differences, models, warnings })
}
