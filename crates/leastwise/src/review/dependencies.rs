//! The files and tasks of a repository that a command runs or statically loads. Nothing is executed.

pub mod embedded;
mod imports;
mod shell;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use leastwise_agents::Machine;
use leastwise_model::path;
use leastwise_policy::{FileSystem, matches_wildcard};
use tasks::Runner;
pub use tasks::read_task;

const SHELL_EXTENSIONS: [&str; 8] = ["sh", "bash", "zsh", "fish", "ps1", "psm1", "cmd", "bat"];
const MODULE_EXTENSIONS: [&str; 9] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "rb"];
const OTHER_EXTENSIONS: [&str; 8] = ["py", "pl", "php", "lua", "go", "awk", "jq", "exe"];
/// Languages whose files count only where a command line names them.
const OPERAND_EXTENSIONS: [&str; 16] = [
    "dart", "cs", "csx", "fsx", "clj", "cljs", "bb", "java", "kts", "groovy", "scala", "swift", "exs", "jl", "nu", "rs",
];
const DATA_EXTENSIONS: [&str; 13] =
    ["json", "jsonc", "yaml", "yml", "toml", "ini", "conf", "cfg", "env", "txt", "list", "csv", "tsv"];
/// Files that change with a dependency bump or with ordinary work, even where a hook reads them.
const UNTRACKED_DATA: [&str; 14] = [
    "CMakeLists.txt",
    "*.md",
    "*.log",
    "*.jsonl",
    "*.lock",
    "*-lock.*",
    "package.json",
    "composer.json",
    "Cargo.toml",
    "pyproject.toml",
    "go.mod",
    "go.sum",
    "requirements*.txt",
    ".gitignore",
];

/// What a command or a source file names. `*` in a path stands for text that is computed at run time.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Reference {
    /// A file that is executed.
    Script(String),
    /// A JavaScript or Ruby module, relative to the importing file.
    Import(String),
    /// A Python module, with slashes for dots.
    PythonModule(String),
    /// A file that is read.
    Data(String),
    /// An argument of a program that may run it or read it. It counts only on the command line itself.
    Operand(String),
    /// A possible policy file. It counts only for a hook that can block.
    Policy(String),
    /// A directory from which other references may be resolved.
    Directory(String),
    /// A package script or a recipe, and the task file if the command names one. An empty name is the default task.
    Task(Runner, String, Option<String>),
}

/// A whole file, or one task in it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub file: String,
    pub task: Option<String>,
}

/// What starts a command. It decides how far the command is followed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// An MCP server, which is often the project's own product: only its entry point counts.
    Server,
    /// A shell block in a prompt: its code counts, and the files that it prints do not.
    Template,
    /// A hook or helper that cannot block a call: its code counts.
    Command,
    /// A hook or plugin that can approve or block calls: the data that it reads counts too.
    BlockingHook,
}

/// Collects the dependencies of commands that start in `directory`.
pub struct Resolver<'a> {
    machine: &'a Machine,
    cache: &'a Machine,
    directory: &'a str,
    root: &'a str,
    pub found: BTreeMap<Dependency, Origin>,
    /// The files that a command executes itself, so that their executable bit matters.
    pub entry_points: BTreeSet<String>,
    pending: Vec<(Dependency, Origin)>,
    /// Real paths, so that a loop of links ends.
    expanded: BTreeSet<(Dependency, Origin)>,
}

impl<'a> Resolver<'a> {
    /// `cache` keeps parsed sources, and can be shared with the resolver of another revision.
    pub fn new(machine: &'a Machine, cache: &'a Machine, directory: &'a str, root: &'a str) -> Self {
        let (found, entry_points, pending, expanded) = Default::default();
        Self { machine, cache, directory, root, found, entry_points, pending, expanded }
    }

    /// Follows a `command` from a file in `base_directory`, such as a plugin's root.
    pub fn add_command(&mut self, command: &str, base_directory: Option<&str>, origin: Origin) {
        let references = shell::find_references(command);
        self.resolve_all(&references, base_directory.unwrap_or(self.directory), origin, true);
        self.entry_points.extend(self.pending.iter().map(|(dependency, _)| dependency.file.clone()));
        self.expand_pending();
    }

    /// Follows a source `file` that the agent loads.
    pub fn add_file(&mut self, file: &str, origin: Origin) {
        self.add(file.to_owned(), None, origin);
        self.expand_pending();
    }

    fn add(&mut self, file: String, task: Option<String>, origin: Origin) {
        if self.record(Dependency { file: file.clone(), task: task.clone() }, origin) {
            self.pending.push((Dependency { file, task }, origin));
        }
    }

    /// Returns whether `dependency` belongs to the repository. Installed packages do not.
    fn record(&mut self, dependency: Dependency, origin: Origin) -> bool {
        let is_foreign = |name| [".git", "node_modules", ".venv"].contains(&name);
        let is_own = path::below(self.root, &dependency.file).is_some_and(|rest| !rest.split('/').any(is_foreign));
        if is_own {
            let known = self.found.entry(dependency).or_insert(origin);
            *known = origin.max(*known);
        }
        is_own
    }

