"""Made-up homes, with the record sizes and mix of real Claude Code transcripts."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

Json = dict[str, Any]

MB = 1_000_000
# Stand for what differs between the copies of a session, so that no two calls or commands are the same.
COPY, PROJECT = "@COPY@", "@PROJECT@"
WORDS = ["order", "cart", "price", "user", "index", "parse", "render", "cache", "route", "token", "retry", "build"]
COMMANDS = [
    "git status --short",
    "git diff {file} | head -{n}",
    "git log --oneline -{n} -- {file}",
    "git add {file} && git commit -m \"$(cat <<'EOF'\nFix {word}\n\n{prose}\nEOF\n)\"",
    "cd {dir} && cargo test {word} 2>&1 | tail -{n}",
    "cd {dir} && npm run {word} -- {file} > out.log",
    'grep -rn "{word}\\|{word}" {dir} --include=*.ts | grep -v test | head -{n}',
    "find {dir} -name '*.rs' | xargs wc -l | sort -n",
    "ls -la {dir} && echo --- && cat {file}",
    "sed -n '{n},200p' {file}",
    "go test ./{dir}/... -run Test{word} -count=1 2>&1 | grep -E 'ok|FAIL'",
    "gh pr view {n} --json title,body --jq '.{word}'",
    "python3 -c \"\nimport json\nprint(json.load(open('{file}'))['{word}'])\n\"",
    'for f in {dir}/*.md; do echo "$f: $(wc -l < "$f")"; done',
    "CI=1 timeout {n} {word}-tool check {file} || rm -rf {dir}/build",
]


@dataclass(frozen=True)
class Shape:
    size: int
    sessions: int
    projects: int = 20
    rules: int = 300

    def tenth(self) -> "Shape":
        """A tenth of the logs, and of the projects or rules where those are what makes it large."""
        projects = self.projects // 10 if self.projects > Shape.projects else self.projects
        rules = self.rules // 10 if self.rules > Shape.rules else self.rules
        return Shape(self.size // 10, max(self.sessions // 10, 1), projects, rules)


SHAPES = {
    "5mb": Shape(5 * MB, 12, projects=3),
    "1gb": Shape(1000 * MB, 2500),
    "10gb": Shape(10_000 * MB, 25_000),
    "one-file": Shape(2000 * MB, 1, projects=1),
    "tiny-files": Shape(250 * MB, 50_000),
    "projects": Shape(1000 * MB, 2500, projects=500),
    "rules": Shape(1000 * MB, 2500, rules=5000),
}
# The shapes in which the commands that read no history are timed too.
ABOUT_SETTINGS = ["5mb", "rules"]


def prose(rng: Random, length: int) -> str:
    lines = (" ".join(rng.choices(WORDS, k=8)) + rng.choice(["", ' "a"', " {}", ";"]) for _ in range(length // 50 + 1))
    return "\n".join(lines)[:length]


def fill(rng: Random, template: str) -> str:
    def value(slot: re.Match[str]) -> str:
        word, directory = rng.choice(WORDS), f"src/{rng.choice(WORDS)}{COPY}"
        values = {"word": word, "dir": directory, "file": f"{directory}/{word}.ts", "n": str(rng.randint(2, 99))}
        return values.get(slot[1]) or prose(rng, 400)

    return re.sub(r"\{(\w+)\}", value, template)


def tool_call(rng: Random) -> tuple[str, Json]:
    file = fill(rng, f"{PROJECT}/{{file}}")
    calls: list[tuple[str, Json]] = [
        ("Bash", {"command": fill(rng, rng.choice(COMMANDS)), "description": prose(rng, 40)}),
        ("Read", {"file_path": file}),
        ("Edit", {"file_path": file, "old_string": prose(rng, 500), "new_string": prose(rng, 900)}),
        ("Write", {"file_path": file, "content": prose(rng, 5000)}),
        ("WebFetch", {"url": f"https://{rng.choice(WORDS)}.example/docs", "prompt": prose(rng, 80)}),
        (f"mcp__{rng.choice(WORDS[:3])}__search", {"query": prose(rng, 30)}),
    ]
    return rng.choices(calls, weights=[60, 20, 14, 3, 2, 1])[0]


def turn(rng: Random, number: int) -> Iterator[Json]:
    """One call, with its result and the records that come between calls."""

    def assistant(block: Json, part: str) -> Json:
        usage = {"input_tokens": 9, "output_tokens": 99, "cache_read_input_tokens": 9000, "service_tier": "standard"}
        message = {"model": "claude-sonnet-4-5", "id": f"msg_{COPY}_{number}{part}", "role": "assistant"}
        message_body = message | {"content": [block], "usage": usage}
        return {"type": "assistant", "requestId": f"req_{COPY}_{number}{part}", "message": message_body}

    call_id, (tool, fields) = f"toolu_{COPY}_{number}", tool_call(rng)
    if number % 8 == 0:
        mode = rng.choice(["default", "default", "acceptEdits"])
        yield {"type": "user", "permissionMode": mode, "message": {"role": "user", "content": prose(rng, 300)}}
    yield assistant({"type": "text", "text": prose(rng, int(rng.expovariate(1 / 900)))}, "a")
    yield assistant({"type": "tool_use", "id": call_id, "name": tool, "input": fields}, "b")
    hook = {"type": "hook_success", "hookEvent": "PreToolUse", "hookName": f"PreToolUse:{tool}", "command": "guard"}
    yield {"type": "attachment", "attachment": hook | {"toolUseID": call_id, "exitCode": 0, "durationMs": 20}}
    is_refused = rng.random() < 0.01
    output = prose(rng, min(int(rng.lognormvariate(6.6, 1.5)), 100_000))
    content = "The user doesn't want to proceed with this tool use." if is_refused else output
    result = {"tool_use_id": call_id, "type": "tool_result", "content": content, "is_error": is_refused}
    yield {"type": "user", "message": {"role": "user", "content": [result]}, "toolUseResult": {"stdout": content}}


def session(rng: Random, size: int) -> str:
    lines: list[str] = []
    day = rng.randint(1, 28)
    while sum(map(len, lines)) < size:
        for record in turn(rng, len(lines)):
            time = f"2026-03-{day:02}T{8 + len(lines) // 60 % 12:02}:{len(lines) % 60:02}:00.000Z"
            common = {"isSidechain": False, "uuid": f"{COPY}-{len(lines)}", "timestamp": time, "cwd": PROJECT}
            common |= {"sessionId": f"session-{COPY}", "version": "2.1.200", "gitBranch": "main"}
            lines.append(json.dumps(record | common, separators=(",", ":")) + "\n")
    return "".join(lines)


def permissions(rng: Random, count: int) -> Json:
    def rule(number: int) -> str:
        program, word = rng.choice(["git", "npm run", "cargo", "gh", "go", f"tool{number}"]), rng.choice(WORDS)
        commands = [f"Bash({program} {word}{number} *)", f"Bash({program} {word}{number}:*)"]
        others = [f"Bash({program} {word} --n {number})", f"WebFetch(domain:{word}{number}.example)"]
        return rng.choice([*commands * 8, *others * 2, f"Read(~/{word}{number}/**)"])

    used = ["Bash(cargo test *)", "Bash(git add *)", "Bash(git commit *)", "Edit(src/**)"]
    rules = [rule(number) for number in range(count - len(used))]
    return {"allow": used + rules[count // 10 :], "deny": rules[: count // 10]}


def write_json(file: Path, value: Json) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value, indent=2))


def build(home: Path, shape: Shape) -> None:
    rng = Random(1)
    projects = [home / f"work/project{number}" for number in range(shape.projects)]
    hooks = {"PreToolUse": [{"matcher": "", "hooks": [{"type": "command", "command": "guard"}]}]}
    write_json(home / ".claude/settings.json", {"permissions": permissions(rng, shape.rules), "hooks": hooks})
    write_json(home / ".claude.json", {"projects": {str(it): {"hasTrustDialogAccepted": True} for it in projects}})
    for project in projects:
        write_json(project / ".claude/settings.json", {"permissions": permissions(rng, 20)})
    each = shape.size // shape.sessions
    originals = [session(rng, min(each, MB)) for _ in range(40)]
    written = copy = 0
    for number in range(shape.sessions):
        project = projects[number % len(projects)]
        file = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project)) / f"session-{number}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("w") as log:
            while not log.tell() or (shape.sessions == 1 and written < shape.size):
                text = originals[copy % len(originals)].replace(COPY, f"{copy:05}").replace(PROJECT, str(project))
                written, copy = written + log.write(text), copy + 1
