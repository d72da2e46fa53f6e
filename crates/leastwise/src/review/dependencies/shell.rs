//! What a shell command or script runs and reads. The operands of linters and formatters are not followed.

use std::collections::{BTreeMap, BTreeSet};

use leastwise_shell::{ConstructKind, ExpansionKind, RedirectKind, Run, Script, Traits, Word};

use super::{COMPUTED, Reference, imports, is_code, is_literal_data_path, tasks, to_pattern};

const READERS: [&str; 11] = ["cat", "cp", "grep", "egrep", "rg", "head", "tail", "jq", "yq", "sed", "awk"];
/// Programs that never run the files that they are given.
const SOURCE_TOOLS: &str = "prettier eslint biome oxlint oxfmt dprint stylelint tsc vue-tsc ruff black isort flake8 \
    pylint mypy pyright pytest jest vitest gofmt goimports rustfmt rubocop shellcheck shfmt clang-format swiftlint \
    phpstan php-cs-fixer markdownlint git";
/// Utilities that only print, test or write their operands.
const FILE_UTILITIES: &str = "echo printf test [ [[ ls wc stat diff cmp find touch chmod mkdir rm mv tee";
const SOURCE_SUBCOMMANDS: [&str; 8] = ["test", "lint", "fmt", "format", "check", "analyze", "vet", "build"];
/// Interpreters that `pnpm` and `yarn` start by name.
const PACKAGE_INTERPRETERS: [&str; 5] = ["tsx", "ts-node", "node", "zx", "vite-node"];
const DIRECTORY_OPTIONS: [&str; 7] =
    ["-C", "--cwd", "--dir", "--directory", "--prefix", "--project", "--working-directory"];
const PRELOAD_OPTIONS: [&str; 6] = ["-r", "--require", "--import", "--loader", "-f", "-File"];
const INLINE_OPTIONS: [&str; 4] = ["-c", "-e", "-p", "--eval"];
/// How many values one word can expand to.
const MAX_VALUE_COUNT: usize = 64;
const MAX_VALUE_LENGTH: usize = 4096;

pub(super) fn find_references(source: &str) -> BTreeSet<Reference> {
    let source = source.replace("\r\n", "\n");
    let script = Script::parse(&source);
    let mut finder = Finder::default();
    finder.read_variables(&script);
    script.view(|view| view.runs.iter().for_each(|run| finder.add_run(run)));
    let redirects = script.commands.iter().flat_map(|command| &command.redirects);
    for redirect in redirects.chain(script.constructs.iter().flat_map(|construct| &construct.redirects)) {
        if redirect.kind == RedirectKind::Read {
            let values = finder.expand(&redirect.target);
            finder.add_paths(Reference::Data, &values);
            finder.input_files.extend(values);
        }
    }
    if finder.executes_input {
        let scripts: Vec<_> = finder.input_files.iter().filter(|it| is_literal_script(it)).cloned().collect();
        finder.add_paths(Reference::Script, &scripts);
    }
    // Where the syntax is not understood, as in PowerShell, every script that is named counts.
    if script.fault.is_some() {
        let words = source.split(|it: char| it.is_whitespace() || "\"';&|=()".contains(it)).filter(|it| is_code(it));
        let names = words.map(|word| word.replace('\\', "/")).map(|word| match word.split_once('/') {
            Some((base, rest)) if base.contains(['$', '%']) || base.is_empty() => rest.to_owned(),
            _ => word,
        });
        finder.add_paths(Reference::Script, &names.collect::<Vec<_>>());
    }
    finder.references
}

fn is_literal_script(value: &str) -> bool {
    is_code(value) && is_literal_path(value)
}

/// Whether `value` names one file, below a base directory that may be computed.
fn is_literal_path(value: &str) -> bool {
    to_pattern(value).is_some_and(|pattern| !pattern.contains('*'))
}

/// Whether the file name of `program` is among the space-separated `names`.
fn is_listed(names: &str, program: &str) -> bool {
    names.split(' ').any(|name| program.rsplit('/').next() == Some(name))
}

#[derive(Default)]
struct Finder {
    /// Every value that the script assigns to each variable.
    variables: BTreeMap<String, Vec<String>>,
    functions: BTreeSet<String>,
    /// The files that `cat` or a redirection reads.
    input_files: Vec<String>,
    /// Whether `eval` is used, or an interpreter reads its program from standard input.
    executes_input: bool,
    references: BTreeSet<Reference>,
}

