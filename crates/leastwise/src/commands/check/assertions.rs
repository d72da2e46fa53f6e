//! The assertions of `leastwise.toml`, each proved or refuted for every agent.

use jiff::civil::Date;
use leastwise_agents::{Agent, Settings};
use leastwise_analysis::config::{Assertion, ChangeId, Waiver};
use leastwise_analysis::risk::{Approver, HOOK_MAY_APPROVE, Hit, Workspace, find_approvers, waivers};
use leastwise_model::{Cause, Check, Evidence, Masked, Mode, Place, Rule, text};
use leastwise_policy::claude::subject;
use leastwise_policy::proof::{Claim, Counterexample, Outcome, Subject, prove};
use leastwise_report::{Style, Text, line, plural};
use serde::Serialize;

use super::checkout::Checkout;
use super::config::Configs;
use crate::findings::{Occurrence, Status, define_gate_check};
use crate::review::{Naming, ShownCall};

const REMEDY: &str = "Change the rules, or the assertion in leastwise.toml.";

static BROKEN: Check = define_gate_check(
    "broken-assertion",
    "An assertion does not hold",
    "The settings decide a call in a way that the team has ruled out.",
    REMEDY,
);

static UNPROVED: Check = define_gate_check(
    "unproved-assertion",
    "An assertion cannot be proved",
    "The settings may decide a call in a way that the team has ruled out.",
    REMEDY,
);

/// Ordered from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum ProofResult {
    Holds,
    HoldsIfPlain,
    Unknown,
    Fails,
}

#[derive(Serialize)]
pub struct AssertionRow {
    claim: &'static str,
    pattern: Masked,
    line: u32,
    agent: &'static str,
    mode: &'static str,
    result: ProofResult,
    counterexample: Option<ShownCall>,
    reason: Option<Masked>,
}

/// The result of one assertion for one agent.
struct Proof {
    result: ProofResult,
    mode: Mode,
    counterexample: Option<ShownCall>,
    reason: Option<Masked>,
    /// The unmasked rule or hooks that are responsible for a failure.
    cause: String,
}

/// One agent's configuration for the project.
struct AgentSetup {
    agent: &'static dyn Agent,
    settings: Settings,
    approvers: Vec<Approver>,
}

pub struct Prover<'a> {
    checkout: &'a Checkout<'a>,
    configs: &'a Configs,
    /// Empty if there is no assertion.
    setups: Vec<AgentSetup>,
}

