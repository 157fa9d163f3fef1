//! How each kind of regression reads what stands left of `~`.

use std::borrow::Cow;

use super::regression::{Boxed, Columns, Others};
use super::{Job, Setting};
use crate::formula::design::Response;
use crate::formula::language::Mistake;
use crate::formula::wording::{list, quoted};
use crate::formula::{Error, Factor};
use crate::likelihood::{
    Binary, Binomial, Categorical, Likelihood, Link, Logistic, MAX_PREDICTORS, Ordinal, Tobit,
};

impl<'a> Job<'a> {
    /// A regression whose response is one column of numbers.
    pub(super) fn of_numbers(self, likelihood: impl Likelihood + 'a) -> Boxed<'a> {
        self.regression(Box::new(likelihood), Columns::one(self.numbers()?), Others::Dispersion)
    }

    /// The same with extra zeros, which take the counts' terms unless they are given their own.
    pub(super) fn of_inflated_counts(self, likelihood: impl Likelihood + 'a) -> Boxed<'a> {
        self.regression(Box::new(likelihood), Columns::one(self.numbers()?), Others::Zeros)
    }

    /// Successes and failures, or a response with two levels, of which the later counts as 1.
    pub(super) fn of_trials(self) -> Boxed<'a> {
        let link = self.formula.family.link.unwrap_or_default();
        let columns = match self.response()? {
            Response::Trials { successes, failures } if !self.formula.settings.independent_trials => {
                let note = "Each row is one unit, however many trials it has, so n counts rows. The divergence is \
                            that of one trial.";
                let columns =
                    Columns { further: Some(failures), ..Columns::one(successes) }.noting(note.into());
                return self.regression(Box::new(Binomial { link }), columns, Others::None);
            }
            Response::Trials { successes, failures } => {
                let rows = successes.len();
                let weight = |row: usize| self.evaluator.weights.map_or(1.0, |weights| weights[row % rows]);
                let counts = successes.iter().chain(failures.iter()).enumerate();
                let trials = Some(counts.map(|(row, count)| count * weight(row)).collect());
                Columns { trials, ..Columns::one(Vec::from_fn(2 * rows, |row| f64::from(row < rows)).into()) }
                    .noting("Each trial is one unit, so n counts trials.".into())
            }
            response => self.two_levels(response)?,
        };
        let likelihood: Box<dyn Likelihood> =
            if link == Link::Logit { Box::new(Logistic) } else { Box::new(Binary { link }) };
        self.regression(likelihood, columns, Others::None)
    }

    fn two_levels(self, response: Response<'a>) -> Result<Columns<'a>, Error> {
        let expr = self.left_side()?;
        let factor = match response {
            Response::Categories(factor) if factor.truths().is_none() => factor,
            Response::Numbers(numbers) if numbers.iter().all(|&y| (y == 0.0) | (y == 1.0)) => {
                return Ok(Columns::one(numbers));
            }
            Response::Numbers(numbers)
                if let factor = Factor::from_numbers(&numbers)
                    && factor.levels.len() == 2 =>
            {
                factor
            }
            // The engine names the first value that is neither 0 nor 1.
            _ => return Ok(Columns::one(self.numbers()?)),
        };
        let columns = Columns::codes(&factor);
        match &factor.levels[..] {
            [zero, one] => Ok(columns.noting(format!(
                "In {expr}, {} counts as 1 and {} as 0.",
                quoted(one),
                quoted(zero)
            ))),
            [_] => Ok(columns),
            levels => {
                let rarest = factor.counts().into_iter().zip(0..).min().map_or(0, |(_, level)| level);
                let levels = list(levels.iter().map(|level| quoted(level)));
                let message = format!(
                    "the response must have two levels, unless the family is ordinal or categorical, but {expr} has \
                     {levels}; the rarest is"
                );
                Err(self.evaluator.mistake(expr, factor.first_row(rarest), &message).into())
            }
        }
    }

    /// Ranked levels: numbers, or text in a stated order.
    pub(super) fn of_ranks(self) -> Boxed<'a> {
        let (expr, factor) = (self.left_side()?, self.levels()?);
        let numbers: Option<Vec<f64>> = factor.levels.iter().map(|level| level.parse().ok()).collect();
        if !factor.is_ordered && !numbers.or(factor.truths()).is_some_and(|numbers| numbers.is_sorted()) {
            let levels = list(factor.levels.iter().map(|level| quoted(level)));
            let column = expr.function().and_then(|_| expr.first_argument("x").ok()).unwrap_or(expr);
            let usage = format!("ordered({column}, levels = c(\"lowest\", ..., \"highest\"))");
            let message = format!("text has no order of its own; rank {levels} with {usage}");
            return Err(Mistake::at(&expr.span, message).into());
        }
        if !self.terms.intercept {
            let message =
                "the ordinal family has thresholds in place of an intercept, and cannot do without them";
            return Err(Mistake::at(&self.terms.span, message).into());
        }
        let model = Ordinal::new(factor.levels.iter(), self.formula.family.link.unwrap_or_default());
        self.regression(Box::new(model), Columns::codes(&factor), Others::None)
    }

    /// Classes with no order.
    pub(super) fn of_classes(self) -> Boxed<'a> {
        if let Some(offset) = self.terms.offsets.first() {
            return Err(Mistake::at(&offset.span, "the categorical family takes no offset").into());
        }
        let factor = self.levels()?;
        self.regression(
            Box::new(Categorical::new(factor.levels.iter())),
            Columns::codes(&factor),
            Others::Classes,
        )
    }

