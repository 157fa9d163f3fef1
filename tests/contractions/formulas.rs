//! Theorem 1 and Corollary 1 on dense tensors.

use pncrit::Divergence;
use pncrit::expansion::{corollary1, theorem1};
use pncrit::inspect::{COROLLARY1, Request, THEOREM1, canonical_terms, explain};
use pncrit::tensor::{Symmetry, Tensor, Workspace};
use serde_json::Value;

use crate::{assert_close, positive, random};

fn flatten(value: &Value) -> Vec<f64> {
    value
        .as_array()
        .map_or_else(|| vec![value.as_f64().unwrap()], |items| items.iter().flat_map(flatten).collect())
}

/// The cases' c1 and c2 come from derivatives of the MLE as a function of the empirical distribution.
#[test]
fn theorem1_matches_an_independent_route() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../fixtures/theorem1-cases.json")).unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let p = case["p"].as_u64().unwrap() as usize;
        let tensor = |name: &str, order: usize, symmetry| {
            Tensor::from_dense(&vec![p; order], symmetry, &flatten(&case["tensors"][name])).unwrap()
        };
        let full = |name: &str, order: usize| tensor(name, order, Symmetry::full(order));
        let pairs = Symmetry::full(2).symmetric(&[2, 3]);
        let inputs = theorem1::terms::Inputs {
            G: &full("G", 2),
            Gt: &full("Gt", 2),
            Gs: &full("Gs", 2),
            L3: &full("L3", 3),
            L21: &tensor("L21", 3, Symmetry::full(2)),
            L111: &full("L111", 3),
            L4: &full("L4", 4),
            L31: &tensor("L31", 4, Symmetry::full(3)),
            L22: &tensor("L22", 4, pairs.exchange([0, 1], [2, 3])),
            L211: &tensor("L211", 4, pairs),
            T3: &full("T3", 3),
            T4: &full("T4", 4),
        };
        let found = theorem1::terms(&mut Workspace::new(), inputs).unwrap();
        assert_close(&[found.c1, found.c2], &["c1", "c2"].map(|name| case[name].as_f64().unwrap()), 1e-11);
        assert_close(&[found.variance + found.skewness + found.kurtosis], &[found.c2], 1e-15);
    }
}

#[test]
fn corollary1_gives_the_closed_forms_of_a_poisson_mean() {
    let mean = 0.7;
    let [second, third, fourth] =
        [2, 3, 4].map(|order| Tensor::from_packed(&vec![1; order], Symmetry::full(order), &[mean]).unwrap());
    let inputs = corollary1::terms::Inputs { G: &second, Gt: &second, K3: &third, K3s: &third, K4s: &fourth };
    let found = corollary1::terms(&mut Workspace::new(), inputs).unwrap();
    assert_close(&[found.c1, found.c2(Divergence::Forward)], &[0.5, 5.0 / (12.0 * mean)], 1e-15);
    assert_close(
        &found.contributions(Divergence::Forward),
        &[-8.0, 27.0, -9.0].map(|weight| weight / 24.0 / mean),
        1e-15,
    );
}

#[test]
fn terms_merge_and_no_step_is_above_fourth_order() {
    for (source, parts, written, merged) in
        [(THEOREM1, ["variance", "skewness", "kurtosis"], 79, 29), (COROLLARY1, ["t1", "t2", "t3"], 7, 4)]
    {
        let explanation = explain(source, &Request::default()).unwrap().remove(0);
        let outputs = explanation.outputs.iter().filter(|output| parts.contains(&output.name.as_str()));
        let counts = outputs.fold((0, 0), |(written, merged), output| {
            (written + output.written.len(), merged + output.merged.len())
        });
        assert_eq!(counts, (written, merged));
        assert_eq!(
            explanation.plans.iter().flat_map(|plan| &plan.steps).map(|step| step.degree).max(),
            Some(4)
        );
    }
}

/// The text of a formula's macro call, from one marker up to another.
fn excerpt<'a>(source: &'a str, from: &str, to: &str) -> &'a str {
    let source = &source[source.find(from).unwrap()..];
    &source[..source.find(to).unwrap()]
}

#[test]
fn the_compiler_derives_corollary1_from_theorem1() {
    let theorem = excerpt(THEOREM1, "tensor G[", "/// In the frame");
    let corollary = excerpt(COROLLARY1, "/// The data's skewness", "    }\n");
    for (to, third, fourth) in [("forward", 1, 1), ("reverse", 2, 3)] {
        let source = format!(
            "contractions! {{
                {theorem}
                tensor K3[p, p, p]: symmetric;
                tensor K3s[p, p, p]: symmetric;
                tensor K4s[p, p, p, p]: symmetric;
                fn corollary {{ first = 1/2 * A[i,j] * G[i,j]; {corollary} second = {to}_t1 + {to}_t2 + {to}_t3; }}
                binding family {{
                    Gs[i,j] = Gt[i,j];
                    L21[i,j,k] = 0;
                    L31[i,j,k,l] = 0;
                    L22[i,j,k,l] = Gt[i,j] * Gt[k,l];
                    L211[i,j,k,l] = -Gt[i,j] * G[k,l];
                    L111[i,j,k] = K3[i,j,k];
                    L3[i,j,k] = -K3s[i,j,k];
                    L4[i,j,k,l] = -K4s[i,j,k,l];
                    T3[i,j,k] = -{third} * K3s[i,j,k];
                    T4[i,j,k,l] = -{fourth} * K4s[i,j,k,l];
                }}
            }}"
        );
        let terms = |output| canonical_terms(&source, Some("family"), output).unwrap();
        assert_eq!(terms("c1"), terms("first"));
        assert_eq!(terms("c2"), terms("second"));
        assert_eq!(terms("c2").len(), 4);
    }
}

#[test]
fn faulty_tensors_are_named() {
    let (g, k3, k4) =
        (positive(1, 3), random(2, &[3; 3], Symmetry::full(3)), random(3, &[3; 4], Symmetry::full(4)));
    let sound = corollary1::terms::Inputs { G: &g, Gt: &g, K3: &k3, K3s: &k3, K4s: &k4 };
    let error = |inputs| corollary1::terms(&mut Workspace::new(), inputs).unwrap_err().to_string();

    let small = random(4, &[2; 3], Symmetry::full(3));
    assert_eq!(
        error(corollary1::terms::Inputs { K3s: &small, ..sound }),
        "K3s has sizes [2, 2, 2], but the formula needs [3, 3, 3] (p is taken from G)"
    );
    let unpacked = k3.with_symmetry(Symmetry::NONE).unwrap();
    assert!(
        error(corollary1::terms::Inputs { K3: &unpacked, ..sound })
            .starts_with("K3 is stored as without symmetry")
    );
    let mut dense = k4.to_dense();
    dense[1] = f64::INFINITY;
    let infinite = Tensor::from_dense(&[3; 4], Symmetry::full(4), &dense).unwrap();
    assert_eq!(
        error(corollary1::terms::Inputs { K4s: &infinite, ..sound }),
        "K4s[1, 0, 0, 0] is inf, and must be finite"
    );
    let indefinite =
        Tensor::from_packed(&[3, 3], Symmetry::full(2), &[1.0, 2.0, 1.0, 0.0, 0.0, 1.0]).unwrap();
    assert!(
        error(corollary1::terms::Inputs { Gt: &indefinite, ..sound })
            .starts_with("Gt is not positive definite: row 1")
    );
}
