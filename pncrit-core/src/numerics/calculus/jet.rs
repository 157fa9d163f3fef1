//! Taylor jets: all derivatives in a few variables, carried forward through a function.
//!
//! Derivatives sit in full arrays, of which only entries with i ≥ j ≥ k ≥ l are used. Every loop
//! has constant bounds, so the compiler unrolls it, keeps those entries in registers and drops the
//! rest. What remains is straight-line code, which a loop over rows can vectorise.

use super::digits::{Need, larger, touches_pole};
use super::{Algebra, Derivatives, Number, vectorised};

/// Visits every index tuple in decreasing order, in the order of packed storage.
macro_rules! ordered {
    ($size:expr, [$i:ident $(, $rest:ident)*] $body:block) => {
        for $i in 0..$size {
            ordered!(@below $size, $i, [$($rest),*] $body);
        }
    };
    (@below $size:expr, $bound:ident, [] $body:block) => { $body };
    (@below $size:expr, $bound:ident, [$j:ident $(, $rest:ident)*] $body:block) => {
        for $j in 0..$size {
            if $j <= $bound {
                ordered!(@below $size, $j, [$($rest),*] $body);
            }
        }
    };
}

macro_rules! vectorising_functions {
    ($($method:ident = $function:ident),*) => {$(
        #[inline(always)]
        fn $method(x: f64) -> f64 {
            vectorised::$function(x)
        }
    )*};
}

/// A value with its derivatives up to order `ORDER` in `K` variables.
#[derive(Clone, Copy)]
pub(crate) struct Jet<const K: usize, const ORDER: usize> {
    value: f64,
    d1: [f64; K],
    d2: [[f64; K]; K],
    d3: [[[f64; K]; K]; K],
    d4: [[[[f64; K]; K]; K]; K],
    risk: Risk<K>,
}

/// What says whether a jet may have lost its digits. For a function without poles, `has_pole` is a
/// constant, and the compiler drops the rest.
#[derive(Clone, Copy)]
struct Risk<const K: usize> {
    has_pole: bool,
    /// A bound on the value's rounding error, in units of ε.
    rounding: f64,
    /// The reciprocal of the distance in each variable to the nearest pole that was passed on the way.
    nearness: [f64; K],
}

#[allow(clippy::needless_range_loop)]
impl<const K: usize> Risk<K> {
    const NONE: Self = Self { has_pole: false, rounding: 0.0, nearness: [0.0; K] };

    /// The risk of a result with this `rounding`, made from two values.
    #[inline(always)]
    fn join(self, other: Self, rounding: f64) -> Self {
        let mut joined = Self { rounding, ..if self.has_pole { self } else { other } };
        if self.has_pole & other.has_pole {
            ordered!(K, [i] { joined.nearness[i] = larger(self.nearness[i], other.nearness[i]) });
        }
        joined
    }

    #[inline(always)]
    fn with(self, rounding: f64) -> Self {
        Self { rounding, ..self }
    }
}

/// Builds a jet from its risk before its own value is rounded, and an expression for each order.
macro_rules! jet {
    ($risk:expr, |$i:ident, $j:ident, $k:ident, $l:ident| $value:expr, $d1:expr, $d2:expr, $d3:expr, $d4:expr $(,)?) => {{
        let mut jet = Self { risk: $risk, ..Self::constant($value) };
        jet.risk.rounding += jet.value.abs();
        if ORDER >= 1 {
            ordered!(K, [$i] { jet.d1[$i] = $d1 });
        }
        if ORDER >= 2 {
            ordered!(K, [$i, $j] { jet.d2[$i][$j] = $d2 });
        }
        if ORDER >= 3 {
            ordered!(K, [$i, $j, $k] { jet.d3[$i][$j][$k] = $d3 });
        }
        if ORDER >= 4 {
            ordered!(K, [$i, $j, $k, $l] { jet.d4[$i][$j][$k][$l] = $d4 });
        }
        jet
    }};
}

