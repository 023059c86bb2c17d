"""`edit --add` and `--drop`."""

import json
import random
import tomllib

import pytest
from support import REPO, TRACKER, USER, posix, stub

from mcpbudget.core.errors import Refusal
from mcpbudget.profiles import editing
from mcpbudget.profiles.selector import changes_for, kept_tools
from mcpbudget.project import Limits, open_project

FILE = "profiles/p.toml"
COMMENTED = """\
# For reviews
budget = 9  # enough

[servers.repo]  # the code
include = [
    "search_code",  # to find things
    # and to read them:
    'read_file',
]

# Only to look
[servers.tracker]
read_only = true
"""


@pytest.fixture
def work(box):
    servers = {
        "repo": stub(*REPO),
        "tracker": stub(*TRACKER, "read_file=ro"),
        "narrow": stub("one", "two", "three", includeTools=["one"], excludeTools=["three"]),
    }
    box.servers(servers)
    box.servers({"mine": stub("note", "odd*")}, USER)
    box.run("probe", status=0)
    return box


def edit(box, words):
    """Edits the profile p in process. `+x` adds x, and `-x` drops it."""
    project = open_project(box.work, env=box.env)
    opened = editing.open_profile(project, "p", None, may_create=True)
    added = [word.removeprefix("+") for word in words.split() if word.startswith("+")]
    dropped = [word.removeprefix("-") for word in words.split() if word.startswith("-")]
    changes = changes_for(opened.profile, opened.base, added, dropped)
    return editing.save(project, opened, changes, Limits())


TABLES = [
    # before, the edit, after
    ("", "+search_code", {"repo": {"include": ["search_code"]}}),
    ("", "+repo", {"repo": {}}),
    ("", "+repo/*_co*", {"repo": {"include": ["search_code", "list_commits"]}}),
    ("", "+repo -delete_branch", {"repo": {"exclude": ["delete_branch"]}}),
    ("", "+note", {"mine": {"optional": True, "include": ["note"]}}),
    ("", "+mine/odd*", {"mine": {"optional": True, "include": ["odd[*]"]}}),
    ("", "+narrow/t*", {"narrow": {"include": ["two"]}}),
    ("repo = {}", "+search_code", {"repo": {}}),
    ("repo = {}", "-read_file", {"repo": {"exclude": ["read_file"]}}),
    ("repo = {}", "-repo +search_code", {"repo": {"include": ["search_code"]}}),
    ("repo = {}", "-repo/*", {}),
    ("narrow = {}", "+two", {"narrow": {"include": ["one", "two"]}}),
    ("repo.include = ['s*']", "+search_code", {"repo": {"include": ["s*"]}}),
    ("repo.include = ['s*']", "+list_commits", {"repo": {"include": ["s*", "list_commits"]}}),
    ("repo.include = ['s*']", "-search_code", {}),
    (
        "repo.include = ['*_*', 'read_file']",
        "-read_file",
        {"repo": {"include": ["*_*"], "exclude": ["read_file"]}},
    ),
    ("repo.exclude = ['read_file']", "+repo/read_file", {"repo": {}}),
    (
        "repo.exclude = ['*_co*', 'drop_*']",
        "+search_code",
        {"repo": {"include": ["read_file", "delete_branch", "search_code"], "exclude": ["drop_*"]}},
    ),
    (
        "tracker = {read_only = true, optional = true}",
        "+add_comment",
        {"tracker": {"optional": True, "include": ["get_issue", "read_file", "add_comment"]}},
    ),
    (
        "tracker.read_only = true",
        "-get_issue",
        {"tracker": {"read_only": True, "exclude": ["get_issue"]}},
    ),
    ("repo.include = ['gone', 'read_file']", "-gone", {"repo": {"include": ["read_file"]}}),
    ("absent.include = ['a', 'b']", "-absent/a", {"absent": {"include": ["b"]}}),
    ("absent = {}\nrepo = {}", "-absent", {"repo": {}}),
    ("absent = {}", "+repo", {"absent": {}, "repo": {}}),
]


@pytest.mark.slow
def test_a_table_changes_no_more_than_it_must(work):
    for before, words, after in TABLES:
        work.profile("p", f"[servers]\n{before}\n")
        edit(work, words)
        assert tomllib.loads(work.read(FILE))["servers"] == after, (before, words)


