"""Probing for a person: consent first, then progress."""

import math
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from mcpbudget.commands.console import can_ask, confirm, tell
from mcpbudget.core.errors import NoConsentError
from mcpbudget.core.words import count, listing
from mcpbudget.gemini.catalog import Catalog, Failure
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.project import Probe, Project
from mcpbudget.report.style import Style

if TYPE_CHECKING:
    from mcpbudget.probe.target import Target

TrustFlag = Annotated[
    bool, Option("--trust", help="Start servers without asking, in a folder not yet trusted.")
]

StepTimeout = Annotated[
    float, Option(min=0.01, max=3600, metavar="SECONDS", help="How long to wait for each step.")
]
_SPINNER = cycle("|/-\\")


@dataclass(frozen=True, eq=False, repr=False)
class Prober:
    """The options of a probe. Calling it probes, so jobs take it as their `Probe`."""

    trust: TrustFlag = False
    timeout: Annotated[
        float, Option(min=0.01, max=3600, metavar="SECONDS", help="How long to wait for an answer.")
    ] = 30

    def __post_init__(self) -> None:
        if math.isnan(self.timeout):
            raise BadParameter("--timeout needs a number")

    def when(self, is_wanted: bool) -> Probe | None:
        return self if is_wanted else None

    def __call__(self, project: Project, setup: Setup, servers: Sequence[Server]) -> None:
        from mcpbudget.probe.target import Target

        servers = [server for server in servers if not project.knowledge(server).fresh]
        if not servers or not setup.starts:
            return
        self.ask_consent(project, setup, servers)
        answers = self.ask([Target.of(server, setup) for server in servers])
        cache_error = None
        for server in servers:
            try:
                project.learn(server, answers[server.name])
            except OSError as error:  # the answer counts all the same
                cache_error = error
        if cache_error:
            tell(f"warning: nothing is cached in {project.cache.folder}: {cache_error.strerror}")

    def if_allowed(self, project: Project, setup: Setup, servers: Sequence[Server]) -> None:
        """Goes on without consent, if the settings name every tool that can load."""
        try:
            self(project, setup, servers)
        except NoConsentError:
            bounded = {server.name for server in project.predict(setup).having("bounded")}
            if not all(server.name in bounded for server in servers):
                raise
            tell("Nothing was started, so the names in the profile are not checked.")

    def ask_consent(
        self, project: Project, setup: Setup, servers: Sequence[Server], gemini: str | None = None
    ) -> None:
        """`gemini` is given if that program is to start too."""
        from mcpbudget.gates import needs_consent, what_starts

        if not needs_consent(project, setup) or self.trust:
            return
        source = "this folder" if project.has_own_settings else "the source of these settings"
        tell(f"Gemini CLI does not trust {source} yet. This would start or contact:")
        for line in what_starts(project, setup, servers, gemini, in_full=can_ask()):
            tell(f"  {line}")
        if not can_ask():
            fix = "read these servers' settings, then add --trust"
            raise NoConsentError("nothing was started, since there is no terminal to ask in", fix)
        if not confirm("Go ahead?"):
            raise NoConsentError("nothing was started", "answer y, or add --trust")

    def ask(self, targets: Sequence["Target"]) -> dict[str, Catalog | Failure]:
        from mcpbudget.probe.runner import probe_all

        def show_progress(answered: Collection[str]) -> None:
            waiting = listing(target.name for target in targets if target.name not in answered)
            progress = f"{len(answered)} of {len(targets)}{waiting and ', waiting for '}{waiting}"
            replace_status_line(f"{next(_SPINNER)} {progress}")

        try:
            return probe_all(targets, self.timeout, show_progress)
        finally:
            replace_status_line("")


def replace_status_line(line: str) -> None:
    if not sys.stderr.isatty():
        return
    style = Style.of(sys.stderr)
    room = (style.width or 80) - 1
    print(f"\r{' ' * room}\r{style.cut(line, room)}", end="", file=sys.stderr, flush=True)


def offer_probe(project: Project, prediction: Prediction, timeout: float) -> bool:
    """Whether the user agreed, and so the project knows more now."""
    servers = [
        server.configured for server in prediction.having("unknown") if not server.knowledge.failure
    ]
    if not servers or not can_ask() or not sys.stdout.isatty():
        return False
    from mcpbudget.gates import what_starts

    setup = prediction.setup
    trust = project.trust_in_source(setup)
    if "untrusted" in trust:
        return False
    tell(f"The tools of {count(len(servers), 'server')} are not known. A probe starts or contacts:")
    for line in what_starts(project, setup, servers, None):
        tell(f"  {line}")
    if trust != {"trusted"}:
        tell("Gemini CLI does not trust the source of these settings yet.")
    has_agreed = confirm("Probe now? No tool is called.")
    tell("")
    if has_agreed:
        Prober(trust=True, timeout=timeout)(project, setup, servers)
    return has_agreed
