//! Checks on the agents that a repository's workflows and scripts start.

use leastwise_agents::invocation::{Invocation, Invocations};
use leastwise_agents::{Agent, Lookup, Machine, Settings};
use leastwise_model::{Action, Check, Decision, Dialect, Masked, Mode, Severity, path, text};
use leastwise_policy::{NoFiles, Request};

use super::{Hit, Inspection, UNUSABLE_SETTINGS, Workspace, quoted};

pub(super) const CHECKS: [&Check; 3] = [&UNRESTRICTED_AGENT, &UNTRUSTED_TRIGGER_CRITICAL, &UNTRUSTED_TRIGGER_HIGH];

/// A command that no rule names and that is not read-only.
const ARBITRARY_COMMAND: &str = "any-program any-argument";

static UNRESTRICTED_AGENT: Check = Check {
    id: "starts-unrestricted-agent",
    severity: Severity::High,
    title: "A workflow or script starts an agent that runs any command",
    why: "Its flags turn off the prompts, so any instruction that reaches the agent runs with the caller's credentials.",
    remedy: "Remove the flag, and allow only the commands that the task needs.",
    flags: &[
        "package.json\n{\"scripts\": {\"fix\": \"claude -p fix --dangerously-skip-permissions\"}}",
        "Makefile\nAGENT = npx @openai/codex\nfix:\n\t@$(AGENT) exec --sandbox danger-full-access fix",
        ".github/workflows/a.yml\njobs: {a: {steps: [{uses: google-github-actions/run-gemini-cli@v0}]}}",
    ],
    passes: &[
        "package.json\n{\"scripts\": {\"fix\": \"claude -p fix --allowedTools 'Bash(npm test)'\"}}",
        ".github/workflows/a.yml\njobs: {a: {steps: [{uses: openai/codex-action@v1, with: {sandbox: workspace-write}}]}}",
    ],
};

static UNTRUSTED_TRIGGER_CRITICAL: Check = Check {
    id: "untrusted-trigger-controls-agent",
    severity: Severity::Critical,
    title: "Text from anyone reaches an agent that has a harmful grant",
    why: "The workflow runs on an issue, comment or pull request, with the repository's secrets and token. An \
          instruction in that text can use the grant, even if only maintainers can start the run.",
    remedy: "Allow only the exact commands that the task needs, and give the job a read-only token.",
    flags: &[
        ".github/workflows/a.yml\non: issue_comment\njobs: {a: {steps: [{run: 'claude -p go --allowedTools Bash'}]}}",
        ".github/workflows/a.yml\non: issues\njobs: {a: {steps: [{uses: anomalyco/opencode/github@latest}]}}",
    ],
    passes: &[".github/workflows/a.yml\non: push\njobs: {a: {steps: [{run: 'claude -p go --allowedTools Bash'}]}}"],
};

static UNTRUSTED_TRIGGER_HIGH: Check = Check {
    id: "untrusted-trigger-reaches-grant",
    severity: Severity::High,
    title: "Text from anyone reaches an agent that has a risky grant",
    why: "The grant needs one more step to do harm, and an instruction in an issue, comment or pull request supplies it.",
    remedy: "Allow only the exact commands that the task needs, and give the job a read-only token.",
    flags: &[
        ".github/workflows/a.yml\non: issues\njobs: {a: {steps: [{run: 'claude -p go --allowedTools \"Bash(tar *)\"'}]}}",
    ],
    passes: &[
        ".github/workflows/a.yml\non: issues\njobs: {a: {steps: [{run: 'claude -p go --allowedTools \"Bash(git log *)\"'}]}}",
    ],
};

/// Judges each of `invocations` under the settings of the project `directory` and its own arguments.
pub(super) fn find_hits(machine: &Machine, directory: &str, invocations: &Invocations) -> Vec<Hit> {
    let unreadable = invocations.unreadable_files.iter().flat_map(|file| {
        let problems = file.problems.iter();
        problems.map(move |problem| {
            Hit::new(&UNUSABLE_SETTINGS, file, problem.line.unwrap_or(0), Masked::new(&problem.message))
        })
    });
    invocations
        .found
        .iter()
        .flat_map(|invocation| judge_invocation(machine, directory, invocation))
        .chain(unreadable)
        .collect()
}

