"""Finds the ways in which a written profile no longer holds, or no longer describes what loads."""

from collections.abc import Iterator

from mcpbudget.core.source import whole_file
from mcpbudget.core.words import listing
from mcpbudget.gemini import keys
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.policy import PolicyRule
from mcpbudget.gemini.setup import Setup
from mcpbudget.profiles.closure import HEADER
from mcpbudget.profiles.guards import lost_approvals
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.proof import changed_decisions, leaks
from mcpbudget.profiles.store import Switch
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import PROFILE_DRIFT


def drift(switch: Switch, profile: Profile | None, prediction: Prediction) -> Iterator[Finding]:
    """Compare what `use` recorded with the profile's file and with the tools that load now."""
    name = switch.profile
    fix = f"run `mcpbudget use {name}`"
    if profile is None:
        fix = "run `mcpbudget use --off`"
        message = f"the active profile {name} is gone, or cannot be read"
        yield Finding(message=message, fix=fix, rule=PROFILE_DRIFT.id)
    elif profile.digest != switch.digest:
        message = f"profile {name} was edited after it was applied"
        yield Finding(
            message=message, fix=fix, location=whole_file(profile.path), rule=PROFILE_DRIFT.id
        )
    for server in prediction.servers:
        wanted = switch.tools.get(server.name, [])
        if wanted is None:
            continue
        yield from _vanished_tools(switch, profile, server, wanted)
        wanted_names = set(wanted)
        extra = [tool.name for tool in server.loaded if tool.name not in wanted_names]
        if not extra and server.status != "unknown":
            continue
        message = f"{server.name} loads tools beyond profile {name}"
        if extra:
            message += f": {listing(extra, 3)}"
        location = server.configured.location
        yield Finding(
            message=message, fix=fix, location=location, server=server.name, rule=PROFILE_DRIFT.id
        )


def _vanished_tools(
    switch: Switch, profile: Profile | None, server: ServerOutcome, wanted: list[str]
) -> Iterator[Finding]:
    """A finding for each tool that the profile chose, and that its server no longer offers."""
    catalog = server.knowledge.catalog
    if server.status == "off" or catalog is None or catalog.source == "verify":
        return  # a catalog from `verify` lacks the tools that were filtered out
    offered = [tool.name for tool in server.tools]
    vanished = set(wanted).difference(offered)
    if not vanished:
        return
    from mcpbudget.core.tool_names import ToolNames

    names = ToolNames(offered)
    otherwise = f"take it out if the profile names it, and run `mcpbudget use {switch.profile}`"
    for name in sorted(vanished):
        location = server.configured.location
        if profile:
            location = profile.locate(server.name, "include", name)
        yield Finding(
            message=f'profile {switch.profile} has "{name}", which {server.name} no longer offers',
            fix=names.advice(name, otherwise),
            location=location,
            server=server.name,
            rule=PROFILE_DRIFT.id,
        )


def own_rules(prediction: Prediction) -> tuple[PolicyRule, ...]:
    return tuple(rule for rule in prediction.setup.policy_rules if rule.source != "profile")


def policy_drift(switch: Switch, prediction: Prediction) -> Iterator[Finding]:
    name = switch.profile
    fix = f"run `mcpbudget use {name}`"
    ours = [rule for rule in prediction.setup.policy_rules if rule.source == "profile"]
    if switch.policy and prediction.setup.active and not ours:
        message = f"profile {name} does not hold, since its policy is not loaded"
        if prediction.setup.launch.policies:
            fix = "start Gemini CLI with `mcpbudget run`, since --policy replaces that policy"
        yield Finding(message=message, fix=fix, rule=PROFILE_DRIFT.id, severity="error")
        return
    is_current = any(rule.location and HEADER in rule.location.source.text for rule in ours[:1])
    if prediction.setup.active and not is_current:
        message = f"profile {name} was written by an earlier release, and does not always hold"
        yield Finding(message=message, fix=fix, rule=PROFILE_DRIFT.id, severity="note")
    if not any(rule.tool == "mcp_*" for rule in ours):
        return  # the first release only listed tools to deny
    yield from _brought_back(switch, prediction.setup, fix)
    for change in changed_decisions(own_rules(prediction), prediction, switch.tools):
        server = prediction.by_name.get(change.server)
        if server is None or server.status == "off":
            continue
        if change.is_looser:
            message = f"profile {name} still allows calls to {server.name} that your rules do not"
        elif change.only_in_editors:
            message = f"in an editor, profile {name} denies calls to new tools of {server.name}"
        else:
            note = lost_approvals(server)
            yield note._replace(fix=f"{note.fix}; if your rules have changed, {fix}")
            continue
        yield Finding(
            message=message,
            fix=fix,
            location=server.configured.location,
            server=server.name,
            rule=PROFILE_DRIFT.id,
            severity="error" if change.is_looser else None,
        )
    for leak in leaks(prediction, switch.tools)[:1]:
        yield Finding(
            message=f"this rule now lets tools through that profile {name} does not name",
            fix=fix,
            location=leak.rule.location if leak.rule else None,
            rule=PROFILE_DRIFT.id,
            severity="error",
        )


def _brought_back(switch: Switch, setup: Setup, fix: str) -> Iterator[Finding]:
    """In an editor, and before 0.45, the list that the profile wrote replaces the user's."""
    in_force = setup.settings.items(*keys.EXCLUDED_SERVERS)
    for name, place in setup.settings.union(*keys.EXCLUDED_SERVERS).items():
        if name in switch.tools and name not in in_force:
            message = (
                f"in an editor, profile {switch.profile} brings back {name}, which you exclude"
            )
            remedy = f"take {name} out of the profile or make it optional, and {fix}"
            yield Finding(message, remedy, place, rule=PROFILE_DRIFT.id, severity="error")
