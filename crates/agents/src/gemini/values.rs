//! How Gemini CLI interprets the values in its settings: variables in strings, and strings as booleans.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::{Node, Value};

/// `text` with `$NAME`, `${NAME}` and `${NAME:-default}` replaced. A variable with no value and no default stays.
pub(super) fn expand_variables(text: &str, get_value: impl Fn(&str) -> Option<String>) -> Cow<'_, str> {
    static VARIABLE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\$(?:([0-9A-Za-z_]+)|\{([^}]+?)(?::-([^}]*))?\})").ok());
    let replace = |found: &Captures<'_>| {
        let value = get_value(found.get(1).or(found.get(2)).map_or("", |name| name.as_str()));
        value.unwrap_or_else(|| found.get(3).map_or(&found[0], |default| default.as_str()).to_owned())
    };
    let variable = text.contains('$').then(|| VARIABLE.as_ref()).flatten();
    variable.map_or(text.into(), |it| it.replace_all(text, replace))
}

/// `text` as if no variable were set. Rules are shown in reports, so they never take a value from the environment.
pub(super) fn expand_defaults(text: &str) -> Cow<'_, str> {
    expand_variables(text, |_| None)
}

/// The string `false` is converted to a boolean, and any other value counts as in JavaScript.
pub(super) fn is_truthy(node: &Node) -> bool {
    match &node.value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => *number != 0.0,
        Value::String(text) => !matches!(&*expand_defaults(text).to_lowercase(), "" | "false"),
        Value::Array(_) | Value::Object(_) => true,
    }
}
