//! Decides where each index is summed, and what size it runs over.
//!
//! An index of the left-hand side, of a `sum` or of a `mean` is the same one throughout its scope.
//! Any other is summed by the innermost product that has it twice.

use std::collections::BTreeMap;

use syn::Ident;

use super::{Expr, Scope};
use crate::contraction::algebra::{Factor, Index};
use crate::contraction::symbols::{Kind, SizeId, SizeKind};
use crate::contraction::syntax::{Atom, Equation, Product, Subscript, Sum};

#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub id: usize,
    /// Named by the left-hand side, a `sum` or a `mean`.
    pub explicit: bool,
}

pub(super) type Names = BTreeMap<String, Bound>;

pub struct Resolver<'s, 'e> {
    pub(super) scope: &'s mut Scope<'e>,
    pub(super) equation: &'s Equation,
    /// By index id, once a slot has shown it.
    pub(super) sizes: Vec<Option<SizeId>>,
    failed: bool,
}

impl<'s, 'e> Resolver<'s, 'e> {
    /// The right-hand side, and the sizes of those slots for which they could be found.
    pub(super) fn equation(
        scope: &'s mut Scope<'e>,
        equation: &'s Equation,
        sizes: Vec<Option<SizeId>>,
    ) -> (Expr, Vec<SizeId>) {
        let mut resolver = Self { scope, equation, sizes, failed: false };
        let mut names = Names::new();
        for (id, slot) in equation.slots.iter().enumerate() {
            names.entry(slot.index.to_string()).or_insert(Bound { id, explicit: true });
        }
        let mut body = resolver.sum(&equation.body, &names);
        let open = body.open_indices();
        let mut has_indices = false;
        body.visit(&mut |expr| {
            has_indices |= matches!(expr, Expr::Tensor(factor) if !factor.indices.is_empty())
        });
        for (id, slot) in equation.slots.iter().enumerate() {
            let first = names[&slot.index.to_string()].id;
            let size = resolver.sizes[first];
            let constant = size
                .is_some_and(|size| !has_indices || resolver.scope.symbols[size].kind == SizeKind::Fixed(1));
            if !constant && !open.iter().any(|index| index.id == first) {
                if !resolver.failed {
                    resolver.error(
                        &slot.index,
                        format!("`{}` does not appear on the right-hand side", slot.index),
                    );
                }
            } else if let Some(size) = size.filter(|_| first != id) {
                // A repeated index on the left fills a diagonal.
                let indices = vec![Index { id: first, size }, resolver.sized(id, size, &slot.index)];
                let tensor = resolver.scope.symbols.delta(size);
                body = Expr::Product(vec![body, Expr::Tensor(Factor { tensor, indices })]);
            }
        }
        (body, resolver.sizes[..equation.slots.len()].iter().map_while(|size| *size).collect())
    }

    pub(super) fn error(&mut self, at: &Ident, message: String) {
        self.failed = true;
        self.scope.error(at.span(), message);
    }

    pub(super) fn fresh(&mut self, size: Option<SizeId>) -> usize {
        self.sizes.push(size);
        self.sizes.len() - 1
    }

    pub(super) fn sized(&mut self, id: usize, size: SizeId, name: &Ident) -> Index {
        let known = *self.sizes[id].get_or_insert(size);
        let (letters, letter) = (
            &mut self.scope.symbols.sizes[size.0].letters,
            (name.to_string(), id >= self.equation.slots.len()),
        );
        letters.extend((!letters.contains(&letter)).then_some(letter));
        if known != size {
            let (here, elsewhere) = (&self.scope.symbols[size].name, &self.scope.symbols[known].name);
            self.error(name, format!("`{name}` runs over `{here}` here, but over `{elsewhere}` elsewhere"));
        }
        Index { id, size }
    }

    fn over(&self, ids: &[usize], body: Expr) -> Expr {
        let indices: Vec<Index> =
            ids.iter().filter_map(|&id| Some(Index { id, size: self.sizes[id]? })).collect();
        if indices.is_empty() { body } else { Expr::Over(indices, Box::new(body)) }
    }

