//! Reads `permissiondiff.yaml`, and reports all that is wrong with it in one go.

pub(crate) mod authorizer;
mod yaml;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use leastwise_files::read_text;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

use self::authorizer::Authorizer;
use crate::amounts::{self, Amounts};
use crate::domain::{Attributes, Domain, Resource, Subject};
use crate::error::{Error, Problem, Result};
use crate::invariant::Invariant;

const DEFAULT_BUDGET: u64 = 5_000_000;
const MOST_CONTEXTS: usize = 4096;
const LARGEST: u64 = 16 << 20;

/// A checked configuration.
#[derive(Debug)]
pub struct Config {
    /// Where modules and policies are looked for.
    pub(crate) directory: PathBuf,
    pub(crate) path: PathBuf,
    pub(crate) authorizer: Authorizer,
    pub(crate) authorizer_line: u64,
    pub(crate) domain: Domain,
    pub(crate) invariants: Vec<Invariant>,
    pub(crate) accepted: Vec<Acceptance>,
    pub(crate) fail_on: FailOn,
    pub(crate) budget: u64,
    pub(crate) execution: Execution,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FailOn {
    pub invariant_violation: bool,
    pub newly_allowed: bool,
    pub newly_denied: bool,
}

impl Default for FailOn {
    fn default() -> Self {
        Self { invariant_violation: true, newly_allowed: true, newly_denied: false }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Execution {
    /// For one case.
    pub timeout: Duration,
    /// For a worker to load the authorizer.
    pub startup: Duration,
    pub process_per_case: bool,
    pub python: Option<String>,
}

/// A finding that the team has read and wants.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Acceptance {
    pub id: String,
    pub reason: Option<String>,
}

impl Config {
    /// Reads and checks the file at `path`.
    pub fn load(path: &Path) -> Result<Self> {
        let (source, file) = read(path)?;
        let invalid = |problems| Error::Config { file: path.to_owned(), problems };
        let mut directory = std::path::absolute(path).map_err(|cause| Error::file(path, cause))?;
        directory.pop();

        let mut checker = Checker { source: &source, problems: Vec::new() };
        if let Some(version) = file.version.as_ref().filter(|version| version.value != 1) {
            checker.report(version, format!("version {} needs a newer leastwise; this one reads 1", version.value));
        }
        let authorizer = checker.read(&file.authorizer, "authorizer", Authorizer::parse);
        let domain = checker.domain(&file);
        let invariants = file.invariants.iter().filter_map(|node| {
            checker.read(node, "invariant", |value| Invariant::parse(value, node.referenced.line(), &domain))
        });
        let invariants = invariants.collect();
        let accepted = file.accept.iter().filter_map(|node| checker.read(node, "accept", acceptance)).collect();
        let execution = Execution {
            timeout: checker.seconds(file.execution.timeout_seconds.as_ref(), 2),
            startup: checker.seconds(file.execution.startup_seconds.as_ref(), 60),
            process_per_case: file.execution.worker == yaml::Worker::ProcessPerCase,
            python: file.execution.python,
        };

        checker.problems.sort();
        let Some(authorizer) = authorizer.filter(|_| checker.problems.is_empty()) else {
            return Err(invalid(checker.problems));
        };
        Ok(Self {
            directory,
            path: path.to_owned(),
            authorizer,
            authorizer_line: file.authorizer.referenced.line(),
            domain,
            invariants,
            accepted,
            fail_on: file.fail_on,
            budget: file.generation.budget.map_or(DEFAULT_BUDGET, u64::from),
            execution,
        })
    }
}

/// The authorizer and the domain of an earlier configuration. What else was wrong with it no longer matters.
pub(crate) fn earlier(path: &Path) -> Result<(Authorizer, Domain)> {
    let (source, file) = read(path)?;
    let mut checker = Checker { source: &source, problems: Vec::new() };
    match checker.read(&file.authorizer, "authorizer", Authorizer::parse) {
        Some(authorizer) => Ok((authorizer, checker.domain(&file))),
        None => Err(Error::Config { file: path.to_owned(), problems: checker.problems }),
    }
}

fn read(path: &Path) -> Result<(String, yaml::File)> {
    let source = read_text(path, LARGEST).map_err(|cause| Error::file(path, cause))?;
    let file =
        yaml::parse(&source).map_err(|problem| Error::Config { file: path.to_owned(), problems: vec![problem] })?;
    Ok((source, file))
}

fn acceptance(value: Value) -> Result<Acceptance, String> {
    match value {
        Value::String(id) => Ok(Acceptance { id, reason: None }),
        other => serde_json::from_value(other).map_err(|error| error.to_string()),
    }
}

struct Checker<'a> {
    source: &'a str,
    problems: Vec<Problem>,
}

impl Checker<'_> {
    fn report<T>(&mut self, at: &Spanned<T>, message: impl Into<String>) {
        self.problems.push(Problem { line: at.referenced.line(), message: message.into() });
    }

    fn read<T>(
        &mut self,
        node: &Spanned<yaml::Node>,
        what: &str,
        parse: impl FnOnce(Value) -> Result<T, String>,
    ) -> Option<T> {
        parse(yaml::json(node, self.source)).map_err(|cause| self.report(node, format!("{what}: {cause}"))).ok()
    }

