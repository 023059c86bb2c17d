"""`bisect`: sends smaller and smaller menus with the user's Gemini CLI, to find what fails."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.secrets import Redactor, secret_variables
from mcpbudget.core.words import listing
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.outcome import Prediction, ToolOutcome
from mcpbudget.probe.target import secrets_of_servers
from mcpbudget.profiles.choice import active_profile
from mcpbudget.profiles.current import applied_at_launch, named_profile
from mcpbudget.profiles.plan import plan_launch, probed
from mcpbudget.project import Probe, Project, probe_everything
from mcpbudget.real import menus, staging
from mcpbudget.real.installed import version_of

Menu = tuple[str, ...]


@dataclass(frozen=True)
class Rejection:
    """How a menu failed."""

    status: int | None
    message: str
    suspect: str | None = None  # the tool that the message points at


# Is told of each menu once it has been sent.
Progress = Callable[[Menu, Rejection | None], None]
Verdict = Literal[
    "no_failure", "not_tools", "one_tool", "several_tools", "together", "limit", "stopped"
]

_BAD_REQUEST = 400

_LONGEST_ERROR = 600  # characters
_LARGEST_GROUP = 3  # more tools that fail only together are taken for a limit on the size


@dataclass(kw_only=True)
class Diagnosis:
    """What the search has shown, which may be something even if it was stopped."""

    error: Rejection | None = None  # that of the whole menu
    is_about_tools: bool = False  # whether a menu without tools passes
    bad_tools: list[str] = field(default_factory=list)  # each fails alone
    groups: list[Menu] = field(default_factory=list)  # each fails, but no part of it does
    limit: int | None = None  # the most tools that pass
    stopped_by: Rejection | None = None
    menus: int = 0

    @property
    def verdict(self) -> Verdict:
        if self.stopped_by:
            return "stopped"
        if self.error is None:
            return "no_failure"
        if not self.is_about_tools:
            return "not_tools"
        if self.limit is not None:
            return "limit"
        if self.groups:
            return "together"
        if len(self.bad_tools) > 1:
            return "several_tools"
        return "one_tool"

    @property
    def to_exclude(self) -> list[str]:
        """The bad tools, and one of each group."""
        return self.bad_tools + [group[-1] for group in self.groups]


@dataclass(frozen=True, kw_only=True)
class Bisected:
    release: str
    prediction: Prediction  # of the session that fails
    builtins: int  # those that went with every menu
    diagnosis: Diagnosis
    profile: str | None = None

    @property
    def tools(self) -> dict[str, ToolOutcome]:
        return {tool.gemini_name: tool for tool in self.prediction.loaded}

    @property
    def unsent_builtins(self) -> int:
        """The built-in tools that the session has, and a headless request cannot."""
        return len(self.prediction.builtins) - self.builtins


def failing_session(project: Project, profile: str | None, probe: Probe) -> Prediction:
    """What the user's own session sends. A menu can hold only tools that are known by name."""
    found = applied_at_launch(project)
    chosen = named_profile(project, profile) if profile else None
    if found and not chosen:
        chosen, _ = active_profile(project, found)
    if chosen:
        prediction = probed(project, partial(plan_launch, project, chosen), probe).prediction
        probe(project, prediction.setup, prediction.setup.active)
        prediction = project.predict(prediction.setup)
    else:
        probe_everything(project, probe)
        prediction = project.predict()
    unknown = [server.name for server in prediction.having("unknown")]
    unknown += [tool.server for tool in prediction.loaded if tool.concealed]
    if unknown:
        message = f"the tools of {listing(dict.fromkeys(unknown))} are not known by name"
        fix = "run `mcpbudget verify`, or name the other servers with --allowed-mcp-server-names"
        raise UserError(message, fix)
    return prediction


def bisect(
    prediction: Prediction, gemini: str, progress: Progress, *, seconds: float, most_menus: int
) -> Bisected:
    tools = [tool.gemini_name for tool in prediction.loaded]
    setup = prediction.setup
    redactor = Redactor([*secret_variables(setup.env).values(), *secrets_of_servers(setup)])
    with staging.scratch_folder() as root:
        sender = menus.MenuSender.staged(gemini, prediction, root, seconds)
        release = version_of(gemini, root, sender.stage.env, seconds)
        if release != MODELLED_RELEASE:
            _require_obedience(sender, tools, release)

        def send(menu: Menu) -> Rejection | None:
            rejection = _rejection_of(menu, sender, redactor)
            progress(menu, rejection)
            return rejection

        risky = [tool.gemini_name for tool in prediction.loaded if tool.risks]
        diagnosis = diagnose(tools, risky, send, most_menus)
    return Bisected(
        release=release,
        prediction=prediction,
        builtins=len(menus.headless_builtins(prediction)),
        diagnosis=diagnosis,
    )


def _require_obedience(sender: menus.MenuSender, tools: list[str], release: str) -> None:
    """A release that we do not model first has to show the fake API that it follows the policy."""
    menu = tools[::2]
    if set(sender.rehearse(menu)) - set(sender.declared(())) != set(menu):
        message = f"Gemini CLI {release} does not follow the policy of bisect, so nothing was sent"
        raise Refusal(message, f"install Gemini CLI {MODELLED_RELEASE}, or upgrade mcpbudget")


