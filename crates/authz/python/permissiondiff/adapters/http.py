"""An authorizer that asks a server, one request a case."""

import json
from collections.abc import Callable
from typing import Any

from permissiondiff.adapters import BooleanCheck, from_boolean
from permissiondiff.models import Action, AuthorizationFunction, Context, Resource, Subject


def http_authorizer(
    endpoint: str, *, build_request: BooleanCheck, parse_allowed: Callable[[Any], object], timeout: float = 5.0
) -> AuthorizationFunction:
    """Posts what `build_request` returns as JSON, and lets `parse_allowed` read the reply."""
    from urllib.request import Request, urlopen  # Slow to load, and the other adapters do not need it.

    def check(subject: Subject, action: Action, resource: Resource, context: Context) -> object:
        body = json.dumps(build_request(subject, action, resource, context)).encode()
        with urlopen(Request(endpoint, body, {"Content-Type": "application/json"}), timeout=timeout) as reply:
            return parse_allowed(json.load(reply))

    return from_boolean(check)
