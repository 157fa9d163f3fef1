//! What `#[pn_model]` generates for a likelihood or a log-density, and how it refuses.

use pncrit::inspect::explain_models;

#[test]
fn expansions() {
    let sources = [
        ("model_log_density", include_str!("../../examples/student_t.rs")),
        ("model_regression", include_str!("../../examples/hurdle.rs")),
    ];
    for (name, source) in sources {
        let code = explain_models(source).unwrap().remove(0).code;
        insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false}, {
            insta::assert_snapshot!(name, code);
        });
    }
}

#[test]
fn each_mistake_says_what_to_write() {
    let cases = [
        ("fn log_likelihood(y: f64, eta: f64) -> f64 { y * eta }", "fn support() -> Support"),
        ("fn log_likelihood(y: f64, eta: &[f64]) -> f64 { y }", "predictors: [f64; K]"),
        ("fn log_density(y: f64, theta: f64) -> f64 { y * theta }", "exactly one of"),
        ("fn log_density(y: f64) -> f64 { y }", "theta: [f64; P]"),
        (
            "fn log_density(y: f64, t: &[f64]) -> f64 { t[0] } fn support() -> Support { Support::REAL }",
            "fn start",
        ),
    ];
    for (items, advice) in cases {
        let Err(error) = explain_models(&format!("#[pn_model] impl Model {{ {items} }}")) else {
            panic!("{items}")
        };
        assert!(error.to_string().contains(advice), "{error}");
    }
}
