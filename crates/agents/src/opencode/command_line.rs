//! OpenCode's flags, and the inputs of its GitHub action.

use crate::Lean::{Grants, Unverified};
use crate::invocation::{Argument, Arity, CommandLineSyntax, GitHubAction, OptionSpec, SessionOverrides, list_values};

pub(super) const SYNTAX: CommandLineSyntax = CommandLineSyntax {
    npm_packages: &["opencode-ai", "@opencode/cli"],
    options: &[
        OptionSpec(&["--auto", "--yolo", "--dangerously-skip-permissions"], Arity::None, Grants),
        OptionSpec(&["--agent"], Arity::One, Unverified),
    ],
    inert_switches: "-h --help -v --version --print-logs -c --continue --thinking",
    inert_options: "-m --model --variant --format --title --prompt --log-level -s --session -f --file",
    configuring_subcommands: &["mcp", "plugin"],
    action: GitHubAction {
        names: &["anomalyco/opencode/github", "sst/opencode/github"],
        implied_flags: &[],
        inputs: &[],
        inert_inputs: "prompt model variant mentions",
    },
    translate,
};

fn translate(arguments: &[Argument]) -> SessionOverrides {
    SessionOverrides {
        approves_prompts: list_values(arguments, "--auto").next().is_some(),
        ..SessionOverrides::default()
    }
}
