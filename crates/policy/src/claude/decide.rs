//! One call, from the rules for its whole tool to the mode that has the last word.

use leastwise_model::{Action, Builtin, Cause, Decision, Dialect, Firmness, Reason, RuleId, Target, Verdict, url};

use super::{ClaudePolicy, NameRule, bash, files, grammar, modes, path_rules::Matches, powershell, skills, web};
use crate::{Request, wildcard};

pub(super) static NO_RULE: Builtin = Builtin::new("no-rule", "no rule allows it");
static NO_APPROVAL: Builtin = Builtin::new("needs-no-approval", "this tool needs no approval");
static NEEDS_PERSON: Builtin =
    Builtin::new("needs-a-person", "this tool exists to ask the person").with(Firmness::Absolute);
static PREAPPROVED: Builtin = Builtin::new("preapproved-host", "this documentation site needs no approval");
static BYPASSED: Builtin = Builtin::new("bypass-mode", "this mode skips the prompt");
static NOT_ASKING: Builtin = Builtin::new("dont-ask-mode", "this mode denies what would prompt");
static NEVER_PROMPTING: Builtin = Builtin::new("deny-instead-of-prompting", "`denyInsteadOfPrompting` is set");
static NOT_REVIEWED: Builtin = Builtin::new("not-reviewed", "this mode denies what no classifier may approve");
/// The last reason of a call that auto mode hands to its classifier, not to a person.
static CLASSIFIER: Builtin = Builtin::new("classifier", "auto mode leaves it to the classifier");

/// Tools that run with no rule. Any tool not named here is taken to ask.
#[rustfmt::skip]
pub(super) const FREE_TOOLS: [&str; 29] = [
    "BashOutput", "CronCreate", "CronDelete", "CronList", "EndConversation", "EnterPlanMode", "EnterWorktree", "ExitWorktree",
    "ListAgents", "ListMcpResourcesTool", "LSP", "PushNotification", "ReadMcpResourceTool", "RemoteTrigger",
    "ReportFindings", "ScheduleWakeup", "SendMessage", "SendUserFile", "StructuredOutput", "TaskCreate", "TaskGet",
    "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoRead", "TodoWrite", "ToolSearch", "WaitForMcpServers",
];

/// Tools that need no approval from a person, but that a classifier reviews.
pub(super) const REVIEWED_TOOLS: [&str; 4] = ["Agent", "CronCreate", "RemoteTrigger", "SendMessage"];

/// A call may name these in any case; a rule may not.
const BUILT_IN_AGENTS: [&str; 3] = ["Explore", "general-purpose", "Plan"];

impl ClaudePolicy {
    pub(super) fn judge(&self, request: &Request<'_>) -> Verdict {
        let mut verdict = Verdict::default();
        let mut whole = self.whole_call(request, &mut verdict);
        self.examine(request, &mut verdict);
        self.apply_sandbox(request, &mut whole, &mut verdict);
        if let Some(gate) = gate(whole) {
            verdict.add(gate);
        }
        if verdict.decision == Decision::Ask {
            self.settle(request, whole, &mut verdict);
        }
        verdict
    }

    /// Whether a classifier answers in the person's place. That it does in plan mode is no grant.
    pub(super) fn classifies(&self, request: &Request<'_>) -> bool {
        self.setup.classifies(request.mode) && !(request.as_granted && request.mode == modes::PLAN)
    }

    /// Whether calls that would otherwise run are held back for a classifier.
    pub(super) fn holds_back(&self, request: &Request<'_>) -> bool {
        self.setup.classifies(request.mode) && !request.as_granted
    }

    /// The rule, if there is one, that allows all of a tool which no rule gates as a whole.
    pub(super) fn whole_tool_grant(&self, tool: &str) -> Option<RuleId> {
        let mut rules = self.tools.iter().filter(|rule| wildcard::matches(&rule.pattern, tool));
        rules.clone().all(|rule| rule.action == Decision::Allow).then(|| Some(rules.next()?.id))?
    }

    /// The rule, if there is one, by which the file tools may both change and create any file.
    pub(super) fn whole_edit_grant(&self) -> Option<RuleId> {
        let grant = self.whole_tool_grant("Write").and(self.whole_tool_grant("Edit"));
        grant.filter(|_| self.whole_tool_deny("Read").is_none())
    }

    /// The deny rule, if there is one, that takes `tool` away.
    pub(super) fn whole_tool_deny(&self, tool: &str) -> Option<RuleId> {
        let mut denies = self.tools.iter().filter(|rule| rule.action == Decision::Deny);
        denies.find(|rule| wildcard::matches(&rule.pattern, tool)).map(|rule| rule.id)
    }

    /// The rules that match by the tool's name or by a parameter.
    fn whole_call(&self, request: &Request<'_>, verdict: &mut Verdict) -> Matches {
        let (call, tool) = (request.call, grammar::canonical(&request.call.tool));
        let mut found = Matches::default();
        for rule in self.tool_index.find_candidates(grammar::get_mcp_server(tool)).iter().map(|&it| &self.tools[it]) {
            // What gates all of Bash gates Monitor, which runs commands too.
            let as_bash = tool == "Monitor"
                && (rule.action != Decision::Allow || request.as_granted)
                && wildcard::matches(&rule.pattern, "Bash");
            if as_bash || wildcard::matches(&rule.pattern, tool) {
                found.add(rule.id, rule.action, verdict);
            }
        }
        for rule in self.tools_inside.iter().filter(|rule| rule.pattern == tool) {
            if let Action::Read(given) | Action::Search(given) | Action::Write(given) = &call.action
                && let path = self.absolute(given, request.cwd)
                && self.in_working_directory(&path, request)
                && !super::protected::is_suspicious(&path)
            {
                found.add(rule.id, rule.action, verdict);
            }
        }
        for rule in self.parameters.iter().filter(|rule| rule.tool == tool) {
            let bare = |value: &'_ str| usize::from(rule.name == "skill" && value.starts_with('/'));
            if call
                .parameter(&rule.name)
                .is_some_and(|value| wildcard::matches(&rule.value, value[bare(value)..].trim()))
            {
                found.add(rule.id, rule.action, verdict);
            }
        }
        found
    }

