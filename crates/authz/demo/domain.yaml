# leastwise calls the authorizer many thousands of times. It must have no side effects, and it is not sandboxed.
version: 1

authorizer: AUTHORIZER

subjects:
  - {id: acme-admin, tenant: acme, role: admin}
  - {id: acme-support, tenant: acme, role: support}
  - {id: globex-admin, tenant: globex, role: admin}
  - {id: globex-support, tenant: globex, role: support}

resources:
  - {id: acme-invoice, type: invoice, tenant: acme}
  - {id: globex-invoice, type: invoice, tenant: globex}

actions: [read, refund, delete]

contexts:
  amounts: {min: 0, max: 1000, boundaries: [500]}

invariants:
  - tenant_isolation
  - role_boundary: {actions: [delete], allowed_roles: [admin]}
  - must_allow: {roles: [support], actions: [refund], amounts: {max: 100}}

fail_on: {invariant_violation: true, newly_allowed: true, newly_denied: false}
