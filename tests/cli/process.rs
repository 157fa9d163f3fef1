//! What a shell sees: statuses, pipes, text and pictures.

use super::*;

#[test]
fn the_answer_begins_with_the_verdict() {
    let data = file("y", 50, |row, _| (row % 2).to_string());
    let text = answer(&data, &["check", "-", "y ~ 1", "--family", "logistic"]);
    for part in ["logistic: y ~ 1", "50 observations", "first order", "second order", "threshold"] {
        assert!(text.contains(part), "{text}");
    }
    // 0.5/n + 0.75/n² falls below 0.02 at n = 27.
    let answer: String = text.lines().take(6).collect();
    assert!(answer.contains("is sufficient") && answer.contains("about 27"), "{text}");
}

#[test]
fn wrong_usage_has_its_own_status() {
    let check = ["check", "-", "y ~ 1", "--family", "normal"];
    assert_fails("", &check[..3], 2, &["--family"]);
    assert_fails("", &[&check[..], &["--alpha", "0.7"]].concat(), 2, &["alpha"]);
    assert_fails("", &[&check[..], &["--prune", "0.9"]].concat(), 2, &["maxent"]);
    assert_fails("", &["compare", "-", "--model", "y ~ a:b"], 2, &["family"]);
    assert_fails("", &["bins", "-", "x", "--range", "1", "0"], 2, &["--range"]);
    assert_fails("", &["bins", "no such file.csv", "x"], 1, &["no such file.csv"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for arguments in [&["completions", "bash"][..], &["explain", "corollary1", "--json"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            Command::new(env!("CARGO_BIN_EXE_pncrit")).args(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}

#[test]
fn help_has_examples_and_completions_have_options() {
    for command in ["check", "plan", "bins", "compare", "draws", "simulate", "explain"] {
        assert!(answer("", &[command, "--help"]).contains(&format!("\n  pncrit {command} ")));
    }
    assert!(answer("", &["completions", "zsh"]).contains("--family"));
}

#[test]
fn names_stay_text_in_pictures_and_on_the_terminal() {
    let name = "<b>&'q'\u{1b}\u{202e}";
    let data = file(name, 400, |_, [y, ..]| y.to_string());
    let folder = tempfile::tempdir().unwrap();
    let (path, formula) = (folder.path().join("plot.svg"), format!("`{name}` ~ 1"));
    for arguments in [&["check", "-", &formula, "--family", "normal"][..], &["bins", "-", name]] {
        assert!(
            !answer(&data, &[arguments, &["--plot", path.to_str().unwrap()]].concat())
                .contains(['\u{1b}', '\u{202e}'])
        );
        let printed = answer(&data, &[arguments, &["--json"]].concat());
        assert!(
            !printed.contains('\u{202e}') && json(&data, arguments)["model"].as_str().unwrap().contains(name)
        );
        let svg = std::fs::read_to_string(&path).unwrap();
        assert!(
            svg.contains("&lt;b&gt;&amp;&apos;q&apos;") && !svg.contains("<b>") && !svg.contains("NaN"),
            "{svg}"
        );
    }
}
