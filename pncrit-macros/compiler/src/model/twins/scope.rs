//! Variables, their scopes and what is known about them.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Error, Expr, Ident, Member, Pat, Signature};

use super::Function;
use super::activity::Activity;

/// What has been learnt about one function. It only ever grows.
#[derive(Clone, PartialEq)]
pub struct Facts {
    /// The arguments after `self`, joined over all calls.
    pub arguments: Vec<Activity>,
    /// Variables and results of closures and loops, in the order in which a rewriting meets them.
    slots: Vec<Activity>,
}

impl Facts {
    pub fn new(signature: &Signature) -> Self {
        let count = super::super::block::arguments(signature).count();
        Self { arguments: vec![Activity::Passive; count], slots: Vec::new() }
    }
}

/// A place in [`Facts`].
#[derive(Clone, Copy)]
pub struct Slot(usize);

#[derive(Clone)]
pub struct Variable {
    name: Ident,
    /// For a closure, its result.
    pub slot: Slot,
    /// The variables that it may be a mutable borrow of.
    borrows: Vec<Slot>,
    /// For a closure, its arguments.
    pub arguments: Vec<Slot>,
}

/// The state of one rewriting of one function.
pub struct Rewriter<'a> {
    pub functions: &'a [Function<'a>],
    pub all_facts: &'a mut [Facts],
    current: usize,
    errors: &'a mut Vec<Error>,
    slots_used: usize,
    pub variables: Vec<Variable>,
    /// Where `return` goes: the function, then the closures around the present expression.
    pub returns: Vec<Slot>,
    /// Where `break` goes, with the labels.
    pub breaks: Vec<(Option<Ident>, Slot)>,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        functions: &'a [Function<'a>],
        all_facts: &'a mut [Facts],
        current: usize,
        errors: &'a mut Vec<Error>,
    ) -> Self {
        let (variables, returns, breaks) = Default::default();
        Self { functions, all_facts, current, errors, slots_used: 0, variables, returns, breaks }
    }

    pub fn facts(&mut self) -> &mut Facts {
        &mut self.all_facts[self.current]
    }

    pub fn refuse(&mut self, tokens: impl ToTokens, message: &str) {
        self.errors.push(Error::new_spanned(tokens, message));
    }

    /// The next slot. Every rewriting must ask for slots in the same order.
    pub fn slot(&mut self) -> Slot {
        self.slots_used += 1;
        let used = self.slots_used;
        if self.facts().slots.len() < used {
            self.facts().slots.push(Activity::Nothing);
        }
        Slot(used - 1)
    }

    /// Notes that a value reaches the slot, and returns all that is known to.
    pub fn learn(&mut self, slot: Slot, activity: &Activity) -> Activity {
        self.facts().slots[slot.0].absorb(activity)
    }

    pub fn known(&self, slot: Slot) -> Activity {
        self.all_facts[self.current].slots[slot.0].clone()
    }

    pub fn variable(&self, name: &Ident) -> Option<&Variable> {
        self.variables.iter().rev().find(|variable| variable.name == *name)
    }

    /// The variable that the expression names.
    pub fn named(&self, expr: &Expr) -> Option<&Variable> {
        if let Expr::Path(it) = expr { self.variable(it.path.get_ident()?) } else { None }
    }

    /// Runs `body`, and forgets the variables that it declares.
    pub fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.variables.len();
        let result = body(self);
        self.variables.truncate(depth);
        result
    }

    pub fn declare(&mut self, name: &Ident, slot: Slot, borrows: &[Slot], arguments: Vec<Slot>) {
        self.variables.push(Variable { name: name.clone(), slot, borrows: borrows.to_vec(), arguments });
    }

    /// Declares a pattern's variables for a value, and returns the activity that the value must be
    /// given, which is higher if they are later assigned something active.
    pub fn bind(&mut self, pattern: &mut Pat, value: &Activity, borrows: &[Slot]) -> Activity {
        let mut all = |patterns: &mut dyn Iterator<Item = &mut Pat>| {
            patterns.fold(value.clone(), |needed, it| needed.join(&self.bind(it, value, borrows)))
        };
        match pattern {
            Pat::Or(it) => all(&mut it.cases.iter_mut()),
            Pat::Slice(it) => all(&mut it.elems.iter_mut()),
            Pat::TupleStruct(it) => all(&mut it.elems.iter_mut()),
            Pat::Struct(it) => all(&mut it.fields.iter_mut().map(|field| &mut *field.pat)),
            Pat::Paren(it) => self.bind(&mut it.pat, value, borrows),
            Pat::Reference(it) => self.bind(&mut it.pat, value, borrows),
            Pat::Ident(it) => {
                let slot = self.slot();
                self.declare(&it.ident, slot, borrows, Vec::new());
                if let Some((_, inner)) = &mut it.subpat {
                    self.bind(inner, value, borrows);
                }
                self.learn(slot, value)
            }
            Pat::Tuple(it) if it.elems.iter().any(|field| matches!(field, Pat::Rest(_))) => {
                it.elems.iter_mut().for_each(|field| drop(self.bind(field, &value.flattened(), borrows)));
                value.clone()
            }
            Pat::Tuple(it) => {
                let fields = it.elems.iter_mut().enumerate();
                Activity::tuple(
                    fields.map(|(index, field)| self.bind(field, &value.field(index), borrows)).collect(),
                )
            }
            Pat::Type(it) => {
                let value =
                    if super::mentions_f64(&it.ty) || !is_plain(&it.ty) { value } else { &Activity::Passive };
                let needed = self.bind(&mut it.pat, value, borrows);
                needed.retype(&mut it.ty);
                needed
            }
            Pat::Guard(it) => {
                let needed = self.bind(&mut it.pat, value, borrows);
                self.expr(&mut it.guard);
                needed
            }
            Pat::Lit(_) | Pat::Range(_) if value.is_active() => {
                self.refuse(
                    pattern,
                    "a value that depends on the parameters cannot be matched: compare it with `if`",
                );
                value.clone()
            }
            _ => value.clone(),
        }
    }

    /// Notes that a value is stored in a place, and returns the activity of the place.
    pub fn store(&mut self, place: &Expr, value: &Activity) -> Activity {
        match place {
            Expr::Index(it) => self.store(&it.expr, value),
            Expr::Unary(it) => self.store(&it.expr, value),
            Expr::Paren(it) => self.store(&it.expr, value),
            Expr::Reference(it) => self.store(&it.expr, value),
            Expr::MethodCall(it) => self.store(&it.receiver, value),
            Expr::Array(it) => {
                it.elems.iter().fold(value.clone(), |all, item| all.join(&self.store(item, value)))
            }
            Expr::Tuple(it) => Activity::tuple(
                it.elems.iter().enumerate().map(|(i, field)| self.store(field, &value.field(i))).collect(),
            ),
            Expr::Field(it) => match &it.member {
                Member::Unnamed(position) => {
                    let index = position.index as usize;
                    let mut fields = vec![Activity::Nothing; index];
                    fields.push(value.clone());
                    self.store(&it.base, &Activity::tuple(fields)).field(index)
                }
                Member::Named(name) => {
                    if value.is_active() {
                        self.refuse(name, STRUCT_FIELD);
                    }
                    Activity::Passive
                }
            },
            _ => match self.named(place).cloned() {
                Some(variable) => {
                    if value.is_active() {
                        variable.borrows.iter().for_each(|&slot| drop(self.learn(slot, value)));
                    }
                    self.learn(variable.slot, value)
                }
                None => value.clone(),
            },
        }
    }

    /// The variables that the value of the expression may borrow mutably.
    pub fn borrows(&self, expr: &Expr) -> Vec<Slot> {
        let mut search = Borrows { rewriter: self, mutable: false, found: Vec::new() };
        search.visit_expr(expr);
        search.found
    }
}

