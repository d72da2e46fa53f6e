//! `additionalDirectories`. Entries are judged as written, so that every machine gives the same answer.

use leastwise_model::secret::is_secret_directory;
use leastwise_model::{Check, Masked, Severity, path, text};

use super::{Found, each};
use crate::{Node, OwnCheck};

pub(super) const BROAD_DIRECTORY: OwnCheck = OwnCheck {
    check: Check {
        id: "broad-directory",
        severity: Severity::High,
        title: "A whole home or disk is a working directory",
        why: "The agent reads everything in a working directory unasked, keys and browser profiles included.",
        remedy: "List the few folders that the work needs.",
        flags: &[
            r#"{"permissions": {"additionalDirectories": ["~/"]}}"#,
            r#"{"permissions": {"additionalDirectories": ["C:\\"]}}"#,
            r#"{"permissions": {"additionalDirectories": ["/Users/ann"]}}"#,
        ],
        passes: &[r#"{"permissions": {"additionalDirectories": ["~/notes", "../shared"]}}"#],
    },
    find: |_, document| directories(document, path::holds_a_home),
};

pub(super) const SECRET_DIRECTORY: OwnCheck = OwnCheck {
    check: Check {
        id: "secret-directory",
        severity: Severity::High,
        title: "A folder of secrets is a working directory",
        why: "The agent reads everything in a working directory unasked, and what it reads is sent to the model.",
        remedy: "Remove the entry.",
        flags: &[r#"{"permissions": {"additionalDirectories": ["~/.aws"]}}"#],
        passes: &[r#"{"permissions": {"additionalDirectories": ["../tokenizer"]}}"#],
    },
    find: |_, document| directories(document, |it| is_secret_directory(it) || it.trim_end_matches('/') == "~/.config"),
};

pub(super) const OUTSIDE_DIRECTORY: OwnCheck = OwnCheck {
    check: Check {
        id: "outside-directory",
        severity: Severity::Medium,
        title: "A system or parent folder is a working directory",
        why: "It holds far more than this project: other repositories, or the machine's configuration.",
        remedy: "List the few folders that the work needs.",
        flags: &[
            r#"{"permissions": {"additionalDirectories": ["/etc"]}}"#,
            r#"{"permissions": {"additionalDirectories": [".."]}}"#,
        ],
        passes: &[r#"{"permissions": {"additionalDirectories": ["../shared", "/tmp"]}}"#],
    },
    find: |_, document| {
        directories(document, |it| {
            ["/etc", "/usr", "/var", "/opt", "/Library", "/System"].contains(&it.trim_end_matches('/'))
                || (it.starts_with("..") && it.split(['/', '\\']).all(|segment| matches!(segment, ".." | "." | "")))
        })
    },
};

fn directories(document: &Node, test: fn(&str) -> bool) -> Found<'_> {
    each(document, "permissions.additionalDirectories", |directory| {
        test(directory).then(|| text!("`additionalDirectories` holds `{}`", Masked::new(directory)))
    })
}
