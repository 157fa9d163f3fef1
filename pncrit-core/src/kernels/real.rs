//! The two scalar types, and their SIMD operations under one set of names.

use std::fmt::{Debug, Display};
use std::sync::LazyLock;

use bytemuck::Pod;
use num_traits::{Float, NumAssign};
use pulp::{Arch, MemMask, Simd};

/// The scalar of a formula: `f64` or `f32`.
pub trait Real: Float + NumAssign + Vectors + Debug + Display + Default + Send + Sync {
    /// The nearest value to an `f64`.
    fn of(value: f64) -> Self;

    /// This value as an `f64`.
    fn widen(self) -> f64;

    /// The nearest value to a fraction.
    #[inline(always)]
    fn ratio(numerator: i64, denominator: i64) -> Self {
        Self::of(numerator as f64 / denominator as f64)
    }
}

/// SIMD registers of a scalar. It cannot be named outside the crate, which seals [`Real`].
pub trait Vectors: Pod {
    type Vector<S: Simd>: Pod;
    type Mask<S: Simd>: Copy;

    #[inline(always)]
    fn lanes<S: Simd>() -> usize {
        size_of::<Self::Vector<S>>() / size_of::<Self>()
    }

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn times<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn plus<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn times_plus<S: Simd>(
        simd: S,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;
    fn total<S: Simd>(simd: S, vector: Self::Vector<S>) -> Self;
    /// The totals of four registers, in fewer steps than one by one.
    fn totals<S: Simd>(simd: S, vectors: [Self::Vector<S>; 4]) -> [Self; 4];
    /// The first `count` lanes.
    fn first<S: Simd>(simd: S, count: usize) -> Self::Mask<S>;
    fn select<S: Simd>(
        simd: S,
        mask: Self::Mask<S>,
        on: Self::Vector<S>,
        off: Self::Vector<S>,
    ) -> Self::Vector<S>;

    /// # Safety
    /// The lanes of the mask must be readable. The others come back as zero.
    unsafe fn load_masked<S: Simd>(simd: S, mask: Self::Mask<S>, from: *const Self) -> Self::Vector<S>;

    /// # Safety
    /// The lanes of the mask must be writable.
    unsafe fn store_masked<S: Simd>(simd: S, mask: Self::Mask<S>, to: *mut Self, vector: Self::Vector<S>);

    /// Stores the first `count` lanes, which are fewer than all.
    ///
    /// # Safety
    /// They must be writable.
    #[inline(always)]
    unsafe fn store_first<S: Simd>(simd: S, count: usize, to: *mut Self, vector: Self::Vector<S>) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { size_of::<Self::Vector<S>>() == 64 } {
                return Self::store_masked(simd, Self::first(simd, count), to, vector);
            }
            // AVX2's masked store is slow on AMD's processors, and NEON has none.
            let (from, mut done) = ((&raw const vector).cast::<Self>(), 0);
            for part in [4, 2, 1] {
                if part < Self::lanes::<S>() && count & part != 0 {
                    from.add(done).copy_to_nonoverlapping(to.add(done), part);
                    done += part;
                }
            }
        }
    }

    /// # Safety
    /// A whole register must be readable.
    #[inline(always)]
    unsafe fn load<S: Simd>(from: *const Self) -> Self::Vector<S> {
        // SAFETY: the caller's promise.
        unsafe { from.cast::<Self::Vector<S>>().read_unaligned() }
    }

    /// # Safety
    /// A whole register must be writable.
    #[inline(always)]
    unsafe fn store<S: Simd>(to: *mut Self, vector: Self::Vector<S>) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<Self::Vector<S>>().write_unaligned(vector) }
    }
}

