"""A stdio MCP server with one tool, `find`, that bends the protocol as its JSON argument says.

before        {method: [line, ...]}, printed ahead of the reply to that method
together      {method: line}, written in one piece with the reply, after it
afterwards    a line printed a moment after the first list of tools
greeting      merged into the result of initialize
page          merged into the result of tools/list
late          tools that the first list lacks; with `late_from`, that many lists lack them
results       {method: result}; a request with a cursor gets `second_page`
errors        {method: error}
delays        {method: seconds}
envelope      merged into every reply
text_ids      replies with ids as strings
skips_id_0    takes the id 0 for no id
stderr_lines  how many lines to write to stderr at the start
"""

import json
import sys
import time

SPEC = json.loads(sys.argv[1])


def line_of(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return f"{text}\n"


def write(text):
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def reply_to(method, params, lists_so_far):
    if method in SPEC.get("errors", {}):
        return {"error": SPEC["errors"][method]}
    if method == "initialize":
        greeting = {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "odd", "version": "1"},
        }
        return {"result": greeting | SPEC.get("greeting", {})}
    if method == "tools/list":
        names = ["find"]
        if lists_so_far >= SPEC.get("late_from", 1):
            names += SPEC.get("late", [])
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        return {"result": {"tools": tools} | SPEC.get("page", {})}
    if params.get("cursor"):
        return SPEC["second_page"]
    if method in SPEC.get("results", {}):
        return {"result": SPEC["results"][method]}
    return {"error": {"code": -32601, "message": "Method not found"}}


def main():
    for _ in range(SPEC.get("stderr_lines", 0)):
        print("starting up, please wait", file=sys.stderr, flush=True)
    lists_so_far = 0
    for line in sys.stdin:
        request = json.loads(line)
        method = request.get("method")
        for noise in SPEC.get("before", {}).get(method, []):
            write(line_of(noise))
        if "id" not in request or not method:
            continue
        if SPEC.get("skips_id_0") and not request["id"]:
            continue
        time.sleep(SPEC.get("delays", {}).get(method, 0))
        reply = reply_to(method, request.get("params", {}), lists_so_far)
        reply_id = str(request["id"]) if SPEC.get("text_ids") else request["id"]
        text = line_of({"jsonrpc": "2.0", "id": reply_id, **reply, **SPEC.get("envelope", {})})
        if method in SPEC.get("together", {}):
            text += line_of(SPEC["together"][method])
        write(text)
        if method == "tools/list":
            lists_so_far += 1
            if lists_so_far == 1 and "afterwards" in SPEC:
                time.sleep(0.3)
                write(line_of(SPEC["afterwards"]))


if __name__ == "__main__":
    main()
