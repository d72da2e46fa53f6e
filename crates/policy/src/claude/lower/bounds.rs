//! The loosest and strictest that the calls of an assertion can be decided.

use leastwise_model::{Decision, Dialect, Layer, Mode, Rule};

use super::commands::{self, ARGUMENTS, BLANKS};
use super::paths::{self, MALFORMED, PROTECTED};
use super::{HOSTS, TOOLS, built_in, ending, names, starting};
use crate::claude::grammar::{self, Form};
use crate::claude::path_pattern::PathPattern;
use crate::claude::{ClaudePolicy, CommandPattern, Setup, bash, modes, web};
use crate::proof::{Bounds, Clause, Kind, Level, Pattern, Predicate, Subject};

pub(super) const COMMANDS: &str = "matching commands";
pub(super) const READS: &str = "matching reads";
pub(super) const WRITES: &str = "matching writes";

/// Reads the pattern of an assertion, which is written as a deny rule of the project in `directory` would be.
///
/// The error is a lower-case clause.
pub fn subject(text: &str, home: &str, directory: &str) -> Result<Subject, &'static str> {
    let (action, layer) = (Decision::Deny, Layer::Project);
    let rule = Rule { text: text.into(), action, layer, file: directory.into(), line: 0 };
    let mut setup = Setup::new(home, directory);
    setup.existing_directories = setup.list_ambiguous_directories(std::slice::from_ref(&rule)).into_iter().collect();
    let form = grammar::parse(text, action).map_err(|dead| dead.why)?;
    // A claim about calls that nobody makes would be proved, and protect nothing.
    if let Some(dead) = crate::claude::facts::find_defect(&setup, &rule, &form) {
        return Err(dead.why);
    }
    let path = |pattern: &str| {
        let pattern = PathPattern::parse(pattern, &rule, &setup)?;
        let texts = paths::covered(&pattern, directory, &[]).without(MALFORMED.clone());
        if pattern.negated { Err("`!` has no meaning in an assertion") } else { Ok(texts) }
    };
    let (kind, texts) = match form {
        Form::Command(Dialect::Bash, pattern) if pattern.contains([';', '&', '|', '<', '>', '$', '`', '(', '\n']) => {
            return Err("it must be one simple command, with no operator, redirection or expansion");
        }
        Form::Command(Dialect::Bash, pattern) => (Kind::Command, commands::texts(&CommandPattern::parse(&pattern))),
        Form::Read(pattern) => (Kind::Read, path(&pattern)?),
        Form::Edit(pattern) => (Kind::Write, path(&pattern)?),
        Form::Domain(host) => (Kind::Fetch, names::hosts(&web::normalized(host))),
        Form::Tool(tool) => match &*tool {
            "Bash" => (Kind::Command, Pattern::anything()),
            "Read" => (Kind::Read, path("//**")?),
            "Edit" | "Write" => (Kind::Write, path("//**")?),
            "WebFetch" => (Kind::Fetch, Pattern::anything()),
            name if name.starts_with("mcp__") || name == "WebSearch" => {
                (Kind::Tool, Pattern::wildcard(name, &Pattern::anything()))
            }
            _ => return Err(KINDS),
        },
        _ => return Err(KINDS),
    };
    Ok(Subject { kind, texts })
}

const KINDS: &str = "an assertion is about `Bash`, `Read`, `Edit`, `WebFetch`, `WebSearch` or an MCP tool";

pub(super) fn of(policy: &ClaudePolicy, subject: &Subject, mode: Mode) -> Bounds {
    let (name, [mut loosest, mut strictest]) = match subject.kind {
        // One command is simply decided.
        Kind::Command if subject.texts.literal().is_some() => {
            (COMMANDS, [vec![every(Level::Allow)], vec![every(Level::Ask)]])
        }
        Kind::Command => (COMMANDS, command_bounds(policy, subject, mode)),
        Kind::Read => (READS, read_bounds(policy, subject, mode)),
        Kind::Write => (WRITES, write_bounds(policy, subject, mode)),
        Kind::Fetch => {
            let (rules, sites) = (policy.lower_hosts().clauses, web::preapproved_hosts());
            let loosest = [rules.clone(), vec![built_in(Pattern::texts(sites), Level::Allow)]].concat();
            (HOSTS, [loosest, rules])
        }
        Kind::Tool => {
            let mut rules = policy.lower_tools(policy.setup.classifies(mode)).clauses;
            let in_plan = (mode == modes::PLAN).then(|| built_in(starting("mcp__"), Level::Ask));
            let allows = rules.partition_point(|it| it.level != Level::Allow);
            rules.splice(allows..allows, in_plan);
            (TOOLS, [rules.clone(), rules])
        }
    };
    if mode == modes::BYPASS {
        loosest.push(every(Level::Allow));
        strictest.push(every(Level::Allow));
    } else if mode == modes::DONT_ASK || policy.setup.deny_instead_of_prompting && !policy.setup.classifies(mode) {
        loosest.iter_mut().filter(|it| it.level != Level::Allow).for_each(|it| it.level = Level::Deny);
        loosest.push(every(Level::Deny));
    }
    let [loosest, strictest] = [loosest, strictest].map(|clauses| Predicate::ordered(name, clauses));
    Bounds { texts: subject.texts.clone(), loosest, strictest }
}

