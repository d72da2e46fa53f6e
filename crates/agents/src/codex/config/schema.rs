//! The values with which Codex refuses to start: wrong types and retired keys.

use leastwise_model::AgentVersion;
use leastwise_policy::codex::versions;

use super::StartupErrors;
use super::merged::{Setting, Table};
use crate::{Node, Value};

#[derive(Clone, Copy)]
enum Type {
    Bool,
    Text,
    Number,
    Table,
    TextList,
    /// One of these space-separated words.
    Enum(&'static str),
    EnumList(&'static str),
    Approval,
    ApprovalList,
    BoolOrTable,
    /// An access mode, or a table of them.
    Access,
}

const APPROVAL_MODE: Type = Type::Enum("auto prompt writes approve");
const SEARCH_MODES: &str = "disabled cached indexed live";

/// Space-separated dotted paths, in which `*` is any key, with the type that they require.
const CONFIG_TYPES: &[(&str, Type)] = &[
    ("approval_policy", Type::Approval),
    ("approvals_reviewer", Type::Enum("user auto_review guardian_subagent")),
    ("sandbox_mode", Type::Enum("read-only workspace-write danger-full-access")),
    ("web_search", Type::Enum(SEARCH_MODES)),
    ("projects.*.trust_level", Type::Enum("trusted untrusted")),
    ("history.persistence", Type::Enum("save-all none")),
    ("model_verbosity", Type::Enum("low medium high")),
    ("shell_environment_policy.inherit", Type::Enum("core all none")),
    ("mcp_servers.*.default_tools_approval_mode mcp_servers.*.tools.*.approval_mode", APPROVAL_MODE),
    ("default_permissions developer_instructions instructions model model_provider profile", Type::Text),
    ("mcp_servers.*.command mcp_servers.*.url mcp_servers.*.env.* shell_environment_policy.set.*", Type::Text),
    ("notify project_root_markers sandbox_workspace_write.writable_roots", Type::TextList),
    ("mcp_servers.*.args mcp_servers.*.enabled_tools mcp_servers.*.disabled_tools", Type::TextList),
    ("allow_login_shell mcp_servers.*.enabled sandbox_workspace_write.network_access", Type::Bool),
    ("sandbox_workspace_write.exclude_slash_tmp sandbox_workspace_write.exclude_tmpdir_env_var", Type::Bool),
    ("features.*", Type::BoolOrTable),
    ("features mcp_servers mcp_servers.* permissions projects projects.* sandbox_workspace_write", Type::Table),
];

const PROFILE_TYPES: &[(&str, Type)] = &[
    ("extends description", Type::Text),
    ("filesystem network network.domains workspace_roots", Type::Table),
    ("network.enabled workspace_roots.*", Type::Bool),
    ("network.domains.* network.unix_sockets.*", Type::Enum("allow deny")),
    ("network.mode", Type::Enum("limited full")),
];

const REQUIREMENT_TYPES: &[(&str, Type)] = &[
    ("allowed_approval_policies", Type::ApprovalList),
    ("allowed_sandbox_modes", Type::EnumList("read-only workspace-write danger-full-access external-sandbox")),
    ("allowed_web_search_modes", Type::EnumList(SEARCH_MODES)),
    ("allowed_permission_profiles permissions", Type::Table),
    ("allowed_permission_profiles.*", Type::Bool),
    ("default_permissions", Type::Text),
    ("permissions.filesystem.deny_read", Type::TextList),
];

/// A dotted path, the retired value if others remain valid, the first release that rejects it, and the remedy.
const RETIRED: [(&str, Option<&str>, AgentVersion, &str); 4] = [
    (
        "profile",
        None,
        versions::REJECTS_PROFILE_KEY,
        "move the profile to `NAME.config.toml` and pass `--profile NAME`",
    ),
    (
        "approval_policy",
        Some("untrusted"),
        versions::REJECTS_UNTRUSTED_POLICY,
        "use `on-request`, or mark the project untrusted",
    ),
    ("experimental_thread_store_endpoint", None, versions::REJECTS_THREAD_STORE_ENDPOINT, "remove it"),
    ("model_providers.*.wire_api", Some("chat"), versions::REJECTS_CHAT_WIRE_API, "use `responses`"),
];

impl Type {
    fn accepts(self, node: &Node) -> bool {
        let is_list_of = |item_type: Self| matches!(&node.value, Value::Array(items) if items.iter().all(|it| item_type.accepts(it)));
        match self {
            Self::Bool => node.as_bool().is_some(),
            Self::Text => node.as_str().is_some(),
            Self::Number => node.as_number().is_some_and(|it| it >= 0.0),
            Self::Table => matches!(node.value, Value::Object(_)),
            Self::TextList => is_list_of(Self::Text),
            Self::Enum(words) => words.split(' ').any(|it| node.as_str() == Some(it)),
            Self::EnumList(words) => is_list_of(Self::Enum(words)),
            Self::Approval => {
                node.get("granular").is_some() || Self::Enum("untrusted on-request on-failure never").accepts(node)
            }
            Self::ApprovalList => is_list_of(Self::Approval),
            Self::BoolOrTable => Self::Bool.accepts(node) || Self::Table.accepts(node),
            Self::Access => {
                let mode = Self::Enum("read write deny none");
                mode.accepts(node) || Self::Table.accepts(node) && node.entries().iter().all(|(_, it)| mode.accepts(it))
            }
        }
    }

    fn describe(self) -> String {
        let quote = |words: &str| format!("`{}`", words.replace(' ', "`, `"));
        match self {
            Self::Bool | Self::BoolOrTable => "a boolean".into(),
            Self::Text => "a string".into(),
            Self::Number => "a non-negative number".into(),
            Self::Table => "a table".into(),
            Self::TextList => "a list of strings".into(),
            Self::Enum(words) => format!("one of {}", quote(words)),
            Self::EnumList(words) => format!("a list of {}", quote(words)),
            Self::Approval => "`on-request`, `never` or a `granular` table".into(),
            Self::ApprovalList => "a list of approval policies".into(),
            Self::Access => "`read`, `write` or `deny`, or a table of those".into(),
        }
    }
}

/// Whether the top-level `key` is validated, and so must be merged.
pub(super) fn is_validated(key: &str) -> bool {
    let paths = CONFIG_TYPES.iter().flat_map(|(paths, _)| paths.split(' ')).chain(RETIRED.map(|(path, ..)| path));
    paths.into_iter().any(|path| path.split('.').next() == Some(key))
}

/// Calls `visit` with each value at the dotted path `keys`, in which `*` is any key.
fn visit_matches<'a>(table: &Table<'a>, keys: &str, visit: &mut dyn FnMut(&Setting<'a>)) {
    let (key, rest) = keys.split_once('.').map_or((keys, None), |(key, rest)| (key, Some(rest)));
    for (_, setting) in table.iter().filter(|(name, _)| key == "*" || *name == key) {
        match rest {
            Some(rest) => visit_matches(&setting.children, rest, visit),
            None => visit(setting),
        }
    }
}

fn validate_type<'a>(setting: &Setting<'a>, path: &str, expected: Type, errors: &mut StartupErrors<'a>) {
    if !expected.accepts(setting.node) {
        errors.add(setting, format_args!("`{path}` must be {}", expected.describe()));
    }
}

fn validate_types<'a>(table: &Table<'a>, types: &[(&str, Type)], errors: &mut StartupErrors<'a>) {
    for (paths, expected) in types {
        for path in paths.split(' ') {
            visit_matches(table, path, &mut |setting| validate_type(setting, path, *expected, errors));
        }
    }
}