impl<'a> Prover<'a> {
    pub fn new(checkout: &'a Checkout<'a>, configs: &'a Configs) -> anyhow::Result<Self> {
        let (machine, directory, extra) = (checkout.machine, &checkout.gate.directory, checkout.read_extra()?);
        let load_setup = |agent: &'static dyn Agent| {
            let lookup = checkout.build_lookup(agent, directory, &extra);
            let settings = agent.settings(machine, &lookup);
            let extensions = &agent.extensions(machine, &lookup, &settings);
            let approvers = find_approvers(Workspace { agent, machine, directory, settings: &settings, extensions });
            AgentSetup { agent, settings, approvers }
        };
        let agents = if configs.list_assertions().is_empty() { Vec::new() } else { checkout.options.list_agents() };
        Ok(Self { checkout, configs, setups: agents.into_iter().map(load_setup).collect() })
    }

    /// The hits that a waiver can vouch for.
    pub fn list_approver_hits(&self) -> impl Iterator<Item = Hit> {
        self.setups.iter().flat_map(|setup| &setup.approvers).map(|approver| approver.hit.clone())
    }

    /// The agents that the project configures or, if it configures none, the first agent with its defaults.
    fn select_setups(&self) -> Vec<&AgentSetup> {
        let is_configured = |setup: &&AgentSetup| setup.settings.has_files() || !setup.approvers.is_empty();
        let configured: Vec<_> = self.setups.iter().filter(is_configured).collect();
        if configured.is_empty() { self.setups.iter().take(1).collect() } else { configured }
    }

    /// A row for each assertion and agent, and the violations. One that is no better on `base` is existing.
    pub fn prove_all(
        &self,
        base: Option<&Checkout<'_>>,
        waivers: &[Waiver],
        today: Date,
        naming: Naming<'_>,
    ) -> anyhow::Result<(Vec<AssertionRow>, Vec<Occurrence>)> {
        let Self { checkout, configs, .. } = *self;
        let base = base.map(|base| Prover::new(base, configs)).transpose()?;
        let (setups, mut rows, mut violations) = (self.select_setups(), Vec::new(), Vec::new());
        for (config, assertion) in configs.list_assertions() {
            let (path, line, claim) = (naming.file(&config.file.path), assertion.line, assertion.claim);
            let subject = match subject(&assertion.pattern, checkout.machine.home(), &checkout.gate.directory) {
                Ok(subject) => subject,
                // The branch may be the one that repairs the pattern.
                Err(_) if !configs.head.has_assertion(assertion) => continue,
                Err(why) => anyhow::bail!("{path}:{line}: `{}` cannot be asserted: {why}", assertion.pattern),
            };
            let proofs: Vec<_> =
                setups.iter().map(|setup| setup.prove(claim, &subject, waivers, today, naming)).collect();
            let proved = setups.iter().zip(&proofs).filter(|(_, proof)| proof.result == ProofResult::Holds);
            let proved: Vec<_> = proved.map(|(setup, _)| setup.agent.title()).collect();
            let elsewhere =
                if proved.is_empty() { "".into() } else { text!("holds in {}, but ", Masked::join(proved, " and ")) };
            for (AgentSetup { agent, .. }, proof) in setups.iter().copied().zip(proofs) {
                let Proof { result, mode, counterexample, reason, cause } = proof;
                let pattern = naming.text(&assertion.pattern);
                if let Some(reason) = reason.as_ref().filter(|_| result >= ProofResult::Unknown) {
                    let check = if result == ProofResult::Fails { &BROKEN } else { &UNPROVED };
                    let summary = text!("{} `{}` in {}", assertion.list, pattern, agent.title());
                    let message =
                        text!("{} `{}`: {}in {}, {}", assertion.list, pattern, &elsewhere, agent.title(), reason);
                    let place = Some(Place::File { path: path.clone(), line, source: None });
                    let id =
                        ChangeId::from_fields([check.id, agent.name(), assertion.list, &assertion.pattern, &cause]);
                    let evidence = Evidence { place, message, ..Evidence::default() };
                    let mut violation = Occurrence::new(check, evidence, id, text!("{}: {}", check.id, summary));
                    let base_result =
                        base.as_ref().and_then(|base| base.find_result(*agent, assertion, &subject, today, naming));
                    if base_result >= Some(result) {
                        violation.status = Status::Existing;
                    }
                    violations.push(violation);
                }
                let (claim, agent, mode) = (assertion.list, agent.name(), mode.0);
                rows.push(AssertionRow { claim, pattern, line, agent, mode, result, counterexample, reason });
            }
        }
        Ok((rows, violations))
    }

    /// The result on the base revision. `None` if the branch adds `assertion`, or the first file of `agent`.
    fn find_result(
        &self,
        agent: &dyn Agent,
        assertion: &Assertion,
        subject: &Subject,
        today: Date,
        naming: Naming<'_>,
    ) -> Option<ProofResult> {
        let config =
            [&self.configs.merge_base, &self.configs.target].into_iter().find(|it| it.has_assertion(assertion))?;
        let setup = self.select_setups().into_iter().find(|setup| setup.agent.name() == agent.name())?;
        Some(setup.prove(assertion.claim, subject, &config.config.waivers, today, naming).result)
    }
}

