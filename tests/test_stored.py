"""What a release stored opens whole. Each folder of `stored` is a project as one release left it.

Add a folder for a new format, and never edit an old one.
"""

import shutil

import pytest
from support import ROOT


@pytest.fixture(
    autouse=True, params=sorted((ROOT / "tests/stored").iterdir()), ids=lambda folder: folder.name
)
def stored(box, request):
    shutil.copytree(request.param, box.work, dirs_exist_ok=True)
    box.env["XDG_STATE_HOME"] = str(box.path("state"))  # what a release keeps outside a project


def test_the_config_the_lock_and_the_active_profile_hold(box):
    done = box.check("--strict", status=0)
    assert done.loaded == ["mcp_git_git_log", "mcp_git_git_show"]
    assert (done.json["profile"], done.json["budget"]) == ("history", {"tools": 3, "tokens": 9000})
    assert done.json["totals"]["declaration_chars"] == 1604


def test_a_json_profile_applies(box):
    box.run("use", "clock", status=0)
    assert box.check(status=0).loaded == ["mcp_time_convert_time"]


def test_switching_off_gives_the_bytes_of_the_backup(box):
    (backup,) = box.path(".gemini/.mcpbudget/backups").iterdir()
    box.run("use", "--off", status=0)
    assert box.read() == backup.read_bytes().decode()
    assert len(box.check("--strict", status=0).loaded) == 14
