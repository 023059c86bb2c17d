import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.asking import require_consent_to_send
from mcpbudget.cli.models import ModelOptions
from mcpbudget.cli.options import Format, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.output import show, style, tell
from mcpbudget.cli.probing import Prober, replace_status_line
from mcpbudget.cli.writing import WriteConsent
from mcpbudget.core.errors import UserError
from mcpbudget.core.words import count
from mcpbudget.jobs import trials
from mcpbudget.jobs.trial_tools import build_menus, gather_tools
from mcpbudget.report import trials as report
from mcpbudget.report import trials_json
from mcpbudget.trial.asking import Answers, Questionnaire
from mcpbudget.trial.cases import read_cases

_DEFAULT_SIZES = "5,15,30"
_REQUESTS_PER_LOG_LINE = 10


def trial(
    file: Annotated[
        Path | None, Argument(metavar="[CASES.toml]", help="Requests with their right tools.")
    ] = None,
    *,
    sizes: Annotated[
        str | None, Option(metavar="N,N", help=f"The menus' sizes; {_DEFAULT_SIZES} by default.")
    ] = None,
    profile: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Try this profile against everything; repeatable.",
            autocompletion=complete_profile,
        ),
    ] = None,
    repeat: Annotated[
        int, Option(min=1, max=1000, metavar="N", help="How often to ask each case.")
    ] = 1,
    seed: Annotated[int, Option(metavar="N", help="Chooses the other tools of a menu.")] = 0,
    min_accuracy: Annotated[
        float | None, Option(metavar="SHARE", help="Fail if a menu gets less right, such as 0.9.")
    ] = None,
    draft: Annotated[
        Path | None, Option(metavar="FILE", help="Have the model write cases into a new file.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Do not reuse earlier replies.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Send the requests without asking.")] = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="List every failure.")] = False,
    models: ModelOptions,
    probe: ProbeFirst = False,
    format: Format = "text",
    prober: Prober,
    writes: WriteConsent,
    scope: Scope,
) -> None:
    """Measure how well a model picks from your tools.

    No tool is ever called. It says what it will send, and asks first.

    \b
    Examples:
      mcpbudget trial --draft cases.toml --profile review
      mcpbudget trial cases.toml --sizes 5,15,30
      mcpbudget trial cases.toml --profile review --min-accuracy 0.9 --yes
      mcpbudget trial cases.toml --api openai --base-url http://localhost:11434/v1 --model qwen3
    """
    if (file is None) == (draft is None):
        raise BadParameter("give either CASES.toml, or --draft FILE to have the model write it")
    if sizes is not None and profile:
        raise BadParameter("--sizes does not go with --profile")
    if draft and (sizes is not None or min_accuracy is not None):
        raise BadParameter("--draft does not go with --sizes or --min-accuracy")
    if min_accuracy is not None and not 0 <= min_accuracy <= 1:
        raise BadParameter("--min-accuracy needs a share from 0 to 1, such as 0.9 for 90%")
    menu_sizes = _parse_sizes(_DEFAULT_SIZES if sizes is None else sizes)
    cases = read_cases(file) if file else []
    interview = trials.Interview(
        model=models.connect(),
        max_output_tokens=models.max_output_tokens,
        fresh=fresh,
        ask=partial(_ask, has_consent=yes),
    )
    project = scope.project(writes=writes)
    tools = gather_tools(project, profile or [], prober.when(probe))
    if draft:
        _show_draft(trials.draft(project, interview, tools, draft), format)
        return
    menus = build_menus(tools, cases, menu_sizes, seed)
    if not profile and max(menu_sizes) > len(tools.everything):
        tell(f"No menu can be larger than the {count(len(tools.everything), 'tool')} known here.")
    measured = trials.measure(project, interview, tools, cases, menus, repeat)
    _show_results(measured, min_accuracy, format, verbose=verbose)


def _parse_sizes(text: str) -> list[int]:
    problem = BadParameter("--sizes needs whole numbers above 0, such as 5,15,30")
    try:
        sizes = [int(part) for part in text.split(",")]
    except ValueError as error:
        raise problem from error
    if min(sizes) < 1:
        raise problem
    return sizes


def _ask(questionnaire: Questionnaire, *, has_consent: bool) -> Answers:
    cost = questionnaire.cost()
    if cost.requests:
        tell(report.spending(cost, questionnaire.model))
        if not has_consent:
            require_consent_to_send("Go ahead?")
    try:
        return questionnaire.ask(_show_progress)
    except KeyboardInterrupt:
        replace_status_line("")
        tell("The replies so far are kept. To go on, run the command again, without --fresh.")
        raise
    finally:
        replace_status_line("")


def _show_progress(done: int, total: int) -> None:
    line = f"{done} of {total} answered"
    if sys.stderr.isatty():
        replace_status_line(line)
    elif done and done % _REQUESTS_PER_LOG_LINE == 0:
        tell(line)


def _show_draft(drafted: trials.Drafted, format: str) -> None:
    if format == "json":
        show(trials_json.drafted(drafted))
    else:
        show(report.drafted(drafted, style()))


def _show_results(
    measured: trials.Measured, min_accuracy: float | None, format: str, *, verbose: bool
) -> None:
    has_replies = any(asked.reply for asked in measured.trials)
    ok = has_replies and not measured.below(min_accuracy)
    if format == "json":
        show(trials_json.as_json(measured, ok=ok))
    else:
        show(report.as_text(measured, min_accuracy, style(), verbose=verbose))
    if not has_replies:
        raise UserError("no request got a reply", "the report gives the errors")
    if not ok:
        raise Exit(1)
