//! Views of a sample that are centred, rotated and reweighted block by block.

use nalgebra::{DMatrix, RowDVector};

use super::frame::whitening;
use super::{DrawsError, Frame, Sample};
use crate::kernels::{BLOCK_STEP, axpy};
use crate::tensor::{RowBlock, Rows, TensorError, Workspace};

/// Whitening is repeated until it magnifies the rounding of a covariance by no more than this.
const TOLERABLE_MAGNIFICATION: f64 = 1e5;
const MAX_WHITENINGS: usize = 4;

crate::contractions! {
    rows r: sample;
    tensor x[sample, p];
    tensor w[sample];

    fn moments {
        weight = mean(r, w[r]);
        squared_weight = mean(r, w[r] * w[r]);
        first[i] = mean(r, w[r] * x[r,i]);
        second[i,j]: symmetric = mean(r, w[r] * x[r,i] * x[r,j]);
    }
}

/// Rows as `(x - origin) * map - shift`, with weights `scale * weight * exp(tilt . (x - origin))`.
///
/// The origin is one of the rows, so taking it off is exact however large their offset. A mean has
/// too few digits for that, and comes off afterwards as the shift.
#[derive(Clone)]
pub(crate) struct View<'a> {
    sample: Sample<'a>,
    name: &'static str,
    /// The window of rows, which wraps around the end.
    start: usize,
    pub len: usize,
    pub origin: RowDVector<f64>,
    pub map: Option<DMatrix<f64>>,
    pub shift: RowDVector<f64>,
    /// With a constant that keeps the exponent near zero.
    pub tilt: Option<(RowDVector<f64>, f64)>,
    scale: f64,
    /// Whether the rows are known to keep their digits in a covariance without being rotated first.
    is_well_conditioned: bool,
}

/// The weighted moments of a view before it was centred.
pub(crate) struct Moments {
    pub mean: RowDVector<f64>,
    pub covariance: DMatrix<f64>,
    /// The mean weight.
    pub weight: f64,
    /// The number of equally weighted rows that would be as informative.
    pub effective_rows: f64,
    /// The mean squares that were summed, to which the rounding of the covariance is proportional.
    squares: RowDVector<f64>,
}

impl<'a> View<'a> {
    /// The whole of a checked sample, with the row that has the largest `weight` as its origin.
    pub(super) fn new(sample: Sample<'a>, name: &'static str, heaviest: usize, weight: f64) -> Self {
        Self {
            sample,
            name,
            start: 0,
            len: sample.len,
            origin: sample.row(heaviest),
            map: None,
            shift: RowDVector::zeros(sample.p),
            tilt: None,
            scale: weight.recip(),
            is_well_conditioned: false,
        }
    }

    pub fn p(&self) -> usize {
        self.sample.p
    }

    pub fn window(&self, start: usize, len: usize) -> Self {
        Self { start, len, ..self.clone() }
    }

    /// Follows the present coordinates by `map`.
    pub fn rotate(&mut self, map: &DMatrix<f64>) {
        self.shift *= map;
        self.map = Some(self.map.take().map_or_else(|| map.clone(), |before| before * map));
    }

