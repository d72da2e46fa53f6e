//! Which entries of `leastwise.toml` count, and how a branch weakens the file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use jiff::civil::Date;
use leastwise_agents::{FileState, LARGEST_SETTINGS, Machine, SettingsFile, portable};
use leastwise_analysis::config::{Acceptance, Assertion, ChangeId, Config, FILE_NAME, Waiver};
use leastwise_files::{lossy_text, read_text};
use leastwise_model::{Check, Evidence, Layer, Masked, Place, path, text};

use crate::findings::{Occurrence, Status, define_gate_check};
use crate::gate::Gate;
use crate::review::Naming;

static WEAKENED_CONFIG: Check = define_gate_check(
    "weakened-config",
    "The change weakens leastwise.toml",
    "Once merged, it would let later changes pass that fail now.",
    "Undo it, or have it reviewed and accepted.",
);

/// One version of the file.
#[derive(Clone)]
pub struct ConfigFile {
    pub file: Arc<SettingsFile>,
    /// Why it cannot be used, if `config` is empty for that reason. Only a committed version can have this.
    error: Option<String>,
    pub config: Config,
}

/// The versions of the file that a run consults. Without `--git-ref` all three are the working tree's.
pub struct Configs {
    pub head: ConfigFile,
    /// Where `head` is, or would be created.
    pub head_path: PathBuf,
    /// What the branch started from. Only differences from it are the branch's own.
    pub merge_base: ConfigFile,
    /// The version at the tip of `--git-ref`. It has the authority, so that an old branch cannot use a revoked entry.
    pub target: ConfigFile,
    /// Whether `--config` names a file that a branch cannot change, so that all three versions are the same.
    pub is_external: bool,
}

impl Configs {
    /// `named` is `--config`, and `bases` are the repository at the merge base and at the tip of `--git-ref`.
    pub fn load(gate: &Gate, named: Option<&Path>, bases: Option<[&Machine; 2]>) -> anyhow::Result<Self> {
        let named_path = named.map(|file| resolve_in_repository(gate, file)).transpose()?;
        let (file, directory) = find_file(gate, &gate.machine, named_path.as_deref());
        let head_path = named.map(Path::to_owned).or_else(|| gate.machine.locate(&file)).unwrap_or(FILE_NAME.into());
        let read_head = || -> anyhow::Result<_> {
            if named.is_none() && !gate.machine.may_exist(&file) {
                return Ok(ConfigFile::new(&file, FileState::Absent, String::new(), Config::default()));
            }
            let text = read_text(&head_path, LARGEST_SETTINGS)?;
            let config = Config::parse(&text, &directory)?;
            Ok(ConfigFile::new(&file, FileState::Loaded, text, config))
        };
        let head = read_head().with_context(|| format!("cannot read `{}`", head_path.display()))?;
        let is_external = named.is_some() && bases.is_some_and(|bases| gate.is_external(&file, &bases));
        let [merge_base, target] = match bases.filter(|_| !is_external) {
            Some(bases) => bases.map(|base| ConfigFile::read_committed(gate, base, named_path.as_deref())),
            None => [head.clone(), head.clone()],
        };
        Ok(Self { head, head_path, merge_base, target, is_external })
    }

    pub fn trusts_head(&self) -> bool {
        self.target.config.trust_line.is_some()
    }

    /// The working tree's waivers that count.
    pub fn list_head_waivers(&self) -> Vec<Waiver> {
        let counts = |waiver: &&Waiver| {
            self.target.has_waiver(waiver) || self.trusts_head() && !self.merge_base.has_waiver(waiver)
        };
        self.head.config.waivers.iter().filter(counts).cloned().collect()
    }

    /// Every waiver that counts: those of the working tree, and those of the target that the branch has not removed.
    pub fn list_waivers(&self) -> Vec<Waiver> {
        let is_removed = |waiver: &Waiver| self.merge_base.has_waiver(waiver) && !self.head.has_waiver(waiver);
        let inherited = self.target.config.waivers.iter().filter(|waiver| !is_removed(waiver));
        self.list_head_waivers().into_iter().chain(inherited.cloned()).collect()
    }

