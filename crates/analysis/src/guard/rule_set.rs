//! Rule sets in JSON, as datapce-scan defines them.

use leastwise_model::{Decision, path};
use leastwise_shell::{Run, Word};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::line::{Line, Target, has_long, removal};
use super::pattern::Pattern;
use super::{About, Entry, Guard, Skipped};

#[derive(Deserialize)]
struct File {
    name: String,
    rules: Vec<Value>,
}

#[derive(Deserialize)]
struct Rule {
    name: String,
    action: Decision,
    #[serde(rename = "match")]
    test: Value,
}

#[derive(Deserialize)]
struct Removal {
    target: Vec<Class>,
    #[serde(default)]
    flags: Vec<Flag>,
    #[serde(default)]
    written: Vec<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Flag {
    Recursive,
    Force,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Class {
    Root,
    Home,
    CwdSelf,
    OutsideCwd,
    CwdIsHome,
    Dynamic,
    Any,
}

#[derive(Deserialize)]
struct Argv {
    cmd: Vec<String>,
    #[serde(default)]
    sub: Vec<String>,
}

#[derive(Deserialize)]
#[serde(default)]
struct Logic<T> {
    all: Vec<T>,
    any: Vec<T>,
    none: Vec<T>,
    lower: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Condition {
    Long(String),
    Short(char),
    Word(String),
    First(String),
    PosPrefix(String),
    PosContains(String),
    AfterDd(bool),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Deserialize)]
struct Text {
    pattern: String,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    prefilter: Vec<String>,
}

/// `value` as a `T`, or else what is wrong with which key.
pub(super) fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().to_string().as_str() {
        "." => error.inner().to_string(),
        key => format!("`{key}`: {}", error.inner()),
    })
}

/// What `read` makes of each of `rules`, and apart those that it refuses, named by `key` or else by position.
pub(super) fn entries(
    rules: &[Value],
    key: &str,
    read: impl Fn(&Value) -> Result<Option<Entry>, String> + Sync,
) -> (Vec<Entry>, Vec<Skipped>) {
    let (mut entries, mut skipped) = (Vec::new(), Vec::new());
    for (at, entry) in rules.par_iter().map(&read).collect::<Vec<_>>().into_iter().enumerate() {
        let name = || rules[at][key].as_str().map_or_else(|| format!("rule {}", at + 1), str::to_owned);
        match entry {
            Ok(entry) => entries.extend(entry),
            Err(reason) => skipped.push(Skipped::broken(name(), reason)),
        }
    }
    (entries, skipped)
}

/// A key's text or number.
pub(super) fn stated(json: &Value, key: &str) -> Option<String> {
    json[key].as_str().map(str::to_owned).or(json[key].as_number().map(ToString::to_string))
}

pub(super) fn read(json: &Value) -> Result<Guard, String> {
    let file: File = typed(json)?;
    let (mut entries, skipped) = entries(&file.rules, "name", |rule| entry(rule).map(Some));
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.rule.action));
    let keys = ["description", "source_url", "licence", "fetched", "version", "attribution"];
    let [description, source, licence, date, version, attribution] = keys.map(|key| stated(json, key));
    let about =
        About { kind: "rule-set", description, source, licence, date, version, attribution, ..About::default() };
    Ok(Guard::of(file.name, about, entries, skipped))
}

