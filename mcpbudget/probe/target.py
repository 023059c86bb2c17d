"""A server made ready to be asked: its whole environment, and the secrets to keep out of sight."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mcpbudget.core.arguments import masked_arguments, passwords_in_arguments, secrets_in_arguments
from mcpbudget.core.secrets import (
    Redactor,
    is_secret_name,
    masked_name,
    names_a_credential,
    passwords_in,
    secret_variables,
)
from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.connection import Connection, inherited_environment, passed_values, settable
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.variables import expanded_in

# Descriptions are full of ordinary words, which a short value such as "production" may be too.
_SHORTEST_IN_CATALOG = 8
_LONGEST_WORD = 11
_FEWEST_DIGIT_CHANGES = 5  # between letters and digits, in a value that is no name
_PATH_VARIABLES = ("PWD", "HOME", "extensionPath", "workspacePath")


@dataclass(frozen=True, kw_only=True)
class Target:
    """Everything that a probe needs to start or contact one server."""

    name: str
    connection: Connection
    root: Path  # the folder that the server gets when it asks for roots
    env: dict[str, str]
    headers: dict[str, str]
    secrets: tuple[str, ...]
    credentials: tuple[str, ...] = ()  # the secrets that are known to be more than settings
    timeout_ms: float | None = None
    config: Mapping[str, Any] = field(default_factory=dict)  # the server's merged entry
    client_env: Mapping[str, str] = field(default_factory=dict)  # Gemini CLI's own variables

    @classmethod
    def of(cls, server: Server, setup: Setup) -> "Target":
        """A configured server, with the environment and headers that Gemini CLI would give it."""
        connection = server.connection
        assert connection
        extension_env: dict[str, str] = {}
        if server.extension:
            extension_env.update(settable(server.extension.server_env, setup.launch.release))
        inherited = inherited_environment({**setup.env, **extension_env}, setup.settings)
        declared_env = passed_values(settable(connection.env, setup.launch.release), inherited)
        headers = passed_values(connection.headers, inherited)

        secrets = [*declared_env.values(), *headers.values(), *extension_env.values()]
        arguments = [connection.command, *connection.args, connection.url]
        secrets += secrets_in_arguments(arguments)
        used_variables = _secret_variables(server, setup)
        secrets += used_variables.values()
        for value in headers.values():
            _scheme, _, token = value.partition(" ")  # as in "Bearer TOKEN"
            secrets.append(token)
        credentials = passwords_in_arguments(arguments)
        for values in (declared_env, headers, extension_env, used_variables):
            credentials += _credentials_among(values)

        return cls(
            name=server.name,
            connection=connection,
            root=setup.places.folder,
            env={"GEMINI_CLI": "1", **extension_env, **inherited, **declared_env},
            headers=headers,
            secrets=tuple(secrets),
            credentials=tuple(credentials),
            timeout_ms=server.timeout_ms,
            config=server.config,
            client_env=setup.env,
        )

    @classmethod
    def of_command(cls, command: list[str]) -> "Target":
        """A server that is in no settings file, started as the shell would start it."""
        folder = Path.cwd()
        env = dict(os.environ)
        secrets = [*secrets_in_arguments(command), *secret_variables(env).values()]
        connection = Connection(
            transport="stdio", command=command[0], args=tuple(command[1:]), cwd=str(folder)
        )
        return cls(
            name="the server",
            connection=connection,
            root=folder,
            env=env,
            headers={},
            secrets=tuple(secrets),
            credentials=(*passwords_in_arguments(command), *_credentials_among(env)),
        )

    def tool_name(self, name: str) -> str:
        """A name that the server lists, without any credential that it has put there."""
        return masked_name(name, self._secrets_in_names)

    @cached_property
    def _secrets_in_names(self) -> set[str]:
        """Settings such as ENABLED_TOOLS hold real names, and a password may be `postgres`."""
        secrets = {value for value in self.credentials if not _is_ordinary_word(value)}
        for value in self.secrets:
            if len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", value)) >= _FEWEST_DIGIT_CHANGES:
                secrets.add(value)
        return secrets

    def redactor(self, *, for_catalog: bool = False) -> Redactor:
        """Masks this server's secrets. In a catalog, short values and ordinary words stay."""
        if not for_catalog:
            return Redactor(self.secrets)
        secrets = set(self.secrets)
        for name, value in self.env.items():
            if _is_ordinary_word(value) and not is_secret_name(name):
                secrets.discard(value)
        return Redactor(secrets, _SHORTEST_IN_CATALOG)


def targets_of(setup: Setup, servers: Iterable[Server]) -> list[Target]:
    return [Target.of(server, setup) for server in servers if server.connection]


def secrets_of_servers(setup: Setup) -> list[str]:
    return [secret for target in targets_of(setup, setup.active) for secret in target.secrets]


def launch_line(server: Server, *, in_full: bool) -> str:
    """What a probe would run or contact, for a person to agree to. Variables stay as written.

    A password may stand among the arguments with nothing to mark it, so a log gets none of them.
    """
    entry: dict[str, Any] = {}
    for source in reversed(server.entries):
        entry.update(as_object(source.written))
    url = entry.get("httpUrl") or entry.get("http_url") or entry.get("url")
    if url:
        line = masked_arguments([str(url)])[0]
    elif "command" in entry:
        command = [str(entry["command"]), *strings(entry.get("args"))]
        line = shlex.join(masked_arguments(command))
    else:
        line = masked_arguments([str(server.entries[0].written)])[0]  # mcp.serverCommand
    if not in_full:
        line = _program_or_host(line, is_url=bool(url))
    connection = server.connection
    assert connection
    if connection.env:
        line += f"  (env: {', '.join(connection.env)})"
    if connection.headers:
        line += f"  (headers: {', '.join(connection.headers)})"
    return line


def _program_or_host(line: str, *, is_url: bool) -> str:
    start = re.match(r"\w+://[^/?#]*" if is_url else r"\S*", line)
    shown = start[0].lstrip("'") if start else ""
    return shown if shown == line else f"{shown} ..."


def _credentials_among(values: Mapping[str, str]) -> list[str]:
    credentials = []
    for name, value in values.items():
        credentials += passwords_in(value)
        if names_a_credential(name):
            _scheme, _, token = value.partition(" ")
            credentials += [value, token]
    return credentials


def _is_ordinary_word(value: str) -> bool:
    return value.isalpha() and value.islower() and len(value) <= _LONGEST_WORD


def _secret_variables(server: Server, setup: Setup) -> dict[str, str]:
    """The variables that the server's entries refer to, or that look secret."""
    variables = secret_variables(setup.env)
    for entry in server.entries:
        for setting in expanded_in(entry.layer.get(entry.pointer)):
            variables.update(setting.variables)
    for name in _PATH_VARIABLES:
        variables.pop(name, None)
    return variables
