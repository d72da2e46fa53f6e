//! Codex's policy as predicates.

use leastwise_model::{Action, AgentVersion, Call, Decision, Dialect, Mode, RuleId, Verdict};
use serde_json::json;

use super::decide::Asker;
use super::grammar::{Form, call_name};
use super::sandbox::list_host_globs;
use super::{Access, CodexPolicy, LEAVES_SANDBOX, modes, read_only, shell};
use crate::proof::kit::{self, Frame, UNRULED, built_in, starting, tree, with_arguments};
use crate::proof::{Bounds, Clause, Kind, Level, Lowering, Origin, Pattern, Predicate, Provable, Subject, Trial, When};
use crate::{NoFiles, Request};

const COMMANDS: &str = "commands";
const PLAIN_COMMANDS: &str = "matching commands";
const RULE_PROMPTS: &str = "the prompts of rules";
const UNRULED_CALLS: &str = "calls that no rule names";
const READS: &str = "reads";
const WRITES: &str = "writes";
const TOOLS: &str = "tools";
const HOSTS: &str = "hosts";

fn command(line: &str) -> Call {
    Call::new("exec_command", Action::Shell(Dialect::Bash, line.to_owned()))
}

fn escalated(line: &str) -> Call {
    Call { parameters: vec![(LEAVES_SANDBOX.0.into(), LEAVES_SANDBOX.1.into())], ..command(line) }
}

fn tool(mcp: Option<(&str, &str)>) -> Call {
    let call = |(server, tool): (&str, &str)| {
        Call::new(format!("mcp__{server}__{tool}"), Action::Mcp { server: server.into(), tool: tool.into() })
    };
    mcp.map_or_else(|| Call::new("web_search", Action::Other), call)
}

fn ignore_case(text: String) -> Pattern {
    let cases = |it: char| [it.to_ascii_lowercase(), it.to_ascii_uppercase()].map(|it| (it, it));
    Pattern::sequence(text.chars().map(|it| Pattern::class(cases(it))))
}

/// The paths that match `glob`, in which a `**` segment is any number of directories.
fn convert_path_glob(glob: &str) -> Pattern {
    Pattern::sequence(glob.split('/').filter(|it| !it.is_empty()).map(|segment| match segment {
        "**" => starting("/").optional(),
        _ => Pattern::text("/").then(kit::glob(segment, &Pattern::none_of("/"))),
    }))
}

/// The decision on a call that the sandbox does or does not permit.
fn decide_sandboxed(is_permitted: bool, asker: Asker) -> Decision {
    let mut verdict = Verdict::default();
    asker.add(asker.decide_sandboxed(is_permitted), &mut verdict);
    verdict.decision
}

