//! A sum of products that stays in one register through a tile's loop.

use std::marker::PhantomData;

use pulp::Simd;

use super::Real;

/// Left to itself the compiler spills a tile's sums: on AVX2 it reads ahead into registers that it does
/// not have, and on NEON it takes `pulp`'s pairs of `f64` apart.
#[derive(Clone, Copy)]
pub struct Accumulator<S: Simd, T: Real> {
    #[cfg(target_arch = "aarch64")]
    register: std::arch::aarch64::float64x2_t,
    #[cfg(not(target_arch = "aarch64"))]
    register: T::Vector<S>,
    vector: PhantomData<T::Vector<S>>,
}

impl<S: Simd, T: Real> Accumulator<S, T> {
    #[inline(always)]
    pub fn zero() -> Self {
        Self { register: bytemuck::Zeroable::zeroed(), vector: PhantomData }
    }

    #[inline(always)]
    pub fn get(self) -> T::Vector<S> {
        // SAFETY: any bits make a vector, and none is larger than the register.
        unsafe { std::mem::transmute_copy(&self.register) }
    }

    /// Adds `a` times `b`.
    #[inline(always)]
    pub fn add(&mut self, simd: S, a: T::Vector<S>, b: T::Vector<S>) {
        assert!(size_of::<T::Vector<S>>() <= size_of::<Self>());
        let sum = T::times_plus(simd, a, b, self.get());
        #[cfg(target_arch = "x86_64")]
        if const { size_of::<T::Vector<S>>() == 32 } {
            // SAFETY: `simd` proves that the processor has registers of this size.
            self.register = bytemuck::cast(unsafe { super::x86::pin(bytemuck::cast(sum)) });
            return;
        }
        // SAFETY: the vector fits, and any bits make a register.
        unsafe { (&raw mut self.register).cast::<T::Vector<S>>().write_unaligned(sum) };
    }
}
