//! Exponential families: the block's functions become the methods of `Statistics` and `Family`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Error, ImplItem, ImplItemFn, Result, ReturnType};

use super::block::{
    Block, argument_types, arguments, as_sequence, call, call_twin, fixed_length, pass_observation,
    pass_vector, referent,
};
use super::twins::is_f64;

/// The trait implementations for a block with `statistics`.
pub fn expand(block: &Block<'_>) -> Result<TokenStream> {
    let missing = |message| Error::new_spanned(&block.item.self_ty, message);
    let statistics = block
        .function("statistics")
        .ok_or_else(|| missing("add the statistics: `fn statistics(x: f64) -> [f64; P]`"))?;
    let shared = statistics_trait(block, statistics)?;
    let specific = match (block.function("log_partition"), block.function("reference")) {
        (Some(log_partition), None) => family_trait(block, log_partition)?,
        (Some(_), Some(reference)) => {
            return Err(Error::new_spanned(
                &reference.sig.ident,
                "give `log_partition` or `reference`, not both",
            ));
        }
        (None, Some(reference)) => unnormalised_trait(block, reference)?,
        (None, None) => {
            return Err(missing(
                "add `fn log_partition(theta: [f64; P]) -> f64` or, if that is unknown, `fn reference() -> [Margin; D]`",
            ));
        }
    };
    Ok(quote!(#shared #specific))
}

fn statistics_trait(block: &Block<'_>, statistics: &ImplItemFn) -> Result<TokenStream> {
    let [ty] = argument_types(statistics, "fn statistics(x: Observation) -> [f64; P]")?;
    let observation = referent(ty);
    let values = as_sequence(statistics, call(statistics, &[pass_observation(ty, &quote!(x))]));
    let type_name = block.type_name();
    let name = setting(block, "name")?.unwrap_or_else(|| quote!(#type_name));
    let names = names(block, "statistic_names")?;
    let in_support = of_observation(block, "in_support", &quote!(bool))?;
    let items = quote! {
        type Observation = #observation;
        fn name(&self) -> ::std::string::String {
            ::std::string::ToString::to_string(&#name)
        }
        #[inline(always)]
        fn statistics(&self, x: &Self::Observation) -> impl ::core::iter::IntoIterator<Item = f64> {
            #values
        }
        #[inline]
        fn numbers(x: &Self::Observation, visit: &mut impl ::core::ops::FnMut(f64)) -> bool {
            #[allow(unused_imports)]
            use ::pncrit::__private::calculus::glue::Opaque as _;
            ::pncrit::__private::calculus::glue::Inspect(x).numbers(visit)
        }
        #names
        #in_support
    };
    Ok(block.implement(&quote!(::pncrit::__private::family::Statistics), &items))
}

fn family_trait(block: &Block<'_>, log_partition: &ImplItemFn) -> Result<TokenStream> {
    let expected = "fn log_partition(theta: [f64; P]) -> f64";
    let [ty] = argument_types(log_partition, expected)?;
    if !matches!(&log_partition.sig.output, ReturnType::Type(_, result) if is_f64(result)) {
        return Err(Error::new_spanned(&log_partition.sig.ident, format!("write `{expected}`")));
    }
    let theta = [pass_vector(ty, &quote!(theta))?];
    let (plain, twin) = (call(log_partition, &theta), call_twin(log_partition, &theta));
    let (algebra, number) =
        (quote!(::pncrit::__private::calculus::Algebra), quote!(::pncrit::__private::calculus::Number<__A>));
    let mut items = quote! {
        fn log_partition(&self, theta: &[f64]) -> f64 { #plain }
        #[inline(always)]
        fn differentiable_log_partition<__A: #algebra>(&self, theta: &[#number]) -> #number { #twin }
    };
    if let Some(length) = setting(block, "dimension")?.or_else(|| fixed_length(ty)) {
        items.extend(quote!(fn dimension(&self) -> ::core::option::Option<usize> { ::core::option::Option::Some(#length) }));
    }
    items.extend(of_observation(block, "log_base_measure", &quote!(f64))?);
    items.extend(names(block, "parameter_names")?);
    if let Some(function) = block.function("in_domain") {
        let [ty] = argument_types(function, "fn in_domain(theta: [f64; P]) -> bool")?;
        let inside = call(function, &[pass_vector(ty, &quote!(theta))?]);
        items.extend(quote!(fn in_domain(&self, theta: &[f64]) -> bool { #inside }));
    }
    if let Some(function) = block.function("parameters") {
        let [ty] = argument_types(function, "fn parameters(theta: [f64; P]) -> [f64; P]")?;
        let theta = [pass_vector(ty, &quote!(theta))?];
        let [plain, values] = [call, call_twin].map(|call| as_sequence(function, call(function, &theta)));
        items.extend(quote! {
            fn parameters(&self, theta: &[f64]) -> ::std::vec::Vec<f64> {
                ::core::iter::FromIterator::from_iter(#plain)
            }
            fn differentiable_parameters<__A: #algebra>(&self, theta: &[#number]) -> ::std::vec::Vec<#number> {
                ::core::iter::FromIterator::from_iter(#values)
            }
        });
    }
    items.extend(block.function("start").map(start).transpose()?);
    items.extend(block.function("adapted").map(adapted).transpose()?);
    let twins = block.twins(&[("log_partition", &[0]), ("parameters", &[0])])?;
    let implementation = block.implement(&quote!(::pncrit::__private::family::Family), &items);
    Ok(quote!(#twins #implementation))
}

fn unnormalised_trait(block: &Block<'_>, reference: &ImplItemFn) -> Result<TokenStream> {
    let unused = ["in_support", "log_base_measure", "in_domain", "start", "parameters", "adapted"];
    if let Some(function) = unused.iter().find_map(|name| block.function(name)) {
        let message = "remove this: with `reference`, the margins give the support and the base measure, and θ starts at 0";
        return Err(Error::new_spanned(&function.sig.ident, message));
    }
    let [] = argument_types(reference, "fn reference(&self) -> [Margin; D]")?;
    let (module, margins) = (quote!(::pncrit::__private::unnormalised), call(reference, &[]));
    let mut items = quote! {
        fn reference(&self) -> ::std::vec::Vec<#module::Margin> { ::core::iter::FromIterator::from_iter(#margins) }
    };
    items.extend(names(block, "coordinate_names")?);
    if let Some(function) = block.function("exponent_change") {
        let expected = "fn exponent_change(theta: &[f64], x: &[f64], coordinate: usize, value: f64) -> f64";
        let [_, _, _, _] = argument_types(function, expected)?;
        let change = call(function, &[quote!(theta, x, coordinate, value)]);
        items.extend(quote! {
            #[inline]
            fn exponent_change(&self, theta: &[f64], x: &[f64], coordinate: usize, value: f64) -> ::core::option::Option<f64> {
                ::core::option::Option::Some(#change)
            }
        });
    }
    Ok(block.implement(&quote!(#module::Unnormalised), &items))
}

fn start(function: &ImplItemFn) -> Result<TokenStream> {
    let mean = if arguments(&function.sig).next().is_none() {
        Vec::new()
    } else {
        let [ty] = argument_types(function, "fn start(mean: [f64; P]) -> [f64; P]")?;
        vec![pass_vector(ty, &quote!(_mean))?]
    };
    let theta = as_sequence(function, call(function, &mean));
    Ok(quote! {
        fn start(&self, _mean: &[f64]) -> ::core::option::Option<impl ::core::iter::IntoIterator<Item = f64>> {
            ::core::option::Option::Some(#theta)
        }
    })
}

fn adapted(function: &ImplItemFn) -> Result<TokenStream> {
    let expected =
        "fn adapted<'a>(&self, rows: impl Iterator<Item = (&'a Observation, f64)>) -> Result<Self, Error>";
    let [_] = argument_types(function, expected)?;
    let model = call(function, &[quote!(rows)]);
    Ok(quote! {
        fn adapted<'__rows>(
            &self,
            rows: impl ::core::iter::Iterator<Item = (&'__rows Self::Observation, f64)> + ::core::clone::Clone,
        ) -> ::core::result::Result<::core::option::Option<Self>, ::pncrit::Error>
        where
            Self::Observation: '__rows,
        {
            #model.map(::core::option::Option::Some)
        }
    })
}

/// The method for an optional function of one observation.
fn of_observation(block: &Block<'_>, name: &str, result: &TokenStream) -> Result<Option<TokenStream>> {
    let Some(function) = block.function(name) else { return Ok(None) };
    let [ty] = argument_types(function, &format!("fn {name}(x: Observation) -> {result}"))?;
    let (method, value) = (format_ident!("{name}"), call(function, &[pass_observation(ty, &quote!(x))]));
    Ok(Some(quote!(#[inline] fn #method(&self, x: &Self::Observation) -> #result { #value })))
}

/// The value of an optional item that is a function without arguments or, in capitals, a constant.
pub(super) fn setting(block: &Block<'_>, name: &str) -> Result<Option<TokenStream>> {
    if let Some(function) = block.function(name) {
        let [] = argument_types(function, &format!("fn {name}(&self)"))?;
        return Ok(Some(call(function, &[])));
    }
    Ok(block.item.items.iter().find_map(|item| match item {
        ImplItem::Const(syn::ImplItemConst { ident, .. }) if *ident == name.to_uppercase() => {
            Some(quote_spanned!(ident.span()=> Self::#ident))
        }
        _ => None,
    }))
}

/// The method for an optional list of names.
pub(super) fn names(block: &Block<'_>, name: &str) -> Result<Option<TokenStream>> {
    let method = format_ident!("{name}");
    Ok(setting(block, name)?.map(|names| {
        quote! {
            fn #method(&self) -> ::std::vec::Vec<::std::string::String> {
                ::pncrit::__private::calculus::glue::strings(#names)
            }
        }
    }))
}