    /// The response as a factor, without the levels whose rows all have weight 0.
    fn levels(self) -> Result<Factor<'a>, Error> {
        let expr = self.left_side()?;
        let mut factor = match self.response()? {
            Response::Categories(factor) => factor,
            _ => Factor::from_numbers(&self.numbers()?),
        };
        let mut is_used = vec![false; factor.levels.len()];
        self.counted_rows(factor.codes.len()).for_each(|row| is_used[factor.codes[row] as usize] = true);
        factor.select_levels(&Vec::from_iter((0..is_used.len()).filter(|&level| is_used[level])));
        if factor.levels.len() > MAX_PREDICTORS + 1 {
            let (family, count) = (self.formula.family, factor.levels.len());
            let message = format!(
                "{expr} has {count} levels, and the {family} family takes at most {}; merge some",
                MAX_PREDICTORS + 1
            );
            return Err(Mistake::at(&expr.span, message).into());
        }
        Ok(factor)
    }

    /// Times, which `Surv()` may censor. `model` is given the horizon.
    pub(super) fn of_times<L: Likelihood + 'a>(self, model: fn(Option<f64>) -> L) -> Boxed<'a> {
        let (expr, mut horizon) = (self.left_side()?, self.formula.settings.horizon);
        let mut columns = match self.response()? {
            Response::Survival { time, event } => {
                if self.counted_rows(time.len()).all(|row| event[row] == 0.0) {
                    return Err(Mistake::at(
                        &expr.span,
                        "every time is censored, so nothing can be estimated",
                    )
                    .into());
                }
                let longest =
                    self.counted_rows(time.len()).map(|row| time[row]).fold(f64::MIN_POSITIVE, f64::max);
                let columns = Columns { further: Some(event), ..Columns::one(time) };
                match *horizon.get_or_insert(longest) > longest {
                    true => columns.noting(format!(
                        "The horizon lies beyond the longest time, {longest}, where only the model speaks."
                    )),
                    false => columns,
                }
            }
            _ => {
                let time = self.numbers()?;
                Columns { further: Some(vec![1.0; time.len()].into()), ..Columns::one(time) }
            }
        };
        if let Some(horizon) = horizon {
            columns
                .notes
                .insert(0, format!("The divergence compares the times up to a horizon of {horizon}."));
        }
        self.regression(Box::new(model(horizon)), columns, Others::Dispersion)
    }

    /// Numbers that are censored at known bounds.
    pub(super) fn of_bounded_numbers(self) -> Boxed<'a> {
        let model = match (self.formula.settings.lower, self.formula.settings.upper) {
            (None, None) => Tobit::default(),
            (lower, upper) => {
                Tobit { lower: lower.unwrap_or(f64::NEG_INFINITY), upper: upper.unwrap_or(f64::INFINITY) }
            }
        };
        let (expr, y) = (self.left_side()?, self.numbers()?);
        let count =
            |is_met: &dyn Fn(f64) -> bool| self.counted_rows(y.len()).filter(|&row| is_met(y[row])).count();
        let mut notes = Vec::new();
        for (bound, side, sign) in [(model.lower, "below", -1.0), (model.upper, "above", 1.0)] {
            if bound.is_finite() {
                let (censored, beyond) =
                    (count(&|y| sign * y >= sign * bound), count(&|y| sign * y > sign * bound));
                let beyond = if beyond > 0 {
                    format!(", of which {beyond} had a value {side} it")
                } else {
                    String::new()
                };
                notes
                    .push(format!("{expr} is censored {side} at {bound} in {censored} of the rows{beyond}."));
            }
        }
        if model.lower < model.upper && count(&|y| model.lower < y && y < model.upper) == 0 {
            return Err(
                Mistake::at(&expr.span, "every value is censored, so nothing can be estimated").into()
            );
        }
        self.regression(Box::new(model), Columns { notes, ..Columns::one(y) }, Others::Dispersion)
    }

    /// One column of numbers. For a response of two, says which families take it.
    fn numbers(self) -> Result<Cow<'a, [f64]>, Mistake> {
        let expr = self.left_side()?;
        let setting = match expr.function() {
            Some("Surv") => Setting::Horizon,
            Some("cbind") => Setting::IndependentTrials,
            _ => return self.evaluator.numbers(expr),
        };
        let (family, takers) = (self.formula.family, setting.families());
        Err(Mistake::at(
            &expr.span,
            format!("the {family} family takes one column; for {expr}, use {takers}"),
        ))
    }

    /// The rows that have any weight.
    fn counted_rows(self, rows: usize) -> impl Iterator<Item = usize> {
        (0..rows).filter(move |&row| self.evaluator.weights.is_none_or(|weights| weights[row] > 0.0))
    }
}
