//! Files as other programs write them. The reader's own tests have the dialects.

use super::*;

fn check_with(input: &str, formula: &str, family: &str, options: &[&str]) -> Value {
    json(input, &[&["check", "-", formula, "--family", family], options].concat())
}

#[test]
fn gzip_and_workbooks_open() {
    let rows = "1.5,1,a,1\n2.25,2,b,2\n0.5,3,a,1\n4,5,b,1\n2,7,a,2\n6.5,8,b,1\n3,9,b,2\n";
    let (plain, formula) = (format!("y,dose,arm,day\n{rows}"), "y ~ dose + arm + factor(day)");
    let expected = check(&plain, formula, "normal");

    let folder = tempfile::tempdir().unwrap();
    let path = saved(&folder, "trial.csv.gz", "");
    let mut packed = flate2::write::GzEncoder::new(std::fs::File::create(&path).unwrap(), Default::default());
    packed.write_all(plain.as_bytes()).unwrap();
    packed.finish().unwrap();
    assert_eq!(json("", &["check", &path, formula, "--family", "normal"]), expected);

    let workbook = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/trial.xlsx");
    for sheet in ["Trial", "2"] {
        let report = json("", &["check", workbook, formula, "--family", "normal", "--sheet", sheet]);
        assert_same_estimates(&report, &expected);
        assert_eq!(names(&report)[3], "factor(day)2024-01-02");
        assert_warns(&report, &["lines 7 and 9"]);
    }
    assert_fails("", &["bins", workbook, "y", "--sheet", "3"], 1, &["'Notes' and 'Trial'"]);
    assert_fails("", &["bins", workbook, "y"], 1, &["'y'", "--sheet"]);
}

#[test]
fn a_category_is_its_text() {
    let codes = ["042", "42", "0042", "7", "1234567890123456788", "1234567890123456789"];
    let data = file("y,code", 60, |row, [y, ..]| format!("{y},{}", codes[row % 6]));
    assert_eq!(check(&data, "~ code", "multinomial")["p"], 5);
    assert_eq!(check(&data, "y ~ factor(code)", "normal")["p"], 7);
    let report = check(&data, "I(code == '042') ~ 1", "logistic");
    assert_near(&report["parameters"][0]["estimate"], 0.2_f64.ln(), 1e-9);

    // The order that R gives in an English locale.
    let levels = ["_z", "10", "9a", "a", "A", "Äb", "ac", "B"];
    let data = file("y,g", 40, |row, [y, ..]| format!("{y},{}", levels[row * 3 % 8]));
    assert_eq!(
        names(&check(&data, "y ~ 0 + factor(g)", "normal"))[..8],
        levels.map(|it| format!("factor(g){it}"))
    );
    assert_warns(&check("y\ncase\ncontrol\ncase\n", "y ~ 1", "logistic"), &["'control' counts as 1"]);
}

#[test]
fn markers_can_be_added_and_taken_away() {
    let data = file("y,land", 40, |row, [y, ..]| match row {
        3 | 8 => "-999.00,ZA".into(),
        _ => format!("{y},{}", ["NA", "ZA", "BW", "None"][row % 4]),
    });
    let usual = check(&data, "y ~ land", "normal");
    assert_warns(&usual, &["--not-missing", "--missing -999"]);
    assert_eq!(usual["rows_dropped"], 9);
    let options = ["--not-missing", "NA", "--missing", "-999", "--missing", "gone"];
    let report = check_with(&data, "y ~ land", "normal", &options);
    assert_eq!((&report["n"], &report["p"]), (&38.into(), &5.into()));
    assert_warns(&report, &["lines 5 and 10", "--missing 'gone' matches no cell"]);
}

#[test]
fn each_refusal_of_a_header_names_an_option_that_settles_it() {
    let rows = file("", 30, |_, [y, x, z, _]| format!("{y},{x},{z}"));
    let expected = check(&format!("y,x,z{rows}"), "y ~ x", "normal");
    for (header, formula, options) in [
        ("y,x", "y ~ x", ["--unnamed", "last"]),
        ("y,x,z\nScore,Age,Wage\n{\"ImportId\":1},a,b", "y ~ x", ["--header-rows", "3"]),
    ] {
        assert_refused(&format!("{header}{rows}"), formula, "normal", &[&options.join(" ")]);
        assert_same(&check_with(&format!("{header}{rows}"), formula, "normal", &options), &expected, 0.0);
    }
    assert_refused(&format!("0,1,2{rows}"), "V1 ~ V2", "normal", &["--header"]);
    assert_same(&check(&format!("0,1,2{rows}"), "`0` ~ `1`", "normal"), &expected, 0.0);
    assert_eq!(check_with(&format!("0,1,2{rows}"), "V1 ~ V2", "normal", &["--no-header"])["n"], 31);
    for formula in ["y ~ x", "`# y` ~ x", "y ~ . - z"] {
        assert_same(&check(&format!("# y,x,z{rows}"), formula, "normal"), &expected, 0.0);
    }
}

#[test]
fn encodings_answer_to_their_python_names() {
    for name in ["utf_8", "utf-8-sig", "latin-1", "cp1252", "iso8859_15", "mac_roman", "cp932", "euc_kr"] {
        assert_eq!(check_with("y\n1\n2\n4\n", "y ~ 1", "normal", &["--encoding", name])["n"], 3);
    }
}

#[test]
fn the_limit_on_memory_counts_tensors_text_and_replicates() {
    let data = file("y,g,id", 30_000, |row, [y, ..]| format!("{y},g{},a long identifier {row}", row % 200));
    for job in [
        &["check", "-", "y ~ g", "--family", "normal"][..],
        &["check", "-", "~ id", "--family", "multinomial"],
        &["simulate", "-", "y ~ 1", "--family", "normal", "--n", "10", "--replicates", "1000000"],
    ] {
        assert_fails(&data, &[job, &["--memory", "0.01"]].concat(), 1, &["--memory"]);
    }
    assert_eq!(check_with(&data, "y ~ 1", "normal", &["--memory", "0.01"])["n"], 30_000);
}
