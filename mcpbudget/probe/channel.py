"""The interface between the conversation with a server and the transport that carries it."""

import json
import time
from dataclasses import dataclass
from typing import Any, Protocol

from mcpbudget.gemini.catalog import Failure
from mcpbudget.probe.listing import is_too_deep, too_deep
from mcpbudget.probe.replies import message_flaw

Message = dict[str, Any]  # one JSON-RPC request, notification or reply


@dataclass(frozen=True)
class Noise:
    """Something that Gemini CLI counts as an error, although the connection stays open."""

    failure: Failure  # what to report if the server is lost because of it
    reply_id: Any = None  # set if it was meant as the reply to a request


class Channel(Protocol):
    """A connection to one server. Deadlines are moments of `time.monotonic`."""

    def send(self, message: Message) -> None:
        """Queues a message, without waiting for the server to take it."""

    def receive(self, deadline: float) -> Message | Noise:
        """Raises TimeoutError at the deadline, and ProbeError when nothing more can come."""

    def backlog(self) -> list[Message | Noise]:
        """What came together with the last message. Gemini CLI reads it before it goes on."""

    def end_handshake(self, version: str, deadline: float) -> list[Message | Noise]:
        """Sends `notifications/initialized`, and returns what was part of the handshake still."""


def seconds_until(deadline: float) -> float:
    """The time that is left. Raises TimeoutError if there is none."""
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


def initialized_notification() -> Message:
    return {"jsonrpc": "2.0", "method": "notifications/initialized"}


def parse_json(text: str) -> tuple[Any, str | None]:
    """The value, and why it is not strict JSON. Raises ProbeError if it is nested too deeply."""
    constants: list[str] = []
    try:
        value = json.loads(text, parse_constant=constants.append)
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        return None, "it is not JSON"
    if is_too_deep(value):
        raise too_deep()
    if constants:
        return value, f"{constants[0]} is not allowed in JSON"
    return value, None


def message_in(text: str) -> Message | Noise:
    value, flaw = parse_json(text)
    return checked_message(value, flaw, text)


def checked_message(value: Any, flaw: str | None, text: str) -> Message | Noise:
    """The value if Gemini CLI accepts it as a message. `flaw` is one that is known already."""
    if not isinstance(value, dict):
        return rejection(flaw or "it is not an object", text)
    flaw = flaw or message_flaw(value)
    if flaw is None:
        return value
    is_reply = "method" not in value and ("result" in value or "error" in value)
    return rejection(flaw, text, value.get("id") if is_reply else None)


def rejection(flaw: str, text: str, reply_id: Any = None) -> Noise:
    cause = f"sent a message that Gemini CLI rejects ({flaw}): {text}"
    fix = "its author should correct that message, or not send it"
    return Noise(Failure("lost", cause, fix), reply_id)
