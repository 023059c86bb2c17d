"""Profiles that cannot hold, or no longer do. `mcpbudget.profiles` finds the cases."""

from collections.abc import Callable, Iterable

from mcpbudget.rules.finding import Context, Finding, Rule

MISMATCH, DRIFT = "profile-mismatch", "profile-drift"


def _given(rule: str) -> Callable[[Context], Iterable[Finding]]:
    return lambda context: (it for it in context.profile_findings if it.rule == rule)


PROFILE_MISMATCH = Rule(
    MISMATCH,
    "error",
    _given(MISMATCH),
    "A profile cannot give what it asks for",
    "It names a server or a tool that does not exist or that another setting keeps off, it "
    "needs a catalog that is missing, or it would let a tool run without confirmation.",
)
PROFILE_DRIFT = Rule(
    DRIFT,
    "warning",
    _given(DRIFT),
    "The active profile no longer describes what loads",
    "The profile's file was edited or removed, or tools beyond it load now. Switching to it "
    "again brings the two together.",
)
