//! The real client's recorded decisions, replayed through `why`. tools/oracle makes the recordings.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::Run;

const PROJECT: &str = "/home/dev/shop";

fn recordings() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings")
}

/// The scenarios of a recording, with each "as above" filled in.
fn scenarios(file: &Path) -> Vec<Value> {
    let mut scenarios: Vec<Value> = Vec::new();
    for line in fs::read_to_string(file).unwrap().lines() {
        let mut scenario: Value = serde_json::from_str(line).unwrap();
        for (key, value) in scenario.as_object_mut().unwrap().iter_mut().filter(|(_, value)| *value == "^") {
            *value = scenarios.last().unwrap()[key].clone();
        }
        scenarios.push(scenario);
    }
    scenarios
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn lay_out(scenario: &Value, at: impl Fn(&str) -> PathBuf, project: &str) {
    let made = |path: &str| {
        fs::create_dir_all(at(path).parent().unwrap()).unwrap();
        at(path)
    };
    let write = |path: &str, value: &Value| {
        fs::write(made(path), value.as_str().map_or_else(|| value.to_string(), str::to_owned)).unwrap();
    };
    let trust = json!({"hasTrustDialogAccepted": scenario["trusted"] != false});
    write("/home/dev/.claude.json", &json!({"projects": {project: trust}}));
    write("/home/dev/shop/.git/HEAD", &json!("ref: refs/heads/main\n"));
    for (layer, value) in entries(&scenario["settings"]) {
        let path = match layer.as_str() {
            "managed" => "/etc/claude-code/managed-settings.json",
            "user" => "/home/dev/.claude/settings.json",
            "project" => "/home/dev/shop/.claude/settings.json",
            _ => "/home/dev/shop/.claude/settings.local.json",
        };
        write(path, value);
    }
    entries(&scenario["files"]).for_each(|(path, value)| write(path, value));
    entries(&scenario["links"]).for_each(|(path, target)| symlink(target.as_str().unwrap(), made(path)).unwrap());
    for file in texts(&scenario["tracked"]) {
        for arguments in [&["init", "-q"][..], &["add", "-f", file]] {
            assert!(Command::new("git").args(arguments).current_dir(at(PROJECT)).status().unwrap().success());
        }
    }
}

/// One line for each call on which leastwise and the recording differ.
fn differences(scenario: &Value) -> Vec<String> {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    let at = |path: &str| if Path::new(path).starts_with(&root) { path.into() } else { root.join(&path[1..]) };
    let home = at("/home/dev").display().to_string();
    // A copied home has no variables and is placed by its state file, so one that sets either is moved instead.
    let is_moved = entries(&scenario["files"]).any(|(path, _)| path.ends_with("/.claude.json"))
        || scenario["agent"].is_string() && entries(&scenario["env"]).next().is_some();
    let moved = |text: &str| if is_moved { text.replace("/home/dev", &home) } else { text.to_owned() };
    let original = scenario;
    let scenario: Value = serde_json::from_str(&moved(&scenario.to_string())).unwrap();
    lay_out(&scenario, at, &moved(PROJECT));
    let cwd = at(scenario["cwd"].as_str().unwrap_or(PROJECT));
    fs::create_dir_all(&cwd).unwrap();

    let mut command = Command::new(env!("CARGO_BIN_EXE_leastwise"));
    command.env_clear().env("HOME", &home).current_dir(cwd);
    command.envs(entries(&scenario["env"]).map(|(name, value)| (name, value.as_str().unwrap())));
    command.args(["why", "--stdin", "--json", "--host", scenario["host"].as_str().unwrap_or("app")]);
    command.args(["--agent", scenario["agent"].as_str().unwrap_or("claude")]);
    command.args(scenario["release"].as_str().into_iter().flat_map(|release| ["--agent-version", release]));
    command.arg("--system-root").arg(&root).args(if is_moved { vec![] } else { vec!["--home", &home] });
    if let Some(mode) = scenario.get("mode").map_or(Some("default"), Value::as_str) {
        command.args(["--mode", mode]);
    }
    if let Some(file) = texts(&scenario["args"]).skip_while(|flag| *flag != "--settings").nth(1) {
        command.arg("--settings").arg(at(file));
    }
    let calls = scenario["calls"].as_array().unwrap();
    let questions: String =
        calls.iter().map(|call| format!("{}\n", json!({"tool": call[0], "input": call[1]}))).collect();
    let run = Run::of(&mut command, &questions);
    assert_eq!((run.code, run.stdout.lines().count()), (0, calls.len()), "{}: {}", scenario["name"], run.stderr);

    if let Some(starts) = scenario["starts"].as_bool() {
        assert_eq!(!run.stdout.contains("refuses to start"), starts, "{}: {}", scenario["name"], run.stdout);
    }

    let marks = scenario["decisions"].as_str().unwrap().chars();
    let differing = marks.zip(run.stdout.lines()).enumerate().filter_map(|(position, (mark, answer))| {
        let recorded = [('+', "allow"), ('?', "ask"), ('X', "deny")].into_iter().find(|(known, _)| *known == mark)?.1;
        let ours = serde_json::from_str::<Value>(answer).unwrap()["decision"].as_str()?.to_owned();
        let (name, call) = (scenario["name"].as_str()?, &original["calls"][position]);
        let subject =
            ["command", "cmd", "input", "filePath", "file_path", "notebook_path", "url", "path", "subagent_type"]
                .iter()
                .find_map(|key| call[1].get(key));
        let subject = subject.unwrap_or(&Value::Null);
        (ours != recorded).then(|| format!("{name}: {} {subject} is {recorded}, not {ours}", call[0].as_str().unwrap()))
    });
    differing.collect()
}

#[test]
fn decisions_are_the_recorded_ones_but_for_the_known_differences() {
    let files = fs::read_dir(recordings()).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension().is_some_and(|extension| extension == "jsonl")).collect();
    assert!(!files.is_empty());
    let mut found: Vec<String> = std::thread::scope(|scope| {
        let replay = |file| scope.spawn(move || scenarios(file).iter().flat_map(differences).collect::<Vec<_>>());
        let replays: Vec<_> = files.iter().map(PathBuf::as_path).map(replay).collect();
        replays.into_iter().flat_map(|replay| replay.join().unwrap()).collect()
    });
    found.sort();
    let known = fs::read_to_string(recordings().join("known-differences.txt")).unwrap();
    let known: Vec<&str> = known.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let new = found.iter().filter(|line| !known.contains(&line.as_str())).map(|line| format!("+ {line}\n"));
    let gone = known.iter().filter(|line| found.iter().all(|other| other != *line)).map(|line| format!("- {line}\n"));
    let changes: String = new.chain(gone).collect();
    assert!(changes.is_empty(), "known-differences.txt no longer holds:\n{changes}");
}

