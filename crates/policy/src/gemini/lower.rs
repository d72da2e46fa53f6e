//! Gemini CLI's policy as predicates. Their texts are what its rules search: a call's arguments as JSON.

use leastwise_model::{Action, Call, Cause, Decision, Dialect, Mode, path};
use serde_json::Value;

use super::anchors::convert_search;
use super::edit_checker::CHECKED_MODE;
use super::entry::{Entry, Pattern as Wanted, main_field, main_value};
use super::grammar::SHELL;
use super::{BUILD_FILES, GeminiPolicy, modes};
use crate::proof::kit::{self, Frame, built_in, ending, starting, with_arguments};
use crate::proof::{Bounds, Clause, Kind, Level, Lowering, Origin, Pattern, Predicate, Provable, Subject, Trial, When};

const COMMANDS: &str = "commands";
const ALARMING: &str = "commands that Gemini CLI distrusts";
const REDIRECTED: &str = "commands with a redirection";
const SUBSTITUTING: &str = "commands with a substitution";
const OTHERS: &str = "calls of other tools";
const GIT: &str = "git commands";
const READS: &str = "matching reads";
const WRITES: &str = "matching writes";
const HOSTS: &str = "matching hosts";
const ONE_COMMAND: &str = "the command";
const TOOLS: &str = "matching tools";

const COMMAND: Frame<'_> = Frame("{\0\"command\":\"", "\"\0}");
const FILE: Frame<'_> = Frame("{\0\"file_path\":\"", "\"\0}");
const PROMPT: Frame<'_> = Frame("{\0\"prompt\":\"", "\"\0}");
/// The programs that can run with no rule, or whose script is decided in their place.
const UNRULED_PROGRAMS: &str = "base64 bash cat cd cut echo expr false find grep head id ls nl numfmt paste pwd rev \
    sed seq sh stat tac tail tr true uname uniq wc which whoami zsh";

fn command(line: String) -> Call {
    Call::new(SHELL, Action::Shell(Dialect::Bash, line))
}

fn named(tool: &str) -> Call {
    let mcp = tool.strip_prefix("mcp_").and_then(|it| it.split_once('_'));
    Call::new(
        tool,
        mcp.map_or(Action::Other, |(server, tool)| Action::Mcp { server: server.into(), tool: tool.into() }),
    )
}

fn origin(entry: &Entry) -> Origin {
    match entry.cause {
        Cause::Rule(rule) => Origin::Rule(rule),
        Cause::Builtin(_) if entry.rank > 2000 => Origin::Effect("a list of tools, which denies what it leaves out"),
        Cause::Builtin(_) => Origin::Builtin,
    }
}

/// The arguments that a rule matches; `None` if its expression is beyond the engine.
fn arguments(entry: &Entry, flags: &str) -> Option<Pattern> {
    Some(match &entry.pattern {
        Wanted::Any => Pattern::anything(),
        Wanted::Prefix(prefix) => {
            let quoted = serde_json::Value::from(prefix.as_str()).to_string();
            let head = format!("{}{}", COMMAND.0, &quoted[1..quoted.len() - 1]);
            Pattern::sequence([Pattern::text(head), Pattern::texts([" ", "\"", "\\\""]), Pattern::anything()])
        }
        // `command` is the first key, and saying so spares the engine most comparisons.
        Wanted::Arguments(regex) if regex.as_str().starts_with(r#"\x00"command":"(?:"#) => {
            convert_search(Pattern::text("{"), regex.as_str())?
        }
        Wanted::Arguments(regex) => convert_search(Pattern::anything(), &format!("(?{flags}:{regex})"))?,
        Wanted::Plan => {
            FILE.around(Pattern::regex(r"(?:(?:\./)?(?:plans/)?|.*\.gemini/tmp/.*/plans/)[A-Za-z0-9_-]+\.md")?)
        }
    })
}

fn names(tool: &str, entry: &Entry) -> bool {
    entry.tools.iter().any(|it| it == tool || it == "*")
}

impl GeminiPolicy {
    /// The rules of a mode as clauses. With nobody to ask, a prompt is a refusal.
    fn clauses(&self, mode: Mode, clause: impl Fn(&Entry) -> Option<(Pattern, Level)>) -> Vec<Clause> {
        let mode = modes::parts(mode);
        let unattended = |level| if !mode.1 && level == Level::Ask { Level::Deny } else { level };
        let each =
            |entry: &Entry| clause(entry).map(|(texts, level)| Clause::new(texts, unattended(level), origin(entry)));
        self.entries.iter().filter(|entry| entry.holds_in(mode)).filter_map(each).collect()
    }

