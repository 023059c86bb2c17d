"""What goes wrong while Gemini CLI reads its files, and why a tool is left out."""

from typing import Literal, NamedTuple

from mcpbudget.core.errors import UserError
from mcpbudget.core.source import Location

# Gemini CLI does not start because of a fault, or for lack of trust; or it starts without the
# faulty part, without a policy, or without a sub-agent. Or we cannot tell how it starts.
Effect = Literal["fatal", "untrusted", "ignored", "policy-not-loaded", "agent", "unknown"]


class Problem(NamedTuple):
    """A fault in a file or flag that Gemini CLI reads as it starts."""

    effect: Effect
    message: str
    fix: str
    location: Location | None = None
    replacement: str | None = None  # text that repairs the file when put at the location
    is_rejected_rule: bool = False  # a policy in force has it, and another release may load it
    tool: str | None = None  # a sub-agent's name for a tool, which is not a valid one

    @classmethod
    def of(cls, effect: Effect, error: UserError, consequence: str) -> "Problem":
        """The problem for a file that could not be read. Its message opens with `consequence`."""
        return cls(
            effect=effect,
            message=f"{consequence}: {error.message}",
            fix=error.fix,
            location=error.location,
            replacement=getattr(error, "replacement", None),
            tool=getattr(error, "tool", None),
        )


def fatal(cause: str, fix: str, location: Location | None = None) -> Problem:
    """A problem that keeps Gemini CLI from starting."""
    return Problem("fatal", f"Gemini CLI will not start: {cause}", fix, location)


class Reason(NamedTuple):
    """Why a tool is not sent, or why a server or an extension is off."""

    code: str  # stable, for programs
    text: str  # for people
    location: Location | None = None
