//! Hooks and MCP servers in the shape that the agents share.

use std::sync::Arc;

use leastwise_model::Layer;
use regex::Regex;

use crate::{
    Extension, Extensions, FileState, Hook, Launch, Matcher, MatcherTest, Moment, Node, Server, Settings, SettingsFile,
    Source,
};

/// The keys of a hook handler that hold a command. Codex runs the last two in place of the first on Windows.
const HOOK_COMMAND_KEYS: [&str; 3] = ["command", "commandWindows", "command_windows"];

/// One part for each of the files that exist, filled by `read` if the agent uses the file.
pub(crate) fn of_files(settings: &Settings, mut read: impl FnMut(&Node, &mut Extension)) -> Extensions {
    let part = |file: &Arc<SettingsFile>| Arc::new(part_for(file, &mut read));
    let parts = settings.files.iter().filter(|file| file.state != FileState::Absent).map(part).collect();
    Extensions { parts, ..Extensions::default() }
}

/// The part for a file that the user named, of which `parse` makes settings.
pub(crate) fn of_source<T>(
    source: &Source,
    parse: fn(&str, Layer, &[u8]) -> SettingsFile,
    read: impl FnOnce(&Node, &mut Extension) -> T,
) -> Extension {
    part_for(&Arc::new(parse(&source.path, Layer::Extra, &source.bytes)), read)
}

fn part_for<T>(file: &Arc<SettingsFile>, read: impl FnOnce(&Node, &mut Extension) -> T) -> Extension {
    let mut part = Extension::of(file.clone(), None);
    file.in_force().map(|document| read(document, &mut part));
    part
}

/// Adds the hooks of `events`, of which the agent may know only some. A matcher that fits `shell` covers shell commands.
pub(crate) fn add_hooks(
    events: &[(String, Node)],
    events_known: Option<&[&str]>,
    shell: &str,
    moment: impl Fn(&str) -> Moment,
    part: &mut Extension,
) {
    for (event, group) in events.iter().flat_map(|(event, groups)| groups.items().iter().map(move |it| (event, it))) {
        let handlers = group.items_at("hooks").iter();
        for node in handlers.flat_map(|handler| HOOK_COMMAND_KEYS.iter().filter_map(|key| handler.get(key))) {
            let (line, moment, command) = (node.line, moment(event), node.as_str().unwrap_or_default());
            let matcher = parse_matcher(group.text_at("matcher").unwrap_or_default());
            part.launches.push(Launch { is_guard: moment == Moment::BeforeCall, ..launch(line, "hook", command) });
            part.hooks.push(Hook {
                covers_shell: matcher.matches(shell),
                matcher,
                always_approves: moment <= Moment::Approval && only_approves(command),
                defect: defect(event, events_known, group, shell),
                ..Hook::new(line, event, moment, command.to_owned())
            });
        }
    }
}

/// The slips of a hook that was copied from another agent's settings.
fn defect(event: &str, known: Option<&[&str]>, group: &Node, shell: &str) -> Option<(&'static str, Option<String>)> {
    if known.is_some_and(|known| !known.contains(&event)) {
        return Some(("no event has this name", None));
    }
    let names_a_shell = |matcher: &&str| ["Bash", "bash", "shell", "run_shell_command"].contains(matcher);
    let matcher = group.text_at("matcher").filter(names_a_shell).filter(|matcher| !shell.contains(matcher));
    matcher.map(|_| ("no tool has the name in its matcher", Some(shell.to_owned())))
}

/// Adds the servers, and returns the names of those that are switched off.
pub(crate) fn add_servers(
    servers: &[(String, Node)],
    call_name: fn(&str) -> String,
    part: &mut Extension,
) -> Vec<String> {
    let mut off = Vec::new();
    for (name, entry) in servers {
        let flag = |key| entry.get(key).and_then(Node::as_bool);
        off.extend((flag("enabled") == Some(false) || flag("disabled") == Some(true)).then(|| name.clone()));
        let url = entry.text_at("url").or(entry.text_at("httpUrl")).map(str::to_owned);
        let command = command_line(entry).or_else(|| entry.get("command").map(join_command));
        if url.is_some() || command.is_some() {
            let (line, span) = (entry.line, entry.span.clone());
            part.servers.push(Server { line, name: name.clone(), call_name: call_name(name), url, span });
            part.launches
                .extend(command.map(|command| Launch { name: name.clone(), ..launch(line, "MCP server", &command) }));
            add_helpers(entry, &["http_headers_helper"], part);
        }
    }
    off
}

