"""The picker through Textual's pilot, and `edit` in a terminal."""

import asyncio
import os
import select
import tomllib
from collections import Counter
from functools import partial
from xml.etree import ElementTree

import pytest
from support import MCPBUDGET, REPO, eventually, posix, read_to_the_end, stub
from textual import events

from mcpbudget.gemini.catalog import Catalog, tool_from
from mcpbudget.gemini.history import Usage
from mcpbudget.picker.app import Picker
from mcpbudget.picker.shortening import shortened
from mcpbudget.picker.ticks import PickerInput
from mcpbudget.profiles import editing
from mcpbudget.project import Limits, open_project

FILE = "profiles/p.toml"
PROFILE = '# Mine\nbudget = 2\n\n[servers.repo]\ninclude = [\n    "read_file",  # needed\n]\n'
CELL_WIDTH = 12.2  # in a screenshot
HOSTILE = "[bold]x[/] [@click=app.quit]y[/] [/oops] \x1b]0;title\x07"


def tool(name, description, **annotations):
    properties = {"path": {"type": "string", "description": f"Where to. {description}"}}
    schema = {"type": "object", "properties": properties, "required": ["path"]}
    definition = {"name": name, "description": description, "inputSchema": schema}
    return tool_from({**definition, "annotations": annotations})


CATALOGS = {
    "repo": [
        tool("read_file", "Read the contents of a file.", readOnlyHint=True),
        tool("delete_branch", "Delete a branch for good."),
        tool("forbidden", "Never sent."),
    ],
    "tracker": [
        tool("get_issue", "Get one issue with its comments."),
        tool("read_file", "Read the contents of a file."),
    ],
}


def picker_on(box, profile=PROFILE, catalogs=CATALOGS, **options):
    servers = {name: {"command": name, "excludeTools": ["forbidden"]} for name in catalogs}
    box.servers({**servers, "unprobed": {"command": "unprobed"}})
    if profile is not None:
        box.profile("p", profile)
    project = open_project(box.work, env=box.env)
    for server in project.setup.servers:
        if server.name in catalogs:
            project.learn(server, Catalog(tuple(catalogs[server.name])))
    opened = editing.open_profile(project, "p", None, may_create=True)
    picker_input = PickerInput(
        opened=opened,
        budget=Limits().budget_for(project, opened.profile),
        save=partial(editing.save, project, opened, limits=Limits()),
        **options,
    )
    return Picker(picker_input)


def text_on(picker):
    """The screen, from Textual's picture of it."""
    lines = {}
    for text in ElementTree.fromstring(picker.export_screenshot()).findall(".//{*}g/{*}g/{*}text"):
        lines[text.get("y")] = lines.get(text.get("y"), "").ljust(column_of(text)) + text.text
    return "".join(lines.values()).replace("\xa0", " ")


def column_of(text):
    return round(float(text.get("x")) / CELL_WIDTH)


def drive(picker, *steps, size=(80, 24)):
    """A step is keys with spaces between them, a place to click, or a function to call.

    The keys of a step arrive at once, as they do over a slow connection. Gives the screen after
    each step.
    """

    async def run():
        screens = []
        async with picker.run_test(size=size) as pilot:
            for step in steps:
                if callable(step):
                    step()
                elif isinstance(step, tuple):
                    await pilot.click(offset=step)
                else:
                    for key in step.split():
                        picker.post_message(events.Key(key, " " if key == "space" else None))
                await pilot.pause()
                if picker.return_code is None:
                    screens.append(text_on(picker))
        return screens

    return asyncio.run(run())


def tables(box):
    return tomllib.loads(box.read(FILE))["servers"]


def test_the_screen_says_what_a_tool_does_and_costs(box):
    picker = picker_on(box, usage=Usage(Counter({"mcp_repo_read_file": 7})))
    first, second = drive(picker, "down", "down space down down down space")
    for text in (
        "1 tool (budget 2)",
        "[~] repo",
        "[x] read_file",
        "7 calls",
        "destructive?",
        "tools not known",
        "Only reads, as its server says.",
        "Reads like tracker/read_file.",
        "Read the contents of a file.",
        "path (string, required) Where to.",
    ):
        assert text in first
    assert "OVER BUDGET  3 tools (budget 2)" in second
    assert "Only reads (a guess)." in second
    assert box.read(FILE) == PROFILE