impl Finder {
    fn read_variables(&mut self, script: &Script<'_>) {
        let mut assignments = Vec::<(&str, &Word<'_>, usize)>::new();
        for command in &script.commands {
            assignments.extend(command.assignments.iter().map(|it| (it.name, &it.value, 0)));
            if command.words.first().is_some_and(|it| ["export", "local", "readonly", "declare"].contains(&&*it.text)) {
                let declared = command.words.iter().filter_map(|word| Some((word.text.split_once('=')?.0, word)));
                assignments.extend(declared.map(|(name, word)| (name, word, name.len() + 1)));
            }
        }
        for construct in &script.constructs {
            match (construct.kind, construct.words.split_first()) {
                (ConstructKind::For, Some((name, list))) => {
                    assignments.extend(list.iter().map(|it| (&*name.text, it, 0)))
                }
                (ConstructKind::Function, Some((name, _))) => _ = self.functions.insert(name.text.to_string()),
                _ => {}
            }
        }
        assignments.sort_by_key(|(_, word, _)| word.start);
        for (name, word, prefix_length) in assignments {
            let values = self.expand(word);
            let values = values.iter().filter_map(|value| value.get(prefix_length..));
            let items = values.flat_map(|value| match value.strip_prefix('(') {
                Some(array) => array.split_whitespace().map(|item| item.trim_matches(['"', '\'', ')'])).collect(),
                None => vec![value],
            });
            self.variables.entry(name.to_owned()).or_default().extend(items.map(str::to_owned));
        }
    }

    /// The values that `word` can have, with [`COMPUTED`] for what is not known.
    fn expand(&self, word: &Word<'_>) -> Vec<String> {
        let (mut values, mut offset) = (vec![String::new()], 0);
        for expansion in &word.expansions {
            let (Some(literal), Some(text)) =
                (word.text.get(offset..expansion.in_text.start), word.text.get(expansion.in_text.clone()))
            else {
                continue;
            };
            let is_variable = matches!(expansion.kind, ExpansionKind::Variable | ExpansionKind::Parameter);
            let replacements = if is_variable { self.list_values(text) } else { vec![COMPUTED.to_string()] };
            let joined =
                values.iter().flat_map(|value| replacements.iter().map(move |it| format!("{value}{literal}{it}")));
            values = joined.filter(|value| value.len() < MAX_VALUE_LENGTH).take(MAX_VALUE_COUNT).collect();
            offset = expansion.in_text.end;
        }
        values.into_iter().map(|value| value + word.text.get(offset..).unwrap_or_default()).collect()
    }

    /// The values of an `expansion` such as `$NAME` or `${NAME:-default}`.
    fn list_values(&self, expansion: &str) -> Vec<String> {
        let body = expansion.trim_start_matches(['$', '{']).trim_end_matches('}');
        let (name, operator) =
            body.split_at(body.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(body.len()));
        let assigned = self.variables.get(name).filter(|_| !operator.starts_with(['%', '#', '/']));
        let mut values = assigned.cloned().unwrap_or_else(|| vec![if name == "HOME" { '~' } else { COMPUTED }.into()]);
        if let Some(default) = operator.strip_prefix(":-").map(|default| default.replace('"', "")) {
            let relative = default.split_once('/').filter(|(base, _)| base.contains('$'));
            values.push(relative.map_or(default.clone(), |(_, rest)| format!("{COMPUTED}/{rest}")));
        }
        values
    }

    fn add_paths(&mut self, build_reference: fn(String) -> Reference, values: &[String]) {
        self.references.extend(values.iter().filter_map(|value| to_pattern(value)).map(build_reference));
    }

    /// Adds the `arguments` that name one file, including the value in `--option=value`.
    fn add_operands(&mut self, arguments: &[Word<'_>], may_read_policy: bool) {
        let values: Vec<_> = arguments.iter().flat_map(|word| self.expand(word)).collect();
        let paths = values.iter().filter_map(|value| match value.strip_prefix('-') {
            Some(option) => to_pattern(option.split_once('=')?.1),
            None => to_pattern(value),
        });
        for pattern in paths.filter(|pattern| !pattern.contains('*')) {
            if may_read_policy && is_literal_data_path(&pattern) {
                self.references.insert(Reference::Policy(pattern.clone()));
            }
            self.references.insert(Reference::Operand(pattern));
        }
    }

    fn add_run(&mut self, run: &Run<'_>) {
        let Some((program, arguments)) = run.words.split_first() else { return };
        let programs = self.expand(program);
        // A variable can hold a program together with its arguments.
        for command in programs.iter().filter(|value| value.contains(' ') && !program.expansions.is_empty()) {
            self.add_paths(
                Reference::Script,
                &command.split(' ').filter(|it| is_code(it)).map(Into::into).collect::<Vec<_>>(),
            );
        }
        let is_path = |value: &String| value.contains(['/', '\\']) || value.contains('*') || is_code(value);
        self.add_paths(Reference::Script, &programs.iter().filter(|it| is_path(it)).cloned().collect::<Vec<_>>());
        let (mut operands, mut previous) = (Vec::new(), "");
        let is_interpreter = run.traits.has(Traits::SHELL | Traits::INTERPRETS)
            || run.is(&["source", ".", "deno", "bun"])
            || matches!(run.name(), "pnpm" | "yarn")
                && arguments.first().is_some_and(|it| PACKAGE_INTERPRETERS.contains(&&*it.text));
        let mut has_entry_point = false;
        for word in arguments {
            let values = self.expand(word);
            match (previous, word.text.split_once('=')) {
                _ if DIRECTORY_OPTIONS.contains(&previous) => self.add_paths(Reference::Directory, &values),
                (_, Some((option, value))) if DIRECTORY_OPTIONS.contains(&option) => {
                    self.add_paths(Reference::Directory, &[value.to_owned()]);
                }
                ("-m", _) if is_interpreter && !has_entry_point => {
                    let module = word.text.replace('.', "/");
                    self.references.insert(Reference::PythonModule(format!("{module}/__main__")));
                    has_entry_point = true;
                }
                _ if is_interpreter
                    && !has_entry_point
                    && INLINE_OPTIONS.contains(&previous)
                    && !is_code(&word.text) =>
                {
                    self.references.extend(imports::find_references(&word.text));
                    has_entry_point = true;
                }
                _ if word.text.starts_with('-') => {}
                _ if is_interpreter && PRELOAD_OPTIONS.contains(&previous) => {
                    self.add_paths(Reference::Script, &values)
                }
                _ => operands.push(values),
            }
            previous = &word.text;
        }
        let operands_after_verb = operands.iter().filter(|values| !values.iter().any(|it| it == "run" || it == "exec"));
        let scripts = operands.iter().filter(|values| values.iter().any(|value| is_code(value)));
        let name = run.name();
        let is_source_tool =
            is_listed(SOURCE_TOOLS, name) || arguments.iter().take(2).any(|word| is_listed(SOURCE_TOOLS, &word.text));
        let is_local_program = programs.iter().any(is_path);
        let has_source_subcommand =
            !is_local_program && arguments.first().is_some_and(|word| SOURCE_SUBCOMMANDS.contains(&&*word.text));
        let is_utility = is_listed(FILE_UTILITIES, name) || READERS.contains(&name);
        if !(run.is_wrapper || is_source_tool || has_source_subcommand || is_utility) {
            self.add_operands(arguments, is_interpreter || is_local_program);
        }
        if name == "cat" {
            self.input_files.extend(operands.concat());
        }
        self.executes_input |= name == "eval" || is_interpreter && !has_entry_point && operands.is_empty();
        // The first script may be a wrapper that runs the others.
        let wrapped_scripts: Vec<_> =
            scripts.clone().skip(1).flatten().filter(|it| !is_source_tool && is_literal_script(it)).cloned().collect();
        match name {
            "cd" | "pushd" => self.add_paths(Reference::Directory, &operands.concat()),
            "run-parts" => {
                self.add_paths(
                    Reference::Script,
                    &operands.concat().iter().map(|it| format!("{it}/*")).collect::<Vec<_>>(),
                );
            }
            name if READERS.contains(&name) => self.add_paths(Reference::Data, &operands.concat()),
            "go" | "uv" if arguments.iter().any(|word| word.text == "run") && !run.is_wrapper => {
                operands_after_verb.take(1).for_each(|values| self.add_paths(Reference::Script, values));
            }
            _ if is_interpreter
                && !has_entry_point
                && !matches!(operands.concat().first().map(|it| &**it), Some("test" | "lint" | "fmt" | "check")) =>
            {
                self.references.extend(run.fed_text().into_iter().flat_map(imports::find_references));
                self.add_paths(Reference::Script, &wrapped_scripts);
                // An option's value can precede the script.
                for values in operands_after_verb.take(1).chain(scripts.take(1)) {
                    self.add_paths(Reference::Script, values);
                }
            }
            // A function, or a program from a variable or from the repository, may run its operands.
            name if self.functions.contains(name)
                || program.literal().is_none()
                || programs.iter().any(|it| is_code(it)) =>
            {
                self.add_paths(Reference::Script, &wrapped_scripts);
                scripts.take(1).for_each(|values| self.add_paths(Reference::Script, values));
            }
            _ => {}
        }
        let words: Vec<_> = arguments.iter().map(|word| &*word.text).collect();
        self.references.extend(tasks::find_invocations(program.text.rsplit('/').next().unwrap_or_default(), &words));
    }
}
