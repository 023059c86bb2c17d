"""The edits of the settings that make Gemini CLI load fewer tools."""

import re
from collections.abc import Mapping

from mcpbudget.core.source import Location
from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini import keys
from mcpbudget.gemini.catalog import Tool
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.gemini.places import USER_POLICIES
from mcpbudget.gemini.policy import ANY_OTHER_TOOL
from mcpbudget.gemini.policy_files import paths_in_settings
from mcpbudget.gemini.predict import predict
from mcpbudget.gemini.problems import Reason
from mcpbudget.gemini.servers import Filters, Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.variables import Expanded
from mcpbudget.profiles.closure import Chosen
from mcpbudget.syntax.edit import Editor, Raw
from mcpbudget.syntax.jsonc import Document
from mcpbudget.syntax.schema import Pointer

# The top-level keys that a JSON profile replaces.
REPLACED_KEYS = (keys.SERVERS, keys.MCP)
# The lists that a TOML profile adds items to.
EXTENDED_LISTS: tuple[Pointer, ...] = (keys.EXCLUDED_SERVERS, (keys.POLICY_PATHS,))


_PROHIBITIONS = (
    "policy",
    "excludeTools",
    "tools.exclude",
    "mcp.excluded",
    "extension-excludeTools",
)


def narrow(editor: Editor, base: Prediction, chosen: Chosen) -> list[str]:
    """Switches the other servers off, and sets the filters that it can. Gives their servers."""
    filtered = []
    for name, tools in chosen.items():
        if tools is not None and _can_filter_in_project(base.by_name[name], base.setup):
            editor.set_value((keys.SERVERS, name, keys.INCLUDE_TOOLS), tools)
            filtered.append(name)
    # Servers that are off already are named too, so that they stay off when their switch changes.
    others = [name for name in base.by_name if name not in chosen]
    if others:
        # In an editor, and before 0.45, the project's list replaces the user's.
        excluded = base.setup.settings.union(*keys.EXCLUDED_SERVERS)
        others += [
            name for name in excluded if not isinstance(name, Expanded) and name not in chosen
        ]
    _exclude_servers(editor, list(dict.fromkeys(others)))
    return filtered


def add_policy(editor: Editor, setup: Setup, paths: list[str]) -> None:
    """Names our policy last in the settings, and keeps the user's own policies in force."""
    written = editor.value((keys.POLICY_PATHS,))
    if isinstance(written, str):
        paths = [written, *paths]  # a list is about to replace this single path
    if not paths_in_settings(setup.settings, keys.POLICY_PATHS):
        # Once any path is named, Gemini CLI no longer reads the user's policy folder by itself.
        paths = [USER_POLICIES, *paths]
    editor.extend((keys.POLICY_PATHS,), paths)


def servers_named_in(profile: Document) -> set[str]:
    """The servers that a JSON profile defines or allows."""
    values = profile.root.value
    allowed = strings(as_object(values.get(keys.MCP)).get("allowed"))
    names = {*as_object(values.get(keys.SERVERS)), *allowed}
    if as_object(values.get(keys.MCP)).get("serverCommand"):
        names.add("mcp")
    return names


def names_passing_filters(server: ServerOutcome) -> list[str]:
    """The tools that load in some mode, as far as the server's own settings decide."""
    return [
        tool.name
        for tool in server.tools
        if tool.reason is None or is_mode_or_collision(tool.reason)
    ]


def replace_servers(text: str, profile: Document) -> str:
    """Put a JSON profile's servers in the settings. The project's excludeTools stay in force."""
    editor = Editor(text)
    own_servers = as_object(editor.value((keys.SERVERS,)))
    newline = "\r\n" if "\r\n" in text else "\n"
    for key in REPLACED_KEYS:
        node = profile.find((key,))
        if node:
            editor.set_value((key,), Raw(re.sub(r"\r?\n", newline, profile.raw(node))))
        elif key == keys.SERVERS and own_servers:
            editor.set_value((key,), {})
    for name, entry in as_object(profile.root.value.get(keys.SERVERS)).items():
        if not isinstance(entry, dict):
            continue
        excluded_by_profile = set(strings(entry.get(keys.EXCLUDE_TOOLS)))
        excluded_by_project = strings(as_object(own_servers.get(name)).get(keys.EXCLUDE_TOOLS))
        missing = [tool for tool in excluded_by_project if tool not in excluded_by_profile]
        if missing:
            editor.extend((keys.SERVERS, name, keys.EXCLUDE_TOOLS), missing)
    return editor.text


