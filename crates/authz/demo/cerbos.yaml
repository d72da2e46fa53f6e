apiVersion: api.cerbos.dev/v1
resourcePolicy:
  version: default
  resource: invoice
  rules:
    # Deliberately vulnerable: this rule forgets to compare tenants.
    - actions: [read]
      roles: [support]
      effect: EFFECT_ALLOW

    - actions: [refund]
      roles: [support]
      effect: EFFECT_ALLOW
      condition:
        match:
          expr: P.attr.tenant == R.attr.tenant && R.attr.context.amount <= 500

    - actions: ["*"]
      roles: [admin]
      effect: EFFECT_ALLOW
      condition:
        match:
          expr: P.attr.tenant == R.attr.tenant