fn judge_invocation(machine: &Machine, directory: &str, invocation: &Invocation) -> Vec<Hit> {
    let (agent, overrides) = (invocation.agent, invocation.get_overrides());
    let mut sources = overrides
        .settings
        .iter()
        .chain(&overrides.servers)
        .enumerate()
        .map(|(index, text)| invocation.build_source(index, text));
    let settings_sources: Vec<_> = sources.by_ref().take(overrides.settings.len()).collect();
    let lookup = Lookup { extra: &settings_sources, ..Lookup::repository(directory, false) };
    let settings = agent.settings(machine, &lookup);
    let mut extensions = agent.extensions(machine, &lookup, &settings);
    extensions.parts.extend(sources.map(|source| agent.mcp_config(&source).into()));
    let is_own = |file: &str| path::below(&invocation.file.path, file).is_some();
    // The project's own files have their own findings, and matter here only under an untrusted trigger.
    let is_untrusted = !invocation.untrusted_events.is_empty();
    extensions.parts.retain(|part| is_own(&part.file.path) || is_untrusted && settings.files.contains(&part.file));
    let mut inspection = Inspection::default();
    inspection.add(Workspace { agent, machine, directory, settings: &settings, extensions: &extensions });

    let is_grant = |hit: &Hit| super::grants::CHECKS.iter().any(|grant| grant.check.id == hit.check.id);
    let mut hits = Vec::new();
    let is_mode_chosen = overrides.mode_name.is_some() || overrides.approves_prompts;
    let selected_mode = overrides.mode_name.as_deref().and_then(|name| agent.mode(name));
    // OpenCode runs any command by default.
    if (is_mode_chosen || is_untrusted)
        && runs_any_command(agent, &settings, directory, selected_mode, overrides.approves_prompts)
    {
        let mode = selected_mode.map(|mode| text!(" in `{}` mode", mode.0)).unwrap_or_default();
        let message = text!("{} runs any command{}", agent.title(), mode);
        let hit = Hit::new(&UNRESTRICTED_AGENT, &invocation.file, invocation.line, message).about(&invocation.label);
        hits.push(raise_severity(hit, invocation));
    }
    for hit in inspection.hits {
        match (is_own(&hit.file.path), is_grant(&hit)) {
            (true, true) => hits.push(raise_severity(relocate_hit(hit, invocation), invocation)),
            (true, false) => hits.push(relocate_hit(hit, invocation)),
            (false, true) if hit.check.severity >= Severity::Medium => {
                let name = path::below(directory, &hit.file.path).unwrap_or(&hit.file.path);
                let message = text!("{} in {}", hit.message, Masked::new(name));
                hits.push(raise_severity(relocate_hit(Hit { message, ..hit }, invocation), invocation));
            }
            (false, _) => {}
        }
    }
    hits.into_iter()
        .map(|hit| Hit { message: text!("{}: {}", quoted(&invocation.label), hit.message), ..hit })
        .collect()
}

/// Whether a command that no rule names runs with neither a prompt nor a sandbox.
fn runs_any_command(
    agent: &dyn Agent,
    settings: &Settings,
    directory: &str,
    selected_mode: Option<Mode>,
    approves_prompts: bool,
) -> bool {
    let mode = selected_mode.unwrap_or(settings.policy.default_mode());
    let call = agent.call_for(Action::Shell(Dialect::Bash, ARBITRARY_COMMAND.into()));
    let decision = settings.policy.decide(&Request::new(&call, mode, directory, &NoFiles)).decision;
    (decision == Decision::Allow || decision == Decision::Ask && approves_prompts)
        && !settings.policy.confines_unruled(mode)
}

/// Moves `hit` to the first line of the invocation that holds its subject.
fn relocate_hit(hit: Hit, invocation: &Invocation) -> Hit {
    let mut lines = (1..).zip(invocation.file.text.lines()).skip(invocation.line.saturating_sub(1) as usize);
    let subject = hit.subject.as_deref().filter(|_| path::below(&invocation.file.path, &hit.file.path).is_some());
    let line = subject.and_then(|subject| lines.find(|(_, text)| text.contains(subject)));
    Hit { file: invocation.file.clone(), line: line.map_or(invocation.line, |(number, _)| number), ..hit }
}

/// Raises a grant of medium or high severity by one level if the invocation has an untrusted trigger.
fn raise_severity(hit: Hit, invocation: &Invocation) -> Hit {
    let check = match hit.check.severity {
        _ if invocation.untrusted_events.is_empty() => return hit,
        Severity::Critical | Severity::High => &UNTRUSTED_TRIGGER_CRITICAL,
        Severity::Medium => &UNTRUSTED_TRIGGER_HIGH,
        Severity::Low | Severity::Info => return hit,
    };
    let events = Masked::join(invocation.untrusted_events.iter().map(|event| quoted(event)), ", ");
    Hit { check, message: text!("{}, on {}", hit.message, events), ..hit }
}
