//! Declarations of sizes and tensors.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::Span;
use quote::ToTokens;
use syn::Ident;

use super::Scope;
use crate::contraction::symbols::{Kind, MAX_ORDER, SizeId, SizeKind, TensorId};
use crate::contraction::symmetry::Symmetry;
use crate::contraction::syntax::{Item, Property, PropertyKind, SizeValue, Subscript};

/// The entries that the planner expects in a sparse row: an intercept, and a few factors and numbers.
const TYPICAL_ENTRIES_IN_A_ROW: usize = 6;

impl Scope<'_> {
    /// Declares everything in the layers. A later layer overrides an earlier one.
    pub(super) fn declare(&mut self, layers: &[&[Item]]) {
        for layer in layers {
            let sizes = layer.iter().filter_map(|item| {
                if let Item::Size { name, value } = item { Some((name, value)) } else { None }
            });
            super::distinct(sizes.clone().map(|(name, _)| name), self.errors);
            sizes.for_each(|(name, value)| self.declare_size(name, value));
        }
        for item in layers.iter().copied().flatten() {
            if let Item::Rows { indices, size, of } = item {
                self.declare_rows(indices, size, of.as_ref());
            }
        }
        let mut properties_of = BTreeMap::new();
        for layer in layers {
            let mut declared = BTreeSet::new();
            for item in *layer {
                if let Item::Tensor { docs, name, sizes, properties } = item {
                    if !declared.insert(name.to_string()) {
                        self.error(name.span(), format!("`{name}` is declared twice"));
                    }
                    let id = self.declare_tensor(name, sizes, docs);
                    properties_of.insert(id, properties);
                }
            }
        }
        for (&id, properties) in &properties_of {
            self.symbols[id].symmetry = self.symmetry(&self.symbols[id].sizes.clone(), properties);
            self.structure(id, properties);
            if self.symbols.has_rows(id) && !self.symbols[id].symmetry.unpacked.is_empty() {
                self.error(
                    properties[0].span,
                    "a tensor over rows can have only groups of slots and one exchange",
                );
            }
        }
        for (&id, properties) in &properties_of {
            for property in *properties {
                if let PropertyKind::Inverse(of) = &property.kind {
                    let asked = self.symmetry(&self.symbols[id].sizes.clone(), properties);
                    self.invert(id, of);
                    if asked != Symmetry::default() && asked != self.symbols[id].symmetry {
                        self.error(
                            of.span(),
                            format!("this inverse is symmetric only if `{of}` is declared so"),
                        );
                    }
                }
            }
        }
    }

    /// The size of this name. One that is not declared is known at run time.
    fn size(&mut self, name: &Ident) -> SizeId {
        let add = || self.symbols.add_size(name.to_string(), SizeKind::Runtime { typical: None });
        *self.sizes.entry(name.to_string()).or_insert_with(add)
    }

    /// The first size that is fixed at this value, so that `3` and a `size d = 3` are one.
    fn literal_size(&mut self, value: usize) -> SizeId {
        let kind = SizeKind::Fixed(value);
        let known = self.symbols.size_ids().find(|&size| self.symbols[size].kind == kind);
        known.unwrap_or_else(|| self.symbols.add_size(value.to_string(), kind))
    }

    fn declare_rows(&mut self, indices: &[Ident], size: &Ident, of: Option<&Ident>) {
        let id = self.size(size);
        let of = of.and_then(|name| {
            let is_plain =
                |&rows: &SizeId| rows != id && self.symbols[rows].kind == SizeKind::Rows { of: None };
            let rows = self.sizes.get(&name.to_string()).copied().filter(is_plain);
            if rows.is_none() {
                self.error(name.span(), format!("no `rows` statement above declares `{name}`"));
            }
            rows
        });
        let is_part = self
            .symbols
            .sizes
            .iter()
            .any(|other| matches!(&other.kind, SizeKind::Sum(parts) if parts.contains(&id)));
        if is_part
            || !matches!(self.symbols[id].kind, SizeKind::Runtime { typical: None } | SizeKind::Rows { .. })
        {
            self.error(size.span(), format!("`{size}` counts rows, so no `size` statement may mention it"));
        }
        if super::RESERVED.iter().any(|taken| size == taken) {
            self.error(size.span(), "the generated module uses this name; choose another");
        }
        self.symbols.sizes[id.0].kind = SizeKind::Rows { of };
        self.row_indices.extend(indices.iter().map(|index| (index.to_string(), id)));
    }

    fn declare_size(&mut self, name: &Ident, value: &SizeValue) {
        let id = self.size(name);
        self.symbols.sizes[id.0].kind = match value {
            SizeValue::Runtime { typical } => SizeKind::Runtime { typical: *typical },
            SizeValue::Fixed(value) => SizeKind::Fixed(*value),
            SizeValue::Constant(value) => {
                self.constants.insert(id, value.clone());
                SizeKind::Constant
            }
            SizeValue::Sum(names) => {
                for part in names.iter().filter(|part| !names_size(self.items, part)) {
                    self.declare_size(part, &SizeValue::Constant(part.to_token_stream()));
                }
                let parts: Vec<SizeId> = names.iter().map(|part| self.size(part)).collect();
                let plain = |part: &SizeId| {
                    *part != id
                        && matches!(
                            self.symbols[*part].kind,
                            SizeKind::Runtime { .. } | SizeKind::Fixed(_) | SizeKind::Constant
                        )
                };
                if !parts.iter().all(plain) || BTreeSet::from_iter(&parts).len() < parts.len() {
                    return self.error(name.span(), "the parts of a direct sum are different, plain sizes");
                }
                SizeKind::Sum(parts)
            }
        };
    }

    fn declare_tensor(&mut self, name: &Ident, size_names: &[Subscript], docs: &[String]) -> TensorId {
        let sizes: Vec<SizeId> = (size_names.iter())
            .map(|size| match size {
                Subscript::Name(name) => self.size(name),
                Subscript::Literal(value, _) => self.literal_size(*value),
            })
            .collect();
        if self.sizes.get(&name.to_string()).is_some_and(|&size| self.symbols.counts_rows(size)) {
            self.error(name.span(), format!("`{name}` already names the input for a set of rows"));
        }
        if sizes.len() > MAX_ORDER {
            self.error(name.span(), format!("a tensor has at most {MAX_ORDER} slots"));
        }
        if let Some(slot) = (1..sizes.len()).find(|&slot| self.symbols.counts_rows(sizes[slot])) {
            self.error(size_names[slot].span(), "only the first slot of a tensor can run over rows");
        }
        let id = match self.tensors.get(&name.to_string()) {
            Some(&id) => id,
            None => self.symbols.add(name.to_string(), sizes.clone(), Symmetry::default(), Kind::Input),
        };
        if self.symbols[id].sizes != sizes {
            self.error(name.span(), format!("a binding cannot change the sizes of `{name}`"));
        }
        if !docs.is_empty() {
            self.symbols[id].docs = docs.to_vec();
        }
        self.tensors.insert(name.to_string(), id);
        id
    }

    /// Applies `diagonal`, `identity` and `operator`.
    fn structure(&mut self, id: TensorId, properties: &[Property]) {
        let tensor = self.symbols[id].clone();
        let mut structures = properties.iter().filter(|property| !property.kind.is_symmetry());
        let Some(Property { span, kind }) = structures.next() else { return };
        if let Some(second) = structures.next() {
            return self.error(
                second.span,
                "choose one of `diagonal`, `identity`, `inverse`, `operator` and `sparse`",
            );
        }
        if let PropertyKind::Sparse = kind {
            return self.list_entries(id, *span);
        }
        if let PropertyKind::Operator = kind {
            if tensor.sizes.is_empty() || tensor.sizes.len() % 2 == 1 || self.symbols.has_rows(id) {
                return self.error(*span, "an operator has an even number of slots, and no rows");
            }
            self.symbols[id].kind = Kind::Operator;
            return;
        }
        if !matches!(tensor.sizes[..], [a, b] if a == b) {
            return self.error(*span, format!("`{}` must be a square matrix for this", tensor.name));
        }
        if tensor.symmetry.is_signed() && !matches!(kind, PropertyKind::Inverse(_)) {
            return self.error(*span, "such a matrix is symmetric");
        }
        self.symbols[id].kind = match kind {
            PropertyKind::Identity => Kind::Identity,
            PropertyKind::Diagonal => {
                let entries =
                    self.symbols.add(tensor.name, vec![tensor.sizes[0]], Symmetry::default(), Kind::Input);
                self.symbols[entries].docs = tensor.docs;
                Kind::Diagonal(entries)
            }
            // `invert` names the matrix, once all the others have their structure.
            _ => Kind::Inverse(id),
        };
        self.symbols[id].symmetry = Symmetry::full(2);
    }

    /// Adds the tensors that a sparse one is given as, over a size that counts its entries.
    fn list_entries(&mut self, id: TensorId, span: Span) {
        let (tensor, rows) = (self.symbols[id].clone(), self.symbols.rows_of(id));
        let slots = &tensor.sizes[usize::from(rows.is_some())..];
        if slots.is_empty() {
            return self.error(span, "a sparse tensor needs a slot that does not run over rows");
        }
        if !tensor.symmetry.unpacked.is_empty() || rows.is_some() && tensor.symmetry.packs() {
            return self.error(
                span,
                "a sparse tensor can have groups of slots and one exchange, but no symmetry over rows",
            );
        }
        let name = tensor.name.trim_prefix("r#");
        let kind = SizeKind::Runtime { typical: rows.map(|_| TYPICAL_ENTRIES_IN_A_ROW) };
        let entries = self.symbols.add_size(format!("{name}_entries"), kind);
        let own: Vec<SizeId> = rows.into_iter().chain([entries]).collect();
        let values = self.symbols.add(&tensor.name, own.clone(), Symmetry::default(), Kind::Values(id));
        self.symbols[values].docs = tensor.docs.clone();
        for (slot, &size) in slots.iter().enumerate() {
            self.symbols.add(
                format!("{name}_at{slot}"),
                [&own[..], &[size]].concat(),
                Symmetry::default(),
                Kind::Positions(id),
            );
        }
        self.symbols[id].kind = Kind::Sparse(values);
    }

    fn invert(&mut self, id: TensorId, name: &Ident) {
        let Some(&of) = self.tensors.get(&name.to_string()) else {
            return self.error(
                name.span(),
                format!(
                    "no tensor `{name}` is declared; to invert an expression, declare a tensor and define it"
                ),
            );
        };
        let matrix = self.symbols[of].clone();
        if matrix.sizes != self.symbols[id].sizes {
            return self.error(name.span(), format!("`{name}` and its inverse must have the same sizes"));
        }
        self.symbols[id].kind = match matrix.kind {
            Kind::Identity => Kind::Identity,
            Kind::Diagonal(entries) => {
                let name = self.symbols[id].name.clone();
                Kind::Diagonal(self.symbols.add(
                    name,
                    vec![matrix.sizes[0]],
                    Symmetry::default(),
                    Kind::Inverse(entries),
                ))
            }
            Kind::Input => Kind::Inverse(of),
            _ => {
                return self
                    .error(name.span(), format!("`{name}` is an operator, sparse, or itself an inverse"));
            }
        };
        self.symbols[id].symmetry = matrix.symmetry;
    }
}

/// Whether a call has `name` as a size, other than as a part of a direct sum.
fn names_size(items: &[Item], name: &Ident) -> bool {
    items.iter().any(|item| match item {
        Item::Size { name: size, .. } | Item::Rows { size, .. } => size == name,
        Item::Tensor { sizes, .. } => sizes.iter().any(|size| size.name() == Some(name)),
        Item::Binding(binding) => names_size(&binding.items, name),
        Item::Let { .. } | Item::Define(_) | Item::Function(_) => false,
    })
}
