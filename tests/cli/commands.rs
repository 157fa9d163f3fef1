//! The commands other than `check`.

use super::*;

#[test]
fn bins_are_closed_on_the_left_in_decimal() {
    let data = file("score", 22, |row, _| format!("{:.1}", (row / 2) as f64 / 10.0));
    let report = json(&data, &["bins", "-", "score", "--bins", "10", "--range", "0", "1"]);
    assert_eq!(report["counts"], serde_json::json!([2, 2, 2, 2, 2, 2, 2, 2, 2, 4]));
    assert_eq!(report["edges"][3], 0.3);
    assert_fails(
        &data,
        &["bins", "-", "score", "--bins", "2", "--range", "-1", "0.75"],
        1,
        &["score", "0.8", "line 18"],
    );
}

#[test]
fn bins_finds_the_finest_histogram_and_survives_an_outlier() {
    // Uniform counts in k bins have risk (k − 1)/2n + (k² − 1)/12n², which passes 0.02 after k = 40.
    let data = file("x", 1000, |row, _| row.to_string());
    assert_eq!(json(&data, &["bins", "-", "x"])["p"], 39);
    assert_fails(&data, &["bins", "-", "x", "--bins", "99999999999"], 1, &["limit"]);
    let with_outlier = data + "1e15\n";
    let pooled = json(&with_outlier, &["bins", "-", "x"]);
    assert_eq!((&pooled["p"], &pooled["pooled"]), (&39.into(), &serde_json::json!([false, true])));
    assert_eq!(json(&with_outlier, &["bins", "-", "x", "--equal-counts"])["meets_criterion"], true);
}

#[test]
fn compare_uses_the_same_rows_and_only_models_that_pass() {
    let data = file("y,x,z", 200, |_, [x, z, e, _]| format!("{},{x},{z}", x + z + z * z + e)) + "1,2,NA\n";
    let models = ["normal: y ~ 1", "normal: y ~ x", "normal: y ~ x + poly(z, 8)"];
    let arguments = [&["compare", "-"][..], &models.map(|model| ["--model", model]).concat()].concat();
    let comparison = json(&data, &arguments);
    assert_eq!(comparison["preferred"], 1);
    assert!(comparison["models"][2]["tic"].as_f64() < comparison["models"][1]["tic"].as_f64());
    assert_eq!(
        (&comparison["models"][0]["n"], &comparison["models"][0]["rows_dropped"]),
        (&200.into(), &1.into())
    );
    assert_eq!(answer(&data, &arguments).matches("Dropped 1 row").count(), 1);
    assert_fails(
        &data,
        &["compare", "-", "--model", "normal: y ~ 1", "--model", "normal: x ~ 1"],
        1,
        &["different"],
    );
}

#[test]
fn compare_warns_where_its_choice_could_mislead() {
    // The slope of x gains 2 in log-likelihood: more than TIC's penalty, and less than its standard error.
    let data = file("y,x", 400, |row, _| {
        let (x, noise) = ([-1.0, 1.0][row % 2], [-1.0, 1.0][row / 2 % 2]);
        format!("{},{x}", noise + (4.0_f64 / 400.0).sqrt() * x)
    });
    let comparison = json(&data, &["compare", "-", "--model", "normal: y ~ 1", "--model", "normal: y ~ x"]);
    assert_eq!(comparison["preferred"], 0);
    assert_warns(&comparison, &["TIC would choose `normal: y ~ x`"]);

    let counts = file("y", 400, |row, _| (row % 5).to_string());
    let comparison =
        json(&counts, &["compare", "-", "--model", "normal: y ~ 1", "--model", "poisson: y ~ 1"]);
    assert_warns(&comparison, &["poisson family gives probabilities", "normal family a density"]);
}

