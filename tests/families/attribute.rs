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

/// Bodies of each kind that recurses, with this many repeats.
fn deep_bodies(count: usize) -> Vec<String> {
    let chains = [" + t", ".exp()", ".0", "[0]", " as f64", "?", " = t", " || t", " + t * t.ln()"];
    let prefixes = ["-", "!", "&", "*", "|| ", "|a, b| ", "return ", "..", "if t > 0.0 { t } else "];
    let nests = [
        ("(", ")"),
        ("{", "}"),
        ("[", "]"),
        ("f(", ")"),
        ("vec![", "]"),
        ("t + (", ")"),
        ("t.max(", ")"),
        ("if ", " { t } else { t }"),
        ("match ", " { _ => t }"),
    ];
    let chains = chains.iter().map(|link| format!("t{}", link.repeat(count)));
    let prefixes = prefixes.iter().map(|prefix| format!("{}{{ t }}", prefix.repeat(count)));
    let nests = nests.iter().map(|(open, close)| format!("{}t{}", open.repeat(count), close.repeat(count)));
    let types = [("Vec<", ">"), ("Map<u8, ", ">"), ("&", ""), ("*const ", ""), ("[", "]"), ("fn() -> ", "")];
    let types = types
        .iter()
        .map(|(open, close)| format!("let x: {}f64{} = t; t", open.repeat(count), close.repeat(count)));
    chains.chain(prefixes).chain(nests).chain(types).collect()
}

fn is_too_deep(body: &str) -> bool {
    let result = explain_models(&format!("#[pn_model] fn f(t: f64) -> f64 {{ {body} }}"));
    result.is_err_and(|error| error.to_string().contains("the limit is 1000"))
}

#[test]
fn depth_is_refused_before_the_stack_runs_out() {
    // As much stack as a program's main thread has.
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(|| {
        for body in deep_bodies(20_000) {
            assert!(is_too_deep(&body), "{}", &body[..40]);
        }
        // On either side of the limit, whatever is accepted must fit.
        for count in [80, 160, 480, 980] {
            let refused = deep_bodies(count).iter().filter(|body| is_too_deep(body)).count();
            assert!(refused < deep_bodies(1).len());
        }
    });
    thread.unwrap().join().unwrap();
}

#[test]
fn length_is_not_depth() {
    let statements = "let t = t + 1.0; if t > 0.0 { return t; }".repeat(1100) + "t";
    let table = format!("[{}][0] * t", "-1.0, ".repeat(5000));
    let arms = format!("match 1 {{ {} _ => t }}", "1 | 2 => t, ".repeat(1100));
    let sum = format!("t{}", " + 2.0 * t.powi(2)".repeat(200));
    for body in [statements, table, arms, sum] {
        assert!(!is_too_deep(&body), "{}", &body[..40]);
    }
}
