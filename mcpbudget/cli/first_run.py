"""On a terminal, `check` offers to probe the servers whose tools it does not know."""

import sys

from mcpbudget.cli.asking import can_ask, confirm
from mcpbudget.cli.output import tell
from mcpbudget.cli.probing import Prober
from mcpbudget.core.words import count
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.project import Project


def offer_probe(project: Project, prediction: Prediction, timeout: float) -> bool:
    """Whether the user agreed, and so the project knows more now."""
    servers = []
    for server in prediction.having("unknown"):
        if not server.knowledge.failure:
            servers.append(server.configured)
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
