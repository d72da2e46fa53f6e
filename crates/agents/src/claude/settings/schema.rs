//! The values that Claude Code insists on. It ignores a bad value of any key that is not listed here.

use Kind::{Any, Either, Flag, Integer, List, Map, Number, Object, OneOf, Positive, Share, Tagged, Text, Url};

use crate::{Node, Problem, Value};

/// What a value must be.
pub(super) enum Kind {
    Any,
    Flag,
    Text,
    Url,
    Number,
    Positive,
    /// A whole number between these bounds, both included.
    Integer(u64, u64),
    /// A number from 0 to 1.
    Share,
    OneOf(&'static [&'static str]),
    Either(&'static Kind, &'static Kind),
    List(&'static Kind),
    /// An object with any keys.
    Map(&'static Kind),
    Object(&'static [Field]),
    /// An object whose `source` is one of these names, each with its required fields.
    Tagged(&'static [(&'static str, &'static [Field])]),
}

/// Keys of one kind, with spaces between them. `!` marks one that must be present.
pub(super) type Field = (&'static str, Kind);

/// JavaScript's `Number.MAX_SAFE_INTEGER`.
const MAX_INTEGER: u64 = (1 << 53) - 1;

const TEXTS: Kind = List(&Text);
const DISABLE: Kind = OneOf(&["disable"]);
const COMMAND_TYPE: Field = ("type!", OneOf(&["command"]));
const CREDENTIAL_MODE: Field = ("mode!", OneOf(&["deny", "mask"]));

const MARKETPLACE_SOURCE: Kind = Tagged(&[
    ("url", &[("url!", Url)]),
    ("github", &[("repo!", Text)]),
    ("git", &[("url!", Text)]),
    ("npm", &[("package!", Text)]),
    ("file", &[("path!", Text)]),
    ("directory", &[("path!", Text)]),
    ("skills-dir", &[]),
    ("hostPattern", &[("hostPattern!", Text)]),
    ("pathPattern", &[("pathPattern!", Text)]),
    ("settings", &[("name!", Text), ("plugins!", List(&Any))]),
]);

const PERMISSIONS: &[Field] = &[
    ("allow ask deny", List(&Any)),
    ("additionalDirectories", TEXTS),
    ("defaultMode", OneOf(&["default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"])),
    ("disableBypassPermissionsMode disableAutoMode", DISABLE),
    ("blockReadsOutsideWorkingDirectories blockWritesOutsideWorkingDirectories denyInsteadOfPrompting", Flag),
    ("webFetchAllowRulesSkipAsk", Flag),
];

const SANDBOX: &[Field] = &[
    ("enabled failIfUnavailable autoAllowBashIfSandboxed allowUnsandboxedCommands", Flag),
    ("enableWeakerNestedSandbox enableWeakerNetworkIsolation allowNestedUserNamespaces allowNewRepositories", Flag),
    ("allowAppleEvents allowManagedExcludedCommandsOnly", Flag),
    ("ripgrep", Object(&[("command!", Text), ("args", TEXTS)])),
    (
        "credentials",
        Object(&[
            ("preset", OneOf(&["standard", "none"])),
            ("files", List(&Object(&[("path!", Text), CREDENTIAL_MODE]))),
            ("envVars", List(&Object(&[("name!", Text), CREDENTIAL_MODE]))),
            ("awsPairs", List(&Object(&[("accessKeyIdVar! secretAccessKeyVar!", Text)]))),
            ("allowPlaintextInject", Flag),
            ("sigv4", Map(&Any)),
        ]),
    ),
    ("excludedCommands", TEXTS),
    ("ignoreViolations", Map(&TEXTS)),
    (
        "filesystem",
        Object(&[
            ("allowWrite denyWrite denyRead allowRead", TEXTS),
            ("deny", List(&Either(&Text, &Map(&Any)))),
            ("disabled allowManagedReadPathsOnly", Flag),
        ]),
    ),
    (
        "network",
        Object(&[
            ("allowedDomains deniedDomains allowUnixSockets allowMachLookup trustGitOverSsh", TEXTS),
            ("strictAllowlist allowAllUnixSockets allowLocalBinding allowManagedDomainsOnly filteredOutside", Flag),
            ("allowLocalPorts", List(&Integer(1, 65535))),
            ("tlsTerminate", Object(&[("caCertPath caKeyPath", Text)])),
            ("httpProxyPort socksProxyPort", Number),
        ]),
    ),
];

const SETTINGS: &[Field] = &[
    ("permissions", Object(PERMISSIONS)),
    ("sandbox", Object(SANDBOX)),
    ("autoMode", Object(&[("environment allow soft_deny hard_deny", TEXTS), ("classifyAllShell", Flag)])),
    ("attribution", Either(&Flag, &Object(&[("commit pr", Text), ("sessionUrl", Flag)]))),
    ("spinnerVerbs", Object(&[("mode!", OneOf(&["append", "replace"])), ("verbs!", TEXTS)])),
    ("statusLine", Object(&[COMMAND_TYPE, ("command!", Text), ("padding", Number), ("hideVimModeIndicator", Flag)])),
    ("fileSuggestion", Object(&[COMMAND_TYPE, ("command!", Text)])),
    ("enabledPlugins", Map(&Either(&Flag, &TEXTS))),
    ("env", Map(&Any)),
    ("modelOverrides", Map(&Text)),
    ("pluginConfigs", Map(&Object(&[("options mcpServers", Map(&Any))]))),
    ("skillOverrides", Map(&OneOf(&["on", "name-only", "user-invocable-only", "off"]))),
    ("voice", Object(&[("enabled autoSubmit", Flag), ("mode", OneOf(&["hold", "tap"]))])),
    ("worktree", Object(&[("symlinkDirectories sparsePaths", TEXTS), ("baseRef", OneOf(&["fresh", "head"]))])),
    ("remote", Object(&[("defaultEnvironmentId", Text)])),
    ("sshConfigs", List(&Object(&[("id! name! sshHost!", Text)]))),
    ("allowedChannelPlugins", List(&Object(&[("marketplace! plugin!", Text)]))),
    ("allowedMarketplaces blockedMarketplaces strictKnownMarketplaces", List(&MARKETPLACE_SOURCE)),
    ("forceLoginOrgUUID", Either(&Text, &TEXTS)),
    ("cleanupPeriodDays skillListingMaxDescChars", Integer(1, MAX_INTEGER)),
    ("desktopSessionCleanupPeriodDays", Integer(0, MAX_INTEGER)),
    ("daemonColdStart", OneOf(&["transient", "ask"])),
    ("feedbackDrafts", OneOf(&["notify", "quiet", "off"])),
    ("managedSourcesBehavior parentSettingsBehavior", OneOf(&["first-wins", "merge"])),
    ("workflowSizeGuideline", OneOf(&["unrestricted", "small", "medium", "large"])),
    ("feedbackSurveyRate skillListingBudgetFraction", Share),
    ("disableAutoMode disableDeepLinkRegistration", DISABLE),
    ("autoUpdatesChannel", OneOf(&["latest", "stable", "rc"])),
    ("defaultShell", OneOf(&["bash", "powershell"])),
    ("defaultView", OneOf(&["chat", "transcript"])),
    ("tui", OneOf(&["default", "fullscreen"])),
    (
        "allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements disabledMcpjsonServers \
         enabledMcpjsonServers fallbackModel httpHookAllowedEnvVars allowedMcpConfigFlagServers \
         pluginSuggestionMarketplaces",
        TEXTS,
    ),
    (
        "$schema advisorModel agent apiKeyHelper autoMemoryDirectory awsAuthRefresh awsCredentialExport claudeMd \
         gcpAuthRefresh language minimumVersion model otelHeadersHelper outputStyle plansDirectory proxyAuthHelper \
         prUrlTemplate attributionProject customHeadersHelper downloadsMirrorUrl pluginTrustMessage processWrapper \
         requiredMaximumVersion requiredMinimumVersion timeFormat timeZone",
        Text,
    ),
    (
        "agentPushNotifEnabled allowManagedHooksOnly allowManagedMcpServersOnly allowManagedPermissionRulesOnly \
         alwaysThinkingEnabled autoCompactEnabled autoDreamEnabled autoMemoryEnabled autoScrollEnabled \
         awaySummaryEnabled channelsEnabled disableAgentView disableAllHooks disableArtifact disableBundledSkills \
         disableClaudeAiConnectors disableRemoteControl disableSkillShellExecution disableWorkflows \
         enableAllProjectMcpServers enableWorkflows enforceAvailableModels fastMode fastModePerSessionOptIn \
         fileCheckpointingEnabled includeCoAuthoredBy includeGitInstructions inputNeededNotifEnabled \
         prefersReducedMotion promptSuggestionEnabled remoteControlAtStartup respectGitignore \
         showClearContextOnPlanAccept showThinkingSummaries showTurnDuration skipAutoPermissionPrompt \
         skipDangerousModePermissionPrompt skipWebFetchPreflight spinnerTipsEnabled syntaxHighlightingDisabled \
         terminalProgressBarEnabled terminalTitleFromRename todoFeatureEnabled useAutoModeDuringPlan verbose \
         voiceEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp allowNestedModelAccessUnderForceLogin \
         autoContinueAtUsageLimit bashEditDiffEnabled disableCommandPluginSources disableReplyCheck \
         disableSideloadFlags disableWindowsBashCommandSplit emojiCompletionEnabled enableArtifact \
         forceRemoteSettingsRefresh idleCompaction isolatePeerMachines precomputeCompactionEnabled \
         respondToBashCommands showMessageTimestamps switchModelsOnFlag syncClaudeAiPlugins syncClaudeAiSkills \
         wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled wslInheritsWindowsSettings",
        Flag,
    ),
];

/// Whether settings have a key of this name.
pub(super) fn is_known(key: &str) -> bool {
    SETTINGS.iter().any(|(names, _)| names.split(' ').any(|name| name == key))
}

pub(super) fn violations(document: &Node) -> Vec<Problem> {
    let mut problems = Vec::new();
    check_fields(document, SETTINGS, "", &mut problems);
    problems.sort_by_key(|problem| problem.line);
    problems
}

/// Whether a key that restricts the sandbox has an invalid value. Claude Code then keeps nothing of the file.
pub(super) fn has_invalid_sandbox_restriction(document: &Node) -> bool {
    const KEYS: [&str; 8] = [
        "allowAppleEvents",
        "credentials",
        "ripgrep",
        "filesystem`",
        "filesystem.deny",
        "network`",
        "network.deniedDomains",
        "network.tlsTerminate",
    ];
    let mut problems = Vec::new();
    document.get("sandbox").into_iter().for_each(|sandbox| check_fields(sandbox, SANDBOX, "", &mut problems));
    // Each message starts with the quoted key. `filesystem.deny` is also a prefix of `denyRead` and `denyWrite`.
    problems.iter().any(|problem| KEYS.iter().any(|key| problem.message.trim_start_matches('`').starts_with(key)))
}

pub(super) fn check_fields(object: &Node, fields: &[Field], above: &str, problems: &mut Vec<Problem>) {
    for (names, kind) in fields {
        for marked in names.split(' ') {
            let name = marked.trim_end_matches('!');
            let key = || if above.is_empty() { name.to_owned() } else { format!("{above}.{name}") };
            match object.get(name) {
                Some(value) => check(value, kind, &key(), problems),
                None if name == marked => {}
                None => problems.push(Problem { line: Some(object.line), message: format!("`{}` is missing", key()) }),
            }
        }
    }
}

pub(super) fn check(node: &Node, kind: &Kind, key: &str, problems: &mut Vec<Problem>) {
    match (kind, &node.value) {
        (Any, _)
        | (Flag | Either(Flag, _), Value::Bool(_))
        | (Text | Either(Text, _), Value::String(_))
        | (Number, Value::Number(_)) => {}
        (Url, Value::String(url)) if url.contains(':') => {}
        (Positive, Value::Number(number)) if *number > 0.0 => {}
        (Integer(min, max), Value::Number(number))
            if (*min as f64..=*max as f64).contains(number) && number.fract() == 0.0 => {}
        (Share, Value::Number(number)) if (0.0..=1.0).contains(number) => {}
        (OneOf(words), Value::String(word)) if words.contains(&word.as_str()) => {}
        (Either(_, other), Value::Array(_) | Value::Object(_)) => check(node, other, key, problems),
        (List(item), Value::Array(items)) => {
            let key = format!("{key}[]");
            items.iter().for_each(|node| check(node, item, &key, problems));
        }
        (Map(value), Value::Object(entries)) => {
            let key = format!("{key}.*");
            entries.iter().for_each(|(_, node)| check(node, value, &key, problems));
        }
        (Object(fields), Value::Object(_)) => check_fields(node, fields, key, problems),
        (Tagged(variants), _)
            if let Some((_, fields)) = variants.iter().find(|(name, _)| node.text_at("source") == Some(name)) =>
        {
            check_fields(node, fields, key, problems);
        }
        _ => problems.push(Problem::at(node, format!("`{key}` must be {}", kind.describe_expected()))),
    }
}

impl Kind {
    fn describe_expected(&self) -> String {
        match self {
            OneOf(words) => return format!("`{}`", words.join("` or `")),
            Either(first, second) => {
                return format!("{}, or {}", first.describe_expected(), second.describe_expected());
            }
            Integer(min, max) => return format!("a whole number from {min} to {max}"),
            Tagged(_) => "an object with a known `source`",
            Any => "a value",
            Flag => "true or false",
            Text => "a string",
            Url => "a URL",
            Number => "a number",
            Positive => "a number above 0",
            Share => "a number from 0 to 1",
            List(_) => "a list",
            Map(_) | Object(_) => "an object",
        }
        .to_owned()
    }
}
