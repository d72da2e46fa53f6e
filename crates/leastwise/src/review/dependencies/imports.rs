//! What a JavaScript, TypeScript, Python or Ruby source imports, spawns and reads, judged line by line.

use std::collections::BTreeSet;

use super::{COMPUTED, Reference, is_code, is_literal_data_path, shell, to_pattern};

const IMPORT_PREFIXES: [&str; 6] = ["from", "import", "import(", "require(", "require", "URL("];
const SPAWN_CALLS: [&str; 11] = [
    "spawn",
    "execSync",
    "execFile",
    "execa",
    "exec(",
    "fork(",
    "subprocess.",
    "system(",
    "Popen",
    "run_path",
    "spec_from_file",
];
const READ_CALLS: [&str; 6] = ["open(", "readFile", "read_text", "read_bytes", ".read(", ".file("];
const PATH_BUILDERS: [&str; 7] = ["join(", "resolve(", " / ", "Path(", "with_name(", "__dirname", "__file__"];
/// How many lines the arguments of a spawn call are taken to span.
const ARGUMENT_LINE_COUNT: usize = 4;

pub(super) fn find_references(source: &str) -> BTreeSet<Reference> {
    let mut references = BTreeSet::new();
    let contains_any = |text: &str, needles: &[&str]| needles.iter().any(|needle| text.contains(needle));
    let is_comment = |line: &str| ["#", "//", "/*", "* "].iter().any(|mark| line.starts_with(mark));
    let lines: Vec<_> = source.lines().map(str::trim).filter(|line| !is_comment(line)).collect();
    let spawns = lines.iter().any(|line| contains_any(line, &SPAWN_CALLS));
    let mut last_spawn_index = None;
    for (index, line) in lines.iter().enumerate() {
        add_python_imports(&lines[index..], &mut references);
        let literals = find_literals(line);
        if contains_any(line, &SPAWN_CALLS) {
            last_spawn_index = Some(index);
            let words: Vec<_> = literals.iter().map(|literal| literal.text.replace(COMPUTED, "$X")).collect();
            references.extend(shell::find_references(&words.join(" ")));
        }
        let is_spawned = last_spawn_index.is_some_and(|spawn| index - spawn < ARGUMENT_LINE_COUNT);
        let builds_path = contains_any(line, &PATH_BUILDERS);
        let loads_path = builds_path && contains_any(line, &["require(", "import("]);
        for (position, literal) in literals.iter().enumerate() {
            let is_relative =
                literal.text.starts_with('.') && IMPORT_PREFIXES.iter().any(|it| literal.prefix.ends_with(it));
            if (is_relative || literal.prefix.ends_with("require_relative")) && !line.starts_with("import type") {
                references.insert(Reference::Import(literal.text.clone()));
                continue;
            }
            for pattern in join_segments(&literals[..=position]).iter().filter_map(|text| to_pattern(text)) {
                if line.contains("sys.path") {
                    references.insert(Reference::Directory(pattern));
                } else if pattern.starts_with('*') {
                    // Usually a glob over the project's sources, and never a static load.
                } else if is_code(&pattern) && (is_spawned || spawns && builds_path) || loads_path {
                    references.extend((!pattern.contains('*')).then_some(Reference::Script(pattern)));
                } else if builds_path || contains_any(line, &READ_CALLS) {
                    references.insert(Reference::Data(pattern));
                } else if is_literal_data_path(&pattern) && is_assigned(literal, line) {
                    references.insert(Reference::Policy(pattern));
                }
            }
        }
    }
    references
}

/// A string literal, and the code between the previous literal and it.
struct Literal<'a> {
    prefix: &'a str,
    text: String,
}

/// Whether `literal` is the value of a variable or its default, and not a list item or one side of a comparison.
fn is_assigned(literal: &Literal<'_>, line: &str) -> bool {
    let ends_with_any = |suffixes: &[&str]| suffixes.iter().any(|suffix| literal.prefix.ends_with(suffix));
    ends_with_any(&["=", "||", "??"]) && !ends_with_any(&["==", "!="])
        || literal.prefix == "," && (line.contains("environ.get(") || line.contains("getenv("))
}

fn find_literals(line: &str) -> Vec<Literal<'_>> {
    let (mut literals, mut rest) = (Vec::new(), line);
    while let Some(start) = rest.find(['"', '\'', '`'])
        && let Some((content, after)) = rest[start + 1..].split_once(&rest[start..=start])
    {
        // Interpolations: `${name}` and `{name}`.
        let mut pieces = content.split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            text = format!("{}{COMPUTED}{}", text.trim_end_matches('$'), piece.split_once('}').map_or("", |it| it.1));
        }
        literals.push(Literal { prefix: rest[..start].trim(), text });
        rest = after;
    }
    literals
}

/// The last of `literals`, alone and joined to those before it, as in `join(root, "a", "b")` or `root / "a" / "b"`.
fn join_segments(literals: &[Literal<'_>]) -> Vec<String> {
    let mut paths = Vec::<String>::new();
    for literal in literals.iter().rev().take(8) {
        paths.push(paths.last().map_or(literal.text.clone(), |suffix| format!("{}/{suffix}", literal.text)));
        if !matches!(literal.prefix, "," | "/") {
            break;
        }
    }
    paths
}

/// Adds the modules of the import statements that start on the first of `lines`.
fn add_python_imports(lines: &[&str], references: &mut BTreeSet<Reference>) {
    let list_names = |text: &str| -> Vec<String> {
        text.split([',', '(', ')']).filter_map(|item| item.split_whitespace().next()).map(str::to_owned).collect()
    };
    let strip_comment = |line: &str| line.split('#').next().unwrap_or_default().to_owned();
    for statement in
        lines[0].split(';').map(str::trim).filter(|it| it.starts_with("from ") || it.starts_with("import "))
    {
        let mut statement = strip_comment(statement);
        let mut continuations = lines[1..].iter();
        while statement.contains('(')
            && !statement.contains(')')
            && let Some(line) = continuations.next()
        {
            statement += &strip_comment(line);
        }
        let modules = match statement.strip_prefix("from ").and_then(|rest| rest.split_once(" import")) {
            Some((package, names)) => {
                let separator = if package.ends_with('.') { "" } else { "." };
                list_names(names).iter().map(|name| format!("{}{separator}{name}", package.trim())).collect()
            }
            None if statement.contains(['"', '\'', '{']) => Vec::new(),
            None => list_names(statement.strip_prefix("import ").unwrap_or_default()),
        };
        references.extend(modules.iter().map(|module| {
            let name = module.trim_start_matches('.');
            let base = match module.len() - name.len() {
                0 => String::new(),
                dot_count => format!("./{}", "../".repeat(dot_count - 1)),
            };
            Reference::PythonModule(base + &name.replace('.', "/"))
        }));
    }
}
