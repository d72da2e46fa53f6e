//! Sage's threat rules, read from the user's own copy.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use leastwise_model::{Action, Decision, path, url};
use serde::Deserialize;
use serde_json::Value;

use super::installed::text_of;
use super::line::Line;
use super::pattern::Pattern;
use super::rule_set::{entries, typed};
use super::{About, Entry, Guard, Skipped};

const MACROS: &str = "_macros.yaml";
/// Macros are followed this deep, and to this length.
const DEEPEST_MACRO: usize = 8;
const LONGEST_PATTERN: usize = 1 << 16;
/// The rules that Sage waives when every address in the match is trusted.
const WAIVED: [&str; 4] = ["CLT-CMD-001", "CLT-CMD-002", "CLT-SUPPLY-001", "CLT-SUPPLY-004"];

/// The user's `config.json` and `exceptions.json`; null where there is none.
pub(super) struct Preferences {
    pub config: Value,
    pub exceptions: Value,
}

#[derive(Deserialize)]
struct Threat {
    id: String,
    confidence: f64,
    pattern: String,
    #[serde(default)]
    case_insensitive: bool,
    #[serde(default)]
    revoked: bool,
    expires_at: Option<String>,
}

#[derive(Deserialize)]
struct Exception {
    decision: Decision,
    #[serde(rename = "match")]
    kind: String,
    pattern: String,
}

/// Reads a folder of threat files, or one file.
pub(super) fn read(place: &Path, preferences: &Preferences) -> Guard {
    let (folder, files) = match place.parent().filter(|_| !place.is_dir()) {
        Some(folder) => (folder, vec![place.to_owned()]),
        None => (place, yaml_files(place)),
    };
    let mut skipped = Vec::new();
    let broken =
        |file: &Path, reason: String| Skipped::broken(file.file_name().unwrap_or_default().to_string_lossy(), reason);
    let mut parse = |file: &Path| yaml(file).map_err(|reason| skipped.push(broken(file, reason))).ok();
    let macros = Some(folder.join(MACROS)).filter(|file| file.exists()).and_then(|file| parse(&file));
    let macros: BTreeMap<String, String> = macros.and_then(|macros| typed(&macros).ok()).unwrap_or_default();
    let domains = yaml_files(&folder.join("../trusted-domains")).iter().filter_map(|it| parse(it)).collect::<Vec<_>>();
    let domains = domains.iter().filter_map(Value::as_array).flatten().filter_map(|it| it["domain"].as_str());
    let trusted: Arc<[String]> = domains.map(str::to_lowercase).collect();

    let mut threats = Vec::new();
    for file in files.iter().filter(|file| !file.ends_with(MACROS)) {
        match yaml(file).and_then(|list| typed::<Option<Vec<Value>>>(&list)) {
            Ok(list) => threats.extend(list.into_iter().flatten()),
            Err(reason) => skipped.push(broken(file, reason)),
        }
    }
    let disabled = preferences.config["disabled_threats"].as_array();
    threats.retain(|threat| !disabled.is_some_and(|ids| ids.contains(&threat["id"])));
    for threat in threats.extract_if(.., |threat| subjects(threat) == ["content"]) {
        let rule = threat["id"].as_str().unwrap_or_default().to_owned();
        skipped.push(Skipped { rule, reason: "it looks only at file contents".to_owned(), is_broken: false });
    }
    let thresholds = match preferences.config["sensitivity"].as_str() {
        Some("paranoid") => (0.7, 0.3),
        Some("relaxed") => (0.95, 0.7),
        _ => (0.85, 0.5),
    };
    let (mut rules, broken_rules) = entries(&threats, "id", |threat| entry(threat, &macros, thresholds, &trusted));
    rules.sort_by_key(|entry| std::cmp::Reverse(entry.rule.action));
    let listed = preferences.exceptions["rules"].as_array().map_or(&[][..], Vec::as_slice);
    let (mut exceptions, broken_exceptions) = entries(listed, "id", exception);
    exceptions.sort_by_key(|entry| std::cmp::Reverse(entry.rule.action));
    exceptions.append(&mut rules);
    skipped.extend(broken_rules.into_iter().chain(broken_exceptions));
    let about = About {
        kind: "sage",
        description: Some("Threat rules for commands, files and addresses".to_owned()),
        source: Some("https://github.com/gendigitalinc/sage".to_owned()),
        licence: Some("DRL-1.1".to_owned()),
        attribution: Some("Gen Digital Inc.".to_owned()),
        ..About::default()
    };
    Guard::of("sage", about, exceptions, skipped)
}

fn yaml_files(folder: &Path) -> Vec<PathBuf> {
    let all = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = all.filter(|file| is_yaml(file)).collect();
    files.sort();
    files
}

pub(super) fn is_yaml(file: &Path) -> bool {
    file.extension().is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
}

fn yaml(file: &Path) -> Result<Value, String> {
    // The rest of the message quotes the file.
    let first_line = |error: serde_saphyr::Error| error.to_string().lines().next().unwrap_or_default().to_owned();
    serde_saphyr::from_str(&text_of(file)?).map_err(first_line)
}

