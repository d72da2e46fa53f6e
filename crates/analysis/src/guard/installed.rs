//! Choosing guards: the built-in ones, those installed on the machine, and files.

use std::path::{Path, PathBuf};

use leastwise_agents::{LARGEST_SETTINGS, Machine, claude, portable};
use leastwise_files::read_text;
use leastwise_model::path;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{About, Guard, Skipped, builtin, rule_set, rulebook, sage};

/// Why guards could not be chosen.
#[derive(Debug, thiserror::Error)]
pub enum GuardError {
    /// No guard has the name.
    #[error("there is no list `{name}`; give a file, `all`, or one of {known}")]
    Unknown {
        /// What was asked for.
        name: String,
        /// The names that there are.
        known: String,
    },
    /// Sage was asked for, and is not there.
    #[error("Sage's rules are not bundled, and its plugin is not installed; give the path of its `threats` folder")]
    NoSage,
    /// A file is not a list, or none of its rules can be used.
    #[error("cannot use the list `{file}`: {reason}")]
    Unusable {
        /// The file.
        file: String,
        /// What is wrong.
        reason: String,
    },
}

/// The built-in guards, then those that the user has installed for `directory`.
fn available(machine: &Machine, directory: &str) -> Vec<Guard> {
    builtin::all().into_iter().chain(installed_sage(machine)).chain(rulebooks(machine, directory)).collect()
}

/// The guards that `choices` name, each once: a name, `all`, or a path.
pub fn select(choices: &[String], machine: &Machine, directory: &str) -> Result<Vec<Guard>, GuardError> {
    let mut guards: Vec<Guard> = Vec::new();
    for choice in choices.iter().map(|choice| choice.trim()) {
        let name = if choice == "essentials" { "datapce-6" } else { choice };
        let is_file = choice.contains(['/', '\\']) || choice.ends_with(".json") || sage::is_yaml(Path::new(choice));
        let chosen = match name {
            "all" => available(machine, directory),
            "sage" => vec![installed_sage(machine).ok_or(GuardError::NoSage)?],
            _ if is_file => vec![named_file(Path::new(choice), machine)?],
            _ => {
                let mut all: Vec<_> = builtin::all().into_iter().chain(rulebooks(machine, directory)).collect();
                let known = all.iter().map(|guard| &*guard.name).collect::<Vec<_>>().join(", ");
                // The user's and the project's rulebook may have one name.
                all.retain(|guard| guard.name == name);
                if all.is_empty() {
                    return Err(GuardError::Unknown { name: name.to_owned(), known });
                }
                all
            }
        };
        for mut guard in chosen {
            if name != "all" && guard.rules.is_empty() {
                let broken = guard.skipped.iter().find(|it| it.is_broken);
                let reason = broken.map_or("it has no rules".to_owned(), |it| format!("{}: {}", it.rule, it.reason));
                return Err(GuardError::Unusable { file: choice.to_owned(), reason });
            }
            let is_same = |other: &Guard| (&other.name, &other.about.file) == (&guard.name, &guard.about.file);
            if guards
                .iter()
                .any(|other| is_same(other) || (guard.about.file.is_some() && other.about.file == guard.about.file))
            {
                continue;
            }
            if guards.iter().any(|other| other.name == guard.name) {
                guard.name = format!("{} ({})", guard.name, guards.len() + 1);
            }
            guards.push(guard);
        }
    }
    Ok(guards)
}

pub(super) fn text_of(file: &Path) -> Result<String, String> {
    read_text(file, LARGEST_SETTINGS).map_err(|error| error.to_string())
}

fn named_file(file: &Path, machine: &Machine) -> Result<Guard, GuardError> {
    let guard = match file.join("threats") {
        threats if threats.is_dir() => Ok(sage_in(&threats, machine)),
        _ if file.is_dir() || sage::is_yaml(file) => Ok(sage_in(file, machine)),
        _ => json_list(file, &Value::Null),
    };
    guard.map_err(|reason| GuardError::Unusable { file: file.display().to_string(), reason })
}

fn json_list(file: &Path, overrides: &Value) -> Result<Guard, String> {
    let text = text_of(file)?;
    let json: Value = serde_json::from_str(&text).map_err(|error| error.to_string())?;
    let is_rulebook = json.get("rulebook_version").is_some();
    let mut guard = if is_rulebook { rulebook::read(&json, overrides) } else { rule_set::read(&json) }?;
    guard.about.sha256 = Some(Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect());
    Ok(found_at(file, guard))
}