def dropped_exclusions(old: Server, new: Server) -> dict[str, Location]:
    """The names in the old excludeTools that the new filters let through, with their old places."""
    filters = Filters(new)
    names = strings(old.config.get(keys.EXCLUDE_TOOLS))
    return {
        name: old.locate(keys.EXCLUDE_TOOLS, name) for name in names if not filters.reason(name)
    }


def is_prohibition(reason: Reason) -> bool:
    """Whether someone forbade the tool, rather than only leaving it out."""
    return reason.code in _PROHIBITIONS


def is_server_list(reason: Reason) -> bool:
    """Whether a server is off in one of the two ways in which a profile switches it off."""
    return reason.code in ("mcp.allowed", "mcp.excluded")


def is_mode_or_collision(reason: Reason) -> bool:
    """Whether the tool is hidden by the way of launching, or by another tool of the same name."""
    return reason.code in ("mode", "collision")


def can_widen(server: ServerOutcome, reason: Reason) -> bool:
    """Whether only the project's own includeTools hides the tool, which a switch replaces."""
    return reason.code == "includeTools" and server.configured.origin == "project"


def has_allow_rule(tool: ToolOutcome) -> bool:
    return tool.rule is not None and tool.rule.decision == "allow"


def in_default_mode(prediction: Prediction, *, headless: bool) -> Prediction:
    """Predict again in the default approval mode. Yolo approves everything, and plan nothing."""
    launch = prediction.setup.launch._replace(headless=headless)
    setup = prediction.setup._replace(launch=launch, mode="default")
    return predict(setup, {server.name: server.knowledge for server in prediction.servers})


def approved_anew(old: Prediction, new: Prediction, name: str) -> list[str]:
    """The server's tools that run unasked only in `new`. Another program's approvals are new."""
    server = new.by_name[name]
    earlier = old.by_name.get(name)
    if earlier and (
        earlier.status == "off" or earlier.configured.connection != server.configured.connection
    ):
        earlier = None
    names = [
        tool.name
        for tool in server.loaded
        if tool.approved and not _approves(old, earlier, tool.name, tool.offered)
    ]
    if _approves(new, server, ANY_OTHER_TOOL) and not _approves(old, earlier, ANY_OTHER_TOOL):
        names.append("every tool that it adds later" if server.tools else "all its tools")
    return names


def _approves(
    prediction: Prediction, server: ServerOutcome | None, name: str, tool: Tool | None = None
) -> bool:
    if server is None or Filters(server.configured).reason(name):
        return False
    annotations = tool.annotations if tool else None
    rule = prediction.policy.decide(sent_name(server.name, name), server.name, annotations)
    return rule.decision == "allow"


def is_server_entry(pointer: Pointer) -> bool:
    return pointer[:-1] == (keys.SERVERS,)


def is_include_list(pointer: Pointer) -> bool:
    return len(pointer) > 0 and pointer[-1] == keys.INCLUDE_TOOLS


def is_exclude_list(pointer: Pointer) -> bool:
    """Whether the pointer names a list of tools or of servers that are switched off."""
    return len(pointer) > 0 and pointer[-1] in (keys.EXCLUDE_TOOLS, keys.EXCLUDED)


def is_same_server(entry: Mapping[str, object], other: Mapping[str, object]) -> bool:
    """Whether two entries start the same program, or contact the same address."""
    return all(entry.get(key) == other.get(key) for key in keys.LAUNCH_KEYS)


def _can_filter_in_project(server: ServerOutcome, setup: Setup) -> bool:
    """Whether includeTools in the project's settings narrows this server and does nothing else."""
    origin = server.configured.entries[0].layer.origin
    if origin == "extension":
        # With this setting, merely having an entry approves a server in headless runs.
        return not setup.settings.flag(keys.MCP, "autoAllowInHeadless")
    return origin == "project"


def _exclude_servers(editor: Editor, names: list[str]) -> None:
    already_excluded = set(strings(editor.value(keys.EXCLUDED_SERVERS)))
    missing = [name for name in names if name not in already_excluded]
    if missing:
        editor.extend(keys.EXCLUDED_SERVERS, missing)
