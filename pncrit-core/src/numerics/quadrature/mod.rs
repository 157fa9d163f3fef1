//! Adaptive sums and integrals of a density times smooth functions.
//!
//! The density's peak and width are found first. Panels then grow geometrically away from the
//! peak until they add nothing, and each is halved until polynomials resolve the integrand on it.

mod log_ratio;
mod peak;
mod rule;

pub(crate) use log_ratio::LogRatio;
use smallvec::SmallVec;

use self::peak::Peak;
use self::rule::{NODES, Rule, SHORTEST_RUN};
use super::support::Support;
use crate::kernels::dot;

/// How far the total probability may be from 1. Rounding in a log-density that is a difference of
/// large log-gamma terms uses most of this.
pub(crate) const MASS_TOLERANCE: f64 = 1e-6;
/// The most points that are evaluated at once.
pub(crate) const PANEL: usize = 32;
const NEGLIGIBLE: f64 = 1e-15;
/// Keeps a function that is zero but for rounding from being refined for ever.
const SMALLEST_SCALE: f64 = 1e-3;
const MAX_EVALUATIONS: usize = 1 << 20;
/// The largest count whose neighbours are still distinct numbers.
const MAX_COUNT: f64 = (1_u64 << 53) as f64;

/// Why a sum or an integral under a density failed.
#[derive(Debug, Clone, Copy)]
pub(crate) enum QuadratureError {
    NotNormalised { mass: f64 },
    NotIntegrable,
}

/// A density and the functions whose means under it are wanted, in units that make them about 1.
pub(crate) trait Integrand {
    fn log_density(&mut self, point: f64) -> f64;

    /// Writes the functions' values at the point, and returns the log-density there.
    fn evaluate(&mut self, point: f64, values: &mut [f64]) -> f64;
}

/// One quantity at each point of a panel.
pub(crate) type Line = [f64; PANEL];

/// An integrand that is evaluated a panel at a time, which lets it vectorise.
pub(crate) trait PanelIntegrand {
    fn log_density_at(&mut self, point: f64) -> f64;

    /// Writes the log-density to the first line, and the functions to the others.
    fn evaluate_all(&mut self, points: &[f64], lines: &mut [Line]);
}

impl<I: Integrand> PanelIntegrand for I {
    fn log_density_at(&mut self, point: f64) -> f64 {
        self.log_density(point)
    }

    fn evaluate_all(&mut self, points: &[f64], lines: &mut [Line]) {
        let mut values: SmallVec<f64, 16> = std::iter::repeat_n(0.0, lines.len()).collect();
        for (slot, &point) in points.iter().enumerate() {
            values[0] = self.evaluate(point, &mut values[1..]);
            lines.iter_mut().zip(&values).for_each(|(line, &value)| line[slot] = value);
        }
    }
}

/// Values spread over the range of a sample, from which to look for a density's peaks.
pub(crate) fn landmarks(sample: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<f64> = sample.iter().step_by(sample.len() / 10_000 + 1).copied().collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let last = sorted.last().copied();
    let mut landmarks: Vec<f64> =
        sorted.iter().step_by(sorted.len() / 100 + 1).copied().chain(last).collect();
    landmarks.dedup();
    landmarks
}

/// The integrator and its buffers. Once they have grown, a further integral allocates nothing.
#[derive(Debug, Default, Clone)]
pub(crate) struct Quadrature {
    /// The points used and their weights, which include the density.
    nodes: Vec<(f64, f64)>,
    /// The integral of the density, then of the density times each function.
    sums: Vec<f64>,
    /// The same for absolute values: the scale against which errors are judged.
    magnitudes: Vec<f64>,
    /// The current panel's density, and then the density times each function.
    panel: Vec<Line>,
    peaks: Vec<Peak>,
    evaluations: usize,
}

impl Quadrature {
    /// The means of `functions` functions under a density that must integrate to 1.
    ///
    /// The search for the mass begins at `start`. If some is then missing, the density has several
    /// peaks, and they are sought from each of the `landmarks`.
    pub fn expect(
        &mut self,
        support: &Support,
        (start, landmarks): (f64, &[f64]),
        functions: usize,
        integrand: &mut dyn PanelIntegrand,
    ) -> Result<&[f64], QuadratureError> {
        let is_whole = |mass: f64| (mass - 1.0).abs() <= MASS_TOLERANCE;
        let mut mass = self.integrate(support, [start].into_iter(), functions, integrand)?;
        if !is_whole(mass) && !landmarks.is_empty() {
            mass = self.integrate(support, landmarks.iter().copied().chain([start]), functions, integrand)?;
        }
        if !is_whole(mass) {
            return Err(QuadratureError::NotNormalised { mass });
        }
        self.sums.iter_mut().for_each(|sum| *sum /= mass);
        self.nodes.iter_mut().for_each(|(_, weight)| *weight /= mass);
        Ok(&self.sums[1..])
    }

