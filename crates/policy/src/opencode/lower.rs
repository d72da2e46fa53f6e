//! OpenCode's policy as predicates.

use leastwise_model::{Action, AgentVersion, Call, Cause, Decision, Dialect, Mode, path};
use serde_json::json;

use super::decide::{FILE_PROGRAMS, MOVERS};
use super::defaults::REFERENCE;
use super::grammar::{Form, fits};
use super::order::Entry;
use super::{OpenCodePolicy, modes};
use crate::proof::kit::{self, Frame, at_least, built_in, ending, starting, tree, with_arguments};
use crate::proof::{Bounds, Clause, Kind, Level, Lowering, Origin, Pattern, Predicate, Provable, Subject, Trial, When};

const COMMANDS: &str = "commands";
const READS: &str = "reads";
const WRITES: &str = "writes";
const OUTSIDE: &str = "places outside the project";
const URLS: &str = "fetches";
const SUBAGENTS: &str = "subagents";
const SKILLS: &str = "skills";
const OTHERS: &str = "other tools";
const HOSTS: &str = "matching hosts";
const TOOLS: &str = "matching tools";

/// The permissions that have a predicate of their own.
const CHANNELS: [(&str, &str); 7] = [
    (COMMANDS, "bash"),
    (READS, "read"),
    (WRITES, "edit"),
    (OUTSIDE, "external_directory"),
    (URLS, "webfetch"),
    (SUBAGENTS, "task"),
    (SKILLS, "skill"),
];

/// Each predicate's name, and the name of its counterpart for the user's own agents.
const CUSTOM_NAMES: [(&str, &str); 8] = [
    (COMMANDS, "a custom agent's commands"),
    (READS, "a custom agent's reads"),
    (WRITES, "a custom agent's writes"),
    (OUTSIDE, "a custom agent's paths outside the project"),
    (URLS, "a custom agent's fetches"),
    (SUBAGENTS, "a custom agent's subagents"),
    (SKILLS, "a custom agent's skills"),
    (OTHERS, "a custom agent's other tools"),
];
/// In those predicates, each text ends with this and the agent's name.
const AGENT_SEPARATOR: &str = "\0";

/// Whose rules are lowered.
#[derive(Clone, Copy)]
enum Agents<'a> {
    Named(&'a str),
    /// All of the user's own together.
    Custom,
}

fn texts(pattern: &str) -> Pattern {
    let glob = |text| kit::glob(text, &Pattern::none_of(""));
    match pattern.strip_suffix(" *") {
        Some(head) => with_arguments(glob(head)),
        None if pattern == "*" => Pattern::anything(),
        None => glob(pattern),
    }
}

impl OpenCodePolicy {
    /// A list with its strongest rule first.
    fn clauses(&self, list: &[Entry], agents: Agents<'_>, texts: impl Fn(&Entry) -> Option<Pattern>) -> Vec<Clause> {
        let version = self.setup.pinned_version.unwrap_or(AgentVersion::LATEST);
        let applies = |entry: &&Entry| match (agents, entry.agent.as_deref()) {
            (Agents::Named(name), _) => entry.holds_for(name, version),
            (Agents::Custom, Some(name)) if modes::BUILT_IN.iter().any(|mode| mode.0 == name) => false,
            (Agents::Custom, _) => entry.releases.contains(&version),
        };
        let origin = |entry: &Entry| match entry.cause {
            Cause::Rule(id) => Origin::Rule(id),
            cause if cause == Cause::Builtin(&REFERENCE) => Origin::Key("references"),
            Cause::Builtin(_) => Origin::Builtin,
        };
        let clause = |entry: &Entry| Some(Clause::new(texts(entry)?, entry.decision, origin(entry)));
        list.iter().rev().filter(applies).filter_map(clause).collect()
    }

