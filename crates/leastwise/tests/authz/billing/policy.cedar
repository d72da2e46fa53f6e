// Cedar has no functions, and an agent needs the permission of each of its delegators. So the test includes
// this file twice, with ACTOR as the principal's first delegator and as its second, or else the principal itself.

permit (principal, action, resource);

forbid (principal, action, resource)
unless { ACTOR has role && !(ACTOR has suspended && ACTOR.suspended) };

forbid (principal in Role::"agent", action, resource)
when { principal has first }
unless {
  (action == Action::"read" && principal.scopes.contains("read")) ||
  (action == Action::"rotate_key" && principal.scopes.contains("rotate_key")) ||
  (action == Action::"refund" && principal.scopes.contains("refund")) ||
  (action == Action::"export" && principal.scopes.contains("export"))
};

forbid (principal, action, resource)
unless { action == Action::"read" && resource is template }
unless { ACTOR has tenant && resource has tenant && ACTOR.tenant == resource.tenant };

forbid (principal, action == Action::"read", resource)
unless {
  if resource is template then resource.published
  else if resource is invoice then
    ACTOR in [Role::"owner", Role::"admin", Role::"billing"] || (ACTOR in Role::"support" && resource.status != "draft")
  else if resource is document then
    (resource has owner && resource.owner == ACTOR) || ACTOR in [Role::"owner", Role::"admin"] ||
    (resource.visibility == "team" && (!(resource has confidential) || (ACTOR has clearance && ACTOR.clearance >= 2)))
  else resource is user || resource is workspace
};

forbid (principal, action == Action::"edit", resource)
unless {
  !(ACTOR in Role::"viewer") &&
  (if resource is invoice then ACTOR in [Role::"owner", Role::"admin", Role::"billing"] && resource.status == "draft"
   else if resource is document then
     !(resource has legal_hold) && ((resource has owner && resource.owner == ACTOR) || ACTOR in [Role::"owner", Role::"admin"])
   else resource is workspace && ACTOR in [Role::"owner", Role::"admin"])
};

forbid (principal, action == Action::"delete", resource)
unless {
  !(resource has legal_hold) &&
  (if resource is workspace then ACTOR in Role::"owner" && ACTOR has mfa && ACTOR.mfa
   else (resource is document || resource is api_key) &&
     (ACTOR in [Role::"owner", Role::"admin"] || (resource has owner && resource.owner == ACTOR)))
};

forbid (principal, action == Action::"share", resource)
unless {
  resource is document && !(resource has confidential) && resource has owner && resource.owner == ACTOR &&
  !(ACTOR has contractor)
};

forbid (principal, action == Action::"export", resource)
unless {
  (resource is invoice || resource is audit_log) && ACTOR in [Role::"owner", Role::"admin", Role::"billing"] &&
  (!(resource has region && resource.region == "eu") || (ACTOR has region && ACTOR.region == "eu"))
};

forbid (principal, action == Action::"refund", resource)
unless {
  resource is invoice && resource.status == "paid" && !(resource has disputed) &&
  ACTOR has tenant && ACTOR.tenant == resource.tenant &&
  ACTOR in [Role::"owner", Role::"admin", Role::"billing", Role::"support"] &&
  context.amount > 0 && (context.amount <= 500 || (ACTOR has mfa && ACTOR.mfa)) &&
  context.amount <= (if ACTOR in Role::"owner" then 5000 else if ACTOR in Role::"admin" then 2500
                     else if ACTOR in Role::"billing" then 1000 else 100)
};

forbid (principal, action == Action::"approve_payment", resource)
unless {
  resource is invoice && resource.status == "open" && ACTOR has tenant && ACTOR.tenant == resource.tenant &&
  ACTOR in [Role::"owner", Role::"admin", Role::"billing"] && resource.owner != ACTOR &&
  context.amount <= resource.total && (ACTOR in [Role::"owner", Role::"admin"] || context.amount < 1000)
};

forbid (principal, action == Action::"issue_credit", resource)
unless {
  resource is workspace && ACTOR has tenant && ACTOR.tenant == resource.tenant &&
  ACTOR in [Role::"owner", Role::"billing"] &&
  context.amount >= 1 && context.amount <= (if resource.plan == "enterprise" then 2500 else 500)
};

forbid (principal, action == Action::"rotate_key", resource)
unless {
  resource is api_key &&
  (if resource.env == "live" then ACTOR in [Role::"owner", Role::"admin"] && ACTOR has mfa && ACTOR.mfa
   else ACTOR in [Role::"owner", Role::"admin"] || resource.owner == ACTOR)
};

forbid (principal, action == Action::"invite_user", resource)
unless { resource is workspace && ACTOR in [Role::"owner", Role::"admin"] };

forbid (principal, action == Action::"change_role", resource)
unless {
  resource is user && resource.role != "owner" &&
  (ACTOR in Role::"owner" || (ACTOR in Role::"admin" && resource.role != "admin"))
};

forbid (principal, action == Action::"view_audit_log", resource)
unless { resource is audit_log && ACTOR in [Role::"owner", Role::"admin", Role::"auditor"] };
