"""Records what the real Gemini CLI makes of command lines, in command_lines_recorded.json.

Each runs on a terminal unless it ends in `< /dev/null`. `tools` is null if no request was sent.
"""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor

from scripted import on_terminal
from workspace import HERE, PROJECT, USER, Case, laid_out, stub

from mcpbudget.real.fake_api import FakeApi

RECORDED = HERE / "command_lines_recorded.json"
PIPED = " < /dev/null"
FILES = {
    PROJECT: {"mcpServers": {"a": stub("read=ro", "write"), "b": stub("other")}},
    USER: {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    },
    "work/deny.toml": '[[rule]]\ntoolName = "mcp_b_other"\ndecision = "deny"\npriority = 900\n',
}
LINES = """
hello
'explain mcp'
hello -y < /dev/null
hello < /dev/null
-1
-i hello
-i '-1 is returned'
-i=-help
--prompt-interactive=-v
--promptInteractive hello
--i hello
-yi hello
-i mcp
-p hello
-p '-5 degrees' -y
-p=hello --yolo
--prompt=hello --yolo true
--prompt= hello
-yp hello
-p hello --yolo false
-p hello --yolo=false
-p hello --yolo=1
-p hello -y --no-yolo
-p hello --no-yolo -y
-p hello -y=true
--yolo false hello
-p hello --approvalMode yolo
--approval-mode plan hello
--approval-mode=plan -i hello -- --yolo
-i hello -- --version
-i hello --version=false
-i hello --no-help
-i hello -l false
-i hello --delete-session
--policy=deny.toml hello
--policy deny.toml hello
--allowed-mcp-server-names=a hello
--allowed-mcp-server-names a b
--allowedMcpServerNames a --allowed-mcp-server-names=b -p hello
--allowed-mcp-server-names ' b , c' -p hello
--allowed-tools mcp_a_read,mcp_b_other -p hello
-m mcp hello
-y mcp
-y mcp list
--skip-trust hooks
-y hello mcp
-d mcp list
-m flash mcp list
mcp list
models
--version
-yv
-i hello --help
-l
--listSessions
--delete-session 2
""".strip().splitlines()


def arguments(line):
    return shlex.split(line.removesuffix(PIPED))


def record(line):
    with laid_out(Case("", FILES)) as space, FakeApi() as api:
        env = {**space.env, **api.env, "GEMINI_MODEL": "gemini-2.5-flash"}
        on_terminal(["sh", "-c", f"gemini {line}"], space.cwd, env, lambda _: api.heard.is_set())
        names = [tool["name"] for tool in api.declarations]
    tools = sorted(name for name in names if name.startswith("mcp_")) if names else None
    # Only a session that can ask has this built-in tool.
    entry = {"line": line, "tools": tools, "interactive": "ask_user" in names}
    print(entry, flush=True)
    return json.dumps(entry)


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        RECORDED.write_text("[\n" + ",\n".join(pool.map(record, LINES)) + "\n]\n")