    /// The three lists as one. `in_policy` is given the texts of a policy, which start with a permission's name.
    fn combined(
        &self,
        agent: Agents<'_>,
        of: impl Fn(&Entry) -> Option<Pattern>,
        in_policy: impl Fn(Pattern) -> Pattern,
    ) -> Vec<Clause> {
        let rules = self.clauses(&self.lists.permissions, agent, &of);
        let policies = self.clauses(&self.lists.policies, agent, |entry| {
            fits(&entry.name, "tool.use").then(|| in_policy(texts(&entry.pattern)))
        });
        let exceptions = |before: &[Clause]| {
            Pattern::either(before.iter().filter(|it| it.level != Level::Deny).map(|it| it.pattern.clone()))
        };
        let blocks = policies.iter().enumerate().filter(|(_, it)| it.level == Level::Deny);
        let blocks = blocks
            .map(|(at, it)| Clause { pattern: it.pattern.clone().without(exceptions(&policies[..at])), ..it.clone() });
        // Saved approvals are the same for every agent, so the predicates of the built-in ones cover them.
        let saved = if let Agents::Custom = agent { &[] } else { &self.lists.saved[..] };
        let saved = self.clauses(saved, agent, &of).into_iter();
        let saved = saved.map(|it| Clause { pattern: it.pattern.without(at_least(&rules, Level::Deny)), ..it });
        blocks.chain(saved).chain(rules.iter().cloned()).collect()
    }

    fn channel(&self, agent: Agents<'_>, name: &str, spelled: fn(&str) -> String) -> Vec<Clause> {
        let name = self.setup.spelled(name);
        let of = |entry: &Entry| fits(&entry.name, name).then(|| texts(&spelled(&entry.pattern)));
        self.combined(agent, of, |texts| texts.after(format!("{name}:")))
    }

    /// The same rules over absolute paths.
    fn files(&self, agent: Agents<'_>, name: &str, spelled: fn(&str) -> String) -> Vec<Clause> {
        let (base, inside) = (spelled(self.setup.base()), self.inside(spelled));
        let absolute = |clause: Clause| {
            let mut nearer = Pattern::either([]);
            let from_each = path::ancestors(&base).enumerate().map(|(up, above)| {
                let texts = Pattern::text(format!("{}/", above.trim_end_matches('/')))
                    .then(clause.pattern.clone().after("../".repeat(up)));
                texts.without(std::mem::replace(&mut nearer, tree(above)))
            });
            let relative = Pattern::either(from_each);
            let pattern = match self.setup.is_second_version {
                _ if clause.pattern == Pattern::anything() => clause.pattern,
                true => Pattern::either([relative.and(inside.clone()), clause.pattern.without(inside.clone())]),
                false => relative,
            };
            Clause { pattern, ..clause }
        };
        self.channel(agent, name, spelled).into_iter().map(absolute).collect()
    }

    fn inside(&self, spelled: fn(&str) -> String) -> Pattern {
        Pattern::either(
            [&self.setup.start, &self.setup.worktree].into_iter().filter(|it| *it != "/").map(|it| tree(&spelled(it))),
        )
    }

    /// `external_directory` over the files outside. It is asked about a file's folder and `/*`.
    fn outside(&self, agent: Agents<'_>, spelled: fn(&str) -> String) -> Vec<Clause> {
        let files = |clause: Clause| {
            let folders = clause.pattern.and(ending("/"));
            Clause {
                pattern: folders.then(Pattern::none_of("/").at_least_once()).without(self.inside(spelled)),
                ..clause
            }
        };
        self.channel(agent, "external_directory", spelled).into_iter().map(files).collect()
    }

    fn as_agent(&self, agent: Agents<'_>, when: When) -> Vec<Predicate> {
        let own = |&(predicate, name): &(&'static str, &str)| match predicate {
            READS | WRITES => Predicate::ordered(predicate, self.files(agent, name, str::to_owned)),
            OUTSIDE => Predicate::ordered(predicate, self.outside(agent, str::to_owned)),
            _ => Predicate::ordered(predicate, self.channel(agent, name, str::to_owned)),
        };
        let channels = || CHANNELS.iter().map(|(_, name)| self.setup.spelled(name));
        let rest = Pattern::texts(channels()).then(starting(":")).complement();
        let of = |entry: &Entry| {
            let named = Pattern::sequence([
                kit::glob(&entry.name, &Pattern::none_of(":")),
                Pattern::text(":"),
                texts(&entry.pattern),
            ]);
            channels().all(|name| name != entry.name).then(|| named.and(rest.clone()))
        };
        let others = Predicate::ordered(OTHERS, self.combined(agent, of, |texts| texts.and(rest.clone())));
        CHANNELS.iter().map(own).chain([others]).map(|it| it.only(when)).collect()
    }

