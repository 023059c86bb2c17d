"""Holds declarations that were really sent against a prediction."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from mcpbudget.core.values import as_object
from mcpbudget.gemini.catalog import ADDED_ARGUMENT, Catalog, Tool, tool_from
from mcpbudget.gemini.javascript import stringified_length
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.target import Target

Declarations = list[dict[str, Any]]


@dataclass(frozen=True)
class Difference:
    name: str
    kind: str  # "missing", "unexpected" or "size"
    text: str


def differences(prediction: Prediction, declarations: Declarations) -> Iterator[Difference]:
    sent = {str(it.get("name")): it for it in declarations}
    loaded = {tool.gemini_name: tool for tool in prediction.loaded}
    reasons = {tool.gemini_name: tool.reason.text for tool in prediction.tools if tool.reason}
    racing = {tools[0].gemini_name for tools in prediction.collisions}
    for name in sorted({*sent, *loaded, *prediction.builtins}):
        kind = "" if name.startswith("mcp_") else "built-in, "
        if name not in sent:
            yield Difference(name, "missing", f"{kind}predicted, but not sent")
        elif name not in loaded and name not in prediction.builtins:
            why = f" ({reasons[name]})" if name in reasons else ""
            yield Difference(name, "unexpected", f"{kind}sent, but not predicted{why}")
        elif name in loaded and loaded[name].offered and name not in racing:
            real, predicted = stringified_length(sent[name]), loaded[name].chars
            if real != predicted:
                yield Difference(name, "size", f"{real:,} characters sent, {predicted:,} predicted")


def catalogs_seen(
    prediction: Prediction, declarations: Declarations
) -> Iterator[tuple[ServerOutcome, Catalog]]:
    """The tools of each server that Gemini CLI reached and we did not."""
    known = {
        it.gemini_name
        for it in prediction.tools
        if not _is_unreached(prediction.by_name[it.server])
    }
    unclaimed = {it["name"]: it for it in declarations if it["name"] not in known}
    unreached = [server for server in prediction.servers if _is_unreached(server)]
    for server in sorted(unreached, key=lambda it: -len(it.name)):
        prefix = sent_name(server.name, "")
        listed = {tool.gemini_name: tool.name for tool in server.tools}
        scrub = Target.of(server.configured, prediction.setup).redactor(for_catalog=True).json
        names = {
            sent: own
            for sent in unclaimed
            if (own := listed.get(sent) or _own_name(server.name, prefix, sent))
        }
        if tools := tuple(_tool(own, unclaimed.pop(sent), scrub) for sent, own in names.items()):
            yield server, Catalog(tools, "verify", time.time())


def _is_unreached(server: ServerOutcome) -> bool:
    catalog = server.knowledge.catalog
    is_ours = catalog and catalog.source != "verify"
    return server.status != "off" and bool(server.knowledge.failure) and not is_ours


def _own_name(server: str, prefix: str, sent: str) -> str | None:
    """A name that would be sent like this. The middle of a cut one is lost."""
    head, dots, tail = sent.partition("...")
    guesses = (sent.removeprefix(prefix), f"{head[len(prefix) :]}{dots}.{tail}")
    return next((name for name in guesses if sent_name(server, name) == sent), None)


def _tool(name: str, declaration: dict[str, Any], scrub: Any) -> Tool:
    schema = as_object(declaration.get("parametersJsonSchema"))
    own = {k: v for k, v in as_object(schema.get("properties")).items() if k != ADDED_ARGUMENT}
    definition = {
        "name": name,
        "description": declaration.get("description", ""),
        "inputSchema": {**schema, "properties": own},
    }
    size = stringified_length({**declaration, "name": ""})
    return replace(tool_from(definition, scrub), size=size)
