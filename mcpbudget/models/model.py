"""A model at an address: where the key goes, and what to do when a request fails."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import urlsplit

from mcpbudget.core.arguments import masked_arguments
from mcpbudget.core.errors import UserError
from mcpbudget.core.secrets import Redactor
from mcpbudget.gemini import keys
from mcpbudget.models.messages import VERTEX_ADDRESS, ApiError, Call, ModelError, Question, Reply

Api = Literal["gemini", "openai"]

DEFAULT_GEMINI_MODEL = "gemini-3.5-flash"
_GEMINI_ADDRESS = "https://generativelanguage.googleapis.com"
# The seconds to wait before each retry, if the API does not say. A quota is often per minute.
_WAITS_FOR_QUOTA = (1, 2, 4, 8, 16, 32)
_WAITS_FOR_SERVER = (0.5, 2)
_LONGEST_WAIT = 120
_LONGEST_TEXT = 300
_NO_CREDIT = "add credit to the account, or use another"
# Errors that last, whatever status they come with.
_LASTING = {
    r"PerDay": "the day's quota is used up; run this again tomorrow",
    r"location is not supported|not available in your|unsupported.country": "use another API",
    r"credits?\b.* (depleted|too low)|insufficient.(quota|credit|balance)|spend(ing)? cap"
    r"|enable billing|billing to be enabled|limit: 0\b": _NO_CREDIT,
    r"(not support|unsupported).{0,20}(tool|function.call)|requires --jinja|enable-auto-tool"
    r"|(function calling|tool use) is not (enabled|supported)": "choose a --model that calls tools",
}


@dataclass(frozen=True, kw_only=True)
class Model:
    name: str
    address: str  # without any credential, to be shown
    send: Callable[[Question], Reply] = field(repr=False)
    redactor: Redactor = field(repr=False)
    wait: Callable[[float], None] = time.sleep

    def ask(self, question: Question) -> Reply:
        """The reply's `seconds` are those of the request that was answered."""
        retries = 0
        while True:
            began = time.monotonic()
            try:
                reply = self.send(question)
            except ApiError as error:
                pause = _pause_before_retry(error, retries)
                if pause is None:
                    raise self._model_error(error) from None
                self.wait(pause)
                retries += 1
                continue
            return replace(self._without_key(reply), seconds=time.monotonic() - began)

    def _without_key(self, reply: Reply) -> Reply:
        calls = [
            Call(self.redactor.text(call.name), self.redactor.json(call.arguments))
            for call in reply.calls
        ]
        return replace(reply, calls=calls, text=self.redactor.text(reply.text))

    def _model_error(self, error: ApiError) -> ModelError:
        text = self.redactor.excerpt(error.text, _LONGEST_TEXT)
        message = f"{self.address} answered HTTP {error.status}: {text}"
        if error.status is None:
            message = f"{self.address} could not be reached: {text}"
        fix = _fix_if_lasting(error)
        return ModelError(
            message, fix or "try again later", status=error.status, is_fatal=fix is not None
        )


def connect(api: Api, name: str | None, base_url: str | None, shell: Mapping[str, str]) -> Model:
    """`shell` must not hold a project's `.env`, which would then choose where the key is sent."""
    is_vertex = shell.get("GOOGLE_GENAI_USE_VERTEXAI", "").lower() in ("true", "1")
    if api == "gemini":
        address = base_url or shell.get(keys.BASE_URL_VARIABLE) or _GEMINI_ADDRESS
        key = (shell.get("GOOGLE_API_KEY") or shell.get(keys.API_KEY_VARIABLE, "")).strip()
        if is_vertex:
            address = base_url or shell.get("GOOGLE_VERTEX_BASE_URL") or VERTEX_ADDRESS
            if address == VERTEX_ADDRESS and shell.get("GOOGLE_CLOUD_PROJECT"):
                key = ""  # as for the SDK, a project beats a key
        name = name or DEFAULT_GEMINI_MODEL
        if not key and not is_vertex:
            fix = "export it in your shell, or use a local model with --api openai --base-url URL"
            raise UserError(
                f"{keys.API_KEY_VARIABLE} is not set, nor GOOGLE_API_KEY, and no .env file is read",
                fix,
            )
    else:
        if not base_url:
            raise UserError(
                "--api openai needs --base-url", "Ollama's is http://localhost:11434/v1"
            )
        address = base_url
        key = shell.get("OPENAI_API_KEY", "").strip()
        name = name or "default"
    _require_sendable(address, key)
    return Model(
        name=name,
        address=masked_arguments([address])[0],
        send=_sender(api, address, key, name, is_vertex=is_vertex),
        redactor=Redactor([key]),
    )


def _require_sendable(address: str, key: str) -> None:
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not address.isprintable():
        raise UserError("the model's address is not a URL", "write it as http://HOST:PORT/PATH")
    if not key.isascii() or not key.isprintable():
        raise UserError("the API key holds a character that is not allowed", "copy it again")


def _sender(
    api: Api, address: str, key: str, name: str, *, is_vertex: bool
) -> Callable[[Question], Reply]:
    try:
        if api == "gemini":
            from mcpbudget.models.gemini_api import GeminiApi

            return GeminiApi(address, key, name, is_vertex=is_vertex).send
        from mcpbudget.models.openai_api import OpenAiApi

        return OpenAiApi(address, key or "none", name).send
    except ModuleNotFoundError as error:
        fix = "install mcpbudget with its extra named all, as in `pipx install '.[all]'`"
        raise UserError(f"the SDK for --api {api} is not installed", fix) from error


def _pause_before_retry(error: ApiError, retries: int) -> float | None:
    """None if the request is not to be sent again."""
    waits: tuple[float, ...] = ()
    if _named_cause(error):
        return None
    if error.status == 429:
        waits = _WAITS_FOR_QUOTA
    elif error.status is None or error.status == 408 or error.status >= 500:
        waits = _WAITS_FOR_SERVER
    if retries >= len(waits):
        return None
    if error.retry_after and re.fullmatch(r"[0-9]+(\.[0-9]+)?", error.retry_after):
        return min(float(error.retry_after), _LONGEST_WAIT)
    return waits[retries]


def _named_cause(error: ApiError) -> str | None:
    return next((fix for sign, fix in _LASTING.items() if re.search(sign, error.text, re.I)), None)


def _fix_if_lasting(error: ApiError) -> str | None:
    """The remedy for an error that every other question would meet too."""
    if fix := _named_cause(error):
        return fix
    if error.status is None or 300 <= error.status < 400:
        return "check the address, and that the server is up"
    # The Gemini API answers a wrong key with 400.
    if error.status in (401, 403) or (error.status == 400 and "API key" in error.text):
        return "check the API key"
    if error.status == 404:
        return "check --model, and the address"
    if error.status == 402:
        return _NO_CREDIT
    return None
