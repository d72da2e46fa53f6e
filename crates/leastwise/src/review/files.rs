//! Compares the files that are not settings: those in an agent's directories, and the code that it starts.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use leastwise_agents::inventory::{self, Class, FileClass};
use leastwise_agents::{Agent, Extension, Extensions, FileState, LARGEST_GIT_FILE, Lean, Machine, Node, git};
use leastwise_files::lossy_text;
use leastwise_model::path;
use leastwise_policy::FileSystem;

use super::changes::compute_digest;
use super::dependencies::{Dependency, Origin, Resolver, embedded, read_task};
use super::{Cause, Pair, Remark, Review, Sides};

/// The names by which an OpenCode plugin intercepts calls or changes permissions.
const BLOCKING_INTERFACES: [&str; 3] = ["execute.before", "permission", "config"];

/// One agent's files for one project directory, on both sides.
pub(super) struct FileComparison<'a> {
    pub sides: &'a Sides<'a>,
    pub pair: &'a Pair,
    pub directory: &'a str,
    pub extensions: [&'a Extensions; 2],
}

/// Why a whole file is compared.
#[derive(Clone, Copy)]
struct FileRole {
    lean: Lean,
    reason: &'static str,
    is_entry_point: bool,
}

impl FileComparison<'_> {
    pub fn add_to(&self, review: &mut Review) {
        let (mut roles, mut plugins) = (BTreeMap::new(), BTreeMap::new());
        let (mut compared_by_key, mut templates) = (BTreeSet::new(), Vec::new());
        for (file, classes) in self.classify_files() {
            templates.extend(self.read_template(&file, classes[1]).map(|text| (file.clone(), text)));
            let Some(FileClass { class, reason }) =
                classes.into_iter().flatten().max_by_key(|it| it.class != Class::Inert)
            else {
                continue;
            };
            let lean = match class {
                Class::Inert | Class::Excluded => continue,
                Class::Modelled => {
                    compared_by_key.insert(file);
                    continue;
                }
                Class::Document(_) if self.compare_document(&file, classes, review).is_some() => {
                    compared_by_key.insert(file);
                    continue;
                }
                Class::Plugin if !self.can_block(&file) => Lean::Runs,
                Class::Plugin | Class::Intercepts => Lean::Decides,
                Class::Runs => Lean::Runs,
                _ => Lean::Unverified,
            };
            plugins.extend((class == Class::Plugin).then(|| (file.clone(), lean)));
            let reason =
                if reason.is_empty() { "it cannot be parsed, so what it configures is unknown" } else { reason };
            roles.insert(Dependency { file, task: None }, FileRole { lean, reason, is_entry_point: false });
        }
        let substituted_files = self.find_substitutions(&mut templates);
        for (dependency, role) in self.find_dependencies(&plugins, &templates).into_iter().chain(substituted_files) {
            if !plugins.contains_key(&dependency.file) && !compared_by_key.contains(&dependency.file) {
                roles.insert(dependency, role);
            }
        }
        ContentComparison { sides: self.sides, agent: self.pair.agent }.compare_all(roles, review);
    }

    /// The text of `file`, if it is a prompt whose shell blocks run without approval.
    fn read_template(&self, file: &str, class: Option<FileClass>) -> Option<Arc<str>> {
        let Class::Document(format @ ("skill" | "command")) = class?.class else { return None };
        // Claude Code checks a shell block like any other call, unless the skill grants it.
        self.sides.gate.machine.text(file).filter(|text| format == "command" || text.contains("allowed-tools"))
    }

    /// The files that OpenCode substitutes into its settings. Adds the settings' command templates to `templates`.
    fn find_substitutions(&self, templates: &mut Vec<(String, Arc<str>)>) -> BTreeMap<Dependency, FileRole> {
        let reason = "its content is substituted into the agent's settings";
        let (role, mut roles) = (FileRole { lean: Lean::Unverified, reason, is_entry_point: false }, BTreeMap::new());
        let gate = self.sides.gate;
        for settings in self.pair.new.files.iter().filter(|_| self.pair.agent.name() == "opencode") {
            let directory = path::parent(&settings.path).unwrap_or(self.directory);
            for (key, text) in settings.document.iter().flat_map(|document| embedded::list_strings("", document)) {
                templates.extend((key == "template").then(|| (settings.path.to_string(), text.into())));
                let files = embedded::list_substituted_paths(text).map(|name| path::resolve(directory, name));
                for file in files.filter(|file| path::below(gate.root(), file).is_some()) {
                    if key == "template" {
                        let Some(template) = gate.machine.text(&file).filter(|it| it.contains("!`")) else { continue };
                        templates.push((file.clone(), template));
                    }
                    roles.insert(Dependency { file, task: None }, role);
                }
            }
        }
        roles
    }

    /// The class of each file on the old side and on the new side.
    fn classify_files(&self) -> BTreeMap<String, [Option<FileClass>; 2]> {
        let (agent, gate) = (self.pair.agent, self.sides.gate);
        let mut classes = BTreeMap::<_, [_; 2]>::new();
        // What a package inherits is compared with the project.
        let top = if self.directory == gate.directory { gate.root() } else { self.directory };
        for (side, machine) in get_machines(self.sides).into_iter().enumerate() {
            for directory in path::ancestors(self.directory).take_while(|above| path::below(top, above).is_some()) {
                for (file, class) in inventory::list_files(agent, machine, directory, gate.root()) {
                    classes.entry(file).or_default()[side] = Some(class);
                }
            }
        }
        for part in self.extensions.iter().flat_map(|extensions| &extensions.parts) {
            let is_inherited = self.directory != gate.directory && path::below(top, &part.file.path).is_none();
            let known = classes.entry(part.file.path.to_string()).or_default();
            if part.file.state == FileState::Unreadable && part.file.text.is_empty() || is_inherited {
                *known = [None; 2];
            } else if !known.iter().flatten().any(|it| matches!(it.class, Class::Document(_) | Class::Modelled)) {
                *known = [Some(inventory::classify_named_file(agent, &part.file.path)); 2];
            }
        }
        for file in self.pair.old.files.iter().chain(&self.pair.new.files) {
            classes.insert(file.path.to_string(), [Some(FileClass { class: Class::Modelled, reason: "" }); 2]);
        }
        classes
    }

    /// Compares `file` key by key. `None` if a side cannot be read or parsed.
    fn compare_document(&self, file: &str, classes: [Option<FileClass>; 2], review: &mut Review) -> Option<()> {
        let agent = self.pair.agent;
        let [Ok(old_bytes), Ok(new_bytes)] = get_machines(self.sides).map(|it| it.read(file, LARGEST_GIT_FILE)) else {
            return None;
        };
        if old_bytes == new_bytes && classes[0] == classes[1] {
            return Some(());
        }
        let session_agent = self.pair.new.documents().find_map(|(_, document)| document.get("agent")?.as_str());
        let classify = |bytes: &Option<Vec<u8>>, class: Option<FileClass>| match (bytes, class.map(|it| it.class)) {
            (Some(bytes), Some(Class::Document(format))) => {
                inventory::classify_document(agent, file, format, &lossy_text(bytes), session_agent)
            }
            _ => Some(Vec::new()),
        };
        let (mut old, mut new) = (classify(&old_bytes, classes[0])?, classify(&new_bytes, classes[1])?);
        let is_on_demand = |class: &FileClass| matches!(class.class, Class::Document("skill" | "subagent" | "command"));
        // The restrictions and hooks of a skill or subagent come and go with all that they apply to.
        if classes.iter().flatten().all(is_on_demand) && (old_bytes.is_none() || new_bytes.is_none()) {
            if old.iter().all(|value| value.key != "name") {
                old.retain(|value| matches!(value.lean, Lean::Grants | Lean::Runs));
            }
            new.retain(|value| value.lean != Lean::Guards);
        }
        review.add_unmodelled(agent, &old, &new, self.sides.naming);
        Some(())
    }

    /// Whether the old version of the plugin in `file`, or what it imports, can block calls.
    fn can_block(&self, file: &str) -> bool {
        let machine = &self.sides.past;
        let mut resolver = Resolver::new(machine, &self.sides.past, self.directory, self.sides.gate.root());
        resolver.add_file(file, Origin::Command);
        let mut sources = resolver.found.keys().filter_map(|dependency| machine.text(&dependency.file));
        sources.any(|source| BLOCKING_INTERFACES.iter().any(|name| source.contains(name)))
    }

    /// What the new side's commands and plugins run, and what they ran that has been deleted.
    fn find_dependencies(
        &self,
        plugins: &BTreeMap<String, Lean>,
        templates: &[(String, Arc<str>)],
    ) -> BTreeMap<Dependency, FileRole> {
        resolve_dependencies(self.sides, self.directory, |resolver| {
            for (file, text) in templates {
                for command in embedded::list_shell_blocks(text) {
                    resolver.add_command(command, path::parent(file), Origin::Template);
                }
            }
            for part in &self.extensions[1].parts {
                for launch in &part.launches {
                    let is_blocking = part.hooks.iter().any(|hook| hook.line == launch.line && hook.decides());
                    let origin = match launch.role {
                        "hook" if is_blocking || launch.is_guard => Origin::BlockingHook,
                        "MCP server" => Origin::Server,
                        _ => Origin::Command,
                    };
                    resolver.add_command(&launch.command, part.plugin_root.as_deref(), origin);
                    if let Some(cwd) = get_server_directory(part, &launch.name) {
                        let directory = path::resolve(part.plugin_root.as_deref().unwrap_or(self.directory), cwd);
                        resolver.add_command(&launch.command, Some(&directory), origin);
                    }
                }
            }
            let programs = self.extensions.iter().flat_map(|extensions| &extensions.programs);
            for file in programs.filter(|file| !plugins.contains_key(*file)) {
                resolver.add_file(file, Origin::BlockingHook);
            }
            for (file, lean) in plugins {
                resolver.add_file(file, if *lean == Lean::Decides { Origin::BlockingHook } else { Origin::Command });
            }
        })
    }
}

