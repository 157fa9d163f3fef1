//! Small pieces of English that messages share.

/// How many items of a long list a message names.
const NAMED: usize = 8;

/// The longest stretch of a user's text that a message repeats.
const QUOTED_CHARS: usize = 60;

/// `1 row`, `2 rows`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A number in full, with an exponent if it would otherwise be very long.
pub fn number(value: f64) -> String {
    if value == 0.0 || (1e-7..1e17).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}

/// `a, b and c`, cut short if there are many.
pub fn list(items: impl IntoIterator<Item: ToString>) -> String {
    let mut items = items.into_iter();
    let mut named: Vec<String> = items.by_ref().take(NAMED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        rest => named.push(format!("{rest} more")),
    }
    match named.pop() {
        Some(last) if !named.is_empty() => format!("{} and {last}", named.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Whether a character can drive a terminal, reverse the direction of writing or break the line.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text with such characters spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// A user's text in quotes, cut short if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((cut, _)) => format!("'{}…'", printable(&text[..cut])),
        None => format!("'{}'", printable(text)),
    }
}

/// The candidate that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |text: &str| -> String {
        text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).take(QUOTED_CHARS).collect()
    };
    let wanted = letters(name);
    let likeness = |candidate: &str| {
        let candidate = letters(candidate);
        let by_edits = strsim::normalized_damerau_levenshtein(&wanted, &candidate);
        if wanted.len() > 2 && candidate.starts_with(&wanted) { by_edits.max(0.6) } else { by_edits }
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|&(score, _)| score >= 0.5).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, name)| name)
}
