//! Multiplies out brackets and substitutes definitions.

use std::collections::BTreeMap;

use num_traits::CheckedMul;

use super::simplify::{invariant, merge};
use super::{Factor, Index, Limit, MAX_FACTORS, MAX_TERMS, Monomial, Rational};
use crate::contraction::check::{Expr, Formula};
use crate::contraction::symbols::{Kind, MAX_ORDER, SizeId, Symbols, TensorId};
use crate::contraction::symmetry::{Symmetry, swapping};

pub(super) type Terms = Vec<Monomial>;

/// Whole powers up to this are products, whose factors the planner can treat one by one.
const MAX_MULTIPLIED_POWER: i64 = 4;

pub struct Expander<'a> {
    formula: &'a Formula,
    pub symbols: Symbols,
    /// Whether a `let` that adds contractions to an input is computed first.
    pub keeps_dressed: bool,
    /// Each definition multiplied out, with the tensors that a binding defines left as they are.
    expanded: BTreeMap<TensorId, Terms>,
    /// The sums that are computed before they are multiplied.
    kept_sums: Vec<TensorId>,
    /// The derivative of one tensor by another.
    pub(super) jacobians: BTreeMap<[TensorId; 2], Terms>,
}

impl<'a> Expander<'a> {
    pub fn new(formula: &'a Formula) -> Self {
        Self {
            formula,
            symbols: formula.symbols.clone(),
            keeps_dressed: false,
            expanded: BTreeMap::new(),
            kept_sums: Vec::new(),
            jacobians: BTreeMap::new(),
        }
    }

    /// The terms of a defined tensor, as written.
    pub fn written(&mut self, tensor: TensorId) -> Result<Terms, Limit> {
        if let Some(known) = self.expanded.get(&tensor) {
            return Ok(known.clone());
        }
        let slots = Factor::head(tensor, &self.symbols[tensor].sizes).indices;
        let mut terms = Vec::new();
        for piece in &self.formula.definitions[&tensor].pieces {
            terms.extend(self.expr(&piece.body)?.iter().map(|term| term.with_slots(&slots)));
        }
        if matches!(self.symbols[tensor].kind, Kind::Let { inline: false })
            && self.symbols[tensor].symmetry == Symmetry::default()
            && self.computes_first(&terms, &slots, true)
        {
            let sizes = self.symbols[tensor].sizes.clone();
            terms = merge(&mut self.symbols, terms, &sizes)?;
            self.symbols[tensor].symmetry = self.symmetry_of(&terms, &sizes);
        }
        self.expanded.insert(tensor, terms.clone());
        Ok(terms)
    }

    pub fn merged(&mut self, tensor: TensorId) -> Result<Terms, Limit> {
        let (terms, sizes) = (self.written(tensor)?, self.symbols[tensor].sizes.clone());
        merge(&mut self.symbols, terms, &sizes)
    }

    /// The merged terms of a tensor, with the definitions that `chosen` picks substituted.
    pub fn substituted(
        &mut self,
        tensor: TensorId,
        chosen: &impl Fn(TensorId, Kind) -> bool,
    ) -> Result<Terms, Limit> {
        let sizes = self.symbols[tensor].sizes.clone();
        let mut terms = self.merged(tensor)?;
        while terms
            .iter()
            .flat_map(|term| &term.factors)
            .any(|factor| chosen(factor.tensor, self.symbols[factor.tensor].kind))
        {
            let mut next = Vec::new();
            for term in &terms {
                let mut shift = sizes.len() + term.indices().len();
                let mut product = vec![Monomial { coefficient: term.coefficient, factors: Vec::new() }];
                for factor in &term.factors {
                    let mut choices = vec![Monomial::of(vec![factor.clone()])];
                    if chosen(factor.tensor, self.symbols[factor.tensor].kind) {
                        choices = instantiate(&self.merged(factor.tensor)?, &factor.indices, &mut shift);
                    }
                    product = multiply(&product, &choices)?;
                }
                next.extend(product);
                if next.len() > MAX_TERMS {
                    return Err(Limit::Terms);
                }
            }
            terms = merge(&mut self.symbols, next, &sizes)?;
        }
        Ok(terms)
    }

    fn expr(&mut self, expr: &Expr) -> Result<Terms, Limit> {
        let mut top = 0;
        expr.visit(&mut |part| {
            if let Expr::Tensor(factor) = part {
                top = factor.indices.iter().fold(top, |top, index| top.max(index.id + 1));
            }
        });
        self.part(expr, false, &mut top.max(MAX_ORDER))
    }

