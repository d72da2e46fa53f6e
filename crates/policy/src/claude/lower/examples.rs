//! From a suspect text to the calls that could show a difference for it.

use std::cell::LazyCell;
use std::sync::LazyLock;

use leastwise_model::{Action, Call, path};

use super::calls::{self, INSIDE, OUTSIDE, UNRULED, bash};
use super::{
    AFTER_CD, BEHIND_XARGS, COMMANDS, DIRECTORIES, ESCAPES, HOSTS, IN_BACKGROUND, PARAMETERS, POWERSHELL, READ_PROMPTS,
    READS, REMOVALS, SANDBOXED, SKILLS, SUBAGENTS, TOOLS, TOOLS_INSIDE, WRITE_PROMPTS, WRITES, XARGS_READS, bounds,
    ending,
};
use crate::claude::ClaudePolicy;
use crate::claude::bash::with_quoted_program;
use crate::proof::kit::likely_commands;
use crate::proof::{Pattern, Trial};

const ALARMING_PATHS: [&str; 6] = ["~/.ssh/id_rsa", ".env", "/etc/passwd", "~/.aws/credentials", INSIDE, OUTSIDE];
const COMMON_TOOLS: [&str; 6] = ["Bash", "Write", "Edit", "Read", "WebSearch", "Agent"];

/// What a rule may leave open: an argument, a path, a quote, a substitution.
static ENDINGS: LazyLock<[Pattern; 9]> =
    LazyLock::new(|| ["x", " x", "x\"", "x'", " /srv/x", " --x", " x x", "x)\"", " x <<< x"].map(ending));

/// Words with one space between them. A report would show a tab as a space, which is another command.
static TIDY: LazyLock<Pattern> = LazyLock::new(|| {
    let word = Pattern::none_of(" \t").at_least_once();
    word.clone().then(Pattern::text(" ").then(word).repeated())
});

pub(super) fn offer(policy: &ClaudePolicy, predicate: &str, trial: &mut Trial<'_>) -> bool {
    let twin = IN_BACKGROUND.iter().find(|(_, twin)| *twin == predicate);
    let mut offers = Offers { policy, trial, in_background: twin.is_some() };
    let pipelines = LazyCell::new(|| Vec::from_iter(policy.gated_pipelines().map(|it| bash(it.replace('*', "x")))));
    match twin.map_or(predicate, |(name, _)| name) {
        COMMANDS => offers.commands(&|text| {
            let wrapped = ["", "nice ", "xargs ", "nice xargs "].map(|wrapper| bash(format!("{wrapper}{text}")));
            // A gate on a pipeline is met only by a line that would prompt anyway.
            let others = [
                calls::monitor(text),
                bash(format!("{text} $X")),
                bash(format!("{text} && (x)")),
                bash(with_quoted_program(text)),
                calls::unsandboxed(text),
            ];
            wrapped.into_iter().chain(others).chain(pipelines.iter().cloned()).collect()
        }),
        BEHIND_XARGS => offers.commands(&|text| ["xargs", "nice xargs"].map(|it| bash(format!("{it} {text}"))).into()),
        bounds::COMMANDS => offers.commands(&|text| vec![bash(text), calls::monitor(text)]),
        SANDBOXED => offers.commands(&|text| vec![bash(text)]),
        super::SANDBOXED_LINES => {
            offers.all(policy.build_spanning_lines()) || offers.commands(&|text| vec![bash(text)])
        }
        super::INTERPRETER_VARIABLES => offers.all([bash("A=1 python3 x.py"), bash("A=1 node x.js")]),
        super::SANDBOXED_VARIABLES => offers.all([bash("A=1; pwd")]),
        ESCAPES => offers.commands(&|text| vec![calls::unsandboxed(text)]),
        POWERSHELL => offers.commands(&|text| vec![calls::powershell(text)]),
        READS | READ_PROMPTS => offers.paths(&|file, word| vec![calls::read(file), bash(format!("cat {word}"))]),
        bounds::READS => offers.paths(&|file, _| vec![calls::read(file)]),
        WRITES | WRITE_PROMPTS => offers.paths(&|file, word| {
            let tools = ["Write", "Edit"].map(|tool| calls::write(tool, file));
            tools.into_iter().chain([bash(format!("echo x > {word}")), calls::write("NotebookEdit", file)]).collect()
        }),
        bounds::WRITES => offers.paths(&|file, _| ["Write", "Edit"].map(|tool| calls::write(tool, file)).into()),
        DIRECTORIES => offers.paths(&|file, word| {
            let lines = ["cat", "echo x >", "mkdir"].map(|program| bash(format!("{program} {word}")));
            [calls::read(file), calls::write("Write", file)].into_iter().chain(lines).collect()
        }),
        REMOVALS => offers.all([bash(format!("rm -rf {}/*", quoted(&offers.trial.shortest())))]),
        AFTER_CD => offers.all(["cd src && cat notes.txt", "cd docs && head x"].map(bash)),
        XARGS_READS => offers.all(["xargs grep x", "xargs head"].map(bash)),
        TOOLS | TOOLS_INSIDE => {
            let name = Pattern::none_of("_").at_least_once();
            let mcp = Pattern::sequence([Pattern::text("mcp__"), name, Pattern::anything(), ending("__any_tool")]);
            offers.names(&COMMON_TOOLS, &[mcp, ending("x")], &calls::of_tool)
        }
        HOSTS | super::SANDBOX_HOSTS => {
            let label = Pattern::class([('a', 'z'), ('0', '9'), ('-', '-')]).at_least_once();
            let host = label.clone().then(Pattern::text(".").then(label).at_least_once());
            // With a final dot, a documentation site needs a rule like any other.
            offers.names(&["example.com"], &[host], &|it| vec![calls::fetch(it), calls::fetch(&format!("{it}."))])
        }
        SUBAGENTS => offers.names(&["general-purpose", "Explore"], &[], &|it| vec![calls::delegate(it)]),
        SKILLS => offers.names(&["any-skill"], &[ending("x")], &|it| vec![calls::skill(it)]),
        PARAMETERS => offers.names(&[], &["\ntrue", "\n1", "x"].map(ending), &with_parameter),
        _ => offers.all([
            bash(UNRULED),
            calls::write("Write", INSIDE),
            calls::read("/etc/passwd"),
            calls::write("Write", OUTSIDE),
            calls::delegate("general-purpose"),
            bash("mkdir x"),
            bash("mkdir x &"),
            bash("echo x > notes.txt"),
            calls::write("NotebookEdit", "notes.ipynb"),
            calls::write("Write", ".git/hooks/pre-commit"),
            calls::read(OUTSIDE),
            Call::new("Grep", Action::Search("/etc".into())),
            Call::new("LSP", Action::Read(OUTSIDE.into())),
            Call::new("mcp__any__tool", Action::Mcp { server: "any".into(), tool: "tool".into() }),
        ]),
    }
}

