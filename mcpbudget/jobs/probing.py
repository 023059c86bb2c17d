"""Asking servers for their tools."""

from collections.abc import Callable, Mapping, Sequence

from mcpbudget.core.errors import UserError
from mcpbudget.gemini.catalog import Catalog, Failure
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.project import Project

# Asks the servers, and has the project learn their answers. The command line supplies it.
Probe = Callable[[Project, Setup, Sequence[Server]], None]


class NoConsentError(UserError):
    """The user has not agreed to start the servers."""


def not_yet_asked(project: Project, servers: Sequence[Server]) -> list[Server]:
    return [server for server in servers if not project.knowledge(server).fresh]


def learn_answers(
    project: Project, servers: Sequence[Server], answers: Mapping[str, Catalog | Failure]
) -> OSError | None:
    """Gives the error that kept an answer out of the cache. The answer counts all the same."""
    cache_error = None
    for server in servers:
        try:
            project.learn(server, answers[server.name])
        except OSError as error:
            cache_error = error
    return cache_error


def are_bounded(project: Project, setup: Setup, servers: Sequence[Server]) -> bool:
    """Whether the settings name every tool that these servers can load."""
    bounded = {server.name for server in project.predict(setup).having("bounded")}
    return all(server.name in bounded for server in servers)


def probe_everything(project: Project, probe: Probe | None) -> None:
    if probe:
        setup = project.load()
        probe(project, setup, setup.active)
