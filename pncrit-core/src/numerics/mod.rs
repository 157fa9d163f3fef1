//! Numerical methods that know no statistics.

pub mod calculus;
pub mod cholesky;
pub mod newton;
pub mod numbers;
pub mod passes;
pub mod quadrature;
pub mod random;
pub mod support;
