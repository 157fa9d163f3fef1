//! Reads the values of options. An error says what would be accepted.

use std::ffi::OsStr;
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Command};
use encoding_rs::Encoding;
use pncrit::formula::Family;
use pncrit::likelihood::Link;
use pncrit::report::{Criterion, Threshold};

/// A number above 0.
pub fn positive(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|&number: &f64| number > 0.0).ok_or_else(|| "it must be a number above 0".into())
}

/// A margin that the criterion accepts.
pub fn alpha(text: &str) -> Result<f64, String> {
    Criterion::new(positive(text)?, Threshold::Pinsker)
        .map(|it| it.alpha())
        .map_err(|error| error.to_string())
}

/// A number above 0 and at most 1.
pub fn share(text: &str) -> Result<f64, String> {
    Some(positive(text)?).filter(|&number| number <= 1.0).ok_or_else(|| "it must be at most 1".into())
}

/// A delimiter, as itself or by name.
pub fn delimiter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("it must be one ASCII character other than a quote, or tab or space".into()),
    }
}

/// An encoding, by any of its labels on the web or in Python.
pub fn encoding(label: &str) -> Result<&'static Encoding, String> {
    let label = label.to_lowercase();
    let bare = label.replace(['-', '_', ' '], "");
    let web = match bare.as_str() {
        "utf8sig" | "u8" | "cp65001" => "utf-8",
        "utf16" | "utf16le" => "utf-16le",
        "utf16be" => "utf-16be",
        "macroman" => "macintosh",
        "maccyrillic" => "x-mac-cyrillic",
        "latin" => "latin1",
        "latin9" => "l9",
        "cp874" => "windows-874",
        "cp932" | "shiftjis" => "shift_jis",
        "cp936" => "gbk",
        "cp949" | "euckr" => "euc-kr",
        "cp950" => "big5",
        other => other,
    };
    let spellings = [label.as_str(), &label.replace('_', "-"), web];
    let found = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    found.ok_or_else(|| "this encoding is not one that can be read; save the file as UTF-8".into())
}

/// A finite number.
pub fn finite(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| "it must be a number".into())
}

/// A link's name.
pub fn link() -> impl TypedValueParser<Value = Link> {
    let named = |name: String| Link::ALL.into_iter().find(|link| link.name() == name).unwrap_or_default();
    PossibleValuesParser::new(Link::ALL.map(Link::name)).map(named)
}

/// A family's name. The help and the completions list the library's families.
pub fn family() -> impl TypedValueParser<Value = Family> {
    FamilyParser
}

/// Leaves the parsing to the library, whose refusals say what to use instead.
#[derive(Clone)]
struct FamilyParser;

impl TypedValueParser for FamilyParser {
    type Value = Family;

    fn parse_ref(
        &self,
        command: &Command,
        argument: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Family, clap::Error> {
        Family::from_str.parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(
            Family::ALL.iter().map(|family| PossibleValue::new(family.name()).help(family.summary())),
        ))
    }
}

/// `FAMILY: FORMULA`
pub fn family_and_formula(text: &str) -> Result<(Family, String), String> {
    let (name, formula) = text.split_once(':').filter(|(name, _)| !name.contains('~')).ok_or_else(|| {
        let families: Vec<String> = Family::ALL.iter().map(Family::to_string).collect();
        format!(
            "start with a family and a colon, as in 'normal: y ~ x'; the families are {}",
            families.join(", ")
        )
    })?;
    Ok((name.trim().parse::<Family>().map_err(|error| error.to_string())?, formula.trim().to_owned()))
}

/// `NAME=VALUE`
pub fn size(text: &str) -> Result<(String, usize), String> {
    let parts = text
        .split_once('=')
        .and_then(|(name, value)| Some((name.trim().to_owned(), value.trim().parse().ok()?)));
    parts.ok_or_else(|| "write a name and a whole number, as in p=47".into())
}
