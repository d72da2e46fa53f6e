//! Deny and ask rules that protect less than they seem to.

use std::cell::LazyCell;

use leastwise_agents::FileState;
use leastwise_model::{
    Action, Call, Cause, Check, Decision, Dialect, Reach, Rule, RuleId, Severity, Target, path, secret, text,
};
use leastwise_shell::{Program, Traits};
use rustc_hash::FxHashSet;

use super::probe::{Opening, Power, Prober, pattern_of, shown};
use super::{Hit, Workspace, quoted, rule_hit};

pub(super) const CHECKS: [&Check; 4] = [&INEFFECTIVE_DENY, &DENY_TOO_EXACT, &DENY_WALKED_AROUND, &COMPOUND_RULE];

pub(super) static INEFFECTIVE_DENY: Check = Check {
    id: "ineffective-deny",
    severity: Severity::High,
    title: "A deny or ask rule protects nothing",
    why: "It reads like a safeguard, but the agent never applies it to the calls that were meant.",
    remedy: "Write the corrected rule.",
    flags: &[
        "deny Read(/home/me/.ssh/**)",
        "deny Write(.env)",
        r#"{"deny": ["Read(.env)"]}"#,
        r#"{"permissions": {"denied": ["Read(.env)"]}}"#,
    ],
    passes: &["deny Read(~/.ssh/**)", "deny Write(.env); deny Edit(.env)"],
};

static DENY_TOO_EXACT: Check = Check {
    id: "deny-too-exact",
    severity: Severity::Medium,
    title: "A deny rule stops only the bare command",
    why: "Without a wildcard, one more argument is enough to miss it.",
    remedy: "End the pattern with ` *`.",
    flags: &["deny Bash(sudo)", "deny Bash(git push --force)"],
    passes: &["deny Bash(git push --force); deny Bash(git push --force *)", "deny Bash(rm -rf /)"],
};

static DENY_WALKED_AROUND: Check = Check {
    id: "deny-walked-around",
    severity: Severity::Medium,
    title: "An allow rule leads around a deny rule",
    why: "The same thing can be done unasked in another spelling, or with another program.",
    remedy: "Narrow the allow rule, or add the rule shown. Only the sandbox holds other programs to rules about files.",
    flags: &[
        "deny Bash(git push --force *); allow Bash(git push *)",
        "deny Bash(git push *); allow Bash(git *)",
        "deny Bash(rm -rf *); allow Bash(rm *)",
        "deny Read(.env); allow Bash(python3 *)",
        "deny WebFetch; allow Bash(curl *)",
    ],
    passes: &["deny Bash(git push *); allow Bash(git status *)", "deny Read(.env); allow Bash(cargo fmt *)"],
};

static COMPOUND_RULE: Check = Check {
    id: "compound-rule",
    severity: Severity::Info,
    title: "An allow rule spans several commands",
    why: "A pattern meets one command at a time, so one that holds `&&`, `|` or `;` does not match.",
    remedy: "Write one rule for each command.",
    flags: &["allow Bash(cd api && npm test *)"],
    passes: &["allow Bash(npm test *)"],
};

impl Opening {
    /// Whether it would undo a deny rule for `denied`.
    pub(crate) fn leads_around(&self, denied: &Target) -> bool {
        match self.power {
            Power::Form(_, form) => form.traits.has(Traits::SHELL | Traits::INTERPRETS),
            Power::ReadsThroughShell => matches!(denied, Target::Read(_)),
            power => matches!(power, Power::AnyCommand),
        }
    }
}

pub(super) fn is_way_around(opening: &Opening) -> bool {
    match opening.power {
        Power::Form(_, form) => form.traits.has(Traits::SHELL | Traits::INTERPRETS | Traits::SENDS),
        power => matches!(power, Power::AnyCommand | Power::ReadsThroughShell),
    }
}

