//! Several models of one table, on the rows that are complete for all of them.

use std::hash::BuildHasher;

use super::families::Measure;
use super::{Column, Error, Formula, Setting, Table};
use crate::Options;
use crate::report::Comparison;

/// Assesses `models` on the rows that are complete for all of them, and chooses as
/// [`compare`](crate::compare) does. The comparison's warnings begin with those about the rows.
///
/// # Errors
/// If a model fails, or two describe different responses, such as `y` and `log(y)`.
pub fn compare(models: &[Formula], table: &Table<'_>, options: &Options) -> Result<Comparison, Error> {
    let mut requests = Vec::new();
    for model in models {
        model.resolve(table)?.requests.into_iter().for_each(|request| request.add_to(&mut requests));
    }
    // The models keep the whole header, so that `.` means what it would alone.
    let models = Vec::from_iter(models.iter().map(|model| model.with_header_of(table)));
    let rows = table.select(requests.iter().map(|request| request.name.as_str()))?;
    let in_model =
        |model: &Formula, error| Error::InModel { model: model.to_string(), error: Box::new(error) };

    let mut first = None;
    for model in &models {
        let digests = model.with_job(&rows, |job| {
            let (columns, counts) = job.observed()?;
            let mut digests = Vec::from_iter(columns.iter().map(digest));
            digests.sort_unstable();
            Ok((digests, counts.map(|counts| digest(&Column::Numbers(counts)))))
        });
        let digests = digests.map_err(|error| in_model(model, error))?;
        // A Tobit model is of the response as its bounds censor it.
        let bounds = (model.family.measure() == Measure::Censored)
            .then_some((model.settings.lower, model.settings.upper));
        let digests = (digests, bounds);
        if *first.get_or_insert_with(|| digests.clone()) != digests {
            return Err(Error::DifferentResponses { first: models[0].to_string(), other: model.to_string() });
        }
    }

    let mut timed = models.iter().filter(|model| model.family.takes(Setting::Horizon));
    if let Some(first) = timed.next()
        && let Some(other) = timed.find(|other| other.settings.horizon != first.settings.horizon)
    {
        return Err(Error::Unsupported {
            family: other.family.name(),
            what: "horizon but that of the models beside it",
        });
    }

    let assess =
        |model: &Formula| crate::assess_with(model, &rows, options).map_err(|error| in_model(model, error));
    let mut reports = models.iter().map(assess).collect::<Result<Vec<_>, _>>()?;
    // The engine knows a category only by its code, and a probability does not depend on the coding.
    let is_discrete = |at: &usize| models[*at].family.measure() == Measure::Discrete;
    let shared = reports.get((0..models.len()).find(|at| !is_discrete(at)).unwrap_or(0));
    let shared = shared.and_then(|report| report.fingerprint);
    (0..models.len()).filter(is_discrete).for_each(|at| reports[at].fingerprint = shared);
    let mut comparison = crate::compare(reports)?;

    let first_with = |measure| models.iter().map(Formula::family).find(|it| it.measure() == measure);
    if let (Some(discrete), Some(continuous)) =
        (first_with(Measure::Discrete), first_with(Measure::Continuous))
    {
        comparison.warnings.push(format!(
            "The {discrete} family gives probabilities and the {continuous} family a density. They compare only \
             for whole numbers that spread over many values."
        ));
    }
    comparison.warnings.splice(0..0, rows.warnings);
    Ok(comparison)
}

/// A number that two columns share if they have the same value in every row, however it is coded.
fn digest(column: &Column<'_>) -> u64 {
    let hasher = foldhash::quality::FixedState::default();
    // Adding zero turns −0 into 0.
    let of_number = |number: f64| (number + 0.0).to_bits();
    let chain = |digest: u64, value: u64| hasher.hash_one((digest, value));
    match column {
        Column::Numbers(numbers) => numbers.iter().copied().map(of_number).fold(0, chain),
        Column::Levels(factor) => {
            // The codes 042 and 0042 are text, and not the number 42.
            let as_number =
                |level: &str| level.parse().ok().filter(|number: &f64| number.to_string() == level);
            let of_level =
                |level: &String| as_number(level).map_or_else(|| hasher.hash_one(level), of_number);
            let values: Vec<u64> = match factor.truths() {
                Some(truths) => truths.into_iter().map(of_number).collect(),
                None => factor.levels.iter().map(of_level).collect(),
            };
            factor.codes.iter().map(|&code| values[code as usize]).fold(0, chain)
        }
    }
}
