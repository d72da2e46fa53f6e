//! Cedar policies, evaluated in process. Cedar skips a policy that errs; here that is an evaluation error.

mod entities;
mod policies;

use std::fmt::Display;

use cedar_policy::{
    ActionConstraint, AuthorizationError, Authorizer, Context, Decision, Entities, EntityUid, Policy, PolicyId,
    PolicySet, Request, Response, RestrictedExpression,
};
use rayon::prelude::*;
use serde_json::Value;

use self::entities::{Names, record};
use super::{Batch, Engine, Failure, Site, Stop};
use crate::config::authorizer::CedarOptions;
use crate::domain::{Case, Domain};
use crate::error::{Error, Result};

pub(super) struct Cedar<'a> {
    domain: &'a Domain,
    policies: PolicySet,
    /// For each action, the policies that can apply, made to err wherever they would learn anything about the amount.
    probes: Vec<PolicySet>,
    entities: Entities,
    subjects: Vec<EntityUid>,
    actions: Vec<EntityUid>,
    resources: Vec<EntityUid>,
    /// Each setting, without an amount.
    contexts: Vec<Context>,
}

fn invalid(what: impl Display, cause: &dyn std::error::Error) -> Error {
    let causes: Vec<_> = std::iter::successors(Some(cause), |cause| cause.source()).map(ToString::to_string).collect();
    Error::Engine(format!("{what}: {}", causes.join(": ")))
}

impl<'a> Cedar<'a> {
    pub fn load(options: &CedarOptions, site: Site<'a>) -> Result<Self> {
        let (policies, probes) = policies::load(&site.policies(&options.policies, "cedar")?)?;
        let (domain, names) = (site.domain, Names(options));
        let uid = |value| EntityUid::from_json(value).map_err(|cause| invalid("not a Cedar name", &cause));
        let contexts = domain.settings.iter().map(|setting| {
            Context::from_json_value(record(&setting.attributes)?.into(), None)
                .map_err(|cause| invalid("a context is not valid in Cedar", &cause))
        });
        let actions: Vec<_> =
            domain.actions.iter().map(|name| uid(names.uid("Action", name))).collect::<Result<_>>()?;
        let probes = actions.iter().map(|action| {
            let is_for_another =
                |probe: &Policy| matches!(probe.action_constraint(), ActionConstraint::Eq(it) if it != *action);
            PolicySet::from_policies(probes.policies().filter(|probe| !is_for_another(probe)).cloned())
                .map_err(|cause| invalid("the policies", &cause))
        });
        Ok(Self {
            domain,
            policies,
            probes: probes.collect::<Result<_>>()?,
            entities: entities::load(options, &site)?,
            subjects: domain.subjects.iter().map(|subject| uid(names.subject(&subject.id))).collect::<Result<_>>()?,
            actions,
            resources: domain.resources.iter().map(|r| uid(names.uid(&r.kind, &r.id))).collect::<Result<_>>()?,
            contexts: contexts.collect::<Result<_>>()?,
        })
    }

    fn ask(&self, policies: &PolicySet, case: Case, with_amount: bool) -> Result<Response, Failure> {
        let unusable = |cause: &dyn Display| Failure::new(format!("Cedar cannot take this request: {cause}"), "");
        let place = self.domain.place(case.row);
        let mut context = self.contexts[place.setting].clone();
        match &self.domain.settings[place.setting].fixed_amount {
            None if with_amount => {
                let amount = ("amount".to_owned(), RestrictedExpression::new_long(case.amount));
                context = context.merge([amount]).map_err(|cause| unusable(&cause))?;
            }
            None | Some(Value::Null) => {}
            Some(_) => return Err(unusable(&"the amount is not a whole number")),
        }
        let (subject, resource) = (self.subjects[place.subject].clone(), self.resources[place.resource].clone());
        let request = Request::new(subject, self.actions[place.action].clone(), resource, context, None)
            .map_err(|cause| unusable(&cause))?;
        Ok(Authorizer::new().is_authorized(&request, policies, &self.entities))
    }

    /// Answers cases of one row, and says whether the amount matters to it.
    fn decide(&self, cases: &[Case]) -> Vec<(Result<bool, Failure>, bool)> {
        let probe = cases
            .first()
            .and_then(|&case| self.ask(&self.probes[self.domain.place(case.row).action], case, false).ok());
        let Some(probe) = probe else {
            return cases.iter().map(|&case| (self.ask(&self.policies, case, true).and_then(verdict), true)).collect();
        };
        let diagnostics = probe.diagnostics();
        if diagnostics.errors().next().is_none() {
            return vec![(Ok(probe.decision() == Decision::Allow), false); cases.len()];
        }
        // The other policies do not depend on the amount, and either do not apply or are outranked by these.
        let relevant = diagnostics.errors().map(|error| culprit(error).0).chain(diagnostics.reason());
        let narrowed = PolicySet::from_policies(relevant.filter_map(|id| self.policies.policy(id)).cloned());
        let policies = narrowed.as_ref().unwrap_or(&self.policies);
        cases.par_iter().map(|&case| (self.ask(policies, case, true).and_then(verdict), true)).collect()
    }
}

impl Engine for Cedar<'_> {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<Option<Stop>> {
        let rows = batch.cases.par_chunk_by(|a, b| a.row == b.row);
        for (decision, read_amount) in rows.flat_map_iter(|cases| self.decide(cases)).collect::<Vec<_>>() {
            batch.answer(decision, read_amount);
        }
        Ok(None)
    }
}

fn culprit(error: &AuthorizationError) -> (&PolicyId, &dyn Display) {
    let AuthorizationError::PolicyEvaluationError(error) = error;
    (error.policy_id(), error.inner())
}

fn verdict(response: Response) -> Result<bool, Failure> {
    match response.diagnostics().errors().map(culprit).min_by_key(|(id, _)| AsRef::<str>::as_ref(*id)) {
        None => Ok(response.decision() == Decision::Allow),
        Some((id, cause)) => Err(Failure {
            key: id.to_string(),
            summary: format!("policy {id} failed: {cause}"),
            detail: "Cedar skips a policy that fails, so a failing `forbid` lets the request through.".into(),
        }),
    }
}
