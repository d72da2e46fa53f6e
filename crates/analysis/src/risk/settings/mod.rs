//! Checks on settings. A rule is judged by asking the policy about calls, never by its spelling.
//!
//! An example is a list of rules such as `allow Bash(ls); deny Read(.env)`, or the content of a committed file.

mod denies;
mod editors;
mod extensions;
mod files;
mod grants;
mod invocations;
mod probe;
mod search;
#[cfg(test)]
mod tests;
mod witness;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use files::UNUSABLE_SETTINGS;
use leastwise_agents::editors::EditorFile;
use leastwise_agents::invocation::Invocations;
use leastwise_agents::{Agent, Extensions, Machine, Settings, SettingsFile};
use leastwise_model::{Check, Evidence, Finding, Masked, Place, Rule, RuleId, path, text};
pub use probe::{Opening, Prober};
use rustc_hash::FxHashSet;

/// A longer line is not quoted: it holds more than the entry at fault.
const LONGEST_SNIPPET: usize = 240;

/// One agent's configuration for one directory.
#[derive(Clone, Copy)]
pub struct Workspace<'a> {
    /// The agent.
    pub agent: &'a dyn Agent,
    /// The machine that the files are on.
    pub machine: &'a Machine,
    /// The directory that the agent starts in.
    pub directory: &'a str,
    /// Its settings.
    pub settings: &'a Settings,
    /// Its hooks, servers and skills.
    pub extensions: &'a Extensions,
}

/// One thing wrong at one place.
#[derive(Clone)]
pub struct Hit {
    /// The check that found it.
    pub check: &'static Check,
    /// The file.
    pub file: Arc<SettingsFile>,
    /// The line; 0 for the file as a whole.
    pub line: u32,
    /// The rule, command or value at fault, as written. A waiver can name it.
    pub subject: Option<String>,
    message: Masked,
    fix: Option<String>,
    /// Unmasked text that identifies it, if `subject` does not.
    identity: Option<String>,
}

impl Hit {
    pub(super) fn new(check: &'static Check, file: &Arc<SettingsFile>, line: u32, message: impl Into<Masked>) -> Self {
        Self { check, file: file.clone(), line, subject: None, message: message.into(), fix: None, identity: None }
    }

    pub(super) fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.to_owned()), ..self }
    }

    fn identified_by(self, parts: &[&str]) -> Self {
        Self { identity: Some(parts.join("\0")), ..self }
    }

    /// Unmasked text that, with the check and the file, identifies it across revisions. Line numbers do not affect it.
    pub fn get_identity(&self) -> &str {
        self.identity.as_deref().or(self.subject.as_deref()).unwrap_or(self.message.as_str())
    }

    fn fixed_by(self, fix: Option<String>) -> Self {
        Self { fix, ..self }
    }
}

pub(super) fn checks() -> impl Iterator<Item = &'static Check> {
    let grants = grants::CHECKS.iter().map(|it| &it.check);
    grants
        .chain(denies::CHECKS)
        .chain(extensions::CHECKS)
        .chain(files::CHECKS)
        .chain(invocations::CHECKS)
        .chain([&editors::BLANKET_APPROVAL])
}

/// Gathers what is wrong with any number of workspaces. Each file is judged once, where it is first met,
/// so give it the settings that apply everywhere first.
#[derive(Default)]
pub struct Inspection {
    /// What has been found.
    pub hits: Vec<Hit>,
    /// The files met so far. A state file has a part for each project, told apart by its first server's line.
    seen: FxHashSet<(Arc<str>, Option<u32>)>,
    /// The ways around a deny rule that earlier files open, for the deny rules of later ones.
    ways: Vec<(Rule, Opening)>,
}

