"""Requests to a server and their replies, and what Gemini CLI makes of everything else it gets."""

import json
import time
from typing import Any

from mcpbudget.gemini import handshake
from mcpbudget.gemini.catalog import Failure
from mcpbudget.gemini.replies import notification_flaw
from mcpbudget.gemini.target import Target
from mcpbudget.probe.channel import Channel, Message, Noise, rejection
from mcpbudget.probe.listing import ProbeError

METHOD_NOT_FOUND = -32601


class Exchange:
    """The messages to and from one server, with one request open at a time.

    Gemini CLI skips noise during the handshake. Afterwards, noise marks the server as disconnected.
    """

    def __init__(self, target: Target, channel: Channel) -> None:
        self.is_connected = False
        self.disconnection: Failure | None = None
        self.skipped: Failure | None = None  # the last noise that came in place of a reply
        self.have_tools_changed = False
        self._target = target
        self._channel = channel
        self._request_id = -1  # Gemini CLI starts at 0, which some servers take for no id at all

    def request(
        self, method: str, params: Message, deadline: float, *, stop_at_noise: bool = False
    ) -> Message:
        """Sends a request and returns its reply, answering the server's requests meanwhile."""
        self._request_id += 1
        self.skipped = None
        self._send({"id": self._request_id, "method": method, "params": params})
        timeout_ms = self._target.timeout_ms
        if timeout_ms is None or method not in handshake.REQUESTS_WITH_OWN_TIMEOUT:
            return self._wait_for_reply(deadline, stop_at_noise)
        own_deadline = time.monotonic() + timeout_ms / 1000
        if own_deadline >= deadline:
            return self._wait_for_reply(deadline, stop_at_noise)
        try:
            return self._wait_for_reply(own_deadline, stop_at_noise)
        except TimeoutError:
            raise _slower_than_own_timeout(timeout_ms) from None

    def end_handshake(self, version: str, deadline: float) -> None:
        for received in self._channel.end_handshake(version, deadline):
            self._handle(received)
        self.is_connected = True

    def require_connection(self) -> None:
        """Raises ProbeError if noise has come since the handshake, even right after a reply."""
        for received in self._channel.backlog():
            self._handle(received)
        if self.disconnection:
            raise ProbeError(self.disconnection)

    def listen(self, deadline: float) -> None:
        """Handles one message while no request is open. Raises TimeoutError if none comes."""
        self._handle(self._channel.receive(deadline))

    def _wait_for_reply(self, deadline: float, stop_at_noise: bool) -> Message:
        while True:
            received = self._channel.receive(deadline)
            if isinstance(received, Noise):
                if self._is_open_request(received.reply_id):
                    raise ProbeError(received.failure)  # Gemini CLI would wait in vain
            elif "method" not in received and self._is_open_request(received.get("id")):
                self.skipped = None
                return received
            self._handle(received)
            if stop_at_noise and self.disconnection:
                raise ProbeError(self.disconnection)

    def _is_open_request(self, reply_id: Any) -> bool:
        """Gemini CLI converts an id to a number before it compares it."""
        try:
            return float(reply_id) == self._request_id
        except (TypeError, ValueError, OverflowError):
            return False

    def _handle(self, received: Message | Noise) -> None:
        if isinstance(received, Noise):
            self._note(received)
        elif "method" not in received:
            self._note(rejection("no open request has its id", _text_of(received)))
        elif "id" in received:
            self._answer(received)
        elif received["method"] == "notifications/tools/list_changed":
            self.have_tools_changed = self.is_connected
        else:
            flaw = notification_flaw(received)
            if flaw:
                self._note(rejection(flaw, _text_of(received)))

    def _note(self, noise: Noise) -> None:
        self.skipped = noise.failure
        if self.is_connected and self.disconnection is None:
            self.disconnection = noise.failure

    def _answer(self, request: Message) -> None:
        request_id = request["id"]
        if request["method"] == "ping":
            self._send({"id": request_id, "result": {}})
        elif request["method"] == "roots/list":
            self._send({"id": request_id, "result": handshake.roots_result(self._target.root)})
        else:
            error = {"code": METHOD_NOT_FOUND, "message": "Method not found"}
            self._send({"id": request_id, "error": error})

    def _send(self, fields: Message) -> None:
        self._channel.send({"jsonrpc": "2.0", **fields})


def _text_of(message: Message) -> str:
    return json.dumps(message, ensure_ascii=False)


def _slower_than_own_timeout(timeout_ms: float) -> ProbeError:
    failure = Failure(
        kind="lost",
        cause=f"timed out: it is slower than its own timeout of {timeout_ms:g} ms",
        fix="raise timeout; it is in milliseconds",
        timeout_ms=timeout_ms,
    )
    return ProbeError(failure)
