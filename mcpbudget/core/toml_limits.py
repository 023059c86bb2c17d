"""Refuses TOML that would cost tomllib too much time or memory, before tomllib sees it."""

import re

from mcpbudget.core.errors import LimitError
from mcpbudget.core.source import Source

MAX_LEVELS = 32
MAX_CONTAINERS = 200_000
MAX_DIGITS = 100

# A string matches even without its closing quote, so no text is searched twice.
_TOKENS = (
    r'"""(?:[^"\\]+|\\.|"(?!""))*"{0,5}',
    r"'''.*?(?:'{3,5}|\Z)",
    r'"(?:[^"\\\n]+|\\.)*"?',
    r"'[^'\n]*'?",
    r"#[^\n]*",
    rf"(?P<long_number>\b[0-9]\w{{{MAX_DIGITS}}})",
    r"(?P<dot>\.)",
    r"(?P<opening>[\[{])",
    r"(?P<closing>[\]}])",
    r"(?P<separator>[,\n])",
)


def require_within_limits(source: Source) -> None:
    """Each bracket, and each dot of a key, opens a table or an array one level further down."""
    level = 0
    open_levels = [0]
    containers = 0
    for token in re.finditer("|".join(_TOKENS), source.text, re.DOTALL):
        kind = token.lastgroup
        if kind == "long_number":
            message = f"a number has more than {MAX_DIGITS} digits, the most that mcpbudget reads"
            raise LimitError(message, "use a smaller number", source.at(token.start()))
        if kind in ("dot", "opening"):
            level += 1
            containers += 1
        if kind == "opening":
            open_levels.append(level)
        if kind == "closing" and len(open_levels) > 1:
            open_levels.pop()
        if kind in ("closing", "separator"):
            level = open_levels[-1]
        if level > MAX_LEVELS:
            message = f"the file is nested deeper than {MAX_LEVELS} levels"
            fix = "use fewer brackets inside each other, or fewer dots in the key"
            raise LimitError(message, fix, source.at(token.start()))
        if containers > MAX_CONTAINERS:
            message = f"the file has more than {MAX_CONTAINERS:,} opening brackets and dots in keys"
            raise LimitError(message, "check that this is the right file", source.at())
