"""A server made ready to be asked: its whole environment, and the secrets to keep out of sight."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from mcpbudget.core.secrets import (
    Redactor,
    flag_secrets,
    is_secret_name,
    masked_arguments,
    possible_secrets_in,
)
from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.connection import Connection, inherited_environment, passed_values
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.variables import VARIABLE

# Descriptions are full of ordinary words, which a short value such as "production" may be too.
_SHORTEST_IN_CATALOG = 8
_LONGEST_WORD = 11


@dataclass(frozen=True, kw_only=True)
class Target:
    """Everything that a probe needs to start or contact one server."""

    name: str
    connection: Connection
    root: Path  # the folder that the server gets when it asks for roots
    env: dict[str, str]
    headers: dict[str, str]
    secrets: tuple[str, ...]
    timeout_ms: float | None = None

    @classmethod
    def of(cls, server: Server, setup: Setup) -> "Target":
        """A configured server, with the environment and headers that Gemini CLI would give it."""
        connection = server.connection
        assert connection
        inherited = inherited_environment(setup.env, setup.settings)
        extension_env: dict[str, str] = {}
        if server.extension:
            extension_env.update(server.extension.server_env)
        variables = inherited | extension_env
        declared_env = passed_values(connection.env, variables)
        headers = passed_values(connection.headers, variables)

        secrets = [*declared_env.values(), *headers.values(), *extension_env.values()]
        secrets += secrets_in_arguments([connection.command, *connection.args, connection.url])
        secrets += _secrets_in_environment(server, setup)
        for value in headers.values():
            _scheme, _, token = value.partition(" ")  # as in "Bearer TOKEN"
            secrets.append(token)

        return cls(
            name=server.name,
            connection=connection,
            root=setup.places.folder,
            env={**inherited, "GEMINI_CLI": "1", **extension_env, **declared_env},
            headers=headers,
            secrets=tuple(secrets),
            timeout_ms=server.timeout_ms,
        )

    @classmethod
    def of_command(cls, command: list[str]) -> "Target":
        """A server that is in no settings file, started as the shell would start it."""
        folder = Path.cwd()
        env = dict(os.environ)
        secrets = secrets_in_arguments(command)
        for name, value in env.items():
            if is_secret_name(name):
                secrets.append(value)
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
        )

    def redactor(self, *, for_catalog: bool = False) -> Redactor:
        """Masks this server's secrets. In a catalog, short values and ordinary words stay."""
        if not for_catalog:
            return Redactor(self.secrets)
        secrets = set(self.secrets)
        for name, value in self.env.items():
            if _is_ordinary_word(value) and not is_secret_name(name):
                secrets.discard(value)
        return Redactor(secrets, _SHORTEST_IN_CATALOG)


def launch_line(server: Server) -> str:
    """What a probe would run or contact, for a person to agree to. Variables stay as written."""
    entry = {**server.config, **as_object(server.entries[0].written)}
    url = entry.get("httpUrl") or entry.get("url")
    if url:
        line = masked_arguments([str(url)])[0]
    else:
        command = [str(entry["command"]), *strings(entry.get("args"))]
        line = shlex.join(masked_arguments(command))
    connection = server.connection
    assert connection
    if connection.env:
        line += f"  (env: {', '.join(connection.env)})"
    if connection.headers:
        line += f"  (headers: {', '.join(connection.headers)})"
    return line


def secrets_in_arguments(args: list[str]) -> list[str]:
    secrets = [value for _, value in flag_secrets(args)]
    for arg in args:
        secrets.extend(possible_secrets_in(arg))
    return secrets


def _is_ordinary_word(value: str) -> bool:
    return value.isalpha() and value.islower() and len(value) <= _LONGEST_WORD


def _secrets_in_environment(server: Server, setup: Setup) -> list[str]:
    """The values of the variables that the server's entries refer to, or that look secret."""
    referenced = set()
    for entry in server.entries:
        for match in VARIABLE.finditer(str(entry.written)):
            referenced.add(match[1] or match[2])
    secrets = []
    for name, value in setup.env.items():
        if name in ("PWD", "HOME"):
            continue
        if name in referenced or is_secret_name(name):
            secrets.append(value)
    return secrets
