//! Turns placed equations into values and statements.

mod copies;
mod exchange;
mod kernels;

use std::collections::BTreeMap;

use super::nest::Shape;
use super::passes::{Instance, Scope, Task, mean_rows, operand};
use super::{Access, Fused, Home, Kernel, Pass, Place, Schedule, Statement, Step, Value, ValueId};
use crate::contraction::algebra::{Factor, Monomial, Rational, System};
use crate::contraction::plan::polynomial::Polynomial;
use crate::contraction::symbols::{Kind, SizeId, TensorId};
use crate::contraction::symmetry::Symmetry;
use kernels::Freedom;

/// A step over fixed sizes with no more iterations than this is plain loops, and a value of no
/// more entries lives on the stack.
const SMALL: f64 = 512.0;
const SMALL_WITHOUT_WORKSPACE: f64 = 8192.0;

struct Lowering<'a> {
    system: System,
    scopes: &'a [Scope],
    inputs: &'a [TensorId],
    small: f64,
    schedule: Schedule,
    instances: BTreeMap<Instance, ValueId>,
    /// For a matrix, its unpacked or transposed copy.
    copies: BTreeMap<ValueId, ValueId>,
    symmetric_parts: BTreeMap<ValueId, ValueId>,
    /// For a value and the groups of slots that stay packed, its copy.
    spread: BTreeMap<(ValueId, Vec<Vec<usize>>), ValueId>,
    /// The statements so far of each scope that is open, outermost first.
    bodies: Vec<Vec<Statement>>,
    /// Those scopes, each with the means that it adds to in the scope around it.
    open: Vec<(usize, Vec<ValueId>)>,
}

pub fn lower(
    system: System,
    scopes: &[Scope],
    inputs: &[TensorId],
    time: Polynomial,
    home: Home,
) -> Schedule {
    let schedule = Schedule {
        symbols: system.symbols.clone(),
        values: vec![],
        body: vec![],
        buffers: 0,
        outputs: vec![],
        time,
        fused: BTreeMap::new(),
    };
    let mut lowering = Lowering {
        system,
        scopes,
        inputs,
        small: if home == Home::Stack { SMALL_WITHOUT_WORKSPACE } else { SMALL },
        schedule,
        instances: BTreeMap::new(),
        copies: BTreeMap::new(),
        symmetric_parts: BTreeMap::new(),
        spread: BTreeMap::new(),
        bodies: vec![],
        open: vec![],
    };
    lowering.schedule.body = lowering.scope(0).0;
    let output = |&tensor: &TensorId| lowering.instances[&Instance { tensor, scopes: Vec::new() }];
    lowering.schedule.outputs = lowering.system.outputs.iter().map(output).collect();
    lowering.schedule
}

