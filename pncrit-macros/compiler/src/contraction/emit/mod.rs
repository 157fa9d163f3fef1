//! Writes Rust: a module for each function, and inside it one for each binding.

mod body;
mod inputs;
mod loops;
mod rows;
mod steps;
mod text;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::Compiled;
use super::plan::polynomial::Polynomial;
use super::symbols::SizeId;
use inputs::Locals;
use text::{Text, list};

/// The code is regular rather than idiomatic, and the user chose its names and what to call.
const ALLOWED: &str = "#[allow(dead_code, non_snake_case, unreachable_pub, unused, clippy::all, clippy::pedantic, clippy::nursery)]";

pub fn emit(compiled: &[Compiled]) -> String {
    let mut text = Text::default();
    let mut done = Vec::new();
    for Compiled { function, .. } in compiled {
        if !done.contains(&&function.name) {
            done.push(&function.name);
            module(
                &mut text,
                &compiled.iter().filter(|other| other.function.name == function.name).collect::<Vec<_>>(),
            );
        }
    }
    text.code
}

/// The values of the sizes that are Rust constants. They stand outside the modules, where the caller's
/// names are in scope even within a function.
pub fn constants(Compiled { function, binding, formula, .. }: &Compiled) -> syn::Result<TokenStream> {
    let names =
        formula.constants.keys().map(|&size| syn::parse_str::<syn::Ident>(&formula.symbols[size].name));
    let (names, values) = (names.collect::<syn::Result<Vec<_>>>()?, formula.constants.values());
    let (function, binding) = (&function.name, binding.iter().map(|binding| &binding.name));
    Ok(match names.is_empty() {
        true => TokenStream::new(),
        false => quote! {
            #[allow(dead_code, non_upper_case_globals, unused_parens)]
            impl #function #(::#binding)* ::Constants { #(pub(crate) const #names: usize = #values;)* }
        },
    })
}

fn module(text: &mut Text, variants: &[&Compiled]) {
    let function = variants[0].function;
    let name = &function.name;
    let visibility = format!("{} ", function.visibility.to_token_stream());
    let visibility = visibility.trim_start();
    text.gap();
    if variants[0].binding.is_none() {
        text.line("#[allow(unused_imports, unreachable_pub)]");
        text.line(format!("{visibility}use {name}::evaluate as {name};"));
        text.gap();
    }
    text.line(format!("/// The inputs, outputs and bindings of `{name}`."));
    text.line(ALLOWED);
    text.line(format!("{visibility}mod {name} {{"));
    text.line("use ::pncrit::__private as rt;");
    if function.braced {
        let formula = &variants[0].formula;
        text.gap();
        text.line(format!("/// The results of `{name}`. Tensors stay in the workspace."));
        text.line("#[derive(Clone, Copy, Debug)]");
        text.line(format!("pub struct {} {{", outputs_type(variants[0]).replace("T>", "T: rt::Real>")));
        for &output in &formula.outputs {
            let tensor = &formula.symbols[output];
            text.docs(&tensor.docs, &format!("`{}`", tensor.name));
            text.line(format!("pub {}: {},", tensor.name, result_type(tensor.sizes.len())));
        }
        text.line("}");
    }
    for variant in variants {
        text.gap();
        let Some(binding) = variant.binding else {
            evaluate(text, variant);
            continue;
        };
        text.line(format!("pub use self::{0}::evaluate as {0};", binding.name));
        text.gap();
        text.line(format!("/// `{name}` under the binding `{}`.", binding.name));
        text.line(format!("pub mod {} {{", binding.name));
        text.line("use ::pncrit::__private as rt;");
        if function.braced {
            text.line("use super::Outputs;");
        }
        text.gap();
        evaluate(text, variant);
        text.line("}");
    }
    text.line("}");
}

fn result_type(order: usize) -> &'static str {
    if order == 0 { "T" } else { "&'w rt::Tensor<T>" }
}

fn outputs_type(compiled: &Compiled) -> &'static str {
    let mut orders =
        compiled.formula.outputs.iter().map(|&output| compiled.formula.symbols[output].sizes.len());
    match compiled.function.braced {
        false => result_type(orders.next().unwrap_or(0)),
        true if orders.any(|order| order > 0) => "Outputs<'w, T>",
        true => "Outputs<T>",
    }
}

fn evaluate(text: &mut Text, compiled: &Compiled) {
    let Compiled { function, binding, formula, schedules, .. } = compiled;
    let borrows =
        !formula.rows.is_empty() || formula.inputs.iter().any(|&id| !formula.symbols[id].sizes.is_empty());
    if !formula.constants.is_empty() {
        text.line("#[doc(hidden)]");
        text.line("pub struct Constants;");
        text.gap();
    }
    let (declared, used) = match (borrows, formula.inputs.is_empty()) {
        (true, _) => ("<'a, T: rt::Real>", "<'_, T>"),
        (false, false) => ("<T>", "<T>"),
        (false, true) => ("", ""),
    };
    text.line(format!("/// The arguments of `{}`.", binding.map_or(&function.name, |binding| &binding.name)));
    text.line("#[derive(Clone, Copy)]");
    text.line(format!("pub struct Inputs{declared} {{"));
    inputs::fields(text, formula);
    text.line("}");
    formula.rows.iter().for_each(|&set| rows::module(text, formula, set));
    text.gap();
    text.docs(
        binding.map_or(&function.docs, |binding| &binding.docs),
        &format!("Evaluates `{}`.", function.name),
    );
    text.line("pub fn evaluate<'w, T: rt::Real>(");
    text.line("workspace: &'w mut rt::Workspace<T>,");
    text.line(format!("inputs: Inputs{used},"));
    text.line(format!(") -> Result<{}, rt::TensorError> {{", outputs_type(compiled)));
    let locals = inputs::check(text, formula);
    text.gap();
    if let [only] = &schedules[..] {
        body::body(text, compiled, only, &locals);
    } else {
        text.line("// The estimated time of each plan, in multiply-adds.");
        text.line("match rt::cheapest([");
        schedules
            .iter()
            .for_each(|plan| text.line(format!("{},", locals.float(&plan.time, |size| locals.count(size)))));
        text.line("]) {");
        for (at, schedule) in schedules.iter().enumerate() {
            text.line(if at + 1 == schedules.len() { "_ => {".to_owned() } else { format!("{at} => {{") });
            body::body(text, compiled, schedule, &locals);
            text.line("}");
        }
        text.line("}");
    }
    text.line("}");
}

impl Locals {
    /// A polynomial as a floating-point expression, which cannot overflow.
    fn float(&self, polynomial: &Polynomial, size: impl Fn(SizeId) -> String) -> String {
        let term = |(powers, coefficient): (&Vec<SizeId>, &f64)| {
            let rounded: f64 = format!("{coefficient:.2e}").parse().unwrap_or(*coefficient);
            format!("rt::term({rounded:?}, [{}])", list(powers.iter().map(|&id| size(id))))
        };
        let terms: Vec<String> = polynomial.0.iter().rev().map(term).collect();
        if terms.is_empty() { "0.0".to_owned() } else { terms.join(" + ") }
    }
}
