//! A formula as plain data, which both the macro's text and the naive loops are made from.

/// Sizes `p` and `q` are known at run time, `d` is fixed, and `n` and `m` count rows.
pub const FIXED_SIZE: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Structure {
    General,
    /// Symmetric in each of these groups of slots.
    Groups(Vec<Vec<usize>>),
    /// Slots (0, 1) exchange with (2, 3), and the pairs may be symmetric too.
    Exchange(bool),
    Diagonal,
    Identity,
    /// The inverse of the tensor at this position.
    Inverse(usize),
}

/// The letters of the sizes, and the structure. Tensor `k` is called `Xk`.
pub type Declaration = (String, Structure);

/// A fraction, and for each factor a tensor and its indices.
pub type Term = ((i64, i64), Vec<(usize, String)>);

#[derive(Clone, Debug)]
pub struct Case {
    pub tensors: Vec<Declaration>,
    pub output: String,
    pub terms: Vec<Term>,
}

impl Case {
    /// The distinct indices of a term, each with its size.
    pub fn indices(&self, (_, factors): &Term) -> Vec<(char, char)> {
        let slots =
            factors.iter().flat_map(|(tensor, indices)| indices.chars().zip(self.tensors[*tensor].0.chars()));
        slots.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}

pub fn counts_rows(size: char) -> bool {
    "nm".contains(size)
}
