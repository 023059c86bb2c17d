"""Telling secrets from other text, and hiding them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from mcpbudget.core.words import split_humps

MASK = "***"
# A secret in a tool's name becomes as many stars, since the length of the name counts.
SHORTEST_IN_NAME = 8

_LONGEST_MASKED = 100_000

# Offsets into a text: the first character, and the one after the last.
Span = tuple[int, int]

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
# The same with / in the password. A number after a web host is its port.
_LOOSE_URL_LOGIN = (
    r"://(?!(?:(?<=http://)|(?<=https://))[^\s/:@]*:\d{1,5}/)"
    r"""([^\s/:\[]{0,200}:([^\s"]{1,300}))@"""
)
# ?name=value
_QUERY_VALUE = r"[?&#][^\s=&#]{1,100}=([^\s&#]+)"
# A name with its whole value, which may be in quotes or braces. The last group is the value.
_WHOLE_VALUE = (
    r"""(?<![\w-])([\w-]{1,100})\\?["']?\s*(?:=|:(?!//))\s*"""
    r"""(?=\\"(.{0,5000}?)\\"|"((?:[^"\\]|\\.){0,5000})"|'([^']{0,5000})'|\{([^"}]{0,500})\}"""
    r"""|(?:(?:Bearer|Basic|Token) )?([^\s"';&{\[][^\s"';&]{0,300}))"""
)
# NAME=value, "name": "value" and Name: Bearer value
_NAMED_VALUE = (
    r"""(?<![\w-])([\w-]{1,100})["']?\s*(?:=|:(?!//))\s*["']?(?:(?:Bearer|Basic) )?([^\s"';&,]+)"""
)
# --name value
_FLAG_VALUE = r"(?<!\S)(--?[\w-]{1,100})\s+(?!-)(\S+)"
_LONG_WORD = r"[A-Za-z0-9_+=-]{20,}"


def is_secret_name(name: str) -> bool:
    """Whether a variable, header or flag has a name that suggests a secret."""
    return bool(_SECRET_NAME.search(split_humps(name)))


def secret_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if is_secret_name(name)}


def names_a_credential(name: str) -> bool:
    """Stricter than `is_secret_name`: AUTH_MODE is worth masking, but holds no credential."""
    return is_secret_name(name) and not _SETTING_NAME.search(name)


def credentials_in(text: str) -> Iterator[str]:
    """The parts of a text that are almost certainly credentials.

    The hashes in locks leave out exactly these, so finding more here would make locks stale.
    """
    yield from _KNOWN_TOKEN.findall(text)
    for login in _URL_LOGIN.findall(text):
        _user, colon, password = login.partition(":")
        if colon:
            yield password
    query_parameters = re.findall(r"[?&]([\w-]{1,100})=([^\s&#]+)", text)
    for name, value in (
        re.findall(_NAMED_VALUE, text) + re.findall(_FLAG_VALUE, text) + query_parameters
    ):
        if names_a_credential(name):
            yield value


def passwords_in(text: str) -> list[str]:
    """What `credentials_in` finds, and also passwords with characters that usually end a value."""
    spans = _password_spans(text, names_a_credential)
    return [*credentials_in(text), *[text[start:end] for start, end in spans]]


def possible_secrets_in(text: str) -> list[str]:
    """The parts of an argument or a URL that might be secret, and so are never shown."""
    return [text[start:end] for start, end in possible_secret_spans(text)]


def possible_secret_spans(text: str) -> Iterator[Span]:
    """Where the possible secrets are. They may overlap."""
    yield from _password_spans(text, is_secret_name)
    for match in _KNOWN_TOKEN.finditer(text):
        yield match.span()
    for match in [*re.finditer(_NAMED_VALUE, text), *re.finditer(_FLAG_VALUE, text)]:
        if is_secret_name(match[1]):
            yield match.span(2)
    for pattern in (_URL_LOGIN.pattern, _LOOSE_URL_LOGIN, _QUERY_VALUE):
        for match in re.finditer(pattern, text):
            yield match.span(1)
    for match in re.finditer(_LONG_WORD, text):
        if _looks_random(match[0]):
            yield match.span()


def _password_spans(text: str, is_named: Callable[[str], bool]) -> Iterator[Span]:
    for match in re.finditer(_LOOSE_URL_LOGIN, text):
        yield match.span(2)
    for match in re.finditer(_WHOLE_VALUE, text):
        if is_named(match[1]):
            yield match.span(match.lastindex or 0)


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
    if "://" not in text:
        return text
    text = re.sub(_LOOSE_URL_LOGIN, f"://{MASK}@", text)
    return _URL_LOGIN.sub(f"://{MASK}@", text)


def masked_name(name: str, credentials: Iterable[str]) -> str:
    """A tool's name, with a star for each character of a credential in it."""
    for credential in _longest_first([*credentials, *_KNOWN_TOKEN.findall(name)]):
        if len(credential) >= SHORTEST_IN_NAME:
            name = name.replace(credential, "*" * len(credential))
    return name


def is_masked_name(name: str) -> bool:
    return "*" * SHORTEST_IN_NAME in name


def may_be_masked_as(name: str, masked: str, star: str = "*") -> bool:
    """Whether the two names differ only where the masked one has a star."""
    if len(name) != len(masked) or name == masked:
        return False
    return all(shown in (real, star) for real, shown in zip(name, masked, strict=True))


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

    def excerpt(self, text: str, length: int) -> str:
        """Its start, on one line. It is masked first, so that no half of a secret is left."""
        return " ".join(self.text(text[:_LONGEST_MASKED]).split())[:length]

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
    return spellings + [literal[1:-1] for literal in literals]  # without their quotes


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
