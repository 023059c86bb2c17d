"""Writing a profile as TOML that a person goes on to edit."""

from collections.abc import Collection, Iterable, Mapping
from textwrap import wrap

from mcpbudget.core.tomlfile import toml_comment, toml_key, toml_value
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.load import escape_glob
from mcpbudget.rules.finding import Budget

# By server, each tool's name with its comment. None leaves the server as it is configured.
Servers = Mapping[str, Mapping[str, str] | None]

_NOTE_WIDTH = 98
_LONGEST_ALIGNED = 44  # a longer name does not push the other tools' comments to the right


def render_profile(
    fields: Mapping[str, object],
    servers: Servers,
    notes: Iterable[str] = (),
    optional: Collection[str] = (),
) -> str:
    """The notes as comments, then the fields that have a value, then a table for each server."""
    lines = []
    for note in notes:
        for line in wrap(note, _NOTE_WIDTH, break_on_hyphens=False):
            lines.append(toml_comment(line))
    for key, value in fields.items():
        if value is not None:
            lines.append(f"{key} = {toml_value(value)}")
    for server, tools in servers.items():
        lines += ["", f"[servers.{toml_key(server)}]"]
        if server in optional:
            lines.append("optional = true")
        if tools is not None:
            lines += ["include = [", *_tool_lines(tools), "]"]
    return "\n".join([*lines, ""])


def personal_servers(prediction: Prediction) -> set[str]:
    """The servers that a colleague, or a CI job, does not get with the project."""
    return {server.name for server in prediction.servers if server.configured.origin != "project"}


def current_setup(prediction: Prediction, budget: Budget) -> str:
    """A profile of everything that loads today, with limits of its own if it needs them."""
    servers: dict[str, dict[str, str] | None] = {}
    for server in prediction.servers:
        if server.status == "unknown" or any(tool.concealed for tool in server.loaded):
            servers[server.name] = None
        elif server.loaded:
            servers[server.name] = {tool.name: "" for tool in server.loaded}
    fields = {"version": 1, "description": "Everything that loads today"}
    notes = ["Servers that are not named here are off. Delete what a task does not need."]
    if len(prediction.loaded) > budget.tools:
        fields["budget"] = len(prediction.loaded)
    if budget.tokens is not None and prediction.tokens > budget.tokens:
        fields["max_tokens"] = prediction.tokens
    if not budget.holds(prediction):
        notes.append("This is over the project's budget. Once it is trimmed, delete its own limit.")
    return render_profile(fields, servers, notes, personal_servers(prediction))


def _tool_lines(tools: Mapping[str, str]) -> list[str]:
    """One line for each tool, with the comments aligned."""
    comments_by_item = {}
    longest = 0
    for name, comment in tools.items():
        item = toml_value(escape_glob(name)) + ","
        comments_by_item[item] = comment
        longest = max(longest, len(item))
    width = min(longest, _LONGEST_ALIGNED)
    lines = []
    for item, comment in comments_by_item.items():
        line = f"    {item}"
        if comment:
            line = f"    {item:{width}}  {toml_comment(comment)}"
        lines.append(line.rstrip())
    return lines
