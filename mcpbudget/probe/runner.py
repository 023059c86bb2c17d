"""Asks many servers, a limited number at a time."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from importlib import import_module

from mcpbudget.core.arguments import masked_arguments
from mcpbudget.core.errors import CommandLineError
from mcpbudget.core.processes import Child, Supervisor
from mcpbudget.gemini.catalog import Catalog, Failure
from mcpbudget.gemini.servers import Server
from mcpbudget.gemini.setup import Setup
from mcpbudget.probe.conversation import REFRESH_SECONDS, Conversation
from mcpbudget.probe.listing import ProbeError
from mcpbudget.probe.replies import STDERR_BYTES_BUFFERED
from mcpbudget.probe.stdio import StdioChannel
from mcpbudget.probe.target import Target

Answer = Catalog | Failure

AnswersByServer = dict[str, Answer]

MAX_AT_ONCE = 16

_STDERR_LINES = 5
_LONGEST_TEXT = 300
_CLOSING_SECONDS = 1
_PROGRESS_SECONDS = 0.1
_STACK_TRACE_LINE = r"at \S|Node\.js v|[}^~]+$"


def probe_all(
    targets: Sequence[Target], seconds: float, progress: Callable[[AnswersByServer], None]
) -> AnswersByServer:
    """Every server's answer by its name. `progress` is called often with the answers so far."""
    waiting = deque(sorted(targets, key=lambda target: _waits_for_http(target, seconds)))
    needs_http = any(target.connection.transport != "stdio" for target in targets)
    answers: AnswersByServer = {}
    running: list[_Probe] = []
    news = threading.Event()
    with Supervisor() as supervisor:
        while waiting or running:
            progress(answers)
            while waiting and len(running) < MAX_AT_ONCE:
                target = waiting.popleft()
                if needs_http and _waits_for_http(target, seconds):
                    import_module("mcpbudget.probe.remote")
                supervisor.exit_if_signalled()
                probe = _Probe(target, seconds, news)
                probe.start(supervisor)
                running.append(probe)
            news.wait(_PROGRESS_SECONDS)
            news.clear()
            supervisor.exit_if_signalled()
            _release_answered(running, answers, is_room_needed=bool(waiting))
            finished = [probe for probe in running if probe.is_over()]
            for probe in finished:
                answers[probe.target.name] = probe.answer
                running.remove(probe)
            children = [probe.child for probe in finished if probe.child]
            if waiting and children:  # the last servers are ended together, which is quicker
                supervisor.end(children)
    return answers


def probe_servers(setup: Setup, servers: Sequence[Server], seconds: float) -> AnswersByServer:
    """Without showing progress."""
    return probe_all([Target.of(server, setup) for server in servers], seconds, lambda _: None)


def _release_answered(
    running: Sequence["_Probe"], answers: AnswersByServer, is_room_needed: bool
) -> None:
    """Gemini CLI takes in changes until its slowest server has answered, and so do we."""
    answered = [probe for probe in running if probe.has_answer]
    for probe in answered:
        answers[probe.target.name] = probe.answer
        if is_room_needed or len(answered) == len(running):
            probe.release()


def _waits_for_http(target: Target, seconds: float) -> bool:
    """Whether a server is started only once the HTTP client is imported, if any server needs it.

    The import keeps a processor busy, which must not count against a server's own short timeout.
    """
    if target.connection.transport != "stdio":
        return True
    return target.timeout_ms is not None and target.timeout_ms < seconds * 1000


class _Probe:
    """One server, asked by a thread of its own. `news` is set when it answers or is done."""

    def __init__(self, target: Target, seconds: float, news: threading.Event) -> None:
        self.target = target
        self.child: Child | None = None
        self.answer: Answer = _timed_out(seconds)
        self.has_answer = False
        self._is_released = False
        self._is_finished = False
        self._seconds = seconds
        self._news = news
        self._over_at = 0.0

    def start(self, supervisor: Supervisor) -> None:
        connection = self.target.connection
        if connection.transport == "stdio":
            command = [connection.command, *connection.args]
            try:
                self.child = supervisor.start(
                    command, connection.cwd, self.target.env, STDERR_BYTES_BUFFERED
                )
            except (OSError, ValueError, CommandLineError) as error:
                self._deliver(_not_started(self.target, error))
                self._finish()
                return
        # The thread keeps its own deadline. This later one is for a thread that is stuck.
        self._over_at = time.monotonic() + self._seconds + _CLOSING_SECONDS
        threading.Thread(target=self._ask, daemon=True).start()

    def release(self) -> None:
        """Stops listening for changes. One that has been announced is still fetched."""
        if not self._is_released:
            self._is_released = True
            self._over_at = time.monotonic() + REFRESH_SECONDS + _CLOSING_SECONDS

    def is_over(self) -> bool:
        if self._is_finished:
            return True
        is_listening = self.has_answer and not self._is_released
        return not is_listening and time.monotonic() >= self._over_at

    def _ask(self) -> None:
        ask(self.target, self.child, self._seconds, self._deliver, lambda: not self._is_released)
        self._finish()

    def _deliver(self, answer: Answer) -> None:
        if isinstance(answer, Failure):
            answer = _fit_to_show(answer, self.target, self.child)
        self.answer = answer
        self.has_answer = True
        self._news.set()

    def _finish(self) -> None:
        self._is_finished = True
        self._news.set()


