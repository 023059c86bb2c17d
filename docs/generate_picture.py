"""Prints an SVG picture of the picker, on invented tools."""

import asyncio
import json
import os
import re
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from mcpbudget.gemini.catalog import Catalog, tool_from
from mcpbudget.gemini.history import Usage
from mcpbudget.picker.app import Picker
from mcpbudget.picker.ticks import PickerInput
from mcpbudget.profiles import editing
from mcpbudget.project import Limits, open_project

READS = {"readOnlyHint": True}
WRITES = {"readOnlyHint": False, "destructiveHint": False}
DESTROYS = {"readOnlyHint": False, "destructiveHint": True}
TOOLS = {
    "forge": [
        ("get_pull_request", READS, "Get a pull request with its checks."),
        ("get_diff", READS, "Get the lines that a pull request changes."),
        ("list_reviews", READS, "List the reviews of a pull request."),
        ("add_comment", WRITES, "Add a comment that everyone who follows the thread will see."),
        ("approve_pull_request", WRITES, "Approve a pull request."),
        ("merge_pull_request", DESTROYS, "Merge a pull request into its base branch."),
        ("delete_branch", DESTROYS, "Delete a branch."),
    ],
    "tracker": [
        ("get_ticket", {}, "Get a ticket."),
        ("add_comment", {}, "Add a comment that everyone who follows the thread will see."),
        ("delete_ticket", {}, "Delete a ticket."),
    ],
    "wiki": [(f"{verb}_page", {}, "") for verb in ("get", "find", "create", "move", "delete")],
}
ARGUMENTS = {
    "number": {"type": "integer", "description": "The number of the pull request."},
    "body": {"type": "string", "description": "The comment, in Markdown."},
}
PROFILE = """
budget = 8
servers.forge.include = ["get_*", "list_reviews"]
servers.tracker.include = ["get_ticket"]
"""
CALLS = {"mcp_forge_get_diff": 31, "mcp_forge_get_pull_request": 18, "mcp_forge_add_comment": 9}
KEYS = "down down down down space".split()


def invented_project(home):
    work = home / "work"
    files = {
        home / ".gemini/trustedFolders.json": json.dumps({str(work): "TRUST_FOLDER"}),
        work / ".gemini/settings.json": json.dumps(
            {"mcpServers": {name: {"command": name} for name in TOOLS}}
        ),
        work / "profiles/review.toml": PROFILE,
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    project = open_project(work, env={"HOME": str(home), "USERPROFILE": str(home)})
    schema = {"type": "object", "properties": ARGUMENTS, "required": list(ARGUMENTS)}
    for server in project.setup.servers:
        tools = []
        for name, annotations, description in TOOLS[server.name]:
            definition = {"name": name, "description": description, "inputSchema": schema}
            tools.append(tool_from({**definition, "annotations": annotations}))
        project.learn(server, Catalog(tuple(tools)))
    return project


async def screenshot(project):
    opened = editing.open_profile(project, "review", None, may_create=False)
    picker_input = PickerInput(
        opened=opened,
        budget=Limits().budget_for(project, opened.profile),
        save=partial(editing.save, project, opened, limits=Limits()),
        usage=Usage(Counter(CALLS)),
    )
    picker = Picker(picker_input)
    async with picker.run_test(size=(80, 24)) as pilot:
        await pilot.press(*KEYS)
        await pilot.pause()
        return picker.export_screenshot(title="mcpbudget edit review")


def self_contained(svg):
    """Without the web font that the picture would fetch, and without ids that vary."""
    svg = re.sub(r"\s*@font-face \{[^}]*\}|\s*<!--.*?-->", "", svg)
    svg = svg.replace("Fira Code, monospace", "Menlo, Consolas, DejaVu Sans Mono, monospace")
    return re.sub(r"terminal-\d+", "terminal", svg)


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as folder:
        project = invented_project(Path(folder).resolve())
        print(self_contained(asyncio.run(screenshot(project))), end="")
