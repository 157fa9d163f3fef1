//! The sizes and tensors that a formula can name, and those that the stages add.

use std::ops;

use super::symmetry::Symmetry;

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
    pub sizes: Vec<SizeId>,
    pub symmetry: Symmetry,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Input,
    /// An input that is a callback.
    Operator,
    Identity,
    /// A matrix with this vector on its diagonal.
    Diagonal(TensorId),
    /// The inverse of a matrix, or the reciprocals of a vector.
    Inverse(TensorId),
    /// A vector of ones. It carries an index that no other factor of a term has.
    Ones,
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
        self.tensors.push(Tensor { name: name.into(), docs: Vec::new(), sizes, symmetry, kind });
        TensorId(self.tensors.len() - 1)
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
