//! The paths of a sandbox, from a permission profile or from `sandbox_mode`.

use leastwise_model::path;
use leastwise_policy::codex::{Access, PathEntry, Sandbox};

use super::StartupErrors;
use super::glob::{expand_glob, is_glob, limit_glob_depth};
use super::merged::{Setting, Table};

/// What `:minimal` makes readable on Linux.
const MINIMAL_ROOTS: [&str; 8] =
    ["/bin", "/etc", "/lib", "/lib64", "/nix/store", "/run/current-system/sw", "/sbin", "/usr"];

/// The directories against which configured paths resolve.
pub(in crate::codex) struct Directories<'a> {
    pub start: &'a str,
    pub home: &'a str,
    /// What `:tmpdir` names.
    pub temporary: String,
}

impl Directories<'_> {
    /// Resolves `text` against the directory of the file that defines `setting`.
    pub(super) fn resolve_in_file(&self, setting: &Setting<'_>, text: &str) -> String {
        let file = path::resolve(self.start, &setting.file.path);
        path::resolve_with_home(path::parent(&file).unwrap_or("/"), self.home, text)
    }
}

/// An entry that the configuration, and not a built-in default, adds to a sandbox.
#[derive(Clone)]
pub(in crate::codex) struct Grant<'a> {
    /// The path as written.
    pub text: &'a str,
    /// The absolute path.
    pub path: String,
    pub access: Access,
    /// Whether the path is relative to the start directory, which Codex resolves only after validation.
    pub is_symbolic: bool,
    pub setting: Setting<'a>,
}

/// A sandbox, and the settings behind it.
#[derive(Clone, Default)]
pub(in crate::codex) struct ResolvedSandbox<'a> {
    pub sandbox: Sandbox,
    pub grants: Vec<Grant<'a>>,
    /// The setting that enables network access.
    pub network_switch: Option<Setting<'a>>,
}

impl<'a> ResolvedSandbox<'a> {
    pub(super) fn read_only() -> Self {
        let mut resolved = Self::default();
        resolved.add_path("/", Access::Read, "sandbox_mode");
        resolved
    }

    /// The sandbox of `sandbox_mode = "workspace-write"`. `options` is the table `sandbox_workspace_write`.
    pub(super) fn workspace_write(options: &Table<'a>, directories: &Directories<'_>) -> Self {
        let mut resolved = Self::read_only();
        resolved.add_path(directories.start, Access::Write, "sandbox_mode");
        for (switch, directory) in [("exclude_slash_tmp", "/tmp"), ("exclude_tmpdir_env_var", &directories.temporary)] {
            if options.find_bool(switch) != Some(true) {
                resolved.add_path(directory, Access::Write, "sandbox_workspace_write");
            }
        }
        for setting in options.find_items("writable_roots") {
            let Some(text) = setting.node.as_str() else { continue };
            let path = directories.resolve_in_file(&setting, text);
            resolved.add_path(&path, Access::Write, "sandbox_workspace_write.writable_roots");
            resolved.grants.push(Grant { text, path, access: Access::Write, is_symbolic: false, setting });
        }
        resolved.network_switch = options.get("network_access").filter(|it| it.node.as_bool() == Some(true)).cloned();
        resolved
    }

    /// The sandbox of a permission `profile` into which its ancestors are merged.
    pub(super) fn from_profile(
        profile: &Table<'a>,
        directories: &Directories<'_>,
        errors: &mut StartupErrors<'a>,
    ) -> Self {
        let mut resolved = Self::default();
        let enabled_roots = profile.find_entries("workspace_roots").filter(|(_, it)| it.node.as_bool() == Some(true));
        let roots: Vec<_> = enabled_roots.map(|(text, setting)| (text, Some(setting))).chain([(".", None)]).collect();
        for (key, value) in profile.find_entries("filesystem") {
            if key == "glob_scan_max_depth" && value.node.as_number() == Some(0.0) {
                errors.add(value, "`glob_scan_max_depth` must be at least 1");
            }
            for (subpath, setting) in value.children.iter().chain([(".", value)]) {
                let access = match setting.node.as_str() {
                    Some("read") => Access::Read,
                    Some("write") => Access::Write,
                    Some("deny" | "none") => Access::Deny,
                    _ => continue,
                };
                match validate_entry(key, subpath, access) {
                    Ok(()) => resolved.add_entry([key, subpath], access, setting, &roots, directories),
                    Err(message) => errors.add(setting, message),
                }
            }
        }
        let Sandbox { paths, denied_globs, .. } = &resolved.sandbox;
        let is_writable = |entry: &PathEntry| match entry.access {
            Access::Read => {
                MINIMAL_ROOTS.contains(&&*entry.path)
                    || paths.iter().any(|it| it.access == Access::Write && it.path == entry.path)
            }
            access => access == Access::Write,
        };
        let root_access =
            profile.find("filesystem.:root").and_then(|it| it.children.get(".").unwrap_or(it).node.as_str());
        resolved.sandbox.has_full_write_access =
            root_access == Some("write") && denied_globs.is_empty() && paths.iter().all(is_writable);
        if resolved.sandbox.has_full_write_access {
            resolved.sandbox.paths.retain(|it| it.access == Access::Write);
        }
        resolved.network_switch = profile.find("network.enabled").filter(|it| it.node.as_bool() == Some(true)).cloned();
        resolved
    }