def test_a_search_finds_a_tool_however_fast_it_is_typed(box):
    picker = picker_on(box)
    found, *_ = drive(picker, "g e t space i s x backspace s enter", "ctrl+s")
    assert "Search: get iss " in found
    assert "[x] tracker/get_issue" in found
    assert "delete_branch" not in found
    assert box.read(FILE) == PROFILE + '\n[servers.tracker]\ninclude = [\n    "get_issue",\n]\n'


@pytest.mark.parametrize(
    ("profile", "keys", "expected"),
    [
        (PROFILE, "space", {"repo": {"include": ["read_file", "delete_branch"]}}),
        (PROFILE, "space space end space", {"unprobed": {}}),
        (PROFILE, "down down down space", {"repo": {"include": ["read_file"]}}),
        (None, "down space", {"repo": {"include": ["read_file"]}}),
        ("[servers.repo]", "down space", {"repo": {"exclude": ["read_file"]}}),
        ("[servers.repo]", "space down space", {"repo": {"include": ["read_file"]}}),
        ("[servers.gone]\n[servers.repo]", "left down space", {"repo": {}}),
    ],
)
def test_ticks_are_saved(box, profile, keys, expected):
    picker = picker_on(box, profile)
    drive(picker, keys, "ctrl+s")
    assert picker.edited
    assert tables(box) == expected


def test_ticks_that_are_taken_back_leave_the_file_alone(box):
    picker = picker_on(box, "[servers.repo] # whole\r\n")
    before = box.tree()
    drive(picker, "space space down space space", "ctrl+s")
    assert not picker.edited.is_written
    assert box.tree() == before


def test_the_mouse_ticks_and_folds(box):
    *_, folded = drive(picker_on(box), (6, 5), (20, 3), "ctrl+s")
    assert "▸ [~] repo" in folded
    assert "delete_branch " not in folded.partition("─repo")[0]
    assert tables(box) == {"repo": {"include": ["read_file", "delete_branch"]}}


def test_only_the_ticked_tools_can_be_shown(box):
    ticked, everything = drive(picker_on(box), "ctrl+t", "escape", size=(130, 24))
    assert "tracker" not in ticked
    assert "tracker" in everything


@pytest.mark.parametrize("key", ["escape", "ctrl+c", "ctrl+q"])
def test_changes_are_discarded_only_after_a_question(box, key):
    picker = picker_on(box)
    _, question, back, _ = drive(picker, "space", key, "enter", key, "d")
    assert "The profile is not saved." in question
    assert "[x] delete_branch" in back
    assert picker.return_code == 0
    assert box.read(FILE) == PROFILE


@pytest.mark.parametrize(("answer", "wants_switch"), [("y", True), ("escape", False)])
def test_a_switch_is_offered_after_saving(box, answer, wants_switch):
    picker = picker_on(box, offers_switch=True)
    _, question = drive(picker, "space", "ctrl+s", answer)
    assert "Switch to p now?" in question
    assert picker.wants_switch == wants_switch


def test_a_file_that_changed_meanwhile_is_kept(box):
    picker = picker_on(box)
    *_, refusal = drive(picker, "space", partial(box.profile, "p", "# Other\n"), "ctrl+s")
    assert "nothing was written" in refusal
    assert picker.edited is None
    assert box.read(FILE) == "# Other\n"


def test_a_servers_text_stays_text(box):
    catalogs = {"[red]s\x1b[2J": [tool("[/b]t\x1b[31m", HOSTILE)]}
    screens = drive(picker_on(box, None, catalogs), "", "down", "x", size=(110, 24))
    assert r"[red]s\x1b[2J" in screens[0]
    assert r"[red]s\x1b[2J/[/b]t\x1b[31m" in screens[1]
    assert screens[1].count(r"[bold]x[/] [@click=app.quit]y[/] [/oops] \x1b]0;title\x07") == 2
    assert "\x1b" not in "".join(screens)


def converse(box, args, exchanges, env=None):
    """Runs the command in a terminal, and types each answer once its cue has appeared."""
    import pty

    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    env = {**box.env, "TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24", **(env or {})}
    process = box.spawn([*MCPBUDGET, *args], env=env, **streams)
    os.close(terminal)
    seen = bytearray()

    def has_appeared(cue):
        while select.select([screen], [], [], 0)[0]:
            seen.extend(os.read(screen, 65536))
        return cue.encode() in seen

    for cue, answer in exchanges:
        eventually(partial(has_appeared, cue))
        os.write(screen, answer.encode())
    seen.extend(read_to_the_end(screen))
    os.close(screen)
    assert process.wait(60) == 0
    return seen.decode()


