"""Codex: rule files, approval policies and sandboxes."""

import json
from random import Random

from scenarios import HOME, PROJECT, Scenario, call

from ._others import FILES, PATHS, commands, prefix

COUNT = 24
GRANULAR = "{{granular = {{sandbox_approval = {}, rules = {}, mcp_elicitations = true}}}}"
FAULTS = ['prefix_rule(pattern=["x"], decision="deny")', 'prefix_rule(pattern=["x"], match=["y"])', "prefix_rule(["]


def rule(rng: Random) -> str:
    words = prefix(rng) if rng.random() < 0.98 else rng.choice([["/bin/bash", "-lc"], ["bash"]])
    pattern = json.dumps(
        [[word, prefix(rng)[-1]] if rng.random() < 0.1 else word for word in words], ensure_ascii=False
    )
    decision = rng.choice(["allow"] * 6 + ["prompt", "forbidden"])
    shapes = [f'prefix_rule(pattern={pattern}, decision="{decision}")'] * 4
    shapes += [f"prefix_rule({pattern}, '{decision}')  # why", f"P = {pattern}\nprefix_rule(\n    pattern = P,\n)"]
    shapes += [f'for word in ["status", "test"]:\n    prefix_rule({pattern} + [f"{{word}}"], decision="{decision}")']
    return rng.choice(shapes)


def config(rng: Random) -> str:
    granular = GRANULAR.format(*rng.choices(["true", "false"], k=2))
    approval = rng.choice([None, None, None, '"on-request"', '"never"', granular])
    sandbox = rng.choice([None, None, "read-only", "workspace-write", "workspace-write", "danger-full-access"])
    lines = [f"approval_policy = {approval}"] if approval else []
    lines += [f'sandbox_mode = "{sandbox}"'] if sandbox else []
    if rng.random() < 0.3:
        lines += ["[sandbox_workspace_write]", f'writable_roots = ["{HOME}/other"]', "exclude_slash_tmp = true"]
    return "\n".join(lines) + "\n"


def scenario(rng: Random) -> Scenario:
    trust = rng.choice(["trusted"] * 3 + ["untrusted", "untrusted", None])
    user = config(rng) + (f'[projects."{PROJECT}"]\ntrust_level = "{trust}"\n' if trust else "")
    files = {f"{HOME}/.codex/config.toml": user}
    # Without this mark, Codex first deletes the broadest allow rules from default.rules.
    files[f"{HOME}/.codex/.sandbox_migration"] = "v1\n"
    if rng.random() < 0.3:
        files[f"{PROJECT}/.codex/config.toml"] = config(rng)
    for folder in (HOME, PROJECT):
        rules = [rule(rng) for _ in range(rng.choice([5, 20, 60]))]
        rules += [rng.choice(FAULTS)] if rng.random() < 0.05 else []
        files[f"{folder}/.codex/rules/default.rules"] = "\n".join(rules) + "\n"
    leaving = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    calls = [call("exec_command", cmd=line, **rng.choice([{}, {}, leaving])) for line in commands(rng, 54)]
    for path in rng.sample([*PATHS, ".codex/x.md"], 6):
        calls.append(call("apply_patch", input=f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"))
    return {"agent": "codex", "mode": None, "files": FILES | files, "calls": calls}
