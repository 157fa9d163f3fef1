//! The symmetry of a tensor.

use std::fmt;

use smallvec::SmallVec;

use super::entrywise::sign;
use super::{MAX_ENTRIES, MAX_ORDER, Real, TensorError};

pub(super) type Slots = SmallVec<usize, MAX_ORDER>;

/// Which slots of a tensor can be swapped, and whether that negates it. Slots count from zero.
///
/// ```
/// use pncrit_core::tensor::Symmetry;
///
/// let pairs = Symmetry::NONE.symmetric(&[0, 1]).symmetric(&[2, 3]).exchange([0, 1], [2, 3]);
/// assert_eq!(pairs.to_string(), "symmetric(0, 1), symmetric(2, 3), exchange((0, 1), (2, 3))");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symmetry {
    /// The first slot of each slot's group.
    pub(super) leaders: [u8; MAX_ORDER],
    /// A bit for each slot of an antisymmetric group.
    signed: u8,
    pub(super) exchange: Option<[u8; 4]>,
    /// Whether a slot past the last possible one was named, or one for both kinds of group. The tensor's constructor reports it.
    out_of_range: bool,
}

impl Symmetry {
    /// No symmetry.
    pub const NONE: Self =
        Self { leaders: [0, 1, 2, 3, 4, 5, 6, 7], signed: 0, exchange: None, out_of_range: false };

    /// Symmetric in all of `order` slots.
    pub const fn full(order: usize) -> Self {
        let (mut symmetry, mut slot) = (Self::NONE, 1);
        while slot < order && !symmetry.out_of_range {
            symmetry = symmetry.symmetric(&[0, slot]);
            slot += 1;
        }
        symmetry
    }

    /// Also symmetric in these slots.
    pub const fn symmetric(self, slots: &[usize]) -> Self {
        self.grouped(slots, false)
    }

    /// Also negated when two of these slots are swapped. The group is stored like a symmetric one, with
    /// zeros where two of its indices are equal.
    pub const fn antisymmetric(self, slots: &[usize]) -> Self {
        self.grouped(slots, true)
    }

    /// Whether a slot is in a group whose kind is not this one.
    const fn clashes(&self, slot: usize, signed: bool) -> bool {
        let (mut other, mut grouped) = (0, false);
        while other < MAX_ORDER {
            grouped |= other != slot && self.leaders[other] == self.leaders[slot];
            other += 1;
        }
        grouped && self.is_signed(slot) != signed
    }

    pub(super) const fn is_signed(&self, slot: usize) -> bool {
        self.signed >> slot & 1 == 1
    }

    /// Whether some swap negates the tensor.
    pub(super) fn has_signs(&self) -> bool {
        self.signed != 0
    }

    const fn grouped(mut self, slots: &[usize], signed: bool) -> Self {
        let mut at = 1;
        while at < slots.len() {
            let (first, next) = (slots[0], slots[at]);
            if first >= MAX_ORDER
                || next >= MAX_ORDER
                || self.clashes(first, signed)
                || self.clashes(next, signed)
            {
                return Self { out_of_range: true, ..self };
            }
            if signed && first != next {
                self.signed |= 1 << first | 1 << next;
            }
            let (a, b) = (self.leaders[slots[0]], self.leaders[slots[at]]);
            let (kept, gone) = if a < b { (a, b) } else { (b, a) };
            let mut slot = 0;
            while slot < MAX_ORDER {
                if self.leaders[slot] == gone {
                    self.leaders[slot] = kept;
                }
                slot += 1;
            }
            at += 1;
        }
        self.normalised()
    }

    /// Also unchanged when the two pairs of slots trade places. The pairs are both symmetric, both
    /// antisymmetric, or neither.
    pub const fn exchange(self, [a, b]: [usize; 2], [c, d]: [usize; 2]) -> Self {
        if a >= MAX_ORDER || b >= MAX_ORDER || c >= MAX_ORDER || d >= MAX_ORDER || self.exchange.is_some() {
            return Self { out_of_range: true, ..self };
        }
        Self { exchange: Some([a as u8, b as u8, c as u8, d as u8]), ..self }.normalised()
    }

