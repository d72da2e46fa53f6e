//! Says in one sentence what a group of cases has in common, claiming no more than is true of them.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::{Hit, all_amounts};
use crate::amounts::Amounts;
use crate::domain::{Attributes, Domain, Ownership, Parts, Resource, Subject, TenantRelation};

const MOST_CONDITIONS: usize = 2;
const MOST_LISTED: usize = 3;

/// Hits that share a role, an action, a resource type and a tenant relation.
pub(crate) struct Description<'a> {
    domain: &'a Domain,
    hits: &'a [Hit],
    sampled: bool,
    first: Parts<'a>,
    relation: TenantRelation,
}

/// A subject, resource or context, as far as it can be told from its peers.
struct Item<'a> {
    id: &'a str,
    attributes: &'a Attributes,
    tenant: Option<&'a str>,
    is_member: bool,
}

/// What sets the members apart, in brackets, and whether that selects them exactly.
struct Selection {
    text: String,
    exact: bool,
}

impl<'a> Description<'a> {
    /// `hits` must not be empty.
    pub fn new(domain: &'a Domain, hits: &'a [Hit], sampled: bool) -> Self {
        let first = domain.parts(hits[0].row);
        Self { domain, hits, sampled, first, relation: TenantRelation::of(first.subject, first.resource) }
    }

    /// Such as "support may now refund invoices of their own tenant for 501 to 600".
    pub fn sentence(&self, verb: &str) -> String {
        let Parts { subject, action, resource, .. } = self.first;
        let role = subject.role.as_deref().unwrap_or("a subject with no role");
        let things = plural(&resource.kind);
        let whose = match self.relation {
            TenantRelation::Same => " of their own tenant",
            TenantRelation::Different => " of other tenants",
            TenantRelation::Unknown if self.has_tenants() => " where either has no tenant",
            TenantRelation::Unknown => "",
        };
        let amounts = self.amounts();
        if self.sampled {
            return format!("in the sample, {role} {verb} {action} some {things}{whose}{amounts}");
        }
        let worded = |ownership| {
            let ([who, what, when], exact) = self.conditions(ownership);
            let owned = match ownership {
                Some(Ownership::Owner) => " that they own",
                Some(_) => " that others own",
                None => "",
            };
            let hedge = if exact { "" } else { "in some cases, " };
            let contexts = if when.is_empty() { "" } else { " in contexts" };
            let text =
                format!("{hedge}{role}{who} {verb} {action} {things}{what}{whose}{owned}{amounts}{contexts}{when}");
            (!exact, text.len(), text)
        };
        // Ownership is mentioned where that makes the sentence exact, or shorter.
        let plain = worded(None);
        self.ownership().map(|ownership| worded(Some(ownership))).filter(|owned| *owned < plain).unwrap_or(plain).2
    }

    /// What sets the subjects, resources and contexts apart, and whether that describes the hits and no other rows.
    fn conditions(&self, ownership: Option<Ownership>) -> ([String; 3], bool) {
        let places = || self.hits.iter().map(|hit| self.domain.place(hit.row));
        let subjects: FxHashSet<_> = places().map(|place| place.subject).collect();
        let resources: FxHashSet<_> = places().map(|place| place.resource).collect();
        let settings: FxHashSet<_> = places().map(|place| place.setting).collect();

        let of_role = self.domain.subjects.iter().enumerate().filter(|(_, peer)| peer.role == self.first.subject.role);
        let who = of_role.filter(|(s, _)| self.peer_resources().any(|r| self.pairs(*s, r, ownership)));
        let who = who.map(|(index, peer)| Item::subject(peer, subjects.contains(&index)));
        let what = self.peer_resources().filter(|&r| subjects.iter().any(|&s| self.pairs(s, r, ownership)));
        let what = what.map(|r| Item::resource(&self.domain.resources[r], resources.contains(&r)));
        let when = self.domain.settings.iter().enumerate().map(|(index, setting)| Item {
            id: "",
            attributes: &setting.attributes,
            tenant: None,
            is_member: settings.contains(&index),
        });
        let selections = [who.collect(), what.collect(), when.collect()].map(select);

        let pairs_of = |&s: &usize| resources.iter().filter(|&&r| self.pairs(s, r, ownership)).count();
        let described = subjects.iter().map(pairs_of).sum::<usize>() * settings.len();
        let exact = described == self.hits.len() && selections.iter().all(|selection| selection.exact);
        (selections.map(|selection| selection.text), exact)
    }

    fn has_tenants(&self) -> bool {
        self.domain.subjects.iter().any(|s| s.tenant.is_some())
            && self.domain.resources.iter().any(|r| r.tenant.is_some())
    }

    fn peer_resources(&self) -> impl Iterator<Item = usize> {
        (0..self.domain.resources.len()).filter(|&index| self.domain.resources[index].kind == self.first.resource.kind)
    }

