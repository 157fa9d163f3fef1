//! Formulas give R's columns, names and estimates.

use super::*;

fn data() -> String {
    file("y,x,z,f,g,xx,xz", 90, |row, [x, z, e, _]| {
        let (x, z) = (x + 5.0, z - 3.0);
        format!("{},{x},{z},{},{},{},{}", x * z + e, ["b", "a", "C"][row % 3], [10, 2][row % 2], x * x, x * z)
    })
}

#[test]
fn columns_are_named_and_ordered_as_in_r() {
    for (formula, expected) in [
        ("y ~ x:f + x + f", "(Intercept) x fb fC x:fb x:fC"),
        ("y ~ 0 + x + f + factor(g)", "x fa fb fC factor(g)10"),
        ("y ~ f/x", "(Intercept) fb fC fa:x fb:x fC:x"),
        ("y ~ f * factor(g)", "(Intercept) fb fC factor(g)10 fb:factor(g)10 fC:factor(g)10"),
        ("y ~ sqrt(x) + I(z > -3) + I(f == 'b')", "(Intercept) sqrt(x) I(z > -3)TRUE I(f == \"b\")TRUE"),
        ("y ~ poly(x, 2)", "(Intercept) poly(x, 2)1 poly(x, 2)2"),
    ] {
        let report = check(&data(), formula, "normal");
        assert_eq!(names(&report).split_last().unwrap().1.join(" "), expected);
    }
}

#[test]
fn centring_does_not_show_in_the_estimates() {
    for (formula, by_hand) in [
        ("y ~ x + z + I(x^2) + x:z", "y ~ x + z + xx + xz"),
        ("y ~ f/(x + I(x * x))", "y ~ f/(x + xx)"),
        ("y ~ 0 + f + poly(x, 2, raw = TRUE)", "y ~ 0 + f + x + xx"),
        ("y ~ I(x^2) + x:z", "y ~ xx + xz"),
    ] {
        assert_same_estimates(&check(&data(), formula, "normal"), &check(&data(), by_hand, "normal"));
    }
}

#[test]
fn aliasing_beside_a_centred_product_gives_the_reduced_model() {
    let header = "y,x1,x2,z,men,women,g,level,k,kk,x2z,womenz,levelz";
    let data = file(header, 90, |row, [x, z, e, _]| {
        let (x, z, men, k) = (x + 5.0, z + 9.0, (row % 2) as f64, (1 + row % 2) as f64);
        let (g, level) = [("a", 10.0), ("b", 12.0), ("c", 17.0)][row % 3];
        let products = [k * k, 2.0 * x * z, (1.0 - men) * z, level * z].map(|it| it.to_string()).join(",");
        format!("{},{x},{},{z},{men},{},{g},{level},{k},{products}", x + z + e, 2.0 * x, 1.0 - men)
    });
    // The reduced models have no product to centre and no column to drop.
    for (formula, dropped, reduced) in [
        ("y ~ x1 + x2 + z + x2:z", "`x2`.", "y ~ x1 + z + x2z"),
        ("y ~ men + women + z + women:z", "`women`.", "y ~ men + z + womenz"),
        ("y ~ g + level * z", "`level`.", "y ~ g + z + levelz"),
        ("y ~ I(k^2) + k + z", "`k`.", "y ~ kk + z"),
        ("y ~ k + I(k^2) + z", "`I(k^2)`.", "y ~ k + z"),
        ("y ~ z + I(x2 * z) + x1 + x2 + I(2 * z)", "`x2` and `I(2 * z)`.", "y ~ z + x2z + x1"),
    ] {
        for family in ["normal", "gamma"] {
            let found = check(&data, formula, family);
            assert_same_estimates(&found, &check(&data, reduced, family));
            assert_warns(&found, &[&format!("columns: {dropped}")]);
        }
    }
}

#[test]
fn orthogonal_polynomials_span_the_powers_and_have_unit_length() {
    let data = data();
    let report = check(&data, "y ~ poly(x, 3)", "normal");
    assert_same(&report, &check(&data, "y ~ x + I(x^2) + I(x^3)", "normal"), 1e-9);
    let (y, x) = (column(&data, 0), column(&data, 1));
    let centre = mean(x.iter().copied());
    let length = x.iter().map(|x| (x - centre).powi(2)).sum::<f64>().sqrt();
    let projection = x.iter().zip(&y).map(|(x, y)| (x - centre) / length * y).sum();
    assert_near(&report["parameters"][1]["estimate"], projection, 1e-9);
}

#[test]
fn offsets_add_up() {
    let report = check("y,t\n3,2\n5,4\n1,1\n0,3\n", "y ~ offset(log(t)) + offset(log(2))", "poisson");
    assert_near(&report["parameters"][0]["estimate"], (9.0_f64 / 20.0).ln(), 1e-9);
}

#[test]
fn mistakes_are_shown_in_place() {
    let data = "weight,height\n1,2\n2,0\n4,1\n";
    assert_refused(data, "weight ~ hieght", "normal", &["did you mean 'height'", "\n           ^^^^^^\n"]);
    assert_refused(data, "weight ~ sqr(height)", "normal", &["did you mean sqrt()"]);
    assert_refused(data, "weight ~ log(height)", "normal", &["line 3", "'height' is 0"]);
    assert_refused(data, "weight ~ poly(height, 3)", "normal", &["distinct values"]);
}

#[test]
fn oversized_models_are_refused() {
    let data = file("y,id,site", 3000, |row, [y, ..]| format!("{y},p{row},{}", row / 2));
    assert_refused(&data, "y ~ id", "normal", &["id has 3000 levels", "identifier"]);
    assert_refused(&data, "y ~ factor(site)", "normal", &["1500 columns", "factor(site)", "limit"]);
    assert_fails(
        &data,
        &["check", "-", "y ~ site", "--family", "normal", "--memory", "1e-5"],
        1,
        &["--memory"],
    );
    let header: Vec<String> = (0..40).map(|at| format!("x{at}")).collect();
    let wide = file(&header.join(","), 3, |row, _| vec![row.to_string(); 40].join(","));
    assert_refused(&wide, "x0 ~ .^10", "normal", &["terms", "limit"]);
    assert_refused(&wide, "~ .", "mvnormal", &["40 variables", "limit"]);
}

#[test]
fn a_bare_power_is_no_square_and_says_so() {
    let data = file("y,x,z", 50, |_, [x, z, e, _]| format!("{},{x},{z}", x + e));
    let report = check(&data, "y ~ x + x^2", "normal");
    assert_same(&report, &check(&data, "y ~ x", "normal"), 0.0);
    crate::assert_warns(&report, &["I(x^2)"]);
    assert_eq!(check(&data, "y ~ (x + z)^2", "normal")["warnings"], serde_json::json!([]));
}
