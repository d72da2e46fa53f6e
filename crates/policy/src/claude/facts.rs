//! What can be told of a rule without a call, and how to write one.

use leastwise_model::{Decision, Dialect, Reach, Rule, Target, path};

use super::grammar::{self, Form};
use super::path_pattern::PathPattern;
use super::path_rules::lower_case;
use super::{Setup, absolute_paths, protected, web};
use crate::{Dead, RuleFacts, text_defects};

/// Programs, and their subcommands, that Claude Code knows to run whatever code they are given.
#[rustfmt::skip]
const RUNNERS: &[&str] = &[
    "python", "node", "deno", "deno run", "bun", "tsx", "ruby", "perl", "php", "lua", "osascript", "bash", "sh", "dash",
    "zsh", "fish", "pwsh", "powershell", "eval", "exec", "env", "xargs", "sudo", "ssh", "timeout", "time", "nice",
    "nohup", "stdbuf", "command", "builtin", "noglob", "npx", "bunx", "npm run", "npm exec", "yarn run", "yarn dlx",
    "pnpm run", "pnpm dlx", "pnpm exec", "bun run", "bun x",
];

pub(super) fn describe(setup: &Setup, rule: &Rule) -> RuleFacts {
    let form = match grammar::parse(&rule.text, rule.action) {
        Ok(form) => form,
        Err(dead) => {
            let dead = text_defects::find_invisible_character(rule, &rule.text).unwrap_or(dead);
            return RuleFacts { dead: Some(dead), ..RuleFacts::default() };
        }
    };
    let gates = rule.action != Decision::Allow;
    let feeds_sandbox = setup.sandbox.is_some();
    RuleFacts {
        dead: setup.ignores(rule).map(|why| Dead { why, instead: None }).or_else(|| find_defect(setup, rule, &form)),
        set_aside: setup.ignores(rule).is_some(),
        covers: covers(setup, rule, &form),
        leaves_no_call: match form {
            Form::Cd => true,
            Form::Tool(_) | Form::Agent(_) => rule.action == Decision::Deny,
            Form::Read(_) => rule.action == Decision::Deny || feeds_sandbox && gates,
            Form::Edit(_) | Form::Domain(_) => feeds_sandbox,
            _ => false,
        },
        dropped_in_auto: !gates && dropped_in_auto(setup, &form),
    }
}

/// Why a `rule` that parses as `form` still misses the calls that it was written for.
pub(super) fn find_defect(setup: &Setup, rule: &Rule, form: &Form<'_>) -> Option<Dead> {
    let is_trimmed = |character: char| character.is_whitespace() || character == '\u{feff}';
    let matched_text = match form {
        Form::Command(_, pattern) if pattern.contains('*') && !pattern.contains(":*") => {
            pattern.trim_matches(is_trimmed)
        }
        Form::Read(pattern) | Form::Edit(pattern) => pattern.trim_end_matches(is_trimmed),
        // Host names are normalized, which removes zero-width characters.
        Form::Domain(host) => &host.replace(text_defects::is_zero_width, ""),
        _ => &rule.text,
    };
    text_defects::find_invisible_character(rule, matched_text).or_else(|| match form {
        Form::Command(Dialect::Bash, pattern) => find_fragment(rule, pattern),
        _ => dead_path(setup, rule, form),
    })
}

/// Earlier releases saved each piece of an approved loop as a rule: `for f in *.c`, `do cc $f`, `done`.
fn find_fragment(rule: &Rule, pattern: &str) -> Option<Dead> {
    let words = pattern.strip_suffix(":*").unwrap_or(pattern);
    let closing_keyword = match words.split(' ').next()? {
        "for" | "while" | "until" | "select" => "done",
        "if" => "fi",
        "case" => "esac",
        _ => return text_defects::find_continuation_keyword(rule, words),
    };
    // The wildcard of a deny or ask rule also meets the whole line.
    let matches_line =
        words.split([' ', ';', '\n', ')', '|', '&', '>']).any(|word| word == closing_keyword || word == "}")
            || rule.action != Decision::Allow && pattern.contains('*');
    (!matches_line).then_some(Dead { why: text_defects::FRAGMENT, instead: None })
}

