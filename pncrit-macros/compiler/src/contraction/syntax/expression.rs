//! Right-hand sides.

use num_traits::CheckedMul;
use proc_macro2::Span;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitFloat, LitInt, Result, Token, token};

use super::{Subscript, names, square_list};
use crate::contraction::algebra::Rational;

/// Larger exponents overflow for every base but those nearest to 1.
const MAX_EXPONENT: i64 = 1 << 20;

pub struct Sum(pub Vec<Product>);

pub struct Product(pub Vec<Atom>);

pub enum Atom {
    Number(Rational),
    Tensor {
        name: Ident,
        indices: Vec<Subscript>,
    },
    /// Entry by entry. A divisor has the exponent −1.
    Power(Box<Atom>, Rational),
    /// `P(..)` or `S(..)`: the rest of the product, summed over the ways to deal the indices to these hands.
    Permute {
        name: Ident,
        hands: Vec<Vec<Ident>>,
    },
    Derivative {
        of: Sum,
        by: Ident,
        indices: Vec<Subscript>,
    },
    Bracket(Sum),
    Reduction {
        mean: bool,
        indices: Vec<Ident>,
        body: Sum,
    },
    /// The sum over the rows of a group.
    Within {
        row: Ident,
        group: Ident,
        body: Sum,
    },
}

impl Parse for Sum {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut terms = Vec::new();
        loop {
            let mut atoms = Vec::new();
            if input.parse::<Option<Token![+]>>()?.is_none() && !input.peek(Token![-]) && !terms.is_empty() {
                break;
            }
            loop {
                while input.parse::<Option<Token![-]>>()?.is_some() {
                    atoms.push(Atom::Number(Rational::from(-1)));
                }
                atoms.push(power(input)?);
                while let Some(slash) = input.parse::<Option<Token![/]>>()? {
                    atoms.push(match power(input)? {
                        Atom::Number(divisor) if divisor == Rational::ZERO => {
                            return Err(Error::new_spanned(slash, "this divides by zero"));
                        }
                        Atom::Number(divisor) => Atom::Number(divisor.recip()),
                        Atom::Power(base, exponent) => Atom::Power(base, -exponent),
                        divisor => Atom::Power(Box::new(divisor), (-1).into()),
                    });
                }
                if input.parse::<Option<Token![*]>>()?.is_none() {
                    break;
                }
            }
            terms.push(Product(atoms));
        }
        if input.is_empty() || input.peek(Token![;]) || input.peek(Token![,]) {
            return Ok(Self(terms));
        }
        Err(input.error("expected `*`, `+`, `-` or `;`: write every product with `*`"))
    }
}

/// An atom, perhaps with an exponent: `^2`, `^-1`, `^0.5` or `^(-3/2)`.
fn power(input: ParseStream) -> Result<Atom> {
    let base = input.parse()?;
    let Some(caret) = input.parse::<Option<Token![^]>>()? else { return Ok(base) };
    let sign = if input.parse::<Option<Token![-]>>()?.is_some() { -1 } else { 1 };
    let is_modest = |exponent: &Rational| {
        exponent.numer().unsigned_abs().max(exponent.denom().unsigned_abs()) <= MAX_EXPONENT as u64
    };
    match input.parse::<Atom>()?.constant().filter(is_modest) {
        Some(exponent) => Ok(Atom::Power(Box::new(base), exponent * sign)),
        None => Err(Error::new_spanned(
            caret,
            "an exponent is a small number or fraction, as in `^2` or `^(-1/2)`",
        )),
    }
}

impl Atom {
    fn constant(&self) -> Option<Rational> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Bracket(Sum(terms)) if terms.len() == 1 => terms[0]
                .0
                .iter()
                .try_fold(Rational::ONE, |product, atom| product.checked_mul(&atom.constant()?)),
            _ => None,
        }
    }
}

impl Parse for Atom {
    fn parse(input: ParseStream) -> Result<Self> {
        if input.peek(LitInt) {
            let literal: LitInt = input.parse()?;
            return decimal(literal.base10_digits(), literal.suffix(), literal.span());
        }
        if input.peek(LitFloat) {
            let literal: LitFloat = input.parse()?;
            return decimal(literal.base10_digits(), literal.suffix(), literal.span());
        }
        let inner;
        if input.peek(token::Paren) {
            syn::parenthesized!(inner in input);
            return inner.parse().map(Self::Bracket);
        }
        let name: Ident =
            input.parse().map_err(|_| input.error("expected a tensor, a number or a bracket"))?;
        if !input.peek(token::Paren) {
            return Ok(Self::Tensor { name, indices: square_list(input)? });
        }
        syn::parenthesized!(inner in input);
        match name.to_string().as_str() {
            "sum" | "mean" => reduction(&name, &inner),
            "derivative" => {
                let (of, _, by) = (inner.parse()?, inner.parse::<Token![,]>()?, inner.parse()?);
                Ok(Self::Derivative { of, by, indices: square_list(&inner)? })
            }
            "P" | "S" => {
                let mut hands: Vec<Vec<Ident>> =
                    inner.parse_terminated(names, Token![/])?.into_iter().collect();
                if let [all] = &hands[..] {
                    hands = all.iter().map(|index| vec![index.clone()]).collect();
                }
                Ok(Self::Permute { name, hands })
            }
            _ => {
                let functions = "`sum`, `mean`, `derivative`, `P` and `S`";
                Err(Error::new(
                    name.span(),
                    format!("the functions are {functions}; index a tensor as `{name}[i, j]`"),
                ))
            }
        }
    }
}

fn reduction(name: &Ident, inner: ParseStream) -> Result<Atom> {
    if name == "sum" && inner.peek2(Token![in]) {
        let (row, _, group) = (inner.parse()?, inner.parse::<Token![in]>()?, inner.parse()?);
        inner.parse::<Token![,]>()?;
        return Ok(Atom::Within { row, group, body: inner.parse()? });
    }
    let mut indices = Vec::new();
    while inner.peek(Ident) && inner.peek2(Token![,]) {
        indices.push(inner.parse()?);
        inner.parse::<Token![,]>()?;
    }
    if indices.is_empty() {
        return Err(Error::new(name.span(), format!("name the index first: `{name}(i, ...)`")));
    }
    Ok(Atom::Reduction { mean: name == "mean", indices, body: inner.parse()? })
}

/// A literal as the exact fraction that it spells.
fn decimal(digits: &str, suffix: &str, span: Span) -> Result<Atom> {
    if !suffix.is_empty() {
        return Err(Error::new(span, "a coefficient has no suffix; write a product with `*`"));
    }
    let exact = || {
        let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent = exponent.parse::<i32>().ok()?.checked_sub(i32::try_from(fraction.len()).ok()?)?;
        let value: i64 = format!("{whole}{fraction}").parse().ok()?;
        let power = 10_i64.checked_pow(exponent.unsigned_abs())?;
        Some(if exponent < 0 { Rational::new(value, power) } else { value.checked_mul(power)?.into() })
    };
    exact().map(Atom::Number).ok_or_else(|| {
        Error::new(span, "this number does not fit a 64-bit fraction; pass it as a scalar tensor")
    })
}
