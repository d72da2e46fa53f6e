//! Gemini CLI's tool registry. A tool that is not in it cannot be called, whatever the rules say.

use super::grammar::SHELL;

/// The rank of a deny that stands for an unregistered tool. It is above every policy tier.
pub(super) const UNREGISTERED_RANK: u32 = 6000;

/// The built-in tools that `tools.core` selects from, each with its class name, which the settings also accept.
const BUILT_IN_TOOLS: [(&str, &str); 17] = [
    (SHELL, "ShellTool"),
    ("activate_skill", "ActivateSkillTool"),
    ("ask_user", "AskUserTool"),
    ("enter_plan_mode", "EnterPlanModeTool"),
    ("exit_plan_mode", "ExitPlanModeTool"),
    ("glob", "GlobTool"),
    ("google_web_search", "WebSearchTool"),
    ("grep_search", "GrepTool"),
    ("invoke_agent", "AgentTool"),
    ("list_directory", "LSTool"),
    ("list_mcp_resources", "ListMcpResourcesTool"),
    ("read_file", "ReadFileTool"),
    ("read_mcp_resource", "ReadMcpResourceTool"),
    ("replace", "EditTool"),
    ("web_fetch", "WebFetchTool"),
    ("write_file", "WriteFileTool"),
    ("write_todos", "WriteTodosTool"),
];

/// The tool that the entry `name` of an exclusion list removes from the registry.
pub(super) fn find_excluded_tool(name: &str) -> Option<&str> {
    let is_registered_name = name == "search_file_content" || name.starts_with("mcp_") && !name.contains('*');
    let built_in = BUILT_IN_TOOLS.into_iter().find(|(tool, class)| name == *tool || name == *class);
    built_in.map(|(tool, _)| tool).or(is_registered_name.then_some(name))
}

/// The built-in tools that no entry of `core_list` names.
pub(super) fn list_unregistered_tools(core_list: &[String]) -> Vec<&'static str> {
    let is_listed = |name: &str| core_list.iter().any(|entry| entry.split('(').next() == Some(name));
    let unlisted = BUILT_IN_TOOLS.into_iter().filter(|(tool, class)| !is_listed(tool) && !is_listed(class));
    unlisted.map(|(tool, _)| tool).collect()
}
