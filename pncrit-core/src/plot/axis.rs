//! An axis: its scale, its extent and its ticks.

/// The share of an axis left empty beyond the outermost value.
const MARGIN: f64 = 0.04;

/// The label and scale of one axis of a chart. Its extent follows from what is drawn.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) label: String,
    logarithmic: bool,
    /// The least and greatest value so far, after any logarithm.
    extent: Option<(f64, f64)>,
}

impl Axis {
    /// An evenly spaced axis.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), logarithmic: false, extent: None }
    }

    /// A logarithmic axis. Values that are not positive are left out of the chart.
    pub fn log(label: impl Into<String>) -> Self {
        Self { logarithmic: true, ..Self::linear(label) }
    }

    fn scaled(&self, value: f64) -> f64 {
        if self.logarithmic { value.log10() } else { value }
    }

    pub(super) fn can_show(&self, value: f64) -> bool {
        self.scaled(value).is_finite()
    }

    pub(super) fn include(&mut self, value: f64) {
        if self.can_show(value) {
            let at = self.scaled(value);
            self.extent = Some(self.extent.map_or((at, at), |(low, high)| (low.min(at), high.max(at))));
        }
    }

    fn bounds(&self) -> (f64, f64) {
        let (low, high) = self.extent.unwrap_or((0.0, 1.0));
        let margin = if high > low { MARGIN * (high - low) } else { 0.5 * low.abs().max(1.0) };
        // Bars stand on the axis.
        (if low == 0.0 && !self.logarithmic { low } else { low - margin }, high + margin)
    }

    /// Where `value` lies along the axis, from 0 to 1.
    pub(super) fn fraction(&self, value: f64) -> f64 {
        let (low, high) = self.bounds();
        if self.can_show(value) { (self.scaled(value) - low) / (high - low) } else { 0.0 }
    }

    /// A few round values along the axis, with their labels.
    pub(super) fn ticks(&self) -> Vec<(f64, String)> {
        let values = self.round_values();
        let plain: Vec<String> = values.iter().map(f64::to_string).collect();
        let with_exponent = |&value: &f64| if value == 0.0 { "0".into() } else { format!("{value:e}") };
        let scientific: Vec<String> = values.iter().map(with_exponent).collect();
        let longest = |labels: &[String]| labels.iter().map(String::len).max().unwrap_or(0);
        let labels = if longest(&plain) > longest(&scientific).max(6) { scientific } else { plain };
        values.into_iter().zip(labels).collect()
    }

    fn round_values(&self) -> Vec<f64> {
        let (low, high) = self.bounds();
        if !self.logarithmic {
            return even_ticks(low, high);
        }
        if high - low < 1.0 {
            return even_ticks(10_f64.powf(low), 10_f64.powf(high));
        }
        let multiples: &[i64] = if high - low > 3.0 { &[1] } else { &[1, 2, 5] };
        let decades = (low.floor() as i32..=high.ceil() as i32).step_by(((high - low) / 8.0).ceil() as usize);
        let ticks = decades.flat_map(|power| multiples.iter().map(move |&multiple| tick(multiple, power)));
        ticks.filter(|value| (low..=high).contains(&value.log10())).collect()
    }
}

fn even_ticks(low: f64, high: f64) -> Vec<f64> {
    // Long labels, such as timestamps, need more room.
    let most = if low.abs().max(high.abs()) > 1e5 * (high - low).min(10.0) { 4.0 } else { 8.0 };
    let least_step = (high - low) / most;
    let power = least_step.log10().floor().clamp(-300.0, 300.0) as i32;
    let unit = 10_f64.powi(power);
    let multiple = [1, 2, 5].into_iter().find(|&multiple| multiple as f64 * unit >= least_step).unwrap_or(10);
    let step = multiple as f64 * unit;
    let steps = (low / step).ceil() as i64..=(high / step).floor() as i64;
    steps.take(10).map(|count| tick(count.saturating_mul(multiple), power)).collect()
}

/// `digits` × 10^`power`, read from its decimal spelling so that it prints without rounding noise.
fn tick(digits: i64, power: i32) -> f64 {
    format!("{digits}e{power}").parse().unwrap_or_default()
}
