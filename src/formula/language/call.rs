//! Reads the arguments of a call, by name or by position as R does.

use super::{Expr, FACTOR, Kind, Mistake};

impl Expr {
    /// The function's name, if this is a call.
    pub fn function(&self) -> Option<&str> {
        let Kind::Call(function, _) = &self.kind else { return None };
        Some(function)
    }

    /// The argument, if this is a call of one of `functions` with a single one.
    pub fn argument_of(&self, functions: &[&str]) -> Option<&Self> {
        match &self.kind {
            Kind::Call(function, arguments)
                if functions.contains(&function.as_str()) && arguments.len() == 1 =>
            {
                Some(&arguments[0].value)
            }
            _ => None,
        }
    }

    /// The column, if this is `factor()` of one and nothing more.
    pub fn factored_column(&self) -> Option<&str> {
        let Kind::Column(name) = &self.argument_of(&FACTOR)?.kind else { return None };
        Some(name)
    }

    /// The expression inside any brackets and `I()`.
    pub fn unwrapped(&self) -> &Self {
        match &self.kind {
            Kind::Brackets(inner) => inner.unwrapped(),
            _ => self.argument_of(&["I"]).map_or(self, Self::unwrapped),
        }
    }

    /// The items of `c(...)`, or else the expression alone.
    pub fn items(&self) -> Vec<&Self> {
        if self.function() == Some("c") { self.children() } else { vec![self] }
    }

    /// The argument for each of a call's `parameters`. Named ones are placed first.
    pub fn arguments<const N: usize>(&self, parameters: [&str; N]) -> Result<[Option<&Self>; N], Mistake> {
        let mut placed = [None; N];
        let Kind::Call(function, arguments) = &self.kind else { return Ok(placed) };
        let (named, unnamed): (Vec<_>, Vec<_>) = arguments.iter().partition(|it| it.keyword.is_some());
        for argument in named.into_iter().chain(unnamed) {
            let suits = |&at: &usize| argument.keyword.as_ref().is_none_or(|name| name == parameters[at]);
            let at = (0..N).filter(suits).find(|&at| placed[at].is_none()).ok_or_else(|| {
                let message = format!("this argument has no place in {function}({})", parameters.join(", "));
                Mistake::at(&argument.value.span, message)
            })?;
            placed[at] = Some(&argument.value);
        }
        Ok(placed)
    }

    /// The argument for a call's first parameter, which has this `name` and cannot be left out.
    pub fn first_argument(&self, name: &str) -> Result<&Self, Mistake> {
        let arguments = if let Kind::Call(_, arguments) = &self.kind { &arguments[..] } else { &[] };
        let with = |keyword: Option<&str>| arguments.iter().find(|it| it.keyword.as_deref() == keyword);
        let found = with(Some(name)).or_else(|| with(None)).map(|argument| &argument.value);
        found.ok_or_else(|| Mistake::at(&self.span, format!("the argument `{name}` is missing")))
    }

    /// The argument of a function that takes one.
    pub fn only_argument(&self) -> Result<&Self, Mistake> {
        self.arguments(["x"]).and_then(|_| self.first_argument("x"))
    }
}
