//! Command rules as patterns over the text of one simple command.

use std::sync::LazyLock;

use leastwise_model::{Call, Decision, RuleId, Target};

use super::{BEHIND_XARGS, COMMANDS, POWERSHELL, SANDBOXED_LINES, by_rule, calls};
use crate::claude::bash::{CommandRule, Role, has_checked_arguments, is_granted_behind_xargs, is_never_approved};
use crate::claude::decide::has_cause;
use crate::claude::{ClaudePolicy, CommandPattern, modes};
use crate::proof::kit::meet;
use crate::proof::{self, Clause, Level, Pattern, Predicate};
use crate::{NoFiles, Request};

pub(super) static BLANKS: LazyLock<Pattern> = LazyLock::new(|| Pattern::one_of(" \t").at_least_once());

/// Nothing, or further arguments.
pub(super) static ARGUMENTS: LazyLock<Pattern> =
    LazyLock::new(|| Pattern::one_of(" \t").then(Pattern::anything()).optional());

/// Texts with an operator before any quoting, which no simple command has.
static COMPOUND: LazyLock<Pattern> = LazyLock::new(|| {
    let (program, plain) = (Pattern::none_of(" \t=[<>'\"\\$`"), Pattern::none_of("<>'\"\\$`#").repeated());
    Pattern::sequence([
        program.at_least_once(),
        Pattern::one_of(" \t"),
        plain,
        Pattern::one_of(";&|"),
        Pattern::anything(),
    ])
});

/// The commands that `pattern` matches. `text:*` and `text *` come out equal.
pub(super) fn texts(pattern: &CommandPattern) -> Pattern {
    let spaced =
        |text: &str| Pattern::sequence(text.split(' ').flat_map(|it| [BLANKS.clone(), Pattern::text(it)]).skip(1));
    match (pattern, pattern.bare()) {
        (CommandPattern::Exact(text), _) => Pattern::text(text),
        (_, Some(head)) if head.ends_with(' ') => spaced(head),
        (_, Some(head)) => spaced(head).then(ARGUMENTS.clone()),
        (CommandPattern::Prefix(_), None) => Pattern::either([]),
        (CommandPattern::Wildcard(pieces), None) => {
            let last = pieces.len() - 1;
            let pieces: Vec<_> =
                pieces.iter().enumerate().filter(|(at, it)| !it.is_empty() || *at == 0 || *at == last).collect();
            let parts = pieces.windows(2).flat_map(|pair| {
                let (before, after) = (pair[0].1, pair[1].1);
                // Blanks are merged before matching, so the two around a star cannot be neighbours.
                let is_needed = before.ends_with(' ') && after.starts_with(' ');
                let something = is_needed.then(|| Pattern::none_of(" \t").then(Pattern::anything()));
                [Pattern::anything()].into_iter().chain(something).chain([spaced(after)])
            });
            spaced(pieces[0].1).then(Pattern::sequence(parts))
        }
    }
}

fn mentions(pattern: &CommandPattern, characters: &[char]) -> bool {
    match pattern {
        CommandPattern::Exact(text) | CommandPattern::Prefix(text) => text.contains(characters),
        CommandPattern::Wildcard(pieces) => pieces.iter().any(|piece| piece.contains(characters)),
    }
}

/// Whether `pattern` can match a line of several commands without matching the first of them.
fn spans_commands(pattern: &CommandPattern) -> bool {
    let has_inner_wildcard =
        matches!(pattern, CommandPattern::Wildcard(pieces) if pieces[1..].iter().any(|it| !it.is_empty()));
    has_inner_wildcard || mentions(pattern, &[';', '&', '|', '<', '>'])
}

/// `pattern` as a specifier, with `*` for each wildcard.
fn format_pattern(pattern: &CommandPattern) -> String {
    match pattern {
        CommandPattern::Exact(text) => text.clone(),
        CommandPattern::Prefix(text) => format!("{text}*"),
        CommandPattern::Wildcard(pieces) => pieces.join("*"),
    }
}