fn entry(rule: &Value) -> Result<Entry, String> {
    let Rule { name, action, test } = typed(rule)?;
    let require = |holds: bool, what: &str| if holds { Ok(()) } else { Err(what.to_owned()) };
    require(action != Decision::Allow, "`action` must be `deny` or `ask`")?;
    // A misspelled key would change what the rule matches, unseen.
    let only = |known: &[&str]| {
        let mut keys = test.as_object().into_iter().flat_map(|it| it.keys());
        let stray = keys.find(|key| !known.contains(&key.as_str()) && !matches!(key.as_str(), "kind" | "comment"));
        stray.map_or(Ok(()), |key| Err(format!("`{key}` is none of `{}`", known.join("`, `"))))
    };
    Ok(match test["kind"].as_str().unwrap_or_default() {
        "rm" => {
            only(&["target", "flags", "written"])?;
            let rm: Removal = typed(&test)?;
            require(!rm.target.is_empty(), "`target` is empty")?;
            Entry::new(&name, action, move |line| Some(line.any_run(|at, run| rm.fits(line, at, run))))
        }
        "argv" => {
            only(&["cmd", "sub", "all", "any", "none"])?;
            let (argv, logic): (Argv, Logic<Condition>) = (typed(&test)?, typed(&test)?);
            require(!argv.cmd.is_empty(), "`cmd` is empty")?;
            require(!argv.cmd.iter().any(|it| it.contains([' ', '/'])), "`cmd` takes bare names, such as `git`")?;
            require(!argv.sub.iter().any(|it| it.contains(' ')), "`sub` takes single words")?;
            let can_hold = logic.all.iter().chain(&logic.any).chain(&logic.none).all(Condition::is_well_formed);
            require(can_hold, "`long` takes an option with its dashes and no value, such as `--force`")?;
            require(!argv.sub.is_empty() || logic.is_positive(), "it needs `sub`, `all` or `any`")?;
            let fits = move |run: &Run<'_>| argv.rest(run).is_some_and(|rest| logic.holds(|it| it.holds(run, rest)));
            Entry::new(&name, action, move |line| Some(line.any_run(|_, run| fits(run))))
        }
        "substring" => {
            only(&["all", "any", "none", "lower"])?;
            let mut logic: Logic<String> = typed(&test)?;
            require(logic.is_positive(), "it needs `all` or `any`")?;
            for word in [&mut logic.all, &mut logic.any, &mut logic.none].into_iter().flatten() {
                require(!word.is_empty(), "a text is empty")?;
                if logic.lower {
                    *word = word.to_lowercase();
                }
            }
            Entry::new(&name, action, move |line| {
                let text = if logic.lower { line.lower() } else { line.command };
                Some(logic.holds(|word| text.contains(word)))
            })
        }
        "regex" => {
            only(&["pattern", "ignore_case", "prefilter"])?;
            regex(&name, action, typed(&test)?)?
        }
        "prefix" => {
            only(&["pattern"])?;
            let words: Vec<_> = typed::<Text>(&test)?.pattern.split_whitespace().map(str::to_owned).collect();
            require(!words.is_empty(), "`pattern` is blank")?;
            let (start, needs) = (words.join(" "), words.into_iter().map(|word| vec![word]).collect());
            let fires = move |line: &Line<'_>| Some(line.pieces().iter().any(|piece| piece.starts_with(&start)));
            Entry { needs, ..Entry::new(&name, action, fires) }
        }
        _ => return Err("`kind` must be `rm`, `argv`, `substring`, `regex` or `prefix`".to_owned()),
    })
}

fn regex(name: &str, action: Decision, Text { pattern, ignore_case, prefilter }: Text) -> Result<Entry, String> {
    let pattern = Pattern::new(&pattern, ignore_case)?;
    let prefilter: Vec<_> = prefilter.into_iter().map(|it| if ignore_case { it.to_lowercase() } else { it }).collect();
    let needs = pattern.needs.clone();
    let fires = move |line: &Line<'_>| {
        let text = if ignore_case { line.lower() } else { line.command };
        if text.is_empty() || !(prefilter.is_empty() || prefilter.iter().any(|word| text.contains(word))) {
            return Some(false);
        }
        // Python's `$` also matches before a last line break.
        Some(
            pattern.finds(line.command)?
                || line.command.strip_suffix('\n').map_or(Some(false), |it| pattern.finds(it))?,
        )
    };
    Ok(Entry { needs, ..Entry::new(name, action, fires) })
}