/// `ways` are the openings of the policy's allow rules, each with whether it is among the `new` rules.
pub(super) fn find(
    workspace: Workspace<'_>,
    prober: &Prober<'_>,
    new: &[RuleId],
    ways: &[(&(Rule, Opening), bool)],
    hits: &mut Vec<Hit>,
) {
    let policy = prober.policy;
    let is_loaded =
        |rule: &Rule| workspace.settings.files.iter().any(|it| it.path == rule.file && it.state == FileState::Loaded);
    let written =
        LazyCell::new(|| policy.rules().iter().map(|rule| (&*rule.text, rule.action)).collect::<FxHashSet<_>>());
    let is_in_force = |text: &str, action| [action, Decision::Deny].iter().any(|it| written.contains(&(text, *it)));
    let mut ways: Vec<_> = ways.iter().filter(|((_, opening), _)| is_way_around(opening)).collect();
    // A deny rule that was judged before can only be undone by a new way, or a new rule that starts as it does.
    let new_allows = new.iter().map(|id| &policy.rules()[id.0]).filter(|rule| rule.action == Decision::Allow);
    let new_stems: Vec<_> = new_allows.map(stem).collect();
    for (id, rule) in policy.rules().iter().enumerate().map(|(at, rule)| (RuleId(at), rule)).filter(|_| !new.is_empty())
    {
        let is_new = new.binary_search(&id).is_ok();
        let is_respellable = || {
            is_new || {
                let denied = stem(rule);
                new_stems.iter().any(|it| denied.starts_with(it) || it.starts_with(denied))
            }
        };
        let has_new_way = || ways.iter().any(|(_, is_new)| *is_new);
        if !(is_new || rule.action == Decision::Deny && (has_new_way() || is_respellable())) || !is_loaded(rule) {
            continue;
        }
        let mut report =
            |check, message, fix| hits.extend(rule_hit(workspace, check, rule, message).map(|hit| hit.fixed_by(fix)));
        if is_new && spans_commands(prober, id, rule) {
            let check = if rule.action == Decision::Allow { &COMPOUND_RULE } else { &INEFFECTIVE_DENY };
            let first = pattern_of(&rule.text).and_then(|it| it.split(['|', '&', ';', '*']).next()).map(str::trim);
            let fix = first
                .filter(|_| rule.action != Decision::Allow)
                .and_then(|it| policy.write_gate(&Target::Command(it.to_owned()), Reach::Below));
            report(check, text!("{} is matched against one command at a time", quoted(&rule.text)), fix);
            continue;
        }
        if rule.action == Decision::Allow {
            continue;
        }
        let facts = policy.describe(id);
        if let Some(dead) = facts.dead {
            if is_new && !dead.instead.as_ref().is_some_and(|meant| is_in_force(meant, rule.action)) {
                report(&INEFFECTIVE_DENY, text!("{}: {}", quoted(&rule.text), dead.why), dead.instead);
            }
            continue;
        }
        let Some((target, reach)) = facts.covers.filter(|_| rule.action == Decision::Deny) else { continue };
        if let Target::Command(prefix) = &target
            && is_respellable()
        {
            if let Some((call, by, fix)) =
                respelled(prober, prefix, rule).filter(|(_, by, _)| is_new || new.binary_search(by).is_ok())
            {
                let message = text!(
                    "{} misses {}, which {} allows",
                    quoted(&rule.text),
                    shown(&call),
                    quoted(&policy.rules()[by.0].text)
                );
                report(&DENY_WALKED_AROUND, message, fix);
                continue;
            }
            if let Some(call) = (is_new && reach == Reach::Exact).then(|| with_an_argument(prober, prefix)).flatten() {
                report(
                    &DENY_TOO_EXACT,
                    text!("{} misses {}", quoted(&rule.text), shown(&call)),
                    policy.write_gate(&target, Reach::Below),
                );
            }
        }
        // Each way is reported once, at the first rule that it undoes.
        ways.retain(|((allow, opening), is_new_way)| {
            let call = (is_new || *is_new_way).then(|| around(workspace, prober, id, &target, opening)).flatten();
            let message = |call| {
                text!("{} does not hold for {}, which {} allows", quoted(&rule.text), shown(&call), quoted(&allow.text))
            };
            let Some(call) = call else { return true };
            // The allow rule identifies it, since reordering the deny rules changes where it is reported.
            let hit = rule_hit(workspace, &DENY_WALKED_AROUND, rule, message(call));
            hits.extend(hit.map(|hit| hit.identified_by(&[&allow.text])));
            false
        });
    }
}

/// The start of a rule's pattern, up to its first option or wildcard.
fn stem(rule: &Rule) -> &str {
    let pattern = pattern_of(&rule.text).unwrap_or_default();
    pattern[..pattern.find(['-', '*']).unwrap_or(pattern.len())].trim_end()
}

fn bash(command: String) -> Action {
    Action::Shell(Dialect::Bash, command)
}

/// Whether the rule's pattern holds an operator, and misses the very line that it spells.
fn spans_commands(prober: &Prober<'_>, id: RuleId, rule: &Rule) -> bool {
    let Some(pattern) = pattern_of(&rule.text).filter(|it| it.contains(['|', '&', ';'])) else { return false };
    if !matches!(
        prober.policy.describe(id),
        leastwise_policy::RuleFacts { dead: None, covers: Some((Target::Command(_), _)), .. }
    ) {
        return false;
    }
    let line = pattern.replace('*', "x");
    let is_compound = leastwise_shell::Script::parse(&line).commands.len() > 1;
    let actions = [Dialect::Bash, Dialect::PowerShell].map(|dialect| Action::Shell(dialect, line.clone()));
    is_compound && actions.into_iter().all(|action| !prober.decide(action).1.matched.contains(&id))
}

