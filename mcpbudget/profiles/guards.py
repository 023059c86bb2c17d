"""Checks that a profile would do what it asks for, and would allow nothing that was not allowed.

A check raises nothing. It adds its objections to the match.
"""

from collections.abc import Iterator
from pathlib import Path

from mcpbudget.core.values import grouped
from mcpbudget.core.words import listing
from mcpbudget.gemini import keys
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.policy import PolicyRule
from mcpbudget.gemini.policy_files import paths_in_force
from mcpbudget.gemini.servers import Filters
from mcpbudget.gemini.setup import Setup
from mcpbudget.profiles import narrowing
from mcpbudget.profiles.closure import Chosen, wildcard_covers
from mcpbudget.profiles.proof import changed_decisions, leaks
from mcpbudget.profiles.selection import Match
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import OUTRANKED_APPROVAL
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
        rule=OUTRANKED_APPROVAL.id,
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
        reasons = {own.name: own.reason for own in old.tools if own.reason and old.status != "off"}
        for tool in server.loaded:
            reason = reasons.get(tool.name)
            if reason and narrowing.is_prohibition(reason):
                freed[tool.name] = reason.location or old.configured.location
        if freed:
            message = f"the profile would let {listing(freed, 3)} of {server.name} load again"
            fix = "exclude them in the profile too"
            first_location = next(iter(freed.values()))
            match.add_mismatch(message, fix, first_location, server.name)


def require_nothing_approved(match: Match, before: Prediction, after: Prediction) -> None:
    """A tool must not become able to run without confirmation."""
    unknown = {server.name for server in before.having("unknown")}
    approved: dict[tuple[str, str], None] = {}
    for old, new in _in_terminal_and_headless(before, after):
        allowed = {(tool.server, tool.name) for tool in old.tools if narrowing.has_allow_rule(tool)}
        unasked = [(tool.server, tool.name) for tool in new.loaded if tool.approved]
        approved |= {own: None for own in unasked if own[0] not in unknown and own not in allowed}
    for server, names in grouped(approved).items():
        match.add_mismatch(
            f"the profile would let {listing(names, 3)} of {server} run without confirmation",
            "add them to the server's own includeTools if you mean that",
            match.profile.locate(server, "include"),
            server,
        )


def new_approvals(before: Prediction, after: Prediction, chosen: Chosen) -> list[str]:
    """What a JSON profile's servers could do unasked, and today's cannot. One phrase a server."""
    approved = dict.fromkeys(
        (name, tool)
        for old, new in _in_terminal_and_headless(before, after)
        for name in chosen
        for tool in narrowing.approved_anew(old, new, name)
    )
    return [f"{server}: {listing(tools, 200)}" for server, tools in grouped(approved).items()]


def _in_terminal_and_headless(*predictions: Prediction) -> Iterator[list[Prediction]]:
    for headless in (False, True):
        yield [narrowing.in_default_mode(own, headless=headless) for own in predictions]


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


def _require_no_more(match: Match, server: ServerOutcome, wanted: set[str]) -> None:
    extra = [tool for tool in server.loaded if tool.name not in wanted]
    if not extra:
        return
    rule = extra[0].rule
    location = (rule and rule.location) or server.configured.location
    names = [tool.name for tool in extra]
    message = f"{listing(names, 3)} of {server.name} would still load"
    fix = "a stronger setting wins over the profile; change that one"
    match.add_mismatch(message, fix, location, server.name)


def _require_no_less(match: Match, server: ServerOutcome, wanted: set[str]) -> None:
    """A named tool must load. Tools that a glob matches may be blocked, unless all of them are."""
    reasons = [(own.name, own.reason) for own in server.tools if own.reason and own.name in wanted]
    # A profile cannot change the mode, and the name-collision rule reports collisions.
    blocked = [
        (name, why) for name, why in reasons if why.code not in ("mode", "collision", "profile")
    ]
    selection = match.profile.servers.get(server.name)
    if selection and len(blocked) < len(wanted):
        named = set(selection.include or ())
        blocked = [(name, reason) for name, reason in blocked if name in named]
    if server.status == "bounded":  # what the filters reject is then not among its tools
        filters = Filters(server.configured)
        unlisted = sorted(wanted - {tool.name for tool in server.tools})
        blocked += [(name, why) for name in unlisted if (why := filters.reason(name))]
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