    /// `shift` is above every index id in use, so that a substituted dummy captures nothing.
    fn part(&mut self, expr: &Expr, multiplied: bool, shift: &mut usize) -> Result<Terms, Limit> {
        match expr {
            Expr::Number(coefficient) => {
                Ok(vec![Monomial { coefficient: *coefficient, factors: Vec::new() }])
            }
            Expr::Tensor(factor) => {
                if let Kind::Let { inline } = self.symbols[factor.tensor].kind {
                    let terms = self.written(factor.tensor)?;
                    let slots = Factor::head(factor.tensor, &self.symbols[factor.tensor].sizes).indices;
                    if inline || !self.computes_first(&terms, &slots, true) {
                        return Ok(instantiate(&terms, &factor.indices, shift));
                    }
                }
                Ok(vec![Monomial::of(vec![factor.clone()])])
            }
            Expr::Sum(parts) => {
                let mut terms = Vec::new();
                for part in parts {
                    terms.extend(self.part(part, multiplied && parts.len() == 1, shift)?);
                    if terms.len() > MAX_TERMS {
                        return Err(Limit::Terms);
                    }
                }
                let open = expr.open_indices();
                if multiplied && parts.len() > 1 && self.computes_first(&terms, &open, false) {
                    return Ok(vec![Monomial::of(vec![self.keep_sum(&terms, open, true)?])]);
                }
                Ok(terms)
            }
            Expr::Product(parts) => {
                let multiplied =
                    multiplied || parts.iter().filter(|part| !matches!(part, Expr::Number(_))).count() > 1;
                let mut sums = parts.iter().map(|part| self.part(part, multiplied, shift)).collect::<Result<
                    Vec<_>,
                    _,
                >>(
                )?;
                // A product of sums would multiply their terms, and square any cancellation in them.
                if sums.iter().filter(|terms| terms.len() > 1).count() > 1 {
                    for (part, terms) in parts.iter().zip(&mut sums).filter(|(_, terms)| terms.len() > 1) {
                        let open = part.open_indices();
                        *terms = match part {
                            _ if !self.is_compact(terms, &open) => continue,
                            Expr::Tensor(named)
                                if self.symbols[named.tensor].kind == (Kind::Let { inline: true }) =>
                            {
                                continue;
                            }
                            Expr::Tensor(named) => vec![Monomial::of(vec![named.clone()])],
                            _ => vec![Monomial::of(vec![self.keep_sum(terms, open, true)?])],
                        };
                    }
                }
                sums.iter()
                    .try_fold(vec![Monomial::of(Vec::new())], |product, terms| multiply(&product, terms))
            }
            Expr::Power(base, exponent) => {
                let terms = self.part(base, false, shift)?;
                Ok(vec![Monomial::of(self.power(&terms, base.open_indices(), *exponent)?)])
            }
            Expr::Derivative(of, by) => {
                let terms = self.part(of, false, shift)?;
                self.derivative(&terms, by, shift)
            }
            Expr::Over(indices, body) => {
                let mut terms = self.part(body, multiplied, shift)?;
                for term in &mut terms {
                    for &index in indices {
                        if !term.indices().contains(&index) {
                            term.factors
                                .push(Factor { tensor: self.symbols.ones(index.size), indices: vec![index] });
                        }
                    }
                }
                Ok(terms)
            }
        }
    }

    /// The factors of a sum raised to a power, entry by entry.
    fn power(
        &mut self,
        terms: &[Monomial],
        open: Vec<Index>,
        exponent: Rational,
    ) -> Result<Vec<Factor>, Limit> {
        let is_stored = |factor: &Factor| {
            let tensor = &self.symbols[factor.tensor];
            matches!(
                tensor.kind,
                Kind::Input | Kind::Inverse(_) | Kind::Computed | Kind::Let { .. } | Kind::Bound
            ) && !tensor.symmetry.is_signed()
                && factor.indices.len() == open.len()
                && open.iter().all(|index| factor.indices.contains(index))
        };
        let base = match terms {
            [Monomial { coefficient, factors }]
                if *coefficient == Rational::ONE && factors.len() == 1 && is_stored(&factors[0]) =>
            {
                factors[0].clone()
            }
            // The power of an antisymmetric tensor need not be antisymmetric.
            _ => self.keep_sum(terms, open, false)?,
        };
        Ok(self.raised(base, exponent))
    }

    pub(super) fn raised(&mut self, base: Factor, exponent: Rational) -> Vec<Factor> {
        match exponent.to_integer() {
            times @ 0..=MAX_MULTIPLIED_POWER if exponent.is_integer() => vec![base; times as usize],
            _ => vec![Factor { tensor: self.symbols.power(base.tensor, exponent), ..base }],
        }
    }

    /// Whether a sum is better computed than multiplied out. That holds for a combination of
    /// like tensors and for a sum within a row: in `(x - mean) * (x - mean)` expansion would cost
    /// both time and digits. A `named` sum may also add outer products to an input of any order.
    fn computes_first(&self, terms: &[Monomial], open: &[Index], named: bool) -> bool {
        let stored = |factor: &Factor| match self.symbols[factor.tensor].kind {
            Kind::Input | Kind::Inverse(_) | Kind::Power(..) | Kind::Computed | Kind::Let { .. } => true,
            Kind::Bound | Kind::Diagonal(_) => factor.indices.len() <= 2,
            _ => false,
        };
        let is_full = |factor: &Factor| open.iter().all(|index| factor.indices.contains(index));
        let factors = || terms.iter().flat_map(|term| &term.factors);
        let row_indices = open.iter().filter(|index| self.symbols.counts_rows(index.size)).count();
        let entrywise = factors()
            .all(|factor| stored(factor) && factor.indices.iter().all(|index| open.contains(index)))
            && (named || open.len() <= 2 || terms.iter().all(|term| term.factors.len() <= 1))
            && factors().any(|factor| {
                is_full(factor) && !matches!(self.symbols[factor.tensor].kind, Kind::Diagonal(_))
            });
        let dressed = named && self.keeps_dressed && self.is_dressed(terms, open.len());
        terms.len() > 1 && (row_indices == 1 && open.len() <= 3 || row_indices == 0 && (entrywise || dressed))
    }

