//! A formula as plain data, which both the macro's text and the naive loops are made from.

use std::collections::BTreeSet;

/// Sizes `p` and `q` are known at run time, `d` is fixed, `z` is `p + d`, `n` and `m` count rows, and `g`
/// counts groups of `n`.
pub const FIXED_SIZE: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Structure {
    General,
    /// Symmetric (1) or antisymmetric (−1) in each of these groups of slots.
    Groups(Vec<(Vec<usize>, i64)>),
    /// Slots (0, 1) exchange with (2, 3). Unless the sign is 0, each pair is a group too.
    Exchange(i64),
    /// Multiplied by the sign when the slots of these cycles move on by one.
    Cycles(Vec<Vec<usize>>, i64),
    Diagonal,
    Identity,
    /// The inverse of the tensor at this position.
    Inverse(usize),
    /// Without symmetry, and passed as a callback.
    Operator,
    /// Which group each row is in.
    Member,
    /// A `let`: a sum to the power of a fraction.
    Power(Equation, (i64, i64)),
    /// Defined by a binding, block by block.
    Bound(Vec<Equation>),
}

/// The letters of the sizes, and the structure. Tensor `k` is called `Xk`.
pub type Declaration = (String, Structure);

/// A fraction, and for each factor a tensor and its indices. A digit is a literal index.
pub type Term = ((i64, i64), Vec<(usize, String)>);

/// The indices of a left-hand side, and the terms.
pub type Equation = (String, Vec<Term>);

#[derive(Clone, Debug)]
pub struct Case {
    pub tensors: Vec<Declaration>,
    /// The tensors that are declared and passed as sparse.
    pub sparse: Vec<usize>,
    pub output: Equation,
    /// The sign under a swap of the output's first two slots, which `P` or `S` brings about. 0 for neither.
    pub swap: i64,
    /// Whether the result is the output's derivative by the first tensor, in the direction of the last.
    pub differentiated: bool,
}

impl Case {
    /// The distinct indices of a term, each with its size.
    pub fn indices(&self, (_, factors): &Term) -> BTreeSet<(char, char)> {
        let slots =
            factors.iter().flat_map(|(tensor, indices)| indices.chars().zip(self.tensors[*tensor].0.chars()));
        slots.filter(|(index, _)| index.is_alphabetic()).collect()
    }

    /// The indices of a left-hand side in order, each with its size.
    pub fn free(&self, (left, terms): &Equation) -> Vec<(char, char)> {
        let all: Vec<(char, char)> = terms.iter().flat_map(|term| self.indices(term)).collect();
        left.chars()
            .map(|letter| *all.iter().find(|(index, _)| *index == letter).expect("a term has it"))
            .collect()
    }

    /// The row indices that a term sums within groups.
    pub fn members(&self, (_, factors): &Term) -> Vec<char> {
        let members = factors.iter().filter(|(tensor, _)| self.tensors[*tensor].1 == Structure::Member);
        members.filter_map(|(_, indices)| indices.chars().last()).collect()
    }
}

pub fn counts_rows(size: char) -> bool {
    "nmg".contains(size)
}
