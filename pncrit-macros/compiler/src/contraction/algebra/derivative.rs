//! Symbolic derivatives. The product rule gives terms like any others, so the planner orders them, and
//! shares what they have in common with the formula itself.

use super::expand::{Expander, Terms, instantiate, multiply};
use super::simplify::merge;
use super::{Factor, Index, Limit, MAX_TERMS, Monomial, Rational};
use crate::contraction::symbols::{Kind, TensorId};

impl Expander<'_> {
    /// The derivative of terms by one entry of a tensor. `shift` is above every index id in use.
    pub(super) fn derivative(
        &mut self,
        terms: &[Monomial],
        by: &Factor,
        shift: &mut usize,
    ) -> Result<Terms, Limit> {
        let mut derivative = Vec::new();
        for term in terms {
            for (at, factor) in term.factors.iter().enumerate() {
                let jacobian = self.jacobian(factor.tensor, by.tensor)?;
                let mut rest = term.clone();
                rest.factors.remove(at);
                // An index that only this factor had is still summed over.
                let ones =
                    |&index: &Index| Factor { tensor: self.symbols.ones(index.size), indices: vec![index] };
                rest.factors.extend(factor.indices.iter().map(ones));
                derivative.extend(multiply(
                    &[rest],
                    &instantiate(&jacobian, &[&factor.indices[..], &by.indices].concat(), shift),
                )?);
                if derivative.len() > MAX_TERMS {
                    return Err(Limit::Terms);
                }
            }
        }
        Ok(derivative)
    }

    /// The terms of a derivative whose slots are those of `tensor`, and then those of `by`.
    fn jacobian(&mut self, tensor: TensorId, by: TensorId) -> Result<Terms, Limit> {
        if let Some(known) = self.jacobians.get(&[tensor, by]) {
            return Ok(known.clone());
        }
        let sizes = [&self.symbols[tensor].sizes[..], &self.symbols[by].sizes].concat();
        let slots = Factor::head(tensor, &sizes).indices;
        let (own, theirs) = slots.split_at(self.symbols[tensor].sizes.len());
        let (variable, mut shift) = (Factor { tensor: by, indices: theirs.to_vec() }, slots.len() + 2);
        let at = |tensor: TensorId, indices: &[Index]| Factor { tensor, indices: indices.to_vec() };
        // The chain rule: some factors times the derivative of another tensor.
        let mut chain = |expander: &mut Self, coefficient: Rational, factors: Vec<Factor>, inner: Factor| {
            let inner = expander.derivative(&[Monomial::of(vec![inner])], &variable, &mut shift)?;
            multiply(&[Monomial { coefficient, factors }], &inner)
        };
        let terms = match self.symbols[tensor].kind {
            _ if self.symbols[by].kind == Kind::Diagonal(tensor) => {
                vec![Monomial::of(theirs.iter().map(|&index| self.delta(own[0], index)).collect())]
            }
            Kind::Diagonal(entries) => {
                let delta = self.delta(own[0], own[1]);
                chain(self, Rational::ONE, vec![delta], at(entries, &own[..1]))?
            }
            _ if tensor == by => self.projection(by, own, theirs)?,
            Kind::Inverse(of) if own.len() == 1 => {
                chain(self, (-1).into(), vec![at(tensor, own); 2], at(of, own))?
            }
            Kind::Inverse(of) => {
                let [left, right] = [0, 1].map(|next| Index { id: slots.len() + next, ..own[0] });
                let factors = vec![at(tensor, &[own[0], left]), at(tensor, &[right, own[1]])];
                chain(self, (-1).into(), factors, at(of, &[left, right]))?
            }
            Kind::Power(of, exponent) => {
                let factors = self.raised(at(of, own), exponent - 1);
                chain(self, exponent, factors, at(of, own))?
            }
            Kind::Let { .. } | Kind::Bound | Kind::Computed => {
                let terms = instantiate(&self.merged(tensor)?, own, &mut shift);
                self.derivative(&terms, &variable, &mut shift)?
            }
            _ => Vec::new(),
        };
        let terms = merge(&mut self.symbols, terms, &sizes)?;
        self.jacobians.insert([tensor, by], terms.clone());
        Ok(terms)
    }

    /// A tensor's derivative by itself: the mean over its symmetry, so that a gradient has that symmetry too.
    fn projection(&mut self, tensor: TensorId, own: &[Index], theirs: &[Index]) -> Result<Terms, Limit> {
        let elements = self.symbols[tensor].symmetry.elements(own.len());
        if elements.len() > MAX_TERMS {
            return Err(Limit::Terms);
        }
        let term = |(images, sign): &(Vec<usize>, i64)| Monomial {
            coefficient: Rational::new(*sign, elements.len() as i64),
            factors: own
                .iter()
                .zip(images)
                .map(|(&index, &image)| self.delta(index, theirs[image]))
                .collect(),
        };
        Ok(elements.iter().map(term).collect())
    }

    fn delta(&mut self, a: Index, b: Index) -> Factor {
        Factor { tensor: self.symbols.delta(a.size), indices: vec![a, b] }
    }
}
