//! Any server that speaks the batch endpoint of the OpenID AuthZEN Authorization API, such as Cerbos.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::http::{Client, Protocol, Refusal};
use super::{Failure, Site};
use crate::config::authorizer::AuthzenOptions;
use crate::domain::{Attributes, Case, Domain, Parts};
use crate::error::Result;

/// Cerbos's default limit.
const DEFAULT_BATCH_SIZE: usize = 50;

pub(super) struct Authzen<'a> {
    client: Client,
    options: &'a AuthzenOptions,
    domain: &'a Domain,
}

impl<'a> Authzen<'a> {
    pub fn new(options: &'a AuthzenOptions, site: Site<'a>) -> Result<Self> {
        let client = Client::new(&options.url, options.token_env.as_deref(), &options.headers_env, &site)?;
        Ok(Self { client, options, domain: site.domain })
    }

    fn evaluation(&self, case: Case) -> Value {
        let Parts { subject, action, resource, .. } = self.domain.parts(case.row);
        let context = self.domain.context(case);
        let context = properties(&context.attributes, json!({"amount": context.amount}));
        let fields = json!({"tenant": subject.tenant, "role": subject.role, "delegated_by": subject.delegated_by});
        let mut of_subject = properties(&subject.attributes, fields);
        if let Some(name) = &self.options.roles_property {
            // Cerbos refuses a subject without roles.
            of_subject[name] = json!([subject.role.as_deref().unwrap_or("(none)")]);
        }
        let fields = json!({"tenant": resource.tenant, "owner_id": resource.owner_id});
        let mut of_resource = properties(&resource.attributes, fields);
        if let Some(name) = &self.options.context_property {
            of_resource[name] = context.clone();
        }
        let subject_type = self.options.subject_type.as_deref().unwrap_or("user");
        json!({
            "subject": {"type": subject_type, "id": subject.id, "properties": of_subject},
            "action": {"name": action},
            "resource": {"type": resource.kind, "id": resource.id, "properties": of_resource},
            "context": context,
        })
    }
}

/// The fields and, taking precedence, the attributes.
fn properties(attributes: &Attributes, mut fields: Value) -> Value {
    for (name, value) in attributes {
        fields[name] = value.clone();
    }
    fields
}

impl Protocol for Authzen<'_> {
    /// A request holds one context only: Cerbos answers all evaluations of a resource with the first one's properties.
    fn requests(&self, cases: &[Case]) -> Vec<Vec<usize>> {
        let mut by_context = BTreeMap::<_, Vec<_>>::new();
        for (position, case) in cases.iter().enumerate() {
            by_context.entry((self.domain.place(case.row).setting, case.amount)).or_default().push(position);
        }
        let size = self.options.batch_size.map_or(DEFAULT_BATCH_SIZE, usize::from);
        by_context.values().flat_map(|positions| positions.chunks(size)).map(<[_]>::to_vec).collect()
    }

    fn ask(&self, cases: &[Case]) -> Result<Vec<Result<bool, Failure>>, Refusal> {
        let evaluations: Value = cases.iter().map(|&case| self.evaluation(case)).collect();
        let reply = self.client.call("/access/v1/evaluations", Some(&json!({"evaluations": evaluations})))?;
        let decision = |item: &Value| match (&item["context"]["error"], &item["decision"]) {
            (Value::Null, Value::Bool(allowed)) => Ok(*allowed),
            (Value::Null, _) => Err(Failure::new("invalid answer: `decision` is not a boolean", item.to_string())),
            (error, _) => Err(Failure::new("the server could not evaluate the request", error.to_string())),
        };
        Ok(reply["evaluations"].as_array().into_iter().flatten().map(decision).collect())
    }
}
