//! Right-hand sides once their names are resolved.

use std::collections::BTreeSet;

use crate::contraction::algebra::{Factor, Index, Rational};

/// An expression whose sums over indices are all explicit.
#[derive(Clone, Debug)]
pub enum Expr {
    Number(Rational),
    Tensor(Factor),
    Sum(Vec<Expr>),
    Product(Vec<Expr>),
    Over(Vec<Index>, Box<Expr>),
    Power(Box<Expr>, Rational),
    /// Of an expression, by an entry of a declared tensor.
    Derivative(Box<Expr>, Factor),
}

impl Expr {
    /// Calls `f` on this expression and all inside it. The tensor of a derivative counts as one.
    pub fn visit(&self, f: &mut impl FnMut(&Self)) {
        f(self);
        match self {
            Self::Sum(children) | Self::Product(children) => children.iter().for_each(|child| child.visit(f)),
            Self::Over(_, body) | Self::Power(body, _) => body.visit(f),
            Self::Derivative(of, by) => {
                of.visit(f);
                f(&Self::Tensor(by.clone()));
            }
            Self::Number(_) | Self::Tensor(_) => {}
        }
    }

    /// The indices that are summed outside this expression, if at all.
    pub fn open_indices(&self) -> Vec<Index> {
        let (mut used, mut summed) = (BTreeSet::<Index>::new(), BTreeSet::<Index>::new());
        self.visit(&mut |expr| match expr {
            Self::Tensor(factor) => used.extend(&factor.indices),
            Self::Over(indices, _) => summed.extend(indices),
            _ => {}
        });
        used.difference(&summed).copied().collect()
    }

    pub(super) fn rename(&self, f: &impl Fn(Index) -> Index) -> Self {
        let all = |children: &[Self]| children.iter().map(|child| child.rename(f)).collect();
        match self {
            Self::Number(number) => Self::Number(*number),
            Self::Tensor(factor) => Self::Tensor(factor.rename(f)),
            Self::Sum(terms) => Self::Sum(all(terms)),
            Self::Product(factors) => Self::Product(all(factors)),
            Self::Over(indices, body) => {
                Self::Over(indices.iter().copied().map(f).collect(), Box::new(body.rename(f)))
            }
            Self::Power(base, exponent) => Self::Power(Box::new(base.rename(f)), *exponent),
            Self::Derivative(of, by) => Self::Derivative(Box::new(of.rename(f)), by.rename(f)),
        }
    }
}
