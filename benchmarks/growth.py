"""How the CPU time of each command grows with four times the input. For Linux and macOS.

`make bench` runs this. Arguments such as `servers` or `servers:use` choose rows or cells.
The time of the same command on the smallest project is taken off, so start-up hides no growth.
"""

import json
import math
import os
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import MCPBUDGET, Project

LIMIT = 5
MOST_TRIES = 3
SHORTEST_TELLING = 0.1  # in seconds; a ratio of smaller amounts of work is mostly noise
SETTINGS = ".gemini/settings.json"
VERBS = "get list create update delete search move copy".split()
COMMANDS = {
    "check": ("check", "--all-profiles"),
    "fix": ("check", "--fix", "--unsafe-fixes"),
    "tools": ("tools",),
    "use": ("use", "p0"),
    "off": ("use", "--off"),
    "profiles": ("profiles",),
    "suggest": ("suggest", "draft", "--task", "search the items and update one"),
    "lint": ("lint",),
}


@dataclass(frozen=True, kw_only=True)
class Size:
    servers: int = 2
    tools: int = 4  # of each server
    named_servers: int = 1  # in each profile
    named_tools: int = 1  # of each of those servers
    profiles: int = 1
    kilobytes: int = 0  # of other settings and comments
    has_mistakes: bool = False  # a few in every server
    has_typos: bool = False  # in a list of all the tools of one server


SIZES = {
    "servers": lambda times: Size(servers=300 * times, named_servers=150 * times),
    "mistakes": lambda times: Size(servers=100 * times, has_mistakes=True),
    "tools": lambda times: Size(tools=600 * times),
    "names": lambda times: Size(tools=600 * times, named_tools=600 * times),
    "typos": lambda times: Size(tools=400 * times, has_typos=True),
    "profiles": lambda times: Size(profiles=60 * times),
    "file": lambda times: Size(kilobytes=970 * times),
}


def tool_definitions(number):
    """As in real catalogs, a few words are common, and more tools bring more rare ones."""
    rng = random.Random(1)
    words = ["".join(rng.choices("bcdfgklmnprt", k=7)) for _ in range(20 + number)]
    tools = []
    for index in range(number):
        verb = VERBS[index % len(VERBS)]
        properties = {"id": {"type": "string", "description": "The id of the item."}}
        tool = {
            "name": f"{verb}_{words[index]}",
            "description": f"Use it to {verb} the items of {' '.join(rng.sample(words, 8))}.",
            "inputSchema": {"type": "object", "properties": properties},
        }
        tools.append(tool)
    return tools


def settings_text(size, names):
    servers = {f"s{number}": {"command": "true"} for number in range(size.servers)}
    if size.has_mistakes:
        for number in range(1, size.servers):
            entry = servers.pop(f"s{number}")
            entry["includeTools"] = [names[0].upper(), names[1]]
            entry["disabledTools"] = [names[1]]
            entry["disabled"] = False
            servers[f"s_{number}"] = entry
    if size.has_typos:
        servers["s1"]["includeTools"] = [name[:-3] + name[-2:] for name in names]
    lines = [
        f'    "note{number:06}": ["{"x" * 40}", {number:6}], // {"y" * 22}\n'
        for number in range(size.kilobytes * 10)
    ]
    notes = f'  "notes": {{\n{"".join(lines)}    "last": 0\n  }},\n'
    return "{\n" + notes + json.dumps({"mcpServers": servers}, indent=2).removeprefix("{\n")


def build(root, size):
    project = Project(root, {"s0": {"command": "true"}})
    tools = tool_definitions(size.tools)
    names = [tool["name"] for tool in tools]
    # The servers have one launch line, so they share this catalog.
    project.seconds(MCPBUDGET, "probe", "s0", "--from", project.write("dump.json", tools))
    project.write(SETTINGS, settings_text(size, names))
    include = json.dumps(names[: size.named_tools])
    tables = [f"[servers.s{number}]\ninclude = {include}\n" for number in range(size.named_servers)]
    for number in range(size.profiles):
        project.write(f"profiles/p{number}.toml", "".join(tables))
    return project


def cpu_seconds(project, arguments):
    process = project.start([MCPBUDGET, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, arguments
    return usage.ru_utime + usage.ru_stime


def measure(root, size, commands):
    project = build(root, size)
    settings = project.work / SETTINGS
    original = settings.read_text()
    seconds = {}
    for name in ("check", "tools", "profiles", "suggest", "lint"):
        if name in commands:
            seconds[name] = cpu_seconds(project, COMMANDS[name])
    if "use" in commands or "off" in commands:
        seconds["use"] = cpu_seconds(project, COMMANDS["use"])
        # An edit in every server makes `use --off` merge, where it could otherwise restore.
        settings.write_text(settings.read_text().replace('"true"', '"true", "timeout": 9000'))
        seconds["off"] = cpu_seconds(project, COMMANDS["off"])
        settings.write_text(original)
    if "fix" in commands:
        seconds["fix"] = cpu_seconds(project, COMMANDS["fix"])
    return seconds


def chosen_cells(arguments):
    cells = {}
    for argument in arguments or SIZES:
        row, _, commands = argument.partition(":")
        cells[row] = list(COMMANDS)
        if commands:
            cells[row] = commands.split(",")
    return cells


def growth(start, small, large):
    return max(large - start, 0) / max(small - start, SHORTEST_TELLING)


def measure_row(folder, row, commands):
    """Load only ever adds time, so a cell that misses is tried again and its least times count."""
    sizes = (Size(), SIZES[row](1), SIZES[row](4))
    least = {name: [math.inf] * len(sizes) for name in commands}
    for attempt in range(MOST_TRIES):
        for index, size in enumerate(sizes):
            seconds = measure(folder / f"{row}-{attempt}-{index}", size, commands)
            for name in commands:
                least[name][index] = min(least[name][index], seconds[name])
        commands = [name for name in commands if growth(*least[name]) > LIMIT]
        if not commands:
            break
    return least


def main(folder):
    holds = True
    for row, commands in chosen_cells(sys.argv[1:]).items():
        for name, seconds in measure_row(folder, row, commands).items():
            ratio = growth(*seconds)
            verdict = "ok" if ratio <= LIMIT else "MISSED"
            times = " ".join(f"{value:6.2f} s" for value in seconds)
            print(f"{row:9}{name:9}{times} {ratio:5.1f} x  {verdict}", flush=True)
            holds = holds and ratio <= LIMIT
    return holds


if __name__ == "__main__":
    print(f"{'':18}{'start':>8} {'once':>8} {'4 times':>8}  growth, at most {LIMIT}")
    with TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary).resolve()))
