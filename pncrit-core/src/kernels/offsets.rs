//! Where the entries of a symmetric group are stored, and matrices that follow from that alone.
//!
//! A group is stored for descending indices, in lexicographic order: `(i, j, k)` lies at
//! `i(i+1)(i+2)/6 + j(j+1)/2 + k`, whatever the size.

use super::Real;

/// The number of descending tuples of `rank` indices below `size`.
#[inline(always)]
pub fn count(size: usize, rank: usize) -> usize {
    match rank {
        0 => 1,
        1 => size,
        2 => size * (size + 1) / 2,
        3 => size * (size + 1) * (size + 2) / 6,
        4 => size * (size + 1) * (size + 2) * (size + 3) / 24,
        _ => (0..rank).fold(1, |count, step| count * (size + step) / (step + 1)),
    }
}

/// The offset of descending indices.
#[inline(always)]
pub fn packed(indices: impl AsRef<[usize]>) -> usize {
    let indices = indices.as_ref();
    let mut offset = 0;
    for at in 0..indices.len() {
        offset += count(indices[at], indices.len() - at);
    }
    offset
}

/// The offset of indices in any order.
#[inline(always)]
pub fn unordered(mut indices: impl AsMut<[usize]>) -> usize {
    let indices = indices.as_mut();
    for end in 1..indices.len() {
        for at in (0..end).rev() {
            (indices[at], indices[at + 1]) =
                (indices[at].max(indices[at + 1]), indices[at].min(indices[at + 1]));
        }
    }
    packed(indices)
}

/// Writes a packed symmetric matrix to both triangles of `dense`, whose rows may be padded.
#[inline]
pub fn unpack<T: Real>(dense: &mut [T], packed: &[T], size: usize) {
    let stride = dense.len().checked_div(size).unwrap_or(0);
    assert!(stride >= size && packed.len() == count(size, 2));
    let mut entries = packed.iter();
    for i in 0..size {
        for (j, &entry) in (0..i + 1).zip(&mut entries) {
            // SAFETY: j <= i < size <= stride, and `dense` has size * stride entries.
            unsafe {
                *dense.get_unchecked_mut(i * stride + j) = entry;
                *dense.get_unchecked_mut(j * stride + i) = entry;
            }
        }
    }
}

/// Turns packed zeros into the identity.
pub fn identity<T: Real>(matrix: &mut [T], size: usize) {
    (0..size).for_each(|i| matrix[packed([i, i])] = T::one());
}

/// Turns zeros into the matrix from a direct sum to the part of `size` that follows those `before`.
pub fn embedding<T: Real>(matrix: &mut [T], before: &[usize], size: usize) {
    let first: usize = before.iter().sum();
    (0..size).for_each(|i| matrix[(first + i) * size + i] = T::one());
}
