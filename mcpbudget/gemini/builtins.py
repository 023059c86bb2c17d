"""The tools that Gemini CLI brings itself."""

import re

from mcpbudget.gemini.layers import Settings

TRACKER_TOOLS = {
    f"tracker_{action}": f"Tracker{action.title().replace('_', '')}Tool"
    for action in (
        *("create_task", "update_task", "get_task", "list_tasks"),
        *("add_dependency", "visualize"),
    )
}
RESOURCE_TOOLS = ("read_mcp_resource", "list_mcp_resources")

# Settings may name a built-in tool by its class.
CLASS_NAMES = {
    "activate_skill": "ActivateSkillTool",
    "ask_user": "AskUserTool",
    "enter_plan_mode": "EnterPlanModeTool",
    "exit_plan_mode": "ExitPlanModeTool",
    "glob": "GlobTool",
    "google_web_search": "WebSearchTool",
    "grep_search": "GrepTool",
    "invoke_agent": "AgentTool",
    "list_background_processes": "ListBackgroundProcessesTool",
    "list_directory": "LSTool",
    "list_mcp_resources": "ListMcpResourcesTool",
    "read_background_output": "ReadBackgroundOutputTool",
    "read_file": "ReadFileTool",
    "read_mcp_resource": "ReadMcpResourceTool",
    "replace": "EditTool",
    "run_shell_command": "ShellTool",
    "update_topic": "UpdateTopicTool",
    "web_fetch": "WebFetchTool",
    "write_file": "WriteFileTool",
    "write_todos": "WriteTodosTool",
    **TRACKER_TOOLS,
}
ALIASES = {"search_file_content": "grep_search", "grep_search": "search_file_content"}


def registered_builtins(settings: Settings, model: str) -> list[str]:
    """The built-in tools that exist in this session, before policies and modes hide some."""
    tracker = settings.flag("experimental", "taskTracker")
    todos = settings.flag("useWriteTodos", default=True) and re.match(r"gemini-2\b", model)
    absent = set() if tracker else set(TRACKER_TOOLS)
    if tracker or not todos:
        absent.add("write_todos")
    if not settings.flag("general", "plan", "enabled", default=True):
        absent |= {"enter_plan_mode", "exit_plan_mode"}
    names = [name for name in CLASS_NAMES if name not in absent]
    if not isinstance(settings.get("tools", "core"), list):
        return names
    core = {entry.partition("(")[0] for entry in settings.items("tools", "core")}
    core.add("activate_skill")  # registered again when the built-in skills are found
    return [name for name in names if name in core or CLASS_NAMES[name] in core]


def is_usable(name: str, settings: Settings, mode: str, *, resources: bool) -> bool:
    if name == "update_topic":
        return settings.flag("general", "topicUpdateNarration", default=True)
    if name in RESOURCE_TOOLS:
        return resources
    return name != ("enter_plan_mode" if mode == "plan" else "exit_plan_mode")
