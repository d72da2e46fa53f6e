"""Bash calls as in a terminal. Nobody can be asked there, so the mode is the one that denies instead."""

from random import Random

from scenarios import Scenario

from . import bash

COUNT = 10


def scenario(rng: Random) -> Scenario:
    return bash.scenario(rng) | {"host": "terminal", "mode": "dontAsk"}
