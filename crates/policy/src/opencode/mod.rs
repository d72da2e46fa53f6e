//! OpenCode's rules and decisions, in versions 1 and 2. Of the rules that match, the last wins.

mod decide;
mod defaults;
mod defects;
pub mod grammar;
mod lower;
pub mod modes;
mod order;
pub mod versions;

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use grammar::{Form, List};
use leastwise_model::{AgentVersion, Decision, Layer, Mode, Reach, Rule, RuleId, Target, Verdict, path};

use crate::{Dead, Policy, Request, RuleFacts};

/// All that OpenCode's settings hold besides rules.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setup {
    /// The user's home.
    pub home: String,
    /// Where OpenCode keeps its data.
    pub data_directory: String,
    /// Where the user's own configuration is.
    pub config_directory: String,
    /// The directory that the session starts in.
    pub start: String,
    /// The top of its checkout, or `/`.
    pub worktree: String,
    /// Whether version 2 reads the settings.
    pub is_second_version: bool,
    /// The release that overrides the one in a log.
    pub pinned_version: Option<AgentVersion>,
    /// The local directories in `references`.
    pub reference_directories: Vec<String>,
    /// The directories of the skills outside the project.
    pub skill_directories: Vec<String>,
    /// Each `{env:NAME}` whose value is known, with that value.
    pub variables: Vec<(String, String)>,
    /// The agent that a session starts with.
    pub default_agent: String,
    /// Every file looked for, highest rank first.
    pub files: Vec<(Arc<str>, Layer)>,
    /// The files whose rules OpenCode does not use, and why.
    pub set_aside: Vec<(Arc<str>, &'static str)>,
}

impl Setup {
    fn sets_aside(&self, rule: &Rule) -> Option<&'static str> {
        self.set_aside.iter().find(|(file, _)| *file == rule.file).map(|(_, why)| *why)
    }

    /// Greater for a rule whose file is read later.
    fn strength(&self, rule: &Rule) -> Reverse<usize> {
        let first_of_layer = || self.files.iter().position(|(_, layer)| *layer >= rule.layer);
        let index = self.files.iter().position(|(file, _)| *file == rule.file).or_else(first_of_layer);
        Reverse(index.unwrap_or(self.files.len()))
    }

    /// The directory that rules about files are relative to.
    fn base(&self) -> &str {
        if self.is_second_version { &self.start } else { &self.worktree }
    }

    /// The absolute path `file`, relative to [`Self::base`].
    fn make_relative(&self, file: &str) -> String {
        let common =
            path::ancestors(self.base()).enumerate().find_map(|(up, above)| Some((up, path::below(above, file)?)));
        common.map_or_else(|| file.to_owned(), |(up, rest)| format!("{}{rest}", "../".repeat(up)))
    }

    /// This version's name for a permission of version 1.
    fn spelled<'a>(&self, name: &'a str) -> &'a str {
        match (self.is_second_version, name) {
            (true, "bash") => "shell",
            (true, "task") => "subagent",
            (true, "write" | "patch") => "edit",
            _ => name,
        }
    }

    /// `pattern` with its `{env:NAME}` and `{file:PATH}` replaced. An unknown value is taken at its loosest:
    /// any text in an allow rule, and none that a call has in another.
    fn substitute_variables(&self, pattern: &str, action: Decision) -> String {
        let pieces = pattern.split_inclusive('}').map(|piece| {
            let start = piece.rfind("{env:").or_else(|| piece.rfind("{file:")).filter(|_| piece.ends_with('}'));
            let (before, variable) = piece.split_at(start.unwrap_or(piece.len()));
            let known = self.variables.iter().find(|(name, _)| name == variable).map(|(_, value)| value.as_str());
            let unknown = if start.is_some() && action == Decision::Allow { "*" } else { variable };
            [before, known.unwrap_or(unknown)]
        });
        pieces.flatten().collect()
    }

    /// A rule's pattern as it is matched. Version 2 expands `~` only in the patterns of paths.
    fn expand_pattern(&self, rule: &Rule, form: Form<'_>) -> String {
        let written = form.pattern.unwrap_or("*");
        // OpenCode substitutes variables only in JSON.
        let pattern = if rule.file.ends_with(".md") {
            written.to_owned()
        } else {
            self.substitute_variables(written, rule.action)
        };
        let expands_home =
            !self.is_second_version || matches!(self.permission(form), "external_directory" | "read" | "edit");
        let in_home = ["~", "$HOME"].iter().find_map(|home| pattern.strip_prefix(home));
        match in_home.filter(|rest| expands_home && (rest.is_empty() || rest.starts_with('/'))) {
            Some(rest) => format!("{}{rest}", self.home),
            None => grammar::slashed(&pattern).into_owned(),
        }
    }

    fn permission<'a>(&self, form: Form<'a>) -> &'a str {
        let is_edit = form.list == List::Tools && matches!(form.name, "write" | "patch" | "multiedit");
        if is_edit { "edit" } else { self.spelled(form.name) }
    }
}

