//! Reading a few fields of a JSON record without parsing the rest.
//!
//! Most of a log is text that no analysis needs. An [`Outline`] marks where each string, object and array ends, so
//! a value is skipped in one step, and text inside a string is never mistaken for structure. A record is whole
//! if its strings close and its brackets balance. Commas, colons and literals are checked wherever it is read.

mod outline;

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

pub use outline::Outline;
use outline::{Positions, first_from};
use serde::Deserializer as _;
use serde::de::{DeserializeOwned, IgnoredAny, Visitor};

/// Outlined text that should be one JSON object.
pub struct Document<'a> {
    text: &'a [u8],
    quotes: &'a [u64],
    brackets: &'a [u64],
    broken: Cell<bool>,
}

impl<'a> Document<'a> {
    fn new(text: &'a [u8], outline: &'a Outline, has_control: bool) -> Self {
        // A control character is either spacing or, like the zeros that a crash leaves, damage.
        let broken = has_control && serde_json::from_slice::<IgnoredAny>(text).is_err();
        Self { text, quotes: &outline.quotes, brackets: &outline.brackets, broken: Cell::new(broken) }
    }

    /// The whole objects that stand one after another in the text.
    pub fn records(&self) -> impl Iterator<Item = Json<'_>> {
        let mut at = self.skip_space(0);
        std::iter::from_fn(move || {
            let record = if *self.text.get(at)? == b'{' { self.value(at) } else { None };
            let record = record.or_else(|| self.fail())?;
            at = self.skip_space(record.end);
            Some(record)
        })
    }

    /// Whether anything read so far was not JSON.
    pub fn is_broken(&self) -> bool {
        self.broken.get()
    }

    #[cold]
    fn fail<T>(&self) -> Option<T> {
        self.broken.set(true);
        None
    }

    #[inline]
    fn skip_space(&self, mut at: usize) -> usize {
        while self.text.get(at).is_some_and(|&byte| byte <= b' ') {
            at += 1;
        }
        at
    }

    /// The position of what follows `byte`, which must be the next thing at `at`.
    #[inline(always)]
    fn after(&self, byte: u8, at: usize) -> Option<usize> {
        match self.text.get(at..at + 2) {
            Some(&[first, second]) if first == byte && second > b' ' => Some(at + 1),
            _ => self.after_spaced(byte, at),
        }
    }

    #[inline(never)]
    fn after_spaced(&self, byte: u8, at: usize) -> Option<usize> {
        let at = self.skip_space(at);
        (self.text.get(at) == Some(&byte)).then(|| self.skip_space(at + 1))
    }

    #[inline(always)]
    fn string_end(&self, start: usize) -> Option<usize> {
        Some(first_from(self.quotes, start + 1)? + 1)
    }

    #[inline(always)]
    fn value(&self, start: usize) -> Option<Json<'_>> {
        let end = match self.text.get(start..)? {
            [b'"', ..] => self.string_end(start)?,
            [b'{' | b'[', ..] => self.container_end(start)?,
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => start + 4,
            [b'f', b'a', b'l', b's', b'e', ..] => start + 5,
            number @ [b'-' | b'0'..=b'9', ..] => {
                start
                    + number.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))?
            }
            _ => return None,
        };
        Some(Json { document: self, start, end })
    }

    fn container_end(&self, start: usize) -> Option<usize> {
        let mut depth = 0isize;
        let last = Positions::new(self.brackets, start).find(|&at| {
            // This bit is set in `{` and `[`, and clear in `}` and `]`.
            depth += isize::from(self.text[at] & 2) - 1;
            depth <= 0
        })?;
        (self.text[last] == self.text[start] + 2).then_some(last + 1)
    }
}

/// A value of a [`Document`], not yet looked into.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    document: &'a Document<'a>,
    start: usize,
    end: usize,
}

impl<'a> Json<'a> {
    /// The value as it is written.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        &self.document.text[self.start..self.end]
    }

    /// What stands between a string's quotes, escapes and all. Empty for any other value.
    #[inline]
    pub fn word(self) -> &'a [u8] {
        if let [b'"', word @ .., _] = self.raw() { word } else { &[] }
    }

    /// Whether it is `true`.
    pub(crate) fn is_true(self) -> bool {
        self.raw() == b"true"
    }

    /// A string's text. Bytes that are not UTF-8, and halves of surrogate pairs, become `U+FFFD`.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let raw = Some(self.raw()).filter(|raw| raw.starts_with(b"\""))?;
        serde_json::Deserializer::from_slice(raw).deserialize_bytes(Lossy).ok().or_else(|| self.document.fail())
    }

    /// The value as a `T`, if it is one.
    pub fn parse<T: DeserializeOwned>(self) -> Option<T> {
        serde_json::from_slice(self.raw()).ok()
    }

    /// An object's keys, as written, and values. Nothing for any other value.
    #[inline]
    pub fn fields(self) -> impl Iterator<Item = (&'a [u8], Json<'a>)> {
        Fields(Members::new(self, b'{'))
    }

    /// An array's items. Nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        let mut members = Members::new(self, b'[');
        std::iter::from_fn(move || members.next.take().and_then(|at| members.value(Some(at))))
    }

    /// The value of an object's field.
    pub fn get(self, key: &str) -> Option<Json<'a>> {
        self.fields().find(|(name, _)| *name == key.as_bytes()).map(|(_, value)| value)
    }

    /// The text of an object's field.
    pub fn text_of(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.text()
    }

    /// The values of several fields of an object, in one pass.
    #[inline]
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Option<Json<'a>>; N] {
        let mut found = [None; N];
        for (name, value) in self.fields() {
            if let Some(at) = keys.iter().position(|key| key.as_bytes() == name) {
                found[at] = Some(value);
            }
        }
        found
    }

    /// The moment that a string in RFC 3339, or a number of milliseconds, stands for.
    pub fn time(self) -> Option<jiff::Timestamp> {
        match self.word() {
            [] => jiff::Timestamp::from_millisecond(self.parse()?).ok(),
            word => jiff::fmt::temporal::DateTimeParser::new().parse_timestamp(word).ok(),
        }
    }

    /// Where it starts in the text.
    pub fn offset(self) -> usize {
        self.start
    }

    /// Every string in the value, at any depth, keys included.
    pub fn strings(self) -> impl Iterator<Item = Json<'a>> {
        let mut quotes = Positions::new(self.document.quotes, self.start).take_while(move |&at| at < self.end);
        std::iter::from_fn(move || Some(Json { start: quotes.next()?, end: quotes.next()? + 1, ..self }))
    }
}

