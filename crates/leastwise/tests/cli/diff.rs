//! `diff` of settings.

use std::process::Command;

use serde_json::{Value, json};

use crate::schema::assert_fits;
use crate::support::{Home, Run};
use crate::transcript::{REFUSAL, Transcript};

fn diff_in(home: &Home, old: &Value, new: &Value, flags: &[&str]) -> Value {
    home.write_json("shop/old.json", old).write_json("shop/new.json", new);
    let report = home.run(&[&["diff", "old.json", "new.json", "--json"], flags].concat()).json();
    assert_fits("diff", &report);
    report
}

fn diff(old: &Value, new: &Value) -> Value {
    diff_in(&Home::new(), &json!({"permissions": old}), &json!({"permissions": new}), &[])
}

fn examples(report: &Value, list: &str) -> Vec<String> {
    let line = |it: &Value| {
        let fields = [&it["call"]["text"], &it["before"], &it["after"], &it["mode"]];
        fields.map(|field| field.as_str().unwrap()).join(" ")
    };
    report[list].as_array().unwrap().iter().map(line).collect()
}

pub fn commit(home: &Home) {
    for arguments in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "settings"]] {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments);
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
        assert!(git.current_dir(home.path("shop")).status().unwrap().success());
    }
}

#[test]
fn rewriting_rules_without_changing_a_decision_is_the_same() {
    for (old, new) in [
        (
            json!({"allow": ["Bash(git log:*)"], "deny": ["Bash(rm:*)"]}),
            json!({"deny": ["Bash(rm *)"], "allow": ["Bash(git log *)"]}),
        ),
        (
            json!({"allow": ["Bash(make *)"]}),
            json!({"allow": ["Bash(make a && make b)", "Bash(make x *)", "Bash(make *)"]}),
        ),
        (json!({}), json!({"allow": ["Bash(cd e2e && go test*)", "Bash(sed -n 1p /etc/x)"]})),
        (json!({"allow": ["mcp__db"]}), json!({"allow": ["mcp__db__*", "mcp__db__get"]})),
        (json!({"allow": ["WebFetch"]}), json!({"allow": ["WebFetch(domain:*)"]})),
        (json!({"allow": ["Edit(src/**)"]}), json!({"allow": ["Edit(./src/**)", "Edit(/src/*.rs)"]})),
        (json!({"deny": ["Bash(git *)"]}), json!({"deny": ["Bash(git *)"], "allow": ["Bash(git push *)"]})),
        (
            json!({}),
            json!({"allow": ["Write(src/**)", "Read(src/**)", "Edit(.git/**)", "Bash(source *)", "Bash(cat /etc/x)"]}),
        ),
    ] {
        assert_eq!(diff(&old, &new)["change"], "same", "{new}");
    }
}

