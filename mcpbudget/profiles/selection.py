"""Which tools a TOML profile asks for."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from mcpbudget.core.files import Files, same_file
from mcpbudget.core.folders import CONFIG_NAME, folders_upwards
from mcpbudget.core.secrets import is_masked_name
from mcpbudget.core.source import Location, display_path
from mcpbudget.core.storage import config_folder, home_folder
from mcpbudget.core.tool_names import ToolNames
from mcpbudget.core.values import as_object, grouped
from mcpbudget.core.words import close_matches, count, listing
from mcpbudget.gemini import keys
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.servers import Filters
from mcpbudget.gemini.settings import read_if_valid
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.variables import Expanded
from mcpbudget.profiles.closure import Chosen
from mcpbudget.profiles.load import Profile, Selection
from mcpbudget.rules.catalogs import UNKNOWN_TOOL_COUNT
from mcpbudget.rules.finding import Finding, Severity
from mcpbudget.rules.profiles import MISSING_SERVER, PROFILE_MISMATCH, SERVER_IN_PARENT_FOLDER
from mcpbudget.syntax.toml import toml_key, toml_value

_MOST_SUGGESTIONS = 20  # each one compares a name with every server


@dataclass
class Match:
    """The servers and tools that a profile keeps here, and what is wrong with that."""

    profile: Profile
    chosen: Chosen = field(default_factory=dict)
    mismatches: list[Finding] = field(default_factory=list)  # it would not hold
    gaps: list[Finding] = field(default_factory=list)  # it holds, with less than it asks for
    notes: list[Finding] = field(default_factory=list)
    absent: dict[str, int | None] = field(default_factory=dict)  # as in `Context`

    @property
    def faults(self) -> list[Finding]:
        """What `use` and `run` refuse. The hook refuses only the mismatches."""
        return [*self.mismatches, *self.gaps]

    def add_mismatch(
        self, message: str, fix: str, location: Location | None, server: str | None = None
    ) -> None:
        self.mismatches.append(Finding(message, fix, location, server, rule=PROFILE_MISMATCH.id))

    def add_gap(
        self,
        message: str,
        fix: str,
        location: Location | None,
        server: str | None = None,
        plural: str = "",
    ) -> None:
        self.gaps.append(
            Finding(message, fix, location, server, plural=plural, rule=PROFILE_MISMATCH.id)
        )

    def add_unknown(self, server: ServerOutcome) -> None:
        """Says that the server keeps only what is named outright, for lack of a catalog."""
        finding = Finding(
            f"the tools of {server.name} are not known, so it keeps only those named in full",
            "run `mcpbudget probe`, with --lock for CI, or list whole names in include",
            self.profile.locate(server.name),
            server.name,
            rule=UNKNOWN_TOOL_COUNT.id,
        )
        selection = self.profile.servers.get(server.name)
        if selection and selection.optional:
            self.notes.append(finding._replace(severity="warning"))
        else:
            self.gaps.append(finding)


def choose(profile: Profile, base: Prediction) -> Match:
    """Match the profile against the servers and tools that there are without it."""
    match = Match(profile)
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
            match.add_gap(message, fix, off.location or profile.locate(name), name, plural)
        elif selection.is_as_configured:
            match.chosen[name] = None
        else:
            match.chosen[name] = _choose_tools(match, server, selection)
    if missing:
        _report_missing_servers(match, missing, base)
    return match


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def _report_missing_servers(match: Match, names: list[str], base: Prediction) -> None:
    """Only a server that is neither optional nor in a folder above is a mistake."""
    above = servers_only_above(base.setup)
    known = [*base.by_name, *above]
    others = [name for name in known if name not in match.profile.servers]
    for number, name in enumerate(names):
        if name in above:
            continue
        is_optional = match.profile.servers[name].optional
        twin = None
        if number < _MOST_SUGGESTIONS:
            twin = _twin(name, others if is_optional else known)
        if not is_optional:
            _report_unknown_server(match, name, twin, base, known)
        elif match.profile.servers[name].include != []:
            _note_missing_server(match, name, twin, base)
    note_servers_above(match, names, above)


def note_servers_above(match: Match, names: Iterable[str], above: dict[str, Path]) -> None:
    """Says which of the profile's servers only a folder above defines."""
    for folder, lost in grouped((above[name], name) for name in names if name in above).items():
        note = Finding(
            message=f"only a parent folder's settings have {listing(lost, 9)}, "
            "and Gemini CLI does not read those",
            fix=f"start Gemini CLI in {display_path(folder)}",
            location=match.profile.locate(lost[0]),
            rule=SERVER_IN_PARENT_FOLDER.id,
        )
        match.notes.append(note)


def _note_missing_server(match: Match, name: str, twin: str | None, base: Prediction) -> None:
    """In CI a user's server is always missing, so there the names that the profile lists count."""
    message = f"{name} is not configured here, so the profile goes without it"
    fix = "add the server with `gemini mcp add`, if you need its tools"
    severity: Severity | None = None
    if base.setup.places.isolated:
        tools = match.absent[name] = _listed_tools(match.profile.servers[name])
        if tools is None:
            message = f"{name} is not in the project, so its tools are not checked"
            fix = "list whole names in include, so that they can be counted"
        else:
            message = f"{name} is not in the project, so it counts as {count(tools, 'listed tool')}"
            fix = "check those names where the server is configured"
            severity = "note"
    if twin:
        message += f" ({twin} may be the same server)"
        fix = _twin_advice(name, twin, base)
    place = match.profile.locate(name)
    match.notes.append(Finding(message, fix, place, severity=severity, rule=MISSING_SERVER.id))