TEXTS = [
    # the edit, a part of the text, what it becomes
    ("+list_commits", "'read_file',\n", "'read_file',\n    \"list_commits\",\n"),
    ("-search_code", '    "search_code",  # to find things\n', ""),
    ("-repo", COMMENTED[COMMENTED.index("[servers.repo]") : COMMENTED.index("# Only")], ""),
    ("-get_issue", "read_only = true\n", 'read_only = true\nexclude = [\n    "get_issue",\n]\n'),
    ("+narrow", "read_only = true\n", "read_only = true\n\n[servers.narrow]\n"),
]


@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_comments_order_line_endings_and_encoding_stay(work, newline, encoding):
    for words, old, new in TEXTS:
        path = work.write(FILE, COMMENTED.replace("\n", newline).encode(encoding))
        edit(work, words)
        expected = COMMENTED.replace(old, new).replace("\n", newline)
        assert path.read_bytes() == expected.encode(encoding), words


def test_a_new_key_goes_above_the_next_tables_comment(work):
    work.profile("p", "[servers.repo]\n\n# Next\n[servers.tracker]\n")
    edit(work, "-search_code")
    assert '"search_code",\n]\n\n# Next\n[servers.tracker]' in work.read(FILE)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('include = [\n  "read_file", "search_code", # why\n]', "-search_code"),
        ('exclude = [\n  # why\n  "delete_branch",\n]', "+delete_branch"),
        ("read_only = true # why", "+delete_branch"),
    ],
)
def test_a_comment_outlives_what_stood_beside_it(work, table, words):
    work.profile("p", f"[servers.repo]\n{table}\n")
    edit(work, words)
    assert work.read(FILE).count("# why") == 1


def test_a_dropped_tables_heading_is_kept_apart_from_the_next(work):
    work.profile("p", "# Code\n[servers.repo]\n\n# Issues\n[servers.tracker]\n")
    edit(work, "-repo")
    assert work.read(FILE) == "# Code\n\n# Issues\n[servers.tracker]\n"


def test_a_tool_can_be_named_as_it_is_sent(work):
    edit(work, "+mcp_repo_read_file")
    assert tomllib.loads(work.read(FILE))["servers"] == {"repo": {"include": ["read_file"]}}


