//! Costs that are often zero, written as a likelihood of three linear predictors.

use std::f64::consts::TAU;

use pncrit::calculus::{sigmoid, softplus};
use pncrit::likelihood::{Design, Regression, Support};
use pncrit::{Options, pn_model};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Gamma;

/// Zero with some probability, and otherwise log-normal.
struct Hurdle;

#[pn_model]
impl Hurdle {
    const PREDICTOR_NAMES: [&str; 3] = ["log(cost)", "logit(zero)", "log(sd)"];

    fn log_likelihood(y: f64, [location, logit, log_sd]: [f64; 3]) -> f64 {
        if y == 0.0 {
            return -softplus(-logit);
        }
        let z = (y.ln() - location) * (-log_sd).exp();
        -softplus(logit) - 0.5 * z * z - log_sd - (y * TAU.sqrt()).ln()
    }

    fn support() -> Support {
        Support::POSITIVE.with_atoms([0.0])
    }

    fn link(y: f64) -> f64 {
        y.ln_1p()
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The costs are gamma, which the model's log-normal does not quite match.
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut cost, mut age, mut clinic) = (Vec::new(), Vec::new(), Vec::new());
    for row in 0..400 {
        age.push(random.random_range(20.0..80.0));
        clinic.push(["east", "north", "west"][row % 3]);
        let has_cost = random.random_bool(sigmoid(0.04 * age[row] - 1.0));
        cost.push(if has_cost { random.sample(Gamma::new(3.0, (0.02 * age[row]).exp())?) } else { 0.0 });
    }

    let (mut of_cost, mut of_zeros) = (Design::new(400), Design::new(400));
    of_cost.intercept().numeric("age", &age).factor("clinic", &clinic);
    of_zeros.intercept().numeric("age", &age);
    let data = Regression::new(&cost, &of_cost).named("cost").predictor(1, &of_zeros);
    println!("{:#}", data.assess(&Hurdle, &Options::default())?);
    Ok(())
}
