//! Codex's flags, and the inputs of its GitHub action.

use serde_json::json;

use crate::Lean::{Grants, Unverified};
use crate::invocation::{
    ActionInput, Argument, Arity, CommandLineSyntax, GitHubAction, OptionSpec, SessionOverrides, list_values,
};

const BYPASS_FLAG: &str = "--dangerously-bypass-approvals-and-sandbox";

pub(super) const SYNTAX: CommandLineSyntax = CommandLineSyntax {
    npm_packages: &["@openai/codex"],
    options: &[
        OptionSpec(&[BYPASS_FLAG, "--yolo"], Arity::None, Grants),
        OptionSpec(&["--full-auto"], Arity::None, Grants),
        OptionSpec(&["--search"], Arity::None, Grants),
        OptionSpec(&["--sandbox", "-s"], Arity::One, Unverified),
        OptionSpec(&["--ask-for-approval", "-a"], Arity::One, Unverified),
        OptionSpec(&["--config", "-c"], Arity::One, Unverified),
        OptionSpec(&["--add-dir"], Arity::One, Grants),
        // Only the action has this one.
        OptionSpec(&["--permission-profile"], Arity::One, Unverified),
    ],
    inert_switches: "-h --help -V --version --json --skip-git-repo-check --ephemeral --last",
    inert_options: "-m --model -o --output-last-message --output-schema --color -i --image",
    configuring_subcommands: &["mcp", "plugin", "features"],
    action: GitHubAction {
        names: &["openai/codex-action"],
        implied_flags: &[],
        inputs: &[
            ("codex-args", ActionInput::Words),
            ("sandbox", ActionInput::Flag("--sandbox")),
            ("permission-profile", ActionInput::Flag("--permission-profile")),
        ],
        inert_inputs: "prompt prompt-file output-file output-schema output-schema-file model effort openai-api-key \
                       codex-version github-oidc oidc-audience identity-provider-id service-account-id",
    },
    translate,
};

fn translate(arguments: &[Argument]) -> SessionOverrides {
    let get_last = |name| list_values(arguments, name).next_back();
    let is_bypassed =
        get_last(BYPASS_FLAG).is_some() || get_last("--permission-profile") == Some(":danger-full-access");
    let sandbox = if is_bypassed { Some("danger-full-access") } else { get_last("--sandbox") };
    let mut settings: Vec<_> = list_values(arguments, "--config").rev().filter_map(format_override).collect();
    let directories: Vec<_> = list_values(arguments, "--add-dir").collect();
    if !directories.is_empty() {
        settings.push(format!("sandbox_workspace_write.writable_roots = {}", json!(directories)));
    }
    let approval = get_last("--ask-for-approval").filter(|_| !is_bypassed).unwrap_or("never");
    SessionOverrides {
        mode_name: sandbox.map(|sandbox| format!("{approval}/{sandbox}")),
        settings,
        ..SessionOverrides::default()
    }
}

/// `key=value` as TOML. Codex reads a value that is not valid TOML as a string.
fn format_override(assignment: &str) -> Option<String> {
    let (key, value) = assignment.split_once('=')?;
    let is_toml = toml::de::DeValue::parse(value.trim()).is_ok();
    Some(if is_toml { assignment.to_owned() } else { format!("{key} = {}", json!(value.trim())) })
}
