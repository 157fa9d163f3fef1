//! A study's results as a table for a person.

use std::fmt;

use super::{Row, Summary};

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prediction = &self.prediction;
        let coefficient = |value: f64, se: f64| {
            if se > 0.0 { format!("{value:.4} ± {se:.4}") } else { format!("{value:.4}") }
        };
        writeln!(
            f,
            "Model: {}, with p = {} and the {} divergence",
            prediction.model, prediction.p, prediction.divergence
        )?;
        let (c1, c2) =
            (coefficient(prediction.c1, prediction.c1_se), coefficient(prediction.c2, prediction.c2_se));
        writeln!(f, "Population: c1 = {c1}, c2 = {c2}\n")?;

        let header = ["n", "simulated risk", "one term", "two terms", "n²(risk − c1/n)", "above C", "failed"]
            .map(String::from);
        let table: Vec<[String; 7]> = [header].into_iter().chain(self.rows.iter().map(Row::cells)).collect();
        let widths: [usize; 7] =
            std::array::from_fn(|j| table.iter().map(|row| row[j].chars().count()).max().unwrap_or(0));
        for row in &table {
            row.iter().zip(widths).try_for_each(|(cell, width)| write!(f, "  {cell:>width$}"))?;
            writeln!(f)?;
        }
        let replicates = self.rows.first().map_or(0, |row| row.replicates);
        write!(
            f,
            "\n± is one Monte Carlo standard error, from {replicates} replicates. C is {:.4}.",
            prediction.threshold
        )?;
        for row in self.rows.iter().filter(|row| row.failed > 0) {
            let causes = row
                .failures
                .iter()
                .map(|(cause, count)| format!("{count} {}", cause.name().replace('_', " ")));
            write!(
                f,
                "\nFailed at n = {}, and left out of the risk: {}.",
                row.n,
                causes.collect::<Vec<_>>().join(", ")
            )?;
        }
        Ok(())
    }
}

impl Row {
    fn cells(&self) -> [String; 7] {
        let percent = |share: Option<f64>| share.map(|share| 100.0 * share);
        let decimals = decimals_for(self.simulated_se.unwrap_or(0.0).max(1e-4 * self.first_order));
        [
            self.n.to_string(),
            with_error(self.simulated, self.simulated_se, Some(decimals), ""),
            format!("{:.decimals$}", self.first_order),
            format!("{:.decimals$}", self.risk),
            with_error(self.c2_simulated, self.c2_simulated_se, None, ""),
            with_error(percent(self.above_threshold), percent(self.above_threshold_se), Some(1), "%"),
            self.failed.to_string(),
        ]
    }
}

/// Enough decimals for two digits of the error.
fn decimals_for(se: f64) -> usize {
    (1.0 - se.log10().floor()).clamp(0.0, 12.0) as usize
}

fn with_error(value: Option<f64>, se: Option<f64>, decimals: Option<usize>, unit: &str) -> String {
    let Some((value, se)) = value.zip(se) else { return "–".into() };
    let decimals = decimals.unwrap_or_else(|| decimals_for(se));
    format!("{value:.decimals$} ± {se:.decimals$}{unit}")
}
