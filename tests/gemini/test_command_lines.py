"""Our reading of Gemini CLI's command line, against what the real one made of each."""

import json

import pytest
from record_command_lines import FILES, PIPED, RECORDED, arguments
from stub_server import describe
from support import posix
from workspace import Case, laid_out

from mcpbudget.gemini.catalog import Catalog, tool_from
from mcpbudget.gemini.launch import from_arguments, starts_chat
from mcpbudget.project import open_project

pytestmark = posix


@pytest.mark.parametrize("real", json.loads(RECORDED.read_bytes()), ids=lambda real: real["line"])
def test_a_command_line_is_read_as_gemini_reads_it(real):
    args = arguments(real["line"])
    assert starts_chat(args) == (real["tools"] is not None)
    if real["tools"] is None:
        return
    launch = from_arguments(args, {}, terminal=not real["line"].endswith(PIPED))
    with laid_out(Case("", FILES)) as space:
        project = open_project(space.cwd, launch, env=space.env)
        for server in project.setup.servers:
            tools = [tool_from(describe(tool)) for tool in server.config["args"][2:]]
            project.learn(server, Catalog(tuple(tools)))
        loaded = sorted(tool.gemini_name for tool in project.predict().loaded)
    assert (loaded, not launch.headless) == (real["tools"], real["interactive"])