/// OpenCode's settings for one directory.
pub struct OpenCodePolicy {
    setup: Setup,
    rules: Vec<Rule>,
    lists: order::Lists,
    overridden: OnceLock<defects::Overridden>,
    in_force: OnceLock<defects::RulesInForce>,
}

impl OpenCodePolicy {
    /// The policy that `rules` make. Within one file, they must be in the order written.
    pub fn new(setup: Setup, rules: Vec<Rule>) -> Self {
        Self {
            lists: order::arrange(&setup, &rules),
            setup,
            rules,
            overridden: OnceLock::new(),
            in_force: OnceLock::new(),
        }
    }
}

impl Policy for OpenCodePolicy {
    fn rules(&self) -> &[Rule] {
        &self.rules
    }

    fn default_mode(&self) -> Mode {
        modes::named(&self.setup.default_agent).unwrap_or(modes::CUSTOM)
    }

    fn decide(&self, request: &Request<'_>) -> Verdict {
        self.judge(request)
    }

    fn describe(&self, id: RuleId) -> RuleFacts {
        let Some(rule) = self.rules.get(id.0) else { return RuleFacts::default() };
        let form = Form::parse(&rule.text);
        let pattern = form.pattern.unwrap_or("*");
        let fixed = pattern.split(['*', '?']).next().unwrap_or_default();
        let reach = if fixed == pattern { Reach::Exact } else { Reach::Below };
        let absolute = || path::resolve_with_home(self.setup.base(), &self.setup.home, fixed);
        let covers = match self.setup.permission(form) {
            name if pattern == "*" && name != "external_directory" => (Target::Tool(name.to_owned()), Reach::Exact),
            "bash" | "shell" => (Target::Command(fixed.trim_end().to_owned()), reach),
            "read" | "external_directory" => (Target::Read(absolute()), reach),
            "edit" => (Target::Write(absolute()), reach),
            "task" | "subagent" => (Target::Delegate(fixed.to_owned()), reach),
            "skill" => (Target::Skill(fixed.to_owned()), reach),
            name => (Target::Tool(name.to_owned()), Reach::Exact),
        };
        let set_aside = self.setup.sets_aside(rule);
        let is_unlogged = form.name == "doom_loop" || form.list == List::Policies && form.name != "tool.use";
        RuleFacts {
            dead: set_aside.map_or_else(|| self.defect(id, form), |why| Some(Dead { why, instead: None })),
            set_aside: set_aside.is_some(),
            covers: (form.list != List::Policies).then_some(covers),
            leaves_no_call: is_unlogged || rule.action == Decision::Deny && pattern == "*",
            ..RuleFacts::default()
        }
        .with_text_defect(rule)
    }

    fn write_rule(&self, target: &Target, reach: Reach) -> Option<String> {
        // A new rule comes last, so it would lift any earlier one that it overlaps.
        self.write_gate(target, reach).filter(|text| !text.contains(": */") && !self.overlaps_a_gate(Form::parse(text)))
    }

    fn write_gate(&self, target: &Target, reach: Reach) -> Option<String> {
        if let Target::Read(file) | Target::Write(file) = target
            && !self.setup.is_second_version
            && (self.resource(file).starts_with("../")
                // A session outside any checkout sees the home from above, as no other does.
                || path::below(&self.setup.home, file).is_some()
                    && !self.resource(&self.setup.home).starts_with("../"))
        {
            // Version 1 sees a path from the checkout, so only its end is the same from every project.
            let end = path::below(&self.setup.home, file).filter(|it| !it.is_empty() && !it.contains(['*', '?']))?;
            let name = if matches!(target, Target::Read(_)) { "read" } else { "edit" };
            return Some(format!("{name}: */{end}{}", if reach == Reach::Below { "/*" } else { "" }));
        }
        let (name, exact, more) = match target {
            Target::Command(command) => ("bash", command.clone(), " *"),
            Target::Read(file) => ("read", self.resource(file), "/*"),
            Target::Write(file) => ("edit", self.resource(file), "/*"),
            Target::Delegate(kind) => ("task", kind.clone(), ""),
            Target::Skill(name) => ("skill", name.clone(), ""),
            Target::Tool(tool) if reach == Reach::Exact && !tool.contains([' ', '*', '?']) => {
                return Some(tool.clone());
            }
            _ => return None,
        };
        let pattern = if reach == Reach::Below { format!("{exact}{more}") } else { exact.clone() };
        let form = Form { list: List::Permissions, name: self.setup.spelled(name), pattern: Some(&pattern) };
        (!exact.is_empty() && !exact.contains(['*', '?']) && !exact.contains("{env:") && !exact.contains("{file:"))
            .then(|| form.text())
    }

    fn provable(&self) -> Option<&dyn crate::proof::Provable> {
        Some(self)
    }

    fn with_rules(&self, rules: Vec<Rule>) -> Box<dyn Policy> {
        Box::new(Self::new(self.setup.clone(), rules))
    }
}
