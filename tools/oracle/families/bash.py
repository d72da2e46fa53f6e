"""Bash rules, cut from the commands that they then meet."""

from random import Random

from scenarios import HOME, PROJECT, Scenario, call

from ._commands import expand, words
from ._common import permissions, settings

COUNT = 25
FILES = words("README.md package.json src/a.ts src/deep/b.ts docs/a.md .env src/.env secrets/key.pem")
MODES = ["default"] * 6 + ["acceptEdits"] * 2 + ["dontAsk", "bypassPermissions", "plan"]
PATHS = words("./.env secrets/** /docs/** *.log src/** ** ~/.ssh/** //tmp/** //etc/** ~/other/**")


def command_rule(rng: Random, commands: list[str]) -> str:
    command = rng.choice(commands) if rng.random() < 0.15 else expand(rng, rng.choice(["<base>"] * 4 + ["<filter>"]))
    escaped = command.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    pieces = escaped.split() or ["true"]
    head = " ".join(pieces[: rng.choice([1, 1, 2, 2, 3])])
    shapes = [f"{head} *"] * 3 + [f"{head}:*"] * 3 + [f"{head}*", escaped, escaped, f"{pieces[0]} * {pieces[-1]}"]
    return f"Bash({rng.choice(shapes if rng.random() < 0.98 else [f'* {pieces[-1]}', f'*{pieces[-1]}*'])})"


def scenario(rng: Random) -> Scenario:
    commands = [expand(rng, "<line>") for _ in range(100)]

    def rule(_action: str) -> str:
        if rng.random() < 0.3:
            return f"{rng.choice(['Read', 'Edit'])}({rng.choice(PATHS)})"
        return command_rule(rng, commands)

    layers = settings(rng, rule, rng.choice([0, 4, 10, 20]))
    grants = [command_rule(rng, commands) for _ in range(rng.choice([0, 20, 80, 200]))]
    project = permissions(layers, "project")
    project.setdefault("allow", []).extend(grants + rng.choice([[]] * 7 + [["Bash"], ["Bash(**)"], ["Bash(**)"]]))
    if rng.random() < 0.15:
        project["additionalDirectories"] = [rng.choice(["../other", "/tmp"])]
    return {
        "mode": rng.choice(MODES),
        "settings": layers,
        "files": {f"{PROJECT}/{name}": "x" for name in FILES} | {f"{HOME}/other/x.txt": "x"},
        "calls_per_turn": 200,
        # Until it has run one command, the client does not know the shell's variables, and distrusts assignments.
        "calls": [call("Bash", command=command) for command in ["true", *commands]],
    }
