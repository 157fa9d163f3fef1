//! The fields of `Inputs`, and the code that reads the sizes from them and checks each.

use std::collections::BTreeMap;

use super::text::{Namer, Text, list};
use crate::contraction::check::{Formula, unknown_size};
use crate::contraction::symbols::{Kind, SizeId, SizeKind, Symbols, TensorId};
use crate::contraction::symmetry::Symmetry;

/// The variables that hold the checked inputs.
pub struct Locals {
    pub namer: Namer,
    /// For rows, the variable is their source.
    pub sizes: BTreeMap<SizeId, String>,
    pub tensors: BTreeMap<TensorId, String>,
    pub rows: Vec<SizeId>,
}

impl Locals {
    /// The value of a size, with all the rows counted.
    pub fn count(&self, size: SizeId) -> String {
        format!("{}{}", self.sizes[&size], if self.rows.contains(&size) { ".len()" } else { "" })
    }
}

/// The inputs that one source of rows fills, in order.
pub fn filled(formula: &Formula, rows: SizeId) -> Vec<TensorId> {
    formula.inputs.iter().copied().filter(|&id| formula.symbols.rows_of(id) == Some(rows)).collect()
}

pub fn shape(symbols: &Symbols, tensor: TensorId) -> String {
    let sizes = list(symbols[tensor].sizes.iter().map(|&size| &symbols[size].name));
    format!("`{}[{sizes}]`", symbols[tensor].name)
}

pub fn fields(text: &mut Text, formula: &Formula) {
    let symbols = &formula.symbols;
    for &id in formula.inputs.iter().filter(|&&id| symbols.rows_of(id).is_none()) {
        let tensor = &symbols[id];
        text.docs(&tensor.docs, &shape(symbols, id));
        if symbols.tensors.iter().any(|matrix| matrix.kind == Kind::Diagonal(id)) {
            text.line("///");
            text.line("/// Pass the diagonal, as a vector.");
        }
        let kind = match tensor.kind {
            Kind::Operator => "&'a rt::Operator<'a, T>",
            _ if tensor.sizes.is_empty() => "T",
            _ => "&'a rt::Tensor<T>",
        };
        text.line(format!("pub {}: {kind},", tensor.name));
    }
    for &rows in &formula.rows {
        if let Some(of) = symbols.grouped_rows(rows) {
            text.line(format!("/// The groups of `{}`, from `Rows::groups`.", symbols[of].name));
        }
        for (at, tensor) in filled(formula, rows).into_iter().enumerate() {
            if at == 0 {
                text.line("/// The rows of, in this order:");
            }
            let docs = symbols[tensor].docs.concat().replace(char::is_control, " ");
            text.line(format!("/// - {}{docs}", shape(symbols, tensor)));
        }
        text.line(format!("pub {}: &'a rt::Rows<'a, T>,", symbols[rows].name));
    }
}

/// A symmetry as a constant of core, for slots counted from `first`.
pub fn symmetry(symmetry: &Symmetry, first: usize) -> String {
    let slots = |slots: &[usize]| list(slots.iter().map(|slot| (slot - first).to_string()));
    let groups = symmetry.groups.iter().map(|group| format!(".symmetric(&[{}])", slots(group)));
    let exchange = symmetry.exchange.map(|[a, b]| format!(".exchange([{}], [{}])", slots(&a), slots(&b)));
    match groups.chain(exchange).collect::<String>() {
        calls if calls.is_empty() => "rt::Symmetry::NONE".to_owned(),
        calls => format!("const {{ rt::Symmetry::NONE{calls} }}"),
    }
}

pub fn check(text: &mut Text, formula: &Formula) -> Locals {
    let symbols = &formula.symbols;
    let mut locals =
        Locals { namer: Namer::new(), sizes: BTreeMap::new(), tensors: BTreeMap::new(), rows: Vec::new() };
    let mut origins = BTreeMap::new();
    let is_known = |size: &SizeId| match symbols.counts_rows(*size) {
        true => formula.rows.contains(size),
        false => unknown_size(symbols, &formula.inputs, *size).is_none(),
    };
    // A direct sum comes after its parts.
    let mut sizes: Vec<SizeId> = symbols.size_ids().filter(is_known).collect();
    sizes.sort_by_key(|&size| matches!(symbols[size].kind, SizeKind::Sum(_)));
    for size in sizes {
        let name = &symbols[size].name;
        let value = match &symbols[size].kind {
            SizeKind::Rows { .. } => None,
            SizeKind::Constant => {
                origins.insert(size, format!("{name} is the constant {}", formula.constants[&size]));
                Some(format!("Constants::{name}"))
            }
            SizeKind::Fixed(value) => Some(value.to_string()),
            SizeKind::Sum(parts) if parts.iter().all(|part| locals.sizes.contains_key(part)) => {
                origins.insert(size, format!("{name} is the sum of its parts"));
                Some(parts.iter().map(|part| locals.sizes[part].as_str()).collect::<Vec<_>>().join(" + "))
            }
            _ => formula.inputs.iter().filter(|&&id| symbols[id].kind == Kind::Input).find_map(|&id| {
                let slot = symbols[id].sizes.iter().position(|&other| other == size)?;
                origins.insert(size, format!("{name} is taken from {}", symbols[id].name));
                Some(match formula.symbols.rows_of(id) {
                    None => format!("rt::size(inputs.{}, {slot})", symbols[id].name),
                    Some(rows) => {
                        let position = filled(formula, rows).iter().position(|&other| other == id)?;
                        format!("inputs.{}.size({position}, {})", symbols[rows].name, slot - 1)
                    }
                })
            }),
        };
        let local = locals.namer.fresh(name);
        match value {
            Some(value) => text.line(format!("let {local}: usize = {value};")),
            None => locals.rows.push(size),
        }
        locals.sizes.insert(size, local);
    }
    let expected = |locals: &Locals, id: TensorId, first: usize| {
        let tensor = &symbols[id];
        let sizes = list(tensor.sizes[first..].iter().map(|size| &locals.sizes[size]));
        let origin =
            list(origins.iter().filter(|(size, _)| tensor.sizes.contains(size)).map(|(_, origin)| origin));
        format!(
            "rt::expect({:?}, &[{sizes}], {}, {origin:?})",
            tensor.name,
            symmetry(&tensor.symmetry, first)
        )
    };
    for &id in formula.inputs.iter().filter(|&&id| formula.symbols.rows_of(id).is_none()) {
        let name = &symbols[id].name;
        let value = match symbols[id].kind {
            Kind::Operator => format!("inputs.{name}"),
            _ if symbols[id].sizes.is_empty() => format!("rt::scalar({name:?}, inputs.{name})?"),
            _ => format!("{}.of(inputs.{name})?", expected(&locals, id, 0)),
        };
        let local = locals.namer.fresh(name);
        text.line(format!("let {local} = {value};"));
        locals.tensors.insert(id, local);
    }
    for &rows in &locals.rows {
        let name = &symbols[rows].name;
        text.line(format!("let {} = inputs.{name}.source({name:?}, [", locals.sizes[&rows]));
        filled(formula, rows).into_iter().for_each(|id| text.line(format!("{},", expected(&locals, id, 1))));
        text.line("])?;");
    }
    for &groups in &locals.rows {
        if let Some(rows) = symbols.grouped_rows(groups) {
            let len = locals.rows.contains(&rows).then(|| locals.count(rows));
            let len = len.map_or("None".to_owned(), |len| format!("Some({len})"));
            text.line(format!("{}.check_groups({:?}, {len})?;", locals.sizes[&groups], symbols[rows].name));
        }
    }
    locals
}
