//! A tool call's input, read without building its bulky fields.

use crate::history::json::{Json, Outline};

/// Longer values are prose or file content, which no parameter rule is written for.
pub(crate) const LONGEST_PARAMETER: usize = 256;

/// The top-level fields of a JSON object. Anything else has none.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a>(pub Option<Json<'a>>);

impl Input<'_> {
    /// What `read` makes of the input that `json` spells.
    pub fn parse<T>(json: &str, read: impl FnOnce(Input<'_>) -> T) -> T {
        read(Input(Outline::default().of(json.as_bytes()).records().next()))
    }

    /// The value of a field that is a string.
    pub fn text(self, name: &str) -> Option<String> {
        let (_, value) = self.0?.fields().filter(|(key, _)| *key == name.as_bytes()).last()?;
        value.text().map(String::from)
    }

    /// The short strings, numbers and booleans, but for the field `main`.
    pub fn parameters(self, main: &str) -> Vec<(String, String)> {
        let fields = self.0.into_iter().flat_map(Json::fields);
        let short = fields.filter(|(key, value)| *key != main.as_bytes() && value.raw().len() <= LONGEST_PARAMETER);
        let plain = |bytes| str::from_utf8(bytes).ok().map(str::to_owned);
        let scalars = short.filter_map(|(key, value)| match value.raw().first()? {
            b'{' | b'[' | b'n' => None,
            b'"' => Some((plain(key)?, value.text()?.into())),
            _ => Some((plain(key)?, plain(value.raw())?)),
        });
        scalars.collect()
    }
}