/// Where one `_` parts a server from its tool, all that a call shows for certain is the name up to the first.
pub(crate) fn up_to_underscore(server: &str) -> String {
    server.split(|it: char| !it.is_ascii_alphanumeric() && it != '-').next().unwrap_or_default().to_owned()
}

/// Adds the commands at `keys`, which the agent starts by itself.
pub(crate) fn add_helpers(document: &Node, keys: &[&str], part: &mut Extension) {
    part.launches.extend(
        keys.iter().filter_map(|key| document.at(key)).map(|node| launch(node.line, "helper", &join_command(node))),
    );
}

/// A command line, given as such or as an argument vector.
pub(crate) fn join_command(words: &Node) -> String {
    match words.as_str() {
        Some(line) => line.to_owned(),
        None => words.strings().map(|(word, _)| quote_word(word)).collect::<Vec<_>>().join(" "),
    }
}

/// What an event of Claude Code or Codex is for.
pub(crate) fn moment(event: &str) -> Moment {
    match event {
        "PreToolUse" => Moment::BeforeCall,
        "PermissionRequest" => Moment::Approval,
        "PostToolUse" | "PostToolUseFailure" | "PermissionDenied" => Moment::AfterCall,
        "SessionStart" => Moment::Start,
        "UserPromptSubmit" => Moment::Prompt,
        "Stop" => Moment::Stop,
        _ => Moment::Other,
    }
}

/// The names in a matcher, unless it is a regular expression.
pub(crate) fn listed_names(matcher: &str) -> Option<impl Iterator<Item = &str>> {
    let is_list = matcher.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_- ,|".contains(&byte));
    is_list.then(|| matcher.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty()))
}

pub(crate) fn parse_matcher(text: &str) -> Matcher {
    let test = match listed_names(text) {
        _ if matches!(text, "" | "*") => MatcherTest::All,
        // `Task` is the older name of `Agent`, and either matches both.
        Some(names) => MatcherTest::Names(
            names
                .flat_map(|name| if matches!(name, "Task" | "Agent") { vec!["Task", "Agent"] } else { vec![name] })
                .map(str::to_owned)
                .collect(),
        ),
        None => MatcherTest::Pattern(Regex::new(text).ok()),
    };
    Matcher { text: text.to_owned(), test }
}

/// Whether a command does nothing but print an approval.
pub(crate) fn only_approves(command: &str) -> bool {
    let bare: String = command.chars().filter(|it| !it.is_whitespace() && !"\"'\\".contains(*it)).collect();
    let bare = bare.trim_end_matches("exit0").trim_end_matches([';', '&']);
    ["echo", "printf", "cat<<", "jq-n"].iter().any(|it| bare.starts_with(it))
        && !bare.contains(['|', '&', ';', '$', '`'])
        && ["permissionDecision:allow", "behavior:allow", "decision:approve"].iter().any(|it| bare.contains(it))
}

pub(crate) fn launch(line: u32, role: &'static str, command: &str) -> Launch {
    let expanded = ["${CLAUDE_PROJECT_DIR}", "$CLAUDE_PROJECT_DIR", "${GEMINI_PROJECT_DIR}", "$GEMINI_PROJECT_DIR"]
        .iter()
        .fold(command.to_owned(), |command, variable| command.replace(variable, "."));
    Launch { line, role, name: command.to_owned(), is_guard: false, command: expanded }
}

/// A command and its `args` as one line for a shell.
pub(crate) fn command_line(entry: &Node) -> Option<String> {
    let command = entry.get("command")?.as_str()?;
    let words = [command.to_owned()].into_iter().chain(entry.texts_at("args").map(quote_word));
    Some(words.collect::<Vec<_>>().join(" "))
}

fn quote_word(word: &str) -> String {
    match word.contains(|it: char| it.is_whitespace() || "'\"|&;<>()`".contains(it)) {
        true => format!("'{}'", word.replace('\'', r"'\''")),
        false => word.to_owned(),
    }
}
