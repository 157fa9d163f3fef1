//! The partial products of one term, named so that equal ones in other terms are recognised.

use std::collections::HashMap;

use super::cost::{Footprint, Indices, Set, Work, members, set_of};
use super::subsets::Graph;
use crate::contraction::algebra::canonical::{Role, canonical};
use crate::contraction::algebra::{Factor, Index, Monomial};
use crate::contraction::symbols::{Kind, Symbols, TensorId};
use crate::contraction::symmetry::Sign;

/// The intermediate tensor for each canonical product and its number of free indices.
pub type Intermediates = HashMap<(Vec<Factor>, usize), TensorId>;

pub struct Network {
    /// Each after its parts. The last is the whole term.
    pub nodes: Vec<Node>,
}

pub struct Node {
    /// The product of some factors, in the term's own indices.
    pub factor: Factor,
    /// That product over `factor`.
    pub sign: Sign,
    /// Empty for a factor of the term itself.
    pub moves: Vec<Move>,
}

/// One way to compute a node.
pub struct Move {
    pub parts: Vec<usize>,
    pub work: Work,
}

impl Network {
    pub fn new(
        symbols: &mut Symbols,
        known: &mut Intermediates,
        term: &Monomial,
        order: usize,
        sizes: &[f64],
    ) -> Self {
        let indices = Indices::of(symbols, term);
        let factors = term.factors.iter().map(|factor| set_of(&factor.indices)).collect();
        let is_positions = |&at: &usize| symbols.is_positions(term.factors[at].tensor);
        let positions = (0..term.factors.len()).filter(is_positions).fold(0, |set, at| set | 1 << at);
        let graph = Graph { factors, positions, slots: (1 << order) - 1, indices: &indices, sizes };
        let mut nodes: Vec<Node> = term
            .factors
            .iter()
            .map(|factor| Node { factor: factor.clone(), sign: 1, moves: vec![] })
            .collect();
        let mut footprints: Vec<Footprint> =
            term.factors.iter().map(|factor| Footprint::of(symbols, factor)).collect();
        let mut formed: Vec<Set> = Vec::new();
        let mut positions: HashMap<Set, usize> = HashMap::new();
        for set in graph.family() {
            let (free, first) = (graph.free(set), set.trailing_zeros() as usize);
            let mut ways: Vec<Vec<usize>> = Vec::new();
            if set.count_ones() > 1 {
                let halves = formed.iter().filter(|&&part| part & !set == 0 && part >> first & 1 == 1);
                let splits = halves.map(|&part| vec![part, set & !part]).chain(graph.stars(set));
                ways.extend(
                    splits
                        .filter_map(|parts| parts.iter().map(|part| positions.get(part).copied()).collect()),
                );
                ways.sort_unstable();
                ways.dedup();
                if ways.is_empty() {
                    continue;
                }
            } else if free == graph.factors[first] {
                positions.insert(set, first);
                formed.push(set);
                continue;
            } else {
                // An index that only this factor has is summed first.
                ways.push(vec![first]);
            }
            let factors: Vec<Factor> = members(set).map(|at| term.factors[at].clone()).collect();
            let (factor, sign) = intermediate(symbols, known, &factors, free);
            let result = Footprint::of(symbols, &factor);
            let cost = |parts: Vec<usize>| {
                let operands: Vec<&Footprint> = parts.iter().map(|&part| &footprints[part]).collect();
                Move { work: indices.work(&result, &operands), parts }
            };
            let moves = ways.into_iter().map(cost).collect();
            positions.insert(set, nodes.len());
            formed.push(set);
            nodes.push(Node { factor, sign, moves });
            footprints.push(result);
        }
        Self { nodes }
    }
}

/// The tensor that holds the product of `factors`, with the indices in `free` left open, and the sign
/// that it lacks.
fn intermediate(
    symbols: &mut Symbols,
    known: &mut Intermediates,
    factors: &[Factor],
    free: Set,
) -> (Factor, Sign) {
    let order = free.count_ones() as usize;
    let role = |index: Index| if free >> index.id & 1 == 1 { Role::Free } else { Role::Summed };
    let form = canonical(symbols, factors, role);
    let indices = form.originals[..order].to_vec();
    let tensor = *known.entry((form.factors.clone(), order)).or_insert_with(|| {
        let symmetry = form.symmetry(symbols, order);
        symbols.add("", indices.iter().map(|index| index.size).collect(), symmetry, Kind::Intermediate)
    });
    (Factor { tensor, indices }, form.sign)
}
