//! Findings as a reviewer meets them.

use serde_json::{Value, json};

use crate::schema::assert_fits;
use crate::support::{CONFIG, Project, SOUND};

/// Support's refund limit has gone from 500 to 600.
fn raised() -> Project {
    let project = Project::python(SOUND, "");
    project.snapshot().allow(&SOUND.replace("500", "(600 if s.role == 'support' else 500)"));
    project
}

#[test]
fn a_change_is_one_sentence_with_one_reproduction() {
    let run = raised().diff().exits(1).says("gus refund g1 (amount 501)");
    assert_eq!(run.messages(), ["support may now refund invoices of their own tenant for 501 to 600: 300 cases"]);
    let finding = &run.report["findings"][0];
    let fields = ["kind", "severity", "change", "baseline", "candidate"].map(|name| finding[name].as_str().unwrap());
    assert_eq!(fields, ["change", "critical", "newly_allowed", "DENY", "ALLOW"]);
}

#[test]
fn a_finding_names_the_condition_and_claims_no_more_than_is_true() {
    for (opened, message) in [
        ("s.attributes.get('mfa')", "support (mfa = true) may now read invoices of other tenants: 1,001 cases"),
        ("s.id in ('sue', 'gus')", "support (no mfa) may now read invoices of other tenants: 2,002 cases"),
        ("s.id in ('sam', 'gus')", "support (gus, sam) may now read invoices of other tenants: 2,002 cases"),
        (
            "s.role == 'support' and c.amount == (5 if s.id == 'gus' else 9)",
            "support may now read invoices of other tenants for some amounts from 5 to 9: 3 cases",
        ),
    ] {
        let project = Project::python(SOUND, "");
        project.snapshot().allow(&format!("({SOUND}) or (a.name == 'read' and {opened})"));
        assert_eq!(project.diff().messages(), [message]);
    }
}

#[test]
fn an_id_outlasts_unrelated_changes_and_accepts_only_its_own_cases() {
    let project = raised();
    let id = project.diff().each("finding_id")[0].to_owned();
    project.edit(
        CONFIG,
        "actions: [read, refund]",
        &format!("actions: [refund, read]\naccept: [{{id: {id}, reason: agreed}}]"),
    );
    assert_eq!(project.diff().exits(0).says("agreed").changes(), (300, 0));

    let run = project.edit("auth.py", "else 500", "else 550").diff().exits(1);
    assert_eq!(run.each("finding_id")[1], id);
    project.run(&format!("diff --baseline base.json --accept {}", run.each("finding_id")[0])).exits(0);
    project
        .edit("auth.py", "else 550", "else 500")
        .edit("auth.py", "600", "601")
        .diff()
        .exits(1)
        .says("no longer found");
}

#[test]
fn explain_shows_a_finding_in_words_or_as_json() {
    let project = raised();
    let finding = project.diff().report["findings"][0].clone();
    let id = finding["finding_id"].as_str().unwrap();
    project.run(&format!("explain {id}")).exits(0).says("before: DENY").says("gus, sam, sue").says("501..600");
    assert_eq!(serde_json::from_str::<Value>(&project.run(&format!("explain {id} --json")).stdout).unwrap(), finding);
    project.run("explain LW-0").exits(2);
}

#[test]
fn every_format_has_the_finding_and_says_what_was_covered() {
    let project = raised();
    for format in ["table", "json", "markdown", "sarif", "tsv", "html"] {
        project
            .run(&format!("diff --baseline base.json --format {format}"))
            .exits(1)
            .says("501 to 600")
            .says("Exhaustive");
    }
    let run = project.run("diff --baseline base.json -o out.sarif").exits(1);
    let result = serde_json::from_str::<Value>(&project.read("out.sarif")).unwrap()["runs"][0]["results"][0].clone();
    assert_eq!(result["ruleId"], "newly-allowed");
    assert_eq!(result["partialFingerprints"]["leastwise/v1"], run.each("finding_id")[0]);
    let location = json!({"artifactLocation": {"uri": CONFIG}, "region": {"startLine": 1}});
    assert_eq!(result["locations"][0]["physicalLocation"], location);
}

