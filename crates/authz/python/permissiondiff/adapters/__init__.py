"""Wrappers that turn an application's own check into an authorizer."""

from collections.abc import Callable
from numbers import Number

from permissiondiff.models import Action, AuthorizationFunction, Context, Decision, Resource, Subject

__all__ = ["BooleanCheck", "from_boolean", "from_decision", "http_authorizer"]

BooleanCheck = Callable[[Subject, Action, Resource, Context], object]


def from_boolean(check: BooleanCheck) -> AuthorizationFunction:
    """Anything falsy denies. True, a number or a set allows; `{"allowed": False}` or `"deny"` is an error."""

    def authorize(subject: Subject, action: Action, resource: Resource, context: Context) -> Decision:
        answer = check(subject, action, resource, context)
        if isinstance(answer, Decision):
            return answer
        if not answer:
            return Decision.DENY
        # An object that defines its own truth, as NumPy's booleans do, means it.
        if isinstance(answer, (Number, set, frozenset)) or hasattr(answer, "__bool__"):
            return Decision.ALLOW
        raise TypeError(f"the check returned a {type(answer).__name__}, which is true whatever it says; return a bool")

    return authorize


def from_decision(check: BooleanCheck) -> AuthorizationFunction:
    """Accepts only a bool or a Decision."""

    def strict(subject: Subject, action: Action, resource: Resource, context: Context) -> object:
        answer = check(subject, action, resource, context)
        if not isinstance(answer, (bool, Decision)):
            raise TypeError(f"the check returned a {type(answer).__name__}, not a bool or a Decision")
        return answer

    return from_boolean(strict)


from permissiondiff.adapters.http import http_authorizer  # Last, as it builds on from_boolean.
