"""Telling secrets from other text, and hiding them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

MASK = "***"

_SECRET_NAME = re.compile(
    r"token|secret|passw|passphrase|credential|bearer|cookie|apikey|accesskey|authorization"
    r"|(?<![a-z])(?:key|auth|pat|pwd|pass|dsn|sig)(?![a-z])",
    re.IGNORECASE,
)
# Names such as TOKEN_FILE and AUTH_MODE sound secret, but hold an ordinary setting.
_SETTING_NAME = re.compile(
    r"(?:file|path|dir|url|uri|type|mode|method|name|[_-]id|limit|provider|encoding|store|scheme"
    r"|strategy|region|host|user|scopes?|ttl|enabled|(?:project|space|public|sort).?key)$"
    r"|^--(?:no-.*|auth)$",
    re.IGNORECASE,
)
# Tokens that have a well-known prefix, AWS access keys, and JSON Web Tokens.
_KNOWN_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|ntn_|sbp_|figd_|lin_api_"
    r"|ctx7sk-|tvly-|sk-|[sr]k_live_|[sr]k_test_|AIza)(?=[\w-]{0,80}[A-Z0-9])[\w-]{16,}"
    r"|AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)",
    re.ASCII,
)
# ://user:password@
_URL_LOGIN = re.compile(r"://([^\s/]{1,2000})@")
# ?name=value
_QUERY_VALUE = re.compile(r"[?&#][^\s=&#]{1,100}=([^\s&#]+)")
# NAME=value, "name": "value" and Name: Bearer value
_NAMED_VALUE = re.compile(
    r"""(?<![\w-])([\w-]{1,100})["']?\s*(?:=|:(?!//))\s*["']?(?:(?:Bearer|Basic) )?([^\s"';&,]+)"""
)
# --name value
_FLAG_VALUE = re.compile(r"(?<!\S)(--?[\w-]{1,100})\s+(?!-)(\S+)")
_LONG_WORD = re.compile(r"[A-Za-z0-9_+=-]{20,}")


def is_secret_name(name: str) -> bool:
    """Whether a variable, header or flag has a name that suggests a secret."""
    snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return bool(_SECRET_NAME.search(snake_case))


def names_a_credential(name: str) -> bool:
    """Stricter than `is_secret_name`: AUTH_MODE is worth masking, but holds no credential."""
    return is_secret_name(name) and not _SETTING_NAME.search(name)


def credentials_in(
    text: str, is_named: Callable[[str], bool] = names_a_credential
) -> Iterator[str]:
    """The parts of a text that are almost certainly credentials.

    In a pair such as NAME=value, the value counts if `is_named` accepts the name.
    """
    yield from _KNOWN_TOKEN.findall(text)
    for login in _URL_LOGIN.findall(text):
        _user, colon, password = login.partition(":")
        if colon:
            yield password
    query_parameters = re.findall(r"[?&]([\w-]{1,100})=([^\s&#]+)", text)
    for name, value in _NAMED_VALUE.findall(text) + _FLAG_VALUE.findall(text) + query_parameters:
        if is_named(name):
            yield value


def possible_secrets_in(text: str) -> Iterator[str]:
    """The parts of an argument or a URL that might be secret, and so are never shown."""
    yield from credentials_in(text, is_secret_name)
    yield from _URL_LOGIN.findall(text)
    yield from _QUERY_VALUE.findall(text)
    for word in _LONG_WORD.findall(text):
        if _looks_random(word):
            yield word


def flag_secrets(
    args: Sequence[str], is_named: Callable[[str], bool] = is_secret_name
) -> Iterator[tuple[int, str]]:
    """The arguments that follow a flag such as `--api-key`, with their positions."""
    for index, (flag, value) in enumerate(pairwise(args), start=1):
        takes_value = flag.startswith("-") and "=" not in flag and not value.startswith("--")
        if takes_value and is_named(flag):
            yield index, value


def hide_tokens(text: str) -> str:
    """Masks what is recognisable as a credential without knowing its value."""
    text = _KNOWN_TOKEN.sub(MASK, text)
    return _URL_LOGIN.sub(f"://{MASK}@", text)


def masked_arguments(args: Sequence[str]) -> list[str]:
    """A command line or URL with its possible secrets masked, and the rest left readable."""
    shown = list(args)
    for index, _value in flag_secrets(args):
        shown[index] = MASK
    return [_mask_possible_secrets(arg) for arg in shown]


class Redactor:
    """Masks known secret values in text or JSON, also where they are escaped or URL-encoded.

    Anything shorter than `shortest` is left alone, because it would mask ordinary words.
    """

    def __init__(self, values: Iterable[str], shortest: int = 4) -> None:
        spellings: set[str] = set()
        for value in values:
            for part in (value, *value.splitlines(), *possible_secrets_in(value)):
                spellings.update(_spellings(part))
        long_enough = [spelling for spelling in spellings if len(spelling.strip()) >= shortest]
        self._secrets = _longest_first(long_enough)
        self.text = cache(self._masked)  # Tool schemas repeat the same strings many times.

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return hide_tokens(text)

    def json(self, value: Any) -> Any:
        """A copy of a JSON value with the secrets masked in every key and string."""
        if isinstance(value, dict):
            return {self.text(key): self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        if isinstance(value, str):
            return self.text(value)
        return value


def _spellings(text: str) -> list[str]:
    """The ways that a program may print a text: as it is, in a URL, in JSON or in a traceback."""
    from urllib.parse import quote, unquote

    spellings = [text, quote(text, safe="", errors="replace"), unquote(text)]
    literals = (json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text), ascii(text))
    for literal in literals:
        without_quotes = literal[1:-1]
        spellings.append(without_quotes)
    return spellings


def _mask_possible_secrets(text: str) -> str:
    for secret in _longest_first(set(possible_secrets_in(text))):
        if secret:
            text = text.replace(secret, MASK)
    return text


def _longest_first(secrets: Iterable[str]) -> list[str]:
    """Masking a short secret first could leave the rest of a longer one that contains it."""
    return sorted(secrets, key=len, reverse=True)


def _looks_random(word: str) -> bool:
    """A generated key switches between letters, digits and case far more often than a name."""
    switches = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z])", word))
    if switches >= 5:
        return True
    has_long_unbroken_run = re.search(r"[A-Za-z0-9]{20}", word) is not None
    return switches > 0 and has_long_unbroken_run
