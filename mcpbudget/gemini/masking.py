"""Finds the parts of a settings file that must not be quoted.

It works on tokens, so it also covers files that do not parse. Keys and punctuation are shown;
a value is shown only under a key that holds names. Everything else, comments too, is hidden.
"""

import re
from functools import lru_cache

_KEYS_OF_NAMES = frozenset(
    {"includeTools", "excludeTools", "allowed", "excluded", "core", "exclude", "type"}
    | {"policyPaths", "defaultApprovalMode", "command"}
)
_KEYS_OF_SECRETS = frozenset({"env", "headers", "oauth", "args"})
_TOKEN = (
    r'(?s)(?P<key>"[^"\\\n]{0,120}"(?=\s*:))'
    r'|(?P<string>"(?:[^"\\\n]+|\\[^\n]?)*+"?)'
    r"|(?P<mark>[{}\[\],:])"
    r"|(?P<constant>(?:true|false|null)\b)"
    # Past a comment sign or a stray character, the rest of the line cannot be told apart.
    r"|(?P<other>/\*.*?(?:\*/|\Z)|-?[0-9.]+(?=[\s,}\]])|\S[^\r\n]*)"
)


@lru_cache(maxsize=16)
def hidden_spans(text: str) -> list[tuple[int, int]]:
    spans = []
    parents: list[str] = []
    key = previous = ""
    for token in re.finditer(_TOKEN, text):
        kind, word, (start, end) = token.lastgroup, token[0], token.span()
        if kind == "key" and previous != ":":
            key = word[1:-1]
        elif word in ("{", "["):
            parents.append("env" if parents and parents[-1] in _KEYS_OF_SECRETS else key)
        elif word in ("}", "]"):
            key = parents.pop() if parents else ""
        elif kind in ("key", "string"):
            in_secrets = bool(parents) and parents[-1] in _KEYS_OF_SECRETS
            is_name = key in _KEYS_OF_NAMES and re.fullmatch(r'"[\w*?./~:()${}-]*"', word)
            if in_secrets or not is_name:
                spans.append((start + 1, end - word.endswith('"')))
        elif kind == "other":
            kept = re.match(r"""//|/\*|[#'“”‘’]|""", word)
            spans.append((start + (kept.end() if kept else 0), end))
        previous = word
    return [(start, end) for start, end in spans if start < end]
