"""Which tools a TOML profile asks for."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from mcpbudget.core.source import Location
from mcpbudget.core.words import did_you_mean, listing
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.narrowing import Chosen
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.profiles.load import Profile, Selection
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import MISMATCH


@dataclass
class Choice:
    profile: Profile
    chosen: Chosen = field(default_factory=dict)
    mismatches: list[Finding] = field(default_factory=list)

    def add_mismatch(
        self, message: str, fix: str, location: Location | None, server: str | None = None
    ) -> None:
        self.mismatches.append(Finding(message, fix, location, server, rule=MISMATCH))


def choose(profile: Profile, base: Prediction) -> Choice:
    choice = Choice(profile)
    for name, selection in profile.servers.items():
        if (server := base.by_name.get(name)) is None:
            known = f"the servers are {listing(base.by_name, 9)}" if base.by_name else "add it"
            message = (
                f'there is no server "{name}"' + " in the project" * base.setup.places.isolated
            )
            choice.add_mismatch(
                message, did_you_mean(name, base.by_name, known), profile.locate(name)
            )
        elif off := server.configured.off:
            message = f"the profile names {name}, which is off: {off.text}"
            fix = "switch it on there, or take it out of the profile"
            choice.add_mismatch(message, fix, off.location or profile.locate(name), name)
        elif selection == Selection():
            choice.chosen[name] = None
        else:
            choice.chosen[name] = _tools(choice, server, selection)
    return choice


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


def _tools(choice: Choice, server: ServerOutcome, selection: Selection) -> list[str] | None:
    filters, include = Filters(server.configured), selection.include
    offered = {tool.name: tool.offered for tool in server.tools}
    if not server.knowledge.catalog:
        names = filters.included if include is None else include
        if names is None or selection.read_only or any(map(is_glob, names)):
            if server.status != "unknown" and not server.knowledge.failure:
                message = f"the tools of {server.name} must be known to choose among them"
                fix = "run `mcpbudget probe`, or list whole names in include"
                choice.add_mismatch(message, fix, choice.profile.locate(server.name), server.name)
            return None
        offered = dict.fromkeys(names)
    else:
        _check_patterns(choice, server.name, selection, list(offered))
    if include is None:
        names = [name for name in offered if not filters.reason(name)]
    else:
        names = list(dict.fromkeys(name for it in include for name in _matching(it, list(offered))))
    if selection.read_only and names:
        names = [name for name in names if (tool := offered[name]) and tool.read_only]
        if not names:
            choice.add_mismatch(
                f"{server.name} marks none of these tools as read-only",
                "list the tools that you need in include instead",
                choice.profile.locate(server.name, "read_only"),
                server.name,
            )
    unwanted = {name for pattern in selection.exclude for name in _matching(pattern, names)}
    return [name for name in names if name not in unwanted]


def _matching(pattern: str, names: list[str]) -> list[str]:
    if pattern in names or not is_glob(pattern):
        return [pattern] * (pattern in names)
    return [name for name in names if fnmatchcase(name, pattern)]


def _check_patterns(choice: Choice, server: str, selection: Selection, names: list[str]) -> None:
    # A glob in exclude may guard against tools that do not exist yet.
    patterns = [("include", it) for it in selection.include or ()]
    patterns += [("exclude", it) for it in selection.exclude if not is_glob(it)]
    for key, pattern in patterns:
        if not _matching(pattern, names):
            fix = did_you_mean(pattern, names, "`mcpbudget tools` lists them")
            place = choice.profile.locate(server, key, pattern)
            choice.add_mismatch(f'{server} has no tool "{pattern}"', fix, place, server)
