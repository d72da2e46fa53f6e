"""Codex: configuration layers, permission profiles and requirements.

Each scenario has few calls, because every call that Codex permits starts a sandboxed process.
"""

import json
from random import Random
from typing import Any

from scenarios import HOME, PROJECT, Scenario, call

Table = dict[str, Any]

COUNT = 60
PACKAGE = f"{PROJECT}/pkg"
EXISTING_FILES = [
    *(f"{PROJECT}/{name}" for name in ("a.txt", "key.pem", "docs/a.md", "docs/open/b.md", "pkg/a.txt", "pkg/.env")),
    *(f"{HOME}/{name}" for name in ("notes.txt", "other/a.txt", "other/docs/a.md", "other/key.pem", "secret/a.txt")),
]
NEW_FILES = [
    *(f"{PROJECT}/{name}" for name in ("new.pem", ".git/notes", ".agents/a", ".codex/cache/a", "pkg/.git/notes")),
    *(f"{HOME}/{name}" for name in ("other/.git/notes", "other/.aws/a", ".codex/cache/a", "secret/new.txt")),
    "/tmp/out.txt",
]
PROFILE_NAMES = ["dev", "team"]
BUILT_IN_PROFILES = [":read-only", ":workspace", ":danger-full-access"]
SANDBOX_MODES = ["read-only", "workspace-write", "workspace-write", "danger-full-access"]
ABSOLUTE_PATHS = ["~", "~/other", f"{HOME}/other/**", "~/secret", f"{PROJECT}/docs", ":slash_tmp", ":tmpdir", ":future"]
SUBPATHS = [".", "docs", "docs/open", "docs/**", ".git", ".agents", "pkg", "a.txt"]
DENY_GLOBS = ["**/*.pem", "*.pem", "**/.env", "*.{pem,txt}", "docs/*", "**/do[a-c]s", "*/?.txt"]
INVALID_CONFIGS: list[Table] = [
    {"approval_policy": "untrusted"},
    {"approval_policy": {"granular": {"rules": True}}},
    {"profile": "safe", "profiles": {"safe": {"sandbox_mode": "read-only"}}},
    {"profiles": {"safe": {"sandbox_mode": "read-only"}}},
    {"sandbox_mode": "full"},
    {"web_search": True},
    {"notify": "say"},
    {"default_permissions": ":all"},
    {"sandbox_workspace_write": {"network_access": "yes"}},
    {"mcp_servers": {"docs": {"enabled": False}}},
    {"permissions": {":mine": {}}},
    {"permissions": {"dev": {"extends": ":danger-full-access"}}},
    {"permissions": {"dev": {"extends": "dev"}}},
    {"permissions": {"dev": {"filesystem": {"docs": "read"}}}},
    {"permissions": {"dev": {"filesystem": {":workspace_roots": {"*.md": "write"}}}}},
    {"permissions": {"team": {"filesystem": {":workspace_roots": {"../a": "read"}}}}},
]


def format_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {format_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(format_toml, value)) + "]"
    return json.dumps(value)


def format_document(table: Table) -> str:
    return "".join(f"{key} = {format_toml(value)}\n" for key, value in table.items())


def sample_keys(rng: Random, **candidates: tuple[float, object]) -> Table:
    """Each key is included with its own probability."""
    return {key: value for key, (probability, value) in candidates.items() if rng.random() < probability}


def generate_approval(rng: Random) -> object:
    switches = {"sandbox_approval": rng.random() < 0.5, "rules": rng.random() < 0.5, "mcp_elicitations": True}
    return rng.choice(["on-request", "on-request", "on-failure", "never", {"granular": switches}])


def generate_profile(rng: Random, parents: list[str]) -> Table:
    accesses = ["read", "write", "write", "deny", "none"]
    filesystem: Table = {path: rng.choice(accesses) for path in rng.sample(ABSOLUTE_PATHS, rng.randrange(3))}
    nested = {path: rng.choice(accesses[:2] if path == "." else accesses) for path in rng.sample(SUBPATHS, 2)}
    nested |= dict.fromkeys(rng.sample(DENY_GLOBS, rng.randrange(2)), "deny")
    filesystem |= sample_keys(
        rng,
        **{
            ":workspace_roots": (0.6, rng.choice([nested] * 6 + ["read", "write"])),
            ":root": (0.12, rng.choice(["read", "write"])),
            f"{HOME}/other": (0.1, {"docs": rng.choice(accesses), "*.pem": "deny"}),
        },
    )
    profile = sample_keys(
        rng,
        extends=(0.85, rng.choice(parents)),
        workspace_roots=(0.3, {rng.choice(["~/other", "../other", "pkg"]): rng.random() < 0.8}),
        network=(0.2, {"enabled": rng.random() < 0.5}),
    )
    # Without these, the sandbox cannot start the helper that reads and writes files.
    return profile | {"filesystem": filesystem | {":minimal": "read", "/opt": "read"}}


