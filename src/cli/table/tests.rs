use proptest::prelude::*;

use super::{Decimal, Factor, Format, Reader, Request, Table, TableError, Values};
use crate::cli::limits::Memory;
use crate::cli::seeded;

const CLEAN: &str = "y,größe,kind\n1.5,1200,a\n-2.25,30,b c\n3,4,a\n";
const NAMES: [&str; 3] = ["y", "größe", "kind"];

fn read_as(bytes: &[u8], names: &[&str], format: &Format) -> Result<Table, TableError> {
    let requests: Vec<_> =
        names.iter().map(|&name| Request { name: name.into(), as_factor: false }).collect();
    Reader::open(bytes, format, names)?.read(&requests, Memory { gib: 1.0 })
}

fn read(text: &str, names: &[&str]) -> Result<Table, TableError> {
    read_as(text.as_bytes(), names, &Format::default())
}

fn numbers(text: &str) -> Vec<f64> {
    match read(text, &["x"]).unwrap().columns.remove(0).values {
        Values::Numbers(numbers) => numbers,
        Values::Levels(factor) => panic!("{text:?} was read as {factor:?}"),
    }
}

fn levels(text: &str) -> Vec<String> {
    match read(text, &["x"]).unwrap().columns.remove(0).values {
        Values::Levels(factor) => factor.levels,
        Values::Numbers(numbers) => panic!("{text:?} was read as {numbers:?}"),
    }
}

fn assert_clean(bytes: &[u8], names: &[&str]) {
    let shown = String::from_utf8_lossy(bytes);
    let table = read_as(bytes, names, &Format::default()).unwrap_or_else(|error| panic!("{shown}: {error}"));
    let expected = [
        Values::Numbers(vec![1.5, -2.25, 3.0]),
        Values::Numbers(vec![1200.0, 30.0, 4.0]),
        Values::Levels(Factor { levels: vec!["a".into(), "b c".into()], codes: vec![0, 1, 0] }),
    ];
    assert!(table.columns.iter().map(|column| &column.values).eq(&expected), "{shown}: {table:?}");
    assert_eq!(table.rows_dropped, 0, "{shown}");
}

#[test]
fn files_as_people_save_them() {
    for text in [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n  \n,,\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace(',', " ,\u{a0}"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1.200,0"),
        CLEAN.replace("1200", "\"1,200\"").replace('-', "\u{2212}"),
        CLEAN.replace('ö', "o\u{308}").replace("kind", "KIND"),
        format!("\u{feff}{CLEAN}"),
        format!("# {CLEAN}"),
        format!("sep=,\n{CLEAN}"),
        format!("```csv\n{CLEAN}```\n"),
        format!("Survey; wave 2\n\n{CLEAN}"),
        format!("Survey,,\n,,\nResults,,Groups\n{CLEAN}"),
        format!(
            "# model = m\n{}# Elapsed: 1, 2, 3\n",
            CLEAN.replacen('\n', "\n# Step size\n# 0.1, 0.2, 0.3\n", 1)
        ),
        format!("{CLEAN}2.25,1234,Total\n"),
        CLEAN.replace("3,4", "y,größe,kind\n3,4"),
        "\"\",\"y\",\"größe\",\"kind\"\n\"1\",1.5,1200,\"a\"\n\"2\",-2.25,30,\"b c\"\n\"3\",3,4,\"a\"\n"
            .into(),
    ] {
        assert_clean(text.as_bytes(), &NAMES);
    }
    let rows = CLEAN.split_once('\n').unwrap().1;
    for text in [rows.to_owned(), format!("Title\n{rows}"), rows.replace(',', ";").replace('.', ",")] {
        assert_clean(text.as_bytes(), &["V1", "V2", "V3"]);
    }
}

#[test]
fn encodings() {
    let marked = format!("\u{feff}{CLEAN}");
    assert_clean(&marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), &NAMES);
    assert_clean(&marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>(), &NAMES);
    assert_clean(&encoding_rs::WINDOWS_1252.encode(CLEAN).0, &NAMES);

    let late_accent = format!("x\n{}Köln\n", "Bonn\n".repeat(250_000));
    let bytes = encoding_rs::WINDOWS_1252.encode(&late_accent).0;
    let message = read_as(&bytes, &["x"], &Format::default()).unwrap_err().to_string();
    assert!(message.contains("line 250002") && message.contains("--encoding"), "{message}");
    let format = Format { encoding: Some(encoding_rs::WINDOWS_1252), ..Format::default() };
    let values = read_as(&bytes, &["x"], &format).unwrap().columns.remove(0).values;
    assert!(matches!(values, Values::Levels(factor) if factor.levels == ["Bonn", "Köln"]));
}

