//! Plugins, installed or in a skills directory: their hooks, mods, servers, monitors and skills.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use leastwise_model::{Layer, path};
use leastwise_policy::FileSystem;

use super::{helpers, hooks, parse_json, servers, skills};
use crate::claude::config_directory;
use crate::{Extension, FileState, Machine, Node, Settings, SettingsFile};

const MANIFEST: &str = ".claude-plugin/plugin.json";
const MARKETPLACE: &str = ".claude-plugin/marketplace.json";

/// The marketplace in the id of a plugin that lies in a skills directory.
const SKILLS_MARKETPLACE: &str = "skills-dir";

/// One kind of component that a manifest holds inline or lists files of.
struct Component {
    manifest_keys: &'static [&'static str],
    /// The file that is read even if the manifest does not list it.
    default_file: &'static str,
    add_inline: fn(&Node, &mut Extension),
    add_file: fn(&Node, &mut Extension),
}

const COMPONENTS: [Component; 5] = [
    Component {
        manifest_keys: &["hooks"],
        default_file: "hooks/hooks.json",
        add_inline: |events, part| hooks::add(Some(events.get("hooks").unwrap_or(events)), part),
        add_file: |document, part| {
            hooks::add(document.get("hooks"), part);
            hooks::add_mods(document.get("modules"), part);
        },
    },
    Component {
        manifest_keys: &["mcpServers"],
        default_file: ".mcp.json",
        add_inline: add_mcp_servers,
        add_file: add_mcp_servers,
    },
    Component {
        manifest_keys: &["lspServers"],
        default_file: ".lsp.json",
        add_inline: add_lsp_servers,
        add_file: add_lsp_servers,
    },
    Component {
        manifest_keys: &["experimental.monitors", "monitors"],
        default_file: "monitors/monitors.json",
        add_inline: add_monitors,
        add_file: add_monitors,
    },
    Component {
        manifest_keys: &["settings"],
        default_file: "settings.json",
        add_inline: add_status_line,
        add_file: add_status_line,
    },
];

fn add_mcp_servers(node: &Node, part: &mut Extension) {
    servers::add(Some(node.get("mcpServers").unwrap_or(node)), part);
}

fn add_lsp_servers(node: &Node, part: &mut Extension) {
    let servers = node.get("lspServers").unwrap_or(node).entries().iter();
    helpers::add_commands(servers.map(|(_, server)| server), "LSP server", part);
}

fn add_monitors(node: &Node, part: &mut Extension) {
    helpers::add_commands(node.items().iter().chain([node]), "monitor", part);
}

fn add_status_line(settings: &Node, part: &mut Extension) {
    helpers::add_commands(settings.get("subagentStatusLine").into_iter(), "helper", part);
}

/// The `enabledPlugins` entry of the highest rank for each plugin id: whether it is on, and which layer says so.
fn get_switches(settings: &Settings) -> BTreeMap<&str, (bool, Layer)> {
    let mut switches = BTreeMap::new();
    for (file, document) in settings.documents() {
        for (id, value) in document.entries_at("enabledPlugins") {
            switches.entry(id.as_str()).or_insert((value.as_bool() != Some(false), file.layer));
        }
    }
    switches
}

/// The installed plugins that `settings` enable. One that managed settings enable counts as managed.
pub(super) fn load_installed(machine: &Machine, settings: &Settings) -> Vec<Arc<Extension>> {
    let mut parts = Vec::new();
    for (id, (_, layer)) in get_switches(settings).into_iter().filter(|(_, (is_on, _))| *is_on) {
        if let Some(root) = &*machine.cached(&format!("plugin:{id}"), || installed_at(machine, id)) {
            let layer = if layer == Layer::Managed { layer } else { Layer::User };
            parts.extend(load(machine, root, layer, id.split('@').next().unwrap_or(id)).iter().cloned());
        }
    }
    parts
}

/// Whether `part` belongs to a plugin from a marketplace.
pub(super) fn is_installed(part: &Extension) -> bool {
    part.plugin_root.as_deref().and_then(path::parent).is_some_and(|parent| path::name(parent) != "skills")
}

/// The plugins that need no installation: those directly inside `skills` in each of `config_directories`.
/// A plugin in an earlier directory hides a later one of the same name.
pub(super) fn load_from_skills(
    machine: &Machine,
    settings: &Settings,
    config_directories: &[(String, Layer)],
) -> Vec<Arc<Extension>> {
    let switches = get_switches(settings);
    let (mut parts, mut layer_by_name) = (Vec::new(), BTreeMap::new());
    for (directory, layer) in config_directories {
        let manifests = machine.cached(&format!("manifests:{}:{directory}", layer.name()), || {
            let roots = machine.list(&path::resolve(directory, "skills")).unwrap_or_default().into_iter();
            let roots = roots.filter(|root| machine.is_directory(root));
            roots.map(|root| (load_manifest(machine, &root, *layer), root)).collect::<Vec<_>>()
        });
        for (manifest, root) in manifests.iter().filter(|(manifest, _)| manifest.state != FileState::Absent) {
            let name = get_name(manifest, root);
            let is_on_by_default =
                manifest.in_force().and_then(|it| it.get("defaultEnabled")?.as_bool()) != Some(false);
            let is_on = switches.get(&*format!("{name}@{SKILLS_MARKETPLACE}")).map_or(is_on_by_default, |it| it.0);
            if is_on && layer_by_name.entry(name.to_owned()).or_insert(*layer) == layer {
                parts.extend(load(machine, root, *layer, name).iter().cloned());
            }
        }
    }
    parts
}

