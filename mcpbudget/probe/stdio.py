"""The stdio transport: one JSON-RPC message per line, over the pipes of a child process."""

import json
import queue
import threading
from collections import deque
from contextlib import suppress

from mcpbudget.core.processes import Child
from mcpbudget.gemini.catalog import Failure
from mcpbudget.probe.channel import Message, is_message, seconds_until
from mcpbudget.probe.listing import MAX_REPLY_BYTES, ProbeError, too_deep, too_large


class StdioChannel:
    """A channel to a child process. Pipes have no time-outs, so a thread serves each of them."""

    def __init__(self, child: Child) -> None:
        self._child = child
        self._is_closed = False
        self._lines: deque[bytearray] = deque()
        self._unfinished_line = bytearray()
        # One chunk waits at a time, so a server that floods its output cannot fill our memory.
        self._chunks: queue.Queue[bytes] = queue.Queue(maxsize=1)
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._read_pipe, daemon=True).start()
        threading.Thread(target=self._write_pipe, daemon=True).start()

    def send(self, message: Message) -> None:
        line = json.dumps(message, separators=(",", ":")) + "\n"
        self._outgoing.put(line.encode())

    def receive(self, deadline: float) -> Message | str:
        while not self._lines:
            self._collect_lines(self._next_chunk(deadline))
        return _parse_line(self._lines.popleft().decode("utf-8", "replace"))

    def set_protocol_version(self, version: str) -> None:
        """Messages on stdio do not carry the version."""

    def close(self) -> None:
        """Lets both threads end. Ending the process is the supervisor's job."""
        self._is_closed = True
        self._outgoing.put(None)
        with suppress(queue.Empty):
            self._chunks.get_nowait()  # the reading thread may be waiting for room

    def _next_chunk(self, deadline: float) -> bytes:
        try:
            chunk = self._chunks.get(timeout=seconds_until(deadline))
        except queue.Empty:
            raise TimeoutError from None
        if not chunk:
            ending = self._child.ending() or "closed its output"
            cause = f"{ending} before it listed its tools"
            raise ProbeError(Failure("lost", cause, "run its command yourself to see why"))
        return chunk

    def _collect_lines(self, chunk: bytes) -> None:
        self._unfinished_line += chunk
        if len(self._unfinished_line) > MAX_REPLY_BYTES:
            raise too_large()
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
        while True:
            line = self._outgoing.get()
            if line is None:
                return
            self._child.write(line)


def _parse_line(line: str) -> Message | str:
    """The message on a line, or the line itself if it holds none."""
    if '"jsonrpc"' not in line:
        return line
    try:
        message: Message = json.loads(line)
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        return line
    if not is_message(message):
        return line
    return message
