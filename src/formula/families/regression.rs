//! The regression families: a response, and a model matrix for each linear predictor.

use std::borrow::Cow;

use super::{Job, Prepared, Setting, warning};
use crate::formula::design::model_matrix;
use crate::formula::language::{Expr, Mistake, Terms};
use crate::formula::{Column, Error, Factor};
use crate::likelihood::{
    Design, Likelihood, LikelihoodError, MAX_FIRST_ORDER_PARAMETERS, MAX_PARAMETERS, Regression,
};
use crate::{Estimate, Model, Request, Then, UnitsError, kind};

/// The numbers that a fit holds for each row: its residual, its weight, its log-likelihood and the null model's start.
const HELD_PER_ROW: f64 = 4.0;

/// The fit's peak memory in multiples of p², and that of c2 in multiples of p³, as measured.
const HELD_MATRICES: f64 = 12.0;
const HELD_CUBES: f64 = 6.0;

pub(super) type Boxed<'a> = Result<Box<dyn Prepared + 'a>, Error>;

/// A response as the engine takes it.
pub(super) struct Columns<'a> {
    pub first: Cow<'a, [f64]>,
    pub further: Option<Cow<'a, [f64]>>,
    /// If every row stands twice, for its successes and then for its failures, their numbers.
    pub trials: Option<Vec<f64>>,
    /// What the reader should know of how it was taken.
    pub notes: Vec<String>,
}

impl<'a> Columns<'a> {
    pub fn one(first: Cow<'a, [f64]>) -> Self {
        Self { first, further: None, trials: None, notes: Vec::new() }
    }

    pub fn codes(factor: &Factor<'_>) -> Self {
        Self::one(factor.codes.iter().map(|&code| f64::from(code)).collect())
    }

    pub fn noting(mut self, note: String) -> Self {
        self.notes.push(note);
        self
    }
}

/// What the predictors after the first are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Others {
    /// Nothing that terms can model.
    None,
    /// A dispersion, if there is any. It is constant unless there are terms after `|`.
    Dispersion,
    /// Extra zeros, which take the terms after `|`, or else the first predictor's.
    Zeros,
    /// Further classes, which all take the first predictor's terms.
    Classes,
}

impl<'a> Job<'a> {
    pub(super) fn regression(
        self,
        likelihood: Box<dyn Likelihood + 'a>,
        response: Columns<'a>,
        others: Others,
    ) -> Boxed<'a> {
        let (Self { formula, terms, evaluator, has_second_order, .. }, k) =
            (self, likelihood.predictor_count());
        let takes_second_part = k > 1 && matches!(others, Others::Dispersion | Others::Zeros);
        if let Some(second) = terms.second_part.as_ref().filter(|_| !takes_second_part) {
            let message =
                format!("the {} family has no dispersion for terms after '|' to model", formula.family);
            return Err(Mistake::at(&second.span, message).into());
        }
        let mut offset: Option<Cow<[f64]>> = None;
        for expr in &terms.offsets {
            let values = evaluator.numbers(expr)?;
            offset = Some(match offset {
                None => values,
                Some(total) => total.iter().zip(values.iter()).map(|(total, value)| total + value).collect(),
            });
        }
        let most = if has_second_order { MAX_PARAMETERS } else { MAX_FIRST_ORDER_PARAMETERS };
        let designs = terms.parts().map(|part| model_matrix(part, evaluator, most, formula.memory));
        let designs = designs.collect::<Result<Vec<_>, _>>();
        let mut designs = designs.map_err(|error| self.nested_factor().unwrap_or(error))?;
        if response.trials.is_some() {
            designs = designs.into_iter().map(Design::stacked_twice).collect();
            offset = offset.map(|offset| offset.repeat(2).into());
        }

