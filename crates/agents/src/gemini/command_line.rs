//! Gemini CLI's flags, and the inputs of its GitHub action.

use serde_json::json;

use crate::Lean::{Grants, Unverified};
use crate::invocation::{
    ActionInput, Argument, Arity, CommandLineSyntax, GitHubAction, OptionSpec, SessionOverrides, list_values,
};

pub(super) const SYNTAX: CommandLineSyntax = CommandLineSyntax {
    npm_packages: &["@google/gemini-cli"],
    options: &[
        OptionSpec(&["--yolo", "-y"], Arity::None, Grants),
        OptionSpec(&["--approval-mode"], Arity::One, Unverified),
        OptionSpec(&["--allowed-tools"], Arity::List, Grants),
        OptionSpec(&["--include-directories"], Arity::List, Grants),
        OptionSpec(&["--skip-trust"], Arity::None, Grants),
        // Only the action has this one.
        OptionSpec(&["--settings"], Arity::One, Unverified),
    ],
    inert_switches: "-h --help -v --version -d --debug",
    inert_options: "-p --prompt -i --prompt-interactive -m --model -o --output-format -r --resume",
    configuring_subcommands: &["mcp", "extensions", "hooks", "skills"],
    action: GitHubAction {
        names: &["google-github-actions/run-gemini-cli"],
        implied_flags: &["--yolo"],
        inputs: &[("settings", ActionInput::Flag("--settings"))],
        inert_inputs: "prompt gemini_model gemini_api_key google_api_key gemini_cli_version gemini_debug gcp_location \
                       gcp_project_id gcp_token_format use_gemini_code_assist use_vertex_ai use_pnpm workflow_name \
                       github_pr_number github_issue_number upload_artifacts",
    },
    translate,
};

fn translate(arguments: &[Argument]) -> SessionOverrides {
    let yolo = list_values(arguments, "--yolo").next().map(|_| "yolo");
    let mode = yolo.or(list_values(arguments, "--approval-mode").next_back());
    let mut settings: Vec<_> = list_values(arguments, "--settings").map(str::to_owned).collect();
    let allowed: Vec<_> = list_values(arguments, "--allowed-tools").collect();
    if !allowed.is_empty() {
        settings.push(format!("{:#}", json!({"tools": {"allowed": allowed}})));
    }
    SessionOverrides { mode_name: mode.map(|mode| format!("{mode}/headless")), settings, ..SessionOverrides::default() }
}