    /// Whether the terms of a tensor with `order` slots add products of inputs to a whole one, as in `W + V T`.
    pub fn is_dressed(&self, terms: &[Monomial], order: usize) -> bool {
        let is_input = |factor: &Factor| {
            self.symbols[factor.tensor].kind == Kind::Input && !self.symbols.has_rows(factor.tensor)
        };
        let is_whole = |term: &Monomial| term.factors.len() == 1 && term.indices().len() == order;
        order > 1
            && terms.len() > 1
            && terms.iter().any(is_whole)
            && terms.iter().flat_map(|term| &term.factors).all(is_input)
    }

    /// Whether a sum is no larger as a tensor than what it is made of, and so cheap to keep.
    fn is_compact(&self, terms: &[Monomial], open: &[Index]) -> bool {
        let factors = || terms.iter().flat_map(|term| &term.factors);
        let unstored = |factor: &Factor| match self.symbols[factor.tensor].kind {
            Kind::Bound => factor.indices.len() > 3,
            kind => kind == Kind::Operator,
        };
        let order =
            |indices: &[Index]| indices.iter().filter(|index| !self.symbols.counts_rows(index.size)).count();
        !factors().any(unstored)
            && order(open) <= factors().map(|factor| order(&factor.indices)).fold(2, usize::max)
    }

    /// A tensor for the sum. Unless it may be `signed`, it is stored without its antisymmetry.
    fn keep_sum(&mut self, terms: &[Monomial], open: Vec<Index>, signed: bool) -> Result<Factor, Limit> {
        let sizes: Vec<SizeId> = open.iter().map(|index| index.size).collect();
        let terms =
            merge(&mut self.symbols, terms.iter().map(|term| term.with_slots(&open)).collect(), &sizes)?;
        let same = |known: &&TensorId| {
            let tensor = &self.symbols[**known];
            tensor.sizes == sizes && self.expanded[known] == terms && (signed || !tensor.symmetry.is_signed())
        };
        let tensor = self.kept_sums.iter().find(same).copied().unwrap_or_else(|| {
            let mut symmetry = self.symmetry_of(&terms, &sizes);
            symmetry.groups.retain(|&(_, sign)| signed || sign > 0);
            let tensor = self.symbols.add(
                format!("bracket{}", self.kept_sums.len() + 1),
                sizes,
                symmetry,
                Kind::Computed,
            );
            self.kept_sums.push(tensor);
            self.expanded.insert(tensor, terms);
            tensor
        });
        Ok(Factor { tensor, indices: open })
    }

    /// The groups of slots in which merged terms are symmetric.
    fn symmetry_of(&mut self, terms: &[Monomial], sizes: &[SizeId]) -> Symmetry {
        Symmetry::from_classes(sizes.len(), |a, b| {
            // Two row indices of one tensor run over different blocks.
            let alike = sizes[a] == sizes[b] && !self.symbols.counts_rows(sizes[a]);
            let swap = |sign| (swapping(sizes.len(), &[[a, b]]), sign);
            [1, -1].into_iter().find(|&sign| alike && invariant(&mut self.symbols, terms, sizes, &swap(sign)))
        })
    }
}

pub(super) fn instantiate(terms: &[Monomial], at: &[Index], shift: &mut usize) -> Terms {
    let start = *shift;
    *shift +=
        terms.iter().filter_map(|term| term.indices().last().map(|index| index.id + 1)).max().unwrap_or(0);
    terms.iter().map(|term| term.instantiate(at, start)).collect()
}

pub(super) fn multiply(left: &[Monomial], right: &[Monomial]) -> Result<Terms, Limit> {
    if left.len() * right.len() > MAX_TERMS {
        return Err(Limit::Terms);
    }
    let product = |(a, b): (&Monomial, &Monomial)| {
        if a.factors.len() + b.factors.len() > MAX_FACTORS {
            return Err(Limit::Factors);
        }
        let coefficient = a
            .coefficient
            .checked_mul(&b.coefficient)
            .filter(|product| *product.numer() != i64::MIN)
            .ok_or(Limit::Coefficient)?;
        Ok(Monomial { coefficient, factors: [&a.factors[..], &b.factors].concat() })
    };
    left.iter().flat_map(|a| right.iter().map(move |b| (a, b))).map(product).collect()
}
