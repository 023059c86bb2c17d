"""Gathers the tools that `lint` scores, from a dump or from a project."""

from dataclasses import dataclass
from pathlib import Path

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.source import Location, whole_file
from mcpbudget.core.values import as_object
from mcpbudget.core.words import listing
from mcpbudget.gemini.outcome import Prediction, ToolOutcome
from mcpbudget.jobs.profile_checks import check_profile
from mcpbudget.lint.subject import LintedTool
from mcpbudget.probe.dumps import read_dump
from mcpbudget.profiles.current import named_profile
from mcpbudget.project import Limits, Probe, Project
from mcpbudget.rules.profiles import MISMATCH


@dataclass(frozen=True, kw_only=True)
class Gathered:
    tools: dict[str, list[LintedTool]]  # by server
    locations: dict[str, Location]  # where each server is defined
    undescribed: list[str]  # the servers whose descriptions are not known


def from_file(path: Path) -> Gathered:
    source, dump = read_dump(path)
    name = source.path.stem.strip("<>")
    location = whole_file(source.path)
    subjects = []
    for number, tool in enumerate(dump["tools"], 1):
        if not isinstance(as_object(tool).get("name"), str):
            raise UserError(f"tool number {number} has no name", "give every tool a name", location)
        subjects.append(LintedTool.of(name, tool))
    if not subjects:
        raise UserError("there is no tool to score", "give a list that has tools")
    return Gathered(tools={name: subjects}, locations={name: location}, undescribed=[])


def from_project(
    project: Project, names: list[str], profile: str | None, probe: Probe | None
) -> Gathered:
    """The tools that load from the named servers, or from all."""
    if profile:
        prediction = under_profile(project, profile, probe)
    else:
        prediction = _as_configured(project, names, probe)
    setup = prediction.setup
    setup.require_start()
    named = [prediction.by_name[setup.server(name).name] for name in names]
    subjects_by_server = {}
    undescribed = []
    for server in named or prediction.servers:
        tools = server.loaded
        if named and server.status == "off":
            tools = server.tools  # a server that is asked for by name is scored even while off
        subjects = _subjects(tools)
        if subjects:
            subjects_by_server[server.name] = subjects
        elif named or tools or server.status in ("unknown", "failed"):
            undescribed.append(server.name)
    if undescribed and not subjects_by_server:
        raise UserError(f"the descriptions of {listing(undescribed)} are not known", "add --probe")
    if not subjects_by_server:
        raise UserError("there is no tool to score", "`mcpbudget check` says why none loads")
    locations = {server.name: server.location for server in setup.servers}
    return Gathered(tools=subjects_by_server, locations=locations, undescribed=undescribed)


def under_profile(project: Project, profile: str, probe: Probe | None) -> Prediction:
    result = check_profile(project, named_profile(project, profile), Limits(), probe)
    for finding in result.findings:
        if finding.rule == MISMATCH:
            raise Refusal(finding.message, finding.fix, finding.location)
    return result.prediction


def _as_configured(project: Project, names: list[str], probe: Probe | None) -> Prediction:
    setup = project.setup
    if probe:
        servers = [server for server in setup.active if not names or server.name in names]
        probe(project, setup, servers)
    return project.predict(setup)


def _subjects(tools: list[ToolOutcome]) -> list[LintedTool]:
    subjects = []
    for tool in tools:
        if tool.offered and tool.offered.definition:
            subjects.append(LintedTool.of(tool.server, tool.offered.definition))
    return subjects
