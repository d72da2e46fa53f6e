"""OpenCode 2: `permissions` and `policies`, and files still in the syntax of version 1."""

from random import Random
from typing import Any

from scenarios import Scenario

from ._others import FILES, prefix
from .opencode import PLACES, calls, permission, written

COUNT = 12


def listed(rng: Random) -> list[dict[str, str]]:
    return convert_permission(permission(rng))


def convert_permission(table: dict[str, Any]) -> list[dict[str, str]]:
    """The `permission` table of version 1 as a `permissions` list."""
    return [
        {"action": name.replace("bash", "shell"), "resource": resource, "effect": effect}
        for name, rules in table.items()
        for resource, effect in (rules if isinstance(rules, dict) else {"*": rules}).items()
    ]


def scenario(rng: Random) -> Scenario:
    files: dict[str, Any] = {PLACES[0]: {"permissions": listed(rng)}}
    for place in rng.sample(PLACES[1:], rng.choice([0, 1, 2])):
        files[place] = rng.choice([{"permissions": listed(rng)}, {"permission": permission(rng)}])
    for config in (config for config in files.values() if "permissions" in config):
        config |= (
            {"agents": {rng.choice(["build", "plan"]): {"permissions": listed(rng)}}} if rng.random() < 0.2 else {}
        )
        blocked = [{"resource": f"shell:{prefix(rng)[0]} *", "effect": rng.choice(["deny", "allow"])} for _ in range(3)]
        config |= {"policies": [{"action": "tool.use"} | it for it in blocked]} if rng.random() < 0.3 else {}
    mode = rng.choice(["build", "build", "build", "plan"])
    return {
        "agent": "opencode",
        "version": 2,
        "mode": mode,
        "files": FILES | written(files),
        "calls": calls(rng, "shell", "path"),
    }