pub const STRUCT_FIELD: &str =
    "a struct cannot hold a value that depends on the parameters: use a tuple, an array or a `Vec`";

/// Whether the type is a single word, such as `usize`.
fn is_plain(ty: &syn::Type) -> bool {
    matches!(ty, syn::Type::Path(it) if it.path.get_ident().is_some())
}

struct Borrows<'r, 'a> {
    rewriter: &'r Rewriter<'a>,
    mutable: bool,
    found: Vec<Slot>,
}

impl Visit<'_> for Borrows<'_, '_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let outer = self.mutable;
        match expr {
            Expr::Path(_) => {
                if let Some(variable) = self.rewriter.named(expr) {
                    self.found.extend(&variable.borrows);
                    self.found.extend(outer.then_some(variable.slot));
                }
            }
            Expr::Index(it) => self.visit_expr(&it.expr),
            Expr::Reference(it) => {
                self.mutable |= it.mutability.is_some();
                self.visit_expr(&it.expr);
            }
            Expr::MethodCall(it) => {
                self.mutable |= it.method.to_string().ends_with("_mut");
                self.visit_expr(&it.receiver);
                self.mutable = false;
                if it.method == "zip" || it.method == "chain" {
                    it.args.iter().for_each(|argument| self.visit_expr(argument));
                }
            }
            Expr::Paren(_) | Expr::Tuple(_) | Expr::Call(_) => visit::visit_expr(self, expr),
            _ => {}
        }
        self.mutable = outer;
    }
}
