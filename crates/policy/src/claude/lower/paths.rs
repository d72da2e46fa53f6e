//! Path rules and working directories as patterns over absolute paths in lower case.

use std::sync::LazyLock;

use leastwise_model::{Decision, path};

use super::{DIRECTORIES, READ_PROMPTS, READS, REMOVALS, WRITE_PROMPTS, WRITES, built_in, by_rule, starting};
use crate::claude::path_pattern::{PathPattern, Segment, Token};
use crate::claude::path_rules::PathRules;
use crate::claude::{ClaudePolicy, modes, protected};
use crate::proof::{Clause, Level, Origin, Pattern, Predicate, Role};

const DIRECTORIES_KEY: Origin = Origin::Key("permissions.additionalDirectories");

/// Nothing, or any path below.
static BELOW: LazyLock<Pattern> = LazyLock::new(|| starting("/").optional());

/// Texts that are no resolved path in lower case.
pub(super) static MALFORMED: LazyLock<Pattern> = LazyLock::new(|| {
    let letter = Pattern::none_of("/").without(Pattern::class([('A', 'Z')]));
    let name = letter.at_least_once().without(Pattern::texts([".", ".."]));
    Pattern::text("/").then(name).at_least_once().complement()
});

/// Paths that no rule can approve writing.
pub(super) static PROTECTED: LazyLock<Pattern> = LazyLock::new(|| {
    let directories = protected::DIRECTORIES.into_iter().chain([".config/git"]);
    let worktrees = Pattern::text(".claude/worktrees").then(BELOW.clone());
    let names = [Pattern::texts(directories).then(BELOW.clone()).without(worktrees), Pattern::texts(protected::FILES)];
    Pattern::sequence([Pattern::anything(), Pattern::text("/"), Pattern::either(names)])
});

fn directory(path: &str) -> Pattern {
    Pattern::text(path.trim_end_matches('/').to_lowercase())
}

/// The relative paths, each with a leading slash, that `pattern` names itself.
fn named(pattern: &PathPattern) -> Pattern {
    let letter = || Pattern::none_of("/");
    let token = |token: &Token| match token {
        Token::Char(character) => Pattern::text(*character),
        Token::AnyChar => letter(),
        Token::AnyRun => letter().repeated(),
        Token::Class(ranges) => letter().and(Pattern::class(ranges.iter().copied())),
    };
    Pattern::sequence(pattern.segments[..pattern.segments.len() - 1].iter().map(|segment| match segment {
        Segment::AnyDepth => BELOW.clone(),
        Segment::Name(name) => Pattern::text(format!("/{name}")),
        Segment::Glob(tokens) => Pattern::text("/").then(Pattern::sequence(tokens.iter().map(token))),
    }))
}

/// The paths that `pattern` covers from `base`, less those that `negations` take back.
pub(super) fn covered(pattern: &PathPattern, base: &str, negations: &[&PathPattern]) -> Pattern {
    let own = named(pattern);
    let relative = if negations.is_empty() {
        own.then(if pattern.directory_only { starting("/") } else { BELOW.clone() })
    } else {
        let but = |is_directory: bool| {
            let applying = negations.iter().filter(|it| is_directory || !it.directory_only);
            own.clone().without(Pattern::either(applying.map(|it| named(it))))
        };
        Pattern::either(
            [but(true).then(starting("/"))].into_iter().chain((!pattern.directory_only).then(|| but(false))),
        )
    };
    directory(pattern.anchor.as_deref().unwrap_or(base)).then(relative)
}

impl ClaudePolicy {
    /// One clause for each rule of these lists and each directory that it starts at.
    pub(super) fn path_clauses(&self, rules: &PathRules, actions: &[Decision]) -> Vec<Clause> {
        let negations: Vec<_> = rules.list.iter().filter(|rule| rule.pattern.negated).collect();
        let mut clauses = Vec::new();
        for rule in rules.list.iter().filter(|rule| actions.contains(&rule.action) && !rule.pattern.negated) {
            let is_relative = rule.pattern.anchor.is_none();
            let later =
                negations.iter().filter(|it| it.id > rule.id && (it.action, it.layer) == (rule.action, rule.layer));
            let later: Vec<_> = later.filter(|_| is_relative).map(|it| &it.pattern).collect();
            let bases = if is_relative && rule.action != Decision::Allow { usize::MAX } else { 1 };
            let bases = self.setup.working_directories().take(bases).enumerate();
            clauses.extend(bases.map(|(at, base)| Clause {
                lapses: at > 0,
                ..by_rule(covered(&rule.pattern, base, &later), rule.action, rule.id)
            }));
        }
        clauses
    }

