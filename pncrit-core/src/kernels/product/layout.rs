//! Reads the layouts of a product, such as `(i j k), k l -> (i j) l`, into tables of offsets.

use std::ops::Range;

use super::prepared::DEPTH;
use super::tile::Offsets;
use crate::kernels::{count, unordered};

/// The symmetric groups of a tensor in storage order. An index is its position among the sizes.
pub type Layout = Vec<Vec<usize>>;

/// The layouts of the left operand, the right operand and the result.
pub fn parse(text: &str) -> [Layout; 3] {
    let mut names: Vec<&str> = Vec::new();
    let mut tensors = text.split([',', '>']).map(|tensor| {
        let (mut layout, mut open) = (Layout::new(), false);
        for word in tensor.trim_end_matches('-').split_whitespace() {
            let name = word.trim_matches(['(', ')']);
            let index = names.iter().position(|&known| known == name).unwrap_or_else(|| {
                names.push(name);
                names.len() - 1
            });
            match layout.last_mut() {
                Some(group) if open => group.push(index),
                _ => layout.push(vec![index]),
            }
            open = (open || word.starts_with('(')) && !word.ends_with(')');
        }
        layout
    });
    [(); 3].map(|()| tensors.next().expect("the compiler writes three layouts"))
}

pub fn entries(layout: &Layout, sizes: &[usize]) -> usize {
    layout.iter().map(|group| count(sizes[group[0]], group.len())).product()
}

/// All canonical values of some groups of indices.
pub struct Tuples {
    pub groups: Layout,
    indices: Vec<usize>,
    /// `indices.len()` values for each tuple.
    values: Vec<u32>,
    pub len: usize,
}

impl Tuples {
    /// In lexicographic order, which is the order of storage.
    pub fn new(groups: Layout, sizes: &[usize]) -> Self {
        let (indices, len) = (groups.concat(), entries(&groups, sizes));
        let leads: Vec<bool> = groups.iter().flat_map(|group| (0..group.len()).map(|at| at == 0)).collect();
        let (mut values, mut tuple) = (Vec::with_capacity(len * indices.len()), vec![0_u32; indices.len()]);
        for _ in 0..len {
            values.extend(&tuple);
            for at in (0..tuple.len()).rev() {
                let end = if leads[at] { sizes[indices[at]] as u32 } else { tuple[at - 1] + 1 };
                tuple[at] = (tuple[at] + 1) % end;
                if tuple[at] != 0 {
                    break;
                }
            }
        }
        Self { groups, indices, values, len }
    }

    pub fn has(&self, index: usize) -> bool {
        self.indices.contains(&index)
    }

    /// The value of an index in one tuple, or zero if it is not one of these.
    pub fn value(&self, tuple: usize, index: usize) -> usize {
        self.indices
            .iter()
            .position(|&other| other == index)
            .map_or(0, |at| self.values[tuple * self.indices.len() + at] as usize)
    }

    /// Sorts each `run` of tuples by the value of an index, in steps of `coarseness`.
    pub fn sort_by(&mut self, index: usize, run: usize, coarseness: usize) {
        let (mut order, width): (Vec<usize>, _) = ((0..self.len).collect(), self.indices.len());
        order.sort_by_cached_key(|&tuple| (tuple / run, self.value(tuple, index) / coarseness));
        self.values =
            order.iter().flat_map(|&tuple| &self.values[tuple * width..][..width]).copied().collect();
    }

    /// How many tuples each canonical one stands for.
    pub fn multiplicities(&self) -> Vec<f64> {
        let of_group = |tuple: usize, group: &Vec<usize>| {
            let (mut orderings, mut run) = (1.0, 1.0);
            for at in 1..group.len() {
                run = if self.value(tuple, group[at]) == self.value(tuple, group[at - 1]) {
                    run + 1.0
                } else {
                    1.0
                };
                orderings = orderings * (at + 1) as f64 / run;
            }
            orderings
        };
        (0..self.len).map(|tuple| self.groups.iter().map(|group| of_group(tuple, group)).product()).collect()
    }

