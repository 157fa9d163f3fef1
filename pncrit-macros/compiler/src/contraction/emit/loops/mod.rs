//! Loop nests.

mod entries;
mod sparse;

use std::collections::BTreeMap;

use super::body::Body;
use super::steps::product;
use super::text::list;
use crate::contraction::algebra::Index;
use crate::contraction::notation::{self, Letters};
use crate::contraction::schedule::nest::{Nest, Shape};
use crate::contraction::schedule::{Access, Step};
use crate::contraction::symmetry::{Block, Sign, parity};

/// One `for` loop from zero.
struct Loop {
    index: Index,
    end: String,
    /// Calls that update the count of permutations that fix the tuple so far.
    ties: String,
}

struct Writer<'a, 'b> {
    body: &'a Body<'b>,
    step: &'a Step,
    nest: &'a Nest,
    /// Those of the nest, each with the sign of the antisymmetric groups whose order the loops fix.
    terms: Vec<(i64, &'a [Access])>,
    letters: &'a Letters,
    lines: Vec<String>,
}

impl Body<'_> {
    pub fn loops(&mut self, step: &Step, nest: &Nest, letters: &Letters) {
        let sign = |access: &Access| -> Sign {
            let fixed = self.schedule.signed_groups(access).into_iter().filter(|group| nest.orders(group));
            fixed.map(|group| parity(&group, |a, b| nest.at_least(a, b))).product()
        };
        let terms = (nest.terms.iter())
            .map(|(count, operands)| (count * operands.iter().map(sign).product::<Sign>(), &operands[..]))
            .collect();
        let mut writer = Writer { body: self, step, nest, terms, letters, lines: Vec::new() };
        match &nest.shape {
            Shape::Sparse { picks, guarded } => writer.sparse(picks, guarded),
            Shape::Gather | Shape::Scatter(_) => writer.write(),
        }
        writer.lines.into_iter().for_each(|line| self.text.line(line));
    }
}

impl Writer<'_, '_> {
    fn write(&mut self) {
        let (step, mut loops) = (self.step, self.loops());
        let tied = loops.iter().any(|each| !each.ties.is_empty());
        let has_rows = loops.iter().any(|each| self.body.schedule.symbols.counts_rows(each.index.size));
        // One vector accumulator for a whole nest saves a reduction for each of its short lines.
        let accumulates =
            self.nest.contiguous && step.result.indices.is_empty() && loops.len() > 1 && !has_rows;
        let scatters = matches!(self.nest.shape, Shape::Scatter(_));
        let inner =
            loops.pop_if(|inner| self.nest.contiguous && (accumulates || scatters || inner.ties.is_empty()));
        if accumulates {
            let scale: String = self
                .body
                .scale(step, self.common_count())
                .iter()
                .map(|factor| format!("{factor} * "))
                .collect();
            self.lines.push(format!("{} += {scale}rt::simd!(|lanes| {{", self.entry(&step.result)));
            self.lines.push("let mut sum = rt::Sum::new(lanes);".to_owned());
        }
        if tied || accumulates {
            self.lines.push("let ties = rt::Ties::NONE;".to_owned());
        }
        for Loop { index, end, ties } in &loops {
            self.lines.push(format!("for {} in 0..{end} {{", self.letters.get(*index)));
            self.lines.extend((!ties.is_empty()).then(|| format!("let ties = ties{ties};")));
        }
        match &inner {
            Some(inner) if accumulates => self.accumulate(inner),
            Some(inner) if scatters => self.scatter(inner),
            Some(inner) => self.whole_lines(inner, tied),
            None => self.single_entries(tied),
        }
        self.lines.extend(loops.iter().map(|_| "}".to_owned()));
        if accumulates {
            self.lines.extend(["sum.total()", "});"].map(String::from));
        }
    }

    /// The number of permutations that every term of the body stands for, if they all agree.
    fn common_count(&self) -> i64 {
        let first = self.terms[0].0;
        if first != 0 && self.terms.iter().all(|(count, _)| count.abs() == first.abs()) { first } else { 1 }
    }

