//! The text of a macro call, as a tree. Nothing here knows what a name refers to.

mod expression;

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Ident, LitInt, Result, Token, Visibility, token};

use super::symmetry::Sign;
pub use expression::{Atom, Product, Sum};

/// Deeper brackets would overflow the stack of the recursive stages.
const MAX_NESTING: usize = 64;

/// One statement of a call or of a binding.
pub enum Item {
    Size {
        name: Ident,
        value: SizeValue,
    },
    /// A set of rows, or the groups of the set `of`.
    Rows {
        indices: Vec<Ident>,
        size: Ident,
        of: Option<Ident>,
    },
    Tensor {
        docs: Vec<String>,
        name: Ident,
        sizes: Vec<Subscript>,
        properties: Vec<Property>,
    },
    Let {
        inline: bool,
        equation: Equation,
    },
    Define(Equation),
    Function(Function),
    Binding(Binding),
}

pub enum SizeValue {
    Runtime {
        typical: Option<usize>,
    },
    Fixed(usize),
    /// Parts of a direct sum. One that the call mentions nowhere else is a Rust constant.
    Sum(Vec<Ident>),
    /// A constant Rust expression.
    Constant(TokenStream),
}

pub struct Function {
    pub docs: Vec<String>,
    pub visibility: Visibility,
    pub name: Ident,
    pub outputs: Vec<Equation>,
    /// Whether the outputs stand in braces, and so come back as a struct.
    pub braced: bool,
}

pub struct Binding {
    pub docs: Vec<String>,
    pub name: Ident,
    pub parents: Vec<Ident>,
    pub items: Vec<Item>,
}

pub struct Equation {
    pub docs: Vec<String>,
    pub name: Ident,
    pub slots: Vec<Slot>,
    pub properties: Vec<Property>,
    pub body: Sum,
}

impl Equation {
    pub fn letters(&self) -> Vec<String> {
        self.slots.iter().map(|slot| slot.index.to_string()).collect()
    }
}

/// An index on a left-hand side, perhaps confined to one part of a direct sum.
pub struct Slot {
    pub index: Ident,
    pub part: Option<Ident>,
}

pub struct Property {
    pub span: Span,
    pub kind: PropertyKind,
}

pub enum PropertyKind {
    /// Symmetric or antisymmetric in the listed slots, or in all of them.
    Symmetric(Option<Vec<usize>>, Sign),
    /// Unchanged or negated by the permutation with these cycles.
    Cycles(Vec<Vec<usize>>, Sign),
    Exchange([[usize; 2]; 2]),
    Diagonal,
    Identity,
    Inverse(Ident),
    Operator,
    Sparse,
}

impl PropertyKind {
    pub fn is_symmetry(&self) -> bool {
        matches!(self, Self::Symmetric(..) | Self::Cycles(..) | Self::Exchange(_))
    }
}

/// An index or a size.
pub enum Subscript {
    Name(Ident),
    Literal(usize, Span),
}

impl Subscript {
    pub fn name(&self) -> Option<&Ident> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }

    pub fn span(&self) -> Span {
        match self {
            Self::Name(name) => name.span(),
            Self::Literal(_, span) => *span,
        }
    }
}

/// Parses every statement on its own, so that one mistake does not hide the next.
pub fn parse(tokens: TokenStream, errors: &mut Vec<Error>) -> Vec<Item> {
    if let Some(span) = too_deep(tokens.clone(), 0) {
        errors.push(Error::new(span, format!("brackets nest more than {MAX_NESTING} deep")));
        return Vec::new();
    }
    let mut items = Vec::new();
    for statement in statements(with_visible_brackets(tokens)) {
        let end = statement.last().map_or_else(Span::call_site, TokenTree::span);
        let parser = |input: ParseStream| item(input, end, errors);
        match parser.parse2(statement.into_iter().collect()) {
            Ok(item) => items.push(item),
            Err(error) => errors.push(error),
        }
    }
    items
}

fn too_deep(tokens: TokenStream, depth: usize) -> Option<Span> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Group(group) if depth == MAX_NESTING => Some(group.span()),
        TokenTree::Group(group) => too_deep(group.stream(), depth + 1),
        _ => None,
    })
}

/// An expression from `macro_rules!` arrives in invisible brackets, which a parser looks through.
fn with_visible_brackets(tokens: TokenStream) -> TokenStream {
    let is_operator =
        |token: TokenTree| matches!(token, TokenTree::Punct(punct) if "+-*/".contains(punct.as_char()));
    let visible = |token: TokenTree| {
        let TokenTree::Group(group) = token else { return token };
        let is_expression =
            group.delimiter() == Delimiter::None && group.stream().into_iter().any(is_operator);
        let delimiter = if is_expression { Delimiter::Parenthesis } else { group.delimiter() };
        let mut visible = Group::new(delimiter, with_visible_brackets(group.stream()));
        visible.set_span(group.span());
        visible.into()
    };
    tokens.into_iter().map(visible).collect()
}

