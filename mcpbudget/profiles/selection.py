"""Which tools a TOML profile asks for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from mcpbudget.core.secrets import is_masked_name
from mcpbudget.core.source import Location, display_path
from mcpbudget.core.tool_names import ToolNames
from mcpbudget.core.words import close_matches, did_you_mean, listing
from mcpbudget.gemini.closure import Chosen
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.parent_servers import servers_only_above
from mcpbudget.gemini.variables import Expanded
from mcpbudget.profiles.load import Profile, Selection
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import IN_PARENT_FOLDER, MISMATCH

_MOST_SUGGESTIONS = 20  # each one compares a name with every server


@dataclass
class Choice:
    """The servers and tools that a profile keeps, and the reasons why it cannot be applied."""

    profile: Profile
    chosen: Chosen = field(default_factory=dict)
    mismatches: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)  # these do not keep it from being applied

    def add_mismatch(
        self,
        message: str,
        fix: str,
        location: Location | None,
        server: str | None = None,
        plural: str = "",
    ) -> None:
        finding = Finding(
            message=message, plural=plural, fix=fix, location=location, server=server, rule=MISMATCH
        )
        self.mismatches.append(finding)


def choose(profile: Profile, base: Prediction) -> Choice:
    """Match the profile against the servers and tools that there are without it."""
    choice = Choice(profile)
    missing = []
    for name, selection in profile.servers.items():
        server = base.by_name.get(name)
        if server is None:
            missing.append(name)
            continue
        off = server.configured.off
        if off and selection.optional:
            continue
        if off:
            message = f"the profile names {name}, which is off: {off.text}"
            fix = "switch it on there, or take it out of the profile"
            plural = f"are in the profile, but are off: {off.text}"
            choice.add_mismatch(message, fix, off.location or profile.locate(name), name, plural)
        elif selection.is_as_configured:
            choice.chosen[name] = None
        else:
            choice.chosen[name] = _choose_tools(choice, server, selection)
    if missing:
        _report_missing_servers(choice, missing, base)
    return choice


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def _report_missing_servers(choice: Choice, names: list[str], base: Prediction) -> None:
    """Only a server that is neither optional nor in a folder above is a mistake."""
    above = servers_only_above(base.setup)
    known = [*base.by_name, *above]
    unknown = []
    for number, name in enumerate(names):
        if name in above:
            continue
        if not choice.profile.servers[name].optional:
            unknown.append(name)
        elif number < _MOST_SUGGESTIONS:
            _note_likely_typo(choice, name, known)
    _report_unknown_servers(choice, unknown, base, known)
    note_servers_above(choice, names, above)


def note_servers_above(choice: Choice, names: Iterable[str], above: dict[str, Path]) -> None:
    """Says which of the profile's servers only a folder above defines."""
    names_by_folder: dict[Path, list[str]] = {}
    for name in names:
        if name in above:
            names_by_folder.setdefault(above[name], []).append(name)
    for folder, lost in names_by_folder.items():
        note = Finding(
            message=f"the profile is without {listing(lost, 9)} here, "
            "since Gemini CLI does not read a parent folder's settings",
            fix=f"start Gemini CLI in {display_path(folder)}",
            location=choice.profile.locate(lost[0]),
            rule=IN_PARENT_FOLDER,
        )
        choice.notes.append(note)


def _note_likely_typo(choice: Choice, name: str, known: list[str]) -> None:
    """An optional server may be absent, so a slip in its name would go unnoticed."""
    matches = close_matches(name, [other for other in known if other not in choice.profile.servers])
    if matches:
        note = Finding(
            message=f'there is no server "{name}", so the profile goes without it',
            fix=f'did you mean "{matches[0]}"?',
            location=choice.profile.locate(name),
            rule=MISMATCH,
            severity="note",
        )
        choice.notes.append(note)


def _report_unknown_servers(
    choice: Choice, names: list[str], base: Prediction, known: list[str]
) -> None:
    where = ""
    general_fix = "add it"
    if known:
        general_fix = f"the servers are {listing(known, 9)}"
    if base.setup.places.isolated:
        where = " in the project"
        general_fix += "; if it is one of your own, add optional = true"
    for number, name in enumerate(names):
        fix = general_fix
        if number < _MOST_SUGGESTIONS:
            fix = did_you_mean(name, known, general_fix)
        choice.add_mismatch(f'there is no server "{name}"{where}', fix, choice.profile.locate(name))


