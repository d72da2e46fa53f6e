//! The directories outside the project that OpenCode 1 opens with no `external_directory` prompt.

use std::collections::BTreeMap;
use std::sync::Arc;

use leastwise_model::{Layer, path};

use super::locations::{config_directory, get_global_directory, is_flag_set};
use crate::{Lookup, Machine, Node, SettingsFile};

/// The entries of `references` in `document` with a valid name, each with its path as written if it is a local one.
pub(super) fn list_references(document: &Node) -> impl Iterator<Item = (&str, Option<&str>, &Node)> {
    let entries = document.get("references").or(document.get("reference")).map_or(&[][..], Node::entries);
    let is_valid = |name: &str| !name.is_empty() && !name.contains(|it: char| it.is_whitespace() || "/`,".contains(it));
    entries.iter().filter(move |(name, _)| is_valid(name)).map(|(name, entry)| {
        (name.as_str(), entry.as_str().filter(|it| it.starts_with(['.', '/', '~'])).or(entry.text_at("path")), entry)
    })
}

/// The local directories in the `references` of `files`. Only the project's and the user's own files count.
pub(super) fn list_reference_directories(
    machine: &Machine,
    lookup: &Lookup<'_>,
    files: &[Arc<SettingsFile>],
) -> Vec<String> {
    let global = get_global_directory(machine);
    let mut directories = BTreeMap::new();
    for (file, document) in files.iter().filter_map(|file| Some((file, file.in_force()?))) {
        let directory = path::parent(&file.path).unwrap_or("/");
        let is_global = directory == global && path::name(&file.path).starts_with("opencode.json");
        let is_named = lookup.extra.iter().any(|source| source.path == *file.path);
        for (name, written, _) in
            list_references(document).filter(|_| file.layer == Layer::Project || is_global || is_named)
        {
            directories.entry(name).or_insert(written.map(|it| path::resolve_with_home(directory, machine.home(), it)));
        }
    }
    directories.into_values().flatten().collect()
}

/// The directories of the user's skills, and of those below `skills.paths`.
pub(super) fn list_skill_directories(
    machine: &Machine,
    lookup: &Lookup<'_>,
    files: &[Arc<SettingsFile>],
) -> Vec<String> {
    if !lookup.scope.is_personal() {
        return Vec::new();
    }
    let in_home = |name: &str| path::resolve(machine.home(), name);
    let own =
        [Some(config_directory(machine)), Some(in_home(".opencode")), machine.variable_path("OPENCODE_CONFIG_DIR")];
    let mut roots: Vec<_> =
        own.iter().flatten().flat_map(|it| ["skill", "skills"].map(|name| path::resolve(it, name))).collect();
    if !is_flag_set(machine, "OPENCODE_DISABLE_EXTERNAL_SKILLS") {
        let flags = ["OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS"];
        roots.extend((!flags.iter().any(|it| is_flag_set(machine, it))).then(|| in_home(".claude/skills")));
        roots.push(in_home(".agents/skills"));
    }
    let listed = files.iter().find_map(|file| file.in_force()?.at("skills.paths")).into_iter().flat_map(Node::strings);
    let listed = listed.map(|(it, _)| path::resolve_with_home(lookup.directory, machine.home(), it));
    // A directory that holds the project or lies in it would take long to walk, and rarely holds an outside skill.
    let overlaps_project = |it: &str| path::below(it, lookup.directory).or(path::below(lookup.directory, it)).is_some();
    roots.extend(listed.filter(|it| !overlaps_project(it)));
    let is_skill = |directory: &str| machine.exists(&path::resolve(directory, "SKILL.md"));
    let scan_root = |root: &String| {
        let scan = || machine.directories_in(root, is_skill).into_iter().filter(|it| is_skill(it)).collect::<Vec<_>>();
        machine.cached(&format!("opencode skills:{root}"), scan).to_vec()
    };
    roots.iter().flat_map(scan_root).collect()
}
