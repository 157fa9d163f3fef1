//! The symmetry that a tensor's properties declare.

use std::collections::BTreeSet;

use super::Scope;
use crate::contraction::symbols::{MAX_ORDER, SizeId};
use crate::contraction::symmetry::Symmetry;
use crate::contraction::syntax::{Property, PropertyKind};

impl Scope<'_> {
    pub(super) fn symmetry(&mut self, sizes: &[SizeId], properties: &[Property]) -> Symmetry {
        let mut symmetry = Symmetry::default();
        let in_range = |slots: &[usize]| {
            slots.iter().all(|&slot| slot < sizes.len()) && BTreeSet::from_iter(slots).len() == slots.len()
        };
        let out_of_range = format!("list different slots, counted from 0; there are {}", sizes.len());
        for Property { span, kind } in properties {
            let PropertyKind::Symmetric(slots, sign) = kind else { continue };
            let mut slots = slots.clone().unwrap_or_else(|| (0..sizes.len()).collect());
            slots.sort_unstable();
            if !in_range(&slots) {
                self.error(*span, &out_of_range);
            } else if slots.iter().any(|&slot| sizes[slot] != sizes[slots[0]]) {
                self.error(*span, "symmetric slots must have the same size");
            } else if symmetry.groups.iter().flat_map(|(group, _)| group).any(|slot| slots.contains(slot)) {
                self.error(*span, "these groups overlap: join them into one `symmetric(..)`");
            } else if slots.len() > 1 {
                symmetry.groups.push((slots, *sign));
            }
        }
        symmetry.groups.sort();
        for Property { span, kind } in properties {
            let PropertyKind::Exchange(mut pairs) = *kind else { continue };
            pairs.sort_by_key(|pair| pair[0].min(pair[1]));
            let is_group =
                |&[a, b]: &[usize; 2], sign| symmetry.groups.contains(&(vec![a.min(b), a.max(b)], sign));
            let grouped = [1, -1].iter().any(|&sign| pairs.iter().all(|pair| is_group(pair, sign)));
            if !in_range(pairs.as_flattened()) {
                self.error(*span, &out_of_range);
            } else if (0..2).any(|at| sizes[pairs[0][at]] != sizes[pairs[1][at]]) {
                self.error(*span, "exchanged pairs must have the same sizes");
            } else if symmetry.exchange.is_some() {
                self.error(*span, "a tensor has at most one `exchange`");
            } else if !grouped
                && symmetry
                    .groups
                    .iter()
                    .flat_map(|(group, _)| group)
                    .any(|slot| pairs.as_flattened().contains(slot))
            {
                self.error(*span, "the exchanged pairs are both symmetric, both antisymmetric, or neither");
            } else {
                if grouped {
                    pairs.iter_mut().for_each(|pair| pair.sort_unstable());
                } else if pairs[0][0] > pairs[0][1] {
                    pairs.iter_mut().for_each(|pair| pair.reverse());
                }
                symmetry.exchange = Some(pairs);
            }
        }
        for Property { span, kind } in properties {
            let PropertyKind::Cycles(cycles, sign) = kind else { continue };
            if !in_range(&cycles.concat()) || sizes.len() > MAX_ORDER {
                self.error(*span, &out_of_range);
                continue;
            }
            let mut images: Vec<usize> = (0..sizes.len()).collect();
            for cycle in cycles {
                cycle.iter().zip(cycle.iter().cycle().skip(1)).for_each(|(&slot, &next)| images[slot] = next);
            }
            if images.iter().zip(sizes).any(|(&image, &size)| sizes[image] != size) {
                self.error(*span, "the slots of a cycle must have the same size");
                continue;
            }
            let generators = [symmetry.generators(sizes.len()), vec![(images, *sign)]].concat();
            match Symmetry::generated(sizes.len(), &generators) {
                Some(larger) => symmetry = larger,
                None => self.error(*span, "with this the tensor equals its own negative, so it is zero"),
            }
        }
        symmetry
    }
}
