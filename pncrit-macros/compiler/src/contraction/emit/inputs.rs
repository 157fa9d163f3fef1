//! The fields of `Inputs`, and the code that reads the sizes from them and checks each.

use std::collections::BTreeMap;

use super::arrays::{flattened, places};
use super::text::{Namer, Text, list};
use crate::contraction::check::{Formula, unknown_size};
use crate::contraction::plan::polynomial::Polynomial;
use crate::contraction::schedule::Home;
use crate::contraction::symbols::{Kind, SizeId, SizeKind, Symbols, Tensor, TensorId};
use crate::contraction::symmetry::Symmetry;

/// The variables that hold the checked inputs.
pub struct Locals {
    pub namer: Namer,
    /// For rows, the variable is their source.
    pub sizes: BTreeMap<SizeId, String>,
    pub tensors: BTreeMap<TensorId, String>,
    pub rows: Vec<SizeId>,
    pub home: Home,
}

impl Locals {
    /// A polynomial as a floating-point expression, which cannot overflow.
    pub fn float(&self, polynomial: &Polynomial, size: impl Fn(SizeId) -> String) -> String {
        let term = |(powers, coefficient): (&Vec<SizeId>, &f64)| {
            let rounded: f64 = format!("{coefficient:.2e}").parse().unwrap_or(*coefficient);
            format!("rt::term({rounded:?}, [{}])", list(powers.iter().map(|&id| size(id))))
        };
        let terms: Vec<String> = polynomial.0.iter().rev().map(term).collect();
        if terms.is_empty() { "0.0".to_owned() } else { terms.join(" + ") }
    }

    /// The value of a size, with all the rows counted.
    pub fn count(&self, size: SizeId) -> String {
        format!("{}{}", self.sizes[&size], if self.rows.contains(&size) { ".len()" } else { "" })
    }
}

/// The inputs that one source of rows fills, in order.
pub fn filled(formula: &Formula, rows: SizeId) -> Vec<TensorId> {
    formula.inputs.iter().copied().filter(|&id| formula.symbols.rows_of(id) == Some(rows)).collect()
}

/// The inputs that are passed whole, rather than by rows.
pub fn whole(formula: &Formula) -> impl Iterator<Item = TensorId> {
    formula
        .inputs
        .iter()
        .copied()
        .filter(|&id| formula.symbols.rows_of(id).is_none() && !formula.symbols.is_positions(id))
}

pub fn shape(symbols: &Symbols, tensor: TensorId) -> String {
    if let Kind::Values(sparse) = symbols[tensor].kind {
        return format!("{}, sparse", shape(symbols, sparse));
    }
    let sizes = list(symbols[tensor].sizes.iter().map(|&size| &symbols[size].name));
    format!("`{}[{sizes}]`", symbols[tensor].name)
}

