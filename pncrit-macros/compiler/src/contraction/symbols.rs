//! The sizes and tensors that a formula can name, and those that the stages add.

use std::ops;

use super::algebra::Rational;
use super::symmetry::{Block, Symmetry};

/// The most slots that a stored tensor has. Core has the same limit.
pub const MAX_ORDER: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SizeId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TensorId(pub usize);

#[derive(Clone, Debug)]
pub struct Size {
    pub name: String,
    pub kind: SizeKind,
    /// The names that the formula gives to indices of this size, each with whether it is only ever summed.
    pub letters: Vec<(String, bool)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SizeKind {
    Runtime {
        typical: Option<usize>,
    },
    Fixed(usize),
    /// A Rust constant. A macro cannot know its value, so it is planned like a run-time size.
    Constant,
    Sum(Vec<SizeId>),
    /// A count of rows, or of the groups of the rows `of`. To sum over such an index means to take
    /// the mean, unless a `Membership` ties it to a group.
    Rows {
        of: Option<SizeId>,
    },
}

#[derive(Clone, Debug)]
pub struct Tensor {
    pub name: String,
    pub docs: Vec<String>,
    /// The indices on the left-hand side of its definition.
    pub letters: Vec<String>,
    pub sizes: Vec<SizeId>,
    pub symmetry: Symmetry,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Input,
    /// An input that is a callback.
    Operator,
    /// An input that lists its entries. This is the tensor of their values, and after that come their
    /// positions in each slot.
    Sparse(TensorId),
    /// The values of a sparse tensor's entries.
    Values(TensorId),
    /// For each entry of a sparse tensor, a unit vector in one of its slots. Only the position is stored.
    Positions(TensorId),
    Identity,
    /// A matrix with this vector on its diagonal.
    Diagonal(TensorId),
    /// The inverse of a matrix, or the reciprocals of a vector.
    Inverse(TensorId),
    /// A vector of ones. It carries an index that no other factor of a term has.
    Ones,
    /// The vector that is 1 at this position and 0 elsewhere. It stands for a literal index.
    Unit(usize),
    /// A tensor with each entry raised to a power.
    Power(TensorId, Rational),
    /// The sum of this tensor's terms to a power, computed wherever an entry is read.
    Fused(Rational),
    /// The 0/1 matrix from a direct sum to its part with this position.
    Embedding(usize),
    /// The 0/1 matrix from groups to their rows. It is never stored.
    Membership,
    /// A tensor over rows, summed within each group. Its one term is that tensor.
    GroupSum,
    /// A named sub-expression. `inline` multiplies it out even where it would be computed first.
    Let {
        inline: bool,
    },
    /// A declared tensor that a binding defines.
    Bound,
    /// An output, or a sum that is computed before it is multiplied.
    Computed,
    /// A partial product that the planner made.
    Intermediate,
}

impl Kind {
    /// Whether the caller supplies its entries.
    pub fn is_given(self) -> bool {
        matches!(self, Self::Input | Self::Values(_) | Self::Positions(_))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    pub sizes: Vec<Size>,
    pub tensors: Vec<Tensor>,
}

impl Symbols {
    pub fn add(
        &mut self,
        name: impl Into<String>,
        sizes: Vec<SizeId>,
        symmetry: Symmetry,
        kind: Kind,
    ) -> TensorId {
        self.tensors.push(Tensor {
            name: name.into(),
            docs: Vec::new(),
            letters: Vec::new(),
            sizes,
            symmetry,
            kind,
        });
        TensorId(self.tensors.len() - 1)
    }

    pub fn add_size(&mut self, name: String, kind: SizeKind) -> SizeId {
        self.sizes.push(Size { name, kind, letters: Vec::new() });
        SizeId(self.sizes.len() - 1)
    }

    pub fn ones(&mut self, size: SizeId) -> TensorId {
        self.constant("ones", vec![size], Symmetry::default(), Kind::Ones)
    }

    pub fn delta(&mut self, size: SizeId) -> TensorId {
        self.constant("delta", vec![size; 2], Symmetry::full(2), Kind::Identity)
    }

    pub fn embedding(&mut self, whole: SizeId, position: usize, part: SizeId) -> TensorId {
        let name = format!("embed_{}", self[part].name);
        self.constant(&name, vec![whole, part], Symmetry::default(), Kind::Embedding(position))
    }

    pub fn unit(&mut self, size: SizeId, position: usize) -> TensorId {
        self.constant(&format!("unit{position}"), vec![size], Symmetry::default(), Kind::Unit(position))
    }

    pub fn power(&mut self, base: TensorId, exponent: Rational) -> TensorId {
        let Tensor { name, sizes, symmetry, .. } = self[base].clone();
        let name = if exponent == (-1).into() { format!("over_{name}") } else { format!("{name}_raised") };
        self.constant(&name.replace("r#", ""), sizes, symmetry, Kind::Power(base, exponent))
    }

