//! Compares the agents that workflows and scripts start, and the settings of editors.

use leastwise_agents::editors::EditorFile;
use leastwise_agents::invocation::Invocations;
use leastwise_agents::{AGENTS, Agent, FileState, Lean, Machine, Unmodelled};
use leastwise_model::path;

use super::files::ContentComparison;
use super::{Review, Sides};

impl Review {
    /// Compares the invocations of `agents`. Editors are compared unless `--agent` selects one agent.
    pub fn add_invocations(&mut self, sides: &Sides<'_>, agents: &[&'static dyn Agent]) {
        let (root, directory) = (sides.gate.root(), &sides.gate.directory);
        let machines = [&sides.past, &sides.gate.machine];
        let invocations = machines.map(|machine| Invocations::find(machine, root, directory));
        for agent in agents {
            let [old, new] = invocations.each_ref().map(|side| list_arguments(side, *agent, root));
            self.add_unmodelled(*agent, &old, &new, sides.naming);
        }
        let [old, new] = &invocations;
        let changed_files = new.unreadable_files.iter().filter(|file| !old.unreadable_files.contains(file));
        self.add_unusable(agents[0], changed_files, true, sides.naming);
        if agents.len() == AGENTS.len() {
            self.add_editors(sides, machines);
        }
    }

    fn add_editors(&mut self, sides: &Sides<'_>, machines: [&Machine; 2]) {
        let [old, new] = machines.map(|machine| EditorFile::find(machine, &sides.gate.directory));
        let mut editors: Vec<_> = old.iter().chain(&new).collect();
        editors.sort_by_key(|editor| &editor.file.path);
        editors.dedup_by_key(|editor| &editor.file.path);
        for editor in editors {
            let versions = [&old, &new].map(|side| side.iter().find(|other| other.file.path == editor.file.path));
            let [old_file, new_file] = versions.map(|version| version.map(|version| &version.file));
            let mut own = Self::default();
            if let Some(document) = new_file.and_then(|file| file.document.as_ref()) {
                ContentComparison { sides, agent: AGENTS[0] }.compare_editor_hooks(document, &mut own);
            }
            if old_file != new_file || editor.file.text.is_empty() {
                let [old_values, new_values] =
                    versions.map(|version| version.map(list_editor_values).unwrap_or_default());
                own.add_unmodelled(AGENTS[0], &old_values, &new_values, sides.naming);
                own.add_unusable(
                    AGENTS[0],
                    new_file.into_iter().filter(|file| file.state == FileState::Unreadable),
                    true,
                    sides.naming,
                );
            }
            own.unknown.iter_mut().chain(&mut own.notes).for_each(|remark| remark.agent = editor.product);
            self.absorb(own);
        }
    }
}

fn list_arguments(invocations: &Invocations, agent: &dyn Agent, root: &str) -> Vec<Unmodelled> {
    let own = invocations.found.iter().filter(|invocation| invocation.agent.name() == agent.name());
    let values = own.flat_map(|invocation| {
        let file = &invocation.file.path;
        let file_name = path::below(root, file).unwrap_or(file).trim_start_matches(".github/");
        invocation.arguments.iter().map(move |argument| Unmodelled {
            key: format!("{file_name} {} {}", invocation.label, argument.name),
            value: argument.format_value(),
            lean: argument.lean,
            reason: match argument.lean {
                Lean::Guards => "it restricts an agent that this file starts",
                Lean::Grants => "it adds to what an agent that this file starts can do, or who can start it",
                _ => "it configures an agent that this file starts, and its effect is not proved",
            },
            exception_to: None,
            file: file.clone(),
            line: argument.line,
        })
    });
    values.collect()
}

fn list_editor_values(editor: &EditorFile) -> Vec<Unmodelled> {
    let values = editor.list_settings().into_iter().map(|setting| Unmodelled {
        key: setting.key,
        value: setting.node.to_canonical(),
        lean: setting.lean,
        reason: "it can affect what this editor's assistant may do, and those decisions are not modelled",
        exception_to: None,
        file: editor.file.path.clone(),
        line: setting.node.line,
    });
    values.collect()
}
