//! Python authorizers: the API they import, and every way they can go wrong.

use crate::support::{CONFIG, Project, SOUND};

fn misbehaving(prelude: &str, first: &str, extra: &str) -> Project {
    let project = Project::python(SOUND, extra);
    project.misbehave(prelude, first);
    project
}

#[test]
fn an_exception_is_an_error_with_its_traceback() {
    let project = misbehaving("", "if s.id == 'sue': s.attributes['mfa']", "");
    let run = project.run("test").exits(3).says("File \"auth.py\", line 5, in authorize");
    assert_eq!(run.messages(), ["authorizer: KeyError: 'mfa': 4,004 cases"]);
    project.run("snapshot -o base.json").exits(3).says("no snapshot was written");
    project.run("mine").exits(3);
    assert!(!project.path("base.json").exists() && !project.path(".permissiondiff/grants.json").exists());
}

#[test]
fn an_error_outranks_a_finding_and_cannot_be_accepted() {
    let project = misbehaving("", "if s.id == 'sue': raise SystemExit(0)", "invariants: [{ownership: {action: read}}]");
    let run = project.run("test").exits(3);
    assert_eq!(run.each("kind"), ["evaluation_error", "invariant_violation"]);
    project.run(&format!("test --accept {}", run.each("finding_id").join(" --accept "))).exits(3);
}

#[test]
fn only_a_decision_is_an_answer() {
    for answer in ["True", "'ALLOW'", "None", "later()"] {
        misbehaving("async def later(): pass", &format!("return {answer}"), "")
            .run("test")
            .exits(3)
            .says("not a Decision");
    }
}

#[test]
fn a_crash_spoils_only_its_own_case() {
    for (crash, cause) in [("os._exit(0)", "exit status: 0"), ("os.kill(os.getpid(), 9)", "SIGKILL")] {
        let project = misbehaving(
            "",
            &format!("if (s.id, a.name, r.id) == ('sam', 'refund', 'a1') and c.amount == 7: {crash}"),
            "",
        );
        let run = project.run("test").exits(3).says(cause);
        assert_eq!(run.coverage("cases_failed"), 1);
        assert_eq!(run.report["findings"][0]["case"]["context"]["amount"], 7);
    }
}

#[test]
fn a_hung_call_is_ended_and_the_others_go_on() {
    let prelude = "def hang():\n    open('pid', 'w').write(str(os.getpid()))\n    time.sleep(3600)";
    let first = "if (s.id, a.name, r.id) == ('ann', 'read', 'a1'): hang()\n    if s.id == 'sue': return Decision.ALLOW";
    let project = misbehaving(prelude, first, "invariants: [tenant_isolation]\nexecution: {timeout_seconds: 1}");
    let run = project.run("test").exits(3).says("timed out").says("in hang");
    assert_eq!((run.coverage("cases_failed").as_u64(), run.each("invariant").len()), (Some(1001), 2));
    let alive = project.command("sh").args(["-c", "kill -0 $(cat pid)"]).output().unwrap();
    assert!(!alive.status.success());
}

#[test]
fn an_authorizer_that_always_crashes_is_given_up_on() {
    let run = misbehaving("", "c.amount; os._exit(1)", "")
        .edit(CONFIG, "[read, refund]", "[read]")
        .edit(CONFIG, "  - {id: g1", "#")
        .run("test");
    assert_eq!(run.exits(3).says("not evaluated").coverage("cases_failed"), 4004);
}

#[test]
fn loading_does_not_count_against_a_case() {
    misbehaving("time.sleep(1.5)", "pass", "execution: {timeout_seconds: 1}").run("test").exits(0);
    misbehaving("time.sleep(3600)", "pass", "execution: {startup_seconds: 0.5}")
        .run("test")
        .exits(3)
        .says("cannot load");
}

#[test]
fn printing_neither_blocks_the_run_nor_forges_an_answer() {
    let first =
        r#"if a.name == 'read': print('"done"'); os.write(1, b'\xff' * 200_000); os.write(2, b'\xfe' * 200_000)"#;
    assert_eq!(misbehaving("print('loading')", first, "").run("test").exits(0).stderr, "");
    misbehaving("print('loading', flush=True)", "pass", "").run("test --debug").exits(0).says("loading");
}

#[test]
fn reading_standard_input_is_an_error_not_a_stall() {
    misbehaving("", "input()", "").run("test").exits(3).says("EOFError");
}

#[test]
fn a_nondeterministic_answer_is_an_error_not_a_change() {
    let project = Project::python(SOUND, "");
    project.snapshot().misbehave("random.seed(1)", "if a.name == 'read': return random.choice(list(Decision))");
    assert_eq!(project.diff().exits(3).says("nondeterministic").changes(), (0, 0));
}

