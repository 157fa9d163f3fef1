//! Writes each sparse tensor as a sum over its entries: a value times a unit vector in each slot.
//!
//! The planner then orders these factors like any others. A step reads the index that a unit vector
//! picks rather than loops over it, so its cost follows the count of entries.

use crate::contraction::algebra::{Factor, Index, System};
use crate::contraction::symbols::{Kind, TensorId};

pub fn list_entries(System { symbols, equations, .. }: &mut System) {
    for term in equations.values_mut().flatten() {
        let mut next = term.indices().last().map_or(0, |index| index.id + 1);
        for factor in std::mem::take(&mut term.factors) {
            let Kind::Sparse(values) = symbols[factor.tensor].kind else {
                term.factors.push(factor);
                continue;
            };
            let (row, slots) = factor.indices.split_at(usize::from(symbols.has_rows(values)));
            let entry = [row, &[Index { id: next, size: symbols[values].sizes[row.len()] }]].concat();
            let unit = |(tensor, &slot): (TensorId, &Index)| Factor {
                tensor,
                indices: [&entry[..], &[slot]].concat(),
            };
            term.factors.extend(symbols.parts(factor.tensor).skip(1).zip(slots).map(unit));
            term.factors.push(Factor { tensor: values, indices: entry });
            next += 1;
        }
    }
}
