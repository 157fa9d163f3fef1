//! The calls that turn one variable into several columns: polynomials and splines.

use super::Evaluator;
use super::arithmetic::constants;
use super::splines::{BSplines, Ranks, b_spline, natural, restricted};
use crate::formula::language::{Expr, Kind, Mistake};
use crate::formula::limits;

/// The names of these functions.
pub const BASES: [&str; 4] = ["poly", "ns", "bs", "rcs"];

/// Columns, each with what its name adds to the call's.
type Suffixed = Vec<(String, Vec<f64>)>;

fn whole(given: Option<&Expr>, name: &str, largest: u32) -> Result<Option<usize>, Mistake> {
    let read = |expr: &Expr| {
        let mistake =
            || Mistake::at(&expr.span, format!("{name} must be a whole number from 1 to {largest}"));
        expr.as_whole_number(largest).map(|number| number as usize).ok_or_else(mistake)
    };
    given.map(read).transpose()
}

fn flag(given: Option<&Expr>) -> Result<bool, Mistake> {
    match given {
        None => Ok(false),
        Some(Expr { kind: Kind::Truth(truth), .. }) => Ok(*truth),
        Some(other) => Err(Mistake::at(&other.span, "expected TRUE or FALSE")),
    }
}

/// As in R, columns are numbered unless there is only one.
pub fn numbered<T>(columns: Vec<T>) -> Vec<(String, T)> {
    let is_single = columns.len() == 1;
    let suffix = |number: usize| if is_single { String::new() } else { number.to_string() };
    (1..).map(suffix).zip(columns).collect()
}

/// A call of `poly()`.
#[derive(Clone, Copy)]
pub struct Poly<'e> {
    /// What is raised to powers.
    pub argument: &'e Expr,
    /// The highest power.
    pub degree: u32,
    /// Whether the columns are the plain powers.
    pub is_raw: bool,
}

impl<'e> Poly<'e> {
    /// Reads `expr`, if it is such a call.
    pub fn parse(expr: &'e Expr) -> Result<Option<Self>, Mistake> {
        if expr.function() != Some("poly") {
            return Ok(None);
        }
        let [_, degree, raw] = expr.arguments(["x", "degree", "raw"])?;
        let degree = whole(degree, "the degree", limits::DEGREE)?.unwrap_or(1) as u32;
        Ok(Some(Self { argument: expr.first_argument("x")?, degree, is_raw: flag(raw)? }))
    }
}

/// A call of `ns()`, `bs()` or `rcs()`.
pub struct Spline<'e> {
    call: &'e Expr,
    argument: &'e Expr,
    shape: Shape,
    knots: Knots,
    boundary: Option<[f64; 2]>,
    has_intercept: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Natural,
    Polynomial { degree: usize },
    Restricted,
}

enum Knots {
    Count(usize),
    Given(Vec<f64>),
}

impl<'e> Spline<'e> {
    /// Reads `expr`, if it is such a call.
    pub fn parse(call: &'e Expr) -> Result<Option<Self>, Mistake> {
        let (shape, [df, knots, intercept, boundary]) = match call.function() {
            Some("ns") => {
                let [_, rest @ ..] = call.arguments(["x", "df", "knots", "intercept", "Boundary.knots"])?;
                (Shape::Natural, rest)
            }
            Some("bs") => {
                let [_, df, knots, degree, intercept, boundary] =
                    call.arguments(["x", "df", "knots", "degree", "intercept", "Boundary.knots"])?;
                let degree = whole(degree, "the degree", limits::DEGREE)?.unwrap_or(3);
                (Shape::Polynomial { degree }, [df, knots, intercept, boundary])
            }
            // Its one setting is the knots or their number.
            Some("rcs") => match call.arguments(["x", "parms"])?[1] {
                Some(list) if list.items().len() > 1 => (Shape::Restricted, [None, Some(list), None, None]),
                count => (Shape::Restricted, [count, None, None, None]),
            },
            _ => return Ok(None),
        };
        let boundary = boundary.map(|expr| match constants(expr)?[..] {
            [a, b] if a != b => Ok([a.min(b), a.max(b)]),
            _ => Err(Mistake::at(&expr.span, "the boundary needs two different knots")),
        });
        let mut spline = Self {
            call,
            argument: call.first_argument("x")?,
            shape,
            knots: Knots::Count(if shape == Shape::Restricted { 5 } else { 0 }),
            boundary: boundary.transpose()?,
            has_intercept: flag(intercept)?,
        };
        let least = if shape == Shape::Restricted { 3 } else { spline.width() };
        match (knots, whole(df, "this", limits::KNOTS)?) {
            (Some(list), _) if list.items().len() > limits::KNOTS as usize => {
                return Err(Mistake::at(&list.span, format!("the limit is {} knots", limits::KNOTS)));
            }
            (Some(list), _) => spline.knots = Knots::Given(constants(list)?),
            (_, Some(df)) if df < least => {
                return Err(Mistake::at(&call.span, format!("this spline needs {least} or more, not {df}")));
            }
            (_, Some(df)) => {
                spline.knots = Knots::Count(if shape == Shape::Restricted { df } else { df - least })
            }
            (None, None) => {}
        }
        Ok(Some(spline))
    }

