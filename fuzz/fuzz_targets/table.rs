//! Any bytes become complete columns of equal length, or an error.

#![no_main]

use pncrit::formula::{Column, Request};
use pncrit_fuzz::cli::reader::{Decimal, Format, Reader, Side};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&options, bytes)) = input.split_first_chunk() else { return };
    let option = |bit: u8| u16::from_le_bytes(options) >> bit & 1 == 1;
    let format = Format {
        delimiter: option(0).then_some(if option(4) { b' ' } else { b',' }),
        decimal: option(1).then_some(Decimal::Comma),
        skip: option(2).then_some(1),
        header: option(3).then_some(option(4)),
        header_rows: option(8).then_some(2),
        unnamed: option(9).then_some(if option(4) { Side::First } else { Side::Last }),
        missing: Vec::from_iter(option(10).then(|| "9".into())),
        not_missing: Vec::from_iter(option(11).then(|| "NA".into())),
        ..Format::default()
    };
    let wanted: &[&str] = [&[][..], &["x"], &["V1"], &["x", "y"]][usize::from(options[0] >> 6)];
    let Ok(reader) = Reader::open(Box::new(std::io::Cursor::new(bytes.to_vec())), &format, wanted) else {
        return;
    };
    let request = |name: &String| Request {
        name: name.clone(),
        is_category: option(5),
        is_declared: option(5) && option(12),
    };
    let requests =
        Vec::from_iter(reader.header.names.iter().filter(|name| !name.is_empty()).take(3).map(request));
    let Ok(table) = reader.table(&requests) else { return };
    for Request { name, .. } in &requests {
        let usable = match table.column(name).unwrap() {
            Column::Numbers(numbers) => numbers.iter().filter(|number| number.is_finite()).count(),
            Column::Levels(factor) => factor.counts().iter().sum(),
        };
        assert_eq!(usable, table.rows());
    }
    assert!(
        (1..table.rows()).all(|row| table.numbering.of(row - 1).number() < table.numbering.of(row).number())
    );
});
