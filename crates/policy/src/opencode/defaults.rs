//! The rules that OpenCode ships with.

use leastwise_model::Decision::{Allow, Ask, Deny};
use leastwise_model::{Builtin, Cause, Decision};

use super::order::Entry;
use super::{Setup, versions};

static UNRULED: Builtin = Builtin::new("no-rule", "OpenCode runs whatever no rule names");
static OUTSIDE: Builtin = Builtin::new("outside-project", "it reaches outside the project");
static ENV_FILE: Builtin = Builtin::new("env-file", "OpenCode asks before it reads an `.env` file");
static BY_AGENT: Builtin = Builtin::new("mode", "the built-in agent has a rule for it");
static OWN_DIRECTORY: Builtin = Builtin::new("own-directory", "the directory holds OpenCode's own files or a skill");
pub(super) static REFERENCE: Builtin = Builtin::new("reference", "the directory is in `references`");

const EXTERNAL: &str = "external_directory";
const BUILD: Option<&str> = Some("build");
const PLAN: Option<&str> = Some("plan");
const GENERAL: Option<&str> = Some("general");
const EXPLORE: Option<&str> = Some("explore");

/// One entry for each of `names` and `patterns`.
fn build_entries(
    agent: Option<&str>,
    decision: Decision,
    names: &[&str],
    patterns: &[&str],
    cause: &'static Builtin,
) -> Vec<Entry> {
    let build_entry = |name: &str, pattern: &str| Entry {
        cause: Cause::Builtin(cause),
        decision,
        agent: agent.map(str::to_owned),
        name: name.to_owned(),
        pattern: pattern.to_owned(),
        releases: versions::ALL_RELEASES,
    };
    names.iter().flat_map(|name| patterns.iter().map(move |pattern| build_entry(name, pattern))).collect()
}

fn allow_directories(agent: Option<&str>, directories: &[String], cause: &'static Builtin) -> Vec<Entry> {
    let patterns = directories.iter().map(|directory| format!("{}/*", directory.trim_end_matches('/')));
    patterns.flat_map(|pattern| build_entries(agent, Allow, &[EXTERNAL], &[&pattern], cause)).collect()
}

fn get_output_directory(setup: &Setup) -> String {
    format!("{}/tool-output", setup.data_directory)
}

/// The rules before the user's, the strongest last.
pub(super) fn list_default_rules(setup: &Setup) -> Vec<Entry> {
    let readers = ["grep", "glob", "list", "bash", "shell", "webfetch", "websearch", "read"];
    let common = [
        build_entries(None, Allow, &["*"], &["*"], &UNRULED),
        build_entries(EXPLORE, Deny, &["*"], &["*"], &BY_AGENT),
        build_entries(EXPLORE, Allow, &readers, &["*"], &BY_AGENT),
        build_entries(None, Ask, &["read"], &["*.env", "*.env.*"], &ENV_FILE),
        build_entries(None, Allow, &["read"], &["*.env.example"], &UNRULED),
        build_entries(PLAN, Deny, &["edit"], &["*"], &BY_AGENT),
    ];
    let by_version = if setup.is_second_version { list_version_2_rules(setup) } else { list_version_1_rules(setup) };
    common.into_iter().chain(by_version).flatten().collect()
}

fn list_version_1_rules(setup: &Setup) -> Vec<Vec<Entry>> {
    let plans_directory = format!("{}/plans", setup.data_directory);
    let saved_plans = setup.make_relative(&format!("{plans_directory}/*.md"));
    let mut references = allow_directories(None, &setup.reference_directories, &REFERENCE);
    references.iter_mut().for_each(|entry| entry.releases = versions::REFERENCES_ARE_ALLOWED);
    vec![
        build_entries(EXPLORE, Allow, &["read"], &["*"], &BY_AGENT),
        build_entries(None, Ask, &[EXTERNAL], &["*"], &OUTSIDE),
        allow_directories(None, &[get_output_directory(setup), "/tmp/opencode".to_owned()], &OWN_DIRECTORY),
        allow_directories(None, &setup.skill_directories, &OWN_DIRECTORY),
        references,
        build_entries(None, Deny, &["question", "plan_enter", "plan_exit"], &["*"], &BY_AGENT),
        build_entries(BUILD, Allow, &["question", "plan_enter"], &["*"], &BY_AGENT),
        build_entries(PLAN, Allow, &["question", "plan_exit"], &["*"], &BY_AGENT),
        allow_directories(PLAN, &[plans_directory], &BY_AGENT),
        build_entries(PLAN, Allow, &["edit"], &[".opencode/plans/*.md", &saved_plans], &BY_AGENT),
        build_entries(PLAN, Deny, &["task"], &["general"], &BY_AGENT),
        build_entries(GENERAL, Deny, &["todowrite"], &["*"], &BY_AGENT),
    ]
}

fn list_version_2_rules(setup: &Setup) -> Vec<Vec<Entry>> {
    let plans_directory = format!("{}/.opencode/plan", setup.home);
    let shell_output = format!("{}/shell/*", setup.data_directory);
    let own = [shell_output, get_output_directory(setup), "/tmp/opencode".to_owned(), setup.config_directory.clone()];
    let plans = format!("{plans_directory}/*");
    let mut outside = vec![
        build_entries(None, Ask, &[EXTERNAL], &["*"], &OUTSIDE),
        allow_directories(None, &own, &OWN_DIRECTORY),
        allow_directories(PLAN, &[plans_directory], &BY_AGENT),
    ];
    outside.iter_mut().flatten().for_each(|entry| entry.releases = versions::VERSION_2_PROMPTS_OUTSIDE);
    let by_agent = [
        build_entries(EXPLORE, Allow, &[EXTERNAL], &["*"], &BY_AGENT),
        build_entries(PLAN, Allow, &["edit"], &[&plans], &BY_AGENT),
        build_entries(GENERAL, Deny, &["question", "subagent"], &["*"], &BY_AGENT),
    ];
    by_agent.into_iter().chain(outside).collect()
}

/// Version 1 allows its directory of tool output after all `entries`, unless one denies exactly that.
pub(super) fn build_final_rule(setup: &Setup, entries: &[Entry]) -> Option<Entry> {
    let last = allow_directories(None, &[get_output_directory(setup)], &OWN_DIRECTORY).pop()?;
    let is_denied = entries.iter().any(|it| it.decision == Deny && it.name == EXTERNAL && it.pattern == last.pattern);
    (!setup.is_second_version && !is_denied).then_some(last)
}