fn subjects(threat: &Value) -> Vec<&str> {
    match &threat["match_on"] {
        Value::Array(several) => several.iter().filter_map(Value::as_str).collect(),
        one => vec![one.as_str().unwrap_or("command")],
    }
}

fn entry(
    json: &Value,
    macros: &BTreeMap<String, String>,
    (denies_from, asks_from): (f64, f64),
    trusted: &Arc<[String]>,
) -> Result<Option<Entry>, String> {
    let threat: Threat = typed(json)?;
    let today = leastwise_agents::clock::now().to_string();
    if threat.revoked || threat.expires_at.is_some_and(|end| end < today) || threat.confidence < asks_from {
        return Ok(None);
    }
    let on = |subject| subjects(json).contains(&subject);
    let (on_commands, on_files, on_urls) = (on("command"), on("file_path"), on("url") || on("domain"));
    if !(on_commands || on_files || on_urls) {
        return Err("`match_on` must be `command`, `content`, `file_path`, `url` or `domain`".to_owned());
    }
    let pattern = Pattern::new(&expand(threat.pattern, macros)?, threat.case_insensitive)?;
    let (needs, trusted) = (pattern.needs.clone(), WAIVED.contains(&&*threat.id).then(|| trusted.clone()));
    let fires = move |line: &Line<'_>| match &line.call.action {
        Action::Shell(..) => {
            let command = line.without_heredocs().unwrap_or(line.command);
            let counts = |text: &str| !trusted.as_ref().is_some_and(|domains| names_only(text, domains));
            let in_url = || urls(line.command).try_fold(false, |found, url| Some(found || pattern.finds(url)?));
            Some((on_commands && pattern.finds_one_that(command, counts)?) || (on_urls && in_url()?))
        }
        Action::Read(file) | Action::Write(file) if on_files => pattern.finds(file),
        Action::Fetch(url) if on_urls => pattern.finds(url),
        _ => Some(false),
    };
    let action = if threat.confidence >= denies_from { Decision::Deny } else { Decision::Ask };
    Ok(Some(Entry { needs, ..Entry::new(&threat.id, action, fires) }))
}

/// `pattern` with each `{{NAME}}` replaced.
fn expand(mut pattern: String, macros: &BTreeMap<String, String>) -> Result<String, String> {
    let is_name = |name: &&str| leastwise_shell::is_variable_name(name);
    for _ in 0..DEEPEST_MACRO {
        let names = pattern.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0)).filter(is_name);
        let names: Vec<String> = names.map(str::to_owned).collect();
        if names.is_empty() {
            return Ok(pattern);
        }
        for name in names {
            let text = macros.get(&name).ok_or_else(|| format!("the macro `{name}` is not defined"))?;
            pattern = pattern.replace(&format!("{{{{{name}}}}}"), text);
            if pattern.len() > LONGEST_PATTERN {
                return Err("its macros make it too long".to_owned());
            }
        }
    }
    Err("its macros refer to each other".to_owned())
}

fn urls(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| it.is_whitespace() || "\"'`<>|;)".contains(it));
    words.filter_map(|word| Some(&word[word.find("https://").or_else(|| word.find("http://"))?..]))
}

fn is_on(address: &str, domain: &str) -> bool {
    url::is_within(&url::host(address).to_lowercase(), domain)
}

/// Whether `text` has addresses, and all are on `domains`.
fn names_only(text: &str, domains: &[String]) -> bool {
    urls(text).next().is_some() && urls(text).all(|url| domains.iter().any(|domain| is_on(url, domain)))
}

fn exception(json: &Value) -> Result<Option<Entry>, String> {
    let Exception { decision, kind, pattern } = typed(json)?;
    let name = format!("exception:{kind}");
    Ok(Some(match &*kind {
        "regex" => {
            let pattern = Pattern::new(&pattern, false)?;
            Entry::new(&name, decision, move |line| Some(!line.subject().is_empty() && pattern.finds(line.subject())?))
        }
        "executable" => Entry::new(&name, decision, move |line| {
            let starts = |run: &leastwise_shell::Run<'_>| {
                let words = std::iter::once(run.name()).chain(run.words[1..].iter().map(|word| &*word.text));
                words.take(pattern.split_whitespace().count()).eq(pattern.split_whitespace())
            };
            Some(line.any_run(|_, run| run.script.commands.len() == 1 && starts(run)))
        }),
        "domain" => Entry::new(&name, decision, move |line| {
            Some(matches!(&line.call.action, Action::Fetch(url) if is_on(url, &pattern.to_lowercase())))
        }),
        "path" if !pattern.contains('*') => Entry::new(&name, decision, move |line| {
            let (Action::Read(file) | Action::Write(file)) = &line.call.action else { return Some(false) };
            Some(path::below(&path::resolve_with_home(line.cwd, line.places().home, &pattern), file).is_some())
        }),
        "plugin" => return Ok(None),
        _ => return Err(format!("this `{kind}` exception is not understood")),
    }))
}