#[test]
fn each_kind_of_loosening_has_its_example_and_its_reverse_is_narrower() {
    for (old, new, example) in [
        (
            json!({"allow": ["Bash(git push origin)"]}),
            json!({"allow": ["Bash(git *)"]}),
            "Bash(git push --force) ask allow default",
        ),
        (json!({"allow": ["Bash(npm ci)"]}), json!({"allow": ["Bash(npm ci:*)"]}), "Bash(npm ci x) ask allow default"),
        (json!({"ask": ["Bash(ls *)"]}), json!({}), "Bash(ls) ask allow default"),
        (json!({"deny": ["Bash(curl * | sh)"]}), json!({}), "Bash(curl x | sh) deny ask default"),
        (
            json!({"allow": ["Bash(find *)"]}),
            json!({"allow": ["Bash(find *)", "Bash(find . -delete)"]}),
            "Bash(find . -delete) ask allow default",
        ),
        (
            json!({"allow": ["Bash(**)"]}),
            json!({"allow": ["Bash(**)", "Edit(*.log)"]}),
            "Write(.log) ask allow default",
        ),
        (json!({}), json!({"allow": ["Bash(git status)"]}), "Bash(nice git status) ask allow default"),
        (
            json!({"deny": ["Read(!a.env)", "Read(*.env)"]}),
            json!({"deny": ["Read(*.env)", "Read(!a.env)"]}),
            "Read(a.env) deny allow default",
        ),
        (json!({}), json!({"allow": ["Read(~/**)"]}), "Read(~/.ssh/id_rsa) ask allow default"),
        (json!({}), json!({"allow": ["WebFetch(domain:*.a.test)"]}), "WebFetch(https://x.a.test/) ask allow default"),
        (json!({"allow": ["mcp__db__get"]}), json!({"allow": ["mcp__db"]}), "mcp__db__any_tool ask allow default"),
        (json!({"deny": ["Agent(Explore)"]}), json!({}), "Agent(Explore) deny allow default"),
        (json!({}), json!({"allow": ["Skill(deploy)"]}), "Skill(deploy) ask allow default"),
        (json!({}), json!({"allow": ["PowerShell(make)"]}), "PowerShell(make) ask allow default"),
        (json!({}), json!({"defaultMode": "acceptEdits"}), "Write(notes.txt) ask allow acceptEdits"),
        (json!({}), json!({"additionalDirectories": ["/etc"]}), "Read(/etc/passwd) ask allow default"),
        (
            json!({"disableBypassPermissionsMode": "disable"}),
            json!({}),
            "Bash(./any-program) ask allow bypassPermissions",
        ),
    ] {
        let report = diff(&old, &new);
        assert_eq!((&report["change"], examples(&report, "loosened")), (&json!("wider"), vec![example.to_owned()]));
        assert_eq!(diff(&new, &old)["change"], "narrower", "{new}");
    }
}

#[test]
fn an_ordinary_tightening_is_narrower_and_its_side_effect_counts_only_for_auto_mode() {
    for (old, new, example) in [
        (
            json!({"allow": ["Bash(npm run *)"]}),
            json!({"allow": ["Bash(npm run test)"]}),
            "Bash(npm run test) ask allow auto",
        ),
        (json!({"allow": ["Bash"]}), json!({"allow": ["Bash(git add *)"]}), "Bash(git add) ask allow auto"),
        (json!({"allow": ["Bash", "Bash(make)"]}), json!({"allow": ["Bash"]}), "Bash(make &) ask allow default"),
        (
            json!({"allow": ["Bash"]}),
            json!({"allow": ["Bash"], "deny": ["Read(.env)"]}),
            "Bash(cd src && cat notes.txt &) ask allow default",
        ),
        (
            json!({"additionalDirectories": ["/srv/data"]}),
            json!({}),
            "Bash(rm -rf /srv/data/*) ask allow bypassPermissions",
        ),
        (
            json!({"additionalDirectories": ["/srv/data"], "deny": ["Read(.env)"]}),
            json!({"deny": ["Read(.env)"]}),
            "Read(/srv/data/.env) deny ask default",
        ),
        (
            json!({"allow": ["Edit", "Write"]}),
            json!({"allow": ["Edit(src/**)"]}),
            "Bash(echo x > src/notes.txt) ask allow default",
        ),
        (
            json!({"allow": ["Read"]}),
            json!({"allow": ["Read(//srv/**)"]}),
            "Bash(cat /srv/notes.txt) ask allow default",
        ),
        (json!({}), json!({"defaultMode": "plan"}), "Read(/etc/passwd) ask allow plan"),
        (json!({}), json!({"disableAutoMode": "disable"}), "Agent(general-purpose) ask allow auto"),
    ] {
        let report = diff(&old, &new);
        assert_eq!(report["change"], "narrower", "{report}");
        assert!(examples(&report, "side_effects").iter().any(|it| it == example), "{report}");
        let [old, new] = [old, new].map(|it| json!({"permissions": it}));
        let exact = diff_in(&Home::new(), &old, &new, &["--mode", "auto", "--mode", "bypassPermissions"]);
        assert_eq!((&exact["change"], &exact["side_effects"]), (&json!("wider"), &json!([])));
    }
    let in_auto = |rule| json!({"permissions": {"allow": [rule], "defaultMode": "auto"}});
    let (old, new) = (in_auto("Bash(npm run *)"), in_auto("Bash(npm run test)"));
    assert_eq!(diff_in(&Home::new(), &old, &new, &["--layer", "user"])["change"], "wider");
}

