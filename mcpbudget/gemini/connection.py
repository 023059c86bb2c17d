"""How Gemini CLI reaches a server: the transport, and the environment that it passes on."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mcpbudget.core.values import as_object
from mcpbudget.gemini.javascript import to_string
from mcpbudget.gemini.releases import has
from mcpbudget.gemini.settings import Settings
from mcpbudget.gemini.variables import variable_in

CLIENT_NAME = "gemini-cli-mcp-client"

_ALWAYS_INHERITED = """
    PATH SYSTEMROOT COMSPEC PATHEXT WINDIR TEMP TMP USERPROFILE SYSTEMDRIVE HOME LANG SHELL TMPDIR
    USER LOGNAME TERM COLORTERM ADDITIONAL_CONTEXT AVAILABLE_LABELS BRANCH_NAME DESCRIPTION
    EVENT_NAME GITHUB_ENV IS_PULL_REQUEST ISSUES_TO_TRIAGE ISSUE_BODY ISSUE_NUMBER ISSUE_TITLE
    PULL_REQUEST_NUMBER REPOSITORY TITLE TRIGGERING_ACTOR
""".split()
_NEVER_INHERITED = """
    CLIENT_ID DB_URI CONNECTION_STRING AWS_DEFAULT_REGION AZURE_CLIENT_ID AZURE_TENANT_ID
    SLACK_WEBHOOK_URL TWILIO_ACCOUNT_SID DATABASE_URL GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_ACCOUNT
    FIREBASE_PROJECT_ID
""".split()
# An entry's `env` may not set these, since they load code into the server.
NOT_SETTABLE = """
    NODE_OPTIONS NODE_CLI_FLAGS _FORCE_NODE_OPTIONS NODE_PATH ELECTRON_RUN_AS_NODE PYTHONPATH
    PYTHONSTARTUP RUBYOPT RUBYLIB PERL5OPT PERL5LIB PERL5DB LD_PRELOAD LD_AUDIT LD_DEBUG LD_PROFILE
    LD_LIBRARY_PATH DYLD_INSERT_LIBRARIES DYLD_FORCE_FLAT_NAMESPACE DYLD_LIBRARY_PATH
    DYLD_FRAMEWORK_PATH DYLD_FALLBACK_LIBRARY_PATH DYLD_FALLBACK_FRAMEWORK_PATH BASH_ENV ENV
    JAVA_TOOL_OPTIONS _JAVA_OPTIONS CLASSPATH DOTNET_STARTUP_HOOKS CORECLR_PROFILER_PATH
    CORECLR_ENABLE_PROFILING
""".split()
_SECRET_NAME = "TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT"
_SECRET_VALUE = (
    r"(?i)-----BEGIN (?:(?:RSA|OPENSSH|EC|PGP) PRIVATE KEY|CERTIFICATE)-----"
    r"|(?:https?|ftp|smtp)://[^:\s]{1,1024}:[^@\s]{1,1024}@"
    r"|(?:gh[pousr]|github_pat)_\w{36}|AIzaSy[\w-]{33}|AKIA[A-Z0-9]{16}"
    r"|eyJ[\w-]*\.[\w-]*\.|[sr]k_(?:live|test)_[0-9a-z]{24}|xox[abpr]-[a-z0-9-]"
)
_REFERENCE = r"(?<!\\)\$(?:\{(?P<braced>[^{}]+)\}|(?P<bare>[A-Za-z_][A-Za-z0-9_]*))"
# Variables that refer to each other can make the text grow without end.
_MOST_STEPS = 1000
_LONGEST = 1_000_000


class Connection(NamedTuple):
    """The command that starts a local server, or the URL of a remote one."""

    transport: Literal["stdio", "http", "sse", "http-or-sse"]
    command: str = ""
    args: tuple[str, ...] = ()
    cwd: str = ""
    env: Mapping[str, Any] = {}
    url: str = ""
    headers: Mapping[str, Any] = {}


def connection_of(config: Mapping[str, Any], folder: Path) -> Connection | None:
    """The connection that a server's entry describes, or None if it has no URL and no command."""
    headers = as_object(config.get("headers"))
    if config.get("httpUrl"):
        return Connection(transport="http", url=to_string(config["httpUrl"]), headers=headers)
    if config.get("url"):
        url = to_string(config["url"])
        if config.get("type") in ("http", "sse"):
            return Connection(transport=config["type"], url=url, headers=headers)
        return Connection(transport="http-or-sse", url=url, headers=headers)
    if not config.get("command"):
        return None
    args = config.get("args")
    if not isinstance(args, list | str):  # A string gives one argument for each character.
        args = []
    cwd = to_string(config.get("cwd") or ".")
    return Connection(
        transport="stdio",
        command=to_string(config["command"]),
        args=tuple(to_string(arg) for arg in args),
        cwd=os.path.normpath(folder / cwd),
        env=as_object(config.get("env")),
    )


