//! A family whose size is chosen at run time: scores from 0 to 20 with a polynomial log-probability.

use pncrit::Options;
use pncrit::family::assess_with;
use pncrit::log_sum_exp;
use pncrit::pn_model;

struct Scores {
    highest: u32,
    degree: i32,
}

#[pn_model]
impl Scores {
    fn statistics(&self, score: u32) -> Vec<f64> {
        let centred = 2.0 * f64::from(score) / f64::from(self.highest) - 1.0;
        (1..=self.degree).map(|power| centred.powi(power)).collect()
    }
    fn log_partition(&self, theta: &[f64]) -> f64 {
        let exponents: Vec<f64> = (0..=self.highest).map(|score| self.exponent(theta, score)).collect();
        log_sum_exp(&exponents)
    }
    fn exponent(&self, theta: &[f64], score: u32) -> f64 {
        theta.iter().zip(self.statistics(score)).map(|(t, statistic)| t * statistic).sum()
    }
}

fn main() -> Result<(), pncrit::Error> {
    let scores: Vec<u32> = (0..=20).collect();
    let pupils = [1, 0, 2, 3, 5, 8, 9, 8, 7, 6, 8, 10, 14, 17, 18, 15, 11, 7, 4, 2, 1].map(f64::from);
    for degree in 1..=7 {
        let report =
            assess_with(&Scores { highest: 20, degree }, &scores, Some(&pupils), &Options::default())?;
        println!(
            "degree {degree}: risk {:.4}, {}, needs n ≥ {}",
            report.risk, report.verdict, report.n_required
        );
    }
    Ok(())
}
