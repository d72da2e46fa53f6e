//! A verdict as people and programs read it.

use leastwise_agents::{Agent, Extensions, FileState, Machine, Moment, Settings};
use leastwise_model::{
    Action, Call, Cause, Decision, Host, Layer, Masked, Mode, Reach, Reason, Rule, RuleId, Verdict, path, secret, text,
};
use leastwise_policy::Request;
use leastwise_report::{Column, Document, Style, Table, Text, line, row};
use serde::Serialize;

/// What every call of one run shares.
pub(super) struct Circumstances<'a> {
    pub agent: &'a dyn Agent,
    pub machine: &'a Machine,
    pub settings: &'a Settings,
    /// The settings at the top of the repository, if `directory` is further down.
    pub at_top: Option<&'a Settings>,
    /// The hooks and the like. A batch does without.
    pub extensions: Option<&'a Extensions>,
    pub directory: &'a str,
    pub mode: Mode,
    pub host: Host,
    /// Whether to leave out the user's own rules, paths and commands.
    pub share: bool,
}

#[derive(Serialize)]
pub(super) struct Answer {
    schema_version: u32,
    decision: Decision,
    /// The decision under the other host, if it differs.
    #[serde(flatten)]
    elsewhere: Option<Elsewhere>,
    mode: Mode,
    reasons: Vec<Explained>,
    /// Allow rules that match, but lose to something stricter.
    overruled: Vec<Cited>,
    /// Rules that were meant to match, but never take effect.
    dead: Vec<DeadRule>,
    /// Rules that, added together, would allow the call.
    allow_with: Vec<Masked>,
    discarded: Vec<Discarded>,
    /// Matching rules that a session started at the top of the repository would load, and this one does not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_loaded: Vec<Cited>,
    /// Where the hooks are that get to see the call, and may decide otherwise.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hooks: Vec<Masked>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Elsewhere {
    InTerminal(Decision),
    InApp(Decision),
}

#[derive(Serialize)]
struct Explained {
    decision: Decision,
    /// The part of the command line; `null` for the whole call.
    part: Option<Masked>,
    /// `rule`, or the id of the agent's own behaviour.
    cause: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'static str>,
    #[serde(flatten)]
    rule: Option<Cited>,
}

#[derive(Serialize)]
struct Cited {
    rule: Masked,
    action: Decision,
    layer: Layer,
    file: Masked,
    line: u32,
}

#[derive(Serialize)]
struct DeadRule {
    #[serde(flatten)]
    rule: Cited,
    why: &'static str,
    instead: Option<Masked>,
}

#[derive(Serialize)]
struct Discarded {
    file: Masked,
    line: Option<u32>,
    why: Masked,
}

