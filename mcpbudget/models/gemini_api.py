"""The Gemini API's `generateContent`, through Google's SDK."""

import httpx2
from google import genai
from google.auth.exceptions import GoogleAuthError
from google.genai import errors, types

from mcpbudget.core.errors import UserError
from mcpbudget.core.values import as_list, as_object
from mcpbudget.models.messages import (
    REQUEST_SECONDS,
    VERTEX_ADDRESS,
    ApiError,
    Call,
    Question,
    Reply,
)

_VERTEX_FIX = "set GOOGLE_API_KEY, or GOOGLE_CLOUD_PROJECT with application default credentials"
_MALFORMED = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL")
_CUT_OFF = ("MAX_TOKENS", "CONTINUATION")
_ANSWERED = ("STOP", *_CUT_OFF, "FINISH_REASON_UNSPECIFIED", *_MALFORMED)


class GeminiApi:
    def __init__(self, address: str, key: str, model: str, *, is_vertex: bool) -> None:
        self._model = model
        options = types.HttpOptions(
            # Left to itself, the SDK takes the address of Vertex AI that fits the location.
            base_url=None if address == VERTEX_ADDRESS else address,
            api_version="v1beta1" if is_vertex else "v1beta",  # as Gemini CLI's requests have it
            timeout=REQUEST_SECONDS * 1000,
            retry_options=types.HttpRetryOptions(attempts=1),
            # A redirect would take the key's header along to another host.
            httpx_client=httpx2.Client(follow_redirects=False),
        )
        try:
            self._client = genai.Client(
                vertexai=is_vertex, api_key=key or None, http_options=options
            )
        except (ValueError, GoogleAuthError) as error:
            raise UserError("there is no login for Vertex AI", _VERTEX_FIX) from error

    def send(self, question: Question) -> Reply:
        config = types.GenerateContentConfig(
            max_output_tokens=question.max_output_tokens,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        if question.wants_json:
            config.response_mime_type = "application/json"
        if question.declarations:
            # The SDK's own types would respell the keys.
            tools = [{"functionDeclarations": question.declarations}]
            config.http_options = types.HttpOptions(extra_body={"tools": tools})
        try:
            response = self._client.models.generate_content(
                model=self._model, contents=question.request, config=config
            )
        except errors.APIError as error:
            raise _api_error(error) from None
        except GoogleAuthError:
            raise ApiError(401, f"no login for Vertex AI; {_VERTEX_FIX}") from None
        except httpx2.HTTPError as error:
            raise ApiError(None, str(error) or type(error).__name__) from None
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise ApiError(200, "the reply is not one of the Gemini API") from None
        return _reply(response)


def _reply(response: types.GenerateContentResponse) -> Reply:
    candidate = response.candidates[0] if response.candidates else None
    if not candidate or not (candidate.content or candidate.finish_reason):
        raise ApiError(200, "the reply is empty, or the request was blocked")
    ending = candidate.finish_reason.value if candidate.finish_reason else "STOP"
    if ending not in _ANSWERED:
        raise ApiError(200, f"the reply was stopped: {ending}")
    parts = candidate.content.parts if candidate.content else None
    calls = []
    texts = []
    for part in parts or ():
        if part.function_call:
            calls.append(Call(part.function_call.name or "", part.function_call.args or {}))
        elif part.text and not part.thought:
            texts.append(part.text)
    usage = response.usage_metadata
    return Reply(
        calls=calls,
        text="".join(texts),
        is_cut_off=ending in _CUT_OFF,
        is_malformed=ending in _MALFORMED,
        prompt_tokens=usage.prompt_token_count if usage else None,
    )


def _api_error(error: errors.APIError) -> ApiError:
    """The API gives the time to wait, and the quota that ran out, among the error's details."""
    text = str(error.message or error.status or "")
    retry_after = getattr(error.response, "headers", {}).get("retry-after")
    body = as_object(as_object(error.details).get("error"))
    for detail in as_list(body.get("details")):
        fields = as_object(detail)
        if "retryDelay" in fields:
            retry_after = str(fields["retryDelay"]).removesuffix("s")
        for violation in as_list(fields.get("violations")):
            text = f"{as_object(violation).get('quotaId', '')} {text}".strip()
    return ApiError(error.code, text, retry_after)
