//! Rego policies, evaluated in process with errors in built-in functions kept strict.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use rayon::prelude::*;
use regorus::unstable::{Lexer, Token, TokenKind};
use regorus::utils::limits::ExecutionTimerConfig;
use regorus::{Source, Value};

use super::{Batch, Engine, Failure, Site, Stop};
use crate::config::authorizer::RegoOptions;
use crate::domain::Case;
use crate::error::{Error, Result};

/// A call to this stands in for `input.context`. It is as long, so that errors point at the right column.
const WATCHED_CONTEXT: &str = "input_ctx__";

thread_local! {
    /// The context of the case that this thread evaluates, and whether the policy has asked for it.
    static CONTEXT: Cell<(Option<Value>, bool)> = const { Cell::new((None, false)) };
}

pub(super) struct Rego<'a> {
    site: Site<'a>,
    rule: String,
    engine: regorus::Engine,
    /// The same policies, reporting each use of the context. Absent if they could reach it unseen.
    watching: Option<regorus::Engine>,
    subjects: Vec<Value>,
    resources: Vec<Value>,
}

impl<'a> Rego<'a> {
    pub fn load(options: &RegoOptions, site: Site<'a>) -> Result<Self> {
        let files = site.policies(&options.policies, "rego")?;
        let watched: Option<Vec<_>> =
            files.iter().map(|(name, text)| Some((name.clone(), watch_context(text)?))).collect();
        Ok(Self {
            site,
            rule: options.rule.to_string(),
            engine: prepare(files, options, &site)?,
            watching: watched.and_then(|files| prepare(files, options, &site).ok()),
            subjects: site.domain.subjects.iter().map(value).collect(),
            resources: site.domain.resources.iter().map(value).collect(),
        })
    }

    /// The decision, and whether the context was asked for through [`WATCHED_CONTEXT`].
    fn decide(&self, engine: &mut regorus::Engine, case: Case) -> (Result<bool, Failure>, bool) {
        let place = self.site.domain.place(case.row);
        let context = value(&self.site.domain.context(case));
        let input = [
            ("subject", self.subjects[place.subject].clone()),
            ("action", self.site.domain.actions[place.action].as_str().into()),
            ("resource", self.resources[place.resource].clone()),
            ("context", context.clone()),
        ];
        let input: std::collections::BTreeMap<Value, Value> = input.into_iter().map(|(k, v)| (k.into(), v)).collect();
        engine.set_input(input.into());
        CONTEXT.set((Some(context), false));
        let decision = match engine.eval_rule(self.rule.clone()) {
            Ok(Value::Bool(allowed)) => Ok(allowed),
            // The rule is known to exist, so this only means that none of its bodies held.
            Ok(Value::Undefined) => Ok(false),
            Ok(other) => {
                Err(Failure::new(format!("invalid answer: `{}` is not a boolean", self.rule), other.to_string()))
            }
            Err(cause) => Err(failure(&format!("{cause:#}"))),
        };
        (decision, CONTEXT.take().1)
    }
}

impl Engine for Rego<'_> {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<Option<Stop>> {
        let limit = self.site.execution.timeout;
        let watching = self.watching.as_ref().filter(|_| batch.watch_amount);
        let first_timeout = AtomicUsize::new(usize::MAX);
        let decide = |engine: &mut regorus::Engine, (index, &case): (usize, &Case)| {
            if index > first_timeout.load(Ordering::Relaxed) {
                return None;
            }
            let started = Instant::now();
            let (decision, asked) = self.decide(engine, case);
            if started.elapsed() >= limit {
                first_timeout.fetch_min(index, Ordering::Relaxed);
                return None;
            }
            Some(match (decision, watching) {
                // The message must quote the policy as the user wrote it.
                (Err(_), Some(_)) => (self.decide(&mut self.engine.clone(), case).0, true),
                (decision, _) => (decision, asked || watching.is_none()),
            })
        };
        let cases = batch.cases.par_iter().enumerate().with_min_len(256);
        let results: Vec<_> = cases.map_init(|| watching.unwrap_or(&self.engine).clone(), decide).collect();
        for result in results {
            let Some((decision, read_amount)) = result else {
                return Ok(Some(Stop { failure: Failure::timeout(limit, ""), timed_out: true, read_amount: true }));
            };
            batch.answer(decision, read_amount);
        }
        Ok(None)
    }
}

fn value(item: &impl serde::Serialize) -> Value {
    serde_json::json!(item).into()
}

