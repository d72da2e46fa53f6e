//! Cedar, Rego and programs that speak JSON lines.

use crate::support::{CONFIG, Project, SOUND};

fn cedar(policy: &str) -> Project {
    let project = Project::using("{cedar: {policies: p.cedar}}", "execution: {timeout_seconds: 1}");
    project.write("p.cedar", policy);
    project
}

fn rego(rules: &str) -> Project {
    let project = Project::using("{rego: {policies: p.rego, rule: app/allow}}", "");
    project.write("p.rego", format!("package app\n{rules}\n"));
    project
}

/// A program that answers as `reply` says, which is Python that may use the request `q`.
fn program(reply: &str) -> Project {
    let project = Project::using("{command: [python3, p.py]}", "execution: {timeout_seconds: 1}");
    project.write(
        "p.py",
        format!(
            "import json, os, sys, time
say = lambda **fields: print(json.dumps(fields), flush=True)
say(protocol=1)
for q in map(json.loads, sys.stdin):
    if (q['subject']['id'], q['action'], q['resource']['id'], q['context']['amount']) == ('ann', 'read', 'a1', 0):
        {reply}
    else:
        say(id=q['id'], decision='ALLOW', amount_read=False)"
        ),
    );
    project
}

#[test]
fn every_demo_has_the_same_hole_and_the_same_decisions() {
    let snapshots = ["cedar", "rego", "python", "node"].map(|engine| {
        let project = Project::empty();
        project.run(&format!("init --engine {engine}")).exits(0).says("not sandboxed");
        let run = project.run("test").exits(1);
        assert_eq!(run.messages(), ["support may read invoices of other tenants: 2,002 cases"], "{engine}");
        assert_eq!(run.coverage("evaluations"), 24 + 2 * 1001 + 128, "{engine}");
        project.snapshot().read("base.json")
    });
    assert!(snapshots.iter().all(|snapshot| *snapshot == snapshots[0]));
}

#[test]
fn the_default_demo_needs_only_the_binary_and_passes_once_fixed() {
    let project = Project::empty();
    project.run("init").exits(0);
    project.run("init").exits(2).says("--force");
    project.run_with("test", &[("PATH", "")]).exits(1);
    project
        .edit("policy.cedar", "invoice);", "invoice) when { principal.tenant == resource.tenant };")
        .run("test")
        .exits(0);
}

#[test]
fn a_cedar_forbid_that_errs_is_an_error_not_an_allow() {
    let project =
        cedar("permit (principal, action, resource);\nforbid (principal, action, resource) unless { principal.mfa };");
    assert_eq!(project.run("test").exits(3).says("p.cedar#policy1").says("`mfa`").coverage("cases_failed"), 3 * 4004);
}

#[test]
fn a_policy_that_does_not_parse_is_reported_with_its_line() {
    cedar("permit (principal, action, resource);\npermit (principal, action);").run("test").exits(3).says("p.cedar:2");
    rego("allow if {").run("test").exits(3).says("p.rego:");
    cedar("").edit(CONFIG, "p.cedar", "q.cedar").run("test").exits(3).says("q.cedar");
}

/// Asserts that the policy allows ann's requests at 77, and no others.
#[track_caller]
fn allows_only_77(project: &Project) {
    let expected = Project::python("s.id == 'ann' and c.amount == 77", "");
    assert_eq!(project.snapshot().read("base.json"), expected.snapshot().read("base.json"));
}

#[test]
fn every_way_that_cedar_reads_the_amount_is_seen() {
    for read in
        ["context has amount && context.amount == 77", "context == {amount: 77}", "{c: context}.c[\"amount\"] == 77"]
    {
        allows_only_77(&cedar(&format!("permit (principal == User::\"ann\", action, resource) when {{ {read} }};")));
    }
}

#[test]
fn every_way_that_rego_reads_the_amount_is_seen() {
    for (import, read) in [
        ("", "input.context.amount == 77"),
        ("", "c := input.context; c.amount == 77"),
        ("", "input[\"context\"].amount == 77"),
        ("", "object.get(input, [\"context\", \"amount\"], 0) == 77"),
        ("", "some k; input.context[k] == 77"),
        ("import input.context", "context.amount == 77"),
        ("other if input.context.amount != 77", "not other"),
        ("is_five if input.context.amount == 5", "input.context.amount == 77; is_five with input.context.amount as 5"),
    ] {
        let (project, expected) = (
            rego(&format!("{import}\nallow if {{ input.subject.id == \"ann\"; {read} }}")),
            Project::python("s.id == 'ann' and c.amount == 77", ""),
        );
        let [actual, expected] =
            [project, expected].map(|it| it.edit(CONFIG, "max: 1000", "max: 99").snapshot().read("base.json"));
        assert_eq!(actual, expected, "{read}");
    }
}