fn every(level: Level) -> Clause {
    built_in(Pattern::anything(), level)
}

fn only(clauses: impl IntoIterator<Item = Clause>, wanted: fn(Level) -> bool) -> Vec<Clause> {
    let mut clauses: Vec<_> = clauses.into_iter().filter(|it| wanted(it.level)).collect();
    clauses.sort_by_key(|it| std::cmp::Reverse(it.level));
    clauses
}

fn gates(clauses: impl IntoIterator<Item = Clause>) -> Vec<Clause> {
    only(clauses, |level| level >= Level::Ask)
}

fn grants(clauses: impl IntoIterator<Item = Clause>) -> Vec<Clause> {
    only(clauses, |level| level == Level::Allow)
}

fn command_bounds(policy: &ClaudePolicy, subject: &Subject, mode: Mode) -> [Vec<Clause>; 2] {
    let [parts, ..] = policy.lower_commands();
    let parts = policy.in_mode(&parts, mode).clauses;
    let whole = |tool| grants(policy.whole_tool(tool, Pattern::anything()).filter(|_| !policy.setup.classifies(mode)));
    let word = Pattern::none_of(" \t").at_least_once();
    let sandbox = policy.setup.auto_allows_sandboxed(policy.setup.settings_version()).then(|| every(Level::Allow));
    let unruled = built_in(may_need_no_rule(mode), Level::Allow);
    let loosest = [parts.clone(), whole("Bash"), whole("Monitor"), sandbox.into_iter().chain([unruled]).collect()];

    let program = subject.texts.head();
    let is_plain = !program.is_empty() && !program.contains('=') && !bash::has_checked_arguments(program);
    let plain = if is_plain { Pattern::text(program).then(ARGUMENTS.clone()) } else { Pattern::either([]) };
    let reads =
        Pattern::sequence([Pattern::text("git"), BLANKS.clone(), Pattern::texts(["diff", "grep"]), ARGUMENTS.clone()]);
    let by_path =
        |it: Clause| Clause { pattern: word.clone().optional().then(Pattern::text("/")).then(it.pattern), ..it };
    let strictest = [
        vec![built_in(ordinary_command().complement(), Level::Allow)],
        gates(parts.iter().cloned().chain(policy.whole_tool("Bash", Pattern::anything()))),
        gates(parts.iter().cloned().map(by_path)),
        vec![built_in(plain.without(reads).complement(), Level::Ask)],
        grants(parts),
        whole("Bash"),
    ];
    [loosest.concat(), strictest.concat()]
}

/// Words and quoted strings with nothing for the shell to expand, and nothing that always prompts.
fn ordinary_command() -> Pattern {
    let letter = Pattern::class([('a', 'z'), ('A', 'Z'), ('+', ':'), ('=', '='), ('@', '@'), ('_', '_')]);
    let inside = Pattern::either([letter.clone(), Pattern::text(" ")]).at_least_once();
    let quoted =
        ["'", "\""].map(|quote| Pattern::sequence([Pattern::text(quote), inside.clone(), Pattern::text(quote)]));
    let word = Pattern::either(quoted.into_iter().chain([letter.at_least_once()]));
    let special = Pattern::anything().then(Pattern::texts(["/proc/", " ="])).then(Pattern::anything());
    word.clone().then(Pattern::text(" ").then(word).repeated()).without(special)
}

/// At least the commands that can run although no allow rule matches their text as it stands.
fn may_need_no_rule(mode: Mode) -> Pattern {
    let call = |command: &str| commands::texts(&CommandPattern::Prefix(command.into()));
    let wrappers = ["builtin", "command", "nice", "noglob", "nohup", "stdbuf", "time", "timeout", "xargs"];
    let accepted = ["cp", "mkdir", "rm", "rmdir", "touch"]
        .into_iter()
        .filter(|_| matches!(mode, modes::ACCEPT_EDITS | modes::AUTO));
    let assignment = Pattern::class([('A', 'Z'), ('0', '9'), ('_', '_')]).at_least_once().then(starting("="));
    let letter = Pattern::class([('a', 'z'), ('A', 'Z')]);
    let option =
        Pattern::text("-").then(Pattern::either([letter.clone(), starting("-").and(ending("-").complement())]));
    let option = option.and(Pattern::either([letter, Pattern::text("-")]).repeated());
    let read_only = bash::read_only_commands().map(|(command, options)| match options {
        None => call(&command),
        Some(options) => {
            let spaced = Pattern::sequence(command.split(' ').flat_map(|it| [Pattern::text(it), BLANKS.clone()]));
            call(&command).without(spaced.then(option.clone().without(Pattern::texts(options))).then(ARGUMENTS.clone()))
        }
    });
    Pattern::either(wrappers.into_iter().chain(accepted).map(call).chain(read_only).chain([assignment]))
}

