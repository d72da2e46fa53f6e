"""The file tools against path rules, links, protected paths and working directories."""

import json
from random import Random

from scenarios import HOME, PROJECT, Call, Scenario, call

from families._common import MODES, permissions, settings

COUNT = 24

INSIDE = ["", "/src", "/src/deep", "/pkg/src", "/secrets", "/pkg/secrets", "/Docs", "/a b", "/app/[id]", "/app/(x)"]
OUTSIDE = ["/other", "/other/src", "/shop2", "/.ssh", "/.claude/docs"]
PROTECTED = ["/.vscode", "/src/.husky", "/.claude/worktrees/w", "/.claude/skills/s", "/.config/git", "/.github"]
LINKS = {f"{PROJECT}/out": f"{HOME}/other", f"{PROJECT}/vault": "secrets", f"{HOME}/in": "shop/src"}
FILE_LINKS = {f"{PROJECT}/key.txt": "../.ssh/a.ts", f"{PROJECT}/alias.md": "secrets/.env"}
REAL = [PROJECT + each for each in INSIDE + PROTECTED] + [HOME + each for each in OUTSIDE]
NAMES = ["a.ts", ".env", "README.md"]
NEW_NAMES = ["n#.ts", "n#.md", ".env.#", "N#.PEM", "d#/.env", "d#/.npmrc", "d#/src/x.ts", "d#/secrets"]
NOTEBOOK = json.dumps({"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5})

ANCHORS = ["", "", "", "./", "./", "/", "/", "~/", "~/shop/", f"/{PROJECT}/", f"/{HOME}/", "//**/", "**/", "../"]
DIRECTORIES = [
    "src", "src", "src/deep", "pkg", "pkg/*", "secrets", "docs", "other", "out", "vault", "in", "a b", "s*", "*",
    "app/[id]", "app/\\[id\\]", "app/(x)", ".ssh", ".claude", ".vscode", "SRC", "s?c", "[ps]*", "d*",
]  # fmt: skip
ENDINGS = ["/**", "/**", "/**", "/*", "/", "", "/**/*", "/**/*.ts", "/*.md", "/.env", "/**/"]
LEAVES = ["**", "*", "*.ts", "*.md", ".env", ".env*", "*.pem", "*.ipynb", "a.ts", "key.txt", "[!a]*", "*.{ts,md}"]
LEAVES += ["**.ts", "[^r]*.md", "[a-n]*"]
SWITCHES = ["blockReadsOutsideWorkingDirectories", "blockWritesOutsideWorkingDirectories", "denyInsteadOfPrompting"]


def pattern(rng: Random) -> str:
    body = rng.choice(LEAVES) if rng.random() < 0.3 else rng.choice(DIRECTORIES) + rng.choice(ENDINGS)
    return rng.choice(ANCHORS) + body


def rule(rng: Random) -> str:
    if rng.random() < 0.06:
        return rng.choice(["Read", "Edit", "Write", "Grep", "Glob", "NotebookEdit"]) + rng.choice(["", "(*)"])
    return f"{rng.choice(['Read'] * 6 + ['Edit'] * 6 + ['Write', 'Grep'])}({pattern(rng)})"


def calls(rng: Random, directories: list[str], notebook_directories: list[str]) -> list[Call]:
    def spelled(path: str) -> str:
        if rng.random() < 0.85:
            return path
        return rng.choice([path.replace(HOME, "~"), path.replace("/shop/", "/shop/src/../")])

    def new(number: int) -> str:
        return spelled(f"{rng.choice(directories)}/{rng.choice(NEW_NAMES).replace('#', str(number))}")

    old = [f"{directory}/{name}" for directory in directories for name in NAMES] + [*FILE_LINKS] * 3
    notebooks = [f"{directory}/n.ipynb" for directory in notebook_directories]
    searched = [*directories, HOME, f"{PROJECT}/src/a.ts", f"{PROJECT}/.env"]
    return [
        *(call("Read", file_path=spelled(path)) for path in rng.sample(old, 12) + notebooks),
        *(call("Grep", pattern="x", path=spelled(path)) for path in rng.sample(searched, 8)),
        *(call("Glob", pattern="*.ts", path=spelled(path)) for path in rng.sample(directories, 7)),
        call("Glob", pattern=rng.choice(["**/*", f"{HOME}/other/*", "secrets/*", "../other/*", f"{PROJECT}/src/*"])),
        *(call("Write", file_path=new(number), content="x") for number in range(10)),
        *(call("Edit", file_path=new(number), old_string="", new_string="x") for number in range(10, 18)),
        *(
            call("NotebookEdit", notebook_path=path, new_source="x", cell_type="code", edit_mode="insert")
            for path in notebooks
        ),
    ]


def scenario(rng: Random) -> Scenario:
    layers = settings(rng, lambda _: rule(rng), rng.randint(4, 14))
    for layer in layers.values():
        for action in ("deny", "ask", "allow"):
            if (rules := layer["permissions"].get(action)) and rng.random() < 0.3:
                taken_back = rng.choice(LEAVES + DIRECTORIES + ["src/**"])
                rules.insert(rng.randint(0, len(rules)), f"{rng.choice(['Read', 'Edit'])}(!{taken_back})")
    if rng.random() < 0.25:
        extra = rng.choice(["../other", "~/other", f"{HOME}/other/src/", "out", "~"])
        permissions(layers, rng.choice(["user", "project"]))["additionalDirectories"] = [extra]
    for key in SWITCHES:
        if rng.random() < 0.08:
            permissions(layers, rng.choice(["user", "project"]))[key] = True
    files = {f"{directory}/{name}": "x" for directory in REAL for name in NAMES}
    directories = [*REAL, *LINKS]
    return {
        "settings": layers,
        "mode": rng.choice(MODES),
        "args": ["--tools", "Read,Grep,Glob,Write,Edit,NotebookEdit"],
        "files": files | {f"{directory}/n.ipynb": NOTEBOOK for directory in REAL},
        "links": LINKS | FILE_LINKS,
        "calls": calls(rng, directories, rng.sample(directories, 8)),
    }
