//! Indented source text, and local names that cannot collide.

use std::collections::BTreeSet;

/// Lines of Rust, indented by their brackets. Comments are why this is text and not tokens.
#[derive(Default)]
pub struct Text {
    pub code: String,
    depth: usize,
}

impl Text {
    pub fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        let is_code = !line.starts_with("//");
        self.depth -= usize::from(line.starts_with(['}', ']', ')']));
        if !line.is_empty() {
            self.code.push_str(&"    ".repeat(self.depth));
        }
        self.code.push_str(line);
        self.code.push('\n');
        self.depth += usize::from(is_code && line.ends_with(['{', '[', '(']));
    }

    /// An empty line, unless a block has just opened.
    pub fn gap(&mut self) {
        if !self.code.is_empty() && !self.code.ends_with("{\n") && !self.code.ends_with("\n\n") {
            self.code.push('\n');
        }
    }

    /// The user's doc comment, or else `fallback`.
    pub fn docs(&mut self, docs: &[String], fallback: &str) {
        if docs.is_empty() {
            return self.line(format!("/// {fallback}"));
        }
        for doc in docs {
            // Only a string literal can hold every character that a doc attribute may have.
            let plain = !doc.starts_with('/') && !doc.contains(char::is_control);
            self.line(if plain { format!("///{doc}") } else { format!("#[doc = {doc:?}]") });
        }
    }
}

/// The names that the generated code uses for itself.
const RESERVED: [&str; 17] = [
    "rt",
    "workspace",
    "inputs",
    "kernels",
    "threads",
    "filler",
    "scratch",
    "lanes",
    "sum",
    "ties",
    "last",
    "len",
    "rows",
    "members",
    "usize",
    "f64",
    "evaluate",
];

#[derive(Clone)]
pub struct Namer {
    pub taken: BTreeSet<String>,
}

impl Namer {
    pub fn new() -> Self {
        Self { taken: RESERVED.map(String::from).into() }
    }

    /// A lower-case name like `wanted`: no pattern such as `None`, no keyword, and no earlier name.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let base = wanted.trim_start_matches("r#").to_lowercase();
        let mut candidates = [base.clone()].into_iter().chain((2..).map(|number| format!("{base}_{number}")));
        let usable = |name: &String| {
            !self.taken.contains(name) && name != "gen" && syn::parse_str::<syn::Ident>(name).is_ok()
        };
        let name = candidates.find(usable).expect("the supply is endless");
        self.taken.insert(name.clone());
        name
    }
}

pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| item.as_ref().to_owned()).collect::<Vec<_>>().join(", ")
}