fn dead_path(setup: &Setup, rule: &Rule, form: &Form<'_>) -> Option<Dead> {
    let (tool, text) = match form {
        Form::Read(text) => ("Read", text),
        Form::Edit(text) => ("Edit", text),
        _ => return None,
    };
    let respelled = |pattern: &str| Some(grammar::write(tool, pattern));
    if let Err(why) = PathPattern::parse(text, rule, setup) {
        let instead = text.starts_with("../").then(|| anchored(setup, &path::resolve(&setup.start, text), false));
        return Some(Dead { why, instead: instead.as_deref().and_then(respelled) });
    }
    if let Some((why, meant)) = absolute_paths::find_mistake(setup, rule, text) {
        return Some(Dead { why, instead: respelled(&meant) });
    }
    let (Target::Write(fixed), _) = covers(setup, rule, form)? else { return None };
    // All of `.claude` is protected but the worktrees kept there, which a wildcard can reach.
    let reaches_worktrees = path::name(&fixed) == ".claude"
        && text.rsplit_once(".claude").is_none_or(|(_, rest)| {
            matches!(rest, "" | "/" | "/*") || rest.contains("**") || rest.matches('/').count() > 1
        });
    (rule.action == Decision::Allow && protected::is_protected(setup, &fixed) && !reaches_worktrees)
        .then_some(Dead { why: "no rule can approve writing a protected path", instead: None })
}

fn covers(setup: &Setup, rule: &Rule, form: &Form<'_>) -> Option<(Target, Reach)> {
    let before_wildcard = |text: &str, wrap: fn(String) -> Target| match text.split_once('*') {
        Some((fixed, _)) => (wrap(fixed.trim_end_matches([' ', ':']).to_owned()), Reach::Below),
        None => (wrap(text.to_owned()), Reach::Exact),
    };
    let fixed_path = |text: &str, wrap: fn(String) -> Target| {
        let wildcard = text.find(['*', '?', '[']);
        let fixed = wildcard.map_or(text, |at| text[..at].rfind('/').map_or("", |end| &text[..=end]));
        let absolute = match fixed.strip_prefix('/') {
            Some(rest) => path::resolve(setup.anchor_of(rule), rest),
            None => path::resolve_with_home(&setup.start, &setup.home, fixed),
        };
        (wrap(absolute), if wildcard.is_some() || text.ends_with('/') { Reach::Below } else { Reach::Exact })
    };
    Some(match form {
        // The tool was removed, so the rule lets no call through.
        Form::Tool(name) if name == "MultiEdit" && rule.action == Decision::Allow => return None,
        Form::Tool(name) => before_wildcard(name, Target::Tool),
        Form::Command(_, pattern) => before_wildcard(pattern.trim(), Target::Command),
        Form::Read(text) | Form::Edit(text) if text.starts_with('!') => return None,
        Form::Read(text) => fixed_path(text, Target::Read),
        Form::Edit(text) => fixed_path(text, Target::Write),
        Form::Domain(host) => match host.strip_prefix("*.") {
            Some(parent) => (Target::Domain(web::normalized(parent)), Reach::Below),
            None => before_wildcard(&web::normalized(host), Target::Domain),
        },
        Form::Agent(kind) => (Target::Delegate(kind.to_string()), Reach::Exact),
        Form::Skill(name) => before_wildcard(name, Target::Skill),
        Form::ToolInside(_) | Form::Parameter { .. } | Form::Cd => return None,
    })
}

