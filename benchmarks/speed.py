"""Speed and memory against their targets, each speed as a ratio within this run. For Linux.

`make bench` installs Gemini CLI and the servers in servers.txt, and runs this.
"""

import json
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
from harness import MCPBUDGET, Project, report

HERE = Path(__file__).resolve().parent
SIX = {
    "files": {"command": "mcp-server-filesystem", "args": ["."]},
    "notes": {"command": "mcp-server-filesystem", "args": [".."]},
    "memory": {"command": "mcp-server-memory"},
    "everything": {"command": "mcp-server-everything"},
    "playwright": {"command": "playwright-mcp"},
    "notion": {"command": "notion-mcp-server"},
}
CHECK = (MCPBUDGET, "check")


def checking(six):
    bare_client = (sys.executable, HERE / "bare_client.py")
    probe, client = six.medians((*CHECK, "--probe"), bare_client, rounds=21)
    yield report("check --probe / bare parallel client", probe / client, "x", 1.3)
    check, python = six.medians(CHECK, (sys.executable, "-c", "pass"), rounds=21)
    yield report(f"warm check ({check * 1000:.0f} ms) / bare Python", check / python, "x", 10)
    check, gemini = six.medians(CHECK, ("gemini", "mcp", "list"), rounds=3)
    yield report("gemini mcp list / warm check", gemini / check, "x", 20, at_least=True)
    yield report("memory of a warm check", six.megabytes(*CHECK), "MB", 60)


def switching(six):
    six.write("profiles/a.toml", "[servers.files]\nread_only = true\n[servers.memory]\n")
    six.write("profiles/b.toml", '[servers.playwright]\ninclude = ["browser_n*"]\n')
    check, *uses = six.medians(CHECK, (MCPBUDGET, "use", "a"), (MCPBUDGET, "use", "b"))
    six.seconds(MCPBUDGET, "use", "--off")
    yield report("warm use / warm check", max(uses) / check, "x", 2)


def prompting(six):
    prompt = (MCPBUDGET, "status", "--prompt")
    for via in ("launch", "settings"):
        six.seconds(MCPBUDGET, "use", "a", "--via", via)
        status, python = six.medians(prompt, (sys.executable, "-c", "pass"), rounds=41)
        yield report(f"status --prompt, via {via} / bare Python", status / python, "x", 3)
    six.seconds(MCPBUDGET, "use", "--off")


def watching(six):
    watcher = six.start([MCPBUDGET, "watch", "--format", "json"], stdout=subprocess.PIPE)
    watcher.stdout.readline()
    delays = []
    for number in range(9):
        time.sleep(0.5)
        began = time.perf_counter()
        six.write(".gemini/settings.json", {"mcpServers": SIX, "saved": number})
        watcher.stdout.readline()
        delays.append(time.perf_counter() - began)
    time.sleep(1)
    busy = psutil.Process(watcher.pid).cpu_percent(10)
    watcher.kill()
    yield report(
        f"watch, slowest of 9 saves (median {median(delays):.2f} s)", max(delays), "s", 0.5
    )
    yield report("watch, CPU while idle for 10 s", busy, "%", 0.5)


def real_tools(six):
    stored = (json.loads(path.read_bytes()) for path in sorted(six.home.rglob("catalogs/*.json")))
    return [tool["definition"] for entry in stored for tool in entry["catalog"]["tools"]]


def scaling(six):
    times = []
    for copies in (1, 10):
        stub, tools = HERE.parent / "tests/conformance/stub_server.py", real_tools(six)
        parts = {f"s{n}": tools[n % 6 :: 6] for n in range(6 * copies)}
        entries = {
            name: {"command": sys.executable, "args": [str(stub), "--catalog", name]}
            for name in parts
        }
        project = Project(six.work.parent / f"times-{copies}", entries)
        for name, part in parts.items():
            project.write(name, {"tools": [{**it, "name": f"t{n}"} for n, it in enumerate(part)]})
        project.seconds(MCPBUDGET, "probe")
        times += project.medians(CHECK)
    yield report("check of 60 servers and 1,000 tools / a tenth", times[1] / times[0], "x", 10)


def linting(six):
    """Real schemas, under names and descriptions that are shuffled from the real ones."""
    rng, tools = random.Random(1), real_tools(six)
    words = [word for tool in tools for word in tool["description"].split()]
    for size, limit in ((500, 4), (5000, 30)):
        dump = [
            {
                "name": f"{rng.choice(tools)['name']}_{number}",
                "description": " ".join(rng.sample(words, 40)),
                "inputSchema": rng.choice(tools)["inputSchema"],
            }
            for number in range(size)
        ]
        path = six.write("dump.json", json.dumps(dump))
        check, lint = six.medians(CHECK, (MCPBUDGET, "lint", path), rounds=5)
        yield report(f"lint of {size:,} tools / warm check", lint / check, "x", limit)


def history(six):
    six.write("../home/.gemini/projects.json", {"projects": {str(six.work): "work"}})
    with six.write("../home/.gemini/tmp/work/chats/session-1.jsonl", "").open("w") as log:
        for number in range(500_000):
            result = "x" * (50 * 2**20 if number == 7 else 850)
            call = {"id": f"call-{number:020}", "name": "mcp_memory_read_graph", "result": result}
            print(json.dumps({"type": "gemini", "toolCalls": [call]}), file=log)
        size = log.tell() / 2**20
    memory = six.megabytes(MCPBUDGET, "suggest", "p", "--used")
    yield report(f"memory of suggest --used on {size:.0f} MB of chats", memory, "MB", 250)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        six = Project(Path(folder).resolve(), SIX)
        steps = (checking, switching, prompting, watching, scaling, linting, history)
        results = [holds for step in steps for holds in step(six)]
    sys.exit(not all(results))