    /// The predicates of every custom agent. One that a policy does not define has only the common rules.
    fn lower_custom_agents(&self) -> Vec<Predicate> {
        let any_name = Pattern::none_of(AGENT_SEPARATOR).repeated();
        let append_name = |clause: Clause| {
            let name =
                if let Origin::Rule(id) = clause.origin { Form::parse(&self.rules[id.0].text).agent() } else { None };
            let name = name.map_or(any_name.clone(), Pattern::text);
            Clause { pattern: Pattern::sequence([clause.pattern, Pattern::text(AGENT_SEPARATOR), name]), ..clause }
        };
        let predicates = self.as_agent(Agents::Custom, When::In(modes::CUSTOM)).into_iter().zip(CUSTOM_NAMES);
        predicates
            .map(|(it, (_, name))| Predicate { name, clauses: it.clauses.into_iter().map(append_name).collect(), ..it })
            .collect()
    }

    /// Whether a deny or ask that is more than a catch-all matches some call that `form` does.
    pub(super) fn overlaps_a_gate(&self, form: Form<'_>) -> bool {
        let own = texts(form.pattern.unwrap_or("*"));
        let is_gate =
            |entry: &&Entry| entry.decision != Decision::Allow && entry.pattern != "*" && fits(&entry.name, form.name);
        self.lists.permissions.iter().filter(is_gate).any(|entry| kit::meet(&own, &texts(&entry.pattern)))
    }

    fn agent(&self, mode: Mode) -> Agents<'_> {
        Agents::Named(if mode == modes::CUSTOM { &self.setup.default_agent } else { mode.0 })
    }
}

fn tool(name: &str, resource: &str) -> Call {
    match name {
        "grep" | "glob" | "list" => Call {
            parameters: vec![("pattern".into(), resource.into())],
            ..Call::new(name, Action::Search(".".into()))
        },
        "websearch" => Call { parameters: vec![("query".into(), resource.into())], ..Call::new(name, Action::Other) },
        _ => Call::new(name, Action::Other),
    }
}

impl Provable for OpenCodePolicy {
    fn lower(&self) -> Lowering {
        let built_in = modes::BUILT_IN.into_iter().flat_map(|mode| self.as_agent(self.agent(mode), When::In(mode)));
        let at_start = self.as_agent(Agents::Named(&self.setup.default_agent), When::AtStart);
        Lowering {
            directory: self.setup.start.clone(),
            modes: modes::ALL.into(),
            predicates: built_in.chain(at_start).chain(self.lower_custom_agents()).collect(),
            ..Lowering::default()
        }
    }

    fn illustrate(&self, predicate: &str, trial: &mut Trial<'_>) -> bool {
        let (shortest, custom) = (trial.shortest(), CUSTOM_NAMES.into_iter().find(|(_, name)| *name == predicate));
        let agent =
            custom.and(shortest.rsplit(AGENT_SEPARATOR).next()).map(|it| if it.is_empty() { "any-agent" } else { it });
        let suffix = agent.map(|name| format!("{AGENT_SEPARATOR}{name}")).unwrap_or_default();
        let as_agent = |mut call: Call| {
            call.parameters.extend(agent.map(|name| (modes::AGENT.to_owned(), name.to_owned())));
            call
        };
        let (frame, places) = (Frame("", &suffix), [self.setup.start.as_str(), &self.setup.home]);
        let build_call = |tool: &str, action| as_agent(Call::new(self.setup.spelled(tool), action));
        let command = |line: &str| build_call("bash", Action::Shell(Dialect::Bash, line.into()));
        let read = |file: &str| build_call("read", Action::Read(file.into()));
        let write = |file: &str| build_call("edit", Action::Write(file.into()));
        let fetch = |url| build_call("webfetch", Action::Fetch(url));
        match custom.map_or(predicate, |(name, _)| name) {
            COMMANDS => frame.offer_commands(trial, &|line| vec![command(line)]),
            READS => frame.offer_paths(trial, places, &|file| vec![read(file)]),
            WRITES => frame.offer_paths(trial, places, &|file| vec![write(file)]),
            OUTSIDE => frame.offer_paths(trial, places, &|file| {
                vec![read(file), write(file), command(&format!("cd {}", path::parent(file).unwrap_or("/")))]
            }),
            URLS => frame.offer_names(trial, &["https://example.com/"], &|url| vec![fetch(url.into())]),
            SUBAGENTS => {
                frame.offer_names(trial, &["general"], &|it| vec![build_call("task", Action::Delegate(it.into()))])
            }
            SKILLS => {
                frame.offer_names(trial, &["any-skill"], &|it| vec![build_call("skill", Action::Skill(it.into()))])
            }
            OTHERS => {
                let any = Pattern::none_of(":").at_least_once();
                let shapes = [any.clone().then(Pattern::text(":*")), any.then(starting(":"))];
                frame.offer(trial, &["websearch:x".into(), "grep:x".into()], &shapes, &|text| {
                    text.split_once(':').map(|it| as_agent(tool(it.0, it.1))).into_iter().collect()
                })
            }
            HOSTS => {
                Frame("https://", "/")
                    .offer_names(trial, &["example.com"], &|host| vec![fetch(format!("https://{host}/"))])
                    || frame.offer_names(trial, &[], &|url| vec![fetch(url.into())])
            }
            TOOLS => kit::offer_tools(trial, &|mcp| {
                mcp.map_or_else(|| tool("websearch", "x"), |(server, name)| tool(&format!("{server}_{name}"), "*"))
            }),
            _ => false,
        }
    }

