//! Decides for each power whether it is stored, or computed wherever an entry is read.
//!
//! The second suits a sum of smaller tensors, such as `e[i] + e[j] - e[a] - e[b]`.

use std::collections::{BTreeMap, BTreeSet};

use crate::contraction::algebra::{Factor, Index, Monomial, System};
use crate::contraction::symbols::{Kind, TensorId};

/// Returns the equations of the powers. That of a stored one reads its base, and the ones of its rows.
pub fn extract(system: &mut System) -> BTreeMap<TensorId, Vec<Monomial>> {
    let (mut equations, mut read, mut fused_bases) = (BTreeMap::new(), used(system), Vec::new());
    for tensor in read.clone() {
        let Kind::Power(base, exponent) = system.symbols[tensor].kind else { continue };
        if let Some(terms) = cheap_terms(system, base) {
            system.symbols[tensor].kind = Kind::Fused(exponent);
            equations.insert(tensor, terms);
            fused_bases.push(base);
            continue;
        }
        let symbols = &mut system.symbols;
        let head = Factor::head(base, &symbols[base].sizes);
        let rows: Vec<Index> =
            head.indices.iter().copied().filter(|index| symbols.counts_rows(index.size)).collect();
        let ones = rows.into_iter().map(|row| Factor { tensor: symbols.ones(row.size), indices: vec![row] });
        equations.insert(tensor, vec![Monomial::of([head].into_iter().chain(ones).collect())]);
        read.insert(base);
    }
    for base in fused_bases {
        let inverted = system.symbols.tensors.iter().any(|tensor| tensor.kind == Kind::Inverse(base));
        if !read.contains(&base) && !system.outputs.contains(&base) && !inverted {
            system.equations.remove(&base);
        }
    }
    equations
}

fn used(system: &System) -> BTreeSet<TensorId> {
    system.equations.values().flatten().flat_map(|term| &term.factors).map(|factor| factor.tensor).collect()
}

/// The terms of a tensor that sums nothing, and reads only tensors with fewer slots.
fn cheap_terms(system: &System, tensor: TensorId) -> Option<Vec<Monomial>> {
    let (symbols, mut terms) = (&system.symbols, system.equations.get(&tensor)?.clone());
    let order = symbols[tensor].sizes.len();
    let is_cheap = |factor: &Factor| {
        factor.indices.len() < order
            && factor.indices.iter().all(|index| index.id < order)
            && !matches!(
                symbols[factor.tensor].kind,
                Kind::Power(..) | Kind::Fused(_) | Kind::Operator | Kind::Sparse(_)
            )
            && !symbols[factor.tensor].symmetry.is_signed()
    };
    if order < 2 || symbols.has_rows(tensor) || !terms.iter().flat_map(|term| &term.factors).all(is_cheap) {
        return None;
    }
    terms.iter_mut().for_each(|term| term.factors.retain(|factor| symbols[factor.tensor].kind != Kind::Ones));
    Some(terms)
}