    /// Calls `evaluate` with the rows and their weights, as a formula takes them.
    pub fn with_rows<R>(&self, evaluate: impl FnOnce(Rows<'_>) -> R) -> R {
        evaluate(Rows::generated(self.len, &[&[self.p()], &[]], &|block| self.fill(block)))
    }

    fn fill(&self, RowBlock { rows, stride, tensors, filler }: RowBlock<'_, '_, f64>) {
        let [statistics, weights] = tensors else { unreachable!("`with_rows` declares two tensors") };
        let (len, first) = (rows.len(), (self.start + rows.start) % self.sample.len);
        let before_end = len.min(self.sample.len - first);
        let mut centred = |block: &mut [f64]| {
            for (rows, at) in [(first..first + before_end, 0), (0..len - before_end, before_end)] {
                if !rows.is_empty() {
                    self.sample.read(rows, &mut block[at..], stride);
                }
            }
            subtract(block, stride, len, &self.origin);
            weights.fill(if self.tilt.is_some() { 0.0 } else { self.scale });
            if let Some((tilt, constant)) = &self.tilt {
                block
                    .chunks(stride)
                    .zip(tilt)
                    .for_each(|(line, &slope)| axpy(slope, line, &mut weights[..len]));
                weights[..len]
                    .iter_mut()
                    .for_each(|weight| *weight = self.scale * (*weight - constant).exp());
            }
            if let Some(given) = self.sample.weights {
                weights[..len]
                    .iter_mut()
                    .zip(given[first..].iter().chain(given))
                    .for_each(|(weight, given)| *weight *= given);
            }
        };
        match &self.map {
            Some(map) if rotate_few(statistics, stride, map, &mut centred) => {}
            Some(map) => filler.rotate(statistics, stride, map, centred),
            None => centred(statistics),
        }
        subtract(statistics, stride, len, &self.shift);
    }

    /// Finds the moments. From then on the view has mean zero, and its weights have mean one.
    pub fn centre(&mut self, workspace: &mut Workspace) -> Result<Moments, DrawsError> {
        let moments = match &self.map {
            // Rotating the moments is far less work than rotating every row.
            Some(map) if self.is_well_conditioned => {
                let plain = Self { map: None, shift: RowDVector::zeros(self.p()), ..self.clone() }
                    .moments(workspace)?;
                let (mean, covariance) =
                    (plain.mean * map - &self.shift, map.transpose() * plain.covariance * map);
                Moments { mean, covariance, ..plain }
            }
            _ => self.moments(workspace)?,
        };
        self.shift += &moments.mean;
        self.scale /= moments.weight;
        Ok(moments)
    }

    fn moments(&self, workspace: &mut Workspace) -> Result<Moments, DrawsError> {
        let found = self.with_rows(|sample| moments(workspace, moments::Inputs { sample: &sample }));
        let moments::Outputs { weight, squared_weight, first, second } =
            found.map_err(|error| self.locate(error))?;
        if weight == 0.0 {
            return Err(DrawsError::Empty { sample: self.name });
        }
        let mean = RowDVector::from_row_slice(first.packed()) / weight;
        let second = second.to_matrix()? / weight;
        let (squares, covariance) = (second.diagonal().transpose(), second - mean.transpose() * &mean);
        Ok(Moments {
            mean,
            covariance,
            squares,
            weight,
            effective_rows: self.len as f64 * weight * weight / squared_weight,
        })
    }

    /// Centres the view and makes its covariance the identity. A covariance loses the digits of its
    /// condition number, so where that is large the rotated rows are measured again.
    pub fn whiten(&mut self, workspace: &mut Workspace) -> Result<Moments, DrawsError> {
        for round in 1.. {
            let moments = self.centre(workspace)?;
            let map = whitening(&moments.covariance).map_err(|error| match error {
                TensorError::NotPositiveDefinite { row, .. } => {
                    DrawsError::Collinear { sample: self.name, statistic: row }
                }
                other => other.into(),
            })?;
            let was_unrotated = self.is_well_conditioned || self.map.is_none();
            self.rotate(&map);
            let from_summed = self.map.as_ref().filter(|_| was_unrotated).unwrap_or(&map);
            let magnification = |j: usize| moments.squares[j] * from_summed.row(j).norm_squared();
            let is_tolerable = (0..self.p()).map(magnification).sum::<f64>() < TOLERABLE_MAGNIFICATION;
            self.is_well_conditioned = is_tolerable && was_unrotated;
            if is_tolerable || round == MAX_WHITENINGS {
                return Ok(moments);
            }
        }
        unreachable!("the last round returns")
    }

    /// Centres the view and turns it into the frame of a model with this `whitening`. Also returns the
    /// rotation from the whitened coordinates to that frame.
    pub fn diagonalise(
        &mut self,
        workspace: &mut Workspace,
        whitening: &DMatrix<f64>,
    ) -> Result<(Frame, DMatrix<f64>), DrawsError> {
        self.rotate(whitening);
        let (frame, axes) = Frame::diagonalising(whitening, self.centre(workspace)?.covariance)?;
        self.rotate(&axes);
        Ok((frame, axes))
    }

    /// Names the entry of the sample behind a value that is not finite.
    fn locate(&self, error: TensorError) -> DrawsError {
        let TensorError::NonFinite { ref index, .. } = error else { return error.into() };
        // A bad origin spoils every row, so the search starts at the top.
        let bad = |row: usize| {
            let entries = self.sample.row(row);
            let statistic = entries.iter().position(|value| !value.is_finite())?;
            Some(DrawsError::NonFinite { sample: self.name, row, statistic, value: entries[statistic] })
        };
        (index[0]..self.sample.len)
            .find_map(bad)
            .unwrap_or(TensorError::Overflow { output: self.name }.into())
    }
}

/// As `Filler::rotate`, in registers, if there are so few statistics that a matrix product would waste
/// most of its tile. Returns whether there are.
fn rotate_few(block: &mut [f64], stride: usize, map: &DMatrix<f64>, fill: impl FnOnce(&mut [f64])) -> bool {
    fn in_place<const P: usize>(block: &mut [f64], stride: usize, map: &DMatrix<f64>) {
        let map: [[f64; P]; P] = std::array::from_fn(|to| std::array::from_fn(|from| map[(from, to)]));
        crate::kernels::vectorize(
            #[inline(always)]
            || {
                for first in (0..stride).step_by(BLOCK_STEP) {
                    let mut rotated = [[0.0; BLOCK_STEP]; P];
                    for from in 0..P {
                        let line = &block[from * stride + first..][..BLOCK_STEP];
                        for to in 0..P {
                            for row in 0..BLOCK_STEP {
                                rotated[to][row] += map[to][from] * line[row];
                            }
                        }
                    }
                    for to in 0..P {
                        block[to * stride + first..][..BLOCK_STEP].copy_from_slice(&rotated[to]);
                    }
                }
            },
        );
    }
    let Some(rotate) = [in_place::<1>, in_place::<2>, in_place::<3>].get(map.nrows() - 1) else {
        return false;
    };
    fill(block);
    rotate(block, stride, map);
    true
}

fn subtract(block: &mut [f64], stride: usize, len: usize, row: &RowDVector<f64>) {
    crate::kernels::vectorize(
        #[inline(always)]
        || {
            for (line, &value) in
                block.chunks_mut(stride).zip(row.as_slice()).filter(|(_, value)| **value != 0.0)
            {
                line[..len].iter_mut().for_each(|entry| *entry -= value);
            }
        },
    );
}
