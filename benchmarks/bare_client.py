"""The least that a probe can do: start every server at once and read its tools/list."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def tools_of(entry):
    server = subprocess.Popen(
        [entry["command"], *entry.get("args", ())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    def result():
        return next(it["result"] for it in map(json.loads, server.stdout) if "result" in it)

    client = {"name": "bare", "version": "1"}
    greeting = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    send(id=1, method="initialize", params=greeting)
    result()
    send(method="notifications/initialized")
    send(id=2, method="tools/list")
    tools = result()["tools"]
    server.kill()
    server.wait()
    return tools


entries = json.loads(Path(".gemini/settings.json").read_bytes())["mcpServers"].values()
with ThreadPoolExecutor(len(entries)) as pool:
    print(sum(map(len, pool.map(tools_of, entries))))
