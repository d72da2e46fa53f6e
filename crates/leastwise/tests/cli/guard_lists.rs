//! Other people's lists. The rules here are made up.

use serde_json::{Value, json};

use crate::replay::{fired, having_run, replay};
use crate::support::Home;
use crate::transcript::{report, rows};

fn write_set(home: &Home, matches: &[Value]) {
    let rule = |(at, test): (usize, &Value)| json!({"name": format!("r{at}"), "action": "deny", "match": test});
    let rules: Vec<_> = matches.iter().enumerate().map(rule).collect();
    let set = json!({"name": "acme-list", "attribution": "Ann <ann@acme.example>", "rules": rules});
    home.write("shop/set.json", format!("\u{feff}{set:#}").replace('\n', "\r\n"));
}

#[test]
fn each_kind_of_match_fires_on_its_own_commands() {
    let rm = |class: &str| json!({"kind": "rm", "flags": ["recursive"], "target": [class]});
    let push = |condition: Value| json!({"kind": "argv", "cmd": ["git"], "sub": ["push"], "all": [condition]});
    for (test, hit, miss) in [
        (rm("outside_cwd"), "D=..; rm -r $D/other", "rm -r /tmp/a sub"),
        (rm("cwd_self"), "cd sub && rm -R ..", "rm -f ."),
        (rm("dynamic"), "rm -r \"$OUT\"/a", "OUT=a; rm -r $OUT"),
        (rm("cwd_is_home"), "cd && rm -r a", "rm -r a"),
        (push(json!({"long": "--mirror"})), "git -C a push --mir", "git push -- --mirror"),
        (push(json!({"pos_prefix": "+"})), "bash -c 'git push a +b'", "git pull a +b"),
        (push(json!({"not": {"any": [{"short": "n"}, {"after_dd": true}]}})), "git push a", "git push -qn"),
        (json!({"kind": "substring", "any": ["Drop"], "none": ["if"], "lower": true}), "x DROP", "x drop if"),
        (json!({"kind": "regex", "pattern": r"(?<!no-)wipe(?!d)\b$", "ignore_case": true}), "x WIPE\n", "x no-wipe"),
        (json!({"kind": "prefix", "pattern": "make  rel"}), "a && A=1 sudo -u b make release", "cmake release"),
    ] {
        for (command, denies) in [(hit, 1), (miss, 0)] {
            let home = having_run(&[command]);
            write_set(&home, std::slice::from_ref(&test));
            assert_eq!(replay(&home, "set.json")["guards"][0]["denies"], denies, "{test} on {command}");
        }
    }
}

