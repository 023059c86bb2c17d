"""The policy rules that Gemini CLI ships, and those it derives from settings."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from mcpbudget.core.source import Location
from mcpbudget.gemini.builtins import RESOURCE_TOOLS, TRACKER_TOOLS
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.policy import DEFAULT_TIER, Decision, PolicyRule, qualified, strength_of
from mcpbudget.gemini.releases import has
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.settings import Settings
from mcpbudget.gemini.variables import part_of

_PLAN = ("plan",)
_AUTO_EDIT = ("auto_edit",)
_YOLO = ("yolo",)
NOT_PLAN = ("default", "auto_edit", "yolo")

_READING_TOOLS = (
    "glob",
    "grep_search",
    "list_directory",
    "read_file",
    "google_web_search",
    "update_topic",
    *RESOURCE_TOOLS,
    *TRACKER_TOOLS,
)
_WRITING_TOOLS = (
    "replace",
    "run_shell_command",
    "write_file",
    "activate_skill",
    "web_fetch",
    "save_memory",
)
_ASKED_FOR_IN_PLAN = ("ask_user", "web_fetch", "activate_skill")

# The strength of the rules that each setting turns into. All are in the user tier.
_STRENGTHS = {
    "mcp.excluded": 4.9,
    "tools.exclude": 4.4,
    "tools.confirmationRequired": 4.35,
    "tools.allowed": 4.3,
    "tools.core": 4.25,
    "trust": 4.2,
    "mcp.allowed": 4.1,
    "mcp.autoAllowInHeadless": 4.1,
}
_NOT_IN_CORE_STRENGTH = 4.24
_OTHER_COMMANDS_STRENGTH = 4.29

# These approve no command, and like any entry with a command, they deny all the others.
_SHELL_WITHOUT_COMMAND = ("run_shell_command()", "ShellTool()")


@cache
def default_rules() -> tuple[PolicyRule, ...]:
    """The rules that Gemini CLI ships, as far as they decide which tools are sent."""
    read_only = {"readOnlyHint": True}
    return (
        *_shipped(["mcp_*"], "ask_user", 50, modes=_PLAN, interactive=True, annotations=read_only),
        *_shipped(["invoke_agent"], "allow", 50),
        *_shipped(["ask_user"], "deny", 999, interactive=False),
        *_shipped(["enter_plan_mode"], "allow", 50),
        *_shipped(["enter_plan_mode"], "deny", 70, modes=_PLAN),
        *_shipped(["exit_plan_mode"], "allow", 70, modes=_PLAN),
        *_shipped(["exit_plan_mode"], "deny", 50),
        *_shipped(["*"], "deny", 40, modes=_PLAN),
        *_shipped(_ASKED_FOR_IN_PLAN, "ask_user", 50, modes=_PLAN, interactive=True),
        *_shipped(["write_file", "replace"], "allow", 70, modes=_PLAN),
        *_shipped(_READING_TOOLS, "allow", 50),
        *_shipped(_WRITING_TOOLS, "ask_user", 10, interactive=True),
        *_shipped(_WRITING_TOOLS, "deny", 10, interactive=False),
        *_shipped(["replace", "write_file", "web_fetch"], "allow", 15, modes=_AUTO_EDIT),
        *_shipped(
            ["enter_plan_mode", "exit_plan_mode"], "deny", 999, modes=_YOLO, interactive=True
        ),
        *_shipped(["*"], "allow", 998, modes=_YOLO),
    )


def _shipped(
    tools: Iterable[str],
    decision: Decision,
    priority: int,
    *,
    modes: tuple[str, ...] = (),
    interactive: bool | None = None,
    annotations: Mapping[str, Any] | None = None,
) -> Iterator[PolicyRule]:
    for tool in tools:
        yield PolicyRule(
            tool=tool,
            decision=decision,
            strength=strength_of(DEFAULT_TIER, priority),
            source="default",
            modes=modes,
            interactive=interactive,
            annotations=annotations or {},
        )


def settings_rules(
    settings: Settings, launch: Launch, servers: tuple[Server, ...]
) -> Iterator[PolicyRule]:
    """The rules that Gemini CLI derives from the settings and its flags, strongest first."""
    for name, place in settings.items("mcp", "excluded").items():
        yield _server_rule("mcp.excluded", name, "deny", place)
    yield from _tool_list_rules(settings, launch)
    yield from _server_approvals(settings, launch, servers)


def _tool_list_rules(settings: Settings, launch: Launch) -> Iterator[PolicyRule]:
    for name, place in settings.joined("tools", "exclude").items():
        yield _tool_rule("tools.exclude", name, "deny", place)
    for name, place in settings.items("tools", "confirmationRequired").items():
        yield _tool_rule("tools.confirmationRequired", _tool_name(name), "ask_user", place)

    allowed = _flag_or_setting(launch.allowed_tools, settings, "tools", "allowed")
    for entry, allowed_at in allowed.items():
        rule = _tool_rule("tools.allowed", _tool_named_by(entry), "allow", allowed_at)
        if entry in _SHELL_WITHOUT_COMMAND:
            rule = replace(rule, decision="deny", strength=_OTHER_COMMANDS_STRENGTH)
        yield rule

    if isinstance(settings.get("tools", "core"), list):
        for entry, place in settings.items("tools", "core").items():
            if entry in _SHELL_WITHOUT_COMMAND:
                continue
            approval = _tool_rule("tools.core", _tool_named_by(entry), "allow", place)
            yield replace(approval, modes=NOT_PLAN)
        denial = _tool_rule("tools.core", "*", "deny", settings.where("tools", "core"))
        yield replace(denial, strength=_NOT_IN_CORE_STRENGTH, modes=NOT_PLAN)


def _server_approvals(
    settings: Settings, launch: Launch, servers: tuple[Server, ...]
) -> Iterator[PolicyRule]:
    for server in servers:
        if server.trusted:
            yield _server_approval("trust", server.name, server.locate("trust"))

    allowed = _flag_or_setting(launch.allowed_servers, settings, "mcp", "allowed")
    for name, place in allowed.items():
        yield _server_approval("mcp.allowed", name, place)

    if settings.flag("mcp", "autoAllowInHeadless") and has(launch.release, "autoAllowInHeadless"):
        for server in servers:
            entry = server.entries[0]
            if entry.layer.origin != "extension" and entry.pointer[0] == "mcpServers":
                approval = _server_approval("mcp.autoAllowInHeadless", server.name, None)
                yield replace(approval, interactive=False)


def _flag_or_setting(
    flag_values: tuple[str, ...], settings: Settings, *pointer: str
) -> Mapping[str, Location | None]:
    """The entries of a list that a flag replaces, each with its place in the settings, if any."""
    if flag_values:
        return dict.fromkeys(flag_values)
    return settings.items(*pointer)


def _tool_named_by(entry: str) -> str:
    """The tool in an entry such as `ShellTool(git status)`."""
    if entry.endswith(")") and re.fullmatch(r"[A-Za-z0-9_-]+\(.*\)", entry):
        return _tool_name(part_of(entry, entry.partition("(")[0]))
    return _tool_name(entry)


def _tool_name(name: str) -> str:
    return "run_shell_command" if name == "ShellTool" else name


def _tool_rule(setting: str, tool: str, decision: Decision, place: Location | None) -> PolicyRule:
    return PolicyRule(
        tool=tool, decision=decision, strength=_STRENGTHS[setting], source=setting, location=place
    )


def _server_rule(
    setting: str, server: str, decision: Decision, place: Location | None
) -> PolicyRule:
    rule = _tool_rule(setting, qualified(server, "*"), decision, place)
    return replace(rule, server=server)


def _server_approval(setting: str, server: str, place: Location | None) -> PolicyRule:
    return replace(_server_rule(setting, server, "allow", place), modes=NOT_PLAN)
