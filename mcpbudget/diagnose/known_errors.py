"""The errors that `explain` knows: the API's, and those that Gemini CLI prints itself."""

import re
from dataclasses import dataclass

from mcpbudget.gemini.catalog import API_LIMIT

_ISSUE = "https://github.com/google-gemini/gemini-cli/issues/"
_CLIENT = "Gemini CLI, tools/mcp-client.js"
_EXCLUDE = "Add the tool to its server's excludeTools, and tell the server's author."
_FIND_AND_EXCLUDE = f"{_EXCLUDE} If no tool is named here, `mcpbudget bisect` finds it."
_PROBE = "Run `mcpbudget check --probe`"
_TERMINAL_CODE = r"(?:\x1b|\^\[|\\++(?:u001[bB]|x1[bB]|033|e))\[[0-9;?]*[A-Za-z]"
_ESCAPED_CHARACTER = r"\\u([0-9a-fA-F]{4})"
_ESCAPE = r"\\++[nrt]?"
# Spaces, the frames and scroll bars of a terminal, and the marks of a quotation or a table.
_GAP = r"[\s\u2500-\u259f|>]+"
# What a server answered. It may speak of a 404 or a 429 too, but then not of the model's.
_SERVERS_WORDS = (
    r"(?i)(?:server'[^']{1,100}':|toolsfrom[^:]{1,100}:|reportedtoolerror)"
    r"(?:(?!APIError|GeminiAPI|Attempt\d+failed).){0,400}"
)


@dataclass(frozen=True, kw_only=True)
class KnownError:
    id: str
    # Regular expressions. Each space stands for any gap or none, and case is ignored.
    signs: tuple[str, ...]
    cause: str
    remedy: str
    source: str
    reproduced: bool = False  # seen from the real Gemini CLI, in the project's recordings
    risks: tuple[str, ...] = ()  # how the schema risks that lead to it begin
    vague: bool = False  # shown only when no other error is recognised
    is_about_access: bool = False  # to the model; a server's own error can have the same words


