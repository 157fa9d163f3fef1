//! What the engine asks of a regression's likelihood.

use std::sync::atomic::AtomicBool;

use super::derivatives::Derivatives;
use crate::calculus::Audit;
use crate::formulas::Divergence;
use crate::numerics::passes::Lane;
use crate::numerics::support::Support;

/// The law of a response given some linear predictors.
///
/// `#[pn_model]` implements this for an `impl` block that has a `log_likelihood`.
/// `docs/regression.md` lists the block's items.
#[diagnostic::on_unimplemented(
    note = "put `#[pn_model]` on an `impl` block with `log_likelihood` and `support`"
)]
pub trait Likelihood: Sync {
    /// Not generic, so that a model's loops over rows are compiled once, in the crate that defines it.
    #[doc(hidden)]
    fn erased(&self) -> Erased<'_>;

    /// The number of linear predictors.
    fn predictor_count(&self) -> usize {
        self.erased().0.predictors()
    }
}

/// A likelihood with its type erased.
pub struct Erased<'m>(pub(super) Box<dyn RowModel + 'm>);

/// A limit of one predictor at which a model becomes a simpler one. An estimate there is refused.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Boundary {
    pub(super) predictor: usize,
    /// 1 for +∞, and −1 for −∞.
    pub(super) side: f64,
    pub(super) meaning: &'static str,
    pub(super) simpler: &'static str,
}

impl Boundary {
    /// As this predictor tends to +∞, what that says of the data, and the family that remains.
    pub const fn above(predictor: usize, meaning: &'static str, simpler: &'static str) -> Self {
        Self { predictor, side: 1.0, meaning, simpler }
    }

    /// The same as it tends to −∞.
    pub const fn below(predictor: usize, meaning: &'static str, simpler: &'static str) -> Self {
        Self { predictor, side: -1.0, meaning, simpler }
    }
}

/// What a likelihood declares about itself.
#[derive(Debug, Clone, Copy)]
pub struct Traits {
    /// The model's name.
    pub name: &'static str,
    /// The number of columns in the response.
    pub columns: usize,
    /// Whether the second derivatives in the predictors are free of the response.
    pub is_canonical: bool,
    /// Whether the response enters only through its difference from the first predictor.
    pub is_location: bool,
    /// Whether the divergence is given in closed form.
    pub has_divergence: bool,
    /// Whether the model checks its responses itself, and not by its support.
    pub has_check: bool,
    /// Whether a row is several trials, of which the support describes one.
    pub has_trials: bool,
    /// Whether a row reads only the predictors that its response selects.
    pub selects: bool,
    /// Whether the other predictors are thresholds for the first, measured from one that is 0.
    pub has_thresholds: bool,
    /// Whether every predictor takes the first design, unless it is given another.
    pub shares_design: bool,
    /// The limits at which the model becomes a simpler one.
    pub boundaries: &'static [Boundary],
}

impl Traits {
    /// A model that declares nothing.
    pub const PLAIN: Self = Self {
        name: "",
        columns: 1,
        is_canonical: false,
        is_location: false,
        has_divergence: false,
        has_check: false,
        has_trials: false,
        selects: false,
        has_thresholds: false,
        shares_design: false,
        boundaries: &[],
    };

    /// Whether expectations under the model need no sum or integral.
    pub(super) fn has_shortcut(self) -> bool {
        self.is_canonical || self.has_divergence
    }
}

/// The rows of a block as a likelihood sees them.
#[derive(Clone, Copy)]
pub(super) struct RowLanes<'a> {
    pub count: usize,
    /// A lane for each column.
    pub response: &'a [Lane],
    pub predictors: &'a [Lane],
    /// Multiplies every output. Where it is 0 so is the output, whatever the likelihood gives there.
    pub factor: &'a Lane,
}

/// A likelihood as loops over the rows of a block. The provided methods suit one that declares nothing.
///
/// An *outcome* is a value in the support. With one column it is the response itself.
pub(super) trait RowModel: Sync {
    fn traits(&self) -> Traits;
    fn predictors(&self) -> usize;
    fn support(&self) -> Support;
    fn predictor_names(&self) -> Vec<String>;

    /// The log-likelihood, and its derivatives up to an order of 0, 2 or 4.
    fn differentiate(&self, order: usize, rows: RowLanes<'_>, out: &mut Derivatives);

    /// The divergence from the rows' predictors to others. Only a model with a shortcut is asked.
    fn divergence(&self, rows: RowLanes<'_>, to: &[Lane], out: &mut Lane);

    /// From the closed-form divergence: Gs and its slopes.
    fn information(&self, _rows: RowLanes<'_>, _out: &mut [Lane]) {}

    /// From the closed-form divergence: T3 and T4.
    fn higher(&self, _rows: RowLanes<'_>, _direction: Divergence, _out: &mut [Lane]) {}

    /// Whether any row so far has had derivatives that were inexact and could not be mended.
    fn has_been_inexact(&self) -> bool {
        false
    }

    /// Adds the rows to an audit, each with its factor as its weight.
    fn audit(&self, _rows: RowLanes<'_>, _audit: &mut Audit) {}

    /// Adds the terms that are free of the predictors.
    fn add_log_base_measure(&self, _rows: RowLanes<'_>, _out: &mut Lane) {}

    /// Turns the outcomes in the first lane into responses.
    fn respond(&self, _count: usize, _response: &mut [Lane]) {}

    /// The number of trials in each row.
    fn trials(&self, _count: usize, _response: &[Lane], _out: &mut Lane) {}

    /// What one row's response should be, if it is not.
    fn check(&self, _columns: &[&[f64]], _row: usize) -> Result<(), &'static str> {
        Ok(())
    }

    /// A rough first predictor for each response.
    fn links(&self, _count: usize, _response: &[Lane], out: &mut Lane) {
        out.fill(0.0);
    }

    /// The other predictors' start, from the mean of the links and their residual spread. Any
    /// that it leaves out start at 0.
    fn start(&self, _centre: f64, _spread: f64) -> Vec<f64> {
        Vec::new()
    }

    /// For a type that has only one value, a record that its shortcuts have been checked.
    fn is_checked(&self) -> Option<&'static AtomicBool> {
        None
    }

    fn name_of(&self, predictor: usize) -> String {
        crate::models::name_or(&self.predictor_names(), predictor, "predictor")
    }
}
