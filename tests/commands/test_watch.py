"""`watch`, as a process whose reports are read as they come."""

import json
import os
import queue
import shutil
import subprocess
import threading

import pytest
from support import MCPBUDGET, SETTINGS, USER, listed, stub


class Watcher:
    def __init__(self, box, *args):
        command = [*MCPBUDGET, "watch", "--format", "json", *args]
        process = box.spawn(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.lines = queue.Queue()
        threading.Thread(target=lambda: [*map(self.lines.put, process.stdout)], daemon=True).start()
        self.first = self.next()

    def next(self):
        return json.loads(self.lines.get(timeout=60))

    def assert_quiet(self):
        with pytest.raises(queue.Empty):
            self.lines.get(timeout=0.7)


def save(box, name, content):
    """As an editor does: beside the file, then over it."""
    box.path(name).parent.mkdir(parents=True, exist_ok=True)
    os.replace(box.write("../draft", content), box.path(name))


def test_each_change_gets_one_report_led_by_what_changed(box):
    box.servers({"a": listed("one")})
    watcher = Watcher(box, "--budget", "2")
    for tools, change in [
        ("one two three", "+2 tools, now over budget"),
        ("one", "-2 tools, now within budget"),
    ]:
        save(box, SETTINGS, {"mcpServers": {"a": listed(*tools.split())}})
        assert watcher.next()["change"] == change
    box.write("src/deep/code.py", "")
    box.write("notes.txt", "")
    watcher.assert_quiet()


def test_it_follows_files_that_were_only_looked_for(box):
    watcher = Watcher(box)
    manifest = {"name": "kit", "version": "1", "mcpServers": {"kit": listed("k")}}
    deny = '[[rule]]\ntoolName = "mcp_kit_k"\ndecision = "deny"\npriority = 1\n'
    for name, content, expected in [
        (USER, {"mcpServers": {"u": listed("${T:-a}")}}, {"mcp_u_a"}),
        (".env", "T=b", {"mcp_u_${T:-a}"}),
        (
            "~/.gemini/extensions/kit/gemini-extension.json",
            manifest,
            {"mcp_u_${T:-a}", "mcp_kit_k"},
        ),
        ("~/.gemini/policies/p.toml", deny, {"mcp_u_${T:-a}"}),
        ("~/.gemini/trustedFolders.json", {str(box.work): "DO_NOT_TRUST"}, set()),
    ]:
        save(box, name, content)
        while {
            tool["gemini_name"] for tool in watcher.next()["tools"] if tool["loaded"]
        } != expected:
            pass  # a folder may be seen before its file
    watcher.assert_quiet()


def test_it_survives_broken_files_and_a_folder_that_comes_and_goes(box):
    watcher = Watcher(box)
    for _ in range(2):
        save(box, SETTINGS, '{"mcpServers": {')
        assert watcher.next()["findings"][0]["rule"] == "invalid-settings"
        shutil.rmtree(box.path(".gemini"))
        assert watcher.next()["ok"]
    save(box, "mcpbudget.toml", "budget = ")
    assert "TOML" in watcher.next()["error"]["message"]
    save(box, "mcpbudget.toml", "budget = 7")
    assert watcher.next()["budget"]["tools"] == 7


def test_only_servers_that_start_differently_are_probed_again(box):
    same = stub("a", "--touch", "../same")
    box.servers({"same": same, "other": stub("b")})
    watcher = Watcher(box, "--probe")
    assert watcher.first["totals"]["mcp_tools"] == 2
    save(box, SETTINGS, {"mcpServers": {"same": {**same, "trust": True}, "other": stub("b", "c")}})
    assert watcher.next()["change"] == "+1 tool"
    assert len(box.read("../same").split()) == 1
    watcher.assert_quiet()
