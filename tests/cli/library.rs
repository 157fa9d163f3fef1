//! `pncrit::formula` on tables in memory, which the command is built on.

use std::assert_matches;

use pncrit::Options;
use pncrit::formula::{
    Error, Factor, Family, Formula, Numbering, Place, Response, Table, TableError, compare,
};

use super::*;

fn assess(formula: &str, family: &str, table: &Table) -> Result<pncrit::Report, Error> {
    pncrit::assess(&Formula::new(formula, family)?, table)
}

#[test]
fn a_table_in_memory_gives_the_commands_answer() {
    let data = file("y,x,g,n", 60, |row, [x, e, ..]| {
        format!("{},{x},{},{}", (x + e).exp(), ["b", "a", "#N/A", "C", "a"][row % 5], row % 3)
    });
    let text = data.lines().skip(1).map(|line| line.split(',').nth(2).unwrap());
    let table = Table::new().numbers("y", column(&data, 0)).numbers("x", column(&data, 1)).text("g", text);
    let table = table.numbers("n", column(&data, 3));
    let model = Formula::new("y ~ .", "gamma").unwrap().frequency_weights("n");
    let found = serde_json::json!(
        pncrit::assess_with(&model, &table, &Options { seed: 1, ..Options::default() }).unwrap()
    );
    let expected = json(&data, &["check", "-", "y ~ .", "--family", "gamma", "--frequency-weights", "n"]);
    for field in ["model", "n", "c1", "c2", "rows_dropped", "parameters"] {
        assert_eq!(found[field], expected[field]);
    }
    assert!(Family::ALL.iter().all(|family| answer("", &["check", "--help"]).contains(family.summary())));
}

#[test]
fn levels_keep_the_callers_order() {
    let arm = Factor::new(["unused", "placebo", "drug"], &[1, 1, 2, 2, Factor::MISSING][..]);
    let table = Table::new().numbers("y", &[1.0, 3.0, 6.0, 8.0, 0.0][..]).factor("arm", arm);
    let report = assess("y ~ arm", "normal", &table).unwrap();
    assert_eq!((&*report.parameters[1].name, report.rows_dropped), ("armdrug", 1));
    approx::assert_relative_eq!(report.parameters[1].estimate, 5.0, max_relative = 1e-12);
}

#[test]
fn errors_are_typed_and_count_the_callers_rows() {
    let mut table =
        Table::new().numbers("y", &[f64::NAN, 1.0, 2.0, -4.0, 3.0][..]).numbers("short", &[1.0][..]);
    for formula in ["y ~ 1", "log(y) ~ 1"] {
        let error = assess(formula, "gamma", &table).unwrap_err();
        assert!(error.place() == Some(Place::Row(3)) && error.to_string().contains("in row 3"), "{error}");
    }
    assert_matches!(
        assess("y ~ short", "normal", &table),
        Err(Error::Table(TableError::Length { found: 1, .. }))
    );
    assert_matches!(assess("y ~ x", "normal", &table), Err(Error::Formula { mistake, .. }) if mistake.span == (4..5));
    assert_matches!(assess("y ~ 1", "gama", &table), Err(Error::UnknownFamily { advice, .. }) if advice.contains("gamma"));
    table.numbering = Numbering::rows_from(1);
    assert_eq!(assess("y ~ 1", "gamma", &table).unwrap_err().place(), Some(Place::Row(4)));

    let table =
        Table::new().numbers("y", &[1.0, f64::INFINITY][..]).factor("g", Factor::new(["a"], &[1, 0][..]));
    assert_eq!(assess("y ~ 1", "normal", &table).unwrap_err().place(), Some(Place::Row(1)));
    assert_eq!(assess("~ g", "multinomial", &table).unwrap_err().place(), Some(Place::Row(0)));
}

#[test]
fn complete_columns_are_not_copied() {
    let values = |seed: f64| Vec::from_fn(100_000, |row| (row as f64 * seed).sin());
    let (y, columns) = (values(0.5), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(values));
    let table = Table::new().numbers("y", &y[..]);
    let table = columns.iter().zip(1..).fold(table, |table, (x, at)| table.numbers(format!("x{at}"), &x[..]));
    let held = allocation_counter::measure(|| drop(assess("y ~ .", "normal", &table).unwrap())).bytes_max;
    assert!(held < 3 * 8 * 100_000, "{held}");
}

#[test]
fn models_are_compared_on_the_rows_that_all_of_them_have() {
    let (y, x) = ([1.0, 0.0, 4.0, 2.0, 3.0, 7.0], [0.5, f64::NAN, 2.0, 1.0, 3.0, 4.0]);
    let table = Table::new().numbers("y", &y[..]).numbers("x", &x[..]).text("note", ["", "", "", "", "", ""]);
    let models = ["y ~ 1", "y ~ . - note"].map(|formula| Formula::new(formula, "poisson").unwrap());
    let comparison = compare(&models, &table, &Options::default()).unwrap();
    assert!(comparison.models.iter().all(|report| (report.n, report.rows_dropped) == (5, 1)));
}

#[test]
fn a_response_may_have_two_columns_or_an_order() {
    let table = Table::new().numbers("t", &[5.0, 3.0, 9.0][..]).numbers("status", &[2.0, 1.0, 2.0][..]);
    let table = table.text("grade", ["low", "high", "mid"]).text("died", ["true", "false", "true"]);
    let response = |left: &str| Formula::new(&format!("{left} ~ 1"), "normal")?.response(&table);
    let survival = Response::Survival { time: vec![5.0, 3.0, 9.0].into(), event: vec![1.0, 0.0, 1.0].into() };
    for left in
        ["Surv(t, status)", "Surv(t, status - 1)", "Surv(event = died, time = t)", "Surv(t, grade != 'high')"]
    {
        assert_eq!(response(left).unwrap(), survival);
    }
    let trials =
        Response::Trials { successes: vec![2.0, 1.0, 2.0].into(), failures: vec![3.0, 2.0, 7.0].into() };
    assert_eq!(response("cbind(status, t - status)").unwrap(), trials);
    let ranked = Factor { is_ordered: true, ..Factor::new(["low", "mid", "high"], vec![0, 2, 1]) };
    assert_eq!(
        response("ordered(grade, levels = c('low', 'mid', 'high', 'top'))").unwrap(),
        Response::Categories(ranked)
    );
    for (left, cause) in [
        ("Surv(t, t)", "in row 0"),
        ("Surv(t, grade)", "an event is"),
        ("Surv(t, t, status)", "on the right"),
        ("cbind(t, status - t)", "whole count"),
        ("ordered(grade)", "no order"),
        ("ordered(grade, levels = c('low', 'high'))", "'mid'"),
    ] {
        let message = response(left).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