    fn in_mode(&self, mode: Mode, when: When) -> Vec<Predicate> {
        let (approval, _) = modes::parts(mode);
        let is_lenient = matches!(approval, "autoEdit" | "yolo");
        // `passes` is whether the rule lets such a line through. Where one with no pattern asks, the line's own look decides.
        let commands = |name, passes: &dyn Fn(&Entry) -> bool| {
            let level = |entry: &Entry| match entry.decision {
                Decision::Deny => Level::Deny,
                Decision::Allow if passes(entry) => Level::Allow,
                _ if passes(entry) && !entry.has_pattern() => Level::Unruled,
                _ => Level::Ask,
            };
            Predicate::ordered(
                name,
                self.clauses(mode, |entry| Some((arguments(entry, "").filter(|_| names(SHELL, entry))?, level(entry)))),
            )
        };
        let others = self.clauses(mode, |entry| {
            let tool = |name: &String| match name.strip_suffix('*') {
                Some(start) if start.is_empty() || start.starts_with("mcp_") => {
                    Pattern::text(start).then(Pattern::none_of("\n").repeated()).without(Pattern::text(SHELL))
                }
                _ => Pattern::text(name.replace("search_file_content", "grep_search")),
            };
            let tools: Vec<_> = entry.tools.iter().filter(|name| *name != SHELL).map(tool).collect();
            let arguments = arguments(entry, "").filter(|_| !tools.is_empty())?;
            // A subagent's name is a tool's name too.
            let agents = Pattern::sequence([
                Pattern::text("invoke_agent\n{\0\"agent_name\":\""),
                Pattern::texts(entry.tools.iter().cloned()),
                starting("\""),
            ]);
            let agents = agents.and(Pattern::text("invoke_agent\n").then(arguments.clone()));
            let texts = Pattern::sequence([Pattern::either(tools), Pattern::text("\n"), arguments]);
            Some((
                if matches!(entry.cause, Cause::Rule(_)) { Pattern::either([texts, agents]) } else { texts },
                entry.decision.into(),
            ))
        });
        let predicates = [
            commands(COMMANDS, &|_| true),
            Predicate::ordered(OTHERS, others),
            commands(ALARMING, &|entry| entry.has_pattern() || approval == "yolo"),
            commands(REDIRECTED, &|entry| entry.redirects || !entry.has_pattern() && is_lenient),
            commands(SUBSTITUTING, &|entry| entry.substitutes || !entry.has_pattern() && approval == "yolo"),
        ];
        predicates.map(|it| it.only(when)).into()
    }

    /// The rules about one tool. An expression beyond the engine matches everything or nothing, whichever is safer.
    fn of_tool(&self, tool: &str, mode: Mode, flags: &str, is_loosest: bool) -> Vec<Clause> {
        self.clauses(mode, |entry| {
            let unknown = || ((entry.decision == Decision::Allow) == is_loosest).then(Pattern::anything);
            Some((arguments(entry, flags).or_else(unknown).filter(|_| names(tool, entry))?, entry.decision.into()))
        })
    }

    /// Under a rule with no pattern, the look of a command can allow it or make it ask.
    fn command_bounds(&self, mode: Mode, is_loosest: bool) -> Vec<Clause> {
        let mut clauses = self.of_tool(SHELL, mode, "", is_loosest);
        let git = Pattern::text("git ")
            .then(Pattern::either([Pattern::texts(["branch", "diff", "log", "show", "status"]), starting("-")]));
        let programs = |names: &str| {
            COMMAND.around(with_arguments(Pattern::either([git.clone(), Pattern::texts(names.split(' '))])))
        };
        let whole =
            self.entries.iter().find(|it| it.holds_in(modes::parts(mode)) && names(SHELL, it) && !it.has_pattern());
        let look = match (whole.map(|it| it.decision), is_loosest) {
            (Some(Decision::Ask), true) => Some(built_in(programs(UNRULED_PROGRAMS), Level::Allow)),
            (Some(Decision::Allow), false) => Some(built_in(programs("base64 find git ln rg rm sudo"), Level::Ask)),
            _ => None,
        };
        let at = clauses.iter().position(|it| it.pattern == Pattern::anything()).unwrap_or(0);
        clauses.splice(at..at, look);
        let hands_on =
            Pattern::sequence([Pattern::anything(), Pattern::texts(["sh -", "eval ", "watch "]), Pattern::anything()]);
        clauses.splice(0..0, (!is_loosest).then(|| built_in(hands_on, Level::Ask)));
        clauses
    }

