"""Both APIs through their makers' SDKs, against a scripted model."""

import json
from dataclasses import replace

import pytest
from scripted_model import APIS, KEY, Answer, ScriptedModel

from mcpbudget.core.errors import UserError
from mcpbudget.models import Call, ModelError, Question, connect

SCHEMA = {"type": "object", "properties": {"snake_case": {"type": "string", "nullable": True}}}
DECLARATION = {"name": "mcp_a_b", "description": "B.", "parametersJsonSchema": SCHEMA}
QUESTION = Question("Do b.", [DECLARATION], max_output_tokens=50)


def ask(api, *answers):
    """The reply or the error, the requests, and the pauses between them."""
    remaining = list(answers)
    pauses = []
    with ScriptedModel(
        lambda _: remaining.pop(0) if len(remaining) > 1 else remaining[0]
    ) as server:
        base_url = f"{server.url}/v1" if api == "openai" else None
        model = replace(connect(api, "m", base_url, server.env), wait=pauses.append)
        try:
            outcome = model.ask(QUESTION)
        except ModelError as error:
            outcome = error
    return outcome, server.requests, pauses


@pytest.mark.parametrize("api", APIS)
def test_a_call_comes_back_with_the_count_of_tokens(api):
    reply, (request,), _ = ask(api, Answer([("mcp_a_b", {"x": 1})], prompt_tokens=77))
    assert (reply.calls, reply.prompt_tokens) == ([Call("mcp_a_b", {"x": 1})], 77)
    if api == "gemini":
        assert request.body["tools"] == [{"functionDeclarations": [DECLARATION]}]
        assert request.body["generationConfig"]["maxOutputTokens"] == 50
        assert request.path == "/v1beta/models/m:generateContent"
        assert request.headers["x-goog-api-key"] == KEY
    else:
        assert request.body["tools"][0]["function"]["parameters"] == SCHEMA
        assert request.body["max_tokens"] == 50


@pytest.mark.parametrize("api", APIS)
def test_a_reply_that_is_cut_off_says_so(api):
    assert ask(api, Answer(text="Let me", cut_off=True))[0].is_cut_off


@pytest.mark.parametrize("api", APIS)
def test_429_is_waited_out_for_as_long_as_the_api_says(api):
    answers = (
        Answer(status=429),
        Answer(status=429, headers={"retry-after": "7"}),
        Answer(text="ok"),
    )
    reply, _, pauses = ask(api, *answers)
    assert (reply.text, pauses) == ("ok", [1, 7])


@pytest.mark.parametrize(("quota", "pauses"), [("RequestsPerMinute", [21]), ("RequestsPerDay", [])])
def test_the_gemini_api_names_its_quota_and_its_delay_in_the_details(quota, pauses):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "21s"}]
    body = json.dumps({"error": {"code": 429, "message": "Quota.", "details": details}})
    assert ask("gemini", Answer(status=429, raw=body.encode()), Answer(text="ok"))[2] == pauses


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("answer", "requests", "is_fatal"),
    [
        (Answer(status=400, text="bad schema"), 1, False),
        (Answer(status=400, text=f"API key {KEY} not valid"), 1, True),
        (Answer(status=401, text=KEY), 1, True),
        (Answer(status=404), 1, True),
        (Answer(status=503), 3, False),
        (Answer(status=429), 7, False),
        (Answer(raw=b"<html>"), 1, False),
        (Answer(raw=b"[1]"), 1, False),
        (Answer(raw=b"[" * 100_000), 1, False),
        (Answer(raw=b'{"choices": [null], "candidates": [null]}'), 1, False),
        (Answer(raw=b'{"choices": [{"message": {}, "finish_reason": "error"}]}'), 1, False),
    ],
)
def test_an_error_is_retried_only_where_that_can_help(api, answer, requests, is_fatal):
    error, sent, _ = ask(api, answer)
    assert (len(sent), error.is_fatal) == (requests, is_fatal)
    assert KEY not in error.message


@pytest.mark.parametrize("api", APIS)
def test_a_key_that_comes_back_is_masked(api):
    reply, _, _ = ask(api, Answer([(KEY, {"a": [KEY]})], text=KEY))
    assert (reply.calls, reply.text) == ([Call("***", {"a": ["***"]})], "***")


def test_the_key_does_not_follow_a_redirect():
    with ScriptedModel(lambda _: Answer(text="ok")) as other:
        moved = Answer(status=307, headers={"location": f"{other.url}/m:generateContent"})
        assert ask("gemini", moved)[0].is_fatal
    assert other.requests == []


@pytest.mark.parametrize(
    ("api", "base_url", "env", "said"),
    [
        ("gemini", None, {}, "GEMINI_API_KEY"),
        ("gemini", "localhost:1", {"GEMINI_API_KEY": KEY}, "not a URL"),
        ("gemini", None, {"GEMINI_API_KEY": "“key”"}, "character"),
        ("openai", None, {}, "--base-url"),
    ],
)
def test_a_model_that_cannot_be_asked_is_refused_first(api, base_url, env, said):
    with pytest.raises(UserError, match=said):
        connect(api, None, base_url, env)
