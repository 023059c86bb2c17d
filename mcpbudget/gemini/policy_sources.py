"""The policy rules that Gemini CLI ships, and those it derives from settings."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from mcpbudget.core.source import Location
from mcpbudget.gemini.builtins import RESOURCE_TOOLS, TRACKER_TOOLS
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.layers import Settings
from mcpbudget.gemini.policy import Decision, PolicyRule, qualified
from mcpbudget.gemini.servers import Server

_NOT_PLAN = ("default", "auto_edit", "yolo")
_READING = " ".join(
    (
        "glob grep_search list_directory read_file google_web_search update_topic",
        *RESOURCE_TOOLS,
        *TRACKER_TOOLS,
    )
)
_WRITING = "replace run_shell_command write_file activate_skill web_fetch"

# tools, decision, priority, modes, interactive
_DEFAULTS: tuple[tuple[str, Decision, int, tuple[str, ...], bool | None], ...] = (
    ("invoke_agent", "allow", 50, (), None),
    ("ask_user", "deny", 999, (), False),
    ("enter_plan_mode", "allow", 50, (), None),
    ("enter_plan_mode", "deny", 70, ("plan",), None),
    ("exit_plan_mode", "allow", 70, ("plan",), None),
    ("exit_plan_mode", "deny", 50, (), None),
    ("*", "deny", 40, ("plan",), None),
    ("ask_user web_fetch activate_skill", "ask_user", 50, ("plan",), True),
    ("write_file replace", "allow", 70, ("plan",), None),
    (_READING, "allow", 50, (), None),
    (_WRITING, "ask_user", 10, (), True),
    (_WRITING, "deny", 10, (), False),
    ("replace write_file web_fetch", "allow", 15, ("auto_edit",), None),
    ("enter_plan_mode exit_plan_mode", "deny", 999, ("yolo",), True),
    ("*", "allow", 998, ("yolo",), None),
)


@cache
def default_rules() -> tuple[PolicyRule, ...]:
    read_only_in_plan = PolicyRule(
        "mcp_*",
        "ask_user",
        1.05,
        "default",
        modes=("plan",),
        interactive=True,
        annotations={"readOnlyHint": True},
    )
    return (
        read_only_in_plan,
        *(
            PolicyRule(tool, decision, 1 + priority / 1000, "default", modes=modes, interactive=on)
            for tools, decision, priority, modes, on in _DEFAULTS
            for tool in tools.split()
        ),
    )


def settings_rules(
    settings: Settings, launch: Launch, servers: tuple[Server, ...]
) -> Iterator[PolicyRule]:
    for name, place in settings.items("mcp", "excluded").items():
        yield PolicyRule(qualified(name, "*"), "deny", 4.9, "mcp.excluded", place, name)
    for name, place in settings.union("tools", "exclude").items():
        yield PolicyRule(name, "deny", 4.4, "tools.exclude", place)
    for name, place in settings.items("tools", "confirmationRequired").items():
        yield PolicyRule(name, "ask_user", 4.35, "tools.confirmationRequired", place)
    allowed_tools = dict.fromkeys(launch.allowed_tools) or settings.items("tools", "allowed")
    yield from _approvals(allowed_tools, 4.3, "tools.allowed")
    if isinstance(settings.get("tools", "core"), list):
        for rule in _approvals(settings.items("tools", "core"), 4.25, "tools.core"):
            yield replace(rule, modes=_NOT_PLAN)
        where = settings.where("tools", "core")
        yield PolicyRule("*", "deny", 4.24, "tools.core", where, modes=_NOT_PLAN)
    for server in servers:
        if server.trusted:
            yield _approve_server(server.name, 4.2, "trust", server.locate("trust"))
    allowed = dict.fromkeys(launch.allowed_servers) or settings.items("mcp", "allowed")
    for name, where in allowed.items():
        yield _approve_server(name, 4.1, "mcp.allowed", where)
    if settings.flag("mcp", "autoAllowInHeadless"):
        for server in servers:
            if server.entries[0].layer.origin != "extension":
                rule = _approve_server(server.name, 4.1, "mcp.autoAllowInHeadless", None)
                yield replace(rule, interactive=False)


def _approve_server(name: str, strength: float, source: str, place: Location | None) -> PolicyRule:
    return PolicyRule(qualified(name, "*"), "allow", strength, source, place, name, modes=_NOT_PLAN)


def _approvals(
    entries: Mapping[str, Location | None], strength: float, source: str
) -> Iterator[PolicyRule]:
    for entry, place in entries.items():
        name = entry.partition("(")[0] if entry.endswith(")") else entry
        name = "run_shell_command" if name == "ShellTool" else name
        yield PolicyRule(name, "allow", strength, source, place)
