"""Writes a profile as TOML that a person goes on to edit, and changes a table in such a text."""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from textwrap import wrap
from typing import Any

import tomlkit
from tomlkit.items import Array, Comment, InlineTable, Item, Table, Whitespace

from mcpbudget.gemini.outcome import Prediction
from mcpbudget.profiles.load import Selection, escape_glob
from mcpbudget.rules.finding import Budget
from mcpbudget.syntax.toml import tokens, toml_comment, toml_key, toml_value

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
    lines = [
        toml_comment(line)
        for note in notes
        for line in wrap(note, _NOTE_WIDTH, break_on_hyphens=False)
    ]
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
    comments = {f"{toml_value(escape_glob(name))},": comment for name, comment in tools.items()}
    width = min(max(map(len, comments), default=0), _LONGEST_ALIGNED)
    return [
        f"    {item:{width}}  {comment and toml_comment(comment)}".rstrip()
        for item, comment in comments.items()
    ]


def with_table(text: str, server: str, selection: Selection | None) -> str:
    """The text with this table for the server, or without one."""
    uses_crlf = "\r\n" in text and text.count("\r\n") == text.count("\n")
    if uses_crlf:
        return with_table(text.replace("\r\n", "\n"), server, selection).replace("\n", "\r\n")
    if selection is None:
        return _without_table(text, server)
    document = tomlkit.parse(text)
    servers = document.get("servers", {})
    values = selection.values
    if server in servers:
        _update(servers[server], values)
    elif isinstance(servers, InlineTable):
        servers[server] = values
    text = _with_lost_comments(text, document.as_string())
    # A table of dotted keys also ceases to exist with its last key.
    if server in tomllib.loads(text).get("servers", {}):
        return text
    return _with_new_table(text, server, values)


def _with_lost_comments(old: str, new: str) -> str:
    """Puts back what went with a key or a list item, except a comment beside one name alone."""
    kept = Counter(token[0] for token in tokens(new) if token.lastgroup == "comment")
    lost = ""
    for comment in (token for token in tokens(old) if token.lastgroup == "comment"):
        line = old[old.rfind("\n", 0, comment.start()) + 1 : comment.start()]
        if kept[comment[0]]:
            kept[comment[0]] -= 1
        elif [token.lastgroup for token in tokens(line) if token[0] != ","] != ["string"]:
            lost += f"{line.removesuffix(line.lstrip())}{comment[0]}\n"
    start = _start_of_first_changed_line(old, new)
    return new[:start] + lost + new[start:]


def _with_new_table(text: str, server: str, values: dict[str, Any]) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    if text and not text.endswith("\n\n"):
        text += "\n"
    text += f"[servers.{toml_key(server)}]\n"
    for key, value in values.items():
        text += f"{key} = {_written(value)}\n"
    return text


def _written(value: Any) -> str:
    """A list has a line for each name, so that a later change is one line in a diff."""
    if not isinstance(value, list) or not value:
        return toml_value(value)
    lines = [f"    {toml_value(name)},\n" for name in value]
    return f"[\n{''.join(lines)}]"


def _update(table: Any, values: dict[str, Any]) -> None:
    tail = _take_tail(table)
    for key, value in values.items():
        if isinstance(table.get(key), Array):
            _update_list(table[key], value)
        elif key not in table and isinstance(table, InlineTable):
            table[key] = tomlkit.value(toml_value(value))
        elif table.get(key) != value:
            table[key] = tomlkit.value(_written(value))
    for key in list(table):
        says_something = bool(table[key]) or key == "include"
        if key not in values and says_something:
            del table[key]
    for item in tail:
        table.add(item)


def _update_list(written: Array, names: list[str]) -> None:
    wanted = set(names)
    for index in reversed(range(len(written))):
        if written[index] not in wanted:
            del written[index]
    present = set(written)
    for name in names:
        if name not in present:
            written.append(tomlkit.value(toml_value(name)))


def _without_table(text: str, server: str) -> str:
    document = tomlkit.parse(text)
    servers = document.get("servers", {})
    if server not in servers:
        return text
    tail = _take_tail(servers.pop(server))
    comments = "".join(item.as_string() for item in tail).lstrip("\n")
    rest = document.as_string()
    start = _start_of_first_changed_line(text, rest)
    is_below_comment = re.search(r"(?m)^#.*\n\Z", rest[:start]) is not None
    if is_below_comment and (comments or rest[start:].strip()):
        comments = "\n" + comments  # or the table's heading would seem to be the next one's
    if comments:
        return rest[:start] + comments + rest[start:]
    if start == len(rest) and rest.endswith("\n\n"):
        return rest.removesuffix("\n")
    return rest


def _start_of_first_changed_line(old: str, new: str) -> int:
    start = 0
    for line in new.splitlines(keepends=True):
        if not old.startswith(line, start):
            break
        start += len(line)
    return start


def _take_tail(table: Any) -> list[Item]:
    """Removes the comments and blank lines that end a table. They lead up to the next one."""
    tail: list[Item] = []
    if not isinstance(table, Table):
        return tail
    body = table.value.body
    while body and isinstance(body[-1][1], Comment | Whitespace):
        _, item = body.pop()
        tail.insert(0, item)
    return tail
