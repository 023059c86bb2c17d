"""Printing and asking. Reports go to stdout; everything else goes to stderr."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from mcpbudget.core.errors import UserError, cause_and_fix
from mcpbudget.core.signals import unwinding
from mcpbudget.core.source import whole_file
from mcpbudget.report import text
from mcpbudget.report.style import Style, paragraphs, wrapped


def style() -> Style:
    return Style.of(sys.stdout)


def show(*blocks: str, to: TextIO | None = None) -> None:
    """Prints rendered blocks with a blank line between them."""
    if not any(blocks):
        return
    try:
        print(paragraphs(*blocks), file=to or sys.stdout, flush=True)
    except OSError:
        if to is not sys.stderr:  # a remark that nobody can read must not stop the work
            raise


def lines(texts: Iterable[str], to: TextIO | None = None) -> str:
    """Renders lines that may hold users' text."""
    return wrapped(texts, Style.of(to or sys.stdout))


def tell(*texts: str) -> None:
    show(lines(texts, sys.stderr), to=sys.stderr)


def complain(error: UserError) -> None:
    show(text.error(error, Style.of(sys.stderr)), to=sys.stderr)


@contextmanager
def reporting_errors() -> Iterator[None]:
    """The one error boundary."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with unwinding():
            yield
    except UserError as error:
        complain(error)
        sys.exit(error.exit_status)
    except BrokenPipeError:
        sys.exit(1)  # the reader has left, as `head` does; Typer ends the same way
    except OSError as error:
        place = None
        name = error.filename2 or error.filename  # of a staged file and its target, the latter
        if isinstance(name, str):
            place = whole_file(Path(name))
        fix = "check that the place exists, its permissions, and the free space"
        complain(UserError(*cause_and_fix(error, fix), place))
        sys.exit(UserError.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)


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
