"""A model on loopback that speaks both APIs, and answers as a test's function says."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

APIS = ("gemini", "openai")
KEY = "test-key-Qx7Lm2Zp9Rt4"


@dataclass
class Request:
    text: str
    tools: list  # the names
    body: dict
    headers: dict
    path: str


@dataclass
class Answer:
    calls: list = field(default_factory=list)  # pairs of a name and its arguments
    text: str = ""
    cut_off: bool = False
    status: int = 200  # with any other, `text` is the error's message
    headers: dict = field(default_factory=dict)
    prompt_tokens: int = 100
    raw: bytes | None = None  # sent in the place of the whole body


class ScriptedModel(ThreadingHTTPServer):
    """`script` takes a Request and gives an Answer, or None to hang up. Use it with `with`."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def env(self):
        return {"GEMINI_API_KEY": KEY, "OPENAI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.url}

    def arguments(self, api):
        if api == "gemini":
            return ["--api", "gemini"]
        return ["--api", "openai", "--base-url", f"{self.url}/v1"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        is_gemini = self.path.endswith(":generateContent")
        text, tools = read_gemini(body) if is_gemini else read_openai(body)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(text, tools, body, headers, self.path)
        self.server.requests.append(request)
        answer = self.server.script(request)
        if answer is None:
            return
        if answer.status != 200:
            reply = {"error": {"code": answer.status, "message": answer.text}}
        elif is_gemini:
            reply = gemini_reply(answer)
        else:
            reply = openai_reply(answer)
        self.send_response(answer.status)
        for name, value in {"content-type": "application/json", **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.raw or json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def read_gemini(body):
    names = []
    for group in body.get("tools", []):
        names += [declaration["name"] for declaration in group["functionDeclarations"]]
    return body["contents"][-1]["parts"][0]["text"], names


def read_openai(body):
    names = [tool["function"]["name"] for tool in body.get("tools", [])]
    return body["messages"][-1]["content"], names


def gemini_reply(answer):
    parts = [{"functionCall": {"name": name, "args": args}} for name, args in answer.calls]
    if answer.text:
        parts.append({"text": answer.text})
    ending = "MAX_TOKENS" if answer.cut_off else "STOP"
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": ending}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": answer.prompt_tokens}}


def openai_reply(answer):
    calls = []
    for number, (name, args) in enumerate(answer.calls):
        function = {"name": name, "arguments": json.dumps(args)}
        calls.append({"id": str(number), "type": "function", "function": function})
    message = {"role": "assistant", "content": answer.text, "tool_calls": calls}
    choice = {"message": message, "finish_reason": "length" if answer.cut_off else "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": answer.prompt_tokens}}