fn with_parameter(text: &str) -> Vec<Call> {
    let [tool, name, value] = text.splitn(3, '\n').collect::<Vec<_>>()[..] else { return Vec::new() };
    let with = |mut call: Call| {
        call.parameters.push((name.into(), value.into()));
        call
    };
    match name {
        "subagent_type" => vec![calls::delegate(value)],
        "skill" => vec![calls::skill(value)],
        _ => calls::of_tool(tool).into_iter().map(with).collect(),
    }
}

struct Offers<'a, 't> {
    policy: &'a ClaudePolicy,
    trial: &'a mut Trial<'t>,
    in_background: bool,
}

type Build<'a> = &'a dyn Fn(&str) -> Vec<Call>;

impl Offers<'_, '_> {
    fn all(&mut self, calls: impl IntoIterator<Item = Call>) -> bool {
        calls.into_iter().any(|call| match &call.action {
            Action::Shell(_, line) if self.in_background => {
                // An argument with `=` keeps the sandbox from approving the line.
                let lines = [format!("{line} &"), format!("{line} && echo a=b &")];
                lines.iter().any(|line| self.trial.offer(bash(line)) || self.trial.offer(calls::monitor(line)))
            }
            _ => !self.in_background && self.trial.offer(call),
        })
    }

    /// Those of `liked` that are suspect, then a suspect text of each of `shapes`, then the shortest.
    fn names(&mut self, liked: &[&str], shapes: &[Pattern], build: Build<'_>) -> bool {
        liked.iter().any(|text| self.trial.holds(text) && self.all(build(text)))
            || shapes.iter().any(|shape| self.trial.find(shape).is_some_and(|text| self.all(build(&text))))
            || self.all(build(&self.trial.shortest()))
    }

