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

/// Rows in which h is heaped on its least value, and k has few values.
fn curved(rows: usize) -> String {
    file("y,x,h,k", rows, |row, _| {
        let x = (row * 37 % 101) as f64 + row as f64 / 8.0;
        format!("{},{x},{},{}", (x / 15.0).sin() + (row * 13 % 7) as f64 / 10.0, x.max(45.0), row % 6)
    })
}

#[test]
fn splines_have_the_knots_and_the_bases_of_r() {
    // The coefficients of `lm` in R 4.5.3, with `rcspline.eval` of Hmisc 5.2.6 for `rcs`.
    #[rustfmt::skip]
    let cases = [
        (60, "ns(x, 3)", "0.49851795 -2.7373478 0.8119724 -0.18435037"),
        (60, "ns(x, df = 4, intercept = TRUE) - 1", "1.812941 -2.1738493 1.116509 0.44316837"),
        (60, "ns(x, knots = c(60, 30), Boundary.knots = c(10, 90))", "0.82345354 -2.6018701 -0.31114512 -1.358513"),
        (60, "ns(h, 4)", "0.98255221 -1.5863614 -1.6833948 -1.3335353 0.44447159"),
        (60, "bs(x, 5)", "0.064319035 1.3859695 1.5873704 -1.9040804 0.27584248 0.83177448"),
        (60, "bs(x, df = 4, degree = 1)", "0.46602255 1.0327828 -0.68541427 -1.228333 0.47161401"),
        (60, "bs(x, knots = 50, degree = 2, Boundary.knots = c(10, 90))", "0.89694159 0.90862045 -2.3148885 -0.9728479"),
        (60, "bs(h, 6)", "0.98951504 -0.37709055 -0.77011104 -1.5828138 -2.0080881 -0.55404045 -0.075710218"),
        (60, "rcs(x, 3)", "1.6140469 -0.036213101 0.030144784"),
        (60, "rcs(x, 4)", "0.6077116 0.025780804 -0.21407154 0.66201338"),
        (60, "rcs(h, 4)", "7.4494681 -0.14420814 1.0078672 -1.1076212"),
        (60, "rcs(h, 3)", "4.8447134 -0.087577377 0.098056356"),
        (60, "rcs(k, 4)", "0.27368911 0.04249334 0.030804053 -0.26751675"),
        (60, "rcs(x, c(20, 40, 90))", "1.551942 -0.033582599 0.042643734"),
        (60, "scale(x, center = FALSE)", "1.0572162 -0.83921653"),
        (60, "scale(x, 5, 2)", "0.9887407 -0.027390209"),
        (150, "rcs(x)", "0.64850563 0.026440939 -0.35822817 1.1152697 -1.0054741"),
        (150, "rcs(x, 3)", "2.118083 -0.048596606 0.052411113"),
        (150, "rcs(x, 7)", "0.40106248 0.046376329 -0.60663129 1.3142659 -0.44489313 0.087015578 -1.0621019"),
    ];
    for (rows, term, coefficients) in cases {
        let report = check(&curved(rows), &format!("y ~ {term}"), "normal");
        assert_eq!(report["p"], coefficients.split(' ').count() + 1, "{term}");
        for (at, expected) in coefficients.split(' ').enumerate() {
            assert_near(&report["parameters"][at]["estimate"], expected.parse().unwrap(), 1e-7);
        }
    }
    let report = check(&curved(60), "y ~ ns(h, 2) + rcs(x, 3)", "normal");
    assert_eq!(names(&report)[1..5], ["ns(h, 2)1", "ns(h, 2)2", "rcs(x, 3)x", "rcs(x, 3)x'"]);
    assert_refused(&curved(60), "y ~ ns(pmax(k, 4), 3)", "normal", &["too few distinct values"]);
    assert_refused(&curved(60), "y ~ bs(x, knots = 500)", "normal", &["must lie between"]);
}

#[test]
fn knots_and_scales_count_each_row_by_its_weight() {
    let data = curved(60);
    let repeat = |line: &str| format!("{line}\n").repeat(line[line.len() - 1..].parse().unwrap_or(1));
    let repeated: String = data.lines().map(repeat).collect();
    for formula in ["y ~ ns(x, 4)", "y ~ rcs(x)", "y ~ scale(x)"] {
        let weighted =
            json(&data, &["check", "-", formula, "--family", "normal", "--frequency-weights", "k"]);
        assert_same_estimates(&weighted, &check(&repeated, formula, "normal"));
    }
}

#[test]
fn functions_and_operators_compute_what_r_does() {
    let data = file("y,x,z,g,k,odd name,low,high,rest,flag,either,zx", 80, |row, [x, z, e, _]| {
        let (g, k) = (["a", "b", "c"][row % 3], row as f64 - 40.0);
        let (flag, either) = (u8::from(x > 0.0 && g != "b"), u8::from(z > 1.0 || (x > 0.0 && z < 0.0)));
        let by_hand = format!("{},{},{},{flag},{either}", x.min(0.5), x.max(z), k.rem_euclid(7.0));
        format!("{},{x},{z},{g},{k},{},{by_hand},{}", x + e, x.exp(), (k + 0.5) / 540.0_f64.sqrt())
    });
    for (formula, by_hand) in [
        ("y ~ pmin(x, 0.5) + pmax(x, z, -99)", "y ~ low + high"),
        ("y ~ np.minimum(x, 0.5) + np.log(Q('odd name'))", "y ~ low + x"),
        ("y ~ I(k %% 7)", "y ~ rest"),
        ("y ~ I(k - 7 * k %/% 7)", "y ~ rest"),
        ("y ~ I(x > 0 & !g == 'b')", "y ~ flag"),
        ("y ~ I(x > 0 & g %in% c('a', 'c'))", "y ~ flag"),
        ("y ~ I(z > 1 | x > 0 & z < 0)", "y ~ either"),
        // The numbers from −40 to 39 have the variance 80 · 81/12.
        ("y ~ scale(k)", "y ~ zx"),
        ("y ~ C(rest)", "y ~ factor(rest)"),
        ("y ~ relevel(g, ref = 'b')", "y ~ I(g == 'a') + I(g == 'c')"),
        ("y ~ relevel(factor(g), 2)", "y ~ I(g == 'a') + I(g == 'c')"),
        ("y ~ C(g, Treatment('b'))", "y ~ I(g == 'a') + I(g == 'c')"),
        ("y ~ factor(g, levels = c('c', 'b', 'a'))", "y ~ I(g == 'b') + I(g == 'a')"),
    ] {
        assert_same_estimates(&check(&data, formula, "normal"), &check(&data, by_hand, "normal"));
    }
}

#[test]
fn terms_after_a_bar_model_the_dispersion() {
    // With a mean and a variance for each group, the groups are separate models.
    let rows = |kept: &'static str| {
        let all =
            file("y,g", 90, |row, [e, ..]| format!("{},{}", e * (1 + row % 2) as f64, ["a", "b"][row % 2]));
        all.lines().filter(|line| line.ends_with(|c| kept.contains(c))).collect::<Vec<_>>().join("\n")
    };
    let apart =
        ["ga", "gb"].map(|kept| check(&rows(kept), "y ~ 1", "normal")["log_likelihood"].as_f64().unwrap());
    assert_near(&check(&rows("gab"), "y ~ g | g", "normal")["log_likelihood"], apart[0] + apart[1], 1e-10);
    assert_refused(&rows("gab"), "I(y > 0) ~ 1 | g", "logistic", &["no dispersion"]);
    assert_refused(&rows("gab"), "y ~ (1 | g)", "normal", &["random effects"]);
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
