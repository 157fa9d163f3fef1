//! The module for a set of rows, through which a callback gets each tensor by its name.

use std::collections::BTreeSet;

use super::inputs::{filled, shape};
use super::text::{Text, list};
use crate::contraction::check::Formula;
use crate::contraction::symbols::{Kind, SizeId, SizeKind, TensorId};

pub fn module(text: &mut Text, formula: &Formula, rows: SizeId) {
    let (symbols, tensors) = (&formula.symbols, filled(formula, rows));
    if tensors.is_empty() || symbols.grouped_rows(rows).is_some() {
        return;
    }
    let name = &symbols[rows].name;
    let value = |&size: &SizeId| match symbols[size].kind {
        SizeKind::Fixed(value) => value.to_string(),
        SizeKind::Constant => format!("super::Constants::{}", symbols[size].name),
        _ => format!("self.{}", symbols[size].name),
    };
    let mut open: BTreeSet<SizeId> = tensors.iter().flat_map(|&id| symbols[id].sizes[1..].to_vec()).collect();
    open.retain(|&size| !matches!(symbols[size].kind, SizeKind::Fixed(_) | SizeKind::Constant));

    text.gap();
    text.line(format!("/// Makes the rows of `{name}` on demand."));
    text.line(format!("pub mod {name} {{"));
    text.line("use ::pncrit::__private as rt;");
    text.gap();
    text.line("/// The sizes of the tensors in a row.");
    text.line("#[derive(Clone, Copy, Debug)]");
    text.line("pub struct Sizes {");
    for size in open {
        text.line(format!("/// `{}`", symbols[size].name));
        text.line(format!("pub {}: usize,", symbols[size].name));
    }
    text.line("}");
    text.gap();
    text.line("/// The tensors of a block of rows. Every entry must be written.");
    text.line("pub struct Block<'a, T: rt::Real = f64> {");
    let fields = || tensors.iter().filter(|&&id| !symbols.is_positions(id)).map(|&id| (id, &symbols[id]));
    for (id, tensor) in fields() {
        text.docs(&tensor.docs, &shape(symbols, id));
        text.line(match tensor.kind {
            Kind::Values(sparse) => {
                format!("pub {}: rt::SparseLines<'a, T, {}>,", tensor.name, symbols[sparse].sizes.len() - 1)
            }
            _ => format!("pub {}: rt::Lines<'a, T>,", tensor.name),
        });
    }
    text.line("}");
    text.gap();
    text.line("impl Sizes {");
    text.line("/// `len` rows. `fill` may be called for a block more than once, and from several threads.");
    text.line("pub fn generated<'a, T: rt::Real>(");
    text.line("self,");
    text.line("len: usize,");
    text.line("fill: impl Fn(::core::ops::Range<usize>, Block<'_, T>) + Sync + 'a,");
    text.line(") -> rt::Generated<'a, T> {");
    let sizes = |&id: &TensorId| format!("&[{}]", list(symbols[id].sizes[1..].iter().map(value)));
    text.line(format!(
        "rt::Generated::new(len, &[{}], move |rows, next| {{",
        list(tensors.iter().map(sizes))
    ));
    text.line("fill(rows, Block {");
    for (_, tensor) in fields() {
        text.line(format!(
            "{}: next.{}(),",
            tensor.name,
            if tensor.kind == Kind::Input { "lines" } else { "sparse" }
        ));
    }
    ["})", "})", "}", "}", "}"].into_iter().for_each(|line| text.line(line));
}