/// Whether auto mode suspends an allow rule, because it would let any code past the classifier.
pub(super) fn dropped_in_auto(setup: &Setup, form: &Form<'_>) -> bool {
    match form {
        Form::Tool(tool) => matches!(&**tool, "Bash" | "PowerShell" | "Agent" | "Monitor"),
        Form::Agent(_) => true,
        Form::Command(..) if setup.classify_all_shell => true,
        Form::Command(dialect, pattern) => opens_any_code(*dialect, pattern),
        _ => false,
    }
}

/// Whether a pattern is a runner with nothing after it but a wildcard or options, or leaves the program open.
fn opens_any_code(dialect: Dialect, pattern: &str) -> bool {
    let (fixed, is_open) = pattern.split_once('*').map_or((pattern, false), |(fixed, _)| (fixed, true));
    let fixed = lower_case(fixed.trim_end_matches([' ', ':']));
    let (program, rest) = fixed.split_once(' ').unwrap_or((&fixed, ""));
    let is_vague_path = program.starts_with(['$', '/', '~']) && program.ends_with('/')
        || dialect == Dialect::PowerShell && program.contains('\\');
    let name = path::name(program).trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let is_named_module = name == "python" && rest.strip_prefix("-m ").is_some_and(|module| module.contains('.'));
    let is_runner = |runner: &&str| {
        let subcommand = runner.strip_prefix(name).filter(|after| after.is_empty() || after.starts_with(' '));
        let after = subcommand.and_then(|subcommand| rest.strip_prefix(subcommand.trim_start()));
        after.is_some_and(|after| after.is_empty() || after.trim_start().starts_with('-') && !is_named_module)
    };
    is_open && (fixed.is_empty() || is_vague_path)
        || RUNNERS.iter().filter(|it| it.bytes().next() == name.bytes().next()).any(is_runner)
}

/// The pattern for an absolute path that means the same in every settings file, or if `relative` in every project.
fn anchored(setup: &Setup, absolute: &str, relative: bool) -> String {
    match (path::below(&setup.start, absolute), path::below(&setup.home, absolute)) {
        // A lone name would match at any depth.
        (Some(rest), _) if relative && (rest.contains('/') || rest == "**") => format!("./{rest}"),
        (_, Some(rest)) => format!("~/{rest}"),
        _ => format!("/{absolute}"),
    }
}

pub(super) fn write_rule(setup: &Setup, target: &Target, reach: Reach) -> Option<String> {
    let below = reach == Reach::Below;
    let plain = |text: &str| !text.is_empty() && !text.contains('*');
    let path_rule = |tool, absolute: &str| {
        let special = |letter| matches!(letter, '*' | '?' | '[' | ']' | '\\');
        let escaped: String =
            absolute.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect();
        let pattern = if below { format!("{}/**", escaped.trim_end_matches('/')) } else { escaped };
        grammar::write(tool, &if pattern.starts_with('/') { anchored(setup, &pattern, true) } else { pattern })
    };
    match target {
        Target::Command(command) if plain(command) && below => Some(grammar::write("Bash", &format!("{command} *"))),
        Target::Command(command) | Target::CommandLine(command) if plain(command) && !below => {
            Some(grammar::write("Bash", command))
        }
        Target::Read(absolute) => Some(path_rule("Read", absolute)),
        Target::Write(absolute) => Some(path_rule("Edit", absolute)),
        Target::Domain(host) if plain(host) => {
            Some(format!("WebFetch(domain:{}{host})", if below { "*." } else { "" }))
        }
        Target::Delegate(kind) if plain(kind) => Some(grammar::write("Agent", kind)),
        Target::Skill(name) if plain(name) => Some(grammar::write("Skill", name)),
        Target::Tool(tool) if plain(tool) && below && tool.starts_with("mcp__") => {
            tool.split("__").nth(1).map(|server| format!("mcp__{server}__*"))
        }
        Target::Tool(tool) if plain(tool) => Some(tool.clone()),
        _ => None,
    }
}
