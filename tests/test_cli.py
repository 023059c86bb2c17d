"""What every command shares: help, paths, errors, and output that suits where it goes."""

import json
import re
import shlex

import pytest
from support import REPO, SECRET, SETTINGS, USER, listed, posix, stub

from mcpbudget.cli import COMMANDS
from mcpbudget.report.style import cells

CLEAN = '{"mcpServers": {"repo": {"command": "x", "includeTools": ["a"]}}}'


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_use_real_options(box, command):
    text = box.run(command, "--help", status=0).out
    examples = re.findall(rf"(?m)^ +mcpbudget {command}\b(.*)", text)
    assert examples
    for example in examples:
        flags = [it for it in shlex.split(example.partition(" -- ")[0]) if it.startswith("--")]
        assert all(flag in text.partition("Options:")[2] for flag in flags)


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


@pytest.mark.parametrize(
    ("content", "cause"),
    [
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
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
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
    assert "\x1b" not in box.in_terminal("check", env={"NO_COLOR": "1"}).out
    assert "\x1b" not in box.run("check").out


def test_wide_characters_align_within_80_columns(box):
    box.servers({"社内の検索" * 5: stub(*REPO), "repo": stub("a")})
    lines = box.run("check", "--probe", env={"COLUMNS": "80"}).out.splitlines()
    assert len({cells(line.partition("project")[0]) for line in lines[1:3]}) == 1
    assert max(map(cells, lines)) <= 80


def test_a_console_without_utf8_gets_ascii(box):
    box.servers({"検索": stub(*REPO)})
    out = box.run(
        "check", "--probe", env={"PYTHONIOENCODING": "ascii"}, status=0, new_python=True
    ).out
    assert out.isascii()
    assert "##########" in out


def test_control_characters_never_reach_the_terminal(box):
    box.servers({"a_\x1b[2J\n::error::x": stub("evil\x1b]0;x\x07\u202e")})
    for command in (["check", "--probe"], ["tools"], ["lint", "--verbose"], ["probe"]):
        out = box.run(*command).text
        assert all(character.isprintable() or character == "\n" for character in out)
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
    assert SECRET[:6] not in done.text
    assert SECRET[-6:] not in done.text
