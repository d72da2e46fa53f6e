//! A parsed settings file in which every value knows where it stands.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use toml::de::{DeTable, DeValue};

use crate::Problem;

/// A value and its place.
#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    /// The value.
    pub value: Value,
    /// Its bytes in the file's text.
    pub span: Range<usize>,
    /// The line that it starts on, counted from 1.
    pub line: u32,
}

/// What a [`Node`] holds.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number.
    Number(f64),
    /// A string, unescaped.
    String(String),
    /// A list.
    Array(Vec<Node>),
    /// Keys and values in the order written, repeated keys included.
    Object(Vec<(String, Node)>),
}

impl Node {
    /// Parses JSON, and with `loose` also comments, stray commas and the like. `None` for a blank text.
    pub fn from_json(text: &str, loose: bool) -> Result<Option<Self>, Problem> {
        Self::from_json_allowing(text, loose, loose, loose)
    }

    /// Parses JSON with comments, and with `commas` also a comma after the last item.
    pub(crate) fn from_commented_json(text: &str, commas: bool) -> Result<Option<Self>, Problem> {
        Self::from_json_allowing(text, true, commas, false)
    }

    fn from_json_allowing(text: &str, comments: bool, commas: bool, loose: bool) -> Result<Option<Self>, Problem> {
        let options = ParseOptions {
            allow_comments: comments,
            allow_loose_object_property_names: loose,
            allow_trailing_commas: commas,
            allow_missing_commas: loose,
            allow_single_quoted_strings: loose,
            allow_hexadecimal_numbers: loose,
            allow_unary_plus_numbers: loose,
            allow_bare_decimal_point_numbers: loose,
            allow_non_finite_numbers: loose,
            allow_extended_string_escapes: loose,
        };
        let parsed =
            jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options).map_err(|error| Problem {
                line: u32::try_from(error.line_display()).ok(),
                message: format!("it is not valid JSON: {}", error.kind().to_string().to_lowercase()),
            })?;
        Ok(parsed.value.map(|value| convert(value, text, &mut (0, 1))))
    }

    /// Parses TOML. A table with a header has the span of that header.
    pub(crate) fn from_toml(text: &str) -> Result<Option<Self>, Problem> {
        let breaks: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let line_of = |at: usize| u32::try_from(breaks.partition_point(|&it| it < at) + 1).unwrap_or(u32::MAX);
        let table = DeTable::parse(text).map_err(|error| Problem {
            line: error.span().map(|span| line_of(span.start)),
            message: format!("it is not valid TOML: {}", error.message()),
        })?;
        Ok(Some(from_toml(0..text.len(), DeValue::Table(table.into_inner()), &line_of)))
    }

    /// The strings of a list, or a lone string, each with its node.
    pub fn strings(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.items().iter().chain([self]).filter_map(|node| Some((node.as_str()?, node)))
    }

    /// The string at a dotted path of keys.
    pub fn text_at(&self, keys: &str) -> Option<&str> {
        self.at(keys)?.as_str()
    }

    /// A list's items at a dotted path of keys; none for anything else.
    pub fn items_at(&self, keys: &str) -> &[Self] {
        self.at(keys).map_or(&[], Self::items)
    }

    /// The strings in the list at a dotted path of keys.
    pub(crate) fn texts_at(&self, keys: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.items_at(keys).iter().filter_map(Self::as_str)
    }

    /// An object's keys and values at a dotted path of keys; none for anything else.
    pub fn entries_at(&self, keys: &str) -> &[(String, Self)] {
        self.at(keys).map_or(&[], Self::entries)
    }

    /// The value of a key. Of a repeated key the last counts, as in JavaScript.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().rev().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    /// The value at a dotted path of keys, such as `permissions.allow`.
    pub fn at(&self, keys: &str) -> Option<&Self> {
        keys.split('.').try_fold(self, Self::get)
    }

    /// An object's keys and values; none for anything else.
    pub fn entries(&self) -> &[(String, Self)] {
        if let Value::Object(entries) = &self.value { entries } else { &[] }
    }

    /// A list's items; none for anything else.
    pub fn items(&self) -> &[Self] {
        if let Value::Array(items) = &self.value { items } else { &[] }
    }

    /// The value as compact JSON with sorted keys, so that formatting does not affect it.
    pub fn to_canonical(&self) -> String {
        let quote = |text: &str| serde_json::Value::from(text).to_string();
        match &self.value {
            Value::Null => "null".into(),
            Value::Bool(flag) => flag.to_string(),
            Value::Number(number) => number.to_string(),
            Value::String(text) => quote(text),
            Value::Array(items) => format!("[{}]", items.iter().map(Self::to_canonical).collect::<Vec<_>>().join(",")),
            Value::Object(entries) => {
                let last: std::collections::BTreeMap<_, _> = entries.iter().map(|(key, value)| (key, value)).collect();
                let fields = last.into_iter().map(|(key, value)| format!("{}:{}", quote(key), value.to_canonical()));
                format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
            }
        }
    }

    /// The string, if it is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = &self.value { Some(text) } else { None }
    }

    /// The boolean, if it is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(value) = self.value { Some(value) } else { None }
    }

    /// The number, if it is one.
    pub fn as_number(&self) -> Option<f64> {
        if let Value::Number(value) = self.value { Some(value) } else { None }
    }
}

