//! The function on plain arrays that a formula of small fixed sizes also gets.

use super::body;
use super::functions::{blamed, generics, output_struct, outputs};
use super::inputs::{self, symmetry};
use super::text::Text;
use crate::contraction::Compiled;
use crate::contraction::check::Formula;
use crate::contraction::schedule::{Home, Schedule};
use crate::contraction::symbols::{Kind, Symbols, Tensor};

/// The most entries of an array that is passed or returned on the stack.
const MAX_ENTRIES: usize = 1296;

pub fn fits_arrays(formula: &Formula) -> bool {
    let symbols = &formula.symbols;
    let mut tensors = formula.inputs.iter().chain(&formula.outputs).map(|&id| &symbols[id]);
    let fits = |tensor: &Tensor| {
        let entries = tensor
            .sizes
            .iter()
            .try_fold(1, |entries: usize, &size| entries.checked_mul(symbols.literal(size)?));
        tensor.kind != Kind::Operator && entries.is_some_and(|entries| (1..=MAX_ENTRIES).contains(&entries))
    };
    formula.rows.is_empty()
        && formula.constants.is_empty()
        && tensors.clone().all(fits)
        && tensors.any(|tensor| !tensor.sizes.is_empty())
}

fn sizes(symbols: &Symbols, tensor: &Tensor) -> Vec<usize> {
    tensor.sizes.iter().filter_map(|&size| symbols.literal(size)).collect()
}

/// The nested array of a tensor, as a type or as a value, with this in each place.
pub fn nested(symbols: &Symbols, tensor: &Tensor, entry: &str) -> String {
    sizes(symbols, tensor).iter().rfold(entry.to_owned(), |inner, size| format!("[{inner}; {size}]"))
}

/// The calls that make one slice of a nested array. `suffix` is `_mut` or nothing.
pub fn flattened(tensor: &Tensor, suffix: &str) -> String {
    match tensor.sizes.len() {
        1 => format!(".as{suffix}_slice()"),
        order => format!(".as_flattened{suffix}()").repeat(order - 1),
    }
}

/// Declares the table between a tensor's array and its packed entries.
pub fn places(symbols: &Symbols, tensor: &Tensor) -> String {
    format!(
        "static PLACES: rt::Places = rt::Places::new(&{:?}, {});",
        sizes(symbols, tensor),
        symmetry(&tensor.symmetry, 0)
    )
}

pub fn entry_point(
    text: &mut Text,
    compiled @ Compiled { function, formula, .. }: &Compiled,
    schedule: &Schedule,
) {
    let (symbols, (declared, used)) = (&formula.symbols, generics(formula));
    text.gap();
    text.line("/// The arguments of `evaluate_arrays`. An array has all its entries, whatever its symmetry.");
    text.line("#[derive(Clone, Copy)]");
    text.line(format!("pub struct ArrayInputs{declared} {{"));
    for &id in &formula.inputs {
        let tensor = &symbols[id];
        text.docs(&tensor.docs, &inputs::shape(symbols, id));
        text.line(format!(
            "pub {}: {}{},",
            tensor.name,
            if tensor.sizes.is_empty() { "" } else { "&'a " },
            nested(symbols, tensor, "T")
        ));
    }
    text.line("}");
    let mut result: String = outputs(formula).map(|output| nested(symbols, output, "T")).collect();
    if function.braced {
        text.gap();
        text.line("/// The results of `evaluate_arrays`.");
        text.line("#[derive(Clone, Copy, Debug, PartialEq)]");
        result = "ArrayOutputs<T>".to_owned();
        output_struct(text, formula, &result, |output| nested(symbols, output, "T"));
    }
    let signature =
        format!("<T: rt::Real>(inputs: ArrayInputs{used}) -> Result<{result}, rt::TensorError> {{");
    text.gap();
    text.line("/// As `evaluate`, on plain arrays and without a workspace.");
    text.line("#[inline]");
    text.line(format!("pub fn evaluate_arrays{signature}"));
    blamed(text, formula, "let outputs = run_on_arrays::<T>(inputs)".to_owned(), |tensor| {
        format!(
            "&rt::View::new(&{:?}, inputs.{}{})",
            sizes(symbols, tensor),
            tensor.name,
            flattened(tensor, "")
        )
    });
    text.line("Ok(outputs)");
    text.line("}");
    text.gap();
    text.line("#[inline(always)]");
    text.line(format!("fn run_on_arrays{signature}"));
    let locals = inputs::check(text, formula, Home::Stack);
    body::body(text, compiled, schedule, &locals);
    text.line("}");
}
