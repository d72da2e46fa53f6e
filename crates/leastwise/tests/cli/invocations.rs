//! Agents that workflows and scripts start, and the files of editors.

use serde_json::{Value, json};

use crate::support::Home;

const WORKFLOW: &str = "shop/.github/workflows/agent.yml";

fn format_workflow(event: &str, inputs: &str) -> String {
    let inputs = inputs.replace('\n', "\n          ");
    format!(
        "on: {event}\njobs:\n  agent:\n    permissions: {{contents: read}}\n    steps:\n      \
         - uses: anthropics/claude-code-action@v1\n        with:\n          {inputs}\n"
    )
}

fn create_repository(file: &str, text: &str) -> Home {
    let home = Home::empty();
    home.write(file, text).shell("git init -q && git add . && git commit -qm base");
    home
}

fn list_findings(home: &Home) -> Vec<String> {
    let report = home.run(&["check", "--json"]).json();
    crate::schema::assert_fits("check", &report);
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(|finding| format!("{}:{}", finding["id"].as_str().unwrap(), finding["evidence"][0]["line"])).collect()
}

fn get_change(home: &Home) -> Value {
    home.run(&["diff", "--git-ref", "HEAD", "--json"]).json()["change"].take()
}

#[test]
fn flags_and_inline_settings_are_judged_and_an_untrusted_trigger_raises_the_severity() {
    let interpreter = "claude_args: |\n  --model opus\n  --allowedTools \"Edit,Bash(python3 *)\"";
    let cases = [
        ("push", "claude_args: --allowedTools 'Bash(gh pr view ${{ github.event.number }})'", None),
        ("push", "claude_args: --dangerously-skip-permissions", Some("starts-unrestricted-agent:6")),
        ("push", "claude_args: --permission-mode=bypassPermissions --disallowedTools Bash", None),
        ("push", interpreter, Some("allows-interpreter:10")),
        ("[push, issues]", interpreter, Some("untrusted-trigger-controls-agent:10")),
        (
            "{issue_comment: {types: [created]}}",
            "allowed_tools: Bash(tar *)",
            Some("untrusted-trigger-reaches-grant:8"),
        ),
        ("push", r#"settings: '{"permissions": {"allow": ["Bash(sudo *)"]}}'"#, Some("allows-root:8")),
        ("push", "claude_args: [", Some("unusable-settings:")),
    ];
    for (event, inputs, expected) in cases {
        for text in [
            format_workflow(event, inputs),
            format!("\u{feff}{}", format_workflow(event, inputs).replace('\n', "\r\n")),
        ] {
            let findings = list_findings(Home::empty().write(WORKFLOW, text));
            let is_expected =
                expected.map_or(findings.is_empty(), |id| findings.iter().any(|found| found.starts_with(id)));
            assert!(is_expected, "{inputs}: {findings:?}");
        }
    }
}

#[test]
fn an_untrusted_trigger_raises_the_grants_of_the_project() {
    let home = Home::empty();
    home.permissions(&json!({"allow": ["Bash(python3 *)"]})).write(WORKFLOW, format_workflow("issues", "prompt: go"));
    assert_eq!(list_findings(&home), ["untrusted-trigger-controls-agent:6", "allows-interpreter:4"]);
}

#[test]
fn a_change_to_a_step_fails_unless_it_is_inert_or_restricts() {
    let base = "prompt: go\nclaude_args: --max-turns 3 --allowedTools 'Bash(npm test),Edit'";
    let changes = [
        (format_workflow("push", &base.replace("go", "stop").replace('3', "4")).replace("@v1", "@v2"), "same"),
        (format_workflow("push", &base.replace(",Edit", "")), "narrower"),
        (format_workflow("push", &format!("{base} --disallowedTools WebFetch")), "narrower"),
        (format_workflow("push", &base.replace("Edit", "Edit,Write")), "unknown"),
        (format_workflow("push", &format!("{base} --future-flag")), "unknown"),
        (format_workflow("push", &format!("{base} ${{{{ inputs.flags }}}}")), "unknown"),
        (format_workflow("push", &format!("{base}\nallowed_non_write_users: '*'")), "unknown"),
        (format_workflow("push", base).replace("read", "write"), "unknown"),
        (format_workflow("issues", base), "unknown"),
    ];
    let home = create_repository(WORKFLOW, &format_workflow("push", base));
    for (text, expected) in changes {
        assert_eq!(get_change(home.write(WORKFLOW, &text)), expected, "{text}");
    }
}

#[test]
fn workflow_variables_and_required_jobs_are_compared() {
    let step = format_workflow("issues", "claude_args: --allowedTools ${{ env.TOOLS }}");
    let base =
        format!("env: {{TOOLS: Edit}}\n{step}    needs: authorize\n  authorize:\n    if: github.actor == 'ann'\n");
    let home = create_repository(WORKFLOW, &base);
    for (old, new) in [("Edit", "Bash"), ("    needs: authorize\n", ""), ("== 'ann'", "!= ''")] {
        assert_eq!(get_change(home.write(WORKFLOW, base.replace(old, new))), "unknown", "{old}");
    }
}

#[test]
fn an_existing_invocation_does_not_fail_a_later_change() {
    let manifest = json!({"scripts": {"fix": "npx -y @google/gemini-cli@latest --yolo -p fix"}});
    let home = create_repository("shop/package.json", &manifest.to_string());
    assert_eq!(list_findings(&home), ["starts-unrestricted-agent:1"]);
    home.write_json("shop/package.json", &json!({"version": "2.0.0", "scripts": manifest["scripts"]}));
    assert_eq!(home.run(&["check", "--git-ref", "HEAD"]).code, 0);
}

#[test]
fn only_the_permission_keys_of_an_editor_are_compared() {
    let file = "shop/.vscode/settings.json";
    let home = create_repository(file, r#"{"editor.tabSize": 2, "chat.tools.terminal.autoApprove": {"ls": true}}"#);
    let changes = [
        (r#"{"editor.tabSize": 4, /* kept */ "chat.tools.terminal.autoApprove": {"ls": true,}}"#, "same"),
        (r#"{"chat.tools.terminal.autoApprove": {"rm": false}}"#, "narrower"),
        (r#"{"chat.tools.terminal.autoApprove": {"ls": true, "make": true}}"#, "unknown"),
        (r#"{"chat.tools.terminal.autoApprove": {"ls": "#, "unknown"),
    ];
    for (text, expected) in changes {
        assert_eq!(get_change(home.write(file, text)), expected, "{text}");
    }
}
