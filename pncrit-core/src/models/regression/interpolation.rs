//! Costly smooth functions of the predictors, at every row, from their values at a few points.
//!
//! The rows' predictors lie in a box, and mostly only one of them varies. The functions are computed at
//! Chebyshev's nodes in that box. If polynomials do not resolve them there, the box is halved. Rows that
//! are too few to repay a box's nodes are computed exactly.

use std::f64::consts::PI;
use std::ops::Range;

use super::lanes::add_combination;
use crate::models::LikelihoodError;
use crate::numerics::passes::{BLOCK, Lane, Lanes, for_rows};

/// The nodes along each side of a box. They resolve a logistic curve over a width of about 5.
const NODES: usize = 24;
/// How small the highest coefficients must be, beside the function's least size in the box.
const TOLERANCE: f64 = 1e-9;
/// A predictor with no more values than this, as from a few factors, is never interpolated.
const FEW_VALUES: usize = 16;

/// Functions of a point, which is some predictors and then a response that is typical there.
pub(super) trait Functions {
    fn predictors(&self) -> usize;
    fn count(&self) -> usize;
    /// The most predictors in which interpolating is quicker than computing.
    fn most_sides(&self) -> usize;
    /// All the functions at each point in turn.
    fn at(&self, points: &[f64]) -> Result<Vec<f64>, LikelihoodError>;
    /// From the functions at one point, the size against which each one's error is judged.
    fn sizes(&self, values: &[f64]) -> Vec<f64>;
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// The row has no weight.
    Nothing,
    Exact(u32),
    Polynomial(u32),
}

/// The range of one predictor in a box.
#[derive(Clone, Copy)]
struct Side {
    predictor: usize,
    low: f64,
    high: f64,
}

struct Polynomial {
    /// One or two.
    sides: Vec<Side>,
    /// By the degree along the second side, then along the first, then by function.
    coefficients: Vec<f64>,
}

/// The functions at every row.
#[derive(Default)]
pub(super) struct Interpolant {
    functions: usize,
    sources: Vec<Source>,
    polynomials: Vec<Polynomial>,
    exact: Vec<f64>,
}

impl Interpolant {
    /// `points` has one for each row of the data, and `rows` lists those that are needed.
    pub fn new(
        functions: &dyn Functions,
        points: &[f64],
        mut rows: Vec<u32>,
    ) -> Result<Self, LikelihoodError> {
        let width = functions.predictors() + 1;
        let point = |row: u32| &points[row as usize * width..][..width];
        let sources = vec![Source::Nothing; points.len() / width];
        let mut this = Self { functions: functions.count(), sources, ..Self::default() };
        let mut exact = Vec::new();
        let mut boxes = vec![&mut rows[..]];
        while let Some(rows) = boxes.pop() {
            let values = |predictor: usize| rows.iter().map(move |&row| point(row)[predictor]);
            let side = |predictor: usize| {
                let (low, high) = values(predictor)
                    .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| (low.min(x), high.max(x)));
                (low < high).then_some(Side { predictor, low, high })
            };
            let sides: Vec<Side> = (0..width - 1).filter_map(side).collect();
            let mut cut = sides.iter().copied().find(|side| has_few_values(values(side.predictor)));
            // Halving may waste a box's nodes, so each attempt is kept to a third of the exact work.
            let repays = (1..=functions.most_sides()).contains(&sides.len())
                && rows.len() >= 3 * NODES.pow(sides.len() as u32);
            if cut.is_none() && repays {
                match Polynomial::fit(functions, &sides, point(rows[0])) {
                    Ok(polynomial) => {
                        let source = Source::Polynomial(this.polynomials.len() as u32);
                        rows.iter().for_each(|&row| this.sources[row as usize] = source);
                        this.polynomials.push(polynomial);
                        continue;
                    }
                    Err(side) => cut = side,
                }
            }
            if let Some(Side { predictor, low, high }) = cut {
                let middle = low.midpoint(high).min(high.next_down());
                rows.sort_by_key(|&row| point(row)[predictor] > middle);
                let (below, above) =
                    rows.split_at_mut(rows.partition_point(|&row| point(row)[predictor] <= middle));
                boxes.extend([above, below]);
                continue;
            }
            for (index, &row) in rows.iter().enumerate() {
                if index == 0 || !sides.is_empty() {
                    exact.extend_from_slice(point(row));
                }
                this.sources[row as usize] = Source::Exact((exact.len() / width - 1) as u32);
            }
        }
        this.exact = functions.at(&exact)?;
        Ok(this)
    }

    /// Writes some of the functions, each to its own lane of `out`, for the listed rows of the data, which
    /// have these predictors.
    pub fn load(
        &self,
        rows: impl Iterator<Item = usize>,
        predictors: &[Lane],
        functions: Range<usize>,
        scratch: &mut Lanes,
        out: &mut [Lane],
    ) {
        let (mut pending, out) = ([Source::Nothing; BLOCK], &mut out[functions.clone()]);
        out.fill([0.0; BLOCK]);
        for (slot, row) in rows.enumerate() {
            pending[slot] = self.sources[row];
            if let Source::Exact(index) = pending[slot] {
                let values = &self.exact[index as usize * self.functions..][functions.clone()];
                out.iter_mut().zip(values).for_each(|(lane, &value)| lane[slot] = value);
            }
        }
        for first in 0..BLOCK {
            let source @ Source::Polynomial(index) = pending[first] else { continue };
            let (mut slots, mut count) = ([0; BLOCK], 0);
            for (slot, pending) in pending.iter_mut().enumerate().skip(first).filter(|(_, it)| **it == source)
            {
                (slots[count], *pending) = (slot, Source::Nothing);
                count += 1;
            }
            let polynomial = &self.polynomials[index as usize];
            let bases = scratch.resize(polynomial.sides.len() * NODES);
            for (side, basis) in polynomial.sides.iter().zip(bases.chunks_mut(NODES)) {
                side.basis(slots[..count].iter().map(|&slot| predictors[side.predictor][slot]), basis);
            }
            for (function, out) in functions.clone().zip(out.iter_mut()) {
                let values =
                    polynomial.evaluate(count.next_multiple_of(8), bases, (function, self.functions));
                slots[..count].iter().zip(values).for_each(|(&slot, value)| out[slot] = value);
            }
        }
    }
}