impl AgentSetup {
    /// A proof about the rules, unless something beside them can change their decision.
    fn prove(&self, claim: Claim, subject: &Subject, waivers: &[Waiver], today: Date, naming: Naming<'_>) -> Proof {
        let policy = &*self.settings.policy;
        let (mut mode, mut outcome) = (policy.default_mode(), prove(policy, claim, subject, policy.default_mode()));
        // Auto mode accepts edits and reads that the default mode prompts for.
        if let Some(session) =
            policy.with_implicit_mode().filter(|_| claim != Claim::AlwaysAllowed && outcome == Outcome::Holds)
        {
            outcome = prove(&*session, claim, subject, session.default_mode());
            mode = if outcome == Outcome::Holds { mode } else { session.default_mode() };
        }
        let mut proof =
            Proof { result: ProofResult::Holds, mode, counterexample: None, reason: None, cause: String::new() };
        match outcome {
            Outcome::Holds => {}
            Outcome::Unknown(why) => return proof.into_unknown(why.into(), why.to_owned()),
            Outcome::HoldsIfPlain(example) => {
                let call = naming.call(policy, &example.call);
                let reason = text!(
                    "in {}, a redirection, variable or glob gets past the rules: `{}` runs unasked, in the sandbox",
                    self.agent.title(),
                    call.text
                );
                proof = Proof {
                    result: ProofResult::HoldsIfPlain,
                    counterexample: Some(call),
                    reason: Some(reason),
                    ..proof
                };
            }
            Outcome::Fails(example) => {
                let call = naming.call(policy, &example.call);
                let (rule, explanation) = self.explain(&example, naming);
                let in_mode = if mode == policy.default_mode() { "".into() } else { text!(" in {} mode", mode.0) };
                let reason = Some(text!("`{}` gets {}{}{}", call.text, example.verdict.decision, in_mode, explanation));
                let cause = rule.map(|rule| rule.text.to_string()).unwrap_or_default();
                return Proof { result: ProofResult::Fails, mode, counterexample: Some(call), reason, cause };
            }
        }
        let holds =
            |claim, mode| matches!(prove(policy, claim, subject, mode), Outcome::Holds | Outcome::HoldsIfPlain(_));
        let is_denied = std::cell::LazyCell::new(|| holds(Claim::AlwaysDenied, mode));
        let can_break = |approver: &&Approver| match claim {
            Claim::AlwaysAllowed => approver.can_block,
            Claim::NeverAllowed | Claim::AlwaysDenied => approver.overrides_deny || !*is_denied,
        };
        let is_unvouched = |approver: &&Approver| waivers::find_waiver(waivers, &approver.hit, today).is_none();
        let applicable = self.approvers.iter().filter(|approver| approver.applies_to(subject.kind));
        let approvers: Vec<_> = applicable.filter(is_unvouched).filter(can_break).collect();
        if !approvers.is_empty() {
            let cause = approvers.iter().map(|approver| approver.hit.get_identity()).collect::<Vec<_>>().join("\0");
            return proof.into_unknown(describe_approvers(&approvers, claim, naming), cause);
        }
        let configured_modes =
            self.settings.documents().filter_map(|(_, document)| document.at("permissions.defaultMode"));
        let mut configured_modes = configured_modes.filter_map(|node| self.agent.mode(node.as_str()?));
        match configured_modes.find(|other| claim == Claim::NeverAllowed && *other != mode && !holds(claim, *other)) {
            Some(other) => {
                let reason = "it may run in the project's `defaultMode`, which some releases obey";
                proof.into_unknown(reason.into(), other.0.to_owned())
            }
            None => proof,
        }
    }

    /// The rule that decided a counterexample, if one did, and a clause that names the rule or built-in behaviour.
    fn explain(&self, example: &Counterexample, naming: Naming<'_>) -> (Option<&Rule>, Masked) {
        let verdict = &example.verdict;
        match verdict.reasons.iter().rfind(|reason| reason.decision == verdict.decision).map(|reason| reason.cause) {
            Some(Cause::Rule(id)) => {
                let rule = &self.settings.policy.rules()[id.0];
                (Some(rule), text!(" by `{}` ({}:{})", naming.text(&rule.text), naming.file(&rule.file), rule.line))
            }
            Some(Cause::Builtin(builtin)) => (None, text!(": {}", builtin.text)),
            None => (None, Masked::default()),
        }
    }
}

impl Proof {
    fn into_unknown(self, reason: Masked, cause: String) -> Self {
        Self { result: ProofResult::Unknown, counterexample: None, reason: Some(reason), cause, ..self }
    }
}

fn describe_approvers(approvers: &[&Approver], claim: Claim, naming: Naming<'_>) -> Masked {
    let names = approvers.iter().map(|Approver { hit, description, .. }| {
        let location = Place::File { path: naming.file(&hit.file.path), line: hit.line, source: None };
        text!("{} `{}` ({})", description, naming.text(hit.get_identity()), location)
    });
    text!(
        "{} can {} it. To vouch for one, add a waiver with `check = \"{}\"` and that name as its `rule`",
        Masked::join(names, " and "),
        if claim == Claim::AlwaysAllowed { "block" } else { "approve" },
        HOOK_MAY_APPROVE.id
    )
}

/// How many assertions hold, and which of the others hold in part.
pub fn describe_proofs(rows: &[AssertionRow]) -> impl Iterator<Item = Text> {
    let assertions = rows.chunk_by(|a, b| (a.line, a.claim, &a.pattern) == (b.line, b.claim, &b.pattern));
    let proved_count =
        assertions.clone().filter(|rows| rows.iter().all(|row| row.result == ProofResult::Holds)).count();
    let total = plural(assertions.count(), "assertion");
    let summary = (proved_count > 0).then(|| line![text!("{} of {} proved.", proved_count, total)]);
    let limited = rows.iter().filter(|row| row.result == ProofResult::HoldsIfPlain).filter_map(|row| {
        let reason = row.reason.as_ref()?;
        Some(line![Style::Warn.of(text!("{} `{}` holds only for plain words: {}.", row.claim, &row.pattern, reason))])
    });
    summary.into_iter().chain(limited)
}
