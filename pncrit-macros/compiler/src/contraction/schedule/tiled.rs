//! Recognises the steps that the two tuned kernels can do, and the layouts that they write.

use super::{Access, Schedule};
use crate::contraction::algebra::Index;
use crate::contraction::symmetry::Block;

/// A step with two operands, seen as `result[batch, rows, columns] = left[.., inner] right[inner, ..]`.
pub struct Product<'a> {
    pub left: &'a Access,
    pub right: &'a Access,
    pub result: &'a [Index],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Batch,
    Row,
    Column,
}

impl Product<'_> {
    fn part(&self, index: Index) -> Part {
        match (self.left.indices.contains(&index), self.right.indices.contains(&index)) {
            (true, true) => Part::Batch,
            (true, false) => Part::Row,
            _ => Part::Column,
        }
    }

    pub fn columns(&self) -> Vec<Index> {
        self.result.iter().copied().filter(|&index| self.part(index) == Part::Column).collect()
    }

    /// Whether something is summed, and only what both operands have.
    pub fn sums(&self) -> bool {
        let summed = |access: &Access| {
            let mut summed: Vec<Index> =
                access.indices.iter().copied().filter(|index| !self.result.contains(index)).collect();
            summed.sort_unstable();
            summed.dedup();
            summed
        };
        !summed(self.left).is_empty() && summed(self.left) == summed(self.right)
    }

    /// Whether the kernel can read an operand where it lies.
    pub fn reads(&self, blocks: &[Block<Index>]) -> bool {
        let all: Vec<Index> = blocks.iter().flat_map(|block| block.members().to_vec()).collect();
        let is_batch = |index: &Index| self.result.contains(index) && self.part(*index) == Part::Batch;
        let plain = |block: &Block<Index>| matches!(block, Block::Group(group) if group.iter().all(|index| is_batch(index) == is_batch(&group[0])));
        blocks.iter().all(plain) && (1..all.len()).all(|at| !all[..at].contains(&all[at]))
    }

    /// Whether the kernel can write this layout: the columns must run along its end.
    pub fn writes(&self, blocks: &[Block<Index>]) -> bool {
        let columns = self.columns();
        let all: Vec<Index> = blocks.iter().flat_map(|block| block.members().to_vec()).collect();
        let is_column = |index: &Index| columns.contains(index);
        let whole = |block: &Block<Index>| {
            block.members().iter().all(|index| is_column(index) == is_column(&block.members()[0]))
        };
        self.reads(blocks)
            && all[all.len() - columns.len()..].iter().all(is_column)
            && (columns.len() == 1 || blocks.iter().all(whole))
    }

    /// The blocks in the order that suits the kernel. `regroup` may also reorder within a group.
    pub fn arrange(&self, mut blocks: Vec<Block<Index>>, regroup: bool) -> Vec<Block<Index>> {
        for block in &mut blocks {
            if let Block::Group(group) = block
                && regroup
            {
                group.sort_by_key(|&index| self.part(index));
            }
        }
        blocks.sort_by_key(|block| block.members().iter().map(|&index| self.part(index)).max());
        blocks
    }

    /// The groups of `blocks`, divided so that the kernel can write them.
    pub fn divide(&self, blocks: &[Block<Index>]) -> Vec<Block<Index>> {
        let mut divided = Vec::new();
        for block in blocks {
            let rank = if let Block::Group(group) = block { group.len() } else { 1 };
            for group in block.members().chunks(rank) {
                for part in [Part::Batch, Part::Row, Part::Column] {
                    let members: Vec<Index> =
                        group.iter().copied().filter(|&index| self.part(index) == part).collect();
                    divided.extend((!members.is_empty()).then_some(Block::Group(members)));
                }
            }
        }
        self.arrange(divided, false)
    }
}

/// The operands of a mean over `row` as the moment kernel takes them, a weight and then two or
/// three vectors in the order of the result's storage, with the number of vectors.
pub fn moment(
    schedule: &Schedule,
    result: &[Block<Index>],
    operands: &[Access],
    row: Index,
) -> Option<(Vec<Access>, usize)> {
    let (mut ordered, mut vectors): (Vec<Access>, Vec<Access>) =
        operands.iter().cloned().partition(|operand| operand.indices == [row]);
    let count = vectors.len();
    let is_signed = vectors.iter().any(|vector| !schedule.signed_groups(vector).is_empty());
    if is_signed || ordered.len() > 1 || !(2..=3).contains(&count) {
        return None;
    }
    let mut take = |wanted: &dyn Fn(&[Block<Index>]) -> bool| {
        let fits = |vector: &Access| {
            schedule
                .blocks(vector)
                .split_last()
                .is_some_and(|(last, own)| last.members() == [row] && !own.is_empty() && wanted(own))
        };
        let vector = vectors.remove(vectors.iter().position(fits)?);
        let blocks = schedule[vector.value].layout.len() - 1;
        ordered.push(vector);
        Some(blocks)
    };
    let mut rest = result;
    while let Some(first) = rest.first() {
        let same = |a: &Block<Index>, b: &Block<Index>| match (a, b) {
            (Block::Group(a), Block::Group(b)) => {
                a.len() == b.len() && b.iter().all(|index| a.contains(index))
            }
            _ => a == b,
        };
        if let Some(blocks) =
            take(&|own| own.len() <= rest.len() && own.iter().zip(rest).all(|(a, b)| same(a, b)))
        {
            rest = &rest[blocks..];
            continue;
        }
        let Block::Group(group) = first else { return None };
        for &index in group {
            take(&|own| own == [Block::Group(vec![index])])?;
        }
        rest = &rest[1..];
    }
    vectors.is_empty().then_some((ordered, count))
}