    /// The points and weights of the last integral, which suit any function as smooth as its own.
    pub fn nodes(&self) -> &[(f64, f64)] {
        &self.nodes
    }

    /// The integral of the density, with its peaks sought from each of `starts`.
    pub fn integrate(
        &mut self,
        support: &Support,
        starts: impl Iterator<Item = f64>,
        functions: usize,
        integrand: &mut dyn PanelIntegrand,
    ) -> Result<f64, QuadratureError> {
        self.nodes.clear();
        self.evaluations = 0;
        for (totals, initial) in [(&mut self.sums, 0.0), (&mut self.magnitudes, SMALLEST_SCALE)] {
            totals.clear();
            totals.resize(functions + 1, initial);
        }
        self.panel.resize(functions + 1, [0.0; PANEL]);
        let axis = match *support {
            Support::Finite(ref points) => {
                self.add_points(points.iter().copied(), integrand);
                return self.mass();
            }
            Support::Counts => Axis::Counts,
            Support::Interval(low, high) => Axis::Interval(low, high),
            Support::Mixed { low, high, ref atoms } => {
                self.add_points(atoms.iter().copied(), integrand);
                Axis::Interval(low, high)
            }
        };
        self.find_peaks(axis, starts.map(|start| support.inside(start)), integrand);
        for index in 0..self.peaks.len() {
            let peak = self.peaks[index];
            let midpoint = |other: Option<&Peak>| other.map(|other| 0.5 * (other.position + peak.position));
            let low = midpoint(self.peaks.get(index.wrapping_sub(1))).unwrap_or(f64::NEG_INFINITY);
            let high = midpoint(self.peaks.get(index + 1)).unwrap_or(f64::INFINITY);
            match axis {
                Axis::Counts => {
                    self.cover_counts(peak, low.max(0.0).ceil(), high.min(MAX_COUNT).ceil(), integrand)
                }
                Axis::Interval(..) => self.cover_interval(axis, peak, [low, high], integrand),
            }
        }
        self.mass()
    }

    fn mass(&self) -> Result<f64, QuadratureError> {
        let has_converged = self.evaluations < MAX_EVALUATIONS && self.sums.iter().all(|sum| sum.is_finite());
        if has_converged { Ok(self.sums[0]) } else { Err(QuadratureError::NotIntegrable) }
    }

    fn find_peaks(
        &mut self,
        axis: Axis,
        starts: impl Iterator<Item = f64>,
        integrand: &mut dyn PanelIntegrand,
    ) {
        let mut height = |position| {
            axis.point(position)
                .map_or(f64::NEG_INFINITY, |(point, stretch)| integrand.log_density_at(point) + stretch.ln())
        };
        self.peaks.clear();
        self.peaks.extend(
            starts.filter_map(|start| Peak::climb(axis.position(start), axis == Axis::Counts, &mut height)),
        );
        self.peaks.sort_unstable_by(|a, b| a.position.total_cmp(&b.position));
        self.peaks.dedup_by(|a, b| a.position - b.position <= 2.0 * a.width.min(b.width));
    }

    /// Integrates between two positions, in the variable u of position = peak + width sinh u.
    fn cover_interval(&mut self, axis: Axis, peak: Peak, ends: [f64; 2], integrand: &mut dyn PanelIntegrand) {
        let place = |u: f64| {
            let growth = u.exp();
            let (point, stretch) =
                axis.point(peak.position + 0.5 * peak.width * (growth - growth.recip()))?;
            Some((point, stretch * 0.5 * peak.width * (growth + growth.recip())))
        };
        for end in ends {
            let reach = ((end - peak.position).abs() / peak.width).asinh();
            let sign = (end - peak.position).signum();
            let mut near = 0.0;
            while near < reach && self.evaluations < MAX_EVALUATIONS {
                let far = (near + 1.75_f64.max(0.5 * near)).min(reach);
                if self.add_interval(&place, sign * near, sign * far, integrand) < NEGLIGIBLE
                    && end.is_infinite()
                {
                    break;
                }
                near = far;
            }
        }
    }

