//! `why`: what the agent would decide, and by which rule.

mod answer;

use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use answer::{Answer, Circumstances};
use anyhow::{Context, anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use leastwise_agents::history::lines::MAX_LINE_BYTES;
use leastwise_agents::{AGENTS, Agent, FileState, Lookup, Machine, Repository};
use leastwise_model::{Action, Call, Host, Leak, Mode};
use leastwise_policy::{NoFiles, Request};
use leastwise_report::{Format, RenderError};
use serde_json::value::RawValue;

use crate::output::{OutputArgs, notice};
use crate::settings_args::{SettingsArgs, agent_parser};
use crate::{Exit, demo};

#[derive(clap::Args)]
pub struct Args {
    /// A command line, or a call such as `Read(.env)`
    #[arg(required_unless_present = "stdin", conflicts_with = "stdin")]
    call: Option<String>,
    /// With --json: read `{"tool": …, "input": …}` a line, and answer each on a line
    #[arg(long)]
    stdin: bool,
    /// Ask about a project of the built-in sample home
    #[arg(long, conflicts_with = "home")]
    demo: bool,
    /// The permission mode [default: the one that the settings choose]
    #[arg(long)]
    mode: Option<String>,
    /// Who shows the prompts: Claude Code's own terminal UI, or an app (an IDE, the desktop app, the SDK)
    #[arg(long, default_value = "terminal", value_parser = host_parser())]
    host: Host,
    /// The agent
    #[arg(long, value_parser = agent_parser(), default_value = AGENTS[0].name())]
    agent: &'static dyn Agent,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(serde::Deserialize)]
struct Question<'a> {
    // A hook's input has the other names.
    #[serde(alias = "tool_name")]
    tool: String,
    #[serde(borrow, alias = "tool_input")]
    input: Option<&'a RawValue>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let machine = if args.demo { demo::machine()? } else { args.settings.own_machine()? };
    let machine = args.settings.pin_versions(machine, &[args.agent]);
    let (directory, extra) = (directory(args, &machine)?, args.settings.extra(&machine)?);
    crate::settings_args::ensure_owned(&extra, &[args.agent])?;
    let settings = args.agent.settings(&machine, &Lookup { extra: &extra, ..Lookup::session(&directory) });
    if let Some(file) = settings.files.iter().find(|file| file.state == FileState::Unreadable) {
        let cause = file.problems.first().map_or("", |problem| &problem.message);
        return Err(anyhow!("cannot answer without `{}`: {cause}", file.path));
    }
    let mode = args.mode.as_deref().map_or(Ok(settings.policy.default_mode()), |name| mode(args.agent, name))?;
    let top = Repository::holding(&machine, &directory).map(|repository| repository.root);
    let top = top.filter(|top| args.call.is_some() && *top != directory && top != machine.home());
    let at_top = top.map(|top| args.agent.settings(&machine, &Lookup { extra: &extra, ..Lookup::session(&top) }));
    let guards = args.call.as_ref().map(|_| args.agent.extensions(&machine, &Lookup::session(&directory), &settings));
    let circumstances = Circumstances {
        at_top: at_top.as_ref(),
        extensions: guards.as_ref(),
        agent: args.agent,
        machine: &machine,
        settings: &settings,
        directory: &directory,
        mode,
        host: args.host,
        share: args.output.share,
    };
    match &args.call {
        Some(text) => {
            let answer = Answer::new(&typed_call(args.agent, text)?, &circumstances);
            args.output.emit(&answer.document(args.agent), &answer)?;
        }
        None => answer_lines(args, &circumstances)?,
    }
    Ok(Exit::Fine)
}

fn directory(args: &Args, machine: &Machine) -> anyhow::Result<String> {
    if args.settings.project_root.is_none() {
        if args.demo {
            return Ok(demo::PROJECT.to_owned());
        }
        if machine.path_of(Path::new(".")).is_none() {
            notice(
                "note: no project's settings count, since this directory is outside `--home`; name one with `--project-root`",
            );
        }
    }
    args.settings.directory(machine)
}

/// A mistyped call is an error: an answer about something else would pass for the one that was wanted.
fn typed_call(agent: &dyn Agent, text: &str) -> anyhow::Result<Call> {
    ensure!(!text.trim().is_empty(), "the call is empty");
    let call = agent.typed_call(text);
    let is_word = |tool: &str| !tool.is_empty() && tool.chars().all(|it| it.is_ascii_alphabetic() || it == '_');
    let Some((tool, rest)) = text.trim().split_once('(').filter(|(tool, _)| is_word(tool)) else { return Ok(call) };
    let request = Request::new(&call, agent.modes()[0], "/", &NoFiles);
    let is_understood = match &call.action {
        Action::Shell(_, line) if line == text => request.script().is_none_or(|script| script.fault.is_none()),
        Action::Other => rest.starts_with("{\"") || tool.to_ascii_lowercase().contains("search"),
        _ => rest.trim() != ")",
    };
    ensure!(
        is_understood,
        "`{text}` is neither a command line nor a known call; write a call as `Read(.env)`, or give its input as in `Tool({{\"key\": 1}})`"
    );
    drop(request);
    Ok(call)
}

/// Whether the call has no command, path or the like, though calls of its tool do.
fn lacks_subject(agent: &dyn Agent, call: &Call) -> bool {
    let example = || agent.typed_call(&format!("{}(x)", call.tool));
    call.action == Action::Other && Some(example()).is_some_and(|it| it.tool == call.tool && it.action != Action::Other)
}

fn host_parser() -> impl TypedValueParser<Value = Host> {
    PossibleValuesParser::new(["app", "terminal"]).map(|name| if name == "app" { Host::App } else { Host::Terminal })
}

fn mode(agent: &dyn Agent, name: &str) -> anyhow::Result<Mode> {
    agent.mode(name).with_context(|| {
        let modes: Vec<_> = agent.modes().iter().map(|mode| mode.0).collect();
        format!("{} has no mode `{name}`; its modes are {}", agent.title(), modes.join(", "))
    })
}

/// Answers each line as it comes, so that another program can hold a conversation.
fn answer_lines(args: &Args, circumstances: &Circumstances<'_>) -> anyhow::Result<()> {
    ensure!(args.output.format() == Format::Json, "`--stdin` needs `--json`");
    ensure!(
        args.output.files().next().is_none(),
        "`--stdin` writes to stdout, so it takes no `--output`, `--html` or `--also`"
    );
    for file in circumstances.settings.files.iter().filter(|file| file.state == FileState::Discarded) {
        notice(&format!("warning: {} discards `{}`", args.agent.title(), file.path));
    }
    let mut stdout = io::stdout().lock();
    for number in 1_u64.. {
        let bad_line = || format!(r#"line {number} of stdin is not {{"tool": …, "input": …}}"#);
        let mut line = String::new();
        let length = io::stdin().lock().take(MAX_LINE_BYTES as u64 + 1).read_line(&mut line).with_context(bad_line)?;
        ensure!(length <= MAX_LINE_BYTES, "line {number} of stdin is longer than {} MB", MAX_LINE_BYTES >> 20);
        if length == 0 {
            break;
        }
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            continue;
        }
        let question: Question<'_> = serde_json::from_str(line).with_context(bad_line)?;
        let call = args.agent.call(&question.tool, question.input.map_or("{}", RawValue::get));
        if lacks_subject(args.agent, &call) {
            notice(&format!("warning: line {number} of stdin does not say what `{}` acts on", call.tool));
        }
        let answer = serde_json::to_string(&Answer::new(&call, circumstances))? + "\n";
        Leak::find(&answer).map_or(Ok(()), |leak| Err(RenderError::Withheld(leak)))?;
        stdout.write_all(answer.as_bytes())?;
    }
    Ok(())
}
