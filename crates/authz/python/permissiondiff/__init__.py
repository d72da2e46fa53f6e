"""The names that code written for PermissionDiff imports, provided by leastwise."""

from permissiondiff.models import Action, AuthorizationCase, ChangeType, Context, Decision, Resource, Subject

__all__ = ["Action", "AuthorizationCase", "ChangeType", "Context", "Decision", "Resource", "Subject", "__version__"]

__version__ = "0.2.0"
