//! Interpolating a function across a point near which rounding spoils its derivatives.

use super::bounds::{Auditor, Series};
use super::{Need, Recordable, TOLERATED, larger};
use crate::calculus::{Algebra, Number};

/// The points lie at these multiples of a step, on both sides. Closer spacing would magnify their rounding,
/// and wider would sooner leave the range in which the function is like a polynomial.
const MULTIPLES: [f64; 7] = [1.0, 1.4, 1.8, 2.2, 2.6, 3.0, 3.4];

/// The weights of the polynomial through all the points, and of the one that checks it without the outermost.
const WEIGHTS: [[f64; 7]; 2] = [lagrange(7), lagrange(6)];

/// The relative error that the nearest points may have. Interpolation multiplies it by about ten.
const WANTED: f64 = 0.01 * TOLERATED;

/// Enough hundredfold steps to get from 10⁻²⁰ to 10²⁰, and then to close in.
const MAX_MOVES: usize = 30;

const fn lagrange(count: usize) -> [f64; 7] {
    let (mut weights, mut entry) = ([0.0; 7], 0);
    while entry < count * count {
        let (own, other) = (entry / count, entry % count);
        let (near, far) = (MULTIPLES[own] * MULTIPLES[own], MULTIPLES[other] * MULTIPLES[other]);
        if other == 0 {
            weights[own] = 0.5;
        }
        if other != own {
            weights[own] *= far / (far - near);
        }
        entry += 1;
    }
    weights
}

/// A weighted sum of a function at points along a line, which equals the function at their centre and has
/// all of its derivatives, with less rounding.
pub struct Bridge {
    step: Vec<f64>,
}

/// The derivatives are inexact, and no bridge does better. That may be harmless beside other rows.
pub struct Unbridged {
    /// Whether they are better further away, as around a pole with only one side in the domain.
    pub(super) is_near_pole: bool,
}

impl Bridge {
    /// How many points a bridge has.
    pub const POINTS: usize = 2 * MULTIPLES.len();

    /// The weight of a point.
    pub fn weight(point: usize) -> f64 {
        WEIGHTS[0][point / 2]
    }

    /// How far a point is from the centre in one variable.
    pub fn offset(&self, point: usize, variable: usize) -> f64 {
        [1.0, -1.0][point % 2] * MULTIPLES[point / 2] * self.step[variable]
    }

    /// The function at `centre`, by way of the bridge.
    pub fn apply<A: Algebra>(
        &self,
        centre: &[Number<A>],
        function: &dyn Fn(&[Number<A>]) -> Number<A>,
    ) -> Number<A> {
        let mut moved = centre.to_vec();
        let term = |point| {
            (0..centre.len()).for_each(|j| moved[j] = centre[j] + self.offset(point, j));
            Self::weight(point) * function(&moved)
        };
        (0..Self::POINTS).map(term).sum()
    }
}

impl Auditor {
    /// A bridge for `function` at `point`, if its derivatives in a variable that `is_doubtful` need one.
    pub fn bridge(
        &mut self,
        point: &[f64],
        need: Need,
        is_doubtful: impl Fn(usize) -> bool,
        function: Recordable<'_>,
    ) -> Result<Option<Bridge>, Unbridged> {
        // A value alone is bridged where its curvature would be.
        let need = if need.order == 0 { Need { order: 2, ..need } } else { need };
        self.visit(point.iter().copied(), function);
        let is_at_pole = self.recording.is_at_pole();
        let mut doubtful = (0..point.len()).filter(|&variable| is_doubtful(variable));
        let is_lost =
            |series: Series| if series.is_finite() { series.loss(need) > TOLERATED } else { is_at_pole };
        if !doubtful.any(|variable| is_lost(self.along(variable))) {
            return Ok(None);
        }
        Search { auditor: self, point, need, function }.bridge().map(Some)
    }
}

struct Search<'a> {
    auditor: &'a mut Auditor,
    point: &'a [f64],
    need: Need,
    function: Recordable<'a>,
}

