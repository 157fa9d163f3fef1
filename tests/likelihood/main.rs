//! Regressions and log-densities, through the public interface.

mod attribute;
mod awkward;
mod cancellation;
mod closed_forms;
mod densities;
mod families;
mod oracle;
mod regressions;
mod separation;
mod support;
