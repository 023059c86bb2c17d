"""Putting rendered text together."""

from collections.abc import Iterable

from mcpbudget.report.style import Style


def paragraphs(*blocks: str) -> str:
    """The blocks that are not empty, with a blank line between them."""
    return "\n\n".join(block for block in blocks if block)


def wrapped(lines: Iterable[str], style: Style) -> str:
    """Lines that may hold users' text, made harmless and fitted to the terminal."""
    blocks = []
    for line in lines:
        text = line.lstrip(" ")
        margin = line.removesuffix(text)
        blocks.append(style.wrap(text, lead=margin, indent=f"{margin}  "))
    return "\n".join(blocks)
