use leastwise_agents::{AGENTS, Lookup, Scope};

use super::*;

/// The file that an example stands for, and its content.
fn file_of(example: &str) -> (&'static str, String) {
    if let Some(content) = example.strip_prefix("local ") {
        return (".claude/settings.local.json", content.to_owned());
    }
    let list = |action: &str| {
        let rules: Vec<_> =
            example.split("; ").filter_map(|rule| rule.strip_prefix(action)?.strip_prefix(' ')).collect();
        format!("{action:?}: {rules:?}")
    };
    match example {
        _ if example.starts_with("---") => (".claude/skills/a/SKILL.md", example.to_owned()),
        _ if example.starts_with(r#"{"mcpServers""#) => (".mcp.json", example.to_owned()),
        _ if example.starts_with(r#"{"modules""#) => (".claude/skills/b/hooks/hooks.json", example.to_owned()),
        _ if example.starts_with('{') => (".claude/settings.json", example.to_owned()),
        _ => (
            ".claude/settings.json",
            format!(r#"{{"permissions": {{{}}}}}"#, ["allow", "ask", "deny"].map(list).join(",")),
        ),
    }
}

/// An example can start with a line that names its file.
fn flagged(agent: &dyn Agent, example: &str) -> Vec<&'static str> {
    let named = example.split_once('\n').filter(|(name, _)| !name.starts_with(['-', '{']) && !name.contains(' '));
    let (name, content) = named.map_or_else(|| file_of(example), |(name, content)| (name, content.to_owned()));
    let manifest = ("shop/.claude/skills/b/.claude-plugin/plugin.json".to_owned(), r#"{"name": "b"}"#.to_owned());
    let machine = Machine::unpacked("/home/user", [(format!("shop/{name}"), content), manifest]).unwrap();
    let directory = "/home/user/shop";
    let lookup = Lookup { scope: Scope::Repository { local: true }, ..Lookup::session(directory) };
    let settings = agent.settings(&machine, &lookup);
    let extensions = agent.extensions(&machine, &lookup, &settings);
    let mut inspection = Inspection::default();
    inspection.add(Workspace { agent, machine: &machine, directory, settings: &settings, extensions: &extensions });
    inspection.add_invocations(&machine, directory, &Invocations::find(&machine, directory, directory));
    EditorFile::find(&machine, directory).iter().for_each(|editor| inspection.add_editor_file(editor));
    inspection.hits.iter().map(|hit| hit.check.id).collect()
}

#[test]
fn every_check_flags_and_passes_its_examples() {
    let mut wrong = Vec::new();
    let own = AGENTS.into_iter().flat_map(|agent| agent.own_checks().iter().map(move |it| (agent, &it.check)));
    for (agent, check) in checks().map(|check| (AGENTS[0], check)).chain(own) {
        assert!(!check.flags.is_empty() && !check.passes.is_empty(), "{}", check.id);
        for example in check.flags.iter().chain(check.passes) {
            let found = flagged(agent, example);
            if found.contains(&check.id) != check.flags.contains(example) {
                wrong.push(format!("{}: {example}: {found:?}", check.id));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
