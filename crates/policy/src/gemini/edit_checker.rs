//! The safety checker that Gemini CLI runs on every edit in `autoEdit`, whichever rule matched.

use std::sync::LazyLock;

use leastwise_model::{Builtin, Decision, Reason, path};
use regex::Regex;

use super::Setup;
use crate::FileSystem;
use crate::proof::Pattern;
use crate::proof::kit::{starting, tree};

/// The mode in which the checker runs.
pub(super) const CHECKED_MODE: &str = "autoEdit";

static REFUSED_PATH: Builtin = Builtin::new(
    "path-checker",
    "`autoEdit` refuses a path outside the workspace, or through `.env`, `.git` or `node_modules`",
);
static CONFIGURATION_PATH: Builtin =
    Builtin::new("configuration-path", "an edit in `.gemini` or `.vscode` always needs approval");

/// Expressions for one lower-case segment of a path.
const BLOCKED_SEGMENT: &str = r"\.git|node_modules|\.env(\.[^/]*)?|gha-creds-[^/]*\.json";
const TEMPLATE_SEGMENT: &str = r"\.env\.(example|sample|template|dist)";
const CONFIGURATION_SEGMENT: &str = r"\.gemini|\.vscode";

impl Setup {
    fn list_workspaces(&self) -> impl Iterator<Item = &String> {
        [&self.start].into_iter().chain(&self.included_directories)
    }

    /// The checker's objection to an edit of the absolute path `file`.
    pub(super) fn check_edit(&self, file: &str, files: &dyn FileSystem) -> Option<Reason> {
        static SEGMENTS: LazyLock<[Option<Regex>; 3]> = LazyLock::new(|| {
            [BLOCKED_SEGMENT, TEMPLATE_SEGMENT, CONFIGURATION_SEGMENT]
                .map(|it| Regex::new(&format!("(?i)^(?:{it})$")).ok())
        });
        let [is_blocked, is_template, is_configuration] =
            SEGMENTS.each_ref().map(|regex| |segment: &str| regex.as_ref().is_some_and(|it| it.is_match(segment)));
        let resolve_links = |it: &str| files.follow_links(it).unwrap_or_else(|| it.to_owned());
        let file = resolve_links(file);
        let relative_paths: Vec<_> =
            self.list_workspaces().filter_map(|it| path::below(&resolve_links(it), &file)).collect();
        let segments = || relative_paths.iter().flat_map(|it| it.split('/'));
        if relative_paths.is_empty() || segments().any(|it| is_blocked(it) && !is_template(it)) {
            return Some(Reason::builtin(Decision::Deny, &REFUSED_PATH));
        }
        segments().any(is_configuration).then(|| Reason::builtin(Decision::Ask, &CONFIGURATION_PATH))
    }

    /// The lower-case paths, absolute or relative, that [`Self::check_edit`] denies, and those that it prompts for.
    pub(super) fn lower_edit_checker(&self) -> Option<[Pattern; 2]> {
        let workspaces = || self.list_workspaces().map(|it| it.to_lowercase());
        let with_segment = |segment: Pattern| {
            let relative = Pattern::sequence([
                Pattern::anything().then(Pattern::text("/")).optional(),
                segment,
                starting("/").optional(),
            ]);
            let prefixes = Pattern::texts(workspaces().map(|it| format!("{}/", it.trim_end_matches('/'))));
            prefixes.optional().then(relative.without(starting("/")))
        };
        let blocked = with_segment(Pattern::regex(BLOCKED_SEGMENT)?.without(Pattern::regex(TEMPLATE_SEGMENT)?));
        let outside = starting("/").without(Pattern::either(workspaces().map(|it| tree(&it))));
        Some([Pattern::either([blocked, outside]), with_segment(Pattern::regex(CONFIGURATION_SEGMENT)?)])
    }
}
