//! Everything an authorizer allows, grouped by who may do what to whose.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::amounts::Amounts;
use crate::coverage::Coverage;
use crate::domain::{Domain, Ownership, Parts, Request, TenantRelation};
use crate::finding::{Hit, SCHEMA_VERSION, all_amounts, case_count, simplest};
use crate::table::Table;

/// The grant surface of an authorizer.
#[derive(Debug, Serialize)]
pub struct Grants {
    schema_version: u32,
    cases_evaluated: u128,
    grant_count: usize,
    /// How much of the domain the list speaks for.
    pub coverage: Coverage,
    /// By role, action, resource type, tenant relation and ownership.
    pub grants: Vec<Grant>,
}

/// Allowed cases of one shape.
#[derive(Debug, Serialize)]
pub struct Grant {
    /// The subjects' role.
    pub role: Option<String>,
    /// What they may do.
    pub action: String,
    /// To what.
    pub resource_type: String,
    /// In whose tenant.
    pub tenant_relation: TenantRelation,
    /// Owned by whom.
    pub ownership: Ownership,
    /// It reaches another tenant, or what someone else owns.
    pub broad: bool,
    /// How many cases are allowed.
    pub count: u128,
    /// The amounts at which any of them is, unless that is all of them.
    pub amounts: Option<Amounts>,
    /// The simplest of them.
    pub example: Request,
}

impl Grants {
    pub(crate) fn new(domain: &Domain, table: &Table, coverage: Coverage) -> Self {
        let mut groups = BTreeMap::<_, Vec<Hit>>::new();
        for hit in table.iter().filter_map(|(row, profile)| Hit::new(row, profile.allow.clone(), profile.inferred)) {
            let Parts { subject, action, resource, .. } = domain.parts(hit.row);
            let (relation, ownership) = (TenantRelation::of(subject, resource), Ownership::of(subject, resource));
            groups.entry((&subject.role, action, &resource.kind, relation, ownership)).or_default().push(hit);
        }
        let grants = groups.into_iter().map(|((role, action, kind, tenant_relation, ownership), hits)| Grant {
            role: role.clone(),
            action: action.to_owned(),
            resource_type: kind.clone(),
            tenant_relation,
            ownership,
            broad: tenant_relation == TenantRelation::Different || ownership == Ownership::NonOwner,
            count: case_count(&hits),
            amounts: Some(all_amounts(&hits)).filter(|amounts| *amounts != domain.amounts),
            example: domain.request(simplest(domain, &hits)),
        });
        let grants: Vec<_> = grants.collect();
        let cases_evaluated = coverage.cases_covered + coverage.cases_inferred;
        Self { schema_version: SCHEMA_VERSION, cases_evaluated, grant_count: grants.len(), coverage, grants }
    }
}