/// The texts for which a rule is consulted. For an allow rule, those are simple commands that can be checked.
fn effective(rule: &CommandRule) -> Option<Pattern> {
    let pattern = &rule.pattern;
    match pattern {
        _ if rule.action != Decision::Allow => Some(texts(pattern)),
        CommandPattern::Exact(_) => (rule.role() != Some(Role::Line)).then(|| texts(pattern)),
        _ if pattern.program().is_some_and(|it| is_never_approved(it, true)) => {
            let bare = pattern.bare().filter(|it| !it.contains(' ') && !is_never_approved(it, false));
            bare.map(Pattern::text)
        }
        _ if mentions(pattern, &[';', '&', '|']) => Some(texts(pattern).without(COMPOUND.clone())),
        _ => Some(texts(pattern)),
    }
}

impl ClaudePolicy {
    pub(super) fn lower_commands(&self) -> [Predicate; 3] {
        let mut parts: Vec<_> = self.whole_tool_gates("Bash").collect();
        let mut behind_xargs = parts.clone();
        let guards_reads = self.has_read_gate();
        for (id, rule @ &CommandRule { action, ref pattern, .. }) in self.commands.all() {
            let Some(own) = rule.lowered.get_or_init(|| effective(rule)) else { continue };
            // Behind `xargs`, only a wildcard grants, and gates see the arguments without their quotes.
            let reaches = match action {
                Decision::Allow if matches!(pattern, CommandPattern::Exact(_)) => false,
                Decision::Allow => pattern.program().is_none_or(|it| is_granted_behind_xargs(it, guards_reads)),
                _ => !mentions(pattern, &['\'', '"', '\\', '$']),
            };
            behind_xargs.extend(reaches.then(|| by_rule(own.clone(), action, id)));
            if action != Decision::Allow || !self.always_prompts_for_a_path(pattern) {
                parts.push(by_rule(own.clone(), action, id));
            }
        }
        let powershell = self.powershell.iter().map(|rule| by_rule(texts(&rule.pattern), rule.action, rule.id));
        [
            Predicate::strictest(COMMANDS, parts),
            Predicate::strictest(BEHIND_XARGS, behind_xargs),
            Predicate::strictest(POWERSHELL, self.whole_tool_gates("PowerShell").chain(powershell)),
        ]
    }

    /// One of [`Self::lower_commands`], in which a rule for the whole tool grants each command too.
    pub(super) fn as_granted(&self, mut commands: Predicate) -> Predicate {
        let tool = if commands.name == POWERSHELL { "PowerShell" } else { "Bash" };
        let whole: Vec<_> = self.whole_tool(tool, Pattern::anything()).collect();
        // Only a rule for the command itself lets it leave the sandbox.
        let may_leave = tool == "Bash" && self.setup.sandbox.as_ref().is_some_and(|it| it.allow_unsandboxed);
        if !may_leave && whole.iter().all(|it| it.level == Level::Allow) {
            let stages: Vec<_> = self.gated_pipelines().flat_map(|it| self.decisive_stages(&it, &commands)).collect();
            let rest = Pattern::anything().without(Pattern::either(stages));
            commands.clauses.extend(whole.into_iter().map(|it| Clause { pattern: rest.clone(), ..it }));
        }
        commands.of(proof::Role::Grants)
    }

    /// The deny and ask patterns with a `|`. Rules for all the stages get past one; a rule for all of Bash does not.
    pub(super) fn gated_pipelines(&self) -> impl Iterator<Item = String> {
        let gates = self.commands.all().filter(|(_, rule)| rule.action != Decision::Allow);
        gates.map(|(_, rule)| &rule.pattern).filter(|pattern| mentions(pattern, &['|'])).map(format_pattern)
    }

