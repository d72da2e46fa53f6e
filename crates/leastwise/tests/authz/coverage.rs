//! What is covered, and what reports say about it.

use serde_json::json;

use crate::support::{CONFIG, Project, SOUND};

#[test]
fn an_unread_amount_costs_one_evaluation_and_a_read_one_is_swept() {
    let run = Project::python(SOUND, "").run("test").exits(0);
    let run = run.says("Exhaustive: all 16,016 cases (4 subjects × 2 actions × 2 resources × 1,001 amounts).");
    // 16 first answers, 4 sweeps, and the answers asked for again.
    assert_eq!(run.coverage("evaluations"), 16 + 4 * 1001 + 128);
}

#[test]
fn every_way_of_reading_the_amount_is_seen() {
    for read in [
        "c.to_dict()['amount'] == 77",
        "dataclasses.asdict(c)['amount'] == 77",
        "dataclasses.replace(c).amount == 77",
        "copy.copy(c).amount == 77",
        "copy.deepcopy(c).amount == 77",
        "pickle.loads(pickle.dumps(c)).amount == 77",
        "c == Context(77)",
        "Context(77) == c",
        "repr(c) == 'Context(amount=77, attributes={})'",
        "isinstance(c, Context) and object.__getattribute__(c, 'amount') == 77",
    ] {
        let project = Project::python("s.id == 'ann'", "");
        project.snapshot().authorizer(
            "import copy, dataclasses, pickle",
            &format!("return Decision.ALLOW if s.id == 'ann' or (s.id == 'gus' and {read}) else Decision.DENY"),
        );
        assert_eq!(project.diff().changes(), (4, 0), "{read}");
    }
}

#[test]
fn a_change_of_one_at_a_boundary_is_found_on_any_budget() {
    let project = Project::python(SOUND, "");
    project.snapshot().allow(&SOUND.replace("<= 500", "<= 501"));
    let run = project.run("diff --baseline base.json --budget 16").exits(1).says("Not a proof");
    assert_eq!((run.changes(), run.coverage("method")), ((4, 0), &json!("boundaries")));
}

#[test]
fn a_threshold_in_a_vast_range_is_found_exactly() {
    let project = Project::python(&SOUND.replace("500", "123456789012"), "");
    project.edit(CONFIG, "max: 1000", "max: 9000000000000000").snapshot().allow(&SOUND.replace("500", "123456789112"));
    assert_eq!(project.diff().exits(1).says("for 123456789013 to 123456789112: about").changes(), (400, 0));
}

#[test]
fn an_exception_that_the_baseline_knows_is_not_reported_as_removed() {
    let project = Project::python("c.amount == 777", "");
    assert_eq!(project.snapshot().run("diff --baseline base.json --budget 16").exits(0).changes(), (0, 0));
}

#[test]
fn a_boundary_outside_the_range_is_covered() {
    let project = Project::python(SOUND, "");
    project.edit(CONFIG, "[500]", "[500, -5]").snapshot().allow(&SOUND.replace("c.amount <=", "0 <= c.amount <="));
    assert_eq!(project.diff().says("for -5: ").changes(), (0, 4));
}

#[test]
fn too_many_triples_need_consent_to_a_sample() {
    let project = Project::python(SOUND, "generation: {budget: 10, max_examples: 5}");
    project.run("test").exits(3).says("16 combinations").says("--allow-sampled");
    for flags in ["--allow-sampled", "--max-examples 6"] {
        let run = project.run(&format!("test {flags}")).exits(0).says("Not a proof").says("A sample (seed 42)");
        assert_eq!((run.coverage("method"), run.coverage("exhaustive")), (&json!("sampled"), &json!(false)));
    }
    project.run("mine --max-examples 6").exits(0).says("A sample");
}

#[test]
fn permissiondiffs_sample_size_does_not_shrink_the_run() {
    Project::python(SOUND, "generation: {max_examples: 2}").run("test").exits(0).says("Exhaustive");
}

#[test]
fn a_sampled_baseline_never_passes_for_a_proof() {
    let project = Project::python(SOUND, "");
    project.run("snapshot -o base.json --max-examples 8").exits(0).says("A sample");
    assert_eq!(
        project.diff().exits(0).says("The baseline has no decision for 8,008 cases").coverage("method"),
        "sampled"
    );
    let (gained, _) =
        project.allow("True").run("diff --baseline base.json --max-examples 1 --seed 7").exits(1).changes();
    assert!(gained > 2002);
}

#[test]
fn context_attributes_are_crossed_with_everything() {
    let project = Project::python(SOUND, "  attributes: {channel: [web, api, cli], vpn: boolean}");
    project
        .snapshot()
        .allow(&format!("({SOUND}) or (s.id == 'ann' and c.attributes == {{'channel': 'api', 'vpn': False}})"));
    let run = project.diff().exits(1).says("6 contexts");
    let expected = "admin may now read invoices of other tenants in contexts (channel = api, vpn = false): 1,001 cases";
    assert_eq!(run.messages()[0], expected);
}

#[test]
fn without_amounts_the_amount_is_none() {
    let project = Project::python("c.amount is None", "");
    project.edit(CONFIG, "contexts:\n  amounts: {min: 0, max: 1000, boundaries: [500]}", "");
    assert_eq!(project.snapshot().allow("s.id == 'ann'").diff().exits(0).says("all 16 cases").changes(), (0, 12));
}

#[test]
fn bisection_ends_even_if_errors_are_strewn_over_a_vast_range() {
    let project = Project::python(SOUND, "");
    let body =
        "return Decision.DENY if s.id != 'ann' else [Decision.ALLOW, Decision.DENY, None][hash((c.amount, 1)) % 3]";
    project.edit(CONFIG, "max: 1000", "max: 9000000000000000").authorizer("", body);
    assert_eq!(project.run("test").exits(3).coverage("method"), "incomplete");
}