fn get_machines<'a>(sides: &'a Sides<'_>) -> [&'a Machine; 2] {
    [&sides.past, &sides.gate.machine]
}

/// The `cwd` of the MCP server `name` in `part`.
fn get_server_directory<'a>(part: &'a Extension, name: &str) -> Option<&'a str> {
    let document = part.file.document.as_ref()?;
    ["mcp_servers", "mcpServers", "mcp", "mcp.servers"]
        .into_iter()
        .find_map(|key| document.at(key)?.get(name)?.text_at("cwd"))
}

/// What `add_commands` reaches on the new side, and what it reached on the old side that has been deleted.
fn resolve_dependencies(
    sides: &Sides<'_>,
    directory: &str,
    add_commands: impl Fn(&mut Resolver<'_>),
) -> BTreeMap<Dependency, FileRole> {
    let [old, new] = get_machines(sides).map(|machine| {
        let mut resolver = Resolver::new(machine, &sides.past, directory, sides.gate.root());
        add_commands(&mut resolver);
        resolver
    });
    let is_deleted = |(dependency, _): &(&Dependency, _)| !sides.gate.machine.exists(&dependency.file);
    let roles = old.found.iter().filter(is_deleted).chain(&new.found).map(|(dependency, origin)| {
        let (lean, reason) = match origin {
            Origin::Server => (Lean::Runs, "an MCP server runs it without a prompt"),
            Origin::Template => (Lean::Runs, "a shell block in a command or skill runs it without a prompt"),
            Origin::Command => (Lean::Runs, "a hook, helper or plugin runs it without a prompt"),
            Origin::BlockingHook => (Lean::Decides, "it is part of a hook or plugin that can approve or block calls"),
        };
        (dependency.clone(), FileRole { lean, reason, is_entry_point: new.entry_points.contains(&dependency.file) })
    });
    roles.collect()
}

/// Compares whole files and tasks, and reports the changes for `agent`.
pub(super) struct ContentComparison<'a> {
    pub sides: &'a Sides<'a>,
    pub agent: &'static dyn Agent,
}

