"""`verify`: runs the installed Gemini CLI, and compares what it sends with the prediction."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import may_be_masked_as
from mcpbudget.core.values import as_object
from mcpbudget.gemini.catalog import ADDED_ARGUMENT, Catalog, Tool, tool_from
from mcpbudget.gemini.javascript import stringified_length
from mcpbudget.gemini.names import sent_name
from mcpbudget.gemini.outcome import Prediction, ServerOutcome
from mcpbudget.gemini.releases import UPGRADE, is_before
from mcpbudget.probe.target import Target, secrets_of_servers
from mcpbudget.project import Probe, Project
from mcpbudget.real import session, staging
from mcpbudget.real.installed import version_of

_OLDEST_VERIFIABLE = "0.38.2"

Declarations = list[dict[str, Any]]


@dataclass(frozen=True)
class Difference:
    """A tool on which the request and the prediction disagree."""

    name: str  # as it is sent
    kind: str  # "missing", "unexpected" or "size"
    text: str


@dataclass(frozen=True, kw_only=True)
class Verified:
    version: str
    tools: int  # the MCP tools that were sent or predicted
    agreeing: int
    differences: list[Difference]
    learned: dict[str, int]  # the servers that only Gemini CLI reached, with their tools
    unreached: dict[str, str]  # those that neither reached, with the cause


def verify(project: Project, gemini: str, probe: Probe, seconds: float) -> Verified:
    with staging.scratch_folder() as root:
        stage = staging.stage(project.setup, root)
        version = version_of(gemini, root, stage.env, seconds)
        if is_before(version, _OLDEST_VERIFIABLE):
            message = f"Gemini CLI {version} is too old; verify needs {_OLDEST_VERIFIABLE} or newer"
            raise UserError(message, UPGRADE)
        project = project.changed(launch=project.launch._replace(release=version))
        setup = project.setup
        probe(project, setup, setup.active)
        sent = session.first_request(
            [gemini, *stage.launch.arguments()],
            stage.cwd,
            stage.env,
            headless=setup.launch.headless,
            seconds=seconds,
            secrets=[*stage.secrets, *secrets_of_servers(setup)],
        )
    learned = {}
    for outcome, catalog in _catalogs_seen(project.predict(setup), sent):
        project.learn(outcome.configured, catalog)
        learned[outcome.name] = len(catalog.tools)
    prediction = project.predict(setup)
    differences = list(_differences(prediction, sent))
    names = {name for name in _by_shown_name(prediction, sent) if name.startswith("mcp_")}
    names.update(tool.gemini_name for tool in prediction.loaded)
    unknown = prediction.having("failed", "unknown", "bounded")
    failures = {server.name: server.knowledge.failure for server in unknown}
    differing_names = {difference.name for difference in differences}
    return Verified(
        version=version,
        tools=len(names),
        agreeing=len(names - differing_names),
        differences=differences,
        learned=learned,
        unreached={name: failure.cause for name, failure in failures.items() if failure},
    )


def _differences(prediction: Prediction, declarations: Declarations) -> Iterator[Difference]:
    """The differences in names and sizes, sorted by name. Built-in tools count by name only."""
    sent = _by_shown_name(prediction, declarations)
    loaded = {tool.gemini_name: tool for tool in prediction.loaded}
    predicted = {*loaded, *prediction.builtins}
    reasons = {tool.gemini_name: tool.reason.text for tool in prediction.tools if tool.reason}
    # Which of two tools with one name is sent is a race, so their size cannot be predicted.
    colliding = {tools[0].gemini_name for tools in prediction.collisions}

    for name in sorted(predicted.union(sent)):
        label = "" if name.startswith("mcp_") else "built-in, "
        if name not in sent:
            yield Difference(name, "missing", f"{label}predicted, but not sent")
        elif name not in predicted:
            text = f"{label}sent, but not predicted"
            if name in reasons:
                text += f" ({reasons[name]})"
            yield Difference(name, "unexpected", text)
        elif name in loaded and loaded[name].offered and name not in colliding:
            sent_size = stringified_length(sent[name])
            predicted_size = loaded[name].chars
            if sent_size != predicted_size:
                text = f"{sent_size:,} characters sent, {predicted_size:,} predicted"
                yield Difference(name, "size", text)


def _by_shown_name(prediction: Prediction, declarations: Declarations) -> dict[str, dict[str, Any]]:
    """The declarations by name. One with a secret in its name goes by the predicted name."""
    known = {tool.gemini_name for tool in prediction.tools}
    concealed = [tool.gemini_name for tool in prediction.tools if tool.concealed]
    by_name = {}
    for declaration in declarations:
        name = str(declaration.get("name"))
        for masked in concealed:
            if name not in known and may_be_masked_as(name, masked, star="_"):
                name = masked
        by_name[name] = declaration
    return by_name


def _catalogs_seen(
    prediction: Prediction, declarations: Declarations
) -> Iterator[tuple[ServerOutcome, Catalog]]:
    """The tools of each server that Gemini CLI reached and we did not, such as behind a login."""
    unclaimed = _by_shown_name(prediction, declarations)
    unreached = []
    for server in prediction.servers:
        if _is_unreached(server):
            unreached.append(server)
            continue
        for tool in server.tools:
            unclaimed.pop(tool.gemini_name, None)

    # The longest name goes first, or server "a" would claim the tools of server "a_b".
    unreached.sort(key=lambda server: len(server.name), reverse=True)
    for server in unreached:
        target = Target.of(server.configured, prediction.setup)
        tools = _claim_tools(server, unclaimed, target)
        if tools:
            yield server, Catalog(tools=tuple(tools), source="verify", taken_at=time.time())


def _is_unreached(server: ServerOutcome) -> bool:
    """Whether our probe failed, and no catalog is known but one from an earlier `verify`."""
    if server.status == "off" or not server.knowledge.failure:
        return False
    catalog = server.knowledge.catalog
    return catalog is None or catalog.source == "verify"


def _claim_tools(
    server: ServerOutcome, unclaimed: dict[str, dict[str, Any]], target: Target
) -> list[Tool]:
    """Takes the server's declarations out of `unclaimed`, and returns them as tools."""
    known_names = {tool.gemini_name: tool.name for tool in server.tools}
    scrub = target.redactor(for_catalog=True).json
    tools = []
    for gemini_name in list(unclaimed):
        name = known_names.get(gemini_name) or _guess_tool_name(server.name, gemini_name)
        if name:
            name = target.tool_name(name)
            tools.append(_tool_from_declaration(name, unclaimed.pop(gemini_name), scrub))
    return tools


def _guess_tool_name(server: str, gemini_name: str) -> str | None:
    """A name for a tool of this server that would be sent as `gemini_name`, if there is one."""
    prefix = sent_name(server, "")
    whole_name = gemini_name.removeprefix(prefix)
    # The middle of a shortened name is lost. One more dot makes it long enough to be cut again.
    head, dots, tail = gemini_name.partition("...")
    padded_name = f"{head[len(prefix) :]}{dots}.{tail}"
    for name in (whole_name, padded_name):
        if sent_name(server, name) == gemini_name:
            return name
    return None


def _tool_from_declaration(
    name: str, declaration: dict[str, Any], scrub: Callable[[Any], Any]
) -> Tool:
    """The tool as its server would list it, with the size that was really sent."""
    schema = as_object(declaration.get("parametersJsonSchema"))
    properties = dict(as_object(schema.get("properties")))
    properties.pop(ADDED_ARGUMENT, None)
    definition = {
        "name": name,
        "description": declaration.get("description", ""),
        "inputSchema": {**schema, "properties": properties},
    }
    size = stringified_length({**declaration, "name": ""})
    return tool_from(definition, scrub)._replace(size=size)