/// The files that Claude Code keeps for itself, which it reads and writes unasked, and some more.
///
/// One note stands for all that subagents keep in the project, unless `subject` names their folder. Otherwise any
/// folder's name would also be found among those notes, and no assertion about a relative path could hold.
fn own_files(setup: &Setup, subject: &Subject) -> Clause {
    let notes = if subject.texts.mentions("/agent-memory") { "agent-memory" } else { "agent-memory/x/memory.md" };
    let in_project = [notes, "launch.json"].map(|it| format!("{}/.claude/{it}", setup.start).to_lowercase());
    let in_project = in_project.map(|it| if it.ends_with("memory") { starting(it) } else { Pattern::text(it) });
    let config = ["agent-memory/", "plans/", "projects/", "tasks", "teams"];
    let config = config.map(|it| format!("{}/{it}", setup.config_directory).to_lowercase());
    let places = config.into_iter().chain(["/tmp/claude-", "/private/tmp/claude-"].map(String::from)).map(starting);
    built_in(Pattern::either(places.chain(in_project)), Level::Allow)
}

/// Paths that prompt wherever they are, which no assertion can fairly be about.
fn odd_paths() -> Clause {
    let devices = Pattern::texts([".con", ".prn", ".aux", ".nul", "."]);
    let ports = Pattern::texts([".com", ".lpt"]).then(Pattern::class([('1', '9')]));
    let inside = Pattern::either([starting("./"), starting("~")]);
    built_in(Pattern::anything().then(Pattern::either([devices, ports, inside])), Level::Allow)
}

fn read_bounds(policy: &ClaudePolicy, subject: &Subject, mode: Mode) -> [Vec<Clause>; 2] {
    let rules = policy.path_clauses(&policy.reads, &Decision::ALL);
    let rules: Vec<_> = rules.into_iter().chain(policy.whole_tool("Read", Pattern::anything())).collect();
    let (inside, own) = (policy.inside_in_any_case(), vec![own_files(&policy.setup, subject)]);
    let blocked = Vec::from_iter(policy.setup.block_reads_outside.then(|| every(Level::Deny)));
    let instructions = starting(format!("{}/", policy.setup.config_directory.to_lowercase()));
    let blocked_at_least = blocked.iter().map(|_| built_in(instructions.clone().complement(), Level::Deny)).collect();
    let in_auto = Vec::from_iter(policy.setup.classifies(mode).then(|| every(Level::Allow)));
    let by_edit = policy.path_clauses(&policy.edits, &[Decision::Allow]);
    let remote = vec![odd_paths(), built_in(starting("/net/"), Level::Ask)];
    [
        [gates(rules.clone()), inside.clone(), own, blocked_at_least, grants(rules.clone()), by_edit, in_auto.clone()]
            .concat(),
        [remote, gates(rules.clone()), inside, blocked, grants(rules), in_auto].concat(),
    ]
}

fn write_bounds(policy: &ClaudePolicy, subject: &Subject, mode: Mode) -> [Vec<Clause>; 2] {
    let rules = policy.path_clauses(&policy.edits, &Decision::ALL);
    let [edit, write] = ["Edit", "Write"].map(|tool| policy.whole_tool(tool, Pattern::anything()).collect::<Vec<_>>());
    let [loosest, strictest] = {
        let levels = [&edit, &write].map(|it| it.iter().map(|it| it.level).max().unwrap_or(Level::Unruled));
        [levels[0].min(levels[1]), levels[0].max(levels[1])].map(every)
    };
    let unread = policy.path_clauses(&policy.reads, &[Decision::Deny]).into_iter();
    let unread = only(unread.chain(policy.whole_tool("Read", Pattern::anything())), |it| it == Level::Deny);
    let stopped = |whole: &Clause| gates([rules.clone(), unread.clone(), vec![whole.clone()]].concat());
    let guarded = if mode == modes::PLAN { Pattern::anything() } else { PROTECTED.clone() };
    let guarded = Vec::from_iter((mode != modes::BYPASS).then(|| built_in(guarded, Level::Ask)));
    let inside_if = |is_allowed| if is_allowed { policy.inside_in_any_case() } else { Vec::new() };
    let accepts = matches!(mode, modes::ACCEPT_EDITS | modes::AUTO);
    let config = starting(policy.setup.config_directory.to_lowercase());
    let walls = Pattern::either(policy.inside_in_any_case().into_iter().map(|it| it.pattern)).complement();
    let walls = Pattern::either(
        [config, starting("/net/")].into_iter().chain(policy.setup.block_writes_outside.then_some(walls)),
    );
    let allowed = |whole: Clause| grants(rules.iter().cloned().chain([whole]));
    let is_named = policy.tools_inside.iter().any(|rule| matches!(&*rule.pattern, "Edit" | "Write"));
    [
        [
            stopped(&loosest),
            vec![own_files(&policy.setup, subject)],
            guarded.clone(),
            allowed(loosest),
            inside_if(accepts || is_named),
        ]
        .concat(),
        [
            vec![odd_paths(), built_in(walls, Level::Ask)],
            stopped(&strictest),
            guarded,
            allowed(strictest),
            inside_if(accepts),
        ]
        .concat(),
    ]
}
