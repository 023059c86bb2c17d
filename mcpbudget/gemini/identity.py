"""The parts of a server's entry that decide whether a stored tool list still applies."""

from typing import Any

from mcpbudget.core.secrets import credentials_in, flag_secrets, names_a_credential
from mcpbudget.core.storage import digest
from mcpbudget.core.values import as_object, strings
from mcpbudget.gemini.keys import EXCLUDE_TOOLS, INCLUDE_TOOLS, LAUNCH_KEYS
from mcpbudget.gemini.servers import Server


def filters_digest(server: Server) -> str:
    return digest([server.config.get(INCLUDE_TOOLS), server.config.get(EXCLUDE_TOOLS)])


def public_launch_settings(server: Server) -> Any:
    """What starts the server, without its credentials.

    Variables stay as they are written, so that the result is the same on every machine.
    """
    entry = server.entries[0].written
    if not isinstance(entry, dict):
        entry = server.config
    launch = {key: entry[key] for key in LAUNCH_KEYS if entry.get(key)}
    return _without_credentials(launch, _named_credentials(launch))


def _named_credentials(launch: dict[str, Any]) -> set[str]:
    """The values of the flags, variables and headers whose names say that they are credentials."""
    credentials = set()
    for _, value in flag_secrets(strings(launch.get("args")), names_a_credential):
        credentials.add(value)
    for key in ("env", "headers"):
        for name, value in as_object(launch.get(key)).items():
            if names_a_credential(name):
                credentials.add(str(value))
    return credentials


def _without_credentials(value: Any, named: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without_credentials(item, named) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_credentials(item, named) for item in value]
    text = str(value)
    if text in named:
        return ""
    for credential in list(credentials_in(text)):
        text = text.replace(credential, "")
    return text
