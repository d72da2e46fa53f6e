//! `diff --git-ref`.

use crate::support::{CONFIG, Project, SOUND};

const DIFF: &str = "diff --git-ref HEAD";

fn git(project: &Project, words: &str) -> String {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    let output = project.command("git").args(identity).args(words.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn commit(project: &Project) -> &Project {
    for words in ["init -q", "add -A", "commit -qm baseline"] {
        git(project, words);
    }
    project
}

#[test]
fn the_working_tree_is_compared_with_a_revision_and_left_alone() {
    let project = Project::python(SOUND, "");
    commit(&project).run(DIFF).exits(0);
    assert_eq!(project.allow(&SOUND.replace("500", "600")).run(DIFF).exits(1).says("Exhaustive").changes(), (400, 0));
    assert_eq!(git(&project, "status --short"), " M auth.py\n?? .permissiondiff/\n");
}

#[test]
fn a_branch_that_is_behind_is_compared_with_the_merge_base() {
    let project = Project::python(SOUND, "");
    git(commit(&project), "branch feature");
    git(commit(project.allow(&SOUND.replace("500", "400"))), "branch target");
    git(&project, "checkout -q feature");
    assert_eq!(project.run("diff --git-ref target").exits(0).changes(), (0, 0));
}

#[test]
fn code_on_an_absolute_python_path_comes_from_the_revision() {
    let project = Project::using("app.auth:authorize", "");
    project.write("src/app/__init__.py", "").write("src/app/limits.py", "LIMIT = 500");
    project
        .allow(&SOUND.replace("500", "__import__('app.limits').limits.LIMIT"))
        .write("src/app/auth.py", project.read("auth.py"));
    commit(&project).write("src/app/limits.py", "LIMIT = 600");
    let path = project.path("src");
    assert_eq!(project.run_with(DIFF, &[("PYTHONPATH", path.to_str().unwrap())]).exits(1).changes(), (400, 0));
}

#[test]
fn code_that_adds_the_working_tree_to_the_path_still_gets_the_revision() {
    let project = Project::python(SOUND, "");
    let prelude = format!("sys.path.insert(0, {:?})\nimport limits", project.path("lib"));
    project.write("lib/limits.py", "OPEN = False").misbehave(&prelude, "if limits.OPEN: return Decision.ALLOW");
    commit(&project).write("lib/limits.py", "OPEN = True").run(DIFF).exits(1);
}

#[test]
fn an_authorizer_from_outside_the_repository_is_not_compared_with_itself() {
    let (project, elsewhere) = (Project::using("auth:authorize", ""), Project::python(SOUND, ""));
    let path = elsewhere.path("");
    commit(&project)
        .run_with(DIFF, &[("PYTHONPATH", path.to_str().unwrap())])
        .exits(3)
        .says("not from the baseline revision");
    let server = Project::using("{opa: {url: 'http://127.0.0.1:1', rule: a.b}}", "");
    commit(&server).run(DIFF).exits(2).says("compared with itself");
}

#[test]
fn old_code_may_fail_on_an_action_that_did_not_exist() {
    let project = Project::python(&format!("{{'read': 1, 'refund': 1}}[a.name] and {SOUND}"), "");
    commit(&project).edit(CONFIG, "[read, refund]", "[read, refund, export]").allow(SOUND);
    assert_eq!(project.run(DIFF).exits(1).changes(), (4 * 501, 0));
}

#[test]
fn old_code_that_fails_on_its_own_domain_is_an_error() {
    let project = Project::python("s.attributes['mfa']", "");
    commit(&project).allow(SOUND).run(DIFF).exits(3).says("authorizer at HEAD: KeyError");
}

#[test]
fn a_move_to_another_engine_is_compared_in_a_subdirectory() {
    let (project, diff) = (Project::empty(), "diff -c service/permissiondiff.yaml --git-ref HEAD");
    project.run("init service --engine node").exits(0);
    commit(&project).run("init service --force").exits(0);
    assert_eq!(project.run(diff).changes(), (0, 0));
    let absolute = project.path("service/policy.cedar");
    project.edit("service/permissiondiff.yaml", "policy.cedar", absolute.to_str().unwrap());
    assert_eq!(commit(&project).edit("service/policy.cedar", "500", "600").run(diff).changes(), (200, 0));
}

#[test]
fn a_revision_that_does_not_exist_is_bad_input() {
    let project = Project::python(SOUND, "");
    commit(&project).run("diff --git-ref nope").exits(2).says("no such commit");
    project.run("diff --git-ref=--all").exits(2);
}

#[test]
fn a_program_runs_from_the_revision_or_not_at_all() {
    let project = node("require('limit')");
    commit(project.write("lib/limit.js", "module.exports = 500")).write("lib/limit.js", "module.exports = 600");
    let path = project.path("lib");
    assert_eq!(project.run_with(DIFF, &[("NODE_PATH", path.to_str().unwrap())]).changes(), (200, 0));
    commit(project.edit(CONFIG, "authorizer.mjs", "--version"))
        .run(DIFF)
        .exits(2)
        .says("names no file of that revision");
}

#[test]
fn narrowing_the_domain_hides_no_change() {
    for (old, new) in [("[read, refund]", "[read]"), ("max: 1000", "max: 400"), ("  - {id: a1", "#")] {
        let project = Project::python(SOUND, "");
        commit(project.snapshot()).edit(CONFIG, old, new).allow(&SOUND.replace("500", "600"));
        let run = project.run(DIFF).exits(1).says("as the baseline declares them");
        assert_eq!((run.changes(), run.messages()), ((400, 0), project.diff().messages()));
    }
}

#[test]
fn new_code_may_fail_on_an_action_that_no_longer_exists() {
    let project = Project::python(SOUND, "");
    commit(&project).edit(CONFIG, "[read, refund]", "[read]").allow(&format!("{{'read': 1}}[a.name] and {SOUND}"));
    assert_eq!(project.run(DIFF).exits(0).changes(), (0, 0));
}

#[test]
fn a_new_action_or_type_that_an_old_rule_covers_is_newly_allowed() {
    for (old, new, gained) in [
        ("[read, refund]", "[read, refund, export]", 4 * 501),
        ("resources:", "resources:\n  - {id: p1, type: payroll, tenant: globex}", 1001 + 501),
        ("resources:", "resources:\n  - {id: g2, type: invoice, tenant: globex}", 0),
    ] {
        let project = Project::python(SOUND, "");
        assert_eq!(commit(&project).edit(CONFIG, old, new).run(DIFF).changes(), (gained, 0));
    }
}

#[test]
fn a_flaw_in_the_old_configuration_does_not_swap_its_authorizer() {
    let project = Project::python(SOUND, "invariants: [{ownership: {action: misspelt}}]");
    project.misbehave("def lax(*case): return Decision.ALLOW", "pass");
    commit(&project).edit(CONFIG, "auth:authorize", "auth:lax").edit(CONFIG, "invariants:", "#");
    assert_eq!(project.run(DIFF).exits(1).changes(), (4 * 500 + 8 * 1001, 0));
    commit(project.edit(CONFIG, "actions:", "actoins:")).edit(CONFIG, "actoins:", "actions:");
    project.run(DIFF).exits(2).says("`HEAD`: permissiondiff.yaml:10: unknown field `actoins`");
}

#[test]
fn a_package_installed_from_the_working_tree_comes_from_the_revision() {
    let project = Project::python(SOUND, "");
    project.misbehave("import app.limits, other", "if app.limits.OPEN: return Decision.ALLOW");
    commit(project.write("src/app/__init__.py", "").write("src/app/limits.py", "OPEN = False"));
    // What `pip install .` leaves behind.
    let origin = serde_json::json!({"url": format!("file://{}", project.path("").display()), "dir_info": {}});
    for (name, text) in [
        ("app/__init__.py", ""),
        ("app/limits.py", "OPEN = True"),
        ("app-1.dist-info/RECORD", "app/__init__.py,,\napp/limits.py,,"),
        ("app-1.dist-info/direct_url.json", &origin.to_string()),
        ("other.py", ""),
    ] {
        project.write(&format!("env/site-packages/{name}"), text);
    }
    let path = project.path("env/site-packages");
    let run = project.run_with(DIFF, &[("PYTHONPATH", path.to_str().unwrap())]);
    assert_eq!(run.exits(1).changes(), (4 * 500 + 8 * 1001, 0));
}

#[test]
fn a_variable_that_points_into_the_working_tree_leads_to_the_revision() {
    let project = Project::python(&SOUND.replace("500", "LIMIT"), "");
    project.edit("auth.py", "def ", "LIMIT = int(open(os.environ['WORKSPACE'] + '/limit').read())\ndef ");
    commit(project.write("limit", "500")).write("limit", "600");
    assert_eq!(project.run_with(DIFF, &[("WORKSPACE", project.path("").to_str().unwrap())]).changes(), (400, 0));
}

/// The Node example, with its limit taken from this expression.
fn node(limit: &str) -> Project {
    let project = Project::empty();
    project.run("init --engine node").exits(0);
    let prelude = format!(
        "import {{ createRequire }} from 'node:module';\n\
         const require = createRequire(import.meta.url), LIMIT = {limit};\nfunction"
    );
    project.edit("authorizer.mjs", "500", "LIMIT").edit("authorizer.mjs", "\nfunction", &prelude);
    project
}

#[test]
fn a_path_after_a_flag_leads_to_the_revision() {
    let project = node("require(process.argv[2].split('=')[1])");
    project.edit(
        CONFIG,
        "authorizer.mjs",
        &format!("authorizer.mjs, '--limit={}'", project.path("limit.json").display()),
    );
    assert_eq!(commit(project.write("limit.json", "500")).write("limit.json", "600").run(DIFF).changes(), (200, 0));
}

#[cfg(unix)]
#[test]
fn a_program_gets_the_installed_packages_but_its_own_from_the_revision() {
    let project = node("require('installed') + require('@app/linked') + require('copied')");
    project.write(".gitignore", "node_modules").write("package.json", r#"{"dependencies": {"copied": "file:c"}}"#);
    commit(project.write("l/index.js", "module.exports = 100").write("c/index.js", "module.exports = 100"));
    for (directory, part) in [
        ("node_modules/installed", 300),
        ("l", 110),
        ("c", 101),
        ("node_modules/copied", 101),
        ("node_modules/@app/x", 0),
    ] {
        project.write(&format!("{directory}/index.js"), format!("module.exports = {part}"));
    }
    std::os::unix::fs::symlink("../../l", project.path("node_modules/@app/linked")).unwrap();
    assert_eq!(project.run(DIFF).changes(), (2 * 11, 0));
    assert!(project.path("node_modules/installed/index.js").exists());
}

#[test]
fn policies_in_a_submodule_are_not_left_out_of_the_baseline() {
    let project = Project::using("{cedar: {policies: policies}}", "");
    commit(project.write("policies/all.cedar", "permit (principal, action, resource);"));
    git(&project, &format!("update-index --add --cacheinfo 160000,{},policies/shared", "1".repeat(40)));
    git(&project, "commit -qm submodule");
    project.run(DIFF).exits(2).says("`policies/shared` is a submodule");
}
