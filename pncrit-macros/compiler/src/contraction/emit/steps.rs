//! One step: its comment, and the call of its kernel.

use super::body::Body;
use super::text::list;
use crate::contraction::algebra::{Index, Rational};
use crate::contraction::notation::{self, Letters};
use crate::contraction::schedule::{Access, Kernel, Step};
use crate::contraction::symbols::{Kind, SizeKind};
use crate::contraction::symmetry::Block;

impl Body<'_> {
    /// The factors of a step that are the same for all its entries, times `count`.
    pub fn scale(&self, step: &Step, count: i64) -> Vec<String> {
        let both = num_traits::CheckedMul::checked_mul(&step.coefficient, &count.into());
        let parts = both.map_or(vec![step.coefficient, count.into()], |both| vec![both]);
        let mut scale: Vec<String> = parts.into_iter().filter_map(ratio).collect();
        scale.extend(step.mean.map(|rows| format!("{}.share()", self.locals.sizes[&rows])));
        scale
    }

    pub fn step(&mut self, step: &Step) {
        let schedule = self.schedule;
        let letters = Letters::of_step(schedule, step, &self.taken);
        let expression = notation::step(schedule, step, &self.shown, &letters);
        self.comment(&match notation::scaling(schedule, step).as_str() {
            "0" | "1" => expression,
            scaling => format!("{expression}    ({scaling} multiply-adds)"),
        });
        let tensor = &schedule.symbols[schedule[step.result.value].tensor];
        let result = &self.variables[step.result.value.0];
        let operand = |at: usize| &self.variables[step.operands[at].value.0];
        let size = |slot: usize| self.size(tensor.sizes[slot]);
        let line = match &step.kernel {
            Kernel::Loops(nest) => return self.loops(step, nest, &letters),
            Kernel::Unpack => format!("rt::unpack({result}, {}, {});", operand(0), size(0)),
            Kernel::Power(exponent) => {
                let (name, exponent) =
                    (&self.shown[step.operands[0].value.0], [exponent.numer(), exponent.denom()]);
                let stored = schedule.blocks(&step.result);
                let ones_of = |block: &Block<Index>| {
                    (1..step.operands.len()).find(|&at| step.operands[at].indices == block.members())
                };
                let ones = list(stored.iter().filter_map(ones_of).map(operand));
                match tensor.sizes.len() {
                    0 => format!("let {result} = rt::power({name:?}, {}, {exponent:?})?;", operand(0)),
                    _ => format!("rt::powers({result}, {name:?}, {}, {exponent:?}, &[{ones}])?;", operand(0)),
                }
            }
            Kernel::Store => {
                format!("rt::store({result}, {}, {});", operand(0), size(0))
            }
            Kernel::GroupSum => {
                let rows = self.size(step.operands[0].indices[0].size);
                format!("members.add(&rows, {result}, {}, {}, {rows});", size(0), operand(0))
            }
            Kernel::Constant => match (tensor.kind, &schedule.symbols[tensor.sizes[0]].kind) {
                (Kind::Embedding(position), SizeKind::Sum(parts)) => {
                    let before: Vec<String> = parts[..position].iter().map(|&part| self.size(part)).collect();
                    format!("rt::embedding({result}, &[{}], {});", list(before), size(1))
                }
                (Kind::Unit(position), _) => {
                    format!("rt::unit({result}, {position}, {:?})?;", schedule.symbols[tensor.sizes[0]].name)
                }
                (Kind::Identity, _) => format!("rt::identity({result}, {});", size(0)),
                _ => format!("{result}.fill(T::one());"),
            },
            Kernel::Invert => {
                let method = match (tensor.sizes.len(), tensor.symmetry.swaps(0, 1)) {
                    (1, _) => "invert_diagonal",
                    (_, true) => "invert_positive_definite",
                    (_, false) => "invert",
                };
                let Kind::Inverse(of) = tensor.kind else { unreachable!("only an inverse is inverted") };
                format!(
                    "kernels.{method}({result}, {:?}, {}, {})?;",
                    schedule.symbols[of].name,
                    operand(0),
                    size(0)
                )
            }
            Kernel::Operator => {
                let pairing = |at: usize| {
                    let slot = |index: &Index| {
                        step.operands[0]
                            .indices
                            .iter()
                            .position(|other| other == index)
                            .unwrap_or(0)
                            .to_string()
                    };
                    format!(
                        "rt::Pairing {{ slots: [{}], matrix: {} }}",
                        list(step.operands[at].indices.iter().map(slot)),
                        operand(at)
                    )
                };
                let (name, pairings) =
                    (&self.shown[step.operands[0].value.0], list((1..step.operands.len()).map(pairing)));
                format!("{result} += rt::scalar({name:?}, {}(&[{pairings}]))?;", operand(0))
            }
            Kernel::Product => self.product_call(step, &letters),
            Kernel::Moment { vectors } => self.moment_call(step, *vectors),
        };
        self.text.line(line);
    }

    fn product_call(&mut self, step: &Step, letters: &Letters) -> String {
        let (schedule, result, scale) =
            (self.schedule, &self.variables[step.result.value.0], product(self.scale(step, 1)));
        let operand = |at: usize| &self.variables[step.operands[at].value.0];

        // The kernel sees each pair of an exchange as one index.
        let pairs: Vec<Vec<Index>> = match &schedule.blocks(&step.result)[..] {
            [Block::Exchange { pairs, .. }] => pairs.map(Vec::from).into(),
            _ => Vec::new(),
        };
        let mut axes: Vec<Vec<Index>> = Vec::new();
        let mut name = |&index: &Index| {
            let axis =
                pairs.iter().find(|pair| pair.contains(&index)).cloned().unwrap_or_else(|| vec![index]);
            axes.extend((!axes.contains(&axis)).then(|| axis.clone()));
            (axis[0] == index)
                .then(|| axis.iter().map(|&index| letters.get(index)).collect::<Vec<_>>().join("*"))
        };
        let mut layout = |access: &Access| {
            let block = |block: &Block<Index>| match &block
                .members()
                .iter()
                .filter_map(&mut name)
                .collect::<Vec<_>>()[..]
            {
                [] => None,
                [single] => Some(single.clone()),
                members => Some(format!("({})", members.join(" "))),
            };
            schedule.blocks(access).iter().filter_map(block).collect::<Vec<_>>().join(" ")
        };
        let layouts = format!(
            "{}, {} -> {}",
            layout(&step.operands[0]),
            layout(&step.operands[1]),
            layout(&step.result)
        );
        let sizes =
            list(axes.iter().map(|axis| product(axis.iter().map(|index| self.size(index.size)).collect())));
        let method = if step.overwrite { "set" } else { "add" };
        let number = self.products;
        let line = format!(
            "kernels.product({number}, {layouts:?}, &[{sizes}]).{method}({result}, {scale}, {}, {});",
            operand(0),
            operand(1)
        );
        self.products += 1;
        line
    }

    fn moment_call(&self, step: &Step, vectors: usize) -> String {
        let (schedule, result, scale) =
            (self.schedule, &self.variables[step.result.value.0], product(self.scale(step, 1)));
        let operand = |at: usize| &self.variables[step.operands[at].value.0];

        let first = step.operands.len() - vectors;
        let weight = if first == 0 { "None".to_owned() } else { format!("Some({})", operand(0)) };
        let blocks = schedule.blocks(&step.result);
        let packed = |pair: &[Access]| {
            let has = |block: &Block<Index>, access: &Access| {
                access.indices.iter().any(|index| block.members().contains(index))
            };
            blocks.iter().any(|block| has(block, &pair[0]) && has(block, &pair[1])).to_string()
        };
        let (factors, packed) = (
            list((first..step.operands.len()).map(operand)),
            list(step.operands[first..].windows(2).map(packed)),
        );
        let rows = step.mean.expect("a moment is a mean");
        let (source, block) = (&self.locals.sizes[&rows], self.size(rows));
        format!(
            "kernels.moment({block}, {source}.precision(), {weight}, &[{factors}], &[{packed}]).add({result}, {scale});"
        )
    }
}

pub fn product(factors: Vec<String>) -> String {
    if factors.is_empty() { "T::one()".to_owned() } else { factors.join(" * ") }
}

/// A coefficient as a factor, unless it is 1.
pub fn ratio(value: Rational) -> Option<String> {
    (value != Rational::ONE).then(|| format!("T::ratio({}, {})", value.numer(), value.denom()))
}
