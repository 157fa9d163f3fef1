//! Are 799 red wines enough for a model of 12 variables whose normalising constant is unknown?
//!
//! `cargo run --release --example wine -- study` checks the Monte Carlo error over 20 seeds instead.

mod model;
mod study;

use std::time::Instant;

use model::{QUALITY, Wines};
use pncrit::Error;
use pncrit::unnormalised::{Fitted, Polynomial, Sampling, fit};
use pncrit::{Options, compare};

const FOLDS: usize = 10;

fn main() -> Result<(), Error> {
    let wines = Wines::load();
    if std::env::args().nth(1).is_some_and(|word| word == "study") {
        return study::run(&wines);
    }
    let (mut models, mut reports) = (Vec::new(), Vec::new());
    for limit in [0.90, 0.95] {
        let clock = Instant::now();
        let (model, dropped) = wines.formulate(limit)?;
        let mut report =
            fit(&model, &wines.estimation, None, &Sampling::default(), &Options::default())?.report;
        report.model = format!("products pruned at {limit:.2}");
        println!("{report}\n({} of 66 products dropped; {:.1?})\n", dropped.len(), clock.elapsed());
        reports.push(report);
        models.push(model);
    }
    let comparison = compare(reports)?;
    println!("{comparison}\n");
    for (model, report) in models.iter().zip(&comparison.models) {
        let accuracy = 100.0 * cross_validate(model, &wines.estimation)?;
        println!(
            "With p = {}, the likeliest quality is right for {accuracy:.1}% of held-out wines ({FOLDS} folds).",
            report.p
        );
    }
    Ok(())
}

/// The share of wines whose quality is predicted by a fit to the other folds.
fn cross_validate(model: &Polynomial, wines: &[Vec<f64>]) -> Result<f64, Error> {
    // A classifier needs θ, but not a precise risk.
    let sampling = Sampling { precision: 0.05, ..Sampling::default() };
    let mut right = 0;
    for fold in 0..FOLDS {
        let weights: Vec<f64> = (0..wines.len()).map(|row| f64::from(row % FOLDS != fold)).collect();
        let fitted = fit(model, wines, Some(&weights), &sampling, &Options::default())?;
        for wine in wines.iter().skip(fold).step_by(FOLDS) {
            right += usize::from(likeliest_quality(&fitted, wine)? == Some(wine[QUALITY]));
        }
    }
    Ok(right as f64 / wines.len() as f64)
}

fn likeliest_quality(fitted: &Fitted<'_>, wine: &[f64]) -> Result<Option<f64>, Error> {
    let probabilities = fitted.probabilities(wine, QUALITY)?;
    Ok(probabilities.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(quality, _)| quality))
}
