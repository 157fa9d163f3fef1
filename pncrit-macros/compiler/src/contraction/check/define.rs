//! Equations: named sub-expressions, outputs, and the definitions of a binding.

use std::collections::{BTreeMap, BTreeSet};

use super::indices::Resolver;
use super::{Definition, Expr, Piece, Scope};
use crate::contraction::algebra::{Factor, Index};
use crate::contraction::symbols::{Kind, MAX_ORDER, SizeId, SizeKind, TensorId};
use crate::contraction::syntax::{Equation, Item};

impl Scope<'_> {
    /// Resolves every equation, and returns the outputs of each function.
    pub(super) fn define(&mut self, layers: &[&[Item]]) -> Vec<Vec<TensorId>> {
        let mut functions = Vec::new();
        // Only the last layer that mentions a tensor defines it.
        let mut bound: BTreeMap<String, Vec<&Equation>> = BTreeMap::new();
        for (depth, layer) in layers.iter().enumerate() {
            let mut own: BTreeMap<String, Vec<&Equation>> = BTreeMap::new();
            for item in *layer {
                match item {
                    Item::Let { inline, equation } => {
                        _ = self.introduce(equation, Kind::Let { inline: *inline })
                    }
                    Item::Define(equation) => {
                        own.entry(equation.name.to_string()).or_default().push(equation)
                    }
                    Item::Tensor { name, .. } => drop(bound.remove(&name.to_string())),
                    Item::Function(function) if depth == 0 => {
                        super::distinct(function.outputs.iter().map(|output| &output.name), self.errors);
                        functions.push(
                            function
                                .outputs
                                .iter()
                                .map(|output| self.introduce(output, Kind::Computed))
                                .collect(),
                        );
                    }
                    Item::Function(function) => {
                        self.error(function.name.span(), "a `fn` stands outside every binding")
                    }
                    Item::Binding(binding) if depth > 0 => {
                        self.error(
                            binding.name.span(),
                            "bindings do not nest; extend one with `binding new: old { .. }`",
                        );
                    }
                    Item::Binding(_) | Item::Size { .. } | Item::Rows { .. } => {}
                }
            }
            bound.extend(own);
        }
        bound.values().for_each(|equations| self.bind(equations));
        functions
    }

    /// Adds a tensor whose sizes follow from its right-hand side.
    fn introduce(&mut self, equation: &Equation, kind: Kind) -> TensorId {
        let name = &equation.name;
        let earlier = self.tensors.get(&name.to_string()).map(|&id| self.symbols[id].kind);
        if earlier.is_some_and(|earlier| earlier != Kind::Computed) {
            self.error(
                name.span(),
                format!(
                    "`{name}` is already a tensor: choose another name, or redefine it as `{name}[..] = ..;`"
                ),
            );
        }
        if let Some(part) = equation.slots.iter().find_map(|slot| slot.part.as_ref()) {
            self.error(part.span(), "only a declared tensor is defined block by block");
        }
        if equation.slots.len() > MAX_ORDER {
            self.error(name.span(), format!("a tensor has at most {MAX_ORDER} slots"));
        }
        for property in &equation.properties {
            if !property.kind.is_symmetry() {
                self.error(property.span, "a result can have no property but a symmetry");
            }
        }
        let (body, sizes) = Resolver::equation(self, equation, vec![None; equation.slots.len()]);
        let row_slots: Vec<usize> =
            (0..sizes.len()).filter(|&slot| self.symbols.counts_rows(sizes[slot])).collect();
        if let Some(&slot) = row_slots.get(1) {
            let message = "only one slot can run over rows; take a `mean` over this index";
            self.error(equation.slots[slot].index.span(), message);
        } else if let [slot] = row_slots[..]
            && slot > 0
            && kind == Kind::Computed
        {
            self.error(equation.slots[slot].index.span(), "the rows of an output come first");
        }
        // Where the body had a mistake, the sizes are unknown and so is the symmetry.
        let known = sizes.len() == equation.slots.len();
        let symmetry = self.symmetry(&sizes, if known { &equation.properties } else { &[] });
        let piece = Piece { parts: vec![None; sizes.len()], body };
        let id = self.symbols.add(
            name.to_string(),
            sizes,
            symmetry,
            if known { kind } else { Kind::Intermediate },
        );
        self.symbols[id].docs = equation.docs.clone();
        self.symbols[id].letters = equation.letters();
        self.definitions.insert(id, Definition { span: name.span(), pieces: vec![piece] });
        self.tensors.insert(name.to_string(), id);
        id
    }

    /// Defines a declared tensor, by one equation or by one for each block.
    fn bind(&mut self, equations: &[&Equation]) {
        let name = &equations[0].name;
        let id = self.tensors.get(&name.to_string()).copied();
        let Some(id) = id.filter(|&id| self.symbols[id].kind != Kind::Computed) else {
            return self.error(
                name.span(),
                format!("no tensor `{name}` is declared; name a new one with `let` or `fn`"),
            );
        };
        if matches!(self.symbols[id].kind, Kind::Identity | Kind::Diagonal(_)) {
            let message =
                format!("`{name}` is the identity or diagonal here; declare it anew before defining it");
            return self.error(name.span(), message);
        }
        let mut pieces: Vec<Piece> = Vec::new();
        for equation in equations {
            let Some(piece) = self.piece(id, equation) else { continue };
            let images = piece.images(&self.symbols[id].symmetry);
            let overlaps = |other: &Piece, parts: &[Option<SizeId>]| {
                other.parts.iter().zip(parts).all(|(a, b)| a.is_none() || b.is_none() || a == b)
            };
            if images.iter().enumerate().any(|(at, image)| {
                pieces.iter().chain(&images[..at]).any(|other| overlaps(other, &image.parts))
            }) {
                self.error(equation.name.span(), format!("these entries of `{name}` are defined twice"));
            }
            pieces.extend(images);
        }
        self.symbols[id].kind = Kind::Bound;
        self.symbols[id].letters = equations[0].letters();
        self.definitions.insert(id, Definition { span: name.span(), pieces });
    }

    fn piece(&mut self, id: TensorId, equation: &Equation) -> Option<Piece> {
        let (name, sizes) = (&equation.name, self.symbols[id].sizes.clone());
        if let Some(property) = equation.properties.first() {
            self.error(property.span, format!("state this where `{name}` is declared"));
        }
        if sizes.len() != equation.slots.len() {
            self.error(
                name.span(),
                format!("`{name}` has {} slots, not {}", sizes.len(), equation.slots.len()),
            );
            return None;
        }
        let mut parts = vec![None; sizes.len()];
        let mut embeddings = Vec::new();
        for (slot, &whole) in sizes.iter().enumerate() {
            let Some(part) = &equation.slots[slot].part else { continue };
            let SizeKind::Sum(choices) = self.symbols[whole].kind.clone() else {
                self.error(part.span(), format!("`{}` is not a direct sum", self.symbols[whole].name));
                return None;
            };
            let Some(position) = choices.iter().position(|&choice| *part == self.symbols[choice].name) else {
                self.error(part.span(), format!("`{part}` is not a part of `{}`", self.symbols[whole].name));
                return None;
            };
            parts[slot] = Some(choices[position]);
            embeddings.push((
                slot,
                choices[position],
                self.symbols.embedding(whole, position, choices[position]),
            ));
        }
        let given = sizes.iter().zip(&parts).map(|(&whole, part)| Some(part.unwrap_or(whole))).collect();
        let (mut body, _) = Resolver::equation(self, equation, given);
        // The body's index for a confined slot becomes a dummy, tied to the slot by an embedding.
        for (slot, size, tensor) in embeddings {
            let inner = Index { id: usize::MAX / 2 + slot, size };
            body = body.rename(&|index| if index.id == slot { inner } else { index });
            let embedding =
                Expr::Tensor(Factor { tensor, indices: vec![Index { id: slot, size: sizes[slot] }, inner] });
            body = Expr::Over(vec![inner], Box::new(Expr::Product(vec![embedding, body])));
        }
        Some(Piece { parts, body })
    }
}

impl Piece {
    /// This block and those that the tensor's symmetry makes of it.
    fn images(self, symmetry: &crate::contraction::symmetry::Symmetry) -> Vec<Self> {
        let order = self.parts.len();
        let mut seen = BTreeSet::from([self.parts.clone()]);
        let mut images = vec![self];
        let mut next = 0;
        while next < images.len() {
            for (permutation, sign) in symmetry.generators(order) {
                let mut parts = vec![None; order];
                permutation.iter().zip(&images[next].parts).for_each(|(&slot, &part)| parts[slot] = part);
                if seen.insert(parts.clone()) {
                    let body = images[next].body.rename(&|index| index.permuted(&permutation));
                    images.push(Self { parts, body: Expr::Product(vec![Expr::Number(sign.into()), body]) });
                }
            }
            next += 1;
        }
        images
    }
}