def _rejection_of(menu: Menu, sender: menus.MenuSender, redactor: Redactor) -> Rejection | None:
    error = sender.send(menu)
    if error is None:
        return None
    suspect = None
    declared = sender.declared(menu)
    if error.index is not None and error.index < len(declared):
        suspect = declared[error.index]
    return Rejection(error.status, redactor.excerpt(error.message, _LONGEST_ERROR), suspect)


Send = Callable[[Menu], Rejection | None]


def expected_menus(tools: int) -> int:
    """For one bad tool: all, none, the halvings, the tool alone, and all without it."""
    return math.ceil(math.log2(max(tools, 1))) + 4


def diagnose(tools: Sequence[str], suspects: Sequence[str], send: Send, most: int) -> Diagnosis:
    """Finds why `tools` fail. It sends at most `most` menus."""
    search = _Search(send, most)
    try:
        search.run(tuple(tools), set(suspects))
    except _StoppedError as stop:
        search.found.stopped_by = stop.rejection
    return search.found


class _StoppedError(Exception):
    def __init__(self, rejection: Rejection) -> None:
        self.rejection = rejection


class _Search:
    def __init__(self, send: Send, most: int) -> None:
        self.found = Diagnosis()
        self._send = send
        self._most = most
        self._answers: dict[frozenset[str], Rejection | None] = {}

    def run(self, tools: Menu, suspects: set[str]) -> None:
        error = self._answer(tools)
        if error and error.status is None:  # the request may not even have been sent
            raise _StoppedError(error)
        self.found.error = error
        if error is None or error.status != _BAD_REQUEST or self._rejection(()):
            return
        self.found.is_about_tools = True

        while error and self.found.limit is None:
            self._find_cause(self._likeliest_part(tools, suspects, error.suspect))
            if self.found.limit is None:
                excluded = self.found.to_exclude
                tools = tuple(tool for tool in tools if tool not in excluded)
                error = self._rejection(tools)

    def _likeliest_part(self, tools: Menu, suspects: set[str], named: str | None) -> Menu:
        """A part of the failing tools that fails too: the suspects if they do, or else all."""
        if named is not None and named in tools and self._rejection((named,)):
            return (named,)
        risky = tuple(tool for tool in tools if tool in suspects)
        if self._rejection(risky):
            return risky
        return tools

    def _find_cause(self, tools: Menu) -> None:
        """Adds one cause of the failure of these tools to the diagnosis."""
        start = self._shortest_failing_start(tools, kept=())
        group = start[-1:]
        if self._rejection(group):
            self.found.bad_tools += group
            return
        if self._is_over_limit(start, tools):
            self._confirm_limit(len(start) - 1, tools)
            return
        while not self._rejection(group):
            if len(group) == _LARGEST_GROUP:
                message = (
                    f"more than {_LARGEST_GROUP} tools fail only together, but not because of "
                    "their number; the request may be too large, or the error may come and go"
                )
                raise _StoppedError(Rejection(None, message))
            start = self._shortest_failing_start(start[:-1], kept=group)
            group = (start[-1], *group)
        self.found.groups.append(group)

    def _shortest_failing_start(self, tools: Menu, kept: Menu) -> Menu:
        """Together with `kept`, all of `tools` are known to fail and none of them to pass."""
        passing = 0
        failing = len(tools)
        while failing - passing > 1:
            middle = (passing + failing) // 2
            if self._rejection(tools[:middle] + kept):
                failing = middle
            else:
                passing = middle
        return tools[:failing]

    def _is_over_limit(self, start: Menu, tools: Menu) -> bool:
        """Whether `start` passes with any tool less, and another menu as long fails too."""
        size = len(start)
        if size <= _LARGEST_GROUP:
            return False
        places = [0, size // 2]
        if start == tools:  # with no other menu to try, one more place rules out every group
            places.append(1)
        for place in places:
            if self._rejection(start[:place] + start[place + 1 :]):
                return False
        if start == tools:
            self._require_lasting_failure(tools)
        return self._rejection(tools[-size:]) is not None

    def _confirm_limit(self, limit: int, tools: Menu) -> None:
        """A limit on the number holds for any tools, unlike one on the request's size."""
        others = tools[-limit:]
        if self._rejection(others):
            self._find_cause(others)
        else:
            self.found.limit = limit

    def _require_lasting_failure(self, menu: Menu) -> None:
        """Sends the menu once more, since a single failure may have been chance."""
        del self._answers[frozenset(menu)]
        if not self._rejection(menu):
            message = "a menu that had failed was then accepted, so the error comes and goes"
            raise _StoppedError(Rejection(None, message))

    def _rejection(self, menu: Menu) -> Rejection | None:
        """Any error but a 400 says nothing about the menu, and so ends the search."""
        answer = self._answer(menu)
        if answer and answer.status != _BAD_REQUEST:
            raise _StoppedError(answer)
        return answer

    def _answer(self, menu: Menu) -> Rejection | None:
        key = frozenset(menu)
        if key not in self._answers:
            if self.found.menus == self._most:
                message = f"{self._most} menus were not enough; --max-menus allows more"
                raise _StoppedError(Rejection(None, message))
            self.found.menus += 1
            self._answers[key] = self._send(menu)
        return self._answers[key]
