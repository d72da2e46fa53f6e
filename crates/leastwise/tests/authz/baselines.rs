//! Snapshots, ours and PermissionDiff's, and what happens when the domain has changed since.

use serde_json::Value;

use crate::support::{CONFIG, Project, SOUND};

/// Written by PermissionDiff 0.2.0 for `DOMAIN` and `SOUND`, with `--max-examples 24`.
const PERMISSIONDIFF_SNAPSHOT: &str = include_str!("permissiondiff-snapshot.json");

#[test]
fn a_snapshot_has_a_line_for_each_grant_whatever_the_order_of_declaration() {
    let project = Project::python(SOUND, "");
    let first = project.snapshot().read("base.json");
    assert!(
        first.contains(
            "\n    {\"subject\":\"ann\",\"action\":\"refund\",\"allow\":\"0..500\",\"resources\":[\"a1\"]},\n"
        ),
        "{first}"
    );
    assert_eq!(project.edit(CONFIG, "[read, refund]", "[refund, read]").snapshot().read("base.json"), first);
}

#[test]
fn an_edited_snapshot_is_refused_but_a_reformatted_one_is_not() {
    let project = Project::python(SOUND, "");
    let mut parsed: Value = serde_json::from_str(&project.snapshot().read("base.json")).unwrap();
    parsed.sort_all_objects();
    project.write("base.json", format!("{parsed:#}")).diff().exits(0);
    project.edit("base.json", "0..500", "0..600").diff().exits(2).says("checksum");
}

#[test]
fn an_unusable_snapshot_is_refused() {
    for (text, cause) in [
        (r#"{"schema_version": 1, "seed": 42, "cases": []}"#, "no cases"),
        (r#"{"schema_version": 9}"#, "version 9"),
        ("{\n<<<<<<< HEAD", "line 2"),
        (&PERMISSIONDIFF_SNAPSHOT.replacen("acme", "acne", 1), "does not match its fingerprint"),
    ] {
        Project::python(SOUND, "").write("base.json", text).diff().exits(2).says(cause);
    }
}

#[test]
fn a_permissiondiff_snapshot_is_replayed_as_the_sample_it_is() {
    let project = Project::python(SOUND, "");
    let run = project.write("base.json", PERMISSIONDIFF_SNAPSHOT).diff().exits(0).says("that PermissionDiff sampled");
    assert_eq!((run.changes(), run.coverage("exhaustive").as_bool()), ((0, 0), Some(false)));
    let denied = PERMISSIONDIFF_SNAPSHOT.matches("\"DENY\"").count() as u64;
    assert_eq!(project.allow("True").diff().exits(1).changes(), (denied, 0));
}

#[test]
fn a_permissiondiff_snapshot_that_gives_a_case_both_decisions_is_refused() {
    let mut merged: Value = serde_json::from_str(PERMISSIONDIFF_SNAPSHOT).unwrap();
    let mut twin = merged["cases"][0].clone();
    twin["baseline_decision"] = if twin["baseline_decision"] == "DENY" { "ALLOW" } else { "DENY" }.into();
    merged["cases"].as_array_mut().unwrap().push(twin);
    Project::python(SOUND, "").write("base.json", merged.to_string()).diff().exits(2).says("the other decision");
}

#[test]
fn whatever_a_new_action_allows_is_newly_allowed() {
    let project = Project::python(&format!("a.name == 'export' or ({SOUND})"), "");
    project.snapshot().edit(CONFIG, "[read, refund]", "[read, refund, export]");
    assert_eq!(project.diff().exits(1).says("(not in the baseline)").changes(), (8008, 0));
}

#[test]
fn new_subjects_resources_and_amounts_are_covered() {
    for (old, new, gained) in [
        ("subjects:", "subjects:\n  - {id: zed, tenant: acme}", 1502),
        ("resources:", "resources:\n  - {id: g2, type: memo, tenant: globex}", 1502),
        ("max: 1000", "max: 1010", 40),
    ] {
        assert_eq!(Project::python(SOUND, "").snapshot().edit(CONFIG, old, new).diff().exits(1).changes(), (gained, 0));
    }
}

#[test]
fn a_new_context_attribute_alone_changes_nothing() {
    let project = Project::python(SOUND, "");
    project.snapshot().edit(CONFIG, "contexts:", "contexts:\n  attributes: {vpn: boolean}");
    project.allow(&format!("c.attributes['vpn'] is not None and {SOUND}")).diff().exits(0);
}

#[test]
fn editing_the_domain_does_not_hide_a_change() {
    for (old, new, opened, gained) in [
        ("  - {id: ann, tenant: acme, role: admin}\n", "", "s.role == 'admin'", 2502),
        ("role: admin", "role: viewer", "s.role == 'admin'", 2502),
        ("max: 1000", "max: 990", "s.id == 'ann' and c.amount > 990", 30),
    ] {
        let project = Project::python(SOUND, "");
        project.snapshot().edit(CONFIG, old, new).diff().exits(0);
        let run =
            project.allow(&format!("({opened}) or ({SOUND})")).diff().exits(1).says("as the baseline declares them");
        assert_eq!(run.changes(), (gained, 0));
    }
}

#[test]
fn a_broken_invariant_says_which_of_its_cases_the_baseline_had() {
    let sound = |limit| format!("s.tenant == r.tenant or s.id == 'gus' and (a.name == 'read' or c.amount < {limit})");
    let project = Project::python(&sound(10), "invariants: [tenant_isolation]");
    let run = project.snapshot().allow(&sound(30)).diff().exits(1);
    run.says("1,001 cases, already in the baseline").says("30 cases, 10 of them already in the baseline");
    assert!(!project.run("test").stdout.contains("baseline"));
}

#[test]
fn a_delegate_left_ahead_by_a_change_to_its_delegator_is_new() {
    let project = Project::python("True", "");
    project.edit(CONFIG, "id: sue,", "id: sue, delegated_by: [ann],").snapshot().allow("s.id != 'ann'");
    let run = project.diff().exits(1).says("delegation");
    assert!(!run.stdout.contains("already"), "{}", run.stdout);
}
