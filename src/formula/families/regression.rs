//! The regression families: a response, and a model matrix for each linear predictor.

use std::borrow::Cow;

use super::{Job, Prepared, warning};
use crate::formula::design::{Response, model_matrix};
use crate::formula::language::Mistake;
use crate::formula::wording::{list, quoted};
use crate::formula::{Error, Factor};
use crate::likelihood::{
    Design, Likelihood, LikelihoodError, MAX_FIRST_ORDER_PARAMETERS, MAX_PARAMETERS, Regression,
};
use crate::{Model, Request, Then, kind};

/// The numbers that a fit holds for each row: its residual, its weight, its log-likelihood and the null model's start.
const HELD_PER_ROW: f64 = 4.0;

/// The fit's peak memory in multiples of p², and that of c2 in multiples of p³, as measured.
const HELD_MATRICES: f64 = 12.0;
const HELD_CUBES: f64 = 6.0;

type Boxed<'a> = Result<Box<dyn Prepared + 'a>, Error>;

impl<'a> Job<'a> {
    /// A regression whose response is one column of numbers.
    pub(super) fn of_numbers<const K: usize>(self, likelihood: impl Likelihood<K> + 'a) -> Boxed<'a> {
        self.regression(likelihood, self.evaluator.numbers(self.left_side()?)?, None)
    }

    /// A regression whose response has two levels, of which the later counts as 1.
    pub(super) fn of_two_levels<const K: usize>(self, likelihood: impl Likelihood<K> + 'a) -> Boxed<'a> {
        let expr = self.left_side()?;
        let factor = match self.response()? {
            Response::Categories(factor) if factor.truths().is_none() => factor,
            Response::Numbers(numbers) if numbers.iter().all(|&y| (y == 0.0) | (y == 1.0)) => {
                return self.regression(likelihood, numbers, None);
            }
            Response::Numbers(numbers)
                if let factor = Factor::from_numbers(&numbers)
                    && factor.levels.len() == 2 =>
            {
                factor
            }
            // The engine names the first value that is neither 0 nor 1.
            _ => return self.of_numbers(likelihood),
        };
        let note = match &factor.levels[..] {
            [zero, one] => Some(format!("In {expr}, {} counts as 1 and {} as 0.", quoted(one), quoted(zero))),
            [_] => None,
            levels => {
                let rarest = factor.counts().into_iter().zip(0..).min().map_or(0, |(_, level)| level);
                let levels = list(levels.iter().map(|level| quoted(level)));
                let message =
                    format!("the response must have two levels, but {expr} has {levels}; the rarest is");
                return Err(self.evaluator.mistake(expr, factor.first_row(rarest), &message).into());
            }
        };
        self.regression(likelihood, factor.codes.iter().map(|&code| f64::from(code)).collect(), note)
    }

    /// Any terms after `|` go to the likelihood's second predictor.
    fn regression<const K: usize>(
        self,
        likelihood: impl Likelihood<K> + 'a,
        response: Cow<'a, [f64]>,
        note: Option<String>,
    ) -> Boxed<'a> {
        let Self { formula, terms, evaluator, has_second_order, .. } = self;
        if let Some(second) = terms.second_part.as_ref().filter(|_| K == 1) {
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
        let designs = designs.collect::<Result<Vec<_>, _>>()?;

        let (rows, p) =
            (response.len(), designs.iter().map(Design::width).sum::<usize>() + K - designs.len());
        let cubes = if has_second_order { HELD_CUBES * p as f64 } else { 0.0 };
        let held = HELD_PER_ROW * rows as f64 + (HELD_MATRICES + cubes) * (p * p) as f64;
        self.admit(held, || format!("a fit of {p} parameters to {rows} rows"))?;
        let name = self.left_side()?.to_string().replace('`', "");
        Ok(Box::new(Data::<_, K> { job: self, likelihood, name, response, designs, offset, note }))
    }
}

/// What the engine's regression borrows.
struct Data<'a, L, const K: usize> {
    job: Job<'a>,
    likelihood: L,
    name: String,
    response: Cow<'a, [f64]>,
    designs: Vec<Design<'a>>,
    offset: Option<Cow<'a, [f64]>>,
    note: Option<String>,
}

impl<L: Likelihood<K>, const K: usize> Prepared for Data<'_, L, K> {
    fn estimate(&mut self, request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        let (request, then) = (&request.in_units(self.job.units()), &mut warning(self.note.as_slice(), then));
        Model::<_, kind::Regression<K>>::estimate(&self.likelihood, &self.regression(), request, then)
            .map_err(|error| self.with_example(error))
    }
}

impl<L, const K: usize> Data<'_, L, K> {
    fn regression(&self) -> Regression<'_> {
        let mut regression = Regression::new(&self.response, &self.designs[0]).named(&self.name);
        if let Some(design) = self.designs.get(1) {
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
        let variables = terms.terms.iter().filter(|term| culprits.contains(&terms.label(term))).flatten();
        let example = evaluator.describe(*first_row, variables.map(|&variable| &terms.variables[variable]));
        Error::Fit {
            message: format!("{cause}. The first such row is {example}"),
            place: Some(evaluator.table.numbering.of(*first_row)),
            cause: Box::new(cause),
        }
    }
}
