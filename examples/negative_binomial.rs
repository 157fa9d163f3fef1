//! A negative binomial regression, written as a likelihood of two linear predictors.

use pncrit::calculus::{ln_gamma, softplus};
use pncrit::likelihood::{Design, Regression, Support};
use pncrit::{Options, pn_model};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};

struct NegativeBinomial;

#[pn_model]
impl NegativeBinomial {
    const PREDICTOR_NAMES: [&str; 2] = ["log(mean)", "log(size)"];

    fn log_likelihood(y: f64, [log_mean, log_size]: [f64; 2]) -> f64 {
        let (size, log_odds) = (log_size.exp(), log_mean - log_size);
        ln_gamma(y + size) - ln_gamma(size) + y * log_odds - (y + size) * softplus(log_odds)
    }

    fn log_base_measure(y: f64) -> f64 {
        -ln_gamma(y + 1.0)
    }

    fn support() -> Support {
        Support::Counts
    }

    fn link(y: f64) -> f64 {
        (y + 0.5).ln()
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Counts with log-normal frailty, which the model's gamma frailty does not quite match.
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut visits, mut age, mut clinic, mut log_years) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for row in 0..400 {
        let (years, frailty): (f64, f64) = (random.random_range(0.5..3.0), random.sample(StandardNormal));
        age.push(random.random_range(20.0..80.0));
        clinic.push(["east", "north", "west"][row % 3]);
        log_years.push(years.ln());
        visits.push(random.sample(Poisson::new(years * (0.02 * age[row] + 0.7 * frailty).exp())?));
    }

    let mut design = Design::new(visits.len());
    design.intercept().numeric("age", &age).factor("clinic", &clinic);
    let data = Regression::new(&visits, &design).named("visits").offset(&log_years);
    println!("{:#}", data.assess(&NegativeBinomial, &Options::default())?);
    Ok(())
}
