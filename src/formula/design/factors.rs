//! The functions and tests of a formula that work on levels.

use super::Evaluator;
use super::arithmetic::constant;
use crate::formula::language::{Expr, Kind, Mistake, Operator};
use crate::formula::wording::{list, quoted};
use crate::formula::{Column, Factor};

impl<'a> Evaluator<'a> {
    /// The value of a call of `factor()`, `ordered()`, `relevel()` or `C()`.
    pub(super) fn declared_factor(self, call: &Expr, function: &str) -> Result<Factor<'a>, Mistake> {
        let column = call.first_argument("x")?;
        let (mut factor, is_numeric) = match self.value(column)? {
            Column::Numbers(numbers) => (Factor::from_numbers(&numbers), true),
            Column::Levels(factor) => (factor, false),
        };
        let (reference, levels) = match function {
            "relevel" => {
                let [_, reference] = call.arguments(["x", "ref"])?;
                (
                    Some(
                        reference
                            .ok_or_else(|| Mistake::at(&call.span, "write relevel(x, ref = \"level\")"))?,
                    ),
                    None,
                )
            }
            "C" => {
                let [_, contrast, levels] = call.arguments(["x", "contrast", "levels"])?;
                (contrast.map(treatment_reference).transpose()?, levels)
            }
            _ => (None, call.arguments(["x", "levels"])?[1]),
        };

        if let Some(levels) = levels {
            // A level that no row has would only add an empty column.
            let mut order = Vec::new();
            for item in levels.items() {
                order.extend(position(&factor, item)?.filter(|level| !order.contains(level)));
            }
            if let Some(other) = (0..factor.levels.len()).find(|level| !order.contains(level)) {
                return Err(self.mistake(column, factor.first_row(other), "`levels` lacks the value"));
            }
            factor.select_levels(&order);
        }
        if let Some(reference) = reference {
            let first = match reference.as_whole_number(factor.levels.len() as u32) {
                // To R's `relevel()` a number is a position, unless it is in quotes.
                Some(position) if function == "relevel" => position as usize - 1,
                _ => existing_level(&factor, column, reference)?,
            };
            let others = (0..factor.levels.len()).filter(|&level| level != first);
            factor.select_levels(&Vec::from_iter([first].into_iter().chain(others)));
            factor.is_ordered = false;
        }
        if function.ends_with("ordered") {
            if levels.is_none() && !is_numeric && !factor.is_ordered && factor.truths().is_none() {
                let levels = list(factor.levels.iter().map(|level| quoted(level)));
                let usage = format!("ordered({column}, levels = c(\"lowest\", ..., \"highest\"))");
                return Err(Mistake::at(
                    &call.span,
                    format!("text has no order of its own; rank {levels} with {usage}"),
                ));
            }
            factor.is_ordered = true;
        }
        Ok(factor)
    }

    /// 0 or 1 for each row, if `expr` is a test such as `g == "a"` or `g %in% c("a", "b")`.
    pub(super) fn has_level(self, expr: &Expr) -> Result<Option<Vec<u32>>, Mistake> {
        let Kind::Chain(left, rest) = &expr.kind else { return Ok(None) };
        let is_text = |side: &Expr| matches!(side.kind, Kind::Text(_));
        let (column, wanted) = match &rest[..] {
            [(Operator::Within, right)] => (&**left, right),
            [(Operator::Equal | Operator::NotEqual, right)] if is_text(right) => (&**left, right),
            [(Operator::Equal | Operator::NotEqual, right)] if is_text(left) => (right, &**left),
            _ => return Ok(None),
        };
        let (factor, is_negated) = (self.factor(column)?, rest[0].0 == Operator::NotEqual);
        let mut holds = vec![u32::from(is_negated); factor.levels.len()];
        for item in wanted.items() {
            holds[existing_level(&factor, column, item)?] = u32::from(!is_negated);
        }
        Ok(Some(factor.codes.iter().map(|&code| holds[code as usize]).collect()))
    }
}

/// The level in patsy's `Treatment("b")`.
fn treatment_reference(contrast: &Expr) -> Result<&Expr, Mistake> {
    match &contrast.kind {
        Kind::Call(function, _) if function == "Treatment" => contrast.first_argument("reference"),
        _ => Err(Mistake::at(&contrast.span, "the only contrast is Treatment(\"reference level\")")),
    }
}

/// The level that a constant names, if the factor has it.
fn position(factor: &Factor, item: &Expr) -> Result<Option<usize>, Mistake> {
    let text = match &item.kind {
        Kind::Text(text) => text.clone(),
        Kind::Truth(_) => item.to_string(),
        _ => constant(item)?.to_string(),
    };
    Ok(factor.levels.iter().position(|level| *level == text))
}

fn existing_level(factor: &Factor, column: &Expr, item: &Expr) -> Result<usize, Mistake> {
    position(factor, item)?.ok_or_else(|| {
        let levels = list(factor.levels.iter().map(|level| quoted(level)));
        Mistake::at(&item.span, format!("{column} has no such level, only {levels}"))
    })
}
