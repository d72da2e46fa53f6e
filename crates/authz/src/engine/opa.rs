//! An OPA server, through its data API.
//!
//! Its query API could batch without help from the policy, but ignores `strict-builtin-errors`, so a deny rule
//! that fails would read as an allow. Batches therefore go through a rule that the policy provides.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::http::{Client, Protocol, Refusal};
use super::{Failure, Site};
use crate::config::authorizer::{OpaOptions, RulePath};
use crate::domain::{Case, Domain};
use crate::error::{Error, Result};

const CASES_PER_REQUEST: usize = 200;

pub(super) struct Opa<'a> {
    client: Client,
    options: &'a OpaOptions,
    domain: &'a Domain,
    rule_exists: OnceLock<bool>,
}

impl<'a> Opa<'a> {
    pub fn new(options: &'a OpaOptions, site: Site<'a>) -> Result<Self> {
        let client = Client::new(&options.url, options.token_env.as_deref(), &options.headers_env, &site)?;
        Ok(Self { client, options, domain: site.domain, rule_exists: OnceLock::new() })
    }

    fn query(&self, rule: &RulePath, input: Value) -> Result<Option<Value>, Refusal> {
        let path = format!("/v1/data/{}?strict-builtin-errors=true", rule.0.join("/"));
        Ok(self.client.call(&path, Some(&json!({"input": input})))?.get_mut("result").map(Value::take))
    }

    fn decision(&self, result: Option<&Value>) -> Result<Result<bool, Failure>, Refusal> {
        let rule = &self.options.rule;
        match result {
            Some(Value::Bool(allowed)) => Ok(Ok(*allowed)),
            Some(other) => {
                Ok(Err(Failure::new(format!("invalid answer: `{rule}` is not a boolean"), other.to_string())))
            }
            // A rule none of whose bodies held looks exactly like a misspelt one.
            None if *self.rule_exists.get_or_init(|| self.lists_rule()) => Ok(Ok(false)),
            None => Err(Refusal::Fatal(Error::Engine(format!(
                "`{rule}` is undefined, and OPA lists no such rule; check its name, or give it a `default`"
            )))),
        }
    }

    fn lists_rule(&self) -> bool {
        fn items(list: &Value) -> impl Iterator<Item = &Value> {
            list.as_array().into_iter().flatten()
        }
        let Ok(policies) = self.client.call("/v1/policies", None) else { return false };
        items(&policies["result"]).any(|policy| {
            items(&policy["ast"]["rules"]).any(|rule| {
                let path = items(&policy["ast"]["package"]["path"]).skip(1).chain(items(&rule["head"]["ref"]));
                path.map(|term| &term["value"]).eq(&self.options.rule.0)
            })
        })
    }
}

impl Protocol for Opa<'_> {
    fn requests(&self, cases: &[Case]) -> Vec<Vec<usize>> {
        let size = if self.options.batch_rule.is_some() { CASES_PER_REQUEST } else { 1 };
        (0..cases.len()).collect::<Vec<_>>().chunks(size).map(<[_]>::to_vec).collect()
    }

    fn ask(&self, cases: &[Case]) -> Result<Vec<Result<bool, Failure>>, Refusal> {
        let inputs = cases.iter().map(|&case| json!(self.domain.request(case)));
        let Some(batch_rule) = &self.options.batch_rule else {
            return inputs.map(|input| self.decision(self.query(&self.options.rule, input)?.as_ref())).collect();
        };
        let result = self.query(batch_rule, json!({"cases": inputs.collect::<Value>()}))?;
        let lists = result.and_then(|result| serde_json::from_value::<Vec<Vec<Value>>>(result).ok());
        let Some(lists) = lists.filter(|lists| lists.len() == cases.len() && lists.iter().all(|list| list.len() < 2))
        else {
            let rule = &self.options.rule;
            return Err(Refusal::Fatal(Error::Engine(format!(
                "`{batch_rule}` must be defined as `[[d | d := {rule} with input as c] | some c in input.cases]`"
            ))));
        };
        lists.iter().map(|list| self.decision(list.first())).collect()
    }
}
