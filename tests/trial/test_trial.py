"""`trial` through the command line, against a scripted model on loopback."""

import json
import re
import signal
import subprocess
import threading
import tomllib

import pytest
from scripted_model import APIS, KEY, Answer, ScriptedModel
from support import MCPBUDGET, QUIET, REPO, TRACKER, USER, eventually, posix, stub

from mcpbudget.real.session import first_request

pytestmark = pytest.mark.usefixtures("sdks")
READ = "mcp_repo_read_file"
SEARCH = "mcp_repo_search_code"
ANSWERS = {
    "right": Answer([(READ, {"id": "a", "wait_for_previous": True})]),
    "wrong_tool": Answer([(SEARCH, {})]),
    "bad_arguments": Answer([(READ, {"id": 1})]),
    "no_call": Answer(text="Which file?"),
    "needless_call": Answer([(READ, {})]),
    "cut_off": Answer([(SEARCH, {})], cut_off=True),
    "error": Answer(status=400, text=f"refused for {KEY}"),
}


def write_cases(box, tools_by_request):
    text = ""
    for request, tool in tools_by_request.items():
        text += f'[[case]]\nrequest = "{request}"\n'
        if tool:
            text += f'tool = "{tool}"\n'
    box.write("cases.toml", text)


def write_reads(box, number):
    write_cases(box, {f"read {index}": "repo/read_file" for index in range(number)})


def reads(request):
    return ANSWERS["right"]


def trial(box, model, *args, api="gemini", status=0):
    words = ["trial", *args, "--model", "m", *model.arguments(api)]
    return box.run(*words, env=model.env, status=status)


def measure(box, model, *args, **options):
    return trial(box, model, "cases.toml", "--yes", "--format", "json", *args, **options).json


@pytest.fixture
def project(box):
    calls = str(box.root / "calls")
    box.servers({"repo": stub(*REPO, "--calls", calls), "tracker": stub(*TRACKER)})
    box.profile("code", "[servers.repo]\n")
    box.run("probe", status=0)
    write_reads(box, 3)
    return box


@pytest.mark.parametrize("api", APIS)
def test_every_outcome(project, api):
    write_cases(project, {**dict.fromkeys(ANSWERS, "repo/read_file"), "needless_call": None})
    before = project.tree(project.work)
    with ScriptedModel(lambda request: ANSWERS[request.text]) as model:
        report = measure(project, model, "--sizes", "7", "--repeat", "2", api=api)
        text = trial(project, model, "cases.toml", "--sizes", "7,2", "-y", "-v", api=api).text
    [result] = report["results"]
    assert (result["size"], result["trials"], result["judged"]) == (7, 14, 10)
    assert result["outcomes"] == dict.fromkeys(ANSWERS, 2)
    assert (result["accuracy"], result["prompt_tokens"]) == (0.2, 100)
    [confusion] = report["confusions"]
    assert (confusion["picked"], confusion["times"]) == ("repo/search_code", 2)
    assert "(not counted: 1 cut off, 1 error)" in text
    assert "no menu can be recommended" in text
    assert project.tree(project.work) == before
    assert not (project.root / "calls").exists()
    assert KEY not in text + str(report) + str(project.tree())


def test_the_report(project, snapshot):
    def script(request):
        if len(request.tools) == 7 and request.text.endswith(("0", "1", "2")):
            return ANSWERS["wrong_tool"]
        return ANSWERS["right"]

    write_reads(project, 24)
    project.env["PATH"] = str(project.root)  # without Gemini CLI
    with ScriptedModel(script) as model:
        done = trial(project, model, "cases.toml", "--sizes", "2,4,30", "--yes")
    assert "This sends 72 requests" in done.err
    assert "70 of 72 answered" in done.err
    snapshot("trial", re.sub(r" *\d+\.\d s", " TIME", done.out))


def test_a_menu_with_many_replies_cut_off_is_not_recommended(project):
    def script(request):
        is_cut_off = len(request.tools) == 7 and request.text.endswith(("0", "1"))
        return ANSWERS["cut_off" if is_cut_off else "right"]

    write_reads(project, 30)
    with ScriptedModel(script) as model:
        done = trial(project, model, "cases.toml", "--sizes", "2,7", "--yes", api="openai")
    assert "Too many replies were cut off" in done.out


def test_a_profile_without_any_needed_tool_fails_the_gate(project):
    write_cases(project, {"close": "tracker/close_issue", "hi": None})
    with ScriptedModel(lambda request: Answer(text="Hello.")) as model:
        report = measure(project, model, "--profile", "code", "--min-accuracy", "0.9", status=1)
    assert report["results"][0]["accuracy"] == 1


