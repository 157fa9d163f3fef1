use pncrit::formula::{Column, Factor, Request, Table};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Decimal, Format, ReadError, Reader};

const CLEAN: &str = "y,größe,kind\n1.5,1200,a\n-2.25,30,b c\n3,4,a\n";
const NAMES: [&str; 3] = ["y", "größe", "kind"];

fn read_as(bytes: &[u8], names: &[&str], format: &Format) -> Result<Table<'static>, ReadError> {
    let requests =
        Vec::from_iter(names.iter().map(|&name| Request { name: name.into(), ..Request::default() }));
    let bytes = Box::new(std::io::Cursor::new(bytes.to_vec()));
    Reader::open(bytes, format, names)?.table(&requests)
}

fn read(text: &str, names: &[&str]) -> Result<Table<'static>, ReadError> {
    read_as(text.as_bytes(), names, &Format::default())
}

fn numbers(text: &str) -> Vec<f64> {
    read(text, &["x"]).unwrap().numeric("x").unwrap().into()
}

fn levels(text: &str) -> Vec<String> {
    match read(text, &["x"]).unwrap().column("x") {
        Some(Column::Levels(factor)) => factor.levels.to_vec(),
        other => panic!("{text:?} was read as {other:?}"),
    }
}

fn assert_clean(bytes: &[u8], names: &[&str]) {
    let shown = String::from_utf8_lossy(bytes);
    let table = read_as(bytes, names, &Format::default()).unwrap_or_else(|error| panic!("{shown}: {error}"));
    let expected = [
        Column::Numbers(vec![1.5, -2.25, 3.0].into()),
        Column::Numbers(vec![1200.0, 30.0, 4.0].into()),
        Column::Levels(Factor::new(["a", "b c"], vec![0, 1, 0])),
    ];
    assert!(names.iter().filter_map(|name| table.column(name)).eq(&expected), "{shown}: {table:?}");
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
        format!("sep=:\n{}", CLEAN.replace(',', ":")),
        CLEAN.replace("b c", "b\u{a0}c").replace("1200", "1\u{202f}200"),
        format!("# {}", CLEAN.replace("b c", "\"b c\"").replace(',', " ")),
        "\"y\" \"größe\" \"kind\"\n\"p, q\" 1.5 1200 \"a\"\n\"r\" -2.25 30 \"b c\"\n\"s\" 3 4 \"a\"\n".into(),
        "y\tgröße\tkind\n1\t1.5\t1200\ta\n2\t-2.25\t30\tb c\n3\t3\t4\ta\n".into(),
        format!("```csv\n{CLEAN}```\n"),
        format!("Survey; wave 2\n\n{CLEAN}"),
        format!("Survey,,\n,,\nResults,,Groups\n{CLEAN}"),
        format!("# model = m\n{}# Elapsed: 1, 2\n", CLEAN.replacen('\n', "\n# Step size\n# 0.1, 0.2\n", 1)),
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
    let table = read_as(&bytes, &["x"], &format).unwrap();
    assert!(matches!(table.column("x"), Some(Column::Levels(factor)) if *factor.levels == ["Bonn", "Köln"]));
}

#[test]
fn one_column() {
    assert_eq!(numbers("x\n\"0,5\"\n2\n\"1,25\"\n"), [0.5, 2.0, 1.25]);
    assert_eq!(levels("x\nNew York\nSan Diego\n"), ["New York", "San Diego"]);
    assert_eq!(read("1,2\n3,4\n", &["V2"]).unwrap().numeric("V2").unwrap()[..], [2.0, 4.0]);
    assert_eq!(numbers("x\n1 200\n# note\n3 400\n"), [1200.0, 3400.0]);
}

