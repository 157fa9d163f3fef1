//! An entry of a value within a loop nest, with its offset and its sign.

use num_traits::Signed;

use super::Writer;
use crate::contraction::algebra::{Index, Rational};
use crate::contraction::emit::steps::{product, ratio};
use crate::contraction::emit::text::list;
use crate::contraction::schedule::{Access, Fused};
use crate::contraction::symmetry::Block;

impl Writer<'_, '_> {
    pub(super) fn entry(&self, access: &Access) -> String {
        if let Some(Fused { terms, exponent }) = self.body.schedule.fused.get(&access.value) {
            let term = |(coefficient, operands): &(Rational, Vec<Access>)| {
                let size = ratio(coefficient.abs());
                let factors = size
                    .into_iter()
                    .chain(operands.iter().map(|operand| self.entry(&operand.within(access))));
                format!(
                    "{} {}",
                    if coefficient.is_negative() { "-" } else { "+" },
                    product(factors.collect())
                )
            };
            let sum = if terms.is_empty() {
                "T::zero()".to_owned()
            } else {
                terms.iter().map(term).collect::<Vec<_>>().join(" ")
            };
            return format!(
                "rt::raise({}, {:?})",
                sum.trim_prefix("+ "),
                [exponent.numer(), exponent.denom()]
            );
        }
        let name = &self.body.variables[access.value.0];
        let stored = match &access.indices[..] {
            [] if !self.body.totals.contains(&access.value) => name.clone(),
            _ => format!("{name}[{}]", self.offset(access, None)),
        };
        product([self.signs(access), vec![stored]].concat())
    }

    /// The sign of each antisymmetric group whose order only the running loops know.
    pub(super) fn signs(&self, access: &Access) -> Vec<String> {
        let open =
            self.body.schedule.signed_groups(access).into_iter().filter(|group| !self.nest.orders(group));
        open.map(|group| {
            format!("rt::sign::<T>(&[{}])", list(group.iter().map(|&index| self.letters.get(index))))
        })
        .collect()
    }

    /// The entries from the one at which `inner` is zero.
    pub(super) fn line(&self, access: &Access, inner: Index) -> String {
        format!("{}[{}..]", self.body.variables[access.value.0], self.offset(access, Some(inner)))
    }

    fn offset(&self, access: &Access, zero: Option<Index>) -> String {
        let mut offset = String::new();
        for block in self.body.schedule.blocks(access) {
            let within = self.block_offset(&block, zero);
            offset = row_major(offset, &self.body.block_len(&block.map(|index| index.size)), within);
        }
        if offset.is_empty() { "0".to_owned() } else { offset }
    }

    fn block_offset(&self, block: &Block<Index>, zero: Option<Index>) -> String {
        let name =
            |index: &Index| if Some(*index) == zero { "0" } else { self.letters.get(*index) }.to_owned();
        match block {
            Block::Group(group) if group.len() == 1 => name(&group[0]),
            Block::Group(group) => {
                let mut sorted = group.clone();
                sorted.sort_by_key(|&a| group.iter().filter(|&&b| self.nest.at_least(b, a)).count());
                let known = sorted.windows(2).all(|pair| self.nest.at_least(pair[0], pair[1]));
                format!(
                    "rt::{}([{}])",
                    if known { "packed" } else { "unordered" },
                    list(sorted.iter().map(name))
                )
            }
            Block::Exchange { symmetric, .. } => {
                let walked = self.nest.walked_as(block);
                let pair = |pair: &[Index]| match symmetric {
                    true => self.block_offset(&Block::Group(pair.to_vec()), zero),
                    false => row_major(name(&pair[0]), &self.body.size(pair[1].size), name(&pair[1])),
                };
                let pairs = list(walked.unwrap_or(block).members().chunks(2).map(pair));
                format!("rt::{}([{pairs}])", if walked.is_some() { "packed" } else { "unordered" })
            }
        }
    }
}

fn row_major(outer: String, len: &str, within: String) -> String {
    let outer = if outer.contains(" + ") { format!("({outer})") } else { outer };
    match (outer.as_str(), within.as_str()) {
        ("", _) => within,
        (_, "0") => format!("{outer} * {len}"),
        _ => format!("{outer} * {len} + {within}"),
    }
}
