//! The red wine data and the paper's model of them (its Example 5).
//!
//! Data: Cortez, Cerdeira, Almeida, Matos and Reis (2009), from the UCI repository.

use pncrit::Error;
use pncrit::unnormalised::{Dropped, Margin, Polynomial, pairwise_products};

/// The coordinate that holds the quality, from 1 to 6. The chemical variables come before it.
pub const QUALITY: usize = 11;

/// The paper's split, one character for each wine: `e` for estimation, and `.` for the base.
const SPLIT: &str = include_str!("split.txt");

pub struct Wines {
    names: Vec<String>,
    /// The half on which the model is formulated.
    pub base: Vec<Vec<f64>>,
    /// The half on which it is estimated.
    pub estimation: Vec<Vec<f64>>,
}

impl Wines {
    pub fn load() -> Self {
        let data = linfa_datasets::winequality();
        let names = data.feature_names().iter().cloned().chain(["quality".into()]).collect();
        let mut wines = Self { names, base: Vec::new(), estimation: Vec::new() };
        let marks = SPLIT.lines().flat_map(str::chars);
        for ((chemistry, &quality), mark) in data.records.rows().into_iter().zip(&data.targets).zip(marks) {
            let half = if mark == 'e' { &mut wines.estimation } else { &mut wines.base };
            half.push(chemistry.iter().copied().chain([quality as f64 - 2.0]).collect());
        }
        wines
    }

    /// The products of all pairs of variables, pruned at a correlation of `limit`.
    pub fn formulate(&self, limit: f64) -> Result<(Polynomial, Vec<Dropped>), Error> {
        let margins = self.names.iter().enumerate().map(|(j, name)| {
            let column: Vec<f64> = self.base.iter().map(|wine| wine[j]).collect();
            if j == QUALITY { Margin::categories(name, &column, &[]) } else { Margin::matched(name, &column) }
        });
        let mut terms = pairwise_products(QUALITY);
        terms.extend((0..QUALITY).map(|j| vec![j, QUALITY]));
        let mut model = Polynomial::new(&self.names, margins.collect::<Result<_, _>>()?, terms)?;
        let dropped = model.prune(&self.base, limit)?;
        Ok((model, dropped))
    }
}
