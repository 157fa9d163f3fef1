//! A study's results as tidy CSV.

use std::fmt::Write;

use super::{Failure, Summary};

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
            let (errors, n) = (prediction.errors(), row.n as f64);
            line("simulated", row.simulated, row.simulated_se);
            line("first_order", Some(row.first_order), Some(errors.first_order(n)));
            line("risk", Some(row.risk), Some(errors.at(n)));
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
}