    fn expand_pending(&mut self) {
        while let Some((Dependency { file, task }, origin)) = self.pending.pop() {
            let real = self.machine.follow_links(&file).unwrap_or_else(|| file.clone());
            let is_hidden = path::below(self.root, &file).is_some_and(|rest| rest.starts_with('.'));
            if origin == Origin::Server && task.is_none() && !is_hidden
                || path::below(self.root, &real).is_none()
                || !self.expanded.insert((Dependency { file: real.clone(), task: task.clone() }, origin))
            {
                continue;
            }
            let references = match &task {
                Some(name) => {
                    let commands = read_task(self.machine, &file, name).map(|task| task.commands).unwrap_or_default();
                    Arc::new(commands.iter().flat_map(|command| shell::find_references(command)).collect())
                }
                None => {
                    let text = self.machine.text(&file).unwrap_or_default();
                    self.cache.cached(&format!("{file}\0{text}"), || find_file_references(&file, &text))
                }
            };
            for directory in BTreeSet::from([&file, &real]).into_iter().filter_map(|file| path::parent(file)) {
                self.resolve_all(&references, directory, origin, false);
            }
        }
    }

    fn resolve_all(&mut self, references: &BTreeSet<Reference>, own_directory: &str, origin: Origin, is_command: bool) {
        // A script computes its base from its own location or from the project's, and either can be meant.
        let ancestors = path::ancestors(own_directory).take_while(|above| path::below(self.root, above).is_some());
        let mut bases: BTreeSet<_> = ancestors.chain([self.directory]).map(str::to_owned).collect();
        let entered = references.iter().filter_map(|reference| match reference {
            Reference::Directory(name) => Some(self.find_paths(&bases, name)),
            _ => None,
        });
        let entered: Vec<_> = entered.flatten().filter(|found| self.machine.is_directory(found)).collect();
        bases.extend(entered);
        for reference in references {
            match reference {
                // A test suite that a hook starts is the project's ordinary source.
                Reference::Script(name) | Reference::Data(name) if !is_command && is_in_test_directory(name) => {}
                Reference::Script(name) => {
                    for found in self.find_paths(&bases, name) {
                        self.add_module(&found, origin);
                    }
                    // `node tools/guard` omits the extension.
                    if !name.contains('*') && get_extension(name).is_none() {
                        bases.iter().for_each(|base| self.add_module(&path::resolve(base, name), origin));
                    }
                }
                Reference::Import(name) => self.add_module(&path::resolve(own_directory, name), origin),
                Reference::PythonModule(name) if name.starts_with('.') => {
                    self.add_python_module(own_directory, name, origin);
                }
                Reference::PythonModule(name) => {
                    for base in bases.iter().cloned().chain([path::resolve(self.directory, "src")]) {
                        self.add_python_module(&base, name, origin);
                    }
                }
                Reference::Data(name) if origin == Origin::BlockingHook || origin == Origin::Command && is_command => {
                    for file in self.find_paths(&bases, name) {
                        let is_data = get_extension(&file).is_none_or(|it| DATA_EXTENSIONS.contains(&it));
                        if is_data && self.is_file(&file) && !is_untracked_data(&file) {
                            self.record(Dependency { file, task: None }, origin);
                        }
                    }
                }
                Reference::Operand(name) if is_command && !is_in_test_directory(name) => {
                    let is_script =
                        is_code(name) || get_extension(name).is_some_and(|it| OPERAND_EXTENSIONS.contains(&it));
                    for file in self.find_paths(&bases, name) {
                        if (is_script || origin == Origin::BlockingHook) && self.is_file(&file) {
                            self.add_module(&file, origin);
                        }
                    }
                }
                Reference::Policy(name) if origin == Origin::BlockingHook && !is_in_test_directory(name) => {
                    for file in self.find_paths(&bases, name) {
                        if self.is_file(&file) && !is_untracked_data(&file) {
                            self.record(Dependency { file, task: None }, origin);
                        }
                    }
                }
                Reference::Task(runner, name, task_file) => {
                    let names = task_file.as_deref().map_or(runner.list_file_names().to_vec(), |file| vec![file]);
                    for base in &bases {
                        let file = names.iter().map(|name| path::resolve(base, name)).find(|it| self.is_file(it));
                        file.into_iter().for_each(|file| self.add(file, Some(name.clone()), origin));
                    }
                }
                Reference::Data(_) | Reference::Directory(_) | Reference::Operand(_) | Reference::Policy(_) => {}
            }
        }
    }

