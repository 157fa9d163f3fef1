//! Puts each equation in a pass over rows, or between passes.
//!
//! Every mean runs in the earliest pass that has its operands, so all statistics of the same rows
//! share one. What belongs to a row exists for one block at a time, and a later pass that needs it
//! computes it again: memory never grows with the rows.

use std::collections::{BTreeMap, BTreeSet};

use crate::contraction::algebra::{Factor, Index, Monomial, System};
use crate::contraction::symbols::{Kind, SizeId, Symbols, TensorId};
use crate::contraction::symmetry::Symmetry;

/// A tensor with, for each row slot, the scope whose current block it covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    pub tensor: TensorId,
    pub scopes: Vec<usize>,
}

impl Instance {
    /// The innermost scope that it depends on. Inner scopes are made after outer ones.
    pub fn home(&self) -> usize {
        self.scopes.iter().copied().max().unwrap_or(0)
    }
}

/// Scope 0 is the function's body. Every other is a pass.
#[derive(Default)]
pub struct Scope {
    pub rows: Option<SizeId>,
    /// Whether it takes only the rows of the groups in the enclosing pass's block.
    pub within: bool,
    /// In the order of execution.
    pub entries: Vec<Entry>,
}

pub struct Entry {
    /// How many rounds of inner passes come before this.
    stage: usize,
    pub task: Task,
}

pub enum Task {
    /// Computes a value, or adds this block's share to a mean.
    Compute(Instance),
    /// Copies a block of an output to its rows in the result.
    Store(Instance),
    Pass(usize),
}

/// The row indices that a term sums over.
fn means(symbols: &Symbols, term: &Monomial, order: usize) -> Vec<Index> {
    term.indices().into_iter().filter(|index| index.id >= order && symbols.counts_rows(index.size)).collect()
}

/// The rows that a tensor is a mean over.
pub fn mean_rows(system: &System, tensor: TensorId) -> Option<SizeId> {
    let first = system.equations.get(&tensor)?.first()?;
    means(&system.symbols, first, system.symbols[tensor].sizes.len()).first().map(|index| index.size)
}

/// Rewrites the system so that all terms of an equation are means over one and the same set of
/// rows, or none is.
pub fn separate_means(system: &mut System) {
    let mut pending: Vec<TensorId> = system.equations.keys().copied().collect();
    while let Some(tensor) = pending.pop() {
        let symbols = &mut system.symbols;
        let head = Factor::head(tensor, &symbols[tensor].sizes);
        let mut kinds: BTreeMap<Option<SizeId>, Vec<Monomial>> = BTreeMap::new();
        for mut term in system.equations.remove(&tensor).unwrap_or_default() {
            if let [outer, .., inner] = means(symbols, &term, head.indices.len())[..] {
                let (inside, outside): (Vec<Factor>, Vec<Factor>) =
                    term.factors.into_iter().partition(|factor| factor.indices.contains(&inner));
                let inside = Monomial::of(inside);
                let is_kept = |index: &Index| {
                    let elsewhere = outside.iter().any(|factor| factor.indices.contains(index));
                    *index != inner && (index.id < head.indices.len() || *index == outer || elsewhere)
                };
                let indices: Vec<Index> = inside.indices().into_iter().filter(is_kept).collect();
                let partial = symbols.add(
                    "",
                    indices.iter().map(|index| index.size).collect(),
                    Symmetry::default(),
                    Kind::Intermediate,
                );
                system.equations.insert(partial, vec![inside.with_slots(&indices)]);
                term.factors = [outside, vec![Factor { tensor: partial, indices }]].concat();
                pending.extend([partial, tensor]);
            }
            kinds
                .entry(means(symbols, &term, head.indices.len()).first().map(|index| index.size))
                .or_default()
                .push(term);
        }
        let mixed = kinds.len() > 1;
        let mut all = Vec::new();
        for (rows, terms) in kinds {
            if mixed && rows.is_some() {
                let mean = symbols.add(
                    "",
                    symbols[tensor].sizes.clone(),
                    symbols[tensor].symmetry.clone(),
                    Kind::Intermediate,
                );
                system.equations.insert(mean, terms);
                all.push(Monomial::of(vec![Factor { tensor: mean, ..head.clone() }]));
                pending.push(mean);
            } else {
                all.extend(terms);
            }
        }
        system.equations.insert(tensor, all);
    }
}

/// The instance that a factor of `owner`'s definition reads, where a summed row index runs in `pass`.
pub fn operand(symbols: &Symbols, owner: &Instance, factor: &Factor, pass: usize) -> Instance {
    let sizes = &symbols[owner.tensor].sizes;
    let row_slots: Vec<usize> = (0..sizes.len()).filter(|&slot| symbols.counts_rows(sizes[slot])).collect();
    let scope = |index: &Index| {
        row_slots.iter().position(|&slot| slot == index.id).map_or(pass, |at| owner.scopes[at])
    };
    Instance {
        tensor: factor.tensor,
        scopes: factor.indices.iter().filter(|index| symbols.counts_rows(index.size)).map(scope).collect(),
    }
}