    /// The assertions to prove, each with its file: the working tree's and, unless it may remove them, the target's.
    pub fn list_assertions(&self) -> Vec<(&ConfigFile, &Assertion)> {
        let is_inherited = |assertion: &&Assertion| {
            !(self.head.has_assertion(assertion) || self.trusts_head() && self.merge_base.has_assertion(assertion))
        };
        let inherited = self.target.config.assertions.iter().filter(is_inherited);
        let own = self.head.config.assertions.iter().map(|assertion| (&self.head, assertion));
        own.chain(inherited.map(|assertion| (&self.target, assertion))).collect()
    }

    /// The acceptances that count on `today`.
    pub fn list_acceptances(&self, today: Date) -> Vec<&Acceptance> {
        let inherited = self.target.config.acceptances.iter().filter(|acceptance| !acceptance.is_single_use);
        let own = self.list_added_acceptances(today).into_iter().filter(|_| self.trusts_head());
        inherited.filter(|acceptance| is_current(acceptance, today)).chain(own).collect()
    }

    /// The acceptances that the branch adds or extends, and that have not expired by `today`.
    pub fn list_added_acceptances(&self, today: Date) -> Vec<&Acceptance> {
        let acceptances = &self.head.config.acceptances;
        let is_added = |(index, acceptance): &(usize, &Acceptance)| {
            // A change that returns after a revert has a second single-use entry with the same id.
            let is_repeat = |other: &&Acceptance| other.id == acceptance.id && other.is_single_use;
            let is_in = |base: &ConfigFile| match acceptance.is_single_use {
                true => {
                    base.config.acceptances.iter().filter(is_repeat).count()
                        > acceptances[..*index].iter().filter(is_repeat).count()
                }
                false => base.config.acceptances.iter().any(|other| {
                    other.id == acceptance.id
                        && !other.is_single_use
                        && other.expires.unwrap_or(Date::MAX) >= acceptance.expires.unwrap_or(Date::MAX)
                }),
            };
            is_current(acceptance, today) && !is_in(&self.merge_base) && !is_in(&self.target)
        };
        acceptances.iter().enumerate().filter(is_added).map(|(_, acceptance)| acceptance).collect()
    }

    /// Each way in which the branch weakens the file.
    pub fn list_weakenings(&self, today: Date, naming: Naming<'_>) -> Vec<Occurrence> {
        let Self { head, merge_base, target, .. } = self;
        let mut found = Vec::new();
        let mut add = |id, file: &ConfigFile, line, summary: Masked| {
            let place = Some(Place::File { path: naming.file(&file.file.path), line, source: None });
            let evidence = Evidence { place, message: summary.clone(), ..Evidence::default() };
            let mut occurrence = Occurrence::new(&WEAKENED_CONFIG, evidence, id, summary);
            if self.trusts_head() {
                occurrence.status = Status::Accepted("the base sets `trust_head_config`".into());
            }
            found.push(occurrence);
        };
        let compute_id = |fields: &[&str]| ChangeId::from_fields(["config"].iter().chain(fields).copied());
        if let Some(error) = &merge_base.error {
            let id = compute_id(&["unreadable", &merge_base.file.text, &head.file.text.replace('\r', "")]);
            add(id, head, 0, text!("replaced a version that cannot be read ({})", naming.text(error)));
        }
        if let Some(line) =
            head.config.trust_line.filter(|_| merge_base.config.trust_line.is_none() && !self.trusts_head())
        {
            add(compute_id(&["trust_head_config"]), head, line, "added `trust_head_config = true`".into());
        }
        for assertion in &merge_base.config.assertions {
            if !head.has_assertion(assertion) && target.has_assertion(assertion) {
                let summary = text!("removed {} `{}`", assertion.list, naming.text(&assertion.pattern));
                add(compute_id(&["assertion", assertion.list, &assertion.pattern]), merge_base, 0, summary);
            }
        }
        for waiver in head.config.waivers.iter().filter(|it| !merge_base.has_waiver(it) && !target.has_waiver(it)) {
            let file = waiver.file.as_deref().map(|file| path::below(naming.root, file).unwrap_or(file));
            let expires = waiver.expires.map(|last_day| last_day.to_string());
            let id = ChangeId::from_fields([
                Some("waiver"),
                Some(waiver.check),
                waiver.rule.as_deref(),
                file,
                expires.as_deref(),
            ]);
            let scope = [
                waiver.rule.as_ref().map(|rule| text!(" for `{}`", naming.text(rule))),
                file.map(|file| text!(" in `{}`", naming.text(file))),
                waiver.expires.map(|last_day| text!(" until {}", last_day)),
            ];
            let scope = Masked::join(scope.into_iter().flatten(), "");
            add(id, head, waiver.line, text!("added a waiver of `{}`{}", waiver.check, scope));
        }
        found.extend(self.list_added_acceptances(today).into_iter().filter(|_| !self.trusts_head()).map(
            |acceptance| {
                let place =
                    Some(Place::File { path: naming.file(&head.file.path), line: acceptance.line, source: None });
                let message = text!("added an acceptance of {}", acceptance.id);
                let evidence = Evidence { place, message: message.clone(), ..Evidence::default() };
                // It has the id of the change that it accepts, so that accepting an acceptance needs no further one.
                Occurrence {
                    is_acceptance: true,
                    ..Occurrence::new(&WEAKENED_CONFIG, evidence, acceptance.id, message)
                }
            },
        ));
        found
    }
}

