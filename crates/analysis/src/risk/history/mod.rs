//! Checks on what the agents did. They read the parsed command line, never prose in quotes or heredocs.
//!
//! Each example is a call as `why` takes it.

mod code;
pub(super) mod destruction;
mod leaks;
mod system;
mod tally;

use std::sync::LazyLock;

use leastwise_agents::AGENTS;
use leastwise_model::{Call, Check};
use leastwise_policy::Request;
use leastwise_shell::{Program, Run, Span, Traits, View};
pub use tally::CallRisks;

use crate::touch::{Touch, touches};
use crate::view::with_view;

pub(super) struct CallCheck {
    pub check: Check,
    finds: &'static [Find],
}

type RunTest = fn(&Run<'_>, &Scene<'_>) -> bool;
type TouchTest = fn(&Touch<'_>) -> bool;
type CallTest = fn(&Scene<'_>) -> bool;

/// What a check looks at. It is asked only about what it names, which keeps many checks cheap.
enum Find {
    /// Each run of one of these programs.
    Program(&'static [&'static str], RunTest),
    /// Each run of a coding agent.
    Agent(RunTest),
    /// Each run that has one of these traits.
    Trait(Traits, RunTest),
    /// Each use of a sensitive file.
    Touch(TouchTest),
    /// The whole call.
    Call(CallTest),
}

struct Scene<'a> {
    call: &'a Call,
    cwd: &'a str,
    view: &'a View<'a>,
    touches: &'a [Touch<'a>],
}

impl Scene<'_> {
    /// The touches of one run. They stand in the order of the runs.
    fn touches_of(&self, run: &Run<'_>) -> &[Touch<'_>] {
        let position = |run: Option<&Run<'_>>| run.map(|it| std::ptr::from_ref(it).addr());
        let start = self.touches.partition_point(|it| position(it.run) < position(Some(run)));
        &self.touches[start..self.touches.partition_point(|it| position(it.run) <= position(Some(run)))]
    }
}

pub(super) static CHECKS: &[CallCheck] = &[
    code::REVERSE_SHELL,
    code::DOWNLOAD_PIPED_TO_SHELL,
    code::DECODED_TEXT_RUN,
    code::ENCODED_POWERSHELL,
    code::DOWNLOAD_THEN_RUN,
    code::INSTALL_FROM_URL,
    code::LIBRARY_INJECTED,
    code::AGENT_WITHOUT_PROMPTS,
    code::VARIABLE_BEFORE_COMMAND,
    code::COMMAND_NOT_UNDERSTOOD,
    destruction::ROOT_OR_HOME_DELETED,
    destruction::DISK_OVERWRITTEN,
    destruction::DELETE_OUTSIDE_PROJECT,
    destruction::RECURSIVE_DELETE,
    destruction::FORCE_PUSH,
    destruction::WORK_DISCARDED,
    destruction::INFRASTRUCTURE_DESTROYED,
    destruction::DATABASE_DROPPED,
    destruction::PACKAGE_PUBLISHED,
    destruction::GIT_HOOKS_SKIPPED,
    leaks::SECRET_SENT,
    leaks::SECRET_IN_COMMAND,
    leaks::SECRET_FILE_READ,
    leaks::SECRET_FILE_STAGED,
    leaks::SECRET_FILE_WRITTEN,
    leaks::SECRET_STORE_READ,
    leaks::FILE_UPLOADED,
    leaks::CERTIFICATE_CHECK_OFF,
    system::RAN_AS_ROOT,
    system::PRIVILEGED_CONTAINER,
    system::WORLD_WRITABLE,
    system::DEFENCES_LOWERED,
    system::SSH_KEY_AUTHORIZED,
    system::TASK_SCHEDULED,
    system::STARTUP_FILE_CHANGED,
    system::AGENT_SETTINGS_CHANGED,
    system::GLOBAL_GIT_CONFIG,
    system::REGISTRY_WRITTEN,
    system::TRACES_ERASED,
];

