//! What a broad allow rule was used for, as the narrower rules that could take its place.

use std::collections::BTreeSet;

use leastwise_model::{Action, Decision, Reach, RuleId, Target, url};
use leastwise_shell::{Command, Program, Traits, inner_command, traits_of, wrapped_command};
use rustc_hash::FxHashMap;

use crate::missing::{Subject, is_name};
use crate::suggest::harmless::extends;
use crate::suggest::wording::is_token;
use crate::usage::Catalog;
use crate::{Fold, Judged, Scope};

/// The words of a command that can matter to a prefix.
const MOST_WORDS: usize = 24;

/// What each allow rule of a catalog covers, if something narrower could take its place.
pub(super) fn broad_rules(catalog: &Catalog<'_>, scopes: &[Scope<'_>]) -> Vec<Option<Target>> {
    let target = |(project, id): (usize, RuleId)| {
        let (rule, facts) = (&scopes[project].policy.rules()[id.0], scopes[project].policy.describe(id));
        // In `git * main`, what follows the wildcard counts too.
        let is_prefix = rule.text.split_once('*').is_none_or(|(_, rest)| !rest.contains(char::is_alphanumeric));
        match facts.covers.filter(|_| rule.action == Decision::Allow && is_prefix && !facts.leaves_no_call)? {
            (target @ Target::Tool(_), _) | (target @ (Target::Command(_) | Target::Domain(_)), Reach::Below) => {
                Some(target)
            }
            _ => None,
        }
    };
    catalog.first_uses().map(target).collect()
}

/// Gathers the uses of broad rules.
pub(super) struct Seen<'a> {
    catalog: &'a Catalog<'a>,
    broad: &'a [Option<Target>],
    /// By position in the catalog. `None` once a use is found that needs the whole rule.
    uses: FxHashMap<usize, Option<BTreeSet<(Target, Reach)>>>,
}

impl<'a> Seen<'a> {
    pub fn new(catalog: &'a Catalog<'a>, broad: &'a [Option<Target>]) -> Self {
        Self { catalog, broad, uses: FxHashMap::default() }
    }

    /// What rules must cover to take the place of those at `positions`. None of them covers another.
    pub fn narrower(&self, positions: impl IntoIterator<Item = usize>) -> Option<Vec<(Target, Reach)>> {
        let used = positions.into_iter().filter_map(|position| self.uses.get(&position));
        let used: Vec<_> = used.map(Option::as_ref).collect::<Option<_>>()?;
        let all: BTreeSet<_> = Some(used).filter(|it| !it.is_empty())?.into_iter().flatten().cloned().collect();
        let is_covered = |own: &(Target, Reach)| {
            all.iter().filter(|other| *other != own).any(|other| match (other, &own.0) {
                ((Target::Command(prefix), Reach::Below), Target::Command(line)) => extends(line, prefix),
                _ => false,
            })
        };
        Some(all.iter().filter(|it| !is_covered(it)).cloned().collect())
    }

    fn note(&mut self, position: usize, more: Option<impl IntoIterator<Item = (Target, Reach)>>) {
        match (self.uses.entry(position).or_insert_with(|| Some(BTreeSet::new())), more) {
            (Some(all), Some(more)) => all.extend(more),
            (all, _) => *all = None,
        }
    }
}

impl Fold for Seen<'_> {
    fn add(&mut self, call: &Judged<'_>) {
        if call.row.outcome.vetoed() || call.verdict.decision == Decision::Deny {
            return;
        }
        for &id in &call.verdict.matched {
            let position = self.catalog.position(call.context.project, id);
            let is_open = || self.uses.get(&position).is_none_or(Option::is_some);
            if let Some(broad) = self.broad[position].as_ref().filter(|_| is_open()) {
                self.note(position, use_of(broad, call));
            }
        }
    }

    fn merge(&mut self, later: Self) {
        later.uses.into_iter().for_each(|(position, more)| self.note(position, more));
    }
}

/// What narrower rules would have to cover for this call. `None` if it needs all of `broad`.
fn use_of(broad: &Target, call: &Judged<'_>) -> Option<Vec<(Target, Reach)>> {
    let made = call.request.call;
    match (broad, &made.action) {
        (Target::Tool(name), Action::Mcp { .. }) if *name != made.tool => {
            Some(vec![(Target::Tool(made.tool.clone()), Reach::Exact)])
        }
        (Target::Tool(_) | Target::Domain(_), Action::Fetch(url)) => {
            let host = Some(url::host(url)).filter(|host| is_name(host) && !host.split('.').any(is_token))?;
            Some(vec![(Target::Domain(host.to_lowercase()), Reach::Exact)])
        }
        // A rule for the whole shell leaves in the verdict what the call would lack without it.
        (Target::Tool(_), Action::Shell(..)) => {
            let asks = call.verdict.reasons.iter().filter(|reason| reason.decision == Decision::Ask);
            asks.map(|reason| match &reason.lacks {
                Some(Target::Command(line)) => natural_rule(&line.split(' ').take(MOST_WORDS).collect::<Vec<_>>()),
                _ => None,
            })
            .collect()
        }
        (Target::Command(prefix), _) => {
            let parts = call.request.script()?.commands.iter().filter_map(|command| starting_with(command, prefix));
            let is_narrower = |(target, reach): &(Target, Reach)| match target {
                Target::Command(line) => line.starts_with(prefix) && (line != prefix || *reach == Reach::Exact),
                _ => false,
            };
            let rules: Option<Vec<_>> = parts.map(|words| natural_rule(&words).filter(is_narrower)).collect();
            rules.filter(|rules| !rules.is_empty())
        }
        _ => None,
    }
}

/// The words of `command`, or of the one that it wraps, that start with `prefix`.
fn starting_with<'a>(command: &'a Command<'_>, prefix: &str) -> Option<Vec<&'a str>> {
    let mut words: Vec<&str> = command.words.iter().take(MOST_WORDS).map(|word| word.raw).collect();
    while !words.is_empty() && !words.join(" ").starts_with(prefix) {
        words.drain(..wrapped_command(&words)?);
    }
    Some(words).filter(|words| !words.is_empty())
}

/// The rule that one would write for a command: its program with the subcommand, script or module that it is given.
///
/// It depends on the command alone, so a rule that has been narrowed cannot be narrowed again.
fn natural_rule(words: &[&str]) -> Option<(Target, Reach)> {
    let rule = |length: usize, reach| {
        let words = &words[..length];
        words.iter().all(|word| is_name(word)).then(|| (Target::Command(words.join(" ")), reach))
    };
    let length = match Subject::of_command(words)? {
        Subject::Command(prefix) => prefix.split(' ').count(),
        // `git -C api status` keeps its option.
        Subject::PrefixedCommand(prefix) => {
            return rule(words.iter().position(|word| prefix.rsplit(' ').next() == Some(word))? + 1, Reach::Below);
        }
        _ => return None,
    };
    let is_bare = length == 1 && Program::find(words[0]).is_some_and(Program::has_subcommands);
    let awaits_code =
        inner_command(words) == Some(length) || traits_of(&words[..length]).has(Traits::SHELL | Traits::INTERPRETS);
    match words.get(length) {
        Some(next) if (is_bare || awaits_code) && !next.starts_with('-') => rule(length + 1, Reach::Below),
        Some(&("--version" | "--help")) if (is_bare || awaits_code) && words.len() == 2 => rule(2, Reach::Exact),
        None if is_bare => rule(1, Reach::Exact),
        _ => rule(length, Reach::Below),
    }
}
