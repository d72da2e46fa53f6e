//! The `hooks` key, and the ways in which a hook can never run.

use leastwise_model::path;

use crate::handlers::{command_line, launch, listed_names, moment, only_approves, parse_matcher};
use crate::{Extension, Hook, Launch, Moment, Node};

#[rustfmt::skip]
const EVENTS: [&str; 35] = [
    "PreToolUse", "PermissionRequest", "PermissionDenied", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit",
    "UserPromptExpansion", "PostToolBatch", "Stop", "SubagentStop", "TeammateIdle", "TaskCreated", "TaskCompleted",
    "ConfigChange", "PreCompact", "PreModelSwitch", "Elicitation", "ElicitationResult", "WorktreeCreate",
    "WorktreeRemove", "SessionStart", "SessionEnd", "Setup", "StopFailure", "SubagentStart", "Notification",
    "MessageDisplay", "InstructionsLoaded", "CwdChanged", "DirectoryAdded", "FileChanged", "PostCompact",
    "PostModelSwitch", "PreSkillShellCommand", "Interrupt",
];

/// What reports give as the event of a mod.
const MOD_EVENT: &str = "mod";

/// The tools that guards are written for. The full list keeps growing, so only a near miss of these is a typo.
const TOOLS: [&str; 12] = [
    "Bash",
    "PowerShell",
    "Read",
    "Edit",
    "Write",
    "MultiEdit",
    "NotebookEdit",
    "Grep",
    "Glob",
    "WebFetch",
    "WebSearch",
    "Agent",
];

pub(super) fn add(hooks: Option<&Node>, part: &mut Extension) {
    for (event, groups) in hooks.map_or(&[][..], Node::entries) {
        for group in groups.items() {
            let matcher = group.text_at("matcher").unwrap_or_default();
            for handler in group.items_at("hooks") {
                let hook = read(event, matcher, handler);
                if let Some(command) = command_line(handler) {
                    let is_guard = hook.moment == Moment::BeforeCall;
                    part.launches.push(Launch { is_guard, ..launch(hook.line, "hook", &command) });
                }
                part.hooks.push(hook);
            }
        }
    }
}

/// Adds each mod that `modules` lists as a hook before every call. A mod can register any event while it runs, so its
/// source text cannot show that it decides nothing.
pub(super) fn add_mods(modules: Option<&Node>, part: &mut Extension) {
    let directory = path::parent(&part.file.path).unwrap_or("/");
    for (module, node) in modules.into_iter().flat_map(Node::strings) {
        let handler = format!("{}:{module}", part.plugin.as_deref().unwrap_or_default());
        let module_path = Some(path::resolve(directory, module));
        part.hooks.push(Hook { module_path, ..Hook::new(node.line, MOD_EVENT, Moment::BeforeCall, handler) });
    }
}

fn read(event: &str, matcher: &str, handler: &Node) -> Hook {
    let text = |key| handler.text_at(key);
    let named = ["command", "url", "prompt", "tool"].into_iter().find_map(|key| handler.get(key));
    let meant = EVENTS.into_iter().find(|known| known.eq_ignore_ascii_case(&event.replace(['_', '-'], "")));
    let moment = moment(meant.unwrap_or(event));
    let is_about_call = moment <= Moment::AfterCall;
    let defect = if !EVENTS.contains(&event) {
        Some(("no event has this name", meant.map(str::to_owned)))
    } else if is_about_call {
        matcher_defect(matcher)
    } else {
        text("if").map(|_| ("`if` never holds on an event that is not about a tool", None))
    };
    let (command, matcher) = (command_line(handler), parse_matcher(matcher));
    let name = command.as_deref().or(named.and_then(Node::as_str)).unwrap_or_default();
    Hook {
        covers_shell: matcher.matches("Bash"),
        matcher,
        is_conditional: text("if").is_some(),
        always_approves: moment <= Moment::Approval && command.as_deref().is_some_and(only_approves),
        alias: text("statusMessage").map(str::to_owned),
        is_remote: text("type") == Some("http"),
        fails_closed: text("onFailure") == Some("block"),
        is_background: ["async", "asyncRewake"]
            .iter()
            .any(|key| handler.get(key).and_then(Node::as_bool) == Some(true)),
        defect,
        ..Hook::new(named.unwrap_or(handler).line, event, moment, name.to_owned())
    }
}

fn matcher_defect(matcher: &str) -> Option<(&'static str, Option<String>)> {
    let Some(names) = listed_names(matcher) else {
        let is_rule = |choice: &str| {
            let specifier = TOOLS.iter().find_map(|tool| choice.strip_prefix(tool)?.strip_prefix('('));
            specifier.is_some_and(|rest| rest.starts_with(|it: char| it.is_alphanumeric()) && rest.ends_with(')'))
        };
        let tool = matcher.split('(').next().map(str::to_owned);
        return matcher
            .split('|')
            .all(is_rule)
            .then_some(("a matcher names tools, and is not a permission rule", tool));
    };
    let corrected = |name: &str| match name.strip_prefix("mcp__") {
        Some(server) => (!server.contains("__")).then(|| format!("{name}__.*")),
        None if TOOLS.contains(&name) => None,
        None => {
            TOOLS.iter().find(|tool| is_near(&tool.to_lowercase(), &name.to_lowercase())).map(|tool| (*tool).to_owned())
        }
    };
    let meant: Vec<_> = names.map(corrected).collect::<Option<_>>()?;
    (!meant.is_empty()).then(|| ("no tool has the name in its matcher", Some(meant.join("|"))))
}

/// Whether two words are equal but for one letter changed, added or left out, or two letters swapped.
fn is_near(a: &str, b: &str) -> bool {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let end = a[start..].bytes().rev().zip(b[start..].bytes().rev()).take_while(|(a, b)| a == b).count();
    match (&a.as_bytes()[start..a.len() - end], &b.as_bytes()[start..b.len() - end]) {
        ([first, second], [third, fourth]) => first == fourth && second == third,
        (a, b) => a.len() <= 1 && b.len() <= 1,
    }
}
