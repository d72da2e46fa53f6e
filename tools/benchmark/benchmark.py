"""Time each command in each format, beside its peer, and print the tables of docs/benchmarks.md."""

import argparse
import json
import multiprocessing
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import homes
import recorded
from timing import Cost, Stage, find_programs, measure

PEERS = ["ccusage", "datapce-scan", "downscope", "permissiondiff"]
FORMATS = ["json", "table", "tsv", "markdown", "sarif", "html"]
REPORT = [name for name in FORMATS if name != "sarif"]
SCAN = "datapce-scan {} --include-subagents --json"
SETTINGS = "{home}/.claude/settings.json"
BILLING = Path(__file__).resolve().parents[2] / "crates/leastwise/tests/authz/billing"


@dataclass(frozen=True)
class Command:
    name: str
    arguments: str = ""
    # What does the same job.
    peer: str | None = None
    formats: tuple[str, ...] = tuple(REPORT)

    def line(self, format_name: str = "json") -> str:
        return f"leastwise {self.name.split(',')[0]} {self.arguments} --format {format_name}"


AUDIT = Command("audit", peer="ccusage claude daily --offline --json", formats=tuple(FORMATS))
OF_HISTORY = [
    AUDIT,
    Command("summary", peer=SCAN.format("summary")),
    Command("replay", "--rules all", SCAN.format("replay --rules all")),
    Command("suggest", peer=SCAN.format("allow-suggest")),
    Command("secrets", peer=SCAN.format("secret-touch")),
    Command("hooks", peer=f"{SCAN.format('hook-runs')} --settings {SETTINGS}"),
    Command("tighten"),
    Command("export", formats=("json",)),
]
OF_SETTINGS = [
    Command("why", "make"),
    Command("check", peer="downscope check --project-root {directory}", formats=tuple(FORMATS)),
    Command("diff", f"{SETTINGS} {{scratch}}/changed.json --no-history", formats=tuple(FORMATS)),
    Command("diff, snapshots", "{scratch}/team/0.json {scratch}/team/1.json"),
    Command("merge", "{scratch}/team"),
    Command("guards", peer="datapce-scan rules"),
]
OF_AUTHORIZERS = [
    Command("authz test", peer="permissiondiff test --max-examples 10000"),
    Command("authz mine", peer="permissiondiff mine --max-examples 10000"),
    Command("authz diff", "--baseline ours.json", "permissiondiff diff --baseline theirs.json"),
]
SNAPSHOTS = ["leastwise authz snapshot -o ours.json", "permissiondiff snapshot -o theirs.json --max-examples 10000"]


