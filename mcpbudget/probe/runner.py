"""Asks many servers at once."""

import os
import queue
import re
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module

from mcpbudget.core.processes import Child, Supervisor
from mcpbudget.core.secrets import masked_arguments
from mcpbudget.gemini.catalog import Failure
from mcpbudget.gemini.target import Target
from mcpbudget.probe.client import Answer, ask, timed_out

Answers = dict[str, Answer]

_STDERR_LINES = 5
_LONGEST_TEXT = 300
_CLOSING_SECONDS = 1
_PROGRESS_SECONDS = 0.1
_STACK_TRACE_LINE = r"at \S|Node\.js v|[}^~]+$"


def probe_all(
    targets: Sequence[Target], seconds: float, progress: Callable[[Answers], None]
) -> Answers:
    """Every server's answer by its name. `progress` is called often with the answers so far."""
    with Supervisor() as supervisor:
        progress({})
        probes = _Probes(supervisor, seconds)
        postponed = []
        for target in targets:
            if _waits_for_sdk(target, seconds):
                postponed.append(target)
            else:
                probes.start(target)
        if any(target.connection.transport != "stdio" for target in postponed):
            import_module("mcpbudget.probe.remote")
        for target in postponed:
            probes.start(target)
        return probes.collect(progress)


def _waits_for_sdk(target: Target, seconds: float) -> bool:
    """Whether a server is started only once the SDK is imported, if any server needs the SDK.

    The import keeps a processor busy, which must not count against a server's own short timeout.
    """
    if target.connection.transport != "stdio":
        return True
    return target.timeout_ms is not None and target.timeout_ms < seconds * 1000


class _Probes:
    """The servers that are being asked, each by a thread of its own."""

    def __init__(self, supervisor: Supervisor, seconds: float) -> None:
        self._supervisor = supervisor
        self._seconds = seconds
        self._names: list[str] = []
        self._threads: list[threading.Thread] = []
        self._arrivals: queue.SimpleQueue[tuple[str, Answer]] = queue.SimpleQueue()

    def start(self, target: Target) -> None:
        self._supervisor.exit_if_signalled()
        self._names.append(target.name)
        connection = target.connection
        child = None

        def deliver(answer: Answer) -> None:
            if isinstance(answer, Failure):
                answer = _fit_to_show(answer, target, child)
            self._arrivals.put((target.name, answer))

        if connection.transport == "stdio":
            command = [connection.command, *connection.args]
            try:
                child = self._supervisor.start(command, connection.cwd, target.env)
            except (OSError, ValueError) as error:
                deliver(_not_started(target, error))
                return
        arguments = (target, child, self._seconds, deliver)
        thread = threading.Thread(target=ask, args=arguments, daemon=True)
        thread.start()
        self._threads.append(thread)

    def collect(self, progress: Callable[[Answers], None]) -> Answers:
        answers: Answers = {}
        # Each thread keeps its own deadline. This later one is for a thread that is stuck.
        deadline = time.monotonic() + self._seconds + _CLOSING_SECONDS
        while len(answers) < len(self._names) and time.monotonic() < deadline:
            self._supervisor.exit_if_signalled()
            progress(answers)
            try:
                name, answer = self._arrivals.get(timeout=_PROGRESS_SECONDS)
            except queue.Empty:
                continue
            answers[name] = answer
        for name in self._names:
            answers.setdefault(name, timed_out(self._seconds))
        self._wait_for_closing()
        return answers

    def _wait_for_closing(self) -> None:
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))


def _not_started(target: Target, error: OSError | ValueError) -> Failure:
    if not os.path.isdir(target.connection.cwd):
        return Failure("lost", "could not start: its cwd does not exist", "correct cwd")
    command = masked_arguments([target.connection.command])[0]
    if isinstance(error, FileNotFoundError):
        cause = f"could not start: command not found: {command}"
        if " " in command:
            return Failure("lost", cause, "put the arguments in args")
        return Failure("lost", cause, "install it, or give its full path")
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
    cause = redactor.text(failure.cause)[:_LONGEST_TEXT]
    return replace(failure, cause=cause, stderr=tuple(lines[-_STDERR_LINES:]))
