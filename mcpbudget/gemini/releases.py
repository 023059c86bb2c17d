"""How the releases of Gemini CLI differ, as far as that decides which tools are sent."""

import re
from typing import Literal

from mcpbudget.gemini import MODELLED_RELEASE

Behaviour = Literal[
    "everything else", "autoAllowInHeadless", "no save_memory", "joined lists", "dropped env", "RE2"
]

# The first release that has each.
SINCE: dict[Behaviour, str] = {
    "everything else": "0.40.0",
    "autoAllowInHeadless": "0.44.0",
    "no save_memory": "0.44.0",  # before, experimental.memoryV2 = false brings that tool back
    "joined lists": "0.45.0",  # before, a stronger file's mcp.allowed or mcp.excluded replaces
    "dropped env": "0.60.0",  # such as PYTHONPATH, in a server's entry
    "RE2": "0.70.0",  # before, a policy's patterns are JavaScript's
}
# Their recordings agree, and a profile is known to hold on them.
RECORDED = ("0.40.1", "0.51.0", "0.61.0", MODELLED_RELEASE)

RELEASE_PATTERN = r"\d{1,6}\.\d{1,6}\.\d{1,6}[\w.+-]{0,60}"
UNKNOWN = "unknown"  # of a `gemini` that does not say
UPGRADE = "run `npm install -g @google/gemini-cli@latest`"


def has(release: str | None, behaviour: Behaviour) -> bool:
    """A release that is not known is taken for the latest."""
    return not is_before(release, SINCE[behaviour])


def is_before(release: str | None, other: str | None) -> bool:
    first, second = (re.findall(r"\d+", version or "")[:2] for version in (release, other))
    return bool(first) and list(map(int, first)) < list(map(int, second))
