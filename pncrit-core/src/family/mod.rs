//! Exponential families with a known log-partition, tables and histograms.
