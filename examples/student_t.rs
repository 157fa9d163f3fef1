//! A Student-t location and scale model, written as a log-density and fitted to skewed data.

use std::f64::consts::PI;

use pncrit::likelihood::{Observations, Support};
use pncrit::{Options, ln_gamma, pn_model};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::LogNormal;

struct StudentT {
    degrees: f64,
}

#[pn_model]
impl StudentT {
    const PARAMETER_NAMES: [&str; 2] = ["location", "scale"];

    fn log_density(&self, y: f64, [location, scale]: [f64; 2]) -> f64 {
        let (half, z) = (0.5 * (self.degrees + 1.0), (y - location) / scale);
        let constant = ln_gamma(half) - ln_gamma(half - 0.5) - 0.5 * (PI * self.degrees).ln();
        constant - scale.ln() - half * (z * z / self.degrees).ln_1p()
    }

    fn support() -> Support {
        Support::REAL
    }

    fn start(data: &[f64]) -> [f64; 2] {
        let mean = data.iter().sum::<f64>() / data.len() as f64;
        [mean, data.iter().map(|y| (y - mean).abs()).sum::<f64>() / data.len() as f64]
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let random = Xoshiro256PlusPlus::seed_from_u64(1);
    let data: Vec<f64> = random.sample_iter(LogNormal::new(3.0, 0.5)?).take(150).collect();
    let report = Observations::new(&data).assess(&StudentT { degrees: 4.0 }, &Options::default())?;
    println!("{report:#}");
    Ok(())
}
