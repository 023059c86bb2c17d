"""What goes wrong while Gemini CLI reads its files, and why a tool is left out."""

from dataclasses import dataclass
from typing import Literal

from mcpbudget.core.errors import UserError
from mcpbudget.core.source import Location

Effect = Literal["fatal", "ignored", "policy-not-loaded"]


@dataclass(frozen=True)
class Problem:
    effect: Effect
    message: str
    fix: str
    location: Location | None = None
    replacement: str | None = None  # text that mends the file when put at the location

    @classmethod
    def of(cls, effect: Effect, error: UserError, consequence: str) -> "Problem":
        replacement = getattr(error, "replacement", None)
        message = f"{consequence}: {error.message}"
        return cls(effect, message, error.fix, error.location, replacement)


def fatal(cause: str, fix: str, location: Location | None = None) -> Problem:
    return Problem("fatal", f"Gemini CLI will not start: {cause}", fix, location)


@dataclass(frozen=True)
class Reason:
    code: str
    text: str
    location: Location | None = None
