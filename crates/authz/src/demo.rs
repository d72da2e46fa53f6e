//! What `init` writes: one small billing service, with the same deliberate hole, for each engine.

const DOMAIN: &str = include_str!("../demo/domain.yaml");

/// The name that a configuration has unless the user gives another.
pub const CONFIG_NAME: &str = "permissiondiff.yaml";

/// A demo for one engine.
#[derive(Debug, Clone, Copy)]
pub struct Demo {
    /// What `--engine` calls it.
    pub engine: &'static str,
    /// The file that holds the policy, and its text.
    pub policy: (&'static str, &'static str),
    /// What must be running first.
    pub server: Option<&'static str>,
    authorizer: &'static str,
}

/// Every demo. The first needs nothing but this program.
pub const DEMOS: [Demo; 6] = [
    Demo {
        engine: "cedar",
        policy: ("policy.cedar", include_str!("../demo/policy.cedar")),
        server: None,
        authorizer: "\n  cedar: {policies: policy.cedar}",
    },
    Demo {
        engine: "rego",
        policy: ("policy.rego", include_str!("../demo/policy.rego")),
        server: None,
        authorizer: "\n  rego: {policies: policy.rego, rule: data.authz.allow}",
    },
    Demo {
        engine: "python",
        policy: ("permissiondiff_authorizer.py", include_str!("../demo/authorizer.py")),
        server: None,
        authorizer: " permissiondiff_authorizer:authorize",
    },
    Demo {
        engine: "node",
        policy: ("authorizer.mjs", include_str!("../demo/authorizer.mjs")),
        server: None,
        authorizer: "\n  command: [node, authorizer.mjs]",
    },
    Demo {
        engine: "opa",
        policy: ("policy.rego", concat!(include_str!("../demo/policy.rego"), include_str!("../demo/batch.rego"))),
        server: Some("opa run --server --addr 127.0.0.1:8181 policy.rego"),
        authorizer: "\n  opa:\n    url: http://127.0.0.1:8181\n    rule: data.authz.allow\n    batch_rule: data.authz.batch",
    },
    Demo {
        engine: "authzen",
        policy: ("policies/invoice.yaml", include_str!("../demo/cerbos.yaml")),
        server: Some(
            "cerbos server --set=server.httpListenAddr=127.0.0.1:3592 --set=server.grpcListenAddr=127.0.0.1:3593 \
             --set=storage.driver=disk --set=storage.disk.directory=policies",
        ),
        authorizer: "\n  authzen:\n    url: http://127.0.0.1:3592\n    roles_property: cerbos.roles\n    context_property: context",
    },
];

impl Demo {
    /// The text of its configuration.
    pub fn config(&self) -> String {
        DOMAIN.replace(" AUTHORIZER", self.authorizer)
    }
}
