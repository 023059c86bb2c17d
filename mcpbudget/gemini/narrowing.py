"""How a profile is written into the project's settings."""

from collections.abc import Iterable

from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.places import USER_POLICIES
from mcpbudget.gemini.policy_files import paths_in_settings
from mcpbudget.gemini.setup import Setup
from mcpbudget.jsonc import Document, edit, parse_text

# The servers that stay on, each with its tools. None means "as configured".
Chosen = dict[str, list[str] | None]

REPLACED_KEYS = ("mcpServers", "mcp")  # what a JSON profile replaces


def narrow(text: str, base: Prediction, chosen: Chosen) -> tuple[str, list[str]]:
    """The settings with servers off and filters set, and the names left for a policy to deny."""
    denied = []
    for name, tools in chosen.items():
        server = base.by_name[name]
        if tools is not None and _takes_filter(server, base.setup):
            text = edit.set_value(text, ("mcpServers", name, "includeTools"), tools)
        elif tools is not None:
            denied += unwanted(server, tools)
    # Servers that are off already are named too, so that they stay off when their switch changes.
    listed = parse_text(text).find(("mcp", "excluded"))
    already = strings(listed.value) if listed else []
    if off := [name for name in base.by_name if name not in chosen and name not in already]:
        text = edit.extend(text, ("mcp", "excluded"), off)
    return text, denied


def unwanted(server: ServerOutcome, wanted: Iterable[str]) -> list[str]:
    names = set(wanted)
    kept = {tool.gemini_name for tool in server.tools if tool.name in names}
    return [tool.gemini_name for tool in server.tools if tool.gemini_name not in kept]


def add_policy(text: str, setup: Setup, path: str) -> str:
    """Naming any path replaces the user's policy folder, so that is then named as well."""
    paths = [path] if paths_in_settings(setup.settings, "policyPaths") else [USER_POLICIES, path]
    written = parse_text(text).find(("policyPaths",))
    single = [written.value] if written and isinstance(written.value, str) else []
    return edit.extend(text, ("policyPaths",), [*single, *paths])


def replace_servers(text: str, profile: Document) -> str:
    """The settings with a JSON profile's servers. The project's excludeTools stay in force."""
    own = as_object(parse_text(text).root.value.get("mcpServers"))
    newline = "\r\n" if "\r\n" in text else "\n"
    for key in REPLACED_KEYS:
        if node := profile.find((key,)):
            raw = profile.raw(node).replace("\r\n", "\n").replace("\n", newline)
            text = edit.set_value(text, (key,), edit.Raw(raw))
        elif key == "mcpServers" and own:
            text = edit.set_value(text, (key,), {})
    for name, entry in as_object(profile.root.value.get("mcpServers")).items():
        theirs = strings(as_object(entry).get("excludeTools"))
        ours = strings(as_object(own.get(name)).get("excludeTools"))
        if isinstance(entry, dict) and (missing := [it for it in ours if it not in theirs]):
            text = edit.extend(text, ("mcpServers", name, "excludeTools"), missing)
    return text


def _takes_filter(server: ServerOutcome, setup: Setup) -> bool:
    origin = server.configured.entries[0].layer.origin
    # With this setting, merely having an entry approves a server in headless runs.
    approves = setup.settings.flag("mcp", "autoAllowInHeadless")
    return origin == "project" or (origin == "extension" and not approves)
