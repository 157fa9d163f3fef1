//! How far default fits fall from reference values, and whether their reported errors say so.

use pncrit::Error;
use pncrit::Options;
use pncrit::unnormalised::{Sampling, fit};

use crate::model::Wines;

const SEEDS: u64 = 20;

/// The pruning limit, then the risk, c2/n² and θ̂·η̂ − Ψ(θ̂) from twelve fits of a million draws each by
/// an independent Gibbs sampler.
const REFERENCES: [[f64; 4]; 2] = [[0.90, 0.015798, -2.082e-4, 0.6440], [0.95, 0.021649, -4.97e-4, 0.8247]];

pub fn run(wines: &Wines) -> Result<(), Error> {
    for [limit, risk, second_order, gain] in REFERENCES {
        let (model, _) = wines.formulate(limit)?;
        let (mut squares, mut seconds, mut covered, mut gains) = (0.0, 0.0, 0, 0.0);
        for seed in 1..=SEEDS {
            let sampling = Sampling { seed, ..Sampling::default() };
            let report = fit(&model, &wines.estimation, None, &sampling, &Options::default())?.report;
            squares += (report.risk / risk - 1.0).powi(2);
            seconds += report.second_order / second_order - 1.0;
            covered += u32::from((report.risk - risk).abs() <= 2.0 * report.risk_mc_se);
            gains += report.log_likelihood.unwrap_or(f64::NAN) / report.n as f64;
        }
        let count = SEEDS as f64;
        println!("p = {}, over {SEEDS} seeds:", model.terms().len());
        println!("  RMS error of the risk            {:.2}%", 100.0 * (squares / count).sqrt());
        println!("  mean error of the second term    {:+.1}%", 100.0 * seconds / count);
        println!("  within two reported errors       {covered}");
        println!("  mean log-likelihood of a wine    {:.4} (reference {gain:.4})", gains / count);
    }
    Ok(())
}
