//! Sources of rows: the tensors that a formula reads block by block.

use std::fmt;
use std::ops::Range;

use nalgebra::DMatrix;
use smallvec::SmallVec;

use super::block::{Filler, InOrder, RowBlock};
use super::checks::{Expected, Part};
use super::groups::Members;
use super::pass::{Blocks, Extent, split};
use super::sparse::check_size;
use super::{Precision, Real, Sparse, Symmetry, TensorError};
use crate::kernels::{BLOCK_STEP, Buffer, MAX_BLOCK, all_finite};

/// The widest value of a block should fit in the second-level cache.
const BLOCK_BYTES: f64 = 640_000.0;
/// The most rows in a block where two passes nest, and hold a value for each pair of rows.
const CROSSED_BLOCK: usize = 176;

type Fill<'a, T> = dyn Fn(RowBlock<'_, '_, T>) + Sync + 'a;

/// The tensors that a formula declares over one set of rows, in their order of declaration.
///
/// They lie in memory, or a callback makes them one block at a time. Each row of a symmetric tensor
/// has its packed entries, and those that antisymmetry makes zero are ignored.
#[derive(Clone)]
pub struct Rows<'a, T: Real = f64> {
    len: usize,
    /// For each tensor, the sizes of the slots after the row's.
    sizes: SmallVec<SmallVec<usize, 4>, 10>,
    /// The last tensors. Any before them are the callback's.
    stored: Vec<Held<'a, T>>,
    fill: Option<&'a Fill<'a, T>>,
    precision: Precision,
    /// If these are groups, where each ends among their members.
    ends: Option<&'a [usize]>,
}

/// A callback that gets its tensors by name, with their sizes. The module that a formula generates for a
/// set of rows makes one.
pub struct Generated<'a, T: Real = f64> {
    shape: Rows<'static, T>,
    fill: Box<Fill<'a, T>>,
}

impl<'a, T: Real> Generated<'a, T> {
    #[doc(hidden)]
    pub fn new(
        len: usize,
        sizes: &[&[usize]],
        fill: impl Fn(Range<usize>, &mut InOrder<'_, '_, T>) + Sync + 'a,
    ) -> Self {
        let fill = move |block: RowBlock<'_, '_, T>| fill(block.rows.clone(), &mut InOrder::new(block));
        Self { shape: Rows::generated(len, sizes, &|_| {}), fill: Box::new(fill) }
    }

    /// What a formula takes.
    pub fn rows(&self) -> Rows<'_, T> {
        Rows { sizes: self.shape.sizes.clone(), fill: Some(&*self.fill), ..Rows::new(self.shape.len) }
    }
}

/// A tensor over rows that lies in memory.
#[derive(Clone, Copy)]
enum Held<'a, T> {
    Dense(Stored<'a, T>),
    /// The values or some positions of a sparse tensor, and where each row starts among them.
    Ragged {
        entries: &'a [T],
        starts: &'a [usize],
    },
}

impl<T: Real> Held<'_, T> {
    fn read(self, len: usize, rows: Range<usize>, block: &mut [T], stride: usize) {
        match self {
            Self::Dense(stored) => stored.read(len, rows, block, stride),
            Self::Ragged { entries, starts } => {
                block.fill(T::zero());
                for (at, row) in rows.enumerate() {
                    let places = block.iter_mut().skip(at).step_by(stride);
                    places.zip(&entries[starts[row]..starts[row + 1]]).for_each(|(to, from)| *to = *from);
                }
            }
        }
    }
}

/// Entries in memory, for a known number of rows.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a, T> {
    pub entries: &'a [T],
    pub row_major: bool,
}

impl<T: Real> Stored<'_, T> {
    /// Copies `rows` out of `len` to the start of each line of `block`.
    pub fn read(self, len: usize, rows: Range<usize>, block: &mut [T], stride: usize) {
        let width = self.entries.len() / len;
        for (column, line) in block.chunks_mut(stride).take(width).enumerate() {
            let line = &mut line[..rows.len()];
            if self.row_major {
                let entries = self.entries[rows.start * width + column..].iter().step_by(width);
                line.iter_mut().zip(entries).for_each(|(to, from)| *to = *from);
            } else {
                line.copy_from_slice(&self.entries[column * len..][rows.clone()]);
            }
        }
    }
}

