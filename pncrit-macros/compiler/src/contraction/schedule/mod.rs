//! From a plan to loops: passes over rows, a layout and a buffer for each value, and a kernel for
//! each step.

mod buffers;
mod lower;
pub mod nest;
mod passes;
mod tiled;

use std::collections::BTreeMap;
use std::ops;

use super::algebra::{Index, Rational};
use super::plan::Plan;
use super::plan::polynomial::{Extent, Polynomial};
use super::symbols::{SizeId, Symbols, TensorId};
use super::symmetry::Block;
use nest::Nest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValueId(pub usize);

/// A tensor in memory, or one block of its rows.
pub struct Value {
    pub tensor: TensorId,
    /// Row-major over these blocks of slots. Row slots come last.
    pub layout: Vec<Block<usize>>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The caller's, or part of a block of rows that has been read.
    Given,
    Output,
    /// A local variable: a scalar, or an array of a small fixed size.
    Local,
    /// Nowhere: an entry is computed where it is read.
    Fused,
    Buffer(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub value: ValueId,
    pub indices: Vec<Index>,
}

pub enum Statement {
    /// Makes room for a value. Unless it is zeroed, its first step overwrites it.
    Reserve {
        value: ValueId,
        zeroed: bool,
    },
    Step(Step),
    Pass(Pass),
}

pub struct Step {
    pub result: Access,
    pub coefficient: Rational,
    /// The rows that this step takes a mean over.
    pub mean: Option<SizeId>,
    pub operands: Vec<Access>,
    pub overwrite: bool,
    pub kernel: Kernel,
}

pub enum Kernel {
    /// Writes out ones, an identity or an embedding.
    Constant,
    Invert,
    /// Copies a packed symmetric matrix into both triangles.
    Unpack,
    Operator,
    /// Raises each entry of the first operand. Any others are the ones of its rows.
    Power(Rational),
    /// Adds each row of a block to its group.
    GroupSum,
    /// Copies a block of rows to an output.
    Store,
    /// A matrix product on packed operands. The second supplies the columns.
    Product,
    /// A mean of outer products of the last `vectors` operands; any other is the weight.
    Moment {
        vectors: usize,
    },
    Loops(Nest),
}

/// A loop over blocks of rows.
pub struct Pass {
    pub rows: SizeId,
    /// The groups of the enclosing pass, if this one takes only their rows.
    pub within: Option<SizeId>,
    /// The block of each tensor that the source fills, then the block of ones.
    pub given: Vec<ValueId>,
    /// The buffer that holds them.
    pub buffer: usize,
    /// The values outside that the pass adds to.
    pub totals: Vec<ValueId>,
    /// The outputs whose rows it writes.
    pub stored: Vec<ValueId>,
    pub body: Vec<Statement>,
    /// How many buffers the body needs. A nested pass uses those of the outermost.
    pub buffers: usize,
}

pub struct Schedule {
    pub symbols: Symbols,
    pub values: Vec<Value>,
    pub body: Vec<Statement>,
    pub buffers: usize,
    pub outputs: Vec<ValueId>,
    pub time: Polynomial,
    pub fused: BTreeMap<ValueId, Fused>,
}

/// A sum of products, to a power. The indices are the slots of the value that it stands for.
pub struct Fused {
    pub terms: Vec<(Rational, Vec<Access>)>,
    pub exponent: Rational,
}

/// Where a schedule keeps its intermediates and its kernels' tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Workspace,
    /// Nothing outlives a call, so plain loops beat the kernels up to larger sizes.
    Stack,
}

pub fn schedule(plan: Plan, inputs: &[TensorId], home: Home) -> Schedule {
    let Plan { mut system, time } = plan;
    passes::separate_means(&mut system);
    let scopes = passes::place(&system);
    let mut schedule = lower::lower(system, &scopes, inputs, time, home);
    schedule.buffers = buffers::assign(&mut schedule.body, &mut schedule.values, &schedule.fused);
    schedule
}

impl ops::Index<ValueId> for Schedule {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.values[id.0]
    }
}

impl Access {
    /// An operand of a fused value, where that value is read as `outer`.
    pub fn within(&self, outer: &Self) -> Self {
        Self { value: self.value, indices: self.indices.iter().map(|slot| outer.indices[slot.id]).collect() }
    }
}

