"""Asks the model the questions that the journal cannot answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus

from mcpbudget.core.errors import UserError
from mcpbudget.gemini.catalog import CHARS_PER_TOKEN
from mcpbudget.gemini.javascript import stringified_length
from mcpbudget.models import Model, ModelError, Question, Reply
from mcpbudget.trial.journal import Journal

_MOST_REFUSALS_IN_A_ROW = 3  # after which the quota seems used up, or the server gone
_REFUSALS = (HTTPStatus.TOO_MANY_REQUESTS, None)  # a lost connection has no status

Answers = dict[str, Reply | ModelError]  # by the journal's key


@dataclass(frozen=True, kw_only=True)
class Cost:
    requests: int
    tokens: int  # an estimate for the prompts
    reused: int  # the replies that the journal holds already


def estimated_tokens(question: Question) -> int:
    tokens = len(question.request) // CHARS_PER_TOKEN
    for declaration in question.declarations:
        tokens += stringified_length(declaration) // CHARS_PER_TOKEN
    return tokens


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
