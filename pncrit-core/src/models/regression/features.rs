//! A matrix of columns that is read a block of rows at a time, and the arithmetic on such a block.

use std::ops::Range;
use std::sync::Arc;

use super::design::Indicators;
use super::lanes::{Picked, Products, Scratch, add_combination};
use crate::kernels::{add_product, dot, vectorize};
use crate::numerics::passes::{BLOCK, Lane, Lanes, Pass};

/// Fewer indicator columns than this are quicker as dense ones.
const SPARSE_FROM: usize = 12;

/// The column (source − shift) × scale.
#[derive(Clone)]
pub(super) struct Column<'a> {
    pub source: Source<'a>,
    pub shift: f64,
    pub scale: f64,
}

#[derive(Clone)]
pub(super) enum Source<'a> {
    Ones,
    Borrowed(&'a [f64]),
    Owned(Arc<Vec<f64>>),
    /// One column of a group. It is never shifted.
    Level(&'a Indicators<'a>, u32),
}

impl Column<'_> {
    /// The values of a column that owns its source, which is otherwise taken as empty.
    pub fn into_values(self) -> Vec<f64> {
        let Source::Owned(values) = self.source else { return Vec::new() };
        let mut values = Arc::unwrap_or_clone(values);
        values.iter_mut().for_each(|value| *value = (*value - self.shift) * self.scale);
        values
    }

    #[inline(always)]
    pub fn load(&self, rows: &Picked<'_>, out: &mut Lane) {
        let standardise = |value: f64| (value - self.shift) * self.scale;
        match &self.source {
            Source::Ones => out[..rows.len()].fill(1.0),
            Source::Borrowed(values) => rows.gather(values, out, standardise),
            Source::Owned(values) => rows.gather(values, out, standardise),
            Source::Level(indicators, level) => {
                rows.gather(&indicators.codes, out, |code| if code == *level { self.scale } else { 0.0 });
                rows.multiply(indicators.values.as_deref(), out);
            }
        }
    }
}

/// Indicator columns that are read as one entry for each row.
struct SparseGroup<'a> {
    indicators: &'a Indicators<'a>,
    /// For each code, and last for the reference, a column of the matrix and a multiplier. Codes
    /// with no column have the group's first, times 0.
    entries: Vec<(u32, f64)>,
}

/// Dense columns first, and then the sparse groups.
pub(super) struct Matrix<'a> {
    rows: usize,
    width: usize,
    dense: Vec<Column<'a>>,
    sparse: Vec<SparseGroup<'a>>,
}

impl<'a> Matrix<'a> {
    /// The matrix, and the place in it of each of the columns.
    pub fn new<'c>(rows: usize, columns: impl Iterator<Item = &'c Column<'a>>) -> (Self, Vec<usize>)
    where
        'a: 'c,
    {
        let sparse_level = |column: &Column<'a>| match column.source {
            Source::Level(indicators, level) if indicators.names.len() >= SPARSE_FROM => {
                Some((indicators, level))
            }
            _ => None,
        };
        let columns: Vec<&Column<'a>> = columns.collect();
        let dense: Vec<_> =
            columns.iter().filter(|it| sparse_level(it).is_none()).map(|&it| it.clone()).collect();
        let (mut sparse, mut places) = (Vec::<SparseGroup<'a>>::new(), Vec::with_capacity(columns.len()));
        let (mut next_dense, mut width) = (0, dense.len());
        for column in columns {
            let Some((indicators, level)) = sparse_level(column) else {
                places.push(next_dense);
                next_dense += 1;
                continue;
            };
            if sparse.last().is_none_or(|group| !std::ptr::eq(group.indicators, indicators)) {
                sparse.push(SparseGroup {
                    indicators,
                    entries: vec![(width as u32, 0.0); indicators.names.len() + 1],
                });
            }
            let last = sparse.len() - 1;
            sparse[last].entries[level as usize] = (width as u32, column.scale);
            places.push(width);
            width += 1;
        }
        (Self { rows, width, dense, sparse }, places)
    }

    /// The number of entries in a row that may be other than zero.
    pub fn entries(&self) -> usize {
        self.dense.len() + self.sparse.len()
    }

