//! What a model can be fitted to.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use super::Units;

/// Rows for a model, with their units: a list of observations, a regression's data, a table, or any of
/// those wrapped by [`Units::of`].
pub trait Data {
    /// What the model reads.
    type Rows: ?Sized;

    /// The rows.
    fn rows(&self) -> &Self::Rows;

    /// How they count.
    fn units(&self) -> Units<'_> {
        Units::default()
    }

    #[doc(hidden)]
    fn stand_in(&self) -> Option<StandIn<'_, Self::Rows>> {
        None
    }
}

/// What a study must know of rows that were drawn to stand in for a distribution.
#[doc(hidden)]
pub struct StandIn<'a, Rows: ?Sized> {
    /// Equal parts of the rows, whose spread gives the error that the draws leave.
    pub(crate) parts: Vec<&'a Rows>,
    /// For a fixed design, the number of points among which the rows take turns.
    pub(crate) points: Option<usize>,
}

/// Data with their units, from [`Units::of`].
#[derive(Debug)]
pub struct InUnits<'a, D: ?Sized> {
    pub(super) data: &'a D,
    pub(super) units: Units<'a>,
}

impl<D: Data + ?Sized> Data for InUnits<'_, D> {
    type Rows = D::Rows;

    fn rows(&self) -> &D::Rows {
        self.data.rows()
    }

    fn units(&self) -> Units<'_> {
        self.units.or(self.data.units())
    }
}

impl<D: Data + ?Sized> Data for &D {
    type Rows = D::Rows;

    fn rows(&self) -> &D::Rows {
        D::rows(self)
    }

    fn units(&self) -> Units<'_> {
        D::units(self)
    }

    fn stand_in(&self) -> Option<StandIn<'_, D::Rows>> {
        D::stand_in(self)
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        impl<$($generics)*> Data for $list {
            type Rows = [T];

            fn rows(&self) -> &[T] {
                self
            }
        }
    )*};
}
lists!([T] [T], [T, const N: usize] [T; N], [T] Vec<T>, [T] &mut [T], [T] Box<[T]>, [T] Rc<[T]>, [T] Arc<[T]>);
lists!([T] &mut Vec<T>, [T] Rc<Vec<T>>, [T] Arc<Vec<T>>, [T: Clone] Cow<'_, [T]>);
