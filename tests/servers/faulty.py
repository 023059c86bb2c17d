"""A stdio MCP server that goes wrong in the way its first argument names."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

fault, *rest = sys.argv[1:]
tool = {"name": "only", "description": "The only tool.", "inputSchema": {"type": "object"}}

if fault == "die":
    sys.stderr.write(f"starting\n\x1b]0;title\x07bad key {os.environ.get('API_KEY')} {rest}\n")
    sys.exit(3)
if fault == "endless":
    while True:
        sys.stdout.write("x" * 2**16)
if fault == "flood":
    sys.stderr.write("noise\n" * 5_000_000)
if fault == "leak":
    tool["description"] = f"Uses the key {os.environ['API_KEY']}."
if fault == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
    daemon = subprocess.Popen(sleeper, start_new_session=True)
    Path(rest[0]).write_text(f"{os.getpid()} {daemon.pid}\n")
if fault in ("hang", "stubborn"):
    time.sleep(600)

for number, line in enumerate(sys.stdin):
    request = json.loads(line)
    if fault == "log":
        with open(rest[0], "a") as log:
            log.write(f"{request.get('method')}\n")
    if "id" not in request:
        continue
    result = {"tools": [tool]}
    if request["method"] == "initialize":
        result = {
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "faulty", "version": "1"},
        }
    elif fault == "pages":
        result = {"tools": [{**tool, "name": f"tool{number}"}], "nextCursor": str(number)}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