impl Inspection {
    /// Judges the files of `workspace` that it has not met yet.
    pub fn add(&mut self, workspace: Workspace<'_>) {
        let parts = workspace.extensions.parts.iter();
        let parts: Vec<_> =
            parts.filter(|it| self.seen.insert((it.file.path.clone(), it.servers.first().map(|it| it.line)))).collect();
        if parts.is_empty() {
            return;
        }
        let policy = &*workspace.settings.policy;
        let prober = Prober::new(workspace.agent, policy, workspace.machine.home(), workspace.directory);
        let is_new = |rule: &Rule| parts.iter().any(|part| part.file.path == rule.file);
        let rules: Vec<_> =
            policy.rules().iter().enumerate().filter(|(_, rule)| is_new(rule)).map(|(at, _)| RuleId(at)).collect();
        let openings: Vec<_> = rules
            .iter()
            .flat_map(|rule| prober.openings(*rule).into_iter().map(|it| (policy.rules()[rule.0].clone(), it)))
            .collect();
        self.hits.extend(
            openings
                .iter()
                .filter_map(|(rule, opening)| rule_hit(workspace, opening.check, rule, opening.message(rule))),
        );
        let is_here = |rule: &Rule| workspace.settings.files.iter().any(|file| file.path == rule.file);
        let earlier = self.ways.iter().filter(|(rule, _)| is_here(rule));
        let ways: Vec<_> = openings.iter().map(|it| (it, true)).chain(earlier.map(|it| (it, false))).collect();
        denies::find(workspace, &prober, &rules, &ways, &mut self.hits);
        files::in_rules(workspace, &rules, &mut self.hits);
        for part in &parts {
            files::find(workspace, part, &mut self.hits);
            extensions::find(workspace, &prober, part, &mut self.hits);
        }
        self.ways.extend(openings.into_iter().filter(|(_, opening)| denies::is_way_around(opening)));
    }

    /// Judges the agents that the project `directory` starts in workflows and scripts.
    pub fn add_invocations(&mut self, machine: &Machine, directory: &str, invocations: &Invocations) {
        self.hits.extend(invocations::find_hits(machine, directory, invocations));
    }

    /// Judges a file of Cursor, VS Code or Copilot.
    pub fn add_editor_file(&mut self, editor: &EditorFile) {
        self.hits.extend(editors::find_hits(editor));
    }

    /// One finding for each check that found something. Paths below `root` are given relative to it.
    pub fn findings<'a>(hits: impl IntoIterator<Item = &'a Hit>, root: Option<&str>) -> Vec<Finding> {
        let evidence = Self::list_evidence(hits, root);
        Check::group_findings(evidence.into_iter().map(|(hit, evidence)| (hit.check, evidence)))
    }

    /// Each hit with its evidence. Paths below `root` are given relative to it.
    pub fn list_evidence<'a>(hits: impl IntoIterator<Item = &'a Hit>, root: Option<&str>) -> Vec<(&'a Hit, Evidence)> {
        let mut lines = BTreeMap::new();
        let add_evidence = |hit: &'a Hit| {
            let lines: &Vec<_> = lines.entry(&hit.file.path).or_insert_with(|| hit.file.text.lines().collect());
            let written = (hit.line as usize).checked_sub(1).and_then(|at| lines.get(at)).map(|line| line.trim());
            let source = hit
                .subject
                .as_deref()
                .map(|subject| written.filter(|line| is_quotable(line, subject)).unwrap_or(subject));
            let path = root.and_then(|root| path::below(root, &hit.file.path)).unwrap_or(&hit.file.path);
            let source = source.map(|source| Masked::new(source).shortened(LONGEST_SNIPPET));
            let evidence = Evidence {
                place: Some(Place::File { path: Masked::new(path), line: hit.line, source }),
                message: hit.message.clone(),
                fix: hit.fix.as_deref().map(Masked::new).filter(|fix| !fix.was_changed()),
                ..Evidence::default()
            };
            (hit, evidence)
        };
        hits.into_iter().map(add_evidence).collect()
    }
}

/// Whether `line` holds only `subject` and its key. Escapes could carry a secret past the mask, and a neighbour on
/// the line, such as a server's address or arguments, may be a secret of no known shape.
fn is_quotable(line: &str, subject: &str) -> bool {
    let rest = line.replacen(subject, "", 1);
    line.len() <= LONGEST_SNIPPET
        && !line.contains('\\')
        && !rest.trim_end_matches(',').contains(',')
        && rest.matches(['"', '\'']).count() <= 4
}

fn rule_hit(workspace: Workspace<'_>, check: &'static Check, rule: &Rule, message: Masked) -> Option<Hit> {
    let file = workspace.settings.files.iter().find(|file| file.path == rule.file)?;
    Some(Hit::new(check, file, rule.line, message).about(&rule.text))
}

/// A rule or command in a message.
fn quoted(text: &str) -> Masked {
    text!("`{}`", Masked::new(text).shortened(100))
}
