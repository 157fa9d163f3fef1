//! The regressions for counts, levels and censored responses.

use super::*;

/// Simulated rows with a response of each kind.
const DATA: &str = include_str!("../fixtures/responses.csv");

/// Resampling would only cost time: no test here reads the risk.
fn check(input: &str, formula: &str, family: &str) -> Value {
    json(input, &["check", "-", formula, "--family", family, "--no-resampling"])
}

fn with(formula: &str, family: &str, options: &[&str]) -> Value {
    json(DATA, &[&["check", "-", formula, "--family", family, "--no-resampling"], options].concat())
}

/// The figures are those of statsmodels 0.15 and, for censored responses, of R's survival 3.8.
#[test]
fn estimates_and_likelihoods_agree_with_other_software() {
    let (trials, times) = ("cbind(yes, no) ~ x", "Surv(time, event) ~ x");
    #[rustfmt::skip]
    let cases: [(&str, &str, f64, &[f64]); 13] = [
        ("negative-binomial", "count ~ x", -137.22941151, &[0.567265, 0.880889, -0.503244]),
        ("zero-inflated-poisson", "count ~ x | z", -136.24834666, &[1.141289, 0.542209, -0.182368, 0.797143]),
        ("zinb", "count ~ x | z", -131.24731606, &[0.915115, 0.777813, -0.960267, 1.209679, 0.63287]),
        ("binomial", trials, -91.95932182, &[-0.038441, 0.822274]),
        ("binomial(probit)", trials, -91.87268961, &[-0.022559, 0.508188]),
        ("binomial(cloglog)", trials, -91.87297014, &[-0.435714, 0.598386]),
        ("ordinal", "grade ~ x", -96.39056049, &[1.311163, -1.142088, 0.023597, 1.133659]),
        ("ordinal(probit)", "grade ~ x", -97.18249364, &[0.738089, -0.654122, 0.030704, 0.668042]),
        ("categorical", "grade ~ x", -96.85953749, &[-0.241161, 0.303305, -0.252493, 1.09892, -0.180572, 1.867307]),
        ("weibull", times, -99.03141547, &[1.095061, 0.594433, -0.305969]),
        ("lognormal", times, -99.37852027, &[0.762350, 0.731883, -0.072370]),
        ("loglogistic", times, -98.96415177, &[0.780434, 0.685777, -0.662570]),
        ("tobit", "count ~ x", -135.53772083, &[0.457833, 2.751552, 1.421694]),
    ];
    for (family, formula, log_likelihood, estimates) in cases {
        let report = check(DATA, formula, family);
        assert_near(&report["log_likelihood"], log_likelihood, 1e-9);
        assert_eq!(names(&report).len(), estimates.len());
        for (at, estimate) in estimates.iter().enumerate() {
            let found = report["parameters"][at]["estimate"].as_f64().unwrap();
            assert!((found - estimate).abs() < 1e-6, "{family}: {found} against {estimate}");
        }
    }
}

#[test]
fn parameters_are_named_for_their_predictors() {
    assert_eq!(names(&check(DATA, "grade ~ x", "ordinal")), ["x", "0|1", "1|2", "2|3"]);
    assert_eq!(
        names(&check(DATA, "grade ~ x", "categorical"))[..3],
        ["1: (Intercept)", "1: x", "2: (Intercept)"]
    );
    assert_eq!(names(&check(DATA, "count ~ x", "zip"))[2..], ["logit(zero): (Intercept)", "logit(zero): x"]);
    assert_eq!(
        names(&check(DATA, "time ~ x | z", "weibull"))[2..],
        ["log(scale): (Intercept)", "log(scale): z"]
    );
}

#[test]
fn independent_trials_are_the_expanded_rows() {
    let (x, yes, no) = (column(DATA, 0), column(DATA, 4), column(DATA, 5));
    let repeated = |y: u8, row: usize, count: f64| format!("{y},{}\n", x[row]).repeat(count as usize);
    let rows: String =
        (0..x.len()).map(|row| repeated(1, row, yes[row]) + &repeated(0, row, no[row])).collect();
    for link in ["logit", "cloglog"] {
        let expanded = check(&format!("y,x\n{rows}"), "y ~ x", &format!("logistic({link})"));
        let counted = with("cbind(yes, no) ~ x", "binomial", &["--independent-trials", "--link", link]);
        assert_same_estimates(&counted, &expanded);
    }
    let herds = check(DATA, "cbind(yes, no) ~ x", "binomial");
    assert_eq!(herds["n"], 80);
    assert_warns(&herds, &["Each row is one unit"]);
    let doses = "dose,dead,alive\n1,2,18\n2,9,11\n3,16,4\n";
    assert_refused(doses, "cbind(dead, alive) ~ factor(dose)", "binomial", &["--independent-trials"]);
}

