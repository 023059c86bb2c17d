"""Stands in for `gemini -p`, and fails as the JSON in $PLAN says. Each menu is logged."""

import json
import os
import sys
import time
import tomllib
from pathlib import Path

plan = json.loads(os.environ["PLAN"])
if "--version" in sys.argv:
    print(plan.get("release", "0.72.0"))
    sys.exit()

policy = next(arg for arg in sys.argv if arg.startswith("--policy=")).removeprefix("--policy=")
names = tomllib.loads(Path(policy).read_text(encoding="utf-8"))["rule"][0]["toolName"]
menu = [name for name in names if name.startswith("mcp_")]
home = Path(os.environ["GEMINI_CLI_HOME"], ".gemini")
record = {
    "menu": menu,
    "pid": os.getpid(),
    "settings": json.loads((home / "settings.json").read_bytes()),
    "links": sorted(path.name for path in home.iterdir() if path.is_symlink()),
}
log = Path(plan["log"])
with log.open("a") as file:
    print(json.dumps(record), file=file)


def fail(status):
    error = {"message": f"[API Error: {plan.get('message', 'Invalid argument.')}]"}
    print(json.dumps({"type": "result", "status": "error", "error": error}))
    print("[Routing] failed {\n  status: 400\n}", file=sys.stderr)
    print(f"Error when talking to Gemini API {{\n  code: {status}\n}}", file=sys.stderr)
    sys.exit(1)


if len(log.read_text().splitlines()) == plan.get("busy_at"):
    print("Attempt 1 failed with status 429. Retrying with backoff...", file=sys.stderr, flush=True)
    time.sleep(600)
if "hangs" in plan:
    time.sleep(600)
if "crash" in plan:
    sys.exit(plan["crash"])
if "status" in plan:
    fail(plan["status"])
if len(menu) > plan.get("limit", len(menu)):
    fail(400)
if any(set(group) <= set(menu) for group in plan.get("bad", [])):
    fail(400)
print(json.dumps({"type": "message", "role": "assistant", "content": "OK"}))
