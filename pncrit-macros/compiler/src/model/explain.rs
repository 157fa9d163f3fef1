//! The expansions in a source file, for a person to read.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta, Result};

/// What `#[pn_model]` adds beside one item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expansion {
    /// The model's type, or the helper's name.
    pub name: String,
    /// The generated Rust, formatted.
    pub code: String,
}

/// Finds every `#[pn_model]` item in a source file, at any depth, and expands it.
///
/// # Errors
/// If the source is not Rust or has too deep an expression, or the attribute refuses an item.
pub fn explain(source: &str) -> Result<Vec<Expansion>> {
    super::depth::check(source.trim_prefix('\u{feff}').parse()?)?;
    let mut finder = Finder(Vec::new());
    finder.visit_file(&syn::parse_file(source)?);
    finder.0.into_iter().collect()
}

struct Finder(Vec<Result<Expansion>>);

impl Visit<'_> for Finder {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Fn(function) => (&function.attrs, function.sig.ident.to_string()),
            Item::Impl(block) => (&block.attrs, block.self_ty.to_token_stream().to_string()),
            _ => return visit::visit_item(self, item),
        };
        if let Some(attribute) = attributes.iter().find(|attribute| is_pn_model(attribute)) {
            let arguments = match &attribute.meta {
                Meta::List(list) => list.tokens.clone(),
                _ => Default::default(),
            };
            let file = super::generate(&arguments, item).and_then(syn::parse2);
            self.0.push(file.map(|file| Expansion { name, code: prettyplease::unparse(&file) }));
        }
        visit::visit_item(self, item);
    }
}

fn is_pn_model(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|segment| segment.ident == "pn_model")
}
