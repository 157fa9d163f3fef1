//! Splits each term that has an operator into the matrices that it is given and the call itself.

use std::collections::{BTreeMap, HashMap};

use super::cost::{Indices, Set, members, set_of};
use super::subsets::Graph;
use crate::contraction::algebra::canonical::{Spelling, canonical_term};
use crate::contraction::algebra::{Factor, Index, Monomial, System};
use crate::contraction::symbols::{Kind, Symbols, TensorId};
use crate::contraction::symmetry::Symmetry;

/// The scalars that come from callbacks: an operator, then a dense matrix for each pair of slots.
pub type Calls = BTreeMap<TensorId, Vec<Monomial>>;

/// On failure, the operator that a term does not contract with matrices.
pub fn extract(system: &mut System) -> Result<Calls, TensorId> {
    let mut splitter = Splitter {
        symbols: &mut system.symbols,
        known: HashMap::new(),
        matrices: Vec::new(),
        calls: Calls::new(),
    };
    for (&tensor, terms) in &mut system.equations {
        for term in terms {
            let order = splitter.symbols[tensor].sizes.len();
            while let Some(at) =
                term.factors.iter().position(|factor| splitter.symbols[factor.tensor].kind == Kind::Operator)
            {
                let operator = term.factors.remove(at);
                splitter.split(term, &operator, order).ok_or(operator.tensor)?;
            }
        }
    }
    system.equations.extend(splitter.matrices);
    Ok(splitter.calls)
}

struct Splitter<'a> {
    symbols: &'a mut Symbols,
    known: HashMap<(Spelling, usize), TensorId>,
    matrices: Vec<(TensorId, Vec<Monomial>)>,
    calls: Calls,
}

impl Splitter<'_> {
    fn split(&mut self, term: &mut Monomial, operator: &Factor, order: usize) -> Option<()> {
        // Every slot gets an index of its own, tied by a delta to any that it repeated.
        let mut operator = operator.clone();
        let top = term.indices().into_iter().chain(operator.indices.clone()).map(|index| index.id).max()?;
        for slot in 0..operator.indices.len() {
            let index = operator.indices[slot];
            if operator.indices[..slot].contains(&index) {
                operator.indices[slot].id = top + slot;
                term.factors.push(Factor {
                    tensor: self.symbols.delta(index.size),
                    indices: vec![index, operator.indices[slot]],
                });
            }
        }
        let (indices, hub) = (Indices::of(self.symbols, term), set_of(&operator.indices));
        let factors: Vec<Set> = term.factors.iter().map(|factor| set_of(&factor.indices)).collect();
        let graph =
            Graph { factors, positions: 0, slots: hub | ((1 << order) - 1), indices: &indices, sizes: &[] };
        let (mut parts, others): (Vec<Set>, Vec<Set>) =
            graph.components(graph.whole(), 0).into_iter().partition(|&part| graph.free(part) & hub != 0);
        // Two vectors make a matrix.
        parts.sort_by_key(|&part| graph.free(part).count_ones());
        let vectors = parts.iter().filter(|&&part| graph.free(part).count_ones() == 1).count();
        let joined: Vec<Set> = parts[..vectors].chunks(2).map(|pair| pair.iter().sum()).collect();
        parts.splice(..vectors, joined);
        let is_matrix = |&part: &Set| {
            graph.free(part).count_ones() == 2 && graph.free(part).trailing_zeros() as usize >= order
        };
        if 2 * parts.len() != operator.indices.len() || !parts.iter().all(is_matrix) {
            return None;
        }
        let pick = |set: Set| members(set).map(|at| term.factors[at].clone()).collect::<Vec<Factor>>();
        let mut call = vec![operator.clone()];
        for part in parts {
            let pair: Vec<Index> = operator
                .indices
                .iter()
                .copied()
                .filter(|index| graph.free(part) >> index.id & 1 == 1)
                .collect();
            let product = Monomial::of(pick(part)).with_slots(&pair);
            if product.factors.iter().any(|factor| self.symbols[factor.tensor].kind == Kind::Operator) {
                return None;
            }
            call.push(Factor { tensor: self.name(product, &pair), indices: pair });
        }
        let value =
            Factor { tensor: self.name(Monomial::of(call).with_slots(&[]), &[]), indices: Vec::new() };
        term.factors = pick(others.into_iter().sum());
        term.factors.push(value);
        Some(())
    }

    /// The tensor for a matrix or, without slots, for a call. Equal ones get the same.
    fn name(&mut self, term: Monomial, slots: &[Index]) -> TensorId {
        *self
            .known
            .entry((canonical_term(self.symbols, &term.factors, slots.len()), slots.len()))
            .or_insert_with(|| {
                let tensor = self.symbols.add(
                    "",
                    slots.iter().map(|index| index.size).collect(),
                    Symmetry::default(),
                    Kind::Computed,
                );
                if slots.is_empty() {
                    self.calls.insert(tensor, vec![term]);
                } else {
                    self.matrices.push((tensor, vec![term]));
                }
                tensor
            })
    }
}
