//! Models whose log-likelihood depends on the parameters through a few linear predictors.
//!
//! Rows are handled a *block* at a time, and a *lane* holds one number for each row of a block, so that
//! the arithmetic on it vectorises.

mod basis;
mod boundary;
mod clusters;
mod cubic;
mod derivatives;
mod design;
mod estimate;
mod expectation;
mod families;
mod features;
mod first_order;
mod fit;
mod integrand;
mod integrator;
mod interpolation;
mod jets;
mod lanes;
mod mending;
mod model;
mod products;
mod resample;
mod sample;
mod second_order;
mod separation;
mod shortcuts;
mod simpler;
mod summary;

pub use design::{Design, Indicators};
pub use families::*;
pub use jets::RowFunctions;
pub use model::{Boundary, Erased, Likelihood, Traits};
pub use products::Product;

use self::model::RowModel;
use crate::Error;
use crate::fit::{Data, Model, Request, Then, Units, kind};

/// The most parameters for which the second-order term is computed. It holds a few tensors of p³/6
/// numbers.
pub const MAX_PARAMETERS: usize = 400;

/// The most parameters, aliased columns included, for the first-order term alone.
pub const MAX_FIRST_ORDER_PARAMETERS: usize = 4000;

/// The most linear predictors, which is one less than the most levels of an ordinal or categorical
/// response. A row's fourth derivatives grow as the fourth power of their number.
pub const MAX_PREDICTORS: usize = 19;

/// The data of a regression.
///
/// ```
/// use pncrit_core::likelihood::{Design, Poisson, Regression};
/// use pncrit_core::report::Options;
///
/// let dose = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
/// let count = [1.0, 0.0, 3.0, 2.0, 6.0, 5.0, 11.0, 12.0];
/// let mut design = Design::new(8);
/// design.intercept().numeric("dose", &dose[..]);
/// let report = Regression::new(&count, &design).assess(&Poisson, &Options::default())?;
/// assert_eq!(report.p, 2);
/// # Ok::<(), pncrit_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Regression<'a> {
    response: &'a [f64],
    further_columns: Vec<&'a [f64]>,
    name: &'a str,
    design: &'a Design<'a>,
    other_designs: Vec<(usize, &'a Design<'a>)>,
    /// The design of every other predictor that was not given one.
    constant: Design<'a>,
    offset: Option<&'a [f64]>,
    units: Units<'a>,
}

impl<'a> Regression<'a> {
    /// A response, and the design of the model's first predictor. Its other predictors are constants.
    pub fn new(response: &'a [f64], design: &'a Design<'a>) -> Self {
        let mut constant = Design::new(response.len());
        constant.intercept();
        let (further_columns, other_designs) = Default::default();
        Self {
            response,
            further_columns,
            name: "y",
            design,
            other_designs,
            constant,
            offset: None,
            units: Units::new(),
        }
    }

    /// Adds a column to the response, as the events beside the times or the failures beside the successes.
    #[must_use]
    pub fn response_column(mut self, column: &'a [f64]) -> Self {
        self.further_columns.push(column);
        self
    }

    /// Names the response in messages.
    #[must_use]
    pub fn named(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    /// Adds a known amount to each row's first predictor.
    #[must_use]
    pub fn offset(self, offset: &'a [f64]) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Counts each row a whole number of times.
    #[must_use]
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { units: self.units.frequency_weights(weights), ..self }
    }

    /// Gives a predictor its own design, as for a dispersion that varies. The first has index 0.
    #[must_use]
    pub fn predictor(mut self, index: usize, design: &'a Design<'a>) -> Self {
        match index {
            0 => self.design = design,
            _ => self.other_designs.push((index, design)),
        }
        self
    }

    fn designs(&self, model: &dyn RowModel) -> Result<Vec<&Design<'a>>, Error> {
        let default = if model.traits().shares_design { self.design } else { &self.constant };
        let mut designs = vec![default; model.predictors()];
        for &(index, design) in [(0, self.design)].iter().chain(&self.other_designs) {
            let requirement = "below the model's number of predictors";
            let unknown =
                Error::InvalidOption { name: "the predictor's index", value: index as f64, requirement };
            *designs.get_mut(index).ok_or(unknown)? = design;
        }
        Ok(designs)
    }
}

impl Data for Regression<'_> {
    type Rows = Self;

    fn rows(&self) -> &Self {
        self
    }

    fn units(&self) -> Units<'_> {
        self.units
    }
}

impl<M: Likelihood + ?Sized> Model<Regression<'_>, kind::Regression> for M {
    type Error = Error;

    fn estimate(&self, data: &Regression<'_>, request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        data.estimate(&*self.erased().0, request, then)
    }
}

/// Rows of a response and `P` columns. An intercept is added.
impl<M: Likelihood + ?Sized, const P: usize> Model<[(f64, [f64; P])], kind::Regression> for M {
    type Error = Error;

    fn estimate(&self, rows: &[(f64, [f64; P])], request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        let mut design = Design::new(rows.len());
        design.intercept();
        for j in 0..P {
            design.numeric(format!("x{}", j + 1), rows.iter().map(|(_, x)| x[j]).collect::<Vec<_>>());
        }
        let response: Vec<f64> = rows.iter().map(|&(y, _)| y).collect();
        Regression::new(&response, &design).estimate(&*self.erased().0, request, then)
    }
}
