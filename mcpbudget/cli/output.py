"""Reports go to stdout; everything else goes to stderr."""

import sys
from collections.abc import Iterable
from typing import TextIO

from mcpbudget.core.errors import UserError
from mcpbudget.report import text
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.style import Style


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