def _not_started(target: Target, error: Exception) -> Failure:
    if not os.path.isdir(target.connection.cwd):
        return Failure("lost", "could not start: its cwd does not exist", "correct cwd")
    command = masked_arguments([target.connection.command])[0]
    if isinstance(error, FileNotFoundError):
        cause = f"could not start: command not found: {command}"
        if command != command.strip():
            return Failure("lost", cause, "remove the space around the command")
        path = os.path.join(target.connection.cwd, command)
        if os.path.dirname(command) and os.path.isfile(path):
            cause = f"could not start: the interpreter that {command} names was not found"
            return Failure("lost", cause, "correct its #! line, and save it with LF line endings")
        if " " in command:
            return Failure("lost", cause, "put the arguments in args")
        return Failure("lost", cause, "install it, or give its full path")
    if isinstance(error, CommandLineError):
        return Failure("lost", f"could not start: {error.message}", error.fix)
    if isinstance(error, OSError) and error.strerror:
        return Failure("lost", f"could not start: {error.strerror}: {command}", "check the command")
    cause = "could not start: its env or args hold a character that is not allowed"
    return Failure("lost", cause, "look for = in a variable's name, or for \\u0000")


def _fit_to_show(failure: Failure, target: Target, child: Child | None) -> Failure:
    """The failure with the server's last error output, shortened and without secrets.

    Secrets are masked before any text is cut, so that no half of one is left.
    """
    redactor = target.redactor()
    lines = []
    if child is not None:
        for raw_line in redactor.text(child.stderr()).splitlines():
            line = raw_line.strip()
            if line and not re.match(_STACK_TRACE_LINE, line):
                lines.append(line[:_LONGEST_TEXT])
    cause = redactor.excerpt(failure.cause, _LONGEST_TEXT)
    return failure._replace(cause=cause, stderr=tuple(lines[-_STDERR_LINES:]))


def ask(
    target: Target,
    child: Child | None,
    seconds: float,
    deliver: Callable[[Answer], None],
    keep_listening: Callable[[], bool] = lambda: False,
) -> None:
    """Calls `deliver` as soon as the answer is known, and again whenever the tools change.

    `child` is the running process of a stdio server, and None for a remote server.
    """
    deadline = time.monotonic() + seconds
    with ExitStack() as channels:
        try:
            if child is None:
                conversation, answer = _ask_remote(target, seconds, deadline, channels)
            else:
                channel = channels.enter_context(closing(StdioChannel(child)))
                conversation = Conversation(target, channel, deadline)
                answer = _discover(conversation, seconds, child)
            deliver(answer)
            if isinstance(answer, Catalog):
                for catalog in conversation.updates(answer, keep_listening):
                    deliver(catalog)
        except ProbeError as error:
            deliver(error.failure)
        except Exception as error:  # one server's reply must not end the probe of the others
            cause = f"sent a reply that mcpbudget could not handle: {type(error).__name__}"
            deliver(Failure("gave-up", cause, "report this to mcpbudget's maintainers"))


def _timed_out(seconds: float) -> Failure:
    fix = (
        "check that it starts by hand, or allow more time with --timeout; while a server hangs, "
        "Gemini CLI holds every prompt for up to ten minutes, unless the server's timeout ends that"
    )
    return Failure("gave-up", f"timed out: no tool list within {seconds:g} s", fix)


def _discover(conversation: Conversation, seconds: float, child: Child | None = None) -> Answer:
    """A time-out is explained by what the server did in place of replying."""
    try:
        return conversation.discover()
    except TimeoutError:
        failure = _timed_out(seconds)
    except ProbeError as error:
        failure = error.failure
        if failure.timeout_ms is None:
            return failure
    if child is not None and child.is_stderr_full:
        cause = "timed out after it filled stderr, which Gemini CLI never reads"
        fix = "lower its log level, or have it log to a file"
        return failure._replace(cause=cause, fix=fix)
    skipped = conversation.exchange.skipped
    if skipped is None:
        return failure
    cause = f"{failure.cause}; before that, it {skipped.cause}"
    return failure._replace(cause=cause, fix=f"{skipped.fix}. If it is only slow, {failure.fix}")


def _ask_remote(
    target: Target, seconds: float, deadline: float, channels: ExitStack
) -> tuple[Conversation, Answer]:
    """Tries the next transport, if the settings leave a choice, when the handshake fails."""
    from mcpbudget.probe.network import attempts
    from mcpbudget.probe.remote import RemoteChannel

    failures = []
    for attempt in attempts(target):
        channel = channels.enter_context(closing(RemoteChannel(target, attempt)))
        conversation = Conversation(target, channel, deadline)
        answer = _discover(conversation, seconds)
        if isinstance(answer, Catalog) or answer.kind == "gave-up":
            return conversation, answer
        failures.append((channel, answer))
        if channel.wants_login or conversation.exchange.is_connected:
            del failures[:-1]
            break
    channel, failure = failures[0]
    return conversation, channel.with_login_advice(failure)