impl ContentComparison<'_> {
    /// Compares the code behind the hooks in an editor's `document`.
    pub fn compare_editor_hooks(&self, document: &Node, review: &mut Review) {
        let directory = &self.sides.gate.directory;
        self.compare_all(resolve_dependencies(self.sides, directory, |it| it.add_editor_hooks(document)), review);
    }

    fn compare_all(&self, roles: BTreeMap<Dependency, FileRole>, review: &mut Review) {
        for (dependency, role) in roles {
            match &dependency.task {
                Some(task) => self.compare_task(&dependency.file, task, role, review),
                None => self.compare_content(&dependency.file, role, review),
            }
        }
    }

    fn compare_task(&self, file: &str, name: &str, role: FileRole, review: &mut Review) {
        let tasks = get_machines(self.sides).map(|machine| read_task(machine, file, name));
        let line = tasks.iter().flatten().last().map(|task| task.line);
        let definitions = tasks.map(|task| Some(task?.definition));
        if definitions[0] != definitions[1] {
            let (naming, key) =
                (self.sides.naming, format!("task {}", if name.is_empty() { "(default)" } else { name }));
            let is_removed = definitions[1].is_none();
            let cause = Cause::from_edit(naming.build_edit(file, &key, definitions), line, naming).with_values(naming);
            self.add_change(cause, role, is_removed, review);
        }
    }

    fn compare_content(&self, file: &str, role: FileRole, review: &mut Review) {
        let (sides, gate) = (self.sides, self.sides.gate);
        let contents =
            get_machines(self.sides).map(|machine| read_content(machine, gate.root(), file, role.is_entry_point));
        let is_ignored = || gate.repository.as_ref().is_some_and(|it| git::is_ignored(&gate.machine, it, file));
        let line = match &contents {
            [Ok(None), Ok(None)] => return,
            [Ok(Some(old)), Ok(Some(new))] if is_same(sides, file, old, new) => return,
            [Ok(None), _] if is_ignored() => return,
            [Ok(Some(old)), Ok(Some(new))] => {
                let common = old.bytes.iter().zip(&new.bytes).take_while(|(old, new)| old == new);
                u32::try_from(common.filter(|(byte, _)| **byte == b'\n').count() + 1).ok()
            }
            _ => None,
        };
        let is_removed = matches!(contents[1], Ok(None));
        let digests = contents.map(|content| match content {
            Ok(content) => content.map(|it| format!("{} {}", compute_digest(&it.bytes), it.can_start)),
            Err(error) => Some(error.to_string()),
        });
        let cause = Cause::from_edit(sides.naming.build_edit(file, path::name(file), digests), line, sides.naming);
        self.add_change(cause, role, is_removed, review);
    }

    fn add_change(&self, cause: Cause, role: FileRole, is_removed: bool, review: &mut Review) {
        if is_removed && role.lean == Lean::Runs {
            review.add_tightening(self.agent, cause);
        } else {
            review.unknown.push(Remark::new(self.agent, role.reason, cause));
        }
    }
}