    fn loops(&self) -> Vec<Loop> {
        let mut loops: Vec<Loop> = Vec::new();
        for block in &self.nest.walk {
            let names: Vec<&str> = block.members().iter().map(|&index| self.letters.get(index)).collect();
            let size = |at: usize| self.body.size(block.members()[at].size);
            let below = |at: usize| {
                (format!("{} + 1", names[at - 1]), format!(".then({} == {})", names[at], names[at - 1]))
            };
            let tied_before = loops.iter().any(|each| !each.ties.is_empty());
            let first = (size(0), if tied_before && names.len() > 1 { ".apart()" } else { "" }.to_owned());
            let bounds = match block {
                Block::Group(_) => [first].into_iter().chain((1..names.len()).map(below)).collect(),
                Block::Exchange { symmetric, .. } => {
                    let [i, j, k, l] = [0, 1, 2, 3].map(|at| names[at]);
                    let within = |at: usize| if *symmetric { below(at) } else { (size(at), String::new()) };
                    let (end, ties) = within(3);
                    let last = (
                        format!("if {k} == {i} {{ {j} + 1 }} else {{ {end} }}"),
                        format!("{ties}.apart().then({k} == {i} && {l} == {j})"),
                    );
                    vec![first, within(1), (format!("{i} + 1"), ".apart()".to_owned()), last]
                }
            };
            let summed = matches!(self.nest.shape, Shape::Scatter(_))
                || !self.step.result.indices.contains(&block.members()[0]);
            for (&index, (end, ties)) in block.members().iter().zip(bounds) {
                let end = if end.starts_with("if") { format!("({end})") } else { end };
                loops.push(Loop { index, end, ties: if summed { ties } else { String::new() } });
            }
        }
        loops
    }

    fn single_entries(&mut self, tied: bool) {
        let term = |count: i64, operands: &[Access]| {
            let count = (count != 1).then(|| format!("T::ratio({count}, 1)"));
            count.into_iter().chain(operands.iter().map(|access| self.entry(access))).collect::<Vec<String>>()
        };
        let share = tied.then(|| "ties.share::<T>()".to_owned());
        let factors = match &self.terms[..] {
            [(count, operands)] => {
                [self.body.scale(self.step, *count), share.into_iter().collect(), term(1, operands)].concat()
            }
            terms => {
                let terms: Vec<String> =
                    terms.iter().map(|(count, operands)| product(term(*count, operands))).collect();
                self.body
                    .scale(self.step, 1)
                    .into_iter()
                    .chain(share)
                    .chain([format!("({})", terms.join(" + "))])
                    .collect()
            }
        };
        let assign = if self.step.overwrite { "=" } else { "+=" };
        self.lines.push(format!("{} {assign} {};", self.entry(&self.step.result), product(factors)));
    }

    /// The innermost loop as one call for each term.
    fn whole_lines(&mut self, inner: &Loop, tied: bool) {
        for (count, operands) in &self.terms {
            let (result, operands) = self.target(operands);
            let (fixed, moving) = self.split(&operands, inner.index);
            let mut scale = [self.body.scale(self.step, *count), fixed].concat();
            scale.extend(tied.then(|| "ties.share::<T>()".to_owned()));
            let (result, len, moving) = (&result, &inner.end, list(moving));
            self.lines.push(if result.indices.contains(&inner.index) {
                format!(
                    "rt::add_product({len}, &mut {}, {}, [{moving}]);",
                    self.line(result, inner.index),
                    product(scale)
                )
            } else {
                scale.push(format!("rt::dot({len}, [{moving}])"));
                format!("{} += {};", self.entry(result), product(scale))
            });
        }
    }