    /// The deny and ask rules, of which those that span commands count only if the sandbox `approves` commands.
    pub(super) fn lower_sandboxed_lines(&self, approves: bool) -> Predicate {
        let gates = self.commands.all().filter(|(_, rule)| rule.action != Decision::Allow);
        let clauses = gates.filter(|(_, rule)| approves || !spans_commands(&rule.pattern)).filter_map(|(id, rule)| {
            Some(by_rule(rule.lowered.get_or_init(|| effective(rule)).clone()?, rule.action, id))
        });
        Predicate::strictest(SANDBOXED_LINES, self.whole_tool_gates("Bash").chain(clauses)).of(proof::Role::Decisions)
    }

    /// For each deny or ask rule that spans commands, lines of several commands that it matches.
    pub(super) fn build_spanning_lines(&self) -> Vec<Call> {
        let gates = self.commands.all().filter(|(_, rule)| rule.action != Decision::Allow);
        let patterns = gates.map(|(_, rule)| &rule.pattern).filter(|it| spans_commands(it)).map(format_pattern);
        patterns.flat_map(|text| ["x", "x && x"].map(|filler| calls::bash(text.replace('*', filler)))).collect()
    }

    /// The commands whose approval could let `pipeline` past its gate: the last stage, or all once that is approved.
    fn decisive_stages(&self, pipeline: &str, commands: &Predicate) -> Vec<Pattern> {
        let mut stages: Vec<_> = pipeline.rsplit('|').map(str::trim).collect();
        let stage = |text: &str| texts(&CommandPattern::parse(text));
        let sample = calls::bash(stages[0].replace('*', ""));
        let is_free =
            has_cause(&self.judge(&Request::new(&sample, modes::DEFAULT, self.start(), &NoFiles)), "read-only");
        let last = stage(stages[0]);
        if !is_free && !commands.clauses.iter().any(|it| it.level == Level::Allow && meet(&it.pattern, &last)) {
            stages.truncate(1);
        }
        stages.into_iter().map(stage).collect()
    }

    /// Whether each command that `pattern` matches reads an absolute path that prompts, whatever allows the command.
    fn always_prompts_for_a_path(&self, pattern: &CommandPattern) -> bool {
        let words = match pattern {
            CommandPattern::Exact(text) | CommandPattern::Prefix(text) => text,
            CommandPattern::Wildcard(pieces) => pieces[0].rsplit_once(' ').map_or("", |(whole, _)| whole),
        };
        // A further option can turn what `sed` reads into what it writes.
        let is_settled = |program: &str| program != "sed" || matches!(pattern, CommandPattern::Exact(_));
        if !words.contains('/') || !pattern.program().is_some_and(|it| is_settled(it) && has_checked_arguments(it)) {
            return false;
        }
        let call = calls::bash(words);
        let unreadable = |cwd| {
            let reasons = self.judge(&Request::new(&call, modes::DEFAULT, cwd, &NoFiles)).reasons.into_iter();
            reasons.filter_map(|it| it.lacks.filter(|it| matches!(it, Target::Read(_)))).collect::<Vec<_>>()
        };
        let request = Request::new(&call, modes::DEFAULT, self.start(), &NoFiles);
        let is_simple = request.script().is_some_and(|it| it.fault.is_none() && it.commands.len() == 1);
        let (here, elsewhere) = (unreadable(self.start()), unreadable("/some/other/deep/directory"));
        is_simple && !words.contains(['<', '>']) && here.iter().any(|path| elsewhere.contains(path))
    }

    /// The lines that a rule spells out and that are more than one simple command, bare and behind wrappers.
    pub(super) fn spelled_out_lines(&self) -> Vec<(RuleId, Call)> {
        let mut probes = Vec::new();
        for (id, rule) in self.commands.all() {
            if let Some(line) = rule.pattern.bare().filter(|_| rule.role().is_some_and(|role| role != Role::Part)) {
                probes.extend(["", "nice ", "CI=1 "].map(|wrapper| (id, calls::bash(format!("{wrapper}{line}")))));
                probes.extend(self.allows_any_line().then(|| (id, calls::monitor(line))));
                probes.extend(self.setup.sandbox.is_some().then(|| (id, calls::unsandboxed(line))));
            }
        }
        probes
    }
}
