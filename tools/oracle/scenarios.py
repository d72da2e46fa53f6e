"""A scenario is a home directory, a way to start the client in it, and tool calls."""

import json
import lzma
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Scenario = dict[str, Any]
Call = dict[str, Any]

HOME = "/home/dev"
PROJECT = f"{HOME}/shop"
MARKS = {"allow": "+", "ask": "?", "deny": "X", "none": "."}
# In a recording, these keys say "as above" with this mark.
REPEATED, DITTO = ("files", "links", "calls"), "^"


def call(tool: str, **fields: object) -> Call:
    return {"tool": tool, "input": fields}


def parse(lines: Iterable[str]) -> Iterator[Scenario]:
    """Scenarios in full, from lines in full or in the compact form of a recording."""
    decisions = {mark: decision for decision, mark in MARKS.items()}
    above: Scenario = {}
    for line in filter(str.strip, lines):
        scenario = json.loads(line)
        above = scenario | {key: above[key] for key in REPEATED if scenario.get(key) == DITTO}
        scenario = dict(above)
        if "claude_code" in scenario:  # The key that recordings of Claude Code alone use for `release`.
            scenario["release"] = scenario.pop("claude_code")
        if "decisions" in scenario:
            scenario["calls"] = [
                {"tool": tool, "input": fields, "decision": decisions[mark]}
                for (tool, fields), mark in zip(scenario["calls"], scenario.pop("decisions"), strict=True)
            ]
        yield scenario


def load(path: Path) -> list[Scenario]:
    content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    return list(parse(content.decode().split("\n")))


def compact(scenarios: Iterable[Scenario]) -> str:
    """The form that the tests replay. It leaves out the client's own wording."""
    lines = []
    above: Scenario = {}
    for scenario in scenarios:
        calls = scenario["calls"]
        full = scenario | {
            "decisions": "".join(MARKS[each["decision"]] for each in calls),
            "calls": [[each["tool"], each["input"]] for each in calls],
        }
        short = full | {key: DITTO for key in REPEATED if key in full and full[key] == above.get(key)}
        lines.append(json.dumps(short, separators=(",", ":")) + "\n")
        above = full
    return "".join(lines)