def _choose_tools(choice: Choice, server: ServerOutcome, selection: Selection) -> list[str] | None:
    """The names of the selected tools, or None if they cannot be told without a probe."""
    filters = Filters(server.configured)
    if server.knowledge.catalog:
        available = list(dict.fromkeys(tool.name for tool in server.tools))
        _check_patterns(choice, server.name, selection, available)
    else:
        listed = _listed_names(selection, filters)
        if listed is None:
            _report_missing_catalog(choice, server)
            return None
        available = listed
    if selection.include is None:
        names = [name for name in available if not filters.reason(name)]
    else:
        names = _matching_any(selection.include, available)
    if selection.read_only and names:
        names = _keep_read_only(choice, server, names)
    excluded = set(_matching_any(selection.exclude, names))
    names = [name for name in names if name not in excluded]
    for name in names:
        if is_masked_name(name):
            message = f"the name of {name} of {server.name} holds a secret, which is never copied"
            fix = "leave this tool out, or keep the server as it is configured"
            choice.add_mismatch(message, fix, choice.profile.locate(server.name), server.name)
    return names


def _listed_names(selection: Selection, filters: Filters) -> list[str] | None:
    """The whole names that the profile or else the settings list. None if a catalog is needed."""
    names = selection.include
    if names is None:
        names = filters.included
    if names is None or selection.read_only:
        return None
    if any(is_glob(name) or isinstance(name, Expanded) for name in names):
        return None
    return names


def _report_missing_catalog(choice: Choice, server: ServerOutcome) -> None:
    if server.status == "unknown" or server.knowledge.failure:
        return  # unknown-tool-count and probe-failed report these
    message = f"the tools of {server.name} must be known to choose among them"
    fix = "run `mcpbudget probe`, or list whole names in include"
    choice.add_mismatch(message, fix, choice.profile.locate(server.name), server.name)


def _keep_read_only(choice: Choice, server: ServerOutcome, names: list[str]) -> list[str]:
    offered = {tool.name: tool.offered for tool in server.tools}
    kept = []
    for name in names:
        tool = offered[name]
        if tool and tool.read_only:
            kept.append(name)
    if not kept:
        choice.add_mismatch(
            f"{server.name} marks none of these tools as read-only",
            "list the tools that you need in include instead",
            choice.profile.locate(server.name, "read_only"),
            server.name,
        )
    return kept


def _matching_any(patterns: list[str], names: list[str]) -> list[str]:
    """The names that match, each once, in the order of the patterns."""
    ordered_set = dict.fromkeys(names)
    matches = []
    for pattern in patterns:
        matches += _matching(pattern, ordered_set)
    return list(dict.fromkeys(matches))


def _matching(pattern: str, names: dict[str, None]) -> list[str]:
    """A pattern that is a tool's whole name means that tool, even if it looks like a glob."""
    if pattern in names:
        return [pattern]
    if not is_glob(pattern):
        return []
    return [name for name in names if fnmatchcase(name, pattern)]


def _check_patterns(choice: Choice, server: str, selection: Selection, names: list[str]) -> None:
    """Report the patterns that match no tool."""
    # A glob in exclude may guard against tools that do not exist yet.
    excluded_names = [pattern for pattern in selection.exclude if not is_glob(pattern)]
    patterns_by_key = {"include": selection.include or [], "exclude": excluded_names}
    ordered_set = dict.fromkeys(names)
    unmatched = []
    for key, patterns in patterns_by_key.items():
        for pattern in patterns:
            if not _matching(pattern, ordered_set):
                unmatched.append((key, pattern))
    if not unmatched:
        return
    offered = ToolNames(names)
    for key, pattern in unmatched:
        fix = offered.advice(pattern, "take it out; `mcpbudget tools` lists what there is")
        location = choice.profile.locate(server, key, pattern)
        choice.add_mismatch(f'{server} has no tool "{pattern}"', fix, location, server)


def split_item(item: str, servers: Iterable[str]) -> tuple[str | None, str]:
    """The server and the tool of SERVER/TOOL. Either name may hold a slash itself.

    If the item starts with none of the servers, all of it counts as the tool.
    """
    for server in sorted(servers, key=len, reverse=True):
        if item.startswith(f"{server}/"):
            return server, item.removeprefix(f"{server}/")
    return None, item
