//! The symmetry of a tensor, and the order in which it stores its entries.

use std::fmt;

use smallvec::SmallVec;

use super::{MAX_ENTRIES, MAX_ORDER, TensorError};
use crate::kernels::unordered;

type Slots = SmallVec<usize, MAX_ORDER>;

/// Which slots of a tensor can be swapped. Slots count from zero.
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
    leaders: [u8; MAX_ORDER],
    exchange: Option<[u8; 4]>,
    /// Whether a slot past the last possible one was named. The tensor's constructor reports it.
    out_of_range: bool,
}

impl Symmetry {
    /// No symmetry.
    pub const NONE: Self = Self { leaders: [0, 1, 2, 3, 4, 5, 6, 7], exchange: None, out_of_range: false };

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
    pub const fn symmetric(mut self, slots: &[usize]) -> Self {
        let mut at = 1;
        while at < slots.len() {
            if slots[0] >= MAX_ORDER || slots[at] >= MAX_ORDER {
                return Self { out_of_range: true, ..self };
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

    /// Also unchanged when the two pairs of slots trade places. Either both pairs are symmetric on
    /// their own, or neither is.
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

    fn group(&self, slot: usize) -> Slots {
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

    /// The storage of a tensor with this symmetry and these sizes.
    pub(super) fn layout(&self, sizes: &[usize]) -> Result<Layout, TensorError> {
        let misfit = || TensorError::BadSymmetry { sizes: sizes.to_vec(), symmetry: *self };
        let same = |a: usize, b: usize| a == b || sizes.get(a).is_some_and(|size| sizes.get(b) == Some(size));
        let exchange = self.exchange.map(|slots| slots.map(usize::from));
        let exchange_fits = exchange.is_none_or(|slots @ [a, b, c, d]| {
            let distinct = (1..4).all(|at| !slots[..at].contains(&slots[at]));
            let grouped = self.group(a)[..] == [a, b] && self.group(c)[..] == [c, d];
            distinct
                && same(a, c)
                && same(b, d)
                && (grouped || slots.iter().all(|&slot| self.group(slot).len() == 1))
        });
        let groups_fit = (0..MAX_ORDER).all(|slot| same(slot, self.leaders[slot].into()));
        if self.out_of_range || sizes.len() > MAX_ORDER || !groups_fit || !exchange_fits {
            return Err(misfit());
        }
        let mut blocks = SmallVec::new();
        let mut entries = 1.0;
        for slot in (0..sizes.len()).filter(|&slot| usize::from(self.leaders[slot]) == slot) {
            let group = self.group(slot);
            let len = (0..group.len())
                .fold(1.0, |len, step| len * (sizes[slot] as f64 + step as f64) / (step + 1) as f64);
            let (block, len) = match exchange {
                Some(slots @ [a, b, ..]) if a == slot => {
                    let pairs = if group.len() == 2 { len } else { len * sizes[b] as f64 };
                    (Block::Exchange { slots, symmetric: group.len() == 2 }, pairs * (pairs + 1.0) / 2.0)
                }
                Some(slots) if slots.contains(&slot) => continue,
                _ => (Block::Group(group), len),
            };
            entries *= len;
            blocks.push((block, len as usize));
        }
        if entries > MAX_ENTRIES as f64 {
            return Err(TensorError::TooLarge { entries });
        }
        Ok(Layout { sizes: sizes.into(), blocks, len: entries as usize })
    }
}

/// As it is declared in a formula.
impl fmt::Display for Symmetry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let groups = (0..MAX_ORDER)
            .map(|slot| (slot, self.group(slot)))
            .filter(|(slot, group)| group.len() > 1 && group[0] == *slot);
        let mut parts: Vec<String> = groups
            .map(|(_, group)| format!("symmetric({})", format!("{group:?}").trim_matches(['[', ']'])))
            .collect();
        parts.extend(self.exchange.map(|[a, b, c, d]| format!("exchange(({a}, {b}), ({c}, {d}))")));
        f.write_str(&if parts.is_empty() { "without symmetry".to_owned() } else { parts.join(", ") })
    }
}

enum Block {
    Group(Slots),
    Exchange { slots: [usize; 4], symmetric: bool },
}

/// Row-major over blocks, each with its number of entries, in the order of their first slots.
pub(super) struct Layout {
    sizes: Slots,
    blocks: SmallVec<(Block, usize), 4>,
    pub len: usize,
}

impl Layout {
    /// The offset of an index that lies within the sizes.
    pub fn offset(&self, index: &[usize]) -> usize {
        let within = |block: &Block| match *block {
            Block::Group(ref slots) => unordered(slots.iter().map(|&slot| index[slot]).collect::<Slots>()),
            Block::Exchange { slots: [a, b, c, d], symmetric } => {
                let pair = |i: usize, j: usize| {
                    if symmetric {
                        unordered([index[i], index[j]])
                    } else {
                        index[i] * self.sizes[j] + index[j]
                    }
                };
                unordered([pair(a, b), pair(c, d)])
            }
        };
        self.blocks.iter().fold(0, |offset, (block, len)| offset * len + within(block))
    }

    /// Visits the stored indices in order.
    pub fn for_each(&self, mut visit: impl FnMut(&[usize])) {
        let mut index = [0; MAX_ORDER];
        for _ in 0..self.len {
            visit(&index[..self.sizes.len()]);
            for (block, _) in self.blocks.iter().rev() {
                if self.advance(block, &mut index) {
                    break;
                }
            }
        }
    }

    /// Steps a block to its next tuple. `false` if it wrapped around to its first.
    fn advance(&self, block: &Block, index: &mut [usize; MAX_ORDER]) -> bool {
        let slots = match block {
            Block::Group(slots) => &slots[..],
            Block::Exchange { slots, .. } => slots,
        };
        for (at, &slot) in slots.iter().enumerate().rev() {
            let end = match *block {
                _ if at == 0 => self.sizes[slot],
                Block::Exchange { slots: [a, ..], .. } if at == 2 => index[a] + 1,
                Block::Exchange { slots: [a, b, c, _], .. } if at == 3 && index[c] == index[a] => {
                    index[b] + 1
                }
                Block::Exchange { symmetric: false, .. } => self.sizes[slot],
                _ => index[slots[at - 1]] + 1,
            };
            index[slot] += 1;
            if index[slot] < end {
                return true;
            }
            index[slot] = 0;
        }
        false
    }
}
