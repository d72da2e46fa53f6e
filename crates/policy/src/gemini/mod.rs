//! Gemini CLI's rules and decisions. Of the rules that match, the one of the highest priority wins.

mod anchors;
mod edit_checker;
mod entry;
pub mod grammar;
mod heuristics;
mod lower;
pub mod modes;
mod registry;
mod shell;
pub mod versions;

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

pub use entry::main_field;
use entry::{Entry, Pattern, Subject};
use grammar::SHELL;
use leastwise_model::{
    Action, AgentVersion, Builtin, Cause, Decision, Mode, Reach, Reason, Rule, RuleId, Target, Verdict, path,
};
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::{Dead, Policy, Request, RuleFacts};

/// The priority of the rules that "always allow" saves.
pub const SAVED_PRIORITY: u32 = 950;

static BUILD_FILE: Builtin = Builtin::new("build-file", "an edit of a build file always needs approval");

const BUILD_FILES: &str = "BUILD WORKSPACE .bazelrc .blazerc Makefile makefile GNUmakefile CMakeLists.txt package.json \
    package-lock.json pnpm-lock.yaml yarn.lock bun.lockb setup.py setup.cfg pyproject.toml go.mod go.sum Cargo.toml \
    Cargo.lock pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts";

/// All that Gemini CLI's settings hold besides rules.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setup {
    /// The pinned release, or [`AgentVersion::LATEST`]. The logs name none.
    pub version: AgentVersion,
    /// The user's home.
    pub home: String,
    /// The directory that the session starts in.
    pub start: String,
    /// The other directories of the workspace, from `context.includeDirectories`.
    pub included_directories: Vec<String>,
    /// The mode that it starts in.
    pub default_mode: Mode,
    /// Whether the folder is trusted.
    pub trusted: bool,
    /// Whether `security.disableAlwaysAllow` is on.
    pub ignores_saved_rules: bool,
    /// Whether `tools.core` is set, if only to an empty list.
    pub has_core_list: bool,
    /// The names in `mcpServers`.
    pub server_names: Vec<String>,
    /// The policy files of extensions, which rank below the user's and can only restrict.
    pub extension_files: Vec<Arc<str>>,
    /// The rules that Gemini CLI does not use: their file, how their text starts, and why.
    pub set_aside: Vec<(Arc<str>, String, &'static str)>,
}

impl Setup {
    fn sets_aside(&self, rule: &Rule) -> Option<&'static str> {
        self.set_aside.iter().find(|(file, start, _)| *file == rule.file && rule.text.starts_with(start)).map(|it| it.2)
    }

    fn entry(&self, rule: &Rule) -> Result<Entry, &'static str> {
        let mut entry = grammar::parse(&rule.text, rule.action, rule.layer)?;
        if self.ignores_saved_rules && entry.rank % 1000 == SAVED_PRIORITY {
            return Err("`security.disableAlwaysAllow` switches off every rule of priority 950");
        }
        if rule.text.starts_with(grammar::HEADLESS_SERVERS) {
            entry.tools = self.server_names.iter().map(|name| format!("mcp_{name}_*")).collect();
        }
        if self.extension_files.contains(&rule.file) {
            if rule.action == Decision::Allow || entry.modes.iter().any(|mode| mode == "yolo") {
                return Err("an extension's rule may neither allow nor name yolo mode");
            }
            entry.rank = 2000 + entry.rank % 1000;
        }
        Ok(entry)
    }

    fn prompts_for_git(&self) -> bool {
        !self.trusted && self.version >= versions::UNTRUSTED_GIT_PROMPTS
    }

    fn prompts_for_build_files(&self) -> bool {
        self.version >= versions::BUILD_FILE_PROMPTS
    }
}

/// Gemini CLI's settings for one directory.
pub struct GeminiPolicy {
    setup: Setup,
    rules: Vec<Rule>,
    /// Highest rank first.
    entries: Vec<Entry>,
    contradicted: OnceLock<Vec<bool>>,
}

