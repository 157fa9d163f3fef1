//! One test for each kind of awkward data.

use super::*;

fn plain() -> String {
    file("y,x", 40, |_, [x, e, ..]| format!("{},{x}", x + e))
}

#[test]
fn missing_values_drop_their_rows() {
    let report = check(&(plain() + "1,\nNA,2\n3,n/a\n?,4\n5,.\nnull,6\n7,NaN\n"), "y ~ x", "normal");
    assert_same(&report, &check(&plain(), "y ~ x", "normal"), 1e-12);
    assert_eq!(report["rows_dropped"], 7);
    assert_warns(&report, &["7 rows"]);
    // A level that only dropped rows have is no level, and an unused column drops nothing.
    let report = check("y,g,note\n1,None,\n2,None,\n4,mild,\n7,mild,\nNA,severe,x\n", "y ~ g", "normal");
    assert_eq!((&report["n"], &report["p"]), (&4.into(), &3.into()));
}

#[test]
fn stray_text_is_refused() {
    assert_refused(&(plain() + "1,<0.5\n"), "y ~ x", "normal", &["'<0.5'", "line 42"]);
    assert_eq!(check("k\n1\n2\n1\n2\n3+\n", "~ factor(k)", "multinomial")["p"], 2);
}

#[test]
fn collinear_and_constant_terms_leave_the_model_unchanged() {
    let data = file("y,net,tax,gross,rate,site", 40, |_, [a, b, e, _]| {
        let (net, tax) = ((500.0 + 100.0 * a).round() / 100.0, (90.0 + 10.0 * b).round() / 100.0);
        format!("{},{net},{tax},{:.2},0.1,north", net + e, net + tax)
    });
    let report = check(&data, "y ~ .", "normal");
    assert_same(&report, &check(&data, "y ~ net + tax", "normal"), 1e-9);
    assert_warns(&report, &["gross", "rate", "site"]);
    let report = check(&data, "~ net + tax + gross + rate", "mvnormal");
    assert_same(&report, &check(&data, "~ net + tax", "mvnormal"), 1e-9);
    assert_warns(&report, &["gross", "rate"]);
}

#[test]
fn unobserved_combinations_are_counted_and_named() {
    let report = check("a,b\nu,1\nu,2\nv,1\nw,3\nu,1\n", "~ a + b", "multinomial");
    assert_eq!(report["p"], 3);
    assert_warns(&report, &["5 unobserved", "a = u, b = 3; a = v, b = 2"]);
    // The full table of these identifiers has more cells than can be numbered.
    let data = file("a,b,c,d,e,f,g,h", 600, |row, _| vec![(row / 2).to_string(); 8].join(","));
    assert_eq!(check(&data, "~ .", "multinomial")["p"], 299);
}

#[test]
fn a_row_with_leverage_one_is_answered_with_a_warning() {
    let data = file("y,ward", 30, |row, [y, ..]| {
        format!("{y},{}", if row == 7 { "lone" } else { ["a", "b"][row % 2] })
    });
    assert_warns(&check(&data, "y ~ ward", "normal"), &["ward", "Leverage is 1"]);
}

#[test]
fn a_missing_estimate_is_refused_and_a_large_one_is_not() {
    let split = file("y,bid,ask", 60, |_, [a, b, ..]| format!("{},{a},{b}", u8::from(a > b)));
    assert_refused(&split, "y ~ bid + ask", "logistic", &["separation", "bid", "ask"]);
    for (empty, others) in [("apple", ["fig", "pear"]), ("pear", ["apple", "fig"])] {
        let data = file("y,fruit", 30, |row, _| {
            if row < 5 { format!("0,{empty}") } else { format!("{},{}", row % 3 % 2, others[row % 2]) }
        });
        assert_refused(&data, "y ~ fruit", "poisson", &["fruit", empty]);
        assert_refused(&data, "y ~ fruit", "logistic", &["fruit", empty]);
    }
    let cells = file("y,g,h", 24, |row, _| {
        format!("{},{},{}", row % 4, ["a", "b"][row % 2], ["u", "v"][row / 2 % 2])
    });
    assert_refused(&cells, "y ~ g * h", "poisson", &["g:h", "line 2", "'g' is 'a' and 'h' is 'u'"]);
    let exact = file("f,c", 20, |row, _| format!("{:.2},{:.1}", 32.0 + 0.18 * row as f64, 0.1 * row as f64));
    assert_refused(&exact, "f ~ c", "normal", &["`f`", "variance"]);
    let overlapping = file("y,x", 200, |row, _| format!("{},{row}", u8::from(row == 99 || row > 100)));
    assert_eq!(check(&overlapping, "y ~ x", "logistic")["p"], 2);
}

#[test]
fn a_value_outside_the_support_is_refused_with_its_line() {
    for (family, [a, b], outside) in [
        ("gamma", ["1.5", "2"], "0"),
        ("beta", ["0.5", "0.2"], "1"),
        ("poisson", ["1", "4"], "2.5"),
        ("poisson", ["1", "4"], "-3"),
        ("logistic", ["0", "1"], "7"),
        ("logistic", ["no", "yes"], "maybe"),
        ("multinomial", ["1", "4"], "-2"),
    ] {
        let data = format!("Survey\nscore,x\n{a},1\n\nNA,2\n{b},3\n{outside},1\n{a},3\n{b},2\n");
        assert_refused(&data, "score ~ x", family, &["score", outside, "line 7"]);
    }
}

#[test]
fn timestamps_and_their_powers_lose_nothing() {
    let data = |origin: f64| {
        file("y,t,g", 80, move |row, [e, ..]| {
            format!("{},{},{}", (row as f64 / 20.0).sin() + e, origin + row as f64, ["a", "b"][row % 2])
        })
    };
    for formula in [
        "y ~ t",
        "y ~ t + I(t^2) + I(t^3)",
        "y ~ g * t",
        "y ~ g/(t + I(t^2))",
        "y ~ poly(t, 10, raw = TRUE)",
        "y ~ poly(t, 4)",
    ] {
        assert_same(&check(&data(1.7e12), formula, "normal"), &check(&data(-40.0), formula, "normal"), 1e-8);
    }
}

#[test]
fn one_time_in_two_units_is_collinear_in_any_product() {
    let data = file("y,ms,s,x,g", 60, |row, [y, x, ..]| {
        let ms = 1.7e12 + (row * row * 37) as f64;
        format!("{y},{ms},{},{x},{}", ms / 1000.0, ["a", "b"][row % 2])
    });
    for (both, one) in [("y ~ (ms + s) * x", "y ~ ms * x"), ("y ~ (ms + s) * g", "y ~ ms * g")] {
        assert_same(&check(&data, both, "normal"), &check(&data, one, "normal"), 1e-9);
    }
    assert_same(
        &check(&data, "y ~ poly(s, 5, raw = TRUE)", "normal"),
        &check(&data, "y ~ poly(ms, 5)", "normal"),
        1e-6,
    );
}