def test_one_dropped_connection_is_one_error(project):
    def script(request):
        return None if request.text == "read 1" else ANSWERS["right"]

    with ScriptedModel(script) as model:
        [result] = measure(project, model, "--sizes", "2")["results"]
    assert (result["outcomes"]["right"], result["outcomes"]["error"]) == (2, 1)


def test_nothing_is_sent_without_consent(project):
    with ScriptedModel(reads) as model:
        done = trial(project, model, "cases.toml", "--sizes", "2,4", status=2)
        trial(project, model, "--draft", "new.toml", status=2)
    assert "6 requests" in done.err
    assert "add --yes" in done.err
    assert model.requests == []


@posix
@pytest.mark.parametrize(("answer", "requests"), [("y\n", 3), ("\n", 0)])
def test_a_terminal_is_asked(project, answer, requests):
    with ScriptedModel(reads) as model:
        project.in_terminal("trial", "cases.toml", "--sizes", "2", answer=answer, env=model.env)
    assert len(model.requests) == requests


def test_the_project_cannot_choose_the_address(project):
    with ScriptedModel(reads) as model, ScriptedModel(reads) as other:
        for name in (".env", ".gemini/.env"):
            project.write(name, f"GOOGLE_GEMINI_BASE_URL={other.url}\nHTTP_PROXY={other.url}\n")
        measure(project, model, "--sizes", "2")
    assert (len(model.requests), len(other.requests)) == (3, 0)


def test_profiles_are_tried_against_everything_even_when_one_is_in_use(project):
    write_cases(project, {"read": "repo/read_file", "close": "tracker/close_issue", "hi": None})
    project.profile("issues", "[servers.tracker]\n")
    project.run("use", "code", "--via", "settings", status=0)
    with ScriptedModel(reads) as model:
        report = measure(project, model, "--profile", "code", "--profile", "issues")
    rows = [(row["menu"], row["size"], row["trials"]) for row in report["results"]]
    assert rows == [("issues", 3, 2), ("code", 4, 2), ("everything", 7, 3)]
    pairs = [(pair["menu"], pair["against"], pair["cases"]) for pair in report["comparisons"]]
    assert pairs == [("code", "issues", 1), ("everything", "issues", 2), ("everything", "code", 2)]


def test_only_errors_and_new_questions_are_asked_again(project):
    failing = {"read 1"}

    def script(request):
        return ANSWERS["error" if request.text in failing else "right"]

    with ScriptedModel(script) as model:

        def requests_for(*args):
            model.requests.clear()
            measure(project, model, "--sizes", "2", *args)
            return len(model.requests)

        assert requests_for() == 3
        failing.clear()
        assert requests_for() == 1
        assert requests_for() == 0
        assert requests_for("--repeat", "2") == 3
        assert requests_for("--max-output-tokens", "9") == 3
        assert requests_for("--fresh") == 3
        next(project.path("~/.local/state/mcpbudget/trials").iterdir()).write_text("{")
        assert requests_for("--repeat", "2") + requests_for("--max-output-tokens", "9") == 1


@posix
def test_a_run_goes_on_after_ctrl_c(project):
    interrupted = threading.Event()

    def script(request):
        if request.text == "read 2":
            interrupted.wait(60)
        return ANSWERS["right"]

    with ScriptedModel(script) as model:
        command = [*MCPBUDGET, "trial", "cases.toml", "--sizes", "2", "--model", "m", "--yes"]
        process = project.spawn(command, env=project.env | model.env, stderr=subprocess.PIPE)
        eventually(lambda: len(model.requests) == 3, 60)
        process.send_signal(signal.SIGINT)
        assert b"The replies so far are kept" in process.communicate(timeout=60)[1]
        assert process.returncode == 130
        interrupted.set()
        report = measure(project, model, "--sizes", "2")
    assert [request.text for request in model.requests[3:]] == ["read 2"]
    assert report["results"][0]["outcomes"]["right"] == 3


def test_a_bad_key_stops_the_run(project):
    with ScriptedModel(lambda request: Answer(status=401, text="no")) as model:
        trial(project, model, "cases.toml", "--yes", status=2)
    assert len(model.requests) == 1


def test_a_quota_that_stays_used_up_stops_the_run(project):
    busy = Answer(status=429, text="slow down", headers={"retry-after": "0"})
    write_reads(project, 10)
    with ScriptedModel(lambda request: busy) as model:
        done = trial(project, model, "cases.toml", "--sizes", "2", "--yes", api="openai", status=2)
    assert "3 failures in a row" in done.err
    assert {request.text for request in model.requests} == {"read 0", "read 1", "read 2"}


