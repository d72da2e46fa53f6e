//! How Codex decides on each kind of call.

use leastwise_model::{Action, AgentVersion, Builtin, Cause, Decision, Mode, Reason, RuleId, Verdict, path, url};

use super::grammar::{Form, call_name};
use super::{Access, CodexPolicy, Sandbox, modes, versions};
use crate::Request;

static NOBODY_ASKED: Builtin =
    Builtin::new("never-asks", "the approval policy refuses what it would have to ask about");
static WITHIN: Builtin = Builtin::new("within-sandbox", "the sandbox permits it");
static BEYOND: Builtin = Builtin::new("beyond-sandbox", "the sandbox does not permit it");
static DENIED_PATH: Builtin = Builtin::new("denied-path", "the permission profile or `deny_read` denies the path");
static DENIED_HOST: Builtin = Builtin::new("denied-host", "the network proxy denies the host");
static NEW_FILE: Builtin =
    Builtin::new("glob-spares-new-file", "a deny glob matches, but on Linux it protects only files that already exist");
static UNTRUSTED: Builtin = Builtin::new("untrusted", "the project is untrusted");
static MCP_PROMPT: Builtin = Builtin::new("mcp-tool", "an MCP tool asks, unless its server marks it read-only");
static MCP_RUNS: Builtin = Builtin::new("mcp-tool-runs", "the tool is marked read-only, or nothing is ever asked");
static NOT_ENABLED: Builtin = Builtin::new("tool-not-enabled", "the server's `enabled_tools` leaves it out");
static NO_SEARCH: Builtin = Builtin::new("web-search-off", "`web_search` is disabled");
static FREE: Builtin = Builtin::new("needs-no-approval", "Codex never asks about this tool");

/// Who can be asked, and about what.
#[derive(Clone, Copy)]
pub(super) struct Asker {
    pub approval: &'static str,
    pub sandbox: &'static str,
    /// Whether a `prompt` rule may ask.
    pub for_rules: bool,
    /// Whether a call may ask to leave the sandbox.
    pub for_sandbox: bool,
    /// The release whose behaviour applies.
    pub version: AgentVersion,
}

impl Asker {
    pub fn is_confined(self) -> bool {
        self.sandbox != "danger-full-access"
    }

    pub fn allows_read_only_commands(self) -> bool {
        self.approval == "untrusted" && self.version < versions::PROMPTS_FOR_READ_ONLY_COMMANDS
    }

    pub fn decide_sandboxed(self, is_permitted: bool) -> Reason {
        match is_permitted {
            _ if self.approval == "untrusted" => Reason::builtin(Decision::Ask, &UNTRUSTED),
            true => Reason::builtin(Decision::Allow, &WITHIN),
            false => Reason::builtin(Decision::Ask, &BEYOND),
        }
    }

    /// Adds a reason. A prompt that nobody may be shown is a refusal.
    pub fn add(self, reason: Reason, verdict: &mut Verdict) {
        let may_ask = if matches!(reason.cause, Cause::Rule(_)) { self.for_rules } else { self.for_sandbox };
        let is_refused = reason.decision == Decision::Ask && !may_ask;
        verdict.add(reason);
        if is_refused {
            verdict.add(Reason::builtin(Decision::Deny, &NOBODY_ASKED));
        }
    }
}

impl CodexPolicy {
    pub(super) fn asker(&self, mode: Mode, version: AgentVersion) -> Asker {
        let (approval, sandbox) = modes::parts(mode);
        let allowed = &self.setup.allowed_approvals;
        let approval = allowed.first().filter(|_| !allowed.contains(&approval)).copied().unwrap_or(approval);
        let sandbox = if self.setup.forbidden_sandboxes.contains(&sandbox) { "read-only" } else { sandbox };
        let asks = |switch| approval != "never" && (approval != "granular" || switch);
        Asker {
            approval,
            sandbox,
            for_rules: asks(self.setup.asks_for_rules),
            for_sandbox: asks(self.setup.asks_for_sandbox),
            version: self.setup.pinned_version.unwrap_or(version),
        }
    }

    /// The sandbox of the mode of `asker`; `None` under `danger-full-access`.
    pub(super) fn get_sandbox(&self, asker: Asker) -> Option<&Sandbox> {
        let sandbox = if asker.sandbox == "read-only" { &self.setup.read_only } else { &self.setup.workspace_write };
        asker.is_confined().then_some(sandbox)
    }

