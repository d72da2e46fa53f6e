//! The `authorizer` key: which engine decides, and how to reach it.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Authorizer {
    Python(Callable),
    Command(Vec<String>),
    Cedar(CedarOptions),
    Rego(RegoOptions),
    Opa(OpaOptions),
    Authzen(AuthzenOptions),
}

impl Authorizer {
    pub(super) fn parse(value: Value) -> Result<Self, String> {
        match value {
            Value::String(callable) => Callable::try_from(callable).map(Self::Python),
            other => serde_json::from_value(other).map_err(|error| error.to_string()),
        }
    }
}

/// A Python function, written `module:attribute`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Callable(pub String);

impl TryFrom<String> for Callable {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split_once(':') {
            Some((module, attribute)) if !module.is_empty() && !attribute.is_empty() => Ok(Self(text)),
            _ => Err(format!("`{text}` is not of the form `module:attribute`")),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CedarOptions {
    #[serde(deserialize_with = "one_or_many")]
    pub policies: Vec<PathBuf>,
    pub entities: Option<PathBuf>,
    pub namespace: Option<String>,
    pub principal_type: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RegoOptions {
    #[serde(deserialize_with = "one_or_many")]
    pub policies: Vec<PathBuf>,
    pub rule: RulePath,
    #[serde(default, deserialize_with = "one_or_many")]
    pub data: Vec<PathBuf>,
    #[serde(default)]
    pub v0: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OpaOptions {
    pub url: String,
    pub rule: RulePath,
    pub batch_rule: Option<RulePath>,
    pub token_env: Option<String>,
    #[serde(default)]
    pub headers_env: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AuthzenOptions {
    pub url: String,
    pub batch_size: Option<NonZeroUsize>,
    pub subject_type: Option<String>,
    pub roles_property: Option<String>,
    pub context_property: Option<String>,
    pub token_env: Option<String>,
    #[serde(default)]
    pub headers_env: BTreeMap<String, String>,
}

/// The names that lead from Rego's `data` to a rule. `data.authz.allow` and `authz/allow` are the same.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "String")]
pub(crate) struct RulePath(pub Vec<String>);

impl From<String> for RulePath {
    fn from(text: String) -> Self {
        let names = text.strip_prefix("data.").unwrap_or(&text).split(['.', '/']);
        Self(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }
}

impl std::fmt::Display for RulePath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "data.{}", self.0.join("."))
    }
}

/// Reads a lone value as a list of one.
pub(crate) fn one_or_many<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let list = match Value::deserialize(deserializer)? {
        list @ Value::Array(_) => list,
        one => Value::Array(vec![one]),
    };
    serde_json::from_value(list).map_err(serde::de::Error::custom)
}
