//! Any text becomes a model matrix of finite numbers, or a mistake with a place.

#![no_main]

use pncrit_fuzz::cli::design::{Evaluator, ModelMatrix, requests};
use pncrit_fuzz::cli::formula::{Formula, Mistake, Terms};
use pncrit_fuzz::cli::limits::Memory;
use pncrit_fuzz::cli::table::{Format, Reader};

const DATA: &str = "y,a,b,f,g\n1,1e9,0,u,TRUE\n0,2e9,-1,v,TRUE\n1,3e9,2.5,w,FALSE\n0,5e9,1e300,u,TRUE\n";
const MEMORY: Memory = Memory { gib: 1.0 };

fn build(source: &str) -> Result<(), Mistake> {
    let format = Format::default();
    let reader = Reader::open(DATA.as_bytes(), &format, &[]).unwrap();
    let terms = Terms::expand(&Formula::parse(source)?, reader.header().names())?;
    let table = reader.read(&requests([&terms]), MEMORY).map_err(|error| Mistake::at(&terms.span, error))?;
    let matrix = ModelMatrix::new(&terms, Evaluator { table: &table, weights: None }, 400, MEMORY)?;
    for block in matrix.blocks {
        assert!(block.values.unwrap_or_default().iter().all(|value| value.is_finite()));
        let is_column = |&code: &u32| code == ModelMatrix::NONE || (code as usize) < block.names.len();
        assert!(block.codes.unwrap_or_default().iter().all(is_column));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|source: &str| {
    if let Err(mistake) = build(source) {
        assert!(mistake.pointing_into(source).ends_with('^'));
    }
});