    pub(super) fn sum(&mut self, sum: &Sum, names: &Names) -> Expr {
        Expr::Sum(sum.0.iter().map(|product| self.product(product, names)).collect())
    }

    fn product(&mut self, product: &Product, outer: &Names) -> Expr {
        let mut names = outer.clone();
        let (mut summed, mut implicit) = (Vec::new(), Vec::new());
        for (name, uses) in uses(product) {
            match outer.get(&name) {
                Some(Bound { explicit: true, .. }) => continue,
                Some(_) if uses.len() == 1 => continue,
                Some(_) => self.error(uses[0], format!(
                    "`{name}` could be summed inside this bracket or outside it: rename one, or write `sum({name}, ...)` around both"
                )),
                None => implicit.push((self.sizes.len(), uses)),
            }
            let id = self.fresh(None);
            summed.push(id);
            names.insert(name, Bound { id, explicit: false });
        }
        let factors = product.0.iter().map(|atom| self.atom(atom, &names)).collect();
        for (id, uses) in implicit {
            let name = uses[0];
            if !self.refuse_rows(id, name) && uses.len() == 1 && self.sizes[id].is_some() {
                let remedy = format!("put it on the left-hand side, or write `sum({name}, ...)`");
                self.error(name, format!("`{name}` appears once in this product: {remedy}"));
            }
        }
        let whole = self.over(&summed, Expr::Product(factors));
        self.permuted(product, whole, outer)
    }

    /// Rows are never summed, only averaged. Returns whether this summed index runs over them.
    fn refuse_rows(&mut self, id: usize, name: &Ident) -> bool {
        let is_row = self.sizes[id].is_some_and(|size| self.scope.symbols.counts_rows(size));
        if is_row {
            self.error(name, format!("`{name}` runs over rows, so it belongs inside `mean({name}, ...)`"));
        }
        is_row
    }

    fn atom(&mut self, atom: &Atom, names: &Names) -> Expr {
        // A bracket sees an implicit index of its surroundings only if it leaves that index open.
        let visible = |open: Vec<&Ident>| {
            let mut visible = names.clone();
            visible.retain(|name, bound| bound.explicit || open.iter().any(|index| *index == name));
            visible
        };
        match atom {
            Atom::Number(number) => Expr::Number(*number),
            Atom::Tensor { name, indices } => {
                self.indexed(name, indices, names, Expr::Tensor).unwrap_or(Expr::Sum(vec![]))
            }
            Atom::Power(base, exponent) => {
                Expr::Power(Box::new(self.atom(base, &visible(open(atom)))), *exponent)
            }
            // `product` applies it to the other factors.
            Atom::Permute { .. } => Expr::Number(1.into()),
            Atom::Derivative { of, by, indices } => {
                let body = self.sum(of, &visible(left_open(of, &[])));
                self.derivative(body, by, indices, names).unwrap_or(Expr::Sum(vec![]))
            }
            Atom::Bracket(sum) => self.sum(sum, &visible(open(atom))),
            Atom::Within { row, group, body } => {
                self.within(row, group, body, visible(open(atom))).unwrap_or(Expr::Sum(vec![]))
            }
            Atom::Reduction { mean, indices, body } => {
                let mut names = visible(open(atom));
                let mut ids = Vec::new();
                for index in indices {
                    let rows = self.scope.row_indices.get(&index.to_string()).copied().filter(|_| *mean);
                    if *mean && rows.is_none() {
                        self.error(
                            index,
                            format!("`mean` takes a row index: declare one with `rows {index}: n;`"),
                        );
                    }
                    let id = self.fresh(rows);
                    ids.push(id);
                    names.insert(index.to_string(), Bound { id, explicit: true });
                }
                let body = self.sum(body, &names);
                let used = body.open_indices();
                for (index, id) in indices.iter().zip(&ids) {
                    if !mean {
                        self.refuse_rows(*id, index);
                    }
                    if !self.failed && !used.iter().any(|used| used.id == *id) {
                        self.error(index, format!("`{index}` does not appear in what follows"));
                    }
                }
                self.over(&ids, body)
            }
        }
    }

