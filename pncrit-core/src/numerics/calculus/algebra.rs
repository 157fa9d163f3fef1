//! What a way of carrying derivatives must provide.

/// f(x), f′(x), …, f⁗(x): plain derivatives, not divided by factorials.
pub type Derivatives = [f64; 5];

/// A value together with its derivatives in the parameters. [`Number`](super::Number) builds all of
/// `f64`'s interface on these few operations.
pub trait Algebra: Copy + 'static {
    /// Whether special functions should take their forms without branches or calls.
    const VECTORISES: bool = false;

    /// A value that does not depend on the parameters.
    fn constant(value: f64) -> Self;
    /// The value without its derivatives.
    fn value(&self) -> f64;
    /// `self + other`.
    fn plus(self, other: Self) -> Self;
    /// `self × other`.
    fn times(self, other: Self) -> Self;
    /// `self + constant`.
    fn shifted(self, constant: f64) -> Self;
    /// `self × constant`.
    fn scaled(self, constant: f64) -> Self;
    /// f(`self`), given f's derivatives at `self.value()`. Those of orders that it does not carry are arbitrary.
    fn compose(self, derivatives: Derivatives) -> Self;

    /// `self`, which is about to go into a function whose derivatives are infinite 1/|`nearness`| away.
    #[inline(always)]
    fn near_pole(self, _nearness: f64) -> Self {
        self
    }

    /// `self − other`.
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.plus(other.scaled(-1.0))
    }

    /// [`f64::exp`], which an algebra may replace with a version that vectorises.
    #[inline(always)]
    fn exp_of(x: f64) -> f64 {
        x.exp()
    }

    /// [`f64::exp_m1`], which an algebra may replace with a version that vectorises.
    #[inline(always)]
    fn exp_m1_of(x: f64) -> f64 {
        x.exp_m1()
    }

    /// [`f64::ln`], which an algebra may replace with a version that vectorises.
    #[inline(always)]
    fn ln_of(x: f64) -> f64 {
        x.ln()
    }

    /// [`f64::ln_1p`], which an algebra may replace with a version that vectorises.
    #[inline(always)]
    fn ln_1p_of(x: f64) -> f64 {
        x.ln_1p()
    }
}

impl Algebra for f64 {
    #[inline(always)]
    fn constant(value: f64) -> Self {
        value
    }
    #[inline(always)]
    fn value(&self) -> f64 {
        *self
    }
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }
    #[inline(always)]
    fn shifted(self, constant: f64) -> Self {
        self + constant
    }
    #[inline(always)]
    fn scaled(self, constant: f64) -> Self {
        self * constant
    }
    #[inline(always)]
    fn compose(self, derivatives: Derivatives) -> Self {
        derivatives[0]
    }
}
