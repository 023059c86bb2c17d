"""A server made ready to be asked: its whole environment, and the secrets to keep out of sight."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mcpbudget.core.secrets import (
    Redactor,
    flag_secrets,
    is_secret_name,
    masked_arguments,
    possible_secrets_in,
)
from mcpbudget.core.values import strings
from mcpbudget.gemini.connection import Connection, inherited_environment, passed_values
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.variables import VARIABLE

# Descriptions are full of ordinary words, which a short value such as "production" may be too.
_SHORTEST_IN_CATALOG = 8
_LONGEST_WORD = 11


@dataclass(frozen=True)
class Target:
    name: str
    connection: Connection
    root: Path
    env: dict[str, str]
    headers: dict[str, str]
    secrets: tuple[str, ...]
    timeout_ms: float | None = None

    @classmethod
    def of(cls, server: Server, setup: Setup) -> "Target":
        assert server.connection
        inherited = inherited_environment(setup.env, setup.settings)
        own = server.extension.server_env if server.extension else {}
        declared = passed_values(server.connection.env, inherited | own)
        headers = passed_values(server.connection.headers, inherited | own)
        secrets = (*declared.values(), *headers.values(), *own.values(), *_secrets(server, setup))
        return cls(
            server.name,
            server.connection,
            setup.places.folder,
            {**inherited, "GEMINI_CLI": "1", **own, **declared},
            headers,
            (*secrets, *(value.partition(" ")[2] for value in headers.values())),
            server.timeout_ms,
        )

    @classmethod
    def of_command(cls, command: list[str]) -> "Target":
        """A server that is in no settings file, started as the shell would start it."""
        here, env = Path.cwd(), dict(os.environ)
        secrets = (*secrets_in_arguments(command), *(env[it] for it in env if is_secret_name(it)))
        connection = Connection("stdio", command[0], tuple(command[1:]), str(here))
        return cls("the server", connection, here, env, {}, secrets)

    def redactor(self, *, for_catalog: bool = False) -> Redactor:
        if not for_catalog:
            return Redactor(self.secrets)
        words = {it for name, it in self.env.items() if _is_a_word(it) and not is_secret_name(name)}
        return Redactor(set(self.secrets) - words, _SHORTEST_IN_CATALOG)


def launch_line(server: Server) -> str:
    """What a probe would run or contact, for a person to agree to. Variables stay as written."""
    written = server.entries[0].written
    entry = {**server.config, **(written if isinstance(written, dict) else {})}
    if url := entry.get("httpUrl") or entry.get("url"):
        line = masked_arguments([str(url)])[0]
    else:
        line = shlex.join(masked_arguments([str(entry["command"]), *strings(entry.get("args"))]))
    for key in ("env", "headers"):
        if values := getattr(server.connection, key):
            line += f"  ({key}: {', '.join(values)})"
    return line


def secrets_in_arguments(args: list[str]) -> Iterator[str]:
    yield from (value for _, value in flag_secrets(args))
    for arg in args:
        yield from possible_secrets_in(arg)


def _is_a_word(value: str) -> bool:
    return value.isalpha() and value.islower() and len(value) <= _LONGEST_WORD


def _secrets(server: Server, setup: Setup) -> Iterator[str]:
    assert server.connection
    connection = server.connection
    yield from secrets_in_arguments([connection.command, *connection.args, connection.url])
    referenced = {
        match[1] or match[2]
        for entry in server.entries
        for match in VARIABLE.finditer(str(entry.written))
    }
    for name, value in setup.env.items():
        if name not in ("PWD", "HOME") and (name in referenced or is_secret_name(name)):
            yield value
