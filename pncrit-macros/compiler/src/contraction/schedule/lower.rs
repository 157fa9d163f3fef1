//! Turns placed equations into statements, choosing each value's layout and each step's kernel.

use std::collections::BTreeMap;

use super::nest::Nest;
use super::passes::{Instance, Scope, Task, mean_rows, operand};
use super::tiled::{Product, moment};
use super::{Access, Kernel, Pass, Place, Schedule, Statement, Step, Value, ValueId};
use crate::contraction::algebra::{Factor, Index, Monomial, Rational, System};
use crate::contraction::plan::polynomial::Polynomial;
use crate::contraction::plan::typical_size;
use crate::contraction::symbols::{Kind, SizeId, SizeKind, TensorId};
use crate::contraction::symmetry::{Block, Symmetry};

/// A step over fixed sizes with no more iterations than this is plain loops, and a value of no
/// more entries lives on the stack.
const SMALL: f64 = 512.0;
/// Fewer columns than this leave a SIMD register mostly empty.
const NARROW: f64 = 4.0;

struct Lowering<'a> {
    system: System,
    scopes: &'a [Scope],
    inputs: &'a [TensorId],
    schedule: Schedule,
    instances: BTreeMap<Instance, ValueId>,
    /// For a matrix, its unpacked or transposed copy.
    copies: BTreeMap<ValueId, ValueId>,
    /// The statements so far of each scope that is open, outermost first.
    bodies: Vec<Vec<Statement>>,
    /// The means of the innermost open pass.
    totals: Vec<ValueId>,
}

pub fn lower(system: System, scopes: &[Scope], inputs: &[TensorId], time: Polynomial) -> Schedule {
    let schedule = Schedule {
        symbols: system.symbols.clone(),
        values: vec![],
        body: vec![],
        buffers: 0,
        outputs: vec![],
        time,
    };
    let mut lowering = Lowering {
        system,
        scopes,
        inputs,
        schedule,
        instances: BTreeMap::new(),
        copies: BTreeMap::new(),
        bodies: vec![],
        totals: vec![],
    };
    lowering.schedule.body = lowering.scope(0);
    let output = |&tensor: &TensorId| lowering.instances[&Instance { tensor, scopes: Vec::new() }];
    lowering.schedule.outputs = lowering.system.outputs.iter().map(output).collect();
    lowering.schedule
}

