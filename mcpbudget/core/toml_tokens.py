"""Cuts TOML into tokens, also where it does not parse. tomllib keeps no positions or comments."""

import re
from collections.abc import Iterator

from mcpbudget.core.errors import LimitError
from mcpbudget.core.source import Source

MAX_LEVELS = 32
MAX_CONTAINERS = 200_000
MAX_DIGITS = 100

# A string matches even without its closing quote, so no text is searched twice.
_TOKEN = (
    r'(?s)(?P<long>"""(?:[^"\\]++|\\.?|"(?!""))*+"{0,5}' + r"|'''.*?(?:'{3,5}|\Z))"
    r"""|(?P<string>"(?:[^"\\\n]++|\\[^\n]?)*+"?|'[^'\n]*'?)"""
    r"|(?P<comment>#[^\r\n]*)"
    r"|(?P<mark>[{}\[\],.=\n])"
    r"""|(?P<word>[^\s"'#{}\[\],.=]+)"""
)
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_KEY = rf"{_KEY_PART}(?:[ \t]*\.[ \t]*{_KEY_PART}){{0,{MAX_LEVELS}}}"
# Something must follow the sign, since a line of Base64 may end in one.
_ASSIGNMENT = rf"{_KEY}[ \t]*=(?![ \t]*(?:[=\r\n]|\Z))"
_HEADER = rf"\[\[?[ \t]*{_KEY}[ \t]*\]\]?"


def tokens(text: str) -> Iterator[re.Match[str]]:
    """Each has its kind as `lastgroup`: long, string, comment, mark or word."""
    return re.finditer(_TOKEN, text)


def with_roles(text: str) -> Iterator[tuple[str, re.Match[str], int]]:
    """Each token, as part of a "header", a "key", an "inline key" or a "value", with its depth."""
    assignment = re.compile(_ASSIGNMENT)
    header = re.compile(_HEADER)
    brackets: list[str] = []  # those that are still open
    role = "value"
    role_end = 0
    previous = "\n"
    for token in tokens(text):
        if token.start() >= role_end:
            found = None
            if previous == "\n" and not brackets:
                role = "header" if token[0] == "[" else "key"
                found = (header if role == "header" else assignment).match(text, token.start())
            elif previous in ("{", ",") and brackets[-1:] == ["{"]:
                role = "inline key"
                found = assignment.match(text, token.start())
            role, role_end = (role, found.end()) if found else ("value", 0)
        if role == "value" and token[0] in ("{", "["):
            brackets.append(token[0])
        elif role == "value" and token[0] in ("}", "]") and brackets:
            brackets.pop()
        previous = token[0]
        yield role, token, len(brackets)


def require_within_limits(source: Source) -> None:
    """Refuses TOML that would cost tomllib too much time or memory.

    Each bracket, and each dot of a key, opens a table or an array one level further down.
    """
    level = 0
    open_levels = [0]
    containers = 0
    for token in tokens(source.text):
        word = token[0]
        if token.lastgroup == "word" and len(word) > MAX_DIGITS and word.lstrip("+-")[:1].isdigit():
            message = f"a number has more than {MAX_DIGITS} digits, the most that mcpbudget reads"
            raise LimitError(message, "use a smaller number", source.at(token.start()))
        if word in (".", "[", "{"):
            level += 1
            containers += 1
        if word in ("[", "{"):
            open_levels.append(level)
        if word in ("]", "}") and len(open_levels) > 1:
            open_levels.pop()
        if word in ("]", "}", ",", "\n"):
            level = open_levels[-1]

        if level > MAX_LEVELS:
            message = f"the file is nested deeper than {MAX_LEVELS} levels"
            fix = "use fewer brackets inside each other, or fewer dots in the key"
            raise LimitError(message, fix, source.at(token.start()))
        if containers > MAX_CONTAINERS:
            message = f"the file has more than {MAX_CONTAINERS:,} opening brackets and dots in keys"
            raise LimitError(message, "check that this is the right file", source.at())
