//! cc-safety-net's rulebooks.

use leastwise_model::{Decision, path};
use leastwise_shell::{Arguments, Run};
use serde::Deserialize;
use serde_json::Value;

use super::rule_set::{entries, stated, typed};
use super::{About, Entry, Guard};

#[derive(Deserialize)]
struct Book {
    rulebook_version: u32,
    name: String,
    rules: Vec<Value>,
}

#[derive(Deserialize)]
struct FirstRule {
    name: String,
    command: String,
    subcommand: Option<String>,
    block_args: Vec<String>,
}

#[derive(Deserialize)]
struct SecondRule {
    name: String,
    command: String,
    #[serde(rename = "match")]
    test: Match,
}

#[derive(Deserialize)]
struct Match {
    command_path: Vec<String>,
    #[serde(default)]
    any_args: Vec<String>,
    #[serde(default)]
    exclude_args: Vec<String>,
}

/// `overrides` is that key of the `rule.json` that names the book.
pub(super) fn read(json: &Value, overrides: &Value) -> Result<Guard, String> {
    let book: Book = typed(json)?;
    let entry = match book.rulebook_version {
        1 => first,
        2 => second,
        version => return Err(format!("rulebook version {version} is unknown")),
    };
    let (mut entries, skipped) = entries(&book.rules, "name", |rule| entry(rule).map(Some));
    entries.retain(|entry| overrides[format!("{}/{}", book.name, entry.rule.name)] != "off");
    let [description, version, attribution] = ["description", "version", "author"].map(|key| stated(json, key));
    let about = About { kind: "rulebook", description, version, attribution, ..About::default() };
    Ok(Guard::of(book.name, about, entries, skipped))
}

fn first(rule: &Value) -> Result<Entry, String> {
    let FirstRule { name, command, subcommand, block_args } = typed(rule)?;
    if block_args.is_empty() {
        return Err("`block_args` is empty".to_owned());
    }
    Ok(denying(&name, command, move |run| {
        let is_short = |word: &str| word.len() == 2 && word.starts_with('-');
        subcommand.as_deref().is_none_or(|wanted| run.arguments().operands().next() == Some(wanted))
            && block_args.iter().any(|it| has_word(run, it) || (is_short(it) && run.arguments().has(&[it])))
    }))
}

fn second(rule: &Value) -> Result<Entry, String> {
    let SecondRule { name, command, test: Match { command_path, any_args, exclude_args } } = typed(rule)?;
    Ok(denying(&name, command, move |run| {
        // The guard knows which options take a value only for these.
        let is_known = run.is(&["aws", "az", "gcloud", "terraform"]);
        let arguments = if is_known { run.arguments() } else { Arguments::new(&run.words[1..], &[]) };
        arguments.operands().take(command_path.len()).eq(&command_path)
            && (any_args.is_empty() || any_args.iter().any(|it| has_word(run, it)))
            && !exclude_args.iter().any(|it| has_word(run, it))
    }))
}

fn denying(name: &str, command: String, test: impl Fn(&Run<'_>) -> bool + Send + Sync + 'static) -> Entry {
    Entry::new(name, Decision::Deny, move |line| {
        Some(line.any_run(|_, run| path::name(&run.words[0].text) == command && test(run)))
    })
}

fn has_word(run: &Run<'_>, wanted: &str) -> bool {
    run.words[1..].iter().any(|word| word.text == wanted)
}
