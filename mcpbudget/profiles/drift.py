"""Finds the ways in which the active profile no longer describes what loads."""

from collections.abc import Iterator

from mcpbudget.core.source import whole_file
from mcpbudget.core.words import listing
from mcpbudget.gemini.outcome import Prediction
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
        wanted_names = set(wanted)
        extra = [tool.name for tool in server.loaded if tool.name not in wanted_names]
        if not extra and server.status != "unknown":
            continue
        message = f"{server.name} loads tools beyond profile {name}"
        if extra:
            message += f": {listing(extra, 3)}"
        location = server.configured.location
        yield Finding(message=message, fix=fix, location=location, server=server.name, rule=DRIFT)
