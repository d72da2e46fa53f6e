//! A baseline on disk: JSON with one entity or grant a line, so that a change to it reads well in a git diff.

mod permissiondiff;

use std::collections::BTreeMap;
use std::path::Path;

use leastwise_files::read_text;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::amounts::Amounts;
use crate::digest::fingerprint;
use crate::domain::{Attributes, Domain, Place, Resource, Row, Subject};
use crate::error::{Error, Result};
use crate::table::{Profile, Table};

/// Version 1 is PermissionDiff's.
const VERSION: u64 = 2;
const LARGEST: u64 = 1 << 30;
const MOST_ROWS: u64 = 1 << 30;

/// The decisions of an earlier authorizer.
pub(crate) struct Snapshot {
    pub domain: Domain,
    pub table: Table,
    /// It lists single cases, and cannot say which entities were declared but never drawn.
    pub is_permissiondiff: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    schema_version: u64,
    amounts: Option<Amounts>,
    otherwise: Otherwise,
    subjects: Vec<Subject>,
    actions: Vec<String>,
    resources: Vec<Resource>,
    contexts: Vec<Attributes>,
    decisions: Vec<Entry>,
}

/// What holds for the rows that no entry lists.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Otherwise {
    Denied,
    DeniedWhereTried,
    NotSampled,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    subject: String,
    action: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    context: Attributes,
    /// `always`, `never` or the amounts.
    allow: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    inferred: bool,
    resources: Vec<String>,
}

/// The text of the snapshot of `table`, which must hold no errors.
pub(crate) fn write(domain: &Domain, table: &Table) -> String {
    let denied = |inferred| table.iter().filter(|(_, p)| p.allow.is_empty() && p.inferred == inferred).count();
    let otherwise = match table.rows().len() as u64 == domain.row_count() {
        false => Otherwise::NotSampled,
        true if denied(true) > denied(false) => Otherwise::DeniedWhereTried,
        true => Otherwise::Denied,
    };
    let unlisted = otherwise.profile(domain);
    let mut entries = BTreeMap::<_, Vec<String>>::new();
    for (row, profile) in table.iter().filter(|(_, profile)| Some(*profile) != unlisted.as_ref()) {
        let Place { subject, action, resource, setting } = domain.place(row);
        let allow = match (profile.allow.is_empty(), profile.deny.is_empty()) {
            (true, _) => "never".to_owned(),
            (_, true) => "always".to_owned(),
            _ => profile.allow.to_string(),
        };
        let key = (subject, action, setting, allow, profile.inferred);
        entries.entry(key).or_default().push(domain.resources[resource].id.clone());
    }
    let decisions = entries.into_iter().map(|((subject, action, setting, allow, inferred), resources)| Entry {
        subject: domain.subjects[subject].id.clone(),
        action: domain.actions[action].clone(),
        context: domain.settings[setting].attributes.clone(),
        allow,
        inferred,
        resources,
    });
    let file = json!(File {
        schema_version: VERSION,
        amounts: domain.has_amounts().then(|| domain.amounts.clone()),
        otherwise,
        subjects: domain.subjects.clone(),
        actions: domain.actions.clone(),
        resources: domain.resources.clone(),
        contexts: domain.settings.iter().map(|setting| setting.attributes.clone()).collect(),
        decisions: decisions.collect(),
    });

    // Cedar has serde_json keep keys in order, which is that of the fields.
    let mut text = "{\n".to_owned();
    for (key, value) in file.as_object().into_iter().flatten() {
        let lines: Vec<_> = value.as_array().into_iter().flatten().map(|item| format!("    {item}")).collect();
        let value = if lines.is_empty() { value.to_string() } else { format!("[\n{}\n  ]", lines.join(",\n")) };
        text.push_str(&format!("  \"{key}\": {value},\n"));
    }
    text + &format!("  \"sha256\": \"{}\"\n}}\n", fingerprint(&file))
}

impl Otherwise {
    fn profile(self, domain: &Domain) -> Option<Profile> {
        let inferred = self == Self::DeniedWhereTried;
        (self != Self::NotSampled).then(|| Profile { deny: domain.amounts.clone(), inferred, ..Profile::default() })
    }
}

impl Snapshot {
    pub fn load(path: &Path) -> Result<Self> {
        let invalid = |cause| Error::file(path, cause);
        let text = read_text(path, LARGEST).map_err(|cause| Error::file(path, cause))?;
        let mut file: Value =
            serde_json::from_str(&text).map_err(|cause| invalid(format!("not a snapshot: {cause}")))?;
        let snapshot = match file["schema_version"].as_u64() {
            Some(1) => permissiondiff::read(file),
            Some(VERSION) => {
                let recorded = file.as_object_mut().and_then(|members| members.remove("sha256"));
                if recorded != Some(fingerprint(&file).into()) {
                    return Err(invalid(
                        "the checksum does not match, so it was edited or merged; take it again".into(),
                    ));
                }
                serde_json::from_value(file).map_err(|cause| cause.to_string()).and_then(File::read)
            }
            Some(other) => Err(format!("this leastwise cannot read version {other} of the snapshot format")),
            None => Err("not a snapshot: it has no `schema_version`".into()),
        };
        let snapshot = snapshot.map_err(invalid)?;
        if snapshot.table.rows().is_empty() {
            return Err(invalid("the snapshot has no cases, so any authorizer would match it".into()));
        }
        Ok(snapshot)
    }
}

impl File {
    fn read(self) -> Result<Snapshot, String> {
        fn index<'a>(names: impl Iterator<Item = &'a String>) -> impl Fn(&String) -> Result<usize, String> {
            let known: BTreeMap<_, _> = names.cloned().zip(0..).collect();
            move |name| known.get(name).copied().ok_or_else(|| format!("a decision names the undeclared `{name}`"))
        }
        let domain = Domain::new(self.subjects, self.actions, self.resources, self.contexts, self.amounts);
        let subject = index(domain.subjects.iter().map(|subject| &subject.id));
        let resource = index(domain.resources.iter().map(|resource| &resource.id));
        let action = index(domain.actions.iter());

        let mut listed = BTreeMap::<Row, Profile>::new();
        for entry in self.decisions {
            let allow = match entry.allow.as_str() {
                "always" => domain.amounts.clone(),
                "never" => Amounts::default(),
                _ => entry.allow.try_into()?,
            };
            let profile =
                Profile { deny: domain.amounts.without(&allow), allow, errors: Vec::new(), inferred: entry.inferred };
            let setting = domain.settings.iter().position(|setting| setting.attributes == entry.context);
            let setting = setting.ok_or("a decision names an undeclared context")?;
            let (subject, action) = (subject(&entry.subject)?, action(&entry.action)?);
            for id in &entry.resources {
                listed.insert(domain.row(Place { subject, action, resource: resource(id)?, setting }), profile.clone());
            }
        }
        let table = match self.otherwise.profile(&domain) {
            Some(_) if domain.row_count() > MOST_ROWS => return Err("the snapshot is too large to compare".into()),
            Some(profile) => Table::new((0..domain.row_count()).collect(), profile),
            None => Table::new(listed.keys().copied().collect(), Profile::default()),
        };
        drop((subject, resource, action));
        Ok(Snapshot { table: table.with(listed), domain, is_permissiondiff: false })
    }
}