impl Removal {
    fn fits(&self, line: &Line<'_>, at: usize, run: &Run<'_>) -> bool {
        if run.name() != "rm" {
            return false;
        }
        let (is_recursive, is_forced) = removal(run);
        let is_written = |word: &Word<'_>| self.written.iter().any(|it| word.text.starts_with(it));
        self.flags.iter().all(|flag| if *flag == Flag::Recursive { is_recursive } else { is_forced })
            && line.places().targets(at).any(|(word, target)| {
                (self.written.is_empty() || is_written(word))
                    && self.target.iter().any(|class| class.holds(line, at, word, &target))
            })
    }
}

impl Class {
    fn holds(&self, line: &Line<'_>, at: usize, word: &Word<'_>, target: &Target) -> bool {
        let places = line.places();
        match self {
            Self::Root => target.is("/"),
            Self::Home => target.is(places.home),
            Self::CwdSelf => target.path.as_deref() == Some(line.cwd),
            Self::OutsideCwd => !target.is_dynamic && target.is_outside(line.cwd),
            Self::CwdIsHome => {
                places.directory(at) == Some(places.home)
                    && !word.text.starts_with(['/', '~', '$'])
                    && !target.is_temporary()
            }
            Self::Dynamic => target.is_dynamic,
            Self::Any => true,
        }
    }
}

impl Argv {
    /// The words that conditions see, if program and subcommand fit.
    fn rest<'a>(&self, run: &Run<'a>) -> Option<&'a [Word<'a>]> {
        self.cmd.iter().find(|name| *name == path::name(&run.words[0].text))?;
        let words = &run.words[1..];
        if self.sub.is_empty() {
            return Some(words);
        }
        let at = if run.is(&["git"]) { run.arguments().placed_operands().next()?.0 } else { 0 };
        let subcommand = &*words.get(at)?.text;
        self.sub.iter().any(|it| it == subcommand).then(|| &words[at + 1..])
    }
}

impl<T> Default for Logic<T> {
    fn default() -> Self {
        Self { all: Vec::new(), any: Vec::new(), none: Vec::new(), lower: false }
    }
}

impl<T> Logic<T> {
    fn is_positive(&self) -> bool {
        !self.all.is_empty() || !self.any.is_empty()
    }

    fn holds(&self, test: impl Fn(&T) -> bool) -> bool {
        self.all.iter().all(&test)
            && (self.any.is_empty() || self.any.iter().any(&test))
            && !self.none.iter().any(&test)
    }
}

impl Condition {
    fn is_well_formed(&self) -> bool {
        match self {
            Self::Long(option) => option.starts_with('-') && !option.contains('='),
            Self::Not(inner) => inner.is_well_formed(),
            Self::All(inner) | Self::Any(inner) => inner.iter().all(Self::is_well_formed),
            _ => true,
        }
    }

    fn holds(&self, run: &Run<'_>, rest: &[Word<'_>]) -> bool {
        let words = || rest.iter().map(|word| &*word.text);
        let after_dashes = || words().skip_while(|word| *word != "--").skip(1);
        let operands = || words().take_while(|it| *it != "--").filter(|it| !it.starts_with('-')).chain(after_dashes());
        match self {
            Self::Long(option) => has_long(run, words(), option),
            Self::Short(letter) => leastwise_shell::Arguments::new(rest, &[]).has(&[&format!("-{letter}")]),
            Self::Word(wanted) => words().any(|word| word == wanted),
            Self::First(wanted) => words().next() == Some(wanted),
            Self::PosPrefix(start) => operands().any(|word| word.starts_with(start)),
            Self::PosContains(part) => operands().any(|word| word.contains(part)),
            Self::AfterDd(wanted) => after_dashes().next().is_some() == *wanted,
            Self::Not(inner) => !inner.holds(run, rest),
            Self::All(inner) => inner.iter().all(|it| it.holds(run, rest)),
            Self::Any(inner) => inner.iter().any(|it| it.holds(run, rest)),
        }
    }
}
