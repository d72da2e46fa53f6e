"""OpenCode 1: `permission` in several files, which are merged."""

import json
from random import Random
from typing import Any

from conversation import PORT
from scenarios import HOME, PROJECT, Call, Scenario, call

from ._others import FILES, PATHS, commands, prefix

COUNT = 12
ACTIONS = ["allow", "allow", "allow", "ask", "deny"]
PLACES = [f"{HOME}/.config/opencode/opencode.json", f"{PROJECT}/opencode.json", f"{PROJECT}/.opencode/opencode.json"]
PATTERNS = {
    "read": ["*", "*.env", "src/*", "../*", "~/other/*", "docs/?.md"],
    "edit": ["*", "*.md", "src/*", "package.json", "../*", f"{PROJECT}/src/*"],
    "external_directory": ["*", "/tmp/*", "~/other/*", "$HOME/*", "/etc/*"],
    "webfetch": [],
}


def permission(rng: Random) -> dict[str, Any]:
    def pattern() -> str:
        words = prefix(rng)
        return rng.choice([" ".join(words) + " *"] * 5 + [" ".join(words), " ".join(words) + "*", f"* {words[-1]}*"])

    shell = {"*": rng.choice(["ask", "ask", "allow", "deny"])} if rng.random() < 0.5 else {}
    shell |= {pattern(): rng.choice(ACTIONS) for _ in range(rng.choice([3, 15, 50]))}
    rules: dict[str, Any] = {"*": "ask"} if rng.random() < 0.15 else {}
    rules["bash"] = shell if rng.random() < 0.93 else rng.choice(ACTIONS)
    for name, patterns in PATTERNS.items():
        if rng.random() < 0.35:
            chosen = rng.sample(patterns, min(len(patterns), rng.choice([0, 1, 3])))
            rules[name] = {each: rng.choice(ACTIONS) for each in chosen} if chosen else rng.choice(ACTIONS)
    return rules


def calls(rng: Random, shell: str, path_key: str) -> list[Call]:
    places: list[dict[str, str]] = [{}] * 12 + [{"workdir": f"{PROJECT}/src"}, {"workdir": f"{HOME}/other"}]
    made = [call(shell, command=line, description="Run", **rng.choice(places)) for line in commands(rng, 85)]
    made += [call("read", **{path_key: path}) for path in rng.sample(PATHS, 7)]
    made += [call("write", content="x", **{path_key: path}) for path in rng.sample(PATHS, 7)]
    return [*made, call("webfetch", url=f"http://127.0.0.1:{PORT}/a", format="text")]


def written(files: dict[str, Any]) -> dict[str, str]:
    """As text, which keeps the order of keys."""
    return {name: json.dumps(config) for name, config in files.items()}


def scenario(rng: Random) -> Scenario:
    files: dict[str, Any] = {place: {"permission": permission(rng)} for place in PLACES if rng.random() < 0.7}
    for config in files.values():
        config |= (
            {"agent": {rng.choice(["build", "plan"]): {"permission": permission(rng)}}} if rng.random() < 0.2 else {}
        )
        config |= {"tools": {rng.choice(["write", "webfetch"]): False}} if rng.random() < 0.1 else {}
    mode = rng.choice(["build", "build", "build", "plan"])
    return {"agent": "opencode", "mode": mode, "files": FILES | written(files), "calls": calls(rng, "bash", "filePath")}
