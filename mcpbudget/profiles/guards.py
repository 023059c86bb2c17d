"""Checks that a profile would do what it asks for, and would allow nothing that was not allowed.

A check raises nothing. It adds its objections to the match.
"""

from pathlib import Path

from mcpbudget.core.words import listing
from mcpbudget.gemini import keys
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.policy import PolicyRule
from mcpbudget.gemini.policy_files import paths_in_force
from mcpbudget.gemini.problems import Reason
from mcpbudget.gemini.servers import Filters
from mcpbudget.gemini.setup import Setup
from mcpbudget.profiles import narrowing
from mcpbudget.profiles.closure import Chosen, wildcard_covers
from mcpbudget.profiles.proof import changed_decisions, leaks
from mcpbudget.profiles.selection import Match
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import OUTRANKED
from mcpbudget.rules.values import credentials_of
from mcpbudget.syntax.jsonc import Document


def require_as_asked(match: Match, after: Prediction) -> None:
    """The chosen tools must load, and no others."""
    already_reported = {finding.server for finding in match.faults}
    for server in after.servers:
        wanted = match.chosen.get(server.name, [])
        if wanted is None:
            continue
        _require_no_more(match, server, set(wanted))
        if server.name not in already_reported:
            _require_no_less(match, server, set(wanted))


def require_closed(match: Match, own_rules: tuple[PolicyRule, ...], after: Prediction) -> None:
    """In every mode, no other tool may be sent, and no kept one may need less approval."""
    if match.mismatches or not after.setup.starts or after.setup.trust.state == "untrusted":
        return
    for leak in leaks(after, match.chosen)[:1]:
        subject = f"other tools of {leak.server}" if leak.server else "a server that is added later"
        match.add_mismatch(
            f"the profile cannot hold: a rule that it cannot beat would let through {subject}",
            "make that rule name only the tools that it is meant for, or make it a user rule "
            "with a priority below 999",
            leak.rule.location if leak.rule else None,
            leak.server,
        )
    for change in changed_decisions(own_rules, after, match.chosen):
        if change.is_looser:
            match.add_mismatch(
                f"the profile cannot hold: it would change what {change.server} may do unasked",
                "give your own policy rules priorities below 999",
                match.profile.locate(change.server),
                change.server,
            )
        else:
            match.notes.append(lost_approvals(after.by_name[change.server]))
    for server in after.having("unknown", "bounded", "loaded"):
        is_whole = match.chosen.get(server.name, []) is None
        has_no_list = not server.knowledge.catalog and Filters(server.configured).included is None
        if is_whole and has_no_list and not wildcard_covers(server.name):
            match.add_unknown(server)


def lost_approvals(server: ServerOutcome) -> Finding:
    """A stored policy that has to stand above a wildcard does not copy its approval."""
    effect = "its kept tools ask before each call, and a headless run does not get them"
    if server.configured.trusted:
        effect = "a headless run does not get its kept tools"
    return Finding(
        f"the profile has to outrank a wildcard for {server.name}, so {effect}",
        "start Gemini CLI through the hook of `mcpbudget shell-init`, outside a sandbox",
        server=server.name,
        rule=OUTRANKED,
    )


def require_own_policies(match: Match, assumed: Setup, declined: Setup) -> None:
    """A flag stays in force even if the user then declines to trust the folder.

    `assumed` is the setup if they trust it, and `declined` is the one without the folder's files.
    """
    paths = paths_in_force(assumed.settings, assumed.launch)
    own_paths = paths_in_force(declined.settings, declined.launch)
    if list(paths) == list(own_paths):
        return
    places = [place for path, place in paths.items() if path not in own_paths]
    message = "this folder chooses policy files, and Gemini CLI does not trust it yet"
    fix = "start Gemini CLI here once without a profile, and decide whether to trust the folder"
    match.add_mismatch(message, fix, next(iter(places), None))


def require_nothing_loosened(match: Match, before: Prediction, after: Prediction) -> None:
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
            match.add_mismatch(message, fix, first_location, server.name)


def require_nothing_approved(match: Match, before: Prediction, after: Prediction) -> None:
    """A tool must not become able to run without confirmation."""
    for server, names in _newly_approved(before, after).items():
        match.add_mismatch(
            f"the profile would let {listing(names, 3)} of {server} run without confirmation",
            "add them to the server's own includeTools if you mean that",
            match.profile.locate(server, "include"),
            server,
        )


def _newly_approved(before: Prediction, after: Prediction) -> dict[str, dict[str, None]]:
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


def new_approvals(before: Prediction, after: Prediction, chosen: Chosen) -> list[str]:
    """What a JSON profile's servers could do unasked, and today's cannot. One phrase a server."""
    approved: dict[str, dict[str, None]] = {}
    for headless in (False, True):
        old = narrowing.in_default_mode(before, headless=headless)
        new = narrowing.in_default_mode(after, headless=headless)
        for name in chosen:
            for tool in narrowing.approved_anew(old, new, name):
                approved.setdefault(name, {})[tool] = None
    return [f"{server}: {listing(tools, 200)}" for server, tools in approved.items()]


def check_json_entries(
    match: Match, document: Document, after: Prediction, project_folder: Path
) -> None:
    """A JSON profile's servers must take effect, and must bring no credential into the project."""
    entries = document.find((keys.SERVERS,))
    if entries is None:
        return
    profile = match.profile
    is_in_project = profile.path.is_relative_to(project_folder)
    for key, entry in entries.children.items():
        name = str(key)
        server = after.by_name.get(name)
        if server and server.configured.origin == "system":
            message = f"the profile's {name} would not be used"
            fix = "the system settings win; take it out of the profile"
            match.add_mismatch(message, fix, server.configured.location, name)
        if not is_in_project and any(credentials_of(entry)):
            message = f"the profile would copy a credential of {name} into the project"
            match.add_mismatch(message, "write $NAME in its place", profile.locate(name))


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


def _require_no_more(match: Match, server: ServerOutcome, wanted: set[str]) -> None:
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
    match.add_mismatch(message, fix, location, server.name)


def _require_no_less(match: Match, server: ServerOutcome, wanted: set[str]) -> None:
    """A named tool must load. Tools that a glob matches may be blocked, unless all of them are."""
    blocked = _blocked_tools(server, wanted)
    selection = match.profile.servers.get(server.name)
    if selection and len(blocked) < len(wanted):
        named = set(selection.include or ())
        blocked = [(name, reason) for name, reason in blocked if name in named]
    if server.status == "bounded":
        blocked += _filtered_out(server, wanted)
    if not blocked:
        return
    _, first_reason = blocked[0]
    names = [name for name, reason in blocked if reason.code == first_reason.code]
    match.add_gap(
        f"the profile asks for {listing(names, 3)} of {server.name}, "
        f"which cannot load: {first_reason.text}",
        "change that setting, or take the tool out of the profile",
        first_reason.location or match.profile.locate(server.name),
        server.name,
    )


def _blocked_tools(server: ServerOutcome, wanted: set[str]) -> list[tuple[str, Reason]]:
    """The wanted tools that a setting keeps from loading."""
    blocked = []
    for tool in server.tools:
        if tool.reason is None or tool.name not in wanted:
            continue
        # A profile cannot change the mode, and the name-collision rule reports collisions.
        if not narrowing.is_mode_or_collision(tool.reason) and tool.reason.code != "profile":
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