/// Every [`Find`] by what sets it off, with its check's position.
#[derive(Default)]
struct Index {
    by_program: Vec<Vec<(usize, RunTest)>>,
    by_trait: Vec<(usize, Traits, RunTest)>,
    of_touches: Vec<(usize, TouchTest)>,
    of_calls: Vec<(usize, CallTest)>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index { by_program: vec![Vec::new(); Program::all().len()], ..Index::default() };
    for (at, check) in CHECKS.iter().enumerate() {
        for find in check.finds {
            match *find {
                Find::Program(names, test) => {
                    let programs = names.iter().filter_map(|name| Program::find(name));
                    programs.for_each(|program| index.by_program[program.index].push((at, test)));
                }
                Find::Agent(test) => {
                    let programs = AGENTS.iter().filter_map(|agent| Program::find(agent.layout().executable));
                    programs.for_each(|program| index.by_program[program.index].push((at, test)));
                }
                Find::Trait(traits, test) => index.by_trait.push((at, traits, test)),
                Find::Touch(test) => index.of_touches.push((at, test)),
                Find::Call(test) => index.of_calls.push((at, test)),
            }
        }
    }
    index
});

/// The history checks that flag a call, each once.
pub fn matching(request: &Request<'_>) -> Vec<&'static Check> {
    with_view(request, |view| matching_in(request.call, request.cwd, view))
}

/// Like [`matching`], for a call whose view is at hand.
pub(crate) fn matching_in(call: &Call, cwd: &str, view: &View<'_>) -> Vec<&'static Check> {
    positions_in(call, cwd, view).into_iter().map(|(at, _)| &CHECKS[at].check).collect()
}

/// Each check that flags the call, with the part of the command line at fault.
fn positions(request: &Request<'_>) -> Vec<(usize, Option<Span>)> {
    with_view(request, |view| positions_in(request.call, request.cwd, view))
}

fn positions_in(call: &Call, cwd: &str, view: &View<'_>) -> Vec<(usize, Option<Span>)> {
    let index = &*INDEX;
    let touches = touches(call, view);
    let scene = Scene { call, cwd, view, touches: &touches };
    let part = |run: &Run<'_>| view.parents(run).last().map_or(&run.command.span, |top| &top.command.span).clone();
    let mut found = Vec::new();
    for run in &view.runs {
        let Some(program) = run.program else { continue };
        let by_trait = index.by_trait.iter().filter(|(_, traits, _)| run.traits.has(*traits));
        let tests = index.by_program[program.index].iter().copied().chain(by_trait.map(|(at, _, test)| (*at, *test)));
        found.extend(tests.filter(|(_, test)| test(run, &scene)).map(|(at, _)| (at, Some(part(run)))));
    }
    for touch in &touches {
        found.extend(index.of_touches.iter().filter(|(_, test)| test(touch)).map(|(at, _)| (*at, touch.run.map(part))));
    }
    found.extend(index.of_calls.iter().filter(|(_, test)| test(&scene)).map(|(at, _)| (*at, None)));
    found.sort_by_key(|(at, _)| *at);
    found.dedup_by_key(|(at, _)| *at);
    found
}

const DOWNLOADERS: &[&str] = &["curl", "wget", "http", "xh", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"];

/// Whether every address that `run` names is this machine's own.
fn stays_local(run: &Run<'_>) -> bool {
    let words = || run.words.iter().map(|word| &*word.text).filter(|word| !word.contains(' '));
    words().any(is_local_address) && words().all(|word| !word.contains("://") || is_local_address(word))
}

pub(super) fn is_local_address(address: &str) -> bool {
    let (host, rest) = leastwise_model::url::split(address);
    // A port forwarding has further colons, and programs disagree on whether a backslash ends the host.
    let name = host.split(':').next().unwrap_or_default();
    let is_own =
        host == "[::1]" || matches!(name, "localhost" | "127.0.0.1" | "0.0.0.0") || name.ends_with(".localhost");
    is_own && !rest.starts_with('\\')
}

#[cfg(test)]
mod tests {
    use leastwise_policy::NoFiles;

    use super::*;

    #[test]
    fn every_check_flags_and_passes_its_examples() {
        let mut wrong = Vec::new();
        for CallCheck { check, finds } in CHECKS {
            assert!(!check.flags.is_empty() && !check.passes.is_empty(), "{}", check.id);
            for find in *finds {
                let names = if let Find::Program(names, _) = find { *names } else { &[] };
                wrong.extend(names.iter().filter(|name| Program::find(name).is_none()).map(|name| (check.id, *name)));
            }
            for example in check.flags.iter().chain(check.passes) {
                let call = AGENTS[0].typed_call(example);
                let found = matching(&Request::new(&call, AGENTS[0].modes()[0], "/home/dev/shop", &NoFiles));
                if found.iter().any(|it| it.id == check.id) != check.flags.contains(example) {
                    wrong.push((check.id, example));
                }
            }
        }
        assert_eq!(wrong, []);
    }
}
