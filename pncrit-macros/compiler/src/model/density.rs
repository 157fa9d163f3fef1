//! Models given by a log-density: `log_likelihood` of a few linear predictors implements `Likelihood`,
//! and `log_density` of any parameters implements `LogDensity`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ImplItemFn, Result, ReturnType, Type};

use super::block::{
    Block, argument_types, arguments, as_sequence, call, call_twin, fixed_length, pass_observation,
    pass_vector, referent,
};
use super::family::{names, setting};
use super::twins::is_f64;

/// The trait implementation for a block with a `log_likelihood` or a `log_density`.
pub fn expand(block: &Block<'_>) -> Result<TokenStream> {
    match (block.function("log_likelihood"), block.function("log_density")) {
        (Some(function), None) => regression(block, function),
        (None, Some(function)) => density(block, function),
        _ => Err(Error::new_spanned(&block.item.self_ty, "give `log_likelihood` or `log_density`, not both")),
    }
}

fn regression(block: &Block<'_>, function: &ImplItemFn) -> Result<TokenStream> {
    let expected = "fn log_likelihood(y: f64, predictors: [f64; K]) -> f64";
    let [response, predictors] = argument_types(function, expected)?;
    let count = fixed_length(predictors).filter(|_| is_f64(response) && returns_f64(function));
    let count = count.ok_or_else(|| write(function, expected))?;
    let support = setting(block, "support")?.ok_or_else(|| {
        Error::new_spanned(
            &block.item.self_ty,
            "add the values that the response can take: `fn support() -> Support`",
        )
    })?;
    let (module, algebra, number) = paths();
    let value = call_only_twin(function, &[quote!(y), pass_vector(predictors, &quote!((&predictors[..])))?]);
    let flag = |name| Ok::<_, Error>(setting(block, name)?.unwrap_or_else(|| quote!(false)));
    let (canonical, location, name) = (flag("canonical")?, flag("location")?, model_name(block)?);
    let has_divergence = block.function("divergence").is_some();
    let mut items = quote! {
        const TRAITS: #module::Traits = #module::Traits {
            name: #name,
            is_canonical: #canonical,
            is_location: #location,
            has_divergence: #has_divergence,
        };
        #[inline(always)]
        fn log_likelihood<__A: #algebra>(&self, y: f64, predictors: [#number; #count]) -> #number { #value }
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
    for function in ["log_base_measure", "link"].into_iter().filter_map(|name| block.function(name)) {
        let name = &function.sig.ident;
        let [_] = argument_types(function, &format!("fn {name}(y: f64) -> f64"))?;
        let value = call(function, &[quote!(y)]);
        items.extend(quote!(#[inline(always)] fn #name(&self, y: f64) -> f64 { #value }));
    }
    if let Some(function) = block.function("start") {
        let [_, _] = argument_types(function, "fn start(centre: f64, spread: f64) -> [f64; K - 1]")?;
        let values = as_sequence(function, call(function, &[quote!(centre), quote!(spread)]));
        let values = quote_spanned!(function.sig.output.span()=> let values: [f64; (#count) - 1] = #values;);
        items.extend(quote! {
            fn start(&self, centre: f64, spread: f64, others: &mut [f64]) {
                #values
                others.copy_from_slice(&values);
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
    let implementation = block.implement(&quote!(#module::Likelihood<{ #count }>), &items);
    Ok(quote!(#twins #implementation))
}

fn density(block: &Block<'_>, function: &ImplItemFn) -> Result<TokenStream> {
    let expected = "fn log_density(y: Response, theta: [f64; P]) -> f64`, with any predictors after `y";
    let (response, predictors, theta) = if arguments(&function.sig).count() == 3 {
        let [response, predictors, theta] = argument_types(function, expected)?;
        (response, Some(predictors), theta)
    } else {
        let [response, theta] = argument_types(function, expected)?;
        (response, None, theta)
    };
    if !returns_f64(function) {
        return Err(write(function, expected));
    }
    let (module, algebra, number) = paths();
    let mut passed = vec![pass_observation(response, &quote!(y))];
    passed.extend(predictors.map(|ty| pass_observation(ty, &quote!(_x))));
    passed.push(pass_vector(theta, &quote!(theta))?);
    let value = call_only_twin(function, &passed);
    let response_span = response.span();
    // The library makes responses of its own, so it needs a type that it can hold.
    let response = match referent(response) {
        Type::Slice(syn::TypeSlice { elem, .. }) => quote!(::std::vec::Vec<#elem>),
        sized => quote!(#sized),
    };
    let predictor_type = predictors.map(referent).map_or_else(|| quote!(()), |ty| quote!(#ty));
    let (is_conditional, name) = (predictors.is_some(), model_name(block)?);
    let dimension = fixed_length(theta).unwrap_or_else(|| quote!(0));
    let mut items = quote! {
        type Response = #response;
        type Predictors = #predictor_type;
        const NAME: &'static str = #name;
        const IS_CONDITIONAL: bool = #is_conditional;
        const DIMENSION: usize = #dimension;
        #[inline(always)]
        fn log_density<__A: #algebra>(&self, y: &Self::Response, _x: &Self::Predictors, theta: &[#number]) -> #number {
            #value
        }
        fn numbers(y: &Self::Response, visit: &mut impl ::core::ops::FnMut(f64)) -> bool {
            #[allow(unused_imports)]
            use ::pncrit::__private::calculus::glue::Opaque as _;
            ::pncrit::__private::calculus::glue::Inspect(y).numbers(visit)
        }
    };
    items.extend(expectation(block, response_span, predictors)?);
    items.extend(names(block, "parameter_names")?);
    match block.function("start") {
        Some(function) => items.extend(start(function)?),
        None if fixed_length(theta).is_none() => {
            let message = "the number of parameters is not fixed, so add `fn start(&self) -> Vec<f64>`";
            return Err(Error::new_spanned(theta, message));
        }
        None => {}
    }
    let twins = block.twins(&[("log_density", &[passed.len() - 1])])?;
    let implementation = block.implement(&quote!(#module::LogDensity), &items);
    Ok(quote!(#twins #implementation))
}

/// The methods through which expectations under the model are taken.
fn expectation(
    block: &Block<'_>,
    response: proc_macro2::Span,
    predictors: Option<&Type>,
) -> Result<TokenStream> {
    let (module, ..) = paths();
    let (kind, methods) =
        match (setting(block, "support")?, setting(block, "outcomes")?, block.function("sample")) {
            (Some(support), None, None) => (quote!(over(#support)), quote!()),
            (None, Some(outcomes), None) => {
                (quote!(Outcomes(::core::iter::FromIterator::from_iter(#outcomes), |a, b| a == b)), quote!())
            }
            (None, None, Some(function)) => (quote!(Sampler), sample(function, predictors.is_some())?),
            _ => {
                let message = "say how to take expectations under the model, with exactly one of \
                           `fn support() -> Support`, `fn outcomes() -> Vec<Response>` and \
                           `fn sample(theta: [f64; P], random: &mut impl Rng) -> Response`";
                return Err(Error::new_spanned(&block.item.self_ty, message));
            }
        };
    // A response that a support cannot describe is reported on its type.
    let ty = quote_spanned!(response=> Self::Response);
    Ok(quote! {
        fn expectation(&self) -> #module::Expectation<Self::Response> { #module::Expectation::<#ty>::#kind }
        #methods
    })
}

fn sample(function: &ImplItemFn, is_conditional: bool) -> Result<TokenStream> {
    let passed = if is_conditional {
        let expected = "fn sample(x: Predictors, theta: [f64; P], random: &mut impl Rng) -> Response";
        let [x, theta, _] = argument_types(function, expected)?;
        vec![pass_observation(x, &quote!(_x)), pass_vector(theta, &quote!(theta))?, quote!(random)]
    } else {
        let [theta, _] =
            argument_types(function, "fn sample(theta: [f64; P], random: &mut impl Rng) -> Response")?;
        vec![pass_vector(theta, &quote!(theta))?, quote!(random)]
    };
    let draw = call(function, &passed);
    Ok(quote! {
        fn sample(
            &self,
            _x: &Self::Predictors,
            theta: &[f64],
            random: &mut impl ::pncrit::rand::Rng,
        ) -> ::core::option::Option<Self::Response> {
            ::core::option::Option::Some(#draw)
        }
    })
}

fn start(function: &ImplItemFn) -> Result<TokenStream> {
    let passed = if arguments(&function.sig).next().is_none() {
        Vec::new()
    } else {
        let [_] = argument_types(function, "fn start(responses: &[Response]) -> [f64; P]")?;
        vec![quote!(_responses)]
    };
    let theta = as_sequence(function, call(function, &passed));
    Ok(quote! {
        fn start(&self, _responses: &[Self::Response]) -> ::std::vec::Vec<f64> {
            ::core::iter::FromIterator::from_iter(#theta)
        }
    })
}

/// The module of the traits, the algebra's trait, and the scalar over it.
fn paths() -> (TokenStream, TokenStream, TokenStream) {
    let private = quote!(::pncrit::__private);
    (
        quote!(#private::likelihood),
        quote!(#private::calculus::Algebra),
        quote!(#private::calculus::Number<__A>),
    )
}

/// A call of the twin that also mentions the function as written, which would otherwise be dead code.
fn call_only_twin(function: &ImplItemFn, arguments: &[TokenStream]) -> TokenStream {
    let (name, call) = (&function.sig.ident, call_twin(function, arguments));
    quote!(let _ = Self::#name; #call)
}

fn model_name(block: &Block<'_>) -> Result<TokenStream> {
    let type_name = block.type_name();
    Ok(setting(block, "name")?.unwrap_or_else(|| quote!(#type_name)))
}

fn returns_f64(function: &ImplItemFn) -> bool {
    matches!(&function.sig.output, ReturnType::Type(_, result) if is_f64(result))
}

fn write(function: &ImplItemFn, expected: &str) -> Error {
    Error::new_spanned(&function.sig.ident, format!("write `{expected}`"))
}