KNOWN_ERRORS = (
    KnownError(
        id="too-many-tools",
        signs=(r"at most \d+ function declarations",),
        cause=f"The request has more tools than the API takes, which is {API_LIMIT} by the latest "
        "reports. Built-in tools count too.",
        remedy="Draft a smaller set with `mcpbudget suggest daily --used --write`, and switch to "
        "it with `mcpbudget use daily`.",
        source=f"{_ISSUE}25440",
    ),
    KnownError(
        id="unresolved-reference",
        signs=("reference to undefined schema",),
        cause="The schema of a tool has a $ref that the API cannot resolve.",
        remedy=_FIND_AND_EXCLUDE,
        source=f"{_ISSUE}13326",
        risks=("a $ref",),
    ),
    KnownError(
        id="schema-too-deep",
        signs=("exceeds the maximum allowed nesting depth", "maximum schema depth exceeded"),
        cause="The schema of a tool is nested too deeply, or refers to itself.",
        remedy=_FIND_AND_EXCLUDE,
        source=f"{_ISSUE}5923",
        risks=("nesting", "cyclic"),
    ),
    KnownError(
        id="undeclared-property",
        signs=("are not defined in the schema properties",),
        cause="The schema of a tool requires a property that it does not declare.",
        remedy=_FIND_AND_EXCLUDE,
        source=f"{_ISSUE}1458",
        risks=("required",),
    ),
    KnownError(
        id="invalid-tool-name",
        signs=("invalid function name",),
        cause="The API does not accept the name of a tool. Current releases of Gemini CLI rewrite "
        "such names, so this error usually comes from an older one.",
        remedy="Update Gemini CLI, or add the tool to its server's excludeTools.",
        source=f"{_ISSUE}9535",
    ),
    KnownError(
        id="rejected-declaration",
        signs=(r"function_?declarations\[\d+\]", "functionDeclaration `parameters"),
        cause="The API rejects something in the declaration of a tool.",
        remedy=_FIND_AND_EXCLUDE,
        source=f"{_ISSUE}3401",
        vague=True,
    ),
    KnownError(
        id="not-found",
        signs=(
            "requested entity was not found",
            "ModelNotFoundError",
            "is not found for API version",
            r"(code|status)\W{0,4}404(?!\d)",
        ),
        cause="This 404 is not about tools. Usually the model's name is wrong, or your account "
        "has no access to that model.",
        remedy="Choose another model with /model, and check --model, GEMINI_MODEL and model.name.",
        source=f"{_ISSUE}7507",
        is_about_access=True,
    ),
    KnownError(
        id="rate-limited",
        signs=(
            "RESOURCE_EXHAUSTED",
            "resource (has been )?exhausted",
            "no capacity available for model",
            "(exhausted|exceeded) your (daily |current )?(quota|capacity)",
            "429 too many requests",
            r"(code|status)\W{0,4}429(?!\d)",
        ),
        cause="This 429 is not about any one tool. Your quota is used up, or the model has no "
        "capacity at the moment.",
        remedy="Wait, or choose another model with /model. Fewer tools help only with a quota "
        "on tokens.",
        source=f"{_ISSUE}14889",
        is_about_access=True,
    ),
    KnownError(
        id="bad-api-key",
        signs=("API key not (valid|found)", "API_KEY_INVALID"),
        cause="This 400 is not about tools. The API does not accept your key.",
        remedy="Check GEMINI_API_KEY in your shell and in .env files, or log in again with /auth.",
        source=f"{_ISSUE}4690",
        is_about_access=True,
    ),
    KnownError(
        id="settings-syntax",
        signs=(r"please fix the configuration file\(s\)", r"settings\.json: (un)?expected"),
        cause="Gemini CLI cannot parse a settings file, so it does not start.",
        remedy="Run `mcpbudget check`, which shows the line and the mistake.",
        source="Gemini CLI, config/settings.ts",
        reproduced=True,
    ),
    KnownError(
        id="settings-value",
        signs=("invalid configuration in",),
        cause="A setting has a wrong type or an unknown key. Gemini CLI starts anyway, but the "
        "setting may not do what you meant.",
        remedy="Correct the setting that the error names. `mcpbudget check` shows what loads now.",
        source="Gemini CLI, config/settings-validation.ts",
        reproduced=True,
    ),
    KnownError(
        id="untrusted-folder",
        signs=("not running in a trusted directory",),
        cause="A headless run does not start in a folder that you have not trusted.",
        remedy="Start `gemini` here once and trust the folder. With --skip-trust it starts, but "
        "ignores the project's settings.",
        source="Gemini CLI, utils/userStartupWarnings.ts",
        reproduced=True,
    ),
    KnownError(
        id="no-login",
        signs=("please set an auth method",),
        cause="Gemini CLI has no login and no API key. This is not about tools.",
        remedy="Start `gemini` in a terminal and log in, or set GEMINI_API_KEY.",
        source="Gemini CLI, validateNonInterActiveAuth.ts",
        reproduced=True,
    ),
    KnownError(
        id="command-not-found",
        signs=("spawn .{1,300}? ENOENT",),
        cause="A program could not be started, because it is not on the PATH or its working "
        "folder does not exist.",
        remedy="Install the server's program, or correct `command` and `cwd` in its entry.",
        source=_CLIENT,
        reproduced=True,
    ),
    KnownError(
        id="connection-closed",
        signs=("-32000: connection closed",),
        cause="The server stopped before it answered.",
        remedy=f"{_PROBE}, which shows the server's last error output.",
        source=_CLIENT,
        reproduced=True,
    ),
    KnownError(
        id="server-timeout",
        signs=("-32001: request timed out",),
        cause="The server did not answer within its `timeout`.",
        remedy="Raise or remove `timeout` in the server's entry. It is in milliseconds.",
        source=_CLIENT,
        reproduced=True,
    ),
    KnownError(
        id="server-unreachable",
        signs=(
            "for (MCP )?server '[^']{1,100}': [^']{0,25}?fetch failed",
            "tools from [^:]{1,100}: fetch failed",
        ),
        cause="Gemini CLI could not connect to the server's URL.",
        remedy=f"{_PROBE}, which tells a wrong address from a proxy or a certificate.",
        source=_CLIENT,
        reproduced=True,
    ),
    KnownError(
        id="server-login",
        signs=("MCP server '[^']{1,100}' (requires authentication|rejected stored OAuth)",),
        cause="The server wants a login, or no longer accepts the stored one.",
        remedy="Run `/mcp auth SERVER` in Gemini CLI, or correct the token in `headers`.",
        source=_CLIENT,
    ),
    KnownError(
        id="malformed-tool-list",
        signs=("error discovering tools from [^:]{1,100}:(?!fetch failed|MCP error -3200[01])",),
        cause="Gemini CLI could not read the server's list of tools. One malformed tool is "
        "enough to lose them all.",
        remedy=f"{_PROBE} to see what is wrong, and update the server or tell its author.",
        source=_CLIENT,
        reproduced=True,
    ),
    KnownError(
        id="empty-server",
        signs=("no prompts(, tools, or resources| or tools) found on the server",),
        cause="The server connected, but it offers nothing, or its filters leave nothing.",
        remedy="Run `mcpbudget tools --probe`, which says why each tool is not sent.",
        source=_CLIENT,
        reproduced=True,
    ),
    KnownError(
        id="server-failed",
        signs=("MCP issues detected", "error during discovery for"),
        cause="Gemini CLI had trouble with a server. The cause is unknown.",
        remedy=f"{_PROBE}, which names the server and the cause.",
        source="Gemini CLI, tools/mcp-client-manager.js",
        reproduced=True,
        vague=True,
    ),
)


def _squeezed(text: str) -> str:
    """The text without escapes, frames and spaces, since a line may be broken inside a word."""
    text = re.sub(_TERMINAL_CODE, "", text)
    text = re.sub(_ESCAPED_CHARACTER, lambda match: chr(int(match[1], 16)), text)
    text = re.sub(_GAP, "", text)
    return re.sub(_ESCAPE, "", text)


def errors_in(text: str) -> list[KnownError]:
    """The known errors in the text. A vague one counts only if there is no other."""
    paste = _squeezed(text)
    without_servers_words = re.sub(_SERVERS_WORDS, "", paste)
    found = [
        error
        for error in KNOWN_ERRORS
        if _shows(without_servers_words if error.is_about_access else paste, error)
    ]
    specific = [error for error in found if not error.vague]
    return specific or found


def _shows(paste: str, error: KnownError) -> bool:
    return any(re.search(sign.replace(" ", ""), paste, re.IGNORECASE) for sign in error.signs)


def indexes_in(text: str) -> list[int]:
    """The positions of the declarations that the API complains about, counted from 0."""
    numbers = re.findall(r"(?i)function_?declarations\[([0-9]{1,6})\]", _squeezed(text))
    return sorted({int(number) for number in numbers})


def names_server(text: str, server: str) -> bool:
    """Whether one of Gemini CLI's connection errors in the text is about this server."""
    paste = _squeezed(text)
    name = _squeezed(server)
    return f"server'{name}'" in paste or f"toolsfrom{name}:" in paste
