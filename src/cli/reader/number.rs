//! Numbers as people write them, with either decimal mark and with grouped thousands.

/// The mark between a number's whole part and its fraction. The other one may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// A cell's value under the first decimal mark that fits.
pub fn any_number(text: &str) -> Option<f64> {
    Decimal::Point.parse(text).or_else(|| Decimal::Comma.parse(text))
}

/// Whether a cell is a number under either decimal mark.
pub fn is_number(text: &str) -> bool {
    any_number(text).is_some()
}

/// Whether a cell has a leading zero, or more digits than a number keeps.
pub fn is_code(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..])
        || (text.len() > 15 && text.bytes().all(|it| it.is_ascii_digit()))
}

/// The two codes in a cell such as `1,2`, if it can be a list of answers.
pub fn as_list(text: &str) -> Option<(u8, u8)> {
    let code = |part: &str| part.parse().ok().filter(|_| part.len() <= 2 && !part.starts_with(['0', '+']));
    text.split_once(',').and_then(|(a, b)| code(a).zip(code(b))).filter(|(a, b)| a != b)
}

impl Decimal {
    /// The value of a finite number with no grouping and no unusual characters, found quickly.
    #[inline]
    pub fn parse_plain(self, cell: &[u8]) -> Option<f64> {
        let mut swapped = [0; 32];
        let digits = match self {
            Self::Point => cell,
            Self::Comma => {
                // The two marks differ in one bit.
                let swap = |byte: u8| if byte | 2 == b'.' { byte ^ 2 } else { byte };
                swapped.iter_mut().zip(cell).for_each(|(target, &byte)| *target = swap(byte));
                swapped.get(..cell.len())?
            }
        };
        // Signs come in no order, so a branch on them would be mispredicted half the time.
        let is_negative = *digits.first()? == b'-';
        let unsigned = &digits[usize::from(is_negative)..];
        unsigned.first().filter(|&&first| first >= b'.')?;
        let size: f64 = fast_float2::parse(unsigned).ok().filter(|size: &f64| size.is_finite())?;
        Some(f64::from_bits(size.to_bits() | u64::from(is_negative) << 63))
    }

    /// The value of a cleaned cell, which may be infinite.
    pub fn parse(self, text: &str) -> Option<f64> {
        if let Some(value) = self.parse_plain(text.as_bytes()) {
            return Some(value);
        }
        let (mark, grouping) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (sign, unsigned) = match text.strip_prefix(['-', '\u{2212}']) {
            Some(rest) => ("-", rest),
            None => ("+", text.strip_prefix('+').unwrap_or(text)),
        };
        let (whole, fraction) = unsigned.split_at(unsigned.find(mark).unwrap_or(unsigned.len()));
        let groups: Vec<&str> = whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let is_grouped = || {
            (1..=3).contains(&groups[0].len())
                && !groups[0].starts_with('0')
                && groups[1..].iter().all(|group| group.len() == 3)
                && groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        };
        if fraction.contains(grouping) || (groups.len() > 1 && !is_grouped()) {
            return None;
        }
        let plain =
            format!("{sign}{}{}", groups.concat(), fraction.replace(mark, ".").replace('\u{2212}', "-"));
        fast_float2::parse(plain).ok().filter(|value: &f64| !value.is_nan())
    }
}

/// How many cells fit only a decimal point, and how many only a decimal comma.
pub fn count_marks<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> (usize, usize) {
    let fits = texts.into_iter().map(|text| readings(text.as_ref()).map(|value| value.is_some()));
    fits.fold((0, 0), |(points, commas), [a, b]| {
        (points + usize::from(a && !b), commas + usize::from(b && !a))
    })
}

/// A cell's value under a decimal point, and under a decimal comma.
pub fn readings(text: &str) -> [Option<f64>; 2] {
    [Decimal::Point, Decimal::Comma].map(|mark| mark.parse(text))
}
