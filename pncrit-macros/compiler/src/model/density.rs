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
        (Some(function), None) => super::regression::expand(block, function),
        (None, Some(function)) => density(block, function),
        _ => Err(Error::new_spanned(&block.item.self_ty, "give `log_likelihood` or `log_density`, not both")),
    }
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
            (Some(support), None, None) => {
                // A response that a support cannot describe is reported on its type.
                (quote_spanned!(response=> over(#support)), quote!())
            }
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

    Ok(quote! {
        fn expectation(&self) -> #module::Expectation<Self::Response> { #module::Expectation::#kind }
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
pub(super) fn paths() -> (TokenStream, TokenStream, TokenStream) {
    let private = quote!(::pncrit::__private);
    (
        quote!(#private::likelihood),
        quote!(#private::calculus::Algebra),
        quote!(#private::calculus::Number<__A>),
    )
}

/// A call of the twin that also mentions the function as written, which would otherwise be dead code.
pub(super) fn call_only_twin(function: &ImplItemFn, arguments: &[TokenStream]) -> TokenStream {
    let (name, call) = (&function.sig.ident, call_twin(function, arguments));
    quote!(let _ = Self::#name; #call)
}

pub(super) fn model_name(block: &Block<'_>) -> Result<TokenStream> {
    let type_name = block.type_name();
    Ok(setting(block, "name")?.unwrap_or_else(|| quote!(#type_name)))
}

pub(super) fn returns_f64(function: &ImplItemFn) -> bool {
    matches!(&function.sig.output, ReturnType::Type(_, result) if is_f64(result))
}

pub(super) fn write(function: &ImplItemFn, expected: &str) -> Error {
    Error::new_spanned(&function.sig.ident, format!("write `{expected}`"))
}
