"""The options that name a model."""

import os
import time
from dataclasses import dataclass, replace
from typing import Annotated

from typer import Option

from mcpbudget.commands.console import tell
from mcpbudget.models import Model, connect
from mcpbudget.models.model import DEFAULT_GEMINI_MODEL, Api

_SILENT_WAIT_SECONDS = 3


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[
        str | None, Option(metavar="NAME", help=f"For Gemini, {DEFAULT_GEMINI_MODEL} by default.")
    ] = None
    api: Annotated[
        Api | None, Option(help="The SDK to use: openai is for Ollama and llama.cpp.")
    ] = None
    base_url: Annotated[str | None, Option(metavar="URL", help="The API's address.")] = None
    max_output_tokens: Annotated[
        int | None, Option(min=1, metavar="N", help="The longest reply, thinking included.")
    ] = None

    def connect(self) -> Model:
        model = connect(self.api or "gemini", self.model, self.base_url, os.environ)
        return replace(model, wait=_wait)


def _wait(seconds: float) -> None:
    if seconds > _SILENT_WAIT_SECONDS:
        tell(f"The API is busy; waiting {seconds:.0f} s.")
    time.sleep(seconds)
