//! How often the verdict is `sufficient` when the true risk is 1.25 times the threshold, and when it is
//! half of it: `calibration [SAMPLES [ALPHA]]`.

use pncrit::calculus::sigmoid;
use pncrit::likelihood::{Design, Likelihood, Logistic, Normal, Regression};
use pncrit::simulation::{Random, Study, Truth};
use pncrit::{Options, Report, Verdict};
use rand::{RngExt, SeedableRng};
use rand_distr::{ChiSquared, Exp1, StandardNormal};
use rayon::prelude::*;

type Errors = fn(&mut Random) -> f64;
type Failure = Box<dyn std::error::Error>;

const POPULATION: usize = 1_000_000;
const ERRORS: [(&str, Errors); 5] = [
    ("Gaussian", normal),
    ("t(8)", |random| {
        normal(random) / random.sample(ChiSquared::<f64>::new(8.0).expect("8 is positive")).sqrt()
    }),
    ("Laplace", |random| random.sample::<f64, _>(Exp1) - random.sample::<f64, _>(Exp1)),
    ("exponential", |random| random.sample(Exp1)),
    ("log-normal, σ = 0.75", |random| (0.75 * normal(random)).exp()),
];

fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

struct Calibration {
    samples: u64,
    threshold: f64,
}

impl Calibration {
    fn case<const P: usize>(
        &self,
        name: &str,
        model: &impl Likelihood,
        response: impl Fn(&[f64; P], &mut Random) -> f64,
    ) -> Result<(), Failure> {
        let mut random = Random::seed_from_u64(1);
        let mut draw = || {
            let x = std::array::from_fn(|_| normal(&mut random));
            (response(&x, &mut random), x)
        };
        let rows: Vec<(f64, [f64; P])> = (0..POPULATION).map(|_| draw()).collect();
        let (c1, truth) = (assess(model, &rows, &Options::TWO_TERMS)?.c1, Truth::resample(&rows[..]));
        print!("| {name} |");
        for multiple in [1.25, 0.5] {
            // n is steered towards the wanted risk. The threshold is then set from the risk at that n.
            let wanted = multiple * self.threshold;
            let (mut n, mut risk) = (1, c1);
            for _ in 0..3 {
                n = (n as f64 * risk / wanted).round() as usize;
                let study = Study::new(&[n]).replicates(0..10_000).regression(model, &truth)?;
                risk = study.summary().rows[0].simulated.ok_or("no replicate could be fitted")?;
            }
            let options = Options { alpha: (risk / multiple / 8.0).sqrt(), ..Options::default() };
            let is_sufficient = |&seed: &u64| {
                let mut random = Random::seed_from_u64(seed + 2);
                let sample: Vec<_> = (0..n).map(|_| rows[random.random_range(0..POPULATION)]).collect();
                assess(model, &sample, &options).is_ok_and(|report| report.verdict == Verdict::Sufficient)
            };
            let sufficient = (0..self.samples).into_par_iter().filter(is_sufficient).count();
            print!(" {n} | {:.1}% |", 100.0 * sufficient as f64 / self.samples as f64);
        }
        println!();
        Ok(())
    }
}

fn assess<const P: usize>(
    model: &impl Likelihood,
    rows: &[(f64, [f64; P])],
    options: &Options,
) -> Result<Report, pncrit::Error> {
    let response: Vec<f64> = rows.iter().map(|&(y, _)| y).collect();
    let mut design = Design::new(rows.len());
    design.intercept();
    for j in 0..P {
        design.numeric(format!("x{j}"), rows.iter().map(|(_, x)| x[j]).collect::<Vec<_>>());
    }
    Regression::new(&response, &design).assess(model, options)
}

fn main() -> Result<(), Failure> {
    let mut arguments = std::env::args().skip(1);
    let samples = arguments.next().map_or(Ok(1000), |count| count.parse())?;
    let alpha: f64 = arguments.next().map_or(Ok(0.05), |alpha| alpha.parse())?;
    let calibration = Calibration { samples, threshold: 8.0 * alpha * alpha };
    println!(
        "| model and errors | n | sufficient at 1.25 C | n | sufficient at 0.5 C |\n|---|---|---|---|---|"
    );
    for (errors, draw) in ERRORS {
        calibration.case(&format!("normal, {errors}"), &Normal, |[], random| draw(random))?;
        calibration
            .case(&format!("8 columns, {errors}"), &Normal, |x: &[f64; 7], random| x[0] + draw(random))?;
    }
    calibration.case("logistic, 5 columns", &Logistic, |x: &[f64; 4], random| {
        f64::from(random.random::<f64>() < sigmoid(x[0] - 0.5 * x[1] + 0.3 * x[0] * x[0] - 0.5))
    })
}
