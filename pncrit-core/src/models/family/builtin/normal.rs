//! Normal distributions. Those with an unknown variance standardise the rows before squaring them, so
//! that an offset or a strong correlation costs no digits.

use std::f64::consts::TAU;

use nalgebra::DMatrix;
use smallvec::SmallVec;

use super::mean_of;
use crate::calculus::eliminate;
use crate::models::family::FamilyError;
use crate::models::family::sample::check_statistics;
use crate::numerics::cholesky::{COLLINEAR, Cholesky};
use crate::{Error, pn_model};

/// The normal distribution. It reports the mean and the variance.
#[derive(Clone, Copy, Debug)]
pub struct Normal {
    centre: f64,
    unit: f64,
    log_constant: f64,
}

/// The normal distribution, to pass as `&Normal`.
#[allow(non_upper_case_globals)]
pub const Normal: Normal = Normal { centre: 0.0, unit: 1.0, log_constant: 0.0 };

#[pn_model]
impl Normal {
    const NAME: &str = "normal";
    const STATISTIC_NAMES: [&str; 2] = ["x", "x²"];
    const PARAMETER_NAMES: [&str; 2] = ["mean", "variance"];

    #[inline(always)]
    fn statistics(&self, x: f64) -> [f64; 2] {
        let z = (x - self.centre) / self.unit;
        [z, -0.5 * z * z]
    }
    fn log_partition([pull, precision]: [f64; 2]) -> f64 {
        0.5 * (pull * pull / precision - (precision / TAU).ln())
    }
    fn log_base_measure(&self, _x: f64) -> f64 {
        self.log_constant
    }
    fn start([mean, half_square]: [f64; 2]) -> [f64; 2] {
        let precision = (-2.0 * half_square - mean * mean).recip();
        [mean * precision, precision]
    }
    fn parameters(&self, [pull, precision]: [f64; 2]) -> [f64; 2] {
        [self.centre + self.unit * pull / precision, self.unit * self.unit / precision]
    }
    fn adapted<'a>(rows: impl Iterator<Item = (&'a f64, f64)> + Clone) -> Result<Self, Error> {
        let centre = mean_of(rows.clone().map(|(&x, weight)| (x, weight)));
        let unit = mean_of(rows.map(|(&x, weight)| ((x - centre).abs(), weight)));
        if unit == 0.0 {
            return Err(Error::ConstantData { what: "the sample".into() });
        }
        Ok(Self { centre, unit, log_constant: -unit.ln() })
    }
}

/// The map x ↦ L⁻¹(x − centre).
#[derive(Clone, Debug)]
struct Standardiser {
    centre: Vec<f64>,
    factor: Cholesky,
    /// The logarithm of the standard normal density at 0, in the units of x.
    log_peak: f64,
}

impl Standardiser {
    /// Fails with the index of the first variable that the earlier ones determine.
    fn new(centre: Vec<f64>, covariance: &[f64]) -> Result<Self, usize> {
        let factor = Cholesky::of(covariance, COLLINEAR)?;
        let log_peak = -0.5 * (centre.len() as f64 * TAU.ln() + factor.log_determinant());
        Ok(Self { centre, factor, log_peak })
    }

    fn apply(&self, x: &[f64]) -> SmallVec<f64, 16> {
        let mut z: SmallVec<f64, 16> = x.iter().zip(&self.centre).map(|(x, centre)| x - centre).collect();
        self.factor.whiten(&mut z);
        z
    }
}

/// The pairs i ≥ j below `d`.
fn lower_triangle(d: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..d).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

/// The multivariate normal distribution with unknown mean and covariance, which it reports.
#[derive(Clone, Debug)]
pub struct MultivariateNormal {
    names: Vec<String>,
    /// Absent until the family is adapted to a sample.
    standardiser: Option<Standardiser>,
}

#[pn_model]
impl MultivariateNormal {
    const NAME: &str = "multivariate normal";

