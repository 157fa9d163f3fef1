//! The rewriting of method calls, from what is known of `f64`, slices, vectors and iterators.

use quote::format_ident;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, GenericArgument, parse_quote, parse_quote_spanned};

use super::activity::Activity::{self, Active, Nothing, Passive};
use super::calls::Arguments;
use super::scope::{Rewriter, Slot};
use super::twin_name;

/// Methods of `f64` whose result has derivatives.
const SMOOTH: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt clamp copysign cos cosh exp exp2 exp_m1 fract \
    hypot ln ln_1p log log10 log2 max midpoint min mul_add powf powi recip sin sin_cos sinh sqrt tan tanh to_degrees \
    to_radians";
/// Methods of `f64` whose result is constant nearly everywhere.
const STEPWISE: &str = "ceil floor round signum trunc is_finite is_infinite is_nan is_sign_negative is_sign_positive \
    partial_cmp total_cmp";
/// Methods of `f64` that have no counterpart with derivatives.
const UNSUPPORTED: &str = "classify div_euclid is_normal is_subnormal next_down next_up rem_euclid round_ties_even \
    to_be_bytes to_bits to_int_unchecked to_le_bytes to_ne_bytes";
/// Methods of collections that give a count, a position or a truth value.
const COUNTING: &str = "all any capacity contains count is_empty is_none is_none_or is_some is_some_and len position \
    rposition";
/// Methods that put their last argument into the receiver.
const STORING: &str =
    "clone_from_slice copy_from_slice extend extend_from_slice fill insert push push_back push_front resize";
/// Methods whose result is made of what their closure returns.
const MAPPING: &str = "and_then filter_map find_map flat_map map map_while then";
/// Methods whose closure takes one item, besides those above.
const VISITING: &str =
    "all any filter find for_each inspect is_none_or is_some_and position retain skip_while take_while";
/// Methods whose closure takes two items.
const PAIRING: &str = "max_by min_by reduce sort_by sort_unstable_by";
/// Methods whose result holds the receiver's items or the argument's.
const MERGING: &str = "chain or then_some unwrap_or unwrap_or_else";

fn among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|word| word == name)
}

/// The activity of the result, if this is a method of a number with derivatives.
pub fn number_method(name: &str) -> Option<Activity> {
    among(SMOOTH, name).then_some(Active).or(among(STEPWISE, name).then_some(Passive))
}

impl Rewriter<'_> {
    pub fn method_call(&mut self, call: &mut ExprMethodCall) -> Activity {
        let name = call.method.to_string();
        let borrows = self.borrows(&call.receiver);
        let receiver = self.expr(&mut call.receiver);
        let on_self = matches!(&*call.receiver, Expr::Path(it) if it.path.is_ident("self"));
        let result = match name.as_str() {
            _ if on_self => return self.plain_method(call, &receiver, true),
            "fold" | "rfold" | "scan" | "map_or" if call.args.len() == 2 => {
                let has_total = name != "map_or";
                let inputs =
                    |total| has_total.then_some(total).into_iter().chain([receiver.clone()]).collect();
                self.accumulate(&mut call.args, inputs, &borrows)
            }
            _ if call.args.len() == 1
                && [MAPPING, VISITING, PAIRING].iter().any(|list| among(list, &name)) =>
            {
                let items = vec![receiver.clone(); if among(PAIRING, &name) { 2 } else { 1 }];
                let items = if name == "then" { &[] } else { &items[..] };
                let result = self.function_argument(&mut call.args[0], items, &borrows);
                if among(MAPPING, &name) { self.known(result) } else { receiver }
            }
            _ => self.plain_method(call, &receiver, false),
        };
        let result = if among(COUNTING, &name) { Passive } else { result };
        for argument in call.turbofish.iter_mut().flat_map(|it| &mut it.args) {
            if let GenericArgument::Type(ty) = argument {
                result.retype(ty);
            }
        }
        result
    }

    /// `fold(start, |total, item| …)` and its like, where the start and the closure's result share a type.
    /// `inputs` makes the activities of the closure's arguments from that of the total.
    pub fn accumulate(
        &mut self,
        arguments: &mut Arguments,
        inputs: impl FnOnce(Activity) -> Vec<Activity>,
        borrows: &[Slot],
    ) -> Activity {
        let slot = self.slot();
        let total = self.send(&mut arguments[0], slot);
        let result = self.function_argument(&mut arguments[1], &inputs(total.clone()), borrows);
        let both = self.learn(result, &total);
        self.learn(slot, &both)
    }

    /// Rewrites a closure, or a function's name as a closure that calls it. Returns the result's slot.
    fn function_argument(&mut self, function: &mut Expr, arguments: &[Activity], borrows: &[Slot]) -> Slot {
        if !matches!(function, Expr::Closure(_)) {
            let names: Vec<_> = (0..arguments.len()).map(|index| format_ident!("__item{index}")).collect();
            let name = super::functions::behind_references(function);
            *function = parse_quote_spanned!(name.span()=> |#(#names),*| #name(#(#names),*));
        }
        match function {
            Expr::Closure(closure) => self.closure(closure, arguments, borrows),
            _ => self.slot(),
        }
    }

    fn plain_method(&mut self, call: &mut ExprMethodCall, receiver: &Activity, on_self: bool) -> Activity {
        let name = call.method.to_string();
        let (given, needs) = self.arguments_with_needs(&mut call.args);
        let any_given = given.iter().any(Activity::is_active);
        let last = given.last().cloned().unwrap_or_default();
        let number_method = number_method(&name).filter(|_| !on_self);
        match (name.as_str(), call.args.last_mut()) {
            _ if on_self && !any_given => Passive,
            ("zip", _) => Activity::tuple(vec![receiver.clone(), last]),
            ("enumerate", _) => Activity::tuple(vec![Passive, receiver.clone()]),
            (_, Some(argument)) if among(STORING, &name) && !on_self => {
                self.store(&call.receiver, &last).lift(argument, &last);
                Nothing
            }
            (_, Some(argument)) if among(MERGING, &name) && !on_self => {
                let merged = receiver.join(&last);
                merged.lift(argument, &last);
                merged.lift(&mut call.receiver, receiver);
                merged
            }
            _ if !any_given && !receiver.is_active() => receiver.clone(),
            _ if among(UNSUPPORTED, &name) => {
                self.refuse(
                    &call.method,
                    "this method has no derivatives: use arithmetic, `floor` and comparisons",
                );
                Passive
            }
            _ if number_method.is_some() => {
                Active.lift(&mut call.receiver, receiver);
                number_method.unwrap_or(Active)
            }
            _ if receiver.is_active() || among(COUNTING, &name) => receiver.clone(),
            _ => {
                let result =
                    self.helper_call(on_self.then_some(&call.method), &mut call.args, (&given, &needs));
                call.method = twin_name(&call.method);
                call.turbofish = Some(parse_quote!(::<__A>));
                result
            }
        }
    }
}
