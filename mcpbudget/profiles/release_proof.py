"""Tries a profile on a release that is not recorded, with stub servers and the fake API."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.storage import write_atomically
from mcpbudget.gemini import MODELLED_RELEASE, keys
from mcpbudget.gemini.catalog import Catalog, tool_from
from mcpbudget.gemini.launch import Launch
from mcpbudget.profiles.launch import write_policy
from mcpbudget.profiles.load import recorded_profile, tables_of
from mcpbudget.profiles.plan import plan_launch
from mcpbudget.project import Project, open_project
from mcpbudget.real import session, stub
from mcpbudget.real.installed import Verdict, store_verdict
from mcpbudget.real.staging import quiet_settings, scratch_folder

_SECONDS = 45
_KEPT = ["approved", "asks"]


def prove(project: Project, gemini: str, tell: Callable[[str], None]) -> None:
    release = str(project.launch.release)
    tell(f"Trying profiles on Gemini CLI {release}, once. No quota is spent.")
    try:
        with scratch_folder() as root:
            verdict = _verdict(project, gemini, root, tell)
    except UserError as error:
        verdict = Verdict(None, error.message)
    except OSError as error:
        verdict = Verdict(None, error.strerror or "it cannot be started")
    store_verdict(release, project.env, verdict)


def _verdict(project: Project, gemini: str, root: Path, tell: Callable[[str], None]) -> Verdict:
    tell("1 of 2: are only the kept tools sent?")
    # Beside an editor's servers, the policy is the one that settings get.
    editor = Launch(acp=True, has_editor_servers=True)
    sent = _sent(project, gemini, root, editor, trust=True)
    if sent - set(_KEPT):
        return Verdict(False, "it sends tools that the policy denies")
    if sent != set(_KEPT):
        return Verdict(None, "it did not load the stub server's tools")

    tell("2 of 2: does stopping the other servers approve nothing?")
    sent = _sent(project, gemini, root, Launch(headless=True), trust=False)
    if sent - {"approved"}:
        return Verdict(False, "--allowed-mcp-server-names approves calls in spite of the policy")
    return Verdict(True) if sent else Verdict(None, "it did not load the stub server's tools")


def _sent(project: Project, gemini: str, root: Path, launch: Launch, *, trust: bool) -> set[str]:
    """The MCP tools that are sent under a profile. The kept server has one that it never listed."""

    def server(*tools: str) -> dict[str, object]:
        return {"command": sys.executable, "args": ["-I", stub.__file__, *tools], "trust": trust}

    servers = {"kept": server(*_KEPT, "later"), "other": server("other")}
    settings = quiet_settings() | {
        keys.SERVERS: servers,
        "tools": {"allowed": ["mcp_kept_approved"]},
    }
    write_atomically(root / "home" / keys.PROJECT_SETTINGS, json.dumps(settings).encode())
    work = root / "work"
    work.mkdir(exist_ok=True)
    env = {name: value for name, value in project.env.items() if not name.startswith("GEMINI_")}
    env["GEMINI_CLI_HOME"] = str(root / "home")
    env["GEMINI_CLI_SYSTEM_SETTINGS_PATH"] = str(root / "none.json")
    env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"

    ours = dict.fromkeys(("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"), str(root))
    scratch = open_project(work, launch._replace(release=MODELLED_RELEASE), env=env | ours)
    tools = tuple(tool_from({"name": name, "inputSchema": {}}) for name in _KEPT)
    scratch.learn(scratch.setup.server("kept"), Catalog(tools), is_lasting=False)
    profile = recorded_profile(work / "proof.toml", {"servers": tables_of({"kept": _KEPT})})
    plan = plan_launch(scratch, profile)
    write_policy(scratch, plan)
    command = [gemini, *plan.arguments]
    request = session.first_request(command, work, env, headless=launch.headless, seconds=_SECONDS)
    # Old releases put no prefix on a name.
    names = {str(tool.get("name")).rpartition("_")[2] for tool in request}
    return names & {*_KEPT, "later", "other"}
