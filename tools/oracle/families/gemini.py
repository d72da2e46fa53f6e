"""Gemini CLI: policy files and the settings that become rules."""

import json
import re
from collections.abc import Mapping
from random import Random
from typing import Any

from scenarios import HOME, PROJECT, Scenario, call

from ._others import FILES, PATHS, commands, prefix

COUNT = 30
SHELL = "run_shell_command"
MODES = ["default"] * 4 + ["autoEdit", "autoEdit", "yolo", "plan"]
MCP = ["mcp_stock_lookup", "mcp_stock_reorder", "mcp_mail_send"]
TOOLS = [SHELL, SHELL, "write_file", "replace", "read_file", "web_fetch", "search_file_content", "generalist", *MCP]


def rule(rng: Random) -> str:
    def words() -> str:
        return " ".join(prefix(rng))

    subjects: list[dict[str, Any]] = [{"toolName": SHELL, "commandPrefix": words()} for _ in range(10)]
    subjects += [{"toolName": SHELL, "commandPrefix": [words() for _ in range(5)]} for _ in range(8)]
    subjects += [
        {
            "toolName": SHELL,
            "commandRegex": re.escape(prefix(rng)[0]) + rng.choice(["", " .*-", " (status|test)", "$"]),
        },
        {"toolName": SHELL, "argsPattern": rng.choice([r"\.env", "--force", '"command":"git', "(a+)+", "(?=x)"])},
        {"toolName": rng.sample(TOOLS[2:6], 2), "argsPattern": rng.choice([r'\.env"', '"file_path":"src/', r"\.md"])},
        {"toolName": rng.choice([*TOOLS, "*", "mcp_*", "mcp_stock_*"])},
        {"toolName": rng.choice(["lookup", "*"]), "mcpName": rng.choice(["stock", "*"])},
    ]
    fields = rng.choice(subjects)
    fields |= {
        "decision": rng.choice(["allow"] * 6 + ["ask_user", "deny"]),
        "priority": rng.choice([50, 100, 500, 950]),
    }
    extras = {"allowRedirection": True, "allowCommandSubstitution": True, "interactive": rng.random() < 0.5}
    for key, value in (extras | {"modes": rng.sample(MODES[3:], 2)}).items():
        fields |= {key: value} if rng.random() < 0.12 else {}
    fields |= {"priority": 1000} if rng.random() < 0.002 else {}
    return format_rule(fields)


def format_rule(fields: Mapping[str, object]) -> str:
    return "[[rule]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())


def settings(rng: Random) -> dict[str, Any]:
    def tools() -> list[str]:
        return [rng.choice([rng.choice(TOOLS), f"{SHELL}({' '.join(prefix(rng))})"]) for _ in range(rng.choice([2, 6]))]

    odds = {"allowed": 0.2, "core": 0.07, "exclude": 0.1, "confirmationRequired": 0.1}
    return {
        "tools": {key: tools() for key, chance in odds.items() if rng.random() < chance},
        "mcp": {key: ["stock"] for key in ("allowed", "excluded") if rng.random() < 0.1},
        "mcpServers": {"mail": {"command": "mail-server", "trust": rng.random() < 0.3}},
        "security": {"disableAlwaysAllow": rng.random() < 0.1},
    }


def scenario(rng: Random) -> Scenario:
    files: dict[str, object] = {f"{HOME}/.gemini/settings.json": settings(rng)}
    files[f"{HOME}/.gemini/trustedFolders.json"] = {PROJECT: rng.choice(["TRUST_FOLDER"] * 6 + ["DO_NOT_TRUST"])}
    for name in "ab":
        files[f"{HOME}/.gemini/policies/{name}.toml"] = "".join(rule(rng) for _ in range(rng.choice([0, 5, 15, 30])))
    places: list[dict[str, str]] = [{}] * 10 + [{"dir_path": "src"}, {"dir_path": "../other"}]
    calls = [call(SHELL, command=line, **rng.choice(places)) for line in commands(rng, 50)]
    calls += [call(rng.choice(TOOLS[2:5]), file_path=path) for path in rng.sample([*PATHS, "plan.md"], 6)]
    calls += [
        call(rng.choice(MCP)),
        call("web_fetch", prompt="Read https://shop.test/a"),
        call("grep_search", pattern="x"),
    ]
    calls += [call("invoke_agent", agent_name=rng.choice(["generalist", "cli_help"])), call("activate_skill", name="a")]
    mode = rng.choice(MODES) + rng.choice([""] * 5 + ["/headless"])
    return {"agent": "gemini", "mode": mode, "files": FILES | files, "calls": calls}