#[test]
fn a_recorded_loosening_is_always_found_wider() {
    use leastwise_agents::{AGENTS, Lookup, Machine, Source};
    use leastwise_model::Layer;
    use leastwise_policy::proof::{Change, compare};

    let machine = Machine::unpacked("/home/dev", [("shop/README", "")]).unwrap();
    let layers = [Layer::Managed, Layer::Local, Layer::Project, Layer::User];
    let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
    for name in ["comparison-traps.jsonl", "edge-cases.jsonl"] {
        // An untrusted workspace is no gate's business: gates assume trust.
        for mut scenario in scenarios(&recordings().join(name)).into_iter().filter(|it| it["trusted"] != false) {
            let sources = layers.iter().filter_map(|&layer| {
                let value = scenario["settings"].get(layer.name())?;
                let bytes = value.as_str().map_or_else(|| value.to_string(), str::to_owned).into();
                Some(Source { path: format!("/{}.json", layer.name()), layer, bytes })
            });
            let policy = AGENTS[0].settings(&machine, &Lookup::only(PROJECT, &sources.collect::<Vec<_>>())).policy;
            let [name, marks, calls, _] = ["name", "decisions", "calls", "settings"].map(|key| scenario[key].take());
            let strictness = marks.as_str().unwrap().chars().map(|mark| "+?X".find(mark));
            let decided: std::collections::BTreeMap<_, _> = (calls.as_array().unwrap().iter().zip(strictness))
                .filter_map(|(call, strictness)| Some((call.to_string(), strictness?)))
                .collect();
            let circumstances =
                ["mode", "cwd", "files", "links", "args", "env", "host"].map(|key| scenario[key].to_string());
            groups.entry(circumstances).or_default().push((name, policy, decided));
        }
    }
    let mut pairs = 0;
    for group in groups.values() {
        for ((old_name, old, before), (new_name, new, after)) in
            group.iter().flat_map(|a| group.iter().map(move |b| (a, b)))
        {
            if before.iter().any(|(call, before)| after.get(call).is_some_and(|after| after < before)) {
                pairs += 1;
                assert_eq!(compare(&**old, &**new).change(), Change::Wider, "{old_name} to {new_name}");
            }
        }
    }
    assert!(pairs > 2000, "{pairs}");
}
