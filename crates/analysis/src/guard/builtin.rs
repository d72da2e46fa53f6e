//! The lists that come with leastwise.

use leastwise_model::{Decision, Severity};

use super::{About, Entry, Guard, rule_set, safety_net};
use crate::risk::history_checks;

const WRITTEN: &str = "2027-01-02";
const RULE_SETS: [&str; 3] = [
    include_str!("lists/cupcake-examples.json"),
    include_str!("lists/datapce-6.json"),
    include_str!("lists/datapce-6-v0.json"),
];

pub(super) fn all() -> Vec<Guard> {
    let about = |description: &str, source: &str| About {
        description: Some(description.to_owned()),
        source: Some(source.to_owned()),
        ..About::default()
    };
    let own = about("The audit's checks on calls: high and critical deny, medium asks", "leastwise's own");
    let model =
        about("Destructive rm, git and find, unseen shell code, secret files", "answers of cc-safety-net 2.4.5");
    let mut guards = vec![
        Guard::of("leastwise", own, checks(), Vec::new()),
        Guard::of("cc-safety-net", model, safety_net::entries(), Vec::new()),
    ];
    // INVARIANT: a test lists them all, and finds no rule skipped.
    guards.extend(RULE_SETS.iter().filter_map(|text| rule_set::read(&serde_json::from_str(text).ok()?).ok()));
    for Guard { about, .. } in &mut guards {
        about.kind = "built-in";
        about.licence = Some(env!("CARGO_PKG_LICENSE").to_owned());
        about.date = Some(WRITTEN.to_owned());
    }
    guards
}

fn checks() -> Vec<Entry> {
    let mut checks: Vec<_> = history_checks().filter(|check| check.severity >= Severity::Medium).collect();
    checks.sort_by_key(|check| std::cmp::Reverse(check.severity));
    let entries = checks.into_iter().map(|check| {
        let action = if check.severity >= Severity::High { Decision::Deny } else { Decision::Ask };
        Entry::new(check.id, action, |line| Some(line.checks().iter().any(|it| it.id == check.id)))
    });
    entries.collect()
}
