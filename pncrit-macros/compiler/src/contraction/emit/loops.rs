//! Loop nests, and the offsets of packed entries within them.

use std::collections::BTreeMap;

use super::body::Body;
use super::steps::product;
use super::text::list;
use crate::contraction::algebra::Index;
use crate::contraction::notation::Letters;
use crate::contraction::schedule::nest::Nest;
use crate::contraction::schedule::{Access, Step};
use crate::contraction::symmetry::Block;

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
    letters: &'a Letters,
    lines: Vec<String>,
}

impl Body<'_> {
    pub fn loops(&mut self, step: &Step, nest: &Nest, letters: &Letters) {
        let mut writer = Writer { body: self, step, nest, letters, lines: Vec::new() };
        writer.write();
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
        let inner = loops.pop_if(|inner| self.nest.contiguous && (accumulates || inner.ties.is_empty()));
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
        let first = self.nest.terms[0].0;
        if self.nest.terms.iter().all(|(count, _)| *count == first) { first } else { 1 }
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
            let summed = !self.step.result.indices.contains(&block.members()[0]);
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
        let factors = match &self.nest.terms[..] {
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
        for (count, operands) in &self.nest.terms {
            let (fixed, moving) = self.split(operands, inner.index);
            let mut scale = [self.body.scale(self.step, *count), fixed].concat();
            scale.extend(tied.then(|| "ties.share::<T>()".to_owned()));
            let (result, len, moving) = (&self.step.result, &inner.end, list(moving));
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

    /// The innermost loop as one call for all terms with the same number of lines.
    fn accumulate(&mut self, inner: &Loop) {
        let mut terms: Vec<(Vec<String>, Vec<String>)> = Vec::new();
        for (count, operands) in &self.nest.terms {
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
        // Only the last entry of a line can tie with the indices around it.
        let last = match inner.ties.as_str() {
            "" => "None".to_owned(),
            _ if matches!(self.nest.walk.last(), Some(Block::Group(_))) => "Some(ties.then(true))".to_owned(),
            ties => {
                self.lines.push(format!(
                    "let {} = usize::wrapping_sub({}, 1);",
                    self.letters.get(inner.index),
                    inner.end
                ));
                format!("Some(ties{ties})")
            }
        };
        for terms in by_lines.into_values() {
            self.lines.push(format!("sum.add({}, ties, {last}, [{}], [", inner.end, list(&common)));
            self.lines.extend(terms);
            self.lines.push("]);".to_owned());
        }
    }

    /// The entries that stay put in the innermost loop, and the lines of those that move.
    fn split(&self, operands: &[Access], inner: Index) -> (Vec<String>, Vec<String>) {
        let (moving, fixed): (Vec<&Access>, Vec<&Access>) =
            operands.iter().partition(|access| access.indices.contains(&inner));
        (
            fixed.iter().map(|access| self.entry(access)).collect(),
            moving.iter().map(|access| format!("&{}", self.line(access, inner))).collect(),
        )
    }

    fn entry(&self, access: &Access) -> String {
        let name = &self.body.variables[access.value.0];
        match &access.indices[..] {
            [] if !self.body.totals.contains(&access.value) => name.clone(),
            _ => format!("{name}[{}]", self.offset(access, None)),
        }
    }

    /// The entries from the one at which `inner` is zero.
    fn line(&self, access: &Access, inner: Index) -> String {
        format!("{}[{}..]", self.body.variables[access.value.0], self.offset(access, Some(inner)))
    }

    fn offset(&self, access: &Access, zero: Option<Index>) -> String {
        let mut offset = String::new();
        for block in self.body.schedule.blocks(access) {
            let within = self.block_offset(&block, zero);
            offset = row_major(offset, &self.body.block_len(&block.map(|index| index.size)), within);
        }
        if offset.is_empty() { "0".to_owned() } else { offset }
    }

    fn block_offset(&self, block: &Block<Index>, zero: Option<Index>) -> String {
        let name =
            |index: &Index| if Some(*index) == zero { "0" } else { self.letters.get(*index) }.to_owned();
        match block {
            Block::Group(group) if group.len() == 1 => name(&group[0]),
            Block::Group(group) => {
                let mut sorted = group.clone();
                sorted.sort_by_key(|&a| group.iter().filter(|&&b| self.nest.at_least(b, a)).count());
                let known = sorted.windows(2).all(|pair| self.nest.at_least(pair[0], pair[1]));
                format!(
                    "rt::{}([{}])",
                    if known { "packed" } else { "unordered" },
                    list(sorted.iter().map(name))
                )
            }
            Block::Exchange { symmetric, .. } => {
                let walked = self.nest.walked_as(block);
                let pair = |pair: &[Index]| match symmetric {
                    true => self.block_offset(&Block::Group(pair.to_vec()), zero),
                    false => row_major(name(&pair[0]), &self.body.size(pair[1].size), name(&pair[1])),
                };
                let pairs = list(walked.unwrap_or(block).members().chunks(2).map(pair));
                format!("rt::{}([{pairs}])", if walked.is_some() { "packed" } else { "unordered" })
            }
        }
    }
}

fn row_major(outer: String, len: &str, within: String) -> String {
    let outer = if outer.contains(" + ") { format!("({outer})") } else { outer };
    match (outer.as_str(), within.as_str()) {
        ("", _) => within,
        (_, "0") => format!("{outer} * {len}"),
        _ => format!("{outer} * {len} + {within}"),
    }
}
