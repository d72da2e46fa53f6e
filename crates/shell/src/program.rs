//! What is known about programs, read from one table: `program/table.txt`.

mod arguments;
mod form;

use std::sync::{LazyLock, OnceLock};

pub use arguments::Arguments;
pub use form::{Form, Traits};
use rustc_hash::FxHashMap;

use crate::wrapped_command;

/// A publicly known program.
#[derive(Debug)]
pub struct Program {
    /// Its name, in lower case and without a version.
    pub name: &'static str,
    /// Its position in [`Program::all`].
    pub index: usize,
    /// The indented lines of its entry, which are parsed when first needed.
    lines: &'static str,
    facts: OnceLock<Facts>,
}

#[derive(Debug, Default)]
struct Facts {
    subcommands: Vec<&'static str>,
    values: Vec<&'static str>,
    forms: Vec<Form>,
    takes_tasks: bool,
}

struct Table {
    programs: Vec<Program>,
    by_name: FxHashMap<&'static str, usize>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut programs = Vec::new();
    let mut rest = include_str!("program/table.txt");
    while let Some((names, after)) = rest.split_once('\n') {
        let indented = after.split_inclusive('\n').take_while(|line| line.starts_with(' '));
        let lines;
        (lines, rest) = after.split_at(indented.map(str::len).sum());
        if !names.starts_with('#') {
            let numbered = names.split_ascii_whitespace().zip(programs.len()..);
            programs.extend(numbered.map(|(name, index)| Program { name, index, lines, facts: OnceLock::new() }));
        }
    }
    Table { by_name: programs.iter().enumerate().map(|(at, program)| (program.name, at)).collect(), programs }
});

impl Program {
    /// The program that a command's first word names, whatever its folder, case, version or `.exe`.
    pub fn find(word: &str) -> Option<&'static Self> {
        let table = &*TABLE;
        let get = |name: &str| table.by_name.get(name).map(|at| &table.programs[*at]);
        get(word).or_else(|| {
            let name = word.rsplit(['/', '\\']).next()?.to_ascii_lowercase();
            let name = [".exe", ".cmd", ".bat"].iter().find_map(|it| name.strip_suffix(it)).unwrap_or(&name);
            let unversioned = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.' || it == '-');
            get(name).or_else(|| get(unversioned)).or_else(|| name.starts_with("mkfs.").then(|| get("mkfs"))?)
        })
    }

    /// Every program, in the table's order.
    pub fn all() -> &'static [Self] {
        &TABLE.programs
    }

    /// Whether its first operand chooses what it does, as with `git`.
    pub fn has_subcommands(&self) -> bool {
        !self.facts().subcommands.is_empty()
    }

    /// Whether a further argument can be another task, or an order to publish, as in `make test deploy`.
    pub fn takes_tasks(&self) -> bool {
        self.facts().takes_tasks
    }

    /// The table's own copy of `word`, if that is one of its public subcommands.
    pub fn subcommand(&self, word: &str) -> Option<&'static str> {
        self.facts().subcommands.iter().copied().find(|known| *known == word)
    }

    /// The ways of calling it that have [`Traits`].
    pub fn forms(&self) -> &[Form] {
        &self.facts().forms
    }

    /// The words after its name, as options and operands.
    pub fn arguments<'a, W: AsRef<str>>(&'a self, words: &'a [W]) -> Arguments<'a, W> {
        Arguments::new(words, &self.facts().values)
    }

    /// What it does itself with these arguments, leaving out any command that it goes on to run.
    pub fn traits(&self, arguments: &[impl AsRef<str>]) -> Traits {
        let arguments = self.arguments(arguments);
        let traits = self.forms().iter().filter(|form| form.holds(&arguments)).map(|form| form.traits).collect();
        settle(traits)
    }

    fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| {
            let mut facts = Facts::default();
            for line in self.lines.lines().map(str::trim) {
                let line = match line.split_once(": ").filter(|(names, _)| !names.contains(' ')) {
                    Some((names, rest)) if names.split('|').any(|name| name == self.name) => rest,
                    Some(_) => continue,
                    None => line,
                };
                match line.split_once(' ') {
                    Some(("commands", words)) => facts.subcommands.extend(words.split(' ')),
                    Some(("values", words)) => facts.values.extend(words.split(' ')),
                    None if line == "tasks" => facts.takes_tasks = true,
                    _ => facts.forms.push(Form::parse(line)),
                }
            }
            facts
        })
    }
}

