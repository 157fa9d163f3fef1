//! Turns a stream of bytes into UTF-8 whose every line ends in `\n`.

use std::io::{self, BufRead, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::ReadError;

const BLOCK_BYTES: u64 = 1 << 16;

/// The first block, from which the encoding is judged.
const SAMPLE_BYTES: u64 = 1 << 20;

/// A decoded stream, produced a block at a time.
pub struct Decoded {
    input: io::BufReader<Box<dyn Read + Send>>,
    decoder: Decoder,
    raw: Vec<u8>,
    text: String,
    delivered: usize,
    lines: usize,
    last_character: Option<char>,
    finished: bool,
}

impl Decoded {
    /// Decodes `input` from `encoding`, or else from the one that it appears to have.
    pub fn new(input: Box<dyn Read + Send>, encoding: Option<&'static Encoding>) -> Result<Self, ReadError> {
        let (mut input, mut raw) = (io::BufReader::new(input), Vec::new());
        read_block(&mut input, SAMPLE_BYTES, &mut raw)?;
        let detected = || Encoding::for_label(csv_nose::detect_encoding(&raw).name.as_bytes());
        let decoder = encoding.or_else(detected).unwrap_or(UTF_8).new_decoder();
        let (text, delivered, lines, last_character, finished) = Default::default();
        let mut decoded = Self { input, decoder, raw, text, delivered, lines, last_character, finished };
        let outcome = decoded.decode_block();
        // Archives, and UTF-16 without its mark, are full of control characters.
        let controls = |bytes: usize| decoded.text.bytes().take(bytes).filter(|&byte| byte < b'\t').count();
        (controls(20) == 0 || controls(1024) <= 4.max(decoded.text.len().min(1024) / 50))
            .ok_or(ReadError::NotText)?;
        Ok(outcome.map(|()| decoded)?)
    }

    /// The text that will be read next: whole lines, unless they are very long. It is empty at the end.
    #[inline]
    pub fn peek(&mut self) -> io::Result<&[u8]> {
        while self.delivered == self.text.len() && !self.finished {
            read_block(&mut self.input, BLOCK_BYTES, &mut self.raw)?;
            self.decode_block()?;
        }
        Ok(&self.text.as_bytes()[self.delivered..])
    }

    /// Moves past some of what `peek` gave.
    pub fn consume(&mut self, bytes: usize) {
        self.delivered += bytes;
    }

    /// Moves past some `lines`, and says how many there were.
    pub fn skip_lines(&mut self, lines: u64) -> io::Result<u64> {
        let mut skipped = 0;
        while skipped < lines
            && let text @ [_, ..] = self.peek()?
        {
            let end = memchr::memchr(b'\n', text);
            self.delivered += end.map_or(text.len(), |at| at + 1);
            skipped += u64::from(end.is_some());
        }
        Ok(skipped)
    }

    fn decode_block(&mut self) -> io::Result<()> {
        self.finished = self.input.fill_buf()?.is_empty();
        self.delivered = 0;
        self.text.clear();
        self.text.reserve(3 * self.raw.len() + 16);
        let (outcome, _) =
            self.decoder.decode_to_string_without_replacement(&self.raw, &mut self.text, self.finished);
        let encoding = self.decoder.encoding().name();
        self.unify_line_ends();

        let line = self.lines + 1;
        let message =
            || format!("line {line} is not {encoding} text; name the --encoding, such as windows-1252");
        (outcome == DecoderResult::InputEmpty).ok_or_else(|| io::Error::other(message()))
    }

    fn unify_line_ends(&mut self) {
        let before = self.last_character;
        self.last_character = self.text.chars().next_back().or(before);
        if before == Some('\r') && self.text.starts_with('\n') {
            self.text.remove(0);
        }
        if memchr::memchr(b'\r', self.text.as_bytes()).is_some() {
            let mut pieces = self.text.split('\r');
            let mut unified = String::with_capacity(self.text.capacity());
            unified.extend(pieces.next());
            unified.extend(pieces.flat_map(|piece| ["\n", piece.strip_prefix('\n').unwrap_or(piece)]));
            self.text = unified;
        }
        self.lines += memchr::memchr_iter(b'\n', self.text.as_bytes()).count();
        if self.finished && !matches!(self.last_character, None | Some('\n' | '\r')) {
            self.text.push('\n');
        }
    }
}

/// Replaces `block` by about this many `bytes`. Ending at a line break keeps characters whole.
fn read_block(input: &mut impl BufRead, bytes: u64, block: &mut Vec<u8>) -> io::Result<()> {
    block.clear();
    input.take(bytes).read_to_end(block)?;
    input.take(bytes).read_until(b'\n', block).map(drop)
}