#[test]
fn one_column() {
    assert_eq!(numbers("x\n\"0,5\"\n2\n\"1,25\"\n"), [0.5, 2.0, 1.25]);
    assert_eq!(levels("x\nNew York\nSan Diego\n"), ["New York", "San Diego"]);
    assert_eq!(read("1,2\n3,4\n", &["V2"]).unwrap().columns[0].values, Values::Numbers(vec![2.0, 4.0]));
}

#[test]
fn missing_values_depend_on_the_column() {
    let markers = ["", "NA", "n/a", "NaN", "null", "?", "."].map(|marker| format!("{marker},0\n")).concat();
    let table = read(&format!("x,z\n1,0\n{markers}2,NA\n"), &["x"]).unwrap();
    assert_eq!((table.rows, table.rows_dropped, table.lines.of(1)), (2, 7, 10));
    assert!(table.warnings[0].contains("7 rows"));
    assert_eq!(levels("x,z\nNone,0\n?,0\nNA,0\n,0\nmild,0\n"), ["?", "mild", "None"]);
    assert!(read("x\n5%\n10%\n20%\n", &["x"]).unwrap().warnings[0].contains("factor with 3 levels"));
    assert_eq!(levels("x\ntrue\nFALSE\nTrue\n"), Factor::LOGICAL);
    let format = Format { missing: vec!["-99".into()], ..Format::default() };
    let many: String = (0..500).map(|row| format!("{row}\n-99\n")).collect();
    assert_eq!(read_as(format!("x\n{many}").as_bytes(), &["x"], &format).unwrap().rows_dropped, 500);
}

