"""An MCP server that lists the tools which its arguments name. It is run as a script."""

import json
import sys


def _serve(names: list[str]) -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        result: dict[str, object] = {
            "tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        }
        if request["method"] == "initialize":
            result = {
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "stub", "version": "1"},
            }
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1:])
