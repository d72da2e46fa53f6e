"""Gemini CLI: system, user and project settings, folder trust, policy paths and extensions."""

from random import Random
from typing import Any

from scenarios import HOME, PROJECT, Scenario, call

from ._others import FILES
from .gemini import MCP, SHELL, format_rule

COUNT = 30
USER_DIRECTORY = f"{HOME}/.gemini"
SYSTEM_DIRECTORY = "/etc/gemini-cli"
SETTINGS_FILES = [
    f"{SYSTEM_DIRECTORY}/system-defaults.json",
    f"{USER_DIRECTORY}/settings.json",
    f"{PROJECT}/.gemini/settings.json",
    f"{SYSTEM_DIRECTORY}/settings.json",
]
# Each spelling in `policyPaths`, and the file that it loads.
POLICY_PATHS = {
    "~/team": f"{HOME}/team/a.toml",
    "$HOME/shared/b.toml": f"{HOME}/shared/b.toml",
    "${POLICY_DIRECTORY:-rules}": f"{PROJECT}/rules/c.toml",
    ".gemini/policies": f"{PROJECT}/.gemini/policies/d.toml",
    "~/.gemini/policies": f"{USER_DIRECTORY}/policies/e.toml",
}
PREFIXES = ["git status", "git push", "git", "npm test", "make", "curl", "ls"]
TOOLS = [SHELL, "write_file", "replace", "read_file", "web_fetch", "glob", "search_file_content"]
CALLS = [
    *(call(SHELL, command=line) for line in [*PREFIXES, "git log", "make && ls", "npm test > log", "cat README.md"]),
    *(call(tool, file_path="src/a.ts") for tool in ["write_file", "replace", "read_file"]),
    *(call(tool) for tool in MCP),
    call("web_fetch", prompt="Read https://shop.test/a"),
    call("glob", pattern="*"),
    call("grep_search", pattern="x"),
]


def generate_policy(rng: Random) -> str:
    """Few subjects and priorities, so that rules of different files tie."""

    def generate_rule() -> str:
        by_prefix = {"toolName": SHELL, "commandPrefix": rng.choice(PREFIXES)}
        subject = by_prefix if rng.random() < 0.6 else {"toolName": rng.choice([*TOOLS, *MCP])}
        decision = rng.choice(["allow", "allow", "ask_user", "deny"])
        return format_rule(subject | {"decision": decision, "priority": rng.choice([100, 100, 500, 950])})

    return "".join(generate_rule() for _ in range(rng.choice([2, 5])))


def generate_settings(rng: Random) -> dict[str, Any]:
    def sample_tools() -> list[str]:
        return rng.sample([*TOOLS, f"{SHELL}({rng.choice(PREFIXES)})"], rng.choice([0, 1, 3]))

    def select_keys(candidates: dict[str, tuple[float, object]]) -> dict[str, object]:
        return {key: value for key, (probability, value) in candidates.items() if rng.random() < probability}

    tool_lists = {"allowed": 0.4, "core": 0.05, "exclude": 0.15, "confirmationRequired": 0.15}
    servers = {name: {"command": "absent"} | select_keys({"trust": (0.5, True)}) for name in ["stock", "mail"]}
    mcp_lists = {key: (0.1, [rng.choice(list(servers))]) for key in ["allowed", "excluded"]}
    approval_mode = rng.choice(["default", "auto_edit", "plan", "yolo"])
    return {
        "tools": select_keys({key: (probability, sample_tools()) for key, probability in tool_lists.items()}),
        "mcp": select_keys({**mcp_lists, "autoAllowInHeadless": (0.2, rng.random() < 0.7)}),
        "mcpServers": select_keys({name: (0.4, server) for name, server in servers.items()}),
        "general": select_keys({"defaultApprovalMode": (0.3, approval_mode), "plan": (0.1, {"enabled": False})}),
        "security": select_keys(
            {"disableAlwaysAllow": (0.15, rng.random() < 0.6), "folderTrust": (0.15, {"enabled": rng.random() < 0.5})}
        ),
    } | select_keys(
        {
            "policyPaths": (0.25, rng.sample(list(POLICY_PATHS), 2)),
            "adminPolicyPaths": (0.1, rng.sample(list(POLICY_PATHS), 1)),
        }
    )


def generate_extension(rng: Random) -> dict[str, object]:
    installed = f"{USER_DIRECTORY}/extensions/guard"
    source = rng.choice([installed, f"{HOME}/guard-source"])
    manifest = {"name": "guard", "version": "1.0.0", "excludeTools": rng.sample(TOOLS[1:], rng.choice([0, 1]))}
    overrides = rng.choice([[], [f"!{HOME}/*"], [f"!{HOME}/*", f"{PROJECT}/"], [f"!{HOME}/other/*"]])
    return {
        f"{source}/gemini-extension.json": manifest,
        f"{source}/policies/a.toml": generate_policy(rng),
        f"{installed}/.gemini-extension-install.json": {
            "source": source,
            "type": "local" if source == installed else "link",
        },
        f"{USER_DIRECTORY}/extensions/extension-enablement.json": {"guard": {"overrides": overrides}},
    }


def scenario(rng: Random) -> Scenario:
    files: dict[str, object] = {name: generate_settings(rng) for name in SETTINGS_FILES if rng.random() < 0.6}
    files |= {name: generate_policy(rng) for name in POLICY_PATHS.values()}
    files |= {f"{SYSTEM_DIRECTORY}/policies/a.toml": generate_policy(rng)} if rng.random() < 0.2 else {}
    files |= generate_extension(rng) if rng.random() < 0.5 else {}
    levels = ["TRUST_FOLDER"] * 3 + ["TRUST_PARENT", "DO_NOT_TRUST"]
    directories = rng.sample([HOME, PROJECT, f"{PROJECT}/src", f"{HOME}/other"], rng.choice([1, 2, 3]))
    files[f"{USER_DIRECTORY}/trustedFolders.json"] = {name: rng.choice(levels) for name in directories}
    files[f"{HOME}/trust.json"] = {PROJECT: rng.choice(levels)}
    environments = [
        {"GEMINI_CLI_TRUST_WORKSPACE": rng.choice(["true", "true", "false", "1"])},
        {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_RESTRICTED_MODE": "true"},
        {"GEMINI_CLI_TRUSTED_FOLDERS_PATH": f"{HOME}/trust.json"},
    ]
    return {
        "agent": "gemini",
        "mode": rng.choice([None, None, "default", "autoEdit", "default/headless"]),
        "env": rng.choice(environments) if rng.random() < 0.3 else {},
        "files": FILES | files,
        "links": {f"{USER_DIRECTORY}/policies/link.toml": "../../team/a.toml"} if rng.random() < 0.3 else {},
        "calls": CALLS,
    }