    /// Adds what the tool itself makes of the call.
    fn examine(&self, request: &Request<'_>, verdict: &mut Verdict) {
        let tool = grammar::canonical(&request.call.tool);
        let free = || match self.holds_back(request) && REVIEWED_TOOLS.contains(&tool) {
            true => Reason::builtin(Decision::Ask, &NO_RULE),
            false => Reason::builtin(Decision::Allow, &NO_APPROVAL),
        };
        let reason = match &request.call.action {
            Action::Shell(Dialect::Bash, _) => return bash::examine(self, request, verdict),
            Action::Shell(Dialect::PowerShell, line) => return powershell::examine(self, line, request, verdict),
            Action::Read(given) | Action::Search(given) => {
                self.viewing(&self.absolute(given, request.cwd), request, verdict)
            }
            Action::Write(given) => self.editing(&self.absolute(given, request.cwd), request, verdict),
            Action::Fetch(url) => self.fetching(url, verdict),
            Action::Delegate(kind) => {
                let meant = BUILT_IN_AGENTS.into_iter().find(|known| known.eq_ignore_ascii_case(kind));
                strictest(matching(&self.agents, verdict, |name| name == kind || meant == Some(name)))
                    .unwrap_or_else(free)
            }
            Action::Skill(name) => skills::ruling(self, name, request, verdict),
            Action::Other if FREE_TOOLS.contains(&tool) => free(),
            Action::Other if matches!(tool, "AskUserQuestion" | "ExitPlanMode") => {
                Reason::builtin(Decision::Ask, &NEEDS_PERSON)
            }
            Action::Mcp { .. } if request.mode == modes::PLAN => Reason::builtin(Decision::Ask, &files::PLAN_MODE),
            Action::Mcp { .. } | Action::Other => unruled(Target::Tool(tool.to_owned())),
        };
        verdict.add(reason);
    }

    fn fetching(&self, url: &str, verdict: &mut Verdict) -> Reason {
        let (written, path) = url::split(url);
        let host = web::normalized(written);
        strictest(matching(&self.domains, verdict, |pattern| web::fits(pattern, &host))).unwrap_or_else(|| {
            if web::is_preapproved(&written.to_lowercase(), path) {
                Reason::builtin(Decision::Allow, &PREAPPROVED)
            } else {
                unruled(Target::Domain(host))
            }
        })
    }

    /// Lets a rule for the whole tool, and then the mode, answer a prompt.
    fn settle(&self, request: &Request<'_>, whole: Matches, verdict: &mut Verdict) {
        let firmness = firmest_prompt(verdict);
        let is_classified = self.classifies(request) && !has_cause(verdict, files::PLAN_MODE.id);
        let last = match (whole.allow, request.mode) {
            (Some(rule), _) if firmness == Firmness::Ordinary => Reason::rule(Decision::Allow, rule),
            (_, modes::BYPASS) if firmness < Firmness::Absolute => Reason::builtin(Decision::Allow, &BYPASSED),
            _ if is_classified && firmness < Firmness::Absolute => Reason::builtin(Decision::Ask, &CLASSIFIER),
            _ if is_classified && has_cause(verdict, "critical-removal") => {
                Reason::builtin(Decision::Deny, &NOT_REVIEWED)
            }
            (_, modes::DONT_ASK) => Reason::builtin(Decision::Deny, &NOT_ASKING),
            _ if self.setup.deny_instead_of_prompting => Reason::builtin(Decision::Deny, &NEVER_PROMPTING),
            _ => return,
        };
        verdict.decision = last.decision;
        verdict.reasons.push(last);
    }
}

/// Whether the built-in behaviour named `id` is among the reasons.
pub(super) fn has_cause(verdict: &Verdict, id: &str) -> bool {
    verdict.reasons.iter().any(|reason| matches!(reason.cause, Cause::Builtin(builtin) if builtin.id == id))
}

/// What it takes to lift every prompt in the verdict.
pub(super) fn firmest_prompt(verdict: &Verdict) -> Firmness {
    let prompts = verdict.reasons.iter().filter(|reason| reason.decision == Decision::Ask);
    let firmness = prompts.map(|reason| match reason.cause {
        Cause::Rule(_) => Firmness::Absolute,
        Cause::Builtin(builtin) => builtin.firmness,
    });
    firmness.max().unwrap_or(Firmness::Ordinary)
}

fn matching(rules: &[NameRule], verdict: &mut Verdict, fits: impl Fn(&str) -> bool) -> Matches {
    let mut found = Matches::default();
    for rule in rules.iter().filter(|rule| fits(&rule.pattern)) {
        found.add(rule.id, rule.action, verdict);
    }
    found
}

pub(super) fn gate(found: Matches) -> Option<Reason> {
    let deny = found.deny.map(|rule| Reason::rule(Decision::Deny, rule));
    deny.or(found.ask.map(|rule| Reason::rule(Decision::Ask, rule)))
}

pub(super) fn strictest(found: Matches) -> Option<Reason> {
    gate(found).or(found.allow.map(|rule| Reason::rule(Decision::Allow, rule)))
}

fn unruled(target: Target) -> Reason {
    Reason::builtin(Decision::Ask, &NO_RULE).lacking(target)
}
