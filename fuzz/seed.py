"""Fills corpus/TARGET with inputs cut from the tests' recordings and homes: `seed.py TARGET`."""

import hashlib
import itertools
import json
import random
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
TESTS = HERE.parent / "crates/leastwise/tests"
# The endings of settings files, in the order of `Syntax::numbered`.
SYNTAXES = [
    r"\.claude/settings(\.local)?\.json",
    r"\.rules",
    r"\.codex/config\.toml",
    r"policies/.*\.toml",
    r"\.gemini/settings\.json",
    r"opencode\.jsonc?",
    r"opencode/agents?/.*\.md",
]
LONGEST = 2000
MOST = 1500


def scenarios() -> Iterator[Any]:
    for file in sorted(TESTS.glob("recordings/*.jsonl")):
        yield from map(json.loads, file.read_text().splitlines())


def commands(scenario: Any) -> list[str]:
    inputs = [call[1] for call in scenario["calls"] if isinstance(call, list)]
    return [it[key] for it in inputs for key in ("command", "cmd") if isinstance(it.get(key), str)]


def settings_files() -> Iterator[tuple[int, bytes, list[str]]]:
    """Each file's syntax and content, with the commands that were tried under it."""
    for scenario in scenarios():
        files, layers = (it if isinstance(it := scenario.get(key), dict) else {} for key in ("files", "settings"))
        for path, content in [*files.items(), *((".claude/settings.json", it) for it in layers.values())]:
            text = content if isinstance(content, str) else json.dumps(content)
            for syntax, ending in enumerate(SYNTAXES):
                if re.search(f"{ending}$", path):
                    yield syntax, text.encode(), commands(scenario) or ["git status"]


def records(pattern: str) -> Iterator[bytes]:
    for file in sorted(TESTS.glob(f"homes/{pattern}")):
        if file.suffix == ".jsonl":
            yield from file.read_bytes().splitlines()
        else:
            yield json.dumps(json.loads(file.read_bytes())).encode()


def logs() -> Iterator[bytes]:
    stores = ["claude/**/*.jsonl", "codex*/**/*.jsonl", "gemini*/**/chats/*.json*", "opencode-old/**/storage/*/*/*"]
    for agent, pattern in enumerate(stores):
        lines = [line for line in records(pattern) if len(line) < LONGEST]
        for at in range(len(lines)):
            yield from (bytes([agent]) + b"\n".join(lines[at : at + count]) for count in (1, 2, 3))


def settings() -> Iterator[bytes]:
    for syntax, text, tried in settings_files():
        yield bytes([syntax]) + random.randbytes(2) + text + b"\0" + random.choice(tried).encode()


def compare() -> Iterator[bytes]:
    for syntax, text, tried in settings_files():
        yield bytes([syntax]) + random.randbytes(5) + text + b"\0" + "\0".join(random.choices(tried, k=3)).encode()


def shell() -> Iterator[bytes]:
    return (command.encode() for scenario in scenarios() for command in commands(scenario))


def mask() -> Iterator[bytes]:
    """The strings in the masking code: its tests, and the marks that it looks for."""
    sources = sorted((HERE.parent / "crates/model/src").glob("**/*.rs"))
    strings = [it for file in sources for it in re.findall(rb'"((?:[^"\\\n]|\\.)+)"', file.read_bytes())]
    return (random.randbytes(1) + it + b"\0" + random.choice(strings) for it in strings)


def audit_snapshot() -> Iterator[bytes]:
    """One object with the keys of our format and of downscope's, under each mark that tells them apart."""
    time = "2026-03-01T10:00:00Z"
    counts = dict.fromkeys(["calls", "sessions", "projects", "bad_lines", "unreadable_files", "count", "uses"], 1)
    counts |= dict.fromkeys(["recorded", "inferred", "prompts", "approved", "refused", "line", "total_calls"], 2)
    words = dict.fromkeys(["rule", "raw", "proposed_rule", "what", "file", "source", "id", "title"], "Bash(ls:*)")
    row = counts | words | {"agent": "claude", "action": "allow", "layer": "user", "status": "used", "severity": "high"}
    ours = {
        "totals": counts,
        "summary": counts,
        "prompts": counts,
        "window": {"first": time},
        "taken": time,
        "generated_at": time,
    }
    for filled in (lists := ["rules", "missing", "refused", "suggestions", "findings"]):
        body = ours | {name: [row] if name == filled else [] for name in lists}
        bundle = {"snapshot_version": 1, "members": [{"name": "a", "snapshot": body}]}
        marked = [body | {mark: 1} for mark in ("snapshot_version", "schema_version", "downscope_version")]
        yield from (json.dumps(it).encode() for it in [*marked, bundle])


def authz_snapshot() -> Iterator[bytes]:
    cases = json.loads((TESTS / "authz/permissiondiff-snapshot.json").read_bytes())["cases"]
    for pair in itertools.pairwise(cases):
        yield json.dumps({"schema_version": 1, "cases": pair}).encode()
        asked = [it["case"] for it in pair]
        subjects, resources = ([it[key] for it in asked] for key in ("subject", "resource"))
        entry = {"subject": subjects[0]["id"], "action": "a", "context": {"a": 1}, "resources": [resources[0]["id"]]}
        file = {"schema_version": 2, "amounts": "0..9", "actions": ["a", "b"], "contexts": [{"a": 1}, {"a": 2.5}]}
        file |= {"otherwise": random.choice(["denied", "denied_where_tried", "not_sampled"]), "subjects": subjects}
        file |= {"resources": resources, "decisions": [entry | {"allow": random.choice(["always", "never", "1..3,7"])}]}
        yield json.dumps(file).encode()


def outline() -> Iterator[bytes]:
    return records("**/*.jsonl")


TARGETS: list[Callable[[], Iterator[bytes]]] = [
    audit_snapshot,
    authz_snapshot,
    compare,
    logs,
    mask,
    outline,
    settings,
    shell,
]

if __name__ == "__main__":
    random.seed(1)
    target = next(it for it in TARGETS if it.__name__ == sys.argv[1])
    seeds = sorted({seed for seed in target() if len(seed) <= LONGEST})
    folder = HERE / "corpus" / target.__name__
    folder.mkdir(parents=True, exist_ok=True)
    for seed in random.sample(seeds, min(MOST, len(seeds))):
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