    /// The weighted sums of products of the columns, in the lower triangle of a row-major matrix.
    pub fn gram(&self, weights: Option<&[f64]>) -> Vec<f64> {
        let mut sums = vec![0.0; self.width * self.width];
        let pass = Pass { rows: self.rows, work: self.entries().pow(2) / 2 };
        pass.sum(
            &mut (Features::new(self), Products::default()),
            &mut sums,
            &mut [],
            &|(features, scratch), rows, sums, _| {
                let weight = features.load_weighted(self, rows, weights);
                features.add_products(features, &weight, scratch, sums, self.width);
            },
        );
        sums
    }

    /// A combination of the columns, rounded only once. Also the weighted sums of its products with
    /// each column and, last, with itself.
    pub fn exact_combination(&self, coefficients: &[f64], weights: Option<&[f64]>) -> (Vec<f64>, Vec<f64>) {
        let (mut combination, mut sums) = (vec![0.0; self.rows], vec![0.0; self.width + 1]);
        let pass = Pass { rows: self.rows, work: 10 * self.entries() };
        pass.sum(&mut Features::new(self), &mut sums, &mut combination, &|features, rows, sums, out| {
            let mut weighted = features.load_weighted(self, rows, weights);
            features.predict_exactly(coefficients, out);
            for (weighted, value) in weighted.iter_mut().zip(out.iter()) {
                *weighted *= value;
                sums[self.width] += *weighted * value;
            }
            features.add_sum(&weighted, sums);
        });
        (combination, sums)
    }
}

/// A block of a matrix's rows. Arithmetic runs on whole vectors, so a lane of weights must be 0 from
/// the last row up to `padded`.
#[derive(Clone)]
pub(super) struct Features {
    padded: usize,
    dense: Lanes,
    sparse: Vec<SparseLane>,
}

/// For each row, a column and the value there.
#[derive(Clone)]
struct SparseLane {
    columns: [u32; BLOCK],
    values: Lane,
}

impl SparseLane {
    fn entries(&self, rows: usize) -> impl Iterator<Item = (usize, usize, f64)> {
        (0..rows).map(|row| (row, self.columns[row] as usize, self.values[row]))
    }
}