    /// The family for rows of the variables with these names.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), standardiser: None }
    }

    fn statistics(&self, x: &[f64]) -> Vec<f64> {
        let z = self.standardiser.as_ref().map_or_else(|| x.into(), |it| it.apply(x));
        let mut statistics = Vec::with_capacity(self.dimension());
        statistics.extend_from_slice(&z);
        for (i, &value) in z.iter().enumerate() {
            statistics.extend(z[..i].iter().map(|other| -value * other));
            statistics.push(-0.5 * value * value);
        }
        statistics
    }
    fn dimension(&self) -> usize {
        self.names.len() * (self.names.len() + 3) / 2
    }
    /// θ is h = P μ, then the lower triangle of the precision P. Eliminating P from the matrix that h
    /// borders gives ln |P|, and −hᵀP⁻¹h in the corner.
    fn log_partition(&self, theta: &[f64]) -> f64 {
        let d = self.names.len();
        let mut matrix = self.bordered(theta, d + 1);
        let log_det = eliminate(&mut matrix, d + 1, d);
        -0.5 * (log_det + matrix[(d + 1) * (d + 1) - 1])
    }
    /// A matrix of `size` rows with P in its corner and h in the next row.
    fn bordered(&self, theta: &[f64], size: usize) -> Vec<f64> {
        let (pull, precision) = theta.split_at(self.names.len());
        let mut matrix = vec![0.0; size * size];
        for ((i, j), &entry) in lower_triangle(pull.len()).zip(precision) {
            matrix[i * size + j] = entry;
        }
        matrix[pull.len() * size..][..pull.len()].copy_from_slice(pull);
        matrix
    }
    fn log_base_measure(&self, x: &[f64]) -> f64 {
        self.standardiser.as_ref().map_or_else(|| -0.5 * x.len() as f64 * TAU.ln(), |it| it.log_peak)
    }
    fn in_support(&self, x: &[f64]) -> bool {
        x.len() == self.names.len()
    }
    fn start(&self) -> impl Iterator<Item = f64> {
        let d = self.names.len();
        std::iter::repeat_n(0.0, d).chain(lower_triangle(d).map(|(i, j)| f64::from(i == j)))
    }
    /// With L as a further border, the elimination leaves −L P⁻¹h and −L P⁻¹Lᵀ.
    fn parameters(&self, theta: &[f64]) -> Vec<f64> {
        let (d, map) = (self.names.len(), self.standardiser.as_ref());
        let size = 2 * d + 1;
        let row = |i: usize| (d + 1 + i) * size;
        let mut matrix = self.bordered(theta, size);
        for (i, j) in lower_triangle(d) {
            matrix[row(i) + j] = map.map_or(f64::from(i == j), |it| it.factor.row(i)[j]);
        }
        eliminate(&mut matrix, size, d);
        let means = (0..d).map(|i| map.map_or(0.0, |it| it.centre[i]) - matrix[row(i) + d]);
        means.chain(lower_triangle(d).map(|(i, j)| -matrix[row(i) + d + 1 + j])).collect()
    }
    fn statistic_names(&self) -> impl Iterator<Item = String> {
        let products =
            lower_triangle(self.names.len()).map(|(i, j)| format!("{}:{}", self.names[j], self.names[i]));
        self.names.iter().cloned().chain(products)
    }
    fn parameter_names(&self) -> impl Iterator<Item = String> {
        let covariances = lower_triangle(self.names.len()).map(|(i, j)| match i == j {
            true => format!("var({})", self.names[i]),
            false => format!("cov({}, {})", self.names[j], self.names[i]),
        });
        self.names.iter().map(|name| format!("mean({name})")).chain(covariances)
    }
    fn adapted<'a>(&self, rows: impl Iterator<Item = (&'a [f64], f64)> + Clone) -> Result<Self, Error> {
        let d = self.names.len();
        let centre: Vec<f64> =
            (0..d).map(|j| mean_of(rows.clone().map(|(x, weight)| (x[j], weight)))).collect();
        let (mut covariance, mut total) = (vec![0.0; d * d], 0.0);
        for (x, weight) in rows {
            total += weight;
            for (i, sums) in covariance.chunks_mut(d).enumerate() {
                let weighted = weight * (x[i] - centre[i]);
                sums[..=i]
                    .iter_mut()
                    .zip(x.iter().zip(&centre))
                    .for_each(|(sum, (x, c))| *sum += weighted * (x - c));
            }
        }
        covariance.iter_mut().for_each(|sum| *sum /= total);
        if let Some(j) = (0..d).find(|j| covariance[j * d + j] == 0.0) {
            return Err(Error::ConstantData { what: self.names[j].clone() });
        }
        let redundant = |j: usize| FamilyError::Redundant { name: self.names[j].clone() };
        Ok(Self {
            names: self.names.clone(),
            standardiser: Some(Standardiser::new(centre, &covariance).map_err(redundant)?),
        })
    }
}

/// The family with Ψ(θ) = ½ θᵀQθ: a normal distribution with known covariance Q. It reports the mean.
#[derive(Clone, Debug)]
pub struct Quadratic {
    standardiser: Standardiser,
}

#[pn_model]
impl Quadratic {
    const NAME: &str = "quadratic";

    /// The family with this Hessian Q.
    ///
    /// # Errors
    /// Unless Q is symmetric and positive definite.
    pub fn new(hessian: &DMatrix<f64>) -> Result<Self, Error> {
        let d = hessian.nrows();
        check_statistics(d)?;
        let mirrored = |(i, j): (usize, usize)| {
            (hessian[(i, j)] - hessian[(j, i)]).abs() <= 1e-12 * (hessian[(i, i)] * hessian[(j, j)]).sqrt()
        };
        let symmetric = hessian.is_square() && lower_triangle(d).all(mirrored);
        let standardiser = symmetric.then(|| Standardiser::new(vec![0.0; d], hessian.as_slice()).ok());
        Ok(Self { standardiser: standardiser.flatten().ok_or(FamilyError::NotACovariance)? })
    }

    fn statistics(&self, x: &[f64]) -> impl IntoIterator<Item = f64> {
        self.standardiser.apply(x)
    }
    fn log_partition(theta: &[f64]) -> f64 {
        0.5 * theta.iter().map(|t| t * t).sum::<f64>()
    }
    fn log_base_measure(&self, x: &[f64]) -> f64 {
        self.standardiser.log_peak - Self::log_partition(&self.standardiser.apply(x))
    }
    fn in_support(&self, x: &[f64]) -> bool {
        x.len() == self.standardiser.centre.len()
    }
    fn parameters(&self, theta: &[f64]) -> Vec<f64> {
        let Standardiser { centre, factor, .. } = &self.standardiser;
        (0..theta.len())
            .map(|i| centre[i] + factor.row(i).iter().zip(theta).map(|(l, t)| l * t).sum::<f64>())
            .collect()
    }
    fn parameter_names(&self) -> impl Iterator<Item = String> {
        (0..self.standardiser.centre.len()).map(|index| format!("mean {index}"))
    }
    fn adapted<'a>(&self, rows: impl Iterator<Item = (&'a [f64], f64)> + Clone) -> Result<Self, Error> {
        let centre = (0..self.standardiser.centre.len())
            .map(|j| mean_of(rows.clone().map(|(x, weight)| (x[j], weight))));
        Ok(Self { standardiser: Standardiser { centre: centre.collect(), ..self.standardiser.clone() } })
    }
}
