//! Observations that consist of numbers.

/// An observation that consists of numbers. Errors can then quote it, and a comparison can check
/// that models were fitted to the same rows. Implement it for your own type to get both.
pub trait Numbers {
    /// Calls `visit` on each number, always in the same order.
    fn for_each_number(&self, visit: &mut impl FnMut(f64));
}

macro_rules! scalar_numbers {
    ($($scalar:ty)*) => {$(
        impl Numbers for $scalar {
            #[inline]
            fn for_each_number(&self, visit: &mut impl FnMut(f64)) {
                visit(*self as f64);
            }
        }
    )*};
}
scalar_numbers!(f64 f32 u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl Numbers for bool {
    fn for_each_number(&self, visit: &mut impl FnMut(f64)) {
        visit(f64::from(*self));
    }
}

macro_rules! sequence_numbers {
    ($([$($generics:tt)*] $sequence:ty),*) => {$(
        impl<T: Numbers, $($generics)*> Numbers for $sequence {
            fn for_each_number(&self, visit: &mut impl FnMut(f64)) {
                self.iter().for_each(|item| item.for_each_number(visit));
            }
        }
    )*};
}
sequence_numbers!([] [T], [] Vec<T>, [const N: usize] [T; N]);

macro_rules! tuple_numbers {
    ($(($($item:ident $index:tt),*))*) => {$(
        impl<$($item: Numbers),*> Numbers for ($($item,)*) {
            fn for_each_number(&self, visit: &mut impl FnMut(f64)) {
                $(self.$index.for_each_number(visit);)*
            }
        }
    )*};
}
tuple_numbers!((T 0, U 1) (T 0, U 1, V 2) (T 0, U 1, V 2, W 3));
