//! What a report may say of a tool, rule or command while it names nothing of the user's own.

use leastwise_model::{Masked, text};
use leastwise_shell::Program;

/// The name of a built-in tool, or a stand-in for any other.
pub fn public_tool(name: &str) -> Masked {
    const TOOLS: [&str; 14] = [
        "Agent",
        "Bash",
        "Edit",
        "Glob",
        "Grep",
        "MultiEdit",
        "NotebookEdit",
        "PowerShell",
        "Read",
        "Skill",
        "Task",
        "WebFetch",
        "WebSearch",
        "Write",
    ];
    let stand_in = if name.starts_with("mcp__") { "mcp__<server>" } else { "<tool>" };
    let own = leastwise_agents::AGENTS.into_iter().flat_map(|agent| agent.own_tools().split_whitespace());
    TOOLS.into_iter().chain(own).find(|tool| *tool == name).unwrap_or(stand_in).into()
}

/// A rule of which only the text is known, as a shared report shows it.
pub fn public_rule(text: &str) -> Masked {
    let Some((tool, specifier)) = text.split_once('(') else { return public_tool(text) };
    let words = specifier.trim_end_matches([')', '*', ':', ' ']);
    match public_tool(tool) {
        tool if matches!(tool.as_str(), "Bash" | "PowerShell") => {
            text!("{}({}{})", tool, public_words(words), if specifier.contains('*') { " *" } else { "" })
        }
        tool => text!("{}(…)", tool),
    }
}

/// The program and its subcommands as the table of programs spells them, and `…` for the rest.
pub fn public_words(line: &str) -> Masked {
    let mut words = line.split_whitespace().peekable();
    let Some(first) = words.next() else { return Masked::default() };
    let Some(program) = Program::find(first) else { return "<program>".into() };
    let mut public = vec![program.name];
    while let Some(subcommand) = words.peek().and_then(|word| program.subcommand(word)) {
        public.push(subcommand);
        words.next();
    }
    public.extend(words.next().map(|_| "…"));
    Masked::join(public, " ")
}
