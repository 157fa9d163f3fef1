//! The links between a linear predictor and a probability.

use std::fmt;

use crate::calculus::{Algebra, Derivatives, Jet, Number, ln_normal_cdf, softplus};
use crate::pn_model;

/// How a probability depends on its linear predictor x.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Link {
    /// 1 / (1 + e⁻ˣ).
    #[default]
    Logit,
    /// Φ(x).
    Probit,
    /// 1 − exp(−eˣ): the complementary log-log.
    Cloglog,
}

impl Link {
    /// Every link.
    pub const ALL: [Self; 3] = [Self::Logit, Self::Probit, Self::Cloglog];

    /// The link's name, as R spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Logit => "logit",
            Self::Probit => "probit",
            Self::Cloglog => "cloglog",
        }
    }

    /// Kept out of line, so that all three links are compiled once and not into every loop over rows.
    #[inline(never)]
    fn derivatives(self, is_success: bool, x: f64) -> Derivatives {
        let mut derivatives = [0.0; 5];
        let jet = ln_chance::differentiable((self, is_success, Jet::<1, 4>::line(x, 1.0)));
        jet.0.for_each(|order, value| derivatives[order] = value);
        derivatives
    }

    /// The twin that `#[pn_model]` calls for `link.ln_probability(is_success, x)`: the logarithm of the
    /// probability at x, or of its complement.
    #[inline(always)]
    pub(super) fn ln_probability_under_pn_model<A: Algebra>(
        self,
        is_success: bool,
        x: Number<A>,
    ) -> Number<A> {
        Number(x.0.compose(self.derivatives(is_success, x.value())))
    }

    pub(super) fn ln_probability(self, is_success: bool, x: f64) -> f64 {
        ln_chance(self, is_success, x)
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[pn_model]
fn ln_chance(link: Link, is_success: bool, x: f64) -> f64 {
    let sign = if is_success { 1.0 } else { -1.0 };
    match link {
        Link::Logit => -softplus(-sign * x),
        Link::Probit => ln_normal_cdf(sign * x),
        Link::Cloglog if !is_success => -x.exp(),
        // In both tails the general expression's derivatives overflow long before they matter.
        Link::Cloglog if x < -20.0 => x - 0.5 * x.exp(),
        Link::Cloglog if x > 7.0 => 0.0,
        Link::Cloglog => (-(-x.exp()).exp_m1()).ln(),
    }
}
