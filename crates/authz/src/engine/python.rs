//! Python authorizers and custom invariants, run by `python/leastwise_worker.py` in the project's interpreter.
//!
//! Cases and answers pass through a file that the worker maps into memory. An answer costs it one store, and after
//! a hang or crash the first empty slot is the case to blame.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

use super::process::Process;
use super::{BATCH_SIZE, Batch, Engine, Failure, Faults, Site, Stop, excerpt};
use crate::config::authorizer::Callable;
use crate::domain::Case;
use crate::error::{Error, Result};

const WORKER: &str = "leastwise_worker.py";
const SOURCES: [(&str, &str); 6] = [
    (WORKER, include_str!("../../python/leastwise_worker.py")),
    ("leastwise_revision.py", include_str!("../../python/leastwise_revision.py")),
    ("permissiondiff/__init__.py", include_str!("../../python/permissiondiff/__init__.py")),
    ("permissiondiff/models.py", include_str!("../../python/permissiondiff/models.py")),
    ("permissiondiff/adapters/__init__.py", include_str!("../../python/permissiondiff/adapters/__init__.py")),
    ("permissiondiff/adapters/http.py", include_str!("../../python/permissiondiff/adapters/http.py")),
];

// The shared file holds 8 bytes of flags, then for `n` cases: `n` rows, `n` amounts and `n` answers.
const SHARED: &str = "cases";
const FLAGS_BYTES: usize = 8;
const QUESTION_BYTES: usize = 16;
const ANSWER_BYTES: usize = 4;
// An answer is 0 until given, then one of these or the number of a failure, with the top bit if the amount was read.
const DENY: u32 = 1;
const ALLOW: u32 = 2;
const READ_AMOUNT: u32 = 1 << 31;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Done,
    Unloadable(String),
    Failure { number: u32, summary: String, detail: String },
    Note(Note),
}

/// What a custom invariant says about a case that breaks it.
#[derive(Debug, Deserialize)]
pub(crate) struct Note {
    pub name: String,
    pub message: String,
}

pub(crate) struct Python<'a> {
    site: Site<'a>,
    callables: Vec<&'a str>,
    /// Which callable is asked and, if it is an invariant, whether it is told that the case was allowed.
    target: (usize, Option<bool>),
    wants_note: bool,
    note: Option<Note>,
    failures: FxHashMap<u32, Failure>,
    // Declared before the directory that it runs from, so that it ends first.
    process: Option<Process>,
    shared: File,
    home: TempDir,
}

impl<'a> Python<'a> {
    pub(super) fn authorizer(callable: &'a Callable, site: Site<'a>) -> Result<Self> {
        Self::start(vec![&callable.0], site)
    }

    /// Loads `callables`. The first is asked as an authorizer, until [`Self::judge`] says otherwise.
    pub fn start(callables: Vec<&'a str>, site: Site<'a>) -> Result<Self> {
        let (home, shared) = unpack().map_err(Error::scratch)?;
        let failures = FxHashMap::default();
        let target = (0, None);
        let mut python =
            Self { site, callables, target, wants_note: false, note: None, failures, process: None, shared, home };
        python.process = Some(python.launch()?);
        Ok(python)
    }

    /// From now on, asks the invariant at `index` about cases with this decision. Allow means that it holds.
    pub fn judge(&mut self, index: usize, allowed: bool) {
        self.target = (index, Some(allowed));
    }

    /// The invariant's own words for a case that breaks it, if it has any.
    pub fn note(&mut self, case: Case) -> Result<Option<Note>> {
        self.wants_note = true;
        let faults = &mut Faults::default();
        self.evaluate(&mut Batch { cases: &[case], watch_amount: false, answers: Vec::new(), faults })?;
        self.wants_note = false;
        Ok(self.note.take())
    }

    fn launch(&self) -> Result<Process> {
        let Site { domain, checkout, execution, .. } = self.site;
        let mut command = Command::new(interpreter(&self.site));
        // Without -B, an edit within the same second could be answered from the bytecode of the last run.
        command.arg("-B").arg(self.home.path().join(WORKER));
        let mut process = Process::spawn(command, &self.site)?;
        let setup = json!({
            "callables": self.callables,
            "shared": self.home.path().join(SHARED).to_string_lossy(),
            "revision": checkout.map(|checkout| [checkout.repository().to_string_lossy(), checkout.root().to_string_lossy()]),
            "process_per_case": execution.process_per_case,
            "subjects": domain.subjects,
            "actions": domain.actions,
            "resources": domain.resources,
            "settings": domain.settings,
        });
        process.send(format!("{setup}\n").into_bytes());
        let what = format!("`{}`", self.callables.join("`, `"));
        let greeting = process.greeting(&what, execution.startup)?;
        match serde_json::from_str(&greeting) {
            Ok(Reply::Done) => Ok(process),
            Ok(Reply::Unloadable(cause)) => Err(Error::Engine(cause)),
            _ => Err(Error::Engine(format!("cannot load {what}: the interpreter printed `{}`", excerpt(&greeting)))),
        }
    }