        let width = |predictor: usize| match (designs.get(predictor), others) {
            (Some(design), _) => design.width(),
            (None, Others::Zeros) if predictor == 1 => designs[0].width(),
            (None, Others::Classes) => designs[0].width(),
            _ => 1,
        };
        let (rows, p) = (response.first.len(), (0..k).map(width).sum::<usize>());
        if p > most {
            return Err(crate::Error::TooLarge {
                what: "the number of parameters",
                size: p as u64,
                limit: most as u64,
            }
            .into());
        }
        let units = evaluator.weights.map_or(rows as f64, |weights| weights.iter().sum());
        if response.further.is_some() && formula.family.takes(Setting::IndependentTrials) && units <= p as f64
        {
            let message = format!(
                "each row is one unit, and {units} are too few for {p} parameters. If every trial is independent of \
                 the others, as in a dose table, say so with --independent-trials"
            );
            return Err(Mistake::at(&self.left_side()?.span, message).into());
        }
        let cubes = if has_second_order { HELD_CUBES * p as f64 } else { 0.0 };
        let held = HELD_PER_ROW * rows as f64 + (HELD_MATRICES + cubes) * (p * p) as f64;
        self.admit(held, || format!("a fit of {p} parameters to {rows} rows"))?;
        let name = self.left_side()?.to_string().replace('`', "");
        Ok(Box::new(Data { job: self, likelihood, name, response, designs, others, offset }))
    }

    /// A factor that is too wide to reach the engine is often the clusters themselves, which is the cause to name.
    fn nested_factor(self) -> Option<Error> {
        let clusters = self.unit_columns.clusters.as_deref()?;
        let is_nested = |expr: &&Expr| {
            let Ok(Column::Levels(factor)) = self.evaluator.value(expr) else { return false };
            let mut first: Vec<Option<u32>> = vec![None; factor.levels.len()];
            factor
                .codes
                .iter()
                .zip(clusters)
                .all(|(&level, &id)| *first[level as usize].get_or_insert(id) == id)
        };
        let term = self.terms.used().find(is_nested)?.to_string();
        Some(crate::Error::Units(UnitsError::NestedFactor { term }).into())
    }
}

/// What the engine's regression borrows.
struct Data<'a> {
    job: Job<'a>,
    likelihood: Box<dyn Likelihood + 'a>,
    name: String,
    response: Columns<'a>,
    designs: Vec<Design<'a>>,
    others: Others,
    offset: Option<Cow<'a, [f64]>>,
}

impl Prepared for Data<'_> {
    fn estimate(&mut self, request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        let (table, trials) = (self.job.evaluator.table, self.response.trials.as_deref());
        let twice = (0..table.rows()).chain(0..table.rows());
        let of_trials = trials.map(|trials| self.job.unit_columns.of_rows(twice, Some(trials.into())));
        let units = of_trials.as_ref().unwrap_or(self.job.unit_columns).units();
        let rows = trials.map(|_| self.job.present_rows());
        // Rows that stand twice are still on one line.
        let locate = |row: usize| table.numbering.of(row % table.rows()).to_string();
        let mut then = warning(&self.response.notes, then);
        let then: Then<'_> = &mut |estimate| {
            let mut estimate: Estimate<'_> = estimate;
            estimate.locate = Some(&locate);
            estimate.rows = rows;
            then(estimate)
        };
        Model::<_, kind::Regression>::estimate(
            &*self.likelihood,
            &self.regression(),
            &request.in_units(units),
            then,
        )
        .map_err(|error| self.with_example(error))
    }
}

impl<'a> Data<'a> {
    fn regression(&self) -> Regression<'_> {
        let mut regression = Regression::new(&self.response.first, &self.designs[0]).named(&self.name);
        if let Some(column) = &self.response.further {
            regression = regression.response_column(column);
        }
        if let Some(design) =
            self.designs.get(1).or(self.designs.first().filter(|_| self.others == Others::Zeros))
        {
            regression = regression.predictor(1, design);
        }
        if let Some(offset) = &self.offset {
            regression = regression.offset(offset);
        }
        regression
    }

    /// Shows one of the rows that are separated, since no single level need describe them.
    fn with_example(&self, cause: crate::Error) -> Error {
        let crate::Error::Likelihood(LikelihoodError::Separation {
            terms: culprits,
            first_row,
            is_complete: false,
            ..
        }) = &cause
        else {
            return cause.into();
        };
        let Job { terms, evaluator, .. } = self.job;
        let first_row = first_row % evaluator.table.rows();
        let of_part = |part: &'a Terms| {
            let variables = part.terms.iter().filter(|term| culprits.contains(&part.label(term))).flatten();
            Vec::from_iter(variables.map(|&variable| &part.variables[variable]))
        };
        let variables = terms.parts().map(of_part).find(|variables| !variables.is_empty());
        let example = evaluator.describe(first_row, variables.unwrap_or_default());
        Error::Fit {
            message: format!("{cause}. The first such row is {example}"),
            place: Some(evaluator.table.numbering.of(first_row)),
            cause: Box::new(cause),
        }
    }
}
