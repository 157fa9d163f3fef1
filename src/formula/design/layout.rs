//! The model matrix of a regression, with the columns, names and order that R gives it.

use std::collections::BTreeMap;

use crate::likelihood::{Design, Indicators, Product};

use super::variable::{Monomial, product};
use super::{Evaluator, Variable, Variables};
use crate::formula::language::{Mistake, Terms};
use crate::formula::{Error, Factor, Memory};

/// How a factor enters a term.
struct Coding<'v> {
    variable: usize,
    factor: &'v Factor<'v>,
    /// 1 if the first level is the reference and has no column, otherwise 0.
    first_level: usize,
}

/// One column of a term: its name's parts, its numeric part, and the level of each factor.
type Choice = (Vec<String>, Monomial, BTreeMap<usize, usize>);

/// The columns of a linear predictor, if there are at most `most_columns` and they fit in `memory`.
pub fn model_matrix<'a>(
    terms: &Terms,
    evaluator: Evaluator<'a>,
    most_columns: usize,
    memory: Memory,
) -> Result<Design<'a>, Error> {
    let rows = evaluator.table.rows();
    let admit = |columns: usize| {
        let held = evaluator.table.size() + columns as f64 * rows as f64;
        memory.admit(held, || format!("a model of {rows} rows and {columns} columns"))
    };
    admit(terms.used().map(Variables::least_width).sum())?;
    let variables = Variables::new(terms, evaluator)?;
    let coded = code_factors(terms, &variables);
    check_size(terms, &variables, &coded, evaluator, most_columns)?;

    // Each numeric part is computed once, and the fit may keep an orthogonalised copy.
    admit(2 * coded.iter().map(|term| numeric_parts(&variables, term)).sum::<usize>())?;
    let products = coded.iter().flat_map(|term| products(terms, &variables, term, rows)).collect();
    let level_counts = variables.by_position.iter().filter_map(|(&position, variable)| match variable {
        Variable::Categorical(factor) => Some((position, factor.levels.len())),
        Variable::Numeric(_) => None,
    });
    Ok(Design::of_products(rows, terms.intercept, &variables.bases, &level_counts.collect(), products)?)
}

/// A term's variables, each with the first level that gets a column if it is a factor.
type CodedTerm = BTreeMap<usize, usize>;

/// As in R, terms go in order of degree, and without an intercept the first factor keeps every level.
fn code_factors(terms: &Terms, variables: &Variables) -> Vec<CodedTerm> {
    let mut order: Vec<usize> = (0..terms.terms.len()).collect();
    order.sort_by_key(|&at| terms.terms[at].len());
    let mut lacks_constant = !terms.intercept;
    let code = |at: usize| {
        let first_level = |&variable: &usize| {
            let Variable::Categorical(factor) = &variables.by_position[&variable] else {
                return (variable, 0);
            };
            let has_reference = !std::mem::take(&mut lacks_constant) && terms.has_margin(at, variable);
            // A factor with one level keeps its constant column, so that the fit can name it.
            (variable, usize::from(has_reference && factor.levels.len() > 1))
        };
        terms.terms[at].iter().map(first_level).collect()
    };
    order.into_iter().map(code).collect()
}

/// Refuses an identifier used as a factor, and more columns than `most`.
fn check_size(
    terms: &Terms,
    variables: &Variables,
    coded: &[CodedTerm],
    evaluator: Evaluator,
    most: usize,
) -> Result<(), Mistake> {
    let rows = evaluator.table.rows();
    for (&position, variable) in &variables.by_position {
        let expr = &terms.variables[position];
        if let Variable::Categorical(factor) = variable
            && factor.levels.len() == rows
            && rows > 1
            && evaluator.weights.is_none()
            // A row of trials is many observations, as a weighted one is.
            && terms.response.as_ref().is_none_or(|response| response.function() != Some("cbind"))
        {
            let message =
                format!("{expr} has {rows} levels in {rows} rows, like an identifier; leave it out");
            return Err(Mistake::at(&expr.span, message));
        }
    }
    let width = |term: &CodedTerm| -> f64 {
        let widths = term.iter().map(|(position, first_level)| match &variables.by_position[position] {
            Variable::Numeric(columns) => columns.len(),
            Variable::Categorical(factor) => factor.levels.len() - first_level,
        });
        widths.map(|width| width as f64).product()
    };
    let total = f64::from(terms.intercept) + coded.iter().map(width).sum::<f64>();
    if total <= most as f64 {
        return Ok(());
    }
    let mut message = format!("the model has {total} columns, and the limit is {most}");
    if let Some(widest) = coded.iter().find(|term| 2.0 * width(term) > total) {
        let label = terms.label(&Vec::from_iter(widest.keys().copied()));
        message += &format!("; the levels of {label} account for {}", width(widest));
    }
    Err(Mistake::at(&terms.span, message))
}

