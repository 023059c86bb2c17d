"""Keeps JSON and TOML that we print from being taken as a command by a CI runner."""

import re


def escape_commands(text: str) -> str:
    """Escapes `##[`, `##vso[` and their like, which runners obey anywhere in a line.

    JSON and TOML both read the escape as the same character. A command that starts with `::`
    counts only at the start of a line, where neither format has a string's text.
    """
    return re.sub(r"##(?=\w*\[)", r"#\\u0023", text)
