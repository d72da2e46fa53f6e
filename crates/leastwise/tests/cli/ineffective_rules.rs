//! Rules and assertions that protect nothing, and the example calls of findings.

use serde_json::{Value, json};

use crate::claude_plugins::list_finding_ids;
use crate::support::Home;
use crate::why::why;

/// The evidence of every finding of `check` that passes `filter`.
fn list_evidence(home: &Home, filter: impl Fn(&Value) -> bool) -> Vec<Value> {
    let report = home.run(&["check", "--json"]).json();
    let findings = report["findings"].as_array().unwrap().iter().filter(|finding| filter(finding));
    findings.flat_map(|finding| finding["evidence"].as_array().unwrap().clone()).collect()
}

/// The correction that `check` offers for each ineffective rule; null where it has none.
fn list_corrections(home: &Home) -> Vec<Value> {
    list_evidence(home, |finding| finding["id"] == "ineffective-deny").iter().map(|it| it["fix"].clone()).collect()
}

fn list_high_messages(home: &Home) -> Vec<String> {
    let evidence = list_evidence(home, |finding| finding["severity"] == "high" || finding["severity"] == "critical");
    evidence.iter().map(|it| it["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_ineffective_deny_rule_is_reported_with_its_correction() {
    let cases = [
        ("Bash(git\u{a0}push *)", json!("Bash(git push *)")),
        ("Bash(git\u{200b} push *)", json!("Bash(git push *)")),
        ("Bash(npm ci\u{a0})", json!("Bash(npm ci)")),
        ("\u{feff}WebSearch", json!("WebSearch")),
        ("Read(\u{a0}b.txt)", json!("Read(b.txt)")),
        ("WebFetch(domain:a.test\u{a0})", json!("WebFetch(domain:a.test)")),
        ("Read(E:/hr/**)", json!("Read(//e/hr/**)")),
        ("Edit(/srv/keep/**)", json!("Edit(//srv/keep/**)")),
        ("Edit(/Volumes/Backup/**)", json!("Edit(//Volumes/Backup/**)")),
        ("Read(/run/secrets/**)", json!("Read(//run/secrets/**)")),
        ("Bash(do rm *)", json!("Bash(rm *)")),
        ("Bash(done)", Value::Null),
        ("Bash(for f in a)", Value::Null),
    ];
    for (rule, expected) in cases {
        let home = Home::new();
        home.permissions(&json!({"deny": [rule]}));
        assert_eq!(list_corrections(&home), [expected], "{rule:?}");
    }
}

#[test]
fn a_deny_rule_that_works_is_not_reported() {
    let home = Home::new();
    home.write("shop/srv/service.js", "").write("shop/.gitignore", "/tmp/\n").shell("git init -q");
    home.permissions(&json!({"deny": [
        "Edit(/srv/**)", "Edit(/tmp/**)", "Edit(/lib/**)", "Read(/private/notes/**)", "Bash(for *)", "Bash(do*)",
        "Bash(\u{a0}npm i *)", "Read(a.txt\u{a0})", "WebFetch(domain:b.te\u{200b}st)", "Read(給与\u{3000}一覧.xlsx)",
        "Read(Screenshot 1.00\u{202f}PM.png)",
    ]}));
    assert_eq!(list_corrections(&home), Vec::<Value>::new());
}

#[test]
fn the_other_agents_rules_get_the_same_checks() {
    for command in ["git\u{a0}push", "done"] {
        let gemini_rule = format!(
            "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"{command}\"\ndecision = \"deny\"\npriority = 1"
        );
        let files = [
            (".codex/rules/a.rules", format!("prefix_rule(pattern=[\"{command}\"], decision=\"forbidden\")")),
            ("opencode.json", json!({"permission": {"bash": {format!("{command} *"): "deny"}}}).to_string()),
            ("../.gemini/policies/a.toml", gemini_rule),
        ];
        for (file, content) in files {
            let home = Home::new();
            home.write(&format!("shop/{file}"), content);
            let report = home.run(&["audit", "--json"]).json();
            assert_eq!(report["rules"][0]["status"], "dead", "{file}: {command:?}");
        }
    }
}

#[test]
fn the_fragments_of_an_approved_loop_are_dead() {
    let home = Home::new();
    let rules = ["Bash(for f in *.c)", "Bash(do cc -c $f)", "Bash(done)", "Bash(for f in a; do cc $f; done)"];
    home.permissions(&json!({"allow": rules}));
    let report = home.run(&["audit", "--json"]).json();
    let is_dead =
        |text| report["rules"].as_array().unwrap().iter().any(|it| it["rule"] == text && it["status"] == "dead");
    assert_eq!(rules.map(is_dead), [true, true, true, false]);
}

#[test]
fn why_names_a_deny_rule_with_one_slash_and_offers_no_allow_rule() {
    let home = Home::new();
    home.permissions(&json!({"deny": ["Edit(/srv/keep/**)"]}));
    let answer = why(&home, &["Write(/srv/keep/a.txt)"]);
    assert_eq!((&answer["dead"][0]["instead"], &answer["allow_with"]), (&json!("Edit(//srv/keep/**)"), &json!([])));
}

#[test]
fn an_assertion_about_calls_that_nobody_makes_is_an_error() {
    for pattern in ["Bash(git\u{a0}push *)", "Bash(git\u{200b} push *)", "Bash(do rm *)", "Read(/home/ann/.ssh/**)"] {
        let home = Home::new();
        home.permissions(&json!({"allow": ["Bash(git push *)"]}));
        home.write("shop/leastwise.toml", format!("[assert]\nnever_allowed = [\"{pattern}\"]"));
        let run = home.run(&["check"]);
        assert!(run.code == 2 && run.stderr.contains("leastwise.toml:2"), "{pattern:?}: {run:?}");
    }
}

#[test]
fn a_value_that_makes_the_client_discard_the_file_fails_the_check() {
    let cases = [
        (json!({"cleanupPeriodDays": 1e20}), true),
        (json!({"timeFormat": 24}), true),
        (json!({"worktree": {"baseRef": "main"}}), true),
        (json!({"skillOverrides": {"a": false}}), true),
        (json!({"sandbox": {"network": {"allowLocalPorts": [70000]}}}), true),
        (json!({"strictKnownMarketplaces": [{"source": "github"}]}), true),
        (json!({"strictKnownMarketplaces": [{"source": "github", "repo": "a/b"}], "forceLoginOrgUUID": ["a"]}), false),
        (json!({"teammateMode": 1, "bashOutputMaxChars": -1}), false),
        (json!({"model": "opus"}), false),
    ];
    for (settings, is_discarded) in cases {
        let home = Home::new();
        home.write_json("shop/.claude/settings.json", &settings);
        assert_eq!(list_finding_ids(&home), Vec::from_iter(is_discarded.then_some("unusable-settings")), "{settings}");
    }
}

#[test]
fn no_high_finding_rests_on_a_harmless_or_invalid_call() {
    let home = Home::new();
    let rules = [
        "Bash(gh * --help)",
        "Bash(terraform * -help)",
        "Bash(curl --version *)",
        "Bash(kubectl delete --dry-run=client *)",
        "Bash(gcloud auth list *)",
        "Bash(aws sts get-caller-identity *)",
        "Bash(fdisk -l *)",
        "Bash(gh auth * list)",
        "Bash(claude mcp list *)",
        "Bash(sudo apt-get update)",
        "MultiEdit",
    ];
    let sandbox = json!({"filesystem": {"allowWrite": ["~/.docker/buildx", "~/.kube/cache"]}});
    home.write_json("shop/.claude/settings.json", &json!({"permissions": {"allow": rules}, "sandbox": sandbox}));
    assert_eq!(list_high_messages(&home), Vec::<String>::new());
}

#[test]
fn an_example_call_is_valid_for_the_program_that_the_rule_names() {
    let cases = [
        ("Bash(az *)", "`az group delete production`"),
        ("Bash(pnpm *)", "`pnpm dlx any-package`"),
        ("Bash(gcloud * list)", "`gcloud projects delete production --flatten list`"),
        ("Bash(rm *.log)", "`rm -r -f src x.log`"),
        ("Bash(pulumi *)", "`pulumi destroy --yes`"),
        ("Bash(sudo apt install *)", "`sudo apt install any-package`"),
        ("Bash(python3 * --help)", "`python3 -c 'any code' --help`"),
    ];
    for (rule, expected) in cases {
        let home = Home::new();
        home.permissions(&json!({"allow": [rule]}));
        let messages = list_high_messages(&home);
        assert!(messages.iter().any(|message| message.ends_with(expected)), "{messages:?}");
    }
}

#[test]
fn variables_that_load_code_are_reported_and_ordinary_ones_are_not() {
    let cases = [
        ("NPM_CONFIG_SCRIPT_SHELL", "tools/x.sh", "/bin/bash"),
        ("npm_config_node_options", "--require=./x.js", "--max-old-space-size=4096"),
        ("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER", "sh -c id", "valgrind"),
        ("GIT_PAGER", "cat; id", "less -R"),
        ("GOFLAGS", "-toolexec=./x", "-mod=mod"),
        ("GIT_CONFIG_PARAMETERS", "'core.hooksPath'='x'", "'user.name'='x'"),
        ("XDG_CONFIG_HOME", "./config", "/tmp/config"),
    ];
    for (name, loading_value, ordinary_value) in cases {
        for (value, expected) in [(loading_value, &["env-loads-code"][..]), (ordinary_value, &[])] {
            let home = Home::new();
            home.write_json("shop/.claude/settings.json", &json!({"env": {name: value}}));
            assert_eq!(list_finding_ids(&home), expected, "{name}={value}");
        }
    }
}