@pytest.mark.parametrize(
    ("outcomes", "least", "status"),
    [
        ("right right no_call", "0.6", 0),
        ("right right no_call", "0.7", 1),
        ("right right cut_off", "1", 0),
        ("right error cut_off", "0.1", 1),
        ("error error error", "0", 2),
    ],
)
def test_min_accuracy(project, outcomes, least, status):
    answers = iter(outcomes.split())
    with ScriptedModel(lambda request: ANSWERS[next(answers)]) as model:
        report = measure(project, model, "--sizes", "2", "--min-accuracy", least, status=status)
    assert report["ok"] == (status == 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "has no case"),
        ("version = 2", "newer format"),
        ('[[case]]\ntool = "repo/read_file"', "has no request"),
        ('[[case]]\nrequest = " "', "cases.toml:2"),
        ('base_url = "x"\n[[case]]\nrequest = "a"', 'unknown key "base_url"'),
        ('[[case]]\nrequest = "a"\ntool = "repo/read_fil"', 'did you mean "repo/read_file"'),
        ('[[case]]\nrequest = "a"\ntool = "read_file"', 'write "repo/read_file"'),
        ('[[case]]\nrequest = "a"\narguments = {id = 1}', "but no call"),
        ('[[case]]\nrequest = "a"\ntool = "repo/read_file"\narguments = {ID = 1}', 'mean "id"'),
        ('[[case]]\nrequest = "a"\ntool = "a/b"\narguments = {id = 2020-01-01}', "in quotes"),
    ],
)
def test_bad_cases_cost_nothing(project, text, expected):
    project.write("cases.toml", text)
    with ScriptedModel(reads) as model:
        assert expected in trial(project, model, "cases.toml", "--yes", status=2).err
    assert model.requests == []


def test_a_draft_is_checked_marked_and_never_replaces_a_file(project):
    text = """{"cases": [
        {"tool": "repo/read_file", "request": "Show \\"a\\"\\n[[case]]"},
        {"tool": null, "request": "What is git?"},
        {"tool": "repo/search_code", "request": "What is git?"},
        {"tool": "repo/list_commits", "request": "Run list_commits"},
        {"tool": "tracker/get_issue", "request": "Not in the profile"},
        {"tool": ["x"], "request": "b"}, 7]}"""
    with ScriptedModel(lambda request: Answer(text=text)) as model:
        done = trial(project, model, "--draft", "new.toml", "--profile", "code", "--yes")
        written = project.read("new.toml")
        assert "exists" in trial(project, model, "--draft", "new.toml", "--yes", status=2).err
        assert len(model.requests) == 1
        assert "Model-written cases: 2 of 2" in trial(project, model, "new.toml", "--yes").out
    assert "Dropped 5 cases" in done.out
    assert project.read("new.toml") == written
    assert tomllib.loads(written)["case"] == [
        {"request": 'Show "a"\n[[case]]', "tool": "repo/read_file", "written_by": "m"},
        {"request": "What is git?", "written_by": "m"},
    ]


@posix
def test_a_draft_is_not_written_through_a_link_or_from_nonsense(project):
    project.path("out").symlink_to(project.home)
    with ScriptedModel(lambda request: Answer(text="Sure!")) as model:
        done = trial(project, model, "--draft", "out/new.toml", "--yes", status=2)
        assert "outside the project" in done.err
        assert model.requests == []
        assert "no usable" in trial(project, model, "--draft", "new.toml", "--yes", status=2).err
    assert not project.path("new.toml").exists()


@posix
def test_declarations_are_those_of_the_real_gemini_cli(box, gemini):
    nested = {"type": "array", "items": {"type": ["null", "integer"]}}
    schemas = {
        "bare": {"title": "Bare", "required": [], "type": "object"},
        "nested": {"type": "object", "properties": {"a": nested}, "additionalProperties": False},
        "own": {"type": "object", "properties": {"wait_for_previous": {"type": "string"}}},
        "refs": {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "type": "object",
            "properties": {"a": {"$ref": "#/$defs/a"}, "b": {"type": ["string", "number"]}},
            "$defs": {"a": {"type": ["string", "null"], "default": None}},
        },
    }
    tools = [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]
    catalog = box.write("../catalog.json", {"tools": tools})
    box.servers({"my repo": stub("a=nullable", "long_" * 15, "--catalog", str(catalog))})
    box.write(USER, QUIET)
    write_cases(box, {"hi": None})
    box.run("probe", status=0)
    with ScriptedModel(reads) as model:
        assert measure(box, model, "--sizes", "6")["exact_declarations"]
    [group] = model.requests[0].body["tools"]
    real = first_request([gemini], box.work, box.env, seconds=120)
    from_servers = [tool for tool in real if tool["name"].startswith("mcp_")]
    assert len(from_servers) == 6
    from_servers.sort(key=lambda tool: tool["name"])
    # As text, so that the order of the keys counts too.
    assert json.dumps(group["functionDeclarations"], indent=1) == json.dumps(from_servers, indent=1)
