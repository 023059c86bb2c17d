"""The fake API: a server on loopback that takes the place of the Gemini API."""

import json
import threading
from collections.abc import Callable, Iterable
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer, ThreadingMixIn
from typing import Any

# Given the declarations of a chat request: the status and message to refuse it with, or None.
Objection = Callable[[list[dict[str, Any]]], tuple[int, str] | None]

_POLL_SECONDS = 0.02  # how soon the server notices that it is shut down

QUIET_ENV = {
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_TELEMETRY_ENABLED": "false",
    "GEMINI_SANDBOX": "false",
    "NO_BROWSER": "true",
}


class FakeApi(ThreadingMixIn, TCPServer):
    """Serves from the moment it is made until its `with` block ends.

    The first chat request sets `heard`, and its tools are kept in `declarations`.
    """

    daemon_threads = True

    def __init__(
        self, turns: Iterable[dict[str, Any]] = (), objection: Objection | None = None
    ) -> None:
        """`turns` are what the model answers, in order. Every other request is refused."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.turns = iter(turns)
        self.objection = objection
        self.declarations: list[dict[str, Any]] = []
        self.heard = threading.Event()
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def env(self) -> dict[str, str]:
        """Variables that send Gemini CLI here only. A `.env` file cannot override them."""
        return {
            "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{self.server_address[1]}",
            "GEMINI_API_KEY": "none",
            "GEMINI_CLI_AUTH_OVERRIDE": "gemini-api-key",
            "GEMINI_DEFAULT_AUTH_TYPE": "gemini-api-key",
            "GOOGLE_API_KEY": "",
            "GOOGLE_GENAI_USE_GCA": "false",
            "GOOGLE_GENAI_USE_VERTEXAI": "false",
            **QUIET_ENV,
        }

    def hear(self, request: dict[str, Any]) -> list[dict[str, Any]]:
        """Gives the declarations of a chat request."""
        groups = request.get("tools") or []
        declarations = [tool for group in groups for tool in group.get("functionDeclarations", [])]
        if not self.heard.is_set():
            self.declarations = declarations
            self.heard.set()
        return declarations

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Prints nothing: a client that is killed in the middle of a request is expected."""


class _Handler(BaseHTTPRequestHandler):
    server: FakeApi

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        # Other requests, such as the one that picks a model, carry no tools.
        if "streamGenerateContent" not in self.path:
            self._refuse()
            return
        declarations = self.server.hear(json.loads(body))
        refusal = self.server.objection(declarations) if self.server.objection else None
        turn = None if refusal else next(self.server.turns, None)
        if turn:
            self._answer_as_model(turn)
        else:
            self._refuse(*refusal or ())

    def _answer_as_model(self, turn: dict[str, Any]) -> None:
        candidate = {"content": {"role": "model", "parts": [turn]}, "finishReason": "STOP"}
        event = f"data: {json.dumps({'candidates': [candidate]})}\n\n"
        self._respond(200, "text/event-stream", event.encode())

    def _refuse(
        self, status: int = 400, message: str = "mcpbudget only records this request"
    ) -> None:
        body = json.dumps({"error": {"code": status, "message": message}})
        self._respond(status, "application/json", body.encode())

    def _respond(self, status: int, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the request log out of the user's terminal."""
