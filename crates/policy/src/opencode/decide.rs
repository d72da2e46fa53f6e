//! What OpenCode asks its rules about each kind of call.

use leastwise_model::{Action, AgentVersion, Builtin, Cause, Decision, Reason, Target, Verdict, path};
use leastwise_shell::{Command, ConstructKind, Fault, Joint, RedirectKind, Script, Span};

use super::grammar::{fits, slashed};
use super::order::Entry;
use super::{OpenCodePolicy, modes};
use crate::argument::WILDCARDS;
use crate::{Request, statement};

static UNPARSED: Builtin = Builtin::new("not-understood", "OpenCode cannot parse it, and does not run it");
static NOT_CHECKED: Builtin = Builtin::new("not-checked", "OpenCode matches no rule against `cd` or a declaration");

pub(super) const MOVERS: [&str; 4] = ["cd", "chdir", "popd", "pushd"];
/// The programs whose operands version 1 takes for paths.
pub(super) const FILE_PROGRAMS: [&str; 8] = ["cat", "chmod", "chown", "cp", "mkdir", "mv", "rm", "touch"];

/// A decision in the making.
struct Hearing<'a, 'r> {
    policy: &'a OpenCodePolicy,
    request: &'a Request<'r>,
    agent: &'a str,
    version: AgentVersion,
    verdict: Verdict,
}

impl OpenCodePolicy {
    pub(super) fn judge(&self, request: &Request<'_>) -> Verdict {
        let call = request.call;
        let own = call.parameter(modes::AGENT).unwrap_or(&self.setup.default_agent);
        let agent = if request.mode == modes::CUSTOM { own } else { request.mode.0 };
        let version = self.setup.pinned_version.unwrap_or(request.version);
        let mut hearing = Hearing { policy: self, request, agent, version, verdict: Verdict::default() };
        let whole_tool = || Some(Target::Tool(call.tool.clone()));
        match &call.action {
            Action::Shell(_, line) => match request.script() {
                Some(script) => hearing.shell(script),
                None => hearing.shell(&Script::parse(line)),
            },
            Action::Read(file) => hearing.file("read", file, Target::Read),
            Action::Write(_) => request.written_files().for_each(|file| hearing.file("edit", file, Target::Write)),
            Action::Search(place) => {
                hearing.check_directory_or_file(&path::resolve_with_home(request.cwd, &self.setup.home, place), None);
                hearing.consult(&call.tool, call.parameter("pattern").unwrap_or("*"), None, whole_tool);
            }
            Action::Fetch(url) => hearing.consult("webfetch", url, None, whole_tool),
            Action::Delegate(kind) => hearing.consult("task", kind, None, || Some(Target::Delegate(kind.clone()))),
            Action::Skill(name) => hearing.consult("skill", name, None, || Some(Target::Skill(name.clone()))),
            Action::Mcp { .. } => hearing.consult(&call.tool, "*", None, whole_tool),
            Action::Other => hearing.consult(&call.tool, call.parameter("query").unwrap_or("*"), None, whole_tool),
        }
        hearing.verdict
    }

    fn is_inside(&self, file: &str) -> bool {
        path::below(&self.setup.start, file).is_some()
            || self.setup.worktree != "/" && path::below(&self.setup.worktree, file).is_some()
    }

    /// An absolute path as rules see it.
    pub(super) fn resource(&self, file: &str) -> String {
        if self.setup.is_second_version && !self.is_inside(file) {
            return file.to_owned();
        }
        self.setup.make_relative(file)
    }
}

