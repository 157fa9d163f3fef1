//! A well-conditioned basis for the span of a design.
//!
//! Columns are centred and scaled as they are read. A column that is still nearly a combination of
//! earlier ones is replaced by its residual, summed in twice the working precision, until it is
//! clearly independent or has vanished. So only such columns are copied, and factors stay sparse.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::design::{Columns, Design};
use super::features::{Column, Matrix, Source};
use crate::Error;
use crate::error::check_finite;
use crate::numerics::cholesky::Cholesky;

/// A residual this small beside the terms that cancelled in it is the rounding of the input.
const ALIASED: f64 = 1e-13;
/// A squared residual this large beside those terms needs no further orthogonalising.
const INDEPENDENT: f64 = 1e-4;

pub(super) struct Basis<'a> {
    pub matrix: Matrix<'a>,
    /// The design's columns that are not aliased, in order.
    pub kept: Vec<usize>,
    /// Column k holds the coefficients, on the design's columns, of the matrix's column k.
    pub to_design: DMatrix<f64>,
    /// The columns that R would leave out, in order: each follows from earlier ones. Where products
    /// were centred these need not be the ones missing from `kept`.
    pub aliased: Vec<usize>,
    /// If products were centred, the map from coefficients on the design's columns to those on the
    /// uncentred ones, which is 0 at the aliased.
    pub to_uncentred: Option<DMatrix<f64>>,
    /// Roughly how far each design column varies, which is 0 for the intercept.
    spreads: Vec<f64>,
    /// For each kept column, its place in the matrix.
    places: Vec<usize>,
}

/// The least squares fit of a target, in two parts so that a large first part costs no digits.
pub(super) struct Projection<'a> {
    /// Coefficients on the design's columns.
    pub removed: Vec<f64>,
    /// The target less the removed part.
    pub remainder: Column<'a>,
    /// The remainder's coefficients on the basis.
    pub coefficients: Vec<f64>,
    /// The root mean square of the residuals, or 0 if they are only rounding error.
    pub spread: f64,
}

impl<'a> Basis<'a> {
    pub fn new(design: &'a Design<'_>, weights: Option<&[f64]>) -> Result<Self, Error> {
        Ok(Builder::new(design, weights, None)?.finish(design))
    }

    pub fn with_projection(
        design: &'a Design<'_>,
        weights: Option<&[f64]>,
        target: (&str, Vec<f64>),
    ) -> Result<(Self, Projection<'a>), Error> {
        let mut builder = Builder::new(design, weights, Some(target))?;
        let last = design.width();
        let (mut solution, pivot) = builder.reduce(last);
        builder.gram.solve_whitened(&mut solution);
        let remainder = builder.columns.swap_remove(last);
        let unit = builder.to_design[(last, last)];
        let removed = (0..last).map(|j| -builder.to_design[(j, last)] / unit).collect();
        let basis = builder.finish(design);
        let mut coefficients = vec![0.0; basis.width()];
        basis.places.iter().zip(solution).for_each(|(&place, value)| coefficients[place] = value / unit);
        let remainder = Column { scale: remainder.scale / unit, ..remainder };
        let spread = pivot.map_or(0.0, |pivot| pivot.sqrt() / unit);
        Ok((basis, Projection { removed, remainder, coefficients, spread }))
    }

    pub fn width(&self) -> usize {
        self.kept.len()
    }

    /// The coefficients of the whole target.
    pub fn start_from(&self, projection: Projection<'_>) -> Vec<f64> {
        self.coefficients(projection.removed)
            .iter()
            .zip(projection.coefficients)
            .map(|(a, b)| a + b)
            .collect()
    }

    /// The coefficients on the design's columns that give the same predictor.
    pub fn design_coefficients(&self, coefficients: &[f64]) -> Vec<f64> {
        (&self.to_design * nalgebra::DVectorView::<f64>::from(coefficients)).data.into()
    }

    /// The inverse of `design_coefficients`.
    pub fn coefficients(&self, mut on_design: Vec<f64>) -> Vec<f64> {
        let mut coefficients = vec![0.0; self.width()];
        for (&column, &place) in self.kept.iter().zip(&self.places).rev() {
            let recipe = self.to_design.column(place);
            coefficients[place] = on_design[column] / recipe[column];
            on_design.iter_mut().zip(&recipe).for_each(|(left, part)| *left -= coefficients[place] * part);
        }
        coefficients
    }

    /// The design's columns, other than the intercept, that play a part in a change of coefficients,
    /// with the largest part first.
    pub fn involved(&self, change: &[f64]) -> Vec<usize> {
        let sizes: Vec<f64> = self
            .design_coefficients(change)
            .iter()
            .zip(&self.spreads)
            .map(|(c, spread)| (c * spread).abs())
            .collect();
        let largest = sizes.iter().copied().fold(0.0, f64::max);
        let mut columns: Vec<usize> =
            (0..sizes.len()).filter(|&column| sizes[column] > 1e-4 * largest).collect();
        columns.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        columns
    }
}

