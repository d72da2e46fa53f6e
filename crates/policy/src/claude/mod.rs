//! Claude Code's rules and decisions.

mod absolute_paths;
mod bash;
mod decide;
mod facts;
mod files;
pub mod grammar;
#[cfg(test)]
mod laws;
mod lower;
pub mod modes;
mod path_pattern;
mod path_rules;
mod powershell;
mod protected;
mod rule_index;
mod sandbox;
mod setup;
mod skills;
pub mod versions;
mod web;

use std::sync::OnceLock;

pub use bash::CommandPattern;
use grammar::Form;
use leastwise_model::{Decision, Dialect, Mode, Reach, Rule, RuleId, Target, Verdict};
pub use lower::subject;
use path_pattern::PathPattern;
use path_rules::{PathRule, PathRules};
use powershell::PowerShellRule;
use rule_index::RuleIndex;
pub use setup::{Sandbox, Setup};

use crate::{Policy, Request, RuleFacts};

/// Claude Code's settings for one directory, lowered to the questions that a decision asks of them.
pub struct ClaudePolicy {
    setup: Setup,
    rules: Vec<Rule>,
    tools: Vec<NameRule>,
    /// `tools` by MCP server.
    tool_index: RuleIndex,
    tools_inside: Vec<NameRule>,
    parameters: Vec<ParameterRule>,
    commands: bash::CommandRules,
    powershell: Vec<PowerShellRule>,
    reads: PathRules,
    edits: PathRules,
    domains: Vec<NameRule>,
    agents: Vec<NameRule>,
    skills: Vec<NameRule>,
    /// The allow rules that auto mode suspends, and this policy without them.
    suspended: Vec<RuleId>,
    in_auto: OnceLock<Box<Self>>,
}

/// A live rule about the name of a tool, host, subagent or skill.
struct NameRule {
    id: RuleId,
    action: Decision,
    pattern: String,
}

/// A live deny or ask rule about a field of a tool's input.
struct ParameterRule {
    id: RuleId,
    action: Decision,
    tool: String,
    name: String,
    value: String,
}

impl ClaudePolicy {
    /// The policy that `rules` make. Within one list of one file, they must be in the order written.
    pub fn new(setup: Setup, rules: Vec<Rule>) -> Self {
        Self::without(setup, rules, &[])
    }

    /// All that the policy holds besides its rules.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    fn without(setup: Setup, rules: Vec<Rule>, left_out: &[RuleId]) -> Self {
        let (mut tools, mut domains, mut agents, mut skills) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut reads, mut edits) = (Vec::new(), Vec::new());
        let (mut commands, mut powershell) = (Vec::new(), Vec::new());
        let (mut parameters, mut suspended, mut tools_inside) = (Vec::new(), Vec::new(), Vec::new());
        for (position, rule) in rules.iter().enumerate() {
            let (id, action) = (RuleId(position), rule.action);
            let Ok(form) = grammar::parse(&rule.text, action) else { continue };
            if setup.ignores(rule).is_some() || left_out.binary_search(&id).is_ok() {
                continue;
            }
            if action == Decision::Allow {
                suspended.extend(facts::dropped_in_auto(&setup, &form).then_some(id));
            } else if let Some((tool, name, value)) = grammar::as_parameter(&rule.text) {
                parameters.push(ParameterRule {
                    id,
                    action,
                    tool: tool.into(),
                    name: name.into(),
                    value: value.into(),
                });
            }
            let named = |pattern: String| NameRule { id, action, pattern };
            let path_rules = |text: &str| {
                let patterns = PathPattern::all_of(text, rule, &setup);
                patterns.map(|pattern| PathRule { id, action, layer: rule.layer, pattern })
            };
            match form {
                Form::Tool(name) => tools.push(named(name.into())),
                Form::ToolInside(name) => tools_inside.push(named(name.into())),
                Form::Command(Dialect::Bash, pattern) => commands.push((id, action, pattern)),
                Form::Command(Dialect::PowerShell, pattern) => {
                    powershell.push(PowerShellRule::new(id, action, &pattern))
                }
                Form::Read(text) => reads.extend(path_rules(&text)),
                Form::Edit(text) => edits.extend(path_rules(&text)),
                Form::Domain(host)
                    if let Some(parent) = host.strip_prefix('.')
                        && action != Decision::Allow
                        && setup.settings_version() >= versions::LEADING_DOT_GATES_DOMAIN =>
                {
                    domains.extend([parent, &format!("*{host}")].map(|pattern| named(web::normalized(pattern))));
                }
                Form::Domain(host) => domains.push(named(web::normalized(host))),
                Form::Agent(kind) => agents.push(named(kind.into())),
                Form::Skill(name) => skills.push(named(name.into())),
                Form::Parameter { .. } | Form::Cd => {}
            }
        }
        let by_file = commands.chunk_by(|a, b| rules[a.0.0].file == rules[b.0.0].file);
        let commands = bash::CommandRules::new(&setup.home, by_file);
        let in_auto = OnceLock::new();
        Self {
            setup,
            rules,
            tool_index: RuleIndex::new(tools.iter().map(|rule| grammar::get_mcp_server(&rule.pattern))),
            tools,
            tools_inside,
            parameters,
            commands,
            powershell,
            reads: PathRules::new(reads),
            edits: PathRules::new(edits),
            domains,
            agents,
            skills,
            suspended,
            in_auto,
        }
    }
}

impl Policy for ClaudePolicy {
    fn rules(&self) -> &[Rule] {
        &self.rules
    }

    fn default_mode(&self) -> Mode {
        self.setup.default_mode
    }

    fn with_implicit_mode(&self) -> Option<Box<dyn Policy>> {
        let is_supported = self.setup.settings_version() >= versions::STARTS_IN_AUTO_MODE;
        if !is_supported || !self.setup.is_mode_implicit || self.setup.forbids(modes::AUTO) {
            return None;
        }
        let setup = Setup { default_mode: modes::AUTO, is_mode_implicit: false, ..self.setup.clone() };
        Some(Box::new(Self::new(setup, self.rules.clone())))
    }

    fn decide(&self, request: &Request<'_>) -> Verdict {
        if self.setup.forbids(request.mode) {
            return self.decide(&request.in_mode(modes::DEFAULT));
        }
        let verdict = self.judge(request);
        if !self.holds_back(request) || !verdict.matched.iter().any(|rule| self.suspended.contains(rule)) {
            return verdict;
        }
        let in_auto = self
            .in_auto
            .get_or_init(|| Box::new(Self::without(self.setup.clone(), self.rules.clone(), &self.suspended)));
        Verdict { matched: verdict.matched, ..in_auto.judge(request) }
    }

    fn describe(&self, rule: RuleId) -> RuleFacts {
        self.rules.get(rule.0).map(|rule| facts::describe(&self.setup, rule)).unwrap_or_default()
    }

    fn write_rule(&self, target: &Target, reach: Reach) -> Option<String> {
        facts::write_rule(&self.setup, target, reach)
    }

    fn with_rules(&self, rules: Vec<Rule>) -> Box<dyn Policy> {
        Box::new(Self::new(self.setup.clone(), rules))
    }

    fn provable(&self) -> Option<&dyn crate::proof::Provable> {
        Some(self)
    }
}