/// The number of distinct derivatives of order below `order` in `variables` variables, the value
/// included. That is where those of this order begin in the sequence of [`Jet::for_each`].
pub(crate) const fn derivatives_below(order: usize, variables: usize) -> usize {
    let (mut count, mut done) = (1, 1);
    while done < order {
        count = count * (variables + done) / done;
        done += 1;
    }
    if order == 0 { 0 } else { count }
}

#[allow(clippy::needless_range_loop)]
impl<const K: usize, const ORDER: usize> Jet<K, ORDER> {
    /// The variables themselves, at a point.
    #[inline(always)]
    pub fn variables(point: [f64; K]) -> [Number<Self>; K] {
        Self::moving_at(point, 1.0)
    }

    /// Coordinates that each move at `rate` with their own variable.
    #[inline(always)]
    pub fn moving_at(point: [f64; K], rate: f64) -> [Number<Self>; K] {
        let mut variables = Self::constants(point);
        ordered!(K, [i] { variables[i].0.d1[i] = rate });
        variables
    }

    #[inline(always)]
    pub fn constants(point: [f64; K]) -> [Number<Self>; K] {
        let mut constants = [Number::<Self>::from(0.0); K];
        ordered!(K, [i] { constants[i].0.value = point[i] });
        constants
    }

    /// A point that moves at `rate` with the first variable.
    pub fn line(origin: f64, rate: f64) -> Number<Self> {
        let mut line = Self::constant(origin);
        line.d1[0] = rate;
        Number(line)
    }

    /// Visits the value and then the packed derivatives of each order, with their place in that sequence.
    #[inline(always)]
    pub fn for_each(mut self, mut visit: impl FnMut(usize, f64)) {
        self.visit(
            #[inline(always)]
            |place, value| visit(place, *value),
        );
    }

    #[inline(always)]
    fn visit(&mut self, mut visit: impl FnMut(usize, &mut f64)) {
        let starts = const { [derivatives_below(2, K), derivatives_below(3, K), derivatives_below(4, K)] };
        let (pairs, triples) = (|i| i * (i + 1) / 2, |i| i * (i + 1) * (i + 2) / 6);
        visit(0, &mut self.value);
        if ORDER >= 1 {
            ordered!(K, [i] { visit(1 + i, &mut self.d1[i]) });
        }
        if ORDER >= 2 {
            ordered!(K, [i, j] { visit(starts[0] + pairs(i) + j, &mut self.d2[i][j]) });
        }
        if ORDER >= 3 {
            ordered!(K, [i, j, k] { visit(starts[1] + triples(i) + pairs(j) + k, &mut self.d3[i][j][k]) });
        }
        if ORDER >= 4 {
            ordered!(K, [i, j, k, l] {
                let place = triples(i) * (i + 3) / 4 + triples(j) + pairs(k) + l;
                visit(starts[2] + place, &mut self.d4[i][j][k][l]);
            });
        }
    }

    /// Whether rounding may have spoilt what is needed, so that an [`Auditor`](super::Auditor) should look.
    #[inline(always)]
    pub fn is_doubtful(&self, need: Need) -> bool {
        let (Risk { has_pole, rounding, nearness }, mut is_doubtful) = (self.risk, false);
        ordered!(K, [i] {
            let sizes = [self.d1[i], self.d2[i][i], self.d4[i][i][i][i]];
            is_doubtful |= need.is_doubtful(self.value, rounding, nearness[i], sizes);
        });
        has_pole & is_doubtful
    }

    /// Whether any derivative differs from 0.
    #[inline(always)]
    fn moves(self) -> bool {
        let mut moves = false;
        self.for_each(
            #[inline(always)]
            |place, value| moves |= (place > 0) & (value != 0.0),
        );
        moves
    }

    /// The terms of Leibniz's rule in which `self` is differentiated in the first index.
    #[inline(always)]
    fn leibniz4(&self, b: &Self, [i, j, k, l]: [usize; 4]) -> f64 {
        (self.d4[i][j][k][l] * b.value + self.d1[i] * b.d3[j][k][l])
            + (self.d3[i][j][k] * b.d1[l] + self.d3[i][j][l] * b.d1[k] + self.d3[i][k][l] * b.d1[j])
            + (self.d2[i][j] * b.d2[k][l] + self.d2[i][k] * b.d2[j][l] + self.d2[i][l] * b.d2[j][k])
    }