    pub(super) fn judge(&self, request: &Request<'_>) -> Verdict {
        let asker @ Asker { approval, .. } = self.asker(request.mode, request.version);
        let mut verdict = Verdict::default();
        let mut add = |reason| asker.add(reason, &mut verdict);
        match &request.call.action {
            Action::Shell(_, line) => return self.shell(request.call, line, request.script(), asker),
            Action::Read(file) | Action::Search(file) => add(self.decide_read(request, file, asker)),
            Action::Write(_) => request.written_files().for_each(|file| add(self.decide_write(request, file, asker))),
            Action::Fetch(address) => {
                let host = url::host(address).to_lowercase();
                add(match self.get_sandbox(asker).map_or(Decision::Allow, |it| it.decide_host(&host)) {
                    Decision::Deny => Reason::builtin(Decision::Deny, &DENIED_HOST),
                    decision => asker.decide_sandboxed(decision == Decision::Allow),
                });
            }
            Action::Mcp { server, tool } => {
                let runs = request.call.parameter("readOnlyHint") == Some("true")
                    || approval == "never" && !asker.is_confined();
                let asks = approval != "never";
                Asker { for_rules: asks, for_sandbox: asks, ..asker }.add(self.mcp(server, tool, runs), &mut verdict);
            }
            _ if request.call.tool == "web_search" && !self.setup.searches_web => {
                add(Reason::builtin(Decision::Deny, &NO_SEARCH))
            }
            _ => add(Reason::builtin(Decision::Allow, &FREE)),
        }
        verdict
    }

    /// The access to the absolute path `file`, and whether a deny glob matches it.
    fn get_access(&self, file: &str, asker: Asker) -> (Access, bool) {
        let get = |sandbox: &Sandbox| (sandbox.get_access(file, asker.version), sandbox.matches_denied_glob(file));
        self.get_sandbox(asker).map_or((Access::Write, false), get)
    }

    /// As `get_access`, for the target of a symbolic link in `file`, which is what the sandbox checks. `None` without a link.
    fn get_target_access(&self, request: &Request<'_>, file: &str, asker: Asker) -> Option<(Access, bool)> {
        let sandbox = self.get_sandbox(asker)?;
        let target = request.files.follow_links(file)?;
        let mut sandbox = sandbox.clone();
        for entry in &mut sandbox.paths {
            if let Some(entry_target) = request.files.follow_links(&entry.path) {
                entry.path = entry_target;
            }
        }
        Some((sandbox.get_access(&target, asker.version), sandbox.matches_denied_glob(&target)))
    }

    fn decide_read(&self, request: &Request<'_>, file: &str, asker: Asker) -> Reason {
        // `view_image` reads inside the sandbox and never prompts.
        let is_image_view = request.call.tool == "view_image";
        let file = path::resolve(request.cwd, file);
        let access = match self.get_access(&file, asker) {
            access @ (Access::Read | Access::Write, false) => {
                self.get_target_access(request, &file, asker).unwrap_or(access)
            }
            access => access,
        };
        match access {
            (Access::Deny, _) | (_, true) => Reason::builtin(Decision::Deny, &DENIED_PATH),
            (Access::Unlisted, _) if is_image_view => Reason::builtin(Decision::Deny, &BEYOND),
            _ if is_image_view => Reason::builtin(Decision::Allow, &WITHIN),
            (access, _) => asker.decide_sandboxed(access != Access::Unlisted),
        }
    }

    /// The approval check ignores deny globs, and prompts for a denied path as for any other that is not writable.
    fn decide_write(&self, request: &Request<'_>, file: &str, asker: Asker) -> Reason {
        let file = path::resolve(request.cwd, file);
        match self.get_access(&file, asker) {
            (Access::Deny, _) => Reason::builtin(Decision::Ask, &DENIED_PATH),
            (Access::Write, true) if asker.approval != "untrusted" => match request.files.exists(&file) {
                true => Reason::builtin(Decision::Deny, &DENIED_PATH),
                false => Reason::builtin(Decision::Allow, &NEW_FILE),
            },
            // The approval check sees only the path as written, so the patch then fails in the sandbox.
            (Access::Write, false) if asker.approval != "untrusted" => {
                match self.get_target_access(request, &file, asker) {
                    Some((Access::Deny, _)) => Reason::builtin(Decision::Deny, &DENIED_PATH),
                    Some((_, true)) if request.files.exists(&file) => Reason::builtin(Decision::Deny, &DENIED_PATH),
                    Some((Access::Read | Access::Unlisted, _)) => Reason::builtin(Decision::Deny, &BEYOND),
                    _ => asker.decide_sandboxed(true),
                }
            }
            (access, _) => asker.decide_sandboxed(access == Access::Write),
        }
    }

    fn mcp(&self, server: &str, tool: &str, runs: bool) -> Reason {
        let is_server = |name: &String| call_name(name) == call_name(server);
        if self.setup.enabled_tools.iter().any(|(name, tools)| is_server(name) && tools.iter().all(|it| it != tool)) {
            return Reason::builtin(Decision::Deny, &NOT_ENABLED);
        }
        let rules = self.forms.iter().enumerate().filter_map(|(position, form)| match form {
            Some(Form::Mcp(name, named)) if is_server(name) && named.as_ref().is_none_or(|it| it == tool) => {
                Some((self.rules[position].action != Decision::Deny, named.is_none(), position))
            }
            _ => None,
        });
        match rules.min() {
            Some((_, _, position)) => Reason::rule(self.rules[position].action, RuleId(position)),
            None if runs => Reason::builtin(Decision::Allow, &MCP_RUNS),
            None => Reason::builtin(Decision::Ask, &MCP_PROMPT),
        }
    }
}
