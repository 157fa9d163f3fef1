//! The numbers behind `bs()`, `ns()` and `rcs()`: R's knots, and the three bases.

use crate::formula::limits::DEGREE;

/// A variable's distinct values in increasing order, as if each row were repeated by its weight.
#[derive(Clone)]
pub struct Ranks {
    /// Each value, with the number of observations that have it.
    values: Vec<(f64, f64)>,
}

impl Ranks {
    pub fn new(observations: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut values: Vec<(f64, f64)> = observations.filter(|&(_, count)| count > 0.0).collect();
        values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        values.dedup_by(|next, kept| {
            let is_repeat = next.0 == kept.0;
            kept.1 += if is_repeat { next.1 } else { 0.0 };
            is_repeat
        });
        Self { values }
    }

    /// The least and the greatest value, if they differ.
    pub fn range(&self) -> Option<[f64; 2]> {
        let [(low, _), .., (high, _)] = self.values[..] else { return None };
        Some([low, high])
    }

    fn size(&self) -> f64 {
        self.values.iter().map(|&(_, count)| count).sum()
    }

    /// The observation of this rank, from 0, or NaN past the last.
    fn nth(&self, rank: f64) -> f64 {
        let mut seen = 0.0;
        let reaches = |&&(_, count): &&(f64, f64)| {
            seen += count;
            seen > rank
        };
        self.values.iter().find(reaches).map_or(f64::NAN, |&(value, _)| value)
    }

    /// R's default quantile, which interpolates between ranks.
    fn quantile(&self, share: f64) -> f64 {
        let rank = (self.size() - 1.0) * share;
        let (below, above) = (self.nth(rank.floor()), self.nth(rank.ceil()));
        below + rank.fract() * (above - below)
    }

    /// The interior knots of `bs()` and `ns()`: even quantiles of the values within the `boundary`. As
    /// in R, any that fall on the boundary move an eighth of the way to the next knot.
    pub fn interior_knots(mut self, count: usize, boundary: [f64; 2]) -> Vec<f64> {
        self.values.retain(|(value, _)| (boundary[0]..=boundary[1]).contains(value));
        let mut knots = Vec::from_fn(count, |at| self.quantile((at + 1) as f64 / (count + 1) as f64));
        for edge in boundary {
            let gaps = knots.iter().map(|knot| knot - edge).filter(|&gap| gap != 0.0);
            let nearest = gaps.min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0);
            knots.iter_mut().filter(|knot| **knot == edge).for_each(|knot| *knot += nearest / 8.0);
        }
        knots
    }

    /// The knots of `rcs()`, by the rules of Harrell's Hmisc. Ties can leave fewer than `count`.
    pub fn restricted_knots(mut self, count: usize) -> Vec<f64> {
        /// An end value that this share of the observations have is kept away from the knots.
        const HEAP: f64 = 0.05;
        let distinct = self.values.len();
        if distinct <= count + 2 {
            return self.values.iter().take(distinct.saturating_sub(1)).skip(1).map(|it| it.0).collect();
        }
        let (size, values) = (self.size(), &self.values);
        let is_heap = |at: usize| values[at].1 / size >= HEAP;
        let is_smooth = !(1..distinct - 1).any(is_heap);
        let first = (is_smooth && is_heap(0)).then(|| values[1].0);
        let last = (is_smooth && is_heap(distinct - 1)).then(|| values[distinct - 2].0);
        self.values.retain(|&(x, _)| first.is_none_or(|it| x > it) && last.is_none_or(|it| x < it));

        let outer = match count {
            ..=3 => 0.1,
            4..=6 => 0.05,
            _ => 0.025,
        };
        let free = count - usize::from(first.is_some()) - usize::from(last.is_some());
        let start = if free <= 2 { 0.5 } else { outer };
        let step = (1.0 - outer - start) / (free - 1).max(1) as f64;
        let mut knots = Vec::from_fn(free, |at| self.quantile(start + step * at as f64));
        // In a small sample the outer knots are the fifth observations from each end.
        if free > 1 && self.size() < 100.0 {
            if first.is_none() {
                knots[0] = self.nth(4.0);
            }
            if last.is_none() {
                knots[free - 1] = self.nth(self.size() - 5.0);
            }
        }
        knots.extend(first.into_iter().chain(last));
        knots
    }
}

/// The B-splines of one degree on some knots.
pub struct BSplines {
    /// The interior knots, between `degree + 1` copies of each boundary knot.
    knots: Vec<f64>,
    degree: usize,
}

impl BSplines {
    /// The `interior` knots must be in order, and strictly within the `boundary`.
    pub fn new(interior: &[f64], [low, high]: [f64; 2], degree: usize) -> Self {
        Self { knots: [&vec![low; degree + 1], interior, &vec![high; degree + 1]].concat(), degree }
    }

