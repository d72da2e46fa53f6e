"""Bash calls in a sandbox that approves commands by itself."""

from random import Random

from scenarios import Scenario

from . import bash

COUNT = 5


def scenario(rng: Random) -> Scenario:
    generated = bash.scenario(rng)
    generated["settings"].setdefault("user", {})["sandbox"] = {
        "enabled": True,
        "autoAllowBashIfSandboxed": True,
        "allowUnsandboxedCommands": rng.random() < 0.7,
        # The client's sandbox has to start inside the oracle's.
        "enableWeakerNestedSandbox": True,
    }
    return generated