    #[inline(always)]
    fn leibniz3(&self, b: &Self, [i, j, k]: [usize; 3]) -> f64 {
        (self.d3[i][j][k] * b.value + self.d1[i] * b.d2[j][k])
            + (self.d2[i][j] * b.d1[k] + self.d2[i][k] * b.d1[j])
    }
}

#[allow(clippy::needless_range_loop)]
impl<const K: usize, const ORDER: usize> Algebra for Jet<K, ORDER> {
    const VECTORISES: bool = true;

    vectorising_functions!(exp_of = exp, exp_m1_of = exp_m1, ln_of = ln, ln_1p_of = ln_1p);

    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self {
            value,
            d1: [0.0; K],
            d2: [[0.0; K]; K],
            d3: [[[0.0; K]; K]; K],
            d4: [[[[0.0; K]; K]; K]; K],
            risk: Risk::NONE,
        }
    }

    #[inline(always)]
    fn value(&self) -> f64 {
        self.value
    }

    #[inline(always)]
    fn plus(self, b: Self) -> Self {
        jet!(
            self.risk.join(b.risk, self.risk.rounding + b.risk.rounding),
            |i, j, k, l| self.value + b.value,
            self.d1[i] + b.d1[i],
            self.d2[i][j] + b.d2[i][j],
            self.d3[i][j][k] + b.d3[i][j][k],
            self.d4[i][j][k][l] + b.d4[i][j][k][l],
        )
    }

    #[inline(always)]
    fn times(self, b: Self) -> Self {
        jet!(
            self.risk.join(b.risk, self.risk.rounding * b.value.abs() + b.risk.rounding * self.value.abs()),
            |i, j, k, l| self.value * b.value,
            self.d1[i] * b.value + b.d1[i] * self.value,
            (self.d2[i][j] * b.value + self.d1[i] * b.d1[j])
                + (b.d2[i][j] * self.value + b.d1[i] * self.d1[j]),
            self.leibniz3(&b, [i, j, k]) + b.leibniz3(&self, [i, j, k]),
            self.leibniz4(&b, [i, j, k, l]) + b.leibniz4(&self, [i, j, k, l]),
        )
    }

    #[inline(always)]
    fn shifted(self, constant: f64) -> Self {
        let value = self.value + constant;
        Self { value, risk: self.risk.with(self.risk.rounding + value.abs()), ..self }
    }

    #[inline(always)]
    fn scaled(self, c: f64) -> Self {
        jet!(
            self.risk.with(self.risk.rounding * c.abs()),
            |i, j, k, l| c * self.value,
            c * self.d1[i],
            c * self.d2[i][j],
            c * self.d3[i][j][k],
            c * self.d4[i][j][k][l]
        )
    }

    #[inline(always)]
    fn near_pole(mut self, nearness: f64) -> Self {
        // A slope of 0, as of t² at 0, must not hide a pole that is met exactly.
        let is_at_pole = touches_pole(self.risk.rounding, nearness) & (ORDER == 0 || self.moves());
        self.risk.has_pole = true;
        ordered!(K, [i] {
            let own = if is_at_pole { f64::INFINITY } else { (nearness * self.d1[i]).abs() };
            self.risk.nearness[i] = larger(self.risk.nearness[i], own);
        });
        self
    }

    /// Faà di Bruno's formula: one term for each partition of the indices.
    #[inline(always)]
    fn compose(self, f: Derivatives) -> Self {
        let risk = self.risk.with(self.risk.rounding * f[1].abs());
        // A constant stays one where f has an infinite slope, as the root of a × 0 does.
        let f = if self.moves() { f } else { [f[0], 0.0, 0.0, 0.0, 0.0] };
        let Self { d1, d2, d3, d4, .. } = self;
        jet!(
            risk,
            |i, j, k, l| f[0],
            f[1] * d1[i],
            f[1] * d2[i][j] + f[2] * (d1[i] * d1[j]),
            f[1] * d3[i][j][k]
                + f[2] * (d2[i][j] * d1[k] + d2[i][k] * d1[j] + d2[j][k] * d1[i])
                + f[3] * (d1[i] * d1[j] * d1[k]),
            {
                let two_blocks =
                    (d3[i][j][k] * d1[l] + d3[i][j][l] * d1[k] + d3[i][k][l] * d1[j] + d3[j][k][l] * d1[i])
                        + (d2[i][j] * d2[k][l] + d2[i][k] * d2[j][l] + d2[i][l] * d2[j][k]);
                let three_blocks = (d2[i][j] * (d1[k] * d1[l]) + d2[k][l] * (d1[i] * d1[j]))
                    + (d2[i][k] * (d1[j] * d1[l]) + d2[j][l] * (d1[i] * d1[k]))
                    + (d2[i][l] * (d1[j] * d1[k]) + d2[j][k] * (d1[i] * d1[l]));
                let four_blocks = (d1[i] * d1[j]) * (d1[k] * d1[l]);
                f[1] * d4[i][j][k][l] + f[2] * two_blocks + f[3] * three_blocks + f[4] * four_blocks
            },
        )
    }
}

