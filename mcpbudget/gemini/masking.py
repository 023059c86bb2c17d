"""Finds the parts of a JSON or TOML file that must not be quoted.

It works on tokens, so it also covers files that do not parse. Keys and punctuation are shown;
a value is shown only under a key that holds names. Everything else, comments too, is hidden.
"""

import re
from functools import lru_cache

_KEYS_OF_NAMES = frozenset(
    {
        "includeTools",
        "excludeTools",
        "allowed",
        "excluded",
        "core",
        "exclude",
        "type",
        "policyPaths",
        "defaultApprovalMode",
        "command",
    }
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
_TOML_KEY_PART = r"""(?:[\w-]{1,120}+|"[^"\\\n]{0,120}"|'[^'\n]{0,120}')"""
_TOML_KEY = rf"{_TOML_KEY_PART}(?:[ \t]*\.[ \t]*{_TOML_KEY_PART}){{0,9}}"
# Something must follow the sign, since a line of Base64 may end in one.
_TOML_ASSIGNMENT = rf"(?P<key>{_TOML_KEY})[ \t]*=(?![ \t]*(?:[=\r\n]|\Z))"
_TOML_HEADER = rf"\[\[?[ \t]*{_TOML_KEY}[ \t]*\]\]?"
_TOML_VALUE = (
    r'(?s)(?P<long>"""(?:[^"\\]++|\\.?|"(?!""))*+"{0,5}' + r"|'''.*?(?:'{3,5}|\Z))"
    r"""|(?P<string>"(?:[^"\\\n]+|\\[^\n]?)*+"?|'[^'\n]*'?)"""
    r"|(?P<mark>[{}\[\],\n])"
    r"|(?P<constant>(?:true|false)\b)"
    r"|(?P<number>-?[0-9._]+(?=[\s,}\]]|\Z))"
    r"|(?P<other>[^\r\n]+)"
)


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
            if _is_among_secrets(parent_keys):
                parent_keys.append("env")  # Whatever is nested among secrets is secret too.
            else:
                parent_keys.append(key)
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
    blank = re.compile(r"[^\S\n]*")
    value = re.compile(_TOML_VALUE)
    statement = re.compile(f"{_TOML_ASSIGNMENT}|{_TOML_HEADER}")
    assignment = re.compile(_TOML_ASSIGNMENT)
    spans: list[tuple[int, int]] = []
    brackets: list[str] = []  # those that are still open
    key = ""
    previous_word = "\n"
    position = 0
    while True:
        indent = blank.match(text, position)
        assert indent
        token = None
        if previous_word == "\n" and not brackets:
            key = ""
            token = statement.match(text, indent.end())
        elif previous_word in ("{", ",") and brackets[-1:] == ["{"]:
            key = ""
            token = assignment.match(text, indent.end())
        token = token or value.match(text, indent.end())
        if token is None:
            return [(start, end) for start, end in spans if start < end]
        position = token.end()
        previous_word = token[0]
        if token.lastgroup == "key":
            key = token["key"].rpartition(".")[2].strip()
        elif token[0] in ("{", "["):
            brackets.append(token[0])
        elif token[0] in ("}", "]") and brackets:
            brackets.pop()
        elif not _is_shown_in_toml(token, key):
            spans.append(_toml_value_span(token))


def _is_shown_in_toml(token: re.Match[str], key: str) -> bool:
    if token.lastgroup in (None, "mark", "constant"):  # A table's header has no group.
        return True
    if key not in _TOML_KEYS_OF_NAMES:
        return False
    is_name = re.fullmatch(_QUOTED_NAME, token[0].replace("'", '"')) is not None
    return token.lastgroup == "number" or (token.lastgroup == "string" and is_name)


def _toml_value_span(token: re.Match[str]) -> tuple[int, int]:
    if token.lastgroup == "string":
        return _between_quotes(token)
    return _after_opening_sign(token)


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
