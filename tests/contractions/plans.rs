//! Snapshots of terms, plans and code, and what the optimiser must find.

use pncrit::inspect::{COROLLARY1, Explanation, PlanTable, Request, THEOREM1, explain};

fn explained(source: &str, binding: Option<&str>, sizes: &[(&str, usize)]) -> Explanation {
    let sizes = sizes.iter().map(|&(name, size)| (name.to_owned(), size)).collect();
    explain(source, &Request { binding: binding.map(String::from), sizes }).unwrap().remove(0)
}

fn formula(text: &str) -> Explanation {
    explained(&format!("contractions! {{ {text} }}"), None, &[])
}

fn chosen(explanation: Explanation) -> PlanTable {
    explanation.plans.into_iter().find(|plan| plan.chosen).unwrap()
}

fn steps(plan: &PlanTable, kernel: &str) -> usize {
    plan.steps.iter().filter(|step| step.kernel == kernel).count()
}

fn pin(name: &str, text: &str) {
    insta::with_settings!({ snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn the_two_formulas() {
    for (name, source) in [("theorem1", THEOREM1), ("corollary1", COROLLARY1)] {
        let dense = explained(source, None, &[("p", 47)]);
        pin(&format!("{name}_plan"), &dense.to_string());
        pin(&format!("{name}_code"), &dense.code);
        for binding in &dense.bindings {
            pin(&format!("{name}_{binding}_plan"), &explained(source, Some(binding), &[]).to_string());
        }
    }
    pin("corollary1_sampled_code", &explained(COROLLARY1, Some("sampled"), &[]).code);
}

#[test]
fn teaching_cases() {
    let cases = [
        ("merging", "tensor A[p,p]: symmetric; tensor x[p]; tensor y[p]; fn f = A[i,j] * x[i] * y[j] + y[a] * A[a,b] * x[b];"),
        ("symmetric_product", "tensor X[n,p]; fn gram[i,j]: symmetric = X[r,i] * X[r,j];"),
        ("common_factor", "tensor A[p,p]; tensor B[p,p]; tensor C[p,p]; fn f[i,k] = A[i,j] * B[j,k] - 2 * A[i,j] * C[j,k];"),
        ("fixed_size", "size d = 3; tensor R[d,d]; tensor S[d,d]: symmetric; fn rotated[i,j]: symmetric = R[i,k] * S[k,l] * R[j,l];"),
        (
            "fourth_moment",
            "tensor M[p,p]: symmetric; tensor K[p,p,p,p]: symmetric; rows r: n; tensor z[n,p];
             K[i,j,k,l] = mean(r, z[r,i] * z[r,j] * z[r,k] * z[r,l]); fn kurtosis = K[i,j,k,l] * M[i,j] * M[k,l];",
        ),
    ];
    for (name, text) in cases {
        let explanation = formula(text);
        pin(&format!("teaching_{name}"), &format!("{text}\n\n{explanation}\n{}", explanation.code));
    }
}

#[test]
fn formulas_from_other_fields() {
    let cases = [
        (
            "doubles",
            "size o ~ 10; size v ~ 40; tensor T1[o,v]; tensor W[o,v,v,o];
             tensor V[v,v,v,v]: antisymmetric(0, 1), antisymmetric(2, 3);
             tensor T2[o,o,v,v]: antisymmetric(0, 1), antisymmetric(2, 3);
             let tau[i,j,a,b] = T2[i,j,a,b] + P(a, b) * T1[i,a] * T1[j,b];
             fn doubles[i,j,a,b]: antisymmetric(0, 1), antisymmetric(2, 3)
                 = 1/2 * V[a,b,c,d] * tau[i,j,c,d] + P(i, j) * P(a, b) * W[k,b,c,j] * T2[i,k,a,c];",
        ),
        (
            "mp2",
            "size o ~ 15; size v ~ 80; size x ~ 250; tensor B[x,o,v]; tensor e[o]; tensor f[v];
             let g[i,a,j,b] = B[q,i,a] * B[q,j,b];
             fn mp2 = g[i,a,j,b] * (2 * g[i,a,j,b] - g[i,b,j,a]) / (e[i] + e[j] - f[a] - f[b]);",
        ),
        (
            "fock",
            "tensor S[p,p,p,p]: symmetric(0, 1), symmetric(2, 3), exchange((0, 1), (2, 3)); tensor D[p,p]: symmetric;
             fn fock[i,j]: symmetric = 2 * S[i,j,k,l] * D[k,l] - S[i,k,j,l] * D[k,l];",
        ),
        (
            "sparse",
            "size q ~ 2; rows r: data; tensor J[data,q,p]: sparse; tensor l3[data,q,q,q]: symmetric(1, 2, 3);
             fn third[i,j,k]: symmetric = mean(r, l3[r,a,b,c] * J[r,a,i] * J[r,b,j] * J[r,c,k]);",
        ),
        (
            "gradient",
            "tensor C[p,p]: symmetric; tensor A[p,p]: inverse(C); tensor x[p];
             fn f { form = x[i] * A[i,j] * x[j]; slope[i,j]: symmetric = derivative(form, C); }",
        ),
    ];
    for (name, text) in cases {
        pin(&format!("other_{name}_plan"), &format!("{text}\n\n{}", formula(text)));
    }
}

#[test]
fn generated_code_has_short_lines_and_the_formulas_letters() {
    let code = explained(THEOREM1, None, &[]).code;
    assert_eq!(code.lines().find(|line| line.chars().count() > 120), None);
    let code = formula("tensor T[o,v]; tensor F[v,v]; fn f[occ,virt] = T[occ,c] * F[c,virt];").code;
    assert!(
        code.contains("// f[occ,virt] = T[occ,c] F[c,virt]") && code.contains("occ c, c virt -> occ virt"),
        "{code}"
    );
}

#[test]
fn terms_vanish_and_cancel_by_their_symmetry() {
    let terms = |body: &str| {
        let tensors = "tensor F[p,p]: antisymmetric; tensor S[p,p]: symmetric; tensor x[p];
            tensor R[p,p,p,p]: antisymmetric((0, 1)), symmetric((0, 2)(1, 3)); tensor C[p,p,p]: symmetric((0, 1, 2));";
        formula(&format!("{tensors} fn f = {body};")).outputs.remove(0).merged.len()
    };
    let zeros = [
        "F[i,i]",
        "F[i,j] * S[i,j]",
        "F[i,j] * x[i] * x[j]",
        "F[i,j] * F[j,k] * F[k,i]",
        "F[i,j] * F[i,j] + F[i,j] * F[j,i]",
        "R[i,j,k,l] * S[k,l] * F[i,j]",
        "R[i,j,k,l] * S[i,k] * F[j,l]",
        "C[i,j,k] * F[i,j] * x[k] - C[i,j,k] * F[j,k] * x[i]",
    ];
    zeros.into_iter().for_each(|body| assert_eq!(terms(body), 0, "{body}"));
    assert_eq!(terms("R[i,j,k,l] * F[i,j] * F[k,l] + C[i,j,k] * F[i,j] * x[k]"), 2);
}

#[test]
fn work_is_shared_and_factored() {
    let products = |text: &str| {
        steps(&chosen(formula(&format!("tensor A[p,p]; tensor B[p,p]; tensor C[p,p]; {text}"))), "gemm")
    };
    assert_eq!(products("fn f[i,z] = A[i,j] * B[j,k] * B[l,k] * A[z,l];"), 2);
    assert_eq!(products("fn f[i,k] = A[i,j] * B[j,k] + A[i,j] * C[j,k];"), 1);
    assert_eq!(products("fn f[i,l] = A[i,j] * B[j,k] * C[k,l] + A[i,j] * C[k,j] * C[k,l];"), 2);
    assert_eq!(products("let D[i,k] = A[i,k] + B[i,j] * C[j,k]; fn f[i,l] = A[j,i] * D[j,k] * B[k,l];"), 3);
    assert_eq!(products("let D[i,k] = A[i,k] + B[i,j] * C[j,k]; tensor x[p]; fn f[i] = D[i,k] * x[k];"), 0);
    assert_eq!(products("fn f { x[i,k] = A[i,j] * B[j,k]; y[i,l] = A[i,j] * B[j,k] * C[k,l]; }"), 2);
}

#[test]
fn no_spelling_loses_the_matrix_product() {
    let cases = [
        "tensor A[p,p,p,p]; tensor B[p,p,p,p]; fn f[a,b,e,f] = A[a,b,c,d] * B[c,d,e,f];",
        "tensor A[p,p,p,p]; tensor B[p,p,p,p]; fn f[e,b,f,a] = A[c,a,d,b] * B[f,c,e,d];",
        "tensor A[q,p,p]; tensor B[q,p,p]; fn f[q,i,k] = A[q,i,j] * B[q,j,k];",
        "tensor A[p,p,q]; tensor B[p,q,p]; fn f[k,i,q] = A[j,i,q] * B[k,q,j];",
    ];
    cases.into_iter().for_each(|text| assert_eq!(steps(&chosen(formula(text)), "gemm"), 1, "{text}"));
}

#[test]
fn a_network_too_large_to_search_still_gets_a_good_order() {
    // A grid of 6 by 6 tensors has 60 indices, and no order keeps fewer than 7 in its widest step.
    let site = |site: usize| {
        let (row, column) = (site / 6, site % 6);
        let bonds = [
            (column > 0, 'h', site + 99),
            (column < 5, 'h', site + 100),
            (row > 0, 'v', site + 94),
            (row < 5, 'v', site + 100),
        ];
        let indices: Vec<String> = bonds
            .iter()
            .filter(|bond| bond.0)
            .map(|(_, letter, number)| format!("{letter}{number}"))
            .collect();
        (
            format!("tensor T{site}[{}];", vec!["p"; indices.len()].join(",")),
            format!("T{site}[{}]", indices.join(",")),
        )
    };
    let (tensors, factors): (String, Vec<String>) = (0..36).map(site).unzip();
    let plan = chosen(formula(&format!("{tensors} fn grid = {};", factors.join(" * "))));
    assert!(plan.steps.iter().all(|step| step.degree <= 10), "{plan}");

    let ring: Vec<String> = (0..64).map(|at| format!("A[i{at}, i{}]", (at + 1) % 64)).collect();
    let plan = chosen(formula(&format!("tensor A[p,p]: symmetric; fn ring = {};", ring.join(" * "))));
    assert!(plan.steps.iter().all(|step| step.degree <= 3), "{plan}");
}

#[test]
fn the_route_over_rows_follows_the_sizes() {
    let plan = |p, rows| {
        chosen(explained(COROLLARY1, Some("sampled"), &[("p", p), ("data", rows), ("draws", rows)]))
    };
    let (tall, wide) = (plan(47, 20_000), plan(400, 1_000));
    assert_eq!((steps(&tall, "moment"), steps(&wide, "moment")), (2, 0));
    // Apart from the third moments, the fourth cumulant included, a row costs at most p².
    let over_rows = tall.steps.iter().filter(|step| !step.passes.is_empty() && step.kernel != "moment");
    assert!(over_rows.map(|step| step.degree).max() <= Some(2));
    assert!(tall.steps.iter().all(|step| step.degree <= 3));
}

#[test]
fn the_tour_quotes_what_the_compiler_prints() {
    let printed = [None, Some("sampled")]
        .map(|binding| explained(COROLLARY1, binding, &[]))
        .map(|found| format!("{found}{}", found.code));
    let known = printed.concat() + COROLLARY1;
    let quotes = include_str!("../../docs/tour.md").split("```").skip(1).step_by(2);
    for line in quotes.flat_map(|quote| quote.lines().skip(1)) {
        assert!(known.contains(line.trim()), "the tour is out of date: {line}");
    }
}
