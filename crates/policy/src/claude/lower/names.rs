//! Rules about the names of tools, hosts, subagents and skills, and about parameters.

use leastwise_model::Decision;

use super::{HOSTS, PARAMETERS, SANDBOX_HOSTS, SKILLS, SUBAGENTS, TOOLS, TOOLS_INSIDE, built_in, by_rule, starting};
use crate::claude::decide::{FREE_TOOLS, REVIEWED_TOOLS};
use crate::claude::{ClaudePolicy, skills};
use crate::proof::{Clause, Level, Pattern, Predicate};

/// What the name of a tool is made of. Claude Code writes `_` for anything else in that of an MCP server.
const NAME_LETTERS: [(char, char); 5] = [('a', 'z'), ('A', 'Z'), ('0', '9'), ('_', '_'), ('-', '-')];

/// The hosts that fit a pattern.
pub(super) fn hosts(pattern: &str) -> Pattern {
    let within_label = Pattern::none_of(".").repeated();
    match pattern.strip_prefix('*') {
        Some("") => Pattern::anything(),
        Some(rest) if rest.starts_with('.') => Pattern::anything().then(Pattern::wildcard(rest, &within_label)),
        _ => Pattern::wildcard(pattern, &within_label),
    }
}

/// Whether a call of `tool` can have the field `name`. The client turns down any other, before it asks a rule.
fn has_field(tool: &str, name: &str) -> bool {
    let fields: &[&str] = match tool {
        "Bash" | "PowerShell" => &["dangerouslyDisableSandbox", "description", "run_in_background", "timeout"],
        "Read" => &["limit", "offset", "pages"],
        "Edit" => &["new_string", "old_string", "replace_all"],
        "WebFetch" => &["prompt"],
        "Skill" => &["args", "skill"],
        _ => return true,
    };
    fields.contains(&name)
}

impl ClaudePolicy {
    /// With `classifies`, for a mode in which a classifier reviews some tools that otherwise run unasked.
    pub(super) fn lower_tools(&self, classifies: bool) -> Predicate {
        let anything = Pattern::anything();
        let rules = self.tools.iter().map(|it| by_rule(Pattern::wildcard(&it.pattern, &anything), it.action, it.id));
        let as_bash = self.whole_tool("Bash", Pattern::text("Monitor")).filter(|it| it.level != Level::Allow);
        let free = FREE_TOOLS.into_iter().chain(["Agent"]);
        let free = free.filter(|tool| *tool != "LSP" && !(classifies && REVIEWED_TOOLS.contains(tool)));
        let built = [
            built_in(Pattern::class(NAME_LETTERS).at_least_once().complement(), Level::Deny),
            // Its rules are lowered with those for hosts, which can say the same.
            built_in(Pattern::text("WebFetch"), Level::Deny),
            built_in(Pattern::texts(["AskUserQuestion", "ExitPlanMode"]), Level::Ask),
            built_in(Pattern::texts(free), Level::Allow),
        ];
        Predicate::strictest(TOOLS, built.into_iter().chain(rules).chain(as_bash))
    }

    pub(super) fn lower_hosts(&self) -> Predicate {
        Predicate::strictest(HOSTS, self.whole_tool("WebFetch", Pattern::anything()).chain(self.domain_clauses()))
    }

    fn domain_clauses(&self) -> impl Iterator<Item = Clause> {
        self.domains.iter().map(|rule| by_rule(hosts(&rule.pattern), rule.action, rule.id))
    }

    pub(super) fn lower_names(&self) -> [Predicate; 6] {
        let inside = ["Edit", "NotebookEdit", "Write"].into_iter().flat_map(|tool| {
            let rules = self.tools_inside.iter().filter(move |rule| rule.pattern == tool);
            let rules = rules.map(move |rule| by_rule(Pattern::text(tool), rule.action, rule.id));
            self.whole_tool(tool, Pattern::text(tool)).chain(rules)
        });
        let agents = self.agents.iter().filter(|rule| rule.action == Decision::Deny);
        let agents = agents.map(|rule| by_rule(Pattern::text(&rule.pattern), rule.action, rule.id));
        let agents = self.whole_tool_gates("Agent").filter(|it| it.level == Level::Deny).chain(agents);
        let skills = self.skills.iter().map(|rule| {
            let (name, is_prefix) = skills::parse(&rule.pattern);
            by_rule(if is_prefix { starting(name) } else { Pattern::text(name) }, rule.action, rule.id)
        });
        // Rules for hosts open a sandbox's network, which one for all of `WebFetch` does not.
        let reached = match self.setup.sandbox {
            Some(_) => self.domain_clauses().filter(|it| it.level != Level::Ask).collect(),
            None => vec![built_in(Pattern::anything(), Level::Allow)],
        };
        [
            Predicate::strictest(TOOLS_INSIDE, inside),
            self.lower_hosts(),
            Predicate::strictest(SANDBOX_HOSTS, reached),
            Predicate::strictest(SUBAGENTS, agents),
            Predicate::strictest(SKILLS, self.whole_tool("Skill", Pattern::anything()).chain(skills)),
            self.lower_parameters(),
        ]
    }

    /// A text is a tool, a field and its value, with a line break between them.
    fn lower_parameters(&self) -> Predicate {
        let rules = self.parameters.iter().filter(|rule| has_field(&rule.tool, &rule.name)).map(|rule| {
            let value = Pattern::wildcard(&rule.value, &Pattern::anything());
            by_rule(Pattern::text(format!("{}\n{}\n", rule.tool, rule.name)).then(value), rule.action, rule.id)
        });
        let denies = self.tools.iter().filter(|rule| rule.action == Decision::Deny).map(|rule| {
            let tool = Pattern::wildcard(&rule.pattern, &Pattern::none_of("\n").repeated());
            by_rule(tool.then(starting("\n")), rule.action, rule.id)
        });
        Predicate::strictest(PARAMETERS, denies.chain(rules))
    }
}
