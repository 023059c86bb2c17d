"""The tools that Gemini CLI brings itself."""

import re

from mcpbudget.gemini.releases import has
from mcpbudget.gemini.settings import Settings

TRACKER_TOOLS = {
    "tracker_create_task": "TrackerCreateTaskTool",
    "tracker_update_task": "TrackerUpdateTaskTool",
    "tracker_get_task": "TrackerGetTaskTool",
    "tracker_list_tasks": "TrackerListTasksTool",
    "tracker_add_dependency": "TrackerAddDependencyTool",
    "tracker_visualize": "TrackerVisualizeTool",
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
    "save_memory": "MemoryTool",
    "update_topic": "UpdateTopicTool",
    "web_fetch": "WebFetchTool",
    "write_file": "WriteFileTool",
    "write_todos": "WriteTodosTool",
    **TRACKER_TOOLS,
}
ALIASES = {"search_file_content": "grep_search", "grep_search": "search_file_content"}


def registered_builtins(settings: Settings, model: str, release: str | None) -> list[str]:
    """The built-in tools that exist in this session, before policies and modes hide some."""
    switched_off = _switched_off(settings, model)
    if has(release, "no save_memory") or settings.flag("experimental", "memoryV2", default=True):
        switched_off.add("save_memory")
    names = [name for name in CLASS_NAMES if name not in switched_off]
    if not isinstance(settings.get("tools", "core"), list):
        return names
    # An entry may carry arguments, as in "run_shell_command(git)".
    core = {entry.partition("(")[0] for entry in settings.items("tools", "core")}
    core.add("activate_skill")  # It is registered again when the built-in skills are found.
    return [name for name in names if name in core or CLASS_NAMES[name] in core]


def _switched_off(settings: Settings, model: str) -> set[str]:
    """The built-in tools whose feature is off."""
    names: set[str] = set()
    has_tracker = settings.flag("experimental", "taskTracker")
    if not has_tracker:
        names.update(TRACKER_TOOLS)
    wants_todos = settings.flag("useWriteTodos", default=True)
    if has_tracker or not wants_todos or not _is_gemini_2(model):
        names.add("write_todos")
    if not settings.flag("general", "plan", "enabled", default=True):
        names.update(("enter_plan_mode", "exit_plan_mode"))
    return names


def _is_gemini_2(model: str) -> bool:
    return model == "auto-gemini-2.5" or re.match(r"gemini-2(?:[.-]|$)", model) is not None


def is_usable(name: str, settings: Settings, mode: str, *, resources: bool) -> bool:
    """Whether a registered tool is offered. `resources` says that some server has resources."""
    conditions = {
        "update_topic": settings.flag("general", "topicUpdateNarration", default=True),
        "enter_plan_mode": mode != "plan",
        "exit_plan_mode": mode == "plan",
    }
    return resources if name in RESOURCE_TOOLS else conditions.get(name, True)
