"""Has the real Gemini CLI send one request with a chosen menu of tools, and denies every call."""

import re
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.processes import Child, Supervisor
from mcpbudget.core.secrets import Redactor, secret_variables
from mcpbudget.core.source import whole_file
from mcpbudget.core.values import as_object
from mcpbudget.gemini.launch import split_commas
from mcpbudget.gemini.order import declaration_names
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.policy import ADMIN_TIER
from mcpbudget.gemini.policy_files import HIGHEST_PRIORITY
from mcpbudget.gemini.setup import Setup
from mcpbudget.real import session, staging
from mcpbudget.real.fake_api import QUIET_ENV
from mcpbudget.real.session import json_lines
from mcpbudget.syntax.toml import toml_value

_HOOKS_ENABLED = ("hooksConfig", "enabled")
_INTERACTIVE_TOOL = "ask_user"  # no policy gets it into a headless request
_BY_HAND = "try smaller menus by hand, with `mcpbudget run --without SERVER/TOOL`"

# The first rule keeps its tools declared, although it matches no call: arguments are JSON.
_POLICY = """\
[[rule]]
toolName = [{names}]
argsPattern = "^never$"
decision = "ask_user"
priority = {first}

[[rule]]
toolName = "*"
decision = "deny"
priority = {second}
"""
_SAY_OK = "Reply with the word OK. Do not call a tool."
_SECONDS_TO_ANSWER = 180
_POLL_SECONDS = 0.05
_LAST_OUTPUT_SECONDS = 2

_RETRY = re.compile(r"(?m)^Attempt \d+ failed(?: with status (\d{3}))?.*\n")
_FINAL_ERROR = "Error when talking to Gemini API"
_STATUS = re.compile(r"(?m)^  (?:status|code): (\d{3})\b")
_INDEX = re.compile(r"function_?declarations\[(\d{1,9})\]", re.IGNORECASE)
# Gemini CLI exits with the HTTP status, of which POSIX keeps the lowest byte.
_EXITS_FOR_400 = (400, 400 % 256)
_EXIT_WITHOUT_LOGIN = 41


def require_control(setup: Setup, *, in_place: bool = True) -> None:
    """Refuses if something that a launch cannot override could let a tool or a hook run."""
    for rule in setup.policy_rules:
        if rule.tier == ADMIN_TIER and rule.decision != "deny":
            message = "an admin policy could let a tool run, so nothing was sent"
            raise Refusal(message, _BY_HAND, rule.location)
    if in_place and setup.may_use_sandbox:
        message = "Gemini CLI uses a sandbox here, in which bisect cannot keep tools from running"
        raise Refusal(message, "set tools.sandbox to false and unset GEMINI_SANDBOX for this run")
    system = setup.settings.layer("system")
    if system and (system.clears(_HOOKS_ENABLED) or system.get(_HOOKS_ENABLED, False) is not False):
        message = "the system settings keep hooks on, so nothing was sent"
        raise Refusal(message, _BY_HAND, system.document.locate(_HOOKS_ENABLED))


def headless_builtins(prediction: Prediction) -> list[str]:
    """The built-in tools that go with every menu."""
    return [name for name in prediction.builtins if name != _INTERACTIVE_TOOL]


@dataclass(frozen=True)
class RequestFailure:
    """Why a request got no answer. The message may still hold secrets."""

    status: int | None  # None if Gemini CLI gave none
    message: str

    @property
    def index(self) -> int | None:
        """The place of the declaration that the message names."""
        match = _INDEX.search(self.message)
        if not match:
            return None
        return int(match[1])


@dataclass(frozen=True, kw_only=True)
class MenuSender:
    """Sends menus, which are sent names of MCP tools, from the scratch folder `root`."""

    gemini: str
    prediction: Prediction  # of the session that fails
    root: Path
    stage: staging.Stage
    seconds: float

    @classmethod
    def staged(
        cls, gemini: str, prediction: Prediction, root: Path, seconds: float
    ) -> "MenuSender":
        stage = _kept_within(root, staging.stage(prediction.setup, root, keeps_login=True))
        return cls(gemini=gemini, prediction=prediction, root=root, stage=stage, seconds=seconds)

    def send(self, menu: Sequence[str]) -> RequestFailure | None:
        command = self._command(self.stage, menu)
        return _error_of_request(command, self.stage.cwd, self.stage.env, self.seconds)

    def rehearse(self, menu: Sequence[str]) -> list[str]:
        """The names that Gemini CLI declares for this menu, to the fake API."""
        stage = staging.stage(self.prediction.setup, self.root / "rehearsal")
        declarations = session.first_request(
            self._command(stage, menu),
            stage.cwd,
            stage.env,
            headless=True,
            seconds=self.seconds,
            secrets=stage.secrets,
        )
        return [str(declaration.get("name")) for declaration in declarations]

    def declared(self, menu: Sequence[str]) -> list[str]:
        """The names that are declared for this menu, in the order of the request."""
        setup = self.prediction.setup
        headless = setup._replace(launch=setup.launch._replace(headless=True))
        wanted = {*menu, *headless_builtins(self.prediction)}
        names = declaration_names(replace(self.prediction, setup=headless))
        return [name for name in names if name in wanted]

    def _command(self, stage: staging.Stage, menu: Sequence[str]) -> list[str]:
        """Our policy replaces the user's own, and is stronger than every setting."""
        policy = _write_policy(self.root, [*headless_builtins(self.prediction), *menu])
        mode = "plan" if self.prediction.setup.mode == "plan" else "default"  # it has other tools
        launch = stage.launch._replace(policies=(str(policy),), approval_mode=mode)
        return [self.gemini, *launch.arguments()]


