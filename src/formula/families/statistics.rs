//! A formula's terms as the statistics of a maximum entropy model.
//!
//! The sampler visits points that are not rows of the data, so each statistic is handed over as a
//! product of coordinates and of functions of one coordinate.

use std::collections::HashMap;

use crate::unnormalised::Polynomial;

use crate::formula::design::{Poly, curve};
use crate::formula::language::{Expr, FACTOR, Kind, Mistake, Operator, Terms};
use crate::formula::{Error, limits};

/// A column of the data.
pub struct Coordinate {
    /// Its name.
    pub name: String,
    /// Whether it has finitely many values.
    pub is_discrete: bool,
    /// Those values, if so.
    pub values: Vec<f64>,
    /// If it is text, the levels whose positions are its values.
    pub levels: Vec<String>,
}

/// The engine's indices of the coordinates and functions that a statistic multiplies.
type Product = Vec<usize>;

/// Adds the statistics of `terms` to a model on these `coordinates`, in the formula's order.
pub fn add_statistics(
    family: &mut Polynomial,
    terms: &Terms,
    coordinates: &[Coordinate],
) -> Result<(), Error> {
    let mut builder = Builder { family, coordinates };
    let mut variables = HashMap::new();
    for variable in terms.used_variables() {
        variables.insert(variable, builder.variable(&terms.variables[variable])?);
    }
    let mut statistics = Vec::new();
    for (at, term) in terms.terms.iter().enumerate() {
        let mut products = vec![Product::new()];
        for variable in term {
            let (columns, is_factor) = &variables[variable];
            let columns = &columns[usize::from(*is_factor && terms.has_margin(at, *variable))..];
            if statistics.len() + products.len() * columns.len() > limits::TERMS {
                let message = format!("the levels make more than {} statistics, the limit", limits::TERMS);
                return Err(Mistake::at(&terms.span, message).into());
            }
            products = columns
                .iter()
                .flat_map(|next| products.iter().map(move |so_far| [&so_far[..], next].concat()))
                .collect();
        }
        statistics.extend(products);
    }
    Ok(family.add_terms(statistics)?)
}

struct Builder<'a> {
    family: &'a mut Polynomial,
    coordinates: &'a [Coordinate],
}

impl Builder<'_> {
    /// The one coordinate that `expr` depends on.
    fn coordinate(&self, expr: &Expr) -> Result<usize, Mistake> {
        let names = expr.names();
        let is_only_one = |it: &Coordinate| !names.is_empty() && names.iter().all(|name| *name == it.name);
        let message = "a maxent statistic must be a product of functions of one column each";
        self.coordinates.iter().position(is_only_one).ok_or_else(|| Mistake::at(&expr.span, message))
    }

    /// A variable's columns, and whether they indicate the levels of a factor.
    fn variable(&mut self, expr: &Expr) -> Result<(Vec<Product>, bool), Error> {
        if let Some(Poly { argument, degree, .. }) = Poly::parse(expr)? {
            let product = self.product(argument)?;
            return Ok(((1..=degree).map(|power| product.repeat(power as usize)).collect(), false));
        }
        let declared = expr.argument_of(&FACTOR);
        let column = declared.unwrap_or(expr);
        if matches!(column.kind, Kind::Column(_)) {
            let at = self.coordinate(column)?;
            let Coordinate { values, levels, .. } = &self.coordinates[at];
            if declared.is_some() || !levels.is_empty() {
                if values.len() > limits::MAXENT_LEVELS {
                    let message = format!(
                        "{expr} has {} levels, and the limit is {}",
                        values.len(),
                        limits::MAXENT_LEVELS
                    );
                    return Err(Mistake::at(&expr.span, message).into());
                }
                let indicator = |&value: &f64| {
                    let level = levels.get(value as usize).cloned().unwrap_or_else(|| value.to_string());
                    Ok(vec![
                        self.family.feature(format!("{expr}{level}"), at, move |x| f64::from(x == value))?,
                    ])
                };
                return Ok((values.iter().map(indicator).collect::<Result<_, Error>>()?, values.len() > 1));
            }
        }
        Ok((vec![self.product(expr)?], false))
    }

    fn product(&mut self, expr: &Expr) -> Result<Product, Error> {
        let expr = expr.unwrapped();
        let varies = |part: &&Expr| !part.names().is_empty();
        match &expr.kind {
            Kind::Column(_) => return Ok(vec![self.coordinate(expr)?]),
            Kind::Power(base, exponent) if let Some(exponent) = exponent.as_whole_number(limits::DEGREE) => {
                let base = self.product(base)?;
                if base.len() * exponent as usize <= limits::DEGREE as usize {
                    return Ok(base.repeat(exponent as usize));
                }
            }
            Kind::Chain(_, rest)
                if rest.iter().all(|part| part.0 == Operator::Times)
                    && expr.children().iter().all(varies) =>
            {
                let parts = expr.children().into_iter().map(|part| self.product(part));
                return Ok(parts.collect::<Result<Vec<_>, _>>()?.concat());
            }
            _ => {}
        }
        let at = self.coordinate(expr)?;
        Ok(vec![self.family.feature(expr.to_string(), at, curve(expr, &self.coordinates[at].levels)?)?])
    }
}
