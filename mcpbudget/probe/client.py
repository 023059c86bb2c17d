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
    target: Target, child: Child | None, seconds: float, deliver: Callable[[Answer], None]
) -> None:
    """Calls `deliver` once, as soon as the answer is known. Closing the channel may take longer.

    `child` is the running process of a stdio server, and None for a remote server.
    """
    deadline = time.monotonic() + seconds
    with ExitStack() as channels:
        answer: Answer
        try:
            if child is None:
                answer = _ask_remote(target, deadline, channels)
            else:
                channel = channels.enter_context(closing(StdioChannel(child)))
                answer = Conversation(target, channel, deadline).discover()
        except ProbeError as error:
            answer = error.failure
        except TimeoutError:
            answer = timed_out(seconds)
        except Exception as error:  # one server's reply must not end the probe of the others
            cause = f"sent a reply that mcpbudget could not handle: {type(error).__name__}"
            answer = Failure("gave-up", cause, "report this to mcpbudget's maintainers")
        deliver(answer)


def timed_out(seconds: float) -> Failure:
    fix = "check that it starts by hand, or allow more time with --timeout"
    return Failure("gave-up", f"timed out: no tool list within {seconds:g} s", fix)


def _ask_remote(target: Target, deadline: float, channels: ExitStack) -> Answer:
    """Tries the next transport, if the settings leave a choice, when the handshake fails."""
    from mcpbudget.probe.remote import RemoteChannel

    failures = []
    for transport in target.connection.transport.split("-or-"):
        channel = channels.enter_context(closing(RemoteChannel(target, transport)))
        conversation = Conversation(target, channel, deadline)
        try:
            channel.connect(deadline)
            return conversation.discover()
        except ProbeError as error:
            failure = channel.http_failure or error.failure
        if failure.kind != "lost" or conversation.is_initialized:
            return failure
        failures.append(failure)
    return failures[0]
