"""Wording that messages share: counts, lists, estimates, ages and suggestions."""

import re
from collections.abc import Iterable

_LONGEST_COMPARED = 200


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 tool` or `1,200 tools`. Give `plural` where adding an s would be wrong."""
    if number == 1:
        return f"{number} {noun}"
    plural = plural or f"{noun}s"
    return f"{number:,} {plural}"


def listing(names: Iterable[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    items = list(names)
    left_out = len(items) - most
    # "1 more" would take as much room as the name that it hides.
    if left_out > 1:
        items = [*items[:most], f"{left_out:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def quoted(names: Iterable[str]) -> str:
    """`"a", "b"`, to paste into a list. None is left out, or the list would do too little."""
    return ", ".join(f'"{name}"' for name in names)


def about(tokens: int) -> str:
    """An estimate, rounded so that it does not look measured."""
    if tokens >= 1000:
        return f"~{round(tokens, -2):,}"
    return f"~{round(tokens, -1):,}"


def ago(seconds: float) -> str:
    """An age in its largest whole unit, such as `3 hours ago`."""
    for unit, unit_seconds in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= unit_seconds:
            number = int(seconds // unit_seconds)
            return f"{count(number, unit)} ago"
    return "just now"


def close_matches(word: str, choices: Iterable[str], cutoff: float = 0.75) -> list[str]:
    """The choices that look like `word`, best first, ignoring case and separators."""
    from difflib import get_close_matches

    choices_by_form = {_plain_form(choice): choice for choice in choices}
    form = _plain_form(word)
    if form in choices_by_form:
        return [choices_by_form[form]]
    matches = get_close_matches(form[:_LONGEST_COMPARED], choices_by_form, n=3, cutoff=cutoff)
    return [choices_by_form[match] for match in matches]


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    """A fix that suggests the closest choice, or `otherwise` if none is close."""
    matches = close_matches(word, choices)
    if not matches:
        return otherwise
    return f'did you mean "{matches[0]}"?'


def _plain_form(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "").strip()


def split_humps(name: str) -> str:
    """`getUserID` gives `get_User_ID`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name)


def escape_commands(text: str) -> str:
    """Escapes `##[`, `##vso[` and their like, which runners obey anywhere in a line.

    JSON and TOML both read the escape as the same character. A command that starts with `::`
    counts only at the start of a line, where neither format has a string's text.
    """
    return re.sub(r"##(?=\w*\[)", r"#\\u0023", text)
