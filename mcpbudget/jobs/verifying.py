"""`verify`: runs the installed Gemini CLI, and compares what it sends with the prediction."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mcpbudget.core.errors import UserError
from mcpbudget.gemini import OLDEST_VERIFIABLE
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.real import compare, session, staging
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.target import Target
from mcpbudget.project import Probe, Project


@dataclass(frozen=True, kw_only=True)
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
        _require_verifiable(version)
        probe(project, setup, setup.active)
        secrets = list(stage.secrets)
        for server in setup.active:
            secrets += Target.of(server, setup).secrets
        sent = session.first_request(
            [gemini, *stage.launch.arguments()],
            stage.cwd,
            stage.env,
            headless=setup.launch.headless,
            seconds=seconds,
            secrets=secrets,
        )
    learned = {}
    for outcome, catalog in compare.catalogs_seen(project.predict(setup), sent):
        project.learn(outcome.configured, catalog)
        learned[outcome.name] = len(catalog.tools)
    prediction = project.predict(setup)
    differences = list(compare.differences(prediction, sent))
    names = compare.mcp_tool_names(prediction, sent)
    differing_names = {difference.name for difference in differences}
    return Verified(
        version=version,
        tools=len(names),
        agreeing=len(names - differing_names),
        differences=differences,
        learned=learned,
        unreached=_unreached(prediction),
    )


def _require_verifiable(version: str) -> None:
    if _major_and_minor(version) < _major_and_minor(OLDEST_VERIFIABLE):
        message = f"Gemini CLI {version} is too old; verify needs {OLDEST_VERIFIABLE} or newer"
        raise UserError(message, "upgrade it with `npm install -g @google/gemini-cli`")


def _major_and_minor(version: str) -> tuple[int, int]:
    major, minor, *_ = version.split(".")
    return int(major), int(minor)


def _unreached(prediction: Prediction) -> dict[str, str]:
    causes = {}
    for server in prediction.having("failed", "unknown", "bounded"):
        if server.knowledge.failure:
            causes[server.name] = server.knowledge.failure.cause
    return causes
