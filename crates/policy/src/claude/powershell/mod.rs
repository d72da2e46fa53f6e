//! PowerShell command lines. Rules have the shapes of Bash rules, but ignore case and see through aliases.

mod cmdlets;
mod statements;

use std::sync::LazyLock;

use cmdlets::Effect;
use leastwise_model::{Action, Builtin, Call, Cause, Decision, Dialect, Reason, RuleId, Target, Verdict, path};
use statements::{Command, unquoted};

use super::decide::{self, NO_RULE};
use super::{ClaudePolicy, CommandPattern, Setup, bash, modes, path_rules::Matches};
use crate::{NoFiles, Request};

static DYNAMIC: Builtin = Builtin::new("dynamic", "variables, brackets, `&` and `||` cannot be checked beforehand");
static UNCHECKED_PATH: Builtin = Builtin::new("uncheckable-path", "the files that it touches need approval");
static CRITICAL: Builtin = Builtin::new("critical-removal", "it removes a system directory, the home, or every file");

/// A live `PowerShell(specifier)` rule, in lower case and with an alias at its head resolved.
pub(super) struct PowerShellRule {
    pub id: RuleId,
    pub action: Decision,
    pub pattern: CommandPattern,
}

impl PowerShellRule {
    pub fn new(id: RuleId, action: Decision, specifier: &str) -> Self {
        let lower = specifier.to_lowercase();
        let (name, rest) = lower.split_at(lower.find([' ', ':']).unwrap_or(lower.len()));
        Self { id, action, pattern: CommandPattern::parse(&[cmdlets::resolve(name).0, rest].concat()) }
    }
}

/// Adds one reason for each command, and one for each file that needs approval.
pub(super) fn examine(policy: &ClaudePolicy, source: &str, request: &Request<'_>, verdict: &mut Verdict) {
    let line = statements::cut(source);
    for command in &line.commands {
        examine_command(policy, command, line.commands.len() > 1, request, verdict);
    }
    if line.is_dynamic || line.commands.is_empty() {
        verdict.add(Reason::builtin(Decision::Ask, &DYNAMIC));
    }
}

fn examine_command(
    policy: &ClaudePolicy,
    command: &Command<'_>,
    is_compound: bool,
    request: &Request<'_>,
    verdict: &mut Verdict,
) {
    let Some((name, arguments)) = command.words.split_first() else { return };
    let name = name.to_lowercase();
    let (cmdlet, effect) = cmdlets::resolve(&name);
    let spelled = |name: &str| arguments.iter().fold(name.to_owned(), |text, word| text + " " + word).to_lowercase();
    let spellings = [spelled(cmdlet), spelled(&name)];
    let mut found = Matches::default();
    for rule in policy.powershell.iter().filter(|rule| spellings.iter().any(|text| rule.pattern.matches(text))) {
        found.add(rule.id, rule.action, verdict);
    }
    let reason = decide::strictest(found).unwrap_or_else(|| match effect {
        Effect::Filters | Effect::Reads | Effect::Moves => Reason::builtin(Decision::Allow, &bash::READ_ONLY),
        Effect::Edits | Effect::Removes if matches!(request.mode, modes::ACCEPT_EDITS | modes::AUTO) => {
            Reason::builtin(Decision::Allow, &bash::FILE_COMMAND_ACCEPTED)
        }
        _ if matches!(cmdlet, "git" | "docker") && is_read_only_in_bash(&command.words.join(" ")) => {
            Reason::builtin(Decision::Allow, &bash::READ_ONLY)
        }
        _ => Reason::builtin(Decision::Ask, &NO_RULE),
    });
    verdict.add(reason.at(command.span.clone()));

    let paths = match effect {
        Effect::Filters | Effect::Unknown => Vec::new(),
        _ => cmdlets::paths(cmdlet, effect, arguments),
    };
    let mut findings: Vec<_> = paths.iter().map(|given| file(policy, effect, given, request, verdict)).collect();
    findings.extend(command.outputs.iter().map(|given| file(policy, Effect::Writes, given, request, verdict)));
    let is_unchecked = !command.outputs.is_empty()
        || effect == Effect::Moves && is_compound
        || effect == Effect::Reads && is_compound && paths.is_empty() && cmdlet != "get-childitem";
    findings.extend(is_unchecked.then(|| Reason::builtin(Decision::Ask, &UNCHECKED_PATH)));
    for reason in findings.into_iter().filter(|reason| reason.decision != Decision::Allow) {
        verdict.add(reason.at(command.span.clone()));
    }
}

fn file(policy: &ClaudePolicy, effect: Effect, given: &str, request: &Request<'_>, verdict: &mut Verdict) -> Reason {
    let given = unquoted(given).replace('\\', "/");
    let absolute = policy.absolute(&given, request.cwd);
    let is_critical = || absolute == policy.home() || path::parent(&absolute).is_none_or(|above| above == "/");
    let reason = match effect {
        Effect::Removes if path::name(&absolute) == "*" || is_critical() => Reason::builtin(Decision::Deny, &CRITICAL),
        Effect::Reads | Effect::Moves => policy.reading(&absolute, request, verdict),
        _ => policy.writing(&absolute, request, verdict),
    };
    // A name such as `env:` is a provider, not a file.
    let is_opaque = given.contains(['*', '?']) || given.contains(':') && !path::has_drive(&given);
    match (reason.decision, &reason.lacks) {
        (Decision::Deny, _) | (Decision::Ask, Some(Target::Read(_) | Target::Write(_))) => reason,
        (Decision::Allow, _) if !is_opaque => reason,
        // Unlike in Bash, a rule for the whole tool lifts even the guard on protected paths.
        _ => Reason::builtin(Decision::Ask, &UNCHECKED_PATH),
    }
}

fn is_read_only_in_bash(command: &str) -> bool {
    static NO_RULES: LazyLock<ClaudePolicy> = LazyLock::new(|| ClaudePolicy::new(Setup::new("/", "/"), Vec::new()));
    let (call, mut verdict) = (Call::new("Bash", Action::Shell(Dialect::Bash, command.to_owned())), Verdict::default());
    bash::examine(&NO_RULES, &Request::new(&call, modes::DEFAULT, "/", &NoFiles), &mut verdict);
    verdict.reasons.iter().all(|reason| reason.decision == Decision::Allow && matches!(reason.cause, Cause::Builtin(_)))
}
