//! Exponential families, tables, histograms and their reports, through the public interface.

mod attribute;
mod bodies;
mod closed_forms;
mod criterion;
mod invariance;
mod refusals;
mod special;
mod support;
mod tables;
