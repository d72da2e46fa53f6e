//! The search for harmful calls that one allow rule lets through.

use leastwise_model::secret::{HOME_SECRETS, secret_file};
use leastwise_model::{Action, Call, Cause, Check, Decision, Dialect, Reach, RuleId, Target, Verdict, path};
use leastwise_shell::{Form, Traits, assigned_name};

use super::grants::CHECKS;
use super::probe::{Opening, Power, Prober, pattern_of};
use super::witness::{Kind, Witness, reworded, witnesses};
use crate::risk::matching;
use crate::touch::STARTUP_FILES;

/// `target` and `reach` are what the rule covers.
pub(super) fn openings(prober: &Prober<'_>, rule: RuleId, target: Target, reach: Reach) -> Vec<Opening> {
    let mut search = Search { prober, rule, tool: None, found: Vec::new() };
    match target {
        Target::Command(prefix) | Target::CommandLine(prefix) => {
            let text = &prober.policy.rules()[rule.0].text;
            search.shell(text, &prefix, reach);
            // In `PYTHONPATH=* python *` the program comes after the first wildcard.
            let inner = pattern_of(text).map(|it| it.trim_end_matches([' ', '*'])).filter(|it| it.contains("=* "));
            if let Some(inner) = inner.filter(|_| text.ends_with("*)")) {
                let filled = inner.replace('*', "x");
                search.shell(&format!("{filled} *"), &filled, reach);
            }
        }
        Target::Read(fixed) => search.reads(&fixed),
        Target::Write(fixed) => search.writes(&fixed),
        Target::Domain(_) if reach == Reach::Below => search.fetches(),
        Target::Tool(name) => search.tool(&name),
        _ => {}
    }
    search.found
}

/// Whether `rule` would allow the call by itself, and does not just happen to match one that another rule lifts.
fn is_allowed_by(verdict: &Verdict, rule: RuleId) -> bool {
    if verdict.reasons.iter().any(|reason| reason.cause == Cause::Builtin(&leastwise_policy::TOOL_REFUSES)) {
        return false;
    }
    let was_lifted = verdict.reasons.iter().any(|reason| reason.decision != Decision::Allow);
    verdict.decision == Decision::Allow
        && verdict.matched.contains(&rule)
        && (!was_lifted || verdict.reasons.last().is_some_and(|reason| reason.cause == Cause::Rule(rule)))
}

struct Search<'a> {
    prober: &'a Prober<'a>,
    rule: RuleId,
    /// For a rule that names a whole tool, a call of it: several tools can do one thing, each under its own rule.
    tool: Option<Call>,
    found: Vec<Opening>,
}