impl Circumstances<'_> {
    fn own(&self, text: &str) -> Masked {
        if self.share { "(hidden)".into() } else { Masked::new(text) }
    }

    /// A rule to copy. One that masking would alter is no use.
    fn offered(&self, rule: &str) -> Option<Masked> {
        Some(Masked::new(rule)).filter(|rule| !rule.was_changed() && !self.share)
    }

    fn file(&self, file: &str) -> Masked {
        self.own(path::below(self.directory, file).filter(|_| self.directory != "/").unwrap_or(file))
    }

    fn cite(&self, id: RuleId) -> Cited {
        self.quote(&self.settings.policy.rules()[id.0])
    }

    fn quote(&self, rule: &Rule) -> Cited {
        let (action, layer, line) = (rule.action, rule.layer, rule.line);
        Cited { rule: self.own(&rule.text), action, layer, file: self.file(&rule.file), line }
    }

    fn not_loaded(&self, request: &Request<'_>) -> Vec<Cited> {
        let Some(Settings { policy, .. }) = self.at_top else { return Vec::new() };
        let matched = policy.decide(request).matched.into_iter().map(|id| &policy.rules()[id.0]);
        matched.filter(|rule| !self.settings.policy.rules().contains(rule)).map(|rule| self.quote(rule)).collect()
    }

    fn hooks(&self, call: &Call, decision: Decision) -> Vec<Masked> {
        let is_consulted = |moment| match decision {
            Decision::Allow => moment == Moment::BeforeCall,
            Decision::Ask => matches!(moment, Moment::BeforeCall | Moment::Approval),
            Decision::Deny => false,
        };
        let parts = self.extensions.into_iter().flat_map(|all| all.parts.iter().filter(|part| all.runs_hooks_of(part)));
        let hooks = parts.flat_map(|part| part.hooks.iter().map(move |hook| (&part.file.path, hook)));
        hooks
            .filter(|(_, hook)| is_consulted(hook.moment) || hook.module_path.is_some())
            .filter(|(_, hook)| !hook.is_background && hook.defect.is_none())
            .filter(|(_, hook)| hook.matcher.matches(&call.tool))
            .map(|(file, hook)| text!("{}:{}", self.file(file), hook.line))
            .collect()
    }

    fn explain_all(&self, call: &Call, reasons: &[Reason]) -> Vec<Explained> {
        let mask_part = match &call.action {
            Action::Shell(_, line) => Some(Masked::create_slicer(line)),
            _ => None,
        };
        let get_part = |reason: &Reason| {
            let part = mask_part.as_ref()?(reason.part.clone()?)?;
            Some(if self.share { self.own("") } else { part.shortened(200) })
        };
        reasons.iter().map(|reason| self.explain(get_part(reason), reason)).collect()
    }

    fn explain(&self, part: Option<Masked>, reason: &Reason) -> Explained {
        let (cause, text, rule) = match reason.cause {
            Cause::Rule(rule) => ("rule", None, Some(self.cite(rule))),
            Cause::Builtin(builtin) => (builtin.id, Some(builtin.text), None),
        };
        Explained { decision: reason.decision, part, cause, text, rule }
    }

    /// The policy with these rules added to the personal settings, asked about the same call.
    fn decide_with(&self, added: impl Iterator<Item = (String, Decision)>, request: &Request<'_>) -> Verdict {
        let added = added.map(|(text, action)| Rule { text, action, layer: Layer::Local, file: "".into(), line: 1 });
        let policy = &self.settings.policy;
        policy.with_rules(policy.rules().iter().cloned().chain(added).collect()).decide(request)
    }

    /// The exact rules that the prompts lack, if the agent confirms that they would do.
    fn remedy(&self, verdict: &Verdict, request: &Request<'_>) -> Option<Vec<Masked>> {
        let mut rules = Vec::new();
        // A rule for one part can hold a value that only another part shows to be a secret.
        let line = if let Action::Shell(_, line) = &request.call.action { line.as_bytes() } else { &[] };
        let secrets: Vec<_> = secret::find(line).take(MAX_OFFERED + 1).collect();
        let has_secret = |rule: &str| {
            secrets.len() > MAX_OFFERED
                || secrets.iter().flat_map(|it| [it.get_value(line), &line[it.span.clone()]]).any(|value| {
                    String::from_utf8_lossy(value).split(['"', '\\']).any(|it| !it.is_empty() && rule.contains(it))
                })
        };
        for target in verdict.reasons.iter().filter_map(|reason| reason.lacks.as_ref()).take(MAX_OFFERED) {
            let rule = self.settings.policy.write_rule(target, Reach::Exact).filter(|rule| !has_secret(rule))?;
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
        let offered = rules.iter().map(|rule| self.offered(rule)).collect::<Option<Vec<_>>>()?;
        let allows = rules.into_iter().map(|rule| (rule, Decision::Allow));
        (!offered.is_empty() && self.decide_with(allows, request).decision == Decision::Allow).then_some(offered)
    }

    /// The dead rules that would have matched the call, had they been written and placed as meant.
    fn dead_rules(&self, request: &Request<'_>) -> Vec<DeadRule> {
        let policy = &self.settings.policy;
        let revived = policy.rules().iter().enumerate().filter_map(|(position, rule)| {
            let facts = policy.describe(RuleId(position));
            let dead = facts.dead?;
            let meant = if facts.set_aside { rule.text.clone() } else { dead.instead.clone()? };
            Some((RuleId(position), dead, (meant, rule.action)))
        });
        let revived: Vec<_> = revived.collect();
        if revived.is_empty() {
            return Vec::new();
        }
        let matched = self.decide_with(revived.iter().map(|(.., rule)| rule.clone()), request).matched;
        let relevant =
            (policy.rules().len()..).zip(revived).filter(|(position, _)| matched.contains(&RuleId(*position)));
        let instead = |meant: Option<String>| self.offered(&meant?);
        relevant
            .map(|(_, (id, dead, _))| DeadRule { rule: self.cite(id), why: dead.why, instead: instead(dead.instead) })
            .collect()
    }
}

/// A line that needs more rules than this is better split.
const MAX_OFFERED: usize = 20;

