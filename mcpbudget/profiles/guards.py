"""Checks that a profile would do what it asks for, and would allow nothing that was not allowed.

A check raises nothing. It adds its objections to the choice, as mismatches.
"""

from pathlib import Path

from mcpbudget.core.words import listing
from mcpbudget.gemini import keys, narrowing
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.problems import Reason
from mcpbudget.jsonc import Document
from mcpbudget.profiles.selection import Choice
from mcpbudget.rules.values import credentials_of


def check_narrowing(choice: Choice, before: Prediction, after: Prediction) -> None:
    """Run every check for a profile that chooses among the tools of the configured servers."""
    require_as_asked(choice, after)
    require_nothing_loosened(choice, before, after)
    require_nothing_approved(choice, before, after)


def require_as_asked(choice: Choice, after: Prediction) -> None:
    """The chosen tools must load, and no others."""
    already_reported = {finding.server for finding in choice.mismatches}
    for server in after.servers:
        wanted = choice.chosen.get(server.name, [])
        if wanted is None or server.name in already_reported:
            continue
        wanted_names = set(wanted)
        _require_no_more(choice, server, wanted_names)
        _require_no_less(choice, server, wanted_names)


def require_nothing_loosened(choice: Choice, before: Prediction, after: Prediction) -> None:
    """A tool that was forbidden must not load."""
    for server in after.servers:
        old = before.by_name.get(server.name)
        if old is None or server.status == "off":
            continue
        freed = narrowing.dropped_exclusions(old.configured, server.configured)
        prohibitions = _prohibitions(old)
        for tool in server.loaded:
            if tool.name in prohibitions:
                freed[tool.name] = prohibitions[tool.name].location or old.configured.location
        if freed:
            message = f"the profile would let {listing(freed, 3)} of {server.name} load again"
            fix = "exclude them in the profile too"
            first_location = next(iter(freed.values()))
            choice.add_mismatch(message, fix, first_location, server.name)


def require_nothing_approved(choice: Choice, before: Prediction, after: Prediction) -> None:
    """A tool must not become able to run without confirmation."""
    for server, names in newly_approved(before, after).items():
        choice.add_mismatch(
            f"the profile would let {listing(names, 3)} of {server} run without confirmation",
            "add them to the server's own includeTools if you mean that",
            choice.profile.locate(server, "include"),
            server,
        )


def newly_approved(before: Prediction, after: Prediction) -> dict[str, dict[str, None]]:
    """By server, the tools that would no longer need confirmation, in a terminal or headless.

    The inner dictionaries serve as sets that keep their order.
    """
    by_server: dict[str, dict[str, None]] = {}
    unknown_servers = {server.name for server in before.having("unknown")}
    for headless in (False, True):
        old = narrowing.in_default_mode(before, headless=headless)
        new = narrowing.in_default_mode(after, headless=headless)
        already_allowed = _allowed_tools(old)
        for tool in new.loaded:
            if not tool.approved or tool.server in unknown_servers:
                continue
            if (tool.server, tool.name) not in already_allowed:
                by_server.setdefault(tool.server, {})[tool.name] = None
    return by_server


def check_json_entries(
    choice: Choice, document: Document, after: Prediction, project_folder: Path
) -> None:
    """A JSON profile's servers must take effect, and must bring no credential into the project."""
    entries = document.find((keys.SERVERS,))
    if entries is None:
        return
    profile = choice.profile
    is_in_project = profile.path.is_relative_to(project_folder)
    for key, entry in entries.children.items():
        name = str(key)
        server = after.by_name.get(name)
        if server and server.configured.origin == "system":
            message = f"the profile's {name} would not be used"
            fix = "the system settings win; take it out of the profile"
            choice.add_mismatch(message, fix, server.configured.location, name)
        if not is_in_project and any(credentials_of(entry)):
            message = f"the profile would copy a credential of {name} into the project"
            choice.add_mismatch(message, "write $NAME in its place", profile.locate(name))


def _allowed_tools(prediction: Prediction) -> set[tuple[str, str]]:
    """The server and name of each tool that a rule lets run without confirmation."""
    allowed = set()
    for tool in prediction.tools:
        if narrowing.has_allow_rule(tool):
            allowed.add((tool.server, tool.name))
    return allowed


def _prohibitions(server: ServerOutcome) -> dict[str, Reason]:
    """The forbidden tools of a server that starts, by name."""
    prohibitions: dict[str, Reason] = {}
    if server.status == "off":
        return prohibitions
    for tool in server.tools:
        if tool.reason and narrowing.is_prohibition(tool.reason):
            prohibitions[tool.name] = tool.reason
    return prohibitions


def _require_no_more(choice: Choice, server: ServerOutcome, wanted: set[str]) -> None:
    extra = [tool for tool in server.loaded if tool.name not in wanted]
    if not extra:
        return
    location = server.configured.location
    rule = extra[0].rule
    if rule and rule.location:
        location = rule.location
    names = [tool.name for tool in extra]
    message = f"{listing(names, 3)} of {server.name} would still load"
    fix = "a stronger setting wins over the profile; change that one"
    choice.add_mismatch(message, fix, location, server.name)


def _require_no_less(choice: Choice, server: ServerOutcome, wanted: set[str]) -> None:
    """A named tool must load. Tools that a glob matches may be blocked, unless all of them are."""
    blocked = _blocked_tools(server, wanted)
    selection = choice.profile.servers.get(server.name)
    if selection and len(blocked) < len(wanted):
        named = set(selection.include or ())
        blocked = [(name, reason) for name, reason in blocked if name in named]
    if server.status == "bounded":
        blocked += _filtered_out(server, wanted)
    if not blocked:
        return
    _, first_reason = blocked[0]
    names = [name for name, reason in blocked if reason.code == first_reason.code]
    choice.add_mismatch(
        f"the profile asks for {listing(names, 3)} of {server.name}, "
        f"which cannot load: {first_reason.text}",
        "change that setting, or take the tool out of the profile",
        first_reason.location or choice.profile.locate(server.name),
        server.name,
    )


def _blocked_tools(server: ServerOutcome, wanted: set[str]) -> list[tuple[str, Reason]]:
    """The wanted tools that a setting keeps from loading."""
    blocked = []
    for tool in server.tools:
        if tool.reason is None or tool.name not in wanted:
            continue
        # A profile cannot change the mode, and the name-collision rule reports collisions.
        if not narrowing.is_mode_or_collision(tool.reason):
            blocked.append((tool.name, tool.reason))
    return blocked


def _filtered_out(server: ServerOutcome, wanted: set[str]) -> list[tuple[str, Reason]]:
    """The wanted names that the filters reject. Without a catalog, they are not among the tools."""
    filters = Filters(server.configured)
    predicted = {tool.name for tool in server.tools}
    rejected = []
    for name in sorted(wanted - predicted):
        reason = filters.reason(name)
        if reason:
            rejected.append((name, reason))
    return rejected
