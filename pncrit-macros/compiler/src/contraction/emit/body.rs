//! The frame of one schedule: its memory, its passes and its results.

use std::collections::{BTreeMap, BTreeSet};

use super::arrays::{flattened, nested, places};
use super::inputs::{Locals, symmetry};
use super::text::{Text, list};
use crate::contraction::Compiled;
use crate::contraction::notation;
use crate::contraction::plan::polynomial::{Extent, Polynomial};
use crate::contraction::schedule::{Home, Kernel, Pass, Place, Schedule, Statement, Step, Value, ValueId};
use crate::contraction::symbols::SizeId;
use crate::contraction::symmetry::Block;

pub struct Body<'a> {
    pub text: &'a mut Text,
    pub schedule: &'a Schedule,
    pub locals: &'a Locals,
    /// For each value, its name in comments and its variable.
    pub shown: Vec<String>,
    pub variables: Vec<String>,
    /// The variable for the length of a block of each set of rows.
    blocks: BTreeMap<SizeId, String>,
    buffers: Vec<String>,
    results: BTreeMap<ValueId, String>,
    pub taken: BTreeSet<String>,
    /// The scalars that are slices of one entry here, since a pass adds to them.
    pub totals: Vec<ValueId>,
    pub products: usize,
    /// Declarations that belong under the next step's comment.
    pending: Vec<String>,
}

pub fn body(text: &mut Text, compiled: &Compiled, schedule: &Schedule, locals: &Locals) {
    let mut namer = locals.namer.clone();
    let shown = notation::value_names(schedule);
    let mut most_buffers = schedule.buffers;
    let mut blocks = BTreeMap::new();
    schedule.visit(|statement, _| {
        if let Statement::Pass(pass) = statement {
            most_buffers = most_buffers.max(pass.buffers);
            blocks
                .entry(pass.rows)
                .or_insert_with(|| namer.fresh(&format!("{}_block", locals.sizes[&pass.rows])));
        }
    });
    let variable = |(value, name): (&Value, &String)| match locals.tensors.get(&value.tensor) {
        Some(input) if value.place == Place::Given => input.clone(),
        _ => namer.fresh(name),
    };
    let variables: Vec<String> = schedule.values.iter().zip(&shown).map(variable).collect();
    let tensors = schedule.outputs.iter().filter(|&&output| schedule[output].place == Place::Output);
    let results =
        tensors.map(|&output| (output, namer.fresh(&format!("{}_result", variables[output.0])))).collect();
    let buffers = (0..most_buffers).map(|number| namer.fresh(&format!("buffer{number}"))).collect();
    let taken = namer.taken;
    let mut body = Body {
        text,
        schedule,
        locals,
        shown,
        variables,
        blocks,
        buffers,
        results,
        taken,
        totals: vec![],
        products: 0,
        pending: vec![],
    };
    body.prologue();
    body.statements(&schedule.body, false);
    body.epilogue(compiled);
}

