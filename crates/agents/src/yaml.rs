//! YAML as a [`Node`]. Values have a line but no span, and `null` becomes an empty object.

use serde_saphyr::Spanned;

use crate::{Node, Problem, Value};

struct Yaml(Value);

impl Node {
    /// Parses one YAML document.
    pub(crate) fn from_yaml(text: &str) -> Result<Option<Self>, Problem> {
        serde_saphyr::from_str(text).map(|yaml| Some(build_node(yaml))).map_err(|error| Problem {
            line: error.location().and_then(|location| u32::try_from(location.line()).ok()),
            message: "it is not valid YAML".into(),
        })
    }
}

fn build_node(yaml: Spanned<Yaml>) -> Node {
    Node { line: u32::try_from(yaml.referenced.line()).unwrap_or(0), span: 0..0, value: yaml.value.0 }
}

impl<'de> serde::Deserialize<'de> for Yaml {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor).map(Self)
    }
}

struct Visitor;

impl<'de> serde::de::Visitor<'de> for Visitor {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Object(Vec::new()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::String(text.to_owned()))
    }

    fn visit_seq<A: serde::de::SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.map(|item| item.map(build_node)).collect::<Result<_, _>>().map(Value::Array)
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries
            .map(|entry| entry.map(|(key, value)| (key, build_node(value))))
            .collect::<Result<_, _>>()
            .map(Value::Object)
    }
}
