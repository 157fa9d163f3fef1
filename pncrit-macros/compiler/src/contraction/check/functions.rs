//! Sums within groups, sums over permutations, and derivatives.

use syn::Ident;

use super::Expr;
use super::indices::{Bound, Names, Resolver};
use crate::contraction::algebra::{Factor, Index};
use crate::contraction::symbols::Kind;
use crate::contraction::symmetry::{parity, permutations};
use crate::contraction::syntax::{Atom, Product, Subscript, Sum};

/// The most indices that one `P` or `S` permutes, and the most copies that those of a product make.
const MAX_PERMUTED: usize = 6;
const MAX_COPIES: usize = 720;

impl Resolver<'_, '_> {
    /// `sum(row in group, body)`, as the body times the matrix of membership.
    pub(super) fn within(
        &mut self,
        row: &Ident,
        group: &Ident,
        body: &Sum,
        mut names: Names,
    ) -> Option<Expr> {
        let groups = self.scope.row_indices.get(&group.to_string()).copied();
        let Some((groups, rows)) =
            groups.and_then(|size| Some((size, self.scope.symbols.grouped_rows(size)?)))
        else {
            self.error(
                group,
                format!("`{group}` is no group: declare it with `groups {group}: units of data;`"),
            );
            return None;
        };
        let outer = self.sized(names[&group.to_string()].id, groups, group);
        let inner = Index { id: self.fresh(Some(rows)), size: rows };
        names.insert(row.to_string(), Bound { id: inner.id, explicit: true });
        let body = self.sum(body, &names);
        if body
            .open_indices()
            .iter()
            .any(|index| *index != inner && self.scope.symbols.counts_rows(index.size))
        {
            self.error(
                row,
                format!(
                    "of rows and groups, only `{row}` can appear in this sum; multiply the others outside it"
                ),
            );
        }
        let member =
            Factor { tensor: self.scope.symbols.membership(groups, rows), indices: vec![outer, inner] };
        Some(Expr::Over(vec![inner], Box::new(Expr::Product(vec![Expr::Tensor(member), body]))))
    }

    /// A product under each `P(..)` and `S(..)` that it starts with.
    pub(super) fn permuted(&mut self, product: &Product, mut whole: Expr, names: &Names) -> Expr {
        let mut copies = 1;
        for (at, atom) in product.0.iter().enumerate().rev() {
            let Atom::Permute { name, hands } = atom else { continue };
            let leads =
                product.0[..at].iter().all(|atom| matches!(atom, Atom::Number(_) | Atom::Permute { .. }));
            let Some(indices) = self.permuted_indices(name, &hands.concat(), leads, names) else { continue };
            let hand: Vec<usize> =
                hands.iter().enumerate().flat_map(|(at, hand)| vec![at; hand.len()]).collect();
            let mut deals = permutations(&Vec::from_iter(0..indices.len()));
            deals
                .retain(|deal| (1..deal.len()).all(|at| hand[at - 1] != hand[at] || deal[at - 1] < deal[at]));
            deals.sort_unstable();
            copies *= deals.len();
            if copies > MAX_COPIES {
                self.error(name, format!("this makes more than {MAX_COPIES} copies of a term"));
                break;
            }
            let copy = |deal: &Vec<usize>| {
                let moved = |index: Index| {
                    indices.iter().position(|&other| other == index).map_or(index, |at| indices[deal[at]])
                };
                let sign = if name == "P" { parity(deal, |a, b| a < b) } else { 1 };
                Expr::Product(vec![Expr::Number(sign.into()), whole.rename(&moved)])
            };
            whole = Expr::Sum(deals.iter().map(copy).collect());
        }
        whole
    }

    fn permuted_indices(
        &mut self,
        name: &Ident,
        listed: &[Ident],
        leads: bool,
        names: &Names,
    ) -> Option<Vec<Index>> {
        let tensor = self.scope.tensors.get(&name.to_string());
        let distinct = (1..listed.len()).all(|at| !listed[..at].contains(&listed[at]));
        let ids: Option<Vec<usize>> = (listed.iter())
            .map(|index| names.get(&index.to_string()).filter(|bound| bound.explicit).map(|bound| bound.id))
            .collect();
        let size = ids.iter().flatten().find_map(|&id| self.sizes[id]);
        let problem = match (ids, size) {
            _ if tensor.is_some_and(|&tensor| self.scope.symbols[tensor].sizes.len() == listed.len()) => {
                format!(
                    "`{name}` is also a tensor: index it as `{name}[i, j]`, or rename it to permute indices"
                )
            }
            _ if !leads => {
                format!("`{name}(..)` acts on all that follows it, so it comes first in its product")
            }
            _ if !distinct || !(2..=MAX_PERMUTED).contains(&listed.len()) => {
                format!("list 2 to {MAX_PERMUTED} different indices")
            }
            (Some(ids), Some(size)) => {
                return Some(
                    ids.into_iter().zip(listed).map(|(id, index)| self.sized(id, size, index)).collect(),
                );
            }
            _ => format!(
                "`{name}(..)` permutes indices of the left-hand side, or of a `sum`, that its product has"
            ),
        };
        self.error(name, problem);
        None
    }

    /// `derivative(of, by[indices])`. Without indices, `by` takes the last ones of the left-hand side.
    pub(super) fn derivative(
        &mut self,
        of: Expr,
        by: &Ident,
        indices: &[Subscript],
        names: &Names,
    ) -> Option<Expr> {
        let (symbols, slots) = (&self.scope.symbols, &self.equation.slots);
        let mut implied = Vec::new();
        if let Some(&tensor) = self.scope.tensors.get(&by.to_string()) {
            if !matches!(
                symbols[tensor].kind,
                Kind::Input | Kind::Sparse(_) | Kind::Bound | Kind::Diagonal(_)
            ) || symbols.has_rows(tensor)
            {
                self.error(
                    by,
                    format!(
                        "`{by}` must be a declared tensor without rows, and no identity, inverse or operator"
                    ),
                );
                return None;
            }
            let last = &slots[slots.len().saturating_sub(symbols[tensor].sizes.len())..];
            implied.extend(last.iter().map(|slot| Subscript::Name(slot.index.clone())));
        }
        let indices = if indices.is_empty() { &implied } else { indices };
        self.indexed(by, indices, names, |by| Expr::Derivative(Box::new(of), by))
    }
}