#[test]
fn missing_values_are_the_same_in_every_column() {
    let markers = ["", "NA", "n/a", "NaN", "null", "?", "."].map(|marker| format!("{marker},0\n")).concat();
    let table = read(&format!("x,z\n1,0\n{markers}2,NA\n"), &["x"]).unwrap();
    assert_eq!((table.rows(), table.rows_dropped, table.numbering.of(1).number()), (2, 7, 10));
    assert!(table.warnings[0].contains("7 rows"));
    assert_eq!(levels("x,z\nNone,0\n?,0\nNA,0\n,0\nmild,0\n"), ["mild", "None"]);
    assert!(read("x\n5%\n10%\n20%\n", &["x"]).unwrap().warnings[0].contains("factor with 3 levels"));
    assert_eq!(levels("x\ntrue\nFALSE\nTrue\n"), Factor::LOGICAL);
    let format = Format { missing: vec!["-99".into()], ..Format::default() };
    let many: String = (0..500).map(|row| format!("{row}\n-99.0\n")).collect();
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
        ("x z\na b\n".into(), &["--delimiter space"]),
        ("x,x\n1,2\n".into(), &["columns 1 and 2"]),
        ("x,z\n,1\nNA,2\n".into(), &["'x' has no values"]),
        (format!("x\n{}North\n", "north\n".repeat(5)), &["line 7", "'North'", "factor()"]),
        (format!("x,z\n{weights}"), &["'0.5 kg'", "line 2", "units"]),
        (format!("x\n{}{}", "-\n".repeat(50), weights.replace(" kg,a", "")), &["'-'", "line 2", "--missing"]),
        ("x1,z\n1,2\n".into(), &["did you mean 'x1'"]),
        ("w,x\n7,1,2\n9,3,4\n".into(), &["line 2", "--unnamed last"]),
        ("id,x\n1,1,2\n2,3,4\n".into(), &["line 2", "--unnamed last"]),
        (",0,1\n0,5,6\n1,7,8\n".into(), &["line 1", "--header"]),
        ("x,z\n1,a\n\"1,2\",a\n2,a\n\"2,1\",a\n".into(), &["line 3", "list", "--decimal"]),
        ("x,z\nYour age?,Town\n1,a\n2,b\n".into(), &["line 2", "--header-rows 2"]),
        ("x,z\n1,a\n2,b\nTotal,c\n".into(), &["line 4", "'Total'", "not a number"]),
        ("PAR1\x15\x04".into(), &["Parquet", "read_parquet"]),
        ("<stata_dta><header>".into(), &["Stata", "read_dta"]),
        ("$FL2@(#) SPSS".into(), &["SPSS", "read_sav"]),
        ("x\0,\0z\0\n\x001\0,\x002\0".into(), &["not a text table"]),
        ("1,2\n3,4\n".into(), &["no header", "V1"]),
        ("x,z\n".into(), &["no rows"]),
        (String::new(), &["empty"]),
        ("PK\x03\x04\x14\0\x06\0\x08\0\0\0!\0".into(), &["workbook"]),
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
fn a_row_is_left_out_only_on_proof() {
    for (text, expected) in [
        ("x,z\n1,total\n2,partial\n3,total\n", &[1.0, 2.0, 3.0][..]),
        ("x,z\n1,none\n2,partial\n4,Total\n", &[1.0, 2.0, 4.0]),
        ("x,z\n3,Total\n1,a\n2,b\n", &[1.0, 2.0]),
        ("x,z\n1,a\n2,b\n3,Subtotal\n5,c\n5,Subtotal\n8,Grand Total\n", &[1.0, 2.0, 5.0]),
        ("z,x\n# 1,1\nb,2\n# note\n#3,3\n", &[1.0, 2.0, 3.0]),
    ] {
        assert_eq!(numbers(text), expected, "{text}");
    }
    // R's `addmargins`, in long form.
    let margins = "g,h,x\na,u,1\nb,u,2\nSum,u,3\na,v,4\nb,v,8\nSum,v,12\na,Sum,5\nb,Sum,10\nSum,Sum,15\n";
    assert_eq!(read(margins, &["g", "h", "x"]).unwrap().numeric("x").unwrap()[..], [1.0, 2.0, 4.0, 8.0]);
    assert_eq!(read("year,x\n2020,1\n2021,2\nTotal,3\n", &["year", "x"]).unwrap().rows(), 2);
    assert_eq!(levels("x,z\na,b\nx,z\n"), ["a", "x"]);
}

#[test]
fn a_long_row_is_not_blamed_on_a_quote() {
    let message = read(&format!("x,z\n1,{}\n", "a".repeat(65 << 20)), &["x"]).unwrap_err().to_string();
    assert_eq!(message, "the row on line 2 is over the limit of 64 MiB");
}

#[test]
fn options_settle_what_is_ambiguous() {
    for (decimal, expected) in [(Decimal::Point, 1234.0), (Decimal::Comma, 1.234)] {
        let format = Format { decimal: Some(decimal), ..Format::default() };
        let table = read_as(b"x;z\n1,234;a\n", &["x"], &format).unwrap();
        assert_eq!(table.numeric("x").unwrap()[..], [expected]);
    }
    let format = Format { delimiter: Some(b' '), ..Format::default() };
    for text in ["\"x\" \"z\"\n\"1\" 1.5 \"a b\"\n\"2\" 3 c\n", "  x  z\n1.5  \"a b\"\n  3  c\n"] {
        let table = read_as(text.as_bytes(), &["x"], &format).unwrap();
        assert_eq!(table.numeric("x").unwrap()[..], [1.5, 3.0]);
    }
    let format = Format { skip: Some(2), header: Some(false), delimiter: Some(b':'), ..Format::default() };
    let table = read_as(b"a:b\n1:2\n3:4\n", &["V2"], &format).unwrap();
    assert_eq!((table.numeric("V2").unwrap()[0], table.numbering.of(0).number()), (4.0, 3));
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
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_bytes_are_read_or_refused(
        bytes in prop_oneof![cell_soup(), prop::collection::vec(any::<u8>(), 0..60)],
        name in prop::sample::select(vec!["x", "V1"]),
    ) {
        if let Ok(table) = read_as(&bytes, &[name], &Format::default()) {
            let usable = match table.column(name).unwrap() {
                Column::Numbers(numbers) => numbers.iter().filter(|number| number.is_finite()).count(),
                Column::Levels(factor) => factor.counts().iter().sum(),
            };
            prop_assert!(usable == table.rows() && usable > 0);
        }
    }

    #[test]
    fn every_record_is_used_or_reported(records in prop::collection::vec((0..9_u8, 1..50_u8), 0..30)) {
        let record = |&(kind, x): &(u8, u8)| match kind {
            0 => "z,x".into(),
            1 => ",".into(),
            2 => format!("# {x},{x}"),
            3 => format!("Total,{x}"),
            4 => "a,#N/A".into(),
            5 => "# a comment".into(),
            _ => format!("a,{}", x % 4),
        };
        let lines = Vec::from_iter(records.iter().map(record));
        let table = read(&format!("z,x\na,1\nb,2\n{}", lines.join("\n")), &["z", "x"]).unwrap();
        let counted = |it: &String| it.strip_prefix("Left out ").or(it.strip_prefix("Dropped "))?.split(' ').next()?.parse::<usize>().ok();
        prop_assert_eq!(table.rows() + table.warnings.iter().filter_map(counted).sum::<usize>(), 2 + lines.len());
        let used = Vec::from_iter((0..table.rows()).map(|row| table.numbering.of(row).number()));
        for (line, (kind, _)) in (4..).zip(records).filter(|(_, (kind, _))| *kind != 3) {
            prop_assert_eq!(used.contains(&line), kind == 2 || kind > 5);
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
        prop_assert_eq!(table.numeric("x").unwrap(), Vec::from_iter(rows.iter().map(|row| row.0)));
        let Some(Column::Levels(factor)) = table.column("label") else { panic!("labels were read as numbers") };
        prop_assert!(factor.codes.iter().map(|&code| &factor.levels[code as usize]).eq(rows.iter().map(|row| &row.1)));
    }
}