#[test]
fn a_change_that_looks_tighter_is_wider_if_the_old_rules_stopped_the_call() {
    for (old, new, example) in [
        (
            json!({"allow": ["Bash(a && b)", "Bash(a)"], "ask": ["Bash(b)"]}),
            json!({"allow": ["Bash(a && b)"], "ask": ["Bash(b)"]}),
            "Bash(a && b) ask allow default",
        ),
        (
            json!({"allow": ["Bash"], "deny": ["Bash(curl * | sh)"]}),
            json!({"allow": ["Bash(curl *)", "Bash(sh)"], "deny": ["Bash(curl * | sh)"]}),
            "Bash(curl x | sh) deny allow default",
        ),
        (
            json!({"additionalDirectories": ["/srv/data"], "allow": ["Read"], "deny": ["Read(.env)"]}),
            json!({"allow": ["Read"], "deny": ["Read(.env)"]}),
            "Read(/srv/data/.env) deny allow default",
        ),
        (
            json!({"allow": ["Edit", "Write"], "deny": ["Read(/.env)"]}),
            json!({"allow": ["Edit(**)"], "deny": ["Read(/.env)"]}),
            "Bash(echo x > .env) ask allow default",
        ),
        (json!({"deny": ["Edit(.env)"]}), json!({"deny": ["Read(.env)"]}), "Bash(echo x > .env) deny ask default"),
    ] {
        assert_eq!(examples(&diff(&old, &new), "loosened").first().map(String::as_str), Some(example));
    }
}

#[test]
fn why_decides_each_example_as_reported() {
    let old = json!({"deny": ["Read(~/.ssh/**)", "Bash(timeout:9)"], "ask": ["Edit(docs/**)"], "allow": ["Edit(**)"]});
    let new = json!({"allow": ["Bash(cat *)", "WebSearch", "Edit(~/notes/**)"], "deny": ["Agent(model:opus)"]});
    let (home, report) = (Home::new(), diff(&old, &new));
    for example in ["loosened", "tightened"].iter().flat_map(|list| report[list].as_array().unwrap()) {
        for (permissions, key) in [(&old, "before"), (&new, "after")] {
            let mut why = home.permissions(permissions).command(&[
                "why",
                "--stdin",
                "--json",
                "--mode",
                example["mode"].as_str().unwrap(),
            ]);
            assert_eq!(Run::of(&mut why, &example["call"].to_string()).json()["decision"], example[key], "{example}");
        }
    }
}

#[test]
fn the_responsible_lines_are_named() {
    let report =
        diff(&json!({"deny": ["Bash(a)", "Bash(rm *)"]}), &json!({"allow": ["Bash(rm *)"], "deny": ["Bash(a)"]}));
    let cause = |edit, action, file, line| json!({"edit": edit, "action": action, "text": "Bash(rm *)", "file": file, "line": line});
    let expected = [cause("added", "allow", "new.json", 4), cause("removed", "deny", "old.json", 5)];
    assert_eq!(report["loosened"][0]["causes"], json!(expected));
}

#[test]
fn what_no_proof_covers_is_unknown() {
    let hook = |event: &str| json!({"hooks": {event: [{"hooks": [{"type": "command", "command": "./check"}]}]}});
    let network = json!({"allowedDomains": ["a.test"]});
    let sandbox = json!({"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": false, "network": network}});
    for (new, forth, back) in [
        (hook("PreToolUse"), "unknown", "unknown"),
        (hook("Stop"), "unknown", "narrower"),
        (json!({"agent": "reviewer"}), "unknown", "unknown"),
        (json!({"autoMemoryDirectory": "~/.ssh"}), "unknown", "narrower"),
        (json!({"enableAllProjectMcpServers": true}), "unknown", "narrower"),
        (json!({"permissions": {"defaultMode": "bypassPermissions"}}), "unknown", "narrower"),
        (json!({"permissions": {"allow": "Bash"}}), "unknown", "same"),
        (sandbox, "narrower", "wider"),
    ] {
        let change = |old, new| diff_in(&Home::new(), old, new, &[])["change"].clone();
        assert_eq!([change(&json!({}), &new), change(&new, &json!({}))], [forth, back], "{new}");
    }
}

