//! What the files of Stan, R's posterior package and ArviZ say about the draws in them.

use std::collections::HashMap;

use pncrit::formula::wording::{count, quoted};
use pncrit::formula::{Table, find_column};

use super::reader::{Aside, ReadError};

/// The column in which the posterior package keeps the logarithms of importance weights.
pub const LOG_WEIGHT: &str = ".log_weight";

/// The columns that only an approximation writes, with the methods that write each.
const APPROXIMATIONS: [(&str, &str); 3] = [
    ("log_g__", "variational or Laplace"),
    ("log_q__", "Laplace"),
    ("lp_approx__", "Pathfinder, variational or Laplace"),
];

/// The draws' spellings of the statistics `names`, and then of any weights.
pub fn columns(header: &[String], names: &[String]) -> Result<Vec<String>, ReadError> {
    let has = |name: &str| header.iter().any(|other| other == name);
    // Importance weights make up for the approximation.
    if let Some((column, method)) = APPROXIMATIONS.iter().find(|(column, _)| has(column) && !has(LOG_WEIGHT))
    {
        return Err(approximate(&format!("the column {column} marks {method} output")));
    }
    let [theirs, ours] = [header, names].map(|names| Vec::from_iter(names.iter().map(|name| dotted(name))));
    // A variable that is counted from 0 on one side only would match its neighbour.
    let from_zero = |names: &[String]| -> Vec<String> {
        let has_zero = |name: &&String| name.split('.').skip(1).any(|index| index == "0");
        names.iter().filter(has_zero).map(|name| variable(name)).collect()
    };
    let (their_zeros, our_zeros) = (from_zero(&theirs), from_zero(&ours));
    let mut columns = Vec::new();
    for (name, key) in names.iter().zip(&ours) {
        let in_draws = their_zeros.contains(&variable(key));
        if in_draws != our_zeros.contains(&variable(key))
            && theirs.iter().any(|it| variable(it) == variable(key))
        {
            let [zero, one] = if in_draws { ["draws", "data"] } else { ["data", "draws"] };
            return Err(ReadError::Layout(format!(
                "{} is counted from 0 in the {zero}, as in ArviZ, but not in the {one}; number the columns alike",
                quoted(&variable(key))
            )));
        }
        let at = find_column(header, name).or_else(|error| find_column(&theirs, key).or(Err(error)))?;
        columns.push(header[at].clone());
    }
    columns.extend(has(LOG_WEIGHT).then(|| LOG_WEIGHT.to_owned()));
    Ok(columns)
}

/// `x[1,2]`, which R turns into `x.1.2.`, as CmdStan writes it: `x.1.2`.
fn dotted(name: &str) -> String {
    let parts = name.split(['[', ']', ',', '.']).map(str::trim).filter(|part| !part.is_empty());
    Vec::from_iter(parts).join(".")
}

/// A dotted name without its indices.
fn variable(name: &str) -> String {
    Vec::from_iter(name.split('.').take_while(|part| part.parse::<usize>().is_err())).join(".").to_lowercase()
}

fn approximate(sign: &str) -> ReadError {
    ReadError::Layout(format!(
        "{sign}, which only approximates the model; give draws from the method `sample`"
    ))
}

/// The complete rows that are draws from the model. CmdStan states its settings in comments above
/// each chain's header, and may save its warm-up between that header and a later comment.
pub fn after_warm_up((mut table, asides): (Table<'static>, Vec<Aside>)) -> Result<Table<'static>, ReadError> {
    let mut settings = HashMap::new();
    // For each chain: its first row, the rows of warm-up that it should have, and where they ended.
    let mut chains: Vec<(usize, usize, Option<usize>)> = Vec::new();
    for Aside { rows_above, comment, .. } in &asides {
        let number = |key: &str| settings.get(key).and_then(|value: &&str| value.parse::<usize>().ok());
        match comment.as_deref().map(|text| text.trim_start_matches(['#', ' '])) {
            None => {
                let is_saved = matches!(settings.get("save_warmup"), Some(&("1" | "true")))
                    && settings.get("algorithm") != Some(&"fixed_param");
                let steps = number("num_warmup").or(number("warmup")).filter(|_| is_saved).unwrap_or(0);
                chains.push((*rows_above, steps.div_ceil(number("thin").unwrap_or(1).max(1)), None));
            }
            Some(text) if text.starts_with("Adaptation terminated") => {
                chains.last_mut().into_iter().for_each(|chain| chain.2 = Some(*rows_above));
            }
            Some(text) if let Some((key, value)) = text.split_once('=') => {
                let value = value.split_whitespace().next().unwrap_or_default();
                if matches!(
                    value,
                    "variational" | "pathfinder" | "laplace" | "optimize" | "meanfield" | "fullrank"
                ) && matches!(key.trim(), "method" | "algorithm")
                    && table.column(LOG_WEIGHT).is_none()
                {
                    return Err(approximate(&format!("this is the output of `{value}`")));
                }
                settings.insert(key.trim(), value);
            }
            Some(_) => {}
        }
    }
    let mut kept = vec![true; table.rows()];
    for (at, &(start, expected, adapted)) in chains.iter().enumerate() {
        let end = chains.get(at + 1).map_or(kept.len(), |next| next.0).min(kept.len());
        let sampling = adapted.unwrap_or(start.saturating_add(expected));
        if sampling >= end && sampling > start {
            return Err(ReadError::Layout(
                "the run stopped during warm-up, so it has no draws from the model".into(),
            ));
        }
        kept[start.min(end)..sampling.min(end)].fill(false);
    }
    if kept.contains(&false) {
        table.retain(&kept);
        table.warnings.push(format!("Left out {} of warm-up.", count(kept.len() - table.rows(), "row")));
    }
    Ok(table.complete()?)
}
