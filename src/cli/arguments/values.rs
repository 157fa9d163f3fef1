//! Reads the values of options. An error says what would be accepted.

use clap::ValueEnum;
use encoding_rs::Encoding;
use pncrit::report::{Criterion, Threshold};

use super::Family;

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

/// An encoding, by any of its usual labels.
pub fn encoding(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| "there is no such encoding".into())
}

/// `FAMILY: FORMULA`
pub fn family_and_formula(text: &str) -> Result<(Family, String), String> {
    let parts = text
        .split_once(':')
        .and_then(|(name, formula)| Some((Family::from_str(name.trim(), true).ok()?, formula)));
    let (family, formula) = parts.ok_or_else(|| {
        let families: Vec<String> = Family::value_variants().iter().map(Family::to_string).collect();
        format!(
            "start with a family and a colon, as in 'normal: y ~ x'; the families are {}",
            families.join(", ")
        )
    })?;
    Ok((family, formula.trim().to_owned()))
}

/// `NAME=VALUE`
pub fn size(text: &str) -> Result<(String, usize), String> {
    let parts = text
        .split_once('=')
        .and_then(|(name, value)| Some((name.trim().to_owned(), value.trim().parse().ok()?)));
    parts.ok_or_else(|| "write a name and a whole number, as in p=47".into())
}
