"""What a draft says about the tools that it left out, and the risky ones that it let in."""

from collections.abc import Iterator

from mcpbudget.core.words import listing
from mcpbudget.gemini.outcome import Prediction, ServerOutcome, ToolOutcome
from mcpbudget.suggest.draft import Draft, Sources

_MOST_NAMED = 20


def notes_on(draft: Draft, prediction: Prediction, sources: Sources) -> list[str]:
    notes = []
    if draft.risky:
        notes.append(f"Risky tools let in: {_labels(draft.risky, len(draft.risky))}.")
    notes += _on_tools_kept_out(draft)
    for server, twin in draft.twins.items():
        notes.append(f"Left out {server}, as {twin.server} does the same job and {twin.why}.")
    if sources.read_only and not sources.guess:
        notes += _on_unannotated_servers(draft, prediction)
    if draft.over_budget:
        names = listing(tool.name for tool in draft.over_budget)
        notes.append(f"Left out to fit the budget: {names}.")
    unknown = [server.name for server in prediction.having("unknown")]
    if unknown:
        notes.append(f"The tools of {listing(unknown)} are not known; add --probe.")
    if sources.task:
        notes += _on_missing_descriptions(prediction)
    return notes


def _labels(tools: list[ToolOutcome], most: int) -> str:
    return listing([f"{tool.server}/{tool.name}" for tool in tools], most)


def _on_tools_kept_out(draft: Draft) -> Iterator[str]:
    tools_by_reason: dict[str, list[ToolOutcome]] = {}
    for tool, reason in draft.kept_out.items():
        tools_by_reason.setdefault(reason, []).append(tool)
    for reason, tools in tools_by_reason.items():
        yield f"Left out, as {reason}: {_labels(tools, 5)}."


def _on_unannotated_servers(draft: Draft, prediction: Prediction) -> Iterator[str]:
    wanted_servers = {tool.server for tool in draft.not_read_only}
    names = []
    for server in prediction.servers:
        if server.name in wanted_servers and not _uses_read_only_hint(server):
            names.append(server.name)
    if names:
        yield (
            f"Left out, as no tool says whether it is read-only: {listing(names, _MOST_NAMED)}. "
            "Add --guess for those of their tools that seem to be."
        )


def _uses_read_only_hint(server: ServerOutcome) -> bool:
    return any(tool.offered and "readOnlyHint" in tool.offered.annotations for tool in server.tools)


def _on_missing_descriptions(prediction: Prediction) -> Iterator[str]:
    names = []
    for tool in prediction.loaded:
        if tool.offered and tool.offered.definition:
            continue
        if tool.server not in names:
            names.append(tool.server)
    if names:
        yield f"Only tool names are known for {listing(names)}; add --probe for a better ranking."
