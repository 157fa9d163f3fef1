//! The cost of each step of a schedule at given sizes.

use std::collections::{BTreeMap, BTreeSet};

use super::{PlanRow, PlanTable};
use crate::contraction::notation::{self, Letters};
use crate::contraction::plan::polynomial::Polynomial;
use crate::contraction::schedule::nest::{Nest, Shape};
use crate::contraction::schedule::{Kernel, Place, Schedule, Statement, ValueId};

/// The most rows that core puts in a block.
const BLOCK_ROWS: f64 = 496.0;
const ENTRY_BYTES: f64 = 8.0;

pub fn table(schedule: &Schedule, sizes: &[f64], chosen: bool) -> PlanTable {
    let symbols = &schedule.symbols;
    let stored: Vec<f64> = symbols
        .size_ids()
        .map(|size| if symbols.counts_rows(size) { sizes[size.0].min(BLOCK_ROWS) } else { sizes[size.0] })
        .collect();
    let bytes = |value: ValueId| {
        let (factor, extent) = schedule.entries(value);
        (factor * extent.count(if schedule[value].place == Place::Output { sizes } else { &stored })).round()
            * ENTRY_BYTES
    };
    let names = notation::value_names(schedule);
    let (mut steps, mut total, mut outputs) = (Vec::new(), Polynomial::default(), 0.0);
    // By whether it belongs to a pass, and by number.
    let mut buffers: BTreeMap<(bool, usize), f64> = BTreeMap::new();
    let mut hold = |buffer, bytes: f64| {
        let most = buffers.entry(buffer).or_default();
        *most = most.max(bytes);
    };
    schedule.visit(|statement, around| match statement {
        Statement::Reserve { value, .. } => match schedule[*value].place {
            Place::Buffer(buffer) => hold((!around.is_empty(), buffer), bytes(*value)),
            Place::Output => outputs += bytes(*value),
            Place::Given | Place::Local | Place::Fused => {}
        },
        Statement::Pass(pass) => {
            hold((true, pass.buffer), pass.given.iter().map(|&value| bytes(value)).sum())
        }
        Statement::Step(step) => {
            let (factor, extent) = schedule.multiply_adds(step);
            total.add(factor, &extent);
            steps.push(PlanRow {
                expression: notation::step(
                    schedule,
                    step,
                    &names,
                    &Letters::of_step(schedule, step, &BTreeSet::new()),
                ),
                passes: around.iter().map(|&rows| symbols[rows].name.clone()).collect(),
                kernel: match &step.kernel {
                    Kernel::Constant => "fill",
                    Kernel::Invert => "inverse",
                    Kernel::Unpack => "unpack",
                    Kernel::Operator => "callback",
                    Kernel::GroupSum => "group sums",
                    Kernel::Store => "store",
                    Kernel::Power(_) => "power",
                    Kernel::Product => "gemm",
                    Kernel::Moment { .. } => "moment",
                    Kernel::Loops(Nest { shape: Shape::Sparse { .. }, .. }) => "sparse loops",
                    Kernel::Loops(nest) if nest.contiguous => "simd loops",
                    Kernel::Loops(_) => "loops",
                },
                scaling: notation::scaling(schedule, step),
                degree: extent
                    .0
                    .iter()
                    .filter(|(size, _)| !symbols.counts_rows(*size))
                    .map(|(_, rank)| rank)
                    .sum(),
                flops: (2.0 * factor * extent.count(sizes)).round(),
                bytes: bytes(step.result.value),
            });
        }
    });
    total.0.retain(|_, coefficient| *coefficient != 0.0);
    PlanTable {
        chosen,
        scaling: notation::polynomial(symbols, &total.leading()),
        flops: steps.iter().map(|step| step.flops).sum(),
        bytes: outputs + buffers.values().sum::<f64>(),
        steps,
    }
}