#[test]
fn the_horizon_is_the_longest_time_unless_it_is_given() {
    let default = check(DATA, "Surv(time, event) ~ x", "weibull");
    assert_warns(&default, &["horizon of 8.38"]);
    assert_same(&with("Surv(time, event + 1) ~ x", "weibull", &["--horizon", "8.38"]), &default, 1e-12);
    let early = with("Surv(time, event) ~ x", "weibull", &["--horizon", "1"]);
    assert_eq!(early["log_likelihood"], default["log_likelihood"]);
    assert!(early["c1"].as_f64() < default["c1"].as_f64());

    // With no horizon, a log-normal model is a normal one of the logarithms.
    let (plain, logged) = (check(DATA, "time ~ x", "lognormal"), check(DATA, "log(time) ~ x", "normal"));
    assert_near(&plain["c2"], logged["c2"].as_f64().unwrap(), 1e-7);
}

#[test]
fn a_tobit_model_is_censored_on_either_side() {
    let mirrored = with("I(5 - count) ~ x", "tobit", &["--upper", "5"]);
    assert_same(&mirrored, &check(DATA, "count ~ x", "tobit"), 1e-7);
    let both = ["--lower", "0", "--upper", "4"];
    assert_same(&with("count ~ x", "tobit", &both), &with("pmin(count, 4) ~ x", "tobit", &both), 1e-10);
}

#[test]
fn each_compared_model_has_its_own_link() {
    let models = [
        "--model",
        "ordinal: grade ~ x",
        "--model",
        "ordinal(logit): grade ~ x",
        "--model",
        "categorical: grade ~ x",
    ];
    let comparison =
        json(DATA, &[&["compare", "-", "--no-resampling", "--link", "probit"], &models[..]].concat());
    for (at, log_likelihood) in [-97.18249364, -96.39056049, -96.85953749].into_iter().enumerate() {
        assert_near(&comparison["models"][at]["log_likelihood"], log_likelihood, 1e-9);
    }
    json(
        DATA,
        &["compare", "-", "--no-resampling", "--model", "weibull: time ~ x", "--model", "gamma: time ~ x"],
    );
    let censored = ["compare", "-", "--model", "tobit: count ~ x", "--model", "normal: count ~ x"];
    assert_fails(DATA, &censored, 1, &["different responses"]);
}

#[test]
fn a_request_that_cannot_be_met_says_what_to_use() {
    let text = file("y,x", 60, |row, [x, ..]| format!("{},{x}", ["low", "mid", "high"][row % 3]));
    assert_refused(&text, "y ~ x", "ordinal", &["ordered(y, levels"]);
    assert_refused(&text, "y ~ x", "multinomial", &["categorical"]);
    assert_refused(DATA, "grade ~ x", "negative-binomial", &["not overdispersed", "poisson"]);
    assert_refused(DATA, "Surv(time, event) ~ x", "gamma", &["weibull, lognormal or loglogistic"]);
    assert_refused(DATA, "Surv(time, 0 * event) ~ x", "weibull", &["every time is censored"]);
    assert_refused(DATA, "cbind(yes, no) ~ x", "poisson", &["binomial"]);
    assert_refused(DATA, "grade ~ x | z", "ordinal", &["no dispersion"]);
    assert_refused(DATA, "x ~ z", "categorical", &["at most 20"]);
    assert_refused(DATA, "count ~ x + (1 | grade)", "poisson", &["--cluster"]);
    for (options, word) in [
        (&["--family", "cox"][..], "weibull"),
        (&["--family", "glmer"], "--cluster"),
        (&["--family", "poisson", "--link", "probit"], "logistic, binomial or ordinal"),
        (&["--family", "gamma", "--horizon", "3"], "weibull"),
        (&["--family", "tobit", "--lower", "3", "--upper", "1"], "below"),
    ] {
        assert_fails(DATA, &[&["check", "-", "count ~ x"], options].concat(), 2, &[word]);
    }
}
