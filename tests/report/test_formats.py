"""Reports for programs and for CI."""

import json
import re
import shutil

import pytest
from jsonschema import validate
from support import ROOT, SETTINGS, listed

import mcpbudget
from mcpbudget.syntax.schema import load_schema

HOSTILE = "a_|<b>[x](y)`%0A\n::error::@all"


@pytest.fixture
def examples(box):
    for name in ("examples", "profiles"):
        shutil.copytree(ROOT / name, box.work / name)
    return box


@pytest.mark.parametrize("format", ["text", "github", "markdown"])
@pytest.mark.parametrize(("name", "status"), [("examples", 0), ("examples/broken", 1)])
def test_the_examples(examples, snapshot, name, status, format):
    done = examples.run(
        "check", name, "--isolated", "--all-profiles", "--format", format, status=status
    )
    snapshot(f"{name.replace('/', '-')}-{format}", done.out)


@pytest.mark.parametrize("name", ["examples", "examples/broken"])
def test_json_fits_its_published_schema(examples, name):
    report = examples.check(name, "--all-profiles").json
    validate(report, load_schema("report"))
    assert report["tools"]


def test_annotations_stay_one_command_each(box):
    box.write("a,b/.gemini/settings.json", {"mcpServers": {HOSTILE: listed("a")}})
    done = box.run("check", "a,b", "--isolated", "--format", "github")
    annotation, _verdict = done.out.splitlines()
    assert annotation.startswith("::warning file=a%2Cb/.gemini/settings.json,line=3,col=5,title=")
    assert "%250A%0A::error" in annotation


def test_markdown_stays_text(box):
    box.servers({HOSTILE: listed("a")})
    lines = box.run("check", "--format", "markdown").out.splitlines()
    server_row, finding_row = [line for line in lines if "(y)" in line]
    cell_border = r"(?<!\\)\|"
    assert len(re.findall(cell_border, server_row)) == 5
    assert len(re.findall(cell_border, finding_row)) == 6
    assert not re.search(r"<b>|(?<!\\)[\[`@]", server_row + finding_row)


def test_sarif_points_at_rules_and_places(box):
    box.servers({HOSTILE: {"command": "x"}})
    log = json.loads(box.run("check", "--format", "sarif", status=1).out)
    (run,) = log["runs"]
    assert (log["version"], len(run["results"])) == ("2.1.0", 2)
    assert all(rule["help"]["text"] for rule in run["tool"]["driver"]["rules"])
    texts = re.findall(r'"text": (".*")', json.dumps(log, indent=0))
    assert any("{{NAME}}" in text for text in texts)
    assert not any(re.search("[{}]", re.sub("{{|}}", "", text)) for text in texts)
    end = 5 + len(json.dumps(HOSTILE))
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["locations"][0]["physicalLocation"] == {
            "artifactLocation": {"uri": SETTINGS},
            "region": {"startLine": 3, "startColumn": 5, "endLine": 3, "endColumn": end},
        }
        assert "\\[x\\](y)" in result["message"]["text"]


def test_the_python_api(examples, monkeypatch):
    monkeypatch.setenv("HOME", str(examples.home))
    path = examples.work / "examples"
    report = mcpbudget.check(path, isolated=True)
    assert (report.ok, report.mcp_tools, report.exact) == (True, 26, True)
    assert len([tool for tool in report.tools if tool.loaded]) == 26
    assert mcpbudget.check(path, isolated=True, budget=5).findings[0].rule == "over-budget"
    assert mcpbudget.check(path, isolated=True, profile="minimal").mcp_tools == 0
    with pytest.raises(mcpbudget.UserError):
        mcpbudget.check(path / "missing")
