//! Resolves names and finds mistakes. What leaves this stage is well formed.

mod declare;
mod define;
mod expression;
mod functions;
mod indices;
mod symmetries;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proc_macro2::{Span, TokenStream};
use syn::{Error, Ident};

use super::symbols::{Kind, SizeId, SizeKind, Symbols, TensorId};
use super::syntax::{Binding, Function, Item};
pub use expression::Expr;

/// The items of a generated module, beside which bindings and sets of rows get modules.
const RESERVED: [&str; 12] = [
    "rt",
    "evaluate",
    "evaluate_into",
    "evaluate_arrays",
    "run_plan",
    "run_on_arrays",
    "Inputs",
    "Outputs",
    "Targets",
    "ArrayInputs",
    "ArrayOutputs",
    "Constants",
];

/// A right-hand side. The index with id `k` is the tensor's slot `k`.
#[derive(Clone, Debug)]
pub struct Definition {
    pub span: Span,
    /// More than one only for a tensor that is bound block by block.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub struct Piece {
    /// For each slot, the part of its direct sum that this piece is confined to.
    pub parts: Vec<Option<SizeId>>,
    pub body: Expr,
}

/// One function under one binding.
#[derive(Clone, Debug)]
pub struct Formula {
    pub symbols: Symbols,
    pub definitions: BTreeMap<TensorId, Definition>,
    pub outputs: Vec<TensorId>,
    /// What the caller passes, in the order of declaration.
    pub inputs: Vec<TensorId>,
    /// The sets of rows and of groups that the caller passes.
    pub rows: Vec<SizeId>,
    /// The Rust expression for each size that is a constant.
    pub constants: BTreeMap<SizeId, TokenStream>,
}

/// The names in force under one binding.
struct Scope<'a> {
    items: &'a [Item],
    constants: BTreeMap<SizeId, TokenStream>,
    symbols: Symbols,
    sizes: HashMap<String, SizeId>,
    tensors: HashMap<String, TensorId>,
    row_indices: HashMap<String, SizeId>,
    definitions: BTreeMap<TensorId, Definition>,
    errors: &'a mut Vec<Error>,
}

impl Scope<'_> {
    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.errors.push(Error::new(span, message.into()));
    }
}

/// Checks every function of a call under `binding`, and returns them in order.
pub fn check(items: &[Item], binding: Option<&Binding>, errors: &mut Vec<Error>) -> Vec<Formula> {
    let mut layers = vec![items];
    if let Some(binding) = binding {
        let names_rows = |item: &Item| matches!(item, Item::Rows { size, .. } if *size == binding.name);
        if RESERVED.iter().any(|taken| binding.name == taken) || items.iter().any(names_rows) {
            errors
                .push(Error::new(binding.name.span(), "the generated module uses this name; choose another"));
        }
        inherit(items, binding, &mut layers, errors);
    }
    let before = errors.len();
    let mut scope = Scope {
        items,
        constants: BTreeMap::new(),
        symbols: Symbols::default(),
        sizes: HashMap::new(),
        tensors: HashMap::new(),
        row_indices: HashMap::new(),
        definitions: BTreeMap::new(),
        errors,
    };
    scope.declare(&layers);
    let outputs = scope.define(&layers);
    if scope.errors.len() > before {
        return Vec::new();
    }
    functions(items).zip(outputs).filter_map(|(function, outputs)| scope.formula(function, outputs)).collect()
}

pub fn functions(items: &[Item]) -> impl Iterator<Item = &Function> {
    items.iter().filter_map(|item| if let Item::Function(function) = item { Some(function) } else { None })
}

pub fn bindings(items: &[Item]) -> impl Iterator<Item = &Binding> {
    items.iter().filter_map(|item| if let Item::Binding(binding) = item { Some(binding) } else { None })
}

/// Reports two functions or two bindings with one name.
pub fn distinct<'a>(names: impl Iterator<Item = &'a Ident>, errors: &mut Vec<Error>) {
    let mut seen = BTreeSet::new();
    for name in names.filter(|name| !seen.insert(name.to_string())) {
        errors.push(Error::new(name.span(), format!("`{name}` is defined twice")));
    }
}

