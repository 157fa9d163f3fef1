//! Loop nests that visit only the canonical part of each symmetric block.
//!
//! A sum over all values of a block is a sum over its canonical tuples of the summand under every
//! permutation, divided by the number of permutations that fix the tuple. So a packed tensor is
//! read once, in the order in which it is stored.

use std::collections::BTreeMap;

use super::{Access, Place, Schedule, ValueId};
use crate::contraction::algebra::Index;
use crate::contraction::symmetry::{Block, Sign, permutations};

/// The most permutations that a loop body spells out.
const MAX_ORBIT: usize = 48;

pub struct Nest {
    /// Outermost first. The blocks of the result are among them.
    pub walk: Vec<Block<Index>>,
    /// The distinct products in the body, each with the signed number of permutations that give it.
    pub terms: Vec<(i64, Vec<Access>)>,
    /// Whether the innermost index moves by one entry in all that has it.
    pub contiguous: bool,
    pub shape: Shape,
}

/// How the loops meet the result.
#[derive(Clone)]
pub enum Shape {
    /// They walk its blocks.
    Gather,
    /// They walk an operand's blocks, and each term adds to its operand that is one of these values.
    Scatter(Vec<ValueId>),
    /// They walk entries of sparse tensors. Each of the `picks` gives its last index a value, and tuples
    /// that the `guarded` blocks of the result do not store are skipped.
    Sparse { picks: Vec<Access>, guarded: Vec<Block<Index>> },
}

impl Nest {
    /// `innermost` is the row index, if there is one. Matrices that `can_copy` count as contiguous.
    pub fn new(
        schedule: &Schedule,
        result: &Access,
        operands: &[Access],
        innermost: Option<Index>,
        can_copy: impl Fn(&Access) -> bool,
    ) -> Self {
        let nest = Self::walking(schedule, result, operands, None, innermost, &can_copy);
        if nest.contiguous {
            return nest;
        }
        // Where packed groups overlap, as in `x[(i j) k] y[(j k) i]`, a walk over their union knows
        // the order of every index, and so spares each entry a sort.
        let groups = operands.iter().flat_map(|access| schedule.blocks(access));
        let groups: Vec<Vec<Index>> =
            groups.map(|block| block.members().to_vec()).filter(|group| group.len() > 1).collect();
        let mut union = groups.first().cloned().unwrap_or_default();
        for group in &groups {
            if group.iter().any(|index| union.contains(index)) {
                union.extend(group);
            }
        }
        union.sort_unstable();
        union.dedup();
        let is_summed =
            union.iter().all(|index| index.size == union[0].size && !result.indices.contains(index));
        if is_summed && (groups.iter().map(Vec::len).max().unwrap_or(0) + 1..=4).contains(&union.len()) {
            return Self::walking(
                schedule,
                result,
                operands,
                Some(Block::Group(union)),
                innermost,
                &can_copy,
            );
        }
        nest
    }

    /// The nest of a step that has positions of sparse tensors among its operands.
    pub fn sparse(schedule: &Schedule, result: &Access, operands: &[Access]) -> Self {
        let (picks, others): (Vec<Access>, Vec<Access>) = operands
            .iter()
            .cloned()
            .partition(|access| schedule.symbols.is_positions(schedule[access.value].tensor));
        let mut looped: Vec<Index> = Vec::new();
        let stored = picks.iter().chain([result]).chain(&others).flat_map(|access| schedule.blocks(access));
        for index in stored.flat_map(|block| block.members().to_vec()) {
            let is_picked = picks.iter().any(|pick| pick.indices.last() == Some(&index));
            looped.extend((!is_picked && !looped.contains(&index)).then_some(index));
        }
        looped.sort_by_key(|index| !schedule.symbols.counts_rows(index.size));
        let mut guarded = schedule.blocks(result);
        guarded.retain(|block| block.members().len() > 1);
        let is_free = |inner: &Index| {
            picks.iter().all(|pick| !pick.indices.contains(inner))
                && guarded.iter().all(|block| !block.members().contains(inner))
        };
        let mut nest = Self {
            contiguous: looped.last().is_some_and(is_free),
            walk: looped.into_iter().map(|index| Block::Group(vec![index])).collect(),
            terms: vec![normalised(schedule, &others)],
            shape: Shape::Sparse { picks, guarded },
        };
        nest.contiguous &=
            nest.terms[0].1.iter().chain([result]).all(|access| nest.is_line(schedule, access));
        nest
    }

