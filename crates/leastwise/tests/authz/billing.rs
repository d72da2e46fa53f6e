//! The billing service with 30 planted faults, against its ground truth.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{CONFIG, Project};

pub fn billing() -> Project {
    let project = Project::empty();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/authz/billing")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), project.path(file.file_name())).unwrap();
    }
    project
}

fn truth(project: &Project, fault: &str) -> ((u64, u64), BTreeSet<String>) {
    let all: Value = serde_json::from_str(&project.read("ground-truth.json")).unwrap();
    let truth = &all["faults"][fault];
    let count = |name: &str| truth[name].as_u64().unwrap();
    let violated = serde_json::from_value(truth["invariants_violated"].clone()).unwrap();
    ((count("newly_allowed"), count("newly_denied")), violated)
}

fn finds_exactly(faults: std::ops::RangeInclusive<u8>) {
    let project = billing();
    project.snapshot();
    for fault in faults.map(|number| format!("F{number:02}")) {
        let run = project.run_with("diff --baseline base.json", &[("FAULT", &fault)]).exits(1);
        let violated = run.each("invariant").into_iter().map(str::to_owned).collect();
        assert_eq!((run.changes(), violated), truth(&project, &fault), "{fault}");
    }
}

#[test]
fn the_first_fifteen_faults_are_found_exactly() {
    finds_exactly(1..=15);
}

#[test]
fn the_last_fifteen_faults_are_found_exactly() {
    finds_exactly(16..=30);
}

#[test]
fn the_correct_authorizer_gives_no_finding() {
    let project = billing();
    let run = project.snapshot().diff().exits(0).says("all 144,028,800 cases");
    assert_eq!(run.messages(), [""; 0]);
    assert!(project.read("base.json").len() < 100_000);
}

#[test]
fn faults_between_boundaries_are_found_when_the_amount_is_always_read() {
    let project = billing();
    project.edit("policy.py", "    return Decision.ALLOW if", "    context.amount\n    return Decision.ALLOW if");
    project.edit(CONFIG, "actions: [read, edit, delete, share, export, refund,", "actions: [refund, share,");
    project.edit(CONFIG, "issue_credit, rotate_key,", "issue_credit,").edit(
        CONFIG,
        "change_role, view_audit_log]",
        "change_role]",
    );
    project.run("snapshot -o base.json --budget 700000").exits(0).says("Not a proof");
    for fault in ["F12", "F13", "F14"] {
        let run = project.run_with("diff --baseline base.json --budget 700000", &[("FAULT", fault)]).exits(1);
        assert_eq!(run.changes(), truth(&project, fault).0, "{fault}");
    }
}

/// A release build compares all 144 million cases. Unoptimised engines get a sample, around its boundaries.
fn agrees_with_python(project: &Project, authorizer: &str) {
    project.snapshot().edit(CONFIG, "authorizer:authorize", authorizer);
    if cfg!(debug_assertions) {
        assert_eq!(project.run("diff --baseline base.json --max-examples 2000 --budget 1").exits(0).changes(), (0, 0));
    } else {
        project.run("snapshot -o other.json").exits(0).says("Exhaustive");
        assert_eq!(project.read("other.json"), project.read("base.json"));
    }
}

#[test]
fn cedar_decides_like_python() {
    let project = billing();
    for delegator in ["first", "second"] {
        let actor = format!("(if principal has {delegator} then principal.{delegator} else principal)");
        project.write(&format!("cedar/{delegator}.cedar"), project.read("policy.cedar").replace("ACTOR", &actor));
    }
    agrees_with_python(&project, "{cedar: {policies: cedar, entities: entities.json}}");
}

#[test]
fn rego_decides_like_python() {
    agrees_with_python(&billing(), "{rego: {policies: policy.rego, data: directory.json, rule: data.billing.allow}}");
}