impl Body<'_> {
    /// The stored extent of an index: for rows, one block.
    pub fn size(&self, size: SizeId) -> String {
        self.blocks.get(&size).unwrap_or(&self.locals.sizes[&size]).clone()
    }

    pub fn block_len(&self, block: &Block<SizeId>) -> String {
        match block {
            Block::Group(sizes) if sizes.len() == 1 => self.size(sizes[0]),
            Block::Group(sizes) => format!("rt::count({}, {})", self.size(sizes[0]), sizes.len()),
            Block::Exchange { pairs: [pair, _], symmetric: true } => {
                format!("rt::count({}, 2)", self.block_len(&Block::Group(pair.to_vec())))
            }
            Block::Exchange { pairs: [[a, b], _], .. } => {
                format!("rt::count({} * {}, 2)", self.size(*a), self.size(*b))
            }
        }
    }

    fn prologue(&mut self) {
        let schedule = self.schedule;
        let values = || (0..schedule.values.len()).map(ValueId);
        let rows_in = |value: ValueId| {
            schedule.sizes(value).iter().filter(|&&size| schedule.symbols.counts_rows(size)).count()
        };
        let largest = |values: &mut dyn Iterator<Item = (f64, Extent)>| {
            let mut largest = Polynomial::default();
            for (factor, extent) in values {
                let mut entries = Polynomial::default();
                entries.add(factor, &extent);
                for (powers, coefficient) in entries.0 {
                    largest
                        .0
                        .entry(powers)
                        .and_modify(|known| *known = known.max(coefficient))
                        .or_insert(coefficient);
                }
            }
            largest.leading()
        };
        for (&rows, block) in &self.blocks {
            // A value over two blocks has a block's length of entries for each row.
            let crossed = values().any(|value| rows_in(value) > 1);
            let per_row = values().filter(|&value| schedule.sizes(value).contains(&rows)).map(|value| {
                let (factor, mut extent) = schedule.entries(value);
                extent.0.retain(|&(size, _)| !schedule.symbols.counts_rows(size));
                (factor, extent)
            });
            let width = self.locals.float(&largest(&mut { per_row }), |size| self.size(size));
            self.text
                .line(format!("let {block} = {}.block_len({width}, {crossed});", self.locals.sizes[&rows]));
        }
        let allocated =
            values().filter(|&value| matches!(schedule[value].place, Place::Buffer(_) | Place::Output));
        let entries = largest(&mut allocated.map(|value| schedule.entries(value)));
        if !entries.0.is_empty() && (self.locals.home == Home::Workspace || schedule.buffers > 0) {
            self.text
                .line(format!("rt::within_limit({})?;", self.locals.float(&entries, |size| self.size(size))));
        }
        let mut needs_memory = schedule.buffers > 0;
        schedule.visit(|statement, _| {
            needs_memory |= matches!(
                statement,
                Statement::Pass(_) | Statement::Step(Step { kernel: Kernel::Product | Kernel::Invert, .. })
            );
        });
        if needs_memory {
            self.text.line("static PLAN: rt::PlanId = rt::PlanId::new();");
            self.text.line(format!(
                "let ([{}], kernels, threads) = plans.parts(&PLAN);",
                list(&self.buffers[..schedule.buffers])
            ));
        }
        if self.locals.home == Home::Workspace && !self.results.is_empty() {
            let results = schedule.outputs.iter().filter_map(|output| self.results.get(output));
            self.text.line(format!("let [{}] = outputs;", list(results)));
        }
    }

    /// The arguments that describe an output: its sizes and its symmetry.
    fn shape(&self, output: ValueId) -> String {
        let tensor = &self.schedule.symbols[self.schedule[output].tensor];
        format!(
            "&[{}], {}",
            list(tensor.sizes.iter().map(|&size| self.locals.count(size))),
            symmetry(&tensor.symmetry, 0)
        )
    }

    fn epilogue(&mut self, compiled: &Compiled) {
        let (schedule, mut values) = (self.schedule, Vec::new());
        let checked = if schedule.fused.is_empty() { "?" } else { ".map_err(rt::undefined)?" };
        self.text.gap();
        for output in &schedule.outputs {
            let (tensor, variable) = (&schedule.symbols[schedule[*output].tensor], &self.variables[output.0]);
            let name = &tensor.name;
            let Some(result) = self.results.get(output) else {
                self.text.line(format!("rt::finite({name:?}, {variable}){checked};"));
                values.push((name, variable));
                continue;
            };
            self.text.line(format!("rt::finish({name:?}, {variable}, {}){checked};", self.shape(*output)));
            if self.locals.home == Home::Workspace {
                self.text.line(format!("{result}.output_done();"));
                continue;
            }
            self.text.line(format!("let mut {result} = {};", nested(&schedule.symbols, tensor, "T::zero()")));
            let dense = format!("{result}{}", flattened(tensor, "_mut"));
            self.text.line(match tensor.symmetry.packs() {
                true => {
                    format!("{{ {} PLACES.spread({variable}, {dense}); }}", places(&schedule.symbols, tensor))
                }
                false => format!("{dense}.copy_from_slice({variable});"),
            });
            values.push((name, result));
        }
        self.text.line(match (self.locals.home, compiled.function.braced) {
            (Home::Workspace, _) => format!("Ok([{}])", list(values.iter().map(|(_, value)| value))),
            (Home::Stack, true) => format!(
                "Ok(ArrayOutputs {{ {} }})",
                list(values.iter().map(|(name, value)| format!("{name}: {value}")))
            ),
            (Home::Stack, false) => format!("Ok({})", values[0].1),
        });
    }

    fn statements(&mut self, statements: &[Statement], in_pass: bool) {
        for statement in statements {
            match statement {
                Statement::Reserve { value, zeroed } => self.pending.extend(self.reserve(*value, *zeroed)),
                Statement::Step(step) => self.step(step),
                Statement::Pass(pass) => self.pass(pass, in_pass),
            }
        }
        self.declare();
    }

    fn declare(&mut self) {
        self.pending.drain(..).for_each(|line| self.text.line(line));
    }

    pub fn comment(&mut self, comment: &str) {
        self.text.gap();
        self.text.line(format!("// {comment}"));
        self.declare();
    }

    fn reserve(&self, id: ValueId, zeroed: bool) -> Vec<String> {
        let (value, name, sizes) = (&self.schedule[id], &self.variables[id.0], self.schedule.sizes(id));
        let method = if zeroed { "zeroed" } else { "unset" };
        vec![match value.place {
            Place::Buffer(buffer) => {
                let lens: Vec<String> =
                    value.layout.iter().map(|block| self.block_len(&block.map(|slot| sizes[slot]))).collect();
                format!("let {name} = {}.{method}({});", self.buffers[buffer], lens.join(" * "))
            }
            Place::Output if self.locals.home == Home::Workspace => {
                let entries = format!(
                    "let {name} = {}.output_entries({:?}, {})?;",
                    self.results[&id],
                    self.shown[id.0],
                    self.shape(id)
                );
                return [entries]
                    .into_iter()
                    .chain(zeroed.then(|| format!("{name}.fill(T::zero());")))
                    .collect();
            }
            _ if sizes.is_empty() => format!("let mut {name} = T::zero();"),
            _ => format!(
                "let {name} = &mut [T::zero(); {}][..];",
                self.schedule.symbols.literal_entries(value.tensor, &value.layout)
            ),
        }]
    }

    fn pass(&mut self, pass: &Pass, nested: bool) {
        let (source, block) = (self.locals.sizes[&pass.rows].clone(), self.size(pass.rows));
        let rows = &self.schedule.symbols[pass.rows].name;
        let results = list(pass.totals.iter().chain(&pass.stored).map(|result| &self.shown[result.0]));
        self.comment(&match pass.within {
            Some(_) => format!("The rows of {rows} in these groups."),
            None => format!("One pass over {rows}, for {results}."),
        });
        if let Some(groups) = pass.within {
            self.text.line(format!("let members = {}.members(&rows);", self.locals.sizes[&groups]));
            self.text.line(format!("for rows in members.blocks({block}) {{"));
        } else if nested {
            self.text.line(format!("for rows in {source}.blocks({block}) {{"));
        } else {
            let mut work = Polynomial::default();
            for statement in &pass.body {
                statement.visit(&[], &mut |statement, _| {
                    if let Statement::Step(step) = statement {
                        let (factor, extent) = self.schedule.multiply_adds(step);
                        work.add(factor, &extent);
                    }
                });
            }
            let total = |total: &ValueId| match (&self.variables[total.0], self.schedule.sizes(*total)) {
                (name, []) => format!("::core::slice::from_mut(&mut {name})"),
                (name, _) => format!("&mut *{name}"),
            };
            let names = list(pass.totals.iter().map(|total| &self.variables[total.0]));
            self.text.line("threads.pass(");
            self.text.line(format!("{source}.extent({block}),"));
            self.text
                .line(format!("{},", self.locals.float(&work.leading(), |size| self.locals.count(size))));
            self.text.line(format!("[{}],", list(pass.totals.iter().map(total))));
            let stored = list(pass.stored.iter().map(|output| &self.variables[output.0]));
            self.text.line(format!(
                "[{}],",
                list(pass.stored.iter().map(|output| format!("&mut *{}", self.variables[output.0])))
            ));
            self.text.line(format!("|rows, [{names}], [{stored}], scratch| {{"));
            self.text.line(format!(
                "let ([{}], kernels, filler) = scratch.parts();",
                list(&self.buffers[..pass.buffers])
            ));
            self.totals.clone_from(&pass.totals);
        }
        let (ones, tensors) = pass.given.split_last().expect("a pass has its ones");
        let (tensors, ones) =
            (list(tensors.iter().map(|given| &self.variables[given.0])), &self.variables[ones.0]);
        self.text.line(format!(
            "let ([{tensors}], {ones}) = {source}.read(&rows, {block}, {}, filler)?;",
            self.buffers[pass.buffer]
        ));
        self.statements(&pass.body, true);
        if nested {
            return self.text.line("}");
        }
        self.totals.clear();
        ["Ok(())", "},", ")?;"].into_iter().for_each(|line| self.text.line(line));
    }
}
