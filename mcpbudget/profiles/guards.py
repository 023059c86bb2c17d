"""Holds the prediction for an applied profile against what was asked, and what was before."""

from dataclasses import replace

from mcpbudget.core.values import strings
from mcpbudget.core.words import listing
from mcpbudget.gemini.filters import Filters
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.predict import predict
from mcpbudget.profiles.selection import Choice

_PROHIBITIONS = (
    "policy",
    "excludeTools",
    "tools.exclude",
    "mcp.excluded",
    "extension-excludeTools",
)
# The launch decides about the first, and name-collision speaks for the second.
_NOT_THE_PROFILES_FAULT = ("mode", "collision")


def require_as_asked(choice: Choice, after: Prediction) -> None:
    objected = {finding.server for finding in choice.mismatches}
    for server in after.servers:
        wanted = choice.chosen.get(server.name, [])
        if server.name not in objected and wanted is not None:
            _require_no_more(choice, server, set(wanted))
            _require_no_less(choice, server, set(wanted))


def require_nothing_loosened(choice: Choice, before: Prediction, after: Prediction) -> None:
    forbidden = {
        (it.server, it.name): it.reason
        for it in before.tools
        if it.reason and before.by_name[it.server].status != "off"
    }
    for server in after.servers:
        old = before.by_name.get(server.name)
        if not old or server.status == "off":
            continue
        filters = Filters(server.configured)
        freed = {
            name: old.configured.locate("excludeTools", name)
            for name in strings(old.configured.config.get("excludeTools"))
            if not filters.reason(name)
        }
        for tool in server.loaded:
            if (reason := forbidden.get((tool.server, tool.name))) and reason.code in _PROHIBITIONS:
                freed[tool.name] = reason.location or old.configured.location
        if freed:
            message = f"the profile would let {listing(freed, 3)} of {server.name} load again"
            fix = "exclude them in the profile too"
            choice.add_mismatch(message, fix, next(iter(freed.values())), server.name)


def require_nothing_approved(choice: Choice, before: Prediction, after: Prediction) -> None:
    for server, names in newly_approved(before, after).items():
        choice.add_mismatch(
            f"the profile would let {listing(names, 3)} of {server} run without confirmation",
            "add them to the server's own includeTools if you mean that",
            choice.profile.locate(server, "include"),
            server,
        )


def newly_approved(before: Prediction, after: Prediction) -> dict[str, dict[str, None]]:
    """By server, the tools that would need no confirmation, in a terminal or headless."""
    found: dict[str, dict[str, None]] = {}
    unknown = {server.name for server in before.having("unknown")}
    for headless in (False, True):
        old, new = (_as_launched(side, headless=headless) for side in (before, after))
        approved = {
            (it.server, it.name) for it in old.tools if it.rule and it.rule.decision == "allow"
        }
        for tool in new.loaded:
            if (
                tool.approved
                and tool.server not in unknown
                and (tool.server, tool.name) not in approved
            ):
                found.setdefault(tool.server, {})[tool.name] = None
    return found


def _as_launched(prediction: Prediction, *, headless: bool) -> Prediction:
    """In the default mode: yolo approves everything, and plan mode nothing."""
    launch = replace(prediction.setup.launch, headless=headless)
    setup = replace(prediction.setup, launch=launch, mode="default")
    return predict(setup, {server.name: server.knowledge for server in prediction.servers})


def _require_no_more(choice: Choice, server: ServerOutcome, wanted: set[str]) -> None:
    if extra := [tool for tool in server.loaded if tool.name not in wanted]:
        rule = extra[0].rule
        choice.add_mismatch(
            f"{listing((tool.name for tool in extra), 3)} of {server.name} would still load",
            "a stronger setting wins over the profile; change that one",
            rule.location if rule and rule.location else server.configured.location,
            server.name,
        )


def _require_no_less(choice: Choice, server: ServerOutcome, wanted: set[str]) -> None:
    """A glob takes what can load, but a tool that is named must."""
    selection = choice.profile.servers.get(server.name)
    named = wanted & set(selection.include or ()) if selection else wanted
    missed = wanted - {tool.name for tool in server.tools} if server.status == "bounded" else set()
    blocked = [
        (tool.name, tool.reason)
        for tool in server.tools
        if tool.reason and tool.reason.code not in _NOT_THE_PROFILES_FAULT and tool.name in wanted
    ]
    if len(blocked) < len(wanted):
        blocked = [(name, reason) for name, reason in blocked if name in named]
    blocked += [
        (name, why) for name in sorted(missed) if (why := Filters(server.configured).reason(name))
    ]
    if blocked:
        reason = blocked[0][1]
        names = listing((name for name, why in blocked if why.code == reason.code), 3)
        choice.add_mismatch(
            f"the profile asks for {names} of {server.name}, which cannot load: {reason.text}",
            "change that setting, or take the tool out of the profile",
            reason.location or choice.profile.locate(server.name),
            server.name,
        )
