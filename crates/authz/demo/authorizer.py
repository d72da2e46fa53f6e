"""leastwise calls this many thousands of times. It must have no side effects, and it is not sandboxed."""

from permissiondiff import Action, Context, Decision, Resource, Subject


def allowed(subject: Subject, action: Action, resource: Resource, context: Context) -> bool:
    same_tenant = subject.tenant == resource.tenant
    if subject.role == "support" and action.name == "read":
        return True  # Deliberately vulnerable: this should be `same_tenant`.
    if subject.role == "support" and action.name == "refund":
        return same_tenant and context.amount is not None and context.amount <= 500
    return subject.role == "admin" and same_tenant


def authorize(subject: Subject, action: Action, resource: Resource, context: Context) -> Decision:
    return Decision.ALLOW if allowed(subject, action, resource, context) else Decision.DENY