impl GeminiPolicy {
    /// The policy that `rules` make. Of equal rank, the earlier wins.
    pub fn new(setup: Setup, rules: Vec<Rule>) -> Self {
        let (mut entries, mut core_list, mut narrows_shell) = (Vec::new(), Vec::new(), false);
        for (position, rule) in rules.iter().enumerate().filter(|(_, rule)| setup.sets_aside(rule).is_none()) {
            let Ok(entry) = setup.entry(rule) else { continue };
            narrows_shell |= rule.text.starts_with("tools.allowed") && entry.has_pattern();
            if rule.text.starts_with("tools.core") {
                core_list
                    .extend(grammar::fields(&rule.text).iter().filter_map(|(_, it)| Some(it.as_str()?.to_owned())));
            }
            entries.push(Entry { cause: Cause::Rule(RuleId(position)), ..entry });
        }
        let unlisted = |rank, tools: &[&str], modes: &[&str]| {
            Entry::new(Decision::Deny, rank, tools).builtin(&entry::UNLISTED, modes)
        };
        if setup.version >= versions::LISTS_DENY_UNLISTED {
            entries.extend(narrows_shell.then(|| unlisted(4290, &[SHELL], &[])));
            entries.extend(setup.has_core_list.then(|| unlisted(4240, &["*"], &["default", "autoEdit", "yolo"])));
        }
        if setup.has_core_list {
            entries.push(unlisted(registry::UNREGISTERED_RANK, &registry::list_unregistered_tools(&core_list), &[]));
        }
        entries.extend(entry::built_in());
        entries.iter_mut().for_each(|entry| entry.substitutes |= setup.version < versions::SUBSTITUTION_PROMPTS);
        entries.sort_by_key(|entry| Reverse(entry.rank));
        Self { setup, rules, entries, contradicted: OnceLock::new() }
    }

    /// Whether an earlier rule in force has the same text and layer, and another decision.
    fn is_contradicted(&self, id: RuleId) -> bool {
        let all = || {
            let mut seen = FxHashSet::default();
            let each = self.rules.iter().map(|rule| {
                let key = |action| (&rule.text, rule.layer, action);
                let has_twin = Decision::ALL.into_iter().any(|it| it != rule.action && seen.contains(&key(it)));
                seen.extend(self.setup.sets_aside(rule).is_none().then(|| key(rule.action)));
                has_twin
            });
            each.collect()
        };
        self.contradicted.get_or_init(all)[id.0]
    }

    fn winner(&self, subject: &Subject<'_>, mode: (&str, bool)) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.matches(subject) && entry.holds_in(mode))
    }

