//! Codex's rules and decisions. Of the rules that match, the strictest wins; what none matches runs in a sandbox.

mod decide;
pub mod grammar;
mod lower;
pub mod modes;
mod read_only;
mod sandbox;
mod shell;
pub mod versions;

use std::sync::Arc;

use grammar::Form;
use leastwise_model::{AgentVersion, Mode, Reach, Rule, RuleId, Target, Verdict};
use rustc_hash::FxHashMap;
pub use sandbox::{Access, PathEntry, Sandbox};
pub use shell::{LEAVES_SANDBOX, line as command_line};

use crate::{Dead, Policy, Request, RuleFacts, statement};

/// All that Codex's settings hold besides rules.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setup {
    /// The user's home.
    pub home: String,
    /// The directory that the session starts in.
    pub start: String,
    /// The mode that it starts in.
    pub default_mode: Mode,
    /// Under the granular policy, whether a `prompt` rule asks, and does not refuse.
    pub asks_for_rules: bool,
    /// The same for leaving the sandbox.
    pub asks_for_sandbox: bool,
    /// The sandbox of the `read-only` modes.
    pub read_only: Sandbox,
    /// The sandbox of the `workspace-write` modes.
    pub workspace_write: Sandbox,
    /// The values of the selected permission profile that decide no call here, such as `network.unix_sockets`.
    pub unmodelled_profile_values: Vec<String>,
    /// The approval policies that requirements allow, if they restrict them. The first replaces any other.
    pub allowed_approvals: Vec<&'static str>,
    /// The sandbox modes that requirements forbid. `read-only` replaces them.
    pub forbidden_sandboxes: Vec<&'static str>,
    /// The release from `--agent-version`, which overrides the release of each request.
    pub pinned_version: Option<AgentVersion>,
    /// Whether the model may search the web.
    pub searches_web: bool,
    /// The only paths that count as a program, where the rules say.
    pub executables: Vec<(String, Vec<String>)>,
    /// The only tools of an MCP server that are offered, where the settings say.
    pub enabled_tools: Vec<(String, Vec<String>)>,
    /// The files whose rules Codex does not use, and why.
    pub set_aside: Vec<(Arc<str>, &'static str)>,
}

/// Codex's settings for one directory.
pub struct CodexPolicy {
    setup: Setup,
    rules: Vec<Rule>,
    /// The form of each rule that is in force.
    forms: Vec<Option<Form>>,
    by_program: FxHashMap<String, Vec<RuleId>>,
    /// The rules with `canonical_matching`, which `by_program` omits.
    caseless_rules: Vec<RuleId>,
}

impl CodexPolicy {
    /// The policy that `rules` make, highest rank first.
    pub fn new(setup: Setup, rules: Vec<Rule>) -> Self {
        let is_used = |rule: &Rule| setup.set_aside.iter().all(|(file, _)| *file != rule.file);
        let forms: Vec<_> = rules.iter().map(|rule| Form::parse(&rule.text).filter(|_| is_used(rule))).collect();
        let mut by_program: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut caseless_rules = Vec::new();
        for (position, form) in forms.iter().enumerate() {
            caseless_rules.extend(matches!(form, Some(Form::CaselessPrefix(_))).then_some(RuleId(position)));
            let Some(Form::Prefix(pattern)) = form else { continue };
            for program in pattern.first().into_iter().flatten() {
                by_program.entry(program.clone()).or_default().push(RuleId(position));
            }
        }
        Self { setup, rules, forms, by_program, caseless_rules }
    }

    /// The pattern of a rule about commands that is in force.
    fn prefix(&self, rule: RuleId) -> Option<&[Vec<String>]> {
        match &self.forms[rule.0] {
            Some(Form::Prefix(pattern) | Form::CaselessPrefix(pattern)) => Some(pattern),
            _ => None,
        }
    }
}

impl Policy for CodexPolicy {
    fn rules(&self) -> &[Rule] {
        &self.rules
    }