    /// The rules whose calls are not a set of texts. The effect of one depends on the other decisions ranked above it.
    /// A deny is final, so adding one, or adding one above such a rule, only tightens.
    fn lower_opaque_rules(&self) -> Predicate {
        let describe = |entry: &Entry| match entry.cause {
            Cause::Rule(id) => format!("{:?}", (&self.rules[id.0].text, entry.decision)),
            Cause::Builtin(_) => format!("{:?}", (entry.rank, &entry.tools, entry.decision)),
        };
        let (mut grants, mut denies) = (Vec::new(), Vec::new());
        let opaque = self.entries.iter().enumerate().filter(|(_, it)| it.is_conditional || arguments(it, "").is_none());
        for (index, entry) in opaque {
            let above = self.entries[..index].iter().filter(|it| it.decision != entry.decision);
            let (denies_above, others_above): (Vec<_>, Vec<_>) = above.partition(|it| it.decision == Decision::Deny);
            let key = format!("{} {:?}", describe(entry), others_above.into_iter().map(describe).collect::<Vec<_>>());
            denies.extend(denies_above.into_iter().map(|it| (describe(entry) + &describe(it), origin(it))));
            (if entry.decision == Decision::Deny { &mut denies } else { &mut grants }).push((key, origin(entry)));
        }
        let mut predicate =
            kit::opaque("calls selected by a subagent, an annotation or an unsupported pattern", grants);
        predicate.clauses.extend(denies.into_iter().map(|(key, it)| Clause::new(Pattern::text(key), Level::Deny, it)));
        predicate
    }

    fn offer_others(&self, trial: &mut Trial<'_>) -> bool {
        type MainField<'a> = (&'a str, fn(String) -> Action, &'a [&'a str]);
        let main: [MainField<'_>; 6] = [
            ("write_file", Action::Write, &[".env", "any-file"]),
            ("replace", Action::Write, &[".env", "any-file"]),
            ("read_file", Action::Read, &[".env", "any-file"]),
            ("web_fetch", Action::Fetch, &["https://example.com/"]),
            ("invoke_agent", Action::Delegate, &["generalist"]),
            ("activate_skill", Action::Skill, &["any-skill"]),
        ];
        let with_argument = main.into_iter().any(|(tool, action, liked)| {
            let head = format!("{tool}\n{{\0\"{}\":\"", main_field(tool).unwrap_or_default());
            Frame(&head, FILE.1).offer_names(trial, liked, &|value| vec![Call::new(tool, action(value.into()))])
        });
        with_argument
            || Frame("", "\n{}").offer_names(trial, &["grep_search", "mcp_any_tool"], &|tool| vec![named(tool)])
    }
}

impl Provable for GeminiPolicy {
    fn lower(&self) -> Lowering {
        let mut predicates: Vec<_> =
            modes::ALL.into_iter().flat_map(|mode| self.in_mode(mode, When::In(mode))).collect();
        let mut at_start = self.in_mode(self.setup.default_mode, When::AtStart);
        for clause in at_start.iter_mut().flat_map(|it| &mut it.clauses).filter(|it| it.origin == Origin::Builtin) {
            clause.origin = Origin::Key("general.defaultApprovalMode");
        }
        predicates.extend(at_start);
        predicates.push(Predicate::switch(GIT, Origin::Key("security.folderTrust"), !self.setup.prompts_for_git()));
        predicates.push(self.lower_opaque_rules());
        Lowering { directory: self.setup.start.clone(), modes: modes::ALL.into(), predicates, ..Lowering::default() }
    }