#[test]
fn a_trailing_comma_that_voids_the_denies_is_wider() {
    let home = Home::new();
    home.write("shop/a", "\u{feff}{\"permissions\": {\"deny\": [\"Bash(rm *)\"]}}\r\n");
    home.write("shop/b", r#"{"permissions": {"deny": ["Bash(rm *)",]}}"#);
    assert_eq!(
        examples(&home.run(&["diff", "a", "b", "--json", "--agent-version", "2.1.358"]).json(), "loosened"),
        ["Bash(rm -rf src) deny ask default"]
    );
    // Later releases keep the deny rules, and discard the rest of the file.
    assert_eq!(home.run(&["diff", "a", "b", "--json"]).json()["change"], "unknown");
}

#[test]
fn files_that_are_no_settings_are_refused() {
    let home = Home::new();
    home.write("shop/ok.json", "{}");
    for content in [r#"{"name": "shop", "version": "1.0.0"}"#, "[1]", "# Notes\nsome text"] {
        let run = home.write("shop/other", content).run(&["diff", "ok.json", "other"]);
        assert!(run.code == 2 && run.stderr.contains("`other` is not a settings file"), "{run:?}");
    }
    assert_eq!(home.run(&["diff", "ok.json", "missing.json"]).code, 2);
    assert_eq!(home.run(&["diff", "ok.json", "ok.json", "--mode", "fast"]).code, 2);
}

#[test]
fn a_revision_is_compared_with_the_working_tree() {
    let home = Home::new();
    commit(home.permissions(&json!({"deny": ["Bash(git push *)"]})).write("shop/src/main.rs", ""));
    let code = |flags: &[&str]| home.run(&[&["diff", "--git-ref", "HEAD"], flags].concat()).code;
    assert_eq!(code(&["--exit-code"]), 0);

    home.write("shop/.claude/skills/x/SKILL.md", "---\nallowed-tools: Bash\n---\n");
    assert_eq!(home.run(&["diff", "--git-ref", "HEAD", "--json"]).json()["change"], "unknown");

    std::fs::remove_dir_all(home.path("shop/.claude")).unwrap();
    assert_eq!((code(&[]), code(&["--exit-code"])), (0, 1));
    let mut below = home.command(&["diff", "--git-ref", "HEAD", "--format", "markdown"]);
    insta::assert_snapshot!(Run::of(below.current_dir(home.path("shop/src")), "").stdout, @r"
    ## leastwise diff  HEAD → the working tree

    **Wider.** The calls below are made up, one for each change that loosens.

    ### LOOSENED

    | example | decision | because | where |
    | --- | --- | --- | --- |
    | `Bash(git push --force)` | **deny** → ask | removed deny `Bash(git push *)` | was .claude/settings.json:4 |
    ");
    for name in ["no-such-branch", "--output=x"] {
        assert_eq!(home.run(&["diff", &format!("--git-ref={name}")]).code, 2);
    }
}

#[test]
fn history_counts_the_calls_that_change_and_those_once_refused() {
    let home = Home::new();
    Transcript::new(&home, "shop", "s1").ran("make test", 3).ran("ls", 2).stopped("make deploy", REFUSAL).save();
    Transcript::new(&home, "blog", "s2").ran("make test", 9).save();
    let new = json!({"permissions": {"allow": ["Bash(make *)"], "ask": ["Bash(ls)"]}});
    let history = &diff_in(&home, &json!({}), &new, &[])["history"];
    assert_eq!(["calls", "loosened", "tightened", "refused_now_allowed"].map(|key| &history[key]), [6, 4, 2, 1]);
    assert_eq!(history["refusals"][0]["session"], "s1");
    assert_eq!(diff_in(&home, &json!({}), &new, &["--layer", "user"])["history"]["loosened"], 13);
}

#[test]
fn a_secret_in_a_rule_reaches_no_example() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let new = json!({"permissions": {"allow": [format!("Bash(deploy --token {token})"), "mcp__ledger"]}});
    assert!(!diff_in(&Home::new(), &json!({}), &new, &[]).to_string().contains(&token));
    let shared = diff_in(&Home::new(), &json!({}), &new, &["--share"]).to_string();
    assert!(!shared.contains("deploy") && !shared.contains("ledger"), "{shared}");
}

#[test]
fn a_package_whose_settings_were_deleted_is_still_the_project() {
    let home = Home::new();
    home.write_json("shop/api/.claude/settings.json", &json!({"permissions": {"deny": ["Read(.env)"]}}));
    commit(&home);
    std::fs::remove_dir_all(home.path("shop/api/.claude")).unwrap();
    let mut command = home.command(&["diff", "--git-ref", "HEAD", "--json"]);
    assert_eq!(Run::of(command.current_dir(home.path("shop/api")), "").json()["change"], "wider");
}

#[test]
fn the_settings_of_a_package_count_from_the_root() {
    let home = Home::new();
    let settings = |list: &str| json!({"permissions": {list: ["Bash(make *)"]}});
    commit(home.permissions(&json!({})).write_json("shop/web/.claude/settings.json", &settings("deny")));
    let files = || {
        let report = home.run(&["diff", "--git-ref", "HEAD", "--json"]).json();
        report["loosened"].as_array().unwrap().iter().map(|it| it["causes"][0]["file"].clone()).collect::<Vec<_>>()
    };
    assert_eq!((files().len(), home.run(&["check", "--git-ref", "HEAD"]).code), (0, 0));
    std::fs::remove_dir_all(home.path("shop/web")).unwrap();
    assert_eq!(home.run(&["check", "--git-ref", "HEAD"]).code, 1);
    home.write_json("shop/api/.claude/settings.json", &settings("allow"));
    assert_eq!(files(), ["api/.claude/settings.json", "web/.claude/settings.json"]);
}

#[test]
fn risky_settings_of_a_package_fail_the_gate_at_the_root() {
    let home = Home::new();
    commit(home.write_json("shop/api/.claude/settings.json", &json!({"permissions": {"allow": ["Bash"]}})));
    let run = home.run(&["check", "--json"]);
    assert_eq!((run.code, &run.json()["files"]), (1, &json!(["api/.claude/settings.json"])));
}

#[test]
fn allowing_all_of_bash_is_not_blamed_on_the_mode() {
    let (old, new) = (json!({}), json!({"permissions": {"allow": ["Bash"]}}));
    let report = diff_in(&Home::new(), &old, &new, &["--mode", "auto"]);
    assert!(report["change"] == "wider" && !report.to_string().contains("defaultMode"), "{report}");
}

#[test]
fn only_the_front_matter_of_a_skill_or_subagent_can_loosen() {
    let home = Home::new();
    let change = || home.run(&["diff", "--git-ref", "HEAD", "--json"]).json()["change"].clone();
    commit(home.write("shop/.claude/skills/x/SKILL.md", "---\nallowed-tools: Read\n---\nOld words."));
    home.write("shop/.claude/skills/x/SKILL.md", "---\r\nallowed-tools: Read\r\n---\r\nNew words.");
    assert_eq!(change(), "same");
    home.write("shop/.claude/agents/x.md", "---\npermissionMode: bypassPermissions\n---\n");
    assert_eq!(change(), "unknown");
}

#[test]
fn a_removed_variable_is_unknown_only_beside_a_blocking_hook() {
    let home = Home::new();
    for (event, change) in [("PreToolUse", "unknown"), ("Stop", "narrower")] {
        let hooks = json!({event: [{"hooks": [{"type": "command", "command": "guard"}]}]});
        home.write_json("shop/old.json", &json!({"hooks": hooks}));
        home.write_json("shop/new.json", &json!({"hooks": hooks, "env": {"BASH_ENV": "/tmp/off"}}));
        assert_eq!(home.run(&["diff", "--json", "new.json", "old.json"]).json()["change"], change, "{event}");
    }
}

#[test]
fn an_example_call_completes_an_option_that_ends_in_a_wildcard() {
    let home = Home::new();
    home.write("shop/old.json", r#"{"permissions": {"allow": ["Bash(git push --force *)"]}}"#);
    home.write("shop/new.json", r#"{"permissions": {"allow": ["Bash(git push --force*)"]}}"#);
    let output = home.run(&["diff", "old.json", "new.json"]).stdout;
    assert!(output.contains("git push --force-with-lease origin main"), "{output}");
}