    fn bounds(&self, subject: &Subject, mode: Mode) -> Option<Bounds> {
        let (agent, mut texts) = (self.agent(mode), subject.texts.clone());
        let every = |level: Level| vec![built_in(Pattern::anything(), level)];
        let both = |name, clauses: Vec<Clause>| (name, clauses.clone(), clauses);
        let (name, loosest, strictest) = match subject.kind {
            Kind::Command if texts.literal().is_some() => (COMMANDS, every(Level::Allow), every(Level::Ask)),
            Kind::Command => {
                texts = kit::fairly(&texts, kit::words_without("\\#$&();<>`|"));
                let programs = |names: &[&str], level| {
                    vec![built_in(with_arguments(Pattern::texts(names.iter().copied())), level)]
                };
                let rules = self.channel(agent, "bash", str::to_owned);
                let unchecked = programs(&[&MOVERS[..], &crate::statement::KEYWORDS].concat(), Level::Allow);
                let may_leave = programs(&[&MOVERS[..], &FILE_PROGRAMS].concat(), Level::Ask);
                (COMMANDS, [unchecked, rules.clone()].concat(), [may_leave, rules].concat())
            }
            Kind::Read | Kind::Write => {
                let (name, permission) = if subject.kind == Kind::Read { (READS, "read") } else { (WRITES, "edit") };
                let lists = [self.files(agent, permission, str::to_lowercase), self.outside(agent, str::to_lowercase)];
                let gate = |level| built_in(Pattern::either(lists.iter().map(|list| at_least(list, level))), level);
                both(name, [vec![gate(Level::Deny), gate(Level::Ask)], every(Level::Allow)].concat())
            }
            Kind::Fetch => {
                texts = Pattern::sequence([Pattern::texts(["https://", "http://"]), texts, starting("/")]);
                both(HOSTS, self.channel(agent, "webfetch", str::to_owned))
            }
            Kind::Tool => {
                let of = |entry: &Entry| {
                    let search = Pattern::texts(fits(&entry.name, "websearch").then_some("WebSearch"));
                    fits(&entry.pattern, "*").then(|| Pattern::either([search, kit::mcp_names(&entry.name)]))
                };
                both(TOOLS, self.combined(agent, of, |_| Pattern::either([])))
            }
        };
        Some(Bounds {
            texts,
            loosest: Predicate::ordered(name, loosest),
            strictest: Predicate::ordered(name, strictest),
        })
    }

    fn input(&self, call: &Call) -> serde_json::Value {
        let mut input = match &call.action {
            Action::Shell(_, line) => json!({"command": line}),
            Action::Read(file) | Action::Write(file) if !self.setup.is_second_version => json!({"filePath": file}),
            Action::Read(file) | Action::Write(file) | Action::Search(file) => json!({"path": file}),
            Action::Fetch(url) => json!({"url": url}),
            Action::Delegate(kind) => json!({"subagent_type": kind}),
            Action::Skill(name) => json!({"name": name}),
            Action::Mcp { .. } | Action::Other => json!({}),
        };
        call.parameters.iter().for_each(|(key, value)| input[key] = json!(value));
        input
    }
}
