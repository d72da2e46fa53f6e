//! Claude Code's flags, and the inputs of its GitHub action.

use serde_json::json;

use crate::Lean::{Grants, Guards, Unverified};
use crate::invocation::{
    ActionInput, Argument, Arity, CommandLineSyntax, GitHubAction, OptionSpec, SessionOverrides, list_values,
};

pub(super) const SYNTAX: CommandLineSyntax = CommandLineSyntax {
    npm_packages: &["@anthropic-ai/claude-code"],
    options: &[
        OptionSpec(&["--dangerously-skip-permissions"], Arity::None, Grants),
        OptionSpec(&["--allow-dangerously-skip-permissions"], Arity::None, Grants),
        OptionSpec(&["--permission-mode"], Arity::One, Unverified),
        OptionSpec(&["--allowedTools", "--allowed-tools"], Arity::List, Grants),
        OptionSpec(&["--disallowedTools", "--disallowed-tools"], Arity::List, Guards),
        OptionSpec(&["--add-dir"], Arity::List, Grants),
        OptionSpec(&["--settings"], Arity::Document, Unverified),
        OptionSpec(&["--mcp-config"], Arity::Document, Grants),
        OptionSpec(&["--strict-mcp-config"], Arity::None, Guards),
    ],
    inert_switches: "-p --print -c --continue -h --help -v --version --verbose --include-partial-messages \
                     --no-session-persistence --fork-session",
    inert_options: "--model --fallback-model --effort --max-turns --max-budget-usd --output-format --input-format \
                    --json-schema --system-prompt --system-prompt-file --append-system-prompt \
                    --append-system-prompt-file -r --resume --session-id -n --name -d --debug --debug-file",
    configuring_subcommands: &["mcp", "plugin", "config"],
    action: GitHubAction {
        names: &[
            "anthropics/claude-code-action",
            "anthropics/claude-code-action/base-action",
            "anthropics/claude-code-base-action",
        ],
        implied_flags: &[],
        inputs: &[
            ("claude_args", ActionInput::Words),
            ("settings", ActionInput::Flag("--settings")),
            ("mcp_config", ActionInput::Flag("--mcp-config")),
            ("allowed_tools", ActionInput::Flag("--allowedTools")),
            ("disallowed_tools", ActionInput::Flag("--disallowedTools")),
        ],
        inert_inputs: "prompt prompt_file direct_prompt override_prompt custom_instructions system_prompt \
                       append_system_prompt model anthropic_model fallback_model max_turns timeout_minutes \
                       anthropic_api_key claude_code_oauth_token anthropic_federation_rule_id \
                       anthropic_organization_id anthropic_service_account_id anthropic_workspace_id use_bedrock \
                       use_vertex use_foundry trigger_phrase assignee_trigger label_trigger branch_prefix \
                       branch_name_template use_sticky_comment classify_inline_comments use_commit_signing bot_id \
                       bot_name track_progress include_fix_links display_report",
    },
    translate,
};

fn translate(arguments: &[Argument]) -> SessionOverrides {
    let collect_values = |name| list_values(arguments, name).collect::<Vec<_>>();
    let collect_documents =
        |name| list_values(arguments, name).filter(|value| value.trim_start().starts_with('{')).map(str::to_owned);
    let permissions = json!({"permissions": {
        "allow": collect_values("--allowedTools"),
        "deny": collect_values("--disallowedTools"),
        "additionalDirectories": collect_values("--add-dir"),
    }});
    let bypass = list_values(arguments, "--dangerously-skip-permissions").next().map(|_| "bypassPermissions");
    SessionOverrides {
        mode_name: bypass.or(list_values(arguments, "--permission-mode").next_back()).map(str::to_owned),
        settings: collect_documents("--settings").chain([format!("{permissions:#}")]).collect(),
        servers: collect_documents("--mcp-config").collect(),
        ..SessionOverrides::default()
    }
}
