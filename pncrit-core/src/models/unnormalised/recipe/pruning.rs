//! Dropping terms that add little or nothing to the earlier ones.

use std::borrow::Borrow;
use std::fmt;

use nalgebra::DMatrix;

use super::Polynomial;
use crate::error::{Error, check_limit};
use crate::models::unnormalised::Margin;
use crate::models::unnormalised::reference::check_point;
use crate::models::unnormalised::sampling::{Chain, stream};
use crate::numerics::cholesky::orthonormalise;

/// The most terms that can be pruned. Their covariance then takes 128 MB.
const MAX_CANDIDATES: usize = 4000;

/// A term that was dropped. It prints as a sentence for a warning.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dropped {
    /// Its index among the terms before the call.
    pub term: usize,
    /// Its name.
    pub name: String,
    /// The earlier term most like it and their correlation, or `None` if the term was constant or a linear
    /// function of earlier ones.
    pub like: Option<(String, f64)>,
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.like {
            Some((other, correlation)) => {
                write!(f, "{} was dropped: its correlation with {other} is {correlation:.3}.", self.name)
            }
            None => {
                write!(f, "{} was dropped: it is constant, or a linear function of earlier terms.", self.name)
            }
        }
    }
}

impl Polynomial {
    /// Drops each term that is constant on the base rows, or whose correlation there with any earlier
    /// term, dropped or not, exceeds `limit` in size.
    ///
    /// # Errors
    /// If `limit` is not between 0 and 1, the rows are empty or outside the reference measure's support,
    /// or there are more than 4,000 terms.
    pub fn prune<R: Borrow<[f64]>>(&mut self, base: &[R], limit: f64) -> Result<Vec<Dropped>, Error> {
        if !(limit > 0.0 && limit <= 1.0) {
            return Err(Error::InvalidOption {
                name: "the correlation to prune at",
                value: limit,
                requirement: "above 0 and at most 1",
            });
        }
        // Correlation is that of the products as written, whatever origin the model uses.
        let covariance = self
            .covariance(base, |term, x| term.iter().map(|&factor| self.factor(factor, |j| x[j])).product())?;
        let names = self.statistic_names();
        let dropped = (0..self.terms.len()).filter_map(|j| {
            let correlation =
                |i: usize| covariance[(i, j)] / (covariance[(i, i)].sqrt() * covariance[(j, j)].sqrt());
            let alike =
                (0..j).map(|i| (i, correlation(i))).filter(|(_, correlation)| correlation.abs() > limit);
            let like = alike
                .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
                .map(|(i, correlation)| (names[i].clone(), correlation));
            (like.is_some() || covariance[(j, j)] == 0.0).then(|| Dropped {
                term: j,
                name: names[j].clone(),
                like,
            })
        });
        Ok(self.remove(dropped.collect()))
    }

    /// Drops each term that the earlier ones determine under the reference measure, such as the square
    /// of a coordinate with two values. The model stays the same.
    ///
    /// # Errors
    /// If there are more than 4,000 terms, or the products overflow.
    pub fn drop_aliased(&mut self) -> Result<Vec<Dropped>, Error> {
        self.check_size()?;
        // Equal weights on the categories keep a rare one from going unseen.
        let even = |margin: &Margin| {
            margin
                .levels()
                .map_or_else(|| margin.clone(), |levels| Margin::equally_likely(levels.iter().copied()))
        };
        let margins: Vec<_> = self.margins.iter().map(even).collect();
        let points: Vec<Vec<f64>> = (0..2000 + 4 * self.terms.len())
            .map(|index| Chain::from_reference(&margins, stream(0, 7, index)).x)
            .collect();
        let dependent = orthonormalise(&self.covariance(&points, |term, x| self.product(term, |j| x[j]))?).1;
        let names = self.statistic_names();
        Ok(self.remove(
            dependent
                .into_iter()
                .map(|term| Dropped { term, name: names[term].clone(), like: None })
                .collect(),
        ))
    }

    fn remove(&mut self, dropped: Vec<Dropped>) -> Vec<Dropped> {
        let is_kept = |(index, _): &(usize, _)| dropped.binary_search_by_key(index, |it| it.term).is_err();
        let kept = self.terms.iter().cloned().enumerate().filter(is_kept).map(|(_, term)| term).collect();
        self.set_terms(kept);
        dropped
    }

    fn check_size(&self) -> Result<(), Error> {
        check_limit("the number of terms", self.terms.len(), MAX_CANDIDATES)
    }

    fn covariance<R: Borrow<[f64]>>(
        &self,
        rows: &[R],
        value: impl Fn(&[usize], &[f64]) -> f64,
    ) -> Result<DMatrix<f64>, Error> {
        self.check_size()?;
        rows.iter()
            .enumerate()
            .try_for_each(|(row, x)| check_point(&self.margins, &self.names, row, x.borrow()))?;
        let (first, p) = (rows.first().ok_or(Error::EmptyData)?.borrow(), self.terms.len());
        let mean_of = |term: &Vec<usize>| {
            let origin = value(term, first);
            origin + rows.iter().map(|x| value(term, x.borrow()) - origin).sum::<f64>() / rows.len() as f64
        };
        let (means, mut covariance): (Vec<f64>, _) =
            (self.terms.iter().map(mean_of).collect(), DMatrix::zeros(p, p));
        if let Some(j) = means.iter().position(|mean| !mean.is_finite()) {
            let values = rows.iter().map(|x| value(&self.terms[j], x.borrow()));
            if let Some((row, value)) = values.enumerate().find(|(_, value)| !value.is_finite()) {
                return Err(Error::NotFinite { what: self.statistic_names().swap_remove(j), row, value });
            }
        }
        for block in rows.chunks(256) {
            let centred = DMatrix::from_fn(p, block.len(), |j, row| {
                value(&self.terms[j], block[row].borrow()) - means[j]
            });
            covariance.gemm((rows.len() as f64).recip(), &centred, &centred.transpose(), 1.0);
        }
        if covariance.iter().all(|entry| entry.is_finite()) {
            Ok(covariance)
        } else {
            Err(Error::Overflow { what: "the covariance of the terms".into() })
        }
    }
}