    /// The nest that walks `first`, and then the blocks of the operands.
    fn walking(
        schedule: &Schedule,
        result: &Access,
        operands: &[Access],
        first: Option<Block<Index>>,
        innermost: Option<Index>,
        can_copy: &impl Fn(&Access) -> bool,
    ) -> Self {
        let mut nest = Self {
            walk: schedule.blocks(result),
            terms: vec![normalised(schedule, operands)],
            contiguous: false,
            shape: Shape::Gather,
        };
        // The operand with the most to read sets the order; of equals, the most symmetric.
        let mut by_size: Vec<&Access> = operands.iter().collect();
        by_size.sort_by_key(|access| {
            let value = &schedule[access.value];
            (value.place == Place::Fused, usize::MAX - access.indices.len(), value.layout.len())
        });
        let stored: Vec<Block<Index>> = by_size.iter().flat_map(|access| schedule.blocks(access)).collect();
        for block in first.iter().chain(&stored) {
            let mut open: Vec<Index> = Vec::new();
            for index in block.members() {
                if !open.contains(index) && !nest.walk.iter().any(|walked| walked.members().contains(index)) {
                    open.push(*index);
                }
            }
            let whole = open.len() == block.members().len();
            let candidate = if whole { block.clone() } else { Block::Group(open.clone()) };
            match nest.orbit(schedule, &candidate, whole) {
                Some(terms) if open.len() > 1 => {
                    nest.terms = terms;
                    nest.walk.push(candidate);
                }
                _ => nest.walk.extend(open.into_iter().map(|index| Block::Group(vec![index]))),
            }
        }
        let position = |block: &Block<Index>| {
            stored.iter().position(|other| other.members().contains(&block.members()[0]))
        };
        nest.walk.sort_by_key(|block| (Some(block.members()[0]) == innermost, position(block)));
        // The largest operand's last block is the first choice for the innermost loop.
        let largest = by_size.first().map_or(&[][..], |access| &access.indices);
        let mut choices: Vec<usize> = (0..nest.walk.len()).rev().collect();
        choices.sort_by_key(|&at| innermost.is_none() && !largest.contains(&nest.walk[at].members()[0]));
        let natural = nest.walk.clone();
        for at in choices {
            let block = nest.walk.remove(at);
            nest.walk.push(block);
            let lines = |access: &Access| nest.is_line(schedule, access) || can_copy(access);
            if nest.is_line(schedule, result)
                && nest.terms.iter().flat_map(|(_, operands)| operands).all(lines)
            {
                nest.contiguous = true;
                return nest;
            }
            nest.walk.clone_from(&natural);
        }
        nest
    }

    /// The terms under every permutation of `block`, if that is worth doing.
    fn orbit(
        &self,
        schedule: &Schedule,
        block: &Block<Index>,
        whole: bool,
    ) -> Option<Vec<(i64, Vec<Access>)>> {
        let members = block.members();
        let under = |image: &[Index], operands: &[Access]| {
            let moved = |index: &Index| {
                members.iter().position(|member| member == index).map_or(*index, |at| image[at])
            };
            let operands: Vec<Access> = operands
                .iter()
                .map(|access| Access {
                    value: access.value,
                    indices: access.indices.iter().map(moved).collect(),
                })
                .collect();
            normalised(schedule, &operands)
        };
        let images = match *block {
            Block::Exchange { pairs: [[a, b], [c, d]], symmetric } => {
                let flipped = [[b, a, c, d], [a, b, d, c], [b, a, d, c]].into_iter().filter(|_| symmetric);
                flipped
                    .chain([[a, b, c, d]])
                    .flat_map(|[a, b, c, d]| [vec![a, b, c, d], vec![c, d, a, b]])
                    .collect()
            }
            Block::Group(_) => {
                let fixed_by_swap = |at: usize| {
                    let mut image = members.to_vec();
                    image.swap(at - 1, at);
                    self.terms.iter().all(|(_, operands)| under(&image, operands) == (1, operands.clone()))
                };
                let count: usize = (1..=members.len().min(12)).product();
                if members.len() <= 12 && (1..members.len()).all(fixed_by_swap) {
                    return Some(
                        self.terms
                            .iter()
                            .map(|(times, operands)| (times * count as i64, operands.clone()))
                            .collect(),
                    );
                }
                if !whole || count > MAX_ORBIT {
                    return None;
                }
                permutations(members)
            }
        };
        let mut terms: BTreeMap<Vec<Access>, i64> = BTreeMap::new();
        for (times, operands) in &self.terms {
            for (sign, operands) in images.iter().map(|image| under(image, operands)) {
                *terms.entry(operands).or_default() += sign * times;
            }
        }
        terms.retain(|_, times| *times != 0);
        (1..=MAX_ORBIT)
            .contains(&terms.len())
            .then(|| terms.into_iter().map(|(operands, times)| (times, operands)).collect())
    }

