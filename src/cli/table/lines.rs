//! The file's line number for each row, so that a message can point at the place.

/// Stores only the rows at which the numbering jumps, so a clean file costs nothing.
#[derive(Debug, Default)]
pub struct Lines {
    jumps: Vec<(usize, u64)>,
}

impl Lines {
    /// Records the line of the next row.
    #[inline]
    pub(super) fn push(&mut self, row: usize, line: u64) {
        if self.jumps.last().is_none_or(|&(start, first)| first + (row - start) as u64 != line) {
            self.jumps.push((row, line));
        }
    }

    /// The line, counted from 1, on which `row` starts.
    pub fn of(&self, row: usize) -> u64 {
        let earlier = &self.jumps[..self.jumps.partition_point(|&(start, _)| start <= row)];
        earlier.last().map_or(0, |&(start, first)| first + (row - start) as u64)
    }

    /// The numbering of some of the rows.
    pub fn of_rows(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut lines = Self::default();
        rows.into_iter().enumerate().for_each(|(row, old_row)| lines.push(row, self.of(old_row)));
        lines
    }
}
