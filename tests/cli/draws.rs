//! `pncrit draws`, on files as samplers write them.

use super::*;

/// Statistics x and x² of data with mean 0 and variance 1, and their c1 under a standard normal:
/// ½ tr(Gt⁻¹G) = ½ (1 + (kurtosis − 1)/2).
fn data(header: &str) -> (String, f64) {
    let rows = file(header, 400, |row, _| {
        let x = [-1.4_f64, -0.2, 0.2, 1.4][row % 4];
        format!("{x},{}", x * x)
    });
    (rows, 0.5 + ((1.4_f64.powi(4) + 0.2_f64.powi(4)) / 2.0 - 1.0) / 4.0)
}

fn draws(header: &str, rows: usize) -> String {
    file(header, rows, |_, [x, ..]| format!("-inf,{},{x}", x * x))
}

#[test]
fn cmdstan_chains_are_matched_by_name_and_lose_their_warm_up() {
    let settings = "# method = sample (Default)\n#   num_warmup = 99\n#   save_warmup = true\n#   thin = 2\nlp__,t.2,t.1\n";
    let warm_up = format!("{settings}{}", "nan,900,30\n".repeat(50));
    let adapted = draws(&format!("{warm_up}# Adaptation terminated\n# 1, 70, 70"), 15_000)
        + "# \n#  Elapsed Time: 1 s\n";
    let unadapted = draws(warm_up.trim_end(), 15_001);
    let folder = tempfile::tempdir().unwrap();
    let (first, second) = (saved(&folder, "1.csv", &adapted), saved(&folder, "2.csv", &unadapted));
    let (data, c1) = data("t[1],t[2]");
    let report = json(&data, &["draws", "-", &first, &second]);
    assert_near(&report["c1"], c1, 0.03);
    assert_eq!((&report["n"], &report["p"], &report["aic"]), (&400.into(), &2.into(), &Value::Null));
    assert!(report["risk_mc_se"].as_f64() > Some(0.0));
    let joined = saved(&folder, "joined.csv", &(adapted.clone() + &unadapted));
    assert_eq!(json(&data, &["draws", "-", &joined])["c1"], report["c1"]);
    assert_fails("t[1],other\n1,2\n", &["draws", "-", &first], 1, &["1.csv", "'other'"]);

    for killed in [warm_up.clone(), adapted + &warm_up] {
        assert_fails(&data, &["draws", "-", &saved(&folder, "killed.csv", &killed)], 1, &["during warm-up"]);
    }
}

#[test]
fn indices_match_in_any_spelling_but_never_across_origins() {
    let folder = tempfile::tempdir().unwrap();
    let spellings = [["t.1.1", "t.1.2"], ["\"t[1,1]\"", "\"t[1, 2]\""], ["t.1.1.", "t.1.2."]];
    let mut reports = Vec::new();
    for [first, second] in spellings {
        let path = saved(&folder, "draws.csv", &draws(&format!("lp__,{second},{first}"), 2000));
        reports.extend(
            spellings.map(|names| json(&data(&names.join(",")).0, &["draws", "-", &path])["c1"].clone()),
        );
    }
    assert!(reports.iter().all(|c1| *c1 == reports[0]));
    let path = saved(&folder, "arviz.csv", &draws("t[0],t[2],t[1]", 2000));
    assert_fails(&data("t[1],t[2]").0, &["draws", "-", &path], 1, &["counted from 0", "ArviZ"]);
}

#[test]
fn approximations_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    for (header, name) in [
        ("# method = variational\nlp__,b,a", "variational"),
        ("# method = pathfinder\nlp__,b,a", "pathfinder"),
        ("# method = laplace\nlp__,b,a", "laplace"),
        ("log_g__,b,a", "variational"),
        ("lp_approx__,b,a", "Pathfinder"),
        ("log_q__,b,a", "Laplace"),
    ] {
        assert_fails(
            &data("a,b").0,
            &["draws", "-", &saved(&folder, "fit.csv", &draws(header, 500))],
            1,
            &[name],
        );
    }
}

#[test]
fn log_weights_turn_other_draws_into_the_models() {
    // Uniform draws, weighted by the normal density on some scale.
    let uniform = file("a,b,.log_weight", 30_000, |row, _| {
        let x = 12.0 * (row as f64 * std::f64::consts::SQRT_2).fract() - 6.0;
        format!("{x},{},{}", x * x, 2000.0 - 0.5 * x * x)
    });
    let (folder, (data, c1)) = (tempfile::tempdir().unwrap(), data("a,b"));
    let weighted = saved(&folder, "weighted.csv", &uniform);
    assert_near(&json(&data, &["draws", "-", &weighted])["c1"], c1, 0.005);
    let plain = saved(&folder, "plain.csv", &draws("lp__,b,a", 500));
    assert_fails(&data, &["draws", "-", &weighted, &plain], 1, &[".log_weight"]);
}