@posix
@pytest.mark.slow
def test_a_new_profile_is_probed_for_picked_and_used_without_colour(box):
    box.servers({"repo": stub(*REPO)})
    exchanges = [("Probe now?", "y\n"), ("Search:", "commits\r\x13"), ("Switch to", "y")]
    seen = converse(box, ["edit", "p"], exchanges, {"NO_COLOR": "1"})
    assert "Using p" in seen
    assert box.check().loaded == ["mcp_repo_list_commits"]
    for colour in ("[32m", ";32m", "[34m", ";34m", "38;2;", "38;5;"):
        assert colour not in seen


@posix
@pytest.mark.slow
@pytest.mark.parametrize("is_saved", [True, False])
def test_a_draft_opens_in_the_picker(box, is_saved):
    box.servers({"repo": stub(*REPO)})
    args = ["suggest", "p", "--read-only", "--probe", "--edit"]
    exchanges = [("list_commits", "delete\r\x03"), ("Discard", "d")]
    if is_saved:
        exchanges = [("list_commits", "delete\r\x13"), ("Switch to", "n")]
    converse(box, args, exchanges)
    assert box.path(FILE).exists() == is_saved
    if is_saved:
        assert "# read-only" in box.read(FILE)
        assert len(tables(box)["repo"]["include"]) == len(REPO)


def test_without_a_terminal_the_flags_are_proposed(box):
    assert "--add SERVER/TOOL" in box.run("edit", "p", status=2).err
    assert "--write" in box.run("suggest", "p", "--read-only", "--edit", status=2).err


def test_a_warm_check_imports_nothing_that_edits(box):
    box.servers({"repo": stub(*REPO)})
    box.profile("p", PROFILE)
    box.run("use", "p", status=0)
    done = box.run("check", env={"PYTHONPROFILEIMPORTTIME": "1"}, status=0, new_python=True)
    assert "mcpbudget.report.style" in done.err
    for module in ("textual", "tomlkit", "mcpbudget.picker", "editing", "profiles.selector"):
        assert module not in done.err


@pytest.mark.parametrize("columns", [80, 120])
@pytest.mark.parametrize("server", ["github", "company-internal-observability"])
def test_names_get_the_room_first(box, columns, server):
    names = [f"get_pull_request_{end}" for end in ("files", "status", "comments")]
    catalogs = {server: [tool(name, "Get it.") for name in names]}
    picker = picker_on(box, None, catalogs, usage=Usage(Counter({"mcp_other": 1})))
    (screen,) = drive(picker, "p u l l", size=(columns, 30))
    for name in names:
        assert f"[ ] {server}/{name} " in screen


@pytest.mark.parametrize(
    "pattern", ["{0}{1}{1}", "{1}{0}{1}", "{1}{1}{0}", "{1}{0}{1}{0}{1}", "{2}{0}{2}"]
)
def test_names_that_are_too_long_still_differ(pattern):
    names = [pattern.format(part, "word_" * 12, "語" * 40) for part in ("a", "b", "ab")]
    short = shortened(names, 60)
    assert len(set(short.values())) == len(names)
    assert all(len(name) + name.count("語") <= 60 for name in short.values())


@pytest.mark.parametrize(
    ("keys", "left"),
    [
        ("down space", ["read_file"]),
        ("down space space", ["read_file", "remove_branch"]),
        ("r e m o v e _ b down end enter", ["read_file"]),
        ("space space down down space", ["read_file"]),
    ],
    ids=["untick", "tick again", "search", "clear the server"],
)
def test_a_tool_that_is_gone_can_be_unticked(box, keys, left):
    picker = picker_on(box, '[servers.repo]\ninclude = ["read_file", "remove_branch"]\n')
    shown, *_ = drive(picker, "down", "up", keys, "ctrl+s")
    for text in ("[x] remove_branch", "no longer exists", "1 tool (", "may now be delete_branch"):
        assert text in shown
    assert tables(box)["repo"]["include"] == left