    /// The number of its columns, unless ties merge some knots.
    pub fn width(&self) -> usize {
        let knots = match &self.knots {
            Knots::Count(count) => *count,
            Knots::Given(knots) => knots.len(),
        };
        match self.shape {
            Shape::Natural => knots + 1 + usize::from(self.has_intercept),
            Shape::Polynomial { degree } => knots + degree + usize::from(self.has_intercept),
            Shape::Restricted => knots - 1,
        }
    }

    /// Its columns.
    pub fn columns(&self, evaluator: Evaluator) -> Result<Suffixed, Mistake> {
        let Self { call, argument, shape, has_intercept, .. } = *self;
        let x = evaluator.numbers(argument)?;
        let ranks = Ranks::new(x.iter().enumerate().map(|(row, &x)| (x, evaluator.weight(row))));
        let too_tied = || {
            Mistake::at(
                &call.span,
                format!("{argument} has too few distinct values for these knots; give others"),
            )
        };
        let boundary = self.boundary.or(ranks.range()).ok_or_else(too_tied)?;
        let mut knots = match &self.knots {
            Knots::Given(knots) => knots.clone(),
            Knots::Count(count) if shape == Shape::Restricted => ranks.restricted_knots(*count),
            Knots::Count(count) => ranks.interior_knots(*count, boundary),
        };
        knots.sort_unstable_by(f64::total_cmp);

        if shape == Shape::Restricted {
            knots.dedup();
            (knots.len() >= 3 && knots.iter().all(|knot| knot.is_finite())).ok_or_else(too_tied)?;
            let suffixes = (0..).map(|primes| format!("{argument}{}", "'".repeat(primes)));
            return Ok(suffixes.zip(restricted(&x, &knots)).collect());
        }
        let [low, high] = boundary;
        if !knots.iter().all(|&knot| low < knot && knot < high) {
            return Err(match self.knots {
                Knots::Given(_) => {
                    Mistake::at(&call.span, format!("the knots must lie between {low} and {high}"))
                }
                Knots::Count(_) => too_tied(),
            });
        }
        Ok(numbered(match shape {
            Shape::Polynomial { degree } => {
                b_spline(&x, &BSplines::new(&knots, boundary, degree), has_intercept)
            }
            _ => natural(&x, &knots, boundary, has_intercept),
        }))
    }
}

/// The columns of R's `poly()`, or `None` if `x` has too few distinct values. Each is x times the
/// last, made orthogonal to all before it, so no high power is ever formed.
pub fn orthonormal_polynomials(x: &[f64], degree: usize) -> Option<Vec<Vec<f64>>> {
    let mut distinct = Vec::new();
    for value in x {
        if distinct.len() <= degree && !distinct.contains(value) {
            distinct.push(*value);
        }
    }
    if distinct.len() <= degree {
        return None;
    }
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let centre = x.iter().sum::<f64>() / x.len() as f64;
    let scale = x.iter().fold(0.0, |widest: f64, value| widest.max((value - centre).abs()));
    let mut columns = vec![vec![(x.len() as f64).sqrt().recip(); x.len()]];
    for last in 0..degree {
        let mut next: Vec<f64> =
            x.iter().zip(&columns[last]).map(|(x, q)| (x - centre) / scale * q).collect();
        // A second sweep removes what rounding leaves after the first.
        for column in columns.iter().chain(&columns) {
            let overlap = dot(&next, column);
            next.iter_mut().zip(column).for_each(|(value, q)| *value -= overlap * q);
        }
        let length = dot(&next, &next).sqrt();
        next.iter_mut().for_each(|value| *value /= length);
        columns.push(next);
    }
    Some(columns.split_off(1))
}
