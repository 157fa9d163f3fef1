//! The pictures of a report and of a histogram.

use crate::Report;
use crate::family::Histogram;
use crate::plot::{Axis, Chart};
use crate::report::SecondOrder;

/// The points along each curve.
const STEPS: u32 = 200;

/// The risk against n, with the threshold, the present n, the required n in its interval, and any resampled points.
pub fn risk_chart(report: &Report<impl SecondOrder>) -> Chart {
    let (n, required, [low, high]) = (report.n as f64, report.n_required as f64, report.n_required_interval);
    let (least, most) = ((n.min(required) / 2.5).max(1.0), (n.max(required) * 2.5).max(1.2 * high as f64));
    let sizes =
        || (0..=STEPS).map(|step| (least * (most / least).powf(f64::from(step) / f64::from(STEPS))).round());
    let trusted = |size: f64| Some((size, report.risk_at(size as u64)?));
    let chart = Chart::new(&report.model, Axis::log("sample size n"), Axis::log("risk"))
        .subtitle(format!(
            "The sample is {} at α = {}; p = {}, {} divergence",
            report.verdict, report.alpha, report.p, report.divergence
        ))
        .band(format!("may be from {low} to {high}"), (low as f64).max(least), high as f64)
        .dashed("one term", sizes().map(|size| (size, report.expansion().first_order(size))))
        .horizontal("threshold", report.threshold)
        .vertical(format!("n = {}", report.n), n)
        .vertical(format!("required: {}", report.n_required), required);
    let mut chart = match report.c2.value() {
        Some(_) => chart.line("two terms", sizes().filter_map(trusted)),
        None => chart,
    };
    if let Some(resampling) = &report.resampling {
        let points =
            resampling.points.iter().filter_map(|it| Some((it.n as f64, it.risk?, 2.0 * it.risk_se)));
        chart = chart.points("resampled", points);
    }
    match report.bayes_error_bound {
        Some(_) => chart.points("this sample ± 2 se", [(n, report.risk, 2.0 * report.risk_se)]),
        None => chart,
    }
}

/// A histogram of `column`. Heights are densities, since the bins need not be equally wide.
pub fn histogram_chart(histogram: &Histogram, column: &str) -> Chart {
    let Histogram { edges, counts, report, .. } = histogram;
    let density = |(&count, ends): (&u64, &[f64])| count as f64 / report.n as f64 / (ends[1] - ends[0]);
    let heights: Vec<f64> = counts.iter().zip(edges.windows(2)).map(density).collect();
    Chart::new(&report.model, Axis::linear(column), Axis::linear("density"))
        .subtitle(format!(
            "The sample is {}: n = {}, and {} are required",
            report.verdict, report.n, report.n_required
        ))
        .bars(edges, &heights)
}
