//! The generated code of hazardous and of seeded random formulas, against naive loops.
#![cfg(test)]

mod case;
mod compare;
mod inputs;
mod naive;

use case::Case;
use case::Structure::*;
use compare::compare;

include!(concat!(env!("OUT_DIR"), "/cases.rs"));