fn inherit<'a>(
    items: &'a [Item],
    binding: &'a Binding,
    layers: &mut Vec<&'a [Item]>,
    errors: &mut Vec<Error>,
) {
    for parent in &binding.parents {
        let mut earlier = bindings(items).take_while(|other| other.name != binding.name);
        match earlier.find(|other| other.name == *parent) {
            Some(parent) => inherit(items, parent, layers, errors),
            None => {
                errors.push(Error::new(parent.span(), format!("no binding `{parent}` stands above this one")))
            }
        }
    }
    if !layers.iter().any(|layer| std::ptr::eq(*layer, binding.items.as_slice())) {
        layers.push(&binding.items);
    }
}

impl Scope<'_> {
    fn formula(&mut self, function: &Function, outputs: Vec<TensorId>) -> Option<Formula> {
        let mut reached = BTreeSet::new();
        for &output in &outputs {
            if let Err(circular) = self.reach(output, &mut Vec::new(), &mut reached) {
                let span = self.definitions.get(&circular).map_or(function.name.span(), |found| found.span);
                self.error(span, format!("`{}` is defined in terms of itself", self.symbols[circular].name));
                return None;
            }
        }
        // A source of rows fills all the tensors declared for it, so they come together.
        let symbols = &self.symbols;
        let first_size = |id: TensorId| symbols[id].sizes.first().copied();
        let shares_rows =
            |id| symbols.has_rows(id) && reached.iter().any(|&r| first_size(r) == first_size(id));
        let mut inputs: Vec<TensorId> = (symbols.tensor_ids())
            .filter(|&id| symbols[id].kind.is_given() || symbols[id].kind == Kind::Operator)
            .filter(|&id| !matches!(symbols[id].kind, Kind::Values(of) | Kind::Positions(of) if symbols[of].kind == Kind::Bound))
            .filter(|&id| reached.contains(&id) || shares_rows(id))
            .collect();
        inputs.sort_by_key(|&id| {
            if let Kind::Values(of) | Kind::Positions(of) = symbols[id].kind { of } else { id }
        });
        let needed: BTreeSet<SizeId> = reached.iter().flat_map(|&id| symbols[id].sizes.clone()).collect();
        if let Some(unknown) = needed.iter().find_map(|&size| unknown_size(symbols, &inputs, size)) {
            let size = &symbols[unknown].name;
            let message = match symbols.counts_rows(unknown) {
                true => format!("no input runs over `{size}`; declare one, as in `tensor x[{size}];`"),
                false => format!("no input gives the size `{size}`; fix it, as in `size {size} = 3;`"),
            };
            self.error(function.name.span(), message);
            return None;
        }
        let rows = needed.into_iter().filter(|&size| symbols.counts_rows(size)).collect();
        let mut constants = self.constants.clone();
        constants.retain(|&size, _| symbols[size].kind == SizeKind::Constant);
        let definitions = self.definitions.clone();
        Some(Formula { symbols: symbols.clone(), definitions, outputs, inputs, rows, constants })
    }

    /// Collects what `tensor` depends on, or returns a tensor that depends on itself.
    fn reach(
        &self,
        tensor: TensorId,
        path: &mut Vec<TensorId>,
        reached: &mut BTreeSet<TensorId>,
    ) -> Result<(), TensorId> {
        if path.contains(&tensor) {
            return Err(tensor);
        }
        if !reached.insert(tensor) {
            return Ok(());
        }
        let mut operands: Vec<TensorId> = self.symbols.parts(tensor).collect();
        if let Kind::Diagonal(other) | Kind::Inverse(other) = self.symbols[tensor].kind {
            operands.push(other);
        }
        for piece in self.definitions.get(&tensor).map_or(&[][..], |definition| &definition.pieces) {
            piece.body.visit(&mut |expr| {
                if let Expr::Tensor(factor) = expr {
                    operands.push(factor.tensor);
                }
            });
        }
        path.push(tensor);
        operands.into_iter().try_for_each(|operand| self.reach(operand, path, reached))?;
        path.pop();
        Ok(())
    }
}

/// `size`, or a part of it, if the inputs do not determine it.
pub fn unknown_size(symbols: &Symbols, inputs: &[TensorId], size: SizeId) -> Option<SizeId> {
    let given = inputs.iter().any(|&id| symbols[id].kind.is_given() && symbols[id].sizes.contains(&size));
    match &symbols[size].kind {
        _ if given => None,
        SizeKind::Fixed(_) | SizeKind::Constant | SizeKind::Rows { of: Some(_) } => None,
        SizeKind::Sum(parts) => parts.iter().find_map(|&part| unknown_size(symbols, inputs, part)),
        SizeKind::Runtime { .. } | SizeKind::Rows { of: None } => Some(size),
    }
}