    fn write(
        &self,
        target: &Target,
        reach: Reach,
        rest: impl IntoIterator<Item = (&'static str, Value)>,
    ) -> Option<String> {
        let escaped = |text: &str| regex::escape(Value::from(text).to_string().strip_suffix('"').unwrap_or_default());
        let argument = |key: &str, value: String| format!(r#"\x00"{key}":{value}"\x00"#).into();
        let file = |absolute: &str| {
            let spellings = [Some(absolute), path::below(&self.setup.start, absolute).filter(|it| !it.is_empty())];
            let spellings: Vec<_> = spellings.into_iter().flatten().map(escaped).collect();
            // Below a directory the pattern would also admit `..`.
            (reach == Reach::Exact).then(|| argument("file_path", format!("(?:{})", spellings.join("|"))))
        };
        let mut fields: Vec<(&str, Value)> = match (target, reach) {
            (Target::Command(command), Reach::Below) => vec![("commandPrefix", command.as_str().into())],
            (Target::Command(command), Reach::Exact) => {
                vec![("commandRegex", format!(r#"{}"\x00"#, &escaped(command)[1..]).into())]
            }
            (Target::Read(path), _) => vec![("toolName", "read_file".into()), ("argsPattern", file(path)?)],
            (Target::Write(path), _) => {
                vec![("toolName", ["write_file", "replace"].into()), ("argsPattern", file(path)?)]
            }
            (Target::Skill(name), _) => {
                vec![("toolName", "activate_skill".into()), ("argsPattern", argument("name", escaped(name)))]
            }
            (Target::Tool(name) | Target::Delegate(name), Reach::Exact) => vec![("toolName", name.as_str().into())],
            _ => return None,
        };
        fields.extend(rest);
        Some(grammar::write(fields.iter().map(|(key, value)| (*key, value))))
    }

    fn other_tool(&self, request: &Request<'_>, mode: (&str, bool)) -> Vec<Reason> {
        let call = request.call;
        let Some(entry) = self.winner(&Subject::new(call, None), mode) else { return Vec::new() };
        let lacks = match &call.action {
            Action::Write(file) => Target::Write(path::resolve(request.cwd, file)),
            Action::Skill(name) => Target::Skill(name.clone()),
            _ => Target::Tool(call.tool.clone()),
        };
        let is_unruled = entry.cause == Cause::Builtin(&entry::NO_RULE);
        let mut reasons = vec![Reason { lacks: is_unruled.then_some(lacks), ..entry.reason() }];
        if entry.decision == Decision::Allow
            && self.setup.prompts_for_build_files()
            && matches!(&call.action, Action::Write(file) if is_build_file(file))
        {
            reasons.push(Reason::builtin(Decision::Ask, &BUILD_FILE));
        }
        if let Action::Read(file) | Action::Write(file) = &call.action {
            let file = path::resolve_with_home(request.cwd, &self.setup.home, file);
            if mode.0 == edit_checker::CHECKED_MODE && matches!(call.action, Action::Write(_)) {
                reasons.extend(self.setup.check_edit(&file, request.files));
            } else if path::below(&self.setup.start, &file).is_none() {
                reasons.push(Reason::builtin(Decision::Allow, &crate::TOOL_REFUSES));
            }
        }
        reasons
    }
}

fn is_build_file(file: &str) -> bool {
    let name = path::name(file.trim());
    BUILD_FILES.split(' ').any(|known| known == name)
        || matches!(name.split('.').next(), Some("Dockerfile" | "Containerfile"))
        || name
            .rsplit_once('.')
            .is_some_and(|(_, end)| ["bzl", "bazel", "bzlmod", "mk", "cmake"].contains(&&*end.to_lowercase()))
}

impl Policy for GeminiPolicy {
    fn rules(&self) -> &[Rule] {
        &self.rules
    }

    fn default_mode(&self) -> Mode {
        self.setup.default_mode
    }

    fn decide(&self, request: &Request<'_>) -> Verdict {
        let mode = modes::parts(request.mode);
        let reasons = match &request.call.action {
            Action::Shell(_, line) => shell::reasons(self, request, line),
            _ => self.other_tool(request, mode),
        };
        let mut verdict = Verdict::default();
        reasons.into_iter().for_each(|reason| verdict.add(reason));
        if verdict.decision == Decision::Ask && !mode.1 {
            verdict.add(entry::headless());
        }
        verdict
    }

    fn describe(&self, id: RuleId) -> RuleFacts {
        let Some(rule) = self.rules.get(id.0) else { return RuleFacts::default() };
        let dead = |why| Some(Dead { why, instead: None });
        let entry = match self.setup.entry(rule) {
            Ok(entry) => entry,
            Err(why) => return RuleFacts { dead: dead(why), ..RuleFacts::default() },
        };
        let set_aside = self.setup.sets_aside(rule);
        let tool = entry.tools.first().map_or("", String::as_str);
        let defect = match () {
            () if tool.contains('(') => Some("only `tools.allowed` and `tools.core` take a command in brackets"),
            () if tool.contains('*') && tool != "*" && !(tool.starts_with("mcp_") && tool.ends_with("_*")) => {
                Some("a `*` in a tool's name works only alone, or as `mcp_*` or `mcp_SERVER_*`")
            }
            () if self.is_contradicted(id) => Some("an earlier rule of the same priority says otherwise"),
            () => None,
        };
        let covers = match &entry.pattern {
            Pattern::Prefix(prefix) => Some((Target::Command(prefix.clone()), Reach::Below)),
            Pattern::Any if tool.starts_with("mcp_") && tool.ends_with('*') => {
                Some((Target::Tool(tool.into()), Reach::Below))
            }
            Pattern::Any => Some((Target::Tool(tool.into()), Reach::Exact)),
            _ => None,
        };
        // The logs record no mode, so a rule for any but the starting one is never seen at work.
        let is_unseen = !entry.holds_in(modes::parts(self.setup.default_mode));
        RuleFacts {
            dead: defect.or(set_aside).and_then(dead),
            set_aside: defect.is_none() && set_aside.is_some(),
            covers,
            leaves_no_call: is_unseen || rule.action == Decision::Deny && !entry.has_pattern(),
            ..RuleFacts::default()
        }
        .with_text_defect(rule)
    }

    fn write_rule(&self, target: &Target, reach: Reach) -> Option<String> {
        // At the lowest priority it lifts no rule of the user's, and in these modes it changes nothing but prompts.
        self.write(target, reach, [("modes", ["default", "autoEdit"].into()), ("priority", 0.into())])
    }

    fn write_gate(&self, target: &Target, reach: Reach) -> Option<String> {
        self.write(target, reach, [("priority", 999.into())])
    }

    fn provable(&self) -> Option<&dyn crate::proof::Provable> {
        Some(self)
    }

    fn with_rules(&self, rules: Vec<Rule>) -> Box<dyn Policy> {
        Box::new(Self::new(self.setup.clone(), rules))
    }
}
