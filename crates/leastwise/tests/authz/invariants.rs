//! Built-in and custom invariants, and delegation.

use crate::support::{CONFIG, Project, SOUND};

fn checking(condition: &str, invariant: &str) -> Project {
    Project::python(condition, &format!("invariants: [{invariant}]\nexecution: {{timeout_seconds: 1}}"))
}

fn custom(body: &str) -> Project {
    let project = checking(SOUND, "{custom: {callable: 'rules:check'}}");
    let imports =
        "import os, time\nfrom permissiondiff import Decision\nfrom permissiondiff.models import InvariantResult";
    project.write("rules.py", format!("{imports}\ndef check(case, decision):\n    {body}\n"));
    project
}

#[test]
fn each_built_in_invariant_names_who_breaks_it() {
    for (condition, invariant, message) in [
        (
            "s.id == 'gus' and a.name == 'read'",
            "tenant_isolation",
            "support (tenant globex) may read invoices of other tenants: 1,001 cases",
        ),
        (
            SOUND,
            "{role_boundary: {action: refund, allowed_roles: [support]}}",
            "admin may refund invoices of their own tenant for 0 to 500: 501 cases",
        ),
        (
            "s.role == 'support' and s.tenant == r.tenant",
            "{ownership: {actions: read}}",
            "support may read invoices of their own tenant that others own: 1,001 cases",
        ),
        (
            SOUND,
            "{must_allow: {roles: admin, amounts: {max: 510}}}",
            "admin may not refund invoices of their own tenant for 501 to 510: 10 cases",
        ),
    ] {
        assert_eq!(checking(condition, invariant).run("test").exits(1).messages(), [message]);
    }
}

#[test]
fn an_invariant_that_can_never_fire_is_refused() {
    for invariant in [
        "{role_boundary: {action: read, allowed_roles: [admin, support]}}",
        "{ownership: {actions: []}}",
        "{must_allow: {subjects: gus, resources: a1}}",
        "{must_allow: {amounts: {min: 2000}}}",
        "{must_allow: {context: {vpn: true}}}",
    ] {
        checking(SOUND, invariant).run("test").exits(2).says("can never fire");
    }
    checking(SOUND, "tenant_isolation").edit(CONFIG, "globex", "acme").run("test").exits(2).says("can never fire");
}

#[test]
fn denying_everything_does_not_pass() {
    assert_eq!(checking("False", "tenant_isolation").run("test").exits(1).each("invariant"), ["allows_something"]);
}

#[test]
fn delegation_is_followed_along_the_whole_chain() {
    let project = Project::python("s.id != 'ann' or c.amount < 900", "");
    project.edit(CONFIG, "id: sam,", "id: sam, delegated_by: [ann],").edit(
        CONFIG,
        "id: gus,",
        "id: gus, delegated_by: [sam],",
    );
    let run = project.run("test").exits(1);
    let findings = run.report["findings"].as_array().unwrap();
    assert_eq!(findings.iter().map(|finding| finding["equivalent_cases"].as_u64().unwrap()).sum::<u64>(), 2 * 4 * 101);
    assert!(run.each("detail").contains(&"gus acts for ann, who may not do this"), "{:?}", run.each("detail"));
}

#[test]
fn a_custom_invariant_sees_every_amount_that_it_reads() {
    let run = custom("return decision is Decision.DENY or case.subject.id != 'ann' or case.context.amount != 700")
        .run("test");
    assert_eq!(run.exits(1).messages(), ["admin may read invoices of their own tenant for 700: 1 case"]);
}

#[test]
fn a_custom_invariant_sees_denials_and_may_word_its_own_finding() {
    let body = "return InvariantResult('no_lockout', decision == 'ALLOW' or case.resource.id != 'a1' or case.subject.id != 'ann', f'at {case.context.amount}')";
    let run = custom(body).run("test").exits(1);
    assert_eq!((run.each("invariant"), run.each("detail")), (vec!["no_lockout"], vec!["at 501"]));
}

#[test]
fn a_custom_invariant_that_fails_never_passes_the_run() {
    for (body, cause) in
        [("os._exit(0)", "exit status: 0"), ("time.sleep(3600)", "timed out"), ("return 1", "not a bool")]
    {
        let only_once =
            "if (case.subject.id, case.action.name, case.resource.id) != ('ann', 'read', 'a1'): return True";
        custom(&format!("{only_once}\n    {body}")).run("test").exits(3).says("invariant rules:check: ").says(cause);
    }
    checking(SOUND, "{custom: {callable: 'auth:missing'}}").run("test").exits(3).says("cannot load `auth:missing`");
}

#[test]
fn a_snapshot_that_breaks_an_invariant_is_written_with_a_warning() {
    checking("True", "tenant_isolation").run("snapshot -o new/base.json").exits(0).says("does not keep the invariants");
}

#[test]
fn fail_on_selects_what_fails() {
    Project::python("True", "invariants: [tenant_isolation]\nfail_on: {invariant_violation: false}")
        .run("test")
        .exits(0);
    for (fail_on, code) in [("{}", 0), ("{newly_denied: true}", 1)] {
        Project::python("True", &format!("fail_on: {fail_on}")).snapshot().allow(SOUND).diff().exits(code);
    }
    Project::python(SOUND, "fail_on: {newly_allowed: false}").snapshot().allow("True").diff().exits(0);
}