impl Step {
    /// What the kernel reads. A loop nest may read copies of the operands.
    pub fn reads(&self) -> Vec<&Access> {
        match &self.kernel {
            Kernel::Loops(nest) => nest.terms.iter().flat_map(|(_, operands)| operands).collect(),
            _ => self.operands.iter().collect(),
        }
    }
}

impl Statement {
    /// Calls `f` on this statement and all inside it, with the rows of the passes around each.
    pub fn visit<'a>(&'a self, around: &[SizeId], f: &mut impl FnMut(&'a Self, &[SizeId])) {
        f(self, around);
        if let Self::Pass(pass) = self {
            let around = [around, &[pass.rows]].concat();
            pass.body.iter().for_each(|statement| statement.visit(&around, f));
        }
    }
}

impl Schedule {
    pub fn visit<'a>(&'a self, mut f: impl FnMut(&'a Statement, &[SizeId])) {
        self.body.iter().for_each(|statement| statement.visit(&[], &mut f));
    }

    pub fn sizes(&self, value: ValueId) -> &[SizeId] {
        &self.symbols[self[value].tensor].sizes
    }

    /// The indices of an access, arranged as they are stored.
    pub fn blocks(&self, access: &Access) -> Vec<Block<Index>> {
        self[access.value].layout.iter().map(|block| block.map(|slot| access.indices[slot])).collect()
    }

    /// The same, without the blocks.
    pub fn stored_indices(&self, access: &Access) -> Vec<Index> {
        self.blocks(access).iter().flat_map(|block| block.members().to_vec()).collect()
    }

    /// The indices of each antisymmetric group that an access's value packs, in the order of storage.
    pub fn signed_groups(&self, access: &Access) -> Vec<Vec<Index>> {
        let (value, symmetry) = (&self[access.value], &self.symbols[self[access.value].tensor].symmetry);
        let groups = value.layout.iter().flat_map(Block::groups);
        let signed =
            groups.filter(|slots| slots.len() > 1 && symmetry.swap_sign(slots[0], slots[1]) == Some(-1));
        signed.map(|slots| slots.iter().map(|&slot| access.indices[slot]).collect()).collect()
    }

    /// The entries of a value, as a factor and an extent.
    pub fn entries(&self, value: ValueId) -> (f64, Extent) {
        extent(self[value].layout.iter().map(|block| block.map(|slot| self.sizes(value)[slot])))
    }

    /// The multiply-adds of a step over all rows, as a factor and an extent.
    pub fn multiply_adds(&self, step: &Step) -> (f64, Extent) {
        let count =
            |blocks: &[Block<Index>]| extent(blocks.iter().map(|block| block.map(|index| index.size)));
        let mut blocks = self.blocks(&step.result);
        match &step.kernel {
            Kernel::Constant | Kernel::Unpack | Kernel::Operator | Kernel::Store => {
                return (0.0, Extent::default());
            }
            Kernel::GroupSum | Kernel::Power(_) => return self.entries(step.operands[0].value),
            Kernel::Invert => {
                let indices = &step.result.indices;
                return (
                    if blocks.len() == 1 { 0.5 } else { 1.0 },
                    Extent(vec![(indices[0].size, 1); 2 * indices.len() - 1]),
                );
            }
            Kernel::Loops(nest) => {
                let (share, extent) = count(&nest.walk);
                return (share * nest.terms.len() as f64, extent);
            }
            Kernel::Product | Kernel::Moment { .. } => {}
        }
        let [first, .., last] = &step.operands[..] else { unreachable!("a tiled step has two operands") };
        for (a, b) in
            self.blocks(first).iter().flat_map(|a| self.blocks(last).into_iter().map(move |b| (a, b)))
        {
            let summed = |index: &Index| b.members().contains(index) && !step.result.indices.contains(index);
            let group: Vec<Index> = a.members().iter().copied().filter(summed).collect();
            blocks.extend((!group.is_empty()).then_some(Block::Group(group)));
        }
        count(&blocks)
    }
}

/// An exchange counts as half of all pairs of pairs, which is right to leading order.
fn extent(blocks: impl Iterator<Item = Block<SizeId>>) -> (f64, Extent) {
    let (mut share, mut groups) = (1.0, Vec::new());
    for block in blocks {
        if let Block::Exchange { .. } = block {
            share /= 2.0;
        }
        groups.extend(block.groups().map(|sizes| (sizes[0], sizes.len())));
    }
    (share, Extent(groups))
}
