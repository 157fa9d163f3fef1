//! Uses identities, diagonals, inverses and embeddings, then merges equal terms.

use std::collections::HashMap;

use num_traits::{CheckedAdd, Zero};

use super::canonical::canonical_term;
use super::{Factor, Index, Limit, Monomial};
use crate::contraction::symbols::{Kind, SizeId, Symbols, TensorId};
use crate::contraction::symmetry::Permutation;

/// The distinct terms of a tensor with these sizes, in the order of their first appearance.
pub fn merge(symbols: &mut Symbols, terms: Vec<Monomial>, sizes: &[SizeId]) -> Result<Vec<Monomial>, Limit> {
    let mut merged: Vec<Monomial> = Vec::new();
    let mut positions: HashMap<Vec<Factor>, usize> = HashMap::new();
    for Monomial { coefficient, factors } in terms {
        let Some(factors) = simplify(symbols, factors, sizes) else { continue };
        let (factors, sign) = canonical_term(symbols, &factors, sizes.len());
        let coefficient = coefficient * sign;
        if let Some(&at) = positions.get(&factors) {
            merged[at].coefficient = merged[at]
                .coefficient
                .checked_add(&coefficient)
                .filter(|sum| *sum.numer() != i64::MIN)
                .ok_or(Limit::Coefficient)?;
        } else {
            positions.insert(factors.clone(), merged.len());
            merged.push(Monomial { coefficient, factors });
        }
    }
    merged.retain(|term| !term.coefficient.is_zero());
    Ok(merged)
}

/// Whether permuting the slots of merged terms multiplies their sum by the permutation's sign.
pub fn invariant(
    symbols: &mut Symbols,
    terms: &[Monomial],
    sizes: &[SizeId],
    (images, sign): &Permutation,
) -> bool {
    let known: HashMap<&Vec<Factor>, _> =
        terms.iter().map(|term| (&term.factors, term.coefficient)).collect();
    terms.iter().all(|term| {
        let factors =
            simplify(symbols, term.rename(|index| index.permuted(images)).factors, sizes).unwrap_or_default();
        let (factors, own) = canonical_term(symbols, &factors, sizes.len());
        known.get(&factors) == Some(&(term.coefficient * own * sign))
    })
}

/// The same product with every rule applied, or `None` if it vanishes.
fn simplify(symbols: &mut Symbols, given: Vec<Factor>, sizes: &[SizeId]) -> Option<Vec<Factor>> {
    let mut product = Product { symbols, factors: Vec::new(), order: sizes.len(), live: Vec::new() };
    product.live = Factor::head(TensorId(0), sizes).indices;
    for Factor { tensor, indices } in given {
        product.live.extend(&indices);
        match product.symbols[tensor].kind {
            Kind::Ones => {}
            Kind::Identity => product.push_delta(indices[0], indices[1]),
            Kind::Diagonal(entries) => {
                product.factors.push(Factor { tensor: entries, indices: vec![indices[0]] });
                product.push_delta(indices[0], indices[1]);
            }
            _ => product.factors.push(Factor { tensor, indices }),
        }
    }
    while product.contract_delta() || product.cancel_pair()? {}
    Some(product.finish())
}

struct Product<'a> {
    symbols: &'a mut Symbols,
    factors: Vec<Factor>,
    order: usize,
    /// The indices that the term runs over, even if no factor is left that has them.
    live: Vec<Index>,
}

