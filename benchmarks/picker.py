"""How long the picker takes to answer a key, among 3,000 invented tools, in a real terminal.

A key is timed from its write to the terminal until the last byte of the new screen has come.
"""

import json
import os
import pty
import random
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from harness import MCPBUDGET, Project, report

SERVERS = 30
TOOLS_PER_SERVER = 100
QUIET_SECONDS = 0.3  # a screen is complete once nothing has come for this long
VERBS = "get list search create update delete move export close assign".split()
NOUNS = "issue comment branch file page record message event report label".split()
DOWN = "\x1b[B"
RIGHT = "\x1b[C"
PAGE_DOWN = "\x1b[6~"
ERASE = "\x7f"
ONLY_TICKED = "\x14"
KEYS = {
    "moving and folding": [RIGHT, *[DOWN] * 15, *[PAGE_DOWN] * 5],
    "ticking": [" ", DOWN, " ", ONLY_TICKED, ONLY_TICKED, "\r"],
    "searching": [*"search issue", *[ERASE] * 12, *"the record", *[ERASE] * 10],
}


def invented_tools(chance):
    words = ["".join(chance.choices("aeioulmnrstkd", k=7)) for _ in range(300)]
    tools = []
    for number in range(TOOLS_PER_SERVER):
        verb = VERBS[number % len(VERBS)]
        noun = NOUNS[number // len(VERBS)]
        properties = {}
        for name in chance.sample(words, 5):
            properties[name] = {"type": "string", "description": " ".join(chance.sample(words, 10))}
        tool = {
            "name": f"{verb}_{chance.choice(words)}_{noun}",
            "description": f"{verb} the {noun}. {' '.join(chance.sample(words, 40))}",
            "inputSchema": {"type": "object", "properties": properties},
        }
        tools.append(tool)
    return tools


def large_project(root):
    servers = {f"server{number}": {"command": f"unused{number}"} for number in range(SERVERS)}
    project = Project(root, servers)
    chance = random.Random(13)
    for name in servers:
        catalog = project.write("tools.json", json.dumps({"tools": invented_tools(chance)}))
        project.seconds(MCPBUDGET, "probe", name, "--from", str(catalog))
    return project


def last_output(screen, wait):
    """The time at which the terminal got its last byte."""
    assert select.select([screen], [], [], wait)[0], "the picker did not answer"
    while True:
        os.read(screen, 65536)
        latest = time.perf_counter()
        if not select.select([screen], [], [], QUIET_SECONDS)[0]:
            return latest


def measure(screen):
    began = time.perf_counter()
    seen = b""
    while b"server0" not in seen:
        seen += os.read(screen, 65536)
    print(f"{'picker, 3,000 tools: opening':48}{time.perf_counter() - began:8.2f} s")
    while select.select([screen], [], [], 1)[0]:
        os.read(screen, 65536)
    results = []
    for label, keys in KEYS.items():
        times = []
        for key in keys:
            began = time.perf_counter()
            os.write(screen, key.encode())
            times.append(1000 * (last_output(screen, wait=5) - began))
        print(f"{f'{label}: median key':48}{median(times):8.2f} ms")
        results.append(report(f"{label}: slowest key", max(times), "ms", 100))
    return all(results)


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = large_project(Path(folder).resolve())
        screen, terminal = pty.openpty()
        env = {**project.env, "TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        picker = subprocess.Popen([MCPBUDGET, "edit", "new"], cwd=project.work, env=env, **streams)
        os.close(terminal)
        try:
            return measure(screen)
        finally:
            picker.kill()
            picker.wait()


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
