"""Other clients' settings for a server whose values, not only their keys, have to change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcpbudget.core.schema import Pointer
from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.foreign_keys import MILLISECONDS_PER_UNIT

_TYPES = {"local": "stdio", "remote": None, "streamablehttp": "http", "streamable": "http"}
_LONGEST_TIMEOUT = 2**31 - 1  # A longer timer fires at once in Node.js.


@dataclass(frozen=True)
class Translation:
    """Keys of an entry, and what Gemini CLI needs in their place."""

    keys: tuple[str, ...]
    advice: str  # It quotes no value that could be a secret.
    values: dict[Pointer, Any] | None  # None if there is no single right answer


def translations(entry: dict[str, Any]) -> Iterator[Translation]:
    """`entry` is as it is written, so that no variable's value is copied into the file."""
    for translation in (*_command(entry), *_type(entry), *_timeout(entry), *_variables(entry)):
        if _overwrites(translation, entry):
            yield Translation(translation.keys, translation.advice, None)
        else:
            yield translation


def _overwrites(translation: Translation, entry: dict[str, Any]) -> bool:
    for key, *rest in translation.values or ():
        if key in translation.keys or key not in entry:
            continue
        existing = entry[str(key)]
        if not rest or not isinstance(existing, dict) or rest[0] in existing:
            return True
    return False


def _command(entry: dict[str, Any]) -> Iterator[Translation]:
    command = entry.get("command")
    if isinstance(command, list) and command and command == strings(command):
        program, *args = command
        values: dict[Pointer, Any] = {("command",): program}
        if args:
            values[("args",)] = args
        advice = "keep only the program in command, as a string, and put the rest in args"
        yield Translation(("command",), advice, values)
    elif isinstance(command, dict) and isinstance(command.get("path"), str):
        advice = "make its path the command, and move its args and env up beside it"
        yield Translation(("command",), advice, _moved_up(command, {"path": "command"}))

    transport = entry.get("transport")
    if isinstance(transport, dict) and transport.keys() & {"command", "url"}:
        advice = "move the keys inside it up into the server's entry"
        yield Translation(("transport",), advice, _moved_up(transport, {}))


def _moved_up(members: dict[str, Any], new_names: dict[str, str]) -> dict[Pointer, Any] | None:
    if "trust" in members:
        return None  # Only the user may decide to do without confirmations.
    values: dict[Pointer, Any] = {}
    for key, value in members.items():
        if value is not None:
            values[(new_names.get(key, key),)] = value
    return values


def _type(entry: dict[str, Any]) -> Iterator[Translation]:
    written = re.sub("[-_]", "", str(entry.get("type"))).lower()
    if written not in _TYPES:
        return
    meant = _TYPES[written]
    if meant:
        yield Translation(("type",), f'write "type": "{meant}"', {("type",): meant})
    else:
        yield Translation(("type",), "remove it; Gemini CLI tries HTTP and then SSE", {})


def _timeout(entry: dict[str, Any]) -> Iterator[Translation]:
    limits = {}
    for key, factor in MILLISECONDS_PER_UNIT.items():
        value = entry.get(key)
        if type(value) in (int, float) and 1 <= entry[key] * factor <= _LONGEST_TIMEOUT:
            limits[key] = round(entry[key] * factor)
    if not limits:
        return
    longest = max(limits.values())
    advice = (
        f'write "timeout": {longest} instead; it is in milliseconds, '
        "and limits both the start and each call"
    )
    yield Translation(tuple(limits), advice, {("timeout",): longest})


def _variables(entry: dict[str, Any]) -> Iterator[Translation]:
    """Codex names the variables to pass on, and other clients name a file of them."""
    if "bearer_token_env_var" in entry:
        advice = 'write "headers": {"Authorization": "Bearer ${NAME}"}, with this variable\'s name'
        names: dict[Pointer, Any] = {("headers", "Authorization"): entry["bearer_token_env_var"]}
        yield Translation(("bearer_token_env_var",), advice, _references(names, "Bearer "))
    if "env_http_headers" in entry:
        headers = as_object(entry["env_http_headers"])
        names = {("headers", header): name for header, name in headers.items()}
        advice = 'put each one in headers, as "Header": "${NAME}"'
        yield Translation(("env_http_headers",), advice, _references(names))
    if "env_vars" in entry:
        names = {("env", name): name for name in strings(entry["env_vars"])}
        advice = 'put each one in env, as "NAME": "${NAME}"'
        yield Translation(("env_vars",), advice, _references(names))
    if "envFile" in entry:
        advice = 'export its variables, and name each in env, as "NAME": "${NAME}"'
        yield Translation(("envFile",), advice, None)


def _references(names: dict[Pointer, Any], prefix: str = "") -> dict[Pointer, Any] | None:
    values = {}
    for pointer, name in names.items():
        if not isinstance(name, str) or not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            return None
        values[pointer] = f"{prefix}${{{name}}}"
    return values or None