fn numeric_parts(variables: &Variables, term: &CodedTerm) -> usize {
    let parts = term.keys().map(|position| match &variables.by_position[position] {
        Variable::Numeric(columns) => columns.len(),
        Variable::Categorical(_) => 1,
    });
    parts.product()
}

/// A term's columns, grouped by their numeric part.
fn products(terms: &Terms, variables: &Variables, term: &CodedTerm, rows: usize) -> Vec<Product<'static>> {
    let coding = |(&variable, &first_level): (&usize, &usize)| match &variables.by_position[&variable] {
        Variable::Categorical(factor) => Some(Coding { variable, factor, first_level }),
        Variable::Numeric(_) => None,
    };
    let codings: Vec<Coding> = term.iter().filter_map(coding).collect();
    // Factors are crossed first, so that the columns which share a numeric part are neighbours.
    let mut choices: Vec<Choice> = vec![(vec![String::new(); term.len()], Monomial::new(), BTreeMap::new())];
    let slot = |variable: usize| term.range(..variable).count();
    for &Coding { variable, factor, first_level } in &codings {
        choices = crossed(&choices, first_level..factor.levels.len(), |(name, _, levels), level| {
            name[slot(variable)] = format!("{}{}", terms.variables[variable], factor.levels[level]);
            levels.insert(variable, level);
        });
    }
    let per_part = choices.len();
    for &variable in term.keys() {
        if let Variable::Numeric(columns) = &variables.by_position[&variable] {
            choices = crossed(&choices, 0..columns.len(), |(name, powers, _), at| {
                name[slot(variable)].clone_from(&columns[at].0);
                *powers = product(std::mem::take(powers), &columns[at].1);
            });
        }
    }
    let label = terms.label(&Vec::from_iter(term.keys().copied()));
    let reference = match &codings[..] {
        [Coding { factor, first_level: 1, .. }] => Some(format!("{label}{}", factor.levels[0])),
        _ => None,
    };
    let product = |part: &[Choice]| Product {
        term: label.clone(),
        powers: part[0].1.clone(),
        columns: part.iter().map(|(name, _, levels)| (name.join(":"), levels.clone())).collect(),
        codes: (!codings.is_empty()).then(|| cross(&codings, rows).into()),
        reference: reference.clone(),
    };
    choices.chunks(per_part).map(product).collect()
}

/// Every earlier choice with each of a variable's `options`, the earlier ones varying fastest.
fn crossed(
    choices: &[Choice],
    options: std::ops::Range<usize>,
    apply: impl Fn(&mut Choice, usize),
) -> Vec<Choice> {
    let pairs = options.flat_map(|option| choices.iter().cloned().map(move |choice| (choice, option)));
    let applied = pairs.map(|(mut choice, option)| {
        apply(&mut choice, option);
        choice
    });
    applied.collect()
}

/// For each row, the column of its combination of levels.
fn cross(codings: &[Coding], rows: usize) -> Vec<u32> {
    let (mut codes, mut stride) = (vec![0; rows], 1);
    for Coding { factor, first_level, .. } in codings {
        for (code, level) in codes.iter_mut().zip(factor.codes.iter()) {
            *code = match level.checked_sub(*first_level as u32) {
                Some(column) if *code != Indicators::NONE => *code + stride * column,
                _ => Indicators::NONE,
            };
        }
        stride *= (factor.levels.len() - first_level) as u32;
    }
    codes
}