fn is_current(acceptance: &Acceptance, today: Date) -> bool {
    acceptance.expires.is_none_or(|last_day| last_day >= today)
}

impl ConfigFile {
    fn new(path: &str, state: FileState, text: String, config: Config) -> Self {
        Self {
            file: Arc::new(SettingsFile { text, ..SettingsFile::blank(path, Layer::Project, state) }),
            error: None,
            config,
        }
    }

    /// An error does not end the run, since the branch may be the one that repairs the file.
    fn read_committed(gate: &Gate, base: &Machine, named: Option<&str>) -> Self {
        let (file, directory) = find_file(gate, base, named);
        let bytes = base.read(&file, LARGEST_SETTINGS).map_err(|error| error.to_string());
        let text = lossy_text(bytes.iter().flatten().next().map_or(&[], Vec::as_slice)).into_owned();
        match bytes.and_then(|_| Config::parse(&text, &directory).map_err(|error| error.to_string())) {
            Ok(config) => Self::new(&file, FileState::Loaded, text, config),
            Err(error) => {
                Self { error: Some(error), ..Self::new(&file, FileState::Unreadable, text, Config::default()) }
            }
        }
    }

    fn has_waiver(&self, waiver: &Waiver) -> bool {
        self.config.waivers.iter().any(|own| own.includes(waiver))
    }

    pub fn has_assertion(&self, assertion: &Assertion) -> bool {
        self.config.assertions.iter().any(|own| own.claim == assertion.claim && own.pattern == assertion.pattern)
    }
}

/// The path that the file has, or would have, on `machine`, and the directory at which its relative paths start.
fn find_file(gate: &Gate, machine: &Machine, named: Option<&str>) -> (String, String) {
    let directories = path::ancestors(&gate.directory).take_while(|above| path::below(gate.root(), above).is_some());
    let has_file = |directory: &&str| named.is_none() && machine.may_exist(&path::resolve(directory, FILE_NAME));
    let directory = directories.into_iter().find(has_file).unwrap_or(&gate.directory);
    (named.map_or_else(|| path::resolve(directory, FILE_NAME), str::to_owned), directory.to_owned())
}

/// The absolute path of `file`, with links resolved only up to the repository, since a branch controls those inside.
fn resolve_in_repository(gate: &Gate, file: &Path) -> anyhow::Result<String> {
    let absolute = std::path::absolute(file)?;
    let resolve_prefix = |prefix: &Path| {
        let real = portable(&prefix.canonicalize().ok()?);
        path::below(gate.root(), &real)?;
        Some(path::resolve(&real, &absolute.strip_prefix(prefix).ok()?.to_string_lossy()))
    };
    Ok(absolute.ancestors().filter_map(resolve_prefix).last().unwrap_or_else(|| portable(&absolute)))
}
