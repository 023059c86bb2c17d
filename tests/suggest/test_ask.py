"""`suggest --ask`, against a scripted model."""

import json

import pytest
from scripted_model import APIS, KEY, Answer, ScriptedModel
from support import REPO, TRACKER, stub


@pytest.fixture
def box(box):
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
        (Answer(text="I cannot help."), "none of your tools"),
        (Answer(text='{"tools": [], "unneeded": ["repo/read_file"]}'), "none of your tools"),
        (Answer(status=401, text=f"bad key {KEY}"), "check the API key"),
    ],
)
def test_no_draft_is_made_from_a_bad_answer(box, answer, said):
    assert said in suggest(box, answer, api="openai", status=2)[0].err


def test_the_projects_dotenv_chooses_neither_the_key_nor_the_address(box):
    with ScriptedModel(lambda _: Answer()) as model:
        box.write(".gemini/.env", "".join(f"{name}={value}\n" for name, value in model.env.items()))
        box.run("suggest", "p", "--task", "x", "--ask", status=2)
    assert model.requests == []
