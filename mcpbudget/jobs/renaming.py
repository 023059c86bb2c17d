"""What else changes when a fix renames a server, and when it must not."""

from collections.abc import Mapping
from pathlib import Path

from mcpbudget import jsonc
from mcpbudget.core.errors import UserError
from mcpbudget.core.source import Source, display_path, display_place, encode
from mcpbudget.core.tomlfile import TomlFile
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.probe.lock import render_lock
from mcpbudget.profiles.load import profile_paths
from mcpbudget.project import Project
from mcpbudget.rules.renaming import rename_in_settings

_KEPT_OF_A_CUT_NAME = 30


def renamed_references(
    project: Project, edited: Mapping[Path, bytes], old: str, new: str
) -> dict[Path, bytes]:
    """The project's profiles and lock under the new name. `project.lock` follows at once."""
    files, edits = project.files.under(edited), {}
    for path in profile_paths(files, project.config.profile_folders[:1]).values():
        source = files.source(path)
        if source and (text := _in_profile(source, old, new)) != source.text:
            is_utf8 = source.encoding == "utf-8"
            edits[path] = (
                encode(text) if is_utf8 else text.encode(source.encoding, "surrogateescape")
            )
    if old in project.lock:
        project.lock = {new if name == old else name: it for name, it in project.lock.items()}
        edits[project.lock_path] = render_lock(project.lock)
    return edits


def why_not_rename(before: Prediction, after: Prediction, old: str, new: str) -> str | None:
    """Every rule counts here, also those for other modes and for some arguments only."""
    prefixes = (f"mcp_{old}_", sent_name(old, "")[:_KEPT_OF_A_CUT_NAME], f"{old}__")
    for rule in after.setup.policy_rules:
        is_cut = "..." in rule.tool and rule.tool.startswith(f"mcp_{new}_")
        names_old = rule.server == old or (not rule.server and rule.tool.startswith(prefixes))
        if rule.decision != "allow" and (names_old or is_cut):
            place = f" ({display_place(rule.location)})" if rule.location else ""
            return f"a {rule.decision} rule would stop matching{place}"
    for extension in after.setup.extensions:
        if any(it.startswith(prefixes) for it, _ in extension.manifest.items(("excludeTools",))):
            return f"excludeTools of extension {extension.name} would stop matching"
    was = {(new if it.server == old else it.server, it.name): it for it in before.tools}
    for tool in after.loaded:
        if earlier := was.get((tool.server, tool.name)):
            if earlier.reason and earlier.reason.code != "collision":
                return f"{tool.name} would load, which {earlier.reason.text} prevents now"
            if tool.approved and not (earlier.rule and earlier.rule.decision == "allow"):
                return f"{tool.name} would run without confirmation"
    return None


def _in_profile(source: Source, old: str, new: str) -> str:
    if source.path.suffix == ".json":
        document = jsonc.parse(source, any_encoding=True)
        is_object = isinstance(document.root.value, dict)
        return rename_in_settings(source.text, old, new) if is_object else source.text
    file = TomlFile(source)
    while place := file.places.get(("servers", old)):
        text = file.source.text
        file = TomlFile(Source(source.path, text[: place.start] + new + text[place.end :]))
    servers = file.values.get("servers")
    if isinstance(servers, dict) and old in servers:
        message = f"{display_path(source.path)} names it in an inline table"
        raise UserError(message, "rename it by hand")
    return file.source.text
