"""The interface between the conversation with a server and the transport that carries it."""

import time
from typing import Any, Protocol

Message = dict[str, Any]  # one JSON-RPC request, notification or reply


class Channel(Protocol):
    """A connection to one server. Deadlines are moments of `time.monotonic`."""

    def send(self, message: Message) -> None:
        """Queues a message, without waiting for the server to take it."""

    def receive(self, deadline: float) -> Message | str:
        """The next message, or the text of something that the server sent and that is no message.

        Raises TimeoutError at the deadline, and ProbeError when nothing more can come.
        """

    def set_protocol_version(self, version: str) -> None:
        """Takes note of the version that the handshake agreed on."""


def seconds_until(deadline: float) -> float:
    """The time that is left. Raises TimeoutError if there is none."""
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


def is_message(value: Any) -> bool:
    """Whether a JSON value is a JSON-RPC request, notification or reply."""
    if not isinstance(value, dict) or value.get("jsonrpc") != "2.0":
        return False
    message_id = value.get("id")
    if isinstance(message_id, bool) or not isinstance(message_id, int | float | str | None):
        return False
    if "method" in value:
        return isinstance(value["method"], str) and isinstance(value.get("params"), dict | None)
    if isinstance(value.get("result"), dict):
        return True
    error = value.get("error")
    if not isinstance(error, dict):
        return False
    return isinstance(error.get("code"), int) and isinstance(error.get("message"), str)
