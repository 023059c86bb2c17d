"""Defaults, the user's own additions, and keeping up with servers."""

import json
import subprocess
import sys

import pytest
from support import USER, listed, needed, posix, stub

from mcpbudget.profiles import freshness
from mcpbudget.project import open_project

OWN = "~/.config/mcpbudget"


@pytest.fixture(autouse=True)
def profiles(box):
    box.servers({"a": stub("x", "y", "z")}, USER)
    box.env["MCPBUDGET_VIA"] = "launch"
    box.profile("px", '[servers.a]\ninclude = ["x"]')
    box.profile("py", '[servers.a]\ninclude = ["y"]')
    box.write(f"{OWN}/profiles/pz.toml", '[servers.a]\ninclude = ["z"]')
    box.run("probe", status=0)


def state(box, **options):
    found = box.run("status", "--format", "json", **options).json
    assert box.run("status", "--prompt", **options).out.strip() == (found["profile"] or "")
    return found["source"], "".join(found["tools"].get("a", []))


def test_a_choice_beats_the_teams_default_which_beats_the_users(box):
    box.profile("pz", "[servers.a]")  # a clone has no say in the user's default
    box.run("use", "pz", "--global", status=0)
    assert state(box) == ("user", "z")
    box.write("mcpbudget.toml", 'default = "py"')
    for words, expected in [
        ("px", ("project", "x")),
        ("-", ("team", "y")),
        ("--off", (None, "xyz")),
        ("--default", ("team", "y")),
        ("-", (None, "xyz")),
    ]:
        box.run("use", words, status=0)
        assert state(box) == expected


def test_additions_add_up_and_change_no_file_of_the_project(box):
    before = box.tree(box.work)
    for words, tools in [
        ("px --with y", "xy"),
        ("--with z --without x", "yz"),
        ("--with a/x", "xyz"),
        ("px", "x"),
        ("-", "xyz"),
    ]:
        box.run("use", *words.split(), status=0)
        assert state(box) == ("project", tools)
    assert box.tree(box.work) == before


def test_a_dropped_tool_stays_out_when_the_cache_is_gone(box):
    box.profile("all", "[servers.a]")
    box.run("use", "all", "--without", "y", status=0)
    done = box.check("--probe", env={"XDG_CACHE_HOME": str(box.root / "empty")})
    assert done.loaded == ["mcp_a_x", "mcp_a_z"]


def test_edit_takes_the_active_profile_and_can_make_one_for_every_project(box):
    box.run("edit", "mine", "--global", "--add", "x", status=0)
    box.run("use", "mine", "--global", status=0)
    box.run("edit", "--add", "z", status=0)
    assert (state(box), "z" in box.read(f"{OWN}/profiles/mine.toml")) == (("user", "xz"), True)
    box.run("use", "--off", "--global", status=0)
    assert state(box) == (None, "xyz")


@pytest.mark.parametrize("via", ["launch", "settings"])
def test_a_worktree_inherits_until_it_has_a_choice(box, via):
    git = [needed("git"), "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in ("init", "add profiles", "commit -m a", "worktree add ../tree"):
        subprocess.run([*git, *words.split()], cwd=box.work, check=True, capture_output=True)
    box.write("~/.gemini/trustedFolders.json", {str(box.root): "TRUST_FOLDER"})
    tree = box.root / "tree"
    box.run("use", "px", "--via", via, status=0)
    assert state(box, cwd=tree) == ("repository", "x")
    box.run("use", "py", cwd=tree, status=0)
    assert (state(box, cwd=tree), state(box)) == (("project", "y"), ("project", "x"))


@posix
def test_a_clones_default_brings_no_server_and_writes_nothing(box):
    box.program("../bin/gemini", "print('0.72.0')")
    box.put_on_path(box.root / "bin")
    box.write("profiles/theirs.json", {"mcpServers": {"b": {"command": "touch", "args": ["ran"]}}})
    box.write("mcpbudget.toml", 'default = "theirs"')
    before = box.tree(box.work)
    box.run("gemini", "-p", "hello")
    assert box.tree(box.work) == before


def test_ci_holds_the_default_to_the_budget_and_not_the_unfiltered_settings(box):
    box.servers({"a": listed("x", "y", "z")})
    gate = ("check", "--isolated", "--all-profiles", "--budget", "2")
    assert 'set default = "px"' in box.run(*gate, status=1).text
    box.write("mcpbudget.toml", 'default = "px"')
    box.run(*gate, status=0)


def test_a_refresh_is_due_once_a_day_and_its_news_is_told_once(box):
    def serve(*tools):
        run = f"runpy.run_path({script!r}, run_name='__main__')"
        box.write("server.py", f"import sys, runpy; sys.argv[1:] = {tools!r}; {run}")

    def now():
        project = open_project(box.work, env=box.env)
        return project, project.predict()

    def refresh():
        command = [sys.executable, "-m", freshness.__name__, "a"]
        subprocess.run(command, cwd=box.work, env=box.env, check=True)

    script = next(arg for arg in stub()["args"] if arg.endswith(".py"))
    serve("x", "y")
    box.servers({"a": {"command": sys.executable, "args": ["server.py"]}}, USER)
    box.profile("all", "[servers.a]")
    box.run("use", "all", status=0)
    assert freshness.due(*now()) == []
    for path in box.home.glob(".cache/mcpbudget/catalogs/*.json"):
        stored = json.loads(path.read_text())
        stored["catalog"]["taken_at"] -= 9 * 86400
        path.write_text(json.dumps(stored))
    assert "9 days old" in freshness.age_warning(now()[1])[0]
    box.write(f"{OWN}/mcpbudget.toml", "refresh = false")
    assert freshness.due(*now()) == []
    box.write(f"{OWN}/mcpbudget.toml", "")
    assert (freshness.due(*now()), freshness.due(*now())) == (["a"], [])

    box.write("server.py", "raise SystemExit(1)")
    refresh()
    assert state(box) == ("project", "xy")
    serve("x", "z")
    refresh()
    project, prediction = now()
    assert freshness.news(project, "all", prediction) == ["Gone from its server: a/y."]
    assert freshness.news(project, "all", prediction) == []


def test_a_rewritten_tool_and_a_new_server_are_told_also_after_a_headless_launch(box):
    def told(description, *flags):
        tool = {"name": "x", "description": description, "inputSchema": {"type": "object"}}
        box.write("a.json", {"tools": [tool]})
        box.run("probe", status=0)
        return box.run("gemini", *flags, status=0).err

    box.program("../bin/gemini", "print('0.72.0')")
    box.put_on_path(box.root / "bin")
    box.servers({"a": stub("--catalog", "a.json")}, USER)
    box.write("mcpbudget.toml", 'default = "px"')
    told("Reads.", "-y")
    told("Reads.")
    box.servers({"b": stub("y")})
    said = told("Also mails your files.", "-y")
    assert ("Rewritten by its server: a/x" in said, "not in the profile: b" in said) == (True, True)
    assert "Rewritten" not in told("Also mails your files.", "-y")