/// What a project that is itself a plugin or a marketplace hands to whoever installs it.
pub(super) fn load_published(machine: &Machine, root: &str) -> Vec<Arc<Extension>> {
    let marketplace = SettingsFile::load(machine, &path::resolve(root, MARKETPLACE), Layer::Project, parse_json);
    let mut listing = Extension::of(marketplace.clone(), Some(path::name(root)));
    if let Some(document) = marketplace.in_force() {
        helpers::add_from_marketplace(document, &mut listing);
        document.items_at("plugins").iter().for_each(|entry| add_inline_components(entry, &mut listing));
    }
    let mut parts = vec![Arc::new(listing)];
    // A listed plugin needs no manifest. One that has a manifest is loaded as a project of its own.
    for directory in marketplace.in_force().into_iter().flat_map(|it| list_local_plugins(it, root)) {
        if load_manifest(machine, &directory, Layer::Project).state == FileState::Absent {
            parts.extend(load(machine, &directory, Layer::Project, path::name(&directory)).iter().cloned());
        }
    }
    let manifest = load_manifest(machine, root, Layer::Project);
    if manifest.state != FileState::Absent {
        parts.extend(load(machine, root, Layer::Project, get_name(&manifest, root)).iter().cloned());
    }
    parts
}

/// The directories below `root` that `marketplace` gives as a plugin's `source`, with and without its `pluginRoot`.
fn list_local_plugins(marketplace: &Node, root: &str) -> BTreeSet<String> {
    let plugin_root = marketplace.at("metadata.pluginRoot").and_then(Node::as_str).unwrap_or(".");
    let base = path::resolve(root, plugin_root);
    let sources = marketplace.items_at("plugins").iter().filter_map(|entry| entry.text_at("source"));
    let directories = sources.flat_map(|source| [path::resolve(root, source), path::resolve(&base, source)]);
    directories.filter(|directory| path::below(root, directory).is_some()).collect()
}

fn load_manifest(machine: &Machine, root: &str, layer: Layer) -> Arc<SettingsFile> {
    SettingsFile::load(machine, &path::resolve(root, MANIFEST), layer, parse_json)
}

fn get_name<'a>(manifest: &'a SettingsFile, root: &'a str) -> &'a str {
    manifest.in_force().and_then(|it| it.text_at("name")).unwrap_or(path::name(root))
}

/// The folder on record or, failing that, the last version in the cache.
fn installed_at(machine: &Machine, id: &str) -> Option<String> {
    let plugins = path::resolve(&config_directory(machine), "plugins");
    let records =
        SettingsFile::load(machine, &path::resolve(&plugins, "installed_plugins.json"), Layer::User, parse_json);
    let record = records.in_force().and_then(|it| it.get("plugins")?.get(id));
    let installs = record.into_iter().flat_map(|record| record.items().iter().chain([record]));
    let mut recorded = installs.filter_map(|it| Some(path::resolve(&plugins, it.get("installPath")?.as_str()?)));
    recorded.find(|root| machine.is_directory(root)).or_else(|| {
        let (name, marketplace) = id.split_once('@')?;
        let versions = machine.list(&path::resolve(&plugins, &format!("cache/{marketplace}/{name}"))).ok()?;
        let numbers =
            |root: &String| path::name(root).split('.').map(|it| it.parse().unwrap_or(0)).collect::<Vec<u64>>();
        versions.into_iter().filter(|root| machine.is_directory(root)).max_by_key(numbers)
    })
}

/// The values that `manifest` gives for `component`, each a path or inline content.
fn list_entries<'a>(manifest: &'a Node, component: &Component) -> impl Iterator<Item = &'a Node> {
    let values = component.manifest_keys.iter().filter_map(|key| manifest.at(key));
    values.flat_map(|value| if value.items().is_empty() { std::slice::from_ref(value) } else { value.items() })
}

fn add_inline_components(manifest: &Node, part: &mut Extension) {
    for component in &COMPONENTS {
        list_entries(manifest, component).for_each(|entry| (component.add_inline)(entry, part));
    }
}

/// One part for each file of the plugin at `root`.
fn load(machine: &Machine, root: &str, layer: Layer, name: &str) -> Arc<Vec<Arc<Extension>>> {
    machine.cached(&format!("plugin:{}:{name}:{root}", layer.name()), || {
        let new_part = |file| Extension { plugin_root: Some(root.to_owned()), ..Extension::of(file, Some(name)) };
        let manifest = load_manifest(machine, root, layer);
        let mut parts = vec![new_part(manifest.clone())];
        manifest.in_force().inspect(|document| add_inline_components(document, &mut parts[0]));
        for component in &COMPONENTS {
            let listed = manifest.in_force().into_iter().flat_map(|it| list_entries(it, component));
            let relative_paths = listed.filter_map(Node::as_str).chain([component.default_file]);
            for path in relative_paths.map(|relative| path::resolve(root, relative)).collect::<BTreeSet<_>>() {
                // One file can hold several components, and must stay one part.
                let index = parts.iter().position(|part| *part.file.path == path).unwrap_or_else(|| {
                    parts.push(new_part(SettingsFile::load(machine, &path, layer, parse_json)));
                    parts.len() - 1
                });
                let file = parts[index].file.clone();
                file.in_force().inspect(|document| (component.add_file)(document, &mut parts[index]));
            }
        }
        let skills = skills::load_below(machine, root, layer, Some(name));
        parts.extend(skills.into_iter().map(|part| Extension { plugin_root: Some(root.to_owned()), ..part }));
        parts.into_iter().map(Arc::new).collect()
    })
}