    /// What a term adds to, and its other operands.
    fn target(&self, operands: &[Access]) -> (Access, Vec<Access>) {
        let mut operands = operands.to_vec();
        let is_target = |access: &Access| matches!(&self.nest.shape, Shape::Scatter(targets) if targets.contains(&access.value));
        (
            operands
                .iter()
                .position(is_target)
                .map_or_else(|| self.step.result.clone(), |at| operands.remove(at)),
            operands,
        )
    }

    /// The innermost loop of a scatter. Only its last entry can tie with the indices around it.
    fn scatter(&mut self, inner: &Loop) {
        let last = self.letters.get(inner.index);
        self.lines.push(format!("let {last} = {} - 1;", inner.end));
        self.whole_lines(&Loop { index: inner.index, end: last.to_owned(), ties: String::new() }, true);
        self.lines.push(format!("let ties = ties{};", inner.ties));
        for (count, operands) in &self.terms {
            let (result, operands) = self.target(operands);
            let factors =
                self.body.scale(self.step, *count).into_iter().chain(["ties.share::<T>()".to_owned()]);
            let factors = factors.chain(operands.iter().map(|access| self.entry(access)));
            self.lines.push(format!("{} += {};", self.entry(&result), product(factors.collect())));
        }
    }

    /// The innermost loop as one call for all terms with the same number of lines.
    fn accumulate(&mut self, inner: &Loop) {
        let mut terms: Vec<(Vec<String>, Vec<String>)> = Vec::new();
        for (count, operands) in &self.terms {
            let (mut fixed, moving) = self.split(operands, inner.index);
            let count = count / self.common_count();
            fixed.extend((count != 1).then(|| format!("T::ratio({count}, 1)")));
            terms.push((fixed, moving));
        }
        let mut common = Vec::new();
        for line in terms[0].1.clone() {
            let positions: Option<Vec<usize>> =
                terms.iter().map(|(_, moving)| moving.iter().position(|other| *other == line)).collect();
            if let Some(positions) = positions {
                terms.iter_mut().zip(positions).for_each(|((_, moving), at)| drop(moving.remove(at)));
                common.push(line);
            }
        }
        let mut by_lines: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        for (fixed, moving) in terms {
            by_lines.entry(moving.len()).or_default().push(format!(
                "({}, [{}]),",
                product(fixed),
                list(moving)
            ));
        }
        let index = self.letters.get(inner.index);
        if self.terms.len() > 1 {
            let term = |(_, operands): &(i64, &[Access])| {
                let factor =
                    |access| notation::access(self.body.schedule, access, &self.body.shown, self.letters);
                operands.iter().map(factor).collect::<Vec<_>>().join(" ")
            };
            self.lines.push(format!("// The ways to place these indices, for each {index}:"));
            self.lines.extend(self.terms.iter().map(|each| format!("//   {}", term(each))));
        }
        let line = match self.nest.walk.last() {
            _ if inner.ties.is_empty() => format!("whole({}, ties)", inner.end),
            Some(Block::Group(group)) => format!("up_to({}, ties)", self.letters.get(group[group.len() - 2])),
            _ => {
                self.lines.push(format!("let {index} = {} - 1;", inner.end));
                format!("ending({index}, ties, ties{})", inner.ties)
            }
        };
        for terms in by_lines.into_values() {
            self.lines.push(format!("rt::Line::{line}.add_to(&mut sum, [{}], [", list(&common)));
            self.lines.extend(terms);
            self.lines.push("]);".to_owned());
        }
    }

    /// The entries that stay put in the innermost loop, and the lines of those that move.
    fn split(&self, operands: &[Access], inner: Index) -> (Vec<String>, Vec<String>) {
        let (moving, fixed): (Vec<&Access>, Vec<&Access>) =
            operands.iter().partition(|access| access.indices.contains(&inner));
        let signs = moving.iter().flat_map(|access| self.signs(access));
        (
            fixed.iter().map(|access| self.entry(access)).chain(signs).collect(),
            moving.iter().map(|access| format!("&{}", self.line(access, inner))).collect(),
        )
    }
}