pub(super) fn validate_config<'a>(config: &Table<'a>, version: AgentVersion, errors: &mut StartupErrors<'a>) {
    validate_types(config, CONFIG_TYPES, errors);
    for (path, value, _, remedy) in RETIRED.into_iter().filter(|(_, _, since, _)| version >= *since) {
        visit_matches(config, path, &mut |setting| {
            if value.is_none() || value == setting.node.as_str() {
                let assignment = value.map(|it| format!(" = \"{it}\"")).unwrap_or_default();
                errors.add(setting, format_args!("`{path}{assignment}` is no longer supported ({remedy})"));
            }
        });
    }
    if let Some(granular) = config.find("approval_policy.granular") {
        let required = ["sandbox_approval", "rules", "mcp_elicitations"];
        if let Some(key) = required.into_iter().find(|key| granular.children.find_bool(key).is_none()) {
            errors.add(granular, format_args!("`approval_policy.granular.{key}` must be a boolean"));
        }
    }
}

pub(super) fn validate_profile<'a>(profile: &Setting<'a>, errors: &mut StartupErrors<'a>) {
    validate_type(profile, "permissions.*", Type::Table, errors);
    validate_types(&profile.children, PROFILE_TYPES, errors);
    for (key, setting) in profile.children.find_entries("filesystem") {
        let (path, expected) =
            if key == "glob_scan_max_depth" { (key, Type::Number) } else { ("filesystem.*", Type::Access) };
        validate_type(setting, path, expected, errors);
    }
}

pub(super) fn validate_requirements<'a>(requirements: &Table<'a>, errors: &mut StartupErrors<'a>) {
    validate_types(requirements, REQUIREMENT_TYPES, errors);
    for key in ["allowed_approval_policies", "rules.prefix_rules"] {
        if let Some(list) = requirements.find(key).filter(|it| it.node.items().is_empty()) {
            errors.add(list, format_args!("`{key}` must not be empty"));
        }
    }
    for rule in requirements.find_items("rules.prefix_rules") {
        let is_token = |it: &Node| it.get("token").is_some() != it.get("any_of").is_some();
        let tokens = rule.node.items_at("pattern");
        if tokens.is_empty() || !tokens.iter().all(is_token) {
            errors.add(&rule, "`pattern` must be a list of tables with either `token` or `any_of`");
        }
        if !matches!(rule.node.text_at("decision"), Some("prompt" | "prompt-user" | "forbidden")) {
            errors.add(&rule, "`decision` must be one of `prompt`, `prompt-user`, `forbidden`");
        }
    }
}

/// Valid only on the whole configuration: one layer may omit the transport of a server that another defines.
pub(super) fn validate_transports<'a>(config: &Table<'a>, errors: &mut StartupErrors<'a>) {
    for (_, server) in config.find_entries("mcp_servers").filter(|(_, it)| it.is_table()) {
        let has_any = |keys: &[&str]| keys.iter().any(|key| server.children.get(key).is_some());
        let is_stdio = has_any(&["command", "args", "env", "env_vars", "cwd"]);
        let is_http = has_any(&["url", "bearer_token_env_var", "http_headers", "env_http_headers"]);
        if is_stdio == is_http || !has_any(&["command", "url"]) {
            errors
                .add(server, "an MCP server must have either `command` or `url`, and only the keys of that transport");
        }
    }
}
