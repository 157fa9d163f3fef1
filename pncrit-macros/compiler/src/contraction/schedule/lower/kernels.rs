//! Chooses the kernel of a step, and with it the layout of its result.

use super::Lowering;
use crate::contraction::algebra::{Index, Monomial};
use crate::contraction::plan::typical_size;
use crate::contraction::schedule::nest::Nest;
use crate::contraction::schedule::tiled::{Product, moment};
use crate::contraction::schedule::{Access, Kernel, Place, Step, ValueId};
use crate::contraction::symbols::Kind;
use crate::contraction::symmetry::{Block, Sign, parity};

/// Fewer columns than this leave a SIMD register mostly empty.
const NARROW: f64 = 4.0;

/// What a step may change about the layout of its result.
#[derive(Clone, Copy)]
pub struct Freedom {
    /// The order of the blocks, which the first term chooses.
    pub blocks: bool,
    /// The order within a group. The terms of a sum need not be symmetric one by one, so they must
    /// all take the same entry of each orbit.
    pub groups: bool,
}

impl Lowering<'_> {
    pub(super) fn choose_kernel(&mut self, step: &mut Step, term: &Monomial, freedom: Freedom) {
        let symbols = &self.schedule.symbols;
        if term.factors.iter().any(|factor| symbols[factor.tensor].kind == Kind::Operator) {
            return;
        }
        let small = self.is_small(term.indices().iter().map(|index| index.size));
        let fused = self.prepare_operands(step, term, small);
        let symbols = &self.schedule.symbols;
        let is_row = |index: &Index| symbols.counts_rows(index.size);
        let result_row =
            self.schedule.blocks(&step.result).last().map(|block| block.members()[0]).filter(is_row);
        let row = result_row.or(term.indices().into_iter().find(is_row));
        // A small step, and one that computes an operand as it goes, is plain loops.
        let small = small || fused;
        if term.factors.iter().any(|factor| symbols.is_positions(factor.tensor)) {
            step.kernel = Kernel::Loops(Nest::sparse(&self.schedule, &step.result, &step.operands));
            return;
        }
        if row.is_none() && !small && (self.try_square(step, freedom) || self.try_scatter(step, term)) {
            return;
        }
        if row == result_row && !small && self.try_product(step, row, freedom, false) {
            return;
        }
        if freedom.blocks {
            let mut operands: Vec<&Access> = step.operands.iter().collect();
            if row.is_none() {
                operands.sort_by_key(|access| usize::MAX - access.indices.len());
            }
            self.follow_operands(step.result.value, &operands);
        }
        if let Some(row) = row.filter(|_| result_row.is_none())
            && let Some((operands, vectors)) =
                moment(&self.schedule, &self.schedule.blocks(&step.result), &step.operands, row)
        {
            step.operands = operands;
            step.kernel = Kernel::Moment { vectors };
            return;
        }
        if !small && row.is_none() && term.indices().len() > 2 {
            self.symmetrise_operands(step);
        }
        // A copy of a matrix is cheap beside a loop of a higher order, and a symmetric one is shared.
        let can_copy = |access: &Access| {
            let is_deep = term.indices().len() > 2 && self.is_matrix(access);
            !small && step.operands.len() > 1 && (is_deep || self.is_symmetric_matrix(access))
        };
        let mut nest = Nest::new(&self.schedule, &step.result, &step.operands, row, can_copy);
        nest.contiguous &= !small;
        let gathers = !nest.contiguous && !small && row.is_none() && !step.result.indices.is_empty();
        if gathers && self.try_product(step, row, freedom, true) {
            return;
        }
        let can_copy_any = row.is_none() && step.operands.len() > 1;
        let mut terms = std::mem::take(&mut nest.terms);
        for access in terms.iter_mut().flat_map(|(_, operands)| operands) {
            // Inside three loops, even the offset of a packed entry is too dear to compute.
            let is_dear = term.indices().len() > 3 && self.is_symmetric_matrix(access) && can_copy_any;
            if nest.contiguous && (is_dear || !nest.is_line(&self.schedule, access)) {
                *access = match self.is_symmetric_matrix(access) {
                    true => self.unpack(access, nest.innermost()),
                    false => self.transpose(access),
                };
            }
        }
        step.kernel = Kernel::Loops(Nest { terms, ..nest });
    }

    /// Stores a fused operand whose entries would be computed more than once, and unpacks antisymmetric
    /// matrices. Returns whether a fused operand is left.
    fn prepare_operands(&mut self, step: &mut Step, term: &Monomial, small: bool) -> bool {
        let (indices, mut fused, several) = (term.indices(), false, step.operands.len() > 1);
        for access in &mut step.operands {
            let copied = if self.schedule[access.value].place == Place::Fused {
                let read_once = indices.iter().all(|index| access.indices.contains(index));
                fused |= read_once;
                !read_once
            } else {
                several && !small && self.is_matrix(access) && !self.schedule.signed_groups(access).is_empty()
            };
            if copied {
                *access = self.spread(access, |_| false);
            }
        }
        fused
    }

    /// The product kernel knows no signs. So an antisymmetric group stays packed only if the kernel meets
    /// its indices in one order: within a group of the result, or summed against a like group. Returns the
    /// operands, and the sign of those orders.
    fn without_signs(&mut self, side: &Product, result: &[Block<Index>]) -> ([Access; 2], Sign) {
        let groups = [side.left, side.right].map(|access| {
            let blocks = self.schedule.blocks(access);
            let plain: Vec<_> =
                blocks.iter().flat_map(Block::groups).map(|group| Block::Group(group.to_vec())).collect();
            if side.reads(&plain) { self.schedule.signed_groups(access) } else { Vec::new() }
        });
        let within = |group: &[Index], whole: &[Index]| group.iter().all(|index| whole.contains(index));
        let order_of = |group: &[Index]| {
            let is_summed = group.iter().all(|index| !side.result.contains(index));
            let like =
                |of: usize| groups[of].iter().find(|other| within(group, other) && within(other, group));
            let is_batch =
                |index: &Index| side.left.indices.contains(index) && side.right.indices.contains(index);
            let of_result = result.iter().find_map(|block| match block {
                Block::Group(whole) if within(group, whole) && !group.iter().any(is_batch) => Some(whole),
                _ => None,
            });
            if is_summed { like(0).filter(|_| like(1).is_some()) } else { of_result }
        };
        let mut sign = 1;
        for group in groups.iter().flatten() {
            if let Some(order) = order_of(group) {
                let position = |index: Index| order.iter().position(|&other| other == index);
                sign *= parity(group, |a, b| position(a) < position(b));
            }
        }
        let operands = [(side.left, &groups[0]), (side.right, &groups[1])].map(|(access, readable)| {
            let signed = self.schedule.signed_groups(access);
            let stays = |group: &[Index]| {
                let among = |groups: &[Vec<Index>]| groups.iter().any(|other| other == group);
                !among(&signed) || among(readable) && order_of(group).is_some()
            };
            let is_plain = self.schedule.blocks(access).iter().all(|block| matches!(block, Block::Group(_)));
            if signed.iter().all(|group| is_plain && stays(group)) {
                access.clone()
            } else {
                self.spread(access, stays)
            }
        });
        (operands, sign)
    }

    /// Orders the result's blocks as the operands store them.
    fn follow_operands(&mut self, result: ValueId, operands: &[&Access]) {
        let stored: Vec<Index> = operands
            .iter()
            .flat_map(|access| self.schedule.blocks(access))
            .flat_map(|block| block.members().to_vec())
            .collect();
        let mut blocks = self.schedule.blocks(&self.head(result));
        blocks.sort_by_key(|block| stored.iter().position(|index| block.members().contains(index)));
        self.set_layout(result, &blocks);
    }

    /// Reorders a value's blocks, given in the indices of its head. Row slots stay last.
    fn set_layout(&mut self, value: ValueId, blocks: &[Block<Index>]) {
        let is_row = |block: &&Block<Index>| self.schedule.symbols.counts_rows(block.members()[0].size);
        let before = self.schedule.blocks(&self.head(value));
        let layout = blocks.iter().filter(|block| !is_row(block)).chain(before.iter().filter(is_row));
        self.schedule.values[value.0].layout = layout.map(|block| block.map(|index| index.id)).collect();
    }

    /// Makes the step a matrix product if it is one. `thin` also allows a product with one column.
    fn try_product(&mut self, step: &mut Step, row: Option<Index>, freedom: Freedom, thin: bool) -> bool {
        let [a, b] = &step.operands.clone()[..] else { return false };
        let result = step.result.indices.clone();
        let mut sides = vec![
            Product { left: a, right: b, result: &result },
            Product { left: b, right: a, result: &result },
        ];
        let worthwhile = match thin {
            true => [a, b].iter().all(|access| sides[0].reads(&self.schedule.blocks(access))),
            false => sides.iter().all(|side| !side.columns().is_empty()),
        };
        if !sides[0].sums() || !worthwhile {
            return false;
        }
        let symbols = &self.schedule.symbols;
        let typical = symbols.size_values(|size| typical_size(symbols, size));
        sides.retain(|side| row.is_none_or(|row| side.columns().contains(&row)));
        // The smaller operand supplies the columns, since it may have to be copied.
        sides.sort_by_key(|side| {
            let width: f64 = side.columns().iter().map(|index| typical[index.size.0]).product();
            (!thin && width < NARROW, side.right.indices.len())
        });
        let Some(preferred) = sides.first() else { return false };
        if freedom.blocks {
            self.follow_operands(step.result.value, &[preferred.left, preferred.right]);
            self.set_layout(
                step.result.value,
                &preferred.arrange(self.schedule.blocks(&step.result), freedom.groups),
            );
        }
        let blocks = self.schedule.blocks(&step.result);
        let direct = sides.iter().take(if thin { 1 } else { 2 }).find(|side| side.writes(&blocks));
        let side = direct.unwrap_or(preferred);
        let written = if direct.is_some() { blocks.clone() } else { side.divide(&blocks) };
        let ([left, right], sign) = self.without_signs(side, &written);
        step.operands = vec![self.readable(side, &left, false), self.readable(side, &right, true)];
        step.coefficient *= sign;
        step.kernel = Kernel::Product;
        if direct.is_none() {
            let sizes = self.schedule.sizes(step.result.value).to_vec();
            let result = Access { value: self.temporary(sizes), indices: result.clone() };
            self.schedule.values[result.value.0].layout =
                written.iter().map(|block| block.map(|index| index.id)).collect();
            let operands = std::mem::replace(&mut step.operands, vec![result.clone()]);
            self.push_temporary(result, operands, Kernel::Product);
            step.kernel =
                Kernel::Loops(Nest::new(&self.schedule, &step.result, &step.operands, None, |_| false));
        }
        true
    }
}
