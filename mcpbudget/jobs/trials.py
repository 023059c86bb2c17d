"""`trial`: asks a model every case with every menu, or has it draft the cases."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.source import whole_file
from mcpbudget.core.storage import write_new
from mcpbudget.gates import require_writable
from mcpbudget.jobs.trial_tools import TrialTools
from mcpbudget.models import Model, ModelError, Question, Reply
from mcpbudget.project import Project
from mcpbudget.trial import results
from mcpbudget.trial.asking import Answers, Questionnaire, estimated_tokens
from mcpbudget.trial.cases import Case, drafted_toml
from mcpbudget.trial.drafts import draft_questions, usable_cases
from mcpbudget.trial.journal import Journal, key_of
from mcpbudget.trial.judging import judge
from mcpbudget.trial.menus import Menu, MenuTool
from mcpbudget.trial.results import Comparison, Confusion, MenuResult, Trial


@dataclass(frozen=True, kw_only=True)
class Interview:
    """Who is asked, and how."""

    model: Model
    max_output_tokens: int | None
    fresh: bool  # replies in the journal are not used
    ask: Callable[[Questionnaire], Answers]  # the command line's, which gets consent first


@dataclass(frozen=True, kw_only=True)
class Measured:
    model: str
    cases: Sequence[Case]
    repeat: int
    tools: TrialTools
    results: list[MenuResult]  # smallest menu first
    comparisons: list[Comparison]
    largest_not_worse: Menu | None
    confusions: list[Confusion]
    reused: int  # replies from an earlier run

    @property
    def trials(self) -> list[Trial]:
        trials = []
        for result in self.results:
            trials += result.trials
        return trials

    def below(self, min_accuracy: float | None) -> list[MenuResult]:
        """The menus that fail the gate. Everything is only there to compare profiles with."""
        if min_accuracy is None:
            return []
        failing = []
        for result in self.results:
            if result.menu.kind == "everything":
                continue
            accuracy = result.accuracy
            is_unproven = result.is_mostly_unjudged or result.tries_no_tool
            if accuracy is None or is_unproven or accuracy.value < min_accuracy:
                failing.append(result)
        return failing


@dataclass(frozen=True, kw_only=True)
class Drafted:
    path: Path
    model: str
    cases: list[Case]
    dropped: int
    uncovered: list[str]  # the tools without a case


@dataclass(frozen=True, kw_only=True)
class _Planned:
    menu: Menu
    case: Case
    tools: list[MenuTool]
    question: Question
    key: str


def measure(
    project: Project,
    interview: Interview,
    tools: TrialTools,
    cases: Sequence[Case],
    menus: Sequence[Menu],
    repeat: int,
) -> Measured:
    plan = []
    for menu in menus:
        plan += _plan(interview, menu, repeat)
    questions = {planned.key: planned.question for planned in plan}
    journal = Journal(project.env)
    questionnaire = Questionnaire(interview.model, questions, journal, fresh=interview.fresh)
    answers = interview.ask(questionnaire)

    menu_results = []
    for menu in menus:
        trials = [_judged(planned, answers) for planned in plan if planned.menu is menu]
        menu_results.append(MenuResult(menu, trials))
    comparisons = results.comparisons(menu_results)
    return Measured(
        model=interview.model.name,
        cases=cases,
        repeat=repeat,
        tools=tools,
        results=menu_results,
        comparisons=comparisons,
        largest_not_worse=results.largest_not_worse(menu_results, comparisons),
        confusions=results.confusions(menu_results),
        reused=questionnaire.cost().reused,
    )


def _plan(interview: Interview, menu: Menu, repeat: int) -> list[_Planned]:
    plan = []
    times_asked: Counter[str] = Counter()  # a request that is listed twice is a further repeat
    for case, tools in menu.offers:
        declarations = [tool.declaration for tool in tools]
        question = Question(case.request, declarations, interview.max_output_tokens)
        for _ in range(repeat):
            key = key_of(interview.model, question, times_asked[case.request])
            times_asked[case.request] += 1
            plan.append(_Planned(menu=menu, case=case, tools=tools, question=question, key=key))
    return plan


def _judged(planned: _Planned, answers: Answers) -> Trial:
    answer = answers[planned.key]
    return Trial(
        case=planned.case,
        tools=planned.tools,
        estimated_tokens=estimated_tokens(planned.question),
        reply=answer if isinstance(answer, Reply) else None,
        judgement=judge(planned.case, planned.tools, answer),
    )


def draft(project: Project, interview: Interview, tools: TrialTools, path: Path) -> Drafted:
    """Writes cases for the profiles' tools, or without a profile for every tool."""
    if os.path.lexists(path):
        raise _taken(path)
    require_writable(project, path)
    subjects = list(tools.in_profiles.values()) or tools.everything
    questions = {}
    for question in draft_questions(subjects, interview.max_output_tokens):
        questions[key_of(interview.model, question, 0)] = question
    journal = Journal(project.env)
    questionnaire = Questionnaire(interview.model, questions, journal, fresh=interview.fresh)
    answers = interview.ask(questionnaire)

    replies = []
    for key in questions:
        answer = answers[key]
        if isinstance(answer, ModelError):
            raise answer
        replies.append(answer)
    cases, dropped = usable_cases(replies, subjects)
    covered = {case.tool for case in cases if case.tool}
    if not covered:
        journal.forget(questions)
        raise _nothing_usable(replies)
    if not write_new(path, drafted_toml(cases, interview.model.name).encode()):
        raise _taken(path)
    journal.forget(questions)  # so that the next draft is a new one
    return Drafted(
        path=path,
        model=interview.model.name,
        cases=cases,
        dropped=dropped,
        uncovered=[tool.label for tool in subjects if tool.label not in covered],
    )


def _taken(path: Path) -> UserError:
    fix = "name another file, or remove this one"
    return UserError("the file exists, and a draft replaces none", fix, whole_file(path))


def _nothing_usable(replies: list[Reply]) -> UserError:
    if any(reply.is_cut_off for reply in replies):
        return UserError("the model's draft was cut off", "raise --max-output-tokens")
    return UserError("the model wrote no usable case", "try again, or choose another --model")
