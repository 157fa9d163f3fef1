//! Declarations of sizes and tensors.

use std::collections::{BTreeMap, BTreeSet};

use quote::ToTokens;
use syn::Ident;

use super::Scope;
use crate::contraction::symbols::{Kind, MAX_ORDER, Size, SizeId, SizeKind, TensorId};
use crate::contraction::symmetry::Symmetry;
use crate::contraction::syntax::{Item, Property, PropertyKind, SizeValue};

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
        }
        for (&id, properties) in &properties_of {
            for property in *properties {
                if let PropertyKind::Inverse(of) = &property.kind {
                    self.invert(id, of);
                    let asks_symmetry =
                        properties.iter().any(|other| matches!(other.kind, PropertyKind::Symmetric(_)));
                    if asks_symmetry && !self.symbols[id].symmetry.swaps(0, 1) {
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
        *self.sizes.entry(name.to_string()).or_insert_with(|| {
            self.symbols
                .sizes
                .push(Size { name: name.to_string(), kind: SizeKind::Runtime { typical: None } });
            SizeId(self.symbols.sizes.len() - 1)
        })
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

    fn declare_tensor(&mut self, name: &Ident, size_names: &[Ident], docs: &[String]) -> TensorId {
        let sizes: Vec<SizeId> = size_names.iter().map(|size| self.size(size)).collect();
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

    pub(super) fn symmetry(&mut self, sizes: &[SizeId], properties: &[Property]) -> Symmetry {
        let mut symmetry = Symmetry::default();
        let in_range = |slots: &[usize]| {
            slots.iter().all(|&slot| slot < sizes.len()) && BTreeSet::from_iter(slots).len() == slots.len()
        };
        let out_of_range = format!("list different slots, counted from 0; there are {}", sizes.len());
        for Property { span, kind } in properties {
            let PropertyKind::Symmetric(slots) = kind else { continue };
            let mut slots = slots.clone().unwrap_or_else(|| (0..sizes.len()).collect());
            slots.sort_unstable();
            if !in_range(&slots) {
                self.error(*span, &out_of_range);
            } else if slots.iter().any(|&slot| sizes[slot] != sizes[slots[0]]) {
                self.error(*span, "symmetric slots must have the same size");
            } else if symmetry.groups.iter().flatten().any(|slot| slots.contains(slot)) {
                self.error(*span, "these groups overlap: join them into one `symmetric(..)`");
            } else if slots.len() > 1 {
                symmetry.groups.push(slots);
            }
        }
        symmetry.groups.sort();
        for Property { span, kind } in properties {
            let PropertyKind::Exchange(mut pairs) = *kind else { continue };
            pairs.sort_by_key(|pair| pair[0].min(pair[1]));
            let is_group = |pair: &[usize; 2]| {
                symmetry.groups.contains(&vec![pair[0].min(pair[1]), pair[0].max(pair[1])])
            };
            let grouped = pairs.iter().all(is_group);
            if !in_range(pairs.as_flattened()) {
                self.error(*span, &out_of_range);
            } else if (0..2).any(|at| sizes[pairs[0][at]] != sizes[pairs[1][at]]) {
                self.error(*span, "exchanged pairs must have the same sizes");
            } else if symmetry.exchange.is_some() {
                self.error(*span, "a tensor has at most one `exchange`");
            } else if !grouped
                && symmetry.groups.iter().flatten().any(|slot| pairs.as_flattened().contains(slot))
            {
                self.error(*span, "either both exchanged pairs are symmetric on their own, or neither is");
            } else {
                if grouped {
                    pairs.iter_mut().for_each(|pair| pair.sort_unstable());
                } else if pairs[0][0] > pairs[0][1] {
                    pairs.iter_mut().for_each(|pair| pair.reverse());
                }
                symmetry.exchange = Some(pairs);
            }
        }
        symmetry
    }

    /// Applies `diagonal`, `identity` and `operator`.
    fn structure(&mut self, id: TensorId, properties: &[Property]) {
        let tensor = self.symbols[id].clone();
        let is_symmetry =
            |kind: &PropertyKind| matches!(kind, PropertyKind::Symmetric(_) | PropertyKind::Exchange(_));
        let mut structures = properties.iter().filter(|property| !is_symmetry(&property.kind));
        let Some(Property { span, kind }) = structures.next() else { return };
        if let Some(second) = structures.next() {
            return self.error(second.span, "choose one of `diagonal`, `identity`, `inverse` and `operator`");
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
            _ => return self.error(name.span(), format!("`{name}` is an operator or itself an inverse")),
        };
        self.symbols[id].symmetry = matrix.symmetry;
    }
}

/// Whether a call has `name` as a size, other than as a part of a direct sum.
fn names_size(items: &[Item], name: &Ident) -> bool {
    items.iter().any(|item| match item {
        Item::Size { name: size, .. } | Item::Rows { size, .. } => size == name,
        Item::Tensor { sizes, .. } => sizes.contains(name),
        Item::Binding(binding) => names_size(&binding.items, name),
        Item::Let { .. } | Item::Define(_) | Item::Function(_) => false,
    })
}
