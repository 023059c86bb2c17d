"""Asking the user before something is done that they have to agree to."""

import sys

from mcpbudget.core.errors import UserError


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr and sys.stderr.isatty())


def confirm(question: str, *, default: bool = False) -> bool:
    """Enter alone gives the default. Having no terminal, or closing its input, is a no."""
    if not can_ask():
        return False
    print(f"{question} [{'Y/n' if default else 'y/N'}] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    return answer.strip().lower() in ("y", "yes") or (default and answer.isspace())


def require_consent_to_send(question: str) -> None:
    """For requests that spend the user's quota."""
    if not can_ask():
        raise UserError("nothing was sent, since there is no terminal to ask in", "add --yes")
    if not confirm(question):
        raise UserError("nothing was sent", "answer y, or add --yes")
