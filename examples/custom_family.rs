//! A family of your own, with a fixed number of parameters: the inverse Gaussian.

use pncrit::assess;
use pncrit::pn_model;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, LogNormal};

struct InverseGaussian;

#[pn_model]
impl InverseGaussian {
    const PARAMETER_NAMES: [&str; 2] = ["mean", "shape"];

    fn statistics(x: f64) -> [f64; 2] {
        [x, 1.0 / x]
    }
    fn log_partition([a, b]: [f64; 2]) -> f64 {
        -2.0 * (a * b).sqrt() - 0.5 * (-2.0 * b).ln()
    }

    // The rest is optional.
    fn log_base_measure(x: f64) -> f64 {
        -0.5 * (std::f64::consts::TAU * x.powi(3)).ln()
    }
    fn in_support(x: f64) -> bool {
        x > 0.0
    }
    fn parameters([a, b]: [f64; 2]) -> [f64; 2] {
        [(b / a).sqrt(), -2.0 * b]
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The data are log-normal, so the model is wrong.
    let generator = Xoshiro256PlusPlus::seed_from_u64(1);
    let data: Vec<f64> = LogNormal::new(1.0, 0.4)?.sample_iter(generator).take(300).collect();
    println!("{:#}", assess(&InverseGaussian, &data)?);
    Ok(())
}