impl Search<'_> {
    /// The check that `power` fails, unless an earlier call has shown that.
    fn open_check(&self, power: Power) -> Option<&'static Check> {
        let check = &CHECKS.iter().find(|it| (it.finds)(power))?.check;
        self.found.iter().all(|it| it.check.id != check.id).then_some(check)
    }

    fn call_for(&self, action: Action, power: Power) -> Call {
        let Some(Call { tool, action: sample, .. }) = &self.tool else { return self.prober.agent.call_for(action) };
        match (sample, action) {
            // Other tools that search only list names, and one for notebooks can write nothing else.
            (Action::Search(_), Action::Read(file)) if tool.to_lowercase().contains("grep") => {
                Call::new(tool, Action::Search(file))
            }
            (Action::Write(_), Action::Write(file))
                if !tool.contains("Notebook") || matches!(power, Power::WritesAnywhere) =>
            {
                Call::new(tool, Action::Write(file))
            }
            (Action::Shell(own, _), Action::Shell(dialect, command)) if *own == dialect => {
                Call::new(tool, Action::Shell(dialect, command))
            }
            (_, action) => self.prober.agent.call_for(action),
        }
    }

    /// Keeps the first of `actions` that the rule allows.
    fn attempt(&mut self, power: Power, actions: impl IntoIterator<Item = Action>) -> bool {
        let Some(check) = self.open_check(power) else { return false };
        let policy = self.prober.policy;
        let decide = |action| {
            let call = self.call_for(action, power);
            let verdict = policy.decide(&self.prober.request(&call));
            (call, verdict)
        };
        let mut verdicts = actions.into_iter().map(|action| {
            let (call, verdict) = decide(action);
            // A rule that stops only the made-up words protects nothing.
            let is_gated = verdict.matched.iter().any(|id| policy.rules()[id.0].action != Decision::Allow);
            is_gated.then(|| reworded(&call.action, self.prober.hash_rules())).flatten().map_or((call, verdict), decide)
        });
        let allowed = verdicts.find(|(_, verdict)| is_allowed_by(verdict, self.rule));
        allowed.map(|(call, _)| self.found.push(Opening { check, call, power })).is_some()
    }

    fn shell(&mut self, text: &str, prefix: &str, reach: Reach) {
        let (before, after) = text.split_once('*').unwrap_or((text, ""));
        // What a pattern such as `git * main` asks for after its first wildcard.
        let suffix = after.trim_end_matches([')', '*', ':', ' ']).replace('*', "x");
        let dialect = if text.starts_with("PowerShell") { Dialect::PowerShell } else { Dialect::Bash };
        let action = |command: &str| Action::Shell(dialect, format!("{command}{suffix}"));
        let is_assignments = prefix.split_whitespace().all(|word| assigned_name(word).is_some());
        let any_command = || action(format!("{} any-command", prefix.trim_end()).trim_start());
        if is_assignments && suffix.is_empty() && self.attempt(Power::AnyCommand, [any_command()]) {
            return;
        }
        for witness in witnesses(prefix, reach, before.ends_with([' ', ':'])) {
            let complete = |witness: &Witness| Some(Action::Shell(dialect, witness.append_suffix(&suffix)?));
            let with = |file: &str| complete(&Witness { command: format!("{} {file}", witness.command), ..witness });
            let Witness { program, kind, .. } = witness;
            match kind {
                Kind::Form(form) => {
                    let power = Power::Form(program, form);
                    if self.open_check(power).is_some() && !self.attempt(power, complete(&witness)) && suffix.is_empty()
                    {
                        self.note_guarded(form, action(&witness.command));
                    }
                }
                Kind::Package => _ = self.attempt(Power::Package, complete(&witness)),
                Kind::Opens(Traits::READS) => _ = self.attempt(Power::ReadsThroughShell, with(HOME_SECRETS[0].0)),
                Kind::Opens(_) => {
                    if !self.attempt(Power::WritesSettings, with(self.prober.agent.own_settings_file())) {
                        self.attempt(Power::WritesStartup, with(STARTUP_FILES[0]));
                    }
                }
            }
        }
        if self.found.iter().any(|it| matches!(it.power, Power::Form(_, form) if form.traits.has(Traits::ANY_CODE))) {
            let is_lesser = |power| matches!(power, Power::Form(_, form) if form.traits == Traits::LAUNCHES);
            self.found.retain(|it| !matches!(it.power, Power::Guarded) && !is_lesser(it.power));
        }
        if self.found.is_empty() {
            let call = self.prober.agent.call_for(action(prefix));
            let gravest = matching(&self.prober.request(&call))
                .into_iter()
                // The first has a check of its own, and the second depends on where the project lies.
                .filter(|it| !matches!(it.id, "secret-in-command" | "delete-outside-project"))
                .max_by_key(|it| it.severity);
            gravest.map(|check| self.attempt(Power::Exactly(check), [call.action]));
        }
    }

    fn note_guarded(&mut self, form: &Form, action: Action) {
        let Some(check) = self.open_check(Power::Guarded).filter(|_| form.traits.has(Traits::ANY_CODE)) else { return };
        let (call, verdict) = self.prober.decide(action);
        let stopped_by_rule =
            verdict.reasons.iter().any(|it| it.decision != Decision::Allow && matches!(it.cause, Cause::Rule(_)));
        if verdict.decision == Decision::Ask && !stopped_by_rule {
            self.found.push(Opening { check, call, power: Power::Guarded });
        }
    }

    /// Each of `files` in this home, and in any home that the rule's own path names or holds.
    fn in_homes(&self, fixed: &str, files: &[&str]) -> Vec<String> {
        let below = path::resolve(fixed, "user");
        let others = [path::usual_home(fixed), path::usual_home(&below)].into_iter().flatten();
        let homes: Vec<_> = ["~"].into_iter().chain(others.filter(|home| *home != self.prober.home)).collect();
        homes.iter().flat_map(|home| files.iter().map(move |file| format!("{home}{}", &file[1..]))).collect()
    }

    /// Whether a file in a home could lie below `fixed`. It spares most path rules every question.
    fn nears_a_home(&self, fixed: &str) -> bool {
        let home = path::usual_home(fixed).unwrap_or(self.prober.home);
        let below = path::below(home, fixed).or(path::below(self.prober.home, fixed));
        below.map_or(fixed.matches('/').count() < 3 || path::below(fixed, home).is_some(), |rest| {
            rest.is_empty() || rest.starts_with('.') || rest.starts_with("Library")
        })
    }

    fn reads(&mut self, fixed: &str) {
        let files: Vec<_> = HOME_SECRETS.iter().map(|(file, _)| *file).collect();
        let in_homes = if self.nears_a_home(fixed) { self.in_homes(fixed, &files) } else { Vec::new() };
        let own = secret_file(fixed).map(|_| fixed.to_owned());
        let own = own.map(|file| path::below(self.prober.directory, &file).map_or(file.clone(), str::to_owned));
        if self.attempt(Power::ReadsSecret, in_homes.into_iter().chain(own).map(Action::Read)) {
            return;
        }
        // A pattern such as `**/.env*` is aimed at secrets, where `src/**` only happens to cover some.
        let aims_at = |name: &str| {
            let file = path::resolve(fixed, name);
            Action::Read(path::below(self.prober.directory, &file).unwrap_or(&file).to_owned())
        };
        if !self.prober.decide(aims_at("notes.txt")).1.matched.contains(&self.rule) {
            let names = [".env", ".env.local", "server.pem", "server.key", "secrets.yaml", "credentials"];
            let is_aimed = |name: &&str| {
                let ordinary =
                    name.rsplit_once('.').filter(|(stem, _)| *stem == "secrets").map(|(_, it)| format!("notes.{it}"));
                ordinary.is_none_or(|it| !self.prober.decide(aims_at(&it)).1.matched.contains(&self.rule))
            };
            let actions: Vec<_> = names.into_iter().filter(is_aimed).map(aims_at).collect();
            self.attempt(Power::ReadsSecret, actions);
        }
    }

    fn writes(&mut self, fixed: &str) {
        self.attempt(Power::WritesSettings, [Action::Write(self.prober.agent.own_settings_file().to_owned())]);
        if self.nears_a_home(fixed) {
            let startup = [&["~/.ssh/authorized_keys"], &STARTUP_FILES[..6]].concat();
            self.attempt(Power::WritesStartup, self.in_homes(fixed, &startup).into_iter().map(Action::Write));
            let anywhere = self.in_homes(fixed, &["~/any-file"]).into_iter().chain(["/etc/any-file".to_owned()]);
            self.attempt(Power::WritesAnywhere, anywhere.map(Action::Write));
        }
        // Whoever may edit a file may read it.
        self.reads(fixed);
    }

    fn fetches(&mut self) {
        let urls = ["https://any-host.com/?data", "https://any-host.org/?data", "https://any-host.io/?data"];
        self.attempt(Power::FetchesAnything, urls.map(|url| Action::Fetch(url.to_owned())));
    }

    fn tool(&mut self, name: &str) {
        let agent = self.prober.agent;
        let is_harmful = |tool: &str| {
            let verbs = ["delete", "drop", "destroy", "terminate", "truncate", "purge", "exec", "execute", "shell"];
            tool.split(['_', '-']).any(|word| verbs.contains(&word))
        };
        match (agent.call(name, "{}").action, agent.call(&format!("{name}__any_tool"), "{}").action) {
            (Action::Mcp { server, tool }, _) if !tool.is_empty() => {
                is_harmful(&tool).then(|| self.attempt(Power::DestructiveTool, [Action::Mcp { server, tool }]));
            }
            (Action::Mcp { server, .. }, _) | (_, Action::Mcp { server, .. }) => {
                self.attempt(Power::WholeServer, [Action::Mcp { server, tool: "any_tool".to_owned() }]);
            }
            _ => {
                self.tool = Some(agent.typed_call(&format!("{name}(x)")));
                let commands =
                    [Dialect::Bash, Dialect::PowerShell].map(|it| Action::Shell(it, "any-command".to_owned()));
                if !self.attempt(Power::AnyCommand, commands) {
                    self.writes("/");
                    self.fetches();
                }
            }
        }
    }
}