    /// For each tuple, its part of the offset in `layout` from the groups that `counts` accepts.
    /// Indices that are not in the tuples count as zero.
    pub fn offsets(&self, layout: &Layout, sizes: &[usize], counts: &dyn Fn(&[usize]) -> bool) -> Vec<u32> {
        let (mut offsets, mut values) = (vec![0; self.len], Vec::new());
        for (group, stride) in strided(layout, sizes)
            .filter(|(group, _)| counts(group) && group.iter().any(|&index| self.has(index)))
        {
            for (tuple, offset) in offsets.iter_mut().enumerate() {
                values.clear();
                values.extend(group.iter().map(|&index| self.value(tuple, index)));
                *offset += (stride * unordered(&mut values)) as u32;
            }
        }
        offsets
    }

    /// For each tuple, the values of those members of `group` that it has, descending.
    fn sorted(&self, group: &[usize]) -> (usize, Vec<u32>) {
        let own: Vec<usize> = group.iter().copied().filter(|&index| self.has(index)).collect();
        let mut values = Vec::with_capacity(self.len * own.len());
        for tuple in 0..self.len {
            values.extend(own.iter().map(|&index| self.value(tuple, index) as u32));
            values[tuple * own.len()..].sort_unstable_by(|a, b| b.cmp(a));
        }
        (own.len(), values)
    }
}

fn strided<'a>(layout: &'a Layout, sizes: &'a [usize]) -> impl Iterator<Item = (&'a Vec<usize>, usize)> {
    (0..layout.len()).map(|at| (&layout[at], entries(&layout[at + 1..].to_vec(), sizes)))
}

/// An operand as a matrix: the offset of its entry for each outer (free) and inner (summed) tuple.
/// They are made for `N` outer tuples at a time.
pub struct Addresses<const N: usize> {
    /// The outer offsets, tile by tile.
    pub outer: Vec<[u32; N]>,
    pub rows: usize,
    pub inner: Vec<u32>,
    /// The groups that have both kinds of index, whose offsets are no sum of two parts.
    splits: Vec<Split>,
    /// All the offsets, tile by tile, where they are few enough to keep.
    table: Vec<[u32; N]>,
}

struct Split {
    outer: (usize, Vec<u32>),
    inner: (usize, Vec<u32>),
    /// The stride times `count(value, rank)`, at `(rank - 1) * size + value`.
    steps: Vec<u32>,
    size: usize,
}

impl<const N: usize> Addresses<N> {
    pub fn new(layout: &Layout, sizes: &[usize], outer: &Tuples, inner: &Tuples) -> Self {
        let is_split = |group: &[usize]| {
            [outer, inner].iter().all(|tuples| group.iter().any(|&index| tuples.has(index)))
        };
        let split = |(group, stride): (&Vec<usize>, usize)| {
            let size = sizes[group[0]];
            let steps = (1..=group.len())
                .flat_map(|rank| (0..size).map(move |value| (stride * count(value, rank)) as u32));
            Split { outer: outer.sorted(group), inner: inner.sorted(group), steps: steps.collect(), size }
        };
        let starts = outer.offsets(layout, sizes, &|group| !is_split(group));
        Self {
            outer: (0..outer.len.div_ceil(N))
                .map(|tile| rows_of::<N>(tile, outer.len).map(|row| starts[row]))
                .collect(),
            rows: outer.len,
            inner: inner.offsets(layout, sizes, &|group| !is_split(group)),
            splits: strided(layout, sizes).filter(|(group, _)| is_split(group)).map(split).collect(),
            table: Vec::new(),
        }
    }

    pub fn is_separable(&self) -> bool {
        self.splits.is_empty()
    }

    /// Keeps the offsets of split groups, which are dear to compute, if they are few enough.
    pub fn tabulate(&mut self) {
        let (tiles, depth) = (self.outer.len(), self.inner.len());
        if !self.is_separable() && tiles * depth * N <= 1 << 21 {
            let mut table = vec![[0; N]; tiles * depth];
            table
                .chunks_exact_mut(depth.max(1))
                .enumerate()
                .for_each(|(tile, offsets)| self.compute(tile, 0, offsets));
            self.table = table;
        }
    }

