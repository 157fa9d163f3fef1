//! Simulation studies of the true risk.