    fn add_entry(
        &mut self,
        [key, subpath]: [&'a str; 2],
        access: Access,
        setting: &Setting<'a>,
        workspace_roots: &[(&'a str, Option<&Setting<'a>>)],
        directories: &Directories<'_>,
    ) {
        let bases = match key {
            ":workspace_roots" | ":project_roots" => workspace_roots.to_vec(),
            ":root" => vec![("/", None)],
            ":slash_tmp" => return self.add_path("/tmp", access, "permissions"),
            ":tmpdir" => return self.add_path(&directories.temporary, access, "permissions"),
            ":minimal" if access != Access::Deny => {
                return MINIMAL_ROOTS.into_iter().for_each(|root| self.add_path(root, Access::Read, "permissions"));
            }
            _ if key.starts_with(':') => return,
            _ => vec![(key, None)],
        };
        for (base, root_setting) in bases {
            let directory = path::resolve_with_home(directories.start, directories.home, base);
            let path = path::resolve_with_home(&directory, directories.home, subpath);
            if access == Access::Deny && (is_glob(key) || is_glob(subpath)) {
                self.sandbox.denied_globs.extend(expand_glob(&path));
                continue;
            }
            let path = path::resolve("/", path.strip_suffix("/**").unwrap_or(&path));
            self.add_path(&path, access, "permissions");
            let (text, setting) =
                if subpath == "." { (base, root_setting.unwrap_or(setting)) } else { (subpath, setting) };
            if base != "." || subpath != "." {
                self.grants.push(Grant {
                    text,
                    path,
                    access,
                    is_symbolic: base == "." && !subpath.starts_with('~'),
                    setting: setting.clone(),
                });
            }
        }
    }

    fn add_path(&mut self, path: &str, access: Access, key: &'static str) {
        self.sandbox.paths.push(PathEntry { path: path.to_owned(), access, key });
    }

    /// The denials of `permissions.filesystem.deny_read` in `requirements`.
    pub(super) fn from_required_denials(requirements: &Table<'a>, directories: &Directories<'_>) -> Self {
        let mut resolved = Self::default();
        for setting in requirements.find_items("permissions.filesystem.deny_read") {
            let Some(text) = setting.node.as_str() else { continue };
            let path = directories.resolve_in_file(&setting, text);
            if is_glob(text) {
                resolved.sandbox.denied_globs.extend(expand_glob(&path));
            } else {
                resolved.add_path(&path, Access::Deny, "permissions.filesystem.deny_read");
            }
        }
        resolved
    }

    /// Adds the denied paths and globs of `other`.
    pub(super) fn add_denials(&mut self, other: &Sandbox) {
        self.sandbox.paths.extend(other.paths.iter().filter(|it| it.access == Access::Deny).cloned());
        self.sandbox.denied_globs.extend_from_slice(&other.denied_globs);
    }

    /// Applies the `glob_scan_max_depth` of `profile`, which bounds the search for denied files on Linux.
    pub(super) fn apply_scan_depth(&mut self, profile: &Table<'_>) {
        if let Some(depth) = profile.find("filesystem.glob_scan_max_depth").and_then(|it| it.node.as_number()) {
            let globs = &mut self.sandbox.denied_globs;
            *globs = globs.iter().flat_map(|glob| limit_glob_depth(glob, depth as usize)).collect();
        }
    }

    /// Removes the readable paths inside a denied directory: on Linux only a writable path is mounted over its mask.
    pub(super) fn remove_masked_reads(&mut self) {
        let mounts: Vec<_> =
            self.sandbox.paths.iter().filter(|it| it.access != Access::Read && it.path != "/").cloned().collect();
        self.sandbox.paths.retain(|entry| {
            let enclosing = mounts.iter().filter(|it| path::below(&it.path, &entry.path).is_some());
            let nearest = enclosing.map(|it| (it.path.len(), it.access)).max();
            entry.access != Access::Read || !matches!(nearest, Some((_, Access::Deny)))
        });
    }

    /// The sandbox mode that `allowed_sandbox_modes` must list for this sandbox.
    pub(super) fn classify(&self) -> &'static str {
        let has_root = |access| self.sandbox.paths.iter().any(|it| it.path == "/" && it.access == access);
        if has_root(Access::Write) && !has_root(Access::Deny) {
            "danger-full-access"
        } else if self.sandbox.paths.iter().any(|it| it.access == Access::Write) {
            "workspace-write"
        } else {
            "read-only"
        }
    }
}

/// Checks one entry of a `filesystem` table. `subpath` is `.` for an entry that is not nested.
fn validate_entry(key: &str, subpath: &str, access: Access) -> Result<(), &'static str> {
    let is_absolute = key == "~"
        || key.starts_with([':', '/'])
        || key.starts_with("~/")
        || key.starts_with("~\\")
        || key.starts_with("\\\\")
        || path::has_drive(key);
    let is_descendant = !matches!(subpath.split('/').next(), Some("" | ".")) && subpath.split('/').all(|it| it != "..");
    let last_part = if subpath == "." { key } else { subpath };
    if !is_absolute {
        Err("a `filesystem` path must be absolute, or start with `~/` or `:`")
    } else if subpath != "." && !is_descendant {
        Err("a nested `filesystem` path must be relative, without a leading `.` or any `..` component")
    } else if subpath != "." && matches!(key, ":root" | ":minimal" | ":tmpdir" | ":slash_tmp") {
        Err("only `:workspace_roots` and absolute paths can have nested `filesystem` entries")
    } else if access != Access::Deny && is_glob(last_part.strip_suffix("/**").unwrap_or(last_part)) {
        Err("a `filesystem` glob other than a trailing `/**` supports only `deny`")
    } else {
        Ok(())
    }
}
