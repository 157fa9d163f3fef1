//! Reports and comparisons for a person to read.

use std::fmt::{self, Display, Formatter};

use super::{Comparison, Report, Verdict};

/// Four significant digits, with an exponent only for very large and very small values.
fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-5..1e9 => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Report {
    /// The verdict and the required n, in one plain sentence.
    pub fn conclusion(&self) -> String {
        let Self { n, n_required, .. } = self;
        let reason = match self.verdict {
            Verdict::Sufficient => "is large enough for this model",
            Verdict::Borderline => "puts the risk too near the threshold to tell, given its error",
            Verdict::Insufficient if self.expansion_is_trusted() => "is too small for this model",
            Verdict::Insufficient => "is too small even to trust the expansion of the risk",
        };
        format!(
            "The sample is {}: n = {n} {reason}, and the criterion asks for n ≥ {n_required}.",
            self.verdict
        )
    }

    fn write_parameters(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let width = self.parameters.iter().map(|it| it.name.chars().count()).fold(9, usize::max);
        writeln!(f, "  {:width$}  {:>12}  {:>12}", "parameter", "estimate", "robust se")?;
        for it in &self.parameters {
            writeln!(f, "  {:width$}  {:>12}  {:>12}", it.name, figure(it.estimate), figure(it.robust_se))?;
        }
        writeln!(f)
    }
}

/// The assumptions, a small table and the conclusion. `{:#}` adds the parameters.
impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (parameters, rows) = (counted(self.p as u64, "parameter"), counted(self.n, "observation"));
        writeln!(f, "Model: {}, with {parameters} and {rows}", self.model)?;
        writeln!(
            f,
            "Assumes independent observations with finite moments, but not that the model is right."
        )?;
        writeln!(
            f,
            "The risk is the mean {} divergence between the best fit and this one.\n",
            self.divergence
        )?;
        if f.alternate() && !self.parameters.is_empty() {
            self.write_parameters(f)?;
        }
        let mut error = format!("  ± {}", figure(self.risk_se));
        if self.risk_mc_se > 0.0 {
            error += &format!(" (Monte Carlo ± {})", figure(self.risk_mc_se));
        }
        let rows = [
            ("first order, c1/n", Some(self.first_order), String::new()),
            ("second order, c2/n²", Some(self.second_order), String::new()),
            ("risk", Some(self.risk), error),
            ("threshold", Some(self.threshold), format!("  for α = {}", self.alpha)),
            ("Bayes error, at least", self.bayes_error_bound, String::new()),
        ];
        for (label, value, note) in rows {
            if let Some(value) = value {
                writeln!(f, "  {label:22}{:>12}{note}", figure(value))?;
            }
        }
        if let (Some(log_likelihood), Some(aic), Some(tic)) = (self.log_likelihood, self.aic, self.tic) {
            writeln!(f, "  {:22}{log_likelihood:>12.2}  AIC {aic:.2}, TIC {tic:.2}", "log-likelihood")?;
        }
        writeln!(f)?;
        for warning in &self.warnings {
            writeln!(f, "Warning: {warning}")?;
        }
        f.write_str(&self.conclusion())
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let width = self.models.iter().map(|it| it.model.chars().count()).fold(5, usize::max);
        let mut row = |[model, p, risk, verdict, required, entropy, tic]: [&str; 7]| {
            writeln!(
                f,
                "  {model:width$} {p:>5} {risk:>10}  {verdict:12} {required:>10} {entropy:>14} {tic:>12}"
            )
        };
        row(["model", "p", "risk", "verdict", "n required", "cross entropy", "TIC"])?;
        for it in &self.models {
            row([
                &it.model,
                &it.p.to_string(),
                &figure(it.risk),
                &it.verdict.to_string(),
                &it.n_required.to_string(),
                &it.cross_entropy.map(|value| format!("{value:.5}")).unwrap_or_default(),
                &it.tic.map(|value| format!("{value:.2}")).unwrap_or_default(),
            ])?;
        }
        writeln!(f)?;
        for warning in &self.warnings {
            writeln!(f, "Warning: {warning}")?;
        }
        match self.best() {
            Some(best) => write!(
                f,
                "Prefer {}: of the models that meet the criterion, it has the lowest cross entropy.",
                best.model
            ),
            None => f.write_str("No model is preferred: the sample is too small for all of them."),
        }
    }
}
