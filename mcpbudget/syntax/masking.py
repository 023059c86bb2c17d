"""Finds the parts of a JSON or TOML file that must not be quoted.

It works on tokens, so it also covers files that do not parse. Keys and punctuation are shown;
a value is shown only under a key that holds names. Everything else, comments too, is hidden.
"""

import re
from functools import lru_cache

from mcpbudget.syntax.toml import with_roles

_KEYS_OF_NAMES = frozenset(
    "includeTools excludeTools allowed excluded core exclude type policyPaths "
    "defaultApprovalMode command".split()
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
_QUOTED_NAME = r'"[\w*?./~:()${}-]*"'
_COMMENT_SIGN_OR_WRONG_QUOTE = r"//|/\*|[#'“”‘’]"

# Those of policies, and of mcpbudget's own config, profiles and lock.
_TOML_KEYS_OF_NAMES = frozenset(
    "toolName mcpName decision modes priority include exclude version budget max_tokens".split()
)
_LONGEST_KEY = 120
_NUMBER_OR_REST_OF_LINE = r"(?P<number>-?[0-9._]+(?=[\s,}\]]|\Z))|[^\r\n]+"


@lru_cache(maxsize=16)
def hidden_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each part of the text to hide, in order."""
    spans = []
    parent_keys: list[str] = []  # the key of each object or list that is still open
    key = ""
    previous_word = ""
    for token in re.finditer(_TOKEN, text):
        kind = token.lastgroup
        word = token[0]
        if kind == "key" and previous_word != ":":
            key = word[1:-1]
        elif word in ("{", "["):
            # Whatever is nested among secrets is secret too.
            parent_keys.append("env" if _is_among_secrets(parent_keys) else key)
        elif word in ("}", "]"):
            key = parent_keys.pop() if parent_keys else ""
        elif kind in ("key", "string"):
            is_name = key in _KEYS_OF_NAMES and re.fullmatch(_QUOTED_NAME, word) is not None
            if _is_among_secrets(parent_keys) or not is_name:
                spans.append(_between_quotes(token))
        elif kind == "other":
            spans.append(_after_opening_sign(token))
        previous_word = word
    return [(start, end) for start, end in spans if start < end]


@lru_cache(maxsize=16)
def hidden_toml_spans(text: str) -> list[tuple[int, int]]:
    """Like `hidden_spans`, for TOML."""
    spans = []
    key = ""
    dealt_with = 0
    for role, token, open_brackets in with_roles(text):
        kind = token.lastgroup
        start, end = token.span()
        if start < dealt_with:
            spans.append((dealt_with, end))
        elif role != "value":
            key = key if kind == "mark" else token[0]
            if end - start > _LONGEST_KEY:
                spans.append((start, end))
        elif kind == "string":
            is_name = re.fullmatch(_QUOTED_NAME, token[0].replace("'", '"'))
            if key not in _TOML_KEYS_OF_NAMES or not is_name:
                spans.append(_between_quotes(token))
        elif kind in ("long", "comment"):
            spans.append(_after_opening_sign(token))
        elif token[0] not in ("true", "false", *"{}[],\n"):
            rest = re.compile(_NUMBER_OR_REST_OF_LINE).match(text, start)
            assert rest
            dealt_with = rest.end()
            if key not in _TOML_KEYS_OF_NAMES or not rest["number"]:
                spans.append(_after_opening_sign(rest))
        if token[0] == "\n" and not open_brackets:
            key = ""
    return [(start, end) for start, end in spans if start < end]


def _is_among_secrets(parent_keys: list[str]) -> bool:
    return bool(parent_keys) and parent_keys[-1] in _KEYS_OF_SECRETS


def _between_quotes(token: re.Match[str]) -> tuple[int, int]:
    """The span of a string without its quotes. The closing quote may be missing."""
    start, end = token.span()
    if token[0].endswith(token[0][0]):
        end -= 1
    return start + 1, end


def _after_opening_sign(token: re.Match[str]) -> tuple[int, int]:
    """The span of a token without a leading comment sign or quote, which may be the mistake."""
    start, end = token.span()
    sign = re.match(_COMMENT_SIGN_OR_WRONG_QUOTE, token[0])
    if sign:
        start += sign.end()
    return start, end
