//! Memory that is aligned for SIMD and only ever grows.

use super::Real;

pub(super) const CACHE_LINE: usize = 64;

/// Entries that start on a cache line. Once it is large enough, resizing allocates nothing.
#[derive(Debug, Default)]
pub struct Buffer<T> {
    storage: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Real> Buffer<T> {
    /// `len` entries with whatever values they had.
    #[inline]
    pub fn unset(&mut self, len: usize) -> &mut [T] {
        if self.start + len > self.storage.len() {
            self.grow(len);
        }
        self.len = len;
        self.as_mut_slice()
    }

    /// `len` zeros.
    #[inline]
    pub fn zeroed(&mut self, len: usize) -> &mut [T] {
        let entries = self.unset(len);
        entries.fill(T::zero());
        entries
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        let per_line = CACHE_LINE / size_of::<T>();
        // The old block goes first, so that the two never add up.
        self.storage = Vec::new();
        self.storage = vec![T::zero(); len + per_line];
        self.start = self.storage.as_ptr().align_offset(CACHE_LINE).min(per_line);
    }

    /// The entries last asked for.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.storage[self.start..][..self.len]
    }

    /// The entries last asked for, to change.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.len]
    }
}

impl<T: Real> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.unset(self.len).copy_from_slice(self.as_slice());
        copy
    }
}
