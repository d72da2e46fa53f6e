"""OpenCode 2: the layers of `opencode_layers`, in both syntaxes and with entries that it skips."""

from random import Random

from scenarios import Scenario

from . import opencode_layers
from .opencode2 import convert_permission
from .opencode_layers import COMMANDS, Config, generate_calls, generate_layers, generate_permission

COUNT = 14


def generate_rules(rng: Random) -> Config:
    rules = convert_permission(generate_permission(rng))
    invalid = [{"action": "shell", "resource": "*", "effect": "block"}] if rng.random() < 0.15 else []
    return {"permissions": rules + invalid}


def generate_config(rng: Random) -> Config:
    config = opencode_layers.generate_config(rng) if rng.random() < 0.4 else {}
    config |= generate_rules(rng) if rng.random() < 0.7 else {}
    if rng.random() < 0.4:
        rules = generate_rules(rng) if rng.random() < 0.8 else {"permission": generate_permission(rng)}
        config["agents"] = {rng.choice(["build", "plan", "review"]): rules}
    if rng.random() < 0.3:
        policies = [
            {
                "action": rng.choice(["tool.use"] * 5 + ["*"]),
                "resource": f"shell:{line}",
                "effect": rng.choice(["deny", "deny", "allow", "ask"]),
            }
            for line in rng.sample(COMMANDS[:4], 2)
        ]
        config |= rng.choice([{"policies": policies}, {"experimental": {"policies": policies}}])
    return config


def generate_front_matter(rng: Random) -> Config:
    if rng.random() < 0.4:
        return opencode_layers.generate_front_matter(rng)
    return generate_rules(rng) | rng.choice([{}, {"description": "Text."}, {"temperature": 0.1}])


def scenario(rng: Random) -> Scenario:
    layers = generate_layers(rng, generate_config, generate_front_matter)
    return layers | {"version": 2, "calls": generate_calls("shell", "path")}