    fn illustrate(&self, predicate: &str, trial: &mut Trial<'_>) -> bool {
        let places = [self.setup.start.as_str(), &self.setup.home];
        let files = |trial: &mut Trial<'_>, build: &dyn Fn(&str) -> Vec<Call>| {
            FILE.offer_paths(trial, places, build) || FILE.offer_names(trial, &[".env"], build)
        };
        let with_ending = |trial: &mut Trial<'_>, end: &str| {
            Frame(COMMAND.0, &format!("{end}{}", COMMAND.1))
                .offer_commands(trial, &|line| vec![command(format!("{line}{end}"))])
        };
        match predicate {
            COMMANDS => with_ending(trial, ""),
            REDIRECTED => with_ending(trial, " > any-file"),
            SUBSTITUTING => with_ending(trial, " $((1))"),
            ALARMING => COMMAND.offer_commands(trial, &|line| {
                vec![
                    command(line.into()),
                    Call { parameters: vec![("dir_path".into(), "\"/\"".into())], ..command(line.into()) },
                ]
            }),
            ONE_COMMAND => trial.offer(command(trial.shortest())),
            GIT => trial.offer(command("git status".into())),
            OTHERS => self.offer_others(trial),
            READS => files(trial, &|file| vec![Call::new("read_file", Action::Read(file.into()))]),
            WRITES => files(trial, &|file| {
                ["write_file", "replace"].map(|tool| Call::new(tool, Action::Write(file.into()))).into()
            }),
            HOSTS => PROMPT.offer_names(trial, &["https://example.com/"], &|url| {
                vec![Call::new("web_fetch", Action::Fetch(url.into()))]
            }),
            TOOLS => kit::offer_tools(trial, &|mcp| {
                named(&mcp.map_or("google_web_search".into(), |(server, tool)| format!("mcp_{server}_{tool}")))
            }),
            _ => false,
        }
    }

    fn bounds(&self, subject: &Subject, mode: Mode) -> Option<Bounds> {
        let subject_texts = subject.texts.clone();
        let every = |level: Level| vec![built_in(Pattern::anything(), level)];
        // A file can be named in full or from the workspace, and rules see it as it is named.
        let start = path::resolve(&self.setup.start.to_lowercase(), "x");
        let relative = subject_texts.clone().after(start.trim_end_matches('x'));
        let files = FILE
            .around(Pattern::either([subject_texts.clone(), relative]).and(Pattern::none_of("\"\\\0").at_least_once()));
        let (name, texts, [loosest, strictest]) = match subject.kind {
            Kind::Command if subject_texts.literal().is_some() => {
                (ONE_COMMAND, subject_texts, [every(Level::Allow), every(Level::Ask)])
            }
            Kind::Command => {
                let texts = COMMAND.around(kit::fairly(&subject_texts, kit::words_without("\"\\#$&();<>`|")));
                (COMMANDS, texts, [true, false].map(|is_loosest| self.command_bounds(mode, is_loosest)))
            }
            Kind::Read => {
                (READS, files, [true, false].map(|is_loosest| self.of_tool("read_file", mode, "i", is_loosest)))
            }
            Kind::Write => {
                let build_files = BUILD_FILES.split(' ').filter(|_| self.setup.prompts_for_build_files());
                let build_files = Pattern::texts(build_files.map(str::to_lowercase));
                let build_files = FILE.around(ending("/").optional().then(build_files));
                let bound = |is_loosest| {
                    let lists = ["write_file", "replace"].map(|tool| self.of_tool(tool, mode, "i", is_loosest));
                    let gate = |level| {
                        let [first, second] = lists.each_ref().map(|list| kit::at_least(list, level));
                        built_in(if is_loosest { first.and(second) } else { Pattern::either([first, second]) }, level)
                    };
                    let prompt = if modes::parts(mode).1 { Level::Ask } else { Level::Deny };
                    let checked = self.setup.lower_edit_checker().filter(|_| modes::parts(mode).0 == CHECKED_MODE);
                    let checked = checked.into_iter().flatten().zip([Level::Deny, prompt]);
                    let checked = checked.map(|(paths, level)| built_in(FILE.around(paths), level)).collect();
                    let guarded = built_in(build_files.clone(), prompt);
                    [vec![gate(Level::Deny)], checked, vec![guarded, gate(Level::Ask)], every(Level::Allow)].concat()
                };
                (WRITES, files, [true, false].map(bound))
            }
            Kind::Fetch => {
                let urls =
                    Pattern::sequence([Pattern::texts(["https://", "http://"]), subject_texts, Pattern::text("/")]);
                (
                    HOSTS,
                    PROMPT.around(urls),
                    [true, false].map(|is_loosest| self.of_tool("web_fetch", mode, "", is_loosest)),
                )
            }
            Kind::Tool => {
                let of = |name: &String| match name.as_str() {
                    "*" => Pattern::anything(),
                    "google_web_search" => Pattern::text("WebSearch"),
                    _ => Pattern::either(name.strip_prefix("mcp_").map(kit::mcp_names)),
                };
                let bound = |is_loosest| {
                    self.clauses(mode, |entry| {
                        let counts = !entry.has_pattern() || (entry.decision == Decision::Allow) == is_loosest;
                        counts.then(|| (Pattern::either(entry.tools.iter().map(of)), entry.decision.into()))
                    })
                };
                (TOOLS, subject_texts, [true, false].map(bound))
            }
        };
        Some(Bounds {
            texts,
            loosest: Predicate::ordered(name, loosest),
            strictest: Predicate::ordered(name, strictest),
        })
    }

    fn input(&self, call: &Call) -> Value {
        let others =
            call.parameters.iter().filter_map(|(key, json)| Some((key.as_str(), serde_json::from_str(json).ok()?)));
        let main = main_field(&call.tool).zip(main_value(call).map(Value::from));
        main.into_iter().chain(others).collect()
    }
}