    fn pairs(&self, subject: usize, resource: usize, ownership: Option<Ownership>) -> bool {
        let (subject, resource) = (&self.domain.subjects[subject], &self.domain.resources[resource]);
        TenantRelation::of(subject, resource) == self.relation
            && ownership.is_none_or(|ownership| Ownership::of(subject, resource) == ownership)
    }

    /// The ownership that all hits share.
    fn ownership(&self) -> Option<Ownership> {
        let of = |parts: Parts| Ownership::of(parts.subject, parts.resource);
        let shared = self.hits.iter().all(|hit| of(self.domain.parts(hit.row)) == of(self.first));
        Some(of(self.first)).filter(|&ownership| shared && ownership != Ownership::Unknown)
    }

    fn amounts(&self) -> String {
        let all = all_amounts(self.hits);
        let uniform = self.hits.iter().all(|hit| hit.amounts == all);
        if self.first.setting.fixed_amount.is_some() || (uniform && all == self.domain.amounts) {
            String::new()
        } else if uniform && all.ranges().len() <= MOST_LISTED {
            format!(" for {}", ranges(&all))
        } else {
            format!(" for some amounts from {} to {}", all.first().unwrap_or_default(), all.last().unwrap_or_default())
        }
    }
}

impl<'a> Item<'a> {
    fn subject(subject: &'a Subject, is_member: bool) -> Self {
        Self { id: &subject.id, attributes: &subject.attributes, tenant: subject.tenant.as_deref(), is_member }
    }

    fn resource(resource: &'a Resource, is_member: bool) -> Self {
        Self { id: &resource.id, attributes: &resource.attributes, tenant: resource.tenant.as_deref(), is_member }
    }

    /// Its value for an attribute or, with no name, its tenant.
    fn condition(&self, name: Option<&str>) -> String {
        match name.map(|name| (name, self.attributes.get(name))) {
            Some((name, Some(Value::String(text)))) => format!("{name} = {text}"),
            Some((name, Some(value))) => format!("{name} = {value}"),
            Some((name, None)) => format!("no {name}"),
            None => self.tenant.map_or_else(|| "no tenant".into(), |tenant| format!("tenant {tenant}")),
        }
    }
}

/// Picks, one at a time, the condition true of all members that rules out the most other peers.
fn select(peers: Vec<Item>) -> Selection {
    let (members, mut others): (Vec<_>, Vec<_>) = peers.iter().partition(|peer| peer.is_member);
    let names: BTreeSet<_> = peers.iter().flat_map(|peer| peer.attributes.keys()).map(String::as_str).collect();
    let shared = names.into_iter().map(Some).chain([None]).filter_map(|name| {
        let condition = members.first()?.condition(name);
        members.iter().all(|member| member.condition(name) == condition).then_some((name, condition))
    });
    let shared: Vec<_> = if others.is_empty() { Vec::new() } else { shared.collect() };

    let mut chosen = Vec::new();
    while !others.is_empty() && chosen.len() < MOST_CONDITIONS {
        let left = |(name, condition): &(_, String)| others.iter().filter(|o| o.condition(*name) == *condition).count();
        // A number or a list that the members share is more often an accident than the cause.
        let is_incidental = |name: Option<&str>| {
            let value = name.and_then(|name| members[0].attributes.get(name));
            matches!(value, Some(Value::Number(_) | Value::Array(_) | Value::Object(_)))
        };
        let useful = shared.iter().filter(|candidate| left(candidate) < others.len());
        let best = useful.min_by_key(|it| (is_incidental(it.0), left(it), it.1.starts_with("no ")));
        let Some((name, condition)) = best else { break };
        others.retain(|other| other.condition(*name) == *condition);
        chosen.push(condition.as_str());
    }
    if !others.is_empty() && members.len() <= MOST_LISTED && members.iter().all(|member| !member.id.is_empty()) {
        (chosen, others) = (members.iter().map(|member| member.id).collect(), Vec::new());
    }
    let text = if chosen.is_empty() { String::new() } else { format!(" ({})", chosen.join(", ")) };
    Selection { text, exact: others.is_empty() }
}

fn ranges(amounts: &Amounts) -> String {
    let range = |&(low, high): &(i64, i64)| if low == high { low.to_string() } else { format!("{low} to {high}") };
    amounts.ranges().iter().map(range).collect::<Vec<_>>().join(" and ")
}

fn plural(noun: &str) -> String {
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["ss", "x", "ch", "sh"].iter().any(|end| noun.ends_with(end)) => format!("{noun}es"),
        _ if noun.ends_with('s') => noun.to_owned(),
        _ => format!("{noun}s"),
    }
}

/// Such as "1 case" or "28,800 cases".
pub fn count(number: impl Into<u128>, noun: &str) -> String {
    let number = number.into();
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {}", groups.join(","), if number == 1 { noun.to_owned() } else { plural(noun) })
}