    /// Adds one panel, and returns its largest share of any of the integrals.
    fn add_interval(
        &mut self,
        place: &dyn Fn(f64) -> Option<(f64, f64)>,
        from: f64,
        to: f64,
        integrand: &mut dyn PanelIntegrand,
    ) -> f64 {
        let (rule, length) = (Rule::interval(), (to - from).abs());
        let node = |slot: usize| {
            let fraction = rule.nodes.get(slot).copied().unwrap_or_else(|| (slot - NODES) as f64);
            place(from + fraction * (to - from))
                .map_or((0.0, 0.0), |(point, stretch)| (point, stretch * length))
        };
        let nodes: [_; NODES + 2] = std::array::from_fn(node);
        // A Gauss rule's error is about the square of what interpolation leaves.
        let tolerance = if length < 1e-9 { f64::INFINITY } else { 1e-8 };
        self.try_panel(rule, &nodes, tolerance, integrand).unwrap_or_else(|| {
            let middle = 0.5 * (from + to);
            self.add_interval(place, from, middle, integrand)
                + self.add_interval(place, middle, to, integrand)
        })
    }

    /// Sums over `low..high`. It always goes down to `low`, where a model may have a spike.
    fn cover_counts(&mut self, peak: Peak, low: f64, high: f64, integrand: &mut dyn PanelIntegrand) {
        let (low, high, centre) = (low as u64, high as u64, peak.position as u64);
        let run_length = |distance: u64, room: u64| {
            let wanted = (2 * peak.width as u64).max(8);
            let wanted = if distance + wanted < SHORTEST_RUN {
                wanted
            } else {
                wanted.max(distance).max(SHORTEST_RUN)
            };
            1_u64 << wanted.min(room).ilog2()
        };
        let mut next = centre;
        while next < high && self.evaluations < MAX_EVALUATIONS {
            let length = run_length(next - centre, high - next);
            if self.add_run(next, length, integrand) < NEGLIGIBLE && high == MAX_COUNT as u64 {
                break;
            }
            next += length;
        }
        next = centre;
        while next > low {
            let length = run_length(centre - next, (next - low).div_ceil(2));
            next -= length;
            self.add_run(next, length, integrand);
        }
    }

    fn add_run(&mut self, first: u64, length: u64, integrand: &mut dyn PanelIntegrand) -> f64 {
        if length < SHORTEST_RUN {
            return self.add_points((first..first + length).map(|count| count as f64), integrand);
        }
        let rule = Rule::run(length);
        let nodes = rule.nodes.map(|offset| (first as f64 + offset, length as f64));
        // Rounding the nodes moves them off Gauss's by a share that falls with the run's length.
        let tolerance = (1e-13 * length as f64).min(1e-8);
        self.try_panel(rule, &nodes, tolerance, integrand).unwrap_or_else(|| {
            let half = length / 2;
            self.add_run(first, half, integrand) + self.add_run(first + half, half, integrand)
        })
    }

    fn add_points(
        &mut self,
        mut points: impl Iterator<Item = f64>,
        integrand: &mut dyn PanelIntegrand,
    ) -> f64 {
        let (mut share, mut nodes) = (0.0, [(0.0, 1.0); PANEL]);
        loop {
            let count = nodes.iter_mut().zip(&mut points).map(|(node, point)| node.0 = point).count();
            if count == 0 {
                return share;
            }
            self.evaluate(&nodes[..count], integrand);
            share += self.accept(&nodes[..count], &[1.0; PANEL]);
        }
    }

    /// Adds a panel if it is resolved, and then returns its share. Any further nodes are its two
    /// ends, which show a kink that lies outside all the others.
    fn try_panel(
        &mut self,
        rule: &Rule,
        nodes: &[(f64, f64)],
        tolerance: f64,
        integrand: &mut dyn PanelIntegrand,
    ) -> Option<f64> {
        self.evaluate(nodes, integrand);
        let is_unresolved = |(line, magnitude): (&Line, &f64)| {
            let apply = |weights: &[f64; NODES]| dot(NODES, [weights, line]);
            let own: f64 = line.iter().zip(&rule.weights).map(|(value, weight)| (value * weight).abs()).sum();
            let (allowed, mut ends) =
                (tolerance * (magnitude + own), line[NODES..nodes.len()].iter().zip(&rule.ends));
            rule.highest.iter().any(|weights| apply(weights).abs() > allowed)
                || ends.any(|(value, weights)| (apply(weights) - value).abs() > 30.0 * allowed)
        };
        let is_refined =
            self.evaluations < MAX_EVALUATIONS && self.panel.iter().zip(&self.magnitudes).any(is_unresolved);
        (!is_refined).then(|| self.accept(&nodes[..NODES], &rule.weights))
    }

