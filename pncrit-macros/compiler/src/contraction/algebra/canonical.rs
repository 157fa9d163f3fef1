//! One spelling for all products that differ only by the names of indices, the order of factors
//! and the symmetry of slots.
//!
//! Indices are coloured by their surroundings until no colour splits. Each remaining tie is broken
//! in every way, and the least spelling wins.

use super::{Factor, Index};
use crate::contraction::symbols::Symbols;
use crate::contraction::symmetry::{Sign, Symmetry};

/// Past this many spellings the best so far stands. It is still the same product, so the only loss
/// is a merge that might be missed.
const SPELLINGS: usize = 256;

/// How an index may be renamed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Keeps this position.
    Slot(usize),
    /// May trade places with other free indices.
    Free,
    Summed,
}

pub struct Canonical {
    pub factors: Vec<Factor>,
    /// The original product over this spelling.
    pub sign: Sign,
    /// The original index behind each new id: slots, then free, then summed indices.
    pub originals: Vec<Index>,
    /// By new id. Indices of different colours are certainly not interchangeable.
    colours: Vec<u64>,
}

/// A product as these factors times a sign.
pub type Spelling = (Vec<Factor>, Sign);

struct Search<'a> {
    symbols: &'a Symbols,
    /// With ids that are positions in `roles`.
    factors: Vec<Factor>,
    roles: Vec<Role>,
    spellings: usize,
    best: Option<(Spelling, Vec<usize>)>,
    /// Whether some renaming turns the product into its negative.
    negates: bool,
}

pub fn canonical(symbols: &Symbols, factors: &[Factor], role: impl Fn(Index) -> Role) -> Canonical {
    let mut indices: Vec<Index> = Vec::new();
    let mut position = |index: Index| {
        let id = indices.iter().position(|known| known.id == index.id).unwrap_or_else(|| {
            indices.push(index);
            indices.len() - 1
        });
        Index { id, ..index }
    };
    let factors = factors.iter().map(|factor| factor.rename(&mut position)).collect();
    let roles: Vec<Role> = indices.iter().map(|&index| role(index)).collect();
    let colour = |role: &Role| match role {
        Role::Slot(slot) => *slot as u64 + 2,
        Role::Free => 1,
        Role::Summed => 0,
    };
    let mut colours: Vec<u64> = roles.iter().map(colour).collect();
    let mut search = Search { symbols, factors, roles, spellings: 0, best: None, negates: false };
    search.refine(&mut colours);
    search.break_ties(&colours);
    let ((factors, sign), order) = search.best.expect("the first branch ends in a spelling");
    // Where free indices may have traded places, that shows an antisymmetry rather than a zero.
    let vanishes = search.negates && !search.roles.contains(&Role::Free);
    Canonical {
        factors,
        sign: if vanishes { 0 } else { sign },
        originals: order.iter().map(|&at| indices[at]).collect(),
        colours: order.iter().map(|&at| colours[at]).collect(),
    }
}

/// The canonical factors of a term of a tensor with `order` slots, all of which it mentions.
pub fn canonical_term(symbols: &Symbols, factors: &[Factor], order: usize) -> Spelling {
    let form =
        canonical(
            symbols,
            factors,
            |index| if index.id < order { Role::Slot(index.id) } else { Role::Summed },
        );
    (form.factors, form.sign)
}

impl Canonical {
    /// The symmetry of the product in its first `order` indices.
    pub fn symmetry(&self, symbols: &Symbols, order: usize) -> Symmetry {
        let mut unswapped = None;
        Symmetry::from_classes(order, |a, b| {
            // Two row indices of one tensor run over different blocks.
            if self.colours[a] != self.colours[b] || symbols.counts_rows(self.originals[a].size) {
                return None;
            }
            let (swapped, sign) = spell(symbols, &self.factors, swap(a, b));
            if swapped == self.factors {
                return Some(sign).filter(|&sign| sign != 0);
            }
            let before = unswapped.get_or_insert_with(|| canonical_term(symbols, &self.factors, order));
            let after = canonical_term(symbols, &swapped, order);
            Some(sign * before.1 * after.1).filter(|&sign| sign != 0 && before.0 == after.0)
        })
    }
}

fn swap(a: usize, b: usize) -> impl Fn(usize) -> usize {
    move |id| {
        if id == a {
            b
        } else if id == b {
            a
        } else {
            id
        }
    }
}