fn found_at(file: &Path, mut guard: Guard) -> Guard {
    let changed = || jiff::Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok();
    guard.about.date = guard.about.date.or_else(|| Some(changed()?.strftime("%F").to_string()));
    guard.about.file = Some(portable(&std::path::absolute(file).unwrap_or_else(|_| file.to_owned())));
    guard
}

/// A file that tunes a guard; null if there is none. One that is broken joins `skipped`.
fn preferences(machine: &Machine, file: &str, skipped: &mut Vec<Skipped>) -> Value {
    if !machine.may_exist(file) {
        return Value::Null;
    }
    let native = machine.reach(file).map_err(|error| error.to_string());
    let json = native
        .and_then(|native| text_of(&native.unwrap_or_default()))
        .and_then(|text| serde_json::from_str(&text).map_err(|error| error.to_string()));
    json.map_err(|reason| skipped.push(Skipped::broken(path::name(file), reason))).unwrap_or_default()
}

fn sage_in(place: &Path, machine: &Machine) -> Guard {
    let mut skipped = Vec::new();
    let [config, exceptions] = ["config", "exceptions"]
        .map(|name| preferences(machine, &format!("{}/.sage/{name}.json", machine.home()), &mut skipped));
    let mut guard = sage::read(place, &sage::Preferences { config, exceptions });
    guard.skipped.extend(skipped);
    found_at(place, guard)
}

/// The newest release in any marketplace's cache.
fn installed_sage(machine: &Machine) -> Option<Guard> {
    let cache = format!("{}/plugins/cache", claude::config_directory(machine));
    let mut releases: Vec<(String, PathBuf)> = Vec::new();
    let mut failure = None;
    let mut list = |folder: &str| machine.list(folder).map_err(|error| failure = Some(error)).unwrap_or_default();
    for market in list(&cache) {
        for release in list(&format!("{market}/sage")) {
            let threats = format!("{release}/threats");
            let threats = machine.locate(&threats).filter(|_| !list(&threats).is_empty());
            releases.extend(threats.map(|threats| (path::name(&release).to_owned(), threats)));
        }
    }
    if let Some(error) = failure.filter(|_| releases.is_empty()) {
        let skipped = vec![Skipped::broken("plugins/cache", error.to_string())];
        return Some(Guard::of("sage", About { kind: "sage", ..About::default() }, Vec::new(), skipped));
    }
    let numbers = |version: &str| version.split('.').map(|part| part.parse().ok()).collect::<Vec<Option<u64>>>();
    let (version, threats) = releases.into_iter().max_by_key(|(version, _)| numbers(version))?;
    let mut guard = sage_in(&threats, machine);
    guard.about.version = Some(version);
    Some(guard)
}

/// The rulebooks that the user's and the project's `rule.json` switch on. A broken one is listed, without rules.
fn rulebooks(machine: &Machine, directory: &str) -> Vec<Guard> {
    let own = |directory: &str| path::resolve(directory, ".cc-safety-net");
    let mut homes = vec![machine.variable_path("CC_SAFETY_NET_HOME").unwrap_or(own(machine.home())), own(directory)];
    homes.dedup();
    let broken =
        |name: &str, skipped| Guard::of(name, About { kind: "rulebook", ..About::default() }, Vec::new(), skipped);
    let mut guards = Vec::new();
    for home in homes {
        let mut skipped = Vec::new();
        let config = preferences(machine, &format!("{home}/rules/rule.json"), &mut skipped);
        if let Err(reason) = rule_set::typed::<Option<Vec<String>>>(&config["rules"]) {
            skipped.push(Skipped::broken("rule.json", format!("`rules`: {reason}")));
        }
        guards.extend((!skipped.is_empty()).then(|| broken("rulebooks", skipped)));
        for source in config["rules"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            let name = path::name(source);
            let file = machine.locate(&format!("{home}/rules/{name}/rulebook.json")).unwrap_or_default();
            let book = json_list(&file, &config["overrides"]);
            guards.push(book.unwrap_or_else(|reason| broken(name, vec![Skipped::broken("rulebook.json", reason)])));
        }
    }
    guards
}
