"""Gathers the tools that `lint` scores, from a dump or from a project."""

from dataclasses import dataclass
from pathlib import Path

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.source import whole_file
from mcpbudget.core.values import as_object
from mcpbudget.core.words import listing
from mcpbudget.jobs import checking
from mcpbudget.lint.subject import ServerLocations, Subject
from mcpbudget.probe.dumps import read_dump
from mcpbudget.project import Project
from mcpbudget.rules.profiles import MISMATCH


@dataclass(frozen=True)
class Gathered:
    tools: dict[str, list[Subject]]  # by server
    places: ServerLocations
    unread: list[str]  # the servers whose descriptions are not known


def from_file(path: Path) -> Gathered:
    source, result = read_dump(path)
    name, place = source.path.stem.strip("<>"), whole_file(source.path)
    for number, tool in enumerate(result["tools"], 1):
        if not isinstance(as_object(tool).get("name"), str):
            raise UserError(f"tool number {number} has no name", "give every tool a name", place)
    return Gathered({name: [Subject.of(name, tool) for tool in result["tools"]]}, {name: place}, [])


def from_project(
    project: Project, names: list[str], profile: str | None, prober: checking.Probe | None
) -> Gathered:
    if profile:
        result = checking.check_profile(project, profile, checking.Limits(), prober)
        for finding in result.findings:
            if finding.rule == MISMATCH:
                raise Refusal(finding.message, finding.fix, finding.location)
        prediction = result.prediction
    else:
        setup = project.load()
        if prober:
            prober(project, setup, [it for it in setup.active if not names or it.name in names])
        prediction = project.predict(setup)
    prediction.setup.require_start()
    chosen = [prediction.by_name[prediction.setup.server(it).name] for it in names]
    servers, unread = {}, []
    for it in chosen or prediction.servers:
        # A server that is asked for by name is scored even while it is off.
        tools = it.tools if names and it.status == "off" else it.loaded
        if found := [
            Subject.of(it.name, d) for t in tools if (d := t.offered and t.offered.definition)
        ]:
            servers[it.name] = found
        elif names or tools or it.status in ("unknown", "failed"):
            unread.append(it.name)
    if unread and not servers:
        raise UserError(f"the descriptions of {listing(unread)} are not known", "add --probe")
    return Gathered(servers, {it.name: it.configured.location for it in prediction.servers}, unread)
