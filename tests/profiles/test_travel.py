"""Profiles, configuration and catalogs that follow the user from folder to folder."""

import shutil
import tomllib

import pytest
from support import REPO, STUB, TRACKER, USER, listed, posix, stub

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files
from mcpbudget.core.storage import digest
from mcpbudget.core.tool_names import ToolNames
from mcpbudget.profiles.load import ProfileFolders, Selection
from mcpbudget.project import open_project

USER_PROFILES = "~/.config/mcpbudget/profiles"


def folder(box, name):
    path = box.path(name)
    path.mkdir(parents=True, exist_ok=True)
    return path


def project_in(box, name):
    return open_project(folder(box, name), env=box.env)


@pytest.mark.parametrize(
    ("files", "start", "root"),
    [
        ([".git/HEAD"], "a/b", "."),
        ([".git", "../mcpbudget.toml"], "a/b", "."),
        ([".git", "a/mcpbudget.toml"], "a/b", "a"),
        ([".git", "a/.gemini/settings.json"], "a/b", "a"),
        ([".git", "a/profiles/p.toml"], "a/b", "a"),
        ([".git", "a/profiles/models.py"], "a/b", "."),
        ([".git", "mcpbudget.toml", "a/.git"], "a/b", "a"),
        (["mcpbudget.toml"], "a/b", "."),
        ([], "a/b", "a/b"),
        ([USER, "~/.git", "~/mcpbudget.toml"], "~/a/b", "~/a/b"),
        ([USER], "~/.", "~/."),
    ],
)
def test_the_root(box, files, start, root):
    for name in files:
        box.write(name, "")
    assert project_in(box, start).root == box.path(root)


@posix
@pytest.mark.parametrize(("mode", "file"), [(0o777, "mcpbudget.toml"), (0o1777, ".git")])
def test_a_folder_that_anyone_can_write_is_no_project(box, mode, file):
    box.write(file, "")
    box.work.chmod(mode)
    assert project_in(box, "a").root == box.path("a")


def test_a_subfolder_with_settings_still_finds_what_is_above(box):
    box.write("mcpbudget.toml", "budget = 7")
    box.profile("p", "[servers.own]")
    box.servers({"own": listed("t"), "other": listed("u")}, "a/.gemini/settings.json")
    assert project_in(box, "a").config.budget == 7
    assert box.check("--profile", "p", cwd=box.path("a"), status=0).loaded == ["mcp_own_t"]


def test_profiles_dir_is_relative_to_its_file(box):
    box.write("mcpbudget.toml", 'profiles_dir = "tools/mcp"')
    box.write("a/.gemini/settings.json", {})
    assert project_in(box, "a").config.profile_folders[0] == box.path("tools/mcp")


def test_a_subfolder_gets_the_rest_of_the_profile(box):
    box.servers({"repo": listed("a")})
    box.servers({"mine": stub("t", "u"), "other": listed("v")}, USER)
    box.profile("p", '[servers.repo]\n[servers.mine]\ninclude = ["t"]')
    box.profile("typo", "[servers.repos]")
    below = folder(box, "src")
    done = box.check("--profile", "p", "--probe", cwd=below, status=0)
    assert done.loaded == ["mcp_mine_t"]
    assert "server-in-parent-folder" in done.rules
    assert "only a parent folder's settings have repo" in done.out
    assert 'did you mean "repo"' in box.run("check", "--profile", "typo", cwd=below, status=1).out
    assert "leaves out repo" in box.run("init", cwd=below, status=0).out
    assert list(below.iterdir()) == []
    assert (
        "only a parent folder's settings have repo" in box.run("use", "p", cwd=below, status=0).text
    )


def test_an_optional_server_may_be_absent_or_off(box):
    box.servers({"here": listed("t"), "off": listed("u")}, mcp={"excluded": ["off"]})
    tables = [f"[servers.{name}]\noptional = true\n" for name in ("here", "off", "absent")]
    box.profile("p", "".join(tables))
    done = box.check("--profile", "p", status=0)
    assert (done.loaded, done.rules) == (["mcp_here_t"], ["missing-server"])


def load(box, name):
    return ProfileFolders(Files(), project_in(box, ".").config.profile_folders).load(name)


def test_extends(box):
    parent_text = 'description = "d"\nbudget = 5\n[servers.a]\ninclude = ["x"]\n[servers.b]\n'
    parent = box.write(f"{USER_PROFILES}/p.toml", parent_text)
    box.profile("p", 'extends = "p"\nmax_tokens = 9\n[servers.a]\nexclude = ["y"]')
    box.profile("q", 'extends = "p"\nmax_tokens = 8')
    profile = load(box, "q")
    assert profile.servers == {"a": Selection(exclude=["y"]), "b": Selection()}
    assert (profile.description, profile.budget, profile.max_tokens) == ("d", 5, 8)
    assert profile.locate("a", "exclude", "y").path == box.path("profiles/p.toml")
    assert profile.locate("b").path == profile.locate_budget().path == parent
    parent.write_text(parent_text.replace('"d"', '"e"'))
    assert load(box, "q").digest == profile.digest
    parent.write_text(parent_text + "read_only = true")
    assert load(box, "q").digest != profile.digest


def test_the_digest_of_a_profile_without_a_parent_is_the_stored_one(box):
    box.profile("p", "[servers.a]")
    assert load(box, "p").digest == digest({"servers": {"a": {}}, "description": ""})


