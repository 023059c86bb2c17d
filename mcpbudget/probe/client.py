"""Asks one server for its tools, over the transport that its settings name."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from mcpbudget.core.processes import Child
from mcpbudget.gemini.catalog import Catalog, Failure
from mcpbudget.gemini.target import Target
from mcpbudget.probe.conversation import Conversation
from mcpbudget.probe.listing import ProbeError
from mcpbudget.probe.stdio import StdioChannel

Answer = Catalog | Failure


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


def timed_out(seconds: float) -> Failure:
    fix = "check that it starts by hand, or allow more time with --timeout"
    return Failure("gave-up", f"timed out: no tool list within {seconds:g} s", fix)


def _discover(conversation: Conversation, seconds: float, child: Child | None = None) -> Answer:
    """A time-out is explained by what the server did in place of replying."""
    try:
        return conversation.discover()
    except TimeoutError:
        failure = timed_out(seconds)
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
    from mcpbudget.gemini.network import attempts
    from mcpbudget.probe.remote import RemoteChannel

    failures = []
    for attempt in attempts(target):
        channel = channels.enter_context(closing(RemoteChannel(target, attempt)))
        conversation = Conversation(target, channel, deadline)
        answer = _discover(conversation, seconds)
        if isinstance(answer, Catalog) or answer.kind == "gave-up":
            return conversation, answer
        if channel.wants_login:
            return conversation, channel.with_login_advice(answer)
        if conversation.exchange.is_connected:
            return conversation, answer
        failures.append(answer)
    return conversation, failures[0]
