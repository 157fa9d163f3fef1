//! The built-in regressions, one to a file, written as a user would write their own.

mod beta;
mod binary;
mod binomial;
mod categorical;
mod count;
mod gamma;
mod link;
mod log_logistic;
mod log_normal;
mod logistic;
mod negative_binomial;
mod normal;
mod ordinal;
mod poisson;
mod survival;
mod tobit;
mod weibull;
mod zero_inflated_negative_binomial;
mod zero_inflated_poisson;

pub use beta::Beta;
pub use binary::Binary;
pub use binomial::Binomial;
pub use categorical::Categorical;
pub use gamma::Gamma;
pub use link::Link;
pub use log_logistic::LogLogistic;
pub use log_normal::LogNormal;
pub use logistic::Logistic;
pub use negative_binomial::NegativeBinomial;
pub use normal::Normal;
pub use ordinal::Ordinal;
pub use poisson::Poisson;
pub use tobit::Tobit;
pub use weibull::Weibull;
pub use zero_inflated_negative_binomial::ZeroInflatedNegativeBinomial;
pub use zero_inflated_poisson::ZeroInflatedPoisson;
