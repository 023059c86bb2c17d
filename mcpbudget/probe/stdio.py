"""The stdio transport: one JSON-RPC message per line, over the pipes of a child process."""

import json
import queue
import threading
import time
from collections import deque
from contextlib import suppress

from mcpbudget.core.processes import Child
from mcpbudget.gemini.catalog import Failure
from mcpbudget.probe.channel import (
    Message,
    Noise,
    initialized_notification,
    message_in,
    seconds_until,
)
from mcpbudget.probe.listing import ProbeError
from mcpbudget.probe.replies import LONGEST_LINE_BYTES

# Gemini CLI is busy as it starts, so it reads lines that follow each other this closely as one.
_SAME_READ_SECONDS = 0.005


class StdioChannel:
    """A channel to a child process. Pipes have no time-outs, so a thread serves each of them."""

    def __init__(self, child: Child) -> None:
        self._child = child
        self._is_closed = False
        self._has_ended = False
        self._lines: deque[bytearray] = deque()
        self._unfinished_line = bytearray()
        # One chunk waits at a time, so a server that floods its output cannot fill our memory.
        self._chunks: queue.Queue[bytes] = queue.Queue(maxsize=1)
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read_pipe, daemon=True).start()
        threading.Thread(target=self._write_pipe, daemon=True).start()

    def send(self, message: Message) -> None:
        line = json.dumps(message, separators=(",", ":")) + "\n"
        self._outgoing.put(line.encode())

    def receive(self, deadline: float) -> Message | Noise:
        while not self._lines:
            if self._has_ended:
                ending = self._child.ending() or "closed its output"
                cause = f"{ending} before it listed its tools"
                fix = "run its command yourself to see why"
                raise ProbeError(Failure("lost", cause, fix, has_refused=True))
            self._collect_lines(deadline)
        return _parse_line(self._lines.popleft())

    def backlog(self) -> list[Message | Noise]:
        deadline = time.monotonic() + _SAME_READ_SECONDS
        with suppress(TimeoutError):
            while not self._has_ended:
                self._collect_lines(deadline)
        backlog = [_parse_line(line) for line in self._lines]
        self._lines.clear()
        return backlog

    def end_handshake(self, version: str, deadline: float) -> list[Message | Noise]:
        backlog = self.backlog()
        self.send(initialized_notification())
        return backlog

    def close(self) -> None:
        """Lets both threads end. Ending the process is the supervisor's job."""
        self._is_closed = True
        self._outgoing.put(b"")
        with suppress(queue.Empty):
            self._chunks.get_nowait()  # the reading thread may be waiting for room

    def _collect_lines(self, deadline: float) -> None:
        try:
            chunk = self._chunks.get(timeout=seconds_until(deadline))
        except queue.Empty:
            raise TimeoutError from None
        self._has_ended = not chunk
        self._unfinished_line += chunk
        if len(self._unfinished_line) > LONGEST_LINE_BYTES:
            megabytes = LONGEST_LINE_BYTES // 2**20
            cause = f"wrote a line larger than {megabytes} MB, the most that Gemini CLI reads"
            fix = "check that it speaks MCP, one message per line"
            raise ProbeError(Failure("lost", cause, fix))
        if b"\n" in chunk:
            *lines, self._unfinished_line = self._unfinished_line.split(b"\n")
            self._lines.extend(lines)

    def _read_pipe(self) -> None:
        while not self._is_closed:
            chunk = self._child.read()
            self._chunks.put(chunk)
            if not chunk:
                break
        self._child.close_output()

    def _write_pipe(self) -> None:
        for line in iter(self._outgoing.get, b""):
            self._child.write(line)


def _parse_line(raw_line: bytearray) -> Message | Noise:
    line = raw_line.decode("utf-8", "replace")
    if line.lstrip().startswith("{") and ("jsonrpc" in line or '"result"' in line):
        return message_in(line)
    shown = line.strip() or "(an empty line)"
    cause = f"wrote a line to stdout that is not MCP, which Gemini CLI counts as an error: {shown}"
    fix = "its author should send logs to stderr; until then, look for an option that silences it"
    return Noise(Failure("lost", cause, fix))
