//! The two-stage choice between models: the best fit counts only if the sample can support it.

use pncrit::compare;
use pncrit::family::{Exponential, Gamma, Normal, assess};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, Weibull};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let generator = Xoshiro256PlusPlus::seed_from_u64(1);
    let lifetimes: Vec<f64> = Weibull::new(10.0, 1.5)?.sample_iter(generator).take(400).collect();
    for n in [30, 400] {
        let data = &lifetimes[..n];
        let comparison =
            compare([assess(&Exponential, data)?, assess(&Gamma, data)?, assess(&Normal, data)?])?;
        println!("With {n} observations:\n{comparison}\n");
    }
    Ok(())
}