impl<'a, T: Real> Rows<'a, T> {
    /// `len` rows, whose tensors are yet to be added.
    pub fn new(len: usize) -> Self {
        Self {
            len,
            sizes: SmallVec::new(),
            stored: Vec::new(),
            fill: None,
            precision: Precision::Full,
            ends: None,
        }
    }

    /// Groups of consecutive rows, for a `groups` statement. Group `g` has the rows from `ends[g - 1]` up
    /// to `ends[g]`, so the last end is the number of rows. Tensors over the groups are added as for rows.
    pub fn groups(ends: &'a [usize]) -> Self {
        Self { ends: Some(ends), ..Self::new(ends.len()) }
    }

    /// `len` rows that `fill` makes on demand, with these sizes after the row slot for each tensor.
    /// It may be called for a block more than once, and from several threads.
    pub fn generated(len: usize, sizes: &[&[usize]], fill: &'a Fill<'a, T>) -> Self {
        Self { sizes: sizes.iter().map(|&sizes| sizes.into()).collect(), fill: Some(fill), ..Self::new(len) }
    }

    /// Adds a tensor with one number for each row.
    #[must_use]
    pub fn scalars(self, entries: &'a [T]) -> Self {
        self.column_major(&[], entries)
    }

    /// Adds a tensor with a vector for each row: the rows of the matrix.
    #[must_use]
    pub fn matrix(self, matrix: &'a DMatrix<T>) -> Self {
        self.column_major(&[matrix.ncols()], matrix.as_slice())
    }

    /// Adds a tensor that is stored row after row, with these sizes after the row slot.
    #[must_use]
    pub fn row_major(mut self, sizes: &[usize], entries: &'a [T]) -> Self {
        self.sizes.push(sizes.into());
        self.stored.push(Held::Dense(Stored { entries, row_major: true }));
        self
    }

    /// Adds a tensor that is stored entry after entry, each for all the rows.
    #[must_use]
    pub fn column_major(mut self, sizes: &[usize], entries: &'a [T]) -> Self {
        self.sizes.push(sizes.into());
        self.stored.push(Held::Dense(Stored { entries, row_major: false }));
        self
    }

    /// Adds a tensor that is declared `sparse`, whose first slot is the row's. Every row costs as much memory
    /// in a block as the longest.
    #[must_use]
    pub fn sparse(mut self, tensor: &'a Sparse<T>) -> Self {
        let starts = tensor.starts();
        let longest = starts.array_windows().map(|[start, end]| end - start).max().unwrap_or(0);
        self.sizes.push([longest].into());
        self.stored.push(Held::Ragged { entries: tensor.part(0), starts });
        for (slot, &size) in tensor.sizes().iter().enumerate().skip(1) {
            self.sizes.push([longest, size].into());
            self.stored.push(Held::Ragged { entries: tensor.part(slot + 1), starts });
        }
        self
    }

    /// Sets the arithmetic of the third moments over these rows.
    #[must_use]
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    #[doc(hidden)]
    pub fn size(&self, tensor: usize, slot: usize) -> usize {
        self.sizes.get(tensor).and_then(|sizes| sizes.get(slot)).copied().unwrap_or(0)
    }

    #[doc(hidden)]
    pub fn source<const N: usize>(
        &'a self,
        name: &'static str,
        declared: [Expected<'_>; N],
    ) -> Result<Source<'a, T, N>, TensorError> {
        let mut widths = [0; N];
        self.check(name, &declared, &mut widths)?;
        Ok(Source {
            name,
            rows: self,
            names: declared.map(|tensor| tensor.name),
            symmetries: declared.map(|tensor| tensor.symmetry),
            parts: declared.map(|tensor| tensor.part),
            widths,
        })
    }