/// Regorus writes a location, a quoted line and then the cause. The location tells causes apart.
fn failure(message: &str) -> Failure {
    let message = message.trim();
    let cause = message.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
    let location = message.lines().find_map(|line| line.strip_prefix("--> ")).unwrap_or("Rego");
    Failure { key: location.into(), summary: format!("{location}: {cause}"), detail: message.into() }
}

fn prepare(files: Vec<(String, String)>, options: &RegoOptions, site: &Site) -> Result<regorus::Engine> {
    let unloadable = |cause| Error::Engine(format!("cannot load `{}`: {cause:#}", options.rule));
    let mut engine = regorus::Engine::new();
    engine.set_rego_v0(options.v0);
    engine.set_strict_builtin_errors(true);
    engine.set_gather_prints(!site.debug);
    let check_interval = NonZeroU32::new(1024).unwrap_or(NonZeroU32::MIN);
    engine.set_execution_timer_config(ExecutionTimerConfig { limit: site.execution.timeout, check_interval });
    let context = |_: Vec<Value>| {
        let (context, _) = CONTEXT.take();
        CONTEXT.set((context.clone(), true));
        Ok(context.unwrap_or(Value::Undefined))
    };
    engine.add_extension(WATCHED_CONTEXT.into(), 0, Box::new(context)).map_err(unloadable)?;
    for (name, text) in files {
        engine.add_policy(name, text).map_err(unloadable)?;
    }
    for path in &options.data {
        let added = engine.add_data_json(&site.read(path)?);
        added.map_err(|cause| Error::Engine(format!("{}: {cause:#}", path.display())))?;
    }
    for root in &options.policies {
        add_bundled_data(&mut engine, root, site)?;
    }
    // Fails if there is no such rule, which evaluation alone could not tell from a denial.
    engine.compile_with_entrypoint(&options.rule.to_string().into()).map_err(unloadable)?;
    Ok(engine)
}

/// As in an OPA bundle, a data file among the policies holds the part of `data` that its directory names.
fn add_bundled_data(engine: &mut regorus::Engine, root: &Path, site: &Site) -> Result<()> {
    let is_data = |path: &Path| ["data.json", "data.yaml", "data.yml"].iter().any(|name| path.ends_with(name));
    for path in site.files(&[root.to_owned()], is_data)?.iter().filter(|path| is_data(path)) {
        let invalid = |cause: String| Error::Engine(format!("{}: {cause}", path.display()));
        let text = site.read(path)?;
        let data: serde_json::Value = if path.ends_with("data.json") {
            serde_json::from_str(&text).map_err(|cause| invalid(cause.to_string()))?
        } else {
            serde_saphyr::from_str(&text).map_err(|cause| invalid(cause.to_string()))?
        };
        let directories = path.strip_prefix(root).unwrap_or(path).iter().rev().skip(1);
        let nested = directories.fold(data, |data, name| serde_json::json!({name.to_string_lossy(): data}));
        engine.add_data(nested.into()).map_err(|cause| invalid(format!("{cause:#}")))?;
    }
    Ok(())
}

/// Rewrites each `input.context` that could lead to the amount as a call.
/// Gives up on a policy that uses `input` whole, replaces it, or imports the context under another name.
fn watch_context(text: &str) -> Option<String> {
    let source = Source::from_contents(String::new(), text.into()).ok()?;
    let mut lexer = Lexer::new(&source);
    let mut tokens = Vec::new();
    loop {
        match lexer.next_token().ok()? {
            Token(TokenKind::Eof, _) => break,
            // The span of a string leaves out its quotes, so it could pass for a name.
            Token(TokenKind::String | TokenKind::RawString, span) => tokens.push((String::new(), span)),
            Token(_, span) => tokens.push((span.text().to_owned(), span)),
        }
    }
    let words: Vec<&str> = tokens.iter().map(|(word, _)| word.as_str()).collect();
    let mut rewritten = text.to_owned();
    for index in (1..words.len()).rev().filter(|&index| words[index] == "input") {
        match (words[index - 1], &words[index + 1..]) {
            (_, [".", "subject" | "action" | "resource", ..]) => {}
            ("with" | "import" | ".", [".", "context", ..]) => return None,
            (_, [".", "context", ".", "attributes", ..]) => {}
            (_, [".", "context", ..]) => {
                let span = tokens[index].1.start as usize..tokens[index + 2].1.end as usize;
                rewritten.replace_range(span, &format!("{WATCHED_CONTEXT}()"));
            }
            _ => return None,
        }
    }
    Some(rewritten)
}
