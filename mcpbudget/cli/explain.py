import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from mcpbudget.cli.options import AsProfile, Format, GeminiModel, Scope
from mcpbudget.cli.output import show, style, tell
from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import source_of
from mcpbudget.gemini.history import damage_warning
from mcpbudget.jobs.explaining import explain_error, failed_calls
from mcpbudget.project import STDIN
from mcpbudget.report import explanations as report

_MOST_BYTES = 2**18
_USAGE = "pass the error in quotes, `-` to read it from stdin, or only --history"


def explain(
    text: Annotated[
        str, Argument(metavar="[TEXT]", help="The error as you copied it, or - for stdin.")
    ] = "",
    *,
    history: Annotated[
        bool, Option("--history", help="Group this project's failed tool calls instead.")
    ] = False,
    format: Format = "text",
    profile: AsProfile = None,
    model: GeminiModel = None,
    scope: Scope,
) -> None:
    """Name the cause of an error from Gemini CLI, and the remedy.

    It works offline and starts nothing. The exit status is 1 for an unknown error.

    \b
    Examples:
      mcpbudget explain 'tools[0].function_declarations[33].name: Invalid function name'
      mcpbudget explain - --headless < error.txt
      mcpbudget explain --history
    """
    if history:
        if text or profile:
            raise UserError("--history takes no error text and no profile", _USAGE)
        _show_history(scope, format)
        return
    explanation = explain_error(scope.project_with_model(model), _pasted(text), profile)
    if format == "json":
        show(report.as_json(explanation))
    else:
        show(report.as_text(explanation, style()))
    if not explanation.errors:
        raise Exit(1)


def _show_history(scope: Scope, format: str) -> None:
    damaged: list[Path] = []
    failures = failed_calls(scope.project(), damaged)
    if damaged:
        tell(damage_warning(damaged))
    if format == "json":
        show(report.history_as_json(failures))
    else:
        show(report.history_as_text(failures, style()))


def _pasted(argument: str) -> str:
    data = argument.encode(errors="replace")
    if argument == "-":
        if sys.stdin.isatty():
            tell("Paste the error, then press Ctrl-D (on Windows, Ctrl-Z and Enter).")
        data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        message = f"the text is longer than {_MOST_BYTES // 1024} KiB"
        raise LimitError(message, "pass only the lines around the error")
    if not data.strip():
        raise UserError("there is no error to explain", _USAGE)
    return source_of(STDIN, data).text