LAYOUTS = [
    COMMENTED,
    "servers = {repo = {exclude = ['d*']}, tracker = {include = ['*_issue'], read_only = true}}",
    "servers.repo.read_only = true\nservers.narrow.optional = true\nbudget = 20\n",
    "[servers]\nrepo.include = ['*']\ntracker = {}\n[servers.mine]\nread_only = false",
    "extends = 'base'\n[servers.tracker]\nexclude = ['close_issue']\n",
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_edits_keep_exactly_the_tools_asked_for(work, layout):
    work.profile("base", COMMENTED)
    work.profile("p", layout)
    opened = editing.open_profile(
        open_project(work.work, env=work.env), "p", None, may_create=False
    )
    expected = {str(tool) for tool in kept_tools(opened.profile, opened.base)}
    names = [f"{tool.server}/{tool.name}" for tool in opened.base.tools if tool.name != "three"]
    chance = random.Random(13)
    for _ in range(12):
        added = set(chance.sample(names, 1))
        dropped = set(chance.sample(names, 3))
        words = [f"+{name}" for name in added] + [f"-{name}" for name in sorted(dropped)]
        loaded = edit(work, " ".join(words)).result.prediction.loaded
        expected = (expected | added) - dropped
        assert {f"{tool.server}/{tool.name}" for tool in loaded} == expected


def test_a_parent_is_never_edited(work):
    work.profile("base", COMMENTED)
    work.profile("p", 'extends = "base"\n')
    edit(work, "+list_commits -tracker")
    assert work.read("profiles/base.toml") == COMMENTED
    assert tomllib.loads(work.read(FILE))["servers"] == {
        "repo": {"include": ["search_code", "read_file", "list_commits"]},
        "tracker": {"include": []},
    }


def test_no_change_leaves_the_file_alone(work):
    work.profile("p", COMMENTED)
    before = work.tree()
    done = work.run("edit", "p", "--add", "search_code", "--drop", "close_issue", status=0)
    assert "needs no change" in done.out
    assert work.tree() == before


@pytest.mark.parametrize("before", [None, COMMENTED])
def test_a_file_that_changed_meanwhile_is_not_overwritten(work, before):
    if before:
        work.profile("p", before)
    project = open_project(work.work, env=work.env)
    opened = editing.open_profile(project, "p", None, may_create=True)
    work.profile("p", "# Another's\n")
    changes = changes_for(opened.profile, opened.base, ["list_commits"], [])
    with pytest.raises(Refusal, match="meanwhile"):
        editing.save(project, opened, changes, Limits())
    assert work.read(FILE) == "# Another's\n"


REFUSALS = [
    ("p --add read_file", 2, "repo/read_file and tracker/read_file"),
    ("p --add repo/serach_code", 2, 'did you mean "repo/search_code"?'),
    ("p --add getIssue", 2, 'did you mean "tracker/get_issue"?'),
    ("p --add trakcer/get_issue", 2, 'did you mean "tracker"?'),
    ("p --add list_commits --drop nothing", 2, 'no server or tool "nothing"'),
    ("p --add three", 1, "cannot add this tool: excludeTools"),
    ("q --drop repo", 2, 'there is no profile "q"'),
    ("../q --add repo", 2, "cannot be the name"),
    ("whole --add repo", 2, "JSON profile"),
    ("broken --add repo", 2, "not valid TOML"),
    ("p", 2, "--add"),
]


def test_a_refusal_says_why_and_writes_nothing(work):
    work.profile("p", COMMENTED)
    work.profile("broken", "[servers")
    work.write("profiles/whole.json", {"mcpServers": {}})
    before = work.tree()
    for words, status, message in REFUSALS:
        assert message in work.run("edit", *words.split(), status=status).err
    assert work.tree() == before


def test_a_server_is_probed_only_on_request(box):
    box.servers({"repo": stub(*REPO)})
    assert "add --probe" in box.run("edit", "p", "--add", "repo/read_file", status=2).err
    done = box.run("edit", "p", "--add", "read_file", "--probe", "--format", "json", status=0)
    assert done.json["added"] == [{"server": "repo", "name": "read_file"}]
    assert done.json["written"]


def test_a_tool_that_would_run_unasked_is_not_added(box):
    box.servers({"repo": stub(*REPO, includeTools=["read_file"], trust=True)})
    done = box.run("edit", "p", "--add", "delete_branch", "--probe", status=1)
    assert "without confirmation" in done.err
    assert not box.path(FILE).exists()


@posix
def test_a_link_out_of_the_project_needs_consent(work):
    outside = work.write("../outside/p.toml", COMMENTED)
    work.path("profiles").symlink_to(outside.parent)
    assert "outside the project" in work.run("edit", "p", "--drop", "repo", status=2).err
    assert outside.read_text() == COMMENTED
    work.run("edit", "p", "--drop", "repo", "--allow-write", outside, status=0)
    assert "servers.repo" not in outside.read_text()


@pytest.mark.parametrize("active", ["p", "child"])
def test_the_active_profile_is_applied_again(work, active):
    own_settings = work.read()
    work.profile("p", COMMENTED)
    work.profile("child", 'extends = "p"')
    work.run("use", active, status=0)
    done = work.run("edit", "p", "--add", "list_commits", status=0)
    assert f"Applied {active} again" in done.out
    assert "list_commits" in json.loads(work.read())["mcpServers"]["repo"]["includeTools"]
    work.run("use", "--off", status=0)
    assert work.read() == own_settings


def test_an_active_profile_over_budget_is_saved_but_not_applied(work):
    work.profile("p", COMMENTED.replace("9", "4"))
    work.run("use", "p", status=0)
    settings = work.read()
    done = work.run("edit", "p", "--add", "list_commits", status=1)
    assert "over-budget" in done.out
    assert "still hold p as it was" in done.out
    assert "list_commits" in work.read(FILE)
    assert work.read() == settings


def test_a_profile_chosen_for_each_launch_changes_no_settings(work):
    work.profile("p", COMMENTED)
    work.run("use", "p", "--via", "launch", status=0)
    settings = work.read()
    assert "next launch" in work.run("edit", "p", "--add", "list_commits", status=0).out
    assert "not in includeTools" in work.run("edit", "p", "--add", "two", status=1).err
    assert work.read() == settings
