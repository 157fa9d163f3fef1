//! Any text becomes a report, or an error. A mistake in the formula has a place in it.

#![no_main]

use pncrit::Options;
use pncrit::formula::{Error, Formula, Memory, Table};

libfuzzer_sys::fuzz_target!(|source: &str| {
    let table = Table::new()
        .numbers("y", vec![1.0, 0.0, 1.0, 0.0, 3.0, 2.0, 1.0, 4.0])
        .numbers("a", vec![1e9, 2e9, 3e9, 5e9, 6e9, 8e9, 9e9, f64::NAN])
        .numbers("b", vec![0.0, -1.0, 2.5, 1e300, 0.0, 0.0, 1.0, 2.0])
        .text("f", ["u", "v", "w", "u", "v", "u", "w", "v"])
        .text("g", ["TRUE", "TRUE", "FALSE", "TRUE", "FALSE", "TRUE", "FALSE", "TRUE"]);
    for family in ["normal", "multinomial"] {
        let model = Formula::new(source, family).map(|model| model.memory(Memory { gib: 0.01 }));
        if let Err(error @ Error::Formula { .. }) =
            model.and_then(|it| it.assess(&table, &Options::default()))
        {
            assert!(error.to_string().ends_with('^'));
        }
    }
});