#[test]
fn rego_never_fails_open() {
    for (rules, cause) in [
        ("blocked if to_number(input.subject.id) > 3\nallow if not blocked", "p.rego:2"),
        ("blocked if http.send({\"url\": input.action})\nallow if not blocked", "http.send"),
        ("allow := \"yes\"", "not a boolean"),
        ("allow := true\nallow := false if input.action == \"read\"", "p.rego:"),
        ("alow := true", "data.app.allow"),
    ] {
        rego(rules).edit(CONFIG, "max: 1000", "max: 3").run("test").exits(3).says(cause);
    }
}

#[test]
fn a_rego_evaluation_that_runs_on_is_ended() {
    let project = rego(
        "allow if input.subject.id == \"gus\"\n\
         allow if { input.subject.id == \"ann\"; input.action == \"read\"; input.resource.id == \"a1\"\n\
         r := numbers.range(1, 2000); some a in r; some b in r; some c in r; a + b + c < 0 }",
    );
    project.edit(
        CONFIG,
        "contexts:\n  amounts: {min: 0, max: 1000, boundaries: [500]}",
        "execution: {timeout_seconds: 1}",
    );
    assert_eq!(project.run("test").exits(3).says("timed out").coverage("cases_failed"), 1);
}

#[test]
fn a_program_that_misbehaves_spoils_only_that_case() {
    for (reply, cause) in [
        ("say(id=q['id'], error='no database')", "no database"),
        ("say(id=q['id'], decision=True)", "neither"),
        ("say(id=q['id'] + 1, decision='ALLOW')", "not the reply"),
        ("print('debugging', flush=True)", "debugging"),
        ("sys.exit('out of cheese')", "out of cheese"),
        ("time.sleep(3600)", "timed out"),
    ] {
        assert_eq!(program(reply).run("test").exits(3).says(cause).coverage("cases_failed"), 1, "{reply}");
    }
}

#[test]
fn a_program_must_greet_and_is_swept_unless_it_says_otherwise() {
    program("pass").edit("p.py", "say(protocol=1)", "say(hello=1)").run("test").exits(3).says("must first print");
    let project = program("say(id=q['id'], decision='ALLOW')");
    project.edit("p.py", "'ALLOW', amount_read=False", "'DENY' if q['context']['amount'] == 77 else 'ALLOW'");
    project.write("base.json", Project::python("True", "").snapshot().read("base.json"));
    assert_eq!(project.diff().changes(), (0, 16));
}

#[test]
fn a_custom_invariant_works_with_any_engine() {
    let project = cedar("permit (principal, action, resource);");
    project.allow(SOUND).write("rules.py", "def check(case, decision): return case.subject.id != 'gus'");
    project
        .edit(CONFIG, "actions:", "invariants: [{custom: {callable: 'rules:check'}}]\nactions:")
        .run("test")
        .exits(1);
}

#[test]
fn data_files_among_rego_policies_are_read_as_in_a_bundle() {
    let project = Project::using("{rego: {policies: bundle, rule: app/allow}}", "");
    let policy = "package app\nallow if input.subject.id in data.admins\nallow if input.subject.id in data.teams.eu";
    project.write("bundle/p.rego", policy).write("bundle/data.json", r#"{"admins": ["ann"]}"#).snapshot();
    assert_eq!(project.write("bundle/teams/eu/data.yaml", "- sam\n- sue").diff().exits(1).changes(), (2 * 4004, 0));
    assert_eq!(project.write("bundle/data.json", r#"{"admins": []}"#).diff().changes(), (2 * 4004, 4004));
    project.write("bundle/data.json", "{").diff().exits(3).says("bundle/data.json");
}

#[test]
fn a_misspelt_key_of_a_cedar_entity_is_refused() {
    let project = Project::using("{cedar: {policies: p.cedar, entities: e.json}}", "");
    project.write("p.cedar", "permit (principal, action, resource);");
    project.write("e.json", r#"[{"uid": {"type": "User", "id": "ann"}, "parent": []}]"#);
    project.run("test").exits(3).says("unknown field `parent`");
}
