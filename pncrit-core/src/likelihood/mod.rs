//! Theorem 1 in practice: regressions, and models given by any log-density.

pub(crate) mod density;
mod error;
pub(crate) mod quadrature;
pub(crate) mod regression;
mod sandwich;
mod support;

#[doc(hidden)]
pub use density::Expectation;
pub use density::{LogDensity, MAX_DENSITY_PARAMETERS, Observations};
pub use error::LikelihoodError;
#[doc(hidden)]
pub use regression::Traits;
pub use regression::{
    Beta, Design, Gamma, Indicators, Likelihood, Logistic, MAX_FIRST_ORDER_PARAMETERS, MAX_PARAMETERS,
    Normal, Poisson, Product, Regression,
};
pub use support::Support;

use crate::calculus::{Algebra, Number};
use crate::expansion::Divergence;

/// From the log-density at one point, a function of the parameters whose mean under the present
/// model is the divergence to, or from, the model at those parameters.
#[inline(always)]
fn divergence_integrand<A: Algebra>(log_density: Number<A>, direction: Divergence) -> Number<A> {
    match direction {
        Divergence::Forward => log_density.value() - log_density,
        // With r the likelihood ratio, r ln r − r + 1 and its derivatives in ln r, at r = 1.
        Divergence::Reverse => Number(log_density.0.compose([0.0, 0.0, 1.0, 2.0, 3.0])),
    }
}
