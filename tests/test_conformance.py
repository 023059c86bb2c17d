"""The prediction against what the real Gemini CLI sent. `conformance/record.py` records again."""

import json

import pytest
from forked import run_in_fork
from record import RECORDED, case_named
from support import IS_ROOT, Done, posix
from workspace import laid_out

RECORDINGS = json.loads(RECORDED.read_bytes())


@posix
@pytest.mark.parametrize("name", RECORDINGS)
def test_prediction_agrees_with_the_recording(name):
    case, expected = case_named(name), RECORDINGS[name]
    if not IS_ROOT and any(path.startswith("system/") for path in case.files):
        pytest.skip("only root's system settings are read")
    with laid_out(case) as space:
        command = ["check", "--probe", "--format", "json", *case.args]
        run = run_in_fork(command, space.cwd, space.env, b"")
    done = Done(run.returncode, run.stdout, run.stderr)
    if "failure" in expected:
        assert (done.status, set(done.rules)) == (1, {"invalid-settings"})
        return
    assert done.loaded == expected["mcp"]
    assert done.json["builtin_tools"] == expected["builtin"]
    assert all(tool["reason"] for tool in done.json["tools"] if not tool["loaded"])
    if "name-collision" not in done.rules:  # which of two tools survives is a race
        assert done.json["totals"]["declaration_chars"] == expected["mcp_chars"]
