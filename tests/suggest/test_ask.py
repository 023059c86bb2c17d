"""`suggest --ask`, against a scripted model."""

import json

import pytest
from chat import RecordingApi
from scripted_model import APIS, KEY, Answer, ScriptedModel
from support import QUIET, REPO, SECRET, TRACKER, USER, posix, stub

from mcpbudget.models import ModelError, Question, connect


@pytest.fixture
def box(box, sdks):
    box.servers({"repo": stub(*REPO), "tracker": stub(*TRACKER)})
    box.run("probe", status=0)
    return box


def suggest(box, answer, *args, api="gemini", status=0):
    with ScriptedModel(lambda _: answer) as model:
        command = ["suggest", "p", "--task", "sort out the bug", "--ask", "--format", "json"]
        done = box.run(*command, *model.arguments(api), *args, env=model.env, status=status)
    assert KEY not in done.text
    return done, model.requests


def names(done):
    return [tool["name"] for tool in done.json["tools"]]


@pytest.mark.slow
@pytest.mark.parametrize("api", APIS)
def test_the_answer_is_held_to_real_names_the_budget_and_the_safety_rules(box, api):
    chosen = [
        "repo/delete_branch",
        "tracker/get_issue",
        "repo/wipe",
        "read_file",
        "repo/search_code",
    ]
    answer = Answer(text=json.dumps({"tools": chosen}))
    done, (request,) = suggest(box, answer, "--budget", "2", api=api)
    assert names(done) == ["get_issue", "read_file"]
    assert "repo/wipe" in " ".join(done.json["notes"])
    assert "tracker/add_comment: Runs add_comment." in request.text
    assert request.tools == []


@pytest.mark.parametrize(
    "text",
    [
        "Use `repo/read_file`, then mcp_tracker_get_issue.",
        'Not repo/search_code:\n```json\n{"tools": ["read_file", "get_issue"]}\n```',
    ],
)
def test_names_are_found_in_prose_and_in_a_code_block(box, text):
    assert names(suggest(box, Answer(text=text), api="openai")[0]) == ["read_file", "get_issue"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Answer(text='{"tools": ["repo/read_file", "re', cut_off=True), "cut off"),
        (Answer(text='{"tools": [], "unneeded": ["repo/read_file"]}'), "none of your tools"),
        (Answer(status=401, text=f"bad key {KEY}"), "check the API key"),
    ],
)
def test_after_a_bad_answer_the_draft_is_made_offline(box, answer, said):
    notes = " ".join(suggest(box, answer, api="openai")[0].json["notes"])
    assert ("made offline" in notes, said in notes) == (True, True)


@pytest.mark.parametrize(
    ("reply", "status", "said"),
    [
        ('{"tools": ["repo/read_file", "repo/invented"]}', None, "repo/invented, which it was not"),
        ("Take repo/read_file.", None, "chosen by"),
        ("I cannot help with that.", None, "made offline"),
        ("", 429, "429"),
    ],
)
def test_the_users_gemini_gets_one_bare_request(box, gemini, reply, status, said):
    started = {"command": "touch", "args": [str(box.root / "started")], "env": {"KEY": SECRET}}
    box.servers({"other": started}, USER, **QUIET)
    for name in ("GEMINI.md", "~/.gemini/GEMINI.md"):
        box.write(name, "Our own instructions.")
    with RecordingApi([{"text": reply}], lambda _: status and (status, "Slow down.")) as api:
        command = ["suggest", "p", "--task", "sort out the bug in @GEMINI.md", "--ask"]
        done = box.run(*command, env=api.env, status=0)
    (request,) = api.requests
    sent = json.dumps(request)
    assert (api.declarations, "tracker/add_comment" in sent, said in done.out) == ([], True, True)
    assert (SECRET in sent, "Our own instructions" in sent) == (False, False)
    assert not (box.root / "started").exists()
    assert not list(box.home.rglob("chats"))


@posix
@pytest.mark.parametrize(
    ("setting", "is_asked", "is_sent"), [("ask", 1, 0), ("always", 0, 1), ("never", 0, 0)]
)
def test_a_terminal_offers_to_ask_as_the_users_own_file_says(box, setting, is_asked, is_sent):
    box.program("../bin/gemini", "print('0.72.0')")
    box.put_on_path(box.root / "bin")
    box.write("mcpbudget.toml", 'ask = "always"')
    box.write("~/.config/mcpbudget/mcpbudget.toml", f'ask = "{setting}"')
    command = ["suggest", "p", "--task", "read a file"]
    said = box.in_terminal(*command, answer="\n").out
    assert ("Send it?" in said, "Sending" in said) == (is_asked, is_sent)
    assert "Sending" not in box.run(*command).err


@pytest.mark.parametrize(
    ("status", "text"),
    [
        (400, "User location is not supported for the API use."),
        (429, "Your prepayment credits are depleted."),
        (400, "this model does not support tools"),
    ],
)
def test_an_error_that_will_last_is_not_tried_again(status, text):
    with ScriptedModel(lambda _: Answer(status=status, text=text)) as served:
        address = served.url
        model = connect("gemini", None, address, {"GOOGLE_API_KEY": KEY})
        with pytest.raises(ModelError) as raised:
            model.ask(Question("hello"))
    assert (raised.value.is_fatal, len(served.requests)) == (True, 1)


def test_the_projects_dotenv_chooses_neither_the_key_nor_the_address(box):
    with ScriptedModel(lambda _: Answer()) as model:
        box.write(".gemini/.env", "".join(f"{name}={value}\n" for name, value in model.env.items()))
        box.run("suggest", "p", "--task", "x", "--ask", "--api", "gemini", status=2)
    assert model.requests == []
