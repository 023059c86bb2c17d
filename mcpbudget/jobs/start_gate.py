"""The one check before a server, or Gemini CLI for `verify`, starts in a project.

Whatever starts there gets the folder as its working folder, and the variables of its `.env`. So in
a folder that the user has not trusted, they have to agree first, even to their own servers.
"""

from collections.abc import Sequence

from mcpbudget.core.errors import Refusal
from mcpbudget.core.source import display_path
from mcpbudget.core.words import listing
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.target import launch_line
from mcpbudget.gemini.workflow_files import is_workflow
from mcpbudget.project import Project

_MOST_NAMED = 1000  # a long list must not push a variable out of sight


def needs_consent(project: Project, setup: Setup) -> bool:
    """Whether to ask before starting anything. In an untrusted folder, nothing may start."""
    states = project.trust_in_source(setup)
    if "untrusted" in states:
        message = "nothing was started, since the folder is marked as untrusted"
        raise Refusal(message, "trust it with /permissions in Gemini CLI")
    return states != {"trusted"}


def what_starts(
    project: Project, setup: Setup, servers: Sequence[Server], gemini: str | None
) -> list[str]:
    """What the user is asked to agree to, a line for each thing."""
    lines = []
    for server in servers:
        line = f"{server.name}: {launch_line(server)}"
        if server.config.get("cwd"):
            line += "  (with its own cwd)"
        lines.append(line)
    if gemini:
        lines.append(f"Gemini CLI, which then trusts {display_path(project.folder)}: {gemini}")
    added_variables = sorted(setup.env.keys() - project.env.keys())
    if added_variables:
        origin = ".env"
        if is_workflow(setup.places.project_settings):
            origin = "the workflow or .env"
        lines.append(f"with these variables from {origin}: {listing(added_variables, _MOST_NAMED)}")
    return lines
