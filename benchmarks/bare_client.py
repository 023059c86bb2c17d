"""The least that a probe can do: start every server at once and read its tools/list."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INITIALIZE_PARAMS = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bare", "version": "1"},
}


def send(server, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)


def next_result(server):
    for line in server.stdout:
        message = json.loads(line)
        if "result" in message:
            return message["result"]
    raise EOFError(f"{server.args} ended without a result")


def count_tools(entry):
    server = subprocess.Popen(
        [entry["command"], *entry.get("args", ())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    send(server, id=1, method="initialize", params=INITIALIZE_PARAMS)
    next_result(server)
    send(server, method="notifications/initialized")
    send(server, id=2, method="tools/list")
    tools = next_result(server)["tools"]
    server.kill()
    server.wait()
    return len(tools)


settings = json.loads(Path(".gemini/settings.json").read_bytes())
entries = settings["mcpServers"].values()
with ThreadPoolExecutor(len(entries)) as pool:
    print(sum(pool.map(count_tools, entries)))
