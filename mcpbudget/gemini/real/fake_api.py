"""The fake Gemini API, on loopback. It keeps the tools of the first chat request."""

import json
import threading
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer, ThreadingMixIn
from typing import Any

_REFUSAL = b'{"error": {"code": 400, "message": "mcpbudget only records this request"}}'


class FakeApi(ThreadingMixIn, TCPServer):
    daemon_threads = True

    def __init__(self, turns: Iterable[dict[str, Any]] = ()) -> None:
        """`turns` are what the model answers, in order. Every other request is refused."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.turns = iter(turns)
        self.declarations: list[dict[str, Any]] = []
        self.heard = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def env(self) -> dict[str, str]:
        """Sends Gemini CLI here, and nowhere else. A `.env` file cannot override these."""
        return {
            "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{self.server_address[1]}",
            "GEMINI_API_KEY": "none",
            "GEMINI_CLI_AUTH_OVERRIDE": "gemini-api-key",
            "GEMINI_DEFAULT_AUTH_TYPE": "gemini-api-key",
            "GOOGLE_API_KEY": "",
            "GOOGLE_GENAI_USE_GCA": "false",
            "GOOGLE_GENAI_USE_VERTEXAI": "false",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_TELEMETRY_ENABLED": "false",
            "GEMINI_SANDBOX": "false",
            "NO_BROWSER": "true",
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that is killed mid-request is expected."""


class _Handler(BaseHTTPRequestHandler):
    server: FakeApi

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        # Other requests, such as the one that picks a model, carry no tools.
        is_chat = "streamGenerateContent" in self.path
        if is_chat and not self.server.heard.is_set():
            groups = json.loads(body).get("tools") or []
            self.server.declarations = [
                it for group in groups for it in group.get("functionDeclarations", [])
            ]
            self.server.heard.set()
        if is_chat and (turn := next(self.server.turns, None)):
            candidate = {"content": {"role": "model", "parts": [turn]}, "finishReason": "STOP"}
            event = f"data: {json.dumps({'candidates': [candidate]})}\n\n"
            self._answer(200, "text/event-stream", event.encode())
        else:
            self._answer(400, "application/json", _REFUSAL)

    def _answer(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
