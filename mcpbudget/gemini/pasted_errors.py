"""Recognises errors in text that was copied from a terminal, a log or a JSON reply."""

import re

from mcpbudget.gemini.known_errors import KNOWN_ERRORS, KnownError

_TERMINAL_CODE = r"(?:\x1b|\^\[|\\++(?:u001[bB]|x1[bB]|033|e))\[[0-9;?]*[A-Za-z]"
_ESCAPED_CHARACTER = r"\\u([0-9a-fA-F]{4})"
_ESCAPE = r"\\++[nrt]?"
# Spaces, the frames and scroll bars of a terminal, and the marks of a quotation or a table.
_GAP = r"[\s\u2500-\u259f|>]+"
# What a server answered. It may speak of a 404 or a 429 too, but then not of the model's.
_SERVERS_WORDS = (
    r"(?i)(?:server'[^']{1,100}':|toolsfrom[^:]{1,100}:|reportedtoolerror)"
    r"(?:(?!APIError|GeminiAPI|Attempt\d+failed).){0,400}"
)


def squeezed(text: str) -> str:
    """The text without escapes, frames and spaces, since a line may be broken inside a word."""
    text = re.sub(_TERMINAL_CODE, "", text)
    text = re.sub(_ESCAPED_CHARACTER, lambda match: chr(int(match[1], 16)), text)
    text = re.sub(_GAP, "", text)
    return re.sub(_ESCAPE, "", text)


def errors_in(text: str) -> list[KnownError]:
    """The known errors in the text. A vague one counts only if there is no other."""
    paste = squeezed(text)
    without_servers_words = re.sub(_SERVERS_WORDS, "", paste)
    found = []
    for error in KNOWN_ERRORS:
        if _shows(without_servers_words if error.is_about_access else paste, error):
            found.append(error)
    specific = [error for error in found if not error.vague]
    return specific or found


def _shows(paste: str, error: KnownError) -> bool:
    return any(re.search(sign.replace(" ", ""), paste, re.IGNORECASE) for sign in error.signs)


def indexes_in(text: str) -> list[int]:
    """The positions of the declarations that the API complains about, counted from 0."""
    numbers = re.findall(r"(?i)function_?declarations\[([0-9]{1,6})\]", squeezed(text))
    return sorted({int(number) for number in numbers})


def names_server(text: str, server: str) -> bool:
    """Whether one of Gemini CLI's connection errors in the text is about this server."""
    paste = squeezed(text)
    name = squeezed(server)
    return f"server'{name}'" in paste or f"toolsfrom{name}:" in paste
