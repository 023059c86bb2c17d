"""The errors that `explain` knows: the API's, and those that Gemini CLI prints itself."""

import re
from dataclasses import dataclass

from mcpbudget.gemini.catalog import API_LIMIT

_ISSUE = "https://github.com/google-gemini/gemini-cli/issues/"
_CLIENT = "Gemini CLI, tools/mcp-client.js"
_LOGIN = "Gemini CLI, mcp/oauth-provider.js"
_SDK = "The MCP SDK in Gemini CLI"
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
        vague=True,
        cause="The server wants a login, or no longer accepts the stored one.",
        remedy=f"{_PROBE}, which says whether `/mcp auth SERVER` will work, or a key is refused.",
        source=_CLIENT,
        reproduced=True,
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
        id="invalid-argument",
        signs=("request contains an invalid argument",),
        cause="The API refused the request without saying why. With MCP servers, the usual "
        "causes are too many tools, or one tool's schema.",
        remedy=f"{_PROBE}, which looks for both. If it finds nothing, `mcpbudget bisect` tells "
        "whether a tool is the cause.",
        source="Public reports of HTTP 400",
        vague=True,
        is_about_access=True,
        risks=("",),
    ),
    KnownError(
        id="servers-starting",
        signs=(
            "waiting for MCP servers to init",
            "MCP servers are starting up",
        ),
        cause="A server has not answered yet. Gemini CLI holds every prompt until it does, "
        "for up to ten minutes.",
        remedy=f"{_PROBE} to find it. Give it a `timeout` in milliseconds, which ends the wait,"
        " or switch it off with /mcp disable.",
        source=_CLIENT,
    ),
    KnownError(
        id="no-servers",
        signs=("no MCP servers configured",),
        cause="Gemini CLI found no server. The file may be in the wrong place, the folder may"
        " not be trusted, or GEMINI_CLI_HOME may point elsewhere.",
        remedy="Run `mcpbudget check` in the same folder and shell.",
        source="Gemini CLI, commands/mcp",
    ),
    KnownError(
        id="server-not-found",
        signs=(
            "server '[^']{1,100}' not found",
            "no MCP server registered with the name",
        ),
        cause="The command does not know a server of that name. `gemini mcp enable` can fail "
        "to find one that is configured.",
        remedy="Type `/mcp enable SERVER` in a chat, or take the server out of "
        "~/.gemini/mcp-server-enablement.json.",
        source="Gemini CLI, commands/mcp",
    ),
    KnownError(
        id="server-untrusted",
        signs=("current folder is not trusted",),
        cause="Gemini CLI starts no local server in a folder that you have not trusted.",
        remedy="Trust the folder with /permissions, if you trust what is in it.",
        source=_CLIENT,
    ),
    KnownError(
        id="no-transport",
        signs=(
            "invalid configuration: missing httpUrl",
            "no URL configured for",
            "failed to parse mcpServerCommand",
        ),
        cause="The server's entry has neither a command nor a URL that Gemini CLI reads.",
        remedy="Run `mcpbudget check`, which shows the key that was meant.",
        source=_CLIENT,
    ),
    KnownError(
        id="invalid-url",
        signs=("(server '[^']{1,100}': |TypeError: )invalid URL",),
        cause="The server's URL is not one. A variable in it may be unset.",
        remedy="Run `mcpbudget check`, and write the URL as https://host/path.",
        source=_CLIENT,
        reproduced=True,
    ),
    KnownError(
        id="command-not-executable",
        signs=("spawn .{0,300}? (EACCES|EINVAL|ENOEXEC|EPERM)",),
        cause="The server's command exists, but cannot be run as a program.",
        remedy="Make it executable, or write its interpreter as `command` and the file in `args`.",
        source=_CLIENT,
        reproduced=True,
    ),
    KnownError(
        id="variable-dropped",
        signs=("blocked (dangerous|restricted) environment variable",),
        cause="Gemini CLI drops variables that load code, such as PYTHONPATH, from a server's env.",
        remedy="Set it in the shell that starts Gemini CLI, or in a script that starts the server.",
        source=_CLIENT,
        reproduced=True,
    ),
    KnownError(
        id="key-withheld",
        signs=(
            "(please set|missing|required) .{0,40}?(_KEY|_TOKEN|_SECRET)",
            "_(KEY|TOKEN|SECRET) (environment variable )?(is )?(required|not set|missing)",
            "no valid API key found",
        ),
        cause="A server lacks its key. Gemini CLI withholds the shell's variables that look "
        "secret.",
        remedy='Name it in the server\'s env, as in "NAME": "$NAME". For an extension, run '
        "`gemini extensions config`.",
        source="Gemini CLI, services/environmentSanitization.js",
        vague=True,
    ),
    KnownError(
        id="unsupported-protocol",
        signs=(
            "protocol version is not supported",
            "unsupported (MCP )?protocol version",
        ),
        cause="The server speaks only a revision of MCP that Gemini CLI does not.",
        remedy=f"{_PROBE}, which quotes its versions. Use an older release of the server, or "
        "update Gemini CLI.",
        source=_SDK,
        reproduced=True,
    ),
    KnownError(
        id="invalid-reply",
        signs=(
            "invalid initialize result",
            '"code": "invalid_(type|value|union)"',
            "is not valid JSON",
            "ReadBuffer exceeded",
            "unknown message (type|ID)",
        ),
        cause="The server sent something that is not valid MCP, such as a log line on stdout "
        "or a null.",
        remedy=f"{_PROBE}, which names the line or the field, and tell the server's author.",
        source=_SDK,
        vague=True,
        reproduced=True,
    ),
    KnownError(
        id="wrong-endpoint",
        signs=(
            "error POSTing to endpoint",
            "unexpected content type",
            "SSE error: (non-200|invalid content type)",
            "endpoint origin does not match",
        ),
        cause="The URL does not answer as that transport needs. The path or `type` may be "
        "wrong, or the server refused the request.",
        remedy=f"{_PROBE}, which shows the status and the server's reply.",
        source=_SDK,
        vague=True,
        reproduced=True,
    ),
    KnownError(
        id="no-event-stream",
        signs=("failed to open SSE stream",),
        cause="The server refused the GET for its event stream. Earlier releases dropped it "
        "even for a 404, which 0.72.0 accepts.",
        remedy="Update Gemini CLI. For another status, the server's author should answer with "
        "HTTP 405.",
        source=_SDK,
        reproduced=True,
    ),
    KnownError(
        id="stream-lost",
        signs=(
            "SSE stream disconnected",
            "maximum reconnection attempts",
            "failed to reconnect",
        ),
        cause="The connection to a server broke. A proxy may close a stream that is idle.",
        remedy="Type /mcp reload. If it keeps happening, see the server's logs.",
        source=_SDK,
    ),
    KnownError(
        id="untrusted-certificate",
        signs=(
            "self.signed certificate",
            "unable to (verify the first|get local issuer) certificate",
            "certificate has expired",
        ),
        cause="Node.js does not trust a certificate on the way.",
        remedy="Set NODE_EXTRA_CA_CERTS in your shell to the issuer's PEM file, if you trust it.",
        source="Node.js",
    ),
    KnownError(
        id="login-not-offered",
        signs=(
            "failed to discover OAuth configuration",
            "could not configure OAuth for",
            "OAuth configuration failed for",
            "does not implement OAuth 2",
            "failed to fetch authorization server metadata",
        ),
        cause="Gemini CLI found no OAuth login at the server. It may need none, want an API "
        "key, or be behind a VPN or a firewall.",
        remedy=f"{_PROBE}, which tells these apart. Trying the login again will not help.",
        source=_LOGIN,
    ),
    KnownError(
        id="login-needs-client",
        signs=(
            "dynamic (client )?registration not supported",
            "not support dynamic client registration",
            "client registration failed",
            "missing required clientId",
            "missing required OAuth configuration",
        ),
        cause="The server does not let Gemini CLI register itself.",
        remedy="Create an OAuth app with the provider, and set oauth.clientId in the server's "
        "entry, with oauth.clientSecret if it has one.",
        source=_LOGIN,
    ),
    KnownError(
        id="login-without-url",
        signs=("cannot perform dynamic registration without",),
        cause="The login has no address to start from. Usually the server is local, and only "
        "a remote one has a login.",
        remedy="Give a remote server its `url` in place of `command`. A local one takes its "
        "key from `env`.",
        source=_LOGIN,
    ),
    KnownError(
        id="login-metadata",
        signs=(
            "protected resource .{1,300}? does not match",
            'origin "[^"]*" does not match',
            'issuer "[^"]*" does not match',
            "issuer mismatch",
            "metadata is missing required",
            "(invalid|insecure HTTP|loopback) OAuth",
            "OAuth endpoint .{1,300}? (is blocked|not allowed)",
            "incompatible auth server: does not support (response|code)",
        ),
        cause="Gemini CLI rejects the server's login metadata, or an oauth setting that "
        "disagrees with it.",
        remedy=f"{_PROBE}, which names the field. Setting oauth.authorizationUrl and "
        "oauth.tokenUrl skips the metadata.",
        source=_LOGIN,
    ),
    KnownError(
        id="login-unfinished",
        signs=(
            "OAuth callback (timeout|cancelled|rejected|received error)",
            "state mismatch",
            "failed to open browser",
            "OAUTH_CALLBACK_PORT",
            "authentication cancelled by user",
        ),
        cause="The browser did not bring the login back to Gemini CLI.",
        remedy="Log in with a browser on the same machine. Over SSH, set OAUTH_CALLBACK_PORT "
        "and forward that port.",
        source=_LOGIN,
    ),
    KnownError(
        id="login-token",
        signs=(
            "token (exchange|refresh) failed",
            "no access token received",
            "failed to refresh auth token",
            "returned 40[13] after",
        ),
        cause="The provider refused to give or renew a token, or the server refused that token.",
        remedy="Check oauth.clientId, oauth.clientSecret and oauth.scopes, and then log in afresh.",
        source=_LOGIN,
    ),
    KnownError(
        id="login-not-stored",
        signs=(
            "failed to (save|load) (MCP OAuth|auth) token",
            "token verification failed",
            "failed to parse (stored )?credentials",
        ),
        cause="Gemini CLI cannot keep the login in the keychain or in its file.",
        remedy="Unlock the keychain, and check that you own the files in ~/.gemini.",
        source=_LOGIN,
    ),
    KnownError(
        id="google-credentials",
        signs=(
            "google credentials? provider",
            "service account impersonation",
            "from Google ADC",
        ),
        cause="The server's authProviderType lacks a setting, a login, or a host that it allows.",
        remedy="Add the setting that the error names, or run `gcloud auth application-default "
        "login`.",
        source=_LOGIN,
    ),
    KnownError(
        id="tool-not-found",
        signs=('tool "[^"]{1,100}" not found',),
        cause="The model called a tool that is not loaded under that name.",
        remedy="`mcpbudget tools NAME` says why. In a chat, `!mcpbudget use --with NAME` adds it.",
        source="Gemini CLI, scheduler",
        reproduced=True,
    ),
    KnownError(
        id="call-not-allowed",
        signs=(
            "requires user confirmation, which is not supported",
            "denied by policy",
        ),
        cause="A policy denies the call, or it needs a confirmation that a headless run "
        "cannot give.",
        remedy="`mcpbudget check --headless` shows what such a run gets. Approve a tool with "
        "--allowed-tools.",
        source="Gemini CLI, scheduler",
    ),
    KnownError(
        id="bad-arguments",
        signs=(
            r"params(/\S{0,100}?)? must (be|have|match|not)",
            "-32602",
        ),
        cause="The arguments of a call did not fit the tool's schema.",
        remedy="`mcpbudget lint` shows what the tool's description leaves out.",
        source="Gemini CLI, scheduler",
        vague=True,
        reproduced=True,
    ),
    KnownError(
        id="bad-tool-result",
        signs=(
            "did not return structured content",
            "structured content does not match",
            "failed to validate structured content",
            "could not parse tool response",
            "requires task-based execution",
        ),
        cause="The tool's result is not what its definition promises, or needs a part of MCP "
        "that Gemini CLI lacks.",
        remedy="Update the server, or tell its author.",
        source=_SDK,
    ),
    KnownError(
        id="name-taken",
        signs=(
            'tool with name "[^"]*" is already registered',
            "skipping MCP config for server with name",
            "truncating MCP tool name",
        ),
        cause="A name is used twice, or is cut to fit, so one tool or server can replace another.",
        remedy="Run `mcpbudget check`, which names them and proposes a shorter or a different "
        "name.",
        source=_CLIENT,
        reproduced=True,
    ),
    KnownError(
        id="server-failed",
        signs=(
            "MCP issues detected",
            "error during discovery for",
            r"MCP ERROR(?!-?\d)",
            "failed to authenticate with MCP",
        ),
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
    """The known errors in the text. The first vague one counts only if there is no other."""
    paste = _squeezed(text)
    without_servers_words = re.sub(_SERVERS_WORDS, "", paste)
    found = [
        error
        for error in KNOWN_ERRORS
        if _shows(without_servers_words if error.is_about_access else paste, error)
    ]
    return [error for error in found if not error.vague] or found[:1]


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
    forms = (f"erver'{name}'", f"for'{name}'", f"toolsfrom{name}:", f"ERROR({name})")
    return any(form in paste for form in forms)


def is_failed_request(text: str) -> bool:
    """Whether the text is about a request to the model."""
    return bool(re.search("APIError|GeminiAPI|INVALID_ARGUMENT|generateContent", _squeezed(text)))
