//! Numerical methods that know no statistics.

pub mod calculus;
