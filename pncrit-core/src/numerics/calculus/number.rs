//! The scalar that stands in for `f64` in a model's body, and its operators.

use std::cmp::Ordering;
use std::fmt;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::Algebra;

/// An `f64` that carries derivatives. It is a concrete type, so that `2.0 * x` needs no bounds.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Number<A>(pub A);

impl<A: Algebra> Number<A> {
    /// The value without its derivatives.
    #[inline(always)]
    pub fn value(self) -> f64 {
        self.0.value()
    }
}

impl<A: Algebra> From<f64> for Number<A> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self(A::constant(value))
    }
}

impl<A: Algebra> Default for Number<A> {
    fn default() -> Self {
        0.0.into()
    }
}

/// Implements an operator for a pair of operand types, each by value and by reference.
macro_rules! operator {
    ($trait:ident $method:ident, |$a:ident: $left:ty, $b:ident: $right:ty| $body:expr) => {
        operator!(@one $trait $method, $left, $right, |$a, $b| $body);
        operator!(@one $trait $method, &$left, $right, |a, b| $trait::$method(*a, b));
        operator!(@one $trait $method, $left, &$right, |a, b| $trait::$method(a, *b));
        operator!(@one $trait $method, &$left, &$right, |a, b| $trait::$method(*a, *b));
    };
    (@one $trait:ident $method:ident, $left:ty, $right:ty, |$a:ident, $b:ident| $body:expr) => {
        impl<A: Algebra> $trait<$right> for $left {
            type Output = Number<A>;
            #[inline(always)]
            fn $method(self, $b: $right) -> Number<A> {
                let $a = self;
                $body
            }
        }
    };
}

operator!(Add add, |a: Number<A>, b: Number<A>| Number(a.0.plus(b.0)));
operator!(Add add, |a: Number<A>, b: f64| Number(a.0.shifted(b)));
operator!(Add add, |a: f64, b: Number<A>| Number(b.0.shifted(a)));
operator!(Sub sub, |a: Number<A>, b: Number<A>| Number(a.0.minus(b.0)));
operator!(Sub sub, |a: Number<A>, b: f64| Number(a.0.shifted(b.neg())));
operator!(Sub sub, |a: f64, b: Number<A>| Number(b.neg().0.shifted(a)));
operator!(Mul mul, |a: Number<A>, b: Number<A>| Number(a.0.times(b.0)));
operator!(Mul mul, |a: Number<A>, b: f64| Number(a.0.scaled(b)));
operator!(Mul mul, |a: f64, b: Number<A>| Number(b.0.scaled(a)));
operator!(Div div, |a: Number<A>, b: Number<A>| Number(a.0.times(b.recip().0)));
operator!(Div div, |a: Number<A>, b: f64| Number(a.0.scaled(b.recip())));
operator!(Div div, |a: f64, b: Number<A>| Number(b.recip().0.scaled(a)));

macro_rules! assignment {
    ($($trait:ident $method:ident from $operator:ident $apply:ident),*) => {$(
        impl<A: Algebra, T> $trait<T> for Number<A>
        where
            Self: $operator<T, Output = Self>,
        {
            #[inline(always)]
            fn $method(&mut self, other: T) {
                *self = $operator::$apply(*self, other);
            }
        }
    )*};
}
assignment!(
    AddAssign add_assign from Add add, SubAssign sub_assign from Sub sub,
    MulAssign mul_assign from Mul mul, DivAssign div_assign from Div div
);

impl<A: Algebra> Neg for Number<A> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0.scaled(-1.0))
    }
}

impl<A: Algebra> Neg for &Number<A> {
    type Output = Number<A>;
    #[inline(always)]
    fn neg(self) -> Number<A> {
        -*self
    }
}

impl<A: Algebra, T> Sum<T> for Number<A>
where
    Self: Add<T, Output = Self>,
{
    #[inline]
    fn sum<I: Iterator<Item = T>>(terms: I) -> Self {
        terms.fold(0.0.into(), Add::add)
    }
}

impl<A: Algebra, T> Product<T> for Number<A>
where
    Self: Mul<T, Output = Self>,
{
    #[inline]
    fn product<I: Iterator<Item = T>>(factors: I) -> Self {
        factors.fold(1.0.into(), Mul::mul)
    }
}

macro_rules! comparison {
    ($(|$a:ident: $left:ty, $b:ident: $right:ty| $values:expr;)*) => {$(
        impl<A: Algebra> PartialEq<$right> for $left {
            #[inline(always)]
            fn eq(&self, other: &$right) -> bool {
                self.partial_cmp(other) == Some(Ordering::Equal)
            }
        }
        impl<A: Algebra> PartialOrd<$right> for $left {
            #[inline(always)]
            fn partial_cmp(&self, other: &$right) -> Option<Ordering> {
                let ($a, $b) = (*self, *other);
                let (left, right): (f64, f64) = $values;
                left.partial_cmp(&right)
            }
        }
    )*};
}
comparison! {
    |a: Number<A>, b: Number<A>| (a.value(), b.value());
    |a: Number<A>, b: f64| (a.value(), b);
    |a: f64, b: Number<A>| (a, b.value());
}

macro_rules! formatting {
    ($($trait:ident)*) => {$(
        impl<A: Algebra> fmt::$trait for Number<A> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$trait::fmt(&self.value(), f)
            }
        }
    )*};
}
formatting!(Debug Display LowerExp);
