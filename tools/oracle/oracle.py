"""Record what the real agents decide, and compare leastwise with it."""

import argparse
import importlib
import json
import random
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import sandbox
import scenarios
import schema_keys
from scenarios import Scenario

HERE = Path(__file__).resolve().parent
RECORDINGS = HERE.parents[1] / "crates/leastwise/tests/recordings"
FAMILIES = sorted(module.stem for module in (HERE / "families").glob("[a-z]*.py"))
DRIVERS = {
    "claude": ["python3", "-B", "/opt/oracle/drive_claude.py"],
    "codex": ["python3", "-B", "/opt/oracle/drive_codex.py"],
    "gemini": ["env", "PATH=/usr/local/bin:/usr/bin", "node", "/opt/oracle/drive_gemini.mjs"],
    "opencode": ["python3", "-B", "/opt/oracle/drive_opencode.py"],
}
# The npm package that names the release, by agent and major version. Claude Code reports its release itself.
PACKAGES = {
    ("codex", 1): "@openai/codex",
    ("gemini", 1): "@google/gemini-cli",
    ("opencode", 1): "opencode-ai",
    ("opencode", 2): "@opencode/cli",
}


def generate(family: str, seed: int, count: int | None) -> Iterator[Scenario]:
    module = importlib.import_module(f"families.{family}")
    for number in range(count or module.COUNT):
        name = f"{family}-{seed}-{number}"
        yield {"name": name} | module.scenario(random.Random(name))


def read_release(node_modules: Path, scenario: Scenario) -> str:
    package = PACKAGES[scenario["agent"], scenario.get("version", 1)]
    return str(json.loads((node_modules / package / "package.json").read_text())["version"])


def ask(questions: Iterable[Scenario], program: Path, pwsh: Path | None) -> Iterator[Scenario]:
    mounts = {"program": program, "oracle": HERE} | ({"pwsh": pwsh} if pwsh else {})
    for scenario in questions:
        if not pwsh and any(call["tool"] == "PowerShell" for call in scenario["calls"]):
            sys.exit(f"{scenario['name']} needs --pwsh")
        answer = sandbox.run(scenario, mounts, DRIVERS[scenario.get("agent", "claude")], json.dumps(scenario))
        release = {"release": read_release(program, scenario)} if "agent" in scenario else {}
        yield scenario | json.loads(answer) | release


def keep(name: str, recorded: Iterable[Scenario]) -> None:
    draft = RECORDINGS / f"{name}.new"
    draft.write_text(scenarios.compact(list(recorded)))
    draft.replace(draft.with_suffix(".jsonl"))


def record(names: list[str], program: Path, pwsh: Path | None) -> None:
    every = sorted({*FAMILIES, *(file.stem for file in RECORDINGS.glob("*.jsonl"))})
    for name in names or [name for name in every if not name.startswith((*DRIVERS, "release-"))]:
        print(f"recording {name}", file=sys.stderr)
        questions = generate(name, 0, None) if name in FAMILIES else scenarios.load(RECORDINGS / f"{name}.jsonl")
        keep(name, ask(questions, program, pwsh))


def answers(leastwise: Path, scenario: Scenario) -> tuple[list[str], bool]:
    """The decision of leastwise on each call, and whether it predicts that the agent starts."""
    command = ["/opt/program", "why", "--stdin", "--json", "--host", scenario.get("host", "app")]
    command += ["--agent", scenario.get("agent", "claude")]
    if release := scenario.get("release"):
        command += ["--agent-version", release]
    if mode := scenario.get("mode", "default"):
        command += ["--mode", mode]
    if "--settings" in (flags := scenario.get("args", [])):
        command += ["--settings", flags[flags.index("--settings") + 1]]
    questions = "".join(json.dumps(call) + "\n" for call in scenario["calls"])
    lines = sandbox.run(scenario, {"program": leastwise}, command, questions).split("\n")[:-1]
    decisions = [json.loads(line)["decision"] for line in lines] + ["nothing"] * (len(scenario["calls"]) - len(lines))
    return decisions, not any("refuses to start" in line for line in lines)


def score(leastwise: Path, files: list[Path]) -> bool:
    asked: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    for scenario in (scenario for file in files for scenario in scenarios.load(file)):
        decisions, starts = answers(leastwise, scenario)
        if "starts" in scenario:
            asked["startup"] += 1
            if starts != scenario["starts"]:
                wrong["startup"] += 1
                print(f"{scenario['name']}: starts is {not starts} ({scenario['calls'][0].get('why')}), said {starts}")
        for call, answer in zip(scenario["calls"], decisions, strict=True):
            if call["decision"] == "none":
                continue
            tool = "MCP" if call["tool"].startswith("mcp__") else call["tool"]
            asked[tool] += 1
            if answer != call["decision"]:
                wrong[tool] += 1
                subject = f"{call['tool']} {json.dumps(call['input'])[:200]}"
                print(f"{scenario['name']}: {subject}: is {call['decision']} ({call.get('why')}), said {answer}")
    for tool, count in sorted(asked.items()):
        print(f"{tool:<20} {count - wrong[tool]:>6} of {count}")
    print(f"{1 - wrong.total() / asked.total():.2%} of {asked.total()} decisions agree")
    return not wrong


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    generating = commands.add_parser("generate", help="write a family's scenarios to stdout")
    generating.add_argument("family", choices=FAMILIES)
    generating.add_argument("--seed", type=int, default=0)
    generating.add_argument("--count", type=int)
    asking = commands.add_parser("ask", help="add the client's decisions to the scenarios on stdin")
    recording = commands.add_parser("record", help="record the tests' scenarios anew")
    for command in (asking, recording):
        command.add_argument("program", type=Path, help="the Claude Code executable, or another agent's node_modules")
        command.add_argument("--pwsh", type=Path, help="the directory of a PowerShell installation")
    recording.add_argument("names", nargs="*", help="recordings or families; all of Claude Code by default")
    commands.add_parser("keep", help="save the decisions on stdin for the tests").add_argument("name")
    scoring = commands.add_parser("score", help="compare `leastwise why` with recorded decisions")
    scoring.add_argument("leastwise", type=Path)
    scoring.add_argument("files", type=Path, nargs="+")
    listing = commands.add_parser("keys", help="list the keys of a vendor's JSON schema that the inventory lacks")
    listing.add_argument("agent", choices=DRIVERS)
    listing.add_argument("schema", type=Path)
    listing.add_argument("--pointer", default="#", help="the JSON pointer of the settings schema within the file")
    return parser.parse_args()


def write(lines: Iterable[Scenario]) -> None:
    for scenario in lines:
        print(json.dumps(scenario), flush=True)


def main() -> None:
    args = arguments()
    match args.command:
        case "generate":
            write(generate(args.family, args.seed, args.count))
        case "ask":
            write(ask(scenarios.parse(sys.stdin), args.program, args.pwsh))
        case "record":
            record(args.names, args.program, args.pwsh)
        case "keep":
            keep(args.name, scenarios.parse(sys.stdin))
        case "keys":
            sys.exit(not schema_keys.print_unlisted_keys(args.agent, args.schema, args.pointer))
        case "score":
            sys.exit(not score(args.leastwise, args.files))


main()
