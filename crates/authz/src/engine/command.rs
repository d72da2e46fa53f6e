//! An authorizer in any language: a program that answers JSON lines. `docs/authz-engines.md` has the protocol.

use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::RecvTimeoutError;

use serde::Deserialize;
use serde_json::{Value, json};

use super::process::Process;
use super::{Batch, Engine, Failure, Site, Stop, excerpt};
use crate::domain::Case;
use crate::error::{Error, Result};

/// Requests are written this many at a time, one lot ahead of the answers, so that neither side waits.
const LOT: usize = 256;

#[derive(Deserialize)]
struct Reply {
    id: u64,
    decision: Option<Value>,
    error: Option<String>,
    amount_read: Option<bool>,
}

pub(super) struct Program<'a> {
    words: &'a [String],
    site: Site<'a>,
    /// Each already in JSON, as it is sent many times.
    subjects: Vec<String>,
    actions: Vec<String>,
    resources: Vec<String>,
    process: Option<Process>,
    next_id: u64,
}

impl<'a> Program<'a> {
    pub fn new(words: &'a [String], site: Site<'a>) -> Self {
        fn encode(items: &[impl serde::Serialize]) -> Vec<String> {
            items.iter().map(|item| json!(item).to_string()).collect()
        }
        let domain = site.domain;
        let (subjects, actions, resources) =
            (encode(&domain.subjects), encode(&domain.actions), encode(&domain.resources));
        Self { words, site, subjects, actions, resources, process: None, next_id: 1 }
    }

    fn launch(&self) -> Result<Process> {
        // An absolute path into the working tree would make a comparison of revisions run the same code twice.
        let moved = |word: &String| self.site.checkout.map_or(word.into(), |checkout| checkout.redirect_word(word));
        let mut words = self.words.iter().map(moved).map(PathBuf::from);
        let mut program = words.next().ok_or_else(|| Error::Engine("`command` names no program".into()))?;
        if program.components().count() > 1 {
            program = self.site.working_directory().join(program);
        }
        let mut command = Command::new(program);
        command.args(words);
        if let Some(checkout) = self.site.checkout {
            checkout.confine(&command)?;
        }
        let mut process = Process::spawn(command, &self.site)?;
        let what = format!("`{}`", self.words.join(" "));
        let greeting = process.greeting(&what, self.site.execution.startup)?;
        if serde_json::from_str::<Value>(&greeting).is_ok_and(|greeting| greeting["protocol"] == 1) {
            return Ok(process);
        }
        Err(Error::Engine(format!("{what} must first print {{\"protocol\": 1}}, but printed `{}`", excerpt(&greeting))))
    }

    fn send(&mut self, process: &Process, cases: &[Case]) {
        let mut lines = String::new();
        for &case in cases {
            let place = self.site.domain.place(case.row);
            lines.push_str(&format!(
                "{{\"id\":{},\"subject\":{},\"action\":{},\"resource\":{},\"context\":{}}}\n",
                self.next_id,
                self.subjects[place.subject],
                self.actions[place.action],
                self.resources[place.resource],
                json!(self.site.domain.context(case)),
            ));
            self.next_id += 1;
        }
        process.send(lines.into_bytes());
    }
}

impl Engine for Program<'_> {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<Option<Stop>> {
        let execution = self.site.execution;
        let mut process = self.process.take().map_or_else(|| self.launch(), Ok)?;
        let cases = if execution.process_per_case { &batch.cases[..1] } else { batch.cases };
        let first_id = self.next_id;
        let mut lots = cases.chunks(LOT);
        self.send(&process, lots.next().unwrap_or_default());
        for index in 0..cases.len() {
            if index % LOT == 0 {
                self.send(&process, lots.next().unwrap_or_default());
            }
            let line = match process.receive(execution.timeout) {
                Ok(line) => line,
                Err(silence) => {
                    let failure = process.end(silence, execution.timeout);
                    let timed_out = silence == RecvTimeoutError::Timeout;
                    return Ok(Some(Stop { failure, timed_out, read_amount: true }));
                }
            };
            let expected = first_id + index as u64;
            let Some(reply) = serde_json::from_str::<Reply>(&line).ok().filter(|reply| reply.id == expected) else {
                // Nothing after a stray line can be trusted to belong to its case.
                let failure = Failure::new("invalid answer: a line that is not the reply to this request", line);
                return Ok(Some(Stop { failure, timed_out: false, read_amount: true }));
            };
            batch.answer(decision(&reply, &line), reply.amount_read.unwrap_or(true));
        }
        self.process = (!execution.process_per_case).then_some(process);
        Ok(None)
    }
}

fn decision(reply: &Reply, line: &str) -> Result<bool, Failure> {
    match (&reply.error, reply.decision.as_ref().and_then(Value::as_str)) {
        (Some(error), _) => {
            let (summary, detail) = error.split_once('\n').unwrap_or((error, ""));
            Err(Failure::new(summary, detail))
        }
        (None, Some(word)) if word.eq_ignore_ascii_case("allow") => Ok(true),
        (None, Some(word)) if word.eq_ignore_ascii_case("deny") => Ok(false),
        _ => Err(Failure::new("invalid answer: `decision` is neither \"ALLOW\" nor \"DENY\"", line)),
    }
}
