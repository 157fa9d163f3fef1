//! The order in which a tensor with a symmetry stores its entries.

use std::ops::Range;

use smallvec::SmallVec;

use super::symmetry::Slots;
use super::{MAX_ENTRIES, MAX_ORDER, Real, Symmetry, TensorError};
use crate::kernels::unordered;

impl Symmetry {
    /// The storage of a tensor with this symmetry and these sizes.
    pub(super) fn layout(&self, sizes: &[usize]) -> Result<Layout, TensorError> {
        self.check(sizes)?;
        let exchange = self.exchange.map(|slots| slots.map(usize::from));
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
        Ok(Layout { sizes: sizes.into(), blocks, len: entries as usize, symmetry: *self })
    }
}

enum Block {
    Group(Slots),
    Exchange { slots: [usize; 4], symmetric: bool },
}

impl Block {
    fn slots(&self) -> &[usize] {
        match self {
            Self::Group(slots) => slots,
            Self::Exchange { slots, .. } => slots,
        }
    }
}

/// Row-major over blocks, each with its number of entries, in the order of their first slots.
pub(super) struct Layout {
    sizes: Slots,
    blocks: SmallVec<(Block, usize), 4>,
    pub len: usize,
    symmetry: Symmetry,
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

    /// The entry of a packed tensor at an index that lies within the sizes.
    pub fn entry<T: Real>(&self, packed: &[T], index: &[usize]) -> T {
        let stored = packed[self.offset(index)];
        if self.symmetry.has_signs() { self.symmetry.sign::<T>(index) * stored } else { stored }
    }

    /// The stored index at an offset. It takes a walk over the tensor, which suits a message.
    pub fn index(&self, offset: usize) -> Vec<usize> {
        let (mut at, mut found) = (0, Vec::new());
        self.for_each(|index| {
            if at == offset {
                found = index.to_vec();
            }
            at += 1;
        });
        found
    }

    /// Visits the runs of stored entries that are zero by antisymmetry.
    pub fn for_each_zero(&self, mut visit: impl FnMut(Range<usize>)) {
        if !self.symmetry.has_signs() || self.len == 0 {
            return;
        }
        let mut period = self.len;
        for (block, len) in &self.blocks {
            let (run, mut index, slots) = (period / len, [0; MAX_ORDER], block.slots());
            for at in (0..*len).filter(|_| self.symmetry.is_signed(slots[0])) {
                let tied = |&[a, b]: &[usize; 2]| {
                    self.symmetry.leaders[a] == self.symmetry.leaders[b] && index[a] == index[b]
                };
                if slots.array_windows().any(tied) {
                    (at * run..self.len).step_by(period).for_each(|start| visit(start..start + run));
                }
                self.advance(block, &mut index);
            }
            period = run;
        }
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
        let slots = block.slots();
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
