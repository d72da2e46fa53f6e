"""Bash calls damaged at random, to find where the client's parser and ours part."""

from random import Random

from scenarios import Scenario

from . import bash

COUNT = 10
PIECES = [*"'\"\\$`{}()[]<>|&;#*?~!=-/., \n\t", "--", "..", "é", '""', "''", " -x", " --all", " 2>&1", "$X", " a=b"]


def damaged(rng: Random, command: str) -> str:
    words = command.split(" ")
    at = rng.randrange(len(words))
    cut = rng.randint(0, len(words[at]))
    words[at] = rng.choice(
        [
            words[at][:cut] + rng.choice(PIECES) + words[at][cut:],
            words[at] + rng.choice(PIECES),
            f"'{words[at]}'",
            f'"{words[at]}"',
            f" {words[at]}",
            f"{words[at]} {rng.choice(words)}",
            "",
        ]
    )
    return " ".join(words).strip() or "true"


def scenario(rng: Random) -> Scenario:
    whole = bash.scenario(rng)
    for each in whole["calls"][1:]:
        each["input"]["command"] = damaged(rng, each["input"]["command"])
    return whole
