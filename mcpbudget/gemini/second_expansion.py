"""The second expansion of `env` and `headers`, which has other rules than that of settings.

An unset variable becomes empty, `\\$` is a plain dollar sign, `${NAME-default}` and
`${NAME+instead}` work with or without a colon, and a variable's value is expanded in its turn.
"""

import re
import sys
from collections.abc import Mapping

_REFERENCE = r"(?<!\\)\$(?:\{(?P<braced>[^{}]+)\}|(?P<bare>[A-Za-z_][A-Za-z0-9_]*))"
# Variables that refer to each other can make the text grow without end.
_MOST_STEPS = 1000
_LONGEST = 1_000_000


def expand_again(text: str, env: Mapping[str, str]) -> str:
    if sys.platform == "win32":
        text = re.sub(r"%(\w+)%", lambda match: env.get(match[1], ""), text)
    earlier_texts = set()
    for _ in range(_MOST_STEPS):
        reference = re.search(_REFERENCE, text)
        if reference is None:
            break
        earlier_texts.add(text)
        value = _value_of(reference["braced"] or reference["bare"], env, earlier_texts)
        if len(text) * (1 + value.count("$`") + value.count("$'")) > _LONGEST:
            break
        text = _replace_first(text, reference[0], value)
    return text.replace("\\$", "$")


def _value_of(expression: str, env: Mapping[str, str], earlier_texts: set[str]) -> str:
    name = expression
    operator = alternative = ""
    found = re.search(":?[-+]", expression)
    if found:
        name, operator, alternative = expression.partition(found[0])
    value = env.get(name, "")
    if operator.endswith("+"):
        return alternative if value else ""
    if not value or value in earlier_texts:
        return alternative
    return value


def _replace_first(text: str, old: str, new: str) -> str:
    """As JavaScript replaces text: `$$`, and three other pairs, have a meaning in `new`."""
    before, _, after = text.partition(old)
    meanings = {"$$": "$", "$&": old, "$`": before, "$'": after}
    return before + re.sub(r"\$[$&`']", lambda pair: meanings[pair[0]], new) + after
