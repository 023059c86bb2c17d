"""What `check --probe` reports for a case. A stub that only lists its arguments is not started."""

import json

from forked import run_in_fork
from stub_server import describe

from mcpbudget.checks.project import check_settings
from mcpbudget.gemini.catalog import Catalog, tool_from
from mcpbudget.gemini.launch import from_arguments
from mcpbudget.project import Limits, open_project
from mcpbudget.report import json as json_report


def report_for(case, space):
    return report_in_process(case, space) or report_with_processes(case, space)


def plain_stub_tools(server, space):
    """The tools of a stub that only lists its arguments. None if it has to be started."""
    args = server.connection.args
    is_stub = args[:2] == ("-S", (space.root / "stub_server.py").as_posix())
    specs = args[2:]
    has_quirks = any(spec.startswith("-") or spec.endswith("=untyped") for spec in specs)
    if not is_stub or has_quirks or server.config.keys() & {"cwd", "timeout", "env"}:
        return None
    return tuple(tool_from(describe(spec)) for spec in specs)


def project_for(case, space):
    gemini_args = [arg for arg in case.args if arg != "--headless"]
    launch = from_arguments(gemini_args, {}, terminal=True)
    launch = launch._replace(headless="--headless" in case.args)
    return open_project(space.cwd, launch, env=space.env)


def report_in_process(case, space):
    project = project_for(case, space)
    for server in project.setup.active:
        tools = plain_stub_tools(server, space)
        if tools is None:
            return None
        project.learn(server, Catalog(tools))
    return json_report.report(check_settings(project, Limits()))


def report_with_processes(case, space):
    args = ["check", "--probe", "--format", "json", *case.args]
    return json.loads(run_in_fork(args, space.cwd, space.env, b"").stdout)
