//! Reading the configuration.

use crate::support::{CONFIG, Project, SOUND};

#[test]
fn every_problem_is_reported_with_its_line() {
    let project = Project::python(
        SOUND,
        "invariants:\n  - ownership: {action: raed}\n  - tenant_isolaton\n  - ownership: {actions: [read], exempt: admin}",
    );
    project.edit(CONFIG, "id: sue,", "id: sam,").edit(CONFIG, "role: admin}", "role: admin, delegated_by: [bob]}");
    let run = project.run("test").exits(2);
    let starts = [
        "error: permissiondiff.yaml:3: `ann` is delegated by `bob`, which is not a subject",
        "permissiondiff.yaml:5: subject `sam` is declared twice",
        "permissiondiff.yaml:14: invariant: the action `raed` is not declared",
        "permissiondiff.yaml:15: invariant: unknown variant `tenant_isolaton`",
        "permissiondiff.yaml:16: invariant: unknown field `exempt`",
    ];
    assert_eq!(run.stderr.lines().count(), starts.len(), "{}", run.stderr);
    assert!(run.stderr.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{}", run.stderr);
}

#[test]
fn a_duplicate_or_unknown_key_is_refused() {
    Project::python(SOUND, "invariants: [tenant_isolation]\ninvariants: []")
        .run("test")
        .exits(2)
        .says("yaml:14: ")
        .says("invariants");
    Project::python(SOUND, "invariant: []").run("test").exits(2).says("yaml:13: ").says("invariant");
    Project::python(SOUND, "version: 2").run("test").exits(2).says("needs a newer leastwise");
}

#[test]
fn a_cycle_of_delegation_is_refused() {
    let project = Project::python(SOUND, "");
    project.edit(CONFIG, "id: ann,", "id: ann, delegated_by: [sue],").edit(
        CONFIG,
        "id: sue,",
        "id: sue, delegated_by: [ann],",
    );
    project.run("test").exits(2).says("leads back to it");
}

#[test]
fn attribute_values_reach_the_authorizer_and_survive_a_snapshot() {
    let project = Project::python(SOUND, "");
    let written = "{since: 2024-01-31, levels: {2: a, 10: b}, grade: N, on_call: yes, code: '007', rate: 0.1, none: ~, big: 1_000}";
    let read = "{'since': '2024-01-31', 'levels': {'2': 'a', '10': 'b'}, 'grade': 'N', 'on_call': True, 'code': '007', \
                'rate': 0.1, 'none': None, 'big': 1000}";
    project
        .edit(CONFIG, "{mfa: true}", written)
        .misbehave("", &format!("assert s.id != 'sam' or s.attributes == {read}, s"));
    project.snapshot().diff().exits(0);
}

#[test]
fn anchors_and_merges_are_followed() {
    let project = Project::python("s.attributes.get('mfa')", "invariants: [{must_allow: {subjects: sue}}]");
    project.edit(CONFIG, "- {id: sam,", "- &sam {id: sam,").edit(
        CONFIG,
        "{id: sue, tenant: acme, role: support}",
        "{<<: *sam, id: sue}",
    );
    project.run("test").exits(0);
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let project = Project::python(SOUND, "");
    project.snapshot();
    for file in [CONFIG, "base.json"] {
        project.write(file, format!("\u{feff}{}", project.read(file).replace('\n', "\r\n")));
    }
    project.diff().exits(0);
}

#[test]
fn an_early_failure_keeps_its_exit_code_and_leaves_no_old_report() {
    let project = Project::python("True", "invariants: [tenant_isolation]");
    project.write(".permissiondiff/failures/notes.json", "{}").run("test").exits(1);
    let run = project.write(CONFIG, "authorizer: [").run("test --debug").exits(2);
    assert!(run.report.is_null());
    assert_eq!(project.path(".permissiondiff/failures").read_dir().unwrap().count(), 1);
}

#[test]
fn an_input_is_never_overwritten() {
    let project = Project::python(SOUND, "");
    project.snapshot().run("diff --baseline base.json --json-output ./base.json").exits(2).says("would be overwritten");
    project.run("snapshot -o permissiondiff.yaml").exits(2);
    project.diff().exits(0);
}

#[test]
fn diff_needs_exactly_one_baseline() {
    let project = Project::python(SOUND, "");
    for words in ["diff", "diff --baseline a --git-ref b", "diff --baseline missing.json", "test -c missing.yaml"] {
        project.run(words).exits(2);
    }
}

#[test]
fn an_invariant_with_both_action_and_actions_is_refused() {
    let project = Project::python("True", "invariants: [{ownership: {action: read, actions: [refund]}}]");
    project.run("test").exits(2).says("list them all under one");
}

#[test]
fn a_value_of_the_wrong_shape_is_named_in_plain_words() {
    for (old, new, cause) in [
        ("max: 1000", "max: 10.5", "expected a whole number"),
        ("[read, refund]", "read", "expected a list"),
        ("{min: 0, max: 1000, boundaries: [500]}", "1000", "expected `key: value` pairs"),
        ("actions:", "generation: {budget: 5m}\nactions:", "expected a whole number above 0"),
        ("actions:", "execution: {timeout_seconds: 5s}\nactions:", "expected a number"),
    ] {
        Project::python("True", "").edit(CONFIG, old, new).run("test").exits(2).says(cause);
    }
}