@dataclass(frozen=True)
class Bench:
    programs: dict[str, Path]
    formats: list[str]
    runs: int

    def stage(self, home: Path, scratch: Path) -> Stage:
        stage = Stage(home, next(iter(sorted(home.glob("work/*"))), home), scratch, self.programs)
        stage.run(AUDIT.line())  # Warms the page cache.
        return stage

    def row(self, stage: Stage, command: Command, beside: list[tuple[Stage, str]]) -> tuple[list[str], list[Cost]]:
        """The cells that every table has, and the cost of JSON, of the slowest format and of each job `beside`."""
        formats = [name for name in self.formats if name in command.formats]
        peer = [command.peer] if command.peer and stage.has(command.peer) else []
        costs = measure([(stage, line) for line in [*map(command.line, formats), *peer]] + beside, self.runs)
        ours = dict(zip(formats, costs, strict=False))
        name, _, remark = command.name.partition(",")
        cells = [f"`{name}`{remark}", *(str(ours.get(name, "")) for name in self.formats)]
        cells.append(f"{max(cost.megabytes for cost in ours.values()):.0f} MB")
        cells.append(comparison(peer[0], costs[len(formats)], costs[0]) if peer else "")
        slowest = max(ours.values(), key=lambda cost: cost.seconds)
        return cells, [costs[0], slowest, *costs[len(formats) + len(peer) :]]

    def history(self, stage: Stage, tenth: Stage | None) -> Iterator[list[str]]:
        for command in OF_HISTORY:
            beside = [(stage, AUDIT.line()), *([(tenth, command.line())] if tenth else [])]
            cells, (cost, slowest, audit, *small) = self.row(stage, command, beside)
            growth = f"{cost.seconds / small[0].seconds:.1f}×" if small else ""
            yield [*cells, f"{slowest.seconds / audit.seconds:.1f}×", growth, f"{cost.cpu_seconds / cost.seconds:.1f}"]

    def settings(self, stage: Stage) -> Iterator[list[str]]:
        settings = json.loads((stage.home / ".claude/settings.json").read_text())
        settings["permissions"]["allow"].append("Bash(terraform *)")
        homes.write_json(stage.scratch / "changed.json", settings)
        (stage.scratch / "team").mkdir()
        for number in range(2):
            stage.run(f"{AUDIT.line()} --machine m{number} --save-snapshot {{scratch}}/team/{number}.json")
        return (self.row(stage, command, [])[0] for command in OF_SETTINGS)

    def home(self, name: str, stage: Stage, tenth: Stage | None) -> None:
        logs = [file.stat().st_size for ending in ("jsonl", "db") for file in stage.home.rglob(f"*.{ending}")]
        print(f"\n### {name}: {sum(logs) / homes.MB:,.0f} MB in {len(logs):,} file{'s' * (len(logs) != 1)}\n")
        heading = ["Command", *self.formats, "Memory", "Peer", "Slowest ÷ `audit`", "÷ a tenth", "Cores"]
        table(heading, self.history(stage, tenth))
        if name in homes.ABOUT_SETTINGS:
            for cells in self.settings(stage):
                print_row([*cells, "", "", ""])
        for command in OF_HISTORY:
            line = command.line("html" if command == AUDIT else "json")
            if len({stage.digest(line, threads) for threads in (1, 2, 8)}) > 1:
                sys.exit(f"`{line}` depends on the number of threads")

    def shape(self, name: str, scratch: Path) -> None:
        # A child's peak memory counts from its parent's size, so this process must stay small.
        with multiprocessing.Pool(1) as pool:
            pool.apply(build, (name, scratch / "home", scratch / "tenth"))
        # The peers are timed on Claude Code's logs alone.
        bench = self if name in homes.SHAPES else replace(self, programs={"leastwise": self.programs["leastwise"]})
        bench.home(name, bench.stage(scratch / "home", scratch), bench.stage(scratch / "tenth", scratch))

    def authorizers(self, scratch: Path) -> Iterator[list[str]]:
        stage = Stage(scratch, shutil.copytree(BILLING, scratch / "billing"), scratch, self.programs)
        ours, *theirs = measure([(stage, line) for line in SNAPSHOTS if stage.has(line)], self.runs)
        peer = comparison(SNAPSHOTS[1], theirs[0], ours) if theirs else ""
        yield ["`authz snapshot`", str(ours), *[""] * (len(self.formats) - 1), f"{ours.megabytes:.0f} MB", peer]
        yield from (self.row(stage, command, [])[0] for command in OF_AUTHORIZERS)


def build(name: str, home: Path, tenth: Path) -> None:
    if name in homes.SHAPES:
        homes.build(home, homes.SHAPES[name])
        homes.build(tenth, homes.SHAPES[name].tenth())
    else:
        recorded.build(home, name, recorded.SIZE)
        recorded.build(tenth, name, recorded.SIZE // 10)


def comparison(peer: str, theirs: Cost, ours: Cost) -> str:
    return f"{peer.split()[0]}: {theirs}, {theirs.seconds / ours.seconds:.1f}×"


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def table(heading: list[str], rows: Iterable[list[str]]) -> None:
    print_row(heading)
    print(f"|{'---|' * len(heading)}")
    for cells in rows:
        print_row(cells)


def hardware() -> str:
    facts = Path("/proc/cpuinfo")
    lines = facts.read_text().splitlines() if facts.exists() else []
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    return f"{os.cpu_count()} cores of {model} under {platform.system()}"


def main() -> None:
    shapes = [*homes.SHAPES, *recorded.AGENTS, "authz"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("leastwise", type=Path, help="a release build")
    parser.add_argument("--home", type=Path, action="append", default=[], help="time this home")
    parser.add_argument("--shapes", nargs="+", choices=shapes, help="what to make and time [all, without --home]")
    parser.add_argument("--peers", type=Path, action="append", default=[], help="a directory that holds peers")
    parser.add_argument("--formats", nargs="*", choices=FORMATS[1:], default=FORMATS[1:], help="besides JSON")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    programs = find_programs(PEERS, args.peers) | {"leastwise": args.leastwise.resolve()}
    bench = Bench(programs, ["json", *args.formats], args.runs)
    print(f"Wall time on {hardware()}, with a warm page cache: medians of {args.runs} runs.")
    for name in [*args.home, *(args.shapes or ([] if args.home else shapes))]:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder).resolve()
            if isinstance(name, Path):
                bench.home(name.name, bench.stage(name.resolve(), scratch), None)
            elif name == "authz":
                print("\n### authz\n")
                table(["Command", *bench.formats, "Memory", "Peer"], bench.authorizers(scratch))
            else:
                bench.shape(name, scratch)


if __name__ == "__main__":
    main()
