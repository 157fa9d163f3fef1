//! What `#[pn_model]` generates.

use pncrit::inspect::explain_models;

#[test]
fn expansions() {
    let sources = [
        ("model_fixed_p", include_str!("../../examples/custom_family.rs")),
        ("model_run_time_p", include_str!("../../examples/run_time_family.rs")),
    ];
    for (name, source) in sources {
        let code: String =
            explain_models(source).unwrap().into_iter().map(|expansion| expansion.code).collect();
        insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false}, {
            insta::assert_snapshot!(name, code);
        });
    }
}