/// The factors under new ids, each in its least form, sorted.
pub fn spell(symbols: &Symbols, factors: &[Factor], id: impl Fn(usize) -> usize) -> Spelling {
    let (mut spelled, mut sign) = (factors.to_vec(), 1);
    for factor in &mut spelled {
        for index in &mut factor.indices {
            index.id = id(index.id);
        }
        sign *= symbols[factor.tensor].symmetry.normalise(&mut factor.indices);
    }
    spelled.sort_unstable();
    (spelled, sign)
}

fn mix(a: u64, b: u64) -> u64 {
    let x = (a.rotate_left(23) ^ b).wrapping_add(0x9e37_79b9_7f4a_7c15).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (x ^ (x >> 29)).wrapping_mul(0x94d0_49bb_1331_11eb) ^ (x >> 32)
}

fn distinct(colours: &[u64]) -> usize {
    let mut sorted = colours.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    sorted.len()
}

/// A label that is the same for slots that the symmetry can move onto each other.
fn slot_class(symmetry: &Symmetry, slot: usize) -> u64 {
    let sources =
        symmetry.unpacked.iter().filter_map(|(images, _)| images.iter().position(|&image| image == slot));
    sources.chain([slot]).map(|slot| packed_class(symmetry, slot)).min().unwrap_or(0)
}

fn packed_class(symmetry: &Symmetry, mut slot: usize) -> u64 {
    if let Some([first, second]) = symmetry.exchange
        && let Some(at) = second.iter().position(|&other| other == slot)
    {
        slot = first[at];
    }
    symmetry.groups.iter().find(|(group, _)| group.contains(&slot)).map_or(slot, |(group, _)| group[0]) as u64
}

impl Search<'_> {
    fn refine(&self, colours: &mut Vec<u64>) {
        let slots = |factor: &Factor| -> Vec<(usize, u64)> {
            let symmetry = &self.symbols[factor.tensor].symmetry;
            factor
                .indices
                .iter()
                .enumerate()
                .map(|(slot, index)| (index.id, slot_class(symmetry, slot)))
                .collect()
        };
        let graph: Vec<_> =
            self.factors.iter().map(|factor| (factor.tensor.0 as u64, slots(factor))).collect();
        let mut classes = 0;
        loop {
            let mut next: Vec<u64> = colours.iter().map(|&colour| mix(colour, 0)).collect();
            for (tensor, slots) in &graph {
                let mut whole = mix(*tensor, 1);
                for &(id, class) in slots {
                    whole = whole.wrapping_add(mix(colours[id], class));
                }
                for &(id, class) in slots {
                    next[id] = next[id].wrapping_add(mix(whole, class));
                }
            }
            *colours = next;
            let count = distinct(colours);
            if count <= classes || count == colours.len() {
                return;
            }
            classes = count;
        }
    }

    fn break_ties(&mut self, colours: &[u64]) {
        let mut order: Vec<usize> = (0..colours.len()).collect();
        order.sort_by_key(|&at| (self.roles[at], colours[at]));
        let Some(tie) = order.windows(2).find(|pair| colours[pair[0]] == colours[pair[1]]) else {
            return self.offer(order);
        };
        let unswapped = spell(self.symbols, &self.factors, |id| id);
        let mut tried: Vec<usize> = Vec::new();
        for member in (0..colours.len()).filter(|&at| colours[at] == colours[tie[0]]) {
            if self.spellings >= SPELLINGS {
                return;
            }
            // Twins lead to the same spellings.
            let mut swapped =
                tried.iter().map(|&twin| spell(self.symbols, &self.factors, swap(twin, member)));
            if let Some((_, sign)) = swapped.find(|(factors, _)| *factors == unswapped.0) {
                self.negates |= sign != unswapped.1;
                continue;
            }
            tried.push(member);
            let mut singled = colours.to_vec();
            singled[member] = mix(singled[member], u64::MAX);
            self.refine(&mut singled);
            self.break_ties(&singled);
        }
    }

    fn offer(&mut self, order: Vec<usize>) {
        self.spellings += 1;
        let mut ids = vec![0; order.len()];
        order.iter().enumerate().for_each(|(id, &at)| ids[at] = id);
        let spelled = spell(self.symbols, &self.factors, |at| ids[at]);
        self.negates |=
            self.best.as_ref().is_some_and(|(best, _)| spelled.0 == best.0 && spelled.1 != best.1);
        if self.best.as_ref().is_none_or(|(best, _)| spelled.0 < best.0) {
            self.best = Some((spelled, order));
        }
    }
}
