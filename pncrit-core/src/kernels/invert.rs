//! Inverses by Gauss-Jordan elimination, in memory that a workspace keeps.

use pulp::Simd;

use super::{Kernels, Real, packed, unpack};
use crate::__simd as simd;

/// Rows are padded to whole registers of any instruction set.
const ROW_BYTES: usize = 64;

/// Why a named matrix has no inverse, and the row at which that showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoInverse {
    Singular { tensor: &'static str, row: usize },
    NotPositiveDefinite { tensor: &'static str, row: usize },
}

impl<T: Real> Kernels<T> {
    /// The reciprocals of a diagonal.
    pub fn invert_diagonal(
        &mut self,
        inverse: &mut [T],
        name: &'static str,
        diagonal: &[T],
        _size: usize,
    ) -> Result<(), NoInverse> {
        for (row, (reciprocal, entry)) in inverse.iter_mut().zip(diagonal).enumerate() {
            *reciprocal = entry.recip();
            if !reciprocal.is_finite() {
                return Err(NoInverse::Singular { tensor: name, row });
            }
        }
        Ok(())
    }

    /// Both triangles of the inverse of a packed symmetric matrix. The pivots are those of
    /// Cholesky's method, so they need no search and they prove that it is positive definite.
    pub fn invert_positive_definite(
        &mut self,
        inverse: &mut [T],
        name: &'static str,
        matrix: &[T],
        size: usize,
    ) -> Result<(), NoInverse> {
        let stride = size.next_multiple_of(ROW_BYTES / size_of::<T>());
        let work = self.work.zeroed(size * stride);
        unpack(work, matrix, size);
        let rounding = T::epsilon() * T::of(size as f64);
        simd!(|lanes| {
            for row in 0..size {
                let pivot = work[row * stride + row];
                if pivot.is_nan() || pivot <= rounding * matrix[packed([row, row])].abs() {
                    return Err(NoInverse::NotPositiveDefinite { tensor: name, row });
                }
                eliminate(lanes, work, stride, row);
            }
            copy_rows(inverse, work, size, stride);
            Ok(())
        })
    }

    /// The inverse of any square matrix, with partial pivoting.
    pub fn invert(
        &mut self,
        inverse: &mut [T],
        name: &'static str,
        matrix: &[T],
        size: usize,
    ) -> Result<(), NoInverse> {
        let stride = size.next_multiple_of(ROW_BYTES / size_of::<T>());
        let (work, scales) = self.work.zeroed(size * stride + size).split_at_mut(size * stride);
        // Each row is scaled to a largest entry of one, so that units do not decide the pivots.
        for (row, scale) in scales.iter_mut().enumerate() {
            let entries = &matrix[row * size..][..size];
            *scale =
                entries.iter().fold(T::min_positive_value(), |most, entry| most.max(entry.abs())).recip();
            work[row * stride..]
                .iter_mut()
                .zip(entries)
                .for_each(|(scaled, &entry)| *scaled = entry * *scale);
        }
        self.pivots.clear();
        for column in 0..size {
            let magnitude = |row: usize| work[row * stride + column].abs();
            let best = (column..size)
                .fold(column, |best, row| if magnitude(row) > magnitude(best) { row } else { best });
            let largest = (0..size)
                .fold(T::zero(), |most, row| most.max(matrix[row * size + column].abs() * scales[row]));
            if magnitude(best) <= T::epsilon() * T::of(size as f64) * largest {
                return Err(NoInverse::Singular { tensor: name, row: column });
            }
            (0..size).for_each(|at| work.swap(column * stride + at, best * stride + at));
            self.pivots.push(best);
            simd!(|lanes| eliminate(lanes, work, stride, column));
        }
        copy_rows(inverse, work, size, stride);
        for row in inverse.chunks_exact_mut(size.max(1)) {
            self.pivots.iter().enumerate().rev().for_each(|(column, &pivot)| row.swap(column, pivot));
            row.iter_mut().zip(&*scales).for_each(|(entry, &scale)| *entry *= scale);
        }
        Ok(())
    }
}

#[inline(always)]
fn copy_rows<T: Real>(dense: &mut [T], padded: &[T], size: usize, stride: usize) {
    for row in 0..size {
        dense[row * size..][..size].copy_from_slice(&padded[row * stride..][..size]);
    }
}

/// One step of inversion in place, on the diagonal entry `pivot`.
#[inline(always)]
fn eliminate<S: Simd, T: Real>(simd: S, matrix: &mut [T], stride: usize, pivot: usize) {
    let (size, lanes) = (matrix.len() / stride, T::lanes::<S>());
    assert!(pivot < size && size <= stride && stride.is_multiple_of(lanes));
    let reciprocal = T::splat(simd, matrix[pivot * stride + pivot].recip());
    let (zero, one) = (T::splat(simd, T::zero()), T::splat(simd, T::one()));
    let (registers, own) = (size.div_ceil(lanes), pivot / lanes);
    let (before, through) = (T::first(simd, pivot % lanes), T::first(simd, pivot % lanes + 1));
    let matrix = matrix.as_mut_ptr();
    // The pivot's own register goes last, since until then its column holds each row's multiplier.
    // That column is replaced in registers: a scalar store would stall the next vector load.
    for register in (own + 1..registers).chain(0..own + 1) {
        // SAFETY: rows are below `size`, and whole registers fit in the stride.
        unsafe {
            let at = matrix.add(pivot * stride + register * lanes);
            let mut leading = T::load::<S>(at);
            if register == own {
                leading = T::select(simd, before, leading, T::select(simd, through, one, leading));
            }
            leading = T::times(simd, leading, reciprocal);
            let negated = T::times(simd, leading, T::splat(simd, -T::one()));
            for row in 0..size {
                let to = matrix.add(row * stride + register * lanes);
                let mut entries = T::load::<S>(to);
                if register == own {
                    entries = T::select(simd, before, entries, T::select(simd, through, zero, entries));
                }
                let multiplier = T::splat(simd, *matrix.add(row * stride + pivot));
                T::store::<S>(to, T::times_plus(simd, multiplier, negated, entries));
            }
            T::store::<S>(at, leading);
        }
    }
}
