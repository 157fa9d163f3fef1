//! Reports and comparisons for a person to read.

use std::fmt::{self, Display, Formatter};

use super::prediction::AIMED_SHRINKAGE;
use super::{Comparison, Report, SecondOrder, Unit, Verdict};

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

/// A size to two or three digits, rounded up, since its later digits are noise.
fn about(size: u64) -> u64 {
    size.checked_next_multiple_of(
        10_u64.pow(size.max(1).ilog10().saturating_sub(2).max(u32::from(size >= 200))),
    )
    .unwrap_or(size)
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// A paragraph, broken between words.
pub(super) fn paragraph(f: &mut Formatter<'_>, text: &str) -> fmt::Result {
    const WIDTH: usize = 100;
    let mut column = 0;
    for word in text.split(' ') {
        let length = word.chars().count();
        let gap = match column {
            0 => "",
            _ if column + length >= WIDTH => "\n",
            _ => " ",
        };
        column = if gap == " " { column + 1 + length } else { length };
        write!(f, "{gap}{word}")?;
    }
    f.write_str("\n\n")
}

impl<Term: SecondOrder> Report<Term> {
    /// The verdict, in one plain sentence.
    pub fn conclusion(&self) -> String {
        let reason = match self.verdict {
            Verdict::Sufficient => "is enough to estimate this model precisely",
            Verdict::Borderline => "may or may not be enough to estimate this model precisely",
            Verdict::Insufficient => "is too few to estimate this model precisely",
        };
        let unit = if self.unit == Unit::Cluster { " clusters" } else { "" };
        format!("The sample is {}: n = {}{unit} {reason}.", self.verdict, self.n)
    }

    fn noun(&self) -> &'static str {
        if self.unit == Unit::Cluster { "cluster" } else { "observation" }
    }

    /// What follows a number of clusters, as in " clusters (880 rows)". Other units need nothing.
    fn in_rows(&self, count: u64) -> String {
        if self.unit != Unit::Cluster {
            return String::new();
        }
        let rows = (count as f64 * self.rows as f64 / self.n as f64).round() as u64;
        format!(" cluster{} ({})", if count == 1 { "" } else { "s" }, counted(rows, "row"))
    }

    fn write_answer(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let events =
            self.events.map(|events| format!(", with {}", counted(events, "event"))).unwrap_or_default();
        let [low, high] = self.n_required_interval;
        writeln!(f, "{}\n", self.conclusion())?;
        let rows =
            if self.unit == Unit::Row { String::new() } else { format!(" ({})", counted(self.rows, "row")) };
        writeln!(f, "  You have    {}{rows}{events}", counted(self.n, self.noun()))?;
        write!(f, "  You need    about {}{}", self.n_required, self.in_rows(self.n_required))?;
        if low < high {
            write!(f, "; from this sample it could be anything from {low} to {high}")?;
        }
        let total = about(self.n_advised);
        if self.verdict != Verdict::Sufficient && total > self.n {
            write!(
                f,
                "\n  To be sure  collect about {} more{}: 4 in 5 samples of {total} would be called sufficient",
                total - self.n,
                self.in_rows(total - self.n)
            )?;
        }
        f.write_str("\n\n")?;
        paragraph(
            f,
            &format!(
                "\"Precisely\" means that, on average over samples, nobody could tell from a new observation whether it came \
                 from this fit or from the best fit that unlimited data would give, and be right more than {}% of the time. \
                 It does not mean that the model is right, or that an effect would be detected.",
                (1e6 * (50.0 + 100.0 * self.alpha)).round() / 1e6
            ),
        )
    }

    fn prediction_text(&self) -> Option<String> {
        let prediction = self.prediction.as_ref()?;
        let outcome = if prediction.beats_null { "better" } else { "no better" };
        let aim = match prediction.n_for_prediction {
            Some(n) => {
                format!("and about {} would bring it to {AIMED_SHRINKAGE}", counted(about(n), self.noun()))
            }
            None => "but the predictors' gain cannot be told from 0, so no size can be given for it".into(),
        };
        let aim = if prediction.n_for_prediction.is_some_and(|n| n <= self.n) {
            format!("which is at least the usual aim of {AIMED_SHRINKAGE}")
        } else {
            aim
        };
        Some(format!(
            "Prediction: this fit is expected to predict new rows {outcome} than a model with no predictors. The \
             expected shrinkage is {:.2}, {aim}.",
            prediction.shrinkage
        ))
    }

    fn reasons_text(&self) -> Option<String> {
        let mut sentences = Vec::new();
        if let Some(effect) = self.design_effect {
            sentences.push(format!("The design effect is {effect:.2}: the risk is that many times what as many independent, equally weighted rows would give."));
        }
        match self.misfit {
            misfit @ 1.25.. => sentences.push(format!(
                "The model's misfit multiplies the need by about {misfit:.1}. The usual causes are outliers or a heavy \
                 tail, a spread that changes with the predictors, and counts that vary more than the family allows. A \
                 transformed response or another family may need fewer rows."
            )),
            misfit @ ..0.8 => sentences.push(format!(
                "The data vary less than the model expects, which multiplies the need by about {misfit:.2}."
            )),
            _ => {}
        }
        if !self.influential.is_empty() {
            let rows: Vec<String> =
                self.influential.iter().map(|it| format!("{} ({})", it.place, percent(it.share))).collect();
            sentences.push(format!("Much of the need comes from {}.", rows.join(", ")));
        }
        if let Some(resampling) = &self.resampling {
            let term = resampling
                .failing_term
                .as_ref()
                .map(|term| format!(", mostly because of `{term}`"))
                .unwrap_or_default();
            if let Some(failed) = resampling.failed.filter(|&failed| failed >= 0.01) {
                sentences.push(format!(
                    "{} of samples of this size would have no estimate{term}.",
                    percent(failed)
                ));
            }
            if resampling.is_set_by_failures {
                sentences.push(format!("The need is set by the rule that 80% of samples must have an estimate, which a rare level or too few events prevents{term}."));
            }
        }
        (!sentences.is_empty()).then(|| format!("Why: {}", sentences.join(" ")))
    }

    fn write_terms(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let width = self.terms.iter().map(|it| it.term.chars().count()).fold(7, usize::max);
        writeln!(
            f,
            "  {:width$}  {:>10}  {:>12}  {:>15}",
            "without", "parameters", "gain lost", "n then required"
        )?;
        for it in &self.terms {
            let [parameters, lost, required] = [
                it.parameters.map(|p| p.to_string()),
                it.gain_lost.map(figure),
                it.n_required.map(|n| n.to_string()),
            ]
            .map(|cell| cell.unwrap_or_else(|| "–".into()));
            writeln!(f, "  {:width$}  {parameters:>10}  {lost:>12}  {required:>15}", it.term)?;
        }
        writeln!(f)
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

/// The answer in words, and then the figures behind it. `{:#}` adds the parameters.
impl<Term: SecondOrder> Display for Report<Term> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Model: {}, with {}\n", self.model, counted(self.p as u64, "parameter"))?;
        self.write_answer(f)?;
        for text in self.prediction_text().into_iter().chain(self.reasons_text()) {
            paragraph(f, &text)?;
        }
        for warning in &self.warnings {
            writeln!(f, "Warning: {warning}\n")?;
        }
        if !self.terms.is_empty() {
            self.write_terms(f)?;
        }
        if f.alternate() && !self.parameters.is_empty() {
            self.write_parameters(f)?;
        }
        writeln!(
            f,
            "For the statistician. The risk is the mean {} Kullback–Leibler divergence between the best fit",
            self.divergence
        )?;
        writeln!(f, "and this one. It assumes independent {}s with finite moments.\n", self.noun())?;
        let resampled = |gave: fn(&super::Resampling) -> bool| self.resampling.as_ref().is_some_and(gave);
        let mut error = format!("  ± {}", figure(self.risk_se));
        if self.risk_mc_se > 0.0 {
            error += &format!(" (Monte Carlo ± {})", figure(self.risk_mc_se));
        }
        if resampled(|it| it.gave_risk) {
            error += ", by resampling";
        } else if !self.expansion_is_trusted() {
            error += ", but n is too small to trust the two terms";
        }
        let rows = [
            ("first order, c1/n", Some(self.first_order), String::new()),
            ("second order, c2/n²", self.second_order.value(), String::new()),
            ("risk", Some(self.risk), error),
            ("threshold", Some(self.threshold), format!("  for α = {}", self.alpha)),
            ("Bayes error, at least", self.bayes_error_bound, "  on average over samples".into()),
        ];
        for (label, value, note) in rows {
            if let Some(value) = value {
                writeln!(f, "  {label:22}{:>12}{note}", figure(value))?;
            }
        }
        if let (Some(log_likelihood), Some(aic), Some(tic)) = (self.log_likelihood, self.aic, self.tic) {
            writeln!(f, "  {:22}{log_likelihood:>12.2}  AIC {aic:.2}, TIC {tic:.2}", "log-likelihood")?;
        }
        write!(f, "  {:22}{:>12}", "n required", self.n_required)?;
        if resampled(|it| it.gave_n_required) {
            write!(f, "  by resampling; the two terms, which are in doubt here, give {}", self.n_two_terms)?;
        }
        Ok(())
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let width = self.models.iter().map(|it| it.model.chars().count()).fold(5, usize::max);
        let mut row = |[model, p, risk, verdict, required, entropy, difference, tic]: [&str; 8]| {
            writeln!(
                f,
                "  {model:width$} {p:>5} {risk:>10}  {verdict:12} {required:>10} {entropy:>14} {difference:>20} {tic:>12}"
            )
        };
        row(["model", "p", "risk", "verdict", "n required", "cross entropy", "difference", "TIC"])?;
        for (it, difference) in self.models.iter().zip(&self.differences) {
            let se = difference.se.filter(|&se| se > 0.0).map(|se| format!(" ± {se:.5}")).unwrap_or_default();
            row([
                &it.model,
                &it.p.to_string(),
                &figure(it.risk),
                &it.verdict.to_string(),
                &it.n_required.to_string(),
                &it.cross_entropy.map(|value| format!("{value:.5}")).unwrap_or_default(),
                &format!("{:.5}{se}", difference.cross_entropy),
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
                "Prefer {}: of the models that {}, it is the simplest that fits within one standard error of the best.",
                best.model,
                if best.verdict == Verdict::Sufficient { "are sufficient" } else { "meet the criterion" }
            ),
            None => f.write_str("No model is preferred: the sample is too small for all of them."),
        }
    }
}
