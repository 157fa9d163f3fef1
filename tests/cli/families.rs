//! Each family against a closed form, or against the library called directly.

use pncrit::family::{Beta, Gamma, assess};
use serde_json::json as value;

use super::*;

#[test]
fn normal_and_poisson_match_their_closed_forms() {
    let data = file("y", 300, |_, [e, ..]| (3.0 * e.abs()).floor().to_string());
    let y = column(&data, 0);
    let centre = mean(y.iter().copied());
    let moment = |order: i32| mean(y.iter().map(|y| (y - centre).powi(order)));
    assert_near(&check(&data, "y ~ 1", "normal")["c1"], 0.25 + moment(4) / moment(2).powi(2) / 4.0, 1e-10);
    assert_near(&check(&data, "y ~ 1", "poisson")["c1"], moment(2) / centre / 2.0, 1e-10);
}

#[test]
fn gamma_and_beta_regressions_on_a_constant_are_the_plain_families() {
    let data = file("y", 200, |_, [e, ..]| (1.0 / (1.0 + (e - 0.5).exp())).to_string());
    let y = column(&data, 0);
    for (family, plain) in [("gamma", assess(&Gamma, &y)), ("beta", assess(&Beta, &y))] {
        assert_same(&check(&data, "y ~ 1", family), &value!(plain.unwrap()), 1e-7);
    }
}

#[test]
fn a_binary_response_is_a_table_of_two_cells_however_it_is_written() {
    for [no, yes] in [["0", "1"], ["no", "yes"], ["FALSE", "true"], ["1", "2"]] {
        let data = file("y", 100, |row, _| if row < 20 { yes } else { no }.into());
        for (divergence, c2) in [("forward", (5.0 * 6.25 - 11.0) / 12.0), ("reverse", (6.25 - 1.0) / 12.0)] {
            for (formula, family) in [("y ~ 1", "logistic"), ("~ y", "multinomial")] {
                let report =
                    json(&data, &["check", "-", formula, "--family", family, "--divergence", divergence]);
                assert_near(&report["c2"], c2, 1e-9);
            }
        }
        assert_near(&check(&data, "y ~ 1", "logistic")["parameters"][0]["estimate"], 0.25_f64.ln(), 1e-9);
    }
}

#[test]
fn counts_weights_and_repeated_rows_agree() {
    let counted = "a,b,n\nu,1,3\nu,2,5\nv,1,2\nv,2,0\nu,1,1\nv,3,4\n";
    let repeat = |line: &str| format!("{}\n", &line[..3]).repeat(line[4..].parse().unwrap());
    let repeated = format!("a,b\n{}", counted.lines().skip(1).map(repeat).collect::<String>());
    let table = check(&repeated, "~ a + b", "multinomial");
    assert_near(&table["c2"], (15.0 / 4.0 + 15.0 / 5.0 + 15.0 / 2.0 + 15.0 / 4.0 - 1.0) / 12.0, 1e-12);
    assert_same(&check(counted, "n ~ .", "multinomial"), &table, 1e-12);
    for (formula, family) in [("~ .", "multinomial"), ("b ~ .", "poisson"), ("~ b", "mvnormal")] {
        let weighted =
            json(counted, &["check", "-", formula, "--family", family, "--frequency-weights", "n"]);
        assert_same(&weighted, &check(&repeated, formula, family), 1e-9);
    }
}

#[test]
fn one_normal_variable_is_a_regression_on_a_constant() {
    let data = file("a,b", 80, |_, [a, b, ..]| format!("{},{}", a.exp(), a + b));
    assert_same(&check(&data, "~ log(a)", "mvnormal"), &check(&data, "log(a) ~ 1", "normal"), 1e-9);
    // The joint likelihood is the marginal one times the conditional one.
    let parts =
        ["a ~ 1", "b ~ a"].map(|formula| check(&data, formula, "normal")["log_likelihood"].as_f64().unwrap());
    assert_near(&check(&data, "~ .", "mvnormal")["log_likelihood"], parts[0] + parts[1], 1e-10);
}

#[test]
fn a_formula_must_suit_its_family() {
    let data = "y,x,g\n1,2,a\n2,3,b\n4,1,a\n";
    assert_refused(data, "~ x", "normal", &["needs a response"]);
    assert_refused(data, "y ~ x", "mvnormal", &["no response"]);
    assert_refused(data, "~ x + g", "mvnormal", &["g must be numeric", "'a'", "line 2"]);
    assert_refused(data, "~ g + offset(x)", "multinomial", &["no offset"]);
}

#[test]
fn a_saturated_maxent_model_is_the_table() {
    let data = file("a,b", 200, |_, [a, b, ..]| {
        format!("{},{}", if a > 0.0 { "u" } else { "v" }, (a + b).round().clamp(-1.0, 1.0))
    });
    let folder = tempfile::tempdir().unwrap();
    let reference = saved(&folder, "base.csv", "b,a\n0,v\n1,v\n1,u\n");
    let table = json(&data, &["check", "-", "~ a + b", "--family", "multinomial", "--divergence", "forward"]);
    for formula in
        ["~ a * factor(b)", "~ a * (b + I(b^2))", "~ I(a == 'u') * (exp(b) + I(b > 0))", "~ a * poly(b, 2)"]
    {
        let report = json(
            &data,
            &["check", "-", formula, "--family", "maxent", "--discrete", "b", "--reference", &reference],
        );
        assert_same(&report, &table, 1e-7);
    }
}

#[test]
fn maxent_sets_half_the_rows_aside_and_prunes_in_order() {
    let data = file("x,z", 301, |_, [x, z, ..]| format!("{},{z}", 10.0 + x));
    let maxent = |formula: &str, more: &[&str]| {
        json(&data, &[&["check", "-", formula, "--family", "maxent"], more].concat())
    };
    let pruned = maxent("~ log(x) + x", &["--prune", "0.9"]);
    assert_eq!((&pruned["n"], names(&pruned)), (&150.into(), vec!["log(x)"]));
    assert_warns(&pruned, &["151 rows", "Pruned 1 term: x"]);
    assert_ne!(maxent("~ x", &["--seed", "2"])["c1"], maxent("~ x", &[])["c1"]);
    assert_refused(&data, "~ log(x + z)", "maxent", &["one column each"]);
}
