"""A question and its reply, in the same form for every API."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from mcpbudget.core.errors import UserError

VERTEX_ADDRESS = "https://aiplatform.googleapis.com"
REQUEST_SECONDS = 600  # a local model may read a long menu slowly


@dataclass(frozen=True)
class Question:
    request: str
    declarations: list[dict[str, Any]] = field(default_factory=list)  # as Gemini CLI sends them
    max_output_tokens: int | None = None
    wants_json: bool = False


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any] | None  # None if they were not a JSON object


@dataclass(frozen=True, kw_only=True)
class Reply:
    calls: list[Call]
    text: str
    is_cut_off: bool  # by the limit on output tokens
    is_malformed: bool  # the API says that the model tried a call and got its form wrong
    prompt_tokens: int | None
    seconds: float = 0

    def json_value(self) -> Any:
        """The JSON in the text, or None. Many models put it in a Markdown code block."""
        block = re.search(r"(?ms)^```(?:json)?(.*?)```$", self.text)
        try:
            return json.loads(block[1] if block else self.text)
        except (ValueError, RecursionError):
            return None


class ApiError(Exception):
    """One request failed. The text is the API's, and may quote a secret."""

    def __init__(self, status: int | None, text: str, retry_after: str | None = None) -> None:
        self.status = status  # None if there was no response
        self.text = text
        self.retry_after = retry_after  # in seconds, as the API wrote it


class ModelError(UserError):
    """A question got no reply, after any retries."""

    def __init__(self, message: str, fix: str, *, status: int | None, is_fatal: bool) -> None:
        super().__init__(message, fix)
        self.status = status
        self.is_fatal = is_fatal  # every other question would fail in the same way
