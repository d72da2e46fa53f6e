package authz

default allow := false

same_tenant if input.subject.tenant == input.resource.tenant

# Deliberately vulnerable: this rule forgets `same_tenant`.
allow if {
	input.subject.role == "support"
	input.action == "read"
}

allow if {
	input.subject.role == "support"
	input.action == "refund"
	same_tenant
	input.context.amount <= 500
}

allow if {
	input.subject.role == "admin"
	same_tenant
}
