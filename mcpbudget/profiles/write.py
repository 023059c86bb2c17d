"""Writing a profile as TOML that a person goes on to edit."""

import re
from collections.abc import Iterable, Mapping
from textwrap import wrap

from mcpbudget.core.tomlfile import toml_comment, toml_key, toml_value
from mcpbudget.gemini.outcome import Prediction

Servers = Mapping[str, Mapping[str, str] | None]  # each tool with its comment; None is unfiltered

_LONGEST_ALIGNED = 44


def render_profile(
    fields: Mapping[str, object], servers: Servers, notes: Iterable[str] = ()
) -> str:
    lines = [toml_comment(line) for note in notes for line in wrap(note, 98)]
    lines += (f"{key} = {toml_value(it)}" for key, it in fields.items() if it is not None)
    for server, tools in servers.items():
        lines += ["", f"[servers.{toml_key(server)}]"]
        if tools is None:
            continue
        items = {f"{toml_value(_literal(name))},": why for name, why in tools.items()}
        width = min(max(map(len, items), default=0), _LONGEST_ALIGNED)
        rows = (
            f"    {it:{width}}  {why and toml_comment(why)}".rstrip() for it, why in items.items()
        )
        lines += ["include = [", *rows, "]"]
    return "\n".join([*lines, ""])


def current_setup(prediction: Prediction) -> str:
    servers: Servers = {
        it.name: None if it.status == "unknown" else {tool.name: "" for tool in it.loaded}
        for it in prediction.servers
        if it.loaded or it.status == "unknown"
    }
    notes = ["Servers that are not named here are off. Delete what a task does not need."]
    return render_profile(
        {"version": 1, "description": "Everything that loads today"}, servers, notes
    )


def _literal(name: str) -> str:
    """A whole name wins over a glob, but only while the server still offers it."""
    return re.sub(r"[*?[]", r"[\g<0>]", name)