struct Builder<'a, 'w> {
    rows: usize,
    weights: Option<&'w [f64]>,
    total_weight: f64,
    /// The design's columns as transformed so far, and then any target.
    columns: Vec<Column<'a>>,
    /// Their mean products.
    products: DMatrix<f64>,
    to_design: DMatrix<f64>,
    spreads: Vec<f64>,
    /// The root mean square of each column as it was given, to which its rounding is proportional.
    magnitudes: Vec<f64>,
    kept: Vec<usize>,
    gram: Cholesky,
}

impl<'a, 'w> Builder<'a, 'w> {
    fn new(
        design: &'a Design<'_>,
        weights: Option<&'w [f64]>,
        target: Option<(&str, Vec<f64>)>,
    ) -> Result<Self, Error> {
        let rows = design.rows();
        let total_weight = weights.map_or(rows as f64, |weights| weights.iter().sum());
        let (columns, intercept) = standardise(design, target, weights, total_weight)?;
        let width = columns.len();
        let (matrix, places) = Matrix::new(rows, columns.iter());
        let sums = matrix.gram(weights);
        let sum = |i: usize, j: usize| sums[i.max(j) * width + i.min(j)];
        let products = DMatrix::from_fn(width, width, |i, j| sum(places[i], places[j]) / total_weight);
        let mut to_design = DMatrix::zeros(width, width);
        let (mut spreads, mut magnitudes) = (Vec::with_capacity(width), Vec::with_capacity(width));
        let mut roundings =
            design.groups.iter().flat_map(|group| std::iter::repeat_n(group.rounding, group.width()));
        for (j, column) in columns.iter().enumerate() {
            to_design[(intercept.unwrap_or(j), j)] = -column.shift * column.scale;
            to_design[(j, j)] = column.scale;
            let spread = products[(j, j)].sqrt() / column.scale;
            spreads.push(if Some(j) == intercept { 0.0 } else { column.scale.recip() });
            magnitudes.push((spread + column.shift.abs()) * roundings.next().unwrap_or(1.0));
        }
        let (kept, gram) = (Vec::with_capacity(width), Cholesky::with_capacity(width));
        let mut builder = Self {
            rows,
            weights,
            total_weight,
            columns,
            products,
            to_design,
            spreads,
            magnitudes,
            kept,
            gram,
        };
        for j in 0..design.width() {
            if let (whitened, Some(pivot)) = builder.reduce(j) {
                builder.gram.push(&whitened, pivot);
                builder.kept.push(j);
            } else {
                // This frees the copy that held its residual.
                builder.columns[j].source = Source::Ones;
            }
        }
        builder.spreads.truncate(design.width());
        Ok(builder)
    }

    /// Makes column `j` independent of the kept ones. Returns its whitened products with them, and
    /// its mean squared residual unless it is aliased.
    fn reduce(&mut self, j: usize) -> (Vec<f64>, Option<f64>) {
        loop {
            let mut whitened: Vec<f64> = self.kept.iter().map(|&i| self.products[(i, j)]).collect();
            let square = self.products[(j, j)];
            let pivot = square - self.gram.whiten(&mut whitened);
            let noise = self.rounding_in(j).powi(2);
            if square <= noise {
                return (whitened, None);
            }
            let mut coefficients = whitened.clone();
            self.gram.solve_whitened(&mut coefficients);
            let terms: f64 =
                self.kept.iter().zip(&coefficients).map(|(&i, c)| c * c * self.products[(i, i)]).sum();
            if pivot >= INDEPENDENT * terms {
                return (whitened, (pivot > noise).then_some(pivot));
            }
            self.replace_by_residual(j, &coefficients);
        }
    }

    /// The size below which column `j`, as transformed so far, cannot be told from zero.
    fn rounding_in(&self, j: usize) -> f64 {
        ALIASED * self.to_design.column(j).iter().zip(&self.magnitudes).map(|(t, m)| t.abs() * m).sum::<f64>()
    }

    fn replace_by_residual(&mut self, j: usize, coefficients: &[f64]) {
        // Columns that were found aliased are not read again.
        let live: Vec<usize> = self.kept.iter().copied().chain(j..self.columns.len()).collect();
        let (matrix, places) = Matrix::new(self.rows, live.iter().map(|&i| &self.columns[i]));
        let mut combination = vec![0.0; places.len()];
        combination[places[self.kept.len()]] = 1.0;
        for ((&i, &place), &coefficient) in self.kept.iter().zip(&places).zip(coefficients) {
            combination[place] = -coefficient;
            let (mut recipe, earlier) = self.to_design.columns_range_pair_mut(j, i);
            recipe.axpy(-coefficient, &earlier, 1.0);
        }
        let (residual, sums) = matrix.exact_combination(&combination, self.weights);
        let square = sums[places.len()] / self.total_weight;
        let scale = scale_for(square.sqrt());
        for (&i, &place) in live.iter().zip(&places) {
            let product = scale * if i == j { scale * square } else { sums[place] / self.total_weight };
            (self.products[(i, j)], self.products[(j, i)]) = (product, product);
        }
        self.to_design.column_mut(j).scale_mut(scale);
        self.columns[j] = Column { source: Source::Owned(Arc::new(residual)), shift: 0.0, scale };
    }