impl Lowering<'_> {
    fn scope(&mut self, scope: usize) -> Vec<Statement> {
        self.bodies.push(Vec::new());
        for entry in &self.scopes[scope].entries {
            match &entry.task {
                Task::Compute(instance) if !self.instances.contains_key(instance) => {
                    self.compute(instance, scope)
                }
                Task::Compute(_) => {}
                Task::Pass(inner) => self.pass(*inner),
            }
        }
        self.bodies.pop().expect("pushed above")
    }

    fn pass(&mut self, scope: usize) {
        let rows = self.scopes[scope].rows.expect("a pass has rows");
        let symbols = &mut self.schedule.symbols;
        let ones = symbols.ones(rows);
        let filled = self.inputs.iter().copied().filter(|&id| symbols[id].sizes.first() == Some(&rows));
        let tensors: Vec<TensorId> = filled.chain([ones]).collect();
        let given: Vec<ValueId> =
            tensors.into_iter().map(|tensor| self.given(&Instance { tensor, scopes: vec![scope] })).collect();
        let outer_totals = std::mem::take(&mut self.totals);
        let body = self.scope(scope);
        let totals = std::mem::replace(&mut self.totals, outer_totals);
        self.push(Statement::Pass(Pass { rows, given, buffer: 0, totals, body, buffers: 0 }));
    }

    fn push(&mut self, statement: Statement) {
        self.bodies.last_mut().expect("a scope is open").push(statement);
    }

    /// A value in the tensor's own layout, with the row slot of the outermost pass last.
    fn value(&mut self, instance: &Instance) -> ValueId {
        let symbols = &self.schedule.symbols;
        let tensor = &symbols[instance.tensor];
        let rows: Vec<usize> =
            (0..tensor.sizes.len()).filter(|&slot| symbols.counts_rows(tensor.sizes[slot])).collect();
        let mut layout = tensor.symmetry.blocks(tensor.sizes.len());
        layout.sort_by_key(|block| {
            rows.iter().position(|slot| block.members() == [*slot]).map(|at| usize::MAX - instance.scopes[at])
        });
        let place = if tensor.sizes.is_empty() {
            Place::Local
        } else if self.system.outputs.contains(&instance.tensor) {
            Place::Output
        } else if self.is_small(tensor.sizes.iter().copied()) {
            Place::Local
        } else {
            Place::Buffer(0)
        };
        self.schedule.values.push(Value { tensor: instance.tensor, layout, place });
        ValueId(self.schedule.values.len() - 1)
    }

    fn given(&mut self, instance: &Instance) -> ValueId {
        let value = self.value(instance);
        self.schedule.values[value.0].place = Place::Given;
        self.instances.insert(instance.clone(), value);
        value
    }

    fn is_small(&self, mut sizes: impl Iterator<Item = SizeId>) -> bool {
        let fixed = |count: f64, size: SizeId| {
            if let SizeKind::Fixed(n) = self.schedule.symbols[size].kind {
                Some(count * n as f64)
            } else {
                None
            }
        };
        sizes.try_fold(1.0, fixed).is_some_and(|count| count <= SMALL)
    }

    fn head(&self, value: ValueId) -> Access {
        Access {
            value,
            indices: Factor::head(self.schedule[value].tensor, self.schedule.sizes(value)).indices,
        }
    }

    /// Adds to `body` a value that one fixed kernel writes.
    fn fill(&mut self, body: usize, value: ValueId, kernel: Kernel, from: Option<ValueId>) {
        let operands = from.map(|from| self.head(from)).into_iter().collect();
        let step = Step {
            result: self.head(value),
            coefficient: Rational::ONE,
            mean: None,
            operands,
            overwrite: true,
            kernel,
        };
        self.bodies[body]
            .extend([Statement::Reserve { value, zeroed: step.operands.is_empty() }, Statement::Step(step)]);
    }

    fn compute(&mut self, instance: &Instance, scope: usize) {
        let kind = self.schedule.symbols[instance.tensor].kind;
        if matches!(kind, Kind::Input | Kind::Operator) {
            self.given(instance);
            return;
        }
        let value = self.value(instance);
        self.instances.insert(instance.clone(), value);
        let Some(terms) = self.system.equations.get(&instance.tensor).cloned() else {
            let Kind::Inverse(tensor) = kind else { return self.fill(0, value, Kernel::Constant, None) };
            // The kernel returns both triangles, which is how matrices are read anyway.
            self.schedule.values[value.0].layout =
                Symmetry::default().blocks(self.schedule.sizes(value).len());
            return self.fill(
                0,
                value,
                Kernel::Invert,
                Some(self.instances[&Instance { tensor, scopes: vec![] }]),
            );
        };
        let mean = mean_rows(&self.system, instance.tensor);
        let home = self.bodies.len() - 1 - usize::from(mean.is_some());
        self.totals.extend(mean.map(|_| value));
        if terms.is_empty() {
            self.push(Statement::Reserve { value, zeroed: true });
        }
        // An output, and whatever a fixed kernel or a callback reads, keeps its declared layout.
        let inverted =
            self.schedule.symbols.tensors.iter().any(|tensor| tensor.kind == Kind::Inverse(instance.tensor));
        let flexible = kind != Kind::Computed && !inverted;
        for (at, term) in terms.iter().enumerate() {
            let access = |factor: &Factor| {
                let value = self.instances[&operand(&self.schedule.symbols, instance, factor, scope)];
                Access { value, indices: factor.indices.clone() }
            };
            let mut step = Step {
                result: self.head(value),
                coefficient: term.coefficient,
                mean,
                operands: term.factors.iter().map(access).collect(),
                overwrite: false,
                kernel: Kernel::Operator,
            };
            let freedom = Freedom { blocks: flexible && at == 0, groups: flexible && terms.len() == 1 };
            self.choose_kernel(&mut step, term, freedom);
            if at == 0 {
                let sums = term.indices().len() > step.result.indices.len();
                step.overwrite = mean.is_none()
                    && match &step.kernel {
                        Kernel::Loops(nest) => !sums && !nest.contiguous && !step.result.indices.is_empty(),
                        kernel => matches!(kernel, Kernel::Product),
                    };
                self.bodies[home].push(Statement::Reserve { value, zeroed: !step.overwrite });
            }
            self.push(Statement::Step(step));
        }
    }

    fn choose_kernel(&mut self, step: &mut Step, term: &Monomial, freedom: Freedom) {
        let symbols = &self.schedule.symbols;
        if term.factors.iter().any(|factor| symbols[factor.tensor].kind == Kind::Operator) {
            return;
        }
        let is_row = |index: &Index| symbols.counts_rows(index.size);
        let result_row =
            self.schedule.blocks(&step.result).last().map(|block| block.members()[0]).filter(is_row);
        let row = result_row.or(term.indices().into_iter().find(is_row));
        let small = self.is_small(term.indices().iter().map(|index| index.size));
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
        let mut terms = std::mem::take(&mut nest.terms);
        for access in terms.iter_mut().flat_map(|(_, operands)| operands) {
            if nest.contiguous && !nest.is_line(&self.schedule, access) {
                *access = match self.is_symmetric_matrix(access) {
                    true => self.unpack(access, nest.innermost()),
                    false => self.transpose(access),
                };
            }
        }
        step.kernel = Kernel::Loops(Nest { terms, ..nest });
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
        step.operands = vec![self.readable(side, side.left, false), self.readable(side, side.right, true)];
        step.kernel = Kernel::Product;
        if direct.is_none() {
            let sizes = self.schedule.sizes(step.result.value).to_vec();
            let result = Access { value: self.temporary(sizes), indices: result.clone() };
            self.schedule.values[result.value.0].layout =
                side.divide(&blocks).iter().map(|block| block.map(|index| index.id)).collect();
            let operands = std::mem::replace(&mut step.operands, vec![result.clone()]);
            self.push_temporary(result, operands, Kernel::Product);
            step.kernel =
                Kernel::Loops(Nest::new(&self.schedule, &step.result, &step.operands, None, |_| false));
        }
        true
    }

    fn temporary(&mut self, sizes: Vec<SizeId>) -> ValueId {
        let layout = Symmetry::default().blocks(sizes.len());
        let tensor = self.schedule.symbols.add("", sizes, Symmetry::default(), Kind::Intermediate);
        self.schedule.values.push(Value { tensor, layout, place: Place::Buffer(0) });
        ValueId(self.schedule.values.len() - 1)
    }

    fn push_temporary(&mut self, result: Access, operands: Vec<Access>, kernel: Kernel) {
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
    fn readable(&mut self, product: &Product, access: &Access, supplies_columns: bool) -> Access {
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
        let operands = vec![access.clone()];
        let nest = Nest::new(&self.schedule, &copy, &operands, None, |_| false);
        self.push_temporary(copy.clone(), operands, Kernel::Loops(nest));
        copy
    }

    fn is_matrix(&self, access: &Access) -> bool {
        matches!(access.indices[..], [a, b] if a != b)
            && !self.schedule.symbols.has_rows(self.schedule[access.value].tensor)
    }

    fn is_symmetric_matrix(&self, access: &Access) -> bool {
        self.is_matrix(access)
            && self.schedule.symbols[self.schedule[access.value].tensor].symmetry.swaps(0, 1)
    }

    /// The same entries, in a copy that is stored the other way round.
    fn transpose(&mut self, access: &Access) -> Access {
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
    fn unpack(&mut self, access: &Access, last: Option<Index>) -> Access {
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

/// What a step may change about the layout of its result.
#[derive(Clone, Copy)]
struct Freedom {
    /// The order of the blocks, which the first term chooses.
    blocks: bool,
    /// The order within a group. The terms of a sum need not be symmetric one by one, so they must
    /// all take the same entry of each orbit.
    groups: bool,
}
