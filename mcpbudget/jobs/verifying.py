"""`verify`: runs the installed Gemini CLI, and compares what it sends with the prediction."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mcpbudget.core.errors import UserError
from mcpbudget.gemini import OLDEST_VERIFIABLE
from mcpbudget.gemini.real import compare, session, staging
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.target import Target
from mcpbudget.jobs.checking import Probe
from mcpbudget.project import Project


@dataclass(frozen=True)
class Verified:
    version: str
    tools: int  # the MCP tools that were sent or predicted
    agreeing: int
    differences: list[compare.Difference]
    learned: dict[str, int]  # the servers that only Gemini CLI reached, with their tools
    unreached: dict[str, str]  # those that neither reached, with the cause


def verify(project: Project, setup: Setup, gemini: str, probe: Probe, seconds: float) -> Verified:
    with TemporaryDirectory(prefix="mcpbudget-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        stage = staging.stage(setup, root)
        version = session.version_of(gemini, root, stage.env, seconds)
        if _release(version) < _release(OLDEST_VERIFIABLE):
            message = f"Gemini CLI {version} is too old; verify needs {OLDEST_VERIFIABLE} or newer"
            raise UserError(message, "upgrade it with `npm install -g @google/gemini-cli`")
        probe(project, setup, setup.active)
        secrets = [secret for it in setup.active for secret in Target.of(it, setup).secrets]
        sent = session.first_request(
            [gemini, *stage.launch.arguments()],
            stage.cwd,
            stage.env,
            headless=setup.launch.headless,
            seconds=seconds,
            secrets=[*stage.secrets, *secrets],
        )
    learned = {}
    for server, catalog in compare.catalogs_seen(project.predict(setup), sent):
        project.learn(server.configured, catalog)
        learned[server.name] = len(catalog.tools)
    prediction = project.predict(setup)
    differences = list(compare.differences(prediction, sent))
    names = {it["name"] for it in sent if it["name"].startswith("mcp_")}
    names |= {tool.gemini_name for tool in prediction.loaded}
    unreached = {
        it.name: it.knowledge.failure.cause
        for it in prediction.having("failed", "unknown", "bounded")
        if it.knowledge.failure
    }
    agreeing = len(names - {it.name for it in differences})
    return Verified(version, len(names), agreeing, differences, learned, unreached)


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]
