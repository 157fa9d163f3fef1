//! A model's `impl` block, and the pieces that every kind of model builds from it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, ImplItem, ImplItemFn, ItemImpl, PatType, Result, ReturnType, Signature, Type};

use super::twins::{self, Function, is_f64, twin_name};

/// The block under the attribute.
pub struct Block<'a> {
    /// The block as written.
    pub item: &'a ItemImpl,
}

impl<'a> Block<'a> {
    pub fn new(item: &'a ItemImpl) -> Self {
        Self { item }
    }

    pub fn functions(&self) -> impl Iterator<Item = &'a ImplItemFn> {
        self.item.items.iter().filter_map(|item| if let ImplItem::Fn(it) = item { Some(it) } else { None })
    }

    pub fn function(&self, name: &str) -> Option<&'a ImplItemFn> {
        self.functions().find(|function| function.sig.ident == name)
    }

    /// The type's own name, without its path or generics.
    pub fn type_name(&self) -> String {
        match &*self.item.self_ty {
            Type::Path(it) => it.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default(),
            other => other.to_token_stream().to_string(),
        }
    }

    /// `impl Trait for Model { items }`, with the block's generics.
    pub fn implement(&self, trait_path: &TokenStream, items: &TokenStream) -> TokenStream {
        let (generics, _, bounds) = self.item.generics.split_for_impl();
        let model = &self.item.self_ty;
        quote! {
            #[automatically_derived]
            #[allow(clippy::all, clippy::pedantic)]
            impl #generics #trait_path for #model #bounds { #items }
        }
    }

    /// An `impl` block with the twins of the `roots` that exist, and of the helpers that they hand
    /// parameters to. A root is a name, and the positions after `self` of the arguments to
    /// differentiate in.
    pub fn twins(&self, roots: &[(&str, &[usize])]) -> Result<TokenStream> {
        let functions: Vec<Function<'_>> = self
            .functions()
            .map(|it| Function {
                attributes: &it.attrs,
                visibility: &it.vis,
                signature: &it.sig,
                body: &it.block,
            })
            .collect();
        let position = |name: &str| functions.iter().position(|it| it.signature.ident == name);
        let roots: Vec<_> =
            roots.iter().filter_map(|&(name, active)| Some((position(name)?, active))).collect();
        let twins = twins::rewrite(&functions, &roots)?;
        let (generics, _, bounds) = self.item.generics.split_for_impl();
        let model = &self.item.self_ty;
        Ok(quote!(impl #generics #model #bounds { #(#twins)* }))
    }
}

/// The arguments after `self`.
pub fn arguments(signature: &Signature) -> impl Iterator<Item = &PatType> {
    signature.inputs.iter().filter_map(|input| if let FnArg::Typed(it) = input { Some(it) } else { None })
}

/// The types of exactly `N` arguments after an optional `&self`, or an error that shows `expected`.
pub fn argument_types<'a, const N: usize>(function: &'a ImplItemFn, expected: &str) -> Result<[&'a Type; N]> {
    if let Some(receiver) = function.sig.receiver()
        && !matches!(receiver.kind, syn::ReceiverKind::Reference(_, _, None))
    {
        return Err(Error::new_spanned(receiver, "write `&self`: a model is shared, and never changed"));
    }
    let types: Vec<&Type> = arguments(&function.sig).map(|it| &*it.ty).collect();
    types.try_into().map_err(|_| Error::new_spanned(&function.sig.ident, format!("write `{expected}`")))
}

/// A call of the function as written, from a method that has `self`.
pub fn call(function: &ImplItemFn, arguments: &[TokenStream]) -> TokenStream {
    let name = &function.sig.ident;
    let receiver = function.sig.receiver().map(|_| quote!(self,));
    quote_spanned!(name.span()=> Self::#name(#receiver #(#arguments),*))
}

/// A call of the function's twin, from a method that has `self` and is generic in `__A: Algebra`.
pub fn call_twin(function: &ImplItemFn, arguments: &[TokenStream]) -> TokenStream {
    let name = twin_name(&function.sig.ident);
    let receiver = function.sig.receiver().map(|_| quote!(self,));
    quote_spanned!(name.span()=> Self::#name::<__A>(#receiver #(#arguments),*))
}

/// The type behind a reference, or the type itself.
pub fn referent(ty: &Type) -> &Type {
    match ty {
        Type::Reference(it) => referent(&it.elem),
        Type::Group(it) => referent(&it.elem),
        Type::Paren(it) => referent(&it.elem),
        _ => ty,
    }
}

/// Passes `reference`, a `&T`, to an argument of type `T` or `&T`.
pub fn pass_observation(ty: &Type, reference: &TokenStream) -> TokenStream {
    match ty {
        Type::Reference(_) => reference.clone(),
        _ => quote_spanned!(ty.span()=> ::core::clone::Clone::clone(#reference)),
    }
}

/// Passes `slice` to an argument of type `f64`, `[f64; N]`, `[f64]` or `Vec<f64>`, or a reference to one.
pub fn pass_vector(ty: &Type, slice: &TokenStream) -> Result<TokenStream> {
    let borrow = matches!(ty, Type::Reference(_)).then(|| quote!(&));
    match referent(ty) {
        Type::Slice(it) if is_f64(&it.elem) => Ok(slice.clone()),
        Type::Array(it) if is_f64(&it.elem) => {
            Ok(quote!(#borrow ::pncrit::__private::calculus::glue::array(#slice)))
        }
        scalar if is_f64(scalar) => Ok(quote!(#borrow #slice[0])),
        vector if vector.to_token_stream().to_string() == "Vec < f64 >" => {
            Ok(quote!(#borrow #slice.to_vec()))
        }
        _ => Err(Error::new_spanned(ty, "write the parameters as `f64`, `[f64; N]` or `&[f64]`")),
    }
}

/// How many numbers the type holds, where the type says so.
pub fn fixed_length(ty: &Type) -> Option<TokenStream> {
    match referent(ty) {
        Type::Array(it) => Some(it.len.to_token_stream()),
        scalar => is_f64(scalar).then(|| quote!(1)),
    }
}

/// The function's `result` as something to iterate over, even where it is a single `f64`.
pub fn as_sequence(function: &ImplItemFn, result: TokenStream) -> TokenStream {
    match &function.sig.output {
        ReturnType::Type(_, ty) if is_f64(ty) => quote!([#result]),
        _ => result,
    }
}