impl<'a> Hearing<'a, '_> {
    fn last(&self, list: &'a [Entry], name: &str, resource: &str) -> Option<&'a Entry> {
        list.iter().rfind(|entry| {
            fits(&entry.pattern, resource) && fits(&entry.name, name) && entry.holds_for(self.agent, self.version)
        })
    }

    fn consult(&mut self, name: &str, resource: &str, part: Option<Span>, lacks: impl FnOnce() -> Option<Target>) {
        let (lists, name, resource) = (&self.policy.lists, self.policy.setup.spelled(name), slashed(resource));
        let Some(mut entry) = self.last(&lists.permissions, name, &resource) else { return };
        if entry.decision == Decision::Ask {
            entry = self.last(&lists.saved, name, &resource).unwrap_or(entry);
        }
        if !lists.policies.is_empty() {
            match self.last(&lists.policies, "tool.use", &format!("{name}:{resource}")) {
                Some(blocking) if blocking.decision == Decision::Deny => entry = blocking,
                Some(Entry { cause: Cause::Rule(exception), .. }) => self.verdict.note_match(*exception),
                _ => {}
            }
        }
        // A prompt that somebody asked for by name is not one to be rid of; a catch-all's is.
        let is_liftable = entry.decision == Decision::Ask && entry.pattern == "*" && entry.agent.is_none();
        let lacks = is_liftable.then(lacks).flatten();
        self.verdict.add(Reason { part, lacks, ..entry.reason() });
    }

    fn leave(&mut self, directory: &str, part: Option<Span>) {
        if !self.policy.is_inside(directory) {
            self.consult("external_directory", &format!("{}/*", directory.trim_end_matches('/')), part, || None);
        }
    }

    fn reach(&mut self, file: &str, part: Option<Span>) {
        if !self.policy.is_inside(file) {
            let is_directory = self.request.files.is_directory(file);
            self.leave(if is_directory { file } else { path::parent(file).unwrap_or("/") }, part);
        }
    }

    /// Checks `external_directory` for `target`, which is taken for a directory unless its parent can be seen.
    fn check_directory_or_file(&mut self, target: &str, part: Option<Span>) {
        if !self.policy.is_inside(target) {
            let is_visible = path::parent(target).is_some_and(|it| it != "/" && self.request.files.is_directory(it));
            (if is_visible { Self::reach } else { Self::leave })(self, target, part);
        }
    }

    fn file(&mut self, name: &str, file: &str, target: fn(String) -> Target) {
        let file = path::resolve_with_home(self.request.cwd, &self.policy.setup.home, file);
        self.reach(&file, None);
        self.consult(name, &self.policy.resource(&file), None, || Some(target(file)));
    }

    fn shell(&mut self, script: &Script<'_>) {
        let setup = &self.policy.setup;
        let cwd = path::resolve(&setup.start, self.request.call.parameter("workdir").unwrap_or("."));
        self.leave(&cwd, None);
        if setup.is_second_version
            && (statement::is_cut_short(script) || script.fault.is_some_and(|fault| fault != Fault::OverLimit))
        {
            return self.verdict.add(Reason::builtin(Decision::Deny, &UNPARSED));
        }
        // Version 2 has a parser of its own, which checks a test, and a declaration that redirects.
        let is_checked = |command: &&Command<'_>| {
            !statement::is_syntax(command)
                || setup.is_second_version && (command.words[0].raw == "[" || !command.redirects.is_empty())
        };
        for command in script.commands.iter().filter(is_checked) {
            let Some((program, operands)) = command.words.split_first() else { continue };
            let moves = MOVERS.contains(&program.raw);
            if moves || !setup.is_second_version && FILE_PROGRAMS.contains(&program.raw) {
                let is_option = |word: &str| word.starts_with('-') || program.raw == "chmod" && word.starts_with('+');
                for operand in operands.iter().filter(|word| !is_option(word.raw) && !word.raw.contains(['$', '`'])) {
                    let fixed = operand.text.split(WILDCARDS).next().filter(|fixed| !fixed.is_empty());
                    if let Some(file) = fixed.map(|fixed| path::resolve_with_home(&cwd, &setup.home, fixed)) {
                        let check = match (moves, setup.is_second_version) {
                            (true, true) => Self::leave,
                            (true, false) => Self::check_directory_or_file,
                            (false, _) => Self::reach,
                        };
                        check(self, &file, Some(command.span.clone()));
                    }
                }
            }
            if !moves || setup.is_second_version && operands.iter().any(|word| word.literal().is_none()) {
                let text = script.source.get(matched_span(script, command)).unwrap_or_default().trim();
                let bare = || Some(Target::Command(script.source.get(statement::bare_span(command))?.to_owned()));
                self.consult("bash", text, Some(command.span.clone()), bare);
            }
        }
        // OpenCode goes on with what its parser recovers. Where ours has lost the start, the rules meet it all.
        let first = script
            .commands
            .iter()
            .map(|it| it.span.start)
            .chain(script.constructs.iter().map(|it| it.span.start))
            .min();
        if script.fault.is_some() && first.is_none_or(|first| !script.source[..first].trim().is_empty()) {
            self.consult("bash", script.source.trim(), None, || None);
        }
        if self.verdict.reasons.is_empty() {
            // A final deny of everything takes the tool away.
            let last = self
                .policy
                .lists
                .permissions
                .iter()
                .rfind(|it| fits(&it.name, setup.spelled("bash")) && it.holds_for(self.agent, self.version));
            let hiding = last.filter(|it| it.decision == Decision::Deny && it.pattern == "*");
            self.verdict.add(hiding.map_or(Reason::builtin(Decision::Allow, &NOT_CHECKED), Entry::reason));
        }
    }
}

/// The text that rules meet. After `&&`, `||`, `|` or `!` a redirection binds to the list, and is left out.
fn matched_span(script: &Script<'_>, command: &Command<'_>) -> Span {
    let is_negated = script.around(command).next().is_some_and(|it| it.kind == ConstructKind::Negation);
    if is_negated || !matches!(command.joint, Joint::Start | Joint::Sequence) {
        return statement::bare_span(command);
    }
    let heredocs = command.redirects.iter().filter(|it| it.kind == RedirectKind::Heredoc);
    let ends = heredocs.filter_map(|it| Some(it.heredoc.as_ref()?.span.end + it.target.text.len()));
    command.span.start..ends.fold(command.span.end, usize::max).min(script.source.len())
}
