"""The prediction against what the real Gemini CLI sent. `conformance/record.py` records again."""

import json
import os

import pytest
from forked import run_in_fork
from record import case_named, read_recordings
from server_cases import SERVER_CASES
from startup_cases import REFUSED_CASES
from stub_server import describe
from support import IS_ROOT
from workspace import laid_out

from mcpbudget.checks.project import check_settings
from mcpbudget.gemini.catalog import Catalog, tool_from
from mcpbudget.gemini.launch import from_arguments
from mcpbudget.project import Limits, open_project
from mcpbudget.report import json as json_report

RECORDINGS = read_recordings()
# They were recorded on Linux, and their outcome depends on the separator of paths.
ABOUT_SLASHES = {"extension-oddities", "extension-source-read-as-path"}


def marked_names():
    """The cases about odd and remote servers have to start them, and wait for them."""
    about_servers = {case.name for case in SERVER_CASES}
    for name in RECORDINGS:
        if name in about_servers:
            yield pytest.param(name, marks=pytest.mark.thorough)
        else:
            yield name


def plain_stub_tools(server, space):
    """The tools of a stub that only lists its arguments. None if it has to be started."""
    args = server.connection.args
    is_stub = args[:2] == ("-S", (space.root / "stub_server.py").as_posix())
    specs = args[2:]
    has_quirks = any(spec.startswith("-") or spec.endswith("=untyped") for spec in specs)
    if not is_stub or has_quirks or server.config.keys() & {"cwd", "timeout", "env"}:
        return None
    return tuple(tool_from(describe(spec)) for spec in specs)


def report_in_process(case, space):
    gemini_args = [arg for arg in case.args if arg != "--headless"]
    launch = from_arguments(gemini_args, {}, terminal=True)
    launch = launch._replace(headless="--headless" in case.args)
    project = open_project(space.cwd, launch, env=space.env)
    for server in project.setup.active:
        tools = plain_stub_tools(server, space)
        if tools is None:
            return None
        project.learn(server, Catalog(tools))
    return json_report.report(check_settings(project, Limits()))


def report_with_processes(case, space):
    args = ["check", "--probe", "--format", "json", *case.args]
    return json.loads(run_in_fork(args, space.cwd, space.env, b"").stdout)


@pytest.mark.parametrize("name", list(marked_names()))
def test_prediction_agrees_with_the_recording(name):
    case = case_named(name)
    expected = RECORDINGS[name]
    if os.sep != "/" and name in ABOUT_SLASHES:
        pytest.skip("needs / as the separator of paths")
    if (
        os.name == "posix"
        and not IS_ROOT
        and any(path.startswith("system/") for path in case.files)
    ):
        pytest.skip("only root's system settings are read")
    with laid_out(case) as space:
        report = report_in_process(case, space) or report_with_processes(case, space)
    rules = {finding["rule"] for finding in report["findings"]}
    if "failure" in expected:
        rule = "untrusted-folder" if case in REFUSED_CASES else "invalid-settings"
        assert (report["ok"], rules) == (False, {rule})
        return
    loaded = [tool["gemini_name"] for tool in report["tools"] if tool["loaded"]]
    assert sorted(loaded) == expected["mcp"]
    assert report["builtin_tools"] == expected["builtin"]
    assert all(tool["reason"] for tool in report["tools"] if not tool["loaded"])
    if "name-collision" not in rules:  # which of two tools survives is a race
        assert report["totals"]["declaration_chars"] == expected["mcp_chars"]