pub fn fields(text: &mut Text, formula: &Formula) {
    let symbols = &formula.symbols;
    for id in whole(formula) {
        let tensor = &symbols[id];
        text.docs(&tensor.docs, &shape(symbols, id));
        if symbols.tensors.iter().any(|matrix| matrix.kind == Kind::Diagonal(id)) {
            text.line("///");
            text.line("/// Pass the diagonal, as a vector.");
        }
        let kind = match tensor.kind {
            Kind::Operator => "&'a rt::Operator<'a, T>",
            Kind::Values(_) => "&'a rt::Sparse<T>",
            _ if tensor.sizes.is_empty() => "T",
            _ => "&'a dyn rt::Input<T>",
        };
        text.line(format!("pub {}: {kind},", tensor.name));
    }
    for &rows in &formula.rows {
        if let Some(of) = symbols.grouped_rows(rows) {
            text.line(format!("/// The groups of `{}`, from `Rows::groups`.", symbols[of].name));
        }
        for (at, tensor) in
            filled(formula, rows).into_iter().filter(|&id| !symbols.is_positions(id)).enumerate()
        {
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
    let groups = (symmetry.groups.iter()).map(|(group, sign)| {
        format!(".{}symmetric(&[{}])", if *sign < 0 { "anti" } else { "" }, slots(group))
    });
    let exchange = symmetry.exchange.map(|[a, b]| format!(".exchange([{}], [{}])", slots(&a), slots(&b)));
    match groups.chain(exchange).collect::<String>() {
        calls if calls.is_empty() => "rt::Symmetry::NONE".to_owned(),
        calls => format!("const {{ rt::Symmetry::NONE{calls} }}"),
    }
}

pub fn check(text: &mut Text, formula: &Formula, home: Home) -> Locals {
    let symbols = &formula.symbols;
    let mut locals = Locals {
        namer: Namer::new(),
        sizes: BTreeMap::new(),
        tensors: BTreeMap::new(),
        rows: Vec::new(),
        home,
    };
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
            _ => formula.inputs.iter().filter(|&&id| symbols[id].kind.is_given()).find_map(|&id| {
                let slot = symbols[id].sizes.iter().position(|&other| other == size)?;
                let whole = if let Kind::Positions(sparse) = symbols[id].kind { sparse } else { id };
                origins.insert(size, format!("{name} is taken from {}", symbols[whole].name));
                Some(match formula.symbols.rows_of(id) {
                    None if whole != id => {
                        let slot = symbols[whole].sizes.iter().position(|&other| other == size)?;
                        format!("inputs.{}.sizes().get({slot}).copied().unwrap_or(0)", symbols[whole].name)
                    }
                    None if symbols[id].kind != Kind::Input => {
                        format!("inputs.{}.entries()", symbols[id].name)
                    }
                    None => {
                        format!("rt::size(inputs.{}, {}, {slot})", symbols[id].name, symbols[id].sizes.len())
                    }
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
    let copied =
        whole(formula).filter(|&id| symbols[id].kind == Kind::Input && !symbols[id].sizes.is_empty());
    let copies: BTreeMap<TensorId, String> =
        copied.map(|id| (id, locals.namer.fresh(&format!("{}_copy", symbols[id].name)))).collect();
    text.line(match home {
        Home::Workspace => format!("let ([{}], plans) = memory.split();", list(copies.values())),
        Home::Stack => "let plans = &mut rt::Plans::<T>::default();".to_owned(),
    });
    for id in whole(formula) {
        let tensor @ Tensor { name, sizes, symmetry, .. } = &symbols[id];
        if let Kind::Values(sparse) = tensor.kind {
            let parts: Vec<_> =
                symbols.parts(sparse).map(|part| (part, locals.namer.fresh(&symbols[part].name))).collect();
            let names = list(parts.iter().map(|(_, name)| name));
            text.line(format!("let [{names}] = {}.sparse(inputs.{name})?;", expected(&locals, sparse, 0)));
            locals.tensors.extend(parts);
            continue;
        }
        let local = locals.namer.fresh(name);
        let value = match (tensor.kind, home) {
            (Kind::Operator, _) => format!("inputs.{name}"),
            _ if sizes.is_empty() => format!("rt::scalar({name:?}, inputs.{name})?"),
            (_, Home::Workspace) => {
                format!("{}.of(inputs.{name}, {})?", expected(&locals, id, 0), copies[&id])
            }
            _ if !symmetry.packs() => format!("inputs.{name}{}", flattened(tensor, "")),
            _ => {
                let len = symbols.literal_entries(id, &symmetry.blocks(sizes.len()));
                let packed =
                    format!("PLACES.pack::<T, {len}>({name:?}, inputs.{name}{})?", flattened(tensor, ""));
                format!("&{{ {} {packed} }}[..]", places(symbols, tensor))
            }
        };
        text.line(format!("let {local} = {value};"));
        for (images, sign) in
            symmetry.beyond_storage(sizes.len()).iter().filter(|_| tensor.kind == Kind::Input)
        {
            text.line(format!("{}.invariant({local}, &{images:?}, {sign})?;", expected(&locals, id, 0)));
        }
        locals.tensors.insert(id, local);
    }
    for &rows in &locals.rows {
        let name = &symbols[rows].name;
        text.line(format!("let {} = inputs.{name}.source({name:?}, [", locals.sizes[&rows]));
        for id in filled(formula, rows) {
            let part = match symbols[id].kind {
                Kind::Values(_) => ".values()",
                Kind::Positions(_) => ".positions()",
                _ => "",
            };
            text.line(format!("{}{part},", expected(&locals, id, 1)));
        }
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
