"""Names the likely cause of a syntax error, and says how to fix it."""

import re
import unicodedata

SMART_QUOTES = "“”‘’„‟«»＂"
# Each row has the texts that may be found at the error, then the cause and the fix.
_MISTAKES_BY_PREFIX = (
    (("#",), "a # comment, which JSON does not have", "start the comment with // instead"),
    (("'",), "single quotes", 'use double quotes (")'),
    (("<<<<<<<", "=======", ">>>>>>>"), "a merge conflict marker", "resolve the conflict"),
    (("```",), "a Markdown code fence", "remove the ``` lines"),
    (("...", "…"), "dots (...) from an example", "delete them, and any comma that is left over"),
    (("${{",), "a workflow expression outside quotes", "expand it first, or put it in quotes"),
    (("True", "False", "None"), "a Python constant", "write true, false or null"),
)


def character_name(character: str) -> str:
    """For example, `U+00A0 no-break space`."""
    name = unicodedata.name(character, "control character").lower()
    return f"U+{ord(character):04X} {name}"


def unexpected(text: str, offset: int, expected: str) -> tuple[str, str]:
    """The cause and the fix when `text[offset]` is not what the grammar expects."""
    if offset >= len(text):
        return f"the file ends where {expected} should follow", "close every { and ["
    character = text[offset]
    for prefixes, cause, fix in _MISTAKES_BY_PREFIX:
        if text.startswith(prefixes, offset):
            return cause, fix
    if character in SMART_QUOTES:
        return "smart quotes", 'use straight quotes (")'
    if "\udc80" <= character <= "\udcff":
        return "a byte that is not UTF-8", "save the file as UTF-8, and retype this character"
    if character.isspace() or not character.isprintable():
        return f"an invisible character ({character_name(character)})", "use a plain space"
    is_wide = unicodedata.east_asian_width(character) in ("F", "W")
    if is_wide and not character.isalnum():
        return f"a full-width character ({character_name(character)})", "retype it in ASCII"
    if "comma" in expected and character in '"{[':
        return "a missing comma", "add a comma before this"
    if expected == "a key" and character.isalpha():
        return "a key without quotes", "put the key in double quotes"
    return f"{expected} is expected here", "correct the JSON at this place"


def broken_string(text: str, start: int, offset: int) -> tuple[str, str]:
    """The cause and the fix when the string from `start` cannot go on at `offset`."""
    if text.startswith("\\", offset):
        return "a single backslash in a string", "double each backslash (\\\\), or use /"
    if re.search(f"[{SMART_QUOTES}]", text[start:offset]):
        return "smart quotes", 'use straight quotes (")'
    if offset >= len(text) or text[offset] in "\r\n":
        return "a string that is not closed on its line", 'add the closing " (write \\" as \\\\")'
    return f"{character_name(text[offset])} in a string", "remove it, or write it as an escape"
