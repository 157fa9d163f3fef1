//! What the caller calls each row, so that a message can point at the place.

use std::fmt;

/// Where a row stands in the caller's data. It prints as `line 7`, or with `{:#}` as `on line 7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A row of a table in memory.
    Row(u64),
    /// A line of a file.
    Line(u64),
}

impl Place {
    /// The number of the row or the line.
    pub fn number(self) -> u64 {
        let (Self::Row(number) | Self::Line(number)) = self;
        number
    }

    fn noun(self) -> &'static str {
        if matches!(self, Self::Row(_)) { "row" } else { "line" }
    }

    /// `lines 3, 7 and 9`, cut short if there are many.
    pub fn list(places: impl IntoIterator<Item = Self>) -> String {
        let mut places = places.into_iter().peekable();
        let Some(first) = places.next() else { return String::new() };
        let plural = if places.peek().is_some() { "s" } else { "" };
        let numbers = [first].into_iter().chain(places).map(Self::number);
        format!("{}{plural} {}", first.noun(), crate::formula::wording::list(numbers))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if f.alternate() {
            f.write_str(if matches!(self, Self::Row(_)) { "in " } else { "on " })?;
        }
        write!(f, "{} {}", self.noun(), self.number())
    }
}

/// The place of each row of a table. The default counts rows from 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Numbering {
    counts_lines: bool,
    /// Only the rows at which the numbers jump, so that a clean file costs nothing.
    jumps: Vec<(usize, u64)>,
}

impl Numbering {
    /// Rows counted from `first`, as R counts from 1.
    pub fn rows_from(first: u64) -> Self {
        Self { counts_lines: false, jumps: vec![(0, first)] }
    }

    /// The lines of a file, to be given by [`Numbering::push`].
    pub fn lines() -> Self {
        Self { counts_lines: true, jumps: Vec::new() }
    }

    /// Records the number of a row that follows all those recorded so far.
    #[inline]
    pub fn push(&mut self, row: usize, number: u64) {
        let (start, first) = self.jumps.last().copied().unwrap_or_default();
        if first + (row - start) as u64 != number {
            self.jumps.push((row, number));
        }
    }

    /// The place of `row`.
    pub fn of(&self, row: usize) -> Place {
        let earlier = &self.jumps[..self.jumps.partition_point(|&(start, _)| start <= row)];
        let (start, first) = earlier.last().copied().unwrap_or_default();
        (if self.counts_lines { Place::Line } else { Place::Row })(first + (row - start) as u64)
    }

    /// The numbering of some of the rows.
    pub(crate) fn of_rows(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut numbering = Self { counts_lines: self.counts_lines, jumps: Vec::new() };
        rows.into_iter().enumerate().for_each(|(row, old)| numbering.push(row, self.of(old).number()));
        numbering
    }
}
