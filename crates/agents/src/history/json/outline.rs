//! Finding the quotes and brackets of JSON text, 64 bytes at a time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::Document;

const BLOCK: usize = 64;

/// Where the strings, objects and arrays of a text begin and end: one bit a byte. Reuse one for many texts.
#[derive(Default)]
pub struct Outline {
    /// The quotes that are not escaped.
    pub(super) quotes: Vec<u64>,
    /// The brackets and braces outside strings.
    pub(super) brackets: Vec<u64>,
    /// Whether the text has a `\u` escape.
    has_unicode_escape: bool,
    /// The text with its needless escapes decoded, if it has any.
    decoded: Vec<u8>,
}

impl Outline {
    /// Outlines `text`.
    pub fn of<'a>(&'a mut self, text: &'a [u8]) -> Document<'a> {
        let has_control = dispatch!(Level::new(), simd => self.fill(simd, text));
        let Some(decoded) = self.has_unicode_escape.then(|| decode_word_escapes(text)).flatten() else {
            return Document::new(text, self, has_control);
        };
        dispatch!(Level::new(), simd => self.fill(simd, &decoded));
        self.decoded = decoded;
        Document::new(&self.decoded, self, has_control)
    }

    /// Returns whether `text` holds a control character.
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, text: &[u8]) -> bool {
        let (blocks, rest) = text.as_chunks::<BLOCK>();
        let mut last = [b' '; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        self.quotes.resize(blocks.len() + 1, 0);
        self.brackets.resize(blocks.len() + 1, 0);
        let (mut state, mut lowest) = (State::default(), u8x64::splat(simd, u8::MAX));
        for ((block, quotes), brackets) in blocks.iter().zip(&mut self.quotes).zip(&mut self.brackets) {
            let block = u8x64::from_slice(simd, block);
            ((*quotes, *brackets), lowest) = (state.step(block), lowest.min(block));
        }
        let last = u8x64::from_slice(simd, &last);
        (self.quotes[blocks.len()], self.brackets[blocks.len()]) = state.step(last);
        self.has_unicode_escape = state.unicode_escapes != 0;
        lowest.min(last).simd_lt(b' ').any_true()
    }
}

/// Decodes `\u` escapes of the characters in keys and type names, which readers compare as written.
/// `None` if `text` has no such escape.
#[cold]
fn decode_word_escapes(text: &[u8]) -> Option<Vec<u8>> {
    let (mut decoded, mut copied) = (Vec::new(), 0);
    for start in memchr::memmem::find_iter(text, br"\u00") {
        let digits = text.get(start + 4..start + 6).and_then(|digits| str::from_utf8(digits).ok());
        let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        let is_escape = || text[..start].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0;
        if let Some(byte) = byte.filter(|byte| (byte.is_ascii_alphanumeric() || b"_-$".contains(byte)) && is_escape()) {
            decoded.extend_from_slice(&text[copied..start]);
            decoded.push(byte);
            copied = start + 6;
        }
    }
    (copied > 0).then(|| [&decoded, &text[copied..]].concat())
}

/// What one block leaves to the next.
#[derive(Default)]
struct State {
    /// 1 if its first byte is escaped.
    escaped: u64,
    /// All ones if it starts inside a string.
    in_string: u64,
    /// Not zero once a block has had an escaped `u`.
    unicode_escapes: u64,
}

impl State {
    #[inline(always)]
    fn step<S: Simd>(&mut self, block: u8x64<S>) -> (u64, u64) {
        let escaped = self.escapes(block.simd_eq(b'\\').to_bitmask());
        let quotes = block.simd_eq(b'"').to_bitmask() & !escaped;
        self.unicode_escapes |= block.simd_eq(b'u').to_bitmask() & escaped;
        // Setting this bit turns `[` and `]` into `{` and `}`.
        let folded = block | 0x20;
        let brackets = (folded.simd_eq(b'{') | folded.simd_eq(b'}')).to_bitmask();
        // A byte is inside a string if an odd number of quotes leads up to it.
        let inside = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |sum, shift| sum ^ (sum << shift)) ^ self.in_string;
        self.in_string = (inside.cast_signed() >> 63).cast_unsigned();
        (quotes, brackets & !inside)
    }

    /// The bytes that follow an odd number of backslashes. Backslashes themselves may or may not be marked.
    #[inline(always)]
    fn escapes(&mut self, backslashes: u64) -> u64 {
        const EVEN: u64 = 0x5555_5555_5555_5555;
        let backslashes = backslashes & !self.escaped;
        let starts = backslashes & !(backslashes << 1);
        // Adding a run's first bit to the run carries into the byte after it. The run's length is odd
        // if that byte and the first one lie on positions of different parity.
        let after_even_start = backslashes.wrapping_add(starts & EVEN) & !backslashes;
        let (sum, carries) = backslashes.overflowing_add(starts & !EVEN);
        let escaped = (after_even_start & !EVEN) | (sum & !backslashes & EVEN) | self.escaped;
        self.escaped = u64::from(carries);
        escaped
    }
}

/// The first set bit from `from` on. Looking at the next 64 at once spares a branch that is hard to predict.
#[inline(always)]
pub(super) fn first_from(bits: &[u64], from: usize) -> Option<usize> {
    if let Some(&[low, high]) = bits.get(from / BLOCK..from / BLOCK + 2)
        && let near @ 1.. = ((u128::from(high) << BLOCK | u128::from(low)) >> (from % BLOCK)) as u64
    {
        return Some(from + near.trailing_zeros() as usize);
    }
    Positions::new(bits, from).next()
}

/// The positions of the set bits, from `from` on.
pub(super) struct Positions<'a> {
    bits: &'a [u64],
    block: usize,
    left: u64,
}

impl<'a> Positions<'a> {
    #[inline(always)]
    pub fn new(bits: &'a [u64], from: usize) -> Self {
        let block = from / BLOCK;
        Self { bits, block, left: bits.get(block).map_or(0, |word| word & (u64::MAX << (from % BLOCK))) }
    }
}

impl Iterator for Positions<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.left == 0 {
            self.block += 1;
            self.left = *self.bits.get(self.block)?;
        }
        let position = self.block * BLOCK + self.left.trailing_zeros() as usize;
        self.left &= self.left - 1;
        Some(position)
    }
}