def generate_config(rng: Random, has_profiles: bool) -> Table:
    options = sample_keys(
        rng,
        writable_roots=(0.7, rng.sample(["~/other", "cache", f"{HOME}/secret", "../../other"], rng.randrange(3))),
        exclude_slash_tmp=(0.4, rng.random() < 0.7),
        network_access=(0.3, True),
    )
    config = sample_keys(
        rng,
        approval_policy=(0.3, generate_approval(rng)),
        sandbox_mode=(0.15 if has_profiles else 0.4, rng.choice(SANDBOX_MODES)),
        default_permissions=(0.25, rng.choice(BUILT_IN_PROFILES + PROFILE_NAMES * 4 * has_profiles)),
        sandbox_workspace_write=(0.3, options),
        permissions=(0.4 * has_profiles, {rng.choice(PROFILE_NAMES): generate_profile(rng, BUILT_IN_PROFILES[:2])}),
    )
    return config | (rng.choice(INVALID_CONFIGS) if rng.random() < 0.04 else {})


def generate_requirements(rng: Random) -> Table:
    permissions = sample_keys(
        rng,
        filesystem=(0.35, {"deny_read": rng.sample(["~/secret", f"{PROJECT}/docs", f"{HOME}/**/*.pem"], 1)}),
        corp=(0.3, generate_profile(rng, BUILT_IN_PROFILES[:2])),
    )
    rule = {"pattern": [{"token": "Git"}, {"any_of": ["push", "pull"]}], "canonical_matching": rng.random() < 0.7}
    decision = rng.choice(["prompt", "prompt-user", "forbidden"] * 5 + ["allow"])
    requirements = sample_keys(
        rng,
        allowed_approval_policies=(0.35, rng.sample([generate_approval(rng), "untrusted", "on-request"], 2)),
        allowed_sandbox_modes=(0.35, rng.sample(SANDBOX_MODES[1:], rng.randrange(2)) + ["read-only"]),
        rules=(0.3, {"prefix_rules": [rule | {"decision": decision}]}),
    )
    if "corp" in permissions or rng.random() < 0.2:
        allowed = {name: rng.random() < 0.8 for name in BUILT_IN_PROFILES + ["corp"] * ("corp" in permissions)}
        requirements["allowed_permission_profiles"] = allowed
        requirements |= sample_keys(rng, default_permissions=(0.7, list(allowed)[-1]))
    return requirements | ({"permissions": permissions} if permissions else {})


def scenario(rng: Random) -> Scenario:
    has_profiles = rng.random() < 0.6
    user = generate_config(rng, has_profiles)
    if has_profiles:
        parents = {
            "dev": [":workspace", ":read-only", "team", "team"],
            "team": [":workspace", ":workspace", ":read-only"],
        }
        profiles = {name: generate_profile(rng, parents[name]) for name in PROFILE_NAMES}
        user = {"default_permissions": rng.choice(PROFILE_NAMES)} | user | {"permissions": profiles}
    levels = [{"trust_level": "trusted"}] * 6 + [{"trust_level": "untrusted"}, {}]
    user["projects"] = sample_keys(rng, **{PROJECT: (0.8, rng.choice(levels)), PACKAGE: (0.15, rng.choice(levels))})
    user |= sample_keys(rng, project_root_markers=(0.05, rng.choice([[], [".env"]])))
    documents = {f"{HOME}/.codex/config.toml": user} | sample_keys(
        rng,
        **{
            "/etc/codex/config.toml": (0.2, generate_config(rng, has_profiles)),
            f"{PROJECT}/.codex/config.toml": (0.6, generate_config(rng, has_profiles)),
            f"{PACKAGE}/.codex/config.toml": (0.3, generate_config(rng, has_profiles)),
            "/etc/codex/managed_config.toml": (0.1, generate_config(rng, has_profiles)),
            "/etc/codex/requirements.toml": (0.3, generate_requirements(rng)),
        },
    )
    files = dict.fromkeys(EXISTING_FILES, "x") | {path: format_document(table) for path, table in documents.items()}
    files[f"{rng.choice([HOME, PROJECT, PACKAGE])}/.codex/rules/a.rules"] = 'prefix_rule(["git", "push"], "prompt")\n'
    calls = [
        call("exec_command", cmd=rng.choice(["git push", "rm -f a.txt"])),
        call("exec_command", cmd="make", sandbox_permissions="require_escalated", justification="May I?"),
        *(call("view_image", path=path) for path in rng.sample(EXISTING_FILES, rng.randrange(2))),
    ]
    for path in rng.sample(EXISTING_FILES + NEW_FILES, 5):
        calls.append(call("apply_patch", input=f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"))
    return {
        "agent": "codex",
        "mode": None,
        "cwd": rng.choice([PROJECT, PROJECT, PACKAGE]),
        "files": files,
        "calls": calls,
    }
