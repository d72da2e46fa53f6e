//! The configuration as written, each part with its line.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::FailOn;
use crate::domain::Attributes;
use crate::error::Problem;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub version: Option<Spanned<u32>>,
    pub authorizer: Spanned<Node>,
    pub subjects: Spanned<Vec<Spanned<Subject>>>,
    pub resources: Spanned<Vec<Spanned<Resource>>>,
    pub actions: Spanned<Vec<Spanned<String>>>,
    #[serde(default)]
    pub contexts: Contexts,
    #[serde(default)]
    pub invariants: Vec<Spanned<Node>>,
    #[serde(default)]
    pub accept: Vec<Spanned<Node>>,
    #[serde(default)]
    pub fail_on: FailOn,
    #[serde(default)]
    pub generation: Generation,
    #[serde(default)]
    pub execution: Execution,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Subject {
    pub id: String,
    pub tenant: Option<String>,
    pub role: Option<String>,
    #[serde(default)]
    pub attributes: Mapping,
    #[serde(default)]
    pub delegated_by: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Resource {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub tenant: Option<String>,
    pub owner_id: Option<String>,
    #[serde(default)]
    pub attributes: Mapping,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Contexts {
    pub amounts: Option<Spanned<AmountRange>>,
    pub attributes: Mapping,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AmountRange {
    pub min: i64,
    pub max: i64,
    pub boundaries: Vec<i64>,
}

impl Default for AmountRange {
    fn default() -> Self {
        Self { min: 0, max: 1000, boundaries: Vec::new() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Generation {
    pub budget: Option<std::num::NonZeroU64>,
    /// PermissionDiff's sample size. Its `init` writes one into every file, so it is no consent to a sample.
    #[serde(rename = "max_examples")]
    _max_examples: Option<std::num::NonZeroU64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Execution {
    pub timeout_seconds: Option<Spanned<f64>>,
    pub startup_seconds: Option<Spanned<f64>>,
    pub worker: Worker,
    pub python: Option<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Worker {
    #[default]
    Persistent,
    ProcessPerCase,
}

pub(super) fn parse(source: &str) -> Result<File, Problem> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        legacy_octal_numbers: true,
        coerce_quoted_scalars: true,
        // The defaults stop at a few thousand subjects, and at sharing one anchor among them.
        budget: serde_saphyr::budget! { max_nodes: 5_000_000, max_events: 10_000_000, enforce_alias_anchor_ratio: false },
    };
    serde_saphyr::from_str_with_options(source, options).map_err(|error| Problem {
        line: error.location().map_or(1, |location| location.line()),
        message: plainly(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)),
    })
}

/// The parser names Rust's types and its own events.
fn plainly(message: String) -> String {
    let words = [
        ("invalid i64", "expected a whole number"),
        ("invalid u64", "expected a whole number above 0"),
        ("invalid floating point", "expected a number"),
        ("expected sequence start", "expected a list such as `[a, b]`"),
        ("expected mapping start", "expected `key: value` pairs"),
    ];
    words.iter().fold(message, |message, (theirs, ours)| message.replace(theirs, ours))
}

pub(super) type Mapping = BTreeMap<String, Spanned<Node>>;

/// A value of any shape.
pub(super) enum Node {
    Scalar(Value),
    List(Vec<Spanned<Node>>),
    Mapping(Mapping),
}

pub(super) fn attributes(mapping: &Mapping, source: &str) -> Attributes {
    mapping.iter().map(|(key, node)| (key.clone(), json(node, source))).collect()
}

pub(super) fn json(node: &Spanned<Node>, source: &str) -> Value {
    let span = node.defined.span();
    match &node.value {
        // The parser reads a lone `y` or `n` as a boolean; to PermissionDiff, and to most people, it is a letter.
        Node::Scalar(Value::Bool(_)) if span.len() == 1 => {
            span.byte_offset().and_then(|at| source.get(at as usize..=at as usize)).into()
        }
        Node::Scalar(value) => value.clone(),
        Node::List(items) => items.iter().map(|item| json(item, source)).collect(),
        Node::Mapping(mapping) => attributes(mapping, source).into_iter().collect(),
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! scalars {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E: de::Error>(self, value: $kind) -> Result<Node, E> {
            Ok(Node::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.visit_unit()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Node, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Node, A::Error> {
        Mapping::deserialize(de::value::MapAccessDeserializer::new(members)).map(Node::Mapping)
    }
}