    /// Adds the file that `module` is, with or without an extension, or the index file of that directory.
    fn add_module(&mut self, module: &str, origin: Origin) {
        if self.is_file(module) {
            if !is_untracked_data(module) {
                self.add(module.to_owned(), None, origin);
            }
            return;
        }
        // `go run DIRECTORY` compiles every file of the package.
        if origin != Origin::Server && self.is_file(&format!("{module}/main.go")) {
            for file in self.find_paths(&BTreeSet::from([module.to_owned()]), "*.go") {
                if !file.ends_with("_test.go") {
                    self.add(file, None, origin);
                }
            }
        }
        // TypeScript imports `a.ts` as `a.js`.
        let stem = [".js", ".mjs", ".cjs"].iter().find_map(|it| module.strip_suffix(it)).unwrap_or(module);
        let stems = [stem.to_owned(), format!("{module}/index")];
        let files = stems.iter().flat_map(|stem| MODULE_EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
        for file in files.chain([format!("{module}/__main__.py"), format!("{module}/main.go")]) {
            if self.is_file(&file) {
                self.add(file, None, origin);
            }
        }
    }

    /// Adds the module `name` below `base`, and the `__init__.py` of each package on the way.
    fn add_python_module(&mut self, base: &str, name: &str, origin: Origin) {
        let mut module = base.to_owned();
        for segment in name.split('/') {
            module = path::resolve(&module, segment);
            for file in [format!("{module}.py"), format!("{module}/__init__.py")] {
                if self.is_file(&file) {
                    self.add(file, None, origin);
                }
            }
        }
    }

    /// The existing paths that `pattern` matches below any of `bases`.
    fn find_paths(&self, bases: &BTreeSet<String>, pattern: &str) -> Vec<String> {
        if !pattern.contains('*') {
            return bases.iter().map(|base| path::resolve(base, pattern)).filter(|it| self.exists(it)).collect();
        }
        let mut paths = Vec::from_iter(bases.iter().cloned());
        for segment in pattern.split('/') {
            let expand = |directory: &String| match segment.contains('*') {
                true if self.machine.is_directory(directory) => {
                    let children = self.machine.list(directory).unwrap_or_default().into_iter();
                    children.filter(|child| matches_wildcard(segment, path::name(child))).collect()
                }
                _ => vec![path::resolve(directory, segment)],
            };
            paths = paths.iter().flat_map(expand).filter(|found| self.exists(found)).collect();
        }
        paths
    }

    fn exists(&self, file: &str) -> bool {
        path::below(self.root, file).is_some() && self.machine.may_exist(file)
    }

    fn is_file(&self, file: &str) -> bool {
        self.exists(file) && !self.machine.is_directory(file)
    }
}

fn find_file_references(file: &str, text: &str) -> BTreeSet<Reference> {
    let interpreter = text.lines().next().filter(|line| line.starts_with("#!"));
    match (get_extension(file), interpreter) {
        _ if text.contains('\0') => BTreeSet::new(),
        (Some(extension), _) if SHELL_EXTENSIONS.contains(&extension) => shell::find_references(text),
        (_, Some(line)) if line.split([' ', '/']).any(|word| word.ends_with("sh")) => shell::find_references(text),
        (None, None) => shell::find_references(text).into_iter().chain(imports::find_references(text)).collect(),
        (_, None) if !is_code(file) => BTreeSet::new(),
        _ => imports::find_references(text),
    }
}

fn get_extension(file: &str) -> Option<&str> {
    path::name(file).trim_start_matches('.').rsplit_once('.').map(|(_, extension)| extension)
}

fn is_code(file: &str) -> bool {
    let mut extensions = SHELL_EXTENSIONS.iter().chain(&MODULE_EXTENSIONS).chain(&OTHER_EXTENSIONS);
    get_extension(file).is_some_and(|extension| extensions.any(|known| *known == extension))
}

/// Whether `pattern` names exactly one file, in a data format.
fn is_literal_data_path(pattern: &str) -> bool {
    !pattern.contains(['*', COMPUTED]) && get_extension(pattern).is_some_and(|it| DATA_EXTENSIONS.contains(&it))
}

fn is_in_test_directory(relative_path: &str) -> bool {
    relative_path.split('/').rev().skip(1).any(|name| ["test", "tests", "__tests__"].contains(&name))
}

fn is_untracked_data(file: &str) -> bool {
    UNTRACKED_DATA.iter().any(|pattern| matches_wildcard(pattern, path::name(file)))
}

/// `text` as a relative path pattern, where [`COMPUTED`] marks a part that is not known. `None` if no literal part
/// remains.
fn to_pattern(text: &str) -> Option<String> {
    let text = text.replace('\\', "/");
    let mut rest = text.as_str();
    // A leading computed part is taken for a base directory.
    while let Some((_, relative)) = rest.split_once('/').filter(|(first, _)| first.ends_with(COMPUTED)) {
        rest = relative;
    }
    let pattern = rest.replace([COMPUTED, '?'], "*");
    let is_specific = pattern.contains(char::is_alphanumeric) || pattern.contains("..") && !pattern.contains('*');
    (is_specific && !pattern.contains('\n') && !pattern.starts_with('~')).then_some(pattern)
}

/// Marks text that is computed at run time.
const COMPUTED: char = '\u{1}';
