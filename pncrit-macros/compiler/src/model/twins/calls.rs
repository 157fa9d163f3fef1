//! The rewriting of calls to functions: a call with an active argument goes to the twin.

use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, Ident, Path, Token, parse_quote, parse_quote_spanned};

use super::activity::Activity::{self, Active, Nothing, Passive};
use super::matrices::{ACTIVE_MATRIX, names_matrix};
use super::methods::number_method;
use super::scope::{Rewriter, Slot};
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
        if ["iter", ""].contains(&&*owner) && name == "successors" && call.args.len() == 2 {
            return self.accumulate(&mut call.args, |previous| vec![previous], &[]);
        }
        let (given, needs) = self.arguments_with_needs(&mut call.args);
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
            _ if names_matrix(&path) && ["new", "from", "repeat"].iter().any(|it| name.starts_with(it)) => {
                self.refuse(&path, ACTIVE_MATRIX);
                Passive
            }
            _ if owner.starts_with(char::is_uppercase) => self.associated_call(call, path, (&given, &needs)),
            _ if name.starts_with(char::is_uppercase) => {
                self.refuse(&path, super::scope::STRUCT_FIELD);
                Passive
            }
            _ => {
                self.helper_call(None, &mut call.args, (&given, &needs));
                call.args.iter_mut().for_each(super::functions::spell_types);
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

    /// Rewrites the arguments of what may prove to be a helper. Returns their activities, and the slots
    /// in which [`Self::helper_call`] notes what the helper needs.
    pub fn arguments_with_needs(&mut self, arguments: &mut Arguments) -> (Vec<Activity>, Vec<Slot>) {
        let rewrite = |argument| {
            let needed = self.slot();
            (self.helper_argument(argument, needed), needed)
        };
        arguments.iter_mut().map(rewrite).unzip()
    }

    /// `Self::helper(…)`, or a helper in another type's block.
    fn associated_call(
        &mut self,
        call: &mut ExprCall,
        mut path: Path,
        given: (&[Activity], &[Slot]),
    ) -> Activity {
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
        (given, needs): (&[Activity], &[Slot]),
    ) -> Activity {
        let Some(index) = self.functions.iter().position(|it| Some(&it.signature.ident) == own_name) else {
            needs.iter().for_each(|&slot| drop(self.learn(slot, &Active)));
            self.pass_all(arguments, given);
            return Active;
        };
        // Counting from the end skips an explicit `self`.
        let positions = (0..self.all_facts[index].arguments.len()).rev();
        for (((argument, own), &slot), position) in
            arguments.iter_mut().zip(given).zip(needs).rev().zip(positions)
        {
            let needed = self.all_facts[index].arguments[position].absorb(own);
            self.learn(slot, &needed);
            self.pass(argument, own, &needed);
        }
        Activity::of_output(&self.functions[index].signature.output)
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
