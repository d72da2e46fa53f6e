//! The domain's subjects and resources as Cedar's entities.

use std::collections::BTreeMap;

use cedar_policy::{Entities, EntityUid};
use serde_json::{Map, Value, json};

use super::invalid;
use crate::config::authorizer::CedarOptions;
use crate::domain::Attributes;
use crate::engine::Site;
use crate::error::{Error, Result};

/// How the domain's ids are spelt in Cedar.
pub(super) struct Names<'a>(pub &'a CedarOptions);

impl Names<'_> {
    pub fn uid(&self, kind: &str, id: &str) -> Value {
        let kind = kind.replace(|c: char| !c.is_ascii_alphanumeric() && c != ':', "_");
        let prefix = self.0.namespace.as_ref().map(|namespace| format!("{namespace}::")).unwrap_or_default();
        json!({"type": prefix + &kind, "id": id})
    }

    pub fn subject(&self, id: &str) -> Value {
        self.uid(self.0.principal_type.as_deref().unwrap_or("User"), id)
    }
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Entity {
    uid: Value,
    #[serde(default)]
    attrs: Map<String, Value>,
    #[serde(default)]
    parents: Vec<Value>,
    #[serde(default)]
    tags: Map<String, Value>,
}

pub(super) fn load(options: &CedarOptions, site: &Site) -> Result<Entities> {
    let names = Names(options);
    let parent = |kind, id: &Option<String>| id.as_ref().map(|id| names.uid(kind, id));
    let entity = |uid: Value, fields: Value, attributes: &Attributes, parents: [Option<Value>; 2]| {
        let mut attrs = record(attributes)?;
        for (name, field) in fields.as_object().into_iter().flatten().filter(|(_, field)| !field.is_null()) {
            if attrs.insert(name.clone(), field.clone()).is_some_and(|attribute| attribute != *field) {
                return Err(Error::Engine(format!("{}: the attribute `{name}` clashes with the field", uid["id"])));
            }
        }
        Ok(Entity { uid, attrs, parents: parents.into_iter().flatten().collect(), tags: Map::new() })
    };
    let mut declared = Vec::new();
    for s in &site.domain.subjects {
        let fields = json!({"id": s.id, "tenant": s.tenant, "role": s.role, "delegated_by": s.delegated_by});
        let parents = [parent("Role", &s.role), parent("Tenant", &s.tenant)];
        declared.push(entity(names.subject(&s.id), fields, &s.attributes, parents)?);
    }
    for r in &site.domain.resources {
        let owner = r.owner_id.as_ref().map(|id| json!({"__entity": names.subject(id)}));
        let owner = owner.filter(|_| !r.attributes.contains_key("owner"));
        let fields = json!({"id": r.id, "type": r.kind, "tenant": r.tenant, "owner_id": r.owner_id, "owner": owner});
        declared.push(entity(names.uid(&r.kind, &r.id), fields, &r.attributes, [parent("Tenant", &r.tenant), None])?);
    }
    if let Some(path) = &options.entities {
        let extra: Vec<Entity> =
            serde_json::from_str(&site.read(path)?).map_err(|cause| invalid(path.display(), &cause))?;
        declared.extend(extra);
    }

    // One entity may be a subject, a resource and an entry in the file all at once.
    let mut merged = BTreeMap::<String, Entity>::new();
    for Entity { uid, attrs, parents, tags } in declared {
        let name = EntityUid::from_json(uid.clone()).map_err(|cause| invalid("not a Cedar name", &cause))?.to_string();
        let known = merged.entry(name.clone()).or_insert_with(|| Entity { uid, ..Entity::default() });
        for (key, value) in attrs {
            if known.attrs.insert(key.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
                return Err(Error::Engine(format!("{name} is given two values for `{key}`")));
            }
        }
        known.parents.extend(parents);
        known.tags.extend(tags);
    }
    Entities::from_json_value(json!(merged.values().collect::<Vec<_>>()), None)
        .map_err(|cause| invalid("the entities are not valid in Cedar", &cause))
}

/// Cedar has no null, so those are left out, and no floats, so those become decimals.
pub(super) fn record<'a>(attributes: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Result<Map<String, Value>> {
    fn convert(value: &Value) -> Result<Value> {
        match value {
            Value::Number(n) if n.is_f64() => Ok(json!({"__extn": {"fn": "decimal", "arg": n.to_string()}})),
            Value::Array(items) => items.iter().map(convert).collect(),
            Value::Object(members) => record(members).map(Value::Object),
            Value::Null => Err(Error::Engine("Cedar cannot hold a null in a list".into())),
            other => Ok(other.clone()),
        }
    }
    let present = attributes.into_iter().filter(|(_, value)| !value.is_null());
    present.map(|(name, value)| Ok((name.clone(), convert(value)?))).collect()
}