/// A second-order jet, and how it changes as `K` further variables move.
#[derive(Clone, Copy)]
pub(crate) struct MovingJet<const K: usize> {
    pub jet: Jet<K, 2>,
    pub slopes: [Jet<K, 2>; K],
}

#[allow(clippy::needless_range_loop)]
impl<const K: usize> MovingJet<K> {
    /// Adds the a-th further variable to the a-th of the jets.
    #[inline(always)]
    pub fn moving(jets: [Number<Jet<K, 2>>; K]) -> [Number<Self>; K] {
        let mut moving = [Number::<Self>::from(0.0); K];
        ordered!(K, [a] {
            moving[a].0.jet = jets[a].0;
            moving[a].0.slopes[a].value = 1.0;
        });
        moving
    }
}

macro_rules! moving_jet {
    ($jet:expr, |$a:ident| $slope:expr) => {{
        let mut moving = Self { jet: $jet, slopes: [Jet::constant(0.0); K] };
        ordered!(K, [$a] { moving.slopes[$a] = $slope });
        moving
    }};
}

#[allow(clippy::needless_range_loop)]
impl<const K: usize> Algebra for MovingJet<K> {
    const VECTORISES: bool = true;

    vectorising_functions!(exp_of = exp, exp_m1_of = exp_m1, ln_of = ln, ln_1p_of = ln_1p);

    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self { jet: Jet::constant(value), slopes: [Jet::constant(0.0); K] }
    }

    #[inline(always)]
    fn value(&self) -> f64 {
        self.jet.value
    }

    #[inline(always)]
    fn plus(self, b: Self) -> Self {
        moving_jet!(self.jet.plus(b.jet), |a| self.slopes[a].plus(b.slopes[a]))
    }

    #[inline(always)]
    fn times(self, b: Self) -> Self {
        moving_jet!(self.jet.times(b.jet), |a| self.slopes[a].times(b.jet).plus(self.jet.times(b.slopes[a])))
    }

    #[inline(always)]
    fn shifted(self, constant: f64) -> Self {
        Self { jet: self.jet.shifted(constant), ..self }
    }

    #[inline(always)]
    fn scaled(self, constant: f64) -> Self {
        moving_jet!(self.jet.scaled(constant), |a| self.slopes[a].scaled(constant))
    }

    #[inline(always)]
    fn near_pole(self, nearness: f64) -> Self {
        Self { jet: self.jet.near_pole(nearness), ..self }
    }

    #[inline(always)]
    fn compose(self, f: Derivatives) -> Self {
        let derivative = self.jet.compose([f[1], f[2], f[3], 0.0, 0.0]);
        moving_jet!(self.jet.compose(f), |a| derivative.times(self.slopes[a]))
    }
}
