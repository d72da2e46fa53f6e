"""What the families share."""

from collections.abc import Callable
from random import Random
from typing import Any

MODES = ["default"] * 4 + ["acceptEdits"] * 2 + ["plan", "auto", "dontAsk", "bypassPermissions"]


def settings(rng: Random, rule: Callable[[str], str], count: int) -> dict[str, Any]:
    """`count` rules spread over the layers and lists. `rule` is told which list it writes for."""
    layers: dict[str, Any] = {}
    for _ in range(count):
        layer = rng.choice(["project"] * 4 + ["user", "user", "local", "managed"])
        action = rng.choice(["allow", "allow", "deny", "ask"])
        permissions(layers, layer).setdefault(action, []).append(rule(action))
    return layers


def permissions(layers: dict[str, Any], layer: str) -> Any:
    return layers.setdefault(layer, {}).setdefault("permissions", {})
