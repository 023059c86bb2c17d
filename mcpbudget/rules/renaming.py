"""Renames servers in a settings file, and in the lists there that refer to them."""

import re
from collections.abc import Iterator, Mapping

from mcpbudget.core.source import Location, display_place, whole_file
from mcpbudget.core.values import as_list, as_object
from mcpbudget.gemini import keys
from mcpbudget.gemini.builtins import CLASS_NAMES
from mcpbudget.gemini.names import KEPT_AT_EACH_END, owner_of, sent_name
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.setup import Setup
from mcpbudget.syntax.edit import Editor
from mcpbudget.syntax.schema import Pointer

_SERVER_LISTS = (("mcp", "allowed"), ("mcp", "excluded"))
_TOOL_LISTS = (
    ("tools", "core"),
    ("tools", "allowed"),
    ("tools", "exclude"),
    ("tools", "confirmationRequired"),
)
_TOOL_EVENTS = ("BeforeTool", "AfterTool")


def rename_in_settings(editor: Editor, new_names: Mapping[str, str]) -> None:
    """Give servers new names, which `new_names` has under the old ones."""
    for pointer, server in _strings_in(editor, _SERVER_LISTS):
        if server in new_names:
            editor.set_value(pointer, new_names[server])

    servers = {*as_object(editor.value(("mcpServers",))), *new_names}
    longest = max((len(name) for name in servers), default=0)
    for pointer, tool in _strings_in(editor, _TOOL_LISTS):
        owner = owner_of(tool[: len("mcp__") + longest], servers)
        if owner is not None and owner in new_names:
            own_name = tool.removeprefix(f"mcp_{owner}_")
            editor.set_value(pointer, f"mcp_{new_names[owner]}_{own_name}")

    for old, new in new_names.items():
        editor.rename_key(("mcpServers", old), new)


def _strings_in(editor: Editor, lists: tuple[Pointer, ...]) -> Iterator[tuple[Pointer, str]]:
    """Each string in these lists, with its pointer."""
    for pointer in lists:
        for index, item in enumerate(as_list(editor.value(pointer))):
            if isinstance(item, str):
                yield (*pointer, index), item


def why_not_rename(
    before: Prediction, after: Prediction, new_names: Mapping[str, str]
) -> str | None:
    for old, new in new_names.items():
        reason = _broken_rule(after.setup, old, new)
        if reason:
            return reason
    return _loosened_tool(before, after, new_names)


def places_that_name(setup: Setup, server: str) -> list[Location]:
    """Where a rule, a list, a hook or a sub-agent may know the server by its name."""
    prefixes = _prefixes_of(server)
    places = []
    for rule in setup.policy_rules:
        if rule.decision == "allow" and rule.source != "mcp.allowed":
            continue
        has_prefix = not rule.server and rule.tool.startswith(prefixes)
        if rule.location and (rule.server == server or has_prefix):
            places.append(rule.location)
    for extension in setup.extensions:
        excluded = extension.manifest.items((keys.EXCLUDE_TOOLS,))
        places += [place for name, place in excluded if name.startswith(prefixes)]
    return places + _hooks_on_tools(setup) + _names_in_agents(setup, server)


def _hooks_on_tools(setup: Setup) -> list[Location]:
    """A hook's matcher or its script may know a tool by name, unless it is for built-in tools."""
    places = []
    for layer in setup.settings.layers:
        for event in _TOOL_EVENTS:
            for index, hook in enumerate(as_list(layer.get(("hooks", event)))):
                names = re.findall(r"[^|()^$]+", str(as_object(hook).get("matcher", "")))
                if not names or not set(names) <= CLASS_NAMES.keys():
                    places.append(layer.document.locate(("hooks", event, index)))
    places += [whole_file(extension.hooks) for extension in setup.extensions if extension.hooks]
    return places


def _names_in_agents(setup: Setup, server: str) -> list[Location]:
    named = [pair for agent in setup.agents for pair in (agent.tool_names or {}).items()]
    return [place for name, place in named if name.startswith(_prefixes_of(server))]


def _prefixes_of(server: str) -> tuple[str, ...]:
    """How the names of a server's tools may start in a rule."""
    return f"mcp_{server}_", sent_name(server, "")[:KEPT_AT_EACH_END], f"{server}__"


def _broken_rule(setup: Setup, old: str, new: str) -> str | None:
    """Every rule counts here, also those for other modes and for some arguments only."""
    old_prefixes = _prefixes_of(old)
    for rule in setup.policy_rules:
        if rule.decision == "allow":
            continue
        is_cut = "..." in rule.tool and rule.tool.startswith(f"mcp_{new}_")
        has_old_prefix = not rule.server and rule.tool.startswith(old_prefixes)
        if rule.server == old or has_old_prefix or is_cut:
            reason = f"a {rule.decision} rule would stop matching"
            if rule.location:
                reason += f" ({display_place(rule.location)})"
            return reason
    for extension in setup.extensions:
        for name, _ in extension.manifest.items((keys.EXCLUDE_TOOLS,)):
            if name.startswith(old_prefixes):
                return f"excludeTools of extension {extension.name} would stop matching"
    hooks = _hooks_on_tools(setup)
    if hooks:
        return f"a hook may know its tools by their old names ({display_place(hooks[0])})"
    names = _names_in_agents(setup, old)
    if names:
        return f"a sub-agent would lose its tools ({display_place(names[0])})"
    return None


def _loosened_tool(
    before: Prediction, after: Prediction, new_names: Mapping[str, str]
) -> str | None:
    earlier_outcomes = {
        (new_names.get(old.server, old.server), old.name): old for old in before.tools
    }
    for tool in after.loaded:
        earlier = earlier_outcomes.get((tool.server, tool.name))
        if earlier is None:
            continue
        if earlier.reason and earlier.reason.code != "collision":
            return f"{tool.name} would load, which {earlier.reason.text} prevents now"
        was_approved = earlier.rule is not None and earlier.rule.decision == "allow"
        if tool.approved and not was_approved:
            return f"{tool.name} would run without confirmation"
    return None