    fn write_cases(&mut self, cases: &[Case]) -> io::Result<()> {
        let mut bytes = vec![0; FLAGS_BYTES];
        bytes.extend(cases.iter().flat_map(|case| case.row.to_ne_bytes()));
        bytes.extend(cases.iter().flat_map(|case| case.amount.to_ne_bytes()));
        bytes.resize(bytes.len() + cases.len() * ANSWER_BYTES, 0);
        self.shared.rewind()?;
        self.shared.write_all(&bytes)
    }

    fn read_words(&mut self, offset: usize, count: usize) -> Result<Vec<u32>> {
        let mut bytes = vec![0; count * ANSWER_BYTES];
        self.shared.seek(SeekFrom::Start(offset as u64)).map_err(Error::scratch)?;
        self.shared.read_exact(&mut bytes).map_err(Error::scratch)?;
        Ok(bytes.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word)).collect())
    }

    /// The answers given so far to a batch of `count` cases.
    fn read_answers(&mut self, count: usize) -> Result<Vec<u32>> {
        let words = self.read_words(FLAGS_BYTES + count * QUESTION_BYTES, count)?;
        Ok(words.into_iter().take_while(|&word| word != 0).collect())
    }

    /// Waits for the batch to end. Returns its answers, and why if the worker fell silent before the last.
    fn wait(&mut self, process: &mut Process, count: usize) -> Result<(Vec<u32>, Option<RecvTimeoutError>)> {
        let limit = self.site.execution.timeout;
        let (mut answered, mut since) = (0, Instant::now());
        loop {
            match process.receive((limit / 10).min(Duration::from_millis(100))) {
                Ok(line) => match serde_json::from_str(&line) {
                    Ok(Reply::Failure { number, summary, detail }) => {
                        self.failures.insert(number, Failure { key: number.to_string(), summary, detail });
                    }
                    Ok(Reply::Note(note)) => self.note = Some(note),
                    Ok(Reply::Done) => return Ok((self.read_answers(count)?, None)),
                    _ => return Err(Error::Engine(format!("the Python worker sent `{}`", excerpt(&line)))),
                },
                Err(silence) => {
                    let answers = self.read_answers(count)?;
                    if silence == RecvTimeoutError::Timeout && answers.len() > answered {
                        (answered, since) = (answers.len(), Instant::now());
                    } else if silence == RecvTimeoutError::Disconnected || since.elapsed() >= limit {
                        return Ok((answers, Some(silence)));
                    }
                }
            }
        }
    }
}

impl Engine for Python<'_> {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<Option<Stop>> {
        let mut process = self.process.take().map_or_else(|| self.launch(), Ok)?;
        self.write_cases(batch.cases).map_err(Error::scratch)?;
        let request = json!({
            "count": batch.cases.len(),
            "callable": self.target.0,
            "allowed": self.target.1,
            "watch_amount": batch.watch_amount,
            "wants_note": self.wants_note,
        });
        process.send(format!("{request}\n").into_bytes());
        let (words, silence) = self.wait(&mut process, batch.cases.len())?;

        for word in words {
            let decision = match word & !READ_AMOUNT {
                DENY => Ok(false),
                ALLOW => Ok(true),
                number => {
                    Err(self.failures.get(&number).cloned().unwrap_or_else(|| Failure::new("invalid answer", "")))
                }
            };
            batch.answer(decision, !batch.watch_amount || word & READ_AMOUNT != 0);
        }
        let Some(silence) = silence else {
            self.process = Some(process);
            return Ok(None);
        };
        let read_amount = !batch.watch_amount || self.read_words(0, 1)? != [0];
        let failure = process.end(silence, self.site.execution.timeout);
        Ok(Some(Stop { failure, timed_out: silence == RecvTimeoutError::Timeout, read_amount }))
    }
}

fn unpack() -> io::Result<(TempDir, File)> {
    let home = tempfile::Builder::new().prefix("leastwise-").tempdir()?;
    fs::create_dir_all(home.path().join("permissiondiff/adapters"))?;
    for (name, source) in SOURCES {
        fs::write(home.path().join(name), source)?;
    }
    let shared = File::create_new(home.path().join(SHARED))?;
    shared.set_len((FLAGS_BYTES + BATCH_SIZE * (QUESTION_BYTES + ANSWER_BYTES)) as u64)?;
    Ok((home, shared))
}

/// The configured interpreter, else the active environment's, else the project's `.venv`, else the one on the path.
fn interpreter(site: &Site) -> PathBuf {
    let (in_environment, on_path) =
        if cfg!(windows) { ("Scripts/python.exe", "python") } else { ("bin/python", "python3") };
    if let Some(configured) = site.execution.python.as_deref().map(Path::new) {
        return if configured.components().count() > 1 { site.directory.join(configured) } else { configured.into() };
    }
    let top = site.directory.ancestors().position(|directory| directory.join(".git").exists()).unwrap_or(0);
    let project = site.directory.ancestors().take(top + 1).map(|directory| directory.join(".venv"));
    let environments = std::env::var_os("VIRTUAL_ENV").map(PathBuf::from).into_iter().chain(project);
    environments.map(|root| root.join(in_environment)).find(|python| python.is_file()).unwrap_or_else(|| on_path.into())
}
