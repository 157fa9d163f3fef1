//! The rewriting of calls to functions: a call with an active argument goes to the twin.

use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, Ident, Path, Token, parse_quote, parse_quote_spanned};

use super::activity::Activity::{self, Active, Nothing, Passive};
use super::methods::number_method;
use super::scope::Rewriter;
use super::twin_name;

pub type Arguments = Punctuated<Expr, Token![,]>;

impl Rewriter<'_> {
    pub fn call(&mut self, expr: &mut Expr) -> Activity {
        let Expr::Call(call) = expr else { return Passive };
        if let Some(closure) = self.named(&call.func).cloned() {
            for (index, argument) in call.args.iter_mut().enumerate() {
                let slot = closure.arguments.get(index).copied().unwrap_or_else(|| self.slot());
                if self.send(argument, slot).is_active() && closure.arguments.is_empty() {
                    let message =
                        "only a closure written in this function can take the parameters: use a helper";
                    self.refuse(&call.func, message);
                }
            }
            return self.known(closure.slot);
        }
        let Expr::Path(function) = &*call.func else {
            let result = self.expr(&mut call.func);
            if self.arguments(&mut call.args).iter().any(Activity::is_active) {
                self.refuse(
                    &call.func,
                    "a stored function has no derivatives: call a `#[pn_model]` helper by name",
                );
            }
            return result;
        };
        let path = function.path.clone();
        let mut names = path.segments.iter().rev().map(|segment| segment.ident.to_string());
        let (name, owner) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        let given = self.arguments(&mut call.args);
        let joined = given.iter().fold(Nothing, |all, it| all.join(it));
        match (owner.as_str(), name.as_str()) {
            ("Vec" | "VecDeque", "new" | "with_capacity") => Nothing,
            ("iter", "zip") | ("", "zip") => Activity::tuple(given),
            ("iter" | "array" | "mem" | "Vec" | "Box", _) | ("", "Some" | "Ok" | "drop" | "once") => {
                if name == "swap" || name == "replace" {
                    self.pass_all(&mut call.args, &given);
                }
                if name == "repeat_n" { given[0].clone() } else { joined }
            }
            _ if !joined.is_active() => Passive,
            ("f64", _) => {
                let Some(last) = path.segments.last() else { return Passive };
                Active.lift(&mut call.args[0], &given[0]);
                *call.func =
                    parse_quote_spanned!(path.span()=> ::pncrit::__private::calculus::Number::<__A>::#last);
                number_method(&name).unwrap_or(Active)
            }
            _ if owner.starts_with(char::is_uppercase) => self.associated_call(call, path, &given),
            _ if name.starts_with(char::is_uppercase) => {
                self.refuse(&path, super::scope::STRUCT_FIELD);
                Passive
            }
            _ => {
                self.pass_all(&mut call.args, &given);
                let arguments = call.args.iter();
                // The import brings a type of this name only if the function has a twin. Otherwise
                // the outer alias is found, and explains.
                *expr = parse_quote_spanned! {path.span()=>
                    ({
                        type Twin = ::pncrit::__private::calculus::glue::NoTwin;
                        { use #path as Twin; Twin::differentiable::<__A> }
                    })((#(#arguments,)*))
                };
                Active
            }
        }
    }

    pub fn arguments(&mut self, arguments: &mut Arguments) -> Vec<Activity> {
        arguments.iter_mut().map(|argument| self.expr(argument)).collect()
    }

    /// `Self::helper(…)`, or a helper in another type's block.
    fn associated_call(&mut self, call: &mut ExprCall, mut path: Path, given: &[Activity]) -> Activity {
        let is_own = path.segments.len() == 2 && path.segments[0].ident == "Self";
        let Some(last) = path.segments.last_mut() else { return Passive };
        let result = self.helper_call(is_own.then_some(&last.ident), &mut call.args, given);
        let twin = twin_name(&last.ident);
        *last = parse_quote!(#twin::<__A>);
        *call.func = parse_quote!(#path);
        result
    }

    /// Prepares the arguments for a method's twin. One in this block learns which are active; any
    /// other takes every `f64` as active.
    pub fn helper_call(
        &mut self,
        own_name: Option<&Ident>,
        arguments: &mut Arguments,
        given: &[Activity],
    ) -> Activity {
        let Some(index) = self.functions.iter().position(|it| Some(&it.signature.ident) == own_name) else {
            self.pass_all(arguments, given);
            return Active;
        };
        // Counting from the end skips an explicit `self`.
        let positions = (0..self.all_facts[index].arguments.len()).rev();
        for ((argument, own), position) in arguments.iter_mut().zip(given).rev().zip(positions) {
            let needed = self.all_facts[index].arguments[position].absorb(own);
            self.pass(argument, own, &needed);
        }
        Activity::of_result(self.functions[index].signature)
    }

    fn pass_all(&mut self, arguments: &mut Arguments, given: &[Activity]) {
        arguments.iter_mut().zip(given).for_each(|(argument, own)| self.pass(argument, own, &Active));
    }

    /// A mutable borrow cannot be converted, so what it borrows becomes active instead.
    fn pass(&mut self, argument: &mut Expr, own: &Activity, needed: &Activity) {
        if matches!(argument, Expr::Reference(it) if it.mutability.is_some()) {
            self.store(argument, needed);
        } else {
            needed.lift(argument, own);
        }
    }
}
