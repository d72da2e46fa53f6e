"""A scenario laid out as a home directory, and a command run in it, cut off from everything else."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from scenarios import HOME, PROJECT, Scenario

SETTINGS = {
    "managed": "/etc/claude-code/managed-settings.json",
    "user": f"{HOME}/.claude/settings.json",
    "project": f"{PROJECT}/.claude/settings.json",
    "local": f"{PROJECT}/.claude/settings.local.json",
}


def git(directory: Path, *arguments: str) -> None:
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", "-C", directory, *arguments], check=True, env=env)


def worktree_files(worktree: str) -> dict[str, str]:
    """What `git worktree add` writes to link a checkout to the project."""
    own = f"{PROJECT}/.git/worktrees/{Path(worktree).name}"
    return {
        f"{worktree}/.git": f"gitdir: {own}\n",
        f"{own}/gitdir": f"{worktree}/.git\n",
        f"{own}/commondir": "../..\n",
        f"{own}/HEAD": "ref: refs/heads/side\n",
    }


def lay_out(root: Path, scenario: Scenario) -> None:
    trust = {"hasTrustDialogAccepted": scenario.get("trusted", True)}
    files: dict[str, object] = {
        "/etc/passwd": f"dev:x:1000:1000::{HOME}:/bin/bash\n",
        f"{HOME}/.claude.json": {"hasCompletedOnboarding": True, "projects": {PROJECT: trust}},
    }
    files |= {SETTINGS[layer]: value for layer, value in scenario.get("settings", {}).items()}
    files |= scenario.get("files", {})
    for directory in (PROJECT, scenario.get("cwd", PROJECT)):
        (root / directory[1:]).mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        path = root / name[1:]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(value if isinstance(value, str) else json.dumps(value, indent=2))
    for name, target in scenario.get("links", {}).items():
        (root / name[1:]).parent.mkdir(parents=True, exist_ok=True)
        (root / name[1:]).symlink_to(target)
    git(root / PROJECT[1:], "init", "-q", "-b", "main", "--template=")
    if tracked := scenario.get("tracked"):
        git(root / PROJECT[1:], "add", *tracked)


def run(scenario: Scenario, mounts: dict[str, Path], command: list[str], stdin: str) -> str:
    """Runs a command with no network and no inherited environment. `mounts` appear under /opt."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        lay_out(root, scenario)
        # Gemini CLI skips system files that uid 0 does not own.
        uid = "0" if scenario.get("agent") == "gemini" else "1000"
        bwrap = [
            "bwrap", "--unshare-all", "--die-with-parent", "--clearenv", "--uid", uid, "--gid", "1000",
            "--ro-bind", "/usr", "/usr", "--symlink", "usr/bin", "/bin", "--symlink", "usr/lib", "/lib",
            "--symlink", "usr/lib64", "/lib64", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
            "--ro-bind", f"{root}/etc", "/etc", "--bind", f"{root}/home", "/home",
            "--chdir", scenario.get("cwd", PROJECT),
        ]  # fmt: skip
        if "agent" in scenario:
            # These agents have no dry run, so their shells are replaced by a program that does nothing.
            for shell in {Path("/usr/bin", name).resolve() for name in ("bash", "sh")}:
                bwrap += ["--ro-bind", "/usr/bin/true", str(shell)]
        for name, source in mounts.items():
            bwrap += ["--ro-bind", str(source.resolve()), f"/opt/{name}"]
        for name, value in ({"HOME": HOME, "PATH": "/usr/bin:/bin"} | scenario.get("env", {})).items():
            bwrap += ["--setenv", name, value]
        done = subprocess.run(bwrap + command, input=stdin, stdout=subprocess.PIPE, text=True, timeout=900, check=False)
    return done.stdout
