"""The prediction against what the real Gemini CLI sent. `conformance/record.py` records again."""

import os

import pytest
from predicted import report_for
from record import case_named, read_recordings
from server_cases import SERVER_CASES
from startup_cases import REFUSED_CASES
from support import IS_ROOT
from workspace import laid_out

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
        report = report_for(case, space)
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
