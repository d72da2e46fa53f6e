"""The records that authorizers and invariants are given, and the values they return."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Protocol


class _Word(str, Enum):  # Python 3.10 has no StrEnum.
    def __str__(self) -> str:
        return str(self.value)


class Decision(_Word):
    ALLOW = "ALLOW"
    DENY = "DENY"


class ChangeType(_Word):
    UNCHANGED_DENIED = "unchanged_denied"
    UNCHANGED_ALLOWED = "unchanged_allowed"
    NEWLY_ALLOWED = "newly_allowed"
    NEWLY_DENIED = "newly_denied"


@dataclass(frozen=True, slots=True)
class Subject:
    id: str
    tenant: str | None = None
    role: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    delegated_by: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        chain = {"delegated_by": list(self.delegated_by)} if self.delegated_by else {}
        return {"id": self.id, "tenant": self.tenant, "role": self.role, "attributes": dict(self.attributes), **chain}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Subject:
        chain = tuple(data.get("delegated_by", ()))
        return cls(data["id"], data.get("tenant"), data.get("role"), data.get("attributes", {}), chain)


@dataclass(frozen=True, slots=True)
class Resource:
    id: str
    type: str
    tenant: str | None = None
    owner_id: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        fields = {"id": self.id, "type": self.type, "tenant": self.tenant, "owner_id": self.owner_id}
        return {**fields, "attributes": dict(self.attributes)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Resource:
        return cls(data["id"], data["type"], data.get("tenant"), data.get("owner_id"), data.get("attributes", {}))


@dataclass(frozen=True, slots=True)
class Action:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Context:
    amount: int | float | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return {"amount": self.amount, "attributes": dict(self.attributes)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Context:
        return Context(data.get("amount"), data.get("attributes", {}))


@dataclass(frozen=True, slots=True)
class AuthorizationCase:
    subject: Subject
    action: Action
    resource: Resource
    context: Context = field(default_factory=Context)

    @property
    def fingerprint(self) -> str:
        import hashlib  # Slow to load, and few runs need it.

        text = json.dumps(self.to_dict(), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()

    def to_dict(self) -> dict[str, Any]:
        return {
            "subject": self.subject.to_dict(),
            "action": self.action.name,
            "resource": self.resource.to_dict(),
            "context": self.context.to_dict(),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> AuthorizationCase:
        subject, resource = Subject.from_dict(data["subject"]), Resource.from_dict(data["resource"])
        return cls(subject, Action(data["action"]), resource, Context.from_dict(data.get("context", {})))


@dataclass(frozen=True, slots=True)
class InvariantResult:
    name: str
    passed: bool
    message: str


class AuthorizationFunction(Protocol):
    def __call__(self, subject: Subject, action: Action, resource: Resource, context: Context, /) -> Decision: ...
