"""Which settings files count, by start directory, trust and validity. Each file has rules for hosts of its own."""

import json
from random import Random
from typing import Any

from sandbox import worktree_files
from scenarios import HOME, PROJECT, Scenario, call

COUNT = 30

INNER, OUTER = f"{PROJECT}/.claude/worktrees/inner", f"{HOME}/outer"
DIRECTORIES = [PROJECT, f"{PROJECT}/pkg", INNER, OUTER, HOME, f"{HOME}/plain"]
FILES = [
    *(f"{directory}/.claude/{name}" for directory in DIRECTORIES for name in ("settings.json", "settings.local.json")),
    f"{HOME}/config/settings.json", f"{HOME}/extra.json", "/etc/claude-code/managed-settings.json",
    "/etc/claude-code/managed-settings.d/10-a.json", "/etc/claude-code/managed-settings.d/.hidden.json",
]  # fmt: skip
KEYS: list[dict[str, Any]] = [
    {"model": 1}, {"env": {"A": 1}}, {"cleanupPeriodDays": 0}, {"theme": 1}, {"statusLine": {"command": "true"}},
    {"hooks": {"Stop": [{"command": "true"}]}}, {"hooks": {"PreToolUse": [{"command": "true"}]}}, {"unknown": None},
    {"enabledPlugins": ["a"]}, {"attribution": False}, {"allowManagedPermissionRulesOnly": True}, {"sandbox": True},
]  # fmt: skip
PERMISSIONS: list[dict[str, Any]] = [
    {"ask": "WebSearch"}, {"ask": [1]}, {"additionalDirectories": ["~/other"]}, {"denyInsteadOfPrompting": True},
    {"disableBypassPermissionsMode": "disable"}, {"ask": ["Bash(a"]}, {"ask": ["Write(a)"]}, {"ask": ["mcp__a(b)"]},
    *({"defaultMode": mode} for mode in ("acceptEdits", "dontAsk", "bypassPermissions", "manual", "auto", "yolo")),
]  # fmt: skip


def content(rng: Random, number: int, path: str) -> str:
    permissions = {
        "allow": [f"WebFetch(domain:allow{number}.test)"],
        "deny": [f"WebFetch(domain:deny{number}.test)", f"Read(/anchor{number})"],
    }
    document = {"permissions": permissions | (rng.choice(PERMISSIONS) if rng.random() < 0.25 else {})}
    text = json.dumps(document | (rng.choice(KEYS) if rng.random() < 0.15 else {}))
    # With a managed file that is not JSON the client does not start, and there is nothing to record.
    broken = [] if path.startswith("/etc") else [f"{text[:-1]},}}", f"// note\n{text}"]
    return rng.choice([text] * 20 + [f"\ufeff{text}\r\n", "", *broken])


def scenario(rng: Random) -> Scenario:
    cwd = rng.choice([*DIRECTORIES, PROJECT, f"{INNER}/pkg"])
    present = [(number, path) for number, path in enumerate(FILES) if rng.random() < 0.6]
    files: dict[str, Any] = {path: content(rng, number, path) for number, path in present}
    config = f"{HOME}/config" if rng.random() < 0.2 else None
    trusted = [directory for directory in DIRECTORIES if rng.random() < 0.55]
    files[f"{HOME}/other/a"] = "x"
    files[f"{config or HOME}/.claude.json"] = {"projects": {each: {"hasTrustDialogAccepted": True} for each in trusted}}
    hosts = [f"{action}{number}.test" for number, _ in present for action in ("allow", "deny")]
    anchored = {f"{rng.choice([cwd, path.rsplit('/', 1)[0]])}/anchor{number}" for number, path in present}
    local = ".claude/settings.local.json"
    return {
        "cwd": cwd,
        "mode": None,
        "files": files | worktree_files(INNER) | worktree_files(OUTER),
        "tracked": [local] if f"{PROJECT}/{local}" in files and rng.random() < 0.4 else [],
        "env": {"CLAUDE_CONFIG_DIR": config} if config else {},
        "args": ["--settings", f"{HOME}/extra.json"] if f"{HOME}/extra.json" in files else [],
        "calls": [
            *(call("WebFetch", url=f"https://{host}/", prompt="p") for host in hosts),
            *(call("Read", file_path=path) for path in [*sorted(anchored), f"{HOME}/other/a"]),
            call("Write", file_path=f"{cwd}/new.txt", content="x"),
        ],
    }