    /// The paths that a working directory or a rule opens. `None` if a whole tool, the mode or the sandbox opens all.
    pub(super) fn reach(&self) -> Option<Pattern> {
        let tools = ["Bash", "Monitor", "PowerShell", "Read", "Grep", "Glob", "Edit", "Write", "NotebookEdit"];
        let is_open =
            tools.iter().flat_map(|it| self.whole_tool(it, Pattern::anything())).any(|it| it.level == Level::Allow)
                || self.setup.default_mode == modes::BYPASS
                || self.setup.auto_allows_sandboxed(self.setup.settings_version());
        let rules = [&self.reads, &self.edits].into_iter().flat_map(|it| self.path_clauses(it, &[Decision::Allow]));
        (!is_open).then(|| Pattern::either(rules.chain(self.inside_in_any_case()).map(|it| it.pattern)))
    }

    /// A clause that allows each working directory, as `spell` writes it.
    pub(super) fn inside(&self, spell: fn(&str) -> Pattern) -> Vec<Clause> {
        let origins = [Origin::Builtin].into_iter().chain(std::iter::repeat(DIRECTORIES_KEY));
        let directories = self.setup.working_directories().zip(origins);
        directories.map(|(it, origin)| Clause::new(spell(it).then(BELOW.clone()), Level::Allow, origin)).collect()
    }

    pub(super) fn inside_in_any_case(&self) -> Vec<Clause> {
        self.inside(directory)
    }

    pub(super) fn lower_paths(&self) -> [Predicate; 8] {
        let malformed = vec![built_in(MALFORMED.clone(), Level::Deny)];
        let [reads, edits] = [&self.reads, &self.edits].map(|rules| {
            let [allow, ask, deny] = Decision::ALL.map(|action| self.path_clauses(rules, &[action]));
            (allow, ask, [malformed.clone(), deny].concat())
        });
        let protected = vec![built_in(PROTECTED.clone(), Level::Ask)];
        // Ask rules for paths do not reach the shell, so they hide no allow rule.
        let readable = [reads.2.clone(), self.inside_in_any_case(), reads.0].concat();
        let writable = [edits.2.clone(), protected, edits.0].concat();
        let all = |clauses: &[Clause]| Pattern::either(clauses.iter().map(|it| it.pattern.clone()));
        let any_read = self.whole_tool_grant("Read").map(|id| (Pattern::anything().without(all(&reads.1)), id));
        // Outside the working directories, a rule for a path lets it be read too.
        let any_write = (self.whole_edit_grant())
            .map(|id| (all(&self.inside_in_any_case()).without(Pattern::either([all(&edits.1), all(&reads.2)])), id));
        let granted = |name, clauses: &[Clause], whole: Option<_>| {
            let whole = whole.map(|(paths, id)| by_rule(paths, Decision::Allow, id));
            Predicate::ordered(name, clauses.iter().cloned().chain(whole)).of(Role::Grants)
        };
        [
            granted(READS, &readable, any_read),
            Predicate::ordered(READS, readable).of(Role::Decisions),
            Predicate::ordered(READ_PROMPTS, [reads.2, reads.1].concat()),
            granted(WRITES, &writable, any_write),
            Predicate::ordered(WRITES, writable).of(Role::Decisions),
            Predicate::ordered(WRITE_PROMPTS, [edits.2, edits.1].concat()),
            Predicate::ordered(DIRECTORIES, self.inside(|it| Pattern::text(it.trim_end_matches('/')))),
            self.lower_removals(),
        ]
    }

    /// `rm DIR/*` is guarded for a working directory, so giving one up loosens that.
    fn lower_removals(&self) -> Predicate {
        let top = Pattern::text("/").then(Pattern::none_of("/").repeated());
        let always = Pattern::either([top, Pattern::texts(path::ancestors(self.start()).chain([self.home()]))]);
        let added = self.setup.additional_directories.iter().flat_map(|it| path::ancestors(it));
        let added = added.map(|it| Clause::new(Pattern::text(it), Level::Ask, DIRECTORIES_KEY));
        Predicate::ordered(REMOVALS, [built_in(always, Level::Ask)].into_iter().chain(added)).of(Role::Decisions)
    }
}