    pub fn membership(&mut self, groups: SizeId, rows: SizeId) -> TensorId {
        self.constant("member", vec![groups, rows], Symmetry::default(), Kind::Membership)
    }

    fn constant(&mut self, name: &str, sizes: Vec<SizeId>, symmetry: Symmetry, kind: Kind) -> TensorId {
        let same = |tensor: &Tensor| tensor.kind == kind && tensor.sizes == sizes && tensor.name == name;
        match self.tensors.iter().position(same) {
            Some(known) => TensorId(known),
            None => self.add(name, sizes, symmetry, kind),
        }
    }

    /// The value of a size, if the formula states it.
    pub fn literal(&self, size: SizeId) -> Option<usize> {
        match &self[size].kind {
            SizeKind::Fixed(value) => Some(*value),
            SizeKind::Sum(parts) => parts.iter().map(|&part| self.literal(part)).sum(),
            _ => None,
        }
    }

    /// The entries of a tensor of literal sizes, in this layout.
    pub fn literal_entries(&self, tensor: TensorId, layout: &[Block<usize>]) -> usize {
        let tuples =
            |size: usize, rank: usize| (0..rank).fold(1, |count, step| count * (size + step) / (step + 1));
        let group =
            |slots: &[usize]| tuples(self.literal(self[tensor].sizes[slots[0]]).unwrap_or(0), slots.len());
        let entries = |block: &Block<usize>| match block {
            Block::Group(slots) => group(slots),
            Block::Exchange { pairs: [pair, _], symmetric: true } => tuples(group(pair), 2),
            Block::Exchange { pairs: [[a, b], _], .. } => tuples(group(&[*a]) * group(&[*b]), 2),
        };
        layout.iter().map(entries).product()
    }

    pub fn counts_rows(&self, size: SizeId) -> bool {
        matches!(self[size].kind, SizeKind::Rows { .. })
    }

    /// The rows whose groups this size counts.
    pub fn grouped_rows(&self, size: SizeId) -> Option<SizeId> {
        if let SizeKind::Rows { of } = self[size].kind { of } else { None }
    }

    /// The rows that the first slot of a tensor runs over.
    pub fn rows_of(&self, tensor: TensorId) -> Option<SizeId> {
        self[tensor].sizes.first().copied().filter(|&size| self.counts_rows(size))
    }

    /// The values and positions of a sparse tensor.
    pub fn parts(&self, sparse: TensorId) -> impl Iterator<Item = TensorId> + use<> {
        let Kind::Sparse(values) = self[sparse].kind else { return (0..0).map(TensorId) };
        let slots = self[sparse].sizes.len() - usize::from(self.has_rows(sparse));
        (values.0..values.0 + 1 + slots).map(TensorId)
    }

    pub fn is_positions(&self, tensor: TensorId) -> bool {
        matches!(self[tensor].kind, Kind::Positions(_))
    }

    pub fn has_rows(&self, tensor: TensorId) -> bool {
        self[tensor].sizes.iter().any(|&size| self.counts_rows(size))
    }

    pub fn size_ids(&self) -> impl Iterator<Item = SizeId> + use<> {
        (0..self.sizes.len()).map(SizeId)
    }

    pub fn tensor_ids(&self) -> impl Iterator<Item = TensorId> + use<> {
        (0..self.tensors.len()).map(TensorId)
    }

    /// The value of every size, where `free` gives those that the declarations leave open.
    pub fn size_values(&self, free: impl Fn(SizeId) -> f64) -> Vec<f64> {
        fn value(symbols: &Symbols, size: SizeId, free: &impl Fn(SizeId) -> f64) -> f64 {
            match &symbols[size].kind {
                SizeKind::Fixed(fixed) => *fixed as f64,
                SizeKind::Sum(parts) => parts.iter().map(|&part| value(symbols, part, free)).sum(),
                SizeKind::Runtime { .. } | SizeKind::Constant | SizeKind::Rows { .. } => free(size),
            }
        }
        self.size_ids().map(|size| value(self, size, &free)).collect()
    }
}

impl ops::Index<SizeId> for Symbols {
    type Output = Size;

    fn index(&self, id: SizeId) -> &Size {
        &self.sizes[id.0]
    }
}

impl ops::Index<TensorId> for Symbols {
    type Output = Tensor;

    fn index(&self, id: TensorId) -> &Tensor {
        &self.tensors[id.0]
    }
}

impl ops::IndexMut<TensorId> for Symbols {
    fn index_mut(&mut self, id: TensorId) -> &mut Tensor {
        &mut self.tensors[id.0]
    }
}