def inherited_environment(env: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """The environment without the variables that look secret."""
    allowed = _redaction_list(settings, "allowed")
    blocked = _redaction_list(settings, "blocked")
    on_github = bool(env.get("GITHUB_SHA")) or env.get("SURFACE") == "Github"

    def is_inherited(name: str, value: str) -> bool:
        if name.startswith("GEMINI_CLI_"):
            return True
        if re.search(_SECRET_VALUE, value):
            return False
        if name.startswith("GIT_CONFIG_") or name in allowed:
            return True
        if name in blocked or name in _NEVER_INHERITED:
            return False
        if name in _ALWAYS_INHERITED:
            return True
        return not on_github and not re.search(_SECRET_NAME, name)

    return {name: value for name, value in env.items() if is_inherited(name.upper(), value)}


def _redaction_list(settings: Settings, key: str) -> set[str]:
    names = settings.items("security", "environmentVariableRedaction", key)
    return {name.upper() for name in names}


def settable(variables: Mapping[str, Any], release: str | None) -> dict[str, Any]:
    """Those of the variables that an entry or an extension may set for a server."""
    dropped = NOT_SETTABLE if has(release, "dropped env") else []
    return {name: value for name, value in variables.items() if name.upper() not in dropped}


def passed_values(values: Mapping[str, Any], inherited: Mapping[str, str]) -> dict[str, str]:
    """An entry's `env` or `headers` as the server receives them, expanded a second time."""
    return {name: expand_again(to_string(value), inherited) for name, value in values.items()}


def expand_again(text: str, env: Mapping[str, str]) -> str:
    if sys.platform == "win32":
        text = re.sub(r"%(\w+)%", lambda match: variable_in(env, match[1]) or "", text)
    earlier_texts = set()
    for _ in range(_MOST_STEPS):
        reference = re.search(_REFERENCE, text)
        if reference is None:
            break
        earlier_texts.add(text)
        value = _value_of(reference["braced"] or reference["bare"], env, earlier_texts)
        if len(text) * (1 + value.count("$`") + value.count("$'")) > _LONGEST:
            break
        text = _replace_first(text, reference[0], value)
    return text.replace("\\$", "$")


def _value_of(expression: str, env: Mapping[str, str], earlier_texts: set[str]) -> str:
    name = expression
    operator = alternative = ""
    found = re.search(":?[-+]", expression)
    if found:
        name, operator, alternative = expression.partition(found[0])
    value = variable_in(env, name)
    if operator.endswith("+"):
        return alternative if value else ""
    if not value or value in earlier_texts:
        return alternative
    return value


def _replace_first(text: str, old: str, new: str) -> str:
    """As JavaScript replaces text: `$$`, and three other pairs, have a meaning in `new`."""
    before, _, after = text.partition(old)
    meanings = {"$$": "$", "$&": old, "$`": before, "$'": after}
    return before + re.sub(r"\$[$&`']", lambda pair: meanings[pair[0]], new) + after