macro_rules! real {
    ($t:ident, $int:ident, $vector:ident, $mask:ident,
     $splat:ident, $mul:ident, $add:ident, $fma:ident, $sum:ident, $select:ident,
     $load:ident, $store:ident, $between:ident, $totals:ident) => {
        impl Real for $t {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $t
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }
        }

        impl Vectors for $t {
            type Vector<S: Simd> = S::$vector;
            type Mask<S: Simd> = S::$mask;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn times<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$mul(a, b)
            }

            #[inline(always)]
            fn plus<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn times_plus<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                simd.$fma(a, b, c)
            }

            #[inline(always)]
            fn total<S: Simd>(simd: S, vector: S::$vector) -> Self {
                simd.$sum(vector)
            }

            #[inline(always)]
            fn totals<S: Simd>(simd: S, [a, b, c, d]: [S::$vector; 4]) -> [Self; 4] {
                #[cfg(target_arch = "x86_64")]
                if const { size_of::<S::$vector>() >= 32 } {
                    // SAFETY: `simd` proves that the processor has registers of this size.
                    return unsafe { super::x86::$totals([a, b, c, d]) };
                }
                [simd.$sum(a), simd.$sum(b), simd.$sum(c), simd.$sum(d)]
            }

            #[inline(always)]
            fn first<S: Simd>(simd: S, count: usize) -> S::$mask {
                simd.$between(0, count.min(Self::lanes::<S>()) as $int).mask()
            }

            #[inline(always)]
            fn select<S: Simd>(simd: S, mask: S::$mask, on: S::$vector, off: S::$vector) -> S::$vector {
                simd.$select(mask, on, off)
            }

            #[inline(always)]
            unsafe fn load_masked<S: Simd>(simd: S, mask: S::$mask, from: *const Self) -> S::$vector {
                // SAFETY: the caller's promise.
                unsafe { simd.$load(MemMask::new(mask), from) }
            }

            #[inline(always)]
            unsafe fn store_masked<S: Simd>(simd: S, mask: S::$mask, to: *mut Self, vector: S::$vector) {
                // SAFETY: the caller's promise.
                unsafe { simd.$store(MemMask::new(mask), to, vector) }
            }
        }
    };
}

real! {
    f64, u64, f64s, m64s, splat_f64s, mul_f64s, add_f64s, mul_add_e_f64s, reduce_sum_f64s, select_f64s,
    mask_load_ptr_f64s, mask_store_ptr_f64s, mask_between_m64s, totals_f64
}
real! {
    f32, u32, f32s, m32s, splat_f32s, mul_f32s, add_f32s, mul_add_e_f32s, reduce_sum_f32s, select_f32s,
    mask_load_ptr_f32s, mask_store_ptr_f32s, mask_between_m32s, totals_f32
}

/// The best instruction set of this processor, short of AVX-512 if `PNCRIT_NO_AVX512` is set.
#[inline(always)]
pub fn instruction_set() -> Arch {
    static BEST: LazyLock<Arch> = LazyLock::new(|| {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if std::env::var_os("PNCRIT_NO_AVX512").is_some() {
            return pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3);
        }
        Arch::new()
    });
    #[cfg(test)]
    if let Some(chosen) = super::tests::CHOSEN.get() {
        return chosen;
    }
    *BEST
}

/// Runs an `#[inline(always)]` closure compiled for the best instruction set of this processor.
#[inline(always)]
pub fn vectorize<R>(work: impl FnOnce() -> R) -> R {
    instruction_set().dispatch(work)
}

/// As `vectorize`, for a given set. The bound makes the closure one that is called once: any
/// other is reached through a shim that is not inlined, and so compiles without the set.
#[inline(always)]
pub fn vectorize_with<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    Simd::vectorize(simd, work)
}

/// Evaluates a block with its argument bound to the best SIMD instruction set. A closure cannot be
/// generic over the set, so the block is compiled once for each.
#[doc(hidden)]
#[macro_export]
macro_rules! __simd {
    (|$lanes:ident| $body:expr) => {
        $crate::__simd_match!($lanes, $body)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __simd_arms {
    ($lanes:ident, $body:expr, $($set:ident),*) => {
        match $crate::__private::instruction_set() {
            $($crate::__private::pulp::Arch::$set($lanes) => {
                $crate::__private::vectorize_with($lanes, #[inline(always)] || $body)
            })*
            _ => {
                let $lanes = $crate::__private::pulp::Scalar::new();
                $body
            }
        }
    };
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __simd_match {
    ($lanes:ident, $body:expr) => {
        $crate::__simd_arms!($lanes, $body, V4, V3)
    };
}

#[cfg(target_arch = "aarch64")]
#[doc(hidden)]
#[macro_export]
macro_rules! __simd_match {
    ($lanes:ident, $body:expr) => {
        $crate::__simd_arms!($lanes, $body, Neon)
    };
}

#[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
#[doc(hidden)]
#[macro_export]
macro_rules! __simd_match {
    ($lanes:ident, $body:expr) => {
        $crate::__simd_arms!($lanes, $body,)
    };
}