#[test]
fn a_missing_module_is_reported_once() {
    let run = Project::using("nowhere:authorize", "").run("test").exits(3);
    assert_eq!(run.stderr, "error: cannot load `nowhere:authorize`: ModuleNotFoundError: No module named 'nowhere'\n");
}

#[test]
fn changing_an_attribute_affects_no_later_case() {
    let first = "assert not (s.attributes.get('seen') or r.attributes or c.attributes['tags'][1:])\n    \
                 s.attributes['seen'] = True; r.attributes.update(x=1); c.attributes['tags'].append(2)";
    misbehaving("", first, "  attributes: {tags: [[1]]}").run("test").exits(0);
}

#[test]
fn process_per_case_keeps_no_globals() {
    let project = misbehaving("calls = []", "calls.append(1); assert len(calls) == 1", "");
    project.edit(CONFIG, "max: 1000, boundaries: [500]", "max: 3").run("test").exits(3);
    project.edit(CONFIG, "actions:", "execution: {worker: process_per_case}\nactions:").run("test").exits(0);
    let run = project.misbehave("", "if s.id == 'gus': os._exit(9)").run("test").exits(3).says("exit status: 9");
    assert_eq!(run.coverage("cases_failed"), 16);
}

#[test]
fn adapters_never_take_a_container_or_a_word_for_an_allow() {
    for (adapter, answer, code) in [
        ("from_boolean", "s.attributes.get('mfa')", 0),
        ("from_boolean", "{s.role} & {'admin'}", 0),
        ("from_boolean", "{'allowed': False}", 3),
        ("from_boolean", "'deny'", 3),
        ("from_boolean", "Decision.DENY", 1),
        ("from_decision", "s.id == 'ann'", 0),
        ("from_decision", "1", 3),
    ] {
        let project = Project::using("auth:authorize", "");
        let imports = "from permissiondiff import Decision\nfrom permissiondiff.adapters import *";
        project.write("auth.py", format!("{imports}\nauthorize = {adapter}(lambda s, a, r, c: {answer})"));
        assert_eq!(project.run("test").code, code, "{answer}");
    }
}

#[test]
fn the_records_behave_like_permissiondiffs() {
    let prelude = "
from permissiondiff.models import AuthorizationFunction, InvariantResult
from permissiondiff.adapters.http import http_authorizer
case = AuthorizationCase(Subject('zoë', 'acme', 'support'), Action('refund'), Resource('inv-1', 'invoice', 'acme'), Context(500))
assert case.fingerprint == '675dd93cf2ce0b67425bff6144de53f6ce5e227ebf066fad7404c17ee343a421'
assert AuthorizationCase.from_dict(case.to_dict()) == case
assert str(case.action) == 'refund' and case.action != 'refund'
assert Decision.ALLOW == 'ALLOW' == str(Decision.ALLOW) and ChangeType.NEWLY_ALLOWED == 'newly_allowed'";
    misbehaving(prelude, "assert s.id != 'sam' or s == Subject('sam', 'acme', 'support', {'mfa': True})", "")
        .run("test")
        .exits(0);
}

#[test]
fn modules_are_found_beside_the_configuration() {
    let project = Project::empty();
    project.run("init deep/down --engine python").exits(0);
    project.run("test -c deep/down/permissiondiff.yaml").exits(1);
}

#[cfg(unix)]
#[test]
fn the_projects_own_interpreter_is_used() {
    let project = misbehaving("assert sys.prefix.endswith('.venv')", "pass", "");
    project.run("test").exits(3);
    assert!(project.command("python3").args(["-m", "venv", "--without-pip", ".venv"]).status().unwrap().success());
    project.run("test").exits(0);
    project.edit(CONFIG, "actions:", "execution: {python: no-such-python}\nactions:");
    project.run("test").exits(3).says("cannot start `no-such-python`");
}

#[test]
fn the_arguments_are_of_the_plain_types() {
    let condition = "type(c) is Context and 'amount' in c.__slots__ and type(s.attributes) is dict \
                     and type(c.attributes['tags']) is list and c.amount == 7";
    let project = Project::python("False", "  attributes: {tags: [[1]]}");
    assert_eq!(project.snapshot().allow(condition).diff().exits(1).changes(), (16, 0));
}

#[test]
fn a_change_that_bypasses_the_methods_of_a_list_affects_no_later_case() {
    let first = "assert c.attributes['tags'] == [1]; heapq.heappush(c.attributes['tags'], 0)";
    misbehaving("import heapq", first, "  attributes: {tags: [[1]]}").run("test").exits(0);
}

#[test]
fn code_that_remembers_its_last_context_still_shows_that_it_reads_the_amount() {
    let project = Project::python("False", "");
    let body =
        "if last[0] is not c: last[:] = c, c.amount == 7\n    return Decision.ALLOW if last[1] else Decision.DENY";
    assert_eq!(project.snapshot().authorizer("last = [None, None]", body).diff().changes(), (16, 0));
}
