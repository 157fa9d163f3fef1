//! Clusters and weights on the command line.

use super::*;

/// Pairs of equal rows, which stand far apart, and the same rows once with a count of 2.
fn twice_and_once() -> [String; 2] {
    let once = file("id,y,x,g,two", 120, |at, [a, b, ..]| format!("p{at},{},{b},{},2", a + b, at % 3));
    [format!("{once}{}", once.split_once('\n').unwrap().1), once]
}

#[test]
fn a_cluster_of_equal_rows_is_one_row() {
    let [twice, once] = twice_and_once();
    for (formula, family) in [("y ~ x", "normal"), ("~ y + x", "mvnormal"), ("~ g", "multinomial")] {
        let plain = check(&once, formula, family);
        let found = json(&twice, &["check", "-", formula, "--family", family, "--cluster", "id"]);
        for field in ["n", "c1", "c2", "cross_entropy"] {
            assert_near(&found[field], plain[field].as_f64().unwrap(), 1e-8);
        }
        assert_near(&found["design_effect"], 2.0, 1e-8);
        assert_eq!((found["unit"].as_str(), found["rows"].as_u64()), (Some("cluster"), Some(240)));
    }
}

#[test]
fn maxent_halves_observations_or_whole_clusters() {
    let [twice, once] = twice_and_once();
    let maxent = |data: &str, options: &[&str]| {
        json(
            data,
            &[&["check", "-", "~ g + I(g^2)", "--family", "maxent", "--discrete", "g"], options].concat(),
        )
    };
    assert_near(
        &maxent(&twice, &["--cluster", "id"])["c2"],
        maxent(&once, &[])["c2"].as_f64().unwrap(),
        1e-8,
    );
    assert_eq!(maxent(&once, &["--frequency-weights", "two"])["n"], 120);
}

#[test]
fn frequency_weights_state_their_rows() {
    let arguments = ["check", "-", "y ~ x", "--family", "normal", "--frequency-weights", "two"];
    assert!(answer(&twice_and_once()[1], &arguments).contains("240 observations (120 rows)"));
}

#[test]
fn weights_must_be_of_a_stated_kind_and_not_negative() {
    let data = "y,w\n1,1\n2,-1\n4,2\n3,1\n";
    let with = |option| ["check", "-", "y ~ 1", "--family", "normal", option, "w"];
    assert_fails(data, &with("--weights"), 2, &["--frequency-weights", "--sampling-weights"]);
    assert_fails(data, &with("--sampling-weights"), 1, &["negative", "line 3"]);
}

#[test]
fn a_factor_of_the_clusters_is_refused_however_wide() {
    for clusters in [10, 500] {
        let data = file("id,y", 3 * clusters, |at, [y, ..]| format!("p{},{y}", at / 3));
        let arguments = ["check", "-", "y ~ id", "--family", "normal", "--cluster", "id"];
        assert_fails(&data, &arguments, 1, &["`id` spans two clusters"]);
    }
}
