//! A study's results as a table for a person, as tidy CSV and as charts.

use std::fmt::{self, Write};

use super::{Failure, Row, Summary};
use crate::plot::{Axis, Chart};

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

impl Summary {
    /// Tidy CSV, with the columns `model`, `n`, `quantity`, `value` and `se` and one figure on each line.
    pub fn to_csv(&self) -> String {
        let prediction = &self.prediction;
        let model = prediction.model.replace('"', "\"\"");
        let mut csv = String::from("model,n,quantity,value,se\n");
        for row in &self.rows {
            let mut line = |quantity: &str, value: Option<f64>, se: Option<f64>| {
                let [value, se] =
                    [value, se].map(|figure| figure.map(|it| it.to_string()).unwrap_or_default());
                // Writing to a string cannot fail.
                let _ = writeln!(csv, "\"{model}\",{},{quantity},{value},{se}", row.n);
            };
            let (first_se, second_se) =
                (prediction.c1_se / row.n as f64, prediction.c2_se / (row.n as f64).powi(2));
            line("simulated", row.simulated, row.simulated_se);
            line("first_order", Some(row.first_order), Some(first_se));
            line("risk", Some(row.risk), Some(first_se + second_se));
            line("c2_simulated", row.c2_simulated, row.c2_simulated_se);
            line("c2", Some(prediction.c2), Some(prediction.c2_se));
            line("above_threshold", row.above_threshold, row.above_threshold_se);
            for quantile in &row.quantiles {
                line(&format!("quantile_{}", quantile.probability), Some(quantile.value), Some(quantile.se));
            }
            line("replicates", Some(row.replicates as f64), None);
            for cause in Failure::ALL {
                line(
                    &format!("failed_{}", cause.name()),
                    Some(row.failures.get(&cause).map_or(0.0, |&it| it as f64)),
                    None,
                );
            }
        }
        csv
    }

    /// The simulated risk against n, with both predictions and the threshold.
    pub fn chart(&self) -> Chart {
        let prediction = &self.prediction;
        let sizes = || self.rows.iter().map(|row| row.n as f64);
        let (low, high) = (0.8 * sizes().fold(f64::MAX, f64::min), 1.25 * sizes().fold(1.0, f64::max));
        let curve = |c2: f64| {
            let sizes = (0..=60).map(move |step| low * (high / low).powf(f64::from(step) / 60.0));
            sizes.map(move |n| (n, prediction.c1 / n + c2 / (n * n)))
        };
        Chart::new(&prediction.model, Axis::log("n"), Axis::log("risk"))
            .subtitle("Bars are two Monte Carlo standard errors")
            .line("two terms", curve(prediction.c2))
            .dashed("one term", curve(0.0))
            .points("simulated", self.points(|row| row.simulated.zip(row.simulated_se)))
            .horizontal("threshold", prediction.threshold)
    }

    /// What the first term leaves of the simulated risk, times n², beside c2.
    pub fn second_order_chart(&self) -> Chart {
        Chart::new(&self.prediction.model, Axis::log("n"), Axis::linear("n² (risk − c1/n)"))
            .points("simulated", self.points(|row| row.c2_simulated.zip(row.c2_simulated_se)))
            .horizontal("c2", self.prediction.c2)
            .horizontal("first term alone", 0.0)
    }

    fn points(&self, figure: impl Fn(&Row) -> Option<(f64, f64)>) -> impl Iterator<Item = (f64, f64, f64)> {
        self.rows.iter().filter_map(move |row| figure(row).map(|(value, se)| (row.n as f64, value, 2.0 * se)))
    }
}
