"""Read-only commands with their own options and with other commands', to show where the table has gone stale."""

from pathlib import Path
from random import Random

from scenarios import Scenario, call

COUNT = 4
TABLE = Path(__file__).resolve().parents[3] / "crates/policy/src/claude/bash/read_only.tsv"
ROWS = {command: options.split() for command, options in (row.split("\t") for row in TABLE.read_text().splitlines())}
EVERY_OPTION = sorted({option for options in ROWS.values() for option in options})


def written(rng: Random, option: str) -> str:
    if option[-1] not in "#=":
        return option
    joint = rng.choice([" ", " ", "=" if option.startswith("--") else ""])
    return option[:-1] + joint + rng.choice(["3", "3", "ab"])


def line(rng: Random) -> str:
    command = rng.choice(sorted(ROWS))
    options = [rng.choice(ROWS[command] if ROWS[command] and rng.random() < 0.85 else EVERY_OPTION) for _ in range(2)]
    words = [written(rng, option) for option in options[: rng.randint(0, 2)]] + rng.choice([[], [], ["a"], ["a", "b"]])
    return " ".join([command, *words])


def scenario(rng: Random) -> Scenario:
    return {"calls_per_turn": 250, "calls": [call("Bash", command=line(rng)) for _ in range(250)]}