    /// Whether the body stays the same when a matrix is transposed, so that only its symmetric part counts.
    pub fn is_symmetric_in(&self, schedule: &Schedule, matrix: ValueId) -> bool {
        self.terms.iter().all(|(times, operands)| {
            let mut operands = operands.clone();
            operands
                .iter_mut()
                .filter(|access| access.value == matrix)
                .for_each(|access| access.indices.reverse());
            let (sign, operands) = normalised(schedule, &operands);
            self.terms.contains(&(sign * times, operands))
        })
    }

    pub fn innermost(&self) -> Option<Index> {
        self.walk.last()?.members().last().copied()
    }

    /// Whether the loops keep `a` at or above `b`.
    pub fn at_least(&self, a: Index, b: Index) -> bool {
        let guarded = if let Shape::Sparse { guarded, .. } = &self.shape { &guarded[..] } else { &[] };
        a == b
            || self.walk.iter().chain(guarded).any(|block| match *block {
                Block::Group(ref group) => {
                    group.iter().skip_while(|&&index| index != a).any(|&index| index == b)
                }
                Block::Exchange { pairs: [[i, j], [k, l]], symmetric } => {
                    (a, b) == (i, k) || symmetric && [(i, j), (k, l), (i, l)].contains(&(a, b))
                }
            })
    }

    /// Whether the loops fix the order of these indices.
    pub fn orders(&self, group: &[Index]) -> bool {
        group.iter().all(|&a| group.iter().all(|&b| self.at_least(a, b) || self.at_least(b, a)))
    }

    /// The walked exchange that a stored block is, up to the block's own symmetry.
    pub fn walked_as(&self, block: &Block<Index>) -> Option<&Block<Index>> {
        let key = |block: &Block<Index>| {
            let Block::Exchange { mut pairs, symmetric } = *block else { return None };
            pairs.iter_mut().filter(|_| symmetric).for_each(|pair| pair.sort_unstable());
            pairs.sort_unstable();
            Some((pairs, symmetric))
        };
        self.walk.iter().find(|walked| key(block).is_some() && key(walked) == key(block))
    }

    /// Whether an access stays put, or moves by one entry, as the innermost index moves.
    pub fn is_line(&self, schedule: &Schedule, access: &Access) -> bool {
        let Some(inner) = self.innermost() else { return false };
        let keeps_sign =
            schedule.signed_groups(access).iter().all(|group| !group.contains(&inner) || self.orders(group));
        if !keeps_sign || schedule[access.value].place == Place::Fused {
            return false;
        }
        match (access.indices.iter().filter(|&&index| index == inner).count(), schedule.blocks(access).last())
        {
            (0, _) => true,
            (1, Some(Block::Group(group))) => {
                group.contains(&inner) && group.iter().all(|&other| self.at_least(other, inner))
            }
            (1, Some(exchange)) => self.walked_as(exchange) == self.walk.last(),
            _ => false,
        }
    }
}

/// One spelling for operands that differ only in order and by their symmetry, and its sign.
fn normalised(schedule: &Schedule, operands: &[Access]) -> (Sign, Vec<Access>) {
    let (mut operands, mut sign) = (operands.to_vec(), 1);
    for access in &mut operands {
        sign *= schedule.symbols[schedule[access.value].tensor].symmetry.normalise(&mut access.indices);
    }
    operands.sort();
    (sign, operands)
}
