"""Running a command line in a cleared environment, and what that costs."""

import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

# A run that takes longer is not repeated.
PATIENCE = 10


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s" if self.seconds >= 0.1 else f"{self.seconds * 1000:.0f} ms"


@dataclass(frozen=True)
class Stage:
    """Where commands run. In a command line, {home}, {directory} and {scratch} stand for its paths."""

    home: Path
    directory: Path
    scratch: Path
    programs: dict[str, Path]

    def has(self, line: str) -> bool:
        return line.split()[0] in self.programs

    def start(self, line: str, stdout: int, threads: int | None = None) -> subprocess.Popen[bytes]:
        name, *words = [word.format(**vars(self)) for word in line.split()]
        path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
        variables = {"HOME": str(self.home), "PATH": path, "LEASTWISE_SYSTEM_ROOT": str(self.scratch)}
        variables |= {"LEASTWISE_SALT": "one salt for all runs", "RAYON_NUM_THREADS": str(threads or "")}
        command = [str(self.programs[name]), *words]
        return subprocess.Popen(command, env=variables, cwd=self.directory, stdout=stdout, stderr=subprocess.DEVNULL)

    def run(self, line: str) -> Cost:
        started = time.perf_counter()
        process = self.start(line, subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        # 1 is a gate's verdict.
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            sys.exit(f"`{line}` failed with {os.waitstatus_to_exitcode(status)}")
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes)

    def digest(self, line: str, threads: int) -> bytes:
        found = hashlib.sha256()
        with self.start(line, subprocess.PIPE, threads) as process:
            while process.stdout and (piece := process.stdout.read(1 << 16)):
                found.update(piece)
        return found.digest()


def measure(jobs: list[tuple[Stage, str]], runs: int) -> list[Cost]:
    """The median of each job, with its peak memory. They take turns, so that a busy spell slows them alike."""
    costs: list[list[Cost]] = [[] for _ in jobs]
    for _ in range(runs):
        for (stage, line), own in zip(jobs, costs, strict=True):
            if not own or own[0].seconds < PATIENCE:
                own.append(stage.run(line))
    return [
        Cost(
            statistics.median(it.seconds for it in own),
            statistics.median(it.cpu_seconds for it in own),
            max(it.megabytes for it in own),
        )
        for own in costs
    ]


def find_programs(names: list[str], folders: list[Path]) -> dict[str, Path]:
    found = {name: shutil.which(name, path=os.pathsep.join(map(str, folders))) for name in names if folders}
    return {name: Path(file).absolute() for name, file in found.items() if file}