/// A walk over what stands between the commas of an object or array.
struct Members<'a> {
    document: &'a Document<'a>,
    next: Option<usize>,
    close: usize,
}

impl<'a> Members<'a> {
    #[inline(always)]
    fn new(Json { document, start, end }: Json<'a>, open: u8) -> Self {
        Self { document, next: document.after(open, start).filter(|&at| at < end - 1), close: end - 1 }
    }

    /// The value that must start at `at`. Moves on to the member after it.
    #[inline(always)]
    fn value(&mut self, at: Option<usize>) -> Option<Json<'a>> {
        let document = self.document;
        let Some(at) = at else { return document.fail() };
        let Some(value) = document.value(at) else { return document.fail() };
        if value.end != self.close {
            self.next = document.after(b',', value.end);
            if self.next.is_none() && document.skip_space(value.end) != self.close {
                document.fail::<()>();
            }
        }
        Some(value)
    }
}

/// A type of its own, so that its step is inlined into each loop: this is where a scan spends its time.
struct Fields<'a>(Members<'a>);

impl<'a> Iterator for Fields<'a> {
    type Item = (&'a [u8], Json<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (document, at) = (self.0.document, self.0.next.take()?);
        let Some(key_end) = document.string_end(at).filter(|_| document.text[at] == b'"') else {
            return document.fail();
        };
        Some((&document.text[at + 1..key_end - 1], self.0.value(document.after(b':', key_end))?))
    }
}

struct Lossy;

impl<'a> Visitor<'a> for Lossy {
    type Value = Cow<'a, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'a [u8]) -> Result<Self::Value, E> {
        // The strict check is several times as fast.
        Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed))
    }

    fn visit_bytes<E: serde::de::Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Lossy.visit_borrowed_bytes(bytes).map(|text| Cow::Owned(text.into_owned()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    fn values() -> impl Strategy<Value = Value> {
        let text = r#"["\\{}\[\],: aé\n]{0,70}|\\{0,140}"?"#;
        let leaf = prop_oneof![
            any::<Option<bool>>().prop_map(Value::from),
            any::<i32>().prop_map(Value::from),
            text.prop_map(Value::from)
        ];
        leaf.prop_recursive(4, 24, 5, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
                prop::collection::vec(("[a-c{]{0,3}", inner), 0..5).prop_map(Value::from_iter),
            ]
        })
        .prop_map(|value| serde_json::json!({ "a": value }))
    }

    fn rebuild(json: Json<'_>) -> Value {
        match json.raw()[0] {
            b'{' => json.fields().map(|(key, value)| (String::from_utf8_lossy(key), rebuild(value))).collect(),
            b'[' => json.items().map(rebuild).collect(),
            b'"' => json.text().into(),
            _ => json.parse().unwrap(),
        }
    }

    fn read(text: &[u8]) -> Option<Vec<Value>> {
        let mut outline = Outline::default();
        let document = outline.of(text);
        let records = document.records().map(rebuild).collect();
        (!document.is_broken()).then_some(records)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_record_reads_as_a_full_parser_reads_it(value in values()) {
            prop_assert_eq!(read(format!("{value}").as_bytes()), Some(vec![value.clone()]));
            prop_assert_eq!(read(format!("{value:#}").as_bytes()), Some(vec![value]));
        }

        #[test]
        fn a_torn_record_is_noticed_even_with_another_after_it(value in values(), cut: prop::sample::Index) {
            let whole = value.to_string().into_bytes();
            let torn = &whole[..=cut.index(whole.len() - 1)];
            prop_assert_eq!(read(torn), None);
            prop_assert_eq!(read(&[torn, &whole].concat()), None);
        }
    }

    #[test]
    fn balanced_text_that_is_not_json_is_noticed() {
        for text in
            ["{not json}", r#"{"a":1,}"#, r#"{"a":1 "b":2}"#, r#"{"a":tru}"#, r#"{"a":[}]"#, "{\"a\":\"\0\"}", "[]"]
        {
            assert_eq!(read(text.as_bytes()), None, "{text}");
        }
    }
}
