//! No file is lost, and no finished work.

use std::fs;

use super::*;

const STUDY: [&str; 5] = ["y ~ 1", "--family", "normal", "--n", "50"];

fn data() -> String {
    file("y", 100, |_, [y, ..]| y.to_string())
}

#[test]
fn an_output_never_replaces_an_input_or_another_output() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let input = saved(&folder, "data", &data());
    fs::hard_link(&input, at("linked")).unwrap();
    let study = [&["simulate", &input][..], &STUDY].concat();
    for option in ["--plot", "--csv", "--save"] {
        for path in [input.clone(), at("./data"), at("linked")] {
            assert_fails("", &[&study[..], &[option, &path]].concat(), 2, &[option, "overwrite an input"]);
        }
    }
    assert_fails("", &["bins", &input, "y", "--plot", &input], 2, &["overwrite"]);
    assert_fails("", &["check", &input, "y ~ 1", "--family", "normal", "--plot", &input], 2, &["overwrite"]);
    assert_fails("", &["draws", "-", &input, "--plot", &input], 2, &["overwrite"]);
    assert_fails("", &["merge", &input, "--csv", &input], 2, &["overwrite"]);
    assert_fails("", &[&study[..], &["--csv", &at("new"), "--save", &at("./new")]].concat(), 2, &["both"]);
    assert_fails("", &[&study[..], &["--plot", &at("x.png")]].concat(), 2, &["SVG"]);

    let mut redirected = Command::new(env!("CARGO_BIN_EXE_pncrit"));
    redirected.args(["bins", "-", "y", "--plot", &input]).stdin(fs::File::open(&input).unwrap());
    assert_eq!(redirected.output().unwrap().status.code(), Some(2));
    assert_eq!((fs::read_to_string(&input).unwrap(), fs::read_dir(&folder).unwrap().count()), (data(), 2));
}

#[test]
fn outputs_are_checked_first_and_kept_if_the_work_fails() {
    let folder = tempfile::tempdir().unwrap();
    let (old, study) = (saved(&folder, "old.csv", "kept"), [&["simulate", "-"][..], &STUDY].concat());
    // The input is empty, so any work would be refused for that.
    for path in [format!("{old}/x"), format!("{old}x/"), folder.path().to_str().unwrap().into()] {
        assert_fails("", &[&study[..], &["--save", &path]].concat(), 1, &["cannot write"]);
    }
    assert_fails("", &[&study[..], &["--csv", &old]].concat(), 1, &["empty"]);
    assert_eq!(fs::read_to_string(&old).unwrap(), "kept");
}

#[cfg(unix)]
#[test]
fn links_and_streams_are_written_through() {
    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("target.csv"), folder.path().join("link.csv"));
    std::os::unix::fs::symlink("target.csv", &link).unwrap();
    let study = [&["simulate", "-"][..], &STUDY, &["--replicates", "20", "--csv"]].concat();
    answer(&data(), &[&study[..], &[link.to_str().unwrap()]].concat());
    let table = fs::read_to_string(target).unwrap();
    assert!(link.is_symlink() && table.lines().count() > 1);
    assert!(answer(&data(), &[&study[..], &["/dev/stdout"]].concat()).starts_with(&table));
}

#[cfg(unix)]
#[test]
fn an_interrupted_study_keeps_the_replicates_that_finished() {
    let folder = tempfile::tempdir().unwrap();
    let input = saved(&folder, "data.csv", &data());
    let study = ["simulate", &input, "y ~ 1", "--family", "normal", "--n", "20000", "--replicates"];
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let part = folder.path().join(signal);
        // A busy machine may need longer to finish its first replicate.
        let stopped = (0..8).find_map(|attempt| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_pncrit"));
            let child = command
                .args(study)
                .args(["5000000", "--save"])
                .arg(&part)
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            std::thread::sleep(std::time::Duration::from_millis(200 << attempt));
            Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
            let output = child.wait_with_output().unwrap();
            part.exists().then_some(output)
        });
        let (stopped, kept) = (stopped.unwrap(), json("", &["merge", part.to_str().unwrap()]));
        let count = kept["rows"][0]["replicates"].to_string();
        assert_eq!(stopped.status.code(), Some(status));
        assert!(String::from_utf8_lossy(&stopped.stderr).contains(&format!("--first-replicate {count} ")));
        assert_eq!(kept, json("", &[&study[..], &[&count]].concat()));
    }
}
