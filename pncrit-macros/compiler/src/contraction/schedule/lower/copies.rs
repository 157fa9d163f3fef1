//! Copies of operands, in the forms that kernels read.

use super::Lowering;
use crate::contraction::algebra::{Index, Rational};
use crate::contraction::schedule::nest::Nest;
use crate::contraction::schedule::tiled::Product;
use crate::contraction::schedule::{Access, Kernel, Place, Statement, Step, Value, ValueId};
use crate::contraction::symbols::{Kind, SizeId};
use crate::contraction::symmetry::{Block, Symmetry};

impl Lowering<'_> {
    pub(super) fn temporary(&mut self, sizes: Vec<SizeId>) -> ValueId {
        let layout = Symmetry::default().blocks(sizes.len());
        let tensor = self.schedule.symbols.add("", sizes, Symmetry::default(), Kind::Intermediate);
        self.schedule.values.push(Value { tensor, layout, place: Place::Buffer(0) });
        ValueId(self.schedule.values.len() - 1)
    }

    pub(super) fn push_temporary(&mut self, result: Access, operands: Vec<Access>, kernel: Kernel) {
        let overwrite = matches!(kernel, Kernel::Product);
        self.push(Statement::Reserve { value: result.value, zeroed: !overwrite });
        self.push(Statement::Step(Step {
            result,
            coefficient: Rational::ONE,
            mean: None,
            operands,
            overwrite,
            kernel,
        }));
    }

    /// The operand, or a copy of it in a form that the product kernel reads.
    pub(super) fn readable(&mut self, product: &Product, access: &Access, supplies_columns: bool) -> Access {
        let blocks = self.schedule.blocks(access);
        let column = product.columns().last().copied().filter(|_| supplies_columns);
        if self.is_symmetric_matrix(access) && (column.is_some() || !product.reads(&blocks)) {
            return self.unpack(access, column);
        }
        if product.reads(&blocks) {
            return access.clone();
        }
        let mut indices: Vec<Index> = Vec::new();
        for index in blocks.iter().flat_map(Block::members) {
            indices.extend((!indices.contains(index)).then_some(index));
        }
        let copy =
            Access { value: self.temporary(indices.iter().map(|index| index.size).collect()), indices };
        // Of a symmetric exchange, the two pairs can stay packed.
        let slot = |index: &Index| copy.indices.iter().position(|other| other == index).unwrap_or(0);
        let packed: Vec<Block<Index>> =
            blocks.iter().flat_map(Block::groups).map(|group| Block::Group(group.to_vec())).collect();
        if product.reads(&packed) {
            self.schedule.values[copy.value.0].layout =
                packed.iter().map(|block| block.map(|index| slot(&index))).collect();
        }
        let operands = vec![access.clone()];
        let nest = Nest::new(&self.schedule, &copy, &operands, None, |_| false);
        self.push_temporary(copy.clone(), operands, Kernel::Loops(nest));
        copy
    }

    /// A copy in which only the groups that `stays` accepts are packed.
    pub(super) fn spread(&mut self, access: &Access, stays: impl Fn(&[Index]) -> bool) -> Access {
        let (original, symmetry) =
            (access.value, self.schedule.symbols[self.schedule[access.value].tensor].symmetry.clone());
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for slots in self.schedule[original].layout.iter().flat_map(Block::groups) {
            let indices: Vec<Index> = slots.iter().map(|&slot| access.indices[slot]).collect();
            groups.extend(slots.chunks(if stays(&indices) { slots.len() } else { 1 }).map(<[usize]>::to_vec));
        }
        if let Some(&value) = self.spread.get(&(original, groups.clone())) {
            return Access { value, indices: access.indices.clone() };
        }
        let copy = self.temporary(self.schedule.sizes(original).to_vec());
        let (tensor, order) = (self.schedule[copy].tensor, access.indices.len());
        let together = |a, b| groups.iter().any(|group| group.contains(&a) && group.contains(&b));
        self.schedule.symbols[tensor].symmetry =
            Symmetry::from_classes(order, |a, b| symmetry.swap_sign(a, b).filter(|_| together(a, b)));
        self.schedule.values[copy.0].layout = groups.iter().cloned().map(Block::Group).collect();
        let mut nest = Nest::new(&self.schedule, &self.head(copy), &[self.head(original)], None, |_| false);
        (nest.contiguous, nest.walk) = (false, self.schedule.blocks(&self.head(copy)));
        // A copy of a block of rows lasts only as long as the block, so it is not shared.
        let has_rows = self.schedule.symbols.has_rows(tensor);
        self.fill(
            if has_rows { self.bodies.len() - 1 } else { 0 },
            copy,
            Kernel::Loops(nest),
            Some(original),
        );
        if !has_rows {
            self.spread.insert((original, groups), copy);
        }
        Access { value: copy, indices: access.indices.clone() }
    }

    pub(super) fn is_matrix(&self, access: &Access) -> bool {
        matches!(access.indices[..], [a, b] if a != b)
            && !self.schedule.symbols.has_rows(self.schedule[access.value].tensor)
    }

    pub(super) fn is_symmetric_matrix(&self, access: &Access) -> bool {
        self.is_matrix(access)
            && self.schedule.symbols[self.schedule[access.value].tensor].symmetry.swaps(0, 1)
    }

    /// Replaces a matrix by its symmetric part where the loops would read it both ways round. That halves
    /// their terms.
    pub(super) fn symmetrise_operands(&mut self, step: &mut Step) {
        for at in 0..step.operands.len() {
            let (access, operands) = (&step.operands[at], &step.operands);
            let is_alone = operands.iter().filter(|other| other.value == access.value).count() == 1;
            if !(is_alone && self.is_matrix(access)) || self.is_symmetric_matrix(access) {
                continue;
            }
            let nest = Nest::new(&self.schedule, &step.result, operands, None, |_| true);
            if nest.is_symmetric_in(&self.schedule, access.value) {
                step.operands[at].value = self.symmetric_part(access.value);
            }
        }
    }

    pub(super) fn symmetric_part(&mut self, matrix: ValueId) -> ValueId {
        if let Some(&part) = self.symmetric_parts.get(&matrix) {
            return part;
        }
        let part = self.temporary(self.schedule.sizes(matrix).to_vec());
        let tensor = self.schedule[part].tensor;
        self.schedule.symbols.tensors[tensor.0].symmetry = Symmetry::full(2);
        self.bodies[0].push(Statement::Reserve { value: part, zeroed: true });
        let (result, mut operand) = (self.head(part), self.head(matrix));
        for _ in 0..2 {
            let mut nest =
                Nest::new(&self.schedule, &result, std::slice::from_ref(&operand), None, |_| false);
            nest.contiguous = false;
            self.bodies[0].push(Statement::Step(Step {
                result: result.clone(),
                coefficient: Rational::new(1, 2),
                mean: None,
                operands: vec![operand.clone()],
                overwrite: false,
                kernel: Kernel::Loops(nest),
            }));
            operand.indices.reverse();
        }
        self.symmetric_parts.insert(matrix, part);
        part
    }

    /// The same entries, in a copy that is stored the other way round.
    pub(super) fn transpose(&mut self, access: &Access) -> Access {
        let original = access.value;
        if !self.copies.contains_key(&original) {
            let copy = self.temporary(self.schedule.sizes(original).to_vec());
            self.schedule.values[copy.0].layout =
                self.schedule[original].layout.iter().rev().cloned().collect();
            let nest = Nest::new(&self.schedule, &self.head(copy), &[self.head(original)], None, |_| false);
            self.fill(0, copy, Kernel::Loops(nest), Some(original));
            self.copies.insert(original, copy);
        }
        Access { value: self.copies[&original], indices: access.indices.clone() }
    }

    /// A symmetric matrix with both triangles stored, and `last` as its contiguous index.
    pub(super) fn unpack(&mut self, access: &Access, last: Option<Index>) -> Access {
        let mut indices = access.indices.clone();
        indices.sort_by_key(|&index| Some(index) == last);
        let packed = access.value;
        if self.schedule[packed].layout.len() == 2 {
            return Access { value: packed, indices };
        }
        if !self.copies.contains_key(&packed) {
            let tensor = self.schedule[packed].tensor;
            self.schedule.values.push(Value {
                tensor,
                layout: Symmetry::default().blocks(2),
                place: Place::Buffer(0),
            });
            let dense = ValueId(self.schedule.values.len() - 1);
            self.fill(0, dense, Kernel::Unpack, Some(packed));
            self.copies.insert(packed, dense);
        }
        Access { value: self.copies[&packed], indices }
    }
}
