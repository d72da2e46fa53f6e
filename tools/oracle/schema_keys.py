"""List the keys of a vendor's JSON schema that the inventory tables do not classify."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

TABLE_DIRECTORY = Path(__file__).resolve().parents[2] / "crates/agents/src/inventory"
LIST_ITEM = "[]"

Key = tuple[str, ...]
Schema = dict[str, Any]


def load_patterns(agent: str, document_format: str = "settings") -> list[Key]:
    """Return the key patterns of `document_format`. `table.rs` describes the syntax of the tables."""
    text = "".join((TABLE_DIRECTORY / f"{name}.txt").read_text() for name in (agent, "common"))
    patterns: list[Key] = []
    header = ["", ""]
    for line in text.splitlines():
        if line.startswith("["):
            header = line[1 : line.index("]")].split()
        elif header[0] == document_format and not line.startswith("#"):
            included = [key for name in header[2:] for key in load_patterns(agent, name)] or [()]
            for word in line.split():
                prefix = tuple(segment for segment in word.partition("=")[0].split(".") if segment)
                patterns += [prefix + key for key in included]
    return patterns


def list_alternatives(schema: object, root: Schema, references: frozenset[str] = frozenset()) -> Iterator[Schema]:
    """Yield `schema` and every schema that it references or combines."""
    if not isinstance(schema, dict):
        return
    yield schema
    if (reference := schema.get("$ref", "")).startswith("#/") and reference not in references:
        yield from list_alternatives(resolve_pointer(root, reference), root, references | {reference})
    for combinator in ("allOf", "anyOf", "oneOf"):
        for alternative in schema.get(combinator, []):
            yield from list_alternatives(alternative, root, references)


def resolve_pointer(root: Schema, pointer: str) -> Schema:
    for name in pointer.split("/")[1:]:
        root = root[name]
    return root


def find_unlisted_keys(schema: Schema, root: Schema, key: Key, patterns: list[Key]) -> Iterator[Key]:
    """Yield the outermost keys at or below `key` that none of `patterns` covers."""
    if not patterns:
        yield key
    if not patterns or any(len(pattern) == len(key) for pattern in patterns):
        return
    for alternative in list_alternatives(schema, root):
        unnamed = {"*": alternative.get("additionalProperties"), LIST_ITEM: alternative.get("items")}
        for name, child in (unnamed | alternative.get("properties", {})).items():
            if isinstance(child, dict):
                matching = [it for it in patterns if it[len(key)] == name or fnmatchcase(name, it[len(key)])]
                yield from find_unlisted_keys(child, root, (*key, name), matching)


def print_unlisted_keys(agent: str, schema_file: Path, pointer: str) -> bool:
    """Print one dotted key a line, and return whether there is none."""
    root = json.loads(schema_file.read_text())
    keys = set(find_unlisted_keys(resolve_pointer(root, pointer), root, (), load_patterns(agent)))
    for key in sorted(keys):
        print(".".join(key))
    return not keys