#[test]
fn declared_names_stay_text() {
    let project = Project::python("True", "invariants: [tenant_isolation]");
    project.edit(CONFIG, "role: admin", "role: \"[/x] <b>|`a`\\e[31m\"").edit(CONFIG, "id: ann", "id: ann@example.com");
    let run = project.run("test").exits(1).says("[/x] <b>|`a`").says("ann@example.com");
    assert!(!run.stdout.contains('\u{1b}'));
    let markdown = project.run("test --format markdown").exits(1).stdout;
    assert!(!markdown.contains("<b>|"), "{markdown}");
    let page = project.run("test --format html").exits(1).says("&lt;b&gt;|").says("ann@example.com").stdout;
    assert!(!page.contains("<b>|"), "{page}");
}

#[test]
fn the_page_has_a_grid_of_roles_and_actions() {
    let project = raised();
    project.edit("auth.py", "a.name == 'read' or", "a.name == 'read' and s.role != 'admin' or");
    project.run("diff --baseline base.json --html page.html").exits(1).says("FAIL");
    let page = project.read("page.html");
    let (before, grid) = page.split_once("aria-label=\"roles by action\"").unwrap();
    let texts = grid.split_once("</table>").unwrap().0.split('<').filter_map(|tag| Some(tag.split_once('>')?.1.trim()));
    let cells: Vec<_> = texts.filter(|text| !text.is_empty()).collect();
    assert_eq!(cells, ["role", "read", "refund", "admin", "−500", "·", "support", "·", "+300"]);
    assert!(before.contains("FAIL"), "{before}");
}

#[test]
fn a_secret_in_an_error_is_masked_everywhere() {
    let project = Project::python(SOUND, "");
    project.misbehave("", "raise OSError('no route to postgres://app:' + os.environ['PASS'] + '@db/app')");
    let run = project.run_with("test", &[("PASS", "hunter2hunter2")]).exits(3).says("no route");
    assert!(!format!("{run:?}").contains("hunter2"));
}

#[test]
fn mine_lists_every_grant_and_flags_the_broad_ones() {
    let project = Project::python(SOUND, "invariants: [{ownership: {action: read}}]");
    project.run("mine").exits(0).says("6 grants; 4 broad").says("Exhaustive");
    let grants: Value = serde_json::from_str(&project.read(".permissiondiff/grants.json")).unwrap();
    let fields = ["role", "action", "ownership", "broad", "count", "amounts"];
    let rows: Value =
        grants["grants"].as_array().unwrap().iter().map(|grant| json!(fields.map(|name| &grant[name]))).collect();
    let expected = json!([
        ["admin", "read", "non_owner", true, 1001, null],
        ["admin", "refund", "non_owner", true, 501, "0..500"],
        ["support", "read", "non_owner", true, 1001, null],
        ["support", "read", "owner", false, 2002, null],
        ["support", "refund", "non_owner", true, 501, "0..500"],
        ["support", "refund", "owner", false, 1002, "0..500"],
    ]);
    assert_eq!(rows, expected);
}

#[test]
fn the_help_warns_that_the_authorizer_is_really_run() {
    Project::empty().run("test --help").exits(0).says("thousands of times").says("sandboxed");
}

#[test]
fn the_files_fit_their_schemas() {
    let project = raised();
    project.edit(
        CONFIG,
        "contexts:",
        "invariants: [{ownership: {action: read}}]\ncontexts:\n  attributes: {vpn: boolean}",
    );
    assert_fits("authz-report", &project.diff().exits(1).report);
    project.run("mine").exits(0);
    project.run("snapshot -o sample.json --max-examples 9 --budget 1").exits(0);
    for (schema, file) in
        [("grants", ".permissiondiff/grants.json"), ("snapshot", "base.json"), ("snapshot", "sample.json")]
    {
        assert_fits(&format!("authz-{schema}"), &serde_json::from_str(&project.read(file)).unwrap());
    }
    assert_fits("authz-report", &project.allow("s.attributes['mfa']").run("test").exits(3).report);
}

#[test]
fn the_output_never_replaces_the_baseline_or_the_configuration() {
    let project = Project::python(SOUND, "");
    project.snapshot().run("diff --baseline base.json -o base.json").exits(2).says("would be overwritten");
    project.run("mine -o permissiondiff.yaml").exits(2).says("would be overwritten");
    project.diff().exits(0);
}

#[test]
fn the_help_offers_no_flag_that_is_refused() {
    assert!(!Project::empty().run("diff --help").exits(0).says("--format").stdout.contains("--share"));
}
