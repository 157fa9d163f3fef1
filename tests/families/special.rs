//! Special functions against 50-digit arithmetic (mpmath).

use approx::assert_relative_eq;
use pncrit::calculus::*;

#[test]
fn polygamma_to_rounding() {
    let table = [
        (0.001, [-1000.5755719318103, 1000001.6425331958, -2000000002.3976321, 6000000000006.469]),
        (0.5, [-1.9635100260214235, 4.934802200544679, -16.82879664423432, 97.40909103400244]),
        (3.25, [1.016990911068179, 0.3597982903095799, -0.12815694713911513, 0.09043335532465574]),
        (11.9, [2.4339335368825377, 0.08766320119000419, -0.007679939159328307, 0.001344783923695912]),
        (12.0, [2.442661679975812, 0.08690187287176838, -0.007547205368998912, 0.001310093231070826]),
        (1000000.0, [13.815510057964191, 1.0000005000001667e-06, -1.0000010000005e-12, 2.000003000002e-18]),
    ];
    for (x, expected) in table {
        assert_relative_eq!(polygamma(x)[..], expected[..], max_relative = 2e-15, epsilon = 0.0);
    }
}

#[test]
fn differences_that_would_cancel() {
    let excesses = [
        (0.25, 1.8845961149780501),
        (11.5, -0.29499043017860904),
        (12.5, -0.3372605419167473),
        (1000000000000.0, -12.896572024759518),
    ];
    for (x, expected) in excesses {
        assert_relative_eq!(ln_gamma_excess(x), expected, max_relative = 3e-14);
    }
    let shortfalls = [
        (-0.5, 0.19314718055994531),
        (-0.0999, 0.005349410719097487),
        (1e-09, 4.999999996666667e-19),
        (0.0999, 0.004680733419066091),
        (3.0, 1.6137056388801094),
    ];
    for (x, expected) in shortfalls {
        assert_relative_eq!(ln_1p_shortfall(x), expected, max_relative = 1e-15, epsilon = 0.0);
    }
}

#[test]
fn helpers_survive_extremes() {
    assert_relative_eq!(log_sum_exp(&[1000.0, 1000.0, f64::NEG_INFINITY]), 1000.0 + 2_f64.ln());
    assert_eq!(log_sum_exp(&[]), f64::NEG_INFINITY);
    assert_eq!((softplus(800.0), sigmoid(-800.0)), (800.0, 0.0));
    assert_relative_eq!(log_det(&[4.0, 2.0, 2.0, 3.0]), 8_f64.ln());
    assert!(log_det(&[-1.0, 0.0, 0.0, -1.0]).is_nan());
}
