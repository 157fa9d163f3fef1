//! The columns of a regression, as the user gives them.

use std::borrow::Cow;

use nalgebra::DMatrix;

use crate::Error;
use crate::error::check_length;
use crate::models::LikelihoodError;

/// Named columns, grouped in terms. The values are borrowed and never copied as a whole.
///
/// Give the columns as they are. The fit centres and orthogonalises them, and drops any column
/// that is a combination of earlier ones.
///
/// ```
/// use pncrit_core::likelihood::Design;
///
/// let age = [31.0, 45.0, 27.0, 52.0];
/// let mut design = Design::new(4);
/// design.intercept().numeric("age", &age[..]).factor("site", &["a", "b", "b", "a"]);
/// assert_eq!(design.names().collect::<Vec<_>>(), ["(Intercept)", "age", "siteb"]);
/// ```
#[derive(Debug, Clone)]
pub struct Design<'a> {
    rows: usize,
    pub(super) groups: Vec<Group<'a>>,
    /// If products were centred, column k holds the k-th column in terms of the uncentred ones.
    pub(super) uncentred: Option<DMatrix<f64>>,
}

/// Columns of which at most one is not zero in any row: a factor, or a factor times a number.
#[derive(Debug, Clone)]
pub struct Indicators<'a> {
    /// The name of each column.
    pub names: Vec<String>,
    /// For each row, the index of the column that is not zero, or [`Indicators::NONE`].
    pub codes: Cow<'a, [u32]>,
    /// For each row, the value in that column. It is 1 if this is `None`.
    pub values: Option<Cow<'a, [f64]>>,
    /// The name of the level whose rows have no column, for messages.
    pub reference: Option<String>,
}

impl Indicators<'_> {
    /// The code of a row in which every column is zero.
    pub const NONE: u32 = u32::MAX;
}

#[derive(Debug, Clone)]
pub(super) struct Group<'a> {
    pub term: Cow<'static, str>,
    pub columns: Columns<'a>,
    /// How many times coarser than their size suggests the values were rounded.
    pub rounding: f64,
}

#[derive(Debug, Clone)]
pub(super) enum Columns<'a> {
    Intercept,
    Numeric { name: String, values: Cow<'a, [f64]> },
    Indicators(Indicators<'a>),
}

impl Group<'_> {
    pub fn width(&self) -> usize {
        match &self.columns {
            Columns::Indicators(indicators) => indicators.names.len(),
            _ => 1,
        }
    }

    fn name(&self, column: usize) -> &str {
        match &self.columns {
            Columns::Intercept => &self.term,
            Columns::Numeric { name, .. } => name,
            Columns::Indicators(indicators) => &indicators.names[column],
        }
    }
}

impl<'a> Design<'a> {
    /// A design with this many rows and no column yet.
    pub fn new(rows: usize) -> Self {
        Self { rows, groups: Vec::new(), uncentred: None }
    }

    /// Adds a column of ones. Add it first, so that the other columns can be centred.
    pub fn intercept(&mut self) -> &mut Self {
        self.push("(Intercept)".into(), Columns::Intercept)
    }

    /// Adds a column that is a term by itself.
    pub fn numeric(&mut self, name: impl Into<String>, values: impl Into<Cow<'a, [f64]>>) -> &mut Self {
        let name = name.into();
        self.column(name.clone(), name, values)
    }

    /// Adds one column of a term that may have several, such as a polynomial.
    pub fn column(
        &mut self,
        term: impl Into<String>,
        name: impl Into<String>,
        values: impl Into<Cow<'a, [f64]>>,
    ) -> &mut Self {
        self.push(term.into().into(), Columns::Numeric { name: name.into(), values: values.into() })
    }

    /// Adds a column for each level but the smallest, which is the reference.
    pub fn factor<L: Ord + ToString>(&mut self, term: impl Into<String>, levels: &[L]) -> &mut Self {
        let term = term.into();
        let distinct: Vec<&L> =
            levels.iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let code = |level| match distinct.binary_search(&level) {
            Ok(rank @ 1..) => rank as u32 - 1,
            _ => Indicators::NONE,
        };
        let codes = levels.iter().map(code).collect();
        let mut names = distinct.iter().map(|level| term.clone() + &level.to_string());
        let reference = names.next();
        let indicators = Indicators { names: names.collect(), codes, values: None, reference };
        self.indicators(term, indicators)
    }

    /// Adds indicator columns. They take four bytes a row, and time that does not grow with their number.
    pub fn indicators(&mut self, term: impl Into<String>, indicators: Indicators<'a>) -> &mut Self {
        self.push(term.into().into(), Columns::Indicators(indicators))
    }

    /// Says that the columns added last were computed from numbers this many times larger, as when a
    /// variable was centred first. Their rounding errors are then not mistaken for a new direction.
    pub fn rounded(&mut self, factor: f64) -> &mut Self {
        if let Some(group) = self.groups.last_mut() {
            group.rounding = factor.max(1.0);
        }
        self
    }

    /// The design with all its rows given a second time, after the last.
    #[must_use]
    pub fn stacked_twice(mut self) -> Self {
        for group in &mut self.groups {
            match &mut group.columns {
                Columns::Intercept => {}
                Columns::Numeric { values, .. } => *values = values.repeat(2).into(),
                Columns::Indicators(Indicators { codes, values, .. }) => {
                    *codes = codes.repeat(2).into();
                    values.iter_mut().for_each(|values| *values = values.repeat(2).into());
                }
            }
        }
        Self { rows: 2 * self.rows, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns, aliased ones included.
    pub fn width(&self) -> usize {
        self.groups.iter().map(Group::width).sum()
    }

    /// The name of each column.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.labels().map(|(_, name)| name)
    }

    /// The term and the name of each column.
    pub(super) fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.groups.iter().flat_map(|group| (0..group.width()).map(move |j| (&*group.term, group.name(j))))
    }

    /// Checks lengths and codes. Values are checked when they are first read.
    pub(super) fn check_shape(&self, rows: usize) -> Result<(), Error> {
        check_length("the design", self.rows, rows)?;
        for Group { term, columns, .. } in &self.groups {
            match columns {
                Columns::Intercept => {}
                Columns::Numeric { name, values } => check_length(name, values.len(), rows)?,
                Columns::Indicators(Indicators { names, codes, values, .. }) => {
                    check_length(term, codes.len(), rows)?;
                    check_length(term, values.as_ref().map_or(rows, |v| v.len()), rows)?;
                    let unknown = |&code: &u32| code != Indicators::NONE && code as usize >= names.len();
                    if let Some(row) = codes.iter().position(unknown) {
                        return Err(LikelihoodError::UnknownLevel { term: term.to_string(), row }.into());
                    }
                }
            }
        }
        Ok(())
    }

    /// The same design without some terms.
    pub(super) fn without(&self, terms: &[String]) -> Self {
        let is_kept = |group: &&Group<'_>| !terms.iter().any(|term| *term == group.term);
        Self { groups: self.groups.iter().filter(is_kept).cloned().collect(), ..Self::new(self.rows) }
    }

    pub(super) fn is_constant(&self) -> bool {
        matches!(self.groups[..], [Group { columns: Columns::Intercept, .. }])
    }

    fn push(&mut self, term: Cow<'static, str>, columns: Columns<'a>) -> &mut Self {
        self.groups.push(Group { term, columns, rounding: 1.0 });
        self
    }
}