struct Content {
    bytes: Vec<u8>,
    /// A guard that cannot be started stops nothing.
    can_start: bool,
}

/// A link that leaves `root` has its target as its content.
fn read_content(machine: &Machine, root: &str, file: &str, is_in_command: bool) -> io::Result<Option<Content>> {
    if let Some(target) = machine.follow_links(file).filter(|target| path::below(root, target).is_none()) {
        return Ok(Some(Content { bytes: target.into(), can_start: false }));
    }
    let bytes = if machine.is_directory(file) {
        machine.list(file).map(|_| None)?
    } else {
        machine.read(file, LARGEST_GIT_FILE)?
    };
    Ok(bytes.map(|bytes| {
        let is_program = is_in_command || bytes.starts_with(b"#!") || bytes.contains(&0);
        Content { can_start: is_program && machine.is_executable(file), bytes }
    }))
}

/// Whether `new` is `old`, or what git makes of it in a checkout.
fn is_same(sides: &Sides<'_>, file: &str, old: &Content, new: &Content) -> bool {
    let machine = &sides.gate.machine;
    let is_in_lfs = || {
        let digest = compute_digest(&new.bytes);
        old.bytes.starts_with(format!("version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\n").as_bytes())
    };
    let is_converted = || {
        let real = machine.follow_links(file);
        let converted = git::checked_out(machine, &sides.past, real.as_deref().unwrap_or(file), &old.bytes);
        converted.is_some_and(|it| it == new.bytes)
    };
    // Asking git is slow, and it only converts line ends, `$Id$` and encodings.
    let may_be_converted =
        || str::from_utf8(&new.bytes).map_or(true, |it| it.contains(['\r', '\0']) || it.contains("$Id"));
    (old.bytes == new.bytes || is_in_lfs() || may_be_converted() && is_converted())
        && (old.can_start == new.can_start
            || old.bytes != new.bytes && sides.past.is_executable(file) == machine.is_executable(file))
}
