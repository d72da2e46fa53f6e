"""What the families of Codex, Gemini CLI and OpenCode share."""

from random import Random

from scenarios import HOME, PROJECT

from ._commands import expand

FILES = {
    f"{PROJECT}/{name}": "x" for name in ["README.md", "package.json", "src/a.ts", "src/deep/b.ts", "docs/a.md", ".env"]
}
FILES |= {f"{HOME}/other/x.txt": "x"}
PATHS = [
    *[
        "README.md",
        "package.json",
        "src/a.ts",
        "src/new.ts",
        "docs/a.md",
        ".env",
        "src/.env",
        ".env.local",
        ".env.example",
        "Makefile",
    ],
    *f"../other/x.txt {HOME}/other/y.txt {PROJECT}/src/deep/b.ts /tmp/out.txt secrets/key.pem .git/notes".split(),
]
SHAPES = ["<line>"] * 10 + ["<base>"] * 8 + ["/usr/bin/<base>", "bash -c '<tool>'", 'sh -c "<reader>"']


def commands(rng: Random, count: int) -> list[str]:
    return list(dict.fromkeys(expand(rng, rng.choice(SHAPES)) for _ in range(count)))


def prefix(rng: Random) -> list[str]:
    """The first words of a command."""
    return expand(rng, rng.choice(["<base>"] * 5 + ["<filter>"])).split()[: rng.choice([1, 1, 1, 2, 2, 3])]
