"""How Gemini CLI reaches a server: the transport, and the environment that it passes on."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from mcpbudget.core.values import as_object
from mcpbudget.gemini.javascript import to_string
from mcpbudget.gemini.layers import Settings
from mcpbudget.gemini.variables import expand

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


@dataclass(frozen=True)
class Connection:
    transport: Literal["stdio", "http", "sse", "http-or-sse"]
    command: str = ""
    args: tuple[str, ...] = ()
    cwd: str = ""
    env: dict[str, Any] = field(default_factory=dict)
    url: str = ""
    headers: dict[str, Any] = field(default_factory=dict)


def connection_of(config: Mapping[str, Any], folder: Path) -> Connection | None:
    """None for an entry that starts nothing."""
    headers = as_object(config.get("headers"))
    if url := config.get("httpUrl"):
        return Connection("http", url=to_string(url), headers=headers)
    if url := config.get("url"):
        kind = config.get("type")
        transport = kind if kind in ("http", "sse") else "http-or-sse"
        return Connection(transport, url=to_string(url), headers=headers)  # type: ignore[arg-type]
    if not config.get("command"):
        return None
    args = config.get("args")
    return Connection(
        "stdio",
        to_string(config["command"]),
        tuple(map(to_string, args)) if isinstance(args, list | str) else (),
        os.path.normpath(folder / to_string(config.get("cwd") or ".")),
        as_object(config.get("env")),
    )


def inherited_environment(env: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """The environment without the variables that look secret."""
    lists = ("security", "environmentVariableRedaction")
    allowed = {name.upper() for name in settings.items(*lists, "allowed")}
    blocked = {name.upper() for name in settings.items(*lists, "blocked")}
    strict = bool(env.get("GITHUB_SHA")) or env.get("SURFACE") == "Github"

    def is_kept(name: str, value: str) -> bool:
        if name.startswith("GEMINI_CLI_"):
            return True
        if re.search(_SECRET_VALUE, value):
            return False
        if name.startswith("GIT_CONFIG_") or name in allowed:
            return True
        if name in blocked or name in _NEVER_INHERITED:
            return False
        return name in _ALWAYS_INHERITED or not (strict or re.search(_SECRET_NAME, name))

    return {name: value for name, value in env.items() if is_kept(name.upper(), value)}


def passed_values(values: Mapping[str, Any], inherited: Mapping[str, str]) -> dict[str, str]:
    """An entry's `env` or `headers`. They are expanded once more, and now unset means empty."""
    passed = {}
    for name, value in values.items():
        text = to_string(value)
        if sys.platform == "win32":
            text = re.sub(r"%(\w+)%", r"${\1}", text)
        if name.upper() not in NOT_SETTABLE:
            passed[name] = expand(text, inherited, blank_unset=True)
    return passed
