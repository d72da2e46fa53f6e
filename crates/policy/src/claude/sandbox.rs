//! What the sandbox adds to, and takes from, the prompts of shell commands.

use leastwise_model::{Builtin, Cause, Decision, Firmness, Reason, Verdict};
use leastwise_shell::{Command, Script, wrapped_command};

use super::{ClaudePolicy, CommandPattern, Sandbox, bash, modes, path_rules::Matches, versions};
use crate::Request;

static SANDBOXED: Builtin = Builtin::new("sandboxed", "it runs in the sandbox, and `autoAllowBashIfSandboxed` is set");
static ESCAPES: Builtin = Builtin::new("leaves-sandbox", "it asks to run outside the sandbox").with(Firmness::Guard);

impl ClaudePolicy {
    /// Amends what the rules made of a command line. A sandboxed one also skips an ask rule for all of `Bash`.
    pub(super) fn apply_sandbox(&self, request: &Request<'_>, whole: &mut Matches, verdict: &mut Verdict) {
        let Some(sandbox) = self.setup.sandbox.as_ref().filter(|_| verdict.decision != Decision::Deny) else { return };
        let Some(script) = request.script().filter(|script| !is_excluded(sandbox, script)) else { return };
        if sandbox.allow_unsandboxed && request.call.parameter("dangerouslyDisableSandbox") == Some("true") {
            if !verdict.reasons.iter().all(|reason| matches!(reason.cause, Cause::Rule(_))) {
                verdict.add(Reason::builtin(Decision::Ask, &ESCAPES));
            }
            return;
        }
        let may_auto_allow = self.may_auto_allow(request);
        if may_auto_allow && !request.as_granted {
            bash::gate_whole_line(self, request, verdict);
        }
        if may_auto_allow && bash::approves_in_sandbox(self, sandbox, request, script, verdict) {
            let is_for_all_bash = |id| request.call.tool == "Bash" && self.tools.iter().any(|rule| rule.id == id);
            whole.ask = whole.ask.filter(|&rule| !is_for_all_bash(rule));
            if verdict.decision == Decision::Ask {
                verdict.decision = Decision::Allow;
                verdict.reasons.push(Reason::builtin(Decision::Allow, &SANDBOXED));
            }
        } else if !request.as_granted && self.setup.resolve_version(request) >= versions::SANDBOX_CHECKS_VARIABLES {
            bash::check_sandboxed_variables(script, verdict);
        }
    }

    /// Whether the settings, the release and the mode let the sandbox approve calls of the request's tool.
    fn may_auto_allow(&self, request: &Request<'_>) -> bool {
        let version = self.setup.resolve_version(request);
        self.setup.auto_allows_sandboxed(version)
            && request.mode != modes::PLAN
            && (request.mode != modes::AUTO || version < versions::AUTO_MODE_REVIEWS_SANDBOXED)
            && (request.call.tool != "Monitor" || version >= versions::SANDBOX_APPROVES_MONITOR)
    }
}

fn is_excluded(sandbox: &Sandbox, script: &Script<'_>) -> bool {
    let patterns: Vec<_> = sandbox.excluded_commands.iter().map(|pattern| CommandPattern::parse(pattern)).collect();
    let is_listed = |command: &Command<'_>| {
        let inner = command.words.get(wrapped_command(&command.words).unwrap_or(0)..).unwrap_or_default();
        [command.words.as_slice(), inner].iter().any(|words| {
            let text = words.iter().map(|word| word.raw).collect::<Vec<_>>().join(" ");
            patterns.iter().any(|pattern| pattern.matches(&text))
        })
    };
    !patterns.is_empty() && !script.commands.is_empty() && script.commands.iter().all(is_listed)
}
