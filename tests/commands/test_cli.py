"""What every command shares: help, paths, errors, and output that suits where it goes."""

import json
import re
import shlex

import pytest
from support import REPO, SECRET, SETTINGS, USER, listed, posix, stub

from mcpbudget.commands.main import COMMANDS
from mcpbudget.core.secrets import MASK
from mcpbudget.report.style import cells

CLEAN = '{"mcpServers": {"repo": {"command": "x", "includeTools": ["a"]}}}'


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_use_real_options(box, command):
    text = box.run(command, "--help", status=0).out
    options = text.partition("Options:")[2]
    examples = re.findall(rf"(?m)^ +mcpbudget {command}\b(.*)", text)
    assert examples
    for example in examples:
        own_words = shlex.split(example.partition(" -- ")[0])
        for word in own_words:
            if word.startswith("--"):
                assert word in options


def test_version_names_the_release_that_is_modelled(box):
    assert "Gemini CLI 0.72.0" in box.run("--version", status=0).out


def test_profile_names_complete(box):
    box.profile("review", "")
    box.profile("triage", "")
    env = {
        "_MCPBUDGET_COMPLETE": "complete_bash",
        "COMP_WORDS": "mcpbudget use re",
        "COMP_CWORD": "2",
    }
    assert box.run(env=env).out.split() == ["review"]


def test_a_path_may_be_a_folder_a_file_or_stdin(box):
    box.write("other/.gemini/settings.json", CLEAN)
    box.write("loose.json", CLEAN)
    for path in ("other", "other/.gemini", "other/.gemini/settings.json", "loose.json", "-"):
        assert box.check(path, stdin=CLEAN.encode(), status=0).loaded == ["mcp_repo_a"]
    assert "no such file" in box.run("check", "missing", status=2).err


BROKEN_FILES = [
    (CLEAN.encode("utf-16"), "UTF-16"),
    (CLEAN.encode("utf-16-le"), "UTF-16"),
    (CLEAN.encode("utf-8-sig"), "BOM"),
    (CLEAN.replace('"x"', "“x”"), "smart quotes"),
    (CLEAN.replace('"x"', r'"C:\Users\x"'), "backslash"),
    (f"# servers\n{CLEAN}", "# comment"),
    (CLEAN[:30], "not closed"),
    ("", "empty"),
    ("[" * 100_000, "nested deeper"),
    (" " * 5 * 2**20, "larger than 4 MB"),
]


@pytest.mark.parametrize(
    ("content", "cause"), BROKEN_FILES, ids=[cause for _, cause in BROKEN_FILES]
)
def test_a_broken_file_is_a_finding_that_names_the_cause(box, content, cause):
    box.write(SETTINGS, content)
    (finding,) = box.check(status=1).json["findings"]
    assert (finding["rule"], finding["file"]) == ("invalid-settings", SETTINGS)
    assert cause in finding["message"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("budgit = 3", 'did you mean "budget"'),
        ('budget = "3"', "whole number"),
        ("budget = ", "not valid TOML"),
        ('[rules]\nover-budgt = "off"', 'did you mean "over-budget"'),
    ],
)
def test_a_broken_config_stops_the_job(box, content, said):
    box.write("mcpbudget.toml", content)
    error = box.run("check", status=2).err
    assert said in error
    assert re.search(r"mcpbudget\.toml:\d+:\d+", error)


def test_tools_says_where_each_tool_is_stopped(box, snapshot):
    repo = stub(*REPO, includeTools=["read_file", "delete_branch"], excludeTools=["delete_branch"])
    box.servers({"repo": repo})
    box.servers({"wiki": listed("search")}, USER, mcp={"excluded": ["wiki"]})
    snapshot("tools", box.run("tools", "--probe", status=0).out)
    (tool,) = box.run("tools", "del*", "--format", "json").json["tools"]
    assert '"delete_branch"' in box.read().splitlines()[tool["line"] - 1]
    assert 'did you mean "read_file"' in box.run("tools", "raed_file").out


def test_rules_explains_one(box):
    assert "Before:" in box.run("rules", "name-collision", status=0).out
    assert "name-collision" in box.run("rules", "name-colision", status=2).err


@posix
def test_colour_is_for_terminals_only(box):
    box.servers({"repo": {"command": "x"}})
    assert "\x1b[" in box.in_terminal("check").out
    with_no_color = box.in_terminal("check", env={"NO_COLOR": "1"}).out
    in_a_pipe = box.run("check").out
    for out in (with_no_color, in_a_pipe):
        assert "error[unknown-tool-count]" in out
        assert "\x1b" not in out


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("repo", 4),
        ("検索", 4),
        ("ｶﾅ", 2),
        ("e\u0301", 1),
        ("👍🏽", 2),
        ("a  ██▌", 6),
        ("検 █", 4),
    ],
)
def test_text_is_measured_in_terminal_columns(text, columns):
    assert cells(text) == columns