pub fn place(system: &System) -> Vec<Scope> {
    let mut placer =
        Placer { system, scopes: vec![Scope::default()], placed: BTreeSet::new(), stages: BTreeMap::new() };
    system.outputs.iter().for_each(|&tensor| placer.place_output(tensor));
    for scope in &mut placer.scopes {
        scope.entries.sort_by_key(|entry| (entry.stage, matches!(entry.task, Task::Pass(_))));
    }
    placer.scopes
}

/// Stands for a pass that is yet to be chosen, inside all those in use.
const DEEPER: usize = usize::MAX;

struct Placer<'a> {
    system: &'a System,
    scopes: Vec<Scope>,
    placed: BTreeSet<Instance>,
    stages: BTreeMap<(usize, Instance), usize>,
}

impl Placer<'_> {
    fn operands(&self, instance: &Instance, pass: usize) -> Vec<Instance> {
        let symbols = &self.system.symbols;
        if let Kind::Inverse(tensor) = symbols[instance.tensor].kind {
            return vec![Instance { tensor, scopes: Vec::new() }];
        }
        let terms = self.system.equations.get(&instance.tensor).into_iter().flatten();
        terms.flat_map(|term| &term.factors).map(|factor| operand(symbols, instance, factor, pass)).collect()
    }

    /// After how many rounds of passes inside `scope` the instance can be had.
    fn stage(&mut self, scope: usize, instance: &Instance) -> usize {
        if instance.home() < scope {
            return 0;
        }
        if let Some(&known) = self.stages.get(&(scope, instance.clone())) {
            return known;
        }
        let own_pass = instance.home() == scope && mean_rows(self.system, instance.tensor).is_some();
        let stage = self.latest(scope, &self.operands(instance, DEEPER)) + usize::from(own_pass);
        self.stages.insert((scope, instance.clone()), stage);
        stage
    }

    fn latest(&mut self, scope: usize, instances: &[Instance]) -> usize {
        instances.iter().map(|instance| self.stage(scope, instance)).max().unwrap_or(0)
    }

    fn place_output(&mut self, tensor: TensorId) {
        let Some(rows) = self.system.symbols.rows_of(tensor) else {
            return self.place(&Instance { tensor, scopes: Vec::new() });
        };
        let stage = self.stage(0, &Instance { tensor, scopes: vec![DEEPER] });
        let scope = self.pass(0, stage, rows, false);
        let instance = Instance { tensor, scopes: vec![scope] };
        self.place(&instance);
        let stage = self.stage(scope, &instance);
        self.scopes[scope].entries.push(Entry { stage, task: Task::Store(instance) });
    }

    /// The groups within which some sum takes these rows.
    fn groups_of(&self, rows: SizeId) -> Option<SizeId> {
        let symbols = &self.system.symbols;
        let sums = self.system.equations.keys().filter(|&&tensor| symbols[tensor].kind == Kind::GroupSum);
        sums.filter_map(|&sum| symbols.rows_of(sum))
            .find(|&groups| symbols.grouped_rows(groups) == Some(rows))
    }

    fn place(&mut self, instance: &Instance) {
        if !self.placed.insert(instance.clone()) {
            return;
        }
        let mut scope = instance.home();
        if let Some(rows) = mean_rows(self.system, instance.tensor) {
            let stage = self.stage(scope, instance) - 1;
            scope = match self.groups_of(rows).filter(|_| scope == 0) {
                // A mean over grouped rows joins the pass that sums them, so that they are read once.
                Some(groups) => {
                    let outer = self.pass(0, stage, groups, false);
                    self.pass(outer, 0, rows, true)
                }
                None => {
                    self.pass(scope, stage, rows, self.system.symbols[instance.tensor].kind == Kind::GroupSum)
                }
            };
        }
        let operands = self.operands(instance, scope);
        operands.iter().for_each(|operand| self.place(operand));
        let stage = self.latest(scope, &operands);
        self.scopes[scope].entries.push(Entry { stage, task: Task::Compute(instance.clone()) });
    }

    fn pass(&mut self, parent: usize, stage: usize, rows: SizeId, within: bool) -> usize {
        for entry in &self.scopes[parent].entries {
            if let Task::Pass(scope) = entry.task
                && entry.stage == stage
                && (self.scopes[scope].rows, self.scopes[scope].within) == (Some(rows), within)
            {
                return scope;
            }
        }
        self.scopes.push(Scope { rows: Some(rows), within, entries: Vec::new() });
        let scope = self.scopes.len() - 1;
        self.scopes[parent].entries.push(Entry { stage, task: Task::Pass(scope) });
        scope
    }
}