    /// The offsets from a tile on, for some inner tuples. They must be kept.
    #[inline(always)]
    pub fn kept(&self, tile: usize, inner: Range<usize>) -> Offsets<'_, N> {
        if self.is_separable() {
            return Offsets::Separable { outer: &self.outer[tile..], inner: &self.inner[inner] };
        }
        let stride = self.inner.len();
        Offsets::Listed { offsets: &self.table[tile * stride + inner.start..], stride }
    }

    /// Calls `read` with the offsets of one tile, which are computed unless they are kept.
    #[inline]
    pub fn with_tile(&self, tile: usize, inner: Range<usize>, read: impl FnOnce(Offsets<'_, N>)) {
        let mut spare;
        read(if self.is_kept() {
            self.kept(tile, inner)
        } else {
            spare = [[0; N]; DEPTH];
            self.compute(tile, inner.start, &mut spare[..inner.len()]);
            Offsets::Listed { offsets: &spare, stride: 0 }
        });
    }

    /// Whether no offset is left to compute.
    pub fn is_kept(&self) -> bool {
        self.is_separable() || !self.table.is_empty()
    }

    /// The distance between the first two inner tuples.
    pub fn first_step(&self) -> usize {
        self.inner.get(1).map_or(0, |&offset| offset as usize)
    }

    /// The distance between inner tuples, if it is always the same.
    pub fn inner_stride(&self) -> Option<usize> {
        (self.is_separable() && has_stride(&self.inner, self.first_step())).then(|| self.first_step())
    }

    /// Whether the inner tuples lie a large power of two apart, and so compete for a few places in the cache.
    pub fn evicts_itself(&self, scalar_bytes: usize) -> bool {
        const WAYS: usize = 8;
        self.inner.len() > WAYS && (self.first_step() * scalar_bytes).is_multiple_of(1024)
    }

    /// The offset of each outer tuple.
    pub fn starts(&self) -> &[u32] {
        &self.outer.as_flattened()[..self.rows]
    }

    /// Whether each outer tuple lies `stride` past the one before.
    pub fn has_outer_stride(&self, stride: usize) -> bool {
        self.is_separable() && has_stride(self.starts(), stride)
    }

    /// Whether the outer tuples are neighbours in runs of `len`.
    pub fn has_runs(&self, len: usize) -> bool {
        self.is_separable() && self.starts().chunks(len).all(|run| has_stride(run, 1))
    }

    /// Whether the two read one tensor as the same matrix.
    pub fn is_same<const M: usize>(&self, other: &Addresses<M>) -> bool {
        self.is_separable()
            && other.is_separable()
            && self.starts() == other.starts()
            && self.inner == other.inner
    }

    #[inline(never)]
    fn compute(&self, tile: usize, first: usize, offsets: &mut [[u32; N]]) {
        let (rows, outer) = (rows_of(tile, self.rows), self.outer[tile]);
        for (offsets, inner) in offsets.iter_mut().zip(&self.inner[first..]) {
            offsets.iter_mut().zip(outer).for_each(|(offset, outer)| *offset = outer + inner);
        }
        for split in &self.splits {
            // Constant ranks let the merge unroll.
            match (split.outer.0, split.inner.0) {
                (1, 1) => split.add(1, 1, rows, first, offsets),
                (2, 1) => split.add(2, 1, rows, first, offsets),
                (1, 2) => split.add(1, 2, rows, first, offsets),
                (outer, inner) => split.add(outer, inner, rows, first, offsets),
            }
        }
    }
}

fn has_stride(offsets: &[u32], stride: usize) -> bool {
    offsets.array_windows().all(|&[before, offset]| offset as usize == before as usize + stride)
}

/// The rows of a tile. Those past the last repeat it, so that every offset can be read.
fn rows_of<const N: usize>(tile: usize, rows: usize) -> [usize; N] {
    std::array::from_fn(|at| (tile * N + at).min(rows - 1))
}

impl Split {
    /// Merges the two descending tuples: a value's rank drops by one for each value before it.
    #[inline(always)]
    fn add<const N: usize>(
        &self,
        outer_rank: usize,
        inner_rank: usize,
        rows: [usize; N],
        first: usize,
        offsets: &mut [[u32; N]],
    ) {
        let step = |before: usize, value: u32| {
            self.steps[(outer_rank + inner_rank - 1 - before) * self.size + value as usize]
        };
        for (lane, row) in rows.into_iter().enumerate() {
            let outer = &self.outer.1[row * outer_rank..][..outer_rank];
            for (offsets, inner) in
                offsets.iter_mut().zip(self.inner.1[first * inner_rank..].chunks_exact(inner_rank))
            {
                let mut offset = 0;
                for (at, &value) in outer.iter().enumerate() {
                    offset += step(at + inner.iter().filter(|&&other| other > value).count(), value);
                }
                for (at, &value) in inner.iter().enumerate() {
                    offset += step(at + outer.iter().filter(|&&other| other >= value).count(), value);
                }
                offsets[lane] += offset;
            }
        }
    }
}
