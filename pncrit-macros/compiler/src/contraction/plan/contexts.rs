//! Joins terms that differ in one factor only: `A B C + A D C` becomes `A (B + D) C`.
//!
//! The search orders each term on its own, so it cannot find this. Whether it pays depends on what
//! else shares the terms' intermediates, so the result competes with the system that it came from.

use std::collections::BTreeMap;

use crate::contraction::algebra::canonical::{Spelling, canonical_term};
use crate::contraction::algebra::{Factor, Monomial, System};
use crate::contraction::symbols::{Kind, SizeId, Symbols, TensorId};
use crate::contraction::symmetry::{Sign, Symmetry, permutations};

/// Longer sums, and factors of higher order, are left as they are.
const MAX_TERMS: usize = 64;
const MAX_ORDER: usize = 3;

/// The system with such terms joined, if it has any.
pub fn joined(system: &System) -> Option<System> {
    let mut joined = system.clone();
    let mut holes = BTreeMap::new();
    for (&tensor, terms) in
        system.equations.iter().filter(|(_, terms)| (2..=MAX_TERMS).contains(&terms.len()))
    {
        let order = system.symbols[tensor].sizes.len();
        let mut contexts: BTreeMap<Vec<Factor>, BTreeMap<usize, (Factor, Sign)>> = BTreeMap::new();
        for (at, term) in terms.iter().enumerate() {
            for ((context, sign), filling) in openings(&mut joined.symbols, &mut holes, term, order) {
                contexts.entry(context).or_default().entry(at).or_insert((filling, sign));
            }
        }
        let (mut rest, mut sums): (BTreeMap<usize, &Monomial>, Vec<Monomial>) =
            (terms.iter().enumerate().collect(), Vec::new());
        while let Some((context, group)) =
            contexts.iter().max_by_key(|(_, group)| group.len()).filter(|(_, group)| group.len() > 1)
        {
            let mut factors = context.clone();
            let hole = factors.iter_mut().find(|factor| holes.values().any(|&hole| hole == factor.tensor))?;
            let swaps = |filling: &Factor, a: usize, b: usize| {
                let slot = |id: usize| filling.indices.iter().position(|index| index.id == id).unwrap_or(0);
                system.symbols[filling.tensor].symmetry.swap_sign(slot(a), slot(b))
            };
            let symmetry = Symmetry::from_classes(hole.indices.len(), |a, b| {
                [1, -1]
                    .into_iter()
                    .find(|&sign| group.values().all(|(filling, _)| swaps(filling, a, b) == Some(sign)))
            });
            hole.tensor = joined.symbols.add(
                "",
                joined.symbols[hole.tensor].sizes.clone(),
                symmetry,
                Kind::Let { inline: false },
            );
            let part = |(at, (filling, sign)): (&usize, &(Factor, Sign))| Monomial {
                coefficient: terms[*at].coefficient * sign,
                factors: vec![filling.clone()],
            };
            joined.equations.insert(hole.tensor, group.iter().map(part).collect());
            sums.push(Monomial::of(factors));
            rest.retain(|at, _| !group.contains_key(at));
            contexts.values_mut().for_each(|group| group.retain(|at, _| rest.contains_key(at)));
        }
        joined.equations.insert(tensor, rest.into_values().cloned().chain(sums).collect());
    }
    (joined.equations.len() > system.equations.len()).then_some(joined)
}

/// Each way to leave a hole in a term: the term with the hole, and what fills it by slot.
fn openings(
    symbols: &mut Symbols,
    holes: &mut BTreeMap<Vec<SizeId>, TensorId>,
    term: &Monomial,
    order: usize,
) -> Vec<(Spelling, Factor)> {
    let mut openings = Vec::new();
    for (at, factor) in term.factors.iter().enumerate().filter(|_| term.factors.len() > 2) {
        let distinct =
            (1..factor.indices.len()).all(|slot| !factor.indices[..slot].contains(&factor.indices[slot]));
        if !distinct
            || factor.indices.len() > MAX_ORDER
            || symbols.has_rows(factor.tensor)
            || symbols[factor.tensor].kind == Kind::Operator
        {
            continue;
        }
        for indices in permutations(&factor.indices) {
            let sizes: Vec<SizeId> = indices.iter().map(|index| index.size).collect();
            let tensor = *holes
                .entry(sizes.clone())
                .or_insert_with(|| symbols.add("", sizes, Symmetry::default(), Kind::Intermediate));
            let filling = Monomial::of(vec![factor.clone()]).with_slots(&indices).factors.remove(0);
            let mut factors = term.factors.clone();
            factors[at] = Factor { tensor, indices };
            openings.push((canonical_term(symbols, &factors, order), filling));
        }
    }
    openings
}