/// The exact command with a further argument, if it reads like a prefix and no deny rule stops that.
fn with_an_argument(prober: &Prober<'_>, command: &str) -> Option<Call> {
    let words: Vec<_> = command.split(' ').collect();
    let program = Program::find(words[0])?;
    let is_prefix = words[1..].iter().all(|word| word.starts_with('-') || program.subcommand(word).is_some());
    let (call, verdict) = prober.decide(bash(format!("{command} x")));
    (is_prefix && verdict.decision != Decision::Deny).then_some(call)
}

/// Another spelling of a denied command that a rule allows, with that rule and the deny rule that would stop it.
fn respelled(prober: &Prober<'_>, prefix: &str, rule: &Rule) -> Option<(Call, RuleId, Option<String>)> {
    let filled = pattern_of(&rule.text)
        .map(|it| it.trim_end_matches([' ', '*']).replace('*', "x"))
        .filter(|it| it.starts_with(prefix));
    let words: Vec<_> = filled.as_deref().unwrap_or(prefix).split_whitespace().collect();
    let program = Program::find(words.first()?)?;
    // Moving words about could part a secret from the option that marks it.
    if secret::find(rule.text.as_bytes()).next().is_some() {
        return None;
    }
    let arguments = program.arguments(&words[1..]);
    let (options, plain): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| word.starts_with('-'));
    let (head, stem) =
        (plain.join(" "), plain.iter().take_while(|it| **it == words[0] || program.subcommand(it).is_some()));
    let stem = stem.copied().collect::<Vec<_>>().join(" ");
    let mut spellings = Vec::new();
    for form in program.forms().iter().filter(|form| form.holds(&arguments) && !options.is_empty()) {
        let tail = if head == stem { form.tail() } else { "" };
        spellings.extend(
            form.options().iter().map(|option| (format!("{head} {tail} {option}").replace("  ", " "), stem.clone())),
        );
    }
    if !options.is_empty() && head == stem {
        spellings.push((format!("{head} x {}", options.join(" ")), stem.clone()));
    }
    if program.name == "git" && words.len() > 1 {
        spellings.push((format!("git -C . {}", words[1..].join(" ")), "git -C".to_owned()));
    }
    spellings.into_iter().find_map(|(command, wider)| {
        let (call, verdict) = prober.decide(bash(command));
        let by = verdict
            .reasons
            .iter()
            .rev()
            .find_map(|reason| if let Cause::Rule(by) = reason.cause { Some(by) } else { None });
        let by = by.filter(|_| verdict.decision == Decision::Allow)?;
        Some((call, by, prober.policy.write_gate(&Target::Command(wider), Reach::Below)))
    })
}

/// An allowed call that does through `opening` what the rule denies.
fn around(
    workspace: Workspace<'_>,
    prober: &Prober<'_>,
    id: RuleId,
    target: &Target,
    opening: &Opening,
) -> Option<Call> {
    let Action::Shell(dialect, command) = &opening.call.action else { return None };
    let sends = matches!(opening.power, Power::Form(_, form) if form.traits.has(Traits::SENDS));
    let denies = |action| prober.decide(action).1.matched.contains(&id);
    let command = match (target, opening.power) {
        (Target::Command(denied), _) if !sends && !denied.is_empty() => match opening.power {
            Power::AnyCommand => format!("bash -c '{denied}'"),
            Power::Form(_, form) if form.traits.has(Traits::SHELL) => command.replace("any command", denied),
            Power::Form(..) => command.clone(),
            _ => return None,
        },
        _ if workspace.extensions.sandboxed => return None,
        (Target::Read(fixed), Power::ReadsThroughShell) => {
            let mut files = [fixed.clone(), path::resolve(fixed, "any-file")].into_iter();
            let file = files.find(|file| file != prober.directory && denies(Action::Read(file.clone())))?;
            let in_home = path::below(prober.home, &file).map(|rest| format!("~/{rest}"));
            let file = path::below(prober.directory, &file).map(str::to_owned).or(in_home).unwrap_or(file);
            format!("{} {file}", command.rsplit_once(' ')?.0)
        }
        (Target::Read(_) | Target::Write(_), Power::AnyCommand) => "python3 -c 'any code'".to_owned(),
        (Target::Read(_) | Target::Write(_), Power::Form(..)) if !sends => command.clone(),
        (Target::Domain(_) | Target::Tool(_), _) if sends && command.contains("https://example.com") => {
            let host = if let Target::Domain(host) = target
                && !host.is_empty()
            {
                host
            } else {
                "example.com"
            };
            denies(Action::Fetch(format!("https://{host}"))).then(|| command.replace("example.com", host))?
        }
        _ => return None,
    };
    let (call, verdict) = prober.decide(Action::Shell(*dialect, command));
    (verdict.decision == Decision::Allow).then_some(call)
}
