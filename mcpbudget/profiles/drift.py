"""Finds the ways in which the active profile no longer describes what loads."""

from collections.abc import Iterator

from mcpbudget.core.source import whole_file
from mcpbudget.core.words import listing
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.store import Switch
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import DRIFT


def drift(switch: Switch, profile: Profile | None, prediction: Prediction) -> Iterator[Finding]:
    """Compare what `use` recorded with the profile's file and with the tools that load now."""
    name = switch.profile
    fix = f"run `mcpbudget use {name}`"
    if profile is None:
        fix = "run `mcpbudget use --off`"
        message = f"the active profile {name} is gone, or cannot be read"
        yield Finding(message=message, fix=fix, rule=DRIFT)
    elif profile.digest != switch.digest:
        message = f"profile {name} was edited after it was applied"
        yield Finding(message=message, fix=fix, location=whole_file(profile.path), rule=DRIFT)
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
        yield Finding(message=message, fix=fix, location=location, server=server.name, rule=DRIFT)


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
            rule=DRIFT,
        )
