//! Any bytes become complete columns of equal length, or an error.

#![no_main]

use pncrit_fuzz::cli::limits::Memory;
use pncrit_fuzz::cli::table::{Decimal, Format, Reader, Request, Values};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&options, bytes)) = input.split_first() else { return };
    let option = |bit: u8| options >> bit & 1 == 1;
    let format = Format {
        delimiter: option(0).then_some(if option(4) { b' ' } else { b',' }),
        decimal: option(1).then_some(Decimal::Comma),
        skip: option(2).then_some(1),
        header: option(3).then_some(option(4)),
        ..Format::default()
    };
    let wanted: &[&str] = [&[][..], &["x"], &["V1"], &["x", "y"]][usize::from(options >> 6)];
    let Ok(reader) = Reader::open(bytes, &format, wanted) else { return };
    let request = |name: &str| Request { name: name.to_owned(), as_factor: option(5) };
    let requests: Vec<Request> = reader.header().names().take(3).map(request).collect();
    let Ok(table) = reader.read(&requests, Memory { gib: 1.0 }) else { return };
    for column in &table.columns {
        let usable = match &column.values {
            Values::Numbers(numbers) => numbers.iter().filter(|number| number.is_finite()).count(),
            Values::Levels(factor) => factor.counts().iter().sum(),
        };
        assert_eq!(usable, table.rows);
    }
    assert!((1..table.rows).all(|row| table.lines.of(row - 1) < table.lines.of(row)));
});
