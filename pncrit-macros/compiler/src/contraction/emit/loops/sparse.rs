//! Loops over the entries of sparse tensors.

use std::collections::BTreeSet;

use super::{Loop, Writer};
use crate::contraction::algebra::Index;
use crate::contraction::schedule::Access;
use crate::contraction::symbols::Kind;
use crate::contraction::symmetry::Block;

impl Writer<'_, '_> {
    pub(super) fn sparse(&mut self, picks: &[Access], guarded: &[Block<Index>]) {
        let (schedule, mut loops, letters) = (self.body.schedule, self.loops(), self.letters);
        let inner = loops.pop_if(|_| self.nest.contiguous);
        let (mut known, mut picks, mut skips) = (BTreeSet::new(), picks.to_vec(), Vec::new());
        // Rows are padded to one length with zeros.
        for access in self.terms[0].1.iter().filter(|access| access.indices.len() > 1) {
            if matches!(schedule.symbols[schedule[access.value].tensor].kind, Kind::Values(_)) {
                skips.push((access.indices.clone(), format!("{} == T::zero()", self.entry(access))));
            }
        }
        for block in guarded {
            let pairs = block.groups().flat_map(<[Index]>::array_windows);
            skips.extend(
                pairs.map(|&[a, b]| (vec![a, b], format!("{} > {}", letters.get(b), letters.get(a)))),
            );
            if let Block::Exchange { pairs, .. } = block {
                let [[i, j], [k, l]] = pairs.map(|pair| pair.map(|index| letters.get(index)));
                skips.push((block.members().to_vec(), format!("({k}, {l}) > ({i}, {j})")));
            }
        }
        for Loop { index, end, .. } in &loops {
            self.lines.push(format!("for {} in 0..{end} {{", letters.get(*index)));
            known.insert(*index);
            let is_ready = |pick: &mut Access| {
                pick.indices[..pick.indices.len() - 1].iter().all(|index| known.contains(index))
            };
            for pick in picks.extract_if(.., is_ready).collect::<Vec<_>>() {
                let (picked, position) =
                    (pick.indices[pick.indices.len() - 1], format!("rt::position({})", self.entry(&pick)));
                match known.insert(picked) {
                    true => self.lines.push(format!("let {} = {position};", letters.get(picked))),
                    false => skips.push((Vec::new(), format!("{} != {position}", letters.get(picked)))),
                }
            }
            let due = skips.extract_if(.., |(indices, _)| indices.iter().all(|index| known.contains(index)));
            self.lines.extend(due.map(|(_, condition)| format!("if {condition} {{ continue; }}")));
        }
        match &inner {
            Some(inner) => self.whole_lines(inner, false),
            None => self.single_entries(false),
        }
        self.lines.extend(loops.iter().map(|_| "}".to_owned()));
    }
}
