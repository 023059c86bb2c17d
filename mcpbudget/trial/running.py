"""`trial`: asks a model every case with every menu, or has it draft the cases."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from http import HTTPStatus
from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.source import whole_file
from mcpbudget.core.storage import PRIVATE, digest, state_folder, write_atomically, write_new
from mcpbudget.gates import require_writable
from mcpbudget.gemini.catalog import CHARS_PER_TOKEN
from mcpbudget.gemini.javascript import stringified_length
from mcpbudget.models import Call, Model, ModelError, Question, Reply
from mcpbudget.project import Project
from mcpbudget.trial import results
from mcpbudget.trial.cases import Case, MenuTool, draft_questions, drafted_toml, usable_cases
from mcpbudget.trial.menus import Menu
from mcpbudget.trial.offers import TrialTools
from mcpbudget.trial.results import Comparison, Confusion, MenuResult, Trial, judge

VERSION = 1
_MOST_REFUSALS_IN_A_ROW = 3  # after which the quota seems used up, or the server gone
_REFUSALS = (HTTPStatus.TOO_MANY_REQUESTS, None)  # a lost connection has no status

Answers = dict[str, Reply | ModelError]  # by the journal's key


def _key_of(model: Model, question: Question, repeat: int) -> str:
    """A hash of everything that decides a reply, including the order of a schema's keys."""
    facts = [VERSION, model.name, model.address, vars(question), repeat]
    return digest(json.dumps(facts).encode())


class Journal:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.folder = state_folder(env) / "trials"

    def read(self, key: str) -> Reply | None:
        """None if there is no such reply, or it is damaged."""
        try:
            fields = json.loads((self.folder / f"{key}.json").read_bytes())
            fields["calls"] = [Call(**call) for call in fields["calls"]]
            return Reply(**fields)
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def write(self, key: str, reply: Reply) -> None:
        write_atomically(self.folder / f"{key}.json", json.dumps(asdict(reply)).encode(), PRIVATE)

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self.folder / f"{key}.json").unlink(missing_ok=True)


@dataclass(frozen=True, kw_only=True)
class Cost:
    requests: int
    tokens: int  # an estimate for the prompts
    reused: int  # the replies that the journal holds already


class Questionnaire:
    """Nothing is sent or forgotten before `ask`."""

    def __init__(
        self, model: Model, questions: Mapping[str, Question], journal: Journal, *, fresh: bool
    ) -> None:
        self.model = model
        self._journal = journal
        self._known: Answers = {}
        self._open: dict[str, Question] = {}
        for key, question in questions.items():
            reply = journal.read(key)
            if reply is None or fresh:
                self._open[key] = question
            else:
                self._known[key] = reply

    def cost(self) -> Cost:
        tokens = sum(estimated_tokens(question) for question in self._open.values())
        return Cost(requests=len(self._open), tokens=tokens, reused=len(self._known))

    def ask(self, show_progress: Callable[[int, int], None]) -> Answers:
        """An error is not kept in the journal, so the next run asks that question again."""
        # Otherwise a fresh run that is interrupted would be resumed with old replies.
        self._journal.forget(self._open)
        self._journal.folder.mkdir(parents=True, exist_ok=True)
        answers = dict(self._known)
        refusals = 0
        for done, (key, question) in enumerate(self._open.items()):
            show_progress(done, len(self._open))
            answer = self._answer(key, question, has_replied=bool(answers))
            answers[key] = answer
            if isinstance(answer, Reply) or answer.status not in _REFUSALS:
                refusals = 0
                continue
            refusals += 1
            if refusals == _MOST_REFUSALS_IN_A_ROW:
                message = f"stopped after {refusals} failures in a row: {answer.message}"
                raise UserError(message, f"{answer.fix}; the replies so far are kept")
        return answers

    def _answer(self, key: str, question: Question, *, has_replied: bool) -> Reply | ModelError:
        try:
            reply = self.model.ask(question)
        except ModelError as error:
            # A server that has replied before may have crashed on this one question.
            is_dropped = error.status is None and has_replied
            if error.is_fatal and not is_dropped:
                raise
            return error
        self._journal.write(key, reply)
        return reply


@dataclass(frozen=True, kw_only=True)
class TrialOptions:
    """Who is asked, and how."""

    model: Model
    max_output_tokens: int | None
    fresh: bool  # replies in the journal are not used
    ask: Callable[[Questionnaire], Answers]  # the command line's, which gets consent first

    def answers(self, project: Project, questions: Mapping[str, Question]) -> tuple[Answers, int]:
        """With the number of those that an earlier run has left."""
        questionnaire = Questionnaire(self.model, questions, Journal(project.env), fresh=self.fresh)
        return self.ask(questionnaire), questionnaire.cost().reused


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
        return [trial for result in self.results for trial in result.trials]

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
    case: Case
    tools: list[MenuTool]
    question: Question
    key: str


def measure(
    project: Project,
    options: TrialOptions,
    tools: TrialTools,
    cases: Sequence[Case],
    menus: Sequence[Menu],
    repeat: int,
) -> Measured:
    plans = {menu: _plan(options, menu, repeat) for menu in menus}
    questions = {planned.key: planned.question for plan in plans.values() for planned in plan}
    answers, reused = options.answers(project, questions)
    menu_results = [
        MenuResult(menu, [_judged(planned, answers) for planned in plans[menu]]) for menu in menus
    ]
    comparisons = results.comparisons(menu_results)
    return Measured(
        model=options.model.name,
        cases=cases,
        repeat=repeat,
        tools=tools,
        results=menu_results,
        comparisons=comparisons,
        largest_not_worse=results.largest_not_worse(menu_results, comparisons),
        confusions=results.confusions(menu_results),
        reused=reused,
    )


def _plan(options: TrialOptions, menu: Menu, repeat: int) -> list[_Planned]:
    plan = []
    times_asked: Counter[str] = Counter()  # a request that is listed twice is a further repeat
    for case, tools in menu.offers:
        declarations = [tool.declaration for tool in tools]
        question = Question(case.request, declarations, options.max_output_tokens)
        for _ in range(repeat):
            key = _key_of(options.model, question, times_asked[case.request])
            times_asked[case.request] += 1
            plan.append(_Planned(case=case, tools=tools, question=question, key=key))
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


def draft_cases_file(
    project: Project, options: TrialOptions, tools: TrialTools, path: Path
) -> Drafted:
    """Writes cases for the profiles' tools, or without a profile for every tool."""
    if os.path.lexists(path):
        raise _taken(path)
    require_writable(project, path)
    subjects = list(tools.in_profiles.values()) or tools.everything
    questions = {}
    for question in draft_questions(subjects, options.max_output_tokens):
        questions[_key_of(options.model, question, 0)] = question
    answers, _ = options.answers(project, questions)
    journal = Journal(project.env)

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
    if not write_new(path, drafted_toml(cases, options.model.name).encode()):
        raise _taken(path)
    journal.forget(questions)  # so that the next draft is a new one
    return Drafted(
        path=path,
        model=options.model.name,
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


def estimated_tokens(question: Question) -> int:
    sizes = [len(question.request), *map(stringified_length, question.declarations)]
    return sum(size // CHARS_PER_TOKEN for size in sizes)
