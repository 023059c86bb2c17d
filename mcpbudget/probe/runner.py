"""Asks many servers at once."""

import os
import queue
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from mcpbudget.core.processes import Child, Supervisor
from mcpbudget.core.secrets import masked_arguments
from mcpbudget.gemini.catalog import Catalog, Failure
from mcpbudget.gemini.target import Target

Answers = dict[str, Catalog | Failure]

_STDERR_LINES = 5
_LONGEST_TEXT = 300
_CLOSING_SECONDS = 1


def probe_all(
    targets: Sequence[Target], seconds: float, progress: Callable[[Answers], None]
) -> Answers:
    answers: Answers = {}
    children: dict[str, Child] = {}
    arrivals: queue.SimpleQueue[tuple[Target, Catalog | Failure]] = queue.SimpleQueue()

    def start(target: Target) -> None:
        launch = target.connection
        if launch.transport == "stdio":
            try:
                command = [launch.command, *launch.args]
                children[target.name] = supervisor.start(command, launch.cwd, target.env)
            except (OSError, ValueError) as error:
                answers[target.name] = _redacted(_not_started(target, error), target, None)

    def arrive(target: Target, answer: Catalog | Failure) -> None:
        if isinstance(answer, Failure):
            answer = _redacted(answer, target, children.get(target.name))
        arrivals.put((target, answer))

    with Supervisor() as supervisor:
        progress(answers)
        # Servers boot while the SDK is imported, unless that would stretch a short time-out.
        hurried = [it for it in targets if it.timeout_ms and it.timeout_ms < seconds * 1000]
        for target in targets:
            if target not in hurried:
                start(target)
        from mcpbudget.probe import client

        for target in hurried:
            start(target)

        supervisor.exit_if_signalled()
        waiting = [target for target in targets if target.name not in answers]
        threads = [
            threading.Thread(
                target=client.ask,
                args=(target, children.get(target.name), seconds, partial(arrive, target)),
                daemon=True,
            )
            for target in waiting
        ]
        for thread in threads:
            thread.start()
        deadline = time.monotonic() + seconds + _CLOSING_SECONDS
        while len(answers) < len(targets) and time.monotonic() < deadline:
            supervisor.exit_if_signalled()
            progress(answers)
            with suppress(queue.Empty):
                target, answer = arrivals.get(timeout=0.1)
                answers[target.name] = answer
        deadline = time.monotonic() + _CLOSING_SECONDS
        for target, thread in zip(waiting, threads, strict=True):
            answers.setdefault(target.name, client.timed_out(seconds))
            thread.join(max(0, deadline - time.monotonic()))
    return answers


def _not_started(target: Target, error: Exception) -> Failure:
    command = masked_arguments([target.connection.command])[0]
    if not os.path.isdir(target.connection.cwd):
        return Failure("lost", "could not start: its cwd does not exist", "correct cwd")
    if isinstance(error, FileNotFoundError):
        fix = "put the arguments in args" if " " in command else "install it, or give its full path"
        return Failure("lost", f"could not start: command not found: {command}", fix)
    if not (cause := getattr(error, "strerror", None)):
        cause = "could not start: its env or args hold a character that is not allowed"
        return Failure("lost", cause, "look for = in a variable's name, or for \\u0000")
    return Failure("lost", f"could not start: {cause}: {command}", "check the command")


def _redacted(failure: Failure, target: Target, child: Child | None) -> Failure:
    """Secrets are masked before any text is cut, so that no half of one is left."""
    redactor = target.redactor()
    stderr = child.stderr() if child else ""
    lines = [line.strip() for line in redactor.text(stderr).splitlines() if line.strip()]
    telling = [line for line in lines if not re.match(r"at \S|Node\.js v|[}^~]+$", line)]
    return replace(
        failure,
        cause=redactor.text(failure.cause)[:_LONGEST_TEXT],
        stderr=tuple(line[:_LONGEST_TEXT] for line in telling[-_STDERR_LINES:]),
    )