def answer_to(prompt: str, gemini: str, model: str, setup: Setup) -> str:
    """The reply to one request that declares no tool."""
    require_control(setup, in_place=False)
    with staging.scratch_folder() as root:
        stage = _kept_within(root, staging.bare_stage(setup, root))
        launch = stage.launch._replace(policies=(str(_write_policy(root, [])),), model=model)
        # Gemini CLI would take a word after an @ for a file to attach.
        exchange = _Exchange(prompt.replace("@", "\uff20"))
        command = [gemini, *launch.arguments()]
        failure = _error_of_request(command, stage.cwd, stage.env, _SECONDS_TO_ANSWER, exchange)
    if failure is None:
        return "".join(exchange.reply)
    said = Redactor(secret_variables(stage.env).values()).excerpt(failure.message, 300)
    raise UserError(f"Gemini CLI got no answer: {said}", "try again later, or with another --model")


class _Exchange:
    def __init__(self, prompt: str) -> None:
        self.prompt = prompt
        self.reply: list[str] = []


def _kept_within(root: Path, stage: staging.Stage) -> staging.Stage:
    if split_commas([str(root)]) != (str(root),):
        message = "Gemini CLI cannot load a policy from a temporary folder with a comma"
        raise Refusal(message, "set TMPDIR to another folder", whole_file(root.parent))
    # Gemini CLI leaves a report of each failed request in the temporary folder.
    temporary = root / "tmp"
    temporary.mkdir()
    stage.env.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)), **QUIET_ENV)
    return stage


def _write_policy(root: Path, declared: Sequence[str]) -> Path:
    # The last name is that of no tool, and keeps the list from being empty.
    names = ", ".join(toml_value(name) for name in (*declared, "mcpbudget-no-tool"))
    text = _POLICY.format(names=names, first=HIGHEST_PRIORITY, second=HIGHEST_PRIORITY - 1)
    (root / "menu.toml").write_bytes(text.encode())
    return root / "menu.toml"


def _error_of_request(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    seconds: float,
    exchange: _Exchange | None = None,
) -> RequestFailure | None:
    """Waits for the start of an answer, or all of it in an `exchange`, and for no retry."""
    flags = ["--output-format=stream-json", "-p", "Answer now." if exchange else _SAY_OK]
    has_answered = threading.Event()
    errors: list[str] = []
    with Supervisor() as supervisor:
        try:
            child = supervisor.start([*command, *flags], cwd, env)
        except OSError as error:
            fix = "run `gemini --version` to see why"
            raise UserError(f"cannot start {command[0]}: {error.strerror}", fix) from error
        talk = partial(_talk, child, exchange or _Exchange(""), has_answered, errors)
        reader = threading.Thread(target=talk, daemon=True)
        reader.start()

        deadline = time.monotonic() + seconds
        while True:
            supervisor.exit_if_signalled()
            ending = child.ending(_POLL_SECONDS)
            if ending:
                child.ending(_LAST_OUTPUT_SECONDS)
                reader.join(_LAST_OUTPUT_SECONDS)
            # This comes first, since a later attempt may be answered by another model.
            retry = _RETRY.search(child.stderr())
            if retry:
                return RequestFailure(int(retry[1]) if retry[1] else None, retry[0])
            if has_answered.is_set() and (not exchange or (ending and not errors)):
                return None
            if ending:
                return _final_error(child, ending, errors)
            if time.monotonic() > deadline:
                advice = "" if exchange else "; --timeout allows more"
                return RequestFailure(None, f"no answer within {seconds:g} s{advice}")


def _talk(
    child: Child, exchange: _Exchange, has_answered: threading.Event, errors: list[str]
) -> None:
    child.write(exchange.prompt.encode("utf-8", "replace"))
    child.close_input()
    for event in json_lines(child):
        if event.get("role") == "assistant":
            exchange.reply.append(str(event.get("content", "")))
        if _is_from_model(event):
            has_answered.set()
        elif event.get("type") == "result" and "error" in event:
            errors.append(str(as_object(event["error"]).get("message")))
    child.close_output()


def _is_from_model(event: dict[str, Any]) -> bool:
    if event.get("type") == "result":
        # So ends a run whose reply was empty, blocked or all thought. The API did accept it.
        return event.get("status") == "error" and "error" not in event
    return event.get("type") == "tool_use" or event.get("role") == "assistant"


def _final_error(child: Child, ending: str, errors: list[str]) -> RequestFailure:
    output = child.stderr()
    if child.process.returncode == _EXIT_WITHOUT_LOGIN and not errors:
        return RequestFailure(None, "Gemini CLI could not log in; start gemini yourself to see why")
    if not errors:
        last_line = output.strip().rpartition("\n")[2]
        return RequestFailure(None, f"Gemini CLI {ending} without an answer. {last_line}")
    if child.process.returncode in _EXITS_FOR_400:
        return RequestFailure(400, errors[0])
    # Earlier lines may be about the request that picks a model.
    _, _, report = output.partition(_FINAL_ERROR)
    status = _STATUS.search(report)
    return RequestFailure(int(status[1]) if status else None, errors[0])
