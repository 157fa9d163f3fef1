//! The model matrix of a regression, with the columns, names and order that R gives it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::centring::{Signature, centre};
use super::variable::{Monomial, product};
use super::{Evaluator, Variable, Variables};
use crate::cli::formula::{Mistake, Terms};
use crate::cli::limits::Memory;
use crate::cli::table::Factor;

/// The columns of one term that share a numeric part.
pub struct Block<'a> {
    /// The term's name.
    pub term: String,
    /// The columns' names.
    pub names: Vec<String>,
    /// The numeric part, if the term has one.
    pub values: Option<Cow<'a, [f64]>>,
    /// If the term has factors, the one column in which each row is not zero, if there is one.
    pub codes: Option<Vec<u32>>,
    /// The name of the level that has no column, in a term of one factor.
    pub reference: Option<String>,
    /// How many times more rounding error the values carry than their size suggests.
    pub rounding: f64,
}

/// The columns of a linear predictor.
pub struct ModelMatrix<'a> {
    /// Whether a column of ones comes first.
    pub intercept: bool,
    /// The other columns.
    pub blocks: Vec<Block<'a>>,
    /// If variables were centred, each column in terms of those that the formula names.
    pub expansions: Option<Vec<Vec<f64>>>,
}

/// How a factor enters a term.
struct Coding<'v> {
    variable: usize,
    factor: &'v Factor,
    /// 1 if the first level is the reference and has no column, otherwise 0.
    first_level: usize,
}

/// A block before its numbers are computed.
struct Plan<'v> {
    term: String,
    names: Vec<String>,
    powers: Monomial,
    codings: Vec<Coding<'v>>,
}

/// One column of a term: its name's parts, and what it is.
type Choice = (Vec<String>, Signature);

impl<'a> ModelMatrix<'a> {
    /// The code of a row that is zero in every column of a block.
    pub const NONE: u32 = u32::MAX;

    /// Builds the matrix, if it has at most `most_columns` and fits in `memory`.
    pub fn new(
        terms: &Terms,
        evaluator: Evaluator<'a>,
        most_columns: usize,
        memory: Memory,
    ) -> Result<Self, Mistake> {
        let rows = evaluator.table.rows;
        let admit = |columns: usize| {
            let job = || format!("a model of {rows} rows and {columns} columns");
            let held = (evaluator.table.columns.len() + columns) as f64 * rows as f64;
            memory.admit(held, job).map_err(|over| Mistake::at(&terms.span, over))
        };
        admit(terms.used_variables().iter().map(|&at| Variables::least_width(&terms.variables[at])).sum())?;
        let variables = Variables::new(terms, evaluator)?;
        let coded = code_factors(terms, &variables);
        check_size(terms, &variables, &coded, evaluator, most_columns)?;

        let mut signatures = Vec::from_iter(terms.intercept.then(Signature::default));
        let mut plans = Vec::new();
        for term in &coded {
            plan_term(terms, &variables, term, &mut plans, &mut signatures);
        }
        // The fit keeps an orthogonalised copy.
        admit(2 * plans.len())?;

        let level_counts = variables.by_position.iter().filter_map(|(&position, variable)| match variable {
            Variable::Categorical(factor) => Some((position, factor.levels.len())),
            Variable::Numeric(_) => None,
        });
        let centring = centre(&signatures, &variables.bases, &level_counts.collect());
        let block = |Plan { term, names, powers, codings }| {
            let values = multiply(&powers, &variables.bases, &centring.centres);
            if let Some(row) =
                values.iter().flat_map(|values| values.iter()).position(|value| !value.is_finite())
            {
                let line = evaluator.table.lines.of(row);
                return Err(Mistake::at(&terms.span, format!("{term} overflows on line {line}")));
            }
            let reference = match &codings[..] {
                [Coding { factor, first_level: 1, .. }] => Some(format!("{term}{}", factor.levels[0])),
                _ => None,
            };
            let rounding = powers.keys().map(|&base| centring.rounding[base]).fold(1.0, f64::max);
            Ok(Block {
                rounding,
                codes: (!codings.is_empty()).then(|| cross(&codings, rows)),
                term,
                names,
                values,
                reference,
            })
        };
        let blocks = plans.into_iter().map(block).collect::<Result<_, _>>()?;
        Ok(Self { intercept: terms.intercept, blocks, expansions: centring.expansions })
    }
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
    let rows = evaluator.table.rows;
    for (&position, variable) in &variables.by_position {
        let expr = &terms.variables[position];
        if let Variable::Categorical(factor) = variable
            && factor.levels.len() == rows
            && rows > 1
            && evaluator.weights.is_none()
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

fn plan_term<'v>(
    terms: &Terms,
    variables: &'v Variables,
    term: &CodedTerm,
    plans: &mut Vec<Plan<'v>>,
    signatures: &mut Vec<Signature>,
) {
    let codings = || {
        let coding = |(&variable, &first_level): (&usize, &usize)| match &variables.by_position[&variable] {
            Variable::Categorical(factor) => Some(Coding { variable, factor, first_level }),
            Variable::Numeric(_) => None,
        };
        term.iter().filter_map(coding).collect::<Vec<_>>()
    };
    // Factors are crossed first, so that the columns which share a numeric part are neighbours.
    let mut choices: Vec<Choice> = vec![(vec![String::new(); term.len()], Signature::default())];
    let slot = |variable: usize| term.range(..variable).count();
    for Coding { variable, factor, first_level } in codings() {
        choices = crossed(&choices, first_level..factor.levels.len(), |(name, signature), level| {
            name[slot(variable)] = format!("{}{}", terms.variables[variable], factor.levels[level]);
            signature.levels.insert(variable, level);
        });
    }
    let per_block = choices.len();
    for &variable in term.keys() {
        if let Variable::Numeric(columns) = &variables.by_position[&variable] {
            choices = crossed(&choices, 0..columns.len(), |(name, signature), at| {
                name[slot(variable)].clone_from(&columns[at].0);
                signature.powers = product(std::mem::take(&mut signature.powers), &columns[at].1);
            });
        }
    }
    plans.extend(choices.chunks(per_block).map(|block| Plan {
        term: terms.label(&Vec::from_iter(term.keys().copied())),
        names: block.iter().map(|(name, _)| name.join(":")).collect(),
        powers: block[0].1.powers.clone(),
        codings: codings(),
    }));
    signatures.extend(choices.into_iter().map(|(_, signature)| signature));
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
        for (code, level) in codes.iter_mut().zip(&factor.codes) {
            *code = match level.checked_sub(*first_level as u32) {
                Some(column) if *code != ModelMatrix::NONE => *code + stride * column,
                _ => ModelMatrix::NONE,
            };
        }
        stride *= (factor.levels.len() - first_level) as u32;
    }
    codes
}

/// A monomial's values. A plain column of the table is not copied.
fn multiply<'a>(powers: &Monomial, bases: &[Cow<'a, [f64]>], centres: &[f64]) -> Option<Cow<'a, [f64]>> {
    let (&first, &exponent) = powers.first_key_value()?;
    if powers.len() == 1 && exponent == 1 && centres[first] == 0.0 {
        return Some(bases[first].clone());
    }
    let mut values = vec![1.0; bases[first].len()];
    for (&base, &exponent) in powers {
        let factors = bases[base].iter().map(|value| (value - centres[base]).powi(exponent as i32));
        values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    }
    Some(values.into())
}