    fn default_mode(&self) -> Mode {
        self.setup.default_mode
    }

    fn confines_unruled(&self, mode: Mode) -> bool {
        self.asker(mode, AgentVersion::LATEST).is_confined()
    }

    fn decide(&self, request: &Request<'_>) -> Verdict {
        self.judge(request)
    }

    fn describe(&self, rule: RuleId) -> RuleFacts {
        let Some(rule) = self.rules.get(rule.0) else { return RuleFacts::default() };
        let set_aside = self.setup.set_aside.iter().find(|(file, _)| *file == rule.file);
        let mut facts = RuleFacts {
            dead: set_aside.map(|&(_, why)| Dead { why, instead: None }),
            set_aside: set_aside.is_some(),
            ..RuleFacts::default()
        };
        match Form::parse(&rule.text) {
            Some(Form::Prefix(pattern) | Form::CaselessPrefix(pattern)) => {
                // Past a list of alternatives no one text stands for the rule.
                let fixed = pattern.iter().enumerate().take_while(|(at, choices)| *at == 0 || choices.len() == 1);
                let words: Vec<_> = fixed.filter_map(|(_, choices)| choices.first()).collect();
                facts.covers = Some((Target::Command(shell::line(&words)), Reach::Below));
                if let Some(defect) = defect(&pattern) {
                    (facts.dead, facts.set_aside) = (Some(defect), false);
                }
            }
            Some(Form::Mcp(server, tool)) => {
                let reach = if tool.is_some() { Reach::Exact } else { Reach::Below };
                let name = format!("mcp__{}__{}", grammar::call_name(&server), tool.unwrap_or_default());
                facts.covers = Some((Target::Tool(name), reach));
                facts.leaves_no_call = rule.action == leastwise_model::Decision::Deny;
            }
            None => facts.dead = Some(Dead { why: "it is not a rule", instead: None }),
        }
        facts.with_text_defect(rule)
    }

    fn write_rule(&self, target: &Target, reach: Reach) -> Option<String> {
        // A pattern always admits further arguments.
        let (Target::Command(command), Reach::Below) = (target, reach) else { return None };
        // Most control characters need an escape that leastwise does not read back.
        let is_readable = |word: &String| !word.contains(|it: char| it.is_control() && !"\t\n\r".contains(it));
        let words = statement::plain_words(command).filter(|it| !it.is_empty() && it.iter().all(is_readable))?;
        Some(Form::Prefix(words.into_iter().map(|word| vec![word]).collect()).text())
    }

    fn provable(&self) -> Option<&dyn crate::proof::Provable> {
        Some(self)
    }

    fn with_rules(&self, rules: Vec<Rule>) -> Box<dyn Policy> {
        Box::new(Self::new(self.setup.clone(), rules))
    }
}

/// The two slips that people bring from other agents' rules.
fn defect(pattern: &[Vec<String>]) -> Option<Dead> {
    let meant = |words: Vec<Vec<String>>| (!words.is_empty()).then(|| Form::Prefix(words).text());
    match pattern {
        [before @ .., last] if last == &["*"] => {
            Some(Dead { why: "`*` is no wildcard in a pattern", instead: meant(before.to_vec()) })
        }
        [first, rest @ ..] if matches!(&first[..], [only] if only.contains(' ') && !only.contains(['/', '\\'])) => {
            let words = first.iter().flat_map(|it| it.split_whitespace()).map(|word| vec![word.to_owned()]);
            // A later element with a space suggests a list of whole commands, which no single pattern replaces.
            let is_command_list =
                rest.iter().flatten().any(|it| it.contains(' ') || first[0].split(' ').next() == Some(it));
            let instead = meant(words.chain(rest.iter().cloned()).collect()).filter(|_| !is_command_list);
            Some(Dead { why: "each word of a pattern needs a string of its own", instead })
        }
        _ => None,
    }
}
