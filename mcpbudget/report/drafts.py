"""What `init` and `suggest` print."""

from pathlib import Path

from mcpbudget.core.source import display_path
from mcpbudget.core.words import about, count, listing
from mcpbudget.jobs.drafting import Initialized, Suggestion
from mcpbudget.models import Model
from mcpbudget.report import json
from mcpbudget.report.blocks import paragraphs, wrapped
from mcpbudget.report.style import Style

NO_CHATS = "Gemini CLI has no chats of this project, so only the task counts."

_MOST_TOOLS_NAMED = 20


def initialized(outcome: Initialized, style: Style) -> str:
    lines = []
    for path, is_written in outcome.written.items():
        if is_written:
            lines.append(f"Wrote {display_path(path)}.")
        else:
            lines.append(f"Kept {display_path(path)}, which exists.")
    for server in outcome.prediction.having("failed"):
        failure = server.knowledge.failure
        if failure:
            lines.append(f"warning: the profile leaves out {server.name}, which {failure.cause}.")
    if outcome.only_above:
        lines.append(
            f"warning: the profile leaves out {listing(outcome.only_above)}, "
            "since Gemini CLI does not read a parent folder's settings."
        )
    unknown = [server.name for server in outcome.prediction.having("unknown")]
    if unknown:
        lines.append(
            f"warning: the tools of {listing(unknown)} are not known, so the profile may be over "
            "its budget; `mcpbudget probe` counts them."
        )
    lines.append(f"Trim the profile to what a task needs, then run `mcpbudget use {outcome.name}`.")
    return wrapped(lines, style)


def as_json(suggestion: Suggestion, saved: Path | None) -> str:
    draft = suggestion.draft
    kept_out = []
    for tool, reason in draft.kept_out.items():
        kept_out.append({"server": tool.server, "name": tool.name, "why": reason})
    fields = {
        "name": suggestion.name,
        "file": display_path(saved) if saved else None,
        "tools": [{**json.tool(tool), "why": reason} for tool, reason in draft.reasons.items()],
        "risky": [{"server": tool.server, "name": tool.name} for tool in draft.risky],
        "kept_out": kept_out,
        "notes": draft.notes,
    }
    return json.dumps(fields)


def saved_as(suggestion: Suggestion, path: Path, style: Style) -> str:
    tool_lists = []
    for server, tools in suggestion.draft.by_server.items():
        tool_lists.append(f"{server}: {listing(tools, _MOST_TOOLS_NAMED)}")
    closing = (
        f"Wrote {display_path(path)}: {_size(suggestion)}. "
        f"`mcpbudget use {suggestion.name}` switches to it."
    )
    return paragraphs(
        wrapped(tool_lists, style), wrapped([*suggestion.draft.notes, closing], style)
    )


def hidden(winner: Path) -> str:
    return f"warning: in this project, {display_path(winner)} has that name and is used instead."


def not_saved(suggestion: Suggestion) -> str:
    return f"{_size(suggestion)}. Add --write to save it."


def _size(suggestion: Suggestion) -> str:
    tools = suggestion.draft.reasons
    tokens = sum(tool.tokens for tool in tools)
    return f"{count(len(tools), 'tool')}, {about(tokens)} tokens"


def asking(model: Model) -> str:
    return f"Asking {model.name} at {model.address}, with your tools' names and descriptions."
