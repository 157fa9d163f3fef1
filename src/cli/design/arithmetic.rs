//! What the functions and operators of a formula compute.

use crate::cli::formula::{Expr, Kind, Mistake, Operator};

/// A function of one number.
pub type Unary = fn(f64) -> f64;

/// The numeric functions, by name.
pub const FUNCTIONS: [(&str, Unary); 9] = [
    ("log", f64::ln),
    ("log2", f64::log2),
    ("log10", f64::log10),
    ("log1p", f64::ln_1p),
    ("exp", f64::exp),
    ("sqrt", f64::sqrt),
    ("abs", f64::abs),
    ("sin", f64::sin),
    ("cos", f64::cos),
];

/// The numeric function of this name.
pub fn function(name: &str) -> Option<Unary> {
    FUNCTIONS.into_iter().find(|(other, _)| *other == name).map(|(_, function)| function)
}

/// What `operator` computes in `expr`. A comparison gives 0 or 1.
pub fn operation(operator: Operator, expr: &Expr) -> Result<fn(f64, f64) -> f64, Mistake> {
    Ok(match operator {
        Operator::Plus => |a, b| a + b,
        Operator::Minus => |a, b| a - b,
        Operator::Times => |a, b| a * b,
        Operator::Divide => |a, b| a / b,
        Operator::Equal => |a, b| f64::from(a == b),
        Operator::NotEqual => |a, b| f64::from(a != b),
        Operator::Less => |a, b| f64::from(a < b),
        Operator::LessOrEqual => |a, b| f64::from(a <= b),
        Operator::Greater => |a, b| f64::from(a > b),
        Operator::GreaterOrEqual => |a, b| f64::from(a >= b),
        Operator::Within | Operator::Colon => {
            return Err(Mistake::at(
                &expr.span,
                format!("'{operator}' is not arithmetic; multiply with '*'"),
            ));
        }
    })
}

/// An expression in one column, for values that no row has.
pub type Curve = Box<dyn Fn(f64) -> f64 + Send + Sync>;

/// Compiles an expression in one column. If that is text, its value is a position in `levels`.
pub fn curve(expr: &Expr, levels: &[String]) -> Result<Curve, Mistake> {
    let constant = |value: f64| -> Curve { Box::new(move |_| value) };
    let combine = |left: Curve, apply: fn(f64, f64) -> f64, right: &Expr| -> Result<Curve, Mistake> {
        let right = curve(right, levels)?;
        Ok(Box::new(move |x| apply(left(x), right(x))))
    };
    let position = |text: &str| levels.iter().position(|level| level == text);
    match &expr.kind {
        Kind::Column(_) => Ok(Box::new(|x| x)),
        Kind::Number(number) => Ok(constant(*number)),
        Kind::Truth(truth) => Ok(constant(f64::from(*truth))),
        Kind::Text(text) if let Some(level) = position(text) => Ok(constant(level as f64)),
        Kind::Brackets(inner) => curve(inner, levels),
        Kind::Negative(inner) => combine(constant(0.0), |a, b| a - b, inner),
        Kind::Power(base, exponent) => combine(curve(base, levels)?, f64::powf, exponent),
        Kind::Chain(first, rest) => rest.iter().try_fold(curve(first, levels)?, |left, (operator, right)| {
            combine(left, operation(*operator, expr)?, right)
        }),
        Kind::Call(name, arguments) => match (name.as_str(), &arguments[..], function(name)) {
            ("I", [only], _) => curve(&only.value, levels),
            ("log", [value, base], _) => combine(curve(&value.value, levels)?, f64::log, &base.value),
            (_, [only], Some(apply)) => {
                let inner = curve(&only.value, levels)?;
                Ok(Box::new(move |x| apply(inner(x))))
            }
            _ => Err(Mistake::at(&expr.span, format!("{name}() cannot be used here"))),
        },
        Kind::Text(_) | Kind::Dot => Err(Mistake::at(&expr.span, format!("{expr} cannot be used here"))),
    }
}
