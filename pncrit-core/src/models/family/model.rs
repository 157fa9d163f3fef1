//! The traits that `#[pn_model]` implements for an exponential family.

use crate::Error;
use crate::calculus::{Algebra, Number};

/// The sufficient statistics of an exponential family, and its support. `#[pn_model]` implements this
/// from the functions of the same names.
pub trait Statistics: Sized + Sync {
    /// One row of the data.
    type Observation: ?Sized;

    /// The name in reports.
    fn name(&self) -> String;

    /// ξ(x).
    fn statistics(&self, x: &Self::Observation) -> impl IntoIterator<Item = f64>;

    /// The names of the statistics, for reports and errors.
    fn statistic_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether the model gives `x` any probability.
    fn in_support(&self, _x: &Self::Observation) -> bool {
        true
    }

    /// Visits the numbers that `x` consists of, or returns false if its type does not say.
    #[doc(hidden)]
    fn numbers(_x: &Self::Observation, _visit: &mut impl FnMut(f64)) -> bool {
        false
    }
}

/// An exponential family, with density exp(θ·ξ(x) − Ψ(θ)) h(x). `#[pn_model]` implements this from the
/// functions of the same names.
pub trait Family: Statistics {
    /// Ψ(θ).
    fn log_partition(&self, theta: &[f64]) -> f64;

    /// Ψ(θ), over a scalar that carries derivatives.
    #[doc(hidden)]
    fn differentiable_log_partition<A: Algebra>(&self, theta: &[Number<A>]) -> Number<A>;

    /// The length of θ, where the model fixes it. Otherwise it is the number of statistics.
    fn dimension(&self) -> Option<usize> {
        None
    }

    /// ln h(x).
    fn log_base_measure(&self, _x: &Self::Observation) -> f64 {
        0.0
    }

    /// Whether θ belongs to the family. Ψ must be finite there as well.
    fn in_domain(&self, _theta: &[f64]) -> bool {
        true
    }

    /// Where to start the search for the θ at which the statistics have this mean.
    fn start(&self, _mean: &[f64]) -> Option<impl IntoIterator<Item = f64>> {
        None::<[f64; 0]>
    }

    /// The parameters to report, where they are not θ itself.
    fn parameters(&self, theta: &[f64]) -> Vec<f64> {
        theta.to_vec()
    }

    /// The same, over a scalar that carries derivatives.
    #[doc(hidden)]
    fn differentiable_parameters<A: Algebra>(&self, theta: &[Number<A>]) -> Vec<Number<A>> {
        theta.to_vec()
    }

    /// The names of the reported parameters.
    fn parameter_names(&self) -> Vec<String> {
        self.statistic_names()
    }

    /// The same family, with statistics centred and scaled to suit these rows and their weights.
    ///
    /// # Errors
    /// If the rows show that there is no estimate.
    fn adapted<'a>(
        &self,
        _rows: impl Iterator<Item = (&'a Self::Observation, f64)> + Clone,
    ) -> Result<Option<Self>, Error>
    where
        Self::Observation: 'a,
    {
        Ok(None)
    }
}
