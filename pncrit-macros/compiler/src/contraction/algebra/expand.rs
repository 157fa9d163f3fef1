//! Multiplies out brackets and substitutes definitions.

use std::collections::BTreeMap;

use num_traits::CheckedMul;

use super::simplify::{invariant, merge};
use super::{Factor, Index, Limit, MAX_FACTORS, MAX_TERMS, Monomial};
use crate::contraction::check::{Expr, Formula};
use crate::contraction::symbols::{Kind, MAX_ORDER, SizeId, Symbols, TensorId};
use crate::contraction::symmetry::Symmetry;

type Terms = Vec<Monomial>;

pub struct Expander<'a> {
    formula: &'a Formula,
    pub symbols: Symbols,
    /// Each definition multiplied out, with the tensors that a binding defines left as they are.
    expanded: BTreeMap<TensorId, Terms>,
    /// The sums that are computed before they are multiplied.
    kept_sums: Vec<TensorId>,
}

impl<'a> Expander<'a> {
    pub fn new(formula: &'a Formula) -> Self {
        Self { formula, symbols: formula.symbols.clone(), expanded: BTreeMap::new(), kept_sums: Vec::new() }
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
            && self.computes_first(&terms, &slots)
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
                    if inline || !self.computes_first(&terms, &slots) {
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
                if multiplied && parts.len() > 1 && self.computes_first(&terms, &open) {
                    return Ok(vec![Monomial::of(vec![self.keep_sum(&terms, open)?])]);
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
                            _ => vec![Monomial::of(vec![self.keep_sum(terms, open)?])],
                        };
                    }
                }
                sums.iter()
                    .try_fold(vec![Monomial::of(Vec::new())], |product, terms| multiply(&product, terms))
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

    /// Whether a sum is better computed than multiplied out. That holds for a combination of
    /// like tensors and for a sum within a row: in `(x - mean) * (x - mean)` expansion would cost
    /// both time and digits.
    fn computes_first(&self, terms: &[Monomial], open: &[Index]) -> bool {
        let stored = |factor: &Factor| match self.symbols[factor.tensor].kind {
            Kind::Input | Kind::Inverse(_) | Kind::Computed | Kind::Let { .. } => true,
            Kind::Bound | Kind::Diagonal(_) => factor.indices.len() <= 2,
            _ => false,
        };
        let is_full = |factor: &Factor| open.iter().all(|index| factor.indices.contains(index));
        let factors = || terms.iter().flat_map(|term| &term.factors);
        let row_indices = open.iter().filter(|index| self.symbols.counts_rows(index.size)).count();
        let entrywise = factors()
            .all(|factor| stored(factor) && factor.indices.iter().all(|index| open.contains(index)))
            && (open.len() <= 2 || terms.iter().all(|term| term.factors.len() <= 1))
            && factors().any(|factor| {
                is_full(factor) && !matches!(self.symbols[factor.tensor].kind, Kind::Diagonal(_))
            });
        terms.len() > 1 && (row_indices == 1 && open.len() <= 3 || row_indices == 0 && entrywise)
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

    fn keep_sum(&mut self, terms: &[Monomial], open: Vec<Index>) -> Result<Factor, Limit> {
        let sizes: Vec<SizeId> = open.iter().map(|index| index.size).collect();
        let terms =
            merge(&mut self.symbols, terms.iter().map(|term| term.with_slots(&open)).collect(), &sizes)?;
        let same = |known: &&TensorId| self.symbols[**known].sizes == sizes && self.expanded[known] == terms;
        let tensor = self.kept_sums.iter().find(same).copied().unwrap_or_else(|| {
            let symmetry = self.symmetry_of(&terms, &sizes);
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
            let mut swap: Vec<usize> = (0..sizes.len()).collect();
            swap.swap(a, b);
            sizes[a] == sizes[b] && invariant(&mut self.symbols, terms, sizes, &swap)
        })
    }
}

fn instantiate(terms: &[Monomial], at: &[Index], shift: &mut usize) -> Terms {
    let start = *shift;
    *shift +=
        terms.iter().filter_map(|term| term.indices().last().map(|index| index.id + 1)).max().unwrap_or(0);
    terms.iter().map(|term| term.instantiate(at, start)).collect()
}

fn multiply(left: &[Monomial], right: &[Monomial]) -> Result<Terms, Limit> {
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
