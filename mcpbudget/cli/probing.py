"""Probing for a person: consent first, then progress."""

import math
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Annotated

from typer import BadParameter, Option

from mcpbudget.cli.output import tell
from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.words import listing
from mcpbudget.gemini.catalog import Catalog, Failure
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.target import Target, launch_line
from mcpbudget.project import Project
from mcpbudget.report.style import Style

Trust = Annotated[
    bool, Option("--trust", help="Start servers without asking, in a folder not yet trusted.")
]

_SPINNER = cycle("|/-\\")


class NoConsentError(UserError):
    pass


@dataclass(frozen=True)
class Prober:
    trust: Trust = False
    timeout: Annotated[
        float, Option(min=0.01, max=3600, metavar="SECONDS", help="How long to wait for an answer.")
    ] = 30

    def __post_init__(self) -> None:
        if math.isnan(self.timeout):
            raise BadParameter("--timeout needs a number")

    def everything(self, project: Project) -> None:
        setup = project.load()
        self(project, setup, setup.active)

    def __call__(self, project: Project, setup: Setup, servers: Sequence[Server]) -> None:
        servers = [server for server in servers if not project.knowledge(server).fresh]
        if not servers or not setup.starts:
            return
        self.ask_consent(project, setup, servers)
        answers = self.ask([Target.of(server, setup) for server in servers])
        unsaved = None
        for server in servers:
            try:
                project.learn(server, answers[server.name])
            except OSError as error:
                unsaved = error.strerror
        if unsaved:
            tell(f"warning: nothing is cached in {project.cache.folder}: {unsaved}")

    def if_allowed(self, project: Project, setup: Setup, servers: Sequence[Server]) -> None:
        """For a job that can go on without, and says so itself if it cannot."""
        try:
            self(project, setup, servers)
        except NoConsentError:
            bounded = project.predict(setup).having("bounded")
            if len({it.name for it in bounded} & {it.name for it in servers}) < len(servers):
                raise
            tell("Nothing was started, so the names in the profile are not checked.")

    def ask_consent(self, project: Project, setup: Setup, servers: Sequence[Server]) -> None:
        states = project.trust_in_source(setup) if servers else {"trusted"}
        if "untrusted" in states:
            message = "nothing was started, since the folder is marked as untrusted"
            raise Refusal(message, "trust it with /permissions in Gemini CLI")
        if self.trust or states == {"trusted"}:
            return
        source = "this folder" if project.has_own_settings else "the source of these settings"
        tell(f"Gemini CLI does not trust {source} yet. This would start or contact:")
        tell(*(f"  {server.name}: {launch_line(server)}" for server in servers))
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            fix = "read the lines above, then add --trust"
            raise NoConsentError("nothing was started, since there is no terminal to ask in", fix)
        print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise NoConsentError("nothing was started", "answer y, or add --trust")

    def ask(self, targets: Sequence[Target]) -> dict[str, Catalog | Failure]:
        from mcpbudget.probe.runner import probe_all

        style, is_live = Style.of(sys.stderr), sys.stderr.isatty()
        room = (style.width or 80) - 1

        def progress(answered: Collection[str]) -> None:
            if is_live:
                waiting = listing(it.name for it in targets if it.name not in answered)
                line = f"{next(_SPINNER)} {len(answered)} of {len(targets)}, waiting for {waiting}"
                print(
                    f"\r{' ' * room}\r{style.cut(line, room)}", end="", file=sys.stderr, flush=True
                )

        try:
            return probe_all(targets, self.timeout, progress)
        finally:
            if is_live:
                print(f"\r{' ' * room}\r", end="", file=sys.stderr, flush=True)