@pytest.mark.parametrize(
    ("parent", "message"),
    [
        ("p", "p cannot extend itself"),
        ("loop", "p extends loop extends p"),
        ("../gone", 'there is no profile "../gone" for p to extend'),
        ("j", "j is a JSON profile"),
        ("users", 'there is no profile "loop" for users to extend'),
    ],
)
def test_a_parent_that_cannot_be_extended(box, parent, message):
    box.profile("p", f'extends = "{parent}"')
    box.profile("loop", 'extends = "p"')
    box.write("profiles/j.json", {})
    box.write(f"{USER_PROFILES}/users.toml", 'extends = "loop"')
    with pytest.raises(UserError, match=message) as raised:
        load(box, "p")
    assert raised.value.location.start == 0


def test_a_global_draft_works_in_a_project_without_its_servers(box):
    box.servers({"repo": stub(*REPO)})
    box.servers({"tracker": stub(*TRACKER)}, USER)
    box.run("suggest", "look", "--read-only", "--probe", "--write", "--global", status=0)
    assert not box.path("profiles").exists()
    done = box.check("--profile", "look", cwd=folder(box, "~/other"), status=0)
    assert done.loaded == ["mcp_tracker_get_issue"]
    box.profile("look", "")
    again = box.run("suggest", "look", "--read-only", "--write", "--global", "--force", status=0)
    assert "profiles/look.toml has that name" in again.err


def test_the_documented_way_passes_in_ci(box):
    box.servers({"repo": stub(*REPO)})
    box.servers({"big": stub(*[f"t{number}=ro" for number in range(50)])}, USER)
    box.run("init", "--probe", status=0)
    assert tomllib.loads(box.read("mcpbudget.toml"))["budget"] == 40
    box.check("--profile", "default", status=0)
    box.run("suggest", "look", "--read-only", "--write", status=0)
    box.run("probe", "--lock", status=0)
    shutil.rmtree(box.home)
    box.run("check", "--isolated", "--all-profiles", status=0)


def server_named_by_folder():
    """A server whose one tool is named in the file `name`, in the folder where it starts."""
    code = "import runpy, sys; sys.argv[1:] = [open('name').read()]; "
    code += f"runpy.run_path({str(STUB)!r}, run_name='__main__')"
    return {**stub(), "args": ["-c", code]}


def test_a_users_catalog_travels_but_a_failure_and_a_projects_do_not(box):
    server = server_named_by_folder()
    box.servers({"s": server}, USER)
    for name in ("a", "b"):
        box.write(f"{name}/name", name)
        box.run("probe", cwd=box.path(name), status=0)
    box.run("probe", cwd=folder(box, "broken"), status=1)
    box.servers({"s": server}, "clone/.gemini/settings.json")
    box.write("clone/name", "poison")
    box.run("probe", cwd=box.path("clone"), status=0)
    box.servers({"s": server}, "unprobed/.gemini/settings.json")

    assert box.check(cwd=box.path("a")).loaded == ["mcp_s_a"]
    assert box.check(cwd=folder(box, "new"), status=0).loaded == ["mcp_s_b"]
    assert box.check(cwd=box.path("broken")).loaded == []
    assert "unknown-tool-count" in box.check(cwd=box.path("unprobed")).rules


@pytest.mark.parametrize("settings", [{"cwd": "."}, {"args": ["server.py", "t"]}])
def test_a_server_that_depends_on_the_folder_does_not_travel(box, settings):
    box.servers({"s": stub("t", **settings)}, USER)
    box.write("a/server.py", STUB.read_text())
    assert box.check("--probe", cwd=box.path("a")).loaded == ["mcp_s_t"]
    assert "unknown-tool-count" in box.check(cwd=folder(box, "b")).rules


def test_a_tool_that_disappears_is_reported_and_not_replaced(box):
    box.servers({"hub": stub("get_pull_request", "merge_pull_request")})
    box.profile("p", '[servers.hub]\ninclude = ["get_pull_request"]')
    box.run("use", "p", status=0)
    box.edit('"get_pull_request"', '"get_me"')
    active = box.run("check", "--probe", env={"COLUMNS": "200"}).out
    assert '"get_pull_request", which hub no longer offers' in active
    planned = box.run("check", "--profile", "p", status=1).out
    assert 'hub has no tool "get_pull_request"' in planned
    assert "did you mean" not in active + planned + box.run("tools", "got_pull_request").out


@pytest.mark.parametrize(
    ("written", "offered", "kind"),
    [
        ("getIssue", "get_issue", "typo"),
        ("getissue", "get-issue", "typo"),
        ("raed_file", "read_file", "typo"),
        ("read_fle", "read_file", "typo"),
        ("read_fille", "read_file", "typo"),
        ("get_reposatory", "get_repository", "typo"),
        ("list_issue", "list_issues", "typo"),
        ("get_issue", "fetch_issue", "synonym"),
        ("create_issue", "issue_create", "synonym"),
        ("get_pull_request", "merge_pull_request", None),
        ("get_pull_request", "get_pull_request_files", None),
        ("get_secret", "set_secret", None),
        ("lock_user", "unlock_user", None),
        ("star_job", "start_job", None),
        ("delete_role", "delete_rule", None),
        ("delete_file", "delete_files", None),
        ("get_commit", "get_comment", None),
        ("get_contact", "get_contract", None),
        ("query_v1", "query_v2", None),
        ("csv_to_json", "json_to_csv", None),
        ("git_fetch", "git_show", None),
        ("検索", "削除", None),
    ],
)
def test_a_proposal_does_the_same_thing(written, offered, kind):
    names = ToolNames([offered])
    assert bool(names.meant_by(written)) == (kind is not None)
    assert bool(names.misspelt_as(written)) == (kind == "typo")
