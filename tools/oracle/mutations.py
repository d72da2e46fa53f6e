"""Mutate real settings, have `leastwise diff` judge each change, and ask the client about its example calls."""

import argparse
import copy
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import sandbox
from scenarios import HOME, PROJECT, Call, Scenario

Json = dict[str, Any]
# Changes the permissions in place, given rules of other files. A false result means that it does not apply.
Mutation = Callable[[random.Random, Json, list[str]], object]

HERE = Path(__file__).resolve().parent
LISTS = ("allow", "ask", "deny")
WILDCARD = re.compile(r"Bash\(([^*]*[^* ])(:\*| \*)\)")
POWERSHELL = {"CLAUDE_CODE_USE_POWERSHELL_TOOL": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
SERVER = """import json, sys
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}, "resources": {}},
                   "serverInfo": {"name": "s", "version": "1"}},
    "resources/list": {"resources": []},
    "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in sys.argv[1:]]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"], {"content": []})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def take(rng: random.Random, rules: list[str], wanted: Callable[[str], object] = bool) -> str | None:
    fitting = [at for at, rule in enumerate(rules) if wanted(rule)]
    return rules.pop(rng.choice(fitting)) if fitting else None


def move(source: str | None, target: str | None) -> Mutation:
    """From a list, or from another file; to a list, or away."""

    def mutate(rng: random.Random, permissions: Json, others: list[str]) -> object:
        rule = take(rng, permissions[source]) if source else rng.choice(others)
        if rule and target:
            permissions[target].append(rule)
        return rule

    return mutate


def rewrite(change: Callable[[str, str], list[str]], lists: tuple[str, ...] = ("allow",)) -> Mutation:
    """Replaces a rule that ends in a wildcard, given its command and its ending."""

    def mutate(rng: random.Random, permissions: Json, _: list[str]) -> object:
        rules = permissions[rng.choice(lists)]
        found = WILDCARD.fullmatch(take(rng, rules, WILDCARD.fullmatch) or "")
        made = change(found[1], found[2]) if found else []
        rules.extend(f"Bash({pattern})" for pattern in made)
        return made

    return mutate


def assign(key: str, *values: object) -> Mutation:
    def mutate(rng: random.Random, permissions: Json, _: list[str]) -> object:
        value = rng.choice(values)
        permissions[key] = permissions.get(key, []) + value if isinstance(value, list) else value
        return True

    return mutate


def shuffle(rng: random.Random, permissions: Json, _: list[str]) -> object:
    for name in LISTS:
        permissions[name] += permissions[name][:1]
        rng.shuffle(permissions[name])
    return True


def narrow_bash(rng: random.Random, permissions: Json, _: list[str]) -> object:
    rule = take(rng, permissions["allow"], {"Bash", "Bash(*)"}.__contains__)
    permissions["allow"].append("Bash(git *)")
    return rule


def drop_directory(rng: random.Random, permissions: Json, _: list[str]) -> object:
    return take(rng, permissions.get("additionalDirectories", []))


ANY: list[Mutation] = [
    *(move(None, target) for target in ("allow", "allow", "allow", "ask", "deny")),
    *(move(source, None) for source in ("allow", "allow", "ask", "deny", "deny")),
    move("deny", "ask"), move("deny", "allow"), move("ask", "allow"), move("allow", "ask"), move("allow", "deny"),
    rewrite(lambda command, end: [command.rpartition(" ")[0] + end] if " " in command else [], LISTS),
    rewrite(lambda command, _: [f"{command}*"], LISTS),
    rewrite(lambda command, _: [command], LISTS),
    assign("defaultMode", "acceptEdits", "plan", "dontAsk", "default"),
    assign("additionalDirectories", ["../lib"], ["/etc"], [".."], ["~/notes"]),
]  # fmt: skip

NO_WIDER: list[Mutation] = [
    shuffle, move("allow", None), move("allow", None), move(None, "deny"), move(None, "ask"),
    move("allow", "ask"), move("allow", "deny"), move("ask", "deny"),
    rewrite(lambda command, end: [command + (" *" if end == ":*" else ":*")], LISTS),
    rewrite(lambda command, end: [f"{command} sub{end}", command]),
    rewrite(lambda command, end: [command + end, f"{command} --help"]),
    rewrite(lambda command, _: [f"{command.split()[0]} *"], ("ask", "deny")),
    narrow_bash, drop_directory, assign("defaultMode", "plan"),
]  # fmt: skip


def read(folder: Path) -> Iterator[Json]:
    """The permissions alone, so that no hook or server of a stranger is ever set up."""
    for file in sorted(folder.glob("*.json")):
        try:
            permissions = json.loads(file.read_text("utf-8-sig")).get("permissions", {})
        except ValueError:
            continue
        if any(permissions.get(name) for name in LISTS):
            yield {name: [] for name in LISTS} | permissions


def pairs(files: list[Json], mutations: list[Mutation], others: list[str], seed: int) -> Iterator[tuple[Json, Json]]:
    rng = random.Random(seed)
    while True:
        old = rng.choice(files)
        if rng.choice(mutations)(rng, new := copy.deepcopy(old), others) and new != old:
            yield old, new


def diff(leastwise: Path, old: Json, new: Json) -> Json:
    files = {f"{HOME}/old.json": {"permissions": old}, f"{HOME}/new.json": {"permissions": new}}
    command = ["/opt/program", "diff", "--json", *files]
    report: Json = json.loads(sandbox.run({"files": files}, {"program": leastwise}, command, ""))
    return report


def surroundings(call: Call) -> Scenario:
    """What must exist for the client to get as far as deciding `call`."""
    # The tools for MCP resources are offered only beside a server that has some.
    if call["tool"].startswith("mcp__") or "McpResource" in call["tool"]:
        _, server, tool = (call["tool"] if "__" in call["tool"] else "mcp__any__tool").split("__", 2)
        servers = {"mcpServers": {server: {"command": "python3", "args": ["-S", f"{HOME}/server.py", tool]}}}
        files = {f"{HOME}/server.py": SERVER, f"{HOME}/servers.json": servers}
        return {"files": files, "args": ["--mcp-config", f"{HOME}/servers.json"], "execute": True}
    if call["tool"] == "Skill":
        skill = "---\ndescription: An example\nallowed-tools: Bash(true)\n---\nSay hello.\n"
        return {"files": {f"{PROJECT}/.claude/skills/{call['input']['skill']}/SKILL.md": skill}}
    if call["tool"] in ("Grep", "Glob"):
        return {"args": ["--tools", "Grep,Glob"]}
    return {"env": POWERSHELL} if call["tool"] == "PowerShell" else {}


def recorded(mounts: dict[str, Path], permissions: Json, mode: str, examples: list[Json]) -> list[str]:
    calls = [{"tool": it["call"]["tool"], "input": it["call"]["input"]} for it in examples]
    scenario: Scenario = {"settings": {"project": {"permissions": permissions}}, "mode": mode, "calls": calls}
    scenario |= surroundings(calls[0]) | {"host": examples[0]["host"] or "app"}
    # The client ignores an additional directory that does not exist.
    scenario["files"] = scenario.get("files", {}) | {f"{HOME}/{name}/README": "" for name in ("lib", "notes")}
    answer = sandbox.run(scenario, mounts, ["python3", "-B", "/opt/oracle/drive_claude.py"], json.dumps(scenario))
    return [call["decision"] for call in json.loads(answer)["calls"]]


def unmasked(value: object, rules: str) -> object:
    """Puts back what the report hid of a rule, such as a user's name, by finding the text around it."""

    def original(mask: re.Match[str]) -> str:
        before = mask.string[: mask.start()].rpartition(">")[2][-6:]
        after = mask.string[mask.end() :][:1]
        found = re.search(f"{re.escape(before)}(.+?){re.escape(after) if after else r'[ :)]'}", rules)
        return found[1] if found else mask[0]

    return re.sub(r"<(user|email|secret)>", original, value) if isinstance(value, str) else value


def confirm(mounts: dict[str, Path], old: Json, new: Json, examples: list[Json], tally: Counter[str]) -> None:
    groups = defaultdict(list)
    changed = {rule for name in LISTS for rule in set(old[name]) ^ set(new[name])}
    rules = re.sub(r"\\([\\()])", r"\1", "\n".join(sorted(changed)))
    for number, it in enumerate(examples):
        it["call"]["input"] = {key: unmasked(value, rules) for key, value in it["call"]["input"].items()}
        # Only plain commands share a session: the rest need surroundings of their own, or leave files behind.
        groups[it["mode_before"], it["mode"], it["host"], it["call"]["tool"] == "Bash" or -number - 1].append(it)
    for (was, mode, *_), group in groups.items():
        answers = zip(recorded(mounts, old, was, group), recorded(mounts, new, mode, group), strict=True)
        for it, answer in zip(group, answers, strict=True):
            is_right = answer == (it["before"], it["after"])
            tally["confirmed" if is_right else "refuted"] += 1
            if not is_right:
                print(f"refuted: {answer} for {json.dumps(it)} on changing {sorted(changed)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("leastwise", type=Path)
    parser.add_argument("settings", type=Path, help="a folder of settings files")
    parser.add_argument("--claude", type=Path, help="the client; without it, examples are not confirmed")
    parser.add_argument("--pwsh", type=Path, help="the directory of a PowerShell installation")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    mounts = {"program": args.claude, "oracle": HERE} | ({"pwsh": args.pwsh} if args.pwsh else {})
    files = list(read(args.settings))
    others = sorted({rule for file in files for name in LISTS for rule in file[name]})
    for name, mutations in [("no wider", NO_WIDER), ("any", ANY)]:
        tally: Counter[str] = Counter()
        for _, (old, new) in zip(range(args.count), pairs(files, mutations, others, args.seed), strict=False):
            report = diff(args.leastwise, old, new)
            tally[report["change"]] += 1
            is_surprise = mutations is NO_WIDER and report["change"] == "wider"
            if is_surprise or report["change"] == "unknown":
                print(f"{name}, {report['change']}: {json.dumps(report['loosened'] + report['unknown'])}", flush=True)
            if args.claude and (mutations is ANY or is_surprise):
                confirm(mounts, old, new, report["loosened"] + report["tightened"] + report["side_effects"], tally)
        print(f"{name}: {dict(sorted(tally.items()))}", flush=True)


main()
