//! A study's results as charts.

use super::{Row, Summary};
use crate::fit::Expansion;
use crate::plot::{Axis, Chart};

impl Summary {
    /// The simulated risk against n, with both predictions and the threshold.
    pub fn chart(&self) -> Chart {
        let prediction = &self.prediction;
        let sizes = || self.rows.iter().map(|row| row.n as f64);
        let (low, high) = (0.8 * sizes().fold(f64::MAX, f64::min), 1.25 * sizes().fold(1.0, f64::max));
        let curve = |c2: Option<f64>| {
            let sizes = (0..=60).map(move |step| low * (high / low).powf(f64::from(step) / 60.0));
            sizes.map(move |n| (n, Expansion { c2, ..prediction.expansion() }.at(n)))
        };
        Chart::new(&prediction.model, Axis::log("n"), Axis::log("risk"))
            .subtitle("Bars are two Monte Carlo standard errors")
            .line("two terms", curve(Some(prediction.c2)))
            .dashed("one term", curve(None))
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