#[test]
fn a_rule_that_fails_to_load_is_named() {
    let home = having_run(&["git push"]);
    let misspelled = json!({"kind": "argv", "cmd": ["git"], "sub": "push"});
    write_set(
        &home,
        &[misspelled.clone(), json!({"kind": "regex", "pattern": "("}), json!({"kind": "prefix", "pattern": "git"})],
    );
    assert_eq!(
        rows(&replay(&home, "set.json")["guards"][0]["skipped"], &["rule", "broken"]),
        ["r0 | true", "r1 | true"]
    );
    let run = home.run(&["replay", "--rules", "set.json"]);
    assert!(run.stdout.contains("`sub`: invalid type") && run.stderr.contains("`r0` of `acme-list`"), "{run:#?}");

    write_set(&home, &[misspelled]);
    home.write("shop/torn.json", "{\n\"name\": ");
    for (list, cause) in [
        ("set.json", "r0: `sub`"),
        ("torn.json", "line 2"),
        ("no.json", "no.json"),
        ("x", "no list `x`"),
        ("sage", "not installed"),
    ] {
        let run = home.run(&["replay", "--rules", list]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{run:#?}");
    }
}

#[test]
fn an_address_in_the_credits_is_masked_and_withholds_nothing() {
    let home = having_run(&["git push"]);
    write_set(&home, &[json!({"kind": "prefix", "pattern": "git"})]);
    assert_eq!(rows(&replay(&home, "set.json")["guards"], &["attribution", "denies"]), ["Ann <<email>> | 1"]);
    let shared = home.run(&["replay", "--rules", "set.json", "--share", "--json"]).stdout;
    assert!(shared.contains("<rule-set 1>") && !shared.contains("acme") && !shared.contains("set.json"), "{shared}");
}

#[test]
fn a_pattern_that_runs_out_of_steps_is_an_error_and_no_pass() {
    let home = having_run(&[&format!("echo xy {}", "a".repeat(40))]);
    write_set(&home, &[json!({"kind": "regex", "pattern": r"(a(?=a)|a|aa)+\1(?!a|$)"})]);
    assert_eq!(rows(&replay(&home, "set.json")["guards"], &["denies", "errors"]), ["0 | 1"]);
}

const THREATS: &str = r#"
- {id: T-WIPE, confidence: 0.9, pattern: '{{START}}wipe(?! --dry)', match_on: command}
- {id: T-MAYBE, confidence: 0.75, pattern: 'poke', case_insensitive: true, match_on: [command, content]}
- {id: T-HOST, confidence: 0.9, pattern: 'bad\.example/', match_on: domain}
- {id: CLT-CMD-001, confidence: 0.9, pattern: 'grab \S+ now', match_on: command}
- {id: T-TEXT, confidence: 0.9, pattern: 'a', match_on: content}
- {id: T-OLD, confidence: 0.9, pattern: '.', match_on: command, expires_at: '2020-01-01'}
- {id: T-GONE, confidence: 0.9, pattern: '.', match_on: command, revoked: true}
- {id: T-MACRO, confidence: 0.9, pattern: '{{NONE}}', match_on: command}
"#;

#[test]
fn sage_is_read_from_its_newest_plugin_and_as_the_user_tuned_it() {
    let home = having_run(&[
        "wipe all",
        "wipe --dry",
        "cat <<E\nwipe all\nE",
        "POKE it",
        "cat <<E\nhttps://bad.example/a\nE",
        "grab https://get.good.example/a now",
        "grab https://notgood.example/a now",
    ]);
    let plugin = ".claude/plugins/cache/sage/sage";
    home.write(&format!("{plugin}/0.9.0/threats/a.yaml"), "- {id: T-STALE, confidence: 1, pattern: '.'}");
    home.write(&format!("{plugin}/0.11.0/threats/a.yaml"), THREATS)
        .write(&format!("{plugin}/0.11.0/threats/b.yaml"), "- {");
    home.write(&format!("{plugin}/0.11.0/threats/_macros.yaml"), "START: '(?:^|{{BREAK}})'\nBREAK: '[;\\n]'");
    home.write(&format!("{plugin}/0.11.0/trusted-domains/a.yaml"), "- {domain: good.example, reason: ours}");
    assert_eq!(
        fired(&home, "sage"),
        ["T-WIPE | deny | 1", "T-HOST | deny | 1", "CLT-CMD-001 | deny | 1", "T-MAYBE | ask | 1"]
    );
    let sage = &report(&home, "guards", &["guards"])["guards"][5];
    assert_eq!(rows(&sage["skipped"], &["rule", "broken"]), ["b.yaml | true", "T-TEXT | false", "T-MACRO | true"]);

    home.write_json(".sage/config.json", &json!({"sensitivity": "paranoid", "disabled_threats": ["T-HOST"]}));
    let exceptions = json!([{"decision": "allow", "match": "executable", "pattern": "wipe"}]);
    home.write_json(".sage/exceptions.json", &json!({"rules": exceptions}));
    assert_eq!(fired(&home, "sage"), ["T-MAYBE | deny | 1", "CLT-CMD-001 | deny | 1"]);
}

#[test]
fn rulebooks_of_both_versions_are_found_and_overridden() {
    let home = having_run(&[
        "git -C a add -Av",
        "git add a",
        "sudo docker system prune",
        "docker system prune --help",
        "docker --context a system prune",
        "npm i -g a",
    ]);
    let first = json!([
        {"name": "add-all", "command": "git", "subcommand": "add", "block_args": ["-A"], "reason": "r"},
        {"name": "global", "command": "npm", "block_args": ["-g"], "reason": "r"},
    ]);
    let prune = json!({"command_path": ["system", "prune"], "exclude_args": ["--help"]});
    let second = json!([{"name": "prune", "command": "docker", "match": prune, "reason": "r"}]);
    home.write_json(".cc-safety-net/rules/rule.json", &json!({"rules": ["mine"], "overrides": {"mine/global": "off"}}));
    home.write_json(
        ".cc-safety-net/rules/mine/rulebook.json",
        &json!({"rulebook_version": 1, "name": "mine", "rules": first}),
    );
    home.write_json("shop/book.json", &json!({"rulebook_version": 2, "name": "ours", "rules": second}));
    assert_eq!(fired(&home, "mine"), ["add-all | deny | 1"]);
    assert_eq!(fired(&home, "book.json"), ["prune | deny | 1"]);
}

#[test]
fn a_rule_that_cannot_mean_what_it_says_is_named() {
    let home = having_run(&["git push"]);
    for (test, cause) in [
        (json!({"kind": "regex", "pattern": "GIT", "ignorecase": true}), "`ignorecase`"),
        (json!({"kind": "substring", "all": ["git"], "not": ["push"]}), "`not`"),
        (json!({"kind": "argv", "cmd": ["/usr/bin/git"], "sub": ["push"]}), "bare names"),
        (json!({"kind": "argv", "cmd": ["git"], "sub": ["stash drop"]}), "single words"),
        (json!({"kind": "argv", "cmd": ["git"], "any": [{"not": {"long": "force"}}]}), "dashes"),
    ] {
        write_set(&home, &[test]);
        let run = home.run(&["replay", "--rules", "set.json"]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{run:#?}");
    }
}

#[test]
fn no_rulebook_is_passed_over_in_silence() {
    let home = having_run(&["git add -A", "git add -u"]);
    for (folder, option) in [(".cc-safety-net", "-A"), ("shop/.cc-safety-net", "-u")] {
        let rules = json!([{"name": "add", "command": "git", "block_args": [option]}]);
        let book = json!({"rulebook_version": 1, "name": "mine", "rules": rules});
        home.write_json(&format!("{folder}/rules/rule.json"), &json!({"rules": ["mine", "gone"]}));
        home.write_json(&format!("{folder}/rules/mine/rulebook.json"), &book);
    }
    assert_eq!(rows(&replay(&home, "mine")["guards"], &["denies"]), ["1", "1"]);
    let run = home.run(&["replay", "--rules", "gone"]);
    assert!(run.code == 2 && run.stderr.contains("rulebook.json"), "{run:#?}");
    home.write_json(".cc-safety-net/rules/rule.json", &json!({"rules": "mine"}));
    assert!(home.run(&["replay"]).stderr.contains("`rules`: invalid type"));
}
