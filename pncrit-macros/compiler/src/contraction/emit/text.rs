//! Indented source text, and local names that cannot collide.

use std::collections::BTreeSet;

/// Longer lines of code are broken.
const WIDTH: usize = 110;

/// Lines of Rust, indented by their brackets. Comments are why this is text and not tokens.
#[derive(Default)]
pub struct Text {
    pub code: String,
    depth: usize,
}

impl Text {
    pub fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        let is_code = !line.starts_with("//") && !line.starts_with("#[doc");
        self.depth -= usize::from(line.starts_with(['}', ']', ')']));
        let (mut rest, mut depth) = (line, self.depth);
        while !rest.is_empty() {
            let room = WIDTH.saturating_sub(4 * depth).max(WIDTH / 2);
            let end = break_point(rest, room).filter(|_| is_code && rest.len() > room).unwrap_or(rest.len());
            self.code.extend([&"    ".repeat(depth), &rest[..end], "\n"]);
            (rest, depth) = (rest[end..].trim_start(), self.depth + 1);
        }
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

/// Where to break a line so that its first part has at most `room` bytes: outside strings, and within as few
/// brackets as possible.
fn break_point(line: &str, room: usize) -> Option<usize> {
    let (mut depth, mut quoted, mut points) = (0, false, Vec::new());
    for (at, letter) in line.char_indices().take_while(|&(at, _)| at <= room) {
        let (before, after) = line.split_at(at);
        match letter {
            '"' => quoted = quoted == before.ends_with('\\'),
            _ if quoted => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            ' ' if after.starts_with(" + ") || before.ends_with([',', ';']) => {
                points.push((-2 * depth + 1, at))
            }
            ' ' if after.starts_with(" * ") => points.push((-2 * depth, at)),
            '.' if before.ends_with(')') => points.push((-2 * depth, at)),
            _ => {}
        }
    }
    points.into_iter().filter(|&(_, at)| at > room / 3).max().map(|(_, at)| at)
}

/// The names that the generated code uses for itself, and the patterns that a variable cannot be called.
const RESERVED: &str = "rt memory plans inputs outputs kernels threads filler scratch lanes sum ties rows members \
    usize f64 T PLAN PLACES Constants None Some Ok Err";

#[derive(Clone)]
pub struct Namer {
    pub taken: BTreeSet<String>,
}

impl Namer {
    pub fn new() -> Self {
        Self { taken: RESERVED.split_whitespace().map(String::from).collect() }
    }

    /// A name like `wanted`: no pattern such as `None`, no keyword, and no earlier name.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let prefix = if wanted.starts_with(|first: char| first.is_ascii_digit()) { "size" } else { "" };
        let base = prefix.to_owned() + wanted.trim_prefix("r#");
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
