"""Small pieces of wording."""

from collections.abc import Iterable


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(names: Iterable[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    items = list(names)
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def about(tokens: int) -> str:
    """An estimate, rounded so that it does not look measured."""
    return f"~{round(tokens, -2 if tokens >= 1000 else -1):,}"


def ago(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "just now"


def close_matches(word: str, choices: Iterable[str], cutoff: float = 0.75) -> list[str]:
    """The choices that look like `word`, best first, ignoring case and separators."""
    from difflib import get_close_matches

    by_form = {_plain_form(choice): choice for choice in choices}
    form = _plain_form(word)
    if form in by_form:
        return [by_form[form]]
    return [by_form[match] for match in get_close_matches(form[:200], by_form, 3, cutoff)]


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    matches = close_matches(word, choices)
    return f'did you mean "{matches[0]}"?' if matches else otherwise


def _plain_form(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "").strip()