#[test]
fn refusals_name_the_cause_and_the_place() {
    let long: String = (0..1000).map(|row| format!("{row}.5,a\r\n")).collect();
    let weights: String = (0..30).map(|row| format!("{row}.5 kg,a\n")).collect();
    for (text, words) in [
        ("x,z\n1,a\n\n2,a\n3o,a\n".to_owned(), &["line 5", "'3o'", "'x'"][..]),
        (format!("x,z\n1,\"two\nlines\"\n{long}oops,a\n"), &["line 1004", "'oops'"]),
        (format!("x,z\n{long}-Inf,a\n"), &["line 1002", "'-Inf'", "finite"]),
        ("x;z\n1,234;a\n2,500;b\n".into(), &["line 2", "'1,234'", "--decimal"]),
        ("x;z\n1.234;a\n500;b\n".into(), &["line 2", "'1.234'", "--decimal"]),
        ("x,z\n1,a\n2,b,c\n3,a\n".into(), &["line 3", "3 cells"]),
        ("x,z\n1,a\n3,a\n2".into(), &["line 4", "1 cell"]),
        ("x,z\n1,a\n2,\"b\n3,a\n".into(), &["line 3", "quote"]),
        ("x\n0,5\n1,25\n".into(), &["line 2", "--delimiter ';'"]),
        ("1,5;2,5\n3,1;4,2\n5,5;6,1\n".into(), &["--delimiter"]),
        ("x z\n1 2\n".into(), &["--delimiter space"]),
        ("x,x\n1,2\n".into(), &["columns 1 and 2"]),
        ("x,z\n,1\nNA,2\n".into(), &["'x' has no values"]),
        (format!("x\n{}North\n", "north\n".repeat(5)), &["line 7", "'North'", "factor()"]),
        (format!("x,z\n{weights}"), &["'0.5 kg'", "line 2", "units"]),
        (format!("x\n{}{}", "-\n".repeat(50), weights.replace(" kg,a", "")), &["'-'", "line 2", "--missing"]),
        ("x1,z\n1,2\n".into(), &["did you mean 'x1'"]),
        ("1,2\n3,4\n".into(), &["no header", "V1"]),
        ("x,z\n".into(), &["no rows"]),
        (String::new(), &["empty"]),
        ("PK\x03\x04\x14\0\x06\0\x08\0\0\0!\0".into(), &["not a text table"]),
    ] {
        let message = read(&text, &["x"]).unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn many_batches_keep_their_order_and_their_lines() {
    let rows: String = (0..60_000).map(|row| format!("{row},{},\"q\"\n{row}.5,b,\n", row % 7)).collect();
    assert!(
        numbers(&format!("x,y,z\n{rows}")).into_iter().eq((0..120_000).map(|half| f64::from(half) / 2.0))
    );
    let message = read(&format!("x,y,z\n{rows}oops,1,\n{rows}"), &["x"]).unwrap_err().to_string();
    assert!(message.starts_with("line 120002:"), "{message}");
}

#[test]
fn a_level_called_total_is_data_and_warm_up_is_not() {
    assert_eq!(numbers("x,z\n1,total\n2,partial\n3,total\n"), [1.0, 2.0, 3.0]);
    let chain = "# method = sample\nlp__,x\n0,9\n0,8\n# Adaptation terminated\n# Step size = 1\n0,1\n0,2\n# Elapsed\n";
    assert_eq!(numbers(&chain.repeat(2)), [1.0, 2.0, 1.0, 2.0]);
}

#[test]
fn options_settle_what_is_ambiguous() {
    for (decimal, expected) in [(Decimal::Point, 1234.0), (Decimal::Comma, 1.234)] {
        let format = Format { decimal: Some(decimal), ..Format::default() };
        let table = read_as(b"x;z\n1,234;a\n", &["x"], &format).unwrap();
        assert_eq!(table.columns[0].values, Values::Numbers(vec![expected]));
    }
    let format = Format { delimiter: Some(b' '), ..Format::default() };
    for text in ["\"x\" \"z\"\n\"1\" 1.5 \"a b\"\n\"2\" 3 c\n", "  x  z\n1.5  \"a b\"\n  3  c\n"] {
        let table = read_as(text.as_bytes(), &["x"], &format).unwrap();
        assert_eq!(table.columns[0].values, Values::Numbers(vec![1.5, 3.0]));
    }
    let format = Format { skip: Some(2), header: Some(false), delimiter: Some(b':'), ..Format::default() };
    let table = read_as(b"a:b\n1:2\n3:4\n", &["V2"], &format).unwrap();
    assert_eq!((&table.columns[0].values, table.lines.of(0)), (&Values::Numbers(vec![4.0]), 3));
}

fn cell_soup() -> impl Strategy<Value = Vec<u8>> {
    let pieces = [
        "x", "V1", "1", "2.5", "1,234", ",", ",", ";", "\t", " ", "\n", "\n", "\r", "\"", "#", "NA", "é",
        "\0",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..40)
        .prop_map(|pieces| pieces.concat().into_bytes())
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_bytes_are_read_or_refused(
        bytes in prop_oneof![cell_soup(), prop::collection::vec(any::<u8>(), 0..60)],
        name in prop::sample::select(vec!["x", "V1"]),
    ) {
        if let Ok(table) = read_as(&bytes, &[name], &Format::default()) {
            let usable = match &table.columns[0].values {
                Values::Numbers(numbers) => numbers.iter().filter(|number| number.is_finite()).count(),
                Values::Levels(factor) => factor.counts().iter().sum(),
            };
            prop_assert!(usable == table.rows && usable > 0);
        }
    }

    #[test]
    fn what_is_written_is_read_back(
        rows in prop::collection::vec((prop::num::f64::NORMAL, "[a-m][a-m ,;\"\n]{0,5}[a-m]"), 2..12),
        (delimiter, mark) in prop::sample::select(vec![(',', "."), (';', "."), (';', ","), ('\t', "."), ('\t', ",")]),
        line_end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
    ) {
        let mut text = format!("x{delimiter}label\n");
        for (number, label) in &rows {
            let number = format!("{number:e}").replace('.', mark);
            text += &format!("{number}{delimiter}\"{}\"\n", label.replace('"', "\"\""));
        }
        let table = read(&text.replace('\n', line_end), &["x", "label"]).unwrap();
        prop_assert_eq!(&table.columns[0].values, &Values::Numbers(rows.iter().map(|row| row.0).collect()));
        let Values::Levels(factor) = &table.columns[1].values else { panic!("labels were read as numbers") };
        prop_assert!(factor.codes.iter().map(|&code| &factor.levels[code as usize]).eq(rows.iter().map(|row| &row.1)));
    }
}
