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
_NAMES_A_SETTING = re.compile(
    r"(?:file|path|dir|url|uri|type|mode|method|name|[_-]id|limit|provider|encoding|store|scheme"
    r"|strategy|region|host|user|scopes?|ttl|enabled|(?:project|space|public|sort).?key)$"
    r"|^--(?:no-.*|auth)$",
    re.IGNORECASE,
)
_KNOWN_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|ntn_|sbp_|figd_|lin_api_"
    r"|ctx7sk-|tvly-|sk-|[sr]k_live_|[sr]k_test_|AIza)(?=[\w-]{0,80}[A-Z0-9])[\w-]{16,}"
    r"|AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)",
    re.ASCII,
)
_URL_LOGIN = re.compile(r"://([^\s/]{1,2000})@")
_QUERY_VALUE = re.compile(r"[?&#][^\s=&#]{1,100}=([^\s&#]+)")
_NAMED_VALUE = re.compile(
    r"""(?<![\w-])([\w-]{1,100})["']?\s*(?:=|:(?!//))\s*["']?(?:(?:Bearer|Basic) )?([^\s"';&,]+)"""
)
_FLAG_VALUE = re.compile(r"(?<!\S)(--?[\w-]{1,100})\s+(?!-)(\S+)")
_LONG_WORD = re.compile(r"[A-Za-z0-9_+=-]{20,}")


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)))


def names_a_credential(name: str) -> bool:
    """Stricter than `is_secret_name`: AUTH_MODE is worth masking, but holds no credential."""
    return is_secret_name(name) and not _NAMES_A_SETTING.search(name)


def credentials_in(
    text: str, is_named: Callable[[str], bool] = names_a_credential
) -> Iterator[str]:
    """The parts of a text that are credentials beyond reasonable doubt."""
    yield from _KNOWN_TOKEN.findall(text)
    yield from (login.partition(":")[2] for login in _URL_LOGIN.findall(text) if ":" in login)
    for pattern in (_NAMED_VALUE, _FLAG_VALUE):
        yield from (value for name, value in pattern.findall(text) if is_named(name))
    for name, value in re.findall(r"[?&]([\w-]{1,100})=([^\s&#]+)", text):
        if is_named(name):
            yield value


def possible_secrets_in(text: str) -> Iterator[str]:
    """The parts of an argument or a URL that are not worth the risk of showing."""
    yield from credentials_in(text, is_secret_name)
    yield from _URL_LOGIN.findall(text)
    yield from _QUERY_VALUE.findall(text)
    yield from (word for word in _LONG_WORD.findall(text) if _looks_random(word))


def flag_secrets(
    args: Sequence[str], is_named: Callable[[str], bool] = is_secret_name
) -> Iterator[tuple[int, str]]:
    """The arguments that follow a flag such as `--api-key`, with their positions."""
    for index, (flag, value) in enumerate(pairwise(args), 1):
        takes_value = flag.startswith("-") and "=" not in flag and not value.startswith("--")
        if takes_value and is_named(flag):
            yield index, value


def hide_tokens(text: str) -> str:
    """Masks what is recognisable as a credential without knowing its value."""
    return _URL_LOGIN.sub(f"://{MASK}@", _KNOWN_TOKEN.sub(MASK, text))


class Redactor:
    """Masks known values. Shorter ones than `shortest` would mask ordinary words."""

    def __init__(self, values: Iterable[str], shortest: int = 4) -> None:
        from urllib.parse import quote, unquote

        forms = {
            form
            for value in values
            for part in (value, *value.splitlines(), *possible_secrets_in(value))
            for form in (
                part,
                quote(part, safe="", errors="replace"),
                unquote(part),
                *_escaped(part),
            )
        }
        long_enough = (form for form in forms if len(form.strip()) >= shortest)
        self._values = sorted(long_enough, key=len, reverse=True)
        self.text = cache(self._masked)  # schemas repeat the same words

    def _masked(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return hide_tokens(text)

    def json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def _escaped(text: str) -> Iterator[str]:
    """As a program prints it in JSON or in a traceback."""
    literals = (json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text), ascii(text))
    return (literal[1:-1] for literal in literals)


def _looks_random(word: str) -> bool:
    """Names change between letters, digits and case now and then; keys do so all the time."""
    changes = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z])", word))
    return changes >= 5 or (changes > 0 and bool(re.search(r"[A-Za-z0-9]{20}", word)))


def masked_arguments(args: Sequence[str]) -> list[str]:
    """A command line or URL that can be shown. What would run stays readable."""
    shown = list(args)
    for index, _ in flag_secrets(args):
        shown[index] = MASK
    for index, arg in enumerate(shown):
        for part in sorted(set(possible_secrets_in(arg)), key=len, reverse=True):
            shown[index] = shown[index].replace(part, MASK) if part else shown[index]
    return shown
