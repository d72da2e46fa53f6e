//! Credentials without a known prefix, in each agent's rules, in MCP servers and in logs.

use serde_json::{Value, json};

use crate::schema::assert_fits;
use crate::support::Home;
use crate::transcript::{Transcript, rows};

/// Assembled at run time, so that secret scanners do not flag this file.
fn create_password(index: usize) -> String {
    format!("Maple{}wind", 4821 + index)
}

/// Argument vectors, each with its own password.
fn create_commands() -> Vec<Vec<String>> {
    let templates = [
        "mysql -u root -p@",
        "curl -su admin:@ https://ci.corp.io",
        "sshpass -p @ ssh",
        "docker login -u bob -p @",
        "redis-cli -a @",
        "env DB_PW=@ node app.js",
        "unknown-tool login bob @",
    ];
    let fill = |(index, template): (usize, &str)| {
        template.split(' ').map(|word| word.replace('@', &create_password(index))).collect()
    };
    templates.into_iter().enumerate().map(fill).collect()
}

#[track_caller]
fn assert_masked_and_listed(home: &Home, check_id: &str) {
    for format in ["table", "json", "markdown", "sarif", "html"] {
        for command in ["audit", "check"] {
            let run = home.run(&[command, "-v", "--format", format]);
            assert!(run.code < 3 && !(run.stdout + &run.stderr).contains("Maple"), "{command} as {format}");
        }
    }
    let findings = rows(&home.run(&["audit", "--json"]).json()["findings"], &["id", "count"]);
    let secret_findings: Vec<_> = findings.iter().filter(|row| row.starts_with("secret-in-")).collect();
    assert_eq!(secret_findings, [&format!("{check_id} | {}", create_commands().len())]);
    let report = home.run(&["secrets", "--json"]).json();
    assert_fits("secrets", &report);
    assert_eq!(report["totals"]["distinct_values"], create_commands().len());
}

#[test]
fn codex_rules_are_masked_and_listed() {
    let home = Home::new();
    let format_rule = |words: Vec<String>| format!("prefix_rule(pattern={words:?}, decision=\"allow\")\n");
    home.write("shop/.codex/rules/a.rules", create_commands().into_iter().map(format_rule).collect::<String>());
    assert_masked_and_listed(&home, "secret-in-rule");
}

#[test]
fn gemini_prefixes_and_regexes_are_masked_and_listed() {
    for (key, separator) in [("commandPrefix", " "), ("commandRegex", r"\s+")] {
        let home = Home::new();
        let format_rule = |words: Vec<String>| {
            let pattern = words.join(separator);
            format!(
                "[[rule]]\ntoolName = \"run_shell_command\"\n{key} = {pattern:?}\ndecision = \"allow\"\npriority = 1\n"
            )
        };
        home.write(".gemini/policies/a.toml", create_commands().into_iter().map(format_rule).collect::<String>());
        assert_masked_and_listed(&home, "secret-in-rule");
    }
}

#[test]
fn opencode_patterns_are_masked_and_listed() {
    let home = Home::new();
    let patterns: Value = create_commands().iter().map(|words| (words.join(" ") + " *", "allow")).collect();
    home.write("shop/opencode.json", format!("{:#}", json!({"permission": {"bash": patterns}})));
    assert_masked_and_listed(&home, "secret-in-rule");
}

#[test]
fn mcp_arguments_are_masked_and_listed() {
    let home = Home::new();
    let create_server = |words: &Vec<String>| (words[0].clone(), json!({"command": words[0], "args": words[1..]}));
    let servers: Value = create_commands().iter().map(create_server).collect();
    home.write("shop/.mcp.json", format!("{:#}", json!({"mcpServers": servers})));
    assert_masked_and_listed(&home, "secret-in-committed-file");
}

#[test]
fn diff_masks_an_mcp_argument_with_a_space_or_a_shell_operator_whole() {
    let home = Home::new();
    home.write_json("shop/.mcp.json", &json!({"mcpServers": {}}));
    crate::diff::commit(&home);
    let args = ["run", "-e", "SMTP_PASSWORD=otter cobalt walnut", "--password=Maple|4821walnut", "mail-image"];
    home.write_json("shop/.mcp.json", &json!({"mcpServers": {"mail": {"command": "docker", "args": args}}}));
    let run = home.run(&["diff", "-v", "--git-ref", "HEAD"]);
    assert!(run.stdout.contains("SMTP_PASSWORD=<secret>") && !run.stdout.contains("walnut"), "{run:#?}");
}

#[test]
fn one_password_in_a_call_a_rule_and_a_variable_is_one_entry() {
    let (home, password) = (Home::new(), create_password(0));
    let settings = json!({"permissions": {"allow": [format!("Bash(mysql -p{password})")]}});
    home.write_json(".claude/settings.json", &settings);
    home.write_json("shop/.claude/settings.json", &json!({"env": {"DB_PW": password}}));
    Transcript::new(&home, "shop", "s").ran(&format!("unknown-tool login bob {password}"), 1).save();
    let report = home.run(&["secrets", "--json"]).json();
    assert_eq!(rows(&report["values"], &["distinct", "input_calls", "rules", "settings"]), ["1 | 1 | 1 | 1"]);
}

#[test]
fn why_masks_a_part_as_in_the_whole_command() {
    // Only `sudo -S` shows that this word is a password.
    let run = Home::new().run(&["why", "--json", "printf otterwalnut | sudo -S apt update"]);
    assert!(run.stdout.contains("printf <secret>") && !run.stdout.contains("otterwalnut"), "{run:#?}");
}

#[test]
fn a_directory_named_like_a_git_remote_does_not_withhold_sarif() {
    let home = Home::new();
    home.write_json("shop/mirror git@github.com/.claude/settings.json", &json!({"permissions": {"allow": ["Bash"]}}));
    crate::diff::commit(&home);
    let run = home.run(&["check", "--format", "sarif"]);
    assert!(run.code == 1 && run.stdout.contains("mirror%20git%40github.com"), "{run:#?}");
}

#[test]
fn a_file_is_listed_only_if_the_result_can_hold_its_text() {
    for (command, output, expected_count) in [
        ("grep -rn proxy ci.yml ~/.netrc | head; go env", "ci.yml:3: proxy\nGOFLAGS=", 0),
        ("grep -rn login ci.yml ~/.netrc | head", "/home/dev/.netrc:1:login ann", 1),
        ("grep -h login ci.yml ~/.netrc", "login ann", 1),
        ("grep -n login ci.yml ~/.netrc | cut -d: -f3", "login ann", 1),
        ("echo '== KEY =='; grep KEY .env; ls", "== KEY ==\nREADME.md", 0),
        ("grep -i key .env; ls", "KEY=abc\nREADME.md", 1),
        ("grep -v KEY .env", "OTHER=abc", 1),
        ("grep KEY .env | cut -d= -f2", "abcdef", 1),
        ("value=$(grep KEY .env); echo ${value#*=}", "abcdef", 1),
        ("cat .env 2>/dev/null", "", 0),
        ("cat .env | wc -l", "12", 0),
        ("cat .env; ls", "cat: .env: No such file or directory\nREADME.md", 0),
        ("cat api/.env .env", "cat: api/.env: No such file or directory\nKEY=abc", 1),
    ] {
        let home = Home::new();
        let mut log = Transcript::new(&home, "shop", "s");
        log.call("t", "Bash", json!({"command": command})).result("t", output, false).save();
        let report = home.run(&["secrets", "--json"]).json();
        assert_eq!(report["rotate_first"].as_array().unwrap().len(), expected_count, "{command}");
    }
}
