"""Whether the active profile still describes what loads."""

from collections.abc import Iterator

from mcpbudget.core.source import Location, whole_file
from mcpbudget.core.words import listing
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.load import Profile
from mcpbudget.profiles.store import Switch
from mcpbudget.rules.finding import Finding
from mcpbudget.rules.profiles import DRIFT


def drift(switch: Switch, profile: Profile | None, prediction: Prediction) -> Iterator[Finding]:
    name = switch.profile

    def finding(message: str, place: Location | None, server: str | None = None) -> Finding:
        fix = f"run `mcpbudget use {name if profile else '--off'}`"
        return Finding(message, fix, place, server, rule=DRIFT)

    if profile is None:
        yield finding(f"the active profile {name} is gone, or cannot be read", None)
    elif profile.digest != switch.digest:
        yield finding(f"profile {name} was edited after it was applied", whole_file(profile.path))
    for it in prediction.servers:
        if (wanted := switch.tools.get(it.name, [])) is None:
            continue
        names = set(wanted)
        beyond = listing((tool.name for tool in it.loaded if tool.name not in names), 3)
        if beyond or it.status == "unknown":
            message = f"{it.name} loads tools beyond profile {name}" + (beyond and f": {beyond}")
            yield finding(message, it.configured.location, it.name)