/// `node --test` runs the project's tests, not whatever code it is given.
fn settle(traits: Traits) -> Traits {
    if traits.has(Traits::PROJECT) { traits.without(Traits::INTERPRETS) } else { traits }
}

/// Where the command starts that `words` go on to run: behind a wrapper, or a runner such as `uv run` or `npx`.
pub fn inner_command(words: &[impl AsRef<str>]) -> Option<usize> {
    let (first, rest) = words.split_first()?;
    let program = Program::find(first.as_ref())?;
    let arguments = program.arguments(rest);
    match program.forms().iter().find(|form| form.traits.has(Traits::WRAPS) && form.holds(&arguments)) {
        Some(form) => form.command_after(&arguments).map(|at| at + 1),
        None if program.forms().is_empty() => None,
        None => wrapped_command(words),
    }
}

/// What the simple command `words` does, through wrappers and runners. Nothing, for an unknown program.
pub fn traits_of(words: &[impl AsRef<str>]) -> Traits {
    through_wrappers(words, |program, arguments| program.traits(arguments))
}

/// What any simple command that starts with `words` can do: all that a rule for that prefix lets through.
pub fn traits_below(words: &[impl AsRef<str>]) -> Traits {
    through_wrappers(words, |program, words| {
        let arguments = program.arguments(words);
        let possible: Traits =
            program.forms().iter().filter(|form| form.could_hold(&arguments)).map(|it| it.traits).collect();
        if program.traits(words).has(Traits::PROJECT) { settle(possible) } else { possible }
    })
}

fn through_wrappers<W: AsRef<str>>(mut words: &[W], own: impl Fn(&Program, &[W]) -> Traits) -> Traits {
    let mut traits = Traits::NONE;
    while let Some(program) = words.first().and_then(|word| Program::find(word.as_ref())) {
        let here = own(program, &words[1..]);
        let Some(inner) = inner_command(words) else { return traits | here };
        words = &words[inner..];
        // `npx tsc` is as safe as `tsc`, but `npx unknown` downloads and runs a stranger's code.
        let is_settled = !here.has(Traits::WRAPS) || Program::find(words[0].as_ref()).is_some();
        traits = traits | if is_settled { here.without(Traits::ANY_CODE | Traits::WRAPS) } else { here };
    }
    traits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<&str> {
        line.split(' ').collect()
    }

    #[test]
    fn names_are_unique_and_every_example_has_its_form() {
        assert_eq!(TABLE.by_name.len(), TABLE.programs.len());
        for program in Program::all() {
            for form in program.forms() {
                let example = format!("{} {}", program.name, form.completion(&program.arguments::<&str>(&[])).unwrap());
                assert_ne!(form.traits, Traits::NONE, "{example}");
                assert!(form.holds(&program.arguments(&words(&example)[1..])), "{example}");
            }
        }
    }

    #[test]
    fn a_program_is_found_in_any_spelling() {
        for word in ["python", "python3.12", "/usr/bin/python3", r"C:\Tools\Python.EXE", ".venv/bin/python"] {
            assert_eq!(Program::find(word).map(|it| it.name), Some("python"), "{word}");
        }
        assert!(Program::find("./acme-deploy").is_none());
    }

    #[test]
    fn traits_follow_the_arguments() {
        for (line, traits) in [
            ("git status", Traits::NONE),
            ("git -C x push origin +main", Traits::DESTROYS | Traits::PUBLISHES),
            ("git push --force-with-lease", Traits::PUBLISHES),
            ("git commit -c HEAD", Traits::NONE),
            ("timeout 5 uv run --with x python -m pytest -q", Traits::PROJECT),
            ("npx --yes stranger", Traits::RUNS | Traits::WRAPS),
            ("sudo ls", Traits::ELEVATES),
        ] {
            assert_eq!(traits_of(&words(line)), traits, "{line}");
        }
    }

    #[test]
    fn a_prefix_has_the_traits_of_all_that_extends_it() {
        for line in ["git", "uv run", "python3.12", "xargs", "timeout 5", "find .", "docker compose", "git -C x"] {
            assert!(traits_below(&words(line)).has(Traits::ANY_CODE), "{line}");
        }
        assert!(traits_below(&words("git push origin")).has(Traits::DESTROYS));
        assert_eq!(traits_below(&words("git log")), Traits::NONE);
        assert_eq!(traits_below(&words("npx tsc")), Traits::PROJECT);
    }
}
