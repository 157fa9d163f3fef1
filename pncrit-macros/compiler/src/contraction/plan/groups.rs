//! Takes each sum within groups out of its term, as a tensor over rows and that tensor's sums.
//!
//! Whatever the rest of the term can contract away goes inside the sum, so that a row gives its group
//! as few numbers as possible: of `Σ z[r,i] z[r,j] z[r,k]` times `M[i,j]`, only a vector is summed.

use std::collections::{BTreeMap, HashMap};

use super::cost::{Set, members, set_of};
use crate::contraction::algebra::canonical::{Role, canonical};
use crate::contraction::algebra::{Factor, Index, Monomial, System};
use crate::contraction::symbols::{Kind, Symbols, TensorId};

/// Every subset of this many factors is tried inside a sum.
const CANDIDATES: usize = 10;

/// Returns the equations of the sums, which need no planning.
pub fn extract(system: &mut System) -> BTreeMap<TensorId, Vec<Monomial>> {
    let (symbols, mut known) = (&mut system.symbols, HashMap::new());
    let (mut summands, mut sums) = (Vec::new(), BTreeMap::new());
    for (&tensor, terms) in &mut system.equations {
        let slots = (1 << symbols[tensor].sizes.len()) - 1;
        for term in terms {
            while let Some(at) =
                term.factors.iter().position(|factor| symbols[factor.tensor].kind == Kind::Membership)
            {
                let [group, row] = term.factors.remove(at).indices[..] else {
                    unreachable!("it has two slots")
                };
                let (inside, free) = take_inside(symbols, term, row, slots);
                let role = |index: Index| match index {
                    _ if index == row => Role::Slot(0),
                    _ if free >> index.id & 1 == 1 => Role::Free,
                    _ => Role::Summed,
                };
                let (form, order) = (canonical(symbols, &inside, role), free.count_ones() as usize + 1);
                let indices = [&[group], &form.originals[1..order]].concat();
                let sum = *known.entry((form.factors.clone(), order, group.size)).or_insert_with(|| {
                    let sizes = |indices: &[Index]| indices.iter().map(|index| index.size).collect();
                    let symmetry = form.symmetry(symbols, order);
                    let summand = symbols.add(
                        "",
                        sizes(&form.originals[..order]),
                        symmetry.clone(),
                        Kind::Let { inline: false },
                    );
                    let sum = symbols.add("", sizes(&indices), symmetry, Kind::GroupSum);
                    let mut read = Factor::head(summand, &symbols[summand].sizes);
                    read.indices[0].id = order;
                    summands.push((summand, vec![Monomial::of(form.factors.clone())]));
                    sums.insert(sum, vec![Monomial::of(vec![read])]);
                    sum
                });
                term.factors.push(Factor { tensor: sum, indices });
                term.coefficient *= form.sign;
            }
        }
    }
    system.equations.extend(summands);
    sums
}

/// Removes from a term the factors that belong inside the sum over `row`. Returns them, and the other
/// indices that they leave open.
fn take_inside(symbols: &mut Symbols, term: &mut Monomial, row: Index, slots: Set) -> (Vec<Factor>, Set) {
    let mut inside: Vec<Factor> =
        term.factors.extract_if(.., |factor| factor.indices.contains(&row)).collect();
    if inside.is_empty() {
        inside.push(Factor { tensor: symbols.ones(row.size), indices: vec![row] });
    }
    let own = inside.iter().fold(0, |all, factor| all | set_of(&factor.indices)) & !(1 << row.id);
    let indices = |at: usize| set_of(&term.factors[at].indices);
    let can_move = |&at: &usize| {
        let tensor = term.factors[at].tensor;
        !symbols.has_rows(tensor) && symbols[tensor].kind != Kind::Operator
    };
    let mut candidates: Vec<usize> = (0..term.factors.len()).filter(can_move).collect();
    candidates.sort_by_key(|&at| indices(at) & own == 0);
    candidates.truncate(CANDIDATES);
    let free = |moved: Set| {
        let (within, outside) = (0..term.factors.len()).fold((own, slots), |(within, outside), at| {
            if moved >> at & 1 == 1 {
                (within | indices(at), outside)
            } else {
                (within, outside | indices(at))
            }
        });
        within & outside
    };
    let choices = (0..1 << candidates.len())
        .map(|choice| members(choice).fold(0, |set: Set, at| set | 1 << candidates[at]));
    let moved = choices.min_by_key(|&moved| (free(moved).count_ones(), moved.count_ones())).unwrap_or(0);
    let free = free(moved);
    inside.extend(members(moved).enumerate().map(|(gone, at)| term.factors.remove(at - gone)));
    (inside, free)
}
