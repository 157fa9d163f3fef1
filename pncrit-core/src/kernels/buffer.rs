//! Memory that is aligned for SIMD and only ever grows, and the caches that hold it.

use super::Real;

pub(super) const CACHE_LINE: usize = 64;

/// The bytes of one core's second-level cache, or a common size if the processor does not say.
pub(super) fn second_level_cache() -> usize {
    const COMMON: usize = 1 << 19;
    cfg_select! {
        target_arch = "x86_64" => {
            // The question is slow in a virtual machine, which may also give any answer.
            static BYTES: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
                let bytes = (std::arch::x86_64::__cpuid(0x8000_0006).ecx as usize >> 16) * 1024;
                if (COMMON / 2..=4 * COMMON).contains(&bytes) { bytes } else { COMMON }
            });
            *BYTES
        }
        _ => COMMON,
    }
}

/// Asks for the cache line of an address, which need not be valid.
#[inline(always)]
pub(super) fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, so any address will do.
    unsafe {
        std::arch::x86_64::_mm_prefetch(_address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}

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
        prefer_huge_pages(&mut self.storage);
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

/// A walk across the slots of a large tensor touches more small pages than the processor keeps track of.
/// Many systems give huge pages only on request, and a refusal changes nothing.
fn prefer_huge_pages<T>(_memory: &mut [T]) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 1 << 21;
        let start = _memory.as_mut_ptr().cast::<u8>();
        let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let len = size_of_val(_memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if len > 0 {
            // SAFETY: the range lies in `_memory`, and this advice leaves its contents as they are.
            unsafe { libc::madvise(start.add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
        }
    }
}

impl<T: Real> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.unset(self.len).copy_from_slice(self.as_slice());
        copy
    }
}