    fn stored(&self, tensor: usize) -> Option<Held<'a, T>> {
        (tensor + self.stored.len()).checked_sub(self.sizes.len()).map(|at| self.stored[at])
    }

    fn check(
        &self,
        rows: &'static str,
        declared: &[Expected<'_>],
        widths: &mut [usize],
    ) -> Result<(), TensorError> {
        let refuse = |problem: String| Err(TensorError::Rows { rows, problem });
        if self.sizes.len() != declared.len() {
            let names: Vec<&str> = declared.iter().map(|tensor| tensor.name).collect();
            return refuse(format!(
                "supplies {} tensors, but the formula declares {}",
                self.sizes.len(),
                names.join(", ")
            ));
        }
        if self.len == 0 {
            return refuse("has no rows to take a mean over".to_owned());
        }
        for (at, ((sizes, declared), width)) in self.sizes.iter().zip(declared).zip(widths).enumerate() {
            if !sizes.iter().eq(declared.sizes) {
                return Err(declared.other_sizes(sizes));
            }
            *width = declared
                .symmetry
                .entries(&sizes[..if declared.part == Part::Dense { sizes.len() } else { 1 }])?;
            if declared.part == Part::Positions {
                check_size::<T>(sizes[1])?;
            }
            let (name, len, is_dense) = (declared.name, self.len, declared.part == Part::Dense);
            match self.stored(at) {
                Some(Held::Dense(Stored { entries, .. }))
                    if is_dense && Some(entries.len()) != width.checked_mul(len) =>
                {
                    return refuse(format!(
                        "has {len} rows of {width} for {name}, but {} entries were given",
                        entries.len()
                    ));
                }
                Some(Held::Ragged { starts, .. }) if starts.len() - 1 != len => {
                    return refuse(format!("has {len} rows, but {name} has {}", starts.len() - 1));
                }
                Some(held) if is_dense != matches!(held, Held::Dense(_)) => {
                    return refuse(format!(
                        "must supply {name} as {}",
                        if is_dense { "dense" } else { "sparse" }
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl<T: Real> fmt::Debug for Rows<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Rows").field("len", &self.len).finish_non_exhaustive()
    }
}

/// Rows that have been checked against a formula's declarations.
pub struct Source<'a, T: Real, const N: usize> {
    name: &'static str,
    rows: &'a Rows<'a, T>,
    names: [&'static str; N],
    symmetries: [Symmetry; N],
    parts: [Part; N],
    /// The entries of each tensor in one row.
    widths: [usize; N],
}

/// A block of each tensor, and a one for each row.
type Block<'b, T, const N: usize> = ([&'b [T]; N], &'b [T]);

#[allow(clippy::len_without_is_empty)]
impl<T: Real, const N: usize> Source<'_, T, N> {
    /// The number of rows, which is never zero.
    pub fn len(&self) -> usize {
        self.rows.len
    }

    /// The weight of one row in a mean.
    pub fn share(&self) -> T {
        T::of(1.0 / self.rows.len as f64)
    }

    /// The arithmetic of third moments.
    pub fn precision(&self) -> Precision {
        self.rows.precision
    }

    /// The rows in a block, for values of up to `width` entries a row. The blocks are nearly equal.
    pub fn block_len(&self, width: f64, crossed: bool) -> usize {
        let fitting =
            (BLOCK_BYTES / size_of::<T>() as f64 / width.max(1.0)) as usize / BLOCK_STEP * BLOCK_STEP;
        let most = fitting.clamp(3 * BLOCK_STEP, if crossed { CROSSED_BLOCK } else { MAX_BLOCK });
        self.len().div_ceil(self.len().div_ceil(most)).next_multiple_of(BLOCK_STEP)
    }

    /// The ranges of the blocks.
    pub fn blocks(&self, block: usize) -> Blocks {
        Blocks::new(0..self.len(), block)
    }

    /// The same, for a pass that may run on several threads.
    pub fn extent(&self, block: usize) -> Extent<'_> {
        Extent { len: self.len(), block, ends: self.rows.ends.unwrap_or_default() }
    }

    /// Refuses groups that do not divide the rows `of`, whose number is `len` if the formula reads them.
    pub fn check_groups(&self, of: &str, len: Option<usize>) -> Result<(), TensorError> {
        let refuse = |problem: String| Err(TensorError::Rows { rows: self.name, problem });
        let Some(ends @ &[.., last]) = self.rows.ends else {
            return refuse(format!("groups the rows of {of}, so it must come from `Rows::groups`"));
        };
        if let Some(at) = ends.array_windows().position(|[end, next]| next < end) {
            return refuse(format!(
                "has group {} end at row {}, before its start at {}",
                at + 1,
                ends[at + 1],
                ends[at]
            ));
        }
        match len {
            Some(len) if len != last => refuse(format!("ends at row {last}, but {of} has {len} rows")),
            _ => Ok(()),
        }
    }

    /// The rows of a block of groups that have been checked.
    pub fn members(&self, groups: &Range<usize>) -> Members<'_> {
        Members::new(self.rows.ends.unwrap_or_default(), groups)
    }

    fn check_positions(
        &self,
        tensor: usize,
        block: &[T],
        rows: &Range<usize>,
        stride: usize,
    ) -> Result<(), TensorError> {
        let size = self.rows.sizes[tensor][1];
        let Some(at) = block.iter().position(|&at| !(0.0..size as f64).contains(&at.widen())) else {
            return Ok(());
        };
        let name = (0..tensor)
            .rfind(|&part| self.parts[part] == Part::Values)
            .map_or("", |values| self.names[values]);
        let problem = format!(
            "has the index {} in row {} of {name}, whose slot has size {size}",
            block[at],
            rows.start + at % stride
        );
        Err(TensorError::Rows { rows: self.name, problem })
    }

    /// Reads a block. Past its last row all is zero, so no later step needs to know where that is.
    pub fn read<'b>(
        &self,
        rows: &Range<usize>,
        stride: usize,
        buffer: &'b mut Buffer<T>,
        filler: &mut Filler<T>,
    ) -> Result<Block<'b, T, N>, TensorError> {
        let lens = self.widths.map(|width| width * stride);
        let (ones, entries) = buffer.unset(stride + lens.iter().sum::<usize>()).split_at_mut(stride);
        ones.fill(T::one());
        let mut tensors = split(entries, lens);
        if let Some(fill) = self.rows.fill {
            fill(RowBlock { rows: rows.clone(), stride, tensors: &mut tensors, filler });
        }
        ones[rows.len()..].fill(T::zero());
        for (at, (block, name)) in tensors.iter_mut().zip(self.names).enumerate() {
            self.rows
                .stored(at)
                .into_iter()
                .for_each(|stored| stored.read(self.len(), rows.clone(), block, stride));
            if self.symmetries[at].has_signs() {
                let layout = self.symmetries[at].layout(&self.rows.sizes[at])?;
                layout.for_each_zero(|run| block[run.start * stride..run.end * stride].fill(T::zero()));
            }
            seal(name, block, rows, stride)?;
            if self.parts[at] == Part::Positions {
                self.check_positions(at, block, rows, stride)?;
            }
        }
        Ok((tensors.map(|block| &*block), ones))
    }
}

/// Zeroes the ends of the lines, and refuses an entry that is not finite.
fn seal<T: Real>(
    tensor: &'static str,
    block: &mut [T],
    rows: &Range<usize>,
    stride: usize,
) -> Result<(), TensorError> {
    if rows.len() < stride {
        block.chunks_exact_mut(stride).for_each(|line| line[rows.len()..].fill(T::zero()));
    }
    if all_finite(block) {
        return Ok(());
    }
    let at = (0..block.len()).filter(|&at| !block[at].is_finite()).min_by_key(|at| at % stride).unwrap_or(0);
    let column = (block.len() > stride).then_some(at / stride);
    Err(TensorError::NonFinite {
        tensor,
        index: [rows.start + at % stride].into_iter().chain(column).collect(),
        value: block[at].widen(),
    })
}
