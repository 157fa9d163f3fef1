//! Regressions and other models given by a log-density.
