//! The operations on registers that `pulp` lacks.

use std::arch::x86_64::*;

use bytemuck::{Pod, cast};

/// The same value, which must be computed before anything later is read from memory.
#[inline]
#[target_feature(enable = "avx")]
pub fn pin(mut vector: __m256) -> __m256 {
    // SAFETY: there is no instruction, only a comment.
    unsafe { std::arch::asm!("/* {} */", inout(ymm_reg) vector, options(nostack, preserves_flags)) };
    vector
}

/// A register of 32 bytes, or the sum of the halves of one of 64.
macro_rules! narrow {
    ($vector:expr, $add:ident) => {
        match size_of_val(&$vector) {
            32 => cast($vector),
            _ => {
                let [low, high] = cast::<_, [_; 2]>($vector);
                $add(low, high)
            }
        }
    };
}

/// Each total adds its lanes in the same order, so that it does not depend on its place.
///
/// # Safety
/// The processor must have AVX.
#[inline(always)]
pub unsafe fn totals_f64<V: Pod>([a, b, c, d]: [V; 4]) -> [f64; 4] {
    // SAFETY: the caller's promise.
    unsafe {
        let ab = _mm256_hadd_pd(narrow!(a, _mm256_add_pd), narrow!(b, _mm256_add_pd));
        let cd = _mm256_hadd_pd(narrow!(c, _mm256_add_pd), narrow!(d, _mm256_add_pd));
        cast(_mm256_add_pd(_mm256_permute2f128_pd::<0x21>(ab, cd), _mm256_blend_pd::<0b1100>(ab, cd)))
    }
}

/// # Safety
/// The processor must have AVX.
#[inline(always)]
pub unsafe fn totals_f32<V: Pod>([a, b, c, d]: [V; 4]) -> [f32; 4] {
    // SAFETY: the caller's promise.
    unsafe {
        let ab = _mm256_hadd_ps(narrow!(a, _mm256_add_ps), narrow!(b, _mm256_add_ps));
        let cd = _mm256_hadd_ps(narrow!(c, _mm256_add_ps), narrow!(d, _mm256_add_ps));
        let [low, high]: [__m128; 2] = cast(_mm256_hadd_ps(ab, cd));
        cast(_mm_add_ps(low, high))
    }
}
