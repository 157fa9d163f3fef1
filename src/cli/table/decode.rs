//! Turns a stream of bytes into UTF-8 whose every line ends in `\n`.

use std::io::{self, BufRead, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use crate::cli::limits;

const BLOCK_BYTES: u64 = 1 << 16;

/// The first block, from which the encoding is judged.
const SAMPLE_BYTES: u64 = 1 << 20;

/// A decoded stream, produced a block at a time.
pub struct Decoded<R> {
    input: io::BufReader<R>,
    decoder: Decoder,
    raw: Vec<u8>,
    text: String,
    delivered: usize,
    lines: usize,
    unbroken_bytes: u64,
    after_carriage_return: bool,
    finished: bool,
}

impl<R: Read> Decoded<R> {
    /// Decodes `input` from `encoding`, or else from the one that it appears to have.
    pub fn new(input: R, encoding: Option<&'static Encoding>) -> io::Result<Self> {
        let (mut input, mut raw) = (io::BufReader::new(input), Vec::new());
        read_block(&mut input, SAMPLE_BYTES, &mut raw)?;
        let detected = || Encoding::for_label(csv_nose::detect_encoding(&raw).name.as_bytes());
        let mut decoded = Self {
            input,
            decoder: encoding.or_else(detected).unwrap_or(UTF_8).new_decoder(),
            raw,
            text: String::new(),
            delivered: 0,
            lines: 0,
            unbroken_bytes: 0,
            after_carriage_return: false,
            finished: false,
        };
        decoded.decode_block()?;
        Ok(decoded)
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

    /// Moves past a line, and says whether there was one.
    pub fn skip_line(&mut self) -> io::Result<bool> {
        while let text @ [_, ..] = self.peek()? {
            let end = memchr::memchr(b'\n', text);
            self.delivered += end.map_or(text.len(), |at| at + 1);
            if end.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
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
        if outcome != DecoderResult::InputEmpty {
            Err(io::Error::other(format!(
                "line {line} is not {encoding} text; name the --encoding, such as windows-1252"
            )))
        } else if self.unbroken_bytes > limits::ROW_BYTES {
            Err(io::Error::other(format!("line {line} is over the limit of {} MiB", limits::ROW_BYTES >> 20)))
        } else {
            Ok(())
        }
    }

    fn unify_line_ends(&mut self) {
        if self.after_carriage_return && self.text.starts_with('\n') {
            self.text.remove(0);
        }
        self.after_carriage_return = self.text.ends_with('\r');
        if memchr::memchr(b'\r', self.text.as_bytes()).is_some() {
            let mut pieces = self.text.split('\r');
            let mut unified = String::with_capacity(self.text.capacity());
            unified.extend(pieces.next());
            unified.extend(pieces.flat_map(|piece| ["\n", piece.strip_prefix('\n').unwrap_or(piece)]));
            self.text = unified;
        }
        self.lines += memchr::memchr_iter(b'\n', self.text.as_bytes()).count();
        self.unbroken_bytes = match self.text.rfind('\n') {
            Some(at) => (self.text.len() - at - 1) as u64,
            None => self.unbroken_bytes + self.text.len() as u64,
        };
        if self.finished && self.unbroken_bytes > 0 {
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