def _listed_tools(selection: Selection) -> int | None:
    """The most tools that a table can keep. None if only a catalog can tell."""
    if selection.include is None or any(map(is_glob, selection.include)):
        return None
    names = set(selection.include)
    return len(names.difference(_matching_any(selection.exclude, selection.include)))


def _twin(name: str, others: list[str]) -> str | None:
    """The server that is likely the same one under another name."""
    bare = {_bare_name(other): other for other in others}
    matches = close_matches(name, others)
    return bare.get(_bare_name(name)) or next(iter(matches), None)


def _bare_name(name: str) -> str:
    return re.sub(r"mcp|server|[\W_]", "", name.lower()) or name


def _twin_advice(name: str, twin: str, base: Prediction) -> str:
    """A project's server has one name for everyone, so only the user's own needs mapping."""
    question = f'did you mean "{twin}"?'
    server = base.by_name.get(twin)
    if server is None or server.configured.origin == "project":
        return question
    path = display_path(config_folder(base.setup.env) / CONFIG_NAME)
    return f"{question} Then put `{toml_key(name)} = {toml_value(twin)}` under [servers] in {path}"


def _report_unknown_server(
    match: Match, name: str, twin: str | None, base: Prediction, known: list[str]
) -> None:
    where = ""
    drop = shlex.join(["edit", match.profile.name, "--drop", name])
    fix = f"add it, or run `mcpbudget {drop}`"
    if known:
        fix += f"; the servers are {listing(known, 9)}"
    if base.setup.places.isolated:
        where = " in the project"
        fix += "; if it is one of your own, add optional = true"
    if twin:
        fix = _twin_advice(name, twin, base)
    match.add_gap(f'there is no server "{name}"{where}', fix, match.profile.locate(name))


def _choose_tools(match: Match, server: ServerOutcome, selection: Selection) -> list[str]:
    filters = Filters(server.configured)
    include = selection.include
    if server.knowledge.catalog:
        available = list(dict.fromkeys(tool.name for tool in server.tools))
        if not _check_patterns(match, server.name, selection, available):
            # The excluded tool may be back under another name.
            include = _whole_names(include or [])
    else:
        listed = filters.included if include is None else include
        available = [] if selection.read_only else _whole_names(listed or [])
        if available != listed:
            match.add_unknown(server)

    if include is None:
        names = [name for name in available if not filters.reason(name)]
    else:
        names = _matching_any(include, available)
    if selection.read_only and names:
        read_only = {tool.name: tool.offered and tool.offered.read_only for tool in server.tools}
        names = [name for name in names if read_only[name]]
        if not names:
            message = f"{server.name} marks none of these tools as read-only"
            fix = "list the tools that you need in include instead"
            match.add_gap(message, fix, match.profile.locate(server.name, "read_only"), server.name)

    left_out = set(_matching_any(selection.exclude, names))
    for name in names:
        if is_masked_name(name) and name not in left_out:
            message = f"the name of {name} of {server.name} holds a secret, which is never copied"
            fix = "leave this tool out, or keep the server as it is configured"
            match.add_gap(message, fix, match.profile.locate(server.name), server.name)
            left_out.add(name)
    return [name for name in names if name not in left_out]


def _whole_names(patterns: list[str]) -> list[str]:
    return [name for name in patterns if not is_glob(name) and not isinstance(name, Expanded)]


def _matching_any(patterns: list[str], names: list[str]) -> list[str]:
    """The names that match, each once, in the order of the patterns."""
    ordered_set = dict.fromkeys(names)
    return list(dict.fromkeys(name for glob in patterns for name in _matching(glob, ordered_set)))


def _matching(pattern: str, names: dict[str, None]) -> list[str]:
    """A pattern that is a tool's whole name means that tool, even if it looks like a glob."""
    if pattern in names:
        return [pattern]
    if not is_glob(pattern):
        return []
    return [name for name in names if fnmatchcase(name, pattern)]


def _check_patterns(match: Match, server: str, selection: Selection, names: list[str]) -> bool:
    """Reports the patterns that match no tool, and says whether every excluded name is there."""
    # A glob in exclude may guard against tools that do not exist yet.
    patterns = [("exclude", name) for name in _whole_names(selection.exclude)]
    patterns += [("include", pattern) for pattern in selection.include or []]
    ordered_set = dict.fromkeys(names)
    unmatched = [(key, pattern) for key, pattern in patterns if not _matching(pattern, ordered_set)]
    if not unmatched:
        return True

    offered = ToolNames(names)
    for key, pattern in unmatched:
        message = f'{server} has no tool "{pattern}"'
        fix = offered.advice(pattern, f"take it out of {key}; `mcpbudget tools` lists the tools")
        if key == "exclude":
            message += " to exclude, so it keeps only the tools named in full"
        elif not is_glob(pattern) and not offered.meant_by(pattern):
            drop = shlex.join(["edit", match.profile.name, "--drop", f"{server}/{pattern}"])
            fix = f"run `mcpbudget {drop}`; `mcpbudget tools` lists what there is now"
        match.add_gap(message, fix, match.profile.locate(server, key, pattern), server)
    return all(key == "include" for key, _ in unmatched)


def servers_only_above(setup: Setup) -> dict[str, Path]:
    """Each server that is missing here, with the nearest folder of the repository that has it."""
    places = setup.places
    here = {server.name for server in setup.servers}
    folders: dict[str, Path] = {}
    for folder in folders_upwards(str(places.folder), str(home_folder(setup.env)))[1:]:
        path = Path(folder, keys.PROJECT_SETTINGS)
        if same_file(path, places.user_settings):
            continue
        document = read_if_valid(Files(), path)
        for name in as_object(document and document.value((keys.SERVERS,))):
            if name not in here:
                folders.setdefault(name, Path(folder))
    return folders
