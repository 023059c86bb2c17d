"""Rules for mistakes that few setups have. Each imports its code only after a cheap test."""

from collections.abc import Iterator

from mcpbudget.gemini.builtins import CLASS_NAMES
from mcpbudget.rules.finding import Context, Finding, Rule

# Every placeholder that `placeholders` knows has one of these in it.
_SIGNS_OF_A_PLACEHOLDER = (
    *("your", "here", "path/to", "path\\", "replace", "fill", "placeholder"),
    *("xxx", "...", "<"),
)


def _broken_command(context: Context) -> Iterator[Finding]:
    if context.setup.command_faults:
        from mcpbudget.rules.command_findings import command_findings

        yield from command_findings(context)


def _placeholder_value(context: Context) -> Iterator[Finding]:
    for server in context.active:
        for entry in server.configured.entries:
            text = str(entry.written).lower()
            if any(sign in text for sign in _SIGNS_OF_A_PLACEHOLDER):
                from mcpbudget.rules.placeholders import placeholder_findings

                yield from placeholder_findings(server.name, entry)


def _unmatched_policy_rule(context: Context) -> Iterator[Finding]:
    rules = []
    for rule in context.setup.policy_rules:
        if rule.source == "policy" and rule.tool not in CLASS_NAMES:
            rules.append(rule)
    if rules:
        from mcpbudget.rules.policy_names import unmatched_rules

        yield from unmatched_rules(context, rules)


def _headless_drops_tools(context: Context) -> Iterator[Finding]:
    if context.setup.launch.headless:
        from mcpbudget.rules.headless import dropped_servers

        yield from dropped_servers(context)


BROKEN_COMMAND = Rule(
    id="broken-command",
    severity="error",
    check=_broken_command,
    summary="A server's command, args or cwd cannot work as written",
    explanation=(
        "Gemini CLI starts a server without a shell, so the command is one program, not a URL or "
        "a command line, and ~ is not expanded. An extension's server starts in the project's "
        "folder, so paths to its own files need ${extensionPath}, and those files must exist. "
        "Where the server may still start this is a warning, and for ~ in an ordinary "
        "argument it is a note."
    ),
    before='"docs": {"command": "node ~/docs/server.js"}',
    after='"docs": {"command": "node", "args": ["${HOME}/docs/server.js"]}',
)
PLACEHOLDER_VALUE = Rule(
    id="placeholder-value",
    severity="warning",
    check=_placeholder_value,
    summary="A placeholder from an example was never filled in",
    explanation=(
        "The server gets text such as YOUR_API_KEY, `<token>` or /path/to/folder as it is. It "
        "may still list its tools, and then fail on every call."
    ),
    before='"env": {"DOCS_KEY": "YOUR_API_KEY"}',
    after='"env": {"DOCS_KEY": "$DOCS_KEY"}',
)
UNMATCHED_POLICY_RULE = Rule(
    id="unmatched-policy-rule",
    severity="warning",
    check=_unmatched_policy_rule,
    summary="A policy rule matches no tool, but seems to be meant for one",
    explanation=(
        "toolName takes the name that is sent, mcp_SERVER_TOOL, or mcp_SERVER_* for a whole "
        "server. Other clients' forms, bare tool names and other globs match nothing. A rule "
        "that resembles no server here is not reported, since it may be for another project."
    ),
    before='toolName = "repo__search_code"',
    after='toolName = "mcp_repo_search_code"',
)
HEADLESS_DROPS_TOOLS = Rule(
    id="headless-drops-tools",
    severity="warning",
    check=_headless_drops_tools,
    summary="A headless run gets none of a server's tools",
    explanation=(
        "A headless run is sent only the tools that need no confirmation, and by default every "
        "MCP tool needs one. An allow rule in ~/.gemini/policies, or in a file under policyPaths, "
        "lets chosen tools through. trust and --yolo approve all of a server's tools."
    ),
)