impl Product<'_> {
    fn push_delta(&mut self, a: Index, b: Index) {
        self.factors.push(Factor { tensor: self.symbols.delta(a.size), indices: vec![a, b] });
    }

    fn contract_delta(&mut self) -> bool {
        let removable = |factor: &Factor| {
            self.symbols[factor.tensor].kind == Kind::Identity
                && (factor.indices[0] == factor.indices[1]
                    || factor.indices.iter().any(|index| index.id >= self.order))
        };
        let Some(at) = self.factors.iter().position(removable) else { return false };
        let indices = self.factors.swap_remove(at).indices;
        let (kept, gone) = (indices[0].min(indices[1]), indices[0].max(indices[1]));
        let everywhere = self.factors.iter_mut().flat_map(|factor| &mut factor.indices).chain(&mut self.live);
        everywhere.filter(|index| **index == gone).for_each(|index| *index = kept);
        true
    }

    /// Cancels a matrix against its inverse, or two embeddings. `None` if the product vanishes.
    fn cancel_pair(&mut self) -> Option<bool> {
        for (at, first) in self.factors.iter().enumerate() {
            let kind = self.symbols[first.tensor].kind;
            if !matches!(kind, Kind::Inverse(_) | Kind::Embedding(_)) {
                continue;
            }
            for (other, second) in self.factors.iter().enumerate().filter(|&(other, _)| other != at) {
                let joins: &[[usize; 2]] = match (kind, self.symbols[second.tensor].kind) {
                    (Kind::Embedding(a), Kind::Embedding(b)) if first.indices[0] == second.indices[0] => {
                        if a != b {
                            return None;
                        }
                        &[[0, 0]]
                    }
                    (Kind::Inverse(of), _) if of != second.tensor => continue,
                    (Kind::Inverse(_), _) if first.indices.len() == 1 => {
                        if first.indices != second.indices {
                            continue;
                        }
                        self.remove(at, other);
                        return Some(true);
                    }
                    (Kind::Inverse(of), _) if self.symbols[of].symmetry.swaps(0, 1) => {
                        &[[0, 0], [0, 1], [1, 0], [1, 1]]
                    }
                    (Kind::Inverse(_), _) => &[[0, 1], [1, 0]],
                    _ => continue,
                };
                let joined = |&&[a, b]: &&[usize; 2]| {
                    first.indices[a] == second.indices[b] && self.is_link(first.indices[a])
                };
                if let Some(&[a, b]) = joins.iter().find(joined) {
                    let (link, left, right) = (first.indices[a], first.indices[1 - a], second.indices[1 - b]);
                    self.live.retain(|&index| index != link);
                    self.remove(at, other);
                    self.push_delta(left, right);
                    return Some(true);
                }
            }
        }
        Some(false)
    }

    fn remove(&mut self, a: usize, b: usize) {
        self.factors.swap_remove(a.max(b));
        self.factors.swap_remove(a.min(b));
    }

    /// Whether an index is summed over exactly two slots.
    fn is_link(&self, index: Index) -> bool {
        let slots = self.factors.iter().flat_map(|factor| &factor.indices).filter(|&&other| other == index);
        index.id >= self.order && slots.count() == 2
    }

    fn finish(mut self) -> Vec<Factor> {
        // A delta between two slots lets the other factors use either; they all take the first.
        let is_delta = |factor: &Factor| self.symbols[factor.tensor].kind == Kind::Identity;
        let (deltas, mut factors): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.factors).into_iter().partition(is_delta);
        let mut first: Vec<usize> = (0..self.order).collect();
        for delta in &deltas {
            let (a, b) = (first[delta.indices[0].id], first[delta.indices[1].id]);
            first.iter_mut().filter(|id| **id == a.max(b)).for_each(|id| *id = a.min(b));
        }
        for index in factors.iter_mut().flat_map(|factor| &mut factor.indices) {
            index.id = first.get(index.id).copied().unwrap_or(index.id);
        }
        self.factors = factors;
        for (slot, &id) in first.iter().enumerate().filter(|&(slot, &id)| slot != id) {
            self.push_delta(self.live[id], self.live[slot]);
        }
        for index in self.live {
            let mean_of_ones = index.id >= self.order && self.symbols.counts_rows(index.size);
            if !mean_of_ones && !self.factors.iter().any(|factor| factor.indices.contains(&index)) {
                self.factors.push(Factor { tensor: self.symbols.ones(index.size), indices: vec![index] });
            }
        }
        self.factors
    }
}