    fn seconds(&mut self, written: Option<&Spanned<f64>>, default: u64) -> Duration {
        match written {
            Some(seconds) if seconds.value > 0.0 && seconds.value <= 300.0 => {
                return Duration::from_secs_f64(seconds.value);
            }
            Some(seconds) => self.report(seconds, "a time limit must be above 0 and at most 300 seconds"),
            None => {}
        }
        Duration::from_secs(default)
    }

    /// Checks the names in a list, and sorts it so that no result depends on the order of declaration.
    fn named<'f, T>(
        &mut self,
        what: &str,
        list: &'f Spanned<Vec<Spanned<T>>>,
        name: impl Fn(&T) -> &str,
    ) -> Vec<&'f Spanned<T>> {
        if list.value.is_empty() {
            self.report(list, format!("at least one {what} is needed"));
        }
        let mut seen = BTreeSet::new();
        for item in &list.value {
            let name = name(&item.value);
            if name.trim().is_empty() {
                self.report(item, format!("{what} has a blank name"));
            } else if !seen.insert(name) {
                self.report(item, format!("{what} `{name}` is declared twice"));
            }
        }
        let mut sorted: Vec<_> = list.value.iter().collect();
        sorted.sort_by(|a, b| name(&a.value).cmp(name(&b.value)));
        sorted
    }

    fn domain(&mut self, file: &yaml::File) -> Domain {
        let declared = self.named("subject", &file.subjects, |subject| &subject.id);
        let subjects = declared.iter().map(|Spanned { value, .. }| Subject {
            id: value.id.clone(),
            tenant: value.tenant.clone(),
            role: value.role.clone(),
            attributes: yaml::attributes(&value.attributes, self.source),
            delegated_by: value.delegated_by.clone(),
        });
        let subjects = subjects.collect();
        let actions = self.named("action", &file.actions, String::as_str);
        let actions = actions.into_iter().map(|action| action.value.clone()).collect();
        let resources = self.named("resource", &file.resources, |resource| &resource.id);
        let resources = resources.into_iter().map(|resource| self.resource(resource)).collect();
        let contexts = self.contexts(&file.contexts.attributes);
        let range = file.contexts.amounts.as_ref();

        let mut domain = Domain::new(subjects, actions, resources, contexts, range.and_then(|r| self.amounts(r)));
        domain.boundaries = range.map(|range| range.value.boundaries.clone()).unwrap_or_default();
        self.delegation(&domain, &declared);
        domain
    }

    fn resource(&mut self, resource: &Spanned<yaml::Resource>) -> Resource {
        let yaml::Resource { id, kind, tenant, owner_id, attributes } = &resource.value;
        if kind.trim().is_empty() {
            self.report(resource, format!("resource `{id}` has a blank type"));
        }
        let attributes = yaml::attributes(attributes, self.source);
        Resource { id: id.clone(), kind: kind.clone(), tenant: tenant.clone(), owner_id: owner_id.clone(), attributes }
    }

    fn delegation(&mut self, domain: &Domain, declared: &[&Spanned<yaml::Subject>]) {
        for (index, (subject, delegators)) in declared.iter().zip(domain.delegators()).enumerate() {
            let id = &subject.value.id;
            for delegator in &subject.value.delegated_by {
                if domain.subjects.binary_search_by(|known| known.id.cmp(delegator)).is_err() {
                    self.report(subject, format!("`{id}` is delegated by `{delegator}`, which is not a subject"));
                }
            }
            if delegators.contains(&index) {
                self.report(subject, format!("the chain of delegation from `{id}` leads back to it"));
            }
        }
    }

    fn amounts(&mut self, range: &Spanned<yaml::AmountRange>) -> Option<Amounts> {
        let yaml::AmountRange { min, max, boundaries } = &range.value;
        if min > max {
            self.report(range, format!("amounts: `min` ({min}) is above `max` ({max})"));
        } else if boundaries.iter().chain([min, max]).any(|n| !(-amounts::LIMIT..=amounts::LIMIT).contains(n)) {
            self.report(range, format!("amounts must lie within {} of zero", amounts::LIMIT));
        } else {
            return Some(Amounts::between(*min, *max).union(&boundaries.iter().copied().collect()));
        }
        None
    }

    /// Every combination of the declared context attributes.
    fn contexts(&mut self, dimensions: &yaml::Mapping) -> Vec<Attributes> {
        let mut contexts = vec![Attributes::new()];
        for (name, node) in dimensions {
            let values = self.read(node, &format!("context attribute `{name}`"), |value| {
                let mut values = match value {
                    _ if name == "amount" => return Err("declare amounts under `contexts.amounts`".into()),
                    Value::String(word) if word == "boolean" => vec![false.into(), true.into()],
                    Value::Array(values) if !values.is_empty() => values,
                    _ => return Err("expected a list of values, or `boolean`".into()),
                };
                values.sort_by_cached_key(Value::to_string);
                values.dedup();
                if values.len() * contexts.len() > MOST_CONTEXTS {
                    return Err(format!("the attributes have more than {MOST_CONTEXTS} combinations"));
                }
                Ok(values)
            });
            let Some(values) = values else { continue };
            let extended = |context: &Attributes, value: &Value| {
                context.clone().into_iter().chain([(name.clone(), value.clone())]).collect()
            };
            contexts = contexts.iter().flat_map(|context| values.iter().map(|v| extended(context, v))).collect();
        }
        contexts
    }
}