#[test]
fn compare_matches_responses_by_value() {
    let data = file("y,b,b12,g,word", 300, |row, _| {
        format!(
            "{},{},{},{},{}",
            1 + row % 3,
            row % 2,
            1 + row % 2,
            ["u", "v"][row / 7 % 2],
            ["no", "yes"][row % 2]
        )
    });
    let arguments =
        |[first, second]: [&'static str; 2]| ["compare", "-", "--model", first, "--model", second];
    let comparison = json(&data, &arguments(["poisson: y ~ 1", "multinomial: ~ y"]));
    assert_eq!(comparison["preferred"], 1);
    assert_near(&comparison["models"][1]["log_likelihood"], -300.0 * 3.0_f64.ln(), 1e-12);
    for alike in [
        ["multinomial: ~ g + b", "multinomial: ~ b + g"],
        ["logistic: word ~ 1", "multinomial: ~ word"],
        ["logistic: b12 ~ 1", "multinomial: ~ factor(b12)"],
        ["logistic: I(b > 0) ~ 1", "logistic: b ~ 1"],
    ] {
        let models = &json(&data, &arguments(alike))["models"];
        assert_near(&models[0]["log_likelihood"], models[1]["log_likelihood"].as_f64().unwrap(), 1e-10);
    }
    for different in [
        ["poisson: b ~ 1", "multinomial: ~ b12"],
        ["logistic: word ~ 1", "logistic: b ~ 1"],
        // These have the same values, in other rows.
        ["logistic: b ~ g", "logistic: I(1 - b) ~ g"],
        ["multinomial: ~ g", "multinomial: ~ g + b"],
        ["poisson: y ~ g", "multinomial: y ~ g"],
    ] {
        assert_fails(&data, &arguments(different), 1, &[different[1], "different responses"]);
    }
}

#[test]
fn simulation_agrees_with_the_expansion() {
    let data = file("y,x,g", 300, |row, [x, e, ..]| format!("{},{x},{}", (0.3 * (x + e)).exp(), row % 3));
    for (formula, family) in [("y ~ x", "gamma"), ("~ g", "multinomial"), ("~ x + log(y)", "mvnormal")] {
        let study = json(
            &data,
            &["simulate", "-", formula, "--family", family, "--n", "300,600", "--replicates", "500"],
        );
        assert_near(&study["rows"][0]["risk"], check(&data, formula, family)["risk"].as_f64().unwrap(), 1e-8);
        let [simulated, error, risk] =
            ["simulated", "simulated_se", "risk"].map(|field| study["rows"][1][field].as_f64().unwrap());
        assert!((simulated - risk).abs() < 4.0 * error && error < 0.05 * risk, "{study}");
        assert_eq!(study["rows"][1]["failed"], 0);
    }
}

#[test]
fn a_simulation_in_parts_merges_into_the_whole() {
    let data = file("y", 100, |_, [y, ..]| y.to_string());
    let study = ["simulate", "-", "y ~ 1", "--family", "normal", "--n", "50", "--replicates"];
    let folder = tempfile::tempdir().unwrap();
    let parts = ["20", "0"].map(|first| {
        let path = saved(&folder, first, "");
        answer(&data, &[&study[..], &["20", "--first-replicate", first, "--save", &path]].concat());
        path
    });
    let whole = json(&data, &[&study[..], &["40"]].concat());
    assert_eq!(json("", &["merge", &parts[0], &parts[1]]), whole);
    assert_ne!(json(&data, &[&study[..], &["40", "--seed", "2"]].concat())["rows"], whole["rows"]);
    assert_fails("", &["merge", &parts[0], &parts[0]], 1, &["error"]);
}

#[test]
fn a_part_saved_in_format_1_opens() {
    let part = include_str!("../fixtures/study-format-1.json");
    let study = json(part, &["merge", "-"]);
    assert_eq!((&study["rows"][0]["failed"], &study["rows"][0]["replicates"]), (&1.into(), &3.into()));
    assert_eq!((&study["seed"], &study["rows_dropped"]), (&7.into(), &2.into()));
    assert_near(&study["rows"][0]["quantiles"][1]["value"], 0.02, 1e-12);
    assert_fails(&part.replace(r#""format": "1""#, r#""format": "9""#), &["merge", "-"], 1, &["`9`"]);
}

#[test]
fn a_part_saved_by_the_first_release_opens() {
    let study = json(include_str!("../fixtures/study-saved-by-0.1.0.json"), &["merge", "-"]);
    assert_eq!((&study["model"], &study["rows_dropped"]), (&"logistic: y ~ x".into(), &1.into()));
    assert_eq!((&study["rows"][1]["n"], &study["rows"][1]["replicates"]), (&30.into(), &6.into()));
    // What that release printed.
    assert_near(&study["rows"][0]["simulated"], 0.30801310548138766, 1e-12);
    assert_near(&study["c2"], 5.905907618637748, 0.0);
}

#[test]
fn explain_shows_terms_costs_and_code() {
    let theorem = json("", &["explain", "theorem1", "--size", "p=5"]);
    let outputs = theorem["formulas"][0]["outputs"].as_array().unwrap();
    assert!(outputs.iter().any(
        |output| output["written"].as_array().unwrap().len() > output["merged"].as_array().unwrap().len()
    ));
    assert_fails("", &["explain", "corollary1", "--binding", "sampeld"], 2, &["sampled"]);

    let source =
        "contractions! {\n  tensor A[n, n];\n  tensor x[n];\n  pub fn form = x[i] * A[i, j] * x[j];\n}\n";
    // Three factors over a hundred pairs of indices.
    assert_eq!(json(source, &["explain", "-", "--size", "n=10"])["formulas"][0]["naive_flops"], 300.0);
    assert!(!answer(source, &["explain", "-"]).contains("pub mod"));
    assert!(answer(source, &["explain", "-", "--code"]).contains("pub mod form"));
    assert_fails(&source.replace("x[j]", "y[j]"), &["explain", "-"], 1, &["standard input:4:34"]);

    let model = "#[pn_model] impl Coin { fn statistics(x: f64) -> [f64; 1] { [x] } fn log_partition([t]: [f64; 1]) -> f64 { t.exp().ln_1p() } }";
    assert!(answer(model, &["explain", "-"]).contains("for Coin"));
    assert_fails("fn main() {}", &["explain", "-"], 1, &["no contractions!"]);
}

/// Riley's first criterion is df/((S − 1) ln(1 − R²/S)). A prevalence of 0.174 with an AUC of 0.89 has a
/// Cox–Snell R² of 0.288.
#[test]
fn plan_agrees_with_rileys_criterion_and_the_closed_forms() {
    let binary = json(
        "",
        &["plan", "--parameters", "24", "--prevalence", "0.174", "--auc", "0.89", "--no-resampling"],
    );
    assert_near(&binary["n_for_prediction"], 24.0 / (-0.1 * (1.0 - 0.288_f64 / 0.9).ln()), 0.1);
    assert_near(&binary["c1"], 12.5, 1e-6);
    let normal = json("", &["plan", "--parameters", "5", "--r-squared", "0.3", "--no-resampling"]);
    assert_near(&normal["c1"], 3.5, 1e-6);
    assert_near(&normal["n_for_prediction"], 45.0 / -0.7_f64.ln(), 0.03);
    let counts = json("", &["plan", "--parameters", "3", "--mean-count", "40", "--no-resampling"]);
    assert_near(&counts["c1"], 2.0, 1e-3);
    assert!(counts["n_for_prediction"].is_null());
    assert_fails("", &["plan", "--parameters", "3", "--prevalence", "0.1", "--auc", "0.4"], 1, &["AUC"]);
    assert_fails("", &["plan", "--parameters", "3"], 2, &["--prevalence"]);
}