fn statements(tokens: TokenStream) -> Vec<Vec<TokenTree>> {
    let mut statements = vec![Vec::new()];
    for token in tokens {
        let ends = match &token {
            TokenTree::Punct(punct) => punct.as_char() == ';',
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            _ => false,
        };
        statements.last_mut().expect("never empty").push(token);
        if ends {
            statements.push(Vec::new());
        }
    }
    statements.retain(|statement| !statement.is_empty() && statement[0].to_string() != ";");
    statements
}

fn item(input: ParseStream, end: Span, errors: &mut Vec<Error>) -> Result<Item> {
    let docs = docs(input)?;
    let visibility: Visibility = input.parse()?;
    if input.parse::<Option<Token![fn]>>()?.is_some() {
        return function(input, docs, visibility, end).map(Item::Function);
    }
    if !matches!(visibility, Visibility::Inherited) {
        return Err(Error::new_spanned(visibility, "only a `fn` has a visibility"));
    }
    let item = if input.parse::<Option<Token![let]>>()?.is_some() {
        Item::Let { inline: false, equation: equation(input, docs)? }
    } else if input.peek2(Ident) {
        let keyword: Ident = input.parse()?;
        match keyword.to_string().as_str() {
            "size" => Item::Size { name: input.parse()?, value: size_value(input)? },
            "rows" | "groups" => {
                let indices = names(input)?;
                input.parse::<Token![:]>()?;
                let size = input.parse()?;
                Item::Rows {
                    indices,
                    size,
                    of: (keyword == "groups").then(|| grouped_rows(input)).transpose()?,
                }
            }
            "tensor" => Item::Tensor {
                docs,
                name: input.parse()?,
                sizes: square_list(input)?,
                properties: properties(input)?,
            },
            "inline" => Item::Let { inline: true, equation: equation(input, docs)? },
            "binding" => {
                let name = input.parse()?;
                let parents =
                    if input.parse::<Option<Token![:]>>()?.is_some() { names(input)? } else { vec![] };
                let body;
                syn::braced!(body in input);
                return Ok(Item::Binding(Binding {
                    docs,
                    name,
                    parents,
                    items: parse(body.parse()?, errors),
                }));
            }
            _ => {
                let expected =
                    "expected `size`, `rows`, `groups`, `tensor`, `let`, `inline`, `fn` or `binding`";
                return Err(Error::new(keyword.span(), expected));
            }
        }
    } else {
        Item::Define(equation(input, docs)?)
    };
    semicolon(input, end)?;
    Ok(item)
}

fn semicolon(input: ParseStream, end: Span) -> Result<()> {
    if input.is_empty() {
        return Err(Error::new(end, "expected `;` after this"));
    }
    input.parse::<Token![;]>().map(drop)
}

fn docs(input: ParseStream) -> Result<Vec<String>> {
    let text = |attribute: Attribute| {
        if let syn::Meta::NameValue(pair) = &attribute.meta
            && pair.path.is_ident("doc")
            && let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) = &pair.value
        {
            return Ok(text.value());
        }
        Err(Error::new_spanned(attribute, "only doc comments are allowed here"))
    };
    Attribute::parse_outer(input)?.into_iter().map(text).collect()
}

fn function(
    input: ParseStream,
    comments: Vec<String>,
    visibility: Visibility,
    end: Span,
) -> Result<Function> {
    if !input.peek2(token::Brace) {
        let output = equation(input, Vec::new())?;
        semicolon(input, end)?;
        let name = output.name.clone();
        return Ok(Function { docs: comments, visibility, name, outputs: vec![output], braced: false });
    }
    let name: Ident = input.parse()?;
    let body;
    syn::braced!(body in input);
    let mut outputs = Vec::new();
    while !body.is_empty() {
        outputs.push(equation(&body, docs(&body)?)?);
        semicolon(&body, end)?;
    }
    if outputs.is_empty() {
        return Err(Error::new(name.span(), "a `fn` needs at least one output, such as `y[i] = ...;`"));
    }
    Ok(Function { docs: comments, visibility, name, outputs, braced: true })
}

fn size_value(input: ParseStream) -> Result<SizeValue> {
    if input.parse::<Option<Token![~]>>()?.is_some() {
        return Ok(SizeValue::Runtime { typical: Some(number(input)?) });
    }
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Ok(SizeValue::Runtime { typical: None });
    }
    let value = input.parse::<syn::Expr>()?.into_token_stream();
    if syn::parse2::<LitInt>(value.clone()).is_ok() {
        return number.parse2(value).map(SizeValue::Fixed);
    }
    Ok(match Punctuated::<Ident, Token![+]>::parse_separated_nonempty.parse2(value.clone()) {
        Ok(parts) if parts.len() > 1 => SizeValue::Sum(parts.into_iter().collect()),
        _ => SizeValue::Constant(value),
    })
}

