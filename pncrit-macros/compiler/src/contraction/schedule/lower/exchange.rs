//! Steps that make or read a tensor whose two pairs of slots exchange.

use super::Lowering;
use super::kernels::Freedom;
use crate::contraction::algebra::canonical::canonical_term;
use crate::contraction::algebra::{Index, Monomial, Rational};
use crate::contraction::schedule::nest::{Nest, Shape};
use crate::contraction::schedule::{Access, Kernel, Statement, Step};
use crate::contraction::symmetry::{Block, Symmetry};

impl Lowering<'_> {
    /// Computes one triangle of `B[q,i,a] B[q,j,b]`, which is a symmetric matrix over pairs of indices.
    pub(super) fn try_square(&mut self, step: &mut Step, freedom: Freedom) -> bool {
        let ([left, right], result) = (&step.operands[..], &step.result) else { return false };
        let tensor = self.schedule[result.value].tensor;
        let is_plain = |access: &Access| self.schedule[access.value].layout.len() == access.indices.len();
        if !freedom.groups
            || left.value != right.value
            || result.indices.len() != 4
            || !is_plain(left)
            || !is_plain(result)
        {
            return false;
        }
        let [first, second] = [left, right].map(|access| self.schedule.stored_indices(access));
        let differing: Vec<usize> = (0..first.len()).filter(|&at| first[at] != second[at]).collect();
        let [at, next] = differing[..] else { return false };
        let pairs = [&first, &second].map(|indices| [indices[at], indices[next]]);
        let distinct = (1..first.len()).all(|at| !first[..at].contains(&first[at]));
        if next != at + 1
            || first.len() < 3
            || !distinct
            || !result.indices.iter().all(|index| pairs.as_flattened().contains(index))
        {
            return false;
        }
        let pairs = pairs.map(|pair| pair.map(|index| index.id));
        self.schedule.symbols[tensor].symmetry.exchange = Some(pairs);
        self.schedule.values[result.value.0].layout = vec![Block::Exchange { pairs, symmetric: false }];
        step.kernel = Kernel::Product;
        true
    }

    /// Contracts an exchange with vectors and matrices in one walk over its stored entries, each of which
    /// adds to several entries of the result. Walking the result would read it eight times, out of order.
    pub(super) fn try_scatter(&mut self, step: &mut Step, term: &Monomial) -> bool {
        let is_walked = |access: &Access| {
            matches!(self.schedule[access.value].layout[..], [Block::Exchange { .. }])
                && term.indices().len() == 4
                && term.indices().iter().all(|index| access.indices.contains(index))
        };
        let is_small = |access: &Access| access.indices.len() < 2 || self.is_matrix(access);
        let others: Vec<&Access> = step.operands.iter().filter(|access| !is_small(access)).collect();
        if !matches!(others[..], [only] if is_walked(only)) || !(1..=2).contains(&step.result.indices.len()) {
            return false;
        }
        let (sizes, indices) = (self.schedule.sizes(step.result.value).to_vec(), step.result.indices.clone());
        let spelling = |term: &Monomial| canonical_term(&self.schedule.symbols, &term.factors, 2);
        let symmetric = matches!(sizes[..], [a, b] if a == b)
            && spelling(term) == spelling(&term.rename(|index: Index| index.permuted(&[1, 0])));
        // A term adds to whichever of `sum` and `transposed` has the innermost index last. If the whole is
        // symmetric, one serves for both, and its symmetric part is the result.
        let [sum, transposed, nowhere] =
            [sizes.clone(), sizes, Vec::new()].map(|sizes| self.temporary(sizes));
        self.schedule.values[transposed.0].layout.reverse();
        let (tensor, result) = (self.schedule[sum].tensor, Access { value: sum, indices: indices.clone() });
        self.schedule.symbols[tensor].symmetry = Symmetry::full(if symmetric { 2 } else { 0 });
        let all = [&step.operands[..], std::slice::from_ref(&result)].concat();
        let scalar = Access { value: nowhere, indices: Vec::new() };
        let mut nest = Nest::new(&self.schedule, &scalar, &all, None, |access| self.is_matrix(access));
        if !nest.contiguous || nest.walk.len() > 1 {
            return false;
        }
        let (mut terms, mut targets) = (std::mem::take(&mut nest.terms), vec![sum]);
        for access in terms.iter_mut().flat_map(|(_, operands)| operands) {
            if self.is_symmetric_matrix(access) {
                *access = self.unpack(access, nest.innermost());
            } else if !nest.is_line(&self.schedule, access) && access.value == sum {
                (access.value, targets) = (transposed, vec![sum, transposed]);
            } else if !nest.is_line(&self.schedule, access) {
                *access = self.transpose(access);
            }
        }
        self.schedule.symbols[tensor].symmetry = Symmetry::default();
        targets.iter().for_each(|&value| self.push(Statement::Reserve { value, zeroed: true }));
        let (both_ways, kernel) =
            (targets.len() > 1, Kernel::Loops(Nest { terms, shape: Shape::Scatter(targets), ..nest }));
        self.push_sum(result.clone(), std::mem::take(&mut step.operands), kernel);
        if both_ways {
            let operands = vec![Access { value: transposed, indices: indices.clone() }];
            let kernel = Kernel::Loops(Nest::new(&self.schedule, &result, &operands, None, |_| false));
            self.push_sum(result, operands, kernel);
        }
        step.operands =
            vec![Access { value: if symmetric { self.symmetric_part(sum) } else { sum }, indices }];
        step.kernel = Kernel::Loops(Nest::new(&self.schedule, &step.result, &step.operands, None, |_| false));
        true
    }

    fn push_sum(&mut self, result: Access, operands: Vec<Access>, kernel: Kernel) {
        self.push(Statement::Step(Step {
            result,
            coefficient: Rational::ONE,
            mean: None,
            operands,
            overwrite: false,
            kernel,
        }));
    }
}
