"""Variables that keep a server from loading, or from getting what it needs."""

import re
from collections.abc import Iterator

from mcpbudget.core.files import same_file
from mcpbudget.core.secrets import is_secret_name
from mcpbudget.core.source import display_path
from mcpbudget.core.storage import home_folder
from mcpbudget.core.values import as_object
from mcpbudget.core.words import listing
from mcpbudget.gemini import keys
from mcpbudget.gemini.connection import inherited_environment, settable
from mcpbudget.gemini.outcome import ServerOutcome
from mcpbudget.gemini.settings import read_if_valid
from mcpbudget.rules.finding import Context, Finding, Rule


def _environment(context: Context) -> Iterator[Finding]:
    setup = context.setup
    yield from _hidden_home(context)
    shell = {} if setup.places.isolated else setup.env
    held = sorted(name for name, value in shell.items() if value and is_secret_name(name))
    for server in context.active:
        connection = server.configured.connection
        if not connection or connection.transport != "stdio":
            continue
        passed = settable(connection.env, setup.launch.release)
        if dropped := [name for name in connection.env if name not in passed]:
            yield Finding(
                f"Gemini CLI drops {listing(dropped)} from the env of {server.name}",
                "move it to the shell that starts Gemini CLI, or to a script for the server",
                server=server.name,
                stops_server="maybe",
            )
        wanted = {name: shell[name] for name in _wanted(server, held)}
        for name in sorted(wanted.keys() - inherited_environment(wanted, setup.settings).keys())[
            :1
        ]:
            yield Finding(
                f"{name} looks secret, so Gemini CLI withholds it from {server.name}",
                f'if the server needs it, add "{name}": "${name}" to its env',
                server=server.name,
                severity="note",
            )


def _wanted(server: ServerOutcome, held: list[str]) -> list[str]:
    """The variables that the server complained of, or else that are named after it."""
    configured = server.configured
    own = {*as_object(configured.config.get("env"))}
    if configured.extension:
        own.update(configured.extension.server_env)
    failure = server.knowledge.failure
    said = " ".join(failure.stderr) if failure else ""
    missed = [name for name in held if name in said and name not in own]
    if missed or not held or any(map(is_secret_name, own)):
        return missed
    words = set(re.findall("[A-Z0-9]{3,}", server.name.upper())) - {"MCP", "SERVER", "API"}
    written = str([entry.written for entry in configured.entries])
    return [name for name in held if name.split("_")[0] in words and name not in written]


def _hidden_home(context: Context) -> Iterator[Finding]:
    setup = context.setup
    if setup.places.isolated or not setup.env.get("GEMINI_CLI_HOME"):
        return
    usual = home_folder(setup.env) / keys.PROJECT_SETTINGS
    own = setup.places.user_settings
    if same_file(usual, own) or same_file(usual, setup.places.project_settings):
        return
    document = read_if_valid(context.files, usual)
    names = as_object(document and document.value((keys.SERVERS,)))
    hidden = [name for name in names if name not in context.prediction.by_name]
    if hidden:
        message = f"GEMINI_CLI_HOME hides {listing(hidden)}, in {display_path(usual)}"
        fix = f"unset it, or add the servers to {display_path(own)}"
        yield Finding(message, fix, severity="note")


ENVIRONMENT = Rule(
    id="environment",
    severity="warning",
    check=_environment,
    summary="A variable does not reach its server, or hides the user's servers",
    explanation=(
        "Gemini CLI drops variables that load code, such as PYTHONPATH, from a server's env. It "
        "withholds the shell's variables that look secret, unless env names them. With "
        "GEMINI_CLI_HOME, it does not read ~/.gemini. The last two are notes."
    ),
    before='"env": {}',
    after='"env": {"DOCS_API_KEY": "$DOCS_API_KEY"}',
)
