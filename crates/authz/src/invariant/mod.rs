//! Rules that every decision must keep, as declared. One that could never fire is refused.

pub(crate) mod check;

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::amounts::Amounts;
use crate::config::authorizer::{Callable, one_or_many};
use crate::domain::{Attributes, Domain, Ownership, Parts, Resource, Subject, TenantRelation};

#[derive(Debug)]
pub(crate) struct Invariant {
    pub name: String,
    /// Where the configuration declares it.
    pub line: u64,
    pub rule: Rule,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Rule {
    TenantIsolation {},
    RoleBoundary {
        #[serde(deserialize_with = "one_or_many")]
        actions: Vec<String>,
        #[serde(deserialize_with = "one_or_many")]
        allowed_roles: Vec<String>,
    },
    Ownership {
        #[serde(deserialize_with = "one_or_many")]
        actions: Vec<String>,
    },
    #[serde(alias = "must_be_allowed")]
    MustAllow(Requirement),
    Custom {
        callable: Callable,
    },
}

/// The cases that `must_allow` selects. An empty list selects everything.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Requirement {
    #[serde(deserialize_with = "one_or_many")]
    actions: Vec<String>,
    #[serde(alias = "role", deserialize_with = "one_or_many")]
    roles: Vec<String>,
    #[serde(alias = "subject", deserialize_with = "one_or_many")]
    subjects: Vec<String>,
    #[serde(alias = "resource_type", deserialize_with = "one_or_many")]
    resource_types: Vec<String>,
    #[serde(alias = "resource", deserialize_with = "one_or_many")]
    resources: Vec<String>,
    across_tenants: bool,
    owned: bool,
    context: Attributes,
    amounts: Option<Span>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Span {
    min: Option<i64>,
    max: Option<i64>,
}

impl Invariant {
    /// Reads `name` or `{name: options}`.
    pub fn parse(declared: Value, line: u64, domain: &Domain) -> Result<Self, String> {
        let (kind, mut options) = match declared {
            Value::String(kind) => (kind, Value::Null),
            Value::Object(mapping) if mapping.len() == 1 => mapping.into_iter().next().unwrap_or_default(),
            _ => return Err("expected a name, or a mapping with the name as its one key".into()),
        };
        if options.is_null() {
            options = json!({});
        }
        let mapping = options.as_object_mut().ok_or_else(|| format!("the options of `{kind}` must be a mapping"))?;
        if let Some(action) = mapping.remove("action")
            && mapping.insert("actions".into(), action).is_some()
        {
            return Err("`action` and `actions` are the same option; list them all under one".into());
        }
        let name = mapping.remove("name").or_else(|| mapping.get("callable").cloned());
        let name = name.as_ref().and_then(Value::as_str).unwrap_or(&kind).to_owned();
        let rule: Rule = serde_json::from_value(json!({&kind: options})).map_err(|error| error.to_string())?;
        rule.check_names(domain)?;
        match rule.why_idle(domain) {
            Some(why) => Err(format!("`{name}` can never fire: {why}")),
            None => Ok(Self { name, line, rule }),
        }
    }
}

fn all_declared<'a>(what: &str, used: &[String], declared: impl Iterator<Item = &'a String>) -> Result<(), String> {
    let declared: BTreeSet<_> = declared.collect();
    match used.iter().find(|name| !declared.contains(name)) {
        Some(name) => Err(format!("the {what} `{name}` is not declared")),
        None => Ok(()),
    }
}

impl Rule {
    fn check_names(&self, domain: &Domain) -> Result<(), String> {
        match self {
            Self::RoleBoundary { actions, .. } | Self::Ownership { actions } => {
                all_declared("action", actions, domain.actions.iter())
            }
            Self::MustAllow(wanted) => {
                all_declared("action", &wanted.actions, domain.actions.iter())?;
                all_declared("role", &wanted.roles, domain.subjects.iter().filter_map(|s| s.role.as_ref()))?;
                all_declared("subject", &wanted.subjects, domain.subjects.iter().map(|s| &s.id))?;
                all_declared("resource type", &wanted.resource_types, domain.resources.iter().map(|r| &r.kind))?;
                all_declared("resource", &wanted.resources, domain.resources.iter().map(|r| &r.id))
            }
            Self::TenantIsolation {} | Self::Custom { .. } => Ok(()),
        }
    }

    fn why_idle(&self, domain: &Domain) -> Option<&'static str> {
        let no_pair = || !domain.subjects.iter().any(|s| domain.resources.iter().any(|r| self.concerns_pair(s, r)));
        match self {
            Self::RoleBoundary { actions, .. } | Self::Ownership { actions } if actions.is_empty() => {
                Some("it lists no action")
            }
            Self::TenantIsolation {} => no_pair().then_some("no subject and resource are in different tenants"),
            Self::RoleBoundary { .. } => no_pair().then_some("every subject has one of the allowed roles"),
            Self::Ownership { .. } => no_pair().then_some("no resource has an owner other than the one subject"),
            Self::MustAllow(wanted) if wanted.amounts(domain).is_empty() => Some("no declared amount is in its range"),
            Self::MustAllow(wanted) if !domain.settings.iter().any(|setting| wanted.fits(&setting.attributes)) => {
                Some("no declared context has those values")
            }
            Self::MustAllow(_) => no_pair().then_some("it selects no subject and resource"),
            Self::Custom { .. } => None,
        }
    }

    fn concerns_pair(&self, subject: &Subject, resource: &Resource) -> bool {
        let crosses_tenants = || TenantRelation::of(subject, resource) == TenantRelation::Different;
        match self {
            Self::TenantIsolation {} => crosses_tenants(),
            Self::RoleBoundary { allowed_roles, .. } => {
                subject.role.as_ref().is_none_or(|r| !allowed_roles.contains(r))
            }
            Self::Ownership { .. } => Ownership::of(subject, resource) == Ownership::NonOwner,
            Self::MustAllow(wanted) => {
                (wanted.roles.is_empty() || subject.role.as_ref().is_some_and(|role| wanted.roles.contains(role)))
                    && selects(&wanted.subjects, &subject.id)
                    && selects(&wanted.resource_types, &resource.kind)
                    && selects(&wanted.resources, &resource.id)
                    && (wanted.across_tenants || !crosses_tenants())
                    && (!wanted.owned || Ownership::of(subject, resource) == Ownership::Owner)
            }
            Self::Custom { .. } => true,
        }
    }

    /// Whether the rule has a say about this row: `must_allow` then requires it, and the others forbid it.
    fn concerns(&self, parts: Parts) -> bool {
        let applies = match self {
            Self::RoleBoundary { actions, .. } | Self::Ownership { actions } => selects(actions, parts.action),
            Self::MustAllow(wanted) => selects(&wanted.actions, parts.action) && wanted.fits(&parts.setting.attributes),
            Self::TenantIsolation {} | Self::Custom { .. } => true,
        };
        applies && self.concerns_pair(parts.subject, parts.resource)
    }
}

fn selects(list: &[String], name: &str) -> bool {
    list.is_empty() || list.iter().any(|listed| listed == name)
}

impl Requirement {
    fn fits(&self, context: &Attributes) -> bool {
        self.context.iter().all(|(name, value)| context.get(name) == Some(value))
    }

    fn amounts(&self, domain: &Domain) -> Amounts {
        match &self.amounts {
            None => domain.amounts.clone(),
            Some(_) if !domain.has_amounts() => Amounts::default(),
            Some(Span { min, max }) => {
                domain.amounts.intersection(&Amounts::between(min.unwrap_or(i64::MIN), max.unwrap_or(i64::MAX)))
            }
        }
    }
}
