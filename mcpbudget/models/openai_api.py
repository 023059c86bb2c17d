"""Chat completions, as Ollama and llama.cpp serve them, through OpenAI's SDK."""

import json
from typing import Any

import openai

from mcpbudget.core.values import as_list, as_object
from mcpbudget.models.messages import REQUEST_SECONDS, ApiError, Call, Question, Reply

_FAILED = ("content_filter", "error", "abort")


class OpenAiApi:
    def __init__(self, address: str, key: str, model: str) -> None:
        self._model = model
        self._client = openai.OpenAI(
            base_url=address, api_key=key, max_retries=0, timeout=REQUEST_SECONDS
        )

    def send(self, question: Question) -> Reply:
        options: dict[str, Any] = {}
        if question.declarations:
            options["tools"] = [_tool(declaration) for declaration in question.declarations]
        if question.max_output_tokens is not None:
            options["max_tokens"] = question.max_output_tokens  # Ollama knows only this older name
        if question.wants_json:
            options["response_format"] = {"type": "json_object"}
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model,
                messages=[{"role": "user", "content": question.request}],
                **options,
            )
            body = json.loads(response.content)
        except openai.APIStatusError as error:
            text = str(as_object(error.body).get("message") or error.body or "")
            retry_after = error.response.headers.get("retry-after")
            raise ApiError(error.status_code, text, retry_after) from None
        except openai.APIError as error:
            raise ApiError(None, str(error.__cause__ or error)) from None
        except (ValueError, RecursionError):
            body = None
        return _reply(as_object(body))


def _tool(declaration: dict[str, Any]) -> dict[str, Any]:
    function = {
        "name": declaration["name"],
        "description": declaration.get("description", ""),
        "parameters": declaration.get("parametersJsonSchema", {"type": "object"}),
    }
    return {"type": "function", "function": function}


def _reply(body: dict[str, Any]) -> Reply:
    choices = as_list(body.get("choices"))
    choice = as_object(choices[0]) if choices else {}
    ending = choice.get("finish_reason")
    if ending in _FAILED:
        raise ApiError(200, f"the reply was stopped: {ending}")
    message = choice.get("message")
    if not isinstance(message, dict):
        raise ApiError(200, "the reply is not a chat completion")
    calls = []
    for call in as_list(message.get("tool_calls")):
        function = as_object(as_object(call).get("function"))
        calls.append(Call(str(function.get("name", "")), _arguments(function.get("arguments"))))
    tokens = as_object(body.get("usage")).get("prompt_tokens")
    return Reply(
        calls=calls,
        text=str(message.get("content") or ""),
        is_cut_off=ending == "length",
        is_malformed=False,
        prompt_tokens=tokens if isinstance(tokens, int) else None,
    )


def _arguments(written: Any) -> dict[str, Any] | None:
    """The reference has them as JSON text. Some servers send the object itself."""
    value = written or {}
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return None
    return value if isinstance(value, dict) else None