    /// Each `dropped` column gives a combination of the uncentred columns that is zero in every row.
    /// The last column in it is the aliased one, and the combination moves any coefficient off it.
    fn uncentre(&self, uncentred: &DMatrix<f64>, dropped: &mut [usize]) -> DMatrix<f64> {
        let (width, centred) = (self.spreads.len(), uncentred.nrows());
        let mut map = DMatrix::identity(width, width);
        map.view_mut((0, 0), (centred, centred)).copy_from(uncentred);
        let Some(&last) = dropped.last() else { return map };
        let recipes = &map * self.to_design.view((0, 0), (width, last + 1));
        let mut relations: Vec<(usize, DVector<f64>, DVector<f64>)> = Vec::new();
        for j in dropped.iter_mut() {
            // Rounding can add to a relation a little of each kept column before it.
            let earlier = &self.kept[..self.kept.partition_point(|i| i < j)];
            let reach = |row: usize| earlier.iter().map(|&i| recipes[(row, i)].abs()).fold(0.0, f64::max);
            let mut doubt = DVector::from_fn(width, |row, _| reach(row)) * self.rounding_in(*j);
            let mut relation = recipes.column(*j).into_owned();
            for (at, other, other_doubt) in &relations {
                let multiple = relation[*at];
                relation.axpy(-multiple, other, 1.0);
                doubt.axpy(multiple.abs(), other_doubt, 1.0);
            }
            *j =
                (0..width).rfind(|&row| relation[row].abs() > doubt[row]).unwrap_or_else(|| relation.iamax());
            let pivot = relation[*j];
            (relation, doubt) = (relation / pivot, doubt / pivot.abs());
            relation.rows_range_mut(*j + 1..).fill(0.0);
            let moved = map.row(*j).transpose();
            map.ger(-1.0, &relation, &moved, 1.0);
            relations.push((*j, relation, doubt));
        }
        dropped.sort_unstable();
        map
    }

    fn finish(self, design: &Design<'_>) -> Basis<'a> {
        let mut aliased = Vec::from_iter((0..design.width()).filter(|j| self.kept.binary_search(j).is_err()));
        let to_uncentred = design.uncentred.as_ref().map(|uncentred| self.uncentre(uncentred, &mut aliased));
        let (matrix, places) = Matrix::new(self.rows, self.kept.iter().map(|&j| &self.columns[j]));
        let mut to_design = DMatrix::zeros(self.spreads.len(), places.len());
        for (&j, &place) in self.kept.iter().zip(&places) {
            to_design.set_column(place, &self.to_design.column(j).rows(0, self.spreads.len()));
        }
        Basis { matrix, kept: self.kept, to_design, aliased, to_uncentred, spreads: self.spreads, places }
    }
}

/// The columns with their shifts and scales, and the intercept's index.
fn standardise<'a>(
    design: &'a Design<'_>,
    target: Option<(&str, Vec<f64>)>,
    weights: Option<&[f64]>,
    total_weight: f64,
) -> Result<(Vec<Column<'a>>, Option<usize>), Error> {
    let measure = |name: &str, values: &[f64], is_centred: bool| {
        let (sum, reach) = super::lanes::summarise(values, weights);
        if !sum.is_finite() {
            check_finite(format_args!("`{name}`"), values)?;
        }
        let shift = if is_centred && sum.is_finite() { sum / total_weight } else { 0.0 };
        Ok::<_, Error>((shift, scale_for(reach.max((values[0] - shift).abs()))))
    };
    let (mut columns, mut intercept) = (Vec::with_capacity(design.width() + 1), None);
    for group in &design.groups {
        match &group.columns {
            Columns::Intercept => {
                intercept.get_or_insert(columns.len());
                columns.push(Column { source: Source::Ones, shift: 0.0, scale: 1.0 });
            }
            Columns::Numeric { name, values } => {
                let (shift, scale) = measure(name, values, intercept.is_some())?;
                columns.push(Column { source: Source::Borrowed(values), shift, scale });
            }
            Columns::Indicators(indicators) => {
                let values = indicators.values.as_deref();
                let (shift, scale) =
                    values.map_or(Ok((0.0, 1.0)), |values| measure(&group.term, values, false))?;
                let level = |code| Column { source: Source::Level(indicators, code as u32), shift, scale };
                columns.extend((0..indicators.names.len()).map(level));
            }
        }
    }
    if let Some((name, values)) = target {
        let (shift, scale) = measure(name, &values, intercept.is_some())?;
        columns.push(Column { source: Source::Owned(Arc::new(values)), shift, scale });
    }
    Ok((columns, intercept))
}

/// A power of two near 1/size, so that scaling by it rounds nothing.
fn scale_for(size: f64) -> f64 {
    let power = f64::from_bits(size.to_bits() & f64::INFINITY.to_bits());
    if power.is_normal() { power.recip() } else { 1.0 }
}