    pub fn count(&self) -> usize {
        self.knots.len() - self.degree - 1
    }

    /// Each spline's derivative of some `order` at `x`, by the recurrence of Cox and de Boor. Beyond
    /// the boundary the outer polynomials go on.
    pub fn at(&self, x: f64, order: usize, row: &mut [f64]) {
        let Self { knots, degree } = self;
        let interval = (knots.partition_point(|&knot| knot <= x).max(1) - 1).clamp(*degree, self.count() - 1);
        let mut values = [0.0; DEGREE as usize + 1];
        values[0] = 1.0;
        for step in 1..=*degree {
            let mut carried = 0.0;
            for (at, value) in values[..step].iter_mut().enumerate() {
                let (left, right) = (knots[interval + at + 1 - step], knots[interval + at + 1]);
                let (falling, rising) = if step + order > *degree {
                    (-(step as f64), step as f64)
                } else {
                    (right - x, x - left)
                };
                let share = *value / (right - left);
                (*value, carried) = (carried + falling * share, rising * share);
            }
            values[step] = carried;
        }
        row.fill(0.0);
        row[interval - degree..=interval].copy_from_slice(&values[..=*degree]);
    }
}

/// Columns from a function that writes one row of `width` numbers, of which the first `skipped` go.
fn columns(x: &[f64], width: usize, skipped: usize, mut write: impl FnMut(f64, &mut [f64])) -> Vec<Vec<f64>> {
    let (mut columns, mut row) =
        (Vec::from_fn(width - skipped, |_| Vec::with_capacity(x.len())), vec![0.0; width]);
    for &x in x {
        write(x, &mut row);
        columns.iter_mut().zip(&row[skipped..]).for_each(|(column, &value)| column.push(value));
    }
    columns
}

/// The columns of `bs()`.
pub fn b_spline(x: &[f64], splines: &BSplines, has_intercept: bool) -> Vec<Vec<f64>> {
    columns(x, splines.count(), usize::from(!has_intercept), |x, row| splines.at(x, 0, row))
}

/// The columns of `ns()`: the cubic splines with no curvature at the boundary, which are straight
/// beyond it. R picks a basis for them by two Householder reflections, so this does too.
pub fn natural(x: &[f64], interior: &[f64], boundary: [f64; 2], has_intercept: bool) -> Vec<Vec<f64>> {
    let (splines, first) = (BSplines::new(interior, boundary, 3), usize::from(!has_intercept));
    let width = splines.count();
    let reflect = |mirror: &[f64], row: &mut [f64]| {
        let row = &mut row[width - mirror.len()..];
        let overlap = mirror.iter().zip(&*row).map(|(a, b)| a * b).sum::<f64>() / mirror[0];
        row.iter_mut().zip(mirror).for_each(|(value, part)| *value -= overlap * part);
    };
    let (mut mirrors, mut slopes) = (Vec::<Vec<f64>>::new(), vec![0.0; width]);
    for edge in boundary {
        let mut curvature = vec![0.0; width];
        splines.at(edge, 2, &mut curvature);
        mirrors.iter().for_each(|mirror| reflect(mirror, &mut curvature));
        let mut mirror = curvature.split_off(first + mirrors.len());
        let length = mirror.iter().map(|part| part * part).sum::<f64>().sqrt();
        let length = if mirror[0] < 0.0 { -length } else { length };
        mirror.iter_mut().for_each(|part| *part /= length);
        mirror[0] += 1.0;
        mirrors.push(mirror);
    }
    columns(x, width, first + 2, |x, row| {
        let within = x.clamp(boundary[0], boundary[1]);
        splines.at(within, 0, row);
        if within != x {
            splines.at(within, 1, &mut slopes);
            row.iter_mut().zip(&slopes).for_each(|(value, slope)| *value += (x - within) * slope);
        }
        mirrors.iter().for_each(|mirror| reflect(mirror, row));
    })
}

/// The columns of `rcs()`: x, and truncated cubes that are straight beyond the outer knots, on the
/// scale of x. There must be three distinct `knots` or more, in order.
pub fn restricted(x: &[f64], knots: &[f64]) -> Vec<Vec<f64>> {
    let (inner, &[near, far]) = knots.split_last_chunk().expect("there are three knots or more");
    let span = far - knots[0];
    columns(x, knots.len() - 1, 0, |x, row| {
        let cube = |knot: f64| ((x - knot) / span).max(0.0).powi(3) * span;
        row[0] = x;
        for (value, &knot) in row[1..].iter_mut().zip(inner) {
            *value = cube(knot) + ((near - knot) * cube(far) - (far - knot) * cube(near)) / (far - near);
        }
    })
}
