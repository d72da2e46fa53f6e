//! A few deny rules that nearly everyone wants: for secret files, and for gaining privilege.

use leastwise_model::{Action, Cause, Decision, Dialect, Layer, Reach, Rule, RuleId, Target, path};
use leastwise_policy::{NoFiles, Policy, Request};

use crate::Site;
use crate::proposal::with_added;
use crate::risk::Prober;
use crate::suggest::harmless::extends;

const FILES: [&str; 4] = [".env", ".env.local", ".env.production", "~/.netrc"];
const FOLDERS: [&str; 3] = ["~/.aws", "~/.gnupg", "~/.ssh"];
const PROGRAMS: [&str; 3] = ["doas", "su", "sudo"];

/// The pack's rules that `policy` lacks, each with the allow rule, if any, that speaks against adding it.
///
/// One that leads around it counts only if `is_judged_with` says that a check would see the two together.
pub(super) fn missing(
    site: &Site<'_>,
    policy: &dyn Policy,
    home: &str,
    is_judged_with: impl Fn(&Rule) -> bool,
) -> Vec<(Rule, Option<Rule>)> {
    let file =
        |name: &str| if name.starts_with('~') { path::resolve_with_home("/", home, name) } else { name.to_owned() };
    let files = FILES.map(|name| (Target::Read(file(name)), Reach::Exact, Action::Read(file(name))));
    let folders = FOLDERS.map(|name| (Target::Read(file(name)), Reach::Below, Action::Read(file(name) + "/key")));
    let programs = PROGRAMS.map(|name| {
        (Target::Command(name.to_owned()), Reach::Below, Action::Shell(Dialect::Bash, format!("{name} id")))
    });

    // The pack goes in the user's own file, so what one project denies does not make it needless.
    let personal: Vec<_> = policy.rules().iter().filter(|it| !it.layer.is_of_project()).cloned().collect();
    let without = policy.with_rules(personal.clone());
    let prober = Prober::new(site.agent, policy, home, site.directory);
    let allows = || (0..).map(RuleId).zip(policy.rules()).filter(|(_, rule)| rule.action == Decision::Allow);
    let ways: Vec<_> =
        allows().filter(|(_, rule)| is_judged_with(rule)).map(|(id, it)| (it, prober.openings(id))).collect();
    let grants: Vec<_> = allows().filter_map(|(id, rule)| Some((rule, policy.describe(id).covers?.0))).collect();

    let lacking = |(target, reach, action): (Target, Reach, Action)| {
        let rule = site.new_rule(&policy.write_gate(&target, reach)?, Decision::Deny, Layer::User)?;
        let call = site.agent.call_for(action);
        let request = Request::new(&call, site.agent.modes()[0], site.directory, &NoFiles);
        let before = without.decide(&request);
        let is_gated = before.decision == Decision::Deny
            || before.reasons.iter().any(|it| it.decision == Decision::Ask && matches!(it.cause, Cause::Rule(_)));
        if is_gated || with_added(policy, Vec::new(), [rule.clone()]).decide(&request).decision != Decision::Deny {
            return None;
        }
        let overruled = grants.iter().find(|(_, granted)| lies_within(granted, &target)).map(|(rule, _)| *rule);
        let way = || ways.iter().find(|(_, openings)| openings.iter().any(|it| it.leads_around(&target)));
        Some((rule, overruled.or_else(|| Some(way()?.0)).cloned()))
    };
    files.into_iter().chain(folders).chain(programs).filter_map(lacking).collect()
}

fn lies_within(granted: &Target, denied: &Target) -> bool {
    match (granted, denied) {
        (Target::Command(line), Target::Command(program)) => extends(line, program),
        (Target::Read(file) | Target::Write(file), Target::Read(name)) => {
            path::name(file) == name || path::below(name, file).is_some()
        }
        _ => false,
    }
}
