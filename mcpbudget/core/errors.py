"""Errors that are the user's to fix. The CLI prints them without a traceback."""

import sys

from mcpbudget.core.source import Location


class UserError(Exception):
    """A problem that stops a command: what is wrong, how to fix it, and where it is."""

    exit_status = 2

    def __init__(self, message: str, fix: str, location: Location | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.location = location


class Refusal(UserError):
    """The input is valid, but going on would not give the result that the user asked for."""

    exit_status = 1


class LimitError(UserError):
    """The input is larger or deeper than mcpbudget reads."""


class NewerFormatError(UserError):
    """A later release of mcpbudget wrote the file, so it must not be overwritten."""

    def __init__(self, what: str, location: Location) -> None:
        super().__init__(f"{what} has a newer format", "upgrade mcpbudget", location)


class CommandLineError(UserError):
    """The arguments cannot reach the program as they are."""


class NoConsentError(UserError):
    """The user has not agreed to start the servers."""


def cause_and_fix(error: OSError, usual_fix: str) -> tuple[str, str]:
    if sys.platform == "win32" and isinstance(error, PermissionError):
        from mcpbudget.core.windows import is_open_elsewhere

        if is_open_elsewhere(str(error.filename2 or error.filename)):
            return "it is open in another program", "close it there, and try again"
    return error.strerror or str(error), usual_fix