    /// What `wrap` makes of a tensor with these indices. A literal one is summed against a unit vector.
    pub(super) fn indexed(
        &mut self,
        name: &Ident,
        indices: &[Subscript],
        names: &Names,
        wrap: impl FnOnce(Factor) -> Expr,
    ) -> Option<Expr> {
        let known = self.scope.tensors.get(&name.to_string()).copied();
        if *name == self.equation.name && known.is_none_or(|id| self.scope.symbols[id].kind == Kind::Computed)
        {
            self.error(
                name,
                format!(
                    "`{name}` appears on its own right-hand side; declare the old value under another name"
                ),
            );
            return None;
        }
        let Some(tensor) = known else {
            self.error(name, format!("no tensor `{name}` is declared, and no `let` above defines it"));
            return None;
        };
        if self.scope.symbols[tensor].kind == Kind::Intermediate {
            // Its own definition had a mistake, which has been reported.
            self.failed = true;
            return None;
        }
        let sizes = self.scope.symbols[tensor].sizes.clone();
        if sizes.len() != indices.len() {
            self.error(name, format!("`{name}` has {} slots, not {}", sizes.len(), indices.len()));
            return None;
        }
        let (mut summed, mut factors) = (Vec::new(), Vec::new());
        let resolve = |(index, size): (&Subscript, SizeId)| match index {
            Subscript::Name(index) => self.sized(names[&index.to_string()].id, size, index),
            &Subscript::Literal(position, span) => {
                match self.scope.symbols[size].kind {
                    SizeKind::Rows { .. } => self.scope.error(span, "a number cannot pick a row"),
                    SizeKind::Fixed(len) if position >= len => {
                        self.scope.error(span, format!("indices count from 0, and this slot has size {len}"));
                    }
                    _ => {}
                }
                let index = Index { id: self.fresh(Some(size)), size };
                summed.push(index.id);
                factors.push(Expr::Tensor(Factor {
                    tensor: self.scope.symbols.unit(size, position),
                    indices: vec![index],
                }));
                index
            }
        };
        let whole = wrap(Factor { tensor, indices: indices.iter().zip(sizes).map(resolve).collect() });
        if summed.is_empty() {
            return Some(whole);
        }
        factors.push(whole);
        Some(self.over(&summed, Expr::Product(factors)))
    }
}

/// Each use that a product makes of each name. A bracket counts once for a name that it leaves open.
fn uses(product: &Product) -> BTreeMap<String, Vec<&Ident>> {
    let mut uses: BTreeMap<String, Vec<&Ident>> = BTreeMap::new();
    for index in product.0.iter().flat_map(open) {
        uses.entry(index.to_string()).or_default().push(index);
    }
    uses
}

/// The indices that an atom shows to its product, each as often as it counts there.
fn open(atom: &Atom) -> Vec<&Ident> {
    match atom {
        Atom::Number(_) | Atom::Permute { .. } => Vec::new(),
        Atom::Tensor { indices, .. } => indices.iter().filter_map(Subscript::name).collect(),
        Atom::Bracket(sum) => left_open(sum, &[]),
        Atom::Power(base, _) => open(base),
        Atom::Reduction { indices, body, .. } => left_open(body, indices),
        Atom::Within { row, group, body } => {
            let mut open = left_open(body, std::slice::from_ref(row));
            open.retain(|index| *index != group);
            [vec![group], open].concat()
        }
        Atom::Derivative { of, indices, .. } => {
            left_open(of, &[]).into_iter().chain(indices.iter().filter_map(Subscript::name)).collect()
        }
    }
}

/// The indices that some term of a bracket has once, but for those that are `bound`.
fn left_open<'a>(sum: &'a Sum, bound: &[Ident]) -> Vec<&'a Ident> {
    let mut open: Vec<&Ident> = Vec::new();
    for uses in sum.0.iter().flat_map(|product| uses(product).into_values()) {
        if uses.len() == 1 && !bound.contains(uses[0]) && !open.contains(&uses[0]) {
            open.push(uses[0]);
        }
    }
    open
}