impl Answer {
    pub(super) fn new(call: &Call, context: &Circumstances<'_>) -> Self {
        let hosted = |host| Request::new(call, context.mode, context.directory, context.machine).hosted_by(host);
        let request = hosted(context.host);
        let policy = &context.settings.policy;
        let verdict = policy.decide(&request);
        let differing = |host| Some(policy.decide(&hosted(host)).decision).filter(|other| *other != verdict.decision);
        let elsewhere = match context.host {
            Host::App => differing(Host::Terminal).map(Elsewhere::InTerminal),
            Host::Terminal => differing(Host::App).map(Elsewhere::InApp),
        };
        let is_gated = verdict.decision != Decision::Allow;
        let is_overruled = |id: &&RuleId| {
            is_gated
                && policy.rules()[id.0].action == Decision::Allow
                && verdict.reasons.iter().all(|reason| reason.cause != Cause::Rule(**id))
        };
        let discarded = context.settings.files.iter().filter(|file| file.state == FileState::Discarded);
        let problems = discarded.flat_map(|file| file.problems.iter().map(move |problem| (file, problem)));
        let (dead, not_loaded) = (context.dead_rules(&request), context.not_loaded(&request));
        // Someone meant to stop this call, so allowing it is not the remedy.
        let mut meant = dead.iter().map(|dead| &dead.rule).chain(&not_loaded);
        let is_wanted = is_gated && meant.all(|rule| rule.action == Decision::Allow);
        // The only rule for a `Bash` call with no command would be one for every command.
        let is_wanted = is_wanted && !super::lacks_subject(context.agent, call);
        Self {
            schema_version: 1,
            decision: verdict.decision,
            elsewhere,
            mode: context.mode,
            reasons: context.explain_all(call, &verdict.reasons),
            overruled: verdict.matched.iter().filter(is_overruled).map(|&id| context.cite(id)).collect(),
            dead,
            not_loaded,
            hooks: context.hooks(call, verdict.decision),
            allow_with: is_wanted.then(|| context.remedy(&verdict, &request)).flatten().unwrap_or_default(),
            discarded: problems
                .map(|(file, problem)| Discarded {
                    file: context.file(&file.path),
                    line: problem.line,
                    why: context.own(&problem.message),
                })
                .collect(),
        }
    }

    pub(super) fn document(&self, agent: &dyn Agent) -> Document {
        let outcome = match self.decision {
            Decision::Allow => "runs it unasked",
            Decision::Ask => "needs approval for it",
            Decision::Deny => "stops it",
        };
        let (in_app, in_terminal) = (" in an IDE or other app", " in the terminal");
        let headline = match self.elsewhere {
            None => line![text!(": {} {}", agent.title(), outcome)],
            Some(Elsewhere::InTerminal(other)) => line![in_app, ", but ", decided(other), in_terminal],
            Some(Elsewhere::InApp(other)) => line![in_terminal, ", but ", decided(other), in_app],
        };
        let mut document = Document::new(line![decided(self.decision), headline, text!(" ({} mode)", self.mode)]);
        for Discarded { file, line, why } in &self.discarded {
            let place = line.map_or(file.clone(), |line| text!("{}:{}", file, line));
            document.paragraph(line![Style::Bad.of("Discarded: "), Style::Code.of(place), ": ", why]);
        }
        let has_parts = self.reasons.iter().any(|reason| reason.part.is_some());
        // A part that is stopped is not also shown as needing no rule.
        let is_moot = |reason: &&Explained| {
            let gates_it = |other: &Explained| other.decision != Decision::Allow && other.part == reason.part;
            reason.decision == Decision::Allow && reason.rule.is_none() && self.reasons.iter().take(40).any(gates_it)
        };
        let rows = self.reasons.iter().filter(|reason| !is_moot(reason)).map(|reason| {
            let part = reason.part.as_ref().map_or(Style::Dim.of("(all)"), |part| Style::Code.of(part));
            let cause = reason.rule.as_ref().map_or(reason.text.unwrap_or_default().into(), Cited::text);
            if has_parts { row![part, decided(reason.decision), cause] } else { row![decided(reason.decision), cause] }
        });
        let columns = ["part", "decision", "why"].into_iter().skip(usize::from(!has_parts)).map(Column::text);
        document.add(Table::new("reasons", columns).rows(rows).top(40));
        let overruled = self.overruled.iter().map(|rule| line![rule.text(), " matches, but is overruled"]);
        let dead = self.dead.iter().map(|dead| {
            let instead = dead.instead.as_ref().map(|meant| line!["; write ", Style::Code.of(meant)]);
            line![dead.rule.text(), " has no effect: ", dead.why, instead.unwrap_or_default()]
        });
        let not_loaded = (self.not_loaded.iter())
            .map(|rule| line![rule.text(), " is loaded only by a session that starts at the top of the repository"]);
        let hooks = (self.hooks.iter()).map(|hook| {
            line!["a hook", Style::Dim.of(text!(" ({})", hook)), " sees this call, and may decide otherwise"]
        });
        let notes: Vec<Text> = overruled.chain(dead).chain(not_loaded).chain(hooks).collect();
        if !notes.is_empty() {
            document.list(notes);
        }
        self.advise(&mut document);
        document
    }

    fn advise(&self, document: &mut Document) {
        let mut gates = self.reasons.iter().filter(|reason| reason.decision != Decision::Allow);
        if !self.allow_with.is_empty() {
            document.paragraph("To allow exactly this, add to the allow rules:").code("text", &self.allow_with);
        } else if gates.any(|reason| reason.rule.is_some()) {
            document.paragraph("To change this, narrow or remove the deny or ask rule.");
        }
    }
}

impl Cited {
    fn text(&self) -> Text {
        let place = Style::Dim.of(text!(" ({}:{})", self.file, self.line));
        line![self.action, " rule ", Style::Code.of(&self.rule), place]
    }
}

fn decided(decision: Decision) -> Text {
    Style::from(decision).of(decision)
}
