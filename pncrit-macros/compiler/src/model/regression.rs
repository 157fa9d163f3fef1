//! A block with a `log_likelihood` of a few linear predictors, which implements `Likelihood`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ImplItemFn, Result, Type};

use super::block::{Block, argument_types, as_sequence, call, fixed_length, pass_vector, referent};
use super::density::{call_only_twin, model_name, paths, returns_f64, write};
use super::family::{names, setting};
use super::twins::is_f64;

/// The twins and the trait implementations.
pub fn expand(block: &Block<'_>, function: &ImplItemFn) -> Result<TokenStream> {
    let expected = "fn log_likelihood(y: f64, predictors: [f64; K]) -> f64`, or with `y: [f64; R]";
    let [response, predictors] = argument_types(function, expected)?;
    let is_numbers = |ty: &Type| matches!(ty, Type::Array(array) if is_f64(&array.elem)) || is_f64(ty);
    let lengths = fixed_length(response).zip(fixed_length(predictors));
    let (columns, count) = lengths
        .filter(|_| is_numbers(referent(response)) && returns_f64(function))
        .ok_or_else(|| write(function, expected))?;
    let missing = |message: &str| Error::new_spanned(&block.item.self_ty, message);
    let support = setting(block, "support")?
        .ok_or_else(|| missing("add the values that the response can take: `fn support() -> Support`"))?;
    let has_columns = !is_f64(referent(response));
    if has_columns && block.function("response").is_none() {
        return Err(missing(
            "say which response each value of the support stands for: `fn response(outcome: f64) -> [f64; R]`",
        ));
    }

    let (module, algebra, number) = paths();
    let (y, at) = (quote!((&y[..])), quote!((&predictors[..])));
    let value = call_only_twin(function, &[pass_vector(response, &y)?, pass_vector(predictors, &at)?]);
    let traits = traits(block, &columns, has_columns)?;
    let mut items = quote! {
        const TRAITS: #module::Traits = #traits;
        #[inline(always)]
        fn log_likelihood<__A: #algebra>(&self, y: [f64; #columns], predictors: [#number; #count]) -> #number { #value }
        fn support(&self) -> #module::Support { #support }
    };
    if let Some(function) = block.function("divergence") {
        let [from, to] = argument_types(function, "fn divergence(from: [f64; K], to: [f64; K]) -> f64")?;
        let value = call_only_twin(
            function,
            &[pass_vector(from, &quote!((&from[..])))?, pass_vector(to, &quote!((&to[..])))?],
        );
        items.extend(quote! {
            #[inline(always)]
            fn divergence<__A: #algebra>(&self, from: [#number; #count], to: [#number; #count]) -> #number { #value }
        });
    }
    let of_response = [
        ("log_base_measure", "f64", quote!(f64)),
        ("link", "f64", quote!(f64)),
        ("trials", "f64", quote!(f64)),
        ("check_response", "Result<(), &'static str>", quote!(::core::result::Result<(), &'static str>)),
        ("reads", "[Option<usize>; K]", quote!([::core::option::Option<usize>; #count])),
    ];
    for (name, shown, result) in of_response.into_iter().filter(|(name, ..)| has_columns || *name != "trials")
    {
        let Some(function) = block.function(name) else { continue };
        let shown_response = if has_columns { "[f64; R]" } else { "f64" };
        let [ty] = argument_types(function, &format!("fn {name}(y: {shown_response}) -> {shown}"))?;
        let (method, value) = (format_ident!("{name}"), call(function, &[pass_vector(ty, &y)?]));
        items.extend(quote!(#[inline(always)] fn #method(&self, y: [f64; #columns]) -> #result { #value }));
    }
    if let Some(function) = block.function("response").filter(|_| has_columns) {
        let [_] = argument_types(function, "fn response(outcome: f64) -> [f64; R]")?;
        let value = call(function, &[quote!(outcome)]);
        items
            .extend(quote!(#[inline(always)] fn response(&self, outcome: f64) -> [f64; #columns] { #value }));
    }
    let selects = block.function("reads").is_some();
    if selects {
        let predictors = setting(block, "predictors")?.ok_or_else(|| {
            missing("say how many predictors `reads` chooses from: `fn predictors(&self) -> usize`")
        })?;
        items.extend(quote!(fn predictors(&self) -> usize { #predictors }));
    }
    if let Some(function) = block.function("start") {
        let [_, _] = argument_types(function, "fn start(centre: f64, spread: f64) -> [f64; K - 1]")?;
        let values = as_sequence(function, call(function, &[quote!(centre), quote!(spread)]));
        let ty = if selects { quote!(::std::vec::Vec<f64>) } else { quote!([f64; (#count) - 1]) };
        let values = quote_spanned!(function.sig.output.span()=> let values: #ty = #values;);
        items.extend(quote! {
            fn start(&self, centre: f64, spread: f64) -> ::std::vec::Vec<f64> {
                #values
                values.to_vec()
            }
        });
    }
    if block.item.generics.params.is_empty() {
        items.extend(quote! {
            fn is_checked(&self) -> ::core::option::Option<&'static ::core::sync::atomic::AtomicBool> {
                static IS_CHECKED: ::core::sync::atomic::AtomicBool = ::core::sync::atomic::AtomicBool::new(false);
                (::core::mem::size_of::<Self>() == 0).then_some(&IS_CHECKED)
            }
        });
    }
    items.extend(names(block, "predictor_names")?);

    let twins = block.twins(&[("log_likelihood", &[1]), ("divergence", &[0, 1])])?;
    let functions = block.implement(&quote!(#module::RowFunctions<{ #columns }, { #count }>), &items);
    let erased =
        quote!(#[inline(never)] fn erased(&self) -> #module::Erased<'_> { #module::Erased::new(self) });
    let likelihood = block.implement(&quote!(#module::Likelihood), &erased);
    Ok(quote!(#twins #functions #likelihood))
}

fn traits(block: &Block<'_>, columns: &TokenStream, has_columns: bool) -> Result<TokenStream> {
    let (module, ..) = paths();
    let flag = |name| Ok::<_, Error>(setting(block, name)?.unwrap_or_else(|| quote!(false)));
    let (canonical, location, thresholds) = (flag("canonical")?, flag("location")?, flag("thresholds")?);
    let [has_divergence, has_check, has_trials, selects] =
        ["divergence", "check_response", "trials", "reads"].map(|name| block.function(name).is_some());
    if let Some(function) = block.function("divergence").filter(|_| selects) {
        return Err(Error::new_spanned(
            &function.sig.ident,
            "a model with `reads` is summed over its outcomes: remove this",
        ));
    }
    let (has_trials, name) = (has_trials && has_columns, model_name(block)?);
    let boundaries = setting(block, "boundaries")?.unwrap_or_else(|| quote!(&[]));
    // The canonical shortcut describes a whole row, and the loss is that of one trial.
    Ok(quote! {
        #module::Traits {
            name: #name,
            columns: #columns,
            is_canonical: #canonical && !#has_trials,
            is_location: #location,
            has_divergence: #has_divergence,
            has_check: #has_check,
            has_trials: #has_trials,
            selects: #selects,
            has_thresholds: #thresholds,
            shares_design: false,
            boundaries: #boundaries,
        }
    })
}
