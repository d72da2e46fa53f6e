//! The declared world: who may ask, for what, on what, in which circumstances.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::amounts::Amounts;

pub(crate) type Attributes = BTreeMap<String, Value>;

/// Someone or something that asks.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subject {
    /// Unique among subjects.
    pub id: String,
    /// The tenant it belongs to.
    pub tenant: Option<String>,
    /// Its one role.
    pub role: Option<String>,
    /// Whatever else the authorizer reads.
    #[serde(default)]
    pub attributes: Attributes,
    /// The ids of the subjects it acts for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delegated_by: Vec<String>,
}

/// Something that is acted on.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Resource {
    /// Unique among resources.
    pub id: String,
    /// Such as `invoice`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The tenant it belongs to.
    pub tenant: Option<String>,
    /// The id of the subject that owns it.
    pub owner_id: Option<String>,
    /// Whatever else the authorizer reads.
    #[serde(default)]
    pub attributes: Attributes,
}

/// The circumstances of one request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    /// A number, or null where no amounts are declared.
    #[serde(default)]
    pub amount: Value,
    /// One value of each declared context attribute.
    #[serde(default)]
    pub attributes: Attributes,
}

/// One question to an authorizer, written out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// Who asks.
    pub subject: Subject,
    /// For what.
    pub action: String,
    /// On what.
    pub resource: Resource,
    /// In which circumstances.
    pub context: Context,
}

/// A context apart from the amount that is swept.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Setting {
    pub attributes: Attributes,
    /// Stands in for the swept amount: null where none is declared, a fraction in a PermissionDiff snapshot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_amount: Option<Value>,
}

/// A subject, action, resource and setting, numbered in that order. Reports call it a combination.
pub(crate) type Row = u64;

/// A row at one amount.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Case {
    pub row: Row,
    pub amount: i64,
}

/// A row as indexes into the domain's lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub subject: usize,
    pub action: usize,
    pub resource: usize,
    pub setting: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Domain {
    pub subjects: Vec<Subject>,
    pub actions: Vec<String>,
    pub resources: Vec<Resource>,
    pub settings: Vec<Setting>,
    /// A lone 0 where none are declared, so that every row has at least one case.
    pub amounts: Amounts,
    /// Where the user expects decisions to change.
    pub boundaries: Vec<i64>,
}

impl Domain {
    /// A domain with each of `contexts` at each of `amounts`.
    pub fn new(
        subjects: Vec<Subject>,
        actions: Vec<String>,
        resources: Vec<Resource>,
        contexts: Vec<Attributes>,
        amounts: Option<Amounts>,
    ) -> Self {
        let fixed_amount = amounts.is_none().then_some(Value::Null);
        let setting = |attributes| Setting { attributes, fixed_amount: fixed_amount.clone() };
        let settings = contexts.into_iter().map(setting).collect();
        let amounts = amounts.unwrap_or_else(|| Amounts::between(0, 0));
        Self { subjects, actions, resources, settings, amounts, boundaries: Vec::new() }
    }

    pub fn has_amounts(&self) -> bool {
        self.settings.iter().any(|setting| setting.fixed_amount.is_none())
    }

    pub fn row_count(&self) -> u64 {
        let sizes = [self.subjects.len(), self.actions.len(), self.resources.len(), self.settings.len()];
        sizes.into_iter().fold(1, |product, size| u64::saturating_mul(product, size as u64))
    }

    pub fn row(&self, place: Place) -> Row {
        let row = place.subject as u64 * self.actions.len() as u64 + place.action as u64;
        let row = row * self.resources.len() as u64 + place.resource as u64;
        row * self.settings.len() as u64 + place.setting as u64
    }

    pub fn place(&self, row: Row) -> Place {
        let split = |number: u64, size: usize| (number / size as u64, (number % size as u64) as usize);
        let (rest, setting) = split(row, self.settings.len());
        let (rest, resource) = split(rest, self.resources.len());
        let (subject, action) = split(rest, self.actions.len());
        Place { subject: subject as usize, action, resource, setting }
    }

    pub fn parts(&self, row: Row) -> Parts<'_> {
        let place = self.place(row);
        Parts {
            subject: &self.subjects[place.subject],
            action: &self.actions[place.action],
            resource: &self.resources[place.resource],
            setting: &self.settings[place.setting],
        }
    }

    pub fn context(&self, case: Case) -> Context {
        let setting = self.parts(case.row).setting;
        let amount = setting.fixed_amount.clone().unwrap_or_else(|| case.amount.into());
        Context { amount, attributes: setting.attributes.clone() }
    }

    pub fn request(&self, case: Case) -> Request {
        let Parts { subject, action, resource, .. } = self.parts(case.row);
        let context = self.context(case);
        Request { subject: subject.clone(), action: action.to_owned(), resource: resource.clone(), context }
    }

    /// For each subject, everyone it acts for, directly or along a chain.
    pub fn delegators(&self) -> Vec<BTreeSet<usize>> {
        let by_id: BTreeMap<_, _> = self.subjects.iter().enumerate().map(|(index, s)| (&s.id, index)).collect();
        let chain = |subject: &Subject| {
            let mut found = BTreeSet::new();
            let mut pending: Vec<_> = subject.delegated_by.iter().collect();
            while let Some(id) = pending.pop() {
                if let Some(&index) = by_id.get(id)
                    && found.insert(index)
                {
                    pending.extend(&self.subjects[index].delegated_by);
                }
            }
            found
        };
        self.subjects.iter().map(chain).collect()
    }
}

/// What a row stands for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub subject: &'a Subject,
    pub action: &'a str,
    pub resource: &'a Resource,
    pub setting: &'a Setting,
}

/// How a subject's tenant relates to a resource's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TenantRelation {
    /// Each has a tenant, and they differ.
    Different,
    /// They share a tenant.
    Same,
    /// At least one has no tenant.
    Unknown,
}

impl TenantRelation {
    pub(crate) fn of(subject: &Subject, resource: &Resource) -> Self {
        match (&subject.tenant, &resource.tenant) {
            (Some(ours), Some(theirs)) if ours == theirs => Self::Same,
            (Some(_), Some(_)) => Self::Different,
            _ => Self::Unknown,
        }
    }
}

/// Whether a subject owns a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ownership {
    /// Someone else does.
    NonOwner,
    /// It does.
    Owner,
    /// The resource has no owner.
    Unknown,
}

impl Ownership {
    pub(crate) fn of(subject: &Subject, resource: &Resource) -> Self {
        match &resource.owner_id {
            Some(owner) if *owner == subject.id => Self::Owner,
            Some(_) => Self::NonOwner,
            None => Self::Unknown,
        }
    }
}