/// One call of each kind that the mode alone decides, with the key that has most to say about it.
fn unruled() -> [(Call, &'static str); 5] {
    [
        (command(UNRULED), "approval_policy"),
        (escalated(UNRULED), "approval_policy"),
        (command("rm -f any-file > log"), "approval_policy"),
        (tool(Some(("any", "tool"))), "approval_policy"),
        (tool(None), "web_search"),
    ]
}

impl CodexPolicy {
    fn decision(&self, call: &Call, mode: Mode) -> Decision {
        self.judge(&Request::new(call, mode, &self.setup.start, &NoFiles)).decision
    }

    fn prefixes(&self) -> impl Iterator<Item = (RuleId, &[Vec<String>])> {
        (0..self.forms.len()).map(RuleId).filter_map(|id| Some((id, self.prefix(id)?)))
    }

    fn commands(&self) -> Predicate {
        let clause = |(id, pattern): (RuleId, &[Vec<String>])| {
            let is_caseless = self.caseless_rules.contains(&id);
            let words = pattern.iter().flat_map(|choices| {
                let texts = choices.iter().map(|it| shell::line(&[it]));
                [
                    Pattern::text(" "),
                    if is_caseless { Pattern::either(texts.map(ignore_case)) } else { Pattern::texts(texts) },
                ]
            });
            Clause::new(with_arguments(Pattern::sequence(words.skip(1))), self.rules[id.0].action, Origin::Rule(id))
        };
        Predicate::strictest(COMMANDS, self.prefixes().map(clause))
    }

    fn tools(&self) -> Vec<Clause> {
        let name = |server: &str| format!("mcp__{}__", call_name(server));
        let left_out = self.setup.enabled_tools.iter().map(|(server, tools)| {
            let texts = Pattern::text(name(server)).then(Pattern::texts(tools.iter().cloned()).complement());
            Clause::new(texts, Level::Deny, Origin::Key("enabled_tools"))
        });
        let mut rules: Vec<_> = (self.forms.iter().enumerate())
            .filter_map(
                |(at, form)| if let Some(Form::Mcp(server, tool)) = form { Some((at, server, tool)) } else { None },
            )
            .collect();
        rules.sort_by_key(|(at, _, tool)| (self.rules[*at].action != Decision::Deny, tool.is_none()));
        let rules = rules.into_iter().map(|(at, server, tool)| {
            let texts = Pattern::text(name(server)).then(tool.as_ref().map_or_else(Pattern::anything, Pattern::text));
            Clause::new(texts, self.rules[at].action, Origin::Rule(RuleId(at)))
        });
        left_out.chain(rules).collect()
    }

    fn paths(&self, needs: Access, asker: Asker, spelled: fn(&str) -> String) -> Vec<Clause> {
        let clause = |texts, access, key| {
            let level = match access {
                Access::Deny if needs == Access::Read => Decision::Deny,
                _ => decide_sandboxed(access != Access::Deny && access >= needs, asker),
            };
            Clause::new(texts, level, Origin::Key(key))
        };
        let Some(sandbox) = self.get_sandbox(asker) else {
            return vec![clause(Pattern::anything(), Access::Write, "sandbox_mode")];
        };
        let globs = sandbox.denied_globs.iter().filter(|_| needs == Access::Read);
        let globs = globs.map(|glob| clause(convert_path_glob(&spelled(glob)), Access::Deny, "permissions"));
        let mut entries: Vec<_> = sandbox.list_entries(asker.version).collect();
        entries.sort_by_key(|it| std::cmp::Reverse((it.path.len(), it.access)));
        let entries = entries.into_iter().map(|it| {
            let texts = if it.path == "/" { Pattern::anything() } else { tree(&spelled(&it.path)) };
            clause(texts, it.access, it.key)
        });
        globs.chain(entries).chain([clause(Pattern::anything(), Access::Unlisted, "permissions")]).collect()
    }

    fn lower_hosts(&self, asker: Asker) -> Vec<Clause> {
        let sandbox = self.get_sandbox(asker);
        let listed = sandbox.into_iter().flat_map(|it| &it.hosts).map(|(pattern, decision)| {
            let texts =
                Pattern::either(list_host_globs(pattern).map(|it| Pattern::wildcard(&it, &Pattern::anything())));
            let level = match decision {
                Decision::Deny => Decision::Deny,
                _ => decide_sandboxed(*decision == Decision::Allow, asker),
            };
            Clause::new(texts, level, Origin::Key(if pattern == "*" { "network_access" } else { "network.domains" }))
        });
        let other =
            Clause::new(Pattern::anything(), decide_sandboxed(sandbox.is_none(), asker), Origin::Key("sandbox_mode"));
        listed.chain([other]).collect()
    }

    fn in_mode(&self, mode: Mode, when: When) -> [Predicate; 4] {
        let asker = self.asker(mode, AgentVersion::LATEST);
        let calls = unruled().into_iter().enumerate().map(|(at, (call, key))| {
            Clause::new(Pattern::text(at.to_string()), self.decision(&call, mode), Origin::Key(key))
        });
        let [reads, writes] = [Access::Read, Access::Write].map(|needs| self.paths(needs, asker, str::to_owned));
        [
            Predicate::ordered(UNRULED_CALLS, calls),
            Predicate::ordered(HOSTS, self.lower_hosts(asker)),
            Predicate::ordered(WRITES, writes),
            Predicate::ordered(READS, reads),
        ]
        .map(|it| it.only(when))
    }
}

impl Provable for CodexPolicy {
    fn lower(&self) -> Lowering {
        let (setup, commands) = (&self.setup, self.commands());
        // Under the granular policy a `prompt` rule can ask where no rule would have refused, or the reverse.
        let prompts = commands.clauses.iter().filter(|it| it.level >= Level::Ask).map(|it| match it.level {
            Level::Ask if !setup.asks_for_rules => {
                Clause::new(it.pattern.clone(), Level::Deny, Origin::Key("approval_policy"))
            }
            _ => it.clone(),
        });
        let allowed = commands.clauses.iter().filter(|it| it.level == Level::Allow).cloned();
        let rest = Clause::new(
            Pattern::anything(),
            if setup.asks_for_sandbox { Level::Unruled } else { Level::Deny },
            Origin::Key("approval_policy"),
        );
        let granular = Predicate::ordered(RULE_PROMPTS, prompts.chain(allowed).chain([rest]))
            .only(When::In(Mode("granular/workspace-write")));
        let programs = setup.executables.iter().map(|it| (format!("{it:?}"), Origin::Key("host_executable")));
        let mut predicates = vec![
            commands,
            Predicate::ordered(TOOLS, self.tools()),
            granular,
            kit::opaque("the paths of programs", programs),
            kit::opaque(
                "the proxy and credential settings of the permission profile",
                setup.unmodelled_profile_values.iter().map(|it| (it.clone(), Origin::Key("default_permissions"))),
            ),
            // `commands` folds only ASCII case, and Codex also normalizes Unicode.
            kit::opaque(
                "rules with `canonical_matching`",
                self.caseless_rules.iter().map(|id| (self.rules[id.0].text.clone(), Origin::Rule(*id))),
            ),
        ];
        predicates.extend(self.in_mode(setup.default_mode, When::AtStart));
        predicates.extend(modes::ALL.into_iter().flat_map(|mode| self.in_mode(mode, When::In(mode))));
        // A rule for a path hides the rules for the program's name, and one for a shell meets lines that are not split.
        let lines = |pattern: &[Vec<String>]| {
            let words: Vec<_> = pattern.iter().filter_map(|choices| choices.first()).collect();
            let program = leastwise_model::path::name(words[0]);
            let by_name = self.by_program.get(program).into_iter().flatten().filter(|_| program != words[0]);
            let hidden = by_name.filter_map(|id| self.prefix(*id));
            let line = |other: &[Vec<String>]| {
                shell::line(&[&words[..1], &other[1..].iter().filter_map(|it| it.first()).collect::<Vec<_>>()].concat())
            };
            hidden.map(line).collect::<Vec<_>>()
        };
        let probes =
            self.prefixes().flat_map(|(id, pattern)| lines(pattern).into_iter().map(move |line| (id, command(&line))));
        Lowering {
            directory: setup.start.clone(),
            modes: modes::ALL.into(),
            predicates,
            probes: probes.collect(),
            ..Lowering::default()
        }
    }

    fn illustrate(&self, predicate: &str, trial: &mut Trial<'_>) -> bool {
        let (frame, places) = (Frame::default(), [self.setup.start.as_str(), &self.setup.home]);
        match predicate {
            COMMANDS | RULE_PROMPTS => frame.offer_commands(trial, &|line| {
                // What an allow rule adds is the way out of the sandbox.
                let is_let_out = self.decision(&escalated(line), modes::DEFAULT) == Decision::Allow;
                is_let_out.then(|| escalated(line)).into_iter().chain([command(line), escalated(line)]).collect()
            }),
            PLAIN_COMMANDS => frame.offer_commands(trial, &|line| vec![command(line)]),
            READS => frame.offer_paths(trial, places, &|file| vec![Call::new("Read", Action::Read(file.into()))]),
            WRITES => {
                frame.offer_paths(trial, places, &|file| vec![Call::new("apply_patch", Action::Write(file.into()))])
            }
            TOOLS => kit::offer_tools(trial, &tool),
            HOSTS => kit::offer_hosts(trial, &|url| Call::new("WebFetch", Action::Fetch(url))),
            UNRULED_CALLS => unruled()
                .into_iter()
                .enumerate()
                .any(|(at, (call, _))| trial.holds(&at.to_string()) && trial.offer(call)),
            _ => false,
        }
    }

    fn bounds(&self, subject: &Subject, mode: Mode) -> Option<Bounds> {
        let (asker, mut texts) = (self.asker(mode, AgentVersion::LATEST), subject.texts.clone());
        let [plain, _, forced, mcp, search] = unruled().map(|(call, _)| self.decision(&call, mode));
        let every = |level: Decision| built_in(Pattern::anything(), level);
        let refusing = |clauses: Vec<Clause>, may_ask: bool| {
            clauses.into_iter().map(move |it| {
                if it.level == Level::Ask && !may_ask { Clause { level: Level::Deny, ..it } } else { it }
            })
        };
        let (name, loosest, strictest) = match subject.kind {
            Kind::Command if texts.literal().is_some() => {
                (PLAIN_COMMANDS, vec![every(Decision::Allow)], vec![every(Decision::Ask)])
            }
            Kind::Command => {
                texts = kit::fairly(&texts, kit::words_without("\"'\\#$&();<>`|{}*?[]~^"));
                let rules: Vec<_> = refusing(self.commands().clauses, asker.for_rules).collect();
                let letters = Pattern::class([('a', 'z'), ('A', 'Z')]).repeated();
                let removal = Pattern::sequence([Pattern::text("rm -"), letters.clone(), Pattern::text("f"), letters]);
                let programs = Pattern::texts(["bash", "env", "rm", "sh", "sudo", "trap", "zsh"]);
                let invoking = |programs: Pattern| {
                    with_arguments(kit::ending("/").optional().then(programs).and(Pattern::none_of(" ").repeated()))
                };
                let with = |special: Pattern| [rules.clone(), vec![built_in(special, forced), every(plain)]].concat();
                let mut loosest = with(with_arguments(removal));
                if asker.allows_read_only_commands() {
                    let commands = invoking(Pattern::texts(read_only::list_programs()));
                    loosest.insert(rules.len(), built_in(commands, Decision::Allow));
                }
                (PLAIN_COMMANDS, loosest, with(invoking(programs)))
            }
            Kind::Read | Kind::Write => {
                let (name, needs) =
                    if subject.kind == Kind::Read { (READS, Access::Read) } else { (WRITES, Access::Write) };
                let clauses = self.paths(needs, asker, str::to_lowercase);
                (name, clauses.clone(), clauses)
            }
            Kind::Fetch => (HOSTS, self.lower_hosts(asker), self.lower_hosts(asker)),
            Kind::Tool => {
                let rules = refusing(self.tools(), asker.approval != "never");
                let clauses: Vec<_> = rules.chain([built_in(Pattern::text("WebSearch"), search), every(mcp)]).collect();
                (TOOLS, clauses.clone(), clauses)
            }
        };
        Some(Bounds {
            texts,
            loosest: Predicate::ordered(name, loosest),
            strictest: Predicate::ordered(name, strictest),
        })
    }

    fn detours(&self, line: &str) -> Vec<Call> {
        vec![command(&format!("{line} 2>&1"))]
    }

    fn input(&self, call: &Call) -> serde_json::Value {
        let mut input = match &call.action {
            Action::Shell(_, line) => json!({"cmd": line}),
            Action::Read(file) | Action::Search(file) => json!({"file_path": file}),
            Action::Fetch(url) => json!({"url": url}),
            Action::Write(file) => {
                json!({"input": format!("*** Begin Patch\n*** Add File: {file}\n+\n*** End Patch\n")})
            }
            _ => json!({}),
        };
        call.parameters.iter().for_each(|(key, value)| input[key] = json!(value));
        input
    }
}