impl Search<'_> {
    /// The series in every variable, at the point moved by `offset`.
    fn at(&mut self, offset: impl Fn(usize) -> f64) -> Vec<Series> {
        self.auditor.visit(self.point.iter().enumerate().map(|(j, x)| x + offset(j)), self.function);
        self.visited()
    }

    /// The series at the last point visited. At a pole even their bounds mean nothing, and they are NaN.
    fn visited(&mut self) -> Vec<Series> {
        let unknown = self
            .auditor
            .recording
            .is_at_pole()
            .then_some(Series { terms: [f64::NAN; 4], errors: [f64::NAN; 4] });
        Vec::from_fn(self.point.len(), |variable| unknown.unwrap_or_else(|| self.auditor.along(variable)))
    }

    fn bridge(&mut self) -> Result<Bridge, Unbridged> {
        let here = self.visited();
        let (step, there) = self.step_away(here.clone()).ok_or(Unbridged { is_near_pole: false })?;
        let order = self.need.order;
        // Errors are measured against what was wanted or, where that was out of reach, what was got.
        let allowed = Vec::from_iter(there.iter().map(|series| {
            let scale = series.scale(self.need);
            [0, 1, 2, 3].map(|k| (WANTED * scale.powi(k as i32 + 1)).max(series.errors[k]))
        }));
        let excess = |all: &[Series]| {
            let ratios = all
                .iter()
                .zip(&allowed)
                .flat_map(|(it, allowed)| (0..order).map(|k| it.errors[k] / allowed[k]));
            if all.iter().all(Series::is_finite) { ratios.fold(0.0, larger) } else { f64::INFINITY }
        };

        // A shorter step trades the polynomial's error for rounding. No bridge is worth less than five digits.
        let (mut best, mut least) = (None, excess(&here).min(1e-5 / WANTED));
        for shrink in [1.0, 0.6, 0.36, 0.22] {
            let bridge = Bridge { step: step.iter().map(|step| shrink * step).collect() };
            let found = excess(&self.interpolate(&bridge));
            if found < least {
                (best, least) = (Some(bridge), found);
            } else if best.is_some() {
                break;
            }
            if found * WANTED <= TOLERATED {
                break;
            }
        }
        best.ok_or(Unbridged { is_near_pole: true })
    }

    /// The series that a bridge gives. Their errors include the difference that the outermost points make,
    /// which is large if the function really has a pole or a kink between the two sides.
    fn interpolate(&mut self, bridge: &Bridge) -> Vec<Series> {
        let mut sums = vec![(Series::default(), [0.0; 4]); self.point.len()];
        for point in 0..Bridge::POINTS {
            let [weight, check] = WEIGHTS.map(|weights| weights[point / 2]);
            for (series, (sum, difference)) in self.at(|j| bridge.offset(point, j)).iter().zip(&mut sums) {
                for k in 0..4 {
                    sum.terms[k] += weight * series.terms[k];
                    sum.errors[k] += weight.abs() * series.errors[k];
                    difference[k] += (weight - check) * series.terms[k];
                }
            }
        }
        let total = |(sum, difference): (Series, [f64; 4])| Series {
            errors: std::array::from_fn(|k| sum.errors[k] + difference[k].abs()),
            ..sum
        };
        sums.into_iter().map(total).collect()
    }

    /// The shortest step after which the derivatives are sound, and the series there. The variables' units
    /// are unknown, so it grows in the worst variable for as long as that helps.
    fn step_away(&mut self, mut there: Vec<Series>) -> Option<(Vec<f64>, Vec<Series>)> {
        let (p, need) = (self.point.len(), self.need);
        let (mut step, mut is_stuck) = (vec![0.0_f64; p], vec![false; p]);
        let mut scales: Vec<Option<f64>> = vec![None; p];
        for _ in 0..MAX_MOVES {
            if !there.iter().all(Series::is_finite) {
                // At the pole itself nothing says which variable is to blame. Unequal moves cannot cancel.
                let least = |j: usize| (1e-15 * self.point[j].abs()).max(1e-20) * (2.0 + j as f64).sqrt();
                step = Vec::from_fn(p, |j| (100.0 * step[j]).max(least(j)));
                there = self.at(|j| step[j]);
                continue;
            }
            let losses = Vec::from_iter(there.iter().map(|series| series.loss(need)));
            for j in (0..p).filter(|&j| losses[j] <= WANTED) {
                scales[j].get_or_insert(there[j].scale(need));
            }
            let inexact = (0..p).filter(|&j| !is_stuck[j] && losses[j] > WANTED);
            let Some(worst) = inexact.max_by(|&i, &j| losses[i].total_cmp(&losses[j])) else { break };

            // Errors fall as a power of the distance, seldom above the sixth. The first move is several
            // times the distance to the pole, which may lie on either side.
            let growth = (losses[worst] / WANTED).powf(1.0 / 6.0).clamp(1.3, 100.0);
            let longer = larger(
                growth * step[worst],
                if step[worst] < there[worst].distance() { 4.3 * there[worst].distance() } else { 0.0 },
            );
            let next = self.at(|j| if j == worst { longer } else { step[j] });
            // A function that ignores one variable has no scale in it, so the others say when it has changed.
            let is_alike =
                |j: usize| scales[j].is_none_or(|scale| next[j].scale(need) <= 4.0 * scale || scale == 0.0);
            let top = need.order - 1;
            let helps = next[worst].errors[top] < 0.8 * there[worst].errors[top];
            if helps && next.iter().all(Series::is_finite) && (0..p).all(is_alike) {
                (step[worst], there) = (longer, next);
            } else if step.iter().all(|&step| step == 0.0) && is_stuck.iter().filter(|&&it| it).count() == 3 {
                // The rounding is not that of a pole, and trying each of hundreds of variables would be slow.
                return None;
            } else {
                is_stuck[worst] = true;
            }
        }
        (step.iter().any(|&step| step != 0.0) && there.iter().all(Series::is_finite)).then_some((step, there))
    }
}
