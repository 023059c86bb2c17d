"""What a release stored opens whole. Each folder of `stored` is a project as one release left it.

Add a folder for a new format, and never edit an old one.
"""

import shutil

import pytest
from support import ROOT

from mcpbudget.profiles.active import choice_file


@pytest.fixture(
    autouse=True,
    params=sorted((ROOT / "tests/stored").glob("[0-9]*")),
    ids=lambda folder: folder.name,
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


def test_check_asks_for_a_new_use_of_an_earlier_releases_switch(box):
    assert "run `mcpbudget use history`" in box.run("check", status=0).out
    box.run("use", "history", status=0)
    assert "profile-drift" not in box.check(status=0).rules


@pytest.mark.parametrize("path", sorted((ROOT / "tests/stored/choices").iterdir()))
def test_a_choice_holds(box, path):
    box.run("use", "--off", status=0)
    box.write(choice_file(str(box.work), box.env), path.read_bytes())
    assert box.check(status=0).loaded == ["mcp_git_git_log", "mcp_git_git_show"]
