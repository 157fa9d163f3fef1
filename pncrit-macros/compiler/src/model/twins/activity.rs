//! Whether a value depends on the parameters, and how its type and expression change if it does.

use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ReturnType, Stmt, Type, parse_quote_spanned};

use super::matrices::names_matrix;

/// References, collections and iterators have the activity of what they hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    /// No value at all: an empty collection, or a branch that never ends.
    #[default]
    Nothing,
    /// Data, constants, counts and truth values.
    Passive,
    /// Depends on the parameters.
    Active,
    /// A tuple, field by field, as from `zip` and `enumerate`.
    Tuple(Vec<Activity>),
}

/// Deeper tuples count as one value, so that `x = (x, y)` cannot grow for ever.
const MAX_TUPLE_DEPTH: usize = 6;

impl Activity {
    pub fn tuple(fields: Vec<Self>) -> Self {
        let tuple = Self::Tuple(fields);
        if tuple.depth() > MAX_TUPLE_DEPTH { tuple.flattened() } else { tuple }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Tuple(fields) => 1 + fields.iter().map(Self::depth).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// The activity of a value of this type in which every `f64` is active.
    pub fn of_type(ty: &Type) -> Self {
        match super::super::block::referent(ty) {
            Type::Tuple(it) => Self::Tuple(it.elems.iter().map(Self::of_type).collect()),
            other if mentions_f64(other) => Self::Active,
            _ => Self::Passive,
        }
    }

    /// The activity of what a function's twin returns.
    pub fn of_output(output: &ReturnType) -> Self {
        match output {
            ReturnType::Type(_, ty) => Self::of_type(ty),
            ReturnType::Default => Self::Nothing,
        }
    }

    pub fn is_active(&self) -> bool {
        match self {
            Self::Tuple(fields) => fields.iter().any(Self::is_active),
            _ => *self == Self::Active,
        }
    }

    /// The activity of a number computed from this value.
    pub fn flattened(&self) -> Self {
        if self.is_active() { Self::Active } else { Self::Passive }
    }

    pub fn field(&self, index: usize) -> Self {
        match self {
            Self::Tuple(fields) => fields.get(index).cloned().unwrap_or_default(),
            _ => self.clone(),
        }
    }

    /// The activity of a place that may hold either value.
    pub fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Nothing, it) | (it, Self::Nothing) => it.clone(),
            (Self::Active, _) | (_, Self::Active) => Self::Active,
            (Self::Passive, it) | (it, Self::Passive) => it.clone(),
            (Self::Tuple(a), Self::Tuple(b)) => {
                Self::Tuple((0..a.len().max(b.len())).map(|i| self.field(i).join(&other.field(i))).collect())
            }
        }
    }

    /// Joins in place, and returns the result.
    pub fn absorb(&mut self, other: &Self) -> Self {
        *self = self.join(other);
        self.clone()
    }

    /// Replaces `f64` in the active parts of a type.
    pub fn retype(&self, ty: &mut Type) {
        if self.is_active() {
            Retype(self).visit_type_mut(ty);
        }
    }

    /// Converts `expr`, whose activity is `own`, to the type of a value with this activity.
    pub fn lift(&self, expr: &mut Expr, own: &Self) {
        if !self.is_active() || own == self || matches!(own, Self::Nothing | Self::Active) {
            return;
        }
        match expr {
            Expr::Tuple(tuple) => {
                for (index, field) in tuple.elems.iter_mut().enumerate() {
                    self.field(index).lift(field, &own.field(index));
                }
            }
            Expr::Call(call) if matches!(&*call.func, Expr::Path(it) if it.path.is_ident("Some")) => {
                call.args.iter_mut().for_each(|value| self.lift(value, own));
            }
            Expr::Block(it) if it.label.is_none() => self.lift_tail(&mut it.block, own),
            _ => {
                *expr = parse_quote_spanned! {expr.span()=>
                    ::pncrit::__private::calculus::glue::Lift(#expr).lift::<__A>().get()
                };
            }
        }
    }

    /// Lifts the value of a block.
    pub fn lift_tail(&self, block: &mut syn::Block, own: &Self) {
        if let Some(Stmt::Expr(tail, None)) = block.stmts.last_mut() {
            self.lift(tail, own);
        }
    }
}

struct Retype<'a>(&'a Activity);

impl VisitMut for Retype<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        if is_f64(ty) {
            *ty = parse_quote_spanned!(ty.span()=> ::pncrit::__private::calculus::Number<__A>);
        } else if let Type::Tuple(tuple) = ty {
            tuple.elems.iter_mut().enumerate().for_each(|(index, field)| self.0.field(index).retype(field));
        } else if mentions_f64(ty) {
            visit_mut::visit_type_mut(self, ty);
        }
    }

    // The length of an array stays as it is.
    fn visit_expr_mut(&mut self, _: &mut Expr) {}
}

/// Whether the type is spelt `f64`.
pub fn is_f64(ty: &Type) -> bool {
    ty.to_token_stream().to_string() == "f64"
}

/// Whether `f64` appears anywhere in the type, other than in a matrix, which can only be data.
pub fn mentions_f64(ty: &Type) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_path(&mut self, path: &syn::Path) {
            if !names_matrix(path) {
                syn::visit::visit_path(self, path);
            }
        }
        fn visit_ident(&mut self, name: &syn::Ident) {
            self.0 |= name == "f64";
        }
    }
    let mut search = Search(false);
    search.visit_type(ty);
    search.0
}
