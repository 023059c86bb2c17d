import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import BadParameter, Exit, Option

from mcpbudget.cli.options import Format, Scope
from mcpbudget.cli.output import lines, show, tell
from mcpbudget.cli.probing import Prober
from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.words import count
from mcpbudget.gemini import MODELLED_RELEASE, OLDEST_VERIFIABLE
from mcpbudget.jobs.launching import find_gemini
from mcpbudget.probe.target import Target
from mcpbudget.report import json


def verify(
    *,
    format: Format = "text",
    trust: Annotated[
        bool, Option("--trust", help="Start servers without asking, in a folder not yet trusted.")
    ] = False,
    timeout: Annotated[
        float, Option(min=0.01, max=3600, metavar="SECONDS", help="How long to wait for each step.")
    ] = 60,
    scope: Scope,
) -> None:
    """Compare the prediction with what the installed Gemini CLI really sends.

    It runs against a stand-in for the API on this machine: no quota is spent, no hook runs, and
    your settings and chats stay untouched.

    \b
    Examples:
      mcpbudget verify
      mcpbudget verify --headless
    """
    from mcpbudget.verify import compare, session, staging

    if scope.isolated:
        raise BadParameter("Gemini CLI reads every layer, so verify cannot be --isolated")
    project = scope.project()
    project.launch = replace(project.launch, acp=not scope.headless)
    gemini, setup = find_gemini(project.env), project.load()
    setup.require_start()
    if setup.trust.state == "untrusted":
        message = "this folder is not trusted, so no server starts"
        raise Refusal(message, "trust it with /permissions in Gemini CLI", setup.trust.location)
    servers = setup.active
    Prober(trust).ask_consent(project, setup, servers)
    with TemporaryDirectory(prefix="mcpbudget-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        stage = staging.stage(setup, root)
        version = session.version_of(gemini, root, stage.env, timeout)
        if _release(version) < _release(OLDEST_VERIFIABLE):
            message = (
                f"Gemini CLI {version} is too old to verify; the oldest is {OLDEST_VERIFIABLE}"
            )
            raise UserError(message, "upgrade it with `npm install -g @google/gemini-cli`")
        Prober(True, timeout)(project, setup, servers)
        if sys.stderr.isatty():
            tell(f"Starting Gemini CLI {version}...")
        sent = session.first_request(
            [gemini, *stage.launch.arguments()],
            stage.cwd,
            stage.env,
            headless=scope.headless,
            seconds=timeout,
            secrets=[*stage.secrets, *(it for s in servers for it in Target.of(s, setup).secrets)],
        )
    learned = {}
    for server, catalog in compare.catalogs_seen(project.predict(setup), sent):
        project.learn(server.server, catalog)
        learned[server.name] = len(catalog.tools)
    prediction = project.predict(setup)
    found = list(compare.differences(prediction, sent))
    names = {it["name"] for it in sent if it["name"].startswith("mcp_")}
    names |= {tool.gemini_name for tool in prediction.loaded}
    agreeing = len(names - {it.name for it in found})
    if format == "json":
        fields = {"ok": not found, "gemini_cli": version, "tools": len(names), "agree": agreeing}
        show(json.dumps({**fields, "learned": learned, "differences": list(map(vars, found))}))
    else:
        said = [f"{it.name}: {it.text}" for it in found]
        said += (
            f"Only Gemini CLI reached {name}: its {count(number, 'tool')} are kept for `check`."
            for name, number in learned.items()
        )
        said += (
            f"Neither reached {it.name}: it {it.knowledge.failure.cause}."
            for it in prediction.servers
            if it.knowledge.failure and it.status != "off" and not it.knowledge.catalog
        )
        closing = f"{agreeing} of {count(len(names), 'tool')} agree with Gemini CLI {version}"
        if found:
            closing += f"; {count(len(found), 'difference')}"
            closing += f". The model is of {MODELLED_RELEASE}" * (version != MODELLED_RELEASE)
        show(lines(said), lines([f"{closing}."]))
    raise Exit(1 if found else 0)


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]
