//! What the functions and operators of a formula compute from one row's numbers.

use crate::formula::language::{Expr, Kind, Mistake, Operator};

/// A function of one number.
pub type Unary = fn(f64) -> f64;

/// A function of two numbers.
pub type Binary = fn(f64, f64) -> f64;

/// The functions of one number, by name.
pub const FUNCTIONS: [(&str, Unary); 15] = [
    ("log", f64::ln),
    ("log2", f64::log2),
    ("log10", f64::log10),
    ("log1p", f64::ln_1p),
    ("exp", f64::exp),
    ("expm1", f64::exp_m1),
    ("sqrt", f64::sqrt),
    ("square", |x| x * x),
    ("abs", f64::abs),
    ("absolute", f64::abs),
    ("floor", f64::floor),
    ("ceiling", f64::ceil),
    ("ceil", f64::ceil),
    ("sin", f64::sin),
    ("cos", f64::cos),
];

/// An expression whose value in a row follows from its operands' values there.
pub enum Arithmetic<'e> {
    Constant(f64),
    Map(Unary, &'e Expr),
    /// The first operand, and each later one with the function that takes it in.
    Fold(&'e Expr, Vec<(Binary, &'e Expr)>),
}

impl<'e> Arithmetic<'e> {
    /// Reads `expr`, if it is such an expression. Truth values are 0 and 1.
    pub fn of(expr: &'e Expr) -> Result<Option<Self>, Mistake> {
        let fold = |apply: Binary| {
            let operands = expr.children();
            Self::Fold(operands[0], operands[1..].iter().map(|&next| (apply, next)).collect())
        };
        Ok(Some(match &expr.kind {
            Kind::Number(number) => Self::Constant(*number),
            Kind::Truth(truth) => Self::Constant(f64::from(*truth)),
            Kind::Negative(inner) => Self::Map(|x| -x, inner),
            Kind::Not(inner) => Self::Map(|x| f64::from(x == 0.0), inner),
            Kind::Power(..) => fold(f64::powf),
            Kind::Chain(_, rest) if rest.len() > 1 && rest[0].0.is_comparison() => {
                return Err(Mistake::at(&expr.span, "compare two things at a time, and join them with '&'"));
            }
            Kind::Chain(first, rest) => {
                let steps = rest.iter().map(|(operator, next)| Ok((operation(*operator, expr)?, next)));
                Self::Fold(first, steps.collect::<Result<_, Mistake>>()?)
            }
            Kind::Call(name, arguments) => {
                // Python users write `np.log(x)`.
                let bare = name.trim_prefix("np.").trim_prefix("numpy.");
                match (bare, arguments.len(), FUNCTIONS.iter().find(|(other, _)| *other == bare)) {
                    ("log", 2, _) => {
                        let [_, base] = expr.arguments(["x", "base"])?;
                        let base = base.ok_or_else(|| Mistake::at(&expr.span, "write log(x, base)"))?;
                        Self::Fold(expr.first_argument("x")?, vec![(f64::log, base)])
                    }
                    (_, _, Some(&(_, apply))) => Self::Map(apply, expr.only_argument()?),
                    ("pmin" | "minimum" | "pmax" | "maximum" | "power", ..)
                        if arguments.len() < 2 || arguments.iter().any(|it| it.keyword.is_some()) =>
                    {
                        return Err(Mistake::at(&expr.span, format!("write {name}(x, y)")));
                    }
                    ("pmin" | "minimum", ..) => fold(f64::min),
                    ("pmax" | "maximum", ..) => fold(f64::max),
                    ("power", 2, _) => fold(f64::powf),
                    _ => return Ok(None),
                }
            }
            _ => return Ok(None),
        }))
    }
}

fn operation(operator: Operator, expr: &Expr) -> Result<Binary, Mistake> {
    Ok(match operator {
        Operator::Plus => |a, b| a + b,
        Operator::Minus => |a, b| a - b,
        Operator::Times => |a, b| a * b,
        Operator::Divide => |a, b| a / b,
        Operator::Modulo => modulo,
        Operator::Quotient => |a, b| ((a - modulo(a, b)) / b).round(),
        Operator::Equal => |a, b| f64::from(a == b),
        Operator::NotEqual => |a, b| f64::from(a != b),
        Operator::Less => |a, b| f64::from(a < b),
        Operator::LessOrEqual => |a, b| f64::from(a <= b),
        Operator::Greater => |a, b| f64::from(a > b),
        Operator::GreaterOrEqual => |a, b| f64::from(a >= b),
        Operator::And => |a, b| f64::from(a != 0.0 && b != 0.0),
        Operator::Or => |a, b| f64::from(a != 0.0 || b != 0.0),
        Operator::Within | Operator::Colon => {
            return Err(Mistake::at(
                &expr.span,
                format!("'{operator}' is not arithmetic; multiply with '*'"),
            ));
        }
    })
}

/// As in R, the remainder has the divisor's sign.
fn modulo(a: f64, b: f64) -> f64 {
    let remainder = a % b;
    if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) { remainder + b } else { remainder }
}

/// An expression in one column, for values that no row has.
pub type Curve = Box<dyn Fn(f64) -> f64 + Send + Sync>;

/// Compiles an expression in one column. If that is text, its value is a position in `levels`.
pub fn curve(expr: &Expr, levels: &[String]) -> Result<Curve, Mistake> {
    let expr = expr.unwrapped();
    match (&expr.kind, Arithmetic::of(expr)?) {
        (_, Some(Arithmetic::Constant(value))) => Ok(Box::new(move |_| value)),
        (_, Some(Arithmetic::Map(apply, inner))) => {
            let inner = curve(inner, levels)?;
            Ok(Box::new(move |x| apply(inner(x))))
        }
        (_, Some(Arithmetic::Fold(first, rest))) => {
            let rest = rest.into_iter().map(|(apply, next)| Ok((apply, curve(next, levels)?)));
            let (first, rest) = (curve(first, levels)?, rest.collect::<Result<Vec<_>, Mistake>>()?);
            Ok(Box::new(move |x| rest.iter().fold(first(x), |left, (apply, right)| apply(left, right(x)))))
        }
        (Kind::Column(_), _) => Ok(Box::new(|x| x)),
        (Kind::Text(text), _) if let Some(level) = levels.iter().position(|level| level == text) => {
            Ok(Box::new(move |_| level as f64))
        }
        _ => Err(Mistake::at(&expr.span, format!("{expr} cannot be used here"))),
    }
}

/// The value of an expression that reads no column.
pub fn constant(expr: &Expr) -> Result<f64, Mistake> {
    let value = if expr.names().is_empty() { curve(expr, &[])?(0.0) } else { f64::NAN };
    value.is_finite().then_some(value).ok_or_else(|| Mistake::at(&expr.span, "expected a number"))
}

/// The numbers in `c(...)`, or a single one.
pub fn constants(expr: &Expr) -> Result<Vec<f64>, Mistake> {
    expr.items().into_iter().map(constant).collect()
}