    /// Fills the panel from points, each with the stretch that multiplies its density. A stretch of 0
    /// marks a point outside the support.
    fn evaluate(&mut self, nodes: &[(f64, f64)], integrand: &mut dyn PanelIntegrand) {
        self.evaluations += nodes.len();
        let Some(&(inside, _)) = nodes.iter().find(|(_, stretch)| *stretch > 0.0) else {
            return self.panel.fill([0.0; PANEL]);
        };
        let mut points = [inside; PANEL];
        points
            .iter_mut()
            .zip(nodes)
            .filter(|(_, node)| node.1 > 0.0)
            .for_each(|(point, node)| *point = node.0);
        integrand.evaluate_all(&points[..nodes.len()], &mut self.panel);
        let Some((densities, lines)) = self.panel.split_first_mut() else { return };
        // Far in a tail the terms of the log-density may overflow, and so may the functions.
        densities
            .iter_mut()
            .zip(nodes)
            .for_each(|(density, (_, stretch))| *density = (density.exp() * stretch).max(0.0));
        for line in lines {
            for (value, &density) in line.iter_mut().zip(&densities[..nodes.len()]) {
                *value = if (density < 1e-30) & !value.is_finite() { 0.0 } else { *value * density };
            }
        }
    }

    /// Adds the panel, and returns the sum over its nodes of their largest share of any integral.
    fn accept(&mut self, nodes: &[(f64, f64)], weights: &[f64]) -> f64 {
        let (mut shares, weights) = ([0.0; PANEL], &weights[..nodes.len()]);
        for ((sum, magnitude), line) in self.sums.iter_mut().zip(&mut self.magnitudes).zip(&self.panel) {
            let terms = || line.iter().zip(weights).map(|(value, weight)| value * weight);
            *sum += terms().sum::<f64>();
            *magnitude += terms().map(f64::abs).sum::<f64>();
            let unit = magnitude.recip();
            for (share, term) in shares.iter_mut().zip(terms()) {
                *share = if term.abs() * unit > *share { term.abs() * unit } else { *share };
            }
        }
        let kept = (0..nodes.len()).filter(|&slot| shares[slot] > 1e-3 * NEGLIGIBLE);
        self.nodes.extend(kept.map(|slot| (nodes[slot].0, weights[slot] * self.panel[0][slot])));
        shares.iter().sum()
    }
}

/// A coordinate along the support in which a bound is infinitely far away, so that a density that
/// is singular there becomes a tail.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Axis {
    Counts,
    Interval(f64, f64),
}

impl Axis {
    fn position(self, point: f64) -> f64 {
        match self {
            Self::Counts | Self::Interval(f64::NEG_INFINITY, f64::INFINITY) => point,
            Self::Interval(low, f64::INFINITY) => (point - low).ln(),
            Self::Interval(f64::NEG_INFINITY, high) => -(high - point).ln(),
            Self::Interval(low, high) => ((point - low) / (high - point)).ln(),
        }
    }

    /// The point at a position and its rate of change, or `None` outside the support.
    fn point(self, position: f64) -> Option<(f64, f64)> {
        let Self::Interval(low, high) = self else {
            return (0.0..MAX_COUNT).contains(&position).then_some((position, 1.0));
        };
        let (point, stretch) = match (low.is_finite(), high.is_finite()) {
            (false, false) => (position, 1.0),
            (true, false) => (low + position.exp(), position.exp()),
            (false, true) => (high - (-position).exp(), (-position).exp()),
            (true, true) => {
                let odds = (-position.abs()).exp();
                let gap = (high - low) * odds / (1.0 + odds);
                (if position < 0.0 { low + gap } else { high - gap }, gap / (1.0 + odds))
            }
        };
        (low < point && point < high).then_some((point, stretch))
    }
}
