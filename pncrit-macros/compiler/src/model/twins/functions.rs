//! Closures that are handed to helpers, and the helpers' parameters that receive them.

use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Expr, Pat, ReturnType, Type, parse_quote_spanned};

use super::activity::Activity::{self, Active, Nothing, Passive};
use super::scope::{Rewriter, Slot};

/// The activities of a function type's arguments and result, where every `f64` in it is active.
fn signature_of(ty: &Type) -> Option<(Vec<Activity>, Activity)> {
    #[derive(Default)]
    struct Search(Option<(Vec<Activity>, Activity)>);
    impl Search {
        fn found<'t>(&mut self, inputs: impl Iterator<Item = &'t Type>, output: &ReturnType) {
            self.0.get_or_insert((inputs.map(Activity::of_type).collect(), Activity::of_output(output)));
        }
    }
    impl Visit<'_> for Search {
        fn visit_parenthesized_generic_arguments(&mut self, it: &syn::ParenthesizedGenericArguments) {
            self.found(it.inputs.iter().map(|input| &input.ty), &it.output);
        }
        fn visit_type_fn_ptr(&mut self, it: &syn::TypeFnPtr) {
            self.found(it.inputs.iter().map(|input| &input.ty), &it.output);
        }
    }
    let mut search = Search::default();
    if matches!(super::super::block::referent(ty), Type::ImplTrait(_) | Type::TraitObject(_) | Type::FnPtr(_))
    {
        search.visit_type(ty);
    }
    search.0
}

/// `f`, given `f`, `&f` or `&mut f`.
pub fn behind_references(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Reference(it) => behind_references(&mut it.expr),
        other => other,
    }
}

/// Gives a closure's untyped arguments the type of a number. A free helper's twin takes one tuple, through
/// which the compiler does not infer them.
pub fn spell_types(argument: &mut Expr) {
    let Expr::Closure(closure) = behind_references(argument) else { return };
    for input in closure.inputs.iter_mut().filter(|it| matches!(it, Pat::Ident(_))) {
        *input = Pat::Type(
            parse_quote_spanned!(input.span()=> #input: ::pncrit::__private::calculus::Number<__A>),
        );
    }
}

impl Rewriter<'_> {
    /// Declares a parameter that is a function, and returns its activity. That rises once the body is seen to
    /// call it with the parameters.
    pub fn bind_function(&mut self, pattern: &Pat, ty: &Type, given: &Activity) -> Option<Activity> {
        let (Pat::Ident(name), Some((inputs, output))) = (pattern, signature_of(ty)) else { return None };
        let (result, arguments) = (self.slot(), Vec::from_iter(inputs.iter().map(|_| self.slot())));
        let is_active = given.is_active() || arguments.iter().any(|&slot| self.known(slot).is_active());
        for (&slot, activity) in arguments.iter().zip(&inputs).chain([(&result, &output)]) {
            self.learn(slot, if is_active { activity } else { &Passive });
        }
        self.declare(&name.ident, result, &[], arguments);
        Some(if is_active { Active } else { Passive })
    }

    /// Rewrites a helper's argument. If it is a function, it takes and returns values with derivatives once
    /// the slot `needed` is active.
    pub fn helper_argument(&mut self, argument: &mut Expr, needed: Slot) -> Activity {
        let wanted = if self.known(needed).is_active() { Active } else { Nothing };
        let function = behind_references(argument);
        let result = if let Expr::Closure(closure) = function {
            let arguments = vec![wanted.flattened(); closure.inputs.len()];
            self.closure(closure, &arguments, &[])
        } else if let Some(closure) = self.named(function).filter(|it| !it.arguments.is_empty()).cloned() {
            closure.arguments.iter().for_each(|&slot| drop(self.learn(slot, &wanted)));
            closure.slot
        } else {
            // Constants are in capitals, so any other name that is not a variable's is a function's.
            if let Expr::Path(path) = &*function
                && wanted.is_active()
                && self.named(function).is_none()
                && path.path.segments.last().is_some_and(|it| {
                    it.ident != "self" && it.ident.to_string().starts_with(char::is_lowercase)
                })
            {
                self.refuse(path, "a function's name carries no derivatives: pass a closure that calls it, such as `|x| name(x)`");
            }
            return self.expr(argument);
        };
        self.learn(result, &wanted)
    }
}
