//! The rewriting of statements, operators and control flow. Each step returns the activity of its value.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{
    BinOp, Block, Expr, ExprBinary, ExprClosure, ExprIf, Label, Local, Macro, Member, Pat, ReturnType, Stmt,
};
use syn::{parse_quote, parse_quote_spanned};

use super::activity::Activity::{self, Nothing, Passive};
use super::matrices::{ACTIVE_MATRIX, makes_matrix, names_matrix};
use super::scope::{Rewriter, STRUCT_FIELD, Slot};

impl Rewriter<'_> {
    pub fn function_body(&mut self, body: &mut Block, result: &Activity) {
        let slot = self.slot();
        self.learn(slot, result);
        self.returns.push(slot);
        let own = self.block(body);
        result.lift_tail(body, &own);
        body.stmts.insert(
            0,
            parse_quote!(
                use ::pncrit::__private::calculus::glue::PassThrough as _;
            ),
        );
    }

    fn block(&mut self, block: &mut Block) -> Activity {
        self.scoped(|this| {
            block.stmts.iter_mut().map(|statement| this.statement(statement)).fold(Nothing, |_, last| last)
        })
    }

    fn statement(&mut self, statement: &mut Stmt) -> Activity {
        match statement {
            Stmt::Expr(expr, None) => return self.expr(expr),
            Stmt::Expr(expr, Some(_)) => drop(self.expr(expr)),
            Stmt::Local(local) => self.local(local),
            Stmt::Macro(it) => return self.macro_call(&mut it.mac),
            Stmt::Item(_) => {}
        }
        Nothing
    }

    fn local(&mut self, local: &mut Local) {
        let Some(init) = &mut local.init else {
            self.bind(&mut local.pat, &Nothing, &[]);
            return;
        };
        if let (Pat::Ident(name), Expr::Closure(closure)) = (&local.pat, &mut *init.expr) {
            let arguments: Vec<Slot> = closure.inputs.iter().map(|_| self.slot()).collect();
            let activities: Vec<Activity> = arguments.iter().map(|&slot| self.known(slot)).collect();
            let result = self.closure(closure, &activities, &[]);
            return self.declare(&name.ident, result, &[], arguments);
        }
        let borrows = self.borrows(&init.expr);
        let own = self.expr(&mut init.expr);
        if let Some((_, otherwise)) = &mut init.diverge {
            self.expr(otherwise);
        }
        let written_type = if let Pat::Type(it) = &local.pat { Some(it.ty.clone()) } else { None };
        let needed = self.bind(&mut local.pat, &own, &borrows);
        let is_typed_matrix =
            matches!(written_type.as_deref(), Some(syn::Type::Path(it)) if names_matrix(&it.path));
        if needed.is_active() && (is_typed_matrix || own == Passive && makes_matrix(&init.expr)) {
            self.refuse(&local.pat, ACTIVE_MATRIX);
        }
        if let Some(ty) = written_type.filter(|_| needed.is_active() && own == Passive) {
            // The written type may be all that tells `sum` or `collect` what to make.
            let value = &init.expr;
            *init.expr = parse_quote_spanned!(value.span()=> ::core::convert::identity::<#ty>(#value));
        }
        needed.lift(&mut init.expr, &own);
    }

    /// Rewrites a closure for arguments of these activities, and returns the slot of its result.
    pub fn closure(&mut self, closure: &mut ExprClosure, arguments: &[Activity], borrows: &[Slot]) -> Slot {
        let slot = self.slot();
        self.returns.push(slot);
        self.scoped(|this| {
            for (index, input) in closure.inputs.iter_mut().enumerate() {
                this.bind(input, arguments.get(index).unwrap_or(&Passive), borrows);
            }
            let result = this.send(&mut closure.body, slot);
            if let ReturnType::Type(_, ty) = &mut closure.output {
                result.retype(ty);
            }
        });
        self.returns.pop();
        slot
    }

    /// Rewrites an expression whose value goes to a slot that others may go to as well.
    pub fn send(&mut self, expr: &mut Expr, slot: Slot) -> Activity {
        let own = self.expr(expr);
        let needed = self.learn(slot, &own);
        needed.lift(expr, &own);
        needed
    }

    /// Rewrites expressions that must all have one type.
    fn alike<'e>(&mut self, exprs: impl Iterator<Item = &'e mut Expr>) -> Activity {
        let slot = self.slot();
        exprs.fold(Nothing, |_, expr| self.send(expr, slot))
    }

    pub fn expr(&mut self, expr: &mut Expr) -> Activity {
        match expr {
            Expr::Path(it) if it.path.is_ident("None") => Nothing,
            Expr::Path(_) => self.named(expr).map_or(Passive, |variable| self.known(variable.slot)),
            Expr::Paren(it) => self.expr(&mut it.expr),
            Expr::Group(it) => self.expr(&mut it.expr),
            Expr::Unary(it) => self.expr(&mut it.expr),
            Expr::Reference(it) => self.expr(&mut it.expr),
            Expr::Try(it) => self.expr(&mut it.expr),
            Expr::Repeat(it) => {
                self.expr(&mut it.len);
                self.expr(&mut it.expr)
            }
            Expr::Array(it) => self.alike(it.elems.iter_mut()),
            Expr::Tuple(it) => Activity::tuple(it.elems.iter_mut().map(|field| self.expr(field)).collect()),
            Expr::Index(it) => {
                self.expr(&mut it.index);
                self.expr(&mut it.expr)
            }
            Expr::Field(it) => match (self.expr(&mut it.base), &it.member) {
                (base, Member::Unnamed(position)) => base.field(position.index as usize),
                _ => Passive,
            },
            Expr::Range(it) => {
                it.start.iter_mut().chain(&mut it.end).for_each(|end| drop(self.expr(end)));
                Passive
            }
            Expr::Binary(it) => self.binary(it),
            Expr::Assign(it) => {
                let own = self.expr(&mut it.right);
                self.store(&it.left, &own).lift(&mut it.right, &own);
                Nothing
            }
            Expr::Cast(it) => {
                if self.expr(&mut it.expr).is_active() {
                    let message =
                        "a cast would lose the derivatives: remove it, or round first with `.floor()`";
                    self.refuse(it.as_token, message);
                }
                Passive
            }
            Expr::Struct(it) => {
                for field in &mut it.fields {
                    if self.expr(&mut field.expr).is_active() {
                        self.refuse(&field.member, STRUCT_FIELD);
                    }
                }
                Passive
            }
            Expr::Call(_) => self.call(expr),
            Expr::MethodCall(it) => self.method_call(it),
            Expr::Macro(it) => self.macro_call(&mut it.mac),
            Expr::Closure(it) => {
                let slot = self.closure(it, &[], &[]);
                self.known(slot)
            }
            Expr::Unsafe(_) | Expr::Async(_) | Expr::Await(_) | Expr::TryBlock(_) | Expr::RawAddr(_) => {
                if let Some(name) = self.active_name(expr.to_token_stream()) {
                    self.refuse(
                        name,
                        "the parameters can be used only in safe, synchronous code: move this out",
                    );
                }
                Passive
            }
            _ => self.control_flow(expr),
        }
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Activity {
        let value = self.expr(&mut binary.left).join(&self.expr(&mut binary.right)).flattened();
        match binary.op {
            BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_) => value,
            BinOp::AddAssign(_) | BinOp::SubAssign(_) | BinOp::MulAssign(_) | BinOp::DivAssign(_) => {
                self.store(&binary.left, &value);
                Nothing
            }
            BinOp::Rem(_) | BinOp::RemAssign(_) if value.is_active() => {
                self.refuse(binary.op, "`%` has no derivatives here: write `x - y * (x / y).trunc()`");
                value
            }
            _ => Passive,
        }
    }

    fn control_flow(&mut self, expr: &mut Expr) -> Activity {
        match expr {
            Expr::If(it) => self.conditional(it),
            Expr::Let(it) => {
                let (borrows, value) = (self.borrows(&it.expr), self.expr(&mut it.expr));
                self.bind(&mut it.pat, &value, &borrows);
                Passive
            }
            Expr::Match(it) => {
                let (borrows, value, slot) = (self.borrows(&it.expr), self.expr(&mut it.expr), self.slot());
                for arm in &mut it.arms {
                    self.scoped(|this| {
                        this.bind(&mut arm.pat, &value, &borrows);
                        this.send(&mut arm.body, slot);
                    });
                    // A lifted arm may no longer be a block.
                    arm.comma.get_or_insert_default();
                }
                self.known(slot)
            }
            Expr::Block(it) if it.label.is_none() => self.block(&mut it.block),
            Expr::Block(it) => self.breakable(it.label.as_ref(), &mut it.block),
            Expr::Loop(it) => self.breakable(it.label.as_ref(), &mut it.body),
            Expr::While(it) => self.scoped(|this| {
                this.expr(&mut it.cond);
                this.breakable(it.label.as_ref(), &mut it.body)
            }),
            Expr::ForLoop(it) => self.scoped(|this| {
                let (borrows, item) = (this.borrows(&it.expr), this.expr(&mut it.expr));
                this.bind(&mut it.pat, &item, &borrows);
                this.breakable(it.label.as_ref(), &mut it.body)
            }),
            Expr::Break(it) => {
                let label = it.label.as_ref().map(|label| &label.ident);
                let target =
                    self.breaks.iter().rev().find(|(name, _)| label.is_none() || name.as_ref() == label);
                if let (Some(value), Some(&(_, slot))) = (&mut it.expr, target) {
                    self.send(value, slot);
                }
                Nothing
            }
            Expr::Return(it) => {
                if let (Some(value), Some(&slot)) = (&mut it.expr, self.returns.last()) {
                    self.send(value, slot);
                }
                Nothing
            }
            Expr::Continue(_) => Nothing,
            _ => Passive,
        }
    }

    fn conditional(&mut self, conditional: &mut ExprIf) -> Activity {
        let slot = self.slot();
        let own = self.scoped(|this| {
            this.expr(&mut conditional.cond);
            this.block(&mut conditional.then_branch)
        });
        self.learn(slot, &own).lift_tail(&mut conditional.then_branch, &own);
        if let Some((_, otherwise)) = &mut conditional.else_branch {
            self.send(otherwise, slot);
            if !matches!(**otherwise, Expr::If(_) | Expr::Block(_)) {
                **otherwise = parse_quote!({ #otherwise });
            }
        }
        self.known(slot)
    }

    fn breakable(&mut self, label: Option<&Label>, body: &mut Block) -> Activity {
        let slot = self.slot();
        self.breaks.push((label.map(|label| label.name.ident.clone()), slot));
        let own = self.block(body);
        self.breaks.pop();
        let needed = self.learn(slot, &own);
        needed.lift_tail(body, &own);
        needed
    }

    fn macro_call(&mut self, call: &mut Macro) -> Activity {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let tokens = call.tokens.clone();
        match name.as_str() {
            "vec" => {
                let Ok(mut array) = syn::parse2::<Expr>(quote!([#tokens])) else { return Passive };
                let activity = self.expr(&mut array);
                if let Some(TokenTree::Group(brackets)) = array.into_token_stream().into_iter().next() {
                    call.tokens = brackets.stream();
                }
                activity
            }
            "assert" | "assert_eq" | "assert_ne" | "debug_assert" | "debug_assert_eq" | "debug_assert_ne"
            | "panic" | "unreachable" | "todo" | "unimplemented" | "print" | "println" | "eprint"
            | "eprintln" => Nothing,
            "matrix" | "vector" | "dmatrix" | "dvector" | "array"
                if self.active_name(tokens.clone()).is_some() =>
            {
                self.refuse(&call.path, ACTIVE_MATRIX);
                Passive
            }
            _ => {
                if self.active_name(tokens).is_some() {
                    let message =
                        "`#[pn_model]` cannot see inside this macro: write it out, or as a helper function";
                    self.refuse(&call.path, message);
                }
                Passive
            }
        }
    }

    /// The first active variable among tokens that are not parsed.
    fn active_name(&self, tokens: TokenStream) -> Option<syn::Ident> {
        tokens.into_iter().find_map(|token| match token {
            TokenTree::Group(group) => self.active_name(group.stream()),
            TokenTree::Ident(name) => self.known(self.variable(&name)?.slot).is_active().then_some(name),
            _ => None,
        })
    }
}
