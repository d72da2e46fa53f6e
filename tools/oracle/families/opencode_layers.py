"""OpenCode 1: every location of a configuration file, agents' Markdown files, references, skills and variables."""

import json
from collections.abc import Callable
from random import Random
from typing import Any

from scenarios import HOME, PROJECT, Call, Scenario, call

from ._others import FILES
from .opencode import ACTIONS, written

COUNT = 14
GLOBAL_DIRECTORY = f"{HOME}/.config/opencode"
# The directories that may hold agents' files besides a configuration file.
CONFIG_DIRECTORIES = [
    GLOBAL_DIRECTORY,
    f"{HOME}/.opencode",
    f"{HOME}/custom",
    f"{PROJECT}/.opencode",
    f"{PROJECT}/src/.opencode",
    "/etc/opencode",
]
CONFIG_FILES = [
    *(f"{directory}/opencode.json" for directory in [*CONFIG_DIRECTORIES, HOME, PROJECT, f"{PROJECT}/src"]),
    *(f"{directory}/opencode.jsonc" for directory in [GLOBAL_DIRECTORY, PROJECT]),
    f"{GLOBAL_DIRECTORY}/config.json",
    f"{HOME}/named.json",
]
COMMANDS = ["git status", "git push origin", "npm test", "make all", "curl x", "ls", "docker ps", "~/bin/run x"]
PATTERNS = {
    "bash": [*(f"{line.split()[0]} *" for line in COMMANDS), "git push *", "*", "{env:HOME}/bin/*"],
    "read": ["*.md", "*.txt", "~/other/*"],
    "edit": ["*.md", "*.txt", "*.ts"],
    "external_directory": ["*", "~/other/*", "{env:HOME}/notes/*", "~/.claude/*"],
    "grep": ["*", "key*"],
}
SKILL = "---\nname: {}\ndescription: A skill.\n---\nText.\n"
OUTSIDE_FILES = {
    f"{HOME}/other/x.txt": "x",
    f"{HOME}/notes/n.md": "x",
    f"{HOME}/.claude/skills/a/SKILL.md": SKILL.format("a"),
    f"{HOME}/.claude/skills/loose.md": "x",
    f"{HOME}/library/b/SKILL.md": SKILL.format("b"),
    f"{HOME}/.local/share/opencode/tool-output/t.txt": "x",
    f"{HOME}/.local/share/opencode/plans/p.md": "x",
}
Config = dict[str, Any]


def generate_permission(rng: Random) -> Config:
    names = ["bash", *rng.sample(list(PATTERNS)[1:], rng.choice([0, 1, 2]))]
    return {name: {pattern: rng.choice(ACTIONS[2:]) for pattern in rng.sample(PATTERNS[name], 2)} for name in names}


def generate_config(rng: Random) -> Config:
    config: Config = {"permission": generate_permission(rng)}
    if rng.random() < 0.4:
        agents = {rng.choice(["build", "plan", "review"]): {"permission": generate_permission(rng)}}
        config[rng.choice(["agent", "agent", "mode"])] = agents
    if rng.random() < 0.25:
        reference = rng.choice(["~/notes", {"path": "~/other"}, "../notes", {"path": "~/"}])
        config[rng.choice(["references", "references", "reference"])] = {rng.choice("ab"): reference}
    if rng.random() < 0.15:
        config["skills"] = {"paths": ["~/library"]}
    return config


def generate_front_matter(rng: Random) -> Config:
    fields: Config = {"permission": generate_permission(rng)}
    fields |= {"tools": {"write": False}} if rng.random() < 0.2 else {}
    return fields | ({"name": rng.choice(["review", "build"])} if rng.random() < 0.2 else {})


def generate_calls(shell: str, path_key: str) -> list[Call]:
    paths = [*OUTSIDE_FILES, f"{PROJECT}/README.md", f"{PROJECT}/src/a.ts"]
    return [
        *(call(shell, command=line, description="Run") for line in [*COMMANDS, f"{HOME}/bin/run"]),
        *(call("read", **{path_key: path}) for path in paths),
        *(call("grep", pattern="key", path=path) for path in [PROJECT, f"{HOME}/notes", f"{HOME}/other/x.txt"]),
        *(call("write", content="x", **{path_key: path}) for path in [*paths[:2], *paths[-3:]]),
    ]


def generate_layers(
    rng: Random, make_config: Callable[[Random], Config], make_front_matter: Callable[[Random], Config]
) -> Scenario:
    """The parts of a scenario that both major versions share."""
    configs = {name: make_config(rng) for name in CONFIG_FILES if rng.random() < 0.4}
    # The session starts with the custom agent `review`, unless the scenario names a mode.
    configs[f"{PROJECT}/opencode.json"] = {"default_agent": "review"} | make_config(rng)
    files = {f"{PROJECT}/.opencode/agents/review.md": "---\nmode: primary\n---\nReview.\n"}
    for directory in rng.sample(CONFIG_DIRECTORIES, 3):
        fields = "".join(f"{key}: {json.dumps(value)}\n" for key, value in make_front_matter(rng).items())
        name = f"{rng.choice(['agent', 'modes'])}/{rng.choice(['build', 'plan', 'review'])}.md"
        files[f"{directory}/{name}"] = f"---\n{fields}---\nText.\n"
    variables = {
        "OPENCODE_CONFIG": f"{HOME}/named.json",
        "OPENCODE_CONFIG_DIR": f"{HOME}/custom",
        "OPENCODE_PERMISSION": json.dumps({"bash": {"make *": rng.choice(ACTIONS[2:])}}),
    }
    if rng.random() < 0.1:
        variables["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
    return {
        "agent": "opencode",
        "mode": rng.choice(["build", "plan", None]),
        "cwd": rng.choice([PROJECT, f"{PROJECT}/src"]),
        "env": {name: value for name, value in variables.items() if value == "1" or rng.random() < 0.25},
        "files": FILES | OUTSIDE_FILES | files | written(configs),
    }


def scenario(rng: Random) -> Scenario:
    return generate_layers(rng, generate_config, generate_front_matter) | {"calls": generate_calls("bash", "filePath")}
