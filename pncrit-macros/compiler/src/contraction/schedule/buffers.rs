//! Lets values share buffers: one is free again after the last statement that reads its value.

use std::collections::BTreeMap;

use super::{Fused, Place, Statement, Value, ValueId};

/// Numbers the buffers of a body, and returns how many it needs.
pub fn assign(body: &mut [Statement], values: &mut [Value], fused: &BTreeMap<ValueId, Fused>) -> usize {
    let mut busy = Vec::new();
    walk(body, values, fused, &mut busy, false);
    busy.len()
}

fn take(busy: &mut Vec<bool>) -> usize {
    let free = busy.iter().position(|busy| !busy).unwrap_or_else(|| {
        busy.push(false);
        busy.len() - 1
    });
    busy[free] = true;
    free
}

fn walk(
    body: &mut [Statement],
    values: &mut [Value],
    fused: &BTreeMap<ValueId, Fused>,
    busy: &mut Vec<bool>,
    in_pass: bool,
) {
    let mut last_use: BTreeMap<ValueId, usize> = BTreeMap::new();
    for (at, statement) in body.iter().enumerate() {
        statement.visit(&[], &mut |inner, _| match inner {
            Statement::Step(step) => {
                let reads = step.reads();
                let within =
                    reads.iter().filter_map(|access| fused.get(&access.value)).flat_map(|fused| &fused.terms);
                let all = within
                    .flat_map(|(_, operands)| operands)
                    .chain(reads.iter().copied())
                    .chain([&step.result]);
                last_use.extend(all.map(|access| (access.value, at)));
            }
            Statement::Reserve { value, .. } => drop(last_use.insert(*value, at)),
            Statement::Pass(_) => {}
        });
    }
    let mut releases: Vec<Vec<usize>> = vec![Vec::new(); body.len()];
    for (at, statement) in body.iter_mut().enumerate() {
        match statement {
            Statement::Reserve { value, .. } => {
                if let Place::Buffer(buffer) = &mut values[value.0].place {
                    *buffer = take(busy);
                    releases[last_use[value]].push(*buffer);
                }
            }
            Statement::Pass(pass) => {
                // An outermost pass runs on threads, each with buffers of its own.
                let mut own = Vec::new();
                let inner = if in_pass { &mut *busy } else { &mut own };
                pass.buffer = take(inner);
                walk(&mut pass.body, values, fused, inner, true);
                inner[pass.buffer] = false;
                pass.buffers = own.len();
            }
            Statement::Step(_) => {}
        }
        releases[at].iter().for_each(|&buffer| busy[buffer] = false);
    }
}
