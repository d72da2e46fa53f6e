//! The files behind a guard count however they are named, and git's own conversions are no change.

use crate::diff::commit;
use crate::repository::{baseline, diff, guarded_by};
use crate::support::Home;

#[track_caller]
fn assert_both(home: &Home, change: &str, what: &str) {
    assert_eq!([&diff(home)["change"], &baseline(home)["change"]], [change; 2], "{what}");
}

#[test]
fn a_guard_counts_however_indirectly_it_is_named() {
    for (command, wrapper, file) in [
        ("python3 -m tools.guard", "", "tools/guard.py"),
        ("python3 -m tools.guard", "", "tools/guard/__main__.py"),
        ("node tools/guard", "", "tools/guard.js"),
        ("for f in checks/*.sh; do $f || exit 2; done", "", "checks/a.sh"),
        ("for f in *.sh; do sh $f || exit 2; done", "", "a.sh"),
        ("run-parts checks", "", "checks/a"),
        (r"bash checks\\a.sh", "", "checks/a.sh"),
        ("bin/run", r#"exec "$CLAUDE_PROJECT_DIR/scripts/guard.sh""#, "scripts/guard.sh"),
        ("bin/run", r#". "$(dirname $0)/../lib/r.sh""#, "lib/r.sh"),
        ("bin/run", "LIB=$ROOT/lib\n. \"${LIB}/r.sh\"", "lib/r.sh"),
        ("bin/run", r#"for f in "$ROOT"/checks/*; do $f; done"#, "checks/a"),
        ("bin/run", "grep -qf config/words.txt && exit 2", "config/words.txt"),
        ("bin/run", "from tools.lib import rules", "tools/lib/rules.py"),
        ("bin/run", "require('../lib/rules')", "lib/rules.js"),
    ] {
        let (home, what) = (guarded_by(command), format!("{command} {wrapper}"));
        for place in ["shop", "shop/approved.json.d"] {
            home.write(&format!("{place}/bin/run"), wrapper).write(&format!("{place}/{file}"), "exit 2");
        }
        commit(&home);
        assert_both(home.write("shop/README.md", "new"), "same", &what);
        assert_both(home.write(&format!("shop/{file}"), "exit 0"), "unknown", &what);
        home.shell(&format!("rm {file}"));
        assert_both(&home, "unknown", &what);
    }
}

#[test]
fn what_a_guard_names_only_to_protect_it_does_not_count() {
    let home = guarded_by("sh bin/run");
    let script = "case $1 in src/*|docs|package.json|./.claude/settings.json) exit 2; esac";
    home.write("shop/bin/run", script).write("shop/approved.json.d/bin/run", script);
    commit(&home);
    assert_both(home.write("shop/src/a.js", "").write("shop/docs/a", "").write("shop/package.json", ""), "same", "");
}

fn with_script(attributes: &str) -> Home {
    let (home, script) = (guarded_by("sh guard.sh"), "#!/bin/sh\n# $Id$\nexit 2\n");
    home.write("shop/guard.sh", script).write("shop/approved.json.d/guard.sh", script);
    commit(home.write("shop/.gitattributes", attributes).write("shop/approved.json.d/.gitattributes", attributes));
    home
}

#[test]
fn what_git_converts_in_a_checkout_is_no_change() {
    for (attributes, prepare) in [
        ("/guard.sh eol=crlf", ":"),
        ("/guard.sh ident", ":"),
        ("", "git config core.autocrlf true"),
        ("* text=auto", "git config --global core.autocrlf true"),
        (
            "",
            "echo '/guard.sh working-tree-encoding=UTF-16' | tee .gitattributes > approved.json.d/.gitattributes && git add .gitattributes && git commit -qm a",
        ),
    ] {
        let home = with_script(attributes);
        home.shell(&format!("{prepare} && rm guard.sh && git checkout -q guard.sh && ! cmp -s guard.sh *.d/guard.sh"));
        assert_both(&home, "same", &format!("{attributes} {prepare}"));
    }
}

#[test]
fn line_ends_that_a_change_brings_are_unknown() {
    let crlf = r"printf '#!/bin/sh\r\n# $Id$\r\nexit 2\r\n' > guard.sh && git add guard.sh";
    for change in [
        crlf.to_owned(),
        format!("{crlf} && git config core.autocrlf true"),
        "echo '/guard.sh eol=crlf' > .gitattributes && rm guard.sh && git checkout -q guard.sh".to_owned(),
    ] {
        let home = with_script("");
        home.shell(&change);
        assert_both(&home, "unknown", &change);
    }
}

#[test]
fn no_filter_of_the_repository_is_run() {
    let home = with_script("/guard.sh filter=a eol=crlf");
    home.shell("rm guard.sh && git checkout -q guard.sh");
    home.shell("for it in clean smudge; do git config filter.a.$it \"touch '$PWD/ran'; cat\"; done");
    assert_both(&home, "same", "");
    assert!(!home.path("shop/ran").exists());
}

#[test]
fn a_large_program_is_compared_like_any_other() {
    let (home, program) = (guarded_by("./guard"), "\0".repeat(18 << 20));
    commit(home.write("shop/guard", &program).write("shop/approved.json.d/guard", &program));
    assert_both(&home, "same", "");
    assert_both(home.write("shop/guard", &(program + "x")), "unknown", "");
}
