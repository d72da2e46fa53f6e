package billing

managers := {"owner", "admin"}

finance := {"owner", "admin", "billing"}

refund_limit := {"support": 100, "billing": 1000, "admin": 2500, "owner": 5000}

rank := {"viewer": 1, "member": 2, "support": 2, "billing": 3, "admin": 4, "owner": 5}

r := input.resource

default allow := false

allow if {
	not input.subject.delegated_by
	active(input.subject)
	may(input.subject, input.action)
}

allow if {
	input.subject.delegated_by
	active(input.subject)
	input.action in input.subject.attributes.scopes
	every id in input.subject.delegated_by {
		active(data.directory[id])
		may(data.directory[id], input.action)
	}
}

active(s) if {
	s.role != null
	not s.attributes.suspended
}

may(_, action) if {
	action == "read"
	r.type == "template"
	r.attributes.published
}

may(s, action) if {
	s.tenant != null
	s.tenant == r.tenant
	may_in_tenant(s, action)
}

manages(s) if s.role in managers

manages(s) if r.owner_id == s.id

uncleared(s) if {
	r.attributes.confidential
	object.get(s.attributes, "clearance", 0) < 2
}

reads(s) if { r.type == "invoice"; s.role in finance }

reads(s) if { r.type == "invoice"; s.role == "support"; r.attributes.status != "draft" }

reads(s) if { r.type == "document"; manages(s) }

reads(s) if { r.type == "document"; r.attributes.visibility == "team"; not uncleared(s) }

reads(_) if r.type in {"user", "workspace"}

edits(s) if { r.type == "invoice"; s.role in finance; r.attributes.status == "draft" }

edits(s) if { r.type == "document"; not r.attributes.legal_hold; manages(s) }

edits(s) if { r.type == "workspace"; s.role in managers }

deletes(s) if { r.type == "workspace"; s.role == "owner"; s.attributes.mfa }

deletes(s) if { r.type in {"document", "api_key"}; manages(s) }

leaves_eu(s) if { r.attributes.region == "eu"; object.get(s.attributes, "region", "") != "eu" }

needs_mfa(s) if { input.context.amount > 500; not s.attributes.mfa }

needs_manager(s) if { input.context.amount >= 1000; not s.role in managers }

credit_limit := 2500 if r.attributes.plan == "enterprise"

else := 500

rotates(s) if { r.attributes.env == "live"; s.role in managers; s.attributes.mfa }

rotates(s) if { r.attributes.env != "live"; manages(s) }

may_in_tenant(s, action) if { action == "read"; reads(s) }

may_in_tenant(s, action) if { action == "edit"; s.role != "viewer"; edits(s) }

may_in_tenant(s, action) if { action == "delete"; not r.attributes.legal_hold; deletes(s) }

may_in_tenant(s, action) if {
	action == "share"
	r.type == "document"
	r.owner_id == s.id
	not r.attributes.confidential
	not s.attributes.contractor
}

may_in_tenant(s, action) if { action == "export"; r.type in {"invoice", "audit_log"}; s.role in finance; not leaves_eu(s) }

may_in_tenant(s, action) if {
	action == "refund"
	r.type == "invoice"
	r.attributes.status == "paid"
	not r.attributes.disputed
	refund_limit[s.role]
	input.context.amount > 0
	input.context.amount <= refund_limit[s.role]
	not needs_mfa(s)
}

may_in_tenant(s, action) if {
	action == "approve_payment"
	r.type == "invoice"
	r.attributes.status == "open"
	s.role in finance
	r.owner_id != s.id
	input.context.amount <= r.attributes.total
	not needs_manager(s)
}

may_in_tenant(s, action) if {
	action == "issue_credit"
	r.type == "workspace"
	s.role in {"billing", "owner"}
	input.context.amount >= 1
	input.context.amount <= credit_limit
}

may_in_tenant(s, action) if { action == "rotate_key"; r.type == "api_key"; rotates(s) }

may_in_tenant(s, action) if { action == "invite_user"; r.type == "workspace"; s.role in managers }

may_in_tenant(s, action) if {
	action == "change_role"
	r.type == "user"
	s.role in managers
	rank[s.role] > rank[r.attributes.role]
}

may_in_tenant(s, action) if { action == "view_audit_log"; r.type == "audit_log"; s.role in {"owner", "admin", "auditor"} }