fn has_few_values(mut values: impl Iterator<Item = f64>) -> bool {
    let mut seen = Vec::new();
    values.all(|value| {
        if !seen.contains(&value) {
            seen.push(value);
        }
        seen.len() <= FEW_VALUES
    })
}

/// The Chebyshev polynomial of this degree at a node.
fn chebyshev(degree: usize, node: usize) -> f64 {
    (PI * degree as f64 * (node as f64 + 0.5) / NODES as f64).cos()
}

impl Side {
    /// Writes each Chebyshev polynomial at these values to a lane.
    fn basis(self, values: impl ExactSizeIterator<Item = f64>, out: &mut [Lane]) {
        let count = values.len().next_multiple_of(8);
        out[0].fill(1.0);
        out[1].fill(0.0);
        let scale = 2.0 / (self.high - self.low);
        out[1]
            .iter_mut()
            .zip(values)
            .for_each(|(out, x)| *out = ((x - self.low) * scale - 1.0).clamp(-1.0, 1.0));
        for degree in 2..NODES {
            let (lower, rest) = out.split_at_mut(degree);
            let (x, last, before, out) = (&lower[1], &lower[degree - 1], &lower[degree - 2], &mut rest[0]);
            for_rows!(r in count => out[r] = 2.0 * x[r] * last[r] - before[r]);
        }
    }
}

impl Polynomial {
    /// Fails with the side to halve, or with none if the functions cannot be computed all over the box.
    fn fit(functions: &dyn Functions, sides: &[Side], inside: &[f64]) -> Result<Self, Option<Side>> {
        let (count, nodes) = (functions.count(), NODES.pow(sides.len() as u32));
        // The index of a node or of a coefficient has one digit for each side.
        let digit = |index: usize, side: usize| index / NODES.pow(side as u32) % NODES;
        let mut points = inside.repeat(nodes);
        for (node, point) in points.chunks_mut(inside.len()).enumerate() {
            for (along, Side { predictor, low, high }) in sides.iter().enumerate() {
                point[*predictor] = low + 0.5 * (high - low) * (1.0 + chebyshev(1, digit(node, along)));
            }
        }
        let mut coefficients = functions.at(&points).map_err(|_| None)?;
        let mut sizes = vec![f64::INFINITY; count];
        for values in coefficients.chunks(count) {
            sizes.iter_mut().zip(functions.sizes(values)).for_each(|(least, size)| *least = least.min(size));
        }

        let transform = Vec::from_fn(NODES * NODES, |entry| {
            chebyshev(entry / NODES, entry % NODES) * if entry < NODES { 1.0 } else { 2.0 } / NODES as f64
        });
        for along in 0..sides.len() {
            let (values, stride) = (coefficients.clone(), NODES.pow(along as u32));
            for (index, out) in coefficients.chunks_mut(count).enumerate() {
                let degree = digit(index, along);
                out.fill(0.0);
                for (node, weight) in transform[degree * NODES..][..NODES].iter().enumerate() {
                    let values = &values[(index - degree * stride + node * stride) * count..];
                    out.iter_mut().zip(values).for_each(|(out, value)| *out += weight * value);
                }
            }
        }
        let error = |along: usize| {
            let highest =
                coefficients.chunks(count).enumerate().filter(|(index, _)| digit(*index, along) >= NODES - 2);
            let relative =
                highest.flat_map(|(_, all)| all.iter().zip(&sizes).map(|(it, size)| it.abs() / size));
            relative.fold(0.0, f64::max)
        };
        match (0..sides.len()).map(|along| (error(along), sides[along])).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((error, side)) if error > TOLERANCE => Err(Some(side)),
            _ => Ok(Self { sides: sides.to_vec(), coefficients }),
        }
    }

    /// One function out of so many, given each side's basis.
    fn evaluate(&self, count: usize, bases: &[Lane], (function, functions): (usize, usize)) -> Lane {
        let (first, second) = bases.split_at(NODES);
        let along_first = |degree: usize| {
            let mut sum = [0.0; BLOCK];
            add_combination(
                count,
                |i| self.coefficients[(degree * NODES + i) * functions + function],
                first,
                &mut sum,
            );
            sum
        };
        let mut total = along_first(0);
        for (degree, basis) in second.iter().enumerate().skip(1) {
            let factor = &along_first(degree);
            for_rows!(r in count, total = &mut total => total[r] += factor[r] * basis[r]);
        }
        total
    }
}