def test_a_report_in_ascii_with_bars_does_not_import_wcwidth(box):
    box.servers({"repo": stub(*REPO)})
    box.run("probe", status=0)
    env = {"PYTHONPROFILEIMPORTTIME": "1", "COLUMNS": "80"}
    done = box.run("check", env=env, status=0, new_python=True)
    assert "██████████" in done.out
    assert "mcpbudget.report.style" in done.err
    assert "wcwidth" not in done.err


def test_wide_characters_align_within_80_columns(box):
    box.servers({"社内の検索" * 5: stub(*REPO), "repo": stub("a")})
    lines = box.run("check", "--probe", env={"COLUMNS": "80"}).out.splitlines()
    # Each of these characters takes two columns.
    assert lines[1].startswith("社内の検索社内の検索社...  project")
    assert lines[2].startswith("repo" + " " * 21 + "  project")
    for line in lines:
        assert cells(line) <= 80


def test_a_console_without_utf8_gets_ascii(box):
    box.servers({"検索": stub(*REPO)})
    env = {"PYTHONIOENCODING": "ascii"}
    out = box.run("check", "--probe", env=env, status=0, new_python=True).out
    assert out.isascii()
    assert "##########" in out


@pytest.mark.parametrize(
    ("command", "names_the_tool"),
    [("check", False), ("tools", True), ("lint --verbose", True), ("probe", False)],
)
def test_control_characters_never_reach_the_terminal(box, command, names_the_tool):
    box.servers({"a_\x1b[2J\n::error::x": stub("evil\x1b]0;x\x07\u202e")})
    box.run("probe", status=0)
    out = box.run(*command.split()).text
    assert r"a_\x1b[2J\n::error::x" in out
    if names_the_tool:
        assert r"evil\x1b]0;x\x07\u202e" in out
    assert out.replace("\n", "").isprintable()
    assert not re.search(r"(?m)^\s*::", out)


@pytest.mark.parametrize("tail", ["", ",", ' "', "\\q"])
@pytest.mark.parametrize("format", ["text", "json", "github", "sarif", "markdown"])
def test_quoted_lines_hide_secrets_even_in_broken_files(box, tail, format):
    entry = {
        "url": f"https://me:{SECRET}@example.com/?key={SECRET}",
        "args": [SECRET, f"--token={SECRET}"],
        "headers": {"X": SECRET},
        "env": {"PLAIN": f"pa${SECRET}"},
    }
    text = json.dumps({"mcpServers": {"a_b": entry}})
    box.write(SETTINGS, f"{text[:-5]}{tail}{text[-5:]} // {SECRET}")
    done = box.run("check", "--format", format, status=1)
    assert SETTINGS in done.out
    if format == "text":
        assert re.search(rf"(?m)^1 \| .*{re.escape(MASK)}", done.out)
    assert SECRET[:6] not in done.text
    assert SECRET[-6:] not in done.text


def test_the_help_leads_with_six_commands_and_names_all(box):
    out = box.run("--help", env={"COLUMNS": "80"}, status=0).out
    listing = out[out.index("Commands:") :]
    assert re.findall(r"(?m)^  ([a-z-]+) ", listing) == COMMANDS[:6]
    assert all(name in listing for name in COMMANDS)
    assert "..." not in listing


@pytest.mark.parametrize(("command", "is_shown"), [("check", True), ("profiles", False)])
def test_geminis_flags_have_their_own_heading_or_are_out_of_sight(box, command, is_shown):
    options, _, flags = box.run(command, "--help").out.partition("How Gemini CLI is started:")
    assert ("--policy" in options, "--policy" in flags) == (False, is_shown)
    box.run(command, "--approval-mode", "plan", status=0)


def test_rules_explains_a_finding_of_lint(box):
    assert "0.8" in box.run("rules", "similar-tools", status=0).out


def test_other_programs_json_in_a_profiles_folder_is_not_ours(box):
    box.write("profiles/printer.json", {"name": "PLA", "model": "mk4"})
    box.write("profiles/list.json", [1])
    box.write("profiles/ours.json", {"mcpServers": {}})
    listed = box.run("profiles", "--format", "json").json["profiles"]
    assert [profile["name"] for profile in listed] == ["ours"]
    assert "not a profile" in box.run("use", "printer", status=2).err