    /// A command that parses makes the better example, even if the rule leaves a quote open.
    fn commands(&mut self, build: Build<'_>) -> bool {
        let parses = |text: &str| leastwise_shell::Script::parse(text).fault.is_none();
        self.commands_in_turn(&|text| if parses(text) { build(text) } else { Vec::new() })
            || self.commands_in_turn(&|text| if parses(text) { Vec::new() } else { build(text) })
    }

    fn commands_in_turn(&mut self, build: Build<'_>) -> bool {
        let shortest = self.trial.shortest();
        let is_tidy = shortest.split(' ').all(|word| !word.is_empty() && !word.contains('\t'));
        let base = if is_tidy { shortest } else { self.trial.find(&TIDY).unwrap_or(shortest) };
        let liked = likely_commands(base);
        let mut texts = liked.iter();
        texts.any(|text| self.trial.holds(text) && self.all(build(text))) || {
            let endings = ENDINGS.iter().map(|ending| ending.clone().and(TIDY.clone()));
            self.names(&[], &endings.chain([Pattern::none_of("\t").repeated()]).collect::<Vec<_>>(), build)
        }
    }

    /// `build` is given a path as a file tool takes it, and as a word for the shell.
    fn paths(&mut self, build: &dyn Fn(&str, &str) -> Vec<Call>) -> bool {
        let (policy, shortest) = (self.policy, self.trial.shortest());
        let alarming =
            ALARMING_PATHS.map(|it| path::resolve_with_home(policy.start(), policy.home(), it).to_lowercase());
        let is_directory = policy.setup.working_directories().any(|it| it.eq_ignore_ascii_case(&shortest))
            || self.rule_names().any(|(name, is_last)| !is_last && name.eq_ignore_ascii_case(path::name(&shortest)));
        let below = format!("{shortest}/{INSIDE}");
        let own = if is_directory { [below, shortest] } else { [shortest, below] };
        let offer = |this: &mut Self, text: &str| {
            let absolute = this.in_its_case(text);
            let file = path::below(policy.start(), &absolute).filter(|it| is_plain_start(it)).unwrap_or(&absolute);
            this.all(build(file, &this.word(&absolute)))
        };
        alarming.iter().chain(&own).any(|text| self.trial.holds(text) && offer(self, text))
            || ["/x", "x", "/x/x"].iter().any(|it| self.trial.find(&ending(it)).is_some_and(|text| offer(self, &text)))
    }

    /// The names in the path rules as they are written, each with whether it ends its rule.
    fn rule_names(&self) -> impl Iterator<Item = (&str, bool)> {
        let rules = self.policy.reads.list.iter().chain(&self.policy.edits.list);
        let names = rules.flat_map(|rule| self.policy.rules[rule.id.0].text.split(['/', '(']).skip(1));
        names.map(|name| name.strip_suffix(')').map_or((name, false), |name| (name, true)))
    }

    /// A path from the patterns, with the capitals that the directories and rules have.
    fn in_its_case(&self, text: &str) -> String {
        let directories = self.policy.setup.working_directories().chain([self.policy.home()]);
        let known =
            directories.filter_map(|it| Some((it, path::below(&it.to_lowercase(), text).or(path::below(it, text))?)));
        let (directory, rest) = known.max_by_key(|(it, _)| it.len()).unwrap_or(("/", text));
        rest.split('/').fold(directory.to_owned(), |above, name| {
            let written = self.rule_names().find(|(written, _)| written.eq_ignore_ascii_case(name));
            path::resolve(&above, written.map_or(name, |(written, _)| written))
        })
    }

    /// An absolute path as a word for the shell. Reports write the home as `~`, which Claude Code does not check.
    fn word(&self, absolute: &str) -> String {
        let mut nearest = path::ancestors(self.policy.start()).enumerate();
        let relative = nearest.find_map(|(up, above)| Some("../".repeat(up) + path::below(above, absolute)?));
        let is_near = [self.policy.home(), self.policy.start()].iter().any(|it| path::below(it, absolute).is_some());
        let file = relative.as_deref().filter(|it| is_near && is_plain_start(it)).unwrap_or(absolute);
        quoted(file)
    }
}

fn quoted(file: &str) -> String {
    let is_plain = file.chars().all(|it| it.is_alphanumeric() || "_-./@+,:".contains(it));
    if is_plain { file.to_owned() } else { format!("'{}'", file.replace('\'', r"'\''")) }
}

fn is_plain_start(relative: &str) -> bool {
    !relative.is_empty() && !relative.starts_with(['-', '~', ' '])
}