impl Features {
    pub fn new(matrix: &Matrix<'_>) -> Self {
        let empty = |group: &SparseGroup<'_>| SparseLane {
            columns: [group.entries[0].0; BLOCK],
            values: [0.0; BLOCK],
        };
        Self {
            padded: 0,
            dense: Lanes::new(matrix.dense.len()),
            sparse: matrix.sparse.iter().map(empty).collect(),
        }
    }

    pub fn load(&mut self, matrix: &Matrix<'_>, rows: &Picked<'_>) {
        self.padded = rows.padded();
        vectorize(
            #[inline(always)]
            || {
                for (column, lane) in matrix.dense.iter().zip(self.dense.iter_mut()) {
                    column.load(rows, lane);
                }
            },
        );
        for (SparseGroup { indicators, entries }, lane) in matrix.sparse.iter().zip(&mut self.sparse) {
            let entry = |code: u32| entries[(code as usize).min(entries.len() - 1)];
            rows.gather(&indicators.codes, &mut lane.columns, |code| entry(code).0);
            rows.gather(&indicators.codes, &mut lane.values, |code| entry(code).1);
            rows.multiply(indicators.values.as_deref(), &mut lane.values);
        }
    }

    fn load_weighted(&mut self, matrix: &Matrix<'_>, rows: Range<usize>, weights: Option<&[f64]>) -> Lane {
        let (rows, mut weight) = (Picked::Run(rows), [0.0; BLOCK]);
        self.load(matrix, &rows);
        weight[..rows.len()].fill(1.0);
        rows.multiply(weights, &mut weight);
        weight
    }

    /// Adds x·coefficients to each row of `out`.
    pub fn add_prediction(&self, coefficients: &[f64], out: &mut Lane) {
        add_combination(self.padded, |i| coefficients[i], &self.dense, out);
        for (row, column, value) in self.sparse_entries() {
            out[row] += coefficients[column] * value;
        }
    }

    /// Writes x·coefficients, with the rounding errors of every product and sum added back.
    fn predict_exactly(&self, coefficients: &[f64], out: &mut [f64]) {
        #[inline(always)]
        fn add(sum: &mut f64, error: &mut f64, a: f64, b: f64) {
            let product = a * b;
            let total = *sum + product;
            let added = total - *sum;
            *error += a.mul_add(b, -product) + ((*sum - (total - added)) + (product - added));
            *sum = total;
        }
        let (mut sums, mut errors) = ([0.0; BLOCK], [0.0; BLOCK]);
        vectorize(
            #[inline(always)]
            || {
                for (lane, &coefficient) in self.dense.iter().zip(coefficients).filter(|(_, c)| **c != 0.0) {
                    for row in 0..self.padded.min(BLOCK) {
                        add(&mut sums[row], &mut errors[row], lane[row], coefficient);
                    }
                }
                for (row, column, value) in self.sparse_entries() {
                    add(&mut sums[row], &mut errors[row], value, coefficients[column]);
                }
            },
        );
        out.iter_mut().zip(sums.iter().zip(&errors)).for_each(|(out, (sum, error))| *out = sum + error);
    }

    /// Adds the sum over the rows of weight × x.
    pub fn add_sum(&self, weight: &Lane, out: &mut [f64]) {
        out.iter_mut()
            .zip(self.dense.iter())
            .for_each(|(out, lane)| *out += dot(self.padded, [weight, lane]));
        for (row, column, value) in self.sparse_entries() {
            out[column] += weight[row] * value;
        }
    }

    /// Adds the sum over the rows of weight × x yᵀ to a row-major matrix, where y is the row of
    /// `other`. If that is `self`, only the lower triangle is meaningful.
    pub fn add_products(
        &self,
        other: &Self,
        weight: &Lane,
        products: &mut Products,
        out: &mut [f64],
        stride: usize,
    ) {
        let is_same = std::ptr::eq(self, other);
        products.add_moment(self.padded, weight, [&self.dense, &other.dense], out, stride);
        for (group, lane) in self.sparse.iter().enumerate() {
            let partners = if is_same { &other.sparse[..=group] } else { &other.sparse };
            for (row, i, value) in lane.entries(self.padded) {
                let (weighted, out) = (weight[row] * value, &mut out[i * stride..]);
                out.iter_mut().zip(other.dense.iter()).for_each(|(out, y)| *out += weighted * y[row]);
                partners.iter().for_each(|y| out[y.columns[row] as usize] += weighted * y.values[row]);
            }
        }
        for (row, j, value) in other.sparse_entries().filter(|_| !is_same) {
            let weighted = weight[row] * value;
            self.dense.iter().enumerate().for_each(|(i, x)| out[i * stride + j] += weighted * x[row]);
        }
    }

    /// Writes Mᵀ x for each row, one lane for each of the first columns of the row-major matrix M.
    pub fn transform(&self, matrix: &[f64], stride: usize, products: &mut Products, out: &mut [Lane]) {
        products.transform(self.padded, &self.dense, matrix, stride, out);
        for lane in &self.sparse {
            for (j, out) in out.iter_mut().enumerate() {
                lane.entries(self.padded)
                    .for_each(|(row, i, value)| out[row] += value * matrix[i * stride + j]);
            }
        }
    }

    /// Writes xᵀ M y for each row, where y is the row of `other` and M is row-major.
    pub fn form(&self, other: &Self, matrix: &[f64], stride: usize, scratch: &mut Scratch, out: &mut Lane) {
        let images = scratch.images.resize(other.dense.len());
        self.transform(matrix, stride, &mut scratch.products, images);
        out.fill(0.0);
        images
            .iter()
            .zip(other.dense.iter())
            .for_each(|(image, y)| add_product(self.padded, out, 1.0, [image, y]));
        for (row, j, value) in other.sparse_entries() {
            let dense = self.dense.iter().enumerate().map(|(i, x)| x[row] * matrix[i * stride + j]);
            let sparse =
                self.sparse.iter().map(|x| x.values[row] * matrix[x.columns[row] as usize * stride + j]);
            out[row] += value * dense.chain(sparse).sum::<f64>();
        }
    }

    /// Writes the rows to one lane for each column, which must hold zeros.
    pub fn expand(&self, out: &mut [Lane]) {
        out[..self.dense.len()].copy_from_slice(&self.dense);
        self.sparse_entries().for_each(|(row, column, value)| out[column][row] += value);
    }

    /// The columns of a row that may be other than zero, in order, with their values.
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let sparse = self.sparse.iter().map(move |lane| (lane.columns[row] as usize, lane.values[row]));
        self.dense.iter().map(move |lane| lane[row]).enumerate().chain(sparse)
    }

    fn sparse_entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.sparse.iter().flat_map(|lane| lane.entries(self.padded))
    }
}