/// `value` from the lines `block`, which follow `above` others. A string stands on the first line that holds its start.
pub(crate) fn convert_yaml(value: &serde_json::Value, block: &[&str], above: usize) -> Node {
    let start = value.as_str().and_then(|text| text.lines().next());
    let offset = start.and_then(|start| block.iter().take(1000).position(|line| line.contains(start)));
    let value = match value {
        serde_json::Value::Bool(flag) => Value::Bool(*flag),
        serde_json::Value::String(text) => Value::String(text.clone()),
        serde_json::Value::Array(items) => {
            Value::Array(items.iter().map(|it| convert_yaml(it, block, above)).collect())
        }
        serde_json::Value::Object(entries) => {
            let mut entries: Vec<_> =
                entries.iter().map(|(key, it)| (key.clone(), convert_yaml(it, block, above))).collect();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            Value::Object(entries)
        }
        _ => Value::Null,
    };
    Node { value, span: 0..0, line: (above + offset.unwrap_or(0) + 1) as u32 }
}

/// `counted` is an offset and its line. Values come in the order written, so each newline is counted once.
fn convert(value: ast::Value<'_>, text: &str, counted: &mut (usize, u32)) -> Node {
    let span = value.start()..value.end();
    let newlines = memchr::memchr_iter(b'\n', &text.as_bytes()[counted.0..span.start]).count();
    let line = counted.1.saturating_add(u32::try_from(newlines).unwrap_or(u32::MAX));
    *counted = (span.start, line);
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(literal) => Value::Bool(literal.value),
        ast::Value::NumberLit(literal) => Value::Number(literal.value.parse().unwrap_or(f64::NAN)),
        ast::Value::StringLit(literal) => Value::String(literal.value.into_owned()),
        ast::Value::Array(list) => {
            Value::Array(list.elements.into_iter().map(|item| convert(item, text, counted)).collect())
        }
        ast::Value::Object(object) => Value::Object(
            object
                .properties
                .into_iter()
                .map(|entry| (entry.name.into_string(), convert(entry.value, text, counted)))
                .collect(),
        ),
    };
    Node { value, span, line }
}

fn from_toml(span: Range<usize>, value: DeValue<'_>, line_of: &impl Fn(usize) -> u32) -> Node {
    let node = |it: toml::Spanned<DeValue<'_>>| from_toml(it.span(), it.into_inner(), line_of);
    let value = match value {
        DeValue::String(text) => Value::String(text.into_owned()),
        DeValue::Integer(it) => {
            Value::Number(i64::from_str_radix(it.as_str(), it.radix()).map_or(f64::NAN, |it| it as f64))
        }
        DeValue::Float(it) => Value::Number(it.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::Boolean(it) => Value::Bool(it),
        DeValue::Datetime(_) => Value::Null,
        DeValue::Array(items) => Value::Array(items.into_iter().map(node).collect()),
        DeValue::Table(table) => {
            let mut entries: Vec<_> =
                table.into_iter().map(|(key, it)| (key.into_inner().into_owned(), node(it))).collect();
            entries.sort_by_key(|(_, it)| it.span.start);
            Value::Object(entries)
        }
    };
    Node { value, line: line_of(span.start), span }
}