fn grouped_rows(input: ParseStream) -> Result<Ident> {
    match input.parse::<Ident>() {
        Ok(word) if word == "of" => input.parse(),
        _ => Err(input.error("name the rows that are grouped: `groups g: clusters of data;`")),
    }
}

fn number(input: ParseStream) -> Result<usize> {
    Ok(input.parse::<LitInt>()?.base10_parse::<u32>()? as usize)
}

fn names(input: ParseStream) -> Result<Vec<Ident>> {
    Ok(Punctuated::<Ident, Token![,]>::parse_separated_nonempty(input)?.into_iter().collect())
}

/// `[a, b]`, or nothing for a scalar.
fn square_list<T: Parse>(input: ParseStream) -> Result<Vec<T>> {
    if !input.peek(token::Bracket) {
        return Ok(Vec::new());
    }
    let list;
    syn::bracketed!(list in input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated(&list)?.into_iter().collect())
}

fn round_list<T>(input: ParseStream, element: fn(ParseStream) -> Result<T>) -> Result<Vec<T>> {
    let list;
    syn::parenthesized!(list in input);
    Ok(list.parse_terminated(element, Token![,])?.into_iter().collect())
}

fn properties(input: ParseStream) -> Result<Vec<Property>> {
    if input.parse::<Option<Token![:]>>()?.is_none() {
        return Ok(Vec::new());
    }
    Ok(Punctuated::<Property, Token![,]>::parse_separated_nonempty(input)?.into_iter().collect())
}

impl Parse for Property {
    fn parse(input: ParseStream) -> Result<Self> {
        let word: Ident = input.parse()?;
        let span = word.span();
        let kind = match word.to_string().as_str() {
            "symmetric" => symmetry(input, 1)?,
            "antisymmetric" => symmetry(input, -1)?,
            "exchange" => match round_list(input, |pair| round_list(pair, number))?.as_slice() {
                [a, b] if a.len() == 2 && b.len() == 2 => {
                    PropertyKind::Exchange([[a[0], a[1]], [b[0], b[1]]])
                }
                _ => return Err(Error::new(span, "write two pairs of slots: `exchange((0, 1), (2, 3))`")),
            },
            "diagonal" => PropertyKind::Diagonal,
            "identity" => PropertyKind::Identity,
            "operator" => PropertyKind::Operator,
            "sparse" => PropertyKind::Sparse,
            "inverse" => match round_list(input, Ident::parse)?.as_slice() {
                [of] => PropertyKind::Inverse(of.clone()),
                _ => return Err(Error::new(span, "name one matrix: `inverse(G)`")),
            },
            _ => {
                let expected = "expected `symmetric`, `antisymmetric`, `exchange`, `diagonal`, `identity`, `inverse`, `operator` or `sparse`";
                return Err(Error::new(span, expected));
            }
        };
        Ok(Self { span, kind })
    }
}

/// What follows `symmetric` or `antisymmetric`: nothing, `(0, 1)`, or cycles as in `((0, 2)(1, 3))`.
fn symmetry(input: ParseStream, sign: Sign) -> Result<PropertyKind> {
    if !input.peek(token::Paren) {
        return Ok(PropertyKind::Symmetric(None, sign));
    }
    let inner;
    syn::parenthesized!(inner in input);
    let mut cycles = Vec::new();
    while inner.peek(token::Paren) {
        cycles.push(round_list(&inner, number)?);
    }
    if !cycles.is_empty() {
        return Ok(PropertyKind::Cycles(cycles, sign));
    }
    Ok(PropertyKind::Symmetric(Some(inner.parse_terminated(number, Token![,])?.into_iter().collect()), sign))
}

impl Parse for Subscript {
    fn parse(input: ParseStream) -> Result<Self> {
        let span = input.span();
        if input.peek(LitInt) {
            Ok(Self::Literal(number(input)?, span))
        } else {
            input.parse().map(Self::Name)
        }
    }
}

impl Parse for Slot {
    fn parse(input: ParseStream) -> Result<Self> {
        let index = input.parse()?;
        let part = input.parse::<Option<Token![:]>>()?.map(|_| input.parse()).transpose()?;
        Ok(Self { index, part })
    }
}

fn equation(input: ParseStream, docs: Vec<String>) -> Result<Equation> {
    let (name, slots, properties) = (input.parse()?, square_list(input)?, properties(input)?);
    input.parse::<Token![=]>()?;
    Ok(Equation { docs, name, slots, properties, body: input.parse()? })
}