    /// With the one spelling of the exchange that the compiler uses too.
    const fn normalised(self) -> Self {
        let Some([mut a, mut b, mut c, mut d]) = self.exchange else { return self };
        if (c < a && c < b) || (d < a && d < b) {
            (a, b, c, d) = (c, d, a, b);
        }
        if b < a {
            (a, b, c, d) = (b, a, d, c);
        }
        if d < c && self.leaders[c as usize] == self.leaders[d as usize] {
            (c, d) = (d, c);
        }
        Self { exchange: Some([a, b, c, d]), ..self }
    }

    pub(super) fn group(&self, slot: usize) -> Slots {
        (0..MAX_ORDER).filter(|&other| self.leaders[other] == self.leaders[slot]).collect()
    }

    /// The number of entries that a tensor of these sizes stores.
    pub(super) fn entries(&self, sizes: &[usize]) -> Result<usize, TensorError> {
        // Small fits check their rows on every call, so the common cases skip the layout.
        match *sizes {
            [] if *self == Self::NONE => Ok(1),
            [size] if *self == Self::NONE && size <= MAX_ENTRIES => Ok(size),
            _ => Ok(self.layout(sizes)?.len),
        }
    }

    /// What the stored entry is multiplied by at this index: 1, −1 or 0.
    pub(super) fn sign<T: Real>(&self, index: &[usize]) -> T {
        let leaders =
            (0..index.len()).filter(|&slot| self.is_signed(slot) && usize::from(self.leaders[slot]) == slot);
        let of_group = |slot| sign(&self.group(slot).iter().map(|&slot| index[slot]).collect::<Slots>());
        leaders.fold(T::one(), |product, slot| product * of_group(slot))
    }

    /// Permutations that generate the symmetry, each as the slots that it swaps.
    pub(super) fn swaps(&self) -> Vec<Vec<[usize; 2]>> {
        let within = (0..MAX_ORDER)
            .map(|slot| [self.leaders[slot].into(), slot])
            .filter(|[leader, slot]| leader != slot);
        let exchange =
            self.exchange.map(|slots| slots.map(usize::from)).map(|[a, b, c, d]| vec![[a, c], [b, d]]);
        within.map(|swap| vec![swap]).chain(exchange).collect()
    }

    /// Refuses sizes that cannot have this symmetry.
    pub(super) fn check(&self, sizes: &[usize]) -> Result<(), TensorError> {
        let same = |a: usize, b: usize| a == b || sizes.get(a).is_some_and(|size| sizes.get(b) == Some(size));
        let exchange = self.exchange.map(|slots| slots.map(usize::from));
        let exchange_fits = exchange.is_none_or(|slots @ [a, b, c, d]| {
            let distinct = (1..4).all(|at| !slots[..at].contains(&slots[at]));
            let grouped = self.group(a)[..] == [a, b]
                && self.group(c)[..] == [c, d]
                && self.is_signed(a) == self.is_signed(c);
            distinct
                && same(a, c)
                && same(b, d)
                && (grouped || slots.iter().all(|&slot| self.group(slot).len() == 1))
        });
        let groups_fit = (0..MAX_ORDER).all(|slot| same(slot, self.leaders[slot].into()));
        let fits = !self.out_of_range && sizes.len() <= MAX_ORDER && groups_fit && exchange_fits;
        fits.ok_or_else(|| TensorError::BadSymmetry { sizes: sizes.to_vec(), symmetry: *self })
    }
}

/// As it is declared in a formula.
impl fmt::Display for Symmetry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let groups = (0..MAX_ORDER)
            .map(|slot| (slot, self.group(slot)))
            .filter(|(slot, group)| group.len() > 1 && group[0] == *slot);
        let mut parts: Vec<String> = groups
            .map(|(slot, group)| {
                let kind = if self.is_signed(slot) { "antisymmetric" } else { "symmetric" };
                format!("{kind}({})", format!("{group:?}").trim_matches(['[', ']']))
            })
            .collect();
        parts.extend(self.exchange.map(|[a, b, c, d]| format!("exchange(({a}, {b}), ({c}, {d}))")));
        f.write_str(&if parts.is_empty() { "without symmetry".to_owned() } else { parts.join(", ") })
    }
}
