//! Writes Rust: a module for each function, and inside it one for each binding.

mod arrays;
mod body;
mod functions;
mod inputs;
mod loops;
mod rows;
mod steps;
mod text;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::Compiled;
pub use arrays::fits_arrays;
use text::Text;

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
        functions::result_types(text, variants[0]);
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
            text.line(if functions::has_tensors(&variant.formula) {
                "use super::{Outputs, Targets};"
            } else {
                "use super::Outputs;"
            });
        }
        text.gap();
        evaluate(text, variant);
        text.line("}");
    }
    text.line("}");
}

fn evaluate(text: &mut Text, compiled: &Compiled) {
    functions::entry_points(text, compiled);
    if let Some(schedule) = &compiled.on_arrays {
        arrays::entry_point(text, compiled, schedule);
    }
}