impl Lowering<'_> {
    /// The statements of a scope, and its totals.
    fn scope(&mut self, scope: usize) -> (Vec<Statement>, Vec<ValueId>) {
        self.bodies.push(Vec::new());
        self.open.push((scope, Vec::new()));
        for entry in &self.scopes[scope].entries {
            match &entry.task {
                Task::Compute(instance) if !self.instances.contains_key(instance) => {
                    self.compute(instance, scope)
                }
                Task::Compute(_) => {}
                Task::Store(instance) => self.store(instance),
                Task::Pass(inner) => self.pass(*inner),
            }
        }
        (self.bodies.pop().expect("pushed above"), self.open.pop().expect("pushed above").1)
    }

    fn store(&mut self, block: &Instance) {
        let tensor = block.tensor;
        let declared = &self.schedule.symbols[tensor];
        let layout = declared.symmetry.blocks(declared.sizes.len());
        self.schedule.values.push(Value { tensor, layout, place: Place::Output });
        let value = ValueId(self.schedule.values.len() - 1);
        self.instances.insert(Instance { tensor, scopes: Vec::new() }, value);
        self.bodies[0].push(Statement::Reserve { value, zeroed: false });
        self.push(Statement::Step(self.fixed_step(value, Kernel::Store, Some(self.instances[block]))));
    }

    fn pass(&mut self, scope: usize) {
        let rows = self.scopes[scope].rows.expect("a pass has rows");
        let symbols = &mut self.schedule.symbols;
        let ones = symbols.ones(rows);
        let filled = self.inputs.iter().copied().filter(|&id| symbols[id].sizes.first() == Some(&rows));
        let tensors: Vec<TensorId> = filled.chain([ones]).collect();
        let given: Vec<ValueId> =
            tensors.into_iter().map(|tensor| self.given(&Instance { tensor, scopes: vec![scope] })).collect();
        let around = self.open.last().and_then(|&(outer, _)| self.scopes[outer].rows);
        let within = around.filter(|_| self.scopes[scope].within);
        let (body, totals) = self.scope(scope);
        let output = |statement: &Statement| match statement {
            Statement::Step(Step { kernel: Kernel::Store, result, .. }) => Some(result.value),
            _ => None,
        };
        let stored = body.iter().filter_map(output).collect();
        self.push(Statement::Pass(Pass { rows, within, given, buffer: 0, totals, stored, body, buffers: 0 }));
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
        layout.pop_if(|_| symbols.is_positions(instance.tensor));
        layout.sort_by_key(|block| {
            rows.iter().position(|slot| block.members() == [*slot]).map(|at| usize::MAX - instance.scopes[at])
        });
        let place = if tensor.sizes.is_empty() {
            Place::Local
        } else if self.system.outputs.contains(&instance.tensor) && rows.is_empty() {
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
        let fixed = |count: f64, size: SizeId| Some(count * self.schedule.symbols.literal(size)? as f64);
        sizes.try_fold(1.0, fixed).is_some_and(|count| count <= self.small)
    }

    fn head(&self, value: ValueId) -> Access {
        Access {
            value,
            indices: Factor::head(self.schedule[value].tensor, self.schedule.sizes(value)).indices,
        }
    }

    fn fixed_step(&self, value: ValueId, kernel: Kernel, from: Option<ValueId>) -> Step {
        let (result, operands) = (self.head(value), from.map(|from| self.head(from)).into_iter().collect());
        Step { result, coefficient: Rational::ONE, mean: None, operands, overwrite: true, kernel }
    }

    /// Adds to `body` a value that one fixed kernel writes.
    fn fill(&mut self, body: usize, value: ValueId, kernel: Kernel, from: Option<ValueId>) {
        let step = self.fixed_step(value, kernel, from);
        self.bodies[body]
            .extend([Statement::Reserve { value, zeroed: step.operands.is_empty() }, Statement::Step(step)]);
    }

    fn compute(&mut self, instance: &Instance, scope: usize) {
        let kind = self.schedule.symbols[instance.tensor].kind;
        if kind.is_given() || kind == Kind::Operator {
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
            let mut matrix = self.head(self.instances[&Instance { tensor, scopes: vec![] }]);
            if !self.schedule.signed_groups(&matrix).is_empty() {
                matrix = self.spread(&matrix, |_| false);
            }
            return self.fill(0, value, Kernel::Invert, Some(matrix.value));
        };
        let accesses = |lowering: &Self, term: &Monomial| -> Vec<Access> {
            let access = |factor: &Factor| Access {
                value: lowering.instances[&operand(&lowering.schedule.symbols, instance, factor, scope)],
                indices: factor.indices.clone(),
            };
            term.factors.iter().map(access).collect()
        };
        if let Kind::Fused(exponent) = kind {
            let terms = terms.iter().map(|term| (term.coefficient, accesses(self, term))).collect();
            let layout = Symmetry::default().blocks(self.schedule.sizes(value).len());
            self.schedule.values[value.0] = Value { tensor: instance.tensor, layout, place: Place::Fused };
            self.schedule.fused.insert(value, Fused { terms, exponent });
            return;
        }
        let mean = mean_rows(&self.system, instance.tensor);
        let home =
            self.open.iter().position(|&(open, _)| open == instance.home()).expect("its scope is open");
        if mean.is_some() {
            self.open[home + 1].1.push(value);
        }
        if terms.is_empty() {
            self.push(Statement::Reserve { value, zeroed: true });
        }
        // An output, and whatever a fixed kernel or a callback reads, keeps its declared layout.
        let inverted =
            self.schedule.symbols.tensors.iter().any(|tensor| tensor.kind == Kind::Inverse(instance.tensor));
        let flexible = kind != Kind::Computed && !inverted;
        for (at, term) in terms.iter().enumerate() {
            let mut step = Step {
                result: self.head(value),
                coefficient: term.coefficient,
                mean,
                operands: accesses(self, term),
                overwrite: false,
                kernel: Kernel::Operator,
            };
            let freedom = Freedom { blocks: flexible && at == 0, groups: flexible && terms.len() == 1 };
            if matches!(kind, Kind::GroupSum | Kind::Power(..)) {
                self.schedule.values[value.0].layout = self.schedule[step.operands[0].value].layout.clone();
                step.kernel = if let Kind::Power(_, exponent) = kind {
                    Kernel::Power(exponent)
                } else {
                    Kernel::GroupSum
                };
            } else {
                self.choose_kernel(&mut step, term, freedom);
            }
            if at == 0 {
                let sums = term.indices().len() > step.result.indices.len();
                step.overwrite = mean.is_none()
                    && match &step.kernel {
                        Kernel::Loops(nest) => {
                            matches!(nest.shape, Shape::Gather)
                                && !sums
                                && !nest.contiguous
                                && !step.result.indices.is_empty()
                        }
                        kernel => matches!(kernel, Kernel::Product | Kernel::Power(_)),
                    };
                self.bodies[home].push(Statement::Reserve { value, zeroed: !step.overwrite });
            }
            self.push(Statement::Step(step));
        }
    }
}
